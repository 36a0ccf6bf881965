//! Makes any text safe to put on a terminal, and says how many cells it takes there.
//!
//! Nothing that comes out of here holds a control character. What a terminal would obey or hide is
//! spelled out as Vim does (`^[`, `<202e>`), so a command cannot look like a different one.

use std::borrow::Cow;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB: &str = "    ";

/// The longest cluster that is drawn whole. The longest emoji takes 35 bytes.
const MAX_CLUSTER_BYTES: usize = 64;

/// One grapheme cluster as it is drawn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Glyph<'t> {
    /// Its bytes in the text.
    pub source: Range<usize>,
    pub shown: Cow<'t, str>,
    /// Cells taken, at least one.
    pub width: usize,
    /// Whether `shown` spells out a control or invisible character.
    pub escaped: bool,
}

impl<'t> Glyph<'t> {
    /// The glyph that starts at byte `at`, when drawn at `column`, on which a tab's width depends.
    pub fn at(text: &'t str, at: usize, column: usize) -> Option<Self> {
        let rest = text.get(at..)?;
        let glyph = |bytes, shown, width, escaped| {
            Some(Self { source: at..at + bytes, shown, width, escaped })
        };
        if let [b' '..=b'~'] | [b' '..=b'~', 0..0x80, ..] = rest.as_bytes() {
            return glyph(1, Cow::Borrowed(&rest[..1]), 1, false);
        }
        let first = rest.chars().next()?;
        if first == '\t' {
            let spaces = &TAB[column % TAB.len()..];
            return glyph(1, Cow::Borrowed(spaces), spaces.len(), false);
        }
        let cluster = match rest.len() == first.len_utf8() {
            true => rest,
            false => rest[..rest.floor_char_boundary(MAX_CLUSTER_BYTES)].graphemes(true).next()?,
        };
        // Tag characters are invisible, and have no use but to make regional flags.
        let tag = cluster.find(|c| matches!(c, '\u{e0000}'..='\u{e007f}'));
        let cluster = &cluster[..tag.filter(|_| first != '🏴').unwrap_or(cluster.len())];
        match cluster.width() {
            width if width > 0 && !is_control(first) => {
                glyph(cluster.len(), Cow::Borrowed(cluster), width, false)
            }
            _ => {
                let name = spell(first);
                let width = name.len();
                glyph(first.len_utf8(), Cow::Owned(name), width, true)
            }
        }
    }
}

/// The glyphs of one line of text that starts at the first column.
pub fn glyphs(text: &str) -> impl Iterator<Item = Glyph<'_>> {
    let (mut at, mut column) = (0, 0);
    std::iter::from_fn(move || {
        let glyph = Glyph::at(text, at, column)?;
        at = glyph.source.end;
        column += glyph.width;
        Some(glyph)
    })
}

/// The cells that [`printable`] text takes.
pub fn width(text: &str) -> usize {
    glyphs(text).map(|glyph| glyph.width).sum()
}

/// The text as one safe line: tabs expanded, and line breaks spelled out like any other control.
pub fn printable(text: &str) -> String {
    glyphs(text).map(|glyph| glyph.shown).collect()
}

/// As [`printable`], cut to `cells` with an ellipsis. Costs what it returns, however long the text.
pub fn truncate(text: &str, cells: usize) -> String {
    let mut shown = String::new();
    let (mut used, mut before_last_cell) = (0, 0);
    for glyph in glyphs(text) {
        used += glyph.width;
        if used > cells {
            shown.truncate(before_last_cell);
            shown.extend((cells > 0).then_some('…'));
            break;
        }
        shown.push_str(&glyph.shown);
        if used < cells {
            before_last_cell = shown.len();
        }
    }
    shown
}

/// Text for a terminal that scrolls by itself: line breaks and tabs stay, a carriage return is
/// dropped and other controls are spelled out. It keeps no state, so a stream may be cut anywhere.
pub fn printable_lines(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\r' => {}
            '\n' | '\t' => shown.push(character),
            _ if is_control(character) => shown.push_str(&spell(character)),
            _ => shown.push(character),
        }
    }
    shown
}

/// Whether a terminal might obey the character: C0, C1, line separators and bidi controls.
fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn spell(character: char) -> String {
    match u8::try_from(character) {
        Ok(byte @ (0..0x20 | 0x7f)) => format!("^{}", char::from(byte ^ 0x40)),
        _ => format!("<{:02x}>", u32::from(character)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_terminal_would_obey_or_hide_is_spelled_out() {
        assert_eq!(printable("a\x1b[2Jb\x07\x7f"), "a^[[2Jb^G^?");
        assert_eq!(printable("\u{9b}1m \u{202e}cod\u{200b}e\r\n"), "<9b>1m <202e>cod<200b>e^M^J");
        assert_eq!(printable("\u{301}e\u{301}"), "<301>e\u{301}");
        let wales = "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}";
        assert_eq!(printable(&format!("a\u{e0041}{wales}")), format!("a<e0041>{wales}"));
        assert_eq!(printable_lines("a\tb\r\n\x1b]0;x\x07"), "a\tb\n^[]0;x^G");
    }

    #[test]
    fn no_character_gets_a_control_through() {
        for character in ('\0'..'\u{3000}').chain('\u{fe00}'..='\u{ffff}') {
            let shown = printable(&format!(
                "{character}a{character}\u{600}{character}👩\u{200d}{character}"
            ));
            assert!(!shown.contains(is_control), "{character:?} gave {shown:?}");
        }
    }

    #[test]
    fn widths_are_in_cells() {
        let widths = ["abc", "日本語", "👩‍👩‍👧", "❤️", "e\u{301}", "ｶﾞ", "a\tb", "\x1b"].map(width);
        assert_eq!(widths, [3, 6, 2, 2, 1, 2, 5, 2]);
    }

    #[test]
    fn truncation_never_splits_a_glyph() {
        let cut = [0, 1, 2, 3, 4, 5, 6].map(|cells| truncate("日本語", cells));
        assert_eq!(cut, ["", "…", "…", "日…", "日…", "日本…", "日本語"]);
    }

    #[test]
    fn an_endless_cluster_is_cut() {
        let text = format!("e{}", "\u{301}".repeat(1000));
        assert!(glyphs(&text).all(|glyph| glyph.shown.len() <= MAX_CLUSTER_BYTES));
        assert_eq!(glyphs(&text).last().unwrap().source.end, text.len());
    }
}
