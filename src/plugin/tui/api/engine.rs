//! `vireo.client` and `vireo.event`: asking the engine, and hearing what happens.

use anyhow::{Context as _, anyhow, bail, ensure};
use serde_json::{Value as Json, json};

use super::{Context, Functions, Reply};
use crate::plugin::runtime::args::Args;
use crate::plugin::runtime::{Answer, json, variants};
use crate::plugin::tui::halves::channel;
use crate::protocol::{self, Failure, Level, PluginAnswer, PluginMessage, PluginRequest, Request};
use crate::text::did_you_mean;

pub const CHANGING: Functions = &[
    ("_unsubscribe", |it, args| {
        let serial = args.next("serial").natural()?;
        it.vm.events.unsubscribe(|it| it.serial == serial);
        it.reply(())
    }),
    ("_begin_in", |it, args| {
        it.ui.begin_in(args.next("directory").string()?.into())?;
        it.reply(())
    }),
    ("_request_in", |it, args| request(it, json!(args.next("directory").string()?), args)),
    ("client.request", |it, args| request(it, json!(it.ui.directory()), args)),
    ("event.emit", emit),
    ("event.on", on),
    ("event.receive", receive),
    ("event.send", send),
];

const HOOKS: [(&str, &str); 4] = [
    ("tool.before", "tool_started"),
    ("tool.after", "tool_finished"),
    ("turn.start", "turn_started"),
    ("turn.end", "turn_ended"),
];

fn on(context: &mut Context, args: &mut Args) -> Reply {
    let (name, handler) = (args.next("name").string()?, args.next("handler").function()?);
    // A dotted name is any plugin's to emit, so a hook's would hear nothing and say nothing.
    if let Some((_, event)) = HOOKS.iter().find(|(hook, _)| *hook == name) {
        let advice = format!("`{name}` is a server hook; the event is `{event}`");
        context.ui.notify(Level::Warning, advice);
    }
    let serial = context.vm.events.subscribe(context.owner, &name, Some(handler))?;
    context.reply_undoer("_unsubscribe", serial)
}

fn emit(context: &mut Context, args: &mut Args) -> Reply {
    let (name, data) = (args.next("name"), args.next("data").value);
    let dotted = name.string().ok().filter(|name| name.contains('.'));
    let name = dotted.ok_or_else(|| name.expected("dotted, such as \"acme.saved\""))?;
    context.vm.events.emit(name, json::encode(&context.vm.runtime, &data)?)?;
    context.reply(())
}

fn receive(context: &mut Context, args: &mut Args) -> Reply {
    let (name, handler) = (args.next("name").string()?, args.next("handler").function()?);
    let channel = channel(context.vm.runtime.name_of(context.owner).as_deref(), &name);
    let serial = context.vm.events.subscribe(context.owner, &channel, Some(handler))?;
    context.reply_undoer("_unsubscribe", serial)
}

fn send(context: &mut Context, args: &mut Args) -> Reply {
    let (runtime, name) = (&context.vm.runtime, args.next("name").string()?);
    let data = json::message(runtime, &args.next("data").value)?;
    let message = PluginMessage { plugin: runtime.name_of(context.owner), name, data };
    let promise = runtime.promise(context.owner)?;
    context.ui.try_ask(PluginRequest::Message(message), |_, answer: Result<PluginAnswer, _>| {
        promise.settle(answer.map(|answer| answer.0).map_err(Into::into));
    });
    Ok(Answer::Later)
}

fn request(context: &mut Context, directory: Json, args: &mut Args) -> Reply {
    let name = args.next("name").string()?;
    let params = json::encode(&context.vm.runtime, &args.next("params").value)?;
    let request = parse(&name, params, directory)?;
    let promise = context.vm.runtime.promise(context.owner)?;
    context.ui.try_ask(request, |_, reply: Result<protocol::Reply, Failure>| match reply {
        Ok(reply) => promise.settle(Ok(reply.content())),
        Err(Failure { code, message }) => {
            promise.keep((None::<bool>, message, json!(code).as_str().map(str::to_owned)));
        }
    });
    Ok(Answer::Later)
}

/// `DOMAIN.NAME` and its parameters. One that needs a `directory` gets this one unless it has another.
fn parse(name: &str, params: Json, directory: Json) -> anyhow::Result<Request> {
    let shape = |name: &str, params: &Json| {
        let (domain, name) = name.split_once('.').unwrap_or((name, ""));
        if params.is_null() { json!({ domain: name }) } else { json!({ domain: { name: params } }) }
    };
    let within = |domain: String| {
        let names = variants::<Request>(|name| json!({ &domain: name }));
        names.into_iter().map(move |name| format!("{domain}.{name}"))
    };
    let read = |params: &Json| serde_json::from_value::<Request>(shape(name, params));
    let is_empty = params.is_null() || params == json!([]) || params == json!({});
    let mut params = if is_empty { json!({}) } else { params };
    let error = match read(&Json::Null).ok().filter(|_| is_empty).map_or_else(|| read(&params), Ok)
    {
        Ok(request) => return Ok(request),
        Err(error) => error,
    };
    let known: Vec<_> =
        variants::<Request>(|name| json!(name)).into_iter().flat_map(within).collect();
    if !known.iter().any(|it| it == name) {
        bail!("there is no request `{name}`{}", did_you_mean(name, &known));
    }
    let fields = params.as_object_mut().context("`params` must be a table of named fields")?;
    ensure!(fields.insert("directory".into(), directory).is_none(), "`params`: {error}");
    read(&params).map_err(|error| anyhow!("`params`: {error}"))
}
