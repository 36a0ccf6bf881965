//! The patterns of `bash` rules: words in which `*` stands for anything, further words included.

use super::shell::{Piece, Word};

/// Programs that are harmless whatever their arguments, or that exist to run a project's checks.
const ANY_ARGUMENTS: &[&str] = &[
    "basename", "dirname", "echo", "false", "ls", "mypy", "pwd", "pytest", "sleep", "true",
    "uname", "wc", "which",
];

/// Subcommands that "always" allows with any arguments. None publishes, installs or discards work.
const SUBCOMMANDS: &[(&[&str], &[&str])] = &[
    (&["cargo"], &["bench", "build", "check", "clippy", "doc", "fmt", "nextest", "test", "tree"]),
    (
        &["git"],
        &["add", "blame", "commit", "diff", "log", "ls-files", "rev-parse", "show", "status"],
    ),
    (&["go"], &["build", "fmt", "list", "test", "vet"]),
    (&["npm", "pnpm", "yarn", "bun"], &["test"]),
    (&["dotnet", "swift", "zig", "mix", "deno"], &["build", "test"]),
    (&["ruff"], &["check", "format"]),
];

/// Starts after which one more word says what is run: `npm run lint`, `uv run pytest`.
const SCRIPT_RUNNERS: &[[&str; 2]] =
    &[["npm", "run"], ["pnpm", "run"], ["yarn", "run"], ["bun", "run"]];
const PYTEST_RUNNERS: &[[&str; 2]] =
    &[["python", "-m"], ["python3", "-m"], ["uv", "run"], ["poetry", "run"]];

/// Given no file, these run their input, so even the exact command would allow any program.
const INTERPRETERS: &[&str] = &["bun", "deno", "lua", "node", "perl", "php", "python", "ruby"];

/// A longer command is not worth saving: it will not come again.
const MAX_RULE_BYTES: usize = 300;

/// One step of a pattern or of a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Symbol {
    Char(char),
    /// Between two words, unlike a quoted space.
    Gap,
    /// In a pattern, `*`. In a command, text that is known only when it runs.
    Any,
}

pub struct CommandPattern(Vec<Symbol>);

impl CommandPattern {
    /// Quotes and backslashes work as in the shell, except that `*` stays wild in double quotes.
    pub fn new(text: &str) -> Self {
        let mut symbols = Vec::new();
        let (mut quote, mut in_gap) = (None, false);
        let mut characters = text.trim().chars();
        while let Some(character) = characters.next() {
            let is_gap = quote.is_none() && character.is_whitespace();
            match (quote, character) {
                _ if is_gap => symbols.extend((!in_gap).then_some(Symbol::Gap)),
                (None, '\'' | '"') => quote = Some(character),
                (Some(open), _) if open == character => quote = None,
                (Some('\''), _) => symbols.push(Symbol::Char(character)),
                (_, '\\') => symbols.extend(characters.next().map(Symbol::Char)),
                (_, '*') => symbols.push(Symbol::Any),
                _ => symbols.push(Symbol::Char(character)),
            }
            in_gap = is_gap;
        }
        Self(symbols)
    }

    /// Whether it matches whatever the unknown text in `words` turns out to be.
    pub fn matches(&self, words: &[Word]) -> bool {
        let command = symbols(words, Reading::AsWritten);
        self.forms().any(|pattern| overlap(pattern, &command, false))
    }

    /// Whether it matches for some value of the unknown text in `words`.
    pub fn may_match(&self, words: &[Word]) -> bool {
        let command = symbols(words, Reading::Expanded);
        self.forms().any(|pattern| overlap(pattern, &command, true))
    }

    /// Whether it matches a whole command line, for patterns such as `curl * | sh`.
    pub fn matches_line(&self, line: &str) -> bool {
        let line = Self::new(line).0;
        self.forms().any(|pattern| overlap(pattern, &line, false))
    }

    /// A last word of `*` also matches no word at all.
    fn forms(&self) -> impl Iterator<Item = &[Symbol]> {
        [Some(&self.0[..]), self.0.strip_suffix(&[Symbol::Gap, Symbol::Any])].into_iter().flatten()
    }
}

/// Whether `text` matches `pattern`, in which only `*` is special.
pub fn matches_text(pattern: &str, text: &str) -> bool {
    let wild = |character| if character == '*' { Symbol::Any } else { Symbol::Char(character) };
    let pattern: Vec<_> = pattern.chars().map(wild).collect();
    overlap(&pattern, &text.chars().map(Symbol::Char).collect::<Vec<_>>(), false)
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// A file wildcard is the character that it is written as.
    AsWritten,
    /// A word with a file wildcard may become any words.
    Expanded,
}

fn symbols(words: &[Word], reading: Reading) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let mut pieces = &word.pieces[..];
        let wild = pieces.iter().position(|piece| matches!(piece, Piece::Wild(_)));
        let expands = wild.filter(|_| reading == Reading::Expanded);
        // A word that is all unknown may vanish, and its gap with it.
        let may_vanish = reading == Reading::Expanded && !pieces.is_empty() && word.is_unknown();
        symbols.extend((index > 0 && !may_vanish).then_some(Symbol::Gap));
        if let Some(wild) = expands {
            pieces = &pieces[..wild];
        }
        symbols
            .extend(pieces.iter().map(|piece| piece.written().map_or(Symbol::Any, Symbol::Char)));
        symbols.extend(expands.map(|_| Symbol::Any));
    }
    symbols
}

/// Whether `pattern` matches `command`. Unknown text in the command is matched only by a `*`,
/// unless `unknown_fits`, when it is taken to be whatever the pattern wants.
fn overlap(pattern: &[Symbol], command: &[Symbol], unknown_fits: bool) -> bool {
    // reached[i]: the first i symbols of the pattern match the command so far.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    let skip_stars = |reached: &mut [bool]| {
        for (i, symbol) in pattern.iter().enumerate() {
            reached[i + 1] |= reached[i] && *symbol == Symbol::Any;
        }
    };
    skip_stars(&mut reached);
    for &symbol in command {
        let Some(first) = reached.iter().position(|&it| it) else { return false };
        if symbol == Symbol::Any && unknown_fits {
            reached[first..].fill(true);
            continue;
        }
        for i in (0..reached.len()).rev() {
            let stays = reached[i] && pattern.get(i) == Some(&Symbol::Any);
            reached[i] = stays || i > 0 && reached[i - 1] && pattern[i - 1] == symbol;
        }
        skip_stars(&mut reached);
    }
    reached[pattern.len()]
}

/// The pattern that "always" saves: the command as it is, or a well-known start and ` *`.
pub fn naming(words: &[Word]) -> Option<String> {
    let literal: Vec<String> = words.iter().map_while(Word::literal).collect();
    let start = match literal.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [program, ..] if ANY_ARGUMENTS.contains(&program) => Some(1),
        [program, sub, ..]
            if SUBCOMMANDS.iter().any(|it| it.0.contains(&program) && it.1.contains(&sub)) =>
        {
            Some(2)
        }
        [a, b, script, ..] if SCRIPT_RUNNERS.contains(&[a, b]) && !script.starts_with('-') => {
            Some(3)
        }
        [a, b, "pytest", ..] if PYTEST_RUNNERS.contains(&[a, b]) => Some(3),
        _ if runs_its_input(words) => return None,
        _ => None,
    };
    let named = words[..start.unwrap_or(words.len())].iter();
    let mut pattern =
        named.map(|word| Some(quote(&word.written()?))).collect::<Option<Vec<_>>>()?;
    pattern.extend(start.map(|_| "*".to_owned()));
    Some(pattern.join(" "))
        .filter(|it| it.len() <= MAX_RULE_BYTES && !it.contains(char::is_control))
}

fn runs_its_input(words: &[Word]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let name = program.program().unwrap_or_default();
    let is_input = |word: &Word| matches!(word.literal().as_deref(), Some("-" | "/dev/stdin"));
    arguments.iter().any(is_input)
        || INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
            && arguments.iter().all(|word| word.starts_with('-'))
}

fn quote(word: &str) -> String {
    match word.is_empty() || word.contains(|c: char| c.is_whitespace() || "*\\'\"".contains(c)) {
        true => format!("'{}'", word.replace('\'', r"'\''")),
        false => word.to_owned(),
    }
}
