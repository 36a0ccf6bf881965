//! The connect dialog: pick another agent, paste a key, give a URL, or start a local model.

use anyhow::bail;

use super::Ui;
use super::canvas::Label;
use super::command::Command;
use super::dialog::Dialog;
use super::picker::{Item, Picker};
use crate::protocol::{
    BackendInfo, Connection, Failure, Level, ModelId, ModelInfo, ModelRequest, PresetInfo,
    Progress, Secret,
};
use crate::text::{Token, figures};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("model.connect", "Connect a provider", |ui, _| {
        ui.open_connect();
        Ok(())
    })
    .ex(&["connect"])
    .slash(&["connect", "login"])];

const BY_URL: &str = ":url";
const LOCAL: &str = ":local";
const BAR_CELLS: u64 = 16;

impl Ui {
    pub(super) fn open_connect(&mut self) {
        self.open_picker(Picker::new("Connect a model", |ui, item| {
            let is_it = |it: &&BackendInfo| model_of(it) == item.value;
            match (item.value.as_str(), ui.backends.iter().find(is_it)) {
                (_, Some(BackendInfo { missing: Some(advice), .. })) => bail!("{advice}"),
                (model, Some(_)) => ui.choose_model(model)?,
                (BY_URL, _) => ui.open_dialog(url_dialog()),
                (LOCAL, _) => ui.open_dialog(local_dialog()),
                _ => ui.open_dialog(key_dialog(item)),
            }
            Ok(())
        }));
        let opened = self.overlay_id();
        self.try_ask(self.backends_request(), move |ui, backends| {
            ui.backends = backends.unwrap_or_default();
            if ui.overlay_id() == opened {
                ui.ask_for_items(ModelRequest::Presets, |ui, presets| ways(&ui.backends, presets));
            }
        });
    }

    /// The dialog stays open meanwhile, so that a mistake can be corrected in place. Closing it
    /// does not stop a download.
    fn connect(&mut self, connection: Connection) {
        if self.models.progress.is_some() {
            return;
        }
        let dialog = self.overlay_id();
        self.models.progress = Some(Progress { label: "Connecting".into(), bytes: None });
        let url =
            if let Connection::Url { url, .. } = &connection { Some(url.clone()) } else { None };
        let request = ModelRequest::Connect(connection);
        self.try_ask(request, move |ui, model: Result<Option<ModelInfo>, Failure>| {
            ui.models.progress = None;
            match model {
                Ok(model) => {
                    if ui.overlay_id() == dialog {
                        ui.close_overlay();
                    }
                    if let Some(model) = model {
                        ui.notify(Level::Info, format!("Connected to {}.", model.id));
                        ui.adopt_model(model);
                    }
                }
                Err(failure) => {
                    // The fault may be in the URL as well as in the key, which is asked for last.
                    if let Some(url) = url.filter(|_| ui.overlay_id() == dialog) {
                        ui.open_dialog(url_dialog());
                        ui.editor.set_text(ui.overlays.field, &url);
                    }
                    ui.notify(Level::Error, failure.message);
                }
            }
        });
    }
}

/// An agent that is installed comes first, as it needs nothing more.
fn ways(backends: &[BackendInfo], presets: Vec<PresetInfo>) -> Vec<Item> {
    let agents = |is_installed: bool, detail: &'static str| {
        let those = backends.iter().filter(move |it| it.missing.is_none() == is_installed);
        those.map(move |it| Item::new(model_of(it), &it.title).detail(detail))
    };
    let hosted = presets.into_iter().map(|preset| {
        Item::new(preset.provider, preset.title)
            .detail(format!("paste a key, or set {}", preset.key_env))
    });
    let others = [
        Item::new(BY_URL, "Server URL").detail("Ollama, vLLM or any compatible API"),
        Item::new(LOCAL, "Local model").detail("download and run with llama-server"),
    ];
    let installed = agents(true, "use it with its own login");
    installed.chain(hosted).chain(others).chain(agents(false, "not installed")).collect()
}

fn model_of(backend: &BackendInfo) -> String {
    ModelId::of_backend(backend.name.clone()).to_string()
}

fn key_dialog(Item { value: provider, label, .. }: Item) -> Dialog {
    let help = "Paste your API key. It is checked, then saved where only you can read it.";
    let accept = move |ui: &mut Ui, key: &str| {
        ui.connect(Connection::Key { provider: provider.clone(), key: Secret(key.to_owned()) });
    };
    Dialog::new(label, help, accept).secret()
}

fn url_dialog() -> Dialog {
    Dialog::new("Server URL", "Its base URL, such as http://localhost:11434/v1.", |ui, url| {
        let url = url.to_owned();
        let help = format!("The key for {url}, or nothing if it needs none.");
        let accept = move |ui: &mut Ui, key: &str| {
            let key = (!key.is_empty()).then(|| Secret(key.to_owned()));
            ui.connect(Connection::Url { url: url.clone(), key });
        };
        ui.open_dialog(Dialog::new("Server key", help, accept).secret());
    })
}

fn local_dialog() -> Dialog {
    let help = "A GGUF file, or a Hugging Face OWNER/REPO[:QUANT] to download. \
                Leave it empty for a coding model of vireo's choosing.";
    Dialog::new("Local model", help, |ui, model| {
        ui.connect(Connection::Local { model: model.into() })
    })
}

pub(super) fn progress_label(Progress { label, bytes }: &Progress) -> Label {
    let Some((done, total)) = bytes.filter(|(_, total)| *total > 0) else {
        return Label::new(format!("{label}…"), Token::Accent);
    };
    let filled = (done.min(total).saturating_mul(BAR_CELLS) / total) as usize;
    Label::new("█".repeat(filled), Token::Accent)
        .then("░".repeat(BAR_CELLS as usize - filled), Token::Muted)
        .append(Label::plain(format!(" {}B of {}B  ", figures::count(done), figures::count(total))))
        .then(label, Token::Muted)
}
