//! Choosing a theme: by name for this run, or from a picker that shows each and saves the choice.

use anyhow::anyhow;

use super::command::{Command, Outcome};
use super::completion::words;
use super::picker::{Item, Picker};
use super::{Effect, Ui};
use crate::config::{Diagnostic, ThemeChoice};
use crate::theme::{Rgb, Themes};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("theme.pick", "Pick a theme", |ui, call| match call.args.as_str() {
        "" => ui.pick_theme(),
        name => ui.choose_theme(name).map(drop),
    })
    .ex(&["colorscheme", "colo", "theme"])
    .taking("NAME")
    .slash(&["theme"])
    .completing(|ui| words(ui.themes.names()))];

impl Ui {
    /// The terminal has said what its background is, at the start or because that has changed.
    pub fn set_background(&mut self, background: [u8; 3]) {
        let mut problems = Vec::new();
        self.themes.set_background(Rgb(background), &mut problems);
        self.report_new(problems);
    }

    pub fn themes(&self) -> &Themes {
        &self.themes
    }

    /// After a theme's file has changed.
    pub fn reload_theme(&mut self) {
        self.themes.preview(None);
    }

    /// `None` leaves it to the terminal.
    pub fn caret_color(&self) -> Option<[u8; 3]> {
        self.themes.current().ink().map(|Rgb(color)| color)
    }

    fn pick_theme(&mut self) -> Outcome {
        let (mut items, mut problems) = (Vec::new(), Vec::new());
        for name in self.themes.names() {
            match self.themes.load(&name, &mut problems) {
                Ok(theme) => {
                    let shade = theme.is_dark().map(|dark| if dark { "dark" } else { "light" });
                    let item = Item::new(&name, &name).detail(shade.unwrap_or_default());
                    items.push(Item { current: name == self.themes.chosen(), ..item });
                }
                Err(problem) => problems.push(problem),
            }
        }
        self.report_new(problems);
        let picker = Picker::new("Themes", |ui, item| {
            ui.themes.preview(None);
            let choice = ui.choose_theme(&item.value)?;
            ui.effect(Effect::SaveSetting { key: "theme", value: as_toml(choice).to_string() })
        });
        let picker = picker.on_cancel(|ui| ui.themes.preview(None)).on_move(|ui, item| {
            ui.themes.preview(Some(item.value));
            Ok(())
        });
        self.open_picker(picker.with_items(items));
        Ok(())
    }

    pub fn choose_theme(&mut self, name: &str) -> anyhow::Result<ThemeChoice> {
        let mut problems = Vec::new();
        let choice = self.themes.choose(name, &mut problems);
        self.report_new(problems);
        choice.map_err(|problem| anyhow!("{problem}"))
    }

    /// Themes share files, and are read many times over.
    pub(super) fn report_new(&mut self, problems: Vec<Diagnostic>) {
        for problem in problems {
            if !self.problems.contains(&problem) {
                self.report(vec![problem]);
            }
        }
    }
}

fn as_toml(choice: ThemeChoice) -> toml::Value {
    match choice {
        ThemeChoice::One(name) => name.into(),
        ThemeChoice::ByBackground { dark, light } => {
            let pairs = [("dark".into(), dark.into()), ("light".into(), light.into())];
            toml::Table::from_iter(pairs).into()
        }
    }
}
