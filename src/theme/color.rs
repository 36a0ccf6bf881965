//! Colours: how many a terminal has, and the nearest that it can show.

use ratatui::style::Color;

/// How many colours may be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Colors {
    Off,
    Ansi16,
    Ansi256,
    True,
}

/// Terminals that have every colour, for when `COLORTERM` has been lost on the way, as over SSH.
const TRUE_COLOR: [&str; 7] =
    ["direct", "truecolor", "kitty", "ghostty", "alacritty", "wezterm", "foot"];

impl Colors {
    pub fn from_env() -> Self {
        Self::detect(|name| std::env::var_os(name).unwrap_or_default().to_string_lossy().into())
    }

    /// `variable` is empty for one that is not set.
    pub(super) fn detect(variable: impl Fn(&str) -> String) -> Self {
        let term = variable("TERM");
        if !variable("NO_COLOR").is_empty() || term == "dumb" {
            Self::Off
        } else if matches!(&*variable("COLORTERM"), "truecolor" | "24bit")
            || TRUE_COLOR.iter().any(|name| term.contains(name))
        {
            Self::True
        } else if term.contains("256") {
            Self::Ansi256
        } else {
            Self::Ansi16
        }
    }

    /// The nearest colour that can be shown. Of sixteen, whose values are the user's to choose,
    /// that is the one of the same hue, so there is none for a grey.
    pub(super) fn nearest(self, color: Color) -> Option<Color> {
        match (self, color) {
            (Self::Ansi16, Color::Indexed(16..) | Color::Rgb(..)) => Rgb::of(color)?.by_hue(),
            (Self::Ansi256, Color::Rgb(..)) => Some(Rgb::of(color)?.nearest_of_256()),
            _ => Some(color),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rgb(pub [u8; 3]);

impl Rgb {
    /// `None` for a colour that is the terminal's to choose.
    pub(super) fn of(color: Color) -> Option<Self> {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match color {
            Color::Rgb(red, green, blue) => Some(Self([red, green, blue])),
            Color::Indexed(index @ 16..232) => {
                Some(Self([36, 6, 1].map(|weight| level((index - 16) / weight % 6))))
            }
            Color::Indexed(index @ 232..) => Some(Self([8 + 10 * (index - 232); 3])),
            _ => None,
        }
    }

    /// This colour laid over another, hiding so many percent of it.
    pub(super) fn over(self, below: Self, percent: u8) -> Self {
        let mix = |top: u8, below: u8| {
            let percent = u16::from(percent);
            ((u16::from(top) * percent + u16::from(below) * (100 - percent) + 50) / 100) as u8
        };
        Self([0, 1, 2].map(|channel| mix(self.0[channel], below.0[channel])))
    }

    pub(super) fn is_grey(self) -> bool {
        let [red, green, blue] = self.0;
        red.max(green).max(blue) - red.min(green).min(blue) < 48
    }

    /// Whether white text reads better on it than black.
    pub(super) fn is_dark(self) -> bool {
        self.contrast(Self([255; 3])) > self.contrast(Self([0; 3]))
    }

    /// From 1 to 21, as WCAG 2 defines it.
    pub(super) fn contrast(self, other: Self) -> f64 {
        let [one, other] = [self, other].map(|color| color.luminance() + 0.05);
        one.max(other) / one.min(other)
    }

    fn luminance(self) -> f64 {
        let [red, green, blue] = self.0.map(|channel| match f64::from(channel) / 255.0 {
            dark @ ..=0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }

    /// The nearer of the nearest in the cube and the nearest on the ramp of greys.
    fn nearest_of_256(self) -> Color {
        let [red, green, blue] = self.0.map(|channel| match channel {
            ..48 => 0,
            48..115 => 1,
            _ => (channel - 35) / 40,
        });
        let mean = self.0.into_iter().map(u16::from).sum::<u16>() / 3;
        let grey = Color::Indexed(232 + (mean.saturating_sub(3) / 10).min(23) as u8);
        let cube = Color::Indexed(16 + 36 * red + 6 * green + blue);
        std::cmp::min_by_key(cube, grey, |color| Self::of(*color).map(|it| self.distance(it)))
    }

    fn distance(self, other: Self) -> u32 {
        self.0.into_iter().zip(other.0).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    }

    /// The palette's red, green and blue are bits of its index.
    fn by_hue(self) -> Option<Color> {
        let [red, green, blue] = self.0.map(u16::from);
        let middle = red.max(green).max(blue).midpoint(red.min(green).min(blue));
        let [red, green, blue] = [red, green, blue].map(|channel| u8::from(channel > middle));
        (!self.is_grey()).then_some(Color::Indexed(red | green << 1 | blue << 2))
    }
}

impl From<Rgb> for Color {
    fn from(Rgb([red, green, blue]): Rgb) -> Self {
        Self::Rgb(red, green, blue)
    }
}
