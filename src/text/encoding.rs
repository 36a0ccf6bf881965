//! A file's bytes as clean text, and changes to that text as bytes again.
//!
//! The original bytes are kept and changes are spliced into them, so whatever a change does not
//! touch survives as it was: the byte-order mark, mixed line endings, even invalid sequences.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;
use std::{fmt, iter};

use encoding_rs::WINDOWS_1252;
use similar::{DiffTag, TextDiff};

use super::common_ends;

/// How much of a file is looked at to tell UTF-16 without a mark from binary data.
const SAMPLE_BYTES: usize = 4096;

#[derive(Debug, Clone, Default)]
pub struct TextFile {
    bytes: Vec<u8>,
    encoding: Encoding,
    /// The length of the byte-order mark.
    mark: usize,
    /// Whether a lone CR ends a line, which it does only in a file with no LF.
    cr_ends_lines: bool,
    text: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16(Endian),
    Utf32(Endian),
    /// Assumed for whatever is not Unicode. It gives every byte a character, so nothing is lost.
    Windows1252,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Endian {
    Little,
    Big,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("its encoding, {encoding}, has no {character:?}")]
pub struct Unencodable {
    pub encoding: Encoding,
    pub character: char,
}

impl TextFile {
    /// `None` for binary data.
    pub fn decode(bytes: Vec<u8>) -> Option<Self> {
        let (encoding, mark) = Encoding::detect(&bytes)?;
        let raw = encoding.read(&bytes[mark..]);
        if raw.contains('\0') {
            return None;
        }
        let cr_ends_lines = !raw.contains('\n');
        let text = match raw.contains('\r') {
            true => raw.replace(if cr_ends_lines { "\r" } else { "\r\n" }, "\n"),
            false => raw.into_owned(),
        };
        Some(Self { bytes, encoding, mark, cr_ends_lines, text })
    }

    /// With no byte-order mark, with `\n` line ends, and with U+FFFD for each invalid sequence.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The file's bytes once its whole text is `text`, which may have either kind of line end.
    pub fn rewrite(&self, text: &str) -> Result<Vec<u8>, Unencodable> {
        let text = if self.mark > 0 { text.trim_start_matches('\u{feff}') } else { text };
        // A file with no line end has no convention to keep.
        let text = if self.text.contains('\n') { &text.replace("\r\n", "\n") } else { text };
        self.splice([(0..self.text.len(), text)])
    }

    /// The file's bytes with ranges of [`Self::text`] replaced. The ranges must be in order and
    /// apart. A new line ends as the line does where it is put.
    pub fn splice<'a>(
        &self,
        changes: impl IntoIterator<Item = (Range<usize>, &'a str)>,
    ) -> Result<Vec<u8>, Unencodable> {
        let mut out = Vec::with_capacity(self.bytes.len());
        let mut copied = 0;
        let mut byte_offset = self.byte_offsets();
        let mut line_ends = self.line_ends().peekable();
        let mut line_end = "\n";
        for (range, new) in changes.into_iter().flat_map(|(range, new)| self.narrow(range, new)) {
            while let Some(&(offset, end)) = line_ends.peek() {
                line_end = end;
                if offset >= range.start {
                    break;
                }
                line_ends.next();
            }
            out.extend(&self.bytes[copied..byte_offset(range.start)]);
            self.encoding.encode(&new.replace('\n', line_end), &mut out)?;
            copied = byte_offset(range.end);
        }
        out.extend(&self.bytes[copied..]);
        Ok(out)
    }

    /// The parts of a change that really differ, so that text it merely repeats keeps its bytes.
    fn narrow<'a>(&self, range: Range<usize>, new: &'a str) -> Vec<(Range<usize>, &'a str)> {
        let old = &self.text[range.clone()];
        let starts = |text: &str| -> Vec<usize> {
            let ends = text.split_inclusive('\n').scan(0, |end, line| {
                *end += line.len();
                Some(*end)
            });
            iter::once(0).chain(ends).collect()
        };
        let (old_starts, new_starts) = (starts(old), starts(new));
        let [old_lines, new_lines] =
            [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure()
            .timeout(Duration::from_millis(500))
            .diff_slices(&old_lines, &new_lines);

        let mut changes = Vec::new();
        let (mut old_line, mut new_line) = (0, 0);
        for op in diff.ops() {
            let (old_count, new_count) = (op.old_range().len(), op.new_range().len());
            // Lines replaced one for one are compared in pairs, so that each keeps its own end.
            let (pieces, old_step, new_step) =
                if old_count == new_count { (old_count, 1, 1) } else { (1, old_count, new_count) };
            for _ in 0..pieces {
                let from = old_starts[old_line]..old_starts[old_line + old_step];
                let to = &new[new_starts[new_line]..new_starts[new_line + new_step]];
                (old_line, new_line) = (old_line + old_step, new_line + new_step);
                if op.tag() != DiffTag::Equal {
                    let (head, tail) = common_ends(&old[from.clone()], to);
                    let from = range.start + from.start + head..range.start + from.end - tail;
                    changes.push((from, &to[head..to.len() - tail]));
                }
            }
        }
        changes
    }

    /// Each character of the text, with how many bytes it takes and, for `\n`, how it is spelt.
    fn units(&self) -> impl Iterator<Item = (char, usize, &'static str)> {
        let mut characters = self.encoding.characters(&self.bytes[self.mark..]).peekable();
        iter::from_fn(move || {
            Some(match characters.next()? {
                ('\r', size) if self.cr_ends_lines => ('\n', size, "\r"),
                ('\r', size) if characters.next_if(|next| next.0 == '\n').is_some() => {
                    ('\n', 2 * size, "\r\n")
                }
                (character, size) => (character, size, "\n"),
            })
        })
    }

    /// Turns rising offsets in the text into offsets in the bytes.
    fn byte_offsets(&self) -> impl FnMut(usize) -> usize {
        let mut units = self.units();
        let (mut text, mut bytes) = (0, self.mark);
        move |offset| {
            if offset == self.text.len() {
                return self.bytes.len();
            }
            while text < offset
                && let Some((character, size, _)) = units.next()
            {
                text += character.len_utf8();
                bytes += size;
            }
            bytes
        }
    }

    /// Where each line ends in the text, and with what in the file.
    fn line_ends(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let spellings = self.units().filter(|unit| unit.0 == '\n').map(|unit| unit.2);
        self.text.match_indices('\n').map(|(offset, _)| offset).zip(spellings)
    }
}

static WINDOWS_1252_CHARACTERS: LazyLock<Vec<char>> = LazyLock::new(|| {
    let bytes: Vec<u8> = (0..=u8::MAX).collect();
    WINDOWS_1252.decode_without_bom_handling(&bytes).0.chars().collect()
});

impl Encoding {
    /// The encoding and the length of its marks, or `None` for binary data.
    pub(super) fn detect(bytes: &[u8]) -> Option<(Self, usize)> {
        let (encoding, mark) = Self::detect_first(bytes)?;
        // A tool that keeps the old mark as text and adds its own leaves two.
        let marks = bytes.chunks(mark.max(1)).take_while(|it| **it == bytes[..mark]).count();
        Some((encoding, marks * mark))
    }

    fn detect_first(bytes: &[u8]) -> Option<(Self, usize)> {
        use Endian::{Big, Little};
        match bytes {
            [0xef, 0xbb, 0xbf, ..] => Some((Self::Utf8, 3)),
            [0xff, 0xfe, 0, 0, ..] => Some((Self::Utf32(Little), 4)),
            [0, 0, 0xfe, 0xff, ..] => Some((Self::Utf32(Big), 4)),
            [0xff, 0xfe, ..] => Some((Self::Utf16(Little), 2)),
            [0xfe, 0xff, ..] => Some((Self::Utf16(Big), 2)),
            _ if bytes.contains(&0) => [Little, Big]
                .map(Self::Utf16)
                .into_iter()
                .find(|encoding| bytes.len().is_multiple_of(2) && encoding.reads_as_prose(bytes))
                .map(|encoding| (encoding, 0)),
            _ if str::from_utf8(bytes).is_ok() => Some((Self::Utf8, 0)),
            _ if bytes.iter().filter(|&&byte| is_odd(byte.into())).count() > bytes.len() / 16 => {
                None
            }
            _ => {
                // Legacy text is seldom valid UTF-8 by chance, so a little damage is still UTF-8.
                let (mut valid, mut invalid) = (0, 0);
                for chunk in bytes.utf8_chunks() {
                    valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
                    invalid += usize::from(!chunk.invalid().is_empty());
                }
                Some((if valid >= invalid { Self::Utf8 } else { Self::Windows1252 }, 0))
            }
        }
    }

    /// With U+FFFD for each invalid sequence.
    pub(super) fn read(self, bytes: &[u8]) -> Cow<'_, str> {
        match (self, str::from_utf8(bytes)) {
            (Self::Utf8, Ok(text)) => text.into(),
            _ => self.characters(bytes).map(|(character, _)| character).collect(),
        }
    }

    /// Whether the start of `bytes` is mostly ASCII in this encoding, with nothing odd.
    fn reads_as_prose(self, bytes: &[u8]) -> bool {
        let sample: Vec<char> =
            self.characters(bytes).map(|unit| unit.0).take(SAMPLE_BYTES / 2).collect();
        let ascii = sample.iter().filter(|character| character.is_ascii()).count();
        ascii * 2 > sample.len() && !sample.into_iter().any(is_odd)
    }

    /// Each character, with how many bytes it takes.
    fn characters(self, mut bytes: &[u8]) -> impl Iterator<Item = (char, usize)> {
        iter::from_fn(move || {
            let (character, size) = self.first_character(bytes)?;
            let size = size.min(bytes.len());
            bytes = &bytes[size..];
            Some((character.unwrap_or(char::REPLACEMENT_CHARACTER), size))
        })
    }

    fn first_character(self, bytes: &[u8]) -> Option<(Option<char>, usize)> {
        let first = *bytes.first()?;
        Some(match self {
            Self::Utf8 if first.is_ascii() => (Some(first.into()), 1),
            Self::Utf8 => {
                let chunk = bytes[..bytes.len().min(4)].utf8_chunks().next()?;
                let character = chunk.valid().chars().next();
                (character, character.map_or(chunk.invalid().len(), char::len_utf8))
            }
            Self::Utf16(endian) => {
                let units = bytes.chunks_exact(2).map(|unit| endian.read(unit) as u16);
                let character = char::decode_utf16(units).next().and_then(Result::ok);
                (character, 2 * character.map_or(1, char::len_utf16))
            }
            Self::Utf32(endian) => {
                (bytes.get(..4).and_then(|unit| char::from_u32(endian.read(unit))), 4)
            }
            Self::Windows1252 => (Some(WINDOWS_1252_CHARACTERS[usize::from(first)]), 1),
        })
    }

    fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), Unencodable> {
        match self {
            Self::Utf8 => out.extend(text.as_bytes()),
            Self::Utf16(endian) => {
                out.extend(text.encode_utf16().flat_map(|unit| endian.order(unit.to_be_bytes())));
            }
            Self::Utf32(endian) => {
                out.extend(text.chars().flat_map(|c| endian.order(u32::from(c).to_be_bytes())));
            }
            Self::Windows1252 => {
                for character in text.chars() {
                    let byte = WINDOWS_1252_CHARACTERS.iter().position(|&c| c == character);
                    out.push(byte.ok_or(Unencodable { encoding: self, character })? as u8);
                }
            }
        }
        Ok(())
    }
}

/// Whether a character is a control that text files do not hold.
fn is_odd(character: char) -> bool {
    character < ' ' && !matches!(character, '\t'..='\r' | '\x1a' | '\x1b')
}

impl Endian {
    fn read(self, unit: &[u8]) -> u32 {
        let push = |value, byte: &u8| value << 8 | u32::from(*byte);
        match self {
            Self::Little => unit.iter().rfold(0, push),
            Self::Big => unit.iter().fold(0, push),
        }
    }

    fn order<const N: usize>(self, mut big_endian: [u8; N]) -> [u8; N] {
        if self == Self::Little {
            big_endian.reverse();
        }
        big_endian
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Utf8 => "UTF-8",
            Self::Utf16(_) => "UTF-16",
            Self::Utf32(_) => "UTF-32",
            Self::Windows1252 => "Windows-1252",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    fn file(bytes: &[u8]) -> TextFile {
        TextFile::decode(bytes.to_vec()).unwrap()
    }

    #[test]
    fn every_way_of_saving_reads_the_same() {
        let saved = [
            "café €\nb\n".into(),
            "\u{feff}café €\r\nb\n".into(),
            "\u{feff}\u{feff}café €\nb\n".into(),
            utf16("\u{feff}\u{feff}café €\nb\n", u16::to_le_bytes),
            "café €\rb\r".into(),
            b"caf\xe9 \x80\r\nb\r\n".to_vec(),
            utf16("\u{feff}café €\r\nb\r\n", u16::to_le_bytes),
            utf16("\u{feff}café €\nb\n", u16::to_be_bytes),
            utf16("café €\r\nb\r\n", u16::to_le_bytes),
            utf16("café €\r\nb\r\n", u16::to_be_bytes),
            "\u{feff}café €\nb\n".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        ];
        for bytes in saved {
            assert_eq!(file(&bytes).text(), "café €\nb\n", "{bytes:?}");
        }
    }

    #[test]
    fn binary_data_is_not_text() {
        let samples: [&[u8]; 4] = [
            b"\x7fELF\x02\x01\x01\0\0\0",
            b"a\0b",
            b"\x01\0\x02\0\x03\0",
            b"\x1f\x8b\x08\x02\x03\xff",
        ];
        for bytes in samples {
            assert!(TextFile::decode(bytes.to_vec()).is_none(), "{bytes:?}");
        }
    }

    #[test]
    fn a_rewrite_keeps_the_bytes_of_what_it_repeats() {
        let cases: &[(&[u8], &str, &[u8])] = &[
            (b"a\r\nb\r\n", "x\ny\nz\n", b"x\r\ny\r\nz\r\n"),
            (b"a\nb\n", "a\r\nc\r\n", b"a\nc\n"),
            (b"a\rb\r", "a\nb\nc\n", b"a\rb\rc\r"),
            (b"a\r\nb\nc\r\nd\n", "A\nB\nc\nd\ne\n", b"A\r\nB\nc\r\nd\ne\n"),
            (b"a\rb\nc\n", "a\rb\nd\n", b"a\rb\nd\n"),
            (b"\xef\xbb\xbfa\n", "\u{feff}b\n", b"\xef\xbb\xbfb\n"),
            (b"\xef\xbb\xbfa\n", "", b"\xef\xbb\xbf"),
            (b"\xef\xbb\xbf\xef\xbb\xbfa\n", "b\n", b"\xef\xbb\xbf\xef\xbb\xbfb\n"),
            (b"", "a\r\nb\n", b"a\r\nb\n"),
            (b"caf\xe9\n", "th\u{e9} \u{20ac}\n", b"th\xe9 \x80\n"),
            (b"\xc3\xa9 \xff a\n", "\u{e9} \u{fffd} \u{fc}\n", b"\xc3\xa9 \xff \xc3\xbc\n"),
            (b"\xff\xfe\x00\xd8a\0\n\0", "\u{fffd}b\n", b"\xff\xfe\x00\xd8b\0\n\0"),
        ];
        for &(before, text, after) in cases {
            assert_eq!(file(before).rewrite(text).unwrap(), after, "{text:?}");
        }
    }

    #[test]
    fn a_character_that_the_encoding_lacks_is_refused() {
        let error = file(b"caf\xe9\n").rewrite("café →\n").unwrap_err();
        assert_eq!(error, Unencodable { encoding: Encoding::Windows1252, character: '→' });
    }

    #[test]
    fn any_bytes_that_are_text_keep_their_start_and_end_around_an_insertion() {
        let mut random = fastrand::Rng::with_seed(7);
        let marks: [&[u8]; 5] = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff"];
        for _ in 0..5000 {
            let mut bytes = random.choice(marks).unwrap().to_vec();
            bytes.extend(
                (0..random.usize(..12))
                    .map(|_| random.choice(*b"ab\r\n\xc3\xa9\xd8\xdc\0").unwrap()),
            );
            let Some(file) = TextFile::decode(bytes.clone()) else { continue };
            let at = file.text().floor_char_boundary(random.usize(..=file.text().len()));
            let after = file.splice([(at..at, "X")]).unwrap();
            let mut inserted = Vec::new();
            file.encoding.encode("X", &mut inserted).unwrap();
            let is_split = |at| after == [&bytes[..at], &inserted, &bytes[at..]].concat();
            assert!((0..=bytes.len()).any(is_split), "{bytes:?} became {after:?}");
        }
    }
}
