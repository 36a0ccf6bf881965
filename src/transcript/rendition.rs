//! How a tool's call reads when a script has the say, and which calls it has yet to be asked about.

use std::collections::{BTreeMap, BTreeSet};

use super::Transcript;
use crate::protocol::{Part, PartId, ToolCall};

/// What is not given stays as vireo shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Rendition {
    pub subject: Option<String>,
    pub summary: Option<String>,
    /// Markdown.
    pub body: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Renditions {
    pub by_call: BTreeMap<PartId, Rendition>,
    stale: BTreeSet<PartId>,
    /// The revision of the renderers that were asked, if there are any.
    renderers: Option<u64>,
}

impl Renditions {
    pub fn outdate(&mut self, id: PartId) {
        self.stale.extend(self.renderers.map(|_| id));
    }
}

impl Transcript {
    /// The calls that have changed, or all if `renderers` has, each with what `wanted` finds for it.
    pub fn unrendered<T>(
        &mut self,
        renderers: Option<u64>,
        wanted: impl Fn(&ToolCall) -> Option<T>,
    ) -> Vec<(PartId, ToolCall, T)> {
        if std::mem::replace(&mut self.renditions.renderers, renderers) != renderers {
            let rendered: Vec<_> = self.renditions.by_call.keys().copied().collect();
            rendered.into_iter().for_each(|id| self.render_as(id, None));
            for message in &self.messages {
                let ids =
                    (0..message.parts.len()).map(|index| PartId { message: message.id, index });
                ids.for_each(|id| self.renditions.outdate(id));
            }
        }
        let stale = std::mem::take(&mut self.renditions.stale).into_iter();
        let due = |id: PartId| match self.messages[self.message_index(id.message).ok()?]
            .parts
            .get(id.index)?
        {
            Part::Tool(call) => wanted(call).map(|found| (id, call.clone(), found)),
            _ => None,
        };
        stale.filter_map(due).collect()
    }

    pub fn render_as(&mut self, id: PartId, rendition: Option<Rendition>) {
        let old = match rendition.clone() {
            Some(rendition) => self.renditions.by_call.insert(id, rendition),
            None => self.renditions.by_call.remove(&id),
        };
        if old != rendition {
            self.present_part(id);
            self.renditions.stale.remove(&id);
            self.settle();
        }
    }
}
