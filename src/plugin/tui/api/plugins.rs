//! `vireo.plugins`.

use std::path::PathBuf;

use anyhow::{Error, bail, ensure};
use serde_json::json;

use super::{Context, Functions, Reply};
use crate::config;
use crate::package::{self, Install, Installed, Outcome, Spec};
use crate::plugin::runtime::args::Args;
use crate::plugin::runtime::{Answer, Owner, Promise, json};
use crate::plugin::tui::vm::Vm;
use crate::protocol::{Level, PluginRequest};
use crate::ui::PluginOrder;

pub const READING: Functions =
    &[("plugins.list", |it, _| it.vm.runtime.reply_json(it.vm.whole_plugins()))];

pub const CHANGING: Functions = &[
    ("plugins.activate", |it, args| order(it, args, PluginOrder::Enable)),
    ("plugins.add", add),
    ("plugins.deactivate", |it, args| order(it, args, PluginOrder::Disable)),
    ("plugins.install", install),
    ("plugins.reload", |it, args| order(it, args, PluginOrder::Reload)),
];

fn order(context: &mut Context, args: &mut Args, order: PluginOrder) -> Reply {
    let id = args.next("id").string()?;
    let request = context.vm.begin_order(context.ui, order, &id)?;
    outcome(context, request, move |vm, promise| {
        promise.into_iter().for_each(|promise| vm.runtime.await_plugin(&id, promise));
    })
}

/// Waits for the server half, and then with `then` for this one. A caller that cannot wait hears nothing.
fn outcome(
    context: &mut Context,
    request: PluginRequest,
    then: impl FnOnce(&Vm, Option<Promise>) + 'static,
) -> Reply {
    let promise = context.vm.runtime.promise(context.owner).ok();
    let answer = if promise.is_some() { Answer::Later } else { context.reply(())? };
    if context.vm.halves.are_awaited.get() {
        context.vm.halves.ask(context.ui, request, promise, then);
    } else {
        context.vm.halves.ask(context.ui, request, None, |_, _| {});
        then(context.vm, promise);
    }
    Ok(answer)
}

fn add(context: &mut Context, args: &mut Args) -> Reply {
    let runtime = &context.vm.runtime;
    let mut value = json::encode(runtime, &args.next("spec").value)?;
    let caller = match value.as_object_mut().and_then(|fields| fields.remove("scope")) {
        None => context.owner,
        Some(scope) if scope == "user" => Owner::User,
        Some(scope) if scope == "project" => Owner::Project,
        Some(scope) => bail!("`spec.scope` must be \"user\" or \"project\", not {scope}"),
    };
    let (folder, owner) = home_of(context, caller);
    let spec = Spec::from_value(value.clone(), &folder, owner).map_err(Error::msg)?;
    // An init.lua seldom looks at what this returns.
    if matches!(context.owner, Owner::User | Owner::Project)
        && let Some(fault) = runtime.fault_in(spec.clone())
    {
        context.ui.notify(Level::Warning, format!("{fault:#}"));
    }
    runtime.add_plugin(spec.clone(), None);
    let of_project = owner == config::Owner::Project;
    let request = PluginRequest::Add { spec: value, folder, of_project };
    outcome(context, request, |vm, promise| vm.runtime.add_plugin(spec, promise))
}

/// Where a caller's relative paths start, and whose config it counts as.
fn home_of(Context { vm, ui, .. }: &Context, caller: Owner) -> (PathBuf, config::Owner) {
    let (layers, user) = (&vm.runtime.setup.layers, config::Owner::User);
    let own = match (caller, vm.runtime.package_of(caller)) {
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
        let scope = if how.global { "user" } else { "project" };
        let Spec { text, options, .. } = &resolved.spec;
        let spec = json!({ "spec": text, "options": options, "scope": scope });
        let name = resolved.label();
        Ok(
            json!({ "name": name, "spec": spec, "config": config, "changed": changed, "trusted": trusted }),
        )
    };
    runtime.later(context.owner, |promise| async {
        let _ = tokio::task::spawn_blocking(move || promise.settle(install())).await;
    })
}
