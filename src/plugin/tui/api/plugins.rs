//! `vireo.plugins`.

use std::path::PathBuf;

use anyhow::{Error, ensure};
use serde_json::json;

use super::{Context, Functions, Reply};
use crate::config;
use crate::package::{self, Install, Installed, Outcome, Spec};
use crate::plugin::runtime::args::Args;
use crate::plugin::runtime::{Answer, Owner, json};

pub const READING: Functions =
    &[("plugins.list", |it, _| it.vm.runtime.reply_json(it.vm.runtime.plugins()))];

pub const CHANGING: Functions = &[
    ("plugins.activate", |it, args| switch(it, args, true)),
    ("plugins.add", add),
    ("plugins.deactivate", |it, args| switch(it, args, false)),
    ("plugins.install", install),
    ("plugins.reload", |it, args| {
        let id = args.next("id").string()?;
        it.vm.runtime.reload_plugin(&id)?;
        outcome(it, &id)
    }),
];

fn switch(context: &mut Context, args: &mut Args, on: bool) -> Reply {
    let id = args.next("id").string()?;
    context.vm.runtime.switch_plugin(&id, on)?;
    outcome(context, &id)
}

/// A caller that cannot wait hears nothing.
fn outcome(context: &mut Context, id: &str) -> Reply {
    let Ok(promise) = context.vm.runtime.promise(context.owner) else { return context.reply(()) };
    context.vm.runtime.await_plugin(id, promise);
    Ok(Answer::Later)
}

fn add(context: &mut Context, args: &mut Args) -> Reply {
    let runtime = &context.vm.runtime;
    let (folder, owner) = home_of(context);
    let value = json::encode(runtime, &args.next("spec").value)?;
    let spec = Spec::from_value(value, &folder, owner).map_err(Error::msg)?;
    let promise = runtime.promise(context.owner).ok();
    let answer = if promise.is_some() { Answer::Later } else { context.reply(())? };
    runtime.add_plugin(spec, promise);
    Ok(answer)
}

/// Where the caller's relative paths start, and whose config it counts as.
fn home_of(Context { vm, ui, owner, .. }: &Context) -> (PathBuf, config::Owner) {
    let (layers, user) = (&vm.runtime.setup.layers, config::Owner::User);
    let own = match (owner, vm.runtime.package_of(*owner)) {
        (_, Some(package)) if package.spec.owner == user => Some((package.root.clone(), user)),
        (_, Some(package)) => Some((package.spec.folder.clone(), package.spec.owner)),
        (Owner::User, _) => layers.user_folder().map(|folder| (folder.to_owned(), user)),
        (Owner::Project, _) => {
            let project = config::Project::containing(ui.directory(), &vm.runtime.setup.paths);
            Some((project.folder(), config::Owner::Project))
        }
        _ => None,
    };
    own.unwrap_or_else(|| (ui.directory().to_owned(), user))
}

fn install(context: &mut Context, args: &mut Args) -> Reply {
    let (spec, opts) =
        (args.next("spec").string()?, args.next("opts").fields(&["global", "force"])?);
    let how = Install { global: opts.get("global").flag()?, force: opts.get("force").flag()? };
    let (runtime, directory) = (&context.vm.runtime, context.ui.directory().to_owned());
    ensure!(runtime.setup.layers.user_folder().is_some(), "vireo runs without your files");
    let paths = runtime.setup.paths.clone();
    let install = move || {
        let Installed { resolved, config, outcome, trusted } =
            package::install(&paths, &directory, &spec, how)?;
        let changed = outcome != Outcome::AlreadyListed;
        let source = match resolved.source {
            package::Source::File => resolved.target.display().to_string(),
            _ => resolved.spec.text.clone(),
        };
        let spec = json!({ "spec": source, "options": resolved.spec.options });
        let name = resolved.label();
        Ok(
            json!({ "name": name, "spec": spec, "config": config, "changed": changed, "trusted": trusted }),
        )
    };
    runtime.later(context.owner, |promise| async {
        let _ = tokio::task::spawn_blocking(move || promise.settle(install())).await;
    })
}
