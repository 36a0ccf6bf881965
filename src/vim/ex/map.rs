//! `:map` and its family. They write to the user's layer, and last until the program ends.

use super::{Args, ExCommand, ex, split_name};
use crate::keymap::{Key, Layer, MapMode, Mapping, Origin, Scope, Target};
use crate::vim::Editor;
use crate::vim::command::{Outcome, Stop, error};

#[rustfmt::skip]
pub(super) const COMMANDS: &[ExCommand] = &[
    ex("map", "Map or list keys in Normal, Visual and Operator-pending mode", |e, it| map(e, it, "", true)),
    ex("no[remap]", "Map keys in Normal, Visual and Operator-pending mode, without remapping", |e, it| map(e, it, "", false)),
    ex("unm[ap]", "Unmap keys in Normal, Visual and Operator-pending mode", |e, it| unmap(e, it, "")),
    ex("mapc[lear]", "Remove what `:map` made in Normal, Visual and Operator-pending mode", |e, it| clear(e, it, "")),
    ex("nm[ap]", "Map or list keys in Normal mode", |e, it| map(e, it, "n", true)),
    ex("nn[oremap]", "Map keys in Normal mode, without remapping", |e, it| map(e, it, "n", false)),
    ex("nun[map]", "Unmap keys in Normal mode", |e, it| unmap(e, it, "n")),
    ex("nmapc[lear]", "Remove what `:map` made in Normal mode", |e, it| clear(e, it, "n")),
    ex("vm[ap]", "Map or list keys in Visual mode", |e, it| map(e, it, "v", true)),
    ex("vn[oremap]", "Map keys in Visual mode, without remapping", |e, it| map(e, it, "v", false)),
    ex("vu[nmap]", "Unmap keys in Visual mode", |e, it| unmap(e, it, "v")),
    ex("vmapc[lear]", "Remove what `:map` made in Visual mode", |e, it| clear(e, it, "v")),
    ex("xm[ap]", "Map or list keys in Visual mode", |e, it| map(e, it, "x", true)),
    ex("xn[oremap]", "Map keys in Visual mode, without remapping", |e, it| map(e, it, "x", false)),
    ex("xu[nmap]", "Unmap keys in Visual mode", |e, it| unmap(e, it, "x")),
    ex("xmapc[lear]", "Remove what `:map` made in Visual mode", |e, it| clear(e, it, "x")),
    ex("om[ap]", "Map or list keys in Operator-pending mode", |e, it| map(e, it, "o", true)),
    ex("ono[remap]", "Map keys in Operator-pending mode, without remapping", |e, it| map(e, it, "o", false)),
    ex("ou[nmap]", "Unmap keys in Operator-pending mode", |e, it| unmap(e, it, "o")),
    ex("omapc[lear]", "Remove what `:map` made in Operator-pending mode", |e, it| clear(e, it, "o")),
    ex("im[ap]", "Map or list keys in Insert mode", |e, it| map(e, it, "i", true)),
    ex("ino[remap]", "Map keys in Insert mode, without remapping", |e, it| map(e, it, "i", false)),
    ex("iu[nmap]", "Unmap keys in Insert mode", |e, it| unmap(e, it, "i")),
    ex("imapc[lear]", "Remove what `:map` made in Insert mode", |e, it| clear(e, it, "i")),
    ex("cm[ap]", "Map or list keys in command-line mode", |e, it| map(e, it, "c", true)),
    ex("cno[remap]", "Map keys in command-line mode, without remapping", |e, it| map(e, it, "c", false)),
    ex("cu[nmap]", "Unmap keys in command-line mode", |e, it| unmap(e, it, "c")),
    ex("cmapc[lear]", "Remove what `:map` made in command-line mode", |e, it| clear(e, it, "c")),
    ex("tma[p]", "Map or list keys in Terminal mode", |e, it| map(e, it, "t", true)),
    ex("tno[remap]", "Map keys in Terminal mode, without remapping", |e, it| map(e, it, "t", false)),
    ex("tunma[p]", "Unmap keys in Terminal mode", |e, it| unmap(e, it, "t")),
    ex("tmapc[lear]", "Remove what `:map` made in Terminal mode", |e, it| clear(e, it, "t")),
];

/// Stands where a file's name would, in a mapping's origin.
const ORIGIN: &str = ":map";

const NO_EXPR: &str = "`<expr>` needs Vim script: in Lua, use `vireo.keymap.set(mode, keys, function, { expr = true })`";

/// The left side of a mapping, with the words such as `<nowait>` before it.
struct Left<'t> {
    modes: &'static [MapMode],
    scope: String,
    nowait: bool,
    keys: Vec<Key>,
    rest: &'t str,
}

fn modes(args: &Args, letter: &str) -> &'static [MapMode] {
    MapMode::from_letter(if args.bang && letter.is_empty() { "!" } else { letter })
        .unwrap_or_default()
}

fn read_left<'t>(editor: &Editor, args: &Args<'t>, letter: &str) -> Outcome<Left<'t>> {
    let (mut text, mut scope, mut nowait) = (args.text, Scope::GLOBAL, false);
    while let Some((word, rest)) = text.strip_prefix('<').and_then(|text| text.split_once('>')) {
        match &*word.to_ascii_lowercase() {
            "nowait" => nowait = true,
            "buffer" => scope = editor.scopes.first().map_or(scope, |nearest| &nearest.name),
            "silent" | "unique" | "special" | "script" => {}
            "expr" => return error(NO_EXPR),
            _ => break,
        }
        text = rest.trim_start();
    }
    let (keys, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    let keys = match keys {
        "" => Vec::new(),
        _ => Key::parse_sequence(keys).map_err(|error| Stop::Error(error.to_string()))?,
    };
    Ok(Left {
        modes: modes(args, letter),
        scope: scope.to_owned(),
        nowait,
        keys,
        rest: rest.trim_start(),
    })
}

fn map(editor: &mut Editor, args: &Args, letter: &str, remap: bool) -> Outcome {
    let Left { modes, scope, nowait, keys, rest } = read_left(editor, args, letter)?;
    if rest.is_empty() {
        return list(editor, modes, &keys, false);
    }
    for &mode in modes {
        editor.keymap.unmap(Layer::User, &scope, mode, &keys);
        editor
            .keymap
            .add(Mapping { nowait, ..typed(&scope, mode, &keys, Target::keys(rest, remap)) });
    }
    Ok(())
}

fn typed(scope: &str, mode: MapMode, keys: &[Key], target: Target) -> Mapping {
    let origin = Origin { file: ORIGIN.into(), line: None };
    Mapping {
        layer: Layer::User,
        scope: scope.into(),
        mode,
        keys: keys.to_vec(),
        target,
        description: None,
        nowait: false,
        origin,
    }
}

/// Removes the user's own mapping, or if there is none masks the one beneath.
fn unmap(editor: &mut Editor, args: &Args, letter: &str) -> Outcome {
    let Left { modes, scope, keys, .. } = read_left(editor, args, letter)?;
    let own = modes.iter().filter(|mode| editor.keymap.unmap(Layer::User, &scope, **mode, &keys));
    if own.count() > 0 {
        return Ok(());
    }
    let expanded = editor.keymap.expand(&keys);
    let bound: Vec<_> = modes
        .iter()
        .filter(|mode| !editor.resolver(**mode).candidates(&expanded).is_empty())
        .collect();
    if bound.is_empty() {
        return error(format!("`{}` is not mapped", Key::notation(&keys)));
    }
    bound
        .into_iter()
        .for_each(|mode| editor.keymap.add(typed(&scope, *mode, &keys, Target::Unbind)));
    Ok(())
}

fn clear(editor: &mut Editor, args: &Args, letter: &str) -> Outcome {
    let modes = modes(args, letter);
    editor
        .keymap
        .remove(|mapping| &*mapping.origin.file == ORIGIN && modes.contains(&mapping.mode));
    Ok(())
}

pub(super) fn verbose(editor: &mut Editor, args: &Args) -> Outcome {
    let (name, rest) = split_name(args.text);
    let letter = name.strip_suffix("noremap").or(name.strip_suffix("map"));
    let Some(letter) = letter.filter(|letter| MapMode::from_letter(letter).is_some()) else {
        editor.then(Some(args.text));
        return Ok(());
    };
    let args =
        Args { bang: rest.starts_with('!'), text: rest.trim_start_matches(['!', ' ']), ..*args };
    let Left { modes, keys, .. } = read_left(editor, &args, letter)?;
    list(editor, modes, &keys, true)
}

/// Shows the mappings that start with `prefix`, or with no prefix all but the defaults.
fn list(editor: &mut Editor, modes: &[MapMode], prefix: &[Key], verbose: bool) -> Outcome {
    let (prefix, mut lines) = (editor.keymap.expand(prefix), Vec::new());
    let source =
        |it: &Mapping| format!("{} layer, scope {}, {}", it.layer.name(), it.scope, it.origin);
    for &mode in modes {
        let resolver = editor.resolver(mode);
        for (keys, mapping) in resolver.bindings() {
            if !keys.starts_with(&prefix) || (prefix.is_empty() && mapping.layer == Layer::Default)
            {
                continue;
            }
            lines.push(format!("{:9}{:12} {}", mode.name(), Key::notation(&keys), mapping.target));
            if verbose {
                lines.push(format!("    from the {}", source(mapping)));
                let shadowed = resolver.candidates(&keys).into_iter().skip(1);
                lines.extend(
                    shadowed.map(|it| format!("    shadows {} from the {}", it.target, source(it))),
                );
            }
        }
    }
    editor.show(lines, "no mapping found");
    Ok(())
}
