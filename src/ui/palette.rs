//! The pickers that find a command or a key, and run it.

use super::Ui;
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use crate::keymap::{MapMode, Role};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("palette.open", "Find a command", |ui, _| ui.open_palette()).ex(&["commands"]),
    Command::new("keys.pick", "Find a key", |ui, _| ui.pick_key()).ex(&["keys"]).slash(&["keys"]),
];

impl Ui {
    fn open_palette(&mut self) -> Outcome {
        let normal = self.best_keys(MapMode::Normal);
        let offers = self.offers();
        let offer = |id: &str| offers.iter().find(|it| it.id == id);
        let is_listed = |id: &str| offer(id).map_or(!is_contextual(id), |it| it.is_listed);
        let is_ours = |id: &str| Command::all().any(|command| command.id == id);
        let commands = self.editor.keymap.commands.iter();
        let mut commands: Vec<_> =
            commands.filter(|it| it.role == Role::Action && is_listed(&it.id)).collect();
        commands.sort_by_cached_key(|it| match offer(&it.id) {
            Some(offer) => (!offer.suggested, false),
            None => (true, !is_ours(&it.id)),
        });
        let items = commands.into_iter().map(|command| {
            let key = self.key_for(&command.id).or_else(|| normal.get(&*command.id).cloned());
            let (id, own) = (&command.id, offer(&command.id));
            let category = own.and_then(|it| it.category.as_ref()).map(|it| format!("{it}: "));
            let title = category.unwrap_or_default() + &command.description;
            let about = own.and_then(|it| it.description.as_deref()).unwrap_or_default();
            Item::new(&**id, format!("{title:<38}  {id}  {about}").trim_end())
                .detail(key.unwrap_or_default())
        });
        let picker = Picker::new("Commands", |ui, item| {
            ui.editor.run(&item.value, None);
            Ok(())
        });
        self.open_picker(picker.with_items(items.collect()));
        Ok(())
    }

    fn pick_key(&mut self) -> Outcome {
        let items = self.editor.keymap.listing().into_iter().map(|it| {
            Item::new(it.cmd, format!("{:<12} {}", it.key, it.description))
                .detail(format!("{} {}", it.scope, it.mode))
        });
        let picker = Picker::new("Keys", |ui, item| {
            if ui.editor.keymap.commands.get(&item.value).is_some() {
                ui.editor.run(&item.value, None);
            }
            Ok(())
        });
        self.open_picker(picker.with_items(items.collect()));
        Ok(())
    }
}

/// Whether a command works only in something that opening the palette would have closed.
fn is_contextual(id: &str) -> bool {
    let within =
        ["cmdline.", "completion.", "count.", "float.", "overlay.", "picker.", "which_key."];
    id != "cmdline.open" && within.iter().any(|prefix| id.starts_with(prefix))
}
