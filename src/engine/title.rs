//! Names a session: by its first line at once, and by a small model when that has answered.

use std::rc::Rc;

use tokio::task;

use super::run::Run;
use super::{Core, means, retelling, step};
use crate::protocol::{Change, Input, Part, SessionId};
use crate::store::StoreError;

const INSTRUCTIONS: &str = include_str!("../../runtime/prompts/title.md");
const TITLE_CHARS: usize = 72;
const SHOWN_BYTES: usize = 3000;

/// The first line that says anything, cut to length.
pub(super) fn tidy(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    let mut title: String = line.chars().take(TITLE_CHARS).collect();
    if title.len() < line.len() {
        title.push('…');
    }
    Some(title.replace(char::is_control, " "))
}

pub(super) fn provisional(run: &Run, input: &Input) -> Result<String, StoreError> {
    let name = |part: &Part| match part {
        Part::Attachment { name, .. } => tidy(name),
        Part::Image(picture) => tidy(&picture.name),
        _ => None,
    };
    let title = tidy(&input.text()).or_else(|| input.parts.iter().find_map(name));
    let title = title.unwrap_or_else(|| "Untitled".into());
    run.record(Change::TitleSet { title: title.clone() })?;
    Ok(title)
}

/// Asks in the background, once. Nothing waits for it, and a failure leaves the first line.
pub(super) fn improve(core: Rc<Core>, session: SessionId, provisional: String, input: &Input) {
    let small = core.setup.config.small_model.clone();
    let Some(small) = small.or_else(|| core.providers.small_model(&input.settings.model.provider))
    else {
        return;
    };
    let mut settings = input.settings.clone();
    settings.switch_model(&small);
    let text = retelling::shorten(&input.text(), SHOWN_BYTES).into_owned();
    let is_wanted = {
        let (core, session) = (Rc::clone(&core), session.clone());
        move || {
            let head = core.store().ok().and_then(|store| store.head(&session).ok());
            head.is_some_and(|head| !head.info.renamed && head.info.title == provisional)
        }
    };
    if text.trim().is_empty() || !is_wanted() {
        return;
    }
    let naming = async move {
        let model = means::model(&core, &settings)?;
        let text = format!("<message>\n{text}\n</message>");
        let (reply, result) = step::ask_aside(&model, INSTRUCTIONS, text).await?;
        let title = tidy(reply.trim_matches(|c: char| c.is_whitespace() || "\"'`#*.".contains(c)));
        let run = core.hold(&session)?;
        run.record(Change::Spent { model: small, result })?;
        if let Some(title) = title.filter(|_| is_wanted()) {
            run.record(Change::TitleSet { title })?;
        }
        anyhow::Ok(())
    };
    task::spawn_local(async {
        if let Err(error) = naming.await {
            tracing::warn!(%error, "a session keeps its first line as its title");
        }
    });
}
