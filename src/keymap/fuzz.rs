//! What holds for any key notation and any keymap file.

use super::{Command, Key, Keymap, Layer, MapMode, Resolution, Scope};
use crate::text::decode;

/// Keys are normalised, and read back as they were printed.
pub fn key_notation(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (lenient, strict) = (Key::sequence(&text), Key::parse_sequence(&text));
    for keys in [&lenient].into_iter().chain(&strict) {
        assert_eq!(Key::sequence(&Key::notation(keys)), *keys);
        for &key in keys {
            assert_eq!(Key::new(key.code(), key.mods()), key);
            assert_eq!(key.to_string().parse(), Ok(key));
        }
    }
    if let Ok(strict) = strict
        && !text.contains('+')
    {
        assert_eq!(strict, lenient);
    }
}

/// Problems name a line of the file, loading again changes nothing, and what is listed is what runs.
pub fn keymap_file(data: &[u8]) {
    let text = decode(data);
    let mut keymap = Keymap::default();
    keymap.commands.register(Command::new("a.b", "One"));
    keymap.commands.register(Command::new("c.d", "Another"));
    let defaults = "[editor.normal]\ngg = 'a.b'\n'<leader>x' = 'c.d'\n[global.insert]\njk = 'a.b'";
    assert_eq!(keymap.load(Layer::Default, "default", defaults), []);

    let (problems, listing) = (keymap.load(Layer::User, "user", &text), keymap.listing());
    let lines = 1..=text.split('\n').count();
    assert!(problems.iter().filter_map(|it| it.line).all(|line| lines.contains(&line)));
    assert_eq!(keymap.load(Layer::User, "user", &text), problems);
    assert_eq!(keymap.listing(), listing);

    let scopes = [Scope::view("prompt")];
    for mode in MapMode::ALL {
        let resolver = keymap.resolver(mode, &scopes);
        for (keys, listed) in resolver.bindings() {
            match resolver.clone().resolve(keys.iter().map(|&key| (key, true))) {
                Resolution::Run(found) | Resolution::Wait { fallback: Some(found), .. } => {
                    assert_eq!((found.mapping, found.len), (listed, keys.len()));
                }
                other => panic!("{keys:?} is listed, but gives {other:?}"),
            }
            let offered = resolver.continuations();
            assert!(offered.iter().any(|it| it.key == keys[0]), "no menu leads to {keys:?}");
        }
    }
}
