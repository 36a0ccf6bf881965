//! Holds the mappings, and indexes them in one trie for each scope, mode and layer.
//!
//! The list is the truth and the tries are built from it, so removing a mapping uncovers the one
//! that it replaced, and changing the leader moves every mapping written with `<leader>`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::{Code, Commands, Key, Layer, MapMode, Mapping, Target};

pub struct Keymap {
    pub commands: Commands,
    mappings: Vec<Arc<Mapping>>,
    tries: HashMap<Arc<str>, Tries>,
    leader: Key,
    local_leader: Key,
    revision: u64,
}

type Tries = [[Node; Layer::ALL.len()]; MapMode::ALL.len()];

#[derive(Default)]
pub(super) struct Node {
    pub binding: Option<Arc<Mapping>>,
    pub group: Option<Arc<Mapping>>,
    pub children: BTreeMap<Key, Node>,
}

/// One row of `vireo keys`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Listing {
    pub mode: &'static str,
    pub scope: String,
    pub key: String,
    /// A command id, or the keys that the mapping types.
    pub cmd: String,
    pub description: String,
    pub layer: &'static str,
    /// The file and line.
    pub source: String,
}

impl Default for Keymap {
    fn default() -> Self {
        Self {
            commands: Commands::default(),
            mappings: Vec::new(),
            tries: HashMap::new(),
            leader: Key::from(' '),
            local_leader: Key::from('\\'),
            revision: 0,
        }
    }
}

impl Keymap {
    pub fn add(&mut self, mapping: Mapping) {
        let mapping = Arc::new(mapping);
        self.revision += 1;
        self.index(&mapping);
        self.mappings.push(mapping);
    }

    /// Removes the mappings that `unwanted` picks, and says how many there were.
    pub fn remove(&mut self, unwanted: impl Fn(&Mapping) -> bool) -> usize {
        let before = self.mappings.len();
        self.mappings.retain(|mapping| !unwanted(mapping));
        let removed = before - self.mappings.len();
        if removed > 0 {
            self.reindex();
        }
        removed
    }

    /// Removes what `layer` maps `keys` to, however the leader was spelt. False if nothing.
    pub fn unmap(&mut self, layer: Layer, scope: &str, mode: MapMode, keys: &[Key]) -> bool {
        let (keys, expand) = (self.expand(keys), self.expander());
        let spelt = |it: &Mapping| it.keys.iter().map(&expand).eq(keys.iter().copied());
        self.remove(|it| (it.layer, &*it.scope, it.mode) == (layer, scope, mode) && spelt(it)) > 0
    }

    /// Every mapping that was added, hidden ones too.
    pub fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.mappings.iter().map(Arc::as_ref)
    }

    /// Changes whenever what some keys do may have.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The keys that `<leader>` and `<localleader>` stand for.
    pub fn leaders(&self) -> (Key, Key) {
        (self.leader, self.local_leader)
    }

    pub fn set_leaders(&mut self, leader: Key, local_leader: Key) {
        (self.leader, self.local_leader) = (leader, local_leader);
        self.reindex();
    }

    /// `keys` with each leader replaced by the key that it stands for.
    pub fn expand(&self, keys: &[Key]) -> Vec<Key> {
        keys.iter().map(self.expander()).collect()
    }

    /// Whether two sequences are the same keys, however the leader is spelt in each.
    pub fn spell_the_same(&self, one: &[Key], other: &[Key]) -> bool {
        one.iter().map(self.expander()).eq(other.iter().map(self.expander()))
    }

    fn expander(&self) -> impl Fn(&Key) -> Key + use<> {
        let (leader, local_leader) = self.leaders();
        move |key| match key.code() {
            Code::Leader => leader,
            Code::LocalLeader => local_leader,
            _ => *key,
        }
    }

    /// What a menu shows for a mapping.
    pub fn describe(&self, mapping: &Mapping) -> String {
        let command = mapping.target.command_id().and_then(|id| self.commands.get(id));
        match (&mapping.description, command, &mapping.target) {
            (Some(description), ..) => description.to_string(),
            (_, Some(command), _) => command.description.to_string(),
            (.., Target::Group { name, .. }) => name.to_string(),
            (.., target) => target.to_string(),
        }
    }

    /// Every mapping that runs something in its own scope, with nothing else on the stack.
    pub fn listing(&self) -> Vec<Listing> {
        let mut names: Vec<_> = self.tries.keys().collect();
        names.sort();
        let mut rows = Vec::new();
        for name in names {
            let scopes = [super::Scope::view(name)];
            for mode in MapMode::ALL {
                let live = self.resolver(mode, &scopes).bindings().into_iter();
                let own = live.filter(|(_, it)| it.scope == *name && it.mode == mode);
                rows.extend(own.map(|(_, mapping)| self.row(mapping)));
            }
        }
        rows
    }

    fn row(&self, mapping: &Mapping) -> Listing {
        Listing {
            mode: mapping.mode.name(),
            scope: mapping.scope.to_string(),
            key: Key::notation(&mapping.keys),
            cmd: mapping.target.to_string(),
            description: self.describe(mapping),
            layer: mapping.layer.name(),
            source: mapping.origin.to_string(),
        }
    }

    pub(super) fn root(&self, scope: &str, mode: MapMode, layer: Layer) -> Option<&Node> {
        let root = &self.tries.get(scope)?[mode as usize][layer as usize];
        (!root.children.is_empty()).then_some(root)
    }

    fn index(&mut self, mapping: &Arc<Mapping>) {
        let keys = self.expand(&mapping.keys);
        let tries = self.tries.entry(mapping.scope.clone()).or_default();
        let root = &mut tries[mapping.mode as usize][mapping.layer as usize];
        let node = keys.into_iter().fold(root, |node, key| node.children.entry(key).or_default());
        match mapping.target {
            Target::Group { .. } => node.group = Some(mapping.clone()),
            _ => node.binding = Some(mapping.clone()),
        }
    }

    fn reindex(&mut self) {
        self.revision += 1;
        self.tries.clear();
        for mapping in self.mappings.clone() {
            self.index(&mapping);
        }
    }
}
