//! Reads the small text files that people write for vireo, however their editor saved them.

use encoding_rs::{Encoding, WINDOWS_1252};

/// The text with no byte-order mark and with `\n` line ends. A mark selects UTF-8 or UTF-16;
/// without one, what is not UTF-8 is taken as Windows-1252.
pub fn decode(bytes: &[u8]) -> String {
    let text = match (Encoding::for_bom(bytes), str::from_utf8(bytes)) {
        (Some((encoding, mark)), _) => encoding.decode_without_bom_handling(&bytes[mark..]).0,
        (None, Ok(text)) => text.into(),
        (None, Err(_)) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
    };
    text.replace("\r\n", "\n").replace('\r', "\n")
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
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes), "café\nb\n");
        }
    }
}
