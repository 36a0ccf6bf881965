//! Keeps from a grammar the input that it would crash or stall on. Its scanner is C, and would take
//! the process with it; and while one text is parsed, no other is.

use std::collections::HashSet;

use super::Language;

/// Far beyond real code. Tens of thousands take all the time that a parse is given.
const MAX_OPEN_BRACKETS: usize = 1000;

/// The text to parse in place of `text`, byte for byte, or `None` if it has to stay plain.
pub fn admit(language: &Language, text: String) -> Option<String> {
    match language.name() {
        _ if nests_too_deep(&text) => None,
        // These two write their stack of indents past the end of its buffer: YAML from 254
        // entries, with up to two for a column, and Python from 384.
        "yaml" => has_few_indents(&text, b"-?:", 120).then_some(text),
        "python" => {
            let joined = text.replace('\r', "\n").replace("\\\n\n", "").replace("\\\n", "");
            has_few_indents(&joined, b"", 300).then_some(text)
        }
        // It looks code points up in a table of bytes.
        "bash" => {
            Some(text.bytes().map(|it| if it.is_ascii() { it.into() } else { 'x' }).collect())
        }
        _ => Some(text),
    }
}

/// Brackets in strings and comments count too, but few of those are left open.
fn nests_too_deep(text: &str) -> bool {
    let mut open = 0_usize;
    text.bytes().any(|byte| {
        match byte {
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        open > MAX_OPEN_BRACKETS
    })
}

/// Whether blocks start after `most` different indents at most. One of `marks` starts a block, and
/// is part of the indent of the next.
fn has_few_indents(text: &str, marks: &[u8], most: usize) -> bool {
    let mut indents = HashSet::new();
    text.split(['\n', '\r']).all(|line| {
        let mut width = 0;
        for (at, byte) in line.bytes().enumerate() {
            if !byte.is_ascii_whitespace() {
                indents.insert(width);
                let spaced = line.as_bytes().get(at + 1).is_none_or(u8::is_ascii_whitespace);
                if !(marks.contains(&byte) && spaced) {
                    break;
                }
            }
            width += if byte == b'\t' { 8 } else { 1 };
        }
        indents.len() <= most
    })
}
