//! `vireo.state`, the other queries of the interface, and `vireo.format`.

use std::rc::Rc;

use anyhow::Context as _;
use serde_json::{Value as Json, json};

use super::{Context, Functions, Reply};
use crate::plugin::runtime::Answer;
use crate::plugin::runtime::args::{Arg, Args};
use crate::protocol::{self, Failure, MessageId};
use crate::text::{display, figures};
use crate::ui::{FETCHED, QUERIES, Ui};

pub const PURE: Functions = &[
    ("format.count", |it, args| it.reply(figures::count(args.next("number").natural()? as u64))),
    ("format.dollars", |it, args| it.reply(figures::dollars(args.next("amount").number()?))),
    ("format.duration", |it, args| {
        it.reply(figures::duration(args.next("milliseconds").milliseconds()?))
    }),
    ("format.width", |it, args| it.reply(display::width(&args.next("text").shown()?))),
    ("state.paths", paths),
];

pub const READING: Functions = &[("state.messages", messages), ("state.parts", parts)];

/// How many messages `state.messages` gives unless it is told.
const MESSAGES: usize = 100;

pub fn names() -> impl Iterator<Item = &'static str> {
    QUERIES.iter().map(|it| it.0).chain(FETCHED.iter().map(|it| it.name))
}

/// Answers if `name` is a query.
pub fn query(context: &mut Context, name: &str, args: &mut Args) -> Option<Reply> {
    if let Some(&(_, query)) = QUERIES.iter().find(|it| it.0 == name) {
        let argument = args.next("id").optional(Arg::string).map(Option::unwrap_or_default);
        return Some(argument.and_then(|it| read(context, move |ui| query(ui, &it).into())));
    }
    let fetch = FETCHED.iter().find(|it| it.name == name)?;
    // A task waits for the engine's answer. Other code gets the last one.
    let asking = (fetch.request)(context.ui).filter(|_| context.vm.reads.borrow().is_none());
    match asking.and_then(|it| Some((it, context.vm.runtime.promise(context.owner).ok()?))) {
        Some((request, promise)) => {
            context.ui.try_ask(request, move |_, reply: Result<protocol::Reply, Failure>| {
                promise.settle(reply.map(|reply| fetch.answer(&reply)).map_err(Into::into));
            });
            Some(Ok(Answer::Later))
        }
        None => Some(read(context, move |ui| ui.fetched(fetch))),
    }
}

/// Notes the answer, if a renderer is asking.
fn read(context: &mut Context, query: impl Fn(&mut Ui) -> Rc<Json> + 'static) -> Reply {
    let value = query(context.ui);
    let reply = context.vm.runtime.reply_json(&*value);
    if let Some(reads) = &mut *context.vm.reads.borrow_mut() {
        reads.queries.push((Box::new(query), value));
    }
    reply
}

fn paths(Context { vm, ui, owner, .. }: &mut Context, _: &mut Args) -> Reply {
    let (paths, package) = (&vm.runtime.setup.paths, vm.runtime.package_of(*owner));
    vm.runtime.reply_json(json!({
        "directory": ui.directory().to_string_lossy(),
        "config": paths.config.to_string_lossy(),
        "data": paths.data.to_string_lossy(),
        "state": paths.state.to_string_lossy(),
        "cache": paths.cache.to_string_lossy(),
        "plugin": package.as_ref().map(|it| it.root.to_string_lossy()),
    }))
}

fn messages(context: &mut Context, args: &mut Args) -> Reply {
    let (count, all) = (args.next("count").optional(Arg::natural)?, context.ui.messages());
    context.vm.runtime.reply_json(&all[all.len().saturating_sub(count.unwrap_or(MESSAGES))..])
}

fn parts(context: &mut Context, args: &mut Args) -> Reply {
    let (id, all) = (MessageId(args.next("message").integer()?), context.ui.messages());
    let at = all.binary_search_by_key(&id, |it| it.id).ok().context("no such message is loaded")?;
    context.vm.runtime.reply_json(&all[at].parts)
}
