//! Reads the small text files that people write for vireo, however their editor saved them.

use super::Encoding;

/// The text with no byte-order mark and with `\n` line ends, in the encoding that
/// [`TextFile`](super::TextFile) would find. What looks binary is read as UTF-8.
pub fn decode(bytes: &[u8]) -> String {
    let (encoding, mark) = Encoding::detect(bytes).unwrap_or_default();
    encoding.read(&bytes[mark..]).replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_reads_the_same() {
        let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            "\u{feff}café\r\nb\r\n".encode_utf16().flat_map(bytes).collect()
        };
        let saved = [
            "café\nb\n".into(),
            "\u{feff}café\r\nb\r\n".into(),
            "café\rb\r".into(),
            b"caf\xe9\r\nb\r\n".to_vec(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            utf16(u16::to_le_bytes).split_off(2),
            "\u{feff}café\nb\n".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
            "\u{feff}\u{feff}café\nb\n".into(),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes), "café\nb\n");
        }
    }

    #[test]
    fn a_damaged_byte_costs_only_itself() {
        assert_eq!(decode(b"caf\xc3\xa9 \x92"), "café \u{fffd}");
    }
}
