//! Numbers as short labels.

use std::time::Duration;

/// `950`, `31k`, `1.2M`.
pub fn count(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        1_000..9_950 => tenths(number as f64 / 1e3) + "k",
        9_950..999_500 => format!("{:.0}k", number as f64 / 1e3),
        _ => tenths(number as f64 / 1e6) + "M",
    }
}

/// `$0.14`, with a third place while it is under a cent.
pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.0095 {
        format!("${:.3}", amount.max(0.001))
    } else {
        format!("${amount:.2}")
    }
}

/// `12s`, `3m05s`, `1h20m`.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3_600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3_600, seconds / 60 % 60),
    }
}

/// `just now`, `5m ago`, `3h ago`, `12d ago`.
pub fn age(time: Duration) -> String {
    match time.as_secs() {
        0..60 => "just now".into(),
        seconds @ 60..3_600 => format!("{}m ago", seconds / 60),
        seconds @ 3_600..86_400 => format!("{}h ago", seconds / 3_600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

fn tenths(number: f64) -> String {
    format!("{number:.1}").trim_end_matches(".0").to_owned()
}

/// "1 line", "2 matches".
pub fn counted(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_round_without_spilling_into_the_next_unit() {
        let counts = [999, 1_000, 1_260, 9_960, 31_400, 999_600, 1_048_576].map(count);
        assert_eq!(counts, ["999", "1k", "1.3k", "10k", "31k", "1M", "1M"]);
        assert_eq!(
            [0.0, 0.0001, 0.004, 0.0099, 12.3].map(dollars),
            ["$0.00", "$0.001", "$0.004", "$0.01", "$12.30"]
        );
        assert_eq!(
            [59, 185, 4_800].map(Duration::from_secs).map(duration),
            ["59s", "3m05s", "1h20m"]
        );
    }
}
