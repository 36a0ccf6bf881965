//! What `benches/interface.rs` measures: the interface with its real engine and database, and no
//! terminal. No type of the crate is public.

use std::path::Path;
use std::sync::{Arc, mpsc};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::config::{Config, Flags, Layers, Paths};
use crate::engine::{Engine, Setup};
use crate::keymap::Key;
use crate::plugin::{Nobody, Plugins};
use crate::protocol::{
    Change, Event, Input, MessageId, ModelId, Outcome, Part, PartId, PermissionMode, SessionId,
    StepResult, TurnId,
};
use crate::store::Store;
use crate::theme::{Colors, Themes};
use crate::ui::{self, Effect, Forgetful, Start, Surroundings, Ui};

fn model() -> ModelId {
    ModelId { provider: "bench".into(), name: "model".into() }
}

/// Stores a session of the project `root/project`, in turns of a hundred messages. `reply` gives
/// the text of each by its number.
pub fn store_session(
    root: &Path,
    messages: usize,
    reply: impl Fn(usize) -> String,
) -> anyhow::Result<()> {
    let (store, session) = (Store::open(&Paths::under(root).data)?, SessionId::generate());
    store.create(&session, &root.join("project"), None)?;
    let claim = store.claim(&session)?;
    let append = |change| store.append(&claim, change).map(|record| record.seq.0);
    append(Change::TitleSet { title: "A long session".into() })?;
    let settings = Flags::default().settings(model(), None, PermissionMode::Ask);
    for first in (0..messages).step_by(100) {
        let input = Input::new(vec![Part::text("Go on.")], settings.clone());
        let turn = TurnId(append(Change::TurnStarted { input, queued: None })?);
        for number in first + 1..messages.min(first + 100) {
            let message = MessageId(append(Change::StepStarted { turn, model: model() })?);
            let (id, part) = (PartId { message, index: 0 }, Part::text(reply(number)));
            append(Change::PartOpened { id, part: Part::text("") })?;
            append(Change::PartClosed { id, part })?;
            append(Change::StepFinished { message, result: StepResult::default() })?;
        }
        append(Change::TurnEnded { turn, outcome: Outcome::Completed })?;
    }
    Ok(())
}

/// Starts as `vireo --continue` does. What it returns types keys on a screen of some width, and
/// draws until the engine has answered all that it was asked. It gives the cursor's line.
pub fn interface(root: &Path) -> anyhow::Result<impl FnMut(&str, u16) -> Arc<str> + use<>> {
    let (config, layers, problems) = (Config::default(), Layers::default(), &mut Vec::new());
    let mut ui = Ui::new(Surroundings {
        editor: ui::editor(&config, &layers, problems),
        themes: Themes::new(&layers, None, Colors::True, problems),
        config: config.clone(),
        flags: Flags { model: Some(model()), ..Flags::default() },
        directory: root.join("project"),
        memory: Box::new(Forgetful),
    });
    Plugins::built_in(&mut ui)?;
    let (emit, events) = mpsc::channel();
    let setup = Setup { config, layers, paths: Paths::under(root), extender: None };
    let engine = Engine::start(setup, move |parcel| drop(emit.send(parcel.open())))?;
    ui.start(Start::Latest, Vec::new());

    let mut frame = Buffer::default();
    let mut run = move |keys: &str, width| {
        frame.resize(Rect::new(0, 0, width, 50));
        Key::sequence(keys).into_iter().for_each(|key| ui.key(key, &mut Nobody::default()));
        let mut unanswered = 0;
        loop {
            ui.tick(&mut Nobody::default());
            ui.draw(&mut frame);
            ui.after_frame();
            while let Some(Effect::Request(id, request)) = ui.next_effect() {
                engine.sender().send(id, *request);
                unanswered += 1;
            }
            let Some(event) = (unanswered > 0).then(|| events.recv().ok()).flatten() else {
                let buffer = ui.editor.buffer();
                return buffer.text().line(buffer.cursor().line);
            };
            unanswered -= usize::from(matches!(event, Event::Reply { .. }));
            ui.event(event);
        }
    };
    run("", 120);
    Ok(run)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_measured_happens() {
        let root = tempfile::tempdir().unwrap();
        store_session(root.path(), 300, |number| format!("Step {number}.")).unwrap();
        let mut run = interface(root.path()).unwrap();
        assert_eq!(&*run("<Esc><Tab>", 80), "Step 299.");
        assert_eq!(&*run("ggj", 80), "Go on.");
        assert_eq!(&*run("/Step 150<CR>", 80), "Step 150.");
    }
}
