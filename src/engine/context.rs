//! Lists the model's window item by item, and stores the user's edits of it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::means::{self, Means};
use super::run::Run;
use super::sources::Sources;
use super::window::{self, Window};
use super::{Core, finding, input, retelling, sessions, side, step, turn};
use crate::protocol::{
    Change, ContextEdit, ContextItem, ContextListing, ContextRequest, Failure, FailureCode, Finish,
    Message, Part, PartId, Reply, Role, SessionId, Treatment, TurnSettings, Usage,
};
use crate::store::Mark;

const INSTRUCTIONS: &str = include_str!("../../runtime/prompts/summarise.md");
const MAX_SUMMARY_BYTES: usize = 64 * 1024;
/// Of a model whose window is not known, this much is asked at most.
const ASSUMED_ROOM: u64 = 64_000;
/// Prices are sampled at so few tokens that no surcharge applies.
const SAMPLE_TOKENS: u64 = 1000;

pub(super) async fn handle(core: Rc<Core>, request: ContextRequest) -> Result<Reply, Failure> {
    match request {
        ContextRequest::List { session, settings } => {
            list(&*sessions::own(&core, &session)?, settings).map(Reply::Context)
        }
        ContextRequest::Summarise { session, settings, parts } => {
            summarise(&core, &session, settings, parts.into_iter().collect())
                .await
                .map(Reply::Treatment)
        }
        ContextRequest::Edit { session, settings, edits } => {
            edit(&*sessions::idle(&core, &session)?, settings, edits).map(|()| Reply::Done)
        }
    }
}

fn list(run: &Run, settings: TurnSettings) -> Result<ContextListing, Failure> {
    let settings = input::with_account(run, settings)?;
    let means = Means::of(run, &settings)?;
    let mut sources = Sources::read(run, &means, &*means.rulebook.policy(&run.core, &run.store)?);
    let baseline = match run.store.latest(&run.session, Mark::Baseline)?.map(|it| it.change) {
        Some(Change::ContextFrozen { baseline, .. }) => baseline.len(),
        _ => sources.texts.iter().map(|(_, text)| text.len()).sum(),
    };
    let specs = means.toolbox.specs();
    let history = run.history();
    let instructions =
        history.iter().flat_map(|it| &it.parts).filter(|it| side::is_instruction(it));
    let fixed = [
        ("the system prompt".to_owned(), sources.preface(run, &settings, &means).len() + baseline),
        (
            format!("the tools ({})", specs.len()),
            serde_json::to_string(specs).map_or(0, |it| it.len()),
        ),
        (
            "notices about the side conversation".to_owned(),
            instructions.map(window::text_bytes).sum(),
        ),
    ];
    let fixed = fixed.into_iter().map(|(name, bytes)| (name, window::tokens_in(bytes)));
    let price = |usage| means.model.cost(&usage).map(|cost| cost / SAMPLE_TOKENS as f64);
    let miss = price(Usage { cache_write: SAMPLE_TOKENS, ..Usage::default() });
    let hit = price(Usage { cache_read: SAMPLE_TOKENS, ..Usage::default() });
    let window = Window::read(&run.store, &run.session)?;
    Ok(ContextListing {
        fixed: fixed.filter(|(_, tokens)| *tokens > 0).collect(),
        items: window.messages.iter().flat_map(|message| items(&window, message)).collect(),
        miss_price: miss.zip(hit).map(|(miss, hit)| (miss - hit).max(0.0)),
    })
}

/// Thinking that led to calls is no item, and counts with the first of them that is sent.
fn items(window: &Window, message: &Message) -> Vec<ContextItem> {
    let (treatments, tokens) =
        (window.treatments(message), |part: &Part| window::part_tokens(&message.role, part));
    let is_bound = |part: &Part| window::goes_with_calls(message, part);
    let thinking: u64 = message.parts.iter().filter(|it| is_bound(it)).map(tokens).sum();
    let is_sent = |index: &usize| match treatments[*index] {
        Treatment::Kept => window.holds(message),
        treatment => *treatment == Treatment::Pinned,
    };
    let calls = || message.calls().map(|(index, _)| index);
    let bearer = calls().find(is_sent).or(calls().next());

    let mut items = Vec::new();
    for (index, (whole, &treatment)) in message.parts.iter().zip(&treatments).enumerate() {
        let is_in_reach = window.holds(message) || *treatment == Treatment::Pinned;
        if tokens(whole) > 0 && is_in_reach && !is_bound(whole) {
            let kept = window.treat(message, whole.clone(), &Treatment::Kept);
            let borne = if bearer == Some(index) { thinking } else { 0 };
            let (kind, gist) = describe(message, whole);
            items.push(ContextItem {
                part: PartId { message: message.id, index },
                kind: kind.to_owned(),
                gist: finding::one_line(&gist),
                treatment: treatment.clone(),
                whole_tokens: tokens(whole) + borne,
                kept_tokens: tokens(&kept) + if window.holds(message) { borne } else { 0 },
            });
        }
    }
    items
}

fn describe<'m>(message: &Message, part: &'m Part) -> (&'m str, String) {
    match part {
        Part::Text(prose) if message.role == Role::User => ("you", prose.text.clone()),
        Part::Text(prose) => ("reply", prose.text.clone()),
        Part::Reasoning(prose) => ("thinking", prose.text.clone()),
        Part::Tool(call) => (&call.name, call.subject().unwrap_or_default()),
        Part::Attachment { name, .. } => ("attached", name.clone()),
        Part::Image(picture) => ("image", picture.name.clone()),
        Part::Command { typed, .. } => ("you", typed.clone()),
        Part::Hidden { text } if message.id == window::SUMMARY => ("compacted", text.clone()),
        Part::Hidden { text } => ("vireo", text.clone()),
    }
}

fn edit(run: &Run, settings: TurnSettings, mut edits: Vec<ContextEdit>) -> Result<(), Failure> {
    turn::supersede(run)?;
    let listing = list(run, settings)?;
    let known: BTreeSet<_> = listing.items.iter().map(|item| item.part).collect();
    for ContextEdit { part, treatment } in &mut edits {
        if !known.contains(part) {
            return Err(gone(*part));
        }
        if let Treatment::Summarised { text, .. } = treatment {
            *treatment = summary(text)?;
        }
    }
    if !edits.is_empty() {
        let tokens = listing.bill(&edits).after;
        run.record(Change::ContextEdited { edits, tokens })?;
    }
    Ok(())
}

/// The session is not held while the model thinks.
async fn summarise(
    core: &Rc<Core>,
    session: &SessionId,
    settings: TurnSettings,
    mut parts: BTreeSet<PartId>,
) -> Result<Treatment, Failure> {
    let settings = input::with_account(&*sessions::own(core, session)?, settings)?;
    let model = means::model(core, &settings)?;
    let mut messages = Window::read(core.store()?, session)?.messages;
    for message in &mut messages {
        let mut ids = (0..).map(|index| PartId { message: message.id, index });
        message.parts.retain(|_| ids.next().is_some_and(|id| parts.remove(&id)));
    }
    if let Some(part) = parts.first() {
        return Err(gone(*part));
    }
    let room = model.info().context_window.map_or(ASSUMED_ROOM, |window| window / 2);
    let bytes = (room as usize).saturating_mul(window::BYTES_PER_TOKEN);
    let told = retelling::retell_in_full(&messages, bytes);
    if told.is_empty() {
        return Err(Failure::invalid("there is nothing in that to summarise; drop it instead"));
    }
    let asked =
        step::ask_aside(&model, INSTRUCTIONS, format!("<excerpt>\n{told}\n</excerpt>")).await;
    let (text, result) = asked.map_err(|error| Failure::new(FailureCode::Provider, error))?;
    let is_whole = result.finish == Finish::Stop;
    core.hold(session)?.record(Change::Spent { model: model.info().id, result })?;
    match is_whole {
        true => summary(&text),
        false => Err(Failure::new(FailureCode::Provider, "the model did not finish the summary")),
    }
}

fn summary(text: &str) -> Result<Treatment, Failure> {
    let text = text.trim();
    if text.is_empty() || text.len() > MAX_SUMMARY_BYTES {
        let limit = MAX_SUMMARY_BYTES >> 10;
        return Err(Failure::invalid(format!("the summary is empty, or over {limit} KiB")));
    }
    Ok(Treatment::Summarised {
        text: text.into(),
        tokens: window::tokens_in(window::framed(text).len()),
    })
}

fn gone(PartId { message, index }: PartId) -> Failure {
    Failure::invalid(format!("the item {}.{index} is no longer in the context", message.0))
}
