//! Lets scripts say how a tool's calls read in the transcript.

use std::rc::Rc;

use super::Tag;
use crate::protocol::ToolCall;
use crate::transcript::Rendition;
use crate::ui::Ui;

/// Is asked again whenever the call changes. `None` leaves the call as vireo shows it.
pub type CallRenderer = Rc<dyn Fn(&mut Ui, &ToolCall) -> Option<Rendition>>;

#[derive(Default)]
pub(super) struct Renderers {
    /// By the tool's name. The latest is in force.
    all: Vec<(Tag, String, CallRenderer)>,
    revision: u64,
}

impl Renderers {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn withdraw(&mut self, unwanted: &dyn Fn(Tag) -> bool) {
        self.revision += self.all.extract_if(.., |(tag, ..)| unwanted(*tag)).count() as u64;
    }
}

impl Ui {
    pub fn add_call_renderer(&mut self, tag: Tag, tool: String, renderer: CallRenderer) {
        self.extensions.renderers.all.push((tag, tool, renderer));
        self.extensions.renderers.revision += 1;
    }

    /// Before a frame.
    pub(in crate::ui) fn render_calls(&mut self) {
        let Renderers { all, revision } = &self.extensions.renderers;
        let renderer =
            |call: &ToolCall| all.iter().rfind(|it| it.1 == call.name).map(|it| Rc::clone(&it.2));
        let renderers = Some(*revision).filter(|_| !all.is_empty());
        let due = self.thread.reader.transcript.unrendered(renderers, renderer);
        for (id, call, renderer) in due {
            let rendition = renderer(self, &call);
            self.thread.reader.transcript.render_as(id, rendition);
        }
    }
}
