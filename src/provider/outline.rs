//! Follows JSON as it arrives in pieces, so that it is parsed once, when it may be whole.

#[derive(Debug, Default)]
pub struct Outline {
    /// Brackets and braces opened, less those closed.
    depth: isize,
    in_string: bool,
    escaped: bool,
    values: usize,
}

impl Outline {
    pub fn push(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.escaped = byte == b'\\',
                b'{' | b'[' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
                b'}' | b']' => self.depth -= 1,
                b',' => self.values += 1,
                _ => {}
            }
        }
    }

    /// Whether all that was opened has been closed, which does not make it valid.
    pub fn is_closed(&self) -> bool {
        self.depth <= 0
    }

    /// About how many values there are. Parsed, each takes far more memory than its text.
    pub fn values(&self) -> usize {
        self.values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_closes_at_the_last_byte_whatever_strings_hold() {
        let json = r#"{"a":["}]\"}","\\"],"b,{":{}}"#;
        let mut outline = Outline::default();
        for at in 0..json.len() {
            outline.push(&json[at..=at]);
            assert_eq!(outline.is_closed(), at + 1 == json.len(), "at {at}");
        }
        assert_eq!(outline.values(), 5);
    }
}
