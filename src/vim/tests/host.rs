//! The editor together with a host: its commands, its buffers and the clipboard.

use super::*;
use crate::keymap::{Role, Scope};

/// Has a prompt and a read-only log, a motion and an object over `#` lines, and an operator that
/// copies from the log to the prompt.
struct Host {
    editor: Editor,
    prompt: BufferId,
    log: BufferId,
    others: Vec<Effect>,
}

impl Host {
    fn new(log_lines: &[&str]) -> Self {
        let mut editor = editor();
        let roles = [
            ("host.switch", Role::Action),
            ("host.fail", Role::Action),
            ("host.heading", Role::Motion),
            ("host.title", Role::Object),
            ("host.quote", Role::Operator),
        ];
        for (id, role) in roles {
            editor.keymap.commands.register(Command::new(id, id).with_role(role));
        }
        let keys = "[global.'normal,visual,operator']\n'<Tab>' = 'host.switch'\n'!' = 'host.fail'\n']h' = 'host.heading'\ngs = 'host.quote'\n\
                    [global.'visual,operator']\nih = 'host.title'";
        assert_eq!(editor.keymap.load(Layer::Plugin, "host", keys), []);
        let (prompt, log) = (editor.current(), editor.add_buffer(BufferKind::ReadOnly));
        editor.splice_lines(log, 0..1, log_lines);
        editor.focus(log);
        Self { editor, prompt, log, others: Vec::new() }
    }

    fn press(&mut self, keys: &str) {
        Key::sequence(keys).into_iter().for_each(|key| self.editor.feed(Input::Key(key)));
        while let Some(effect) = self.editor.step() {
            match effect {
                Effect::Command(invocation) => self.run(invocation),
                other => self.others.push(other),
            }
        }
    }

    fn run(&mut self, Invocation { id, count, region, .. }: Invocation) {
        let editor = &mut self.editor;
        let (text, line) = (editor.buffer().text().clone(), editor.buffer().cursor().line);
        match &*id {
            "host.switch" => {
                editor.focus(if editor.current() == self.log { self.prompt } else { self.log })
            }
            "host.heading" => {
                let mut headings =
                    (line + 1..text.line_count()).filter(|n| text.line(*n).starts_with('#'));
                if let Some(line) = headings.nth(count.unwrap_or(1) - 1) {
                    editor.answer(Answer::Motion {
                        to: Pos::new(line, 0),
                        reach: Reach::Exclusive,
                        jump: true,
                    });
                }
            }
            "host.title" => editor.answer(Answer::Object {
                start: Pos::new(line, 1),
                end: text.line_end(line),
                reach: Reach::Exact,
            }),
            "host.quote" => {
                let end = editor.get(self.prompt).unwrap().text().end();
                editor.replace(self.prompt, end..end, &region.unwrap().contents(&text).text);
            }
            _ => editor.fail(),
        }
    }

    fn prompt(&self) -> String {
        self.editor.get(self.prompt).unwrap().text().to_string()
    }
}

const LOG: [&str; 6] = ["intro", "#a", "x", "#b", "#c", "#d"];

#[test]
fn the_hosts_motions_objects_and_operators_take_counts_dot_and_visual_mode() {
    let mut host = Host::new(&LOG);
    host.press("]hgsih2]h.jgssggvlgs");
    assert_eq!(host.prompt(), "ac#d\nin");
    host.press("y2]h");
    assert_eq!(host.editor.register('"').unwrap().text, "intro\n#a\nx\n");
}

#[test]
fn a_macro_crosses_buffers_and_ends_where_a_host_command_fails() {
    let mut host = Host::new(&LOG);
    host.press("qa]hlyl<Tab>A<C-r>\",<Esc><Tab>q9@a");
    assert_eq!(host.prompt(), "a,b,c,d,");
    host.press("<Tab>:nmap Q 0x!x<CR>Ql<Tab>:g/#[ab]/normal gsih<CR>");
    assert_eq!((host.prompt(), &host.others[..]), (",b,c,d,ab".to_owned(), &[][..]));
}

#[test]
fn a_read_only_buffer_refuses_edits_and_keeps_positions_on_their_text() {
    let mut host = Host::new(&LOG);
    host.press("xi:d<CR>2jmaj0vl");
    assert_eq!(host.others, [Effect::ReadOnly, Effect::ReadOnly, Effect::ReadOnly]);
    host.editor.splice_lines(host.log, 0..6, &["new", "intro", "#a", "x", "#b", "#c", "#d"]);
    host.editor.splice_lines(host.log, 4..5, &["#b grew", "more"]);
    host.press("y");
    assert_eq!(host.editor.register('"').unwrap().text, "#b");
    assert!(host.editor.buffer().marks().contains(&('a', Pos::new(3, 0))));
}

#[test]
fn a_query_under_an_opaque_overlay_is_edited_on_one_line_and_the_prompt_resumes() {
    let mut editor = editor_on("a|b");
    let (prompt, query) = (editor.current(), editor.add_buffer(BufferKind::OneLine));
    press(&mut editor, ":inoremap x y<CR>i");
    editor.focus(query);
    editor.set_scopes(vec![Scope::opaque("picker")]);
    editor.set_mode(Mode::Insert);
    press(&mut editor, "xz<BS><C-j>");
    send(&mut editor, Input::Paste("1\n2".to_owned()));
    press(&mut editor, "<Esc>yyp");
    assert_eq!(editor.buffer().text().to_string(), "x1 2 x1 2");
    editor.focus(prompt);
    editor.set_scopes(Vec::new());
    press(&mut editor, "x");
    assert_eq!(marked(&editor), "ay|b");
}

#[test]
fn unknown_ex_commands_go_to_the_host() {
    let call = |name: &str, bang, args: &str, range| {
        Effect::Ex(ExCall { name: name.into(), bang, args: args.into(), range })
    };
    let effects = press(
        &mut editor_on("|a\nb"),
        ":q!<CR>:model a/b | c<CR>:%session.new<CR>:set ic guifont=a<CR>",
    );
    let expected = [
        call("q", true, "", None),
        call("model", false, "a/b | c", None),
        call("session.new", false, "", Some(0..2)),
        Effect::Error("unknown option `guifont=a`".to_owned()),
    ];
    assert_eq!(effects, expected);
}

#[test]
fn the_clipboard_is_read_only_when_it_is_put() {
    let mut editor = editor_on("|ab");
    assert_eq!(
        press(&mut editor, "\"+yl"),
        [Effect::SetClipboard { register: '+', text: "a".into() }]
    );
    for (keys, after) in
        [("\"+2p", "aX|Xb"), ("i<C-r>+", "aXX|Xb"), ("<Esc>:put +<CR>", "aXXXb\n|X")]
    {
        Key::sequence(keys).into_iter().for_each(|key| editor.feed(Input::Key(key)));
        assert_eq!(editor.step(), Some(Effect::GetClipboard { register: '+' }));
        editor.set_clipboard('+', "X");
        assert_eq!((editor.step(), marked(&editor)), (None, after.to_owned()));
    }
}

#[test]
fn a_long_macro_lets_the_host_interrupt_it() {
    let mut editor = editor_on("|ab");
    press(&mut editor, "qalhq999999999@");
    editor.feed(Input::Key('a'.into()));
    assert_eq!(editor.step(), Some(Effect::Busy));
    editor.interrupt();
    assert_eq!((editor.step(), editor.mode()), (None, Mode::Normal));
}

#[test]
fn continuations_after_an_operator_offer_lines_motions_and_objects() {
    let mut editor = editor_on("|ab");
    press(&mut editor, "gU");
    let description = |editor: &Editor, key: char| {
        editor.continuations().into_iter().find(|it| it.key == key.into()).unwrap().description
    };
    assert_eq!(
        ['U', 'w', 'i'].map(|key| description(&editor, key)),
        ["This line", "Next word", "inner"]
    );
    press(&mut editor, "i");
    assert_eq!(description(&editor, 'w'), "Word");
    editor.untype_key();
    press(&mut editor, "'");
    assert_eq!(editor.awaits_argument(), Some(Argument::Mark));
}
