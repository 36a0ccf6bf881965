//! `grep`: lines by regular expression. Files are searched in parallel, yet the result is always
//! the first matches in path order.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::file::{Target, display};
use super::output::clip;
use super::walk::{self, Pattern};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError, blocking, cancellable};
use crate::lock::held;
use crate::protocol::{Access, ToolResult, ToolSpec};
use crate::text::TextFile;
use crate::text::figures::counted;

const MAX_MATCHES: usize = 200;
const MAX_BYTES: usize = 30 * 1024;
const MAX_LINE_BYTES: usize = 300;
const MAX_CONTEXT_LINES: usize = 20;
/// Files up to this size are decoded as `read` decodes them. Larger ones are streamed.
const MAX_DECODED_BYTES: u64 = 2 << 20;
/// The longest line in a streamed file.
const MAX_HEAP_BYTES: usize = 64 << 20;

pub struct Grep;

impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        spec(
            "grep",
            "Search file contents by regular expression (ripgrep syntax; `(?i)` ignores case). \
             Gives path:line:text. Skips ignored and binary files.",
            &[("pattern", "string", "")],
            &[
                ("path", "string", "File or folder to search"),
                ("glob", "string", "Only these files, such as *.rs"),
                ("context", "integer", "Lines around each match"),
            ],
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&arguments.name("pattern")?)
            .map_err(|error| {
                let advice = "Matches lie within a line; escape literal ( [ { . * + ? with \\.";
                ToolError::new("bad pattern", format!("Invalid pattern: {error}\n{advice}"))
            })?;
        Ok(Call::new(Search {
            matcher,
            root: Target::new(&arguments.optional_name("path")?.unwrap_or_default(), context),
            only: arguments.optional_name("glob")?.as_deref().map(Pattern::new).transpose()?,
            around: arguments.number("context")?.unwrap_or(0).min(MAX_CONTEXT_LINES),
            context: context.clone(),
        }))
    }
}

struct Search {
    matcher: RegexMatcher,
    root: Target,
    only: Option<Pattern>,
    around: usize,
    context: Context,
}

impl Action for Search {
    fn access(&self) -> Access {
        Access::Read(self.root.path.clone())
    }

    fn run(self: Arc<Self>, _: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        cancellable(cancel.clone(), blocking(move || self.search(&cancel)))
    }
}

impl Search {
    fn search(&self, cancel: &CancellationToken) -> Result<ToolResult, ToolError> {
        let earliest = Mutex::new(Earliest::default());
        let earliest = || held(&earliest);
        walk::files(&self.root, &self.context, cancel, || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .before_context(self.around)
                .after_context(self.around)
                .heap_limit(Some(MAX_HEAP_BYTES))
                .build();
            move |file: &Path| {
                if !self.includes(file) || !earliest().has_room_for(file) {
                    return;
                }
                let mut hits = Hits::default();
                if let Err(error) = self.search_file(&mut searcher, file, &mut hits) {
                    hits.failure = Some(error);
                }
                if (hits.matches > 0 || hits.failure.is_some())
                    && (self.context.readable)(&self.root.path, file)
                {
                    earliest().insert(file, hits);
                }
            }
        })?;
        Ok(self.report(&earliest()))
    }

    /// Models write the glob from the searched folder and from the working directory alike.
    fn includes(&self, file: &Path) -> bool {
        let roots = [&self.root.path, &self.context.directory];
        self.only.as_ref().is_none_or(|only| roots.iter().any(|root| only.matches(file, root)))
    }

    fn search_file(&self, searcher: &mut Searcher, file: &Path, hits: &mut Hits) -> io::Result<()> {
        // A size of 0 is also what the endless files of /proc report.
        if !(1..=MAX_DECODED_BYTES).contains(&fs::metadata(file)?.len()) {
            return searcher.search_path(&self.matcher, file, hits);
        }
        match TextFile::decode(fs::read(file)?) {
            Some(file) => searcher.search_slice(&self.matcher, file.text().as_bytes(), hits),
            None if file == self.root.path => Err(io::Error::other("it is binary")),
            None => Ok(()),
        }
    }

    fn report(&self, found: &Earliest) -> ToolResult {
        let (mut output, mut matches, mut cut) = (String::new(), 0, false);
        'files: for (file, hits) in &found.files {
            let name = display(file, &self.context);
            for line in &hits.lines {
                cut = line.matched && matches == MAX_MATCHES || output.len() > MAX_BYTES;
                if cut {
                    break 'files;
                }
                matches += usize::from(line.matched);
                let mark = if line.matched { ':' } else { '-' };
                let _ = writeln!(output, "{name}{mark}{}{mark}{}", line.number, line.text);
            }
        }
        let mut summary = counted(matches, "match");
        if cut {
            let _ = writeln!(output, "[The first {summary}. Narrow the pattern, path or glob.]");
            summary = format!("first {summary}");
        } else if matches == 0 {
            output.push_str("No matches.\n");
        }
        let mut failures =
            found.files.iter().filter_map(|(file, hits)| Some((file, hits.failure.as_ref()?)));
        if let Some((file, error)) = failures.next() {
            let (files, name) =
                (counted(1 + failures.count(), "file"), display(file, &self.context));
            let _ = writeln!(output, "[{files} could not be searched. {name}: {error}]");
        }
        output.pop();
        ToolResult::new(output, summary)
    }
}

/// The files with matches that come first in path order: just enough to overflow the result.
#[derive(Default)]
struct Earliest {
    files: BTreeMap<PathBuf, Hits>,
    matches: usize,
}

impl Earliest {
    fn has_room_for(&self, file: &Path) -> bool {
        self.matches <= MAX_MATCHES || self.files.last_key_value().is_some_and(|last| file < last.0)
    }

    fn insert(&mut self, file: &Path, hits: Hits) {
        self.matches += hits.matches;
        self.files.insert(file.to_owned(), hits);
        while let Some(last) = self.files.last_entry()
            && self.matches - last.get().matches > MAX_MATCHES
        {
            self.matches -= last.remove().matches;
        }
    }
}

/// What was found in one file.
#[derive(Default)]
struct Hits {
    lines: Vec<Line>,
    matches: usize,
    failure: Option<io::Error>,
}

struct Line {
    number: u64,
    text: String,
    matched: bool,
}

impl Hits {
    fn push(&mut self, number: Option<u64>, bytes: &[u8], matched: bool) -> io::Result<bool> {
        let line = String::from_utf8_lossy(bytes);
        let text = clip(line.trim_end_matches(['\r', '\n']), MAX_LINE_BYTES).into_owned();
        self.lines.push(Line { number: number.unwrap_or(0), text, matched });
        self.matches += usize::from(matched);
        Ok(self.matches <= MAX_MATCHES)
    }
}

impl Sink for Hits {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        self.push(line.line_number(), line.bytes(), true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.push(line.line_number(), line.bytes(), false)
    }
}
