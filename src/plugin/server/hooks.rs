//! Runs the hooks of one kind, in the order in which they were added. Each gets tables of its own.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use mlua::{IntoLuaMulti, Table, Value};
use serde::Serialize;
use tokio::time::timeout;

use super::vm::{Callback, Vm};
use crate::engine::extension::{Hook, Invocation, Petition, Returned, Rewrite};
use crate::permission::Verdict;
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::runtime::json;

/// It goes to the model as it is, unlike what a tool gives.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Word {
    Allow,
    Ask,
    Deny,
}

const WORDS: &[(&str, Word)] = &[("allow", Word::Allow), ("ask", Word::Ask), ("deny", Word::Deny)];

/// One hook, about to be called.
pub struct Listener<'v> {
    vm: &'v Vm,
    callback: Callback,
    limit: Duration,
    pub who: String,
}

impl Listener<'_> {
    /// Gives what the hook returned.
    pub async fn call(&self, args: impl IntoLuaMulti) -> anyhow::Result<Args> {
        match timeout(self.limit, self.vm.call(&self.callback, args)).await {
            Ok(returned) => returned.map(Args),
            Err(_) => bail!("its hook took over {} ms", self.limit.as_millis()),
        }
    }

    /// Reports an error of `work` as this hook's.
    pub async fn attempt<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> Result<T, String> {
        work.await.map_err(|error| self.vm.blame(&self.who, &error))
    }

    fn says(&self, what: &str, reason: Option<String>) -> String {
        format!("{} {what}{}", self.who, reason.map(|it| format!(": {it}")).unwrap_or_default())
    }
}

impl Vm {
    pub fn listeners(&self, hook: Hook) -> Vec<Listener<'_>> {
        let listener = |(callback, limit): (Callback, _)| Listener {
            vm: self,
            who: self.who(callback.owner),
            callback,
            limit,
        };
        self.registry.borrow().hooks(hook).into_iter().map(listener).collect()
    }

    pub fn table(&self, value: &impl Serialize) -> anyhow::Result<Table> {
        let value = json::to_lua(&self.runtime.lua, &serde_json::to_value(value)?)?;
        value.as_table().cloned().context("it is no table")
    }

    /// For hooks that are only told. One that fails does not keep the others from hearing.
    pub async fn announce(&self, hook: Hook, news: impl Serialize) {
        for listener in self.listeners(hook) {
            let _ = listener.attempt(async { listener.call(self.table(&news)?).await }).await;
        }
    }

    pub async fn before_tool(&self, mut call: Invocation) -> Result<Option<Rewrite>, String> {
        let mut rewriters = Vec::new();
        for listener in self.listeners(Hook::BeforeTool) {
            let ask = async {
                let (table, given) = (self.table(&call)?, json::decode(&self.runtime, &call.args)?);
                // A number may come back in another form, and that is no change.
                let unchanged = json::encode(&self.runtime, &given)?;
                table.raw_set("args", given)?;
                let mut returned = listener.call(&table).await?;
                if returned.next("result").value == Value::Boolean(false) {
                    return Ok(Err(returned.next("reason").optional(Arg::shown)?));
                }
                let args = super::tools::object(
                    &self.runtime,
                    &Arg::new("call.args", table.raw_get("args")?),
                )?;
                Ok(Ok(Some(args).filter(|args| *args != unchanged)))
            };
            let answer = listener.attempt(ask).await?;
            if let Some(args) = answer.map_err(|why| listener.says("refused this call", why))? {
                call.args = args;
                rewriters.push(listener.who);
            }
        }
        rewriters.dedup();
        Ok((!rewriters.is_empty())
            .then(|| Rewrite { args: call.args, by: rewriters.join(" and ") }))
    }

    pub async fn after_tool(
        &self,
        call: Invocation,
        mut result: Returned,
    ) -> Result<Returned, String> {
        for listener in self.listeners(Hook::AfterTool) {
            let ask = async {
                let table = self.table(&result)?;
                listener.call((self.table(&call)?, &table)).await?;
                let field =
                    |name| anyhow::Ok(Arg::new(format!("result.{name}"), table.raw_get(name)?));
                let output = field("output")?.lossy()?;
                ensure!(output.len() <= MAX_OUTPUT_BYTES, "`result.output` is over 1 MiB");
                let summary = super::tools::summary(&field("summary")?)?;
                Ok(Returned { output, summary, failed: field("failed")?.flag()? })
            };
            result = listener.attempt(ask).await?;
        }
        Ok(result)
    }

    /// The strictest answer holds, so the order of plugins does not matter.
    pub async fn permission(&self, request: Petition) -> Result<Option<Verdict>, String> {
        let mut ruling = None;
        for listener in self.listeners(Hook::Permission) {
            let ask = async {
                let mut returned = listener.call(self.table(&request)?).await?;
                let word = returned.next("the answer").optional(|it| it.choice(WORDS))?;
                Ok((word, returned.next("the reason").optional(Arg::shown)?))
            };
            let failed = |error| format!("denied, since a permission hook failed: {error}");
            ruling = match listener.attempt(ask).await.map_err(failed)? {
                (Some(Word::Deny), why) => {
                    return Ok(Some(Verdict::Deny {
                        reason: listener.says("denies this call", why),
                    }));
                }
                (Some(Word::Ask), why) => Some(Verdict::Ask {
                    reason: listener.says("asks first", why),
                    rules: Vec::new(),
                    advice: format!("it is {} that asks, in every mode", listener.who),
                }),
                (Some(Word::Allow), _) => ruling.or(Some(Verdict::Allow)),
                (None, _) => ruling,
            };
        }
        Ok(ruling)
    }
}
