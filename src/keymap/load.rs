//! Reads `keymap.toml`. A bad entry is reported and the others still load.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;

use super::{Key, Keymap, Layer, MapMode, Mapping, Origin, Target};
use crate::config::{Diagnostic, Entry, Source, each};
use crate::text::did_you_mean;

/// The long form of a mapping's value.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    cmd: Option<String>,
    unmapped: Option<String>,
    keys: Option<String>,
    remap: bool,
    group: Option<String>,
    mirror: Option<String>,
    #[serde(alias = "desc")]
    description: Option<String>,
    nowait: bool,
}

impl Keymap {
    /// Loads `[SCOPE.MODE]` tables into `layer`, in place of what `file` gave before. A file that
    /// is not TOML changes nothing. Register the commands first.
    pub fn load(&mut self, layer: Layer, file: &str, text: &str) -> Vec<Diagnostic> {
        let source = match Source::parse(file, text) {
            Ok(source) => source,
            Err(problem) => return vec![problem],
        };
        self.remove(|mapping| mapping.layer == layer && *mapping.origin.file == *file);
        let file = Arc::from(file);
        let shipped = self.mappings().filter(|it| it.layer == Layer::Default && layer != it.layer);
        let shipped: BTreeSet<Arc<str>> = shipped.map(|it| it.scope.clone()).collect();
        let mut problems = Vec::new();
        each(source.entries(), &mut problems, |scope, problems| {
            if ["leader", "localleader"].contains(&scope.key) {
                return self.read_leader(scope);
            }
            if names(scope.key).all(|name| mode_named(name).is_some()) {
                let mode = scope.key;
                return Err(scope.error(format!("`{mode}` is a mode: write `[global.{mode}]`")));
            }
            let scopes = scopes(&scope, &shipped, problems);
            each(scope.entries()?, problems, |mode, problems| {
                let modes = modes(&mode)?;
                each(mode.entries()?, problems, |entry, _| {
                    let mapping = self.read(entry, layer, &file)?;
                    for (scope, &mode) in
                        scopes.iter().flat_map(|scope| modes.iter().map(move |mode| (scope, mode)))
                    {
                        self.add(Mapping { scope: scope.clone(), mode, ..mapping.clone() });
                    }
                    Ok(())
                });
                Ok(())
            });
            Ok(())
        });
        problems
    }

    fn read_leader(&mut self, entry: Entry) -> Result<(), Diagnostic> {
        let key = entry.get::<String>()?.parse::<Key>().map_err(|error| entry.error(error))?;
        let (leader, local) = self.leaders();
        match entry.key {
            "leader" => self.set_leaders(key, local),
            _ => self.set_leaders(leader, key),
        }
        Ok(())
    }

    /// The mapping that `entry` describes, still without its scope and mode.
    fn read(&self, entry: Entry, layer: Layer, file: &Arc<str>) -> Result<Mapping, Diagnostic> {
        let keys = Key::parse_sequence(entry.key).map_err(|error| entry.error(error))?;
        let (target, fields) = match entry.as_str() {
            // As a mapping is written in Vim.
            Some(keys) if keys.contains(['<', ':']) && self.commands.get(keys).is_none() => {
                let advice =
                    format!("a string is a command's id; for keys write {{ keys = {keys:?} }}");
                return Err(entry.error(advice));
            }
            Some(id) => (self.command_target(id, None), Fields::default()),
            None if entry.entries().is_ok() => {
                let fields = entry.get()?;
                (self.target(&fields), fields)
            }
            None if entry.get() == Ok(false) => (Ok(Target::Unbind), Fields::default()),
            None => return Err(entry.error("a mapping is a command id, a table or `false`")),
        };
        Ok(Mapping {
            layer,
            scope: Arc::default(),
            mode: MapMode::Normal,
            keys,
            target: target.map_err(|message| entry.error(message))?,
            description: fields.description.map(Arc::from),
            nowait: fields.nowait,
            origin: Origin { file: file.clone(), line: Some(entry.line) },
        })
    }

    fn target(&self, fields: &Fields) -> Result<Target, String> {
        match (&fields.cmd, &fields.keys, &fields.group) {
            (Some(id), None, None) => self.command_target(id, fields.unmapped.as_deref()),
            (None, Some(keys), None) => Ok(Target::keys(keys, fields.remap)),
            (None, None, Some(name)) => {
                let mirror = fields.mirror.as_deref().map(Key::parse_sequence).transpose();
                let mirror = mirror.map_err(|error| error.to_string())?;
                Ok(Target::Group { name: name.as_str().into(), mirror })
            }
            _ => Err("a mapping needs exactly one of `cmd`, `keys` and `group`".to_owned()),
        }
    }

    fn command_target(&self, id: &str, unmapped: Option<&str>) -> Result<Target, String> {
        let known = |id| self.commands.find(id).map(|_| Arc::from(id));
        Ok(Target::Command { id: known(id)?, unmapped: unmapped.map(known).transpose()? })
    }
}

/// A table's name may list several scopes or modes, as in `[global."normal,visual"]`.
fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim)
}

/// A plugin may bring a scope of any name, so only a near miss of a `known` one is worth a warning.
fn scopes(
    entry: &Entry,
    known: &BTreeSet<Arc<str>>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Arc<str>> {
    /// Shorter names are a letter away from too many words.
    const TELLING: usize = 6;
    let scope = |name: &str| {
        if let Some(same) = known.iter().find(|it| it.eq_ignore_ascii_case(name)) {
            return same.clone();
        }
        let is_near = |it: &&Arc<str>| it.len() >= TELLING && strsim::osa_distance(it, name) == 1;
        let advise = |near| format!("vireo has no scope `{name}`; did you mean `{near}`?");
        problems
            .extend(known.iter().find(is_near).map(|it| entry.error(advise(it)).into_warning()));
        Arc::from(name)
    };
    names(entry.key).map(scope).collect()
}

fn mode_named(name: &str) -> Option<MapMode> {
    MapMode::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(name))
}

fn modes(entry: &Entry) -> Result<Vec<MapMode>, Diagnostic> {
    let unknown = |name: &str| {
        let known = MapMode::ALL.map(MapMode::name);
        let advice = match did_you_mean(name, known) {
            none if none.is_empty() => format!("; the modes are {}", known.join(", ")),
            nearest => nearest,
        };
        entry.error(format!("unknown mode `{name}`{advice}"))
    };
    names(entry.key).map(|name| mode_named(name).ok_or_else(|| unknown(name))).collect()
}
