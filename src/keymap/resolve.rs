//! Resolves keys against the active scopes.
//!
//! Every question is answered by the same [`Resolver::step`], so what a menu lists is what runs.
//! A step costs one lookup for each active trie, however many mappings there are.

use std::collections::{BTreeSet, HashMap};

use super::mapping::ScopeKind;
use super::table::Node;
use super::{Code, Key, Keymap, Layer, MapMode, Mapping, Scope, Target};

#[derive(Debug, PartialEq)]
pub enum Resolution<'k> {
    Run(Match<'k>),
    /// More keys could make a longer mapping. If none does, `fallback` runs.
    Wait {
        fallback: Option<Match<'k>>,
        times_out: bool,
    },
    /// The first `len` keys lead nowhere.
    Unbound {
        len: usize,
    },
}

/// A mapping that the first `len` keys spell.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Match<'k> {
    pub mapping: &'k Mapping,
    pub len: usize,
}

/// A key that can come next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Continuation {
    pub key: Key,
    pub description: String,
    /// What the key runs, if it completes a mapping.
    pub target: Option<Target>,
    /// Whether further keys can follow it.
    pub is_prefix: bool,
}

/// A position in all the active tries at once.
#[derive(Clone)]
pub struct Resolver<'k> {
    keymap: &'k Keymap,
    mode: MapMode,
    scopes: &'k [Scope],
    /// Highest rank first.
    branches: Vec<Branch<'k>>,
}

#[derive(Clone, Copy)]
struct Branch<'k> {
    node: &'k Node,
    layer: Layer,
    mirrored: bool,
}

impl Keymap {
    pub fn resolver<'k>(&'k self, mode: MapMode, scopes: &'k [Scope]) -> Resolver<'k> {
        let hides = |scope: &Scope| matches!(scope.kind, ScopeKind::Opaque | ScopeKind::Modal);
        let (visible, base): (_, &[&str]) = match scopes.iter().position(hides) {
            None => (scopes, &[Scope::GLOBAL, Scope::EDITOR]),
            Some(at) if scopes[at].kind == ScopeKind::Opaque => (&scopes[..=at], &[Scope::EDITOR]),
            Some(at) => (&scopes[..=at], &[]),
        };
        let named = |view: bool| {
            let of_kind = move |scope: &&Scope| (scope.kind == ScopeKind::View) == view;
            visible.iter().filter(of_kind).map(|scope| &*scope.name)
        };
        let layers = || Layer::ALL.into_iter().rev();
        let overlays = named(false).flat_map(|name| layers().map(move |layer| (name, layer)));
        let beneath = layers().flat_map(|layer| {
            named(true).chain(base.iter().copied()).map(move |name| (name, layer))
        });
        let branch = |(name, layer)| {
            Some(Branch { node: self.root(name, mode, layer)?, layer, mirrored: false })
        };
        let branches = overlays.chain(beneath).filter_map(branch).collect();
        Resolver { keymap: self, mode, scopes, branches }
    }
}

impl<'k> Resolver<'k> {
    /// Decides what the front of the typeahead means. Each key says whether it may be remapped;
    /// one that may not reaches the default layer only.
    pub fn resolve(mut self, keys: impl IntoIterator<Item = (Key, bool)>) -> Resolution<'k> {
        let mut longest = None;
        let (mut starts_with_text, mut plugged) = (false, false);
        for (len, (key, remap)) in (1..).zip(keys) {
            starts_with_text |= len == 1 && self.mode.takes_text() && key.text().is_some();
            // A `<Plug>` name means nothing unless it is remapped, so it always is.
            plugged |= key.code() == Code::Plug;
            self.step(key, remap || plugged);
            longest = self.binding().map(|mapping| Match { mapping, len }).or(longest);
            if !self.leads_on() {
                return longest.map_or(Resolution::Unbound { len }, Resolution::Run);
            }
        }
        // Only keys that mean something as they stand can time out, so a menu stays open.
        let stands = longest.map_or(starts_with_text, |found| !found.mapping.target.is_nop());
        Resolution::Wait { fallback: longest, times_out: stands && self.group().is_none() }
    }

    /// The position after typing `keys`.
    pub fn after(&self, keys: &[Key]) -> Self {
        let mut next = self.clone();
        keys.iter().for_each(|key| next.step(*key, true));
        next
    }

    /// The keys that can come next, in order.
    pub fn continuations(&self) -> Vec<Continuation> {
        let continuation = |(key, next): (Key, Self)| {
            let (binding, is_prefix) = (next.binding(), next.leads_on());
            let named = binding.or(next.group()).map(|mapping| self.keymap.describe(mapping));
            (binding.is_some() || is_prefix).then(|| Continuation {
                key,
                description: named.unwrap_or_else(|| "more keys".to_owned()),
                target: binding.map(|mapping| mapping.target.clone()),
                is_prefix,
            })
        };
        self.children().filter_map(continuation).collect()
    }

    /// Every sequence from here that runs something, and its mapping.
    pub fn bindings(&self) -> Vec<(Vec<Key>, &'k Mapping)> {
        let mut found = Vec::new();
        for (key, next) in self.children() {
            found.extend(next.binding().map(|mapping| (vec![key], mapping)));
            let longer = next.bindings().into_iter();
            found.extend(longer.map(|(rest, mapping)| ([&[key], &rest[..]].concat(), mapping)));
        }
        found
    }

    /// The sequences that run a command, best first: the highest layer, the shortest, then the
    /// one written first.
    pub fn keys_for(&self, id: &str) -> Vec<Vec<Key>> {
        let runs_it =
            self.ranked().into_iter().filter(|(_, it)| it.target.command_id() == Some(id));
        runs_it.map(|(keys, _)| keys).collect()
    }

    /// The first of [`Self::keys_for`], for every command that has any.
    pub fn best_keys(&self) -> HashMap<&'k str, Vec<Key>> {
        let worst_first = self.ranked().into_iter().rev();
        worst_first
            .filter_map(|(keys, mapping)| Some((mapping.target.command_id()?, keys)))
            .collect()
    }

    fn ranked(&self) -> Vec<(Vec<Key>, &'k Mapping)> {
        let mut found = self.bindings();
        found.sort_by_key(|(keys, it)| (std::cmp::Reverse(it.layer), keys.len(), it.origin.line));
        found
    }

    /// Every mapping of exactly `keys`: the one that wins, then those that it shadows.
    pub fn candidates(&self, keys: &[Key]) -> Vec<&'k Mapping> {
        let follow = |branch: &Branch<'k>| {
            let node = keys.iter().try_fold(branch.node, |node, key| node.children.get(key))?;
            node.binding.as_deref()
        };
        self.branches.iter().filter_map(follow).collect()
    }

    /// The layers in which some mapping starts with the keys so far.
    pub fn layers(&self) -> impl Iterator<Item = Layer> {
        self.branches.iter().map(|branch| branch.layer)
    }

    /// The group that the keys so far have opened.
    pub fn group(&self) -> Option<&'k Mapping> {
        self.branches.iter().find_map(|branch| branch.node.group.as_deref())
    }

    fn binding(&self) -> Option<&'k Mapping> {
        let binding = self.branches.iter().find_map(|branch| branch.node.binding.as_deref());
        binding.filter(|mapping| mapping.target != Target::Unbind)
    }

    fn step(&mut self, key: Key, remap: bool) {
        if self.binding().is_some_and(|mapping| mapping.nowait) {
            self.branches.clear();
        }
        self.branches.retain_mut(|branch| {
            let child = branch.node.children.get(&key);
            branch.node = child.unwrap_or(branch.node);
            child.is_some() && (remap || branch.layer == Layer::Default)
        });
        self.hide_outranked();
        // A mirror within a mirror could lead on for ever.
        let own = self
            .branches
            .iter()
            .filter(|branch| !branch.mirrored)
            .find_map(|branch| branch.node.group.as_deref());
        if let Some(Target::Group { mirror: Some(keys), .. }) = own.map(|group| &group.target)
            && self.mode != MapMode::Normal
        {
            let mut normal = self.keymap.resolver(MapMode::Normal, self.scopes);
            self.keymap.expand(keys).into_iter().for_each(|key| normal.step(key, remap));
            let mirrored = |branch| Branch { mirrored: true, ..branch };
            self.branches.extend(normal.branches.into_iter().map(mirrored));
        }
    }

    /// As in Vim, mapping `g` takes the key from the built-in `gg` at once, while it has to wait
    /// for another's longer mapping. `<Nop>` takes nothing, since people put it on their leader.
    fn hide_outranked(&mut self) {
        let bound = |(at, branch): (usize, &Branch<'k>)| Some((at, branch.node.binding.as_ref()?));
        let Some((at, winner)) = self.branches.iter().enumerate().find_map(bound) else { return };
        let mut lower = self.branches.split_off(at + 1);
        match &winner.target {
            Target::Unbind => lower.clear(),
            target if target.is_nop() => {}
            _ => lower.retain(|branch| branch.layer != Layer::Default && !branch.mirrored),
        }
        self.branches.append(&mut lower);
    }

    /// Whether some longer sequence runs anything.
    fn leads_on(&self) -> bool {
        self.children().any(|(_, next)| next.binding().is_some() || next.leads_on())
    }

    fn children(&self) -> impl Iterator<Item = (Key, Self)> {
        let keys = self.branches.iter().flat_map(|branch| branch.node.children.keys().copied());
        keys.collect::<BTreeSet<_>>().into_iter().map(|key| (key, self.after(&[key])))
    }
}
