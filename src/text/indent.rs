//! Tells from a text how it is indented.

/// The lines that are looked at.
const SAMPLE: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Indent {
    Tabs,
    /// So many in one step.
    Spaces(usize),
}

impl Indent {
    /// `None` if no line is indented further than the one before it.
    pub fn of(text: &str) -> Option<Self> {
        let (mut tabs, mut steps, mut before) = (0, [0; 9], 0);
        for line in text.lines().take(SAMPLE).filter(|line| !line.trim().is_empty()) {
            let spaces = line.len() - line.trim_start_matches(' ').len();
            tabs += usize::from(line.starts_with('\t'));
            // One space is how the lines of a block comment are lined up.
            if let Some(step @ 2..=8) = spaces.checked_sub(before) {
                steps[step] += 1;
            }
            before = spaces;
        }
        let (step, count) = (0..).zip(steps).max_by_key(|(_, count)| *count)?;
        match tabs > count {
            true => Some(Self::Tabs),
            false => (count > 0).then_some(Self::Spaces(step)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commonest_step_wins() {
        assert_eq!(Indent::of("all:\n\tcc a.c\n\n\tcc b.c\n"), Some(Indent::Tabs));
        let python = "def f():\n    if x:\n        y(1,\n          2)\n";
        assert_eq!(Indent::of(python), Some(Indent::Spaces(4)));
        assert_eq!(Indent::of("/*\n * a\n */\na:\n  b\n"), Some(Indent::Spaces(2)));
        assert_eq!(Indent::of("flat\ntext"), None);
    }
}
