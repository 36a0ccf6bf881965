//! The bodies of the targets in `.fuzz/`. Each takes any bytes, and panics if a promise is broken.

pub use crate::app::fuzz::terminal_input;
pub use crate::keymap::fuzz::{key_notation, keymap_file};
pub use crate::markdown::fuzz::markdown;
pub use crate::permission::fuzz::shell_command;
pub use crate::provider::fuzz::model_stream;
pub use crate::vim::fuzz::{ex_line, vim_pattern};

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::{fs, panic};

    /// Runs a target on what `tests/seeds/` has for it: samples, and every input that once failed.
    fn replay(name: &str, target: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/seeds").join(name);
        let mut seeds: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
        assert!(!seeds.is_empty());
        seeds.retain(|seed| panic::catch_unwind(|| target(&fs::read(seed).unwrap())).is_err());
        assert!(seeds.is_empty(), "these fail: {seeds:#?}");
    }

    macro_rules! replay {
        ($($target:ident),*) => {$(
            #[test]
            fn $target() {
                replay(stringify!($target), super::$target);
            }
        )*};
    }

    replay!(ex_line, key_notation, keymap_file, markdown);
    replay!(model_stream, shell_command, terminal_input, vim_pattern);
}
