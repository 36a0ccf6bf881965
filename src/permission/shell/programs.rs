//! What a simple command runs: its assignments, its program, and the commands that some programs
//! run in their turn.

use std::rc::Rc;

use super::walk::{Folders, Outcome, Walker};
use super::{Hidden, Need, Part, Piece, Run, Word, excerpt};
use crate::permission::path_pattern::without_dots;

/// Variables that change how a program reports, never what runs.
const HARMLESS: &[&str] = &[
    "CARGO_TERM_COLOR",
    "CI",
    "COLUMNS",
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TERM",
    "TZ",
];

/// Reserved words, which are taken for a program only where the grammar has gone wrong.
const RESERVED: &[&str] = &[
    "!", "{", "}", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function",
    "if", "select", "then", "until", "while",
];

const POSIX_SHELLS: &[&str] = &["sh", "bash", "dash"];
const OTHER_SHELLS: &[&str] = &["zsh", "ksh", "ash", "fish"];

/// A program that runs the rest of its arguments as a command.
struct Wrapper {
    name: &'static str,
    /// Its options, a space apart. One that takes a value ends with `=`.
    options: &'static str,
    /// Arguments of its own between the options and the command.
    operands: usize,
    /// Whether it gives the command no powers that it would lack alone.
    neutral: bool,
}

const WRAPPERS: &[Wrapper] = &[
    neutral("builtin", ""),
    neutral("command", "-p"),
    neutral("env", "-i - --ignore-environment -u= --unset="),
    neutral("exec", "-c -l"),
    neutral("nice", "-n= --adjustment="),
    neutral("nohup", ""),
    neutral("stdbuf", "-i= -o= -e="),
    neutral("time", "-p -v -f="),
    Wrapper {
        operands: 1,
        ..neutral("timeout", "-v --foreground --preserve-status -k= -s= --kill-after= --signal=")
    },
    neutral(
        "xargs",
        "-0 -r -t -x --null --no-run-if-empty -d= -n= -s= -I= -L= -P= --max-args= --max-procs=",
    ),
    Wrapper { neutral: false, ..neutral("busybox", "") },
    Wrapper { neutral: false, ..neutral("doas", "-n -u=") },
    Wrapper { neutral: false, ..neutral("setsid", "-f -w") },
    Wrapper { neutral: false, ..neutral("sudo", "-n -E -H -k -S -u= -g= --user= --group=") },
];

const fn neutral(name: &'static str, options: &'static str) -> Wrapper {
    Wrapper { name, options, operands: 0, neutral: true }
}

impl Wrapper {
    /// Where the wrapped command starts. `None` if an option is unknown or not literal.
    fn command_start(&self, words: &[Word]) -> Option<usize> {
        let mut index = 1;
        while let Some(word) = words.get(index).filter(|word| word.starts_with('-')) {
            let text = word.literal()?;
            index += 1;
            if text == "--" {
                break;
            }
            let known = |option: &&str| match option.strip_suffix('=') {
                Some(short) if short.len() == 2 => text.starts_with(short),
                Some(long) => text == long || text.starts_with(option),
                None => text == *option,
            };
            let option = self.options.split(' ').find(known)?;
            index += usize::from(option.strip_suffix('=') == Some(&text));
        }
        let start = words.len().min(index + self.operands);
        words[1..start].iter().all(|word| word.literal().is_some()).then_some(start)
    }
}

/// The words of a simple command from `start` on, as the program there gets them.
#[derive(Clone)]
struct Tail {
    whole: Rc<[Word]>,
    start: usize,
    words: Vec<Word>,
}

impl Tail {
    fn skip(&self, count: usize) -> Self {
        Self {
            whole: self.whole.clone(),
            start: self.start + count,
            words: self.words[count..].to_vec(),
        }
    }

    fn take(&self, count: usize) -> Self {
        Self { whole: self.whole.clone(), start: self.start, words: self.words[..count].to_vec() }
    }

    /// With each word that holds `placeholder` made unknown, since a file name will be put there.
    fn filled(mut self, placeholder: &str) -> Self {
        for word in &mut self.words {
            if word.written().is_some_and(|text| text.contains(placeholder)) {
                *word = Word::unknown(&word.source);
            }
        }
        self
    }
}

impl Walker<'_> {
    pub fn simple_command(&mut self, words: Vec<Word>, at: &Folders) -> Outcome {
        self.assignments(&Tail { whole: words.clone().into(), start: 0, words }, at)
    }

    /// Each leading `NAME=VALUE` is a part of its own, since `PATH=. ls` is not `ls`.
    fn assignments(&mut self, tail: &Tail, at: &Folders) -> Outcome {
        const MAX_ASSIGNMENTS: usize = 32;
        // In `"A=b" c` the quotes make the first word a program.
        let name = |word: &Word| word.assigns().filter(|name| word.source.starts_with(name));
        let names: Vec<String> = tail.words.iter().map_while(name).take(MAX_ASSIGNMENTS).collect();
        for (index, name) in names.iter().enumerate() {
            let need = if HARMLESS.contains(&&**name) { Need::Nothing } else { Need::Rule };
            self.record(&tail.skip(index).take(1), need);
            self.mention(&tail.words[index], at);
        }
        self.program(&tail.skip(names.len()), at)
    }

    fn program(&mut self, tail: &Tail, at: &Folders) -> Outcome {
        let Some(first) = tail.words.first() else { return Outcome::staying(at) };
        self.charge(tail.words.len());
        let is_program = |name: &String| !RESERVED.contains(&&**name) && !name.contains('=');
        match first.program().filter(is_program) {
            Some(name) => self.nested(at, |walker| walker.named(&name, tail, at)),
            None => self.opaque(tail, at),
        }
    }

    fn named(&mut self, name: &str, tail: &Tail, at: &Folders) -> Outcome {
        let arguments = &tail.words[1..];
        let literal = |index: usize| arguments.get(index).and_then(Word::literal);
        // `./env` is some other program than `env`, though it may well do the same.
        let is_bare = tail.words[0].literal().is_some_and(|text| text == name);
        let need = |neutral: bool| if neutral && is_bare { Need::Nothing } else { Need::Rule };
        let only_looks = name == "command" && matches!(literal(0).as_deref(), Some("-v" | "-V"));

        if let Some(wrapper) = WRAPPERS.iter().find(|it| it.name == name && !only_looks) {
            let Some(start) = wrapper.command_start(&tail.words) else {
                return self.opaque(tail, at);
            };
            let mut inner = tail.skip(start);
            let runs = inner.words.iter().any(|word| word.assigns().is_none());
            self.record(tail, need(wrapper.neutral && runs));
            if name == "xargs" && runs {
                inner = fed_by_xargs(&tail.words[..start], inner);
            }
            return Outcome::staying(&with(at, self.assignments(&inner, at)));
        }
        match name {
            "cd" | "pushd" | "popd" if is_bare => return self.change_folder(name, tail, at),
            "eval" => {
                let words: Option<Vec<_>> = arguments.iter().map(Word::literal).collect();
                let Some(words) = words else { return self.opaque(tail, at) };
                self.record(tail, need(true));
                return self.script(words.join(" ").trim_start_matches("-- "), at);
            }
            "trap" => {
                let action = literal(usize::from(literal(0).is_some_and(|it| it == "--")));
                let Some(action) = action else { return self.opaque(tail, at) };
                self.script(&action, &Folders::from([None]));
            }
            "find" => self.find(tail, at),
            _ if POSIX_SHELLS.contains(&name) || OTHER_SHELLS.contains(&name) => {
                match shell_input(arguments) {
                    ShellInput::File => {}
                    ShellInput::Unknown => return self.opaque(tail, at),
                    ShellInput::Script { text, plain } => {
                        self.record(tail, need(plain && POSIX_SHELLS.contains(&name)));
                        self.script(&text, at);
                        return Outcome::staying(at);
                    }
                }
            }
            _ => {}
        }
        self.record(tail, Need::Rule);
        // What these are given is text, as in `echo .env >> .gitignore`.
        if !matches!(name, "echo" | "printf") {
            arguments.iter().for_each(|word| self.mention(word, at));
        }
        Outcome::staying(at)
    }

    fn record(&mut self, tail: &Tail, need: Need) {
        let is_part = tail.start > 0 || tail.words.len() < tail.whole.len();
        let within =
            (is_part && tail.start < tail.whole.len()).then(|| (tail.whole.clone(), tail.start));
        self.parts.push(Part::Run(Run { words: tail.words.clone(), need, within }));
    }

    /// A command that runs something that cannot be told.
    fn opaque(&mut self, tail: &Tail, at: &Folders) -> Outcome {
        let text: Vec<&str> = tail.words.iter().map(|word| &*word.source).collect();
        self.unclear(
            format!("what {} runs cannot be told", excerpt(&text.join(" "))),
            Hidden::Commands,
        );
        self.record(tail, Need::Nothing);
        tail.words[1..].iter().for_each(|word| self.mention(word, at));
        Outcome::staying(at)
    }

    fn change_folder(&mut self, name: &str, tail: &Tail, at: &Folders) -> Outcome {
        let targets = match &tail.words[1..] {
            [] if name == "cd" => {
                self.locate(&Word { pieces: vec![Piece::Tilde], ..Word::default() }, at)
            }
            [word] if name != "popd" && !word.starts_with('-') && !word.starts_with('+') => {
                self.locate(word, at)
            }
            _ => Folders::from([None]),
        };
        // `cd link/..` undoes the step if it can, and otherwise leaves by the real parent.
        let undone = targets.iter().flatten().map(|path| Some(without_dots(path)));
        let passed: Folders = undone.chain(targets.iter().cloned()).collect();
        let known = passed.iter().cloned().collect::<Option<_>>();
        self.record(tail, known.map_or(Need::Rule, Need::Inside));
        Outcome { passed, failed: at.clone() }
    }

    fn find(&mut self, tail: &Tail, at: &Folders) {
        let is = |word: &Word, any: &[&str]| word.literal().is_some_and(|it| any.contains(&&*it));
        for (index, word) in tail.words.iter().enumerate() {
            let moves = is(word, &["-execdir", "-okdir"]);
            if moves || is(word, &["-exec", "-ok"]) {
                let unknown = Folders::from([None]);
                let at = if moves { &unknown } else { at };
                self.nested(at, |walker| {
                    let rest = tail.skip(index + 1);
                    let end = rest.words.iter().position(|word| is(word, &[";", "+"]));
                    walker.program(&rest.take(end.unwrap_or(rest.words.len())).filled("{}"), at)
                });
            }
        }
    }
}

/// Only some wrappers keep a `cd` inside them, so the shell may have moved or not.
fn with(at: &Folders, outcome: Outcome) -> Folders {
    outcome.either().union(at).cloned().collect()
}

/// `xargs` puts what it reads in place of its `-I` text, or else after the command.
fn fed_by_xargs(options: &[Word], mut command: Tail) -> Tail {
    let options: Vec<String> = options.iter().filter_map(Word::literal).collect();
    for (index, option) in options.iter().enumerate() {
        if let Some(attached) = option.strip_prefix("-I") {
            let next = options.get(index + 1).filter(|_| attached.is_empty());
            command = command.filled(next.map_or(attached, String::as_str));
        }
    }
    command.words.push(Word::unknown("…"));
    command
}

enum ShellInput {
    /// Given with `-c`. It is `plain` if nothing else is given that could change its meaning.
    Script {
        text: String,
        plain: bool,
    },
    File,
    /// Standard input, or something that is not literal.
    Unknown,
}

fn shell_input(arguments: &[Word]) -> ShellInput {
    let (mut has_script, mut plain) = (false, true);
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let Some(text) = word.literal() else {
            let is_file = !has_script && word.path(Some("/".as_ref())).is_some();
            return if is_file { ShellInput::File } else { ShellInput::Unknown };
        };
        match text.strip_prefix(['-', '+']) {
            Some("-version" | "-help") => return ShellInput::File,
            Some("-" | "-norc" | "-noprofile" | "-login") => plain = false,
            Some(flags) if flags.is_empty() || flags.contains(['-', 's']) => break,
            Some(flags) => {
                has_script |= flags.contains('c');
                plain &= flags.chars().all(|flag| "ceux".contains(flag));
                words.by_ref().take(flags.matches(['o', 'O']).count()).for_each(drop);
            }
            None if has_script => {
                return ShellInput::Script { text, plain: plain && words.len() == 0 };
            }
            None if text.starts_with("/dev/") || text.starts_with("/proc/") => break,
            None => return ShellInput::File,
        }
    }
    ShellInput::Unknown
}
