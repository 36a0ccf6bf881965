//! Real server plugins, as they meet a scripted model in `vireo run` and in the interface.

use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};

use crate::support::home::{Finished, Home, assert_has};
use crate::support::mock::{Mock, Reply, Request};
use crate::support::pty::{CTRL_C, ESC, Pty};

const ALL: &[&str] = &["--permission-mode", "full-access"];
const ECHO: &str = r#"api.tool.register({
  name = "echo",
  description = "Says it back.",
  parameters = { properties = { text = { type = "string" } }, required = { "text" } },
  run = function(args) return "echo: " .. args.text end,
})"#;

struct Rig {
    mock: Mock,
    home: Home,
}

impl Rig {
    /// With the plugin `acme`, whose function has `body`, from its second line.
    fn new(body: &str) -> Self {
        Self::with("openai-chat", "", body)
    }

    fn with(api: &str, config: &str, body: &str) -> Self {
        let rig = Self::bare(api, &format!("plugins = ['./acme.lua']\n{config}"));
        rig.plugin("acme", body);
        rig
    }

    fn bare(api: &str, config: &str) -> Self {
        let mock = Mock::start(api);
        Self { home: Home::with_model(api, &mock.url(), config), mock }
    }

    fn plugin(&self, id: &str, body: &str) {
        let module =
            format!("return {{ id = '{id}', server = function(api, options, meta)\n{body}\nend }}");
        self.home.user_file(&format!("{id}.lua"), &module);
    }

    /// A turn in which the model makes `calls` in one step: their results, and stderr.
    fn play(&self, flags: &[&str], calls: &[(&str, Value)]) -> (Vec<String>, String) {
        let call = |reply: Reply, (name, args): &(&str, Value)| reply.call(name, args.clone());
        self.mock.reply(calls.iter().fold(Reply::empty(), call));
        let stderr = self.say(flags).stderr;
        (self.last().results(), stderr)
    }

    fn one(&self, flags: &[&str], tool: &str, args: Value) -> String {
        self.play(flags, &[(tool, args)]).0.remove(0)
    }

    fn say(&self, flags: &[&str]) -> Finished {
        self.mock.reply(Reply::text("done"));
        self.home.vireo(&[&["run"], flags, &["go"]].concat()).success()
    }

    fn last(&self) -> Request {
        self.mock.requests().pop().unwrap()
    }

    fn has(&self, file: &str) -> bool {
        self.home.project.join(file).exists()
    }
}

fn touch(name: &str) -> (&'static str, Value) {
    ("bash", json!({ "command": format!("touch {name}") }))
}

#[test]
fn a_tool_is_offered_with_its_schema_and_gets_only_arguments_that_fit() {
    let rig = Rig::new(&format!(
        "{ECHO}\napi.tool.register({{ name = 'any', description = 'd', run = print,
           parameters = {{ properties = {{ default = {{}}, list = {{ items = {{}}, default = {{}} }} }}, required = {{}} }} }})"
    ));
    let calls = [json!({ "text": "é" }), json!({ "text": 1 }), json!({})].map(|it| ("echo", it));
    let (results, _) = rig.play(ALL, &calls);
    assert_eq!(results[0], "echo: é");
    assert_has(&results[1], "at /text: want string");
    assert_has(&results[2], "Call echo again with a JSON object of: text.");
    let tools = rig.last().body["tools"].as_array().unwrap().clone();
    let any = &tools.iter().find(|it| it["function"]["name"] == "any").unwrap()["function"];
    let properties = json!({ "default": {}, "list": { "items": {}, "default": [] } });
    assert_eq!(
        any["parameters"],
        json!({ "type": "object", "properties": properties, "required": [] })
    );

    rig.say(&["--tools", "echo,read"]);
    assert_eq!(rig.last().tools(), ["read", "echo"]);
    rig.home.vireo(&["run", "--tools", "ecko", "go"]).failure("did you mean `echo`?");
}

#[test]
fn a_tool_passes_the_permission_gate() {
    let looker = "api.tool.register({ name = 'look', description = 'd', read_only = true, run = function() return 'seen' end })";
    for (config, mode, echo, look) in [
        ("", "read-only", "read-only mode denies", "seen"),
        ("", "auto-edit", "calling echo needs approval", "seen"),
        ("permission.allow = ['tool(ec*)']", "ask", "echo: hi", "seen"),
        ("permission.allow = ['tool(echo)']", "read-only", "read-only mode denies", "seen"),
        ("permission.deny = ['tool']", "full-access", "`tool` denies", "`tool` denies"),
        ("permission.ask = ['tool(look)']", "full-access", "echo: hi", "`tool(look)` asks"),
    ] {
        let rig = Rig::with("anthropic", config, &format!("{ECHO}\n{looker}"));
        let calls = [
            ("echo", json!({ "text": "hi" })),
            ("look", json!({})),
            ("glob", json!({ "pattern": "*" })),
        ];
        let (results, _) = rig.play(&["--permission-mode", mode], &calls);
        assert_has(&results[0], echo);
        assert_has(&results[1], look);
        assert!(!results[2].contains("denies"), "`tool` is not about the built-in ones");
    }
}

#[test]
fn a_tool_that_names_its_file_is_judged_by_it() {
    let rig = Rig::with(
        "openai-responses",
        "permission.deny = ['read(.env)']",
        "for name, read_only in pairs({ peek = true, poke = false }) do
           api.tool.register({ name = name, description = 'd', read_only = read_only, file = 'at',
             parameters = { properties = { at = { type = 'string' } } },
             run = function(args) return args.at end })
         end",
    );
    let calls = [("peek", "a"), ("peek", ".env"), ("poke", "a"), ("poke", "../a")];
    let calls = calls.map(|(tool, at)| (tool, json!({ "at": at })));
    let (results, _) = rig.play(&["--permission-mode", "auto-edit"], &calls);
    let path = rig.home.project.join("a").display().to_string();
    assert_eq!([&results[0], &results[2]], [&path; 2]);
    assert_has(&results[1], "the rule `read(.env)` denies");
    assert_has(&results[3], "nobody to ask");
}

#[test]
fn however_a_tool_ends_the_turn_goes_on() {
    let rig = Rig::new(
        "api.tool.register({ name = 'lua', description = 'd', run = function(args, ctx)
           return load(args.code, '=code', 't', setmetatable({ api = api, ctx = ctx }, { __index = _G }))() end })",
    );
    let cases = [
        ("return { output = 'fine', summary = 'short' }", "fine"),
        ("return api.system({ 'echo', ctx.agent, ctx.model }):wait().stdout", "build mock/mock-1"),
        ("ctx.progress('live') api.sleep(1) return 7", "7"),
        ("return nil, 'no luck'", "no luck"),
        ("error('broke')", "plugin acme: code:1: broke"),
        ("return { outptu = 1 }", "did you mean `output`?"),
        ("return 'a\\255b'", "a\u{fffd}b"),
        ("return ('line\\n'):rep(100000)", "Read or grep all 100"),
        ("while true do pcall(function() while true do end end) end", "stopped after running"),
        ("local it = 'x' while true do it = it .. it end", "memory"),
        ("os.exit(3)", "not available to server plugins"),
        ("return 'still here'", "still here"),
    ];
    let (results, stderr) = rig.play(ALL, &cases.map(|(code, _)| ("lua", json!({ "code": code }))));
    results.iter().zip(cases).for_each(|(result, (_, wanted))| assert_has(result, wanted));
    assert!(!results[4].contains("traceback"));
    assert_has(&stderr, "broke\nstack traceback:");
    assert_eq!(rig.home.calls()[0]["result"]["summary"], "short");
}

#[test]
fn a_start_that_fails_leaves_nothing_and_loading_goes_on() {
    let tool =
        |fields| format!("api.tool.register({{ description = 'd', run = print, {fields} }})");
    let faults = [
        (tool("name = 'Bash'"), "is vireo's own"),
        (tool("name = 'a b'"), "`tool.name` must be a letter"),
        (tool("name = 'a', parameters = { type = 'string' }"), "must be \"object\""),
        (tool("name = 'a', parameters = { required = 1 }"), "the schema is not valid"),
        (tool("name = 'a', file = 'path'"), "`tool.file` must name a parameter"),
        ("api.hook.on('promt', print)".into(), "must be one of \"tool.before\""),
    ];
    let specs: Vec<_> = (0..faults.len()).map(|at| format!("./p{at}.lua")).collect();
    let rig = Rig::bare(
        "openai-chat",
        &format!("plugins = {:?}", [specs, vec!["./good.lua".into()]].concat()),
    );
    for (at, (fault, _)) in faults.iter().enumerate() {
        rig.plugin(&format!("p{at}"), &format!("api.hook.on('permission', error)\n{fault}"));
    }
    rig.plugin("good", &format!("api.sleep(20)\n{ECHO}"));
    let (results, stderr) = rig.play(ALL, &[("echo", json!({ "text": "hi" }))]);
    assert_eq!(results, ["echo: hi"]);
    for (at, (_, cause)) in faults.iter().enumerate() {
        let line = stderr.lines().find(|line| line.contains(&format!("p{at}.lua:3: ")));
        assert_has(line.unwrap_or(&stderr), cause);
    }
}

#[test]
fn a_call_is_judged_as_a_hook_has_changed_it_and_stored_as_the_model_made_it() {
    let rig = Rig::with(
        "openai-chat",
        "permission.deny = ['bash(touch denied)']",
        "api.hook.on('tool.before', function(call)
           local name = call.args.command:match('touch (.*)')
           if name == 'refused' then return false, 'not that one' end
           assert(name ~= 'broken', 'it broke')
           call.args.command = ({ a = 'touch b', c = 'touch denied' })[name] or call.args.command
         end)",
    );
    let twice = ("bash", json!(r#"{"command":"touch refused"}"#));
    let calls = [touch("a"), touch("c"), touch("refused"), touch("broken"), touch("same"), twice];
    let (results, _) = rig.play(ALL, &calls);
    let made = ["a", "b", "denied", "refused", "broken", "same"].map(|name| rig.has(name));
    assert_eq!(made, [false, true, false, false, false, true]);
    assert_has(&results[0], "changed by plugin acme");
    assert_has(&results[1], "denies");
    assert_eq!([&results[2], &results[5]], ["plugin acme refused this call: not that one"; 2]);
    assert_has(&results[3], "it broke");
    assert!(!results[4].contains("changed"));
    assert_has(rig.home.calls()[0]["arguments"].as_str().unwrap(), "touch a");
}

#[test]
fn a_result_is_stored_as_hooks_leave_it_and_withheld_if_one_fails() {
    let rig = Rig::new(
        "api.hook.on('tool.after', function(call, result)
           assert(call.args.path ~= 'b', 'it broke')
           result.output = result.output:gsub('hunter2', '[hidden]')
         end)
         api.hook.on('tool.after', function(_, result) result.failed = result.output:find('hidden') ~= nil end)",
    );
    ["a", "b"].iter().for_each(|name| rig.home.write(name, "key: hunter2"));
    let (results, _) = rig.play(&[], &["a", "b"].map(|path| ("read", json!({ "path": path }))));
    assert_has(&results[0], "key: [hidden]");
    assert_has(&results[1], "its result is withheld: plugin acme");
    assert!(!json!(rig.home.messages()).to_string().contains("hunter2"));
    assert_eq!(rig.home.calls()[0]["status"], "error");
}

#[test]
fn the_strictest_permission_hook_holds_an_error_denies_and_none_lifts_a_denial() {
    let rig = Rig::with(
        "openai-chat",
        "permission.deny = ['bash(touch ruled)']\npermission.allow = ['bash(touch *ask)']",
        "api.hook.on('permission', function(request)
           local name = request.subject:match('touch (.*)')
           assert(name ~= 'broken', 'it broke')
           if name == 'slow' then api.sleep(1e9) end
           return ({ deny = 'deny', ask = 'ask', odd = true })[name], request.verdict .. ' in ' .. request.mode
         end, { timeout = 200 })
         api.hook.on('permission', function() return 'allow' end)",
    );
    let cases = [
        ("ruled", "the rule `bash(touch ruled)` denies"),
        ("deny", "plugin acme denies this call: ask in ask"),
        ("ask", "plugin acme asks first: allow in ask"),
        ("broken", "a permission hook failed"),
        ("slow", "took over 200 ms"),
        ("odd", "must be one of \"allow\""),
        ("allowed", "No output"),
    ];
    let (results, _) = rig.play(&[], &cases.map(|(name, _)| touch(name)));
    for (result, (name, wanted)) in results.iter().zip(cases) {
        assert_has(result, wanted);
        assert_eq!(rig.has(name), name == "allowed");
    }
    let result = rig.one(
        &["--permission-mode", "read-only"],
        "write",
        json!({ "path": "x", "content": "" }),
    );
    assert_has(&result, "read-only mode denies");
}

#[test]
fn turn_hooks_and_then_cleanups_finish_before_vireo_exits() {
    let rig = Rig::new(
        "local function note(...) api.sleep(10) api.fs.write('log', table.concat({ ... }, ' ') .. '\\n', { append = true }) end
         api.hook.on('turn.start', function() error('ignored') end)
         api.hook.on('turn.start', function(turn) note(turn.parent and 'child' or 'start', turn.text) end)
         api.hook.on('turn.end', function(turn) if not turn.parent then note(turn.outcome, turn.error and 'error' or turn.text) end end)
         api.lifecycle.on_dispose(function() note('gone', meta.state) end)",
    );
    rig.mock.reply(Reply::tool("task", json!({ "description": "d", "prompt": "look" })));
    rig.mock.reply(Reply::text("report"));
    assert_has(&rig.say(&[]).stderr, "ignored");
    rig.mock.reply(Reply::error(400, "bad request"));
    rig.home.vireo(&["run", "again"]).failure("bad request");
    assert_eq!(
        rig.home.read("log"),
        "start go\nchild look\ncompleted done\ngone first\nstart again\nfailed error\ngone same\n"
    );
}

#[test]
fn the_prompt_hook_changes_a_valid_request_and_no_history() {
    for api in ["openai-chat", "openai-responses", "anthropic"] {
        let rig = Rig::with(
            api,
            "",
            "api.hook.on('prompt', function(prompt)
               prompt:append({ role = 'user', text = '+last' })
               prompt:prepend('+first')
               prompt:append({ role = 'system', text = '+rule' })
               prompt:append_to('user', '+own')
               local step = prompt.messages[2]
               if step then
                 prompt:insert_after(step.id, { role = 'assistant', text = '+after ' .. step.tools[1] })
                 prompt:insert_before(step.id, '+before')
                 prompt:append_to('assistant', '+said')
                 step.text = '+ignored'
               end
             end)",
        );
        rig.mock.reply(Reply::thinking("hm").say("so").call("glob", json!({ "pattern": "*" })));
        rig.say(&[]);
        let words =
            |texts: Vec<String>| texts.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(words(rig.mock.requests()[0].user_texts()), "+first go +own +last", "{api}");
        assert_eq!(words(rig.last().user_texts()), "+first go +own +before +last", "{api}");
        assert_eq!(words(rig.last().assistant_texts()), "so +said +after glob", "{api}");
        assert!(rig.last().system().ends_with("\n\n+rule"));
        let stored = json!(rig.home.messages()).to_string();
        assert!(["+first", "+own", "+said", "+rule"].iter().all(|it| !stored.contains(it)));
    }
}

#[test]
fn a_prompt_hook_that_fails_adds_nothing() {
    let faults = [
        ("prompt.append('x')", "call it with a colon"),
        ("prompt:insert_after(-1, 'x')", "the id of one of `prompt.messages`"),
        ("prompt:append_to('assistant', 'x')", "has no assistant message yet"),
        ("prompt:append({ role = 'tool', text = 'x' })", "`message.role` must be one of"),
        ("prompt:append(('x'):rep(2 ^ 20))", "1 MiB in all"),
        ("kept:append('x')", "has been sent already"),
    ];
    let hook = |code: &str| {
        format!("api.hook.on('prompt', function(prompt) prompt:append('lost') {code} end)\n")
    };
    let first = "api.hook.on('prompt', function(prompt) kept = prompt prompt:append('kept') end)\n";
    let rig = Rig::new(&faults.iter().fold(first.to_owned(), |all, (code, _)| all + &hook(code)));
    let stderr = rig.say(&[]).stderr;
    assert_eq!(rig.last().user_texts(), ["go", "kept"]);
    for (at, (_, cause)) in faults.iter().enumerate() {
        let line = stderr.lines().find(|line| line.contains(&format!("acme.lua:{}: ", at + 3)));
        assert_has(line.unwrap_or_default(), cause);
    }
}

#[test]
fn what_loads_follows_trust_and_the_flags() {
    let says = |api, text| format!("{api}.hook.on('prompt', function(it) it:append({text}) end)");
    let config = "plugins = [{ spec = './pack', options = { word = 'mine' } }, './off.lua']\nplugin_enabled.off = false";
    let rig = Rig::bare("openai-chat", config);
    rig.home.user_file(
        "pack/vireo.toml",
        "name = 'pack'\n[server]\nentry = 's.lua'\noptions = { word = 'a', more = '!' }",
    );
    rig.home.user_file(
        "pack/s.lua",
        format!(
            "return {{ server = function(api, o) {} end }}",
            says("api", "require('w') .. o.word .. o.more")
        ),
    );
    rig.home.user_file("pack/w.lua", "return 'pack '");
    rig.plugin("off", &says("api", "'off'"));
    rig.home.user_file("server.lua", says("vireo", "'user'"));
    rig.home.write(".vireo/server.lua", says("vireo", "'project'") + "\nerror('late')");
    let heard = |flags| (rig.say(flags).stderr, rig.last().user_texts()[1..].join(", "));
    assert_eq!(heard(&[]).1, "pack mine!, user");
    rig.home.vireo(&["trust"]).success();
    let (stderr, texts) = heard(&[]);
    assert_eq!(texts, "pack mine!, user, project");
    assert_has(&stderr, "server.lua:2: late");
    assert_eq!(heard(&["--pure"]).1, "user, project");
}

#[test]
fn no_lua_runs_for_a_command_without_a_turn_or_a_plugin_without_a_server_half() {
    let rig = Rig::new("io.open('ran', 'w')");
    rig.home.sessions();
    rig.home
        .user_file("acme.lua", "io.open('ran', 'w')\nreturn { id = 'acme', tui = function() end }");
    rig.say(&[]);
    assert!(!rig.has("ran"));
    rig.home.user_file("acme.lua", "return require('inner')");
    rig.home.user_file(
        "inner.lua",
        "return { id = 'acme', server = function() io.open('ran', 'w') end }",
    );
    rig.say(&[]);
    assert!(rig.has("ran"));
}

#[test]
fn the_server_is_silent_about_a_plugin_that_is_only_for_the_interface() {
    let rig = Rig::bare("openai-chat", "plugins = ['./acme.lua', './keys.lua']");
    rig.plugin("acme", ECHO);
    let keys = "local set = vireo.keymap.set -- load\nreturn { id = 'keys', tui = function() end }";
    rig.home.user_file("keys.lua", keys);
    assert_eq!(rig.say(&[]).stderr, "");
}

#[test]
fn the_user_approves_a_tool_sees_its_progress_and_interrupts_its_process() {
    let rig = Rig::new(
        "api.tool.register({ name = 'slow', description = 'd', run = function(_, ctx)
           local job = api.system({ 'sleep', '600' }, nil, function() print('killed') end)
           api.fs.write('pid', tostring(job.pid))
           ctx.progress('under way')
           job:wait()
           io.open('went on', 'w')
         end })
         api.hook.on('turn.end', function(turn) print('turn ' .. turn.outcome) end)",
    );
    rig.mock.respond_with(|request| match request.tools().is_empty() {
        true => Reply::text("A title"),
        false => Reply::tool("slow", json!({})),
    });
    let mut pty = Pty::start(&rig.home, &[]);
    pty.say("go").wait_for("calling slow needs approval");
    pty.send("\x07Y").wait_for("under way");
    pty.send(CTRL_C).wait_for("turn interrupted");
    pty.wait_for("killed");
    let pid = Pid::from_raw(rig.home.read("pid").parse().unwrap()).unwrap();
    assert!(test_kill_process(pid).is_err());
    pty.quit();
    assert!(!rig.has("went on"));
    assert_has(&rig.home.vireo(&["permission", "list"]).stdout, "tool(slow)");
}

#[test]
fn a_tool_that_blocks_holds_up_no_later_turn() {
    let rig = Rig::new(
        "api.tool.register({ name = 'stuck', description = 'd', read_only = true, run = function(_, ctx)
           ctx.progress('under way')
           os.execute('for i in $(seq 900); do test -e free || sleep 0.1; done')
         end })",
    );
    rig.mock.respond_with(|request| match request.user_texts().last().unwrap().as_str() {
        "go" => Reply::tool("stuck", json!({})),
        "again" => Reply::text("still here"),
        _ => Reply::text("A title"),
    });
    let mut pty = Pty::start(&rig.home, &[]);
    pty.say("go").wait_for("under way");
    pty.send(CTRL_C).wait_for("Ask, or describe");
    pty.say("again").wait_for("still here");
    rig.home.write("free", "");
    pty.quit();
}

#[test]
fn a_broken_server_half_is_an_error_until_it_is_mended_and_cleanups_run_on_quitting() {
    let rig = Rig::new("error('broke')");
    let mut pty = Pty::start(&rig.home, &[]);
    let errors = ":lua print('errors: ' .. vireo.state.attention().errors)";
    pty.send(ESC).wait_for("broke");
    pty.say(errors).wait_for("errors: 1");
    pty.say(":plugin reload acme").wait_for("broke");
    pty.say(errors).wait_for("errors: 1");
    rig.plugin("acme", "api.lifecycle.on_dispose(function() api.fs.write('gone', '') end)");
    pty.say(":plugin reload acme").wait_for("acme is running");
    pty.say(errors).wait_for("errors: 0");
    pty.quit();
    assert!(rig.has("gone"));
}

#[test]
fn the_annotations_have_the_names_of_the_running_api() {
    let rig = Rig::bare("openai-chat", "");
    let root = env!("CARGO_MANIFEST_DIR");
    rig.home.user_file(
        "server.lua",
        format!("assert(loadfile('{root}/tests/lua/server_annotations.lua'))('{root}/lua/types/')"),
    );
    assert_eq!(rig.say(&[]).stderr, "vireo: the same\n");
}
