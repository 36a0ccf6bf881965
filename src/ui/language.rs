//! What language servers add to file buffers: diagnostics, definitions, references and hover.

use std::path::Path;

use anyhow::{Context, ensure};

use super::Ui;
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use super::place::Place;
use super::services::server_item;
use crate::protocol::{
    CodeDiagnostic, Hover, LanguageReport, Location, Lookup, Part, ServiceRequest, Spot,
};
use crate::text::Pos;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("lsp.definition", "Go to the definition", |ui, _| {
        ui.ask_servers(Lookup::Definition)
    }),
    Command::new("lsp.references", "List the references", |ui, _| {
        ui.ask_servers(Lookup::References)
    }),
    Command::new(
        "lsp.hover",
        "Show this line's diagnostics, and what is under the cursor",
        |ui, _| ui.hover(),
    ),
    Command::new("lsp.diagnostics", "Open the diagnostics as the quickfix list", |ui, _| {
        ensure!(!ui.services.lsp.diagnostics.is_empty(), "there are no diagnostics");
        ui.fill_quickfix(DIAGNOSTICS, ui.diagnostic_items())?;
        ui.open_quickfix()
    })
    .ex(&["diagnostics"]),
    Command::new("lsp.status", "Show the language servers", |ui, _| {
        let none = match ui.config.lsp.project() {
            Some(_) => "None has been used yet.",
            None => "They run only after `vireo trust`, and unless `lsp = false`.",
        };
        let items = ui.services.lsp.servers.iter().map(server_item).collect();
        ui.open_picker(
            Picker::new("Language servers", |_, _| Ok(())).when_empty(none).with_items(items),
        );
        Ok(())
    })
    .ex(&["lsp"]),
];

const DIAGNOSTICS: &str = "diagnostics";

impl LanguageReport {
    pub(super) fn of_file(&self, path: &Path) -> &[CodeDiagnostic] {
        let start = self.diagnostics.partition_point(|it| it.spot.path.as_path() < path);
        let rest = &self.diagnostics[start..];
        &rest[..rest.partition_point(|it| it.spot.path == path)]
    }
}

impl Ui {
    /// Has the servers look at a file that was opened or written.
    pub(super) fn check_language(&mut self, path: &Path) {
        if self.config.lsp.project().is_some() || self.remote.is_some() {
            self.tell(ServiceRequest::Check {
                directory: self.directory.clone(),
                path: path.to_owned(),
            });
        }
    }

    /// The quickfix list follows them, unless the user has put something else there.
    pub(super) fn set_language_report(&mut self, report: LanguageReport) {
        let is_new = report.diagnostics != self.services.lsp.diagnostics;
        self.services.lsp = report;
        if is_new && self.quickfix.is_free_for(DIAGNOSTICS) {
            self.set_quickfix(DIAGNOSTICS, self.diagnostic_items());
        }
    }

    fn diagnostic_items(&self) -> Vec<Item> {
        let all = self.services.lsp.diagnostics.iter();
        all.map(|it| self.item_at(&it.spot, &it.to_string())).collect()
    }

    fn item_at(&self, spot: &Spot, text: &str) -> Item {
        let label = format!("{}:{}: {text}", self.name_of(&spot.path), spot.line + 1);
        Item::new("", label).at(place(spot))
    }

    fn lookup_request(&self, lookup: Lookup) -> anyhow::Result<ServiceRequest> {
        let file = self.files.get(self.editor.current()).context("this works in a file")?;
        let (buffer, directory) = (self.editor.buffer(), self.directory.clone());
        let Pos { line, col } = buffer.cursor();
        let unsaved = file.is_modified(&self.editor).then(|| format!("{}\n", buffer.text()));
        let spot = Spot { path: file.path.clone(), line, col };
        Ok(ServiceRequest::LookUp { directory, lookup, spot, unsaved })
    }

    fn ask_servers(&mut self, lookup: Lookup) -> Outcome {
        let what = if lookup == Lookup::Definition { "definition" } else { "references" };
        self.wait_for(self.lookup_request(lookup)?, move |ui, found| {
            let found: Vec<Location> = found?;
            ensure!(!found.is_empty(), "the language server knows of no {what}");
            if let (Lookup::Definition, [only]) = (lookup, &found[..]) {
                return ui.go_to(place(&only.spot), None, |_| {});
            }
            ui.fill_quickfix(
                what,
                found.iter().map(|it| ui.item_at(&it.spot, &it.text)).collect(),
            )?;
            ui.open_quickfix()
        })
    }

    fn hover(&mut self) -> Outcome {
        let (request, line) =
            (self.lookup_request(Lookup::Hover)?, self.editor.buffer().cursor().line);
        let file = self.files.get(self.editor.current()).filter(|it| !it.is_modified(&self.editor));
        let own = file.iter().flat_map(|file| self.services.lsp.of_file(&file.path));
        let faults: String =
            own.filter(|it| it.spot.line == line).map(|it| format!("- {it}\n")).collect();
        self.wait_for(request, move |ui, hover| {
            let about = match hover {
                Ok(Hover(markdown)) => markdown,
                Err(failure) if faults.is_empty() => return Err(failure.into()),
                Err(_) => String::new(),
            };
            let text = format!("{faults}\n{about}");
            ensure!(!text.trim().is_empty(), "the language server has nothing to say here");
            ui.open_document("Hover", Part::text(text.trim()));
            Ok(())
        })
    }
}

fn place(spot: &Spot) -> Place {
    Place::file(&spot.path, Pos::new(spot.line, spot.col))
}
