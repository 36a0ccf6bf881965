//! The tools, called as a model calls them, on real files, shells and sockets.

mod bash;
mod change;
mod fetch;
mod job;
mod search;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

struct Project {
    context: Context,
    _folder: TempDir,
}

impl Project {
    /// Files whose names start with `secret` may not be shown.
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let context = Context {
            directory: root.join("project"),
            output_folder: root.join("outputs/session"),
            hidden_variables: Vec::new(),
            secrets: Vec::new(),
            stamps: Stamps::default(),
            readable: Arc::new(|_, found| {
                !found.file_name().is_some_and(|name| name.to_string_lossy().starts_with("secret"))
            }),
        };
        fs::create_dir(&context.directory).unwrap();
        let project = Self { context, _folder: folder };
        files.iter().for_each(|(name, text)| project.put(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.context.directory.join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn prepare(&self, tool: &str, arguments: impl ToString) -> Result<Call, ToolError> {
        let call =
            ToolCall { name: tool.into(), arguments: arguments.to_string(), ..ToolCall::default() };
        Toolbox::new(None).unwrap().prepare(&call, &self.context)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<ToolResult, ToolError> {
        run(&self.prepare(tool, arguments)?).await
    }

    async fn output(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.unwrap().output
    }

    async fn error(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.unwrap_err().output
    }
}

/// Runs with a listener that never listens.
async fn run(call: &Call) -> Result<ToolResult, ToolError> {
    let (progress, _unread) = mpsc::channel(1);
    call.run(progress, CancellationToken::new()).await
}

#[test]
fn the_specs_are_small_and_keep_the_fixed_surface() {
    let toolbox = Toolbox::new(None).unwrap();
    let size = serde_json::to_string(toolbox.specs()).unwrap().len();
    assert!(size < 3500, "{size} bytes");
    let required =
        toolbox.specs().iter().map(|it| (it.name.clone(), it.parameters["required"].clone()));
    let expected = json!({
        "read": ["path"], "write": ["path", "content"], "edit": ["path", "old", "new"],
        "bash": ["command"], "grep": ["pattern"], "glob": ["pattern"], "fetch": ["url"],
    });
    assert_eq!(Value::Object(required.collect()), expected);
}

#[test]
fn only_the_named_tools_are_offered() {
    let toolbox = Toolbox::new(Some(&["grep".into(), "read".into(), "read".into()])).unwrap();
    assert_eq!(toolbox.specs().iter().map(|it| &*it.name).collect::<Vec<_>>(), ["read", "grep"]);
    let call = ToolCall { name: "bash".into(), ..ToolCall::default() };
    let error = toolbox.prepare(&call, &Project::new(&[]).context).err().unwrap();
    assert_eq!(error.output, "there is no tool `bash` (the tools are: read, grep)");
    let error = Toolbox::new(Some(&["raed".into()])).err().unwrap();
    assert!(error.to_string().contains("did you mean `read`?"), "{error}");
}

#[test]
fn bad_arguments_say_how_to_call() {
    let project = Project::new(&[]);
    for (arguments, problem) in [
        ("", "`path` is missing"),
        ("null", "`path` is missing"),
        (r#"{"file_path": "a"}"#, "`path` is missing"),
        (r#"{"path": ""}"#, "`path` is empty"),
        (r#"{"path": "a\u0000"}"#, "`path` holds a NUL"),
        (r#"{"path": ["a"]}"#, "`path` must be a string"),
        (r#"{"path": "a", "limit": -1}"#, "`limit` must be a positive number"),
        (r#"{"path": "a", "limit": "NaN"}"#, "`limit` must be a positive number"),
        ("[1]", "The arguments are not a JSON object"),
        (r#"{"path": "a"#, "The arguments were cut off"),
        ("{path: a}", "The arguments are not JSON"),
    ] {
        let error = project.prepare("read", arguments).err().unwrap().output;
        assert!(error.starts_with(problem), "{arguments}: {error}");
        assert!(error.ends_with("of: path, offset (optional), limit (optional)."), "{error}");
    }
}

#[tokio::test]
async fn sloppy_arguments_are_understood() {
    let project = Project::new(&[("a", "one\ntwo\n")]);
    for arguments in [
        json!({ "path": "a", "offset": "2" }),
        json!({ "path": "./a", "offset": 2.0, "limit": null, "why": "to see" }),
        json!({ "path": project.path("a"), "offset": 2, "limit": 0 }),
        json!({ "path": "a", "offset": 2, "limit": 1e30 }),
        json!(r#"{"path": "a", "offset": 2, "limit": ""}"#),
    ] {
        assert_eq!(project.output("read", arguments).await, "2\ttwo");
    }
}

#[test]
fn a_call_says_what_it_would_touch() {
    let project = Project::new(&[]);
    let (read, write) = (|it| Access::Read(project.path(it)), |it| Access::Write(project.path(it)));
    for (tool, arguments, access) in [
        ("read", json!({ "path": "../x" }), read("../x")),
        ("grep", json!({ "pattern": "x" }), read("")),
        ("glob", json!({ "pattern": "../up/**/*.rs" }), read("../up")),
        ("glob", json!({ "pattern": "/elsewhere/*", "path": "src" }), read("/elsewhere")),
        ("write", json!({ "path": "a", "content": "" }), write("a")),
        ("edit", json!({ "path": "a", "old": "x", "new": "" }), write("a")),
        ("bash", json!({ "command": "ls" }), Access::Command("ls".into())),
    ] {
        let call = project.prepare(tool, arguments).unwrap();
        assert_eq!(call.access(), access);
        assert_eq!(call.is_read_only(), ["read", "grep", "glob"].contains(&tool));
    }
}

#[tokio::test]
async fn read_pages_through_a_file() {
    let project = Project::new(&[("a", "\u{feff}one\r\ntwo\r\nthree"), ("empty", "")]);
    let read = async |arguments| {
        let result = project.call("read", arguments).await.unwrap_or_else(Into::into);
        format!("{} | {}", result.summary, result.output)
    };
    assert_eq!(read(json!({ "path": "a" })).await, "3 lines | 1\tone\n2\ttwo\n3\tthree");
    assert_eq!(
        read(json!({ "path": "a", "offset": 2, "limit": 1 })).await,
        "lines 2-2 of 3 | 2\ttwo\n[Showing lines 2-2 of 3. Continue with offset 3.]"
    );
    assert_eq!(
        read(json!({ "path": "a", "offset": 4 })).await,
        "past the end | a has only 3 lines; use a lower offset."
    );
    assert_eq!(read(json!({ "path": "empty" })).await, "empty | [empty is empty.]");

    project.put("wide", format!("{}\n", "é".repeat(1500)).repeat(100));
    let wide = read(json!({ "path": "wide" })).await;
    assert!(wide.starts_with("lines 1-25 of 100 |") && wide.contains("é[... 1000 bytes more]\n"));
}

#[tokio::test]
async fn read_tells_what_is_not_text() {
    let project = Project::new(&[("src/main.rs", ""), ("src/b/c", ""), ("src/secret", "")]);
    project.put("blob", b"\x7fELF\0\0\0");
    project.put("picture.jpg", b"\x89PNG\r\n\x1a\n\0");
    fs::File::create(project.path("huge")).unwrap().set_len(33 << 20).unwrap();
    project.output("bash", json!({ "command": "mkfifo pipe" })).await;
    for (path, error) in [
        ("blob", "blob is binary (7 bytes); inspect it with bash."),
        ("huge", "huge is over the limit of 32 MiB; use grep or bash."),
        ("pipe", "pipe is not a regular file."),
        ("src/mian.rs", "src/mian.rs does not exist; did you mean `main.rs`?"),
        ("src/secrett", "src/secrett does not exist."),
    ] {
        assert_eq!(project.error("read", json!({ "path": path })).await, error);
    }
    assert_eq!(project.output("read", json!({ "path": "src" })).await, "b/\nmain.rs");
    let images = project.call("read", json!({ "path": "picture.jpg" })).await.unwrap().images;
    assert_eq!((&*images[0].media_type, &*images[0].base64), ("image/png", "iVBORw0KGgoA"));
}

#[test]
fn only_old_output_is_pruned() {
    let project = Project::new(&[("a/old", ""), ("a/new", ""), ("b/old", "")]);
    for name in ["a/old", "b/old"] {
        fs::File::open(project.path(name)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    prune_outputs(&project.path(""));
    assert_eq!(["a/old", "a/new", "b"].map(|it| project.path(it).exists()), [false, true, false]);
}
