//! A tool call of an agent's, put together from its updates and told in vireo's own terms.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::edits::{self, Edit, Stage};
use super::{text_of, todos};
use crate::protocol::loose::{items, word};
use crate::protocol::{Access, FileDiff, Todo, ToolCall, ToolResult, ToolStatus};
use crate::text::figures::counted;
use crate::tool::keep_end;

const MAX_OUTPUT_BYTES: usize = 32 * 1024;
const MAX_NAME_CHARS: usize = 64;
const SHELLS: &[&str] = &["sh", "bash", "zsh"];

#[derive(Default)]
pub struct Report {
    directory: PathBuf,
    id: String,
    name: String,
    kind: String,
    title: String,
    pub status: ToolStatus,
    input: Value,
    locations: Vec<PathBuf>,
    edits: Vec<Edit>,
    /// Worked out while the files were still as they had been.
    foreseen: Vec<(PathBuf, FileDiff)>,
    content: String,
    raw_output: Value,
    streamed: String,
    exit_code: Option<i64>,
    /// The terminal of vireo's that it runs in.
    pub terminal: Option<String>,
}

impl Report {
    pub fn new(id: &str, directory: &Path) -> Self {
        Self { id: id.to_owned(), directory: directory.to_owned(), ..Self::default() }
    }

    /// What an update leaves out stays as it was. Gives any live output that is new.
    pub fn update(&mut self, update: &Value) -> String {
        for (key, field) in
            [("name", &mut self.name), ("kind", &mut self.kind), ("title", &mut self.title)]
        {
            update[key].as_str().into_iter().for_each(|text| text.clone_into(field));
        }
        for (key, field) in [("rawInput", &mut self.input), ("rawOutput", &mut self.raw_output)] {
            update
                .get(key)
                .filter(|it| !it.is_null())
                .into_iter()
                .for_each(|it| field.clone_from(it));
        }
        // Later titles tell of the result.
        if self.name.is_empty() {
            self.name.clone_from(&self.title);
        }
        self.status = match word(&update["status"]) {
            "pending" => ToolStatus::Pending,
            "in_progress" => ToolStatus::Running,
            "completed" => ToolStatus::Completed,
            "failed" => ToolStatus::Error,
            _ => self.status,
        };
        if let Some(locations) = update["locations"].as_array() {
            let paths = locations.iter().filter_map(|it| it["path"].as_str());
            self.locations = paths.map(|path| self.directory.join(path)).collect();
        }
        // Codex runs commands itself, and reports on them by a convention that began in Zed.
        let meta = &update["_meta"];
        self.exit_code = meta["terminal_exit"]["exit_code"].as_i64().or(self.exit_code);
        let pieces = ["terminal_output", "terminal_output_delta"].map(|it| word(&meta[it]["data"]));
        let mut live = pieces.concat();
        self.streamed += &live;
        keep_end(&mut self.streamed, MAX_OUTPUT_BYTES);
        if let Some(content) = update["content"].as_array() {
            let before = self.replace_content(content);
            let more = self.content.strip_prefix(&before);
            live += more.filter(|_| self.status == ToolStatus::Running).unwrap_or_default();
        }
        live
    }

    /// Gives the text that it had.
    fn replace_content(&mut self, content: &[Value]) -> String {
        let edits: Vec<_> =
            content.iter().filter_map(|it| Edit::read(it, &self.directory)).collect();
        if !edits.is_empty() {
            self.edits = edits;
        }
        let terminal = content.iter().find_map(|it| it["terminalId"].as_str());
        self.terminal = terminal.map(str::to_owned).or(self.terminal.take());
        let texts = content.iter().filter_map(|it| it.get("content")).map(text_of);
        let text = unfenced(&texts.collect::<Vec<_>>().join("\n")).to_owned();
        std::mem::replace(&mut self.content, text)
    }

    /// What it would do, each with the name of the tool of vireo's that does that.
    pub fn accesses(&self) -> (String, Vec<Access>) {
        let named = ["file_path", "filePath", "path"].iter().find_map(|it| self.input[it].as_str());
        let edited = self.edits.iter().map(|edit| edit.path.clone());
        let mut paths: Vec<_> = self.locations.iter().cloned().chain(edited).collect();
        paths.extend(named.map(|path| self.directory.join(path)));
        paths.sort();
        paths.dedup();
        let known = match (self.kind.as_str(), command_line(&self.input, &self.directory)) {
            ("execute" | "read" | "search", Some(line)) => ("bash", vec![Access::Command(line)]),
            ("execute", None) => ("bash", vec![Access::Command(self.title.clone())]),
            ("read", _) => ("read", paths.into_iter().map(Access::Read).collect()),
            ("search", _) => {
                paths.extend(paths.is_empty().then(|| self.directory.clone()));
                ("grep", paths.into_iter().map(Access::Read).collect())
            }
            ("edit" | "delete" | "move", _) => {
                ("edit", paths.into_iter().map(Access::Write).collect())
            }
            ("fetch", _) => (
                "fetch",
                Vec::from_iter(self.input["url"].as_str().map(|it| Access::Fetch(it.into()))),
            ),
            _ => ("", Vec::new()),
        };
        if !known.1.is_empty() {
            return (known.0.to_owned(), known.1);
        }
        let input =
            self.input.as_object().filter(|it| !it.is_empty() && self.kind != "switch_mode");
        let details = input.map_or_else(|| self.content.clone(), |_| self.input.to_string());
        let arguments = format!("{}\n{details}", self.title).trim().to_owned();
        (self.own_name(), vec![Access::Tool { arguments, read_only: false }])
    }

    /// Fit for a permission rule, and for any provider that is later shown the call.
    fn own_name(&self) -> String {
        let name = [&self.name, &self.kind].into_iter().find(|it| !it.is_empty());
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        name.map_or("tool", String::as_str).chars().map(plain).take(MAX_NAME_CHARS).collect()
    }

    /// With the agent's own arguments, and the one that vireo shows as the subject.
    pub fn call(&self) -> ToolCall {
        let (name, accesses) = self.accesses();
        let mut arguments = self.input.as_object().cloned().unwrap_or_default();
        let subject = match accesses.into_iter().next() {
            Some(Access::Command(line)) => Some(("command", line)),
            Some(Access::Read(path) | Access::Write(path)) => {
                let short = path.strip_prefix(&self.directory).unwrap_or(&path);
                Some(("path", short.display().to_string()))
            }
            _ => (self.title != name).then(|| ("description", self.title.clone())),
        };
        let subject = subject.filter(|(_, text)| !text.is_empty());
        arguments.extend(subject.map(|(key, text)| (key.to_owned(), text.into())));
        let arguments = Value::from(arguments).to_string();
        ToolCall { id: self.id.clone(), name, arguments, ..ToolCall::default() }
    }

    /// The changes that it is about to make, by file.
    pub fn foresee(&mut self) -> Vec<(PathBuf, FileDiff)> {
        let replaces_all = self.input["replace_all"] == true || self.input["replaceAll"] == true;
        self.foreseen = edits::diffs(&self.edits, Stage::Before { replaces_all }, &self.directory);
        self.foreseen.clone()
    }

    /// The changes that it has made.
    pub fn diffs(&self) -> Vec<FileDiff> {
        let diffs = match (self.status, self.foreseen.is_empty()) {
            (ToolStatus::Completed, false) => self.foreseen.clone(),
            (ToolStatus::Completed, true) => {
                edits::diffs(&self.edits, Stage::After, &self.directory)
            }
            _ => Vec::new(),
        };
        diffs.into_iter().map(|(_, diff)| diff).collect()
    }

    /// opencode keeps its plan with a tool, and sends none.
    pub fn todos(&self) -> Option<Vec<Todo>> {
        (self.name == "todowrite" && self.status == ToolStatus::Completed)
            .then(|| todos(&self.input["todos"]))
    }

    /// `shown` is what its terminal shows.
    pub fn result(&self, shown: &str) -> (ToolStatus, ToolResult) {
        let raw = &self.raw_output;
        let texts = [shown, &self.streamed, word(raw), &self.content, word(&raw["output"])];
        let mut output = texts.into_iter().find(|it| !it.is_empty()).unwrap_or_default().to_owned();
        let (lines, bytes) = (output.lines().count(), output.len());
        keep_end(&mut output, MAX_OUTPUT_BYTES);
        if output.len() < bytes {
            output.insert_str(0, &format!("[{} bytes left out]\n", bytes - output.len()));
        }
        let codes = [&raw["exit_code"], &raw["metadata"]["exit"]].map(Value::as_i64);
        let (status, summary) = match (self.exit_code.or(codes[0]).or(codes[1]), self.status) {
            (Some(code), _) if code != 0 => (ToolStatus::Error, format!("exit {code}")),
            (_, ToolStatus::Error) => (ToolStatus::Error, String::new()),
            _ if lines == 0 => (ToolStatus::Completed, "done".to_owned()),
            _ => (ToolStatus::Completed, counted(lines, "line")),
        };
        (status, ToolResult::new(output, summary))
    }
}

/// The `command`, `args` and `cwd` of a call or a terminal, as one line for a shell in `directory`.
pub fn command_line(input: &Value, directory: &Path) -> Option<String> {
    let command = &input["command"];
    let words = command.as_str().into_iter().chain(items(command).iter().map(word));
    let words: Vec<_> = words.chain(items(&input["args"]).iter().map(word)).collect();
    let is_shell =
        |it: &str| SHELLS.contains(&it.trim_start_matches("/usr").trim_start_matches("/bin/"));
    let line = match words[..] {
        [] => return None,
        [line] if command.is_string() => line.to_owned(),
        [shell, "-c" | "-lc", line] if is_shell(shell) => line.to_owned(),
        _ => shlex::try_join(words.iter().copied()).ok()?,
    };
    let folder = input["cwd"].as_str().or(input["workdir"].as_str());
    Some(match folder.filter(|folder| directory.join(folder) != directory) {
        Some(folder) => format!("cd {} || exit; {line}", shlex::try_quote(folder).ok()?),
        None => line,
    })
}

/// Agents dress output as Markdown for editors.
fn unfenced(text: &str) -> &str {
    let inside = text.split_once('\n').and_then(|(first, rest)| {
        let fence = &first[..first.len() - first.trim_start_matches('`').len()];
        rest.trim_end().strip_suffix(fence).filter(|it| fence.len() >= 3 && !it.contains(fence))
    });
    inside.unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn report(updates: &[Value]) -> (Report, String) {
        let mut report = Report::new("1", Path::new("/p"));
        let live = updates.iter().map(|update| report.update(update)).collect();
        (report, live)
    }

    #[test]
    fn a_call_is_judged_as_what_it_does() {
        let command = |line: &str| ("bash", vec![Access::Command(line.into())]);
        let run = |input| json!({ "kind": "execute", "title": "Run", "rawInput": input });
        let moved = json!({ "kind": "move", "locations": [{ "path": "b" }, { "path": "/a" }] });
        let other =
            Access::Tool { arguments: "a *b*\n{\"command\":\"ls\"}".into(), read_only: false };
        for (update, (name, accesses)) in [
            (run(json!({ "command": "ls; pwd", "cwd": "/p" })), command("ls; pwd")),
            (run(json!({ "command": ["/bin/bash", "-lc", "ls | wc"] })), command("ls | wc")),
            (run(json!({ "command": "./bash", "args": ["-c", "ls"] })), command("./bash -c ls")),
            (run(json!({ "command": "rm", "args": ["a;b"] })), command("rm 'a;b'")),
            (run(json!({ "command": "ls", "cwd": "/a b" })), command("cd '/a b' || exit; ls")),
            (json!({ "kind": "read", "rawInput": { "command": "cat a" } }), command("cat a")),
            (json!({ "kind": "search" }), ("grep", vec![Access::Read("/p".into())])),
            (moved, ("edit", vec![Access::Write("/a".into()), Access::Write("/p/b".into())])),
            (json!({ "title": "a *b*", "rawInput": { "command": "ls" } }), ("a__b_", vec![other])),
        ] {
            assert_eq!(report(&[update]).0.accesses(), (name.to_owned(), accesses));
        }
    }

    #[test]
    fn output_is_the_same_however_it_was_sent() {
        let text = |status: &str, text: &str| {
            let block = json!({ "type": "content", "content": { "type": "text", "text": text } });
            json!({ "status": status, "content": [block] })
        };
        let piece = |data: &str| json!({ "_meta": { "terminal_output_delta": { "data": data } } });
        for updates in [
            [
                text("in_progress", "a\n"),
                text("in_progress", "a\nb\n"),
                json!({ "status": "completed" }),
            ],
            [piece("a\n"), text("pending", "Lists"), piece("b\n")],
            [json!(7), text("in_progress", "```console\na\nb\n```"), json!({ "content": null })],
        ] {
            let (report, live) = report(&updates);
            assert_eq!(live, "a\nb\n");
            assert_eq!(report.result("").1, ToolResult::new("a\nb\n", "2 lines"));
        }
    }
}
