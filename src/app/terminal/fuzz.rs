//! What holds for any bytes from a terminal.

use std::time::Duration;

use super::decode::{Decoder, Input};

/// They mean the same however they are cut, every key can be mapped, and pasted they are only text.
pub fn terminal_input(data: &[u8]) {
    let inputs = decode([data]);
    for size in [1, data.len() % 7 + 2] {
        assert_eq!(decode(data.chunks(size)), inputs);
    }
    for input in inputs {
        if let Input::Key(key) = input {
            assert_eq!(key.to_string().parse(), Ok(key));
        }
    }

    const END: &str = "\x1b[201~";
    let text = String::from_utf8_lossy(data);
    if !text.contains(END) {
        let pasted = decode([b"\x1b[200~", data, END.as_bytes(), b"x"]);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        assert_eq!(pasted, [Input::Paste(text), Input::Key('x'.into())]);
    }
}

/// What these reads come to if nothing follows them.
pub fn decode<'b>(chunks: impl IntoIterator<Item = &'b [u8]>) -> Vec<Input> {
    let mut decoder = Decoder::default();
    let mut inputs: Vec<_> = chunks.into_iter().flat_map(|bytes| decoder.feed(bytes)).collect();
    inputs.extend(decoder.expire());
    assert_eq!(decoder.patience(Duration::ZERO), None);
    inputs
}
