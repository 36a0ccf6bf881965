//! Sorts the fragments of Chat Completions tool calls into calls.
//!
//! An index may be missing, constant or new on every fragment; so may an id; and the name may come
//! late, in pieces or every time. No one of them is trusted alone: a new call needs a name of its
//! own or a call before it whose arguments are whole.

use serde_json::Value;

use super::{number, stringify, text};
use crate::provider::history::is_object;
use crate::provider::outline::Outline;
use crate::provider::reply::Reply;

#[derive(Default)]
pub struct Calls {
    calls: Vec<Call>,
    /// Each fragment is a whole call, as in a reply that was not streamed.
    whole: bool,
}

#[derive(Default)]
struct Call {
    part: usize,
    index: Option<u64>,
    id: String,
    name: String,
    /// Where the first piece of the arguments ends.
    first_piece: usize,
    /// Where the latest piece of the arguments begins.
    last_piece: usize,
    outline: Outline,
}

struct Fragment<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl Calls {
    pub fn whole() -> Self {
        Self { calls: Vec::new(), whole: true }
    }

    pub fn add(&mut self, value: &Value, reply: &mut Reply) {
        let function = value.get("function").unwrap_or(value);
        let (id, arguments) = (stringify(&value["id"]), stringify(&function["arguments"]));
        let (index, name) = (number(&value["index"]), text(&function["name"]));
        let fragment = Fragment { index, id: &id, name, arguments: &arguments };
        let owner = self.owner(&fragment, reply).filter(|_| !self.whole);
        let at = match owner {
            Some(at) if !self.calls[at].is_followed_by(&fragment, reply) => at,
            None if id.is_empty() && name.is_empty() && arguments.is_empty() => return,
            _ => {
                let inherited = owner.filter(|_| name.is_empty()).map(|at| &*self.calls[at].name);
                let name = inherited.unwrap_or(name).to_owned();
                let part = reply.open_call(&id, &name);
                let id = id.to_string();
                self.calls.push(Call { part, index, id, name, ..Call::default() });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[at];
        call.extend(&fragment, reply);
        if value["extra_content"].is_object() {
            reply.keep(call.part, "extra_content", value["extra_content"].clone());
        }
    }

    /// The call that a fragment seems to belong to.
    fn owner(&self, fragment: &Fragment, reply: &Reply) -> Option<usize> {
        let same_index = |call: &Call| fragment.index.is_some() && call.index == fragment.index;
        let same_id = |call: &Call| !fragment.id.is_empty() && call.id == fragment.id;
        let latest = |test: &dyn Fn(&Call) -> bool| self.calls.iter().rposition(test);
        let both = latest(&|call| same_index(call) && same_id(call));
        if fragment.index.is_some() && !fragment.name.is_empty() {
            return both.or_else(|| latest(&same_index));
        }
        both.or_else(|| latest(&same_id)).or_else(|| latest(&same_index)).or_else(|| {
            let last = self.calls.len().checked_sub(1)?;
            let announces = fragment.arguments.is_empty() && !fragment.id.is_empty();
            let finished = || fragment.index.is_some() && self.calls[last].is_whole(reply);
            (!announces && !finished()).then_some(last)
        })
    }

    /// Undoes the work of servers that begin with a placeholder `{}`, or that restate the arguments
    /// so far in each fragment or in the last.
    pub fn flush(&self, reply: &mut Reply) {
        for call in &self.calls {
            let joined = reply.text(call.part);
            let (before, last) = joined.split_at(call.last_piece.min(joined.len()));
            let restated = last.get(..call.first_piece).is_some_and(|it| before.starts_with(it));
            let readings = [Some(joined), joined.strip_prefix("{}"), restated.then_some(last)];
            let sound = readings.into_iter().flatten().find(|it| is_object(it)).map(str::to_owned);
            if let Some(sound) = sound {
                reply.settle(call.part, &sound);
            }
        }
    }
}

impl Call {
    /// Whether a fragment that seems to belong to this call begins the next one instead.
    fn is_followed_by(&self, fragment: &Fragment, reply: &Reply) -> bool {
        let so_far = reply.text(self.part);
        let named = !fragment.name.is_empty() && !self.name.is_empty();
        let other_id = !fragment.id.is_empty() && !self.id.is_empty() && fragment.id != self.id;
        let other_name = named && fragment.name != self.name;
        let is_midway = || {
            !fragment.arguments.is_empty()
                && !is_object(fragment.arguments)
                && !self.is_whole(reply)
        };
        if named && other_id && (other_name || !is_midway()) {
            return true;
        }
        if other_name && (!so_far.is_empty() || fragment.index.is_none()) {
            return true;
        }
        // A second object, unless it restates the first or the first was only a placeholder.
        let placeholder = so_far.trim() == "{}" && !named;
        fragment.arguments.trim_start().starts_with('{')
            && fragment.arguments != so_far
            && !placeholder
            && self.is_whole(reply)
    }

    /// The outline spares parsing all the arguments again at each brace of the code in them.
    fn is_whole(&self, reply: &Reply) -> bool {
        self.outline.is_closed() && is_object(reply.text(self.part))
    }

    fn extend(&mut self, fragment: &Fragment, reply: &mut Reply) {
        if self.id.is_empty() {
            fragment.id.clone_into(&mut self.id);
        }
        match fragment.name.starts_with(&self.name) {
            true => fragment.name.clone_into(&mut self.name),
            false => self.name.push_str(fragment.name),
        }
        reply.identify(self.part, &self.id, &self.name);
        if !fragment.arguments.is_empty() {
            self.last_piece = reply.text(self.part).len();
            if self.last_piece == 0 {
                self.first_piece = fragment.arguments.len();
            }
            self.outline.push(fragment.arguments);
            reply.grow(self.part, fragment.arguments);
        }
    }
}
