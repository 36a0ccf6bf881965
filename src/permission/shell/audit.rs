//! Checks that tree-sitter's tree is the command as bash would read it.
//!
//! The grammar was made for highlighting. It passes over some substitutions, takes some characters
//! for blanks that bash does not, and ends some here-documents early.

use tree_sitter::Node;

use super::parse::nodes;

/// Whether every command in `source` shows in the tree, as itself.
pub fn is_faithful(root: Node, source: &str) -> bool {
    if root.has_error() {
        return false;
    }
    let odd = |c: char| c.is_control() && !matches!(c, '\t' | '\n');
    // Which bytes are quoted or commented, or are a token that the walk will come to.
    let mut accounted = vec![false; source.len()];
    let mut previous_end = 0;
    for (node, _) in nodes(root) {
        let (range, text) = (node.byte_range(), &source[node.byte_range()]);
        let (sound, inert) = match node.kind() {
            "$(" | "$((" | "$[" | "${" | "<(" | ">(" | "`" | "$`" => (true, true),
            "``" => (false, false),
            "raw_string" | "ansi_c_string" => {
                // Within `"${...}"`, bash reads `'$"(a)'` as `$(a)`.
                let quotes = quotes_count(node);
                (quotes || !text.contains('"'), quotes)
            }
            "comment" => (starts_word(&source[..range.start]), true),
            "heredoc_redirect" => (heredoc_is_whole(node, source), false),
            // These are syntax only as whole words, but the grammar finds them in `[[a` too.
            "[" | "[[" | "]]" | "{" | "!" if is_statement(node) => {
                let ends_word =
                    source[range.end..].chars().next().is_none_or(|it| " \t\n;&|)`".contains(it));
                (starts_word(&source[..range.start]) && ends_word, false)
            }
            "heredoc_body" => (true, heredoc_is_quoted(node, source)),
            "command_substitution" => (is_plain_substitution(text), false),
            "test_command" => (text.starts_with("[[") || is_plain_test(node, source), false),
            // `{NAME}>file` sets a variable.
            "file_redirect" | "herestring_redirect" => {
                (!source[..range.start].ends_with('}'), false)
            }
            "word" | "regex" | "extglob_pattern" => (is_one_word(node, text), false),
            _ => (true, false),
        };
        if !sound {
            return false;
        }
        if inert {
            accounted[range.clone()].fill(true);
        }
        let is_text = matches!(node.kind(), "string" | "heredoc_body");
        if (node.child_count() == 0 || is_text) && range.start >= previous_end {
            let (before, gap) = source[..range.start].split_at(previous_end);
            // A line continuation joins two halves of a word, where the grammar sees two words.
            let joins = !gap.is_empty()
                && gap.replace("\\\n", "").is_empty()
                && !before.ends_with(['|', '&', ';']);
            if joins || !is_blank(gap) {
                return false;
            }
            previous_end = range.end;
        }
    }

    let mut characters = source.char_indices();
    while let Some((at, character)) = characters.next() {
        let next = || source[at + 1..].trim_start_matches("\\\n").chars().next();
        let opens = match character {
            _ if accounted[at] => false,
            '\\' => characters.next().is_some_and(|(_, escaped)| odd(escaped)),
            '$' => matches!(next(), Some('(' | '[' | '{')),
            '<' | '>' => next() == Some('(') && !is_in_text(root, at),
            _ => character == '`' || odd(character),
        };
        if opens {
            return false;
        }
    }
    is_blank(&source[previous_end..])
}

fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

fn is_blank(gap: &str) -> bool {
    gap.replace("\\\n", "").chars().all(|character| matches!(character, ' ' | '\t' | '\n'))
}

/// Inside backticks, backslashes are removed before the text is parsed; and `$((` is arithmetic.
fn is_plain_substitution(text: &str) -> bool {
    match text.ends_with('`') {
        true => !text.contains('\\') && text.matches('`').count() == 2,
        false => !text.replace("\\\n", "").trim_start().starts_with("$(("),
    }
}

/// `[` is an ordinary command, so what the grammar takes for its operators are pipes and redirects.
fn is_plain_test(test: Node, source: &str) -> bool {
    let is_operator = |node: Node| !node.is_named() && node.kind().contains(['|', '&', '<', '>']);
    let is_own = |node: Node| node.parent().is_some_and(|it| it.kind().ends_with("_expression"));
    !source[test.byte_range()].contains('\n')
        && nodes(test).all(|(node, _)| !(is_operator(node) && is_own(node)))
}

/// Whether bash would not have ended this bare word sooner than the grammar did.
fn is_one_word(node: Node, text: &str) -> bool {
    let holds = |special: &str| {
        let mut escaped = false;
        text.chars().any(|character| {
            let bare = !escaped;
            escaped = bare && character == '\\';
            bare && special.contains(character)
        })
    };
    if !holds(" \t\n;&|<>}'\"") {
        return true;
    }
    let is_part = |it: &Node| it.kind() == "concatenation" || it.kind().ends_with("_expression");
    match ancestors(node).find(|it| !is_part(it)) {
        Some(owner) if owner.kind() == "expansion" => !holds("}'\""),
        Some(owner) if child(owner, "[[").is_some() => !text.contains("]]"),
        _ => !holds(" \t\n;&|<>"),
    }
}

/// Single quotes do not protect text that is evaluated, or that is inside `"${...}"`.
fn quotes_count(node: Node) -> bool {
    let parent = ancestors(node).find(|it| it.kind() != "concatenation");
    parent.is_some_and(|parent| {
        !matches!(parent.kind(), "subscript" | "expansion" | "compound_statement" | "test_command")
            && !parent.kind().ends_with("_expression")
            && parent.kind() != "arithmetic_expansion"
    })
}

fn is_in_text(root: Node, at: usize) -> bool {
    let node = root.descendant_for_byte_range(at, at + 1);
    node.is_some_and(|it| {
        matches!(it.kind(), "string_content" | "heredoc_body" | "heredoc_content")
    })
}

fn is_statement(token: Node) -> bool {
    let kinds = ["test_command", "compound_statement", "negated_command"];
    token.parent().is_some_and(|it| kinds.contains(&it.kind()))
}

/// Whether a new word starts after `before`, as it must for `#` or `[[` to be syntax.
fn starts_word(before: &str) -> bool {
    let mut before = before.trim_end_matches("\\\n").chars().rev();
    before.next().is_none_or(|last| " \t\n;&|(".contains(last) && before.next() != Some('\\'))
}

fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

fn heredoc_is_quoted(body: Node, source: &str) -> bool {
    let start = body.parent().and_then(|redirect| child(redirect, "heredoc_start"));
    start.is_some_and(|start| source[start.byte_range()].contains(['\'', '"', '\\']))
}

/// Whether the document ends at the first line that is exactly its delimiter.
fn heredoc_is_whole(redirect: Node, source: &str) -> bool {
    let [Some(start), Some(body), Some(end)] =
        ["heredoc_start", "heredoc_body", "heredoc_end"].map(|kind| child(redirect, kind))
    else {
        return false;
    };
    let delimiter = source[start.byte_range()].replace(['\'', '"', '\\'], "");
    let strips_tabs = child(redirect, "<<-").is_some();
    let line_start = |at: usize| source[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let ends =
        |line: &str| delimiter == if strips_tabs { line.trim_start_matches('\t') } else { line };
    let (first, last) = (line_start(body.start_byte()), line_start(end.start_byte()));
    let text = source.get(first..last).unwrap_or_default();
    // The document starts on the next line, whatever else this line has begun.
    let opening = source.get(start.end_byte()..first).unwrap_or_default().trim_end_matches('\n');
    // Unless it is quoted, a backslash joins lines before they are compared with the delimiter.
    let joined =
        if heredoc_is_quoted(body, source) { text.to_owned() } else { text.replace("\\\n", "") };
    delimiter.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && !opening.contains('\n')
        && !opening.contains("<<")
        && (joined.is_empty() || joined.ends_with('\n'))
        && !joined.split('\n').any(ends)
        && source[last..].split('\n').next().is_some_and(ends)
}
