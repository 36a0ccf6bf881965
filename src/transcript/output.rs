//! A program's output as a terminal would leave it: colours kept, progress bars at their last
//! state, and every other control sequence dropped.

use std::ops::Range;

use crate::text::layout::Run;
use crate::text::{Look, Sgr, SgrColor};

/// Lines of text, with the colours that a program gave them.
#[derive(Debug, Default)]
pub struct Output {
    /// All the lines, with nothing between them.
    text: String,
    ends: Vec<usize>,
    /// Where in `text` the rendition changes, in order.
    changes: Vec<(usize, Sgr)>,
}

impl Output {
    /// Text in which nothing is a command. Controls stay, and will be spelled out on screen.
    pub fn literal(text: &str) -> Self {
        let mut output = Self::default();
        for line in text.split_terminator('\n') {
            output.text.push_str(line);
            output.ends.push(output.text.len());
        }
        output
    }

    /// Blank lines at the end are left out.
    pub fn interpret(mut rest: &str) -> Self {
        let mut output = Self::default();
        let mut sgr = Sgr::default();
        // Whether the next text starts the line again.
        let mut returned = false;
        while !rest.is_empty() {
            let plain = rest.find(|c: char| c.is_control() && c != '\t').unwrap_or(rest.len());
            if plain > 0 {
                if std::mem::take(&mut returned) {
                    output.cut(output.line_start());
                }
                output.write(&rest[..plain], sgr);
            }
            let mut after = rest[plain..].chars();
            let control = after.next();
            rest = after.as_str();
            match control {
                Some('\n') => output.ends.push(output.text.len()),
                Some('\r') => returned = true,
                Some('\x08') => {
                    let last = output.text.floor_char_boundary(output.text.len().saturating_sub(1));
                    output.cut(last.max(output.line_start()));
                }
                Some('\x1b') => {
                    let (sequence, after) = rest.split_at(sequence_length(rest));
                    rest = after;
                    match sequence.strip_prefix('[') {
                        Some("G" | "0G" | "1G") => returned = true,
                        Some(csi) if let Some(parameters) = csi.strip_suffix('m') => {
                            select(&mut sgr, parameters)
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        output.ends.push(output.text.len());
        while output.len() > 0 && output.text(output.len() - 1).trim().is_empty() {
            output.ends.pop();
        }
        output
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn text(&self, line: usize) -> &str {
        &self.text[self.start(line)..self.ends[line]]
    }

    /// The rendition of a byte of the first line.
    pub fn sgr_at(&self, byte: usize) -> Sgr {
        let next = self.changes.partition_point(|(at, _)| *at <= byte);
        next.checked_sub(1).map_or(Sgr::default(), |last| self.changes[last].1)
    }

    /// One line, which is kept even if it is blank.
    pub fn row(text: &str) -> Self {
        let mut output = Self::interpret(text);
        output.ends = vec![output.text.len()];
        output
    }

    pub fn runs(&self, line: usize, bytes: Range<usize>, look: Look) -> Vec<Run> {
        let offset = self.start(line);
        let next = self.changes.partition_point(|(at, _)| *at <= offset + bytes.start);
        let mut sgr = next.checked_sub(1).map_or(Sgr::default(), |last| self.changes[last].1);
        let mut runs = Vec::new();
        let mut start = bytes.start;
        for (at, to) in self.changes[next..].iter().take_while(|(at, _)| *at < offset + bytes.end) {
            runs.push(Run::text(start..at - offset, look.with_sgr(sgr)));
            (start, sgr) = (at - offset, *to);
        }
        runs.push(Run::text(start..bytes.end, look.with_sgr(sgr)));
        runs
    }

    fn start(&self, line: usize) -> usize {
        line.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// Of the line that is being written.
    fn line_start(&self) -> usize {
        self.start(self.len())
    }

    fn write(&mut self, text: &str, sgr: Sgr) {
        if self.changes.last().map_or(Sgr::default(), |(_, last)| *last) != sgr {
            self.changes.push((self.text.len(), sgr));
        }
        self.text.push_str(text);
    }

    fn cut(&mut self, length: usize) {
        self.text.truncate(length);
        self.changes.truncate(self.changes.partition_point(|(at, _)| *at < length));
    }
}

/// The length of the sequence that follows an Esc. None reaches past the end of its line.
fn sequence_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let ended = |from: usize, inner: std::ops::RangeInclusive<u8>| {
        let length = from + bytes[from..].iter().take_while(|byte| inner.contains(byte)).count();
        length + usize::from(bytes.get(length).is_some_and(u8::is_ascii_graphic))
    };
    match bytes.first() {
        Some(b'[') => ended(1, b' '..=b'?'),
        // A string. What ends it is dropped as a control or a sequence of its own.
        Some(b']' | b'P' | b'X' | b'^' | b'_') => {
            rest.find(['\x07', '\x1b', '\u{9c}', '\n']).unwrap_or(rest.len())
        }
        _ => ended(0, b' '..=b'/'),
    }
}

/// Applies the parameters of a "select graphic rendition". Concealing and blinking are ignored.
fn select(sgr: &mut Sgr, parameters: &str) {
    if parameters.starts_with(['<', '=', '>', '?']) {
        return;
    }
    let number = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u8>().ok() };
    let mut parameters = parameters.split(';');
    while let Some(parameter) = parameters.next() {
        let mut parts = parameter.split(':');
        let Some(code) = parts.next().and_then(number) else { continue };
        match code {
            0 => *sgr = Sgr::default(),
            1 => sgr.bold = true,
            2 => sgr.dim = true,
            3 | 23 => sgr.italic = code == 3,
            4 | 24 => sgr.underline = code == 4 && parts.next() != Some("0"),
            7 | 27 => sgr.reverse = code == 7,
            22 => (sgr.bold, sgr.dim) = (false, false),
            30..=37 => sgr.foreground = Some(SgrColor::Indexed(code - 30)),
            40..=47 => sgr.background = Some(SgrColor::Indexed(code - 40)),
            90..=97 => sgr.foreground = Some(SgrColor::Indexed(code - 90 + 8)),
            100..=107 => sgr.background = Some(SgrColor::Indexed(code - 100 + 8)),
            39 => sgr.foreground = None,
            49 => sgr.background = None,
            38 | 48 | 58 => {
                let color = if parameter.contains(':') {
                    // This form may have an empty colour space before the red.
                    extended(parts.filter(|part| !part.is_empty()).map(number))
                } else {
                    extended(parameters.by_ref().map(number))
                };
                match code {
                    38 => sgr.foreground = color,
                    48 => sgr.background = color,
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

fn extended(mut numbers: impl Iterator<Item = Option<u8>>) -> Option<SgrColor> {
    let mut next = || numbers.next().flatten();
    match next()? {
        5 => Some(SgrColor::Indexed(next()?)),
        2 => Some(SgrColor::Rgb(next()?, next()?, next()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(raw: &str) -> Vec<String> {
        let output = Output::interpret(raw);
        (0..output.len()).map(|line| output.text(line).to_owned()).collect()
    }

    #[test]
    fn sequences_other_than_colours_are_dropped() {
        let raw =
            "a\x1b[2J\x1b[?1049hb\x1b]0;title\x07c\x1b]8;;http://x\x1b\\d\x1b(Be\x07\u{9b}\tf\x1b[";
        assert_eq!(lines(raw), ["abcde\tf"]);
        assert_eq!(lines("a\x1b]52;never ended\nb\x1b日"), ["a", "b日"]);
    }

    #[test]
    fn a_progress_bar_is_left_at_its_last_state() {
        assert_eq!(lines("one\r\n 10%\r 50%\r\x1b[K100%\r\nlast\r"), ["one", "100%", "last"]);
        assert_eq!(lines("|\x08/\x08日\x08ok\n\x08\x08a\x1b[1Gb\n\n \n"), ["ok", "b"]);
    }

    #[test]
    fn colours_carry_over_lines() {
        let output =
            Output::interpret("a\x1b[1;31mb\nc\x1b[22;38;5;200md\x1b[38:2::1:2:3me\x1b[mf");
        let runs = |line, length| {
            let runs = output.runs(line, 0..length, Look::default()).into_iter();
            runs.map(|run| (run.source, run.look.sgr.foreground, run.look.sgr.bold))
                .collect::<Vec<_>>()
        };
        let red = Some(SgrColor::Indexed(1));
        assert_eq!(runs(0, 2), [(0..1, None, false), (1..2, red, true)]);
        let (pink, rgb) = (Some(SgrColor::Indexed(200)), Some(SgrColor::Rgb(1, 2, 3)));
        assert_eq!(
            runs(1, 4),
            [(0..1, red, true), (1..2, pink, false), (2..3, rgb, false), (3..4, None, false)]
        );
    }
}
