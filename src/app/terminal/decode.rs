//! Turns the bytes that a terminal sends into keys, pastes and the like.
//!
//! Reads no clock: [`Decoder::patience`] says how long to wait for more, and [`Decoder::expire`]
//! is told that nothing came. Short of that, the result does not depend on how the bytes were cut.

use std::time::Duration;

use ratatui::layout::Position;

use super::sequence::{self, Parsed};
use crate::keymap::Key;

/// The largest paste. A larger one is dropped whole.
pub const MAX_PASTE_BYTES: usize = 16 * 1024 * 1024;

/// How long what can only be a sequence waits for its end.
const SEQUENCE_WAIT: Duration = Duration::from_millis(500);
/// Long, because the rest of a paste that was given up on would arrive as keys.
const PASTE_WAIT: Duration = Duration::from_secs(5);

/// The least that an Esc waits while it may be the start of a reply.
const REPLY_WAIT: Duration = Duration::from_millis(100);

/// Longer than any reply that is of use.
const MAX_REPLY_BYTES: usize = 64;

const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    /// With `\n` line ends.
    Paste(String),
    /// A paste of more than [`MAX_PASTE_BYTES`].
    PasteTooLarge,
    /// One notch, over this cell.
    Wheel(Wheel, Position),
    /// The left button, over this cell.
    Mouse(Mouse, Position),
    Focus(bool),
    /// The terminal says that it speaks the kitty keyboard protocol.
    KittyKeyboard,
    /// The terminal's background, in red, green and blue.
    Background([u8; 3]),
    /// The terminal has changed between dark and light.
    SchemeChanged,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wheel {
    Up,
    Down,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mouse {
    Press,
    Drag,
    Release,
}

#[derive(Default)]
pub struct Decoder {
    /// Bytes that do not mean anything yet.
    pending: Vec<u8>,
    state: State,
    /// Whether the terminal has been asked something, and has yet to send the last reply.
    pub awaits_replies: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Keys,
    /// The bytes so far, or `None` once there are too many.
    Paste(Option<Vec<u8>>),
    /// Inside a string that the terminal sends in reply to a query, with the start of it.
    Reply(Vec<u8>),
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Input> {
        self.pending.extend_from_slice(bytes);
        let mut inputs = Vec::new();
        let mut done = 0;
        let mut answered = false;
        while let Some(used) = self.state.step(&self.pending[done..], &mut inputs, &mut answered) {
            done += used;
        }
        self.awaits_replies &= !answered;
        self.pending.drain(..done);
        inputs
    }

    /// How long to wait for more before [`Self::expire`]. `None` when nothing is unfinished.
    /// `typing_wait` is for bytes that could be typing, above all a lone Esc.
    pub fn patience(&self, typing_wait: Duration) -> Option<Duration> {
        match self.state {
            State::Paste(_) => Some(PASTE_WAIT),
            State::Keys if self.pending.is_empty() => None,
            State::Keys if self.could_be_typing() => Some(match self.pending[1..] {
                [] if self.awaits_replies => typing_wait.max(REPLY_WAIT),
                [b']' | b'[', ..] if self.awaits_replies => typing_wait.max(SEQUENCE_WAIT),
                _ => typing_wait,
            }),
            State::Keys | State::Reply(_) => Some(SEQUENCE_WAIT),
        }
    }

    /// Gives up waiting: what could be typing is typing, and half a sequence is dropped.
    pub fn expire(&mut self) -> Vec<Input> {
        let typing = self.could_be_typing();
        let pending = std::mem::take(&mut self.pending);
        match std::mem::take(&mut self.state) {
            State::Paste(text) => vec![pasted(text)],
            State::Keys if typing => sequence::as_typing(&pending).map(Input::Key).collect(),
            State::Keys | State::Reply(_) => Vec::new(),
        }
    }

    fn could_be_typing(&self) -> bool {
        match self.pending[..] {
            [0x1b, b'[', b'0'..=b'?' | b'M', ..] | [0x1b, 0x80..=0xff, ..] => false,
            [0x1b, ..] => true,
            _ => false,
        }
    }
}

impl State {
    /// Takes what it can from the front of `bytes` and says how much, or `None` if it needs more.
    fn step(
        &mut self,
        bytes: &[u8],
        inputs: &mut Vec<Input>,
        answered: &mut bool,
    ) -> Option<usize> {
        let first = *bytes.first()?;
        let before_escape = || bytes[1..].iter().take_while(|&&byte| byte != 0x1b).count() + 1;
        match self {
            Self::Keys => {
                let (parsed, used) = sequence::parse(bytes)?;
                match parsed {
                    Parsed::Input(input) => inputs.push(input),
                    Parsed::PasteStart => *self = Self::Paste(Some(Vec::new())),
                    Parsed::ReplyStart => *self = Self::Reply(Vec::new()),
                    Parsed::Attributes => *answered = true,
                    Parsed::Nothing => {}
                }
                Some(used)
            }
            Self::Paste(text) if bytes.starts_with(PASTE_END) => {
                inputs.push(pasted(text.take()));
                *self = Self::Keys;
                Some(PASTE_END.len())
            }
            Self::Paste(_) if PASTE_END.starts_with(bytes) => None,
            Self::Paste(text) => {
                let used = before_escape();
                match text {
                    Some(text) if text.len() + used <= MAX_PASTE_BYTES => {
                        text.extend_from_slice(&bytes[..used]);
                    }
                    _ => *text = None,
                }
                Some(used)
            }
            Self::Reply(text) if first >= b' ' => {
                text.extend((text.len() < MAX_REPLY_BYTES).then_some(first));
                Some(1)
            }
            Self::Reply(text) => {
                // Any control ends it, so that a reply that was cut short swallows little.
                let used = match bytes {
                    [0x1b] => return None,
                    [0x1b, b'\\', ..] => 2,
                    [0x07, ..] => 1,
                    _ => 0,
                };
                inputs
                    .extend(sequence::background(text).filter(|_| used > 0).map(Input::Background));
                *self = Self::Keys;
                Some(used)
            }
        }
    }
}

fn pasted(bytes: Option<Vec<u8>>) -> Input {
    let Some(bytes) = bytes else { return Input::PasteTooLarge };
    Input::Paste(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::terminal::fuzz::decode;

    const TYPING_WAIT: Duration = Duration::from_millis(25);

    /// Checks the bytes whole and cut into pieces of every size.
    #[track_caller]
    fn check(bytes: impl AsRef<[u8]>, expected: &str) {
        let bytes = bytes.as_ref();
        let show = |input: &Input| match input {
            Input::Key(key) => key.to_string(),
            Input::Wheel(wheel, at) => format!("[{wheel:?} {} {}]", at.x, at.y),
            Input::Mouse(mouse, at) => format!("[{mouse:?} {} {}]", at.x, at.y),
            other => format!("[{other:?}]"),
        };
        for size in 1..=bytes.len() {
            let shown: String = decode(bytes.chunks(size)).iter().map(show).collect();
            assert_eq!(shown, expected, "in pieces of {size}");
        }
    }

    #[test]
    fn legacy_keys() {
        check("aZ é日👍", "aZ<Space>é日👍");
        check("\r\n\t\x7f\x08\x00\x03\x1c", "<CR><C-j><Tab><BS><C-h><C-Space><C-c><C-\\>");
        check("\x1b[A\x1bOB\x1b[1;5C\x1b[1;2D\x1b[Z", "<Up><Down><C-Right><S-Left><S-Tab>");
        check("\x1b[H\x1b[4~\x1b[3;3~\x1b[5~\x1b[2~", "<Home><End><M-Del><PageUp><Insert>");
        check("\x1bOP\x1b[1;2Q\x1b[15~\x1b[24~\x1b[[A\x1bOM", "<F1><S-F2><F5><F12><F1><CR>");
    }

    #[test]
    fn escape_alone_and_as_alt() {
        check("\x1b", "<Esc>");
        check("\x1b\x1b", "<Esc><Esc>");
        check("\x1b\x1b[A", "<Esc><Up>");
        check("\x1by\x1b\r\x1bé", "<M-y><M-CR><M-é>");
    }

    #[test]
    fn fast_typing_after_escape_is_not_taken_for_a_sequence() {
        check("\x1bO", "<M-O>");
        check("\x1bOhi", "<M-O>hi");
        check("\x1b[m\x1b]m\x1b]2", "<M-[>m<M-]>m<M-]>2");
        check("\x1b[[", "<M-[>[");
        check("\x1bP1j\x1b_x", "<M-P>1j<M-_>x");
    }

    #[test]
    fn kitty_keys() {
        check("\x1b[27u\x1b[13;2u\x1b[105;5u\x1b[9u", "<Esc><S-CR><C-i><Tab>");
        check("\x1b[112:80;6u\x1b[54:94;6u\x1b[97:65;4u", "<C-S-p><C-^><M-A>");
        check("\x1b[99;69u\x1b[99;133u", "<C-c><C-c>");
        check("\x1b[57414u\x1b[57400u\x1b[57417u\x1b[57376u", "<CR>1<Left><F13>");
        check("\x1b[97;1:3u\x1b[57441;2u\x1b[1;1:3A\x1b[97;1:2u", "a");
    }

    #[test]
    fn chords_on_other_layouts_use_the_base_key() {
        check("\x1b[1089::99;5u\x1b[1079:1047:112;6u", "<C-c><C-S-p>");
        check("\x1b[1089::99u", "с");
        // On Dvorak, the key marked J is where C is on a US keyboard.
        check("\x1b[106::99;5u", "<C-j>");
    }

    #[test]
    fn xterm_modified_keys() {
        check("\x1b[27;2;13~\x1b[27;5;105~\x1b[27;2;65~\x1b[27;6;80~", "<S-CR><C-i>A<C-S-p>");
    }

    #[test]
    fn mouse_and_focus() {
        check("\x1b[<64;10;5M\x1b[<69;1;1M\x1b[M`!\"", "[Up 9 4][Down 0 0][Up 0 1]");
        check("\x1b[<0;3;3M\x1b[<32;300;4M\x1b[<4;5;4m", "[Press 2 2][Drag 299 3][Release 4 3]");
        check("\x1b[M !!\x1b[M@\"!\x1b[M#\"!", "[Press 0 0][Drag 1 0][Release 1 0]");
        check("\x1b[<2;3;3M\x1b[<34;3;4M\x1b[<2;3;3m\x1b[<35;1;1M\x1b[<66;1;1M\x1b[<64;1;1m", "");
        check("\x1b[I\x1b[O", "[Focus(true)][Focus(false)]");
    }

    #[test]
    fn replies_are_swallowed() {
        check("a\x1b]12;rgb:00/00/00\x1b\\b\x1b]10;rgb:ff/ff/ff\x07c", "abc");
        check("a\x1b[?62;22c\x1b[?2026;2$y\x1b[12;40R\x1b[0n\x1b[>1;2c\x1b[201~b", "ab");
        check("a\x1bP>|kitty(1)\x1b\\\x1bP1$r2 q\x1b\\\x1b_Gi=1;OK\x1b\\b", "ab");
        check("\x1b[?5u", "[KittyKeyboard]");
        check("\x1b]11;rgb\x03", "<C-c>");
    }

    #[test]
    fn the_background_is_read_at_any_precision() {
        check("a\x1b]11;rgb:ffff/8080/0000\x1b\\b", "a[Background([255, 128, 0])]b");
        check(
            "\x1b]11;rgba:f/1E/000/ffff\x07\x1b[?997;2n",
            "[Background([255, 30, 0])][SchemeChanged]",
        );
        check("\x1b]11;rgb:ff/ff\x07\x1b]11;rgb:fffff/0/0\x07\x1b]11;rgb://\x07\x1b]11;?\x07", "");
        check("\x1b]11;rgb:ff/ff/f\r", "<CR>");
    }

    #[test]
    fn the_start_of_a_reply_is_given_time_until_the_last_has_come() {
        let mut decoder = Decoder { awaits_replies: true, ..Decoder::default() };
        let mut patience = |bytes: &[u8]| {
            decoder.feed(bytes);
            decoder.patience(TYPING_WAIT)
        };
        assert_eq!(patience(b"\x1b"), Some(REPLY_WAIT));
        assert_eq!(patience(b"]1"), Some(SEQUENCE_WAIT));
        assert_eq!(patience(b"1;rgb:0/0/0\x07\x1b[?62;22c\x1b"), Some(TYPING_WAIT));
    }

    #[test]
    fn broken_input_costs_only_itself() {
        check(b"a\xffb\xe6\x97c", "abc");
        check("\x1b[1;\x03\x1b[99999999999999999999u\x1b[55296ux\x1b[1;", "<C-c>x");
    }

    #[test]
    fn a_paste_is_text() {
        check("\x1b[200~a\r\nb\rc\x1b[A\x03日\x1b[201~x", r#"[Paste("a\nb\nc\u{1b}[A\u{3}日")]x"#);
        check("\x1b[200~never ended", r#"[Paste("never ended")]"#);
    }

    #[test]
    fn a_paste_is_whole_up_to_the_limit_and_dropped_past_it() {
        let paste = |size| {
            let bytes = [b"\x1b[200~", &vec![b'x'; size][..], b"\x1b[201~y"].concat();
            decode(bytes.chunks(4096))
        };
        let next = Input::Key('y'.into());
        assert!(
            paste(MAX_PASTE_BYTES) == [Input::Paste("x".repeat(MAX_PASTE_BYTES)), next.clone()]
        );
        assert!(paste(MAX_PASTE_BYTES + 1) == [Input::PasteTooLarge, next]);
    }

    #[test]
    fn only_what_is_unfinished_sets_a_timer() {
        let patience = |bytes: &[u8]| {
            let mut decoder = Decoder::default();
            decoder.feed(bytes);
            decoder.patience(TYPING_WAIT)
        };
        assert_eq!(patience(b"a\x1b[A"), None);
        assert_eq!(patience(b"\x1b"), Some(TYPING_WAIT));
        assert_eq!(patience(b"\x1b[1;"), Some(SEQUENCE_WAIT));
        assert_eq!(patience(b"\xe6"), Some(SEQUENCE_WAIT));
    }

    #[test]
    fn any_bytes_decode_the_same_however_they_are_cut() {
        const BYTES: &[u8] = b"\x1b\x1b\x1b[[[]OP_G0127;:<?$~uAMr\\\x07a\xe6\x97\xa5\xff";
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bytes: Vec<_> = (0..24).map(|_| BYTES[rng.usize(..BYTES.len())]).collect();
            assert_eq!(decode(bytes.chunks(rng.usize(1..5))), decode([&bytes[..]]), "{bytes:?}");
        }
    }
}
