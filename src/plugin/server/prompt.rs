//! The prompt hook, and the methods with which it adds to a request.

use anyhow::{Context, ensure};
use mlua::{AnyUserData, Table, Value};

use super::api::Functions;
use super::vm::Vm;
use crate::engine::extension::{Amendment, Draft, Hook, Place, Speaker};
use crate::plugin::runtime::Reply;
use crate::plugin::runtime::args::Args;
use crate::protocol::MessageId;

pub const METHODS: Functions = &[
    ("prompt.append", |vm, _, args| amend(vm, args, |_, args| whole(Place::End, ANY, args))),
    ("prompt.append_to", |vm, _, args| amend(vm, args, append_to)),
    ("prompt.insert_after", |vm, _, args| {
        amend(vm, args, |edits, args| whole(Place::After(edits.id(args)?), SPEAKERS, args))
    }),
    ("prompt.insert_before", |vm, _, args| {
        amend(vm, args, |edits, args| whole(Place::Before(edits.id(args)?), SPEAKERS, args))
    }),
    ("prompt.prepend", |vm, _, args| amend(vm, args, |_, args| whole(Place::Start, ANY, args))),
];

const ANY: &[(&str, Speaker)] =
    &[("system", Speaker::System), ("user", Speaker::User), ("assistant", Speaker::Assistant)];
const SPEAKERS: &[(&str, Speaker)] = ANY.split_at(1).1;
/// What one hook may add to one request.
const MAX_BYTES: usize = 1 << 20;
const MAX_AMENDMENTS: usize = 1000;
/// Where a prompt's metatable holds its [`Edits`].
const EDITS: &str = "edits";

/// One hook's work on one request.
struct Edits {
    messages: Vec<(MessageId, Speaker)>,
    amendments: Vec<Amendment>,
}

impl Vm {
    /// A hook that fails adds nothing, and the request goes without it.
    pub async fn prompt(&self, draft: Draft) -> Vec<Amendment> {
        let mut amendments = Vec::new();
        for listener in self.listeners(Hook::Prompt) {
            let ask = async {
                let (lua, prompt) = (&self.runtime.lua, self.table(&draft)?);
                let messages = draft.messages.iter().map(|it| (it.id, it.role)).collect();
                let edits = lua.create_any_userdata(Edits { messages, amendments: Vec::new() })?;
                let meta = lua.create_table()?;
                meta.raw_set("__index", self.runtime.bridge.raw_get::<Table>("prompt")?)?;
                meta.raw_set(EDITS, &edits)?;
                prompt.set_metatable(Some(meta))?;
                let returned = listener.call(prompt).await;
                let edits = edits.take::<Edits>()?;
                returned.map(|_| edits.amendments)
            };
            amendments.extend(listener.attempt(ask).await.unwrap_or_default());
        }
        amendments
    }
}

fn amend(
    vm: &Vm,
    args: &mut Args,
    read: impl FnOnce(&Edits, &mut Args) -> anyhow::Result<Amendment>,
) -> Reply {
    let meta = args.next("self").value.as_table().and_then(Table::metatable);
    let edits = meta.and_then(|meta| meta.raw_get::<AnyUserData>(EDITS).ok());
    let edits = edits.context("call it with a colon, as in `prompt:append(...)`")?;
    let mut edits =
        edits.borrow_mut::<Edits>().ok().context("this prompt has been sent already")?;
    let amendment = read(&edits, args)?;
    ensure!(!amendment.text.trim().is_empty(), "the text is empty");
    let bytes: usize = edits.amendments.iter().chain([&amendment]).map(|it| it.text.len()).sum();
    ensure!(
        bytes <= MAX_BYTES && edits.amendments.len() < MAX_AMENDMENTS,
        "a hook may add {MAX_AMENDMENTS} texts to a prompt, of {} MiB in all",
        MAX_BYTES >> 20
    );
    edits.amendments.push(amendment);
    vm.runtime.reply(())
}

/// A string stands for the user's text.
fn whole(place: Place, roles: &[(&str, Speaker)], args: &mut Args) -> anyhow::Result<Amendment> {
    let message = args.next("message");
    if let Value::String(_) = message.value {
        return Ok(Amendment { place, speaker: Speaker::User, text: message.lossy()? });
    }
    let fields = message.fields(&["role", "text"])?;
    let speaker = fields.get("role").optional(|it| it.choice(roles))?.unwrap_or(Speaker::User);
    Ok(Amendment { place, speaker, text: fields.get("text").lossy()? })
}

fn append_to(edits: &Edits, args: &mut Args) -> anyhow::Result<Amendment> {
    let role = args.next("role");
    let speaker = role.choice(SPEAKERS)?;
    let has_spoken = edits.messages.iter().any(|(_, it)| *it == speaker);
    ensure!(has_spoken, "this prompt has no {} message yet", role.string()?);
    Ok(Amendment { place: Place::Last, speaker, text: args.next("text").lossy()? })
}

impl Edits {
    fn id(&self, args: &mut Args) -> anyhow::Result<MessageId> {
        let arg = args.next("id");
        let wanted = arg.integer().ok();
        let found = self.messages.iter().find(|(id, _)| Some(id.0) == wanted);
        found.map(|(id, _)| *id).ok_or_else(|| arg.expected("the id of one of `prompt.messages`"))
    }
}
