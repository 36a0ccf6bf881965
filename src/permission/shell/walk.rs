//! Walks a script's syntax tree in the order that it runs, keeping track of every folder that the
//! shell may be in, since that decides which file a redirect names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::parse::Parser;
use super::{Hidden, Part, Word, audit, excerpt};

/// Bounds the work and the stack for any one command.
const MAX_STEPS: usize = 20_000;
const WORDS_A_STEP: usize = 4;
const MAX_NESTING: usize = 64;
const MAX_FOLDERS: usize = 16;

/// The folders that the shell may be in. `None` is one that cannot be told.
pub type Folders = BTreeSet<Option<PathBuf>>;

/// Where the shell may be after a command, if it succeeded and if it failed.
pub struct Outcome {
    pub passed: Folders,
    pub failed: Folders,
}

impl Outcome {
    pub fn staying(folders: &Folders) -> Self {
        Self { passed: folders.clone(), failed: folders.clone() }
    }

    pub fn either(self) -> Folders {
        union(self.passed, self.failed)
    }
}

fn union(mut a: Folders, b: Folders) -> Folders {
    a.extend(b);
    if a.len() > MAX_FOLDERS { Folders::from([None]) } else { a }
}

pub struct Walker<'h> {
    pub parts: Vec<Part>,
    pub home: Option<&'h Path>,
    parser: Parser,
    steps: usize,
    nesting: usize,
}

/// One command of a chain such as `a && b | c`, with the operator before it.
struct Link<'t> {
    operator: &'t str,
    body: Option<Node<'t>>,
    redirects: Vec<Node<'t>>,
}

impl<'h> Walker<'h> {
    pub fn new(home: Option<&'h Path>) -> Self {
        Self { parts: Vec::new(), home, parser: Parser::default(), steps: 0, nesting: 0 }
    }

    pub fn script(&mut self, source: &str, at: &Folders) -> Outcome {
        let Some(tree) = self.parser.parse(source) else { return self.give_up(at) };
        if !audit::is_faithful(tree.root_node(), source) {
            self.unclear(
                "the command cannot be parsed with certainty".to_owned(),
                Hidden::Commands,
            );
        }
        // Even so, what can be made out may be denied outright.
        self.node(tree.root_node(), source, at)
    }

    fn give_up(&mut self, at: &Folders) -> Outcome {
        self.unclear("the command is too complex to judge".to_owned(), Hidden::Commands);
        Outcome::staying(at)
    }

    pub fn unclear(&mut self, why: String, hides: Hidden) {
        self.parts.push(Part::Unclear { why, hides });
    }

    /// Counts words that are about to be copied, as they are again behind each `sudo` or `eval`.
    pub fn charge(&mut self, words: usize) {
        self.steps += words / WORDS_A_STEP;
    }

    /// Does `work` one level deeper, unless the command has proved too large.
    pub fn nested(&mut self, at: &Folders, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.nesting == MAX_NESTING {
            return self.give_up(at);
        }
        self.nesting += 1;
        let outcome = work(self);
        self.nesting -= 1;
        outcome
    }

    fn node(&mut self, node: Node, source: &str, at: &Folders) -> Outcome {
        self.nested(at, |walker| match node.kind() {
            "list" | "pipeline" | "redirected_statement" => walker.chain(node, source, at),
            _ => walker.single(node, &[], source, at),
        })
    }

    /// The grammar nests chains differently from bash once a redirect is in them, so they are
    /// flattened and then grouped again: pipes bind first, and the rest from left to right.
    fn chain(&mut self, node: Node, source: &str, at: &Folders) -> Outcome {
        let mut links = Vec::new();
        flatten(node, "", &mut links);
        let mut outcome = Outcome { passed: at.clone(), failed: Folders::new() };
        for pipeline in links.chunk_by(|_, next| matches!(next.operator, "|" | "|&")) {
            let on_failure = pipeline[0].operator == "||";
            let start = if on_failure { &outcome.failed } else { &outcome.passed };
            let mut step = Outcome::staying(start);
            for link in pipeline {
                let alone = match link.body {
                    Some(body) => self.single(body, &link.redirects, source, start),
                    None => self.command(&[], &link.redirects, source, start),
                };
                // Each command of a real pipeline has a shell of its own.
                if pipeline.len() == 1 {
                    step = alone;
                }
            }
            outcome = match on_failure {
                true => Outcome { passed: union(step.passed, outcome.passed), ..step },
                false => Outcome { failed: union(step.failed, outcome.failed), ..step },
            };
        }
        outcome
    }

    /// Anything but a chain.
    fn single(&mut self, node: Node, redirects: &[Node], source: &str, at: &Folders) -> Outcome {
        let children = children(node);
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                return self.command(&children, redirects, source, at);
            }
            "variable_assignment" => return self.command(&[node], redirects, source, at),
            "file_redirect" | "herestring_redirect" => {
                return self.command(&[], &[node], source, at);
            }
            "negated_command" if children.len() == 2 => {
                return Outcome::staying(&self.single(children[1], redirects, source, at).either());
            }
            _ => drop(self.command(&[], redirects, source, at)),
        }
        if evaluates(node, source) {
            let text = excerpt(&source[node.byte_range()]);
            self.unclear(format!("{text} evaluates a variable"), Hidden::Evaluation);
        }
        match node.kind() {
            "for_statement" => self.loop_variable(node, source, at),
            // It changes what a later command means, `cd` included.
            "function_definition" => {
                self.unclear("it defines a function".into(), Hidden::Evaluation)
            }
            _ => {}
        }
        let mut after = self.sequence(&children, source, at);
        match node.kind() {
            "subshell" | "command_substitution" | "process_substitution" => after = at.clone(),
            // A loop may move further each time round, and a function may be called from anywhere.
            kind @ ("for_statement"
            | "c_style_for_statement"
            | "while_statement"
            | "function_definition") => {
                let moves = after != *at;
                if (moves || kind == "function_definition") && !at.contains(&None) {
                    self.sequence(&children, source, &Folders::from([None]));
                }
                after.extend(moves.then_some(None));
            }
            _ => {}
        }
        Outcome::staying(&after)
    }

    /// Nodes that run in order, any of which may be skipped.
    fn sequence(&mut self, nodes: &[Node], source: &str, at: &Folders) -> Folders {
        let inner = nodes.iter().filter(|node| node.child_count() > 0);
        inner.fold(at.clone(), |at, node| union(self.node(*node, source, &at).either(), at))
    }

    fn loop_variable(&mut self, node: Node, source: &str, at: &Folders) {
        for value in node.children_by_field_name("value", &mut node.walk()) {
            self.mention(&Word::parse(&[value], source), at);
        }
        // By convention only names in capitals, such as PATH, mean anything to other programs.
        let name = node.child_by_field_name("variable").map_or("", |it| &source[it.byte_range()]);
        if name.len() > 1 && !name.contains(char::is_lowercase) {
            self.unclear(format!("the loop sets {name}"), Hidden::Evaluation);
        }
    }

    /// A simple command: its own nodes, and the redirects that follow it.
    fn command(&mut self, own: &[Node], after: &[Node], source: &str, at: &Folders) -> Outcome {
        let mut arguments = Vec::new();
        for &node in own.iter().chain(after) {
            match node.kind() {
                "file_redirect" | "heredoc_redirect" | "herestring_redirect" => {
                    self.redirect(node, &mut arguments, source, at);
                }
                "subshell" => drop(self.node(node, source, at)),
                "comment" => {}
                _ => arguments.push(node),
            }
        }
        let words = self.words(&arguments, source, at);
        self.simple_command(words, at)
    }

    /// The words that `nodes` make, after walking the substitutions in them.
    fn words(&mut self, nodes: &[Node], source: &str, at: &Folders) -> Vec<Word> {
        for &node in nodes {
            let inner =
                if node.kind() == "variable_assignment" { children(node) } else { vec![node] };
            self.sequence(&inner, source, at);
        }
        let mut gaps = nodes.windows(2).map(|pair| gap(pair[0], pair[1], source));
        if gaps.any(|gap| gap.trim().is_empty() && gap.contains('\n')) {
            self.unclear(
                "the command cannot be parsed with certainty".to_owned(),
                Hidden::Commands,
            );
        }
        let words = nodes.chunk_by(|a, b| gap(*a, *b, source).is_empty());
        words.map(|nodes| Word::parse(nodes, source)).collect()
    }

    /// The grammar puts the arguments that follow a redirect inside it; they go to `arguments`.
    fn redirect<'t>(
        &mut self,
        node: Node<'t>,
        arguments: &mut Vec<Node<'t>>,
        source: &str,
        at: &Folders,
    ) {
        let field = |name| node.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>();
        match node.kind() {
            "herestring_redirect" => drop(self.sequence(&children(node), source, at)),
            "heredoc_redirect" => {
                arguments.extend(field("argument"));
                field("redirect")
                    .into_iter()
                    .for_each(|it| self.redirect(it, arguments, source, at));
                let mut bodies = children(node);
                bodies.retain(|child| child.kind() == "heredoc_body");
                self.sequence(&bodies, source, at);
            }
            _ => {
                let operator =
                    children(node).iter().find(|it| !it.is_named()).map_or("", Node::kind);
                let destinations = field("destination");
                let mut words = destinations.chunk_by(|a, b| gap(*a, *b, source).is_empty());
                let target = if operator.ends_with('-') { None } else { words.next() };
                arguments.extend(words.flatten());
                let is_pipe =
                    matches!(target, Some([only]) if only.kind() == "process_substitution");
                for word in self.words(target.unwrap_or_default(), source, at) {
                    if !is_pipe {
                        self.redirect_to(operator, &word, at);
                    }
                }
            }
        }
    }

    fn redirect_to(&mut self, operator: &str, target: &Word, at: &Folders) {
        let text = target.literal().unwrap_or_default();
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        let copies =
            operator.ends_with('&') && (text == "-" || is_number(text.trim_end_matches('-')));
        if copies || matches!(&*text, "/dev/null" | "/dev/stdout" | "/dev/stderr") {
            return;
        }
        let reads = operator.starts_with('<');
        for path in self.locate(target, at) {
            // These lead somewhere else for the shell than they do for vireo.
            match path.filter(|path| !path.starts_with("/proc") && !path.starts_with("/dev/fd")) {
                Some(path) if reads => self.parts.push(Part::Read(path)),
                Some(path) => self.parts.push(Part::Write(path)),
                None => {
                    let why = format!("which file {} is cannot be told", excerpt(&target.source));
                    self.unclear(why, if reads { Hidden::Read } else { Hidden::Write });
                    self.mention(target, at);
                }
            }
        }
    }

    /// The path that `word` names from each folder.
    pub fn locate(&self, word: &Word, at: &Folders) -> Folders {
        match word.path(self.home) {
            Some(path) if path.is_absolute() => Folders::from([Some(path)]),
            Some(path) => at.iter().map(|folder| Some(folder.as_ref()?.join(&path))).collect(),
            None => Folders::from([None]),
        }
    }

    pub fn mention(&mut self, word: &Word, at: &Folders) {
        for folder in at {
            // From a folder that cannot be told, a rule for a bare name still applies.
            let directory = folder.clone().unwrap_or_else(|| "/$".into());
            self.parts.push(Part::Mention { word: word.clone(), directory });
        }
    }
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// The text between two nodes, without line continuations, which bash removes first of all.
fn gap(a: Node, b: Node, source: &str) -> String {
    source.get(a.end_byte()..b.start_byte()).unwrap_or(" ").replace("\\\n", "")
}

fn flatten<'t>(node: Node<'t>, mut operator: &'t str, links: &mut Vec<Link<'t>>) {
    if !matches!(node.kind(), "list" | "pipeline" | "redirected_statement") {
        return links.push(Link { operator, body: Some(node), redirects: Vec::new() });
    }
    if node.kind() == "redirected_statement" && node.child_by_field_name("body").is_none() {
        links.push(Link { operator, body: None, redirects: Vec::new() });
    }
    for child in children(node) {
        match child.kind() {
            "&&" | "||" | "|" | "|&" => operator = child.kind(),
            "comment" => {}
            "file_redirect" | "heredoc_redirect" | "herestring_redirect" => {
                if let Some(link) = links.last_mut() {
                    link.redirects.push(child);
                }
                // What follows `<<END` on its line is inside the redirect's node.
                let piped = children(child).into_iter().find(|it| it.kind() == "pipeline");
                let joined = child.child_by_field_name("operator").map_or("|", |it| it.kind());
                if let Some(rest) = child.child_by_field_name("right").or(piped) {
                    flatten(rest, joined, links);
                }
            }
            _ => flatten(child, operator, links),
        }
    }
}

/// Whether bash would evaluate a variable's value here, or assign to one, other than by `NAME=`.
fn evaluates(node: Node, source: &str) -> bool {
    let text = &source[node.byte_range()];
    let has_variable = |text: &str| text.contains(|c: char| c.is_alphabetic() || "_$`".contains(c));
    match node.kind() {
        "arithmetic_expansion" => has_variable(text.trim_start().trim_start_matches('$')),
        "compound_statement" => text.starts_with("(("),
        "c_style_for_statement" => true,
        "subscript" => text.split_once('[').is_some_and(|(_, index)| has_variable(index)),
        "test_command" => {
            let numeric = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];
            let mut words = text.split_whitespace();
            words.any(|word| word == "-v" || text.starts_with("[[") && numeric.contains(&word))
        }
        "expansion" => children(node).iter().any(|child| match child.kind() {
            "!" | "@" | "=" | ":=" => true,
            ":" => has_variable(&source[child.end_byte()..node.end_byte()]),
            _ => false,
        }),
        _ => false,
    }
}
