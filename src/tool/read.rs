//! `read`: a range of a text file's lines, an image, or the names in a folder.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::file::{Target, stamp};
use super::output::clip;
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError, blocking, cancellable};
use crate::protocol::{Access, Image, ToolResult, ToolSpec};
use crate::text::figures::counted;
use crate::text::{Encoding, TextFile};

const MAX_LINES: usize = 2000;
const MAX_BYTES: usize = 50 * 1024;
const MAX_LINE_BYTES: usize = 2000;
/// 5 MiB as base64, the least that the major providers accept.
pub const MAX_IMAGE_BYTES: usize = (5 << 20) / 4 * 3;

pub struct Read;

impl Tool for Read {
    fn spec(&self) -> ToolSpec {
        spec(
            "read",
            "Read a text file (up to 2000 numbered lines), view an image, or list a folder.",
            &[("path", "string", "")],
            &[("offset", "integer", "First line, from 1"), ("limit", "integer", "Number of lines")],
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        Ok(Call::new(Reading {
            target: Target::new(&arguments.name("path")?, context),
            skip: arguments.number("offset")?.map_or(0, |line| line - 1),
            limit: arguments.number("limit")?.map_or(MAX_LINES, |limit| limit.min(MAX_LINES)),
            context: context.clone(),
        }))
    }
}

struct Reading {
    target: Target,
    skip: usize,
    limit: usize,
    context: Context,
}

impl Action for Reading {
    fn access(&self) -> Access {
        Access::Read(self.target.path.clone())
    }

    fn run(self: Arc<Self>, _: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        cancellable(cancel, async move {
            let stamps = self.context.stamps.clone();
            let result = blocking(move || self.read()).await?;
            // Only now: a read that was abandoned showed the model nothing.
            if let Some(stamp) = result.stamp.as_deref() {
                stamps.insert(stamp.clone());
            }
            Ok(result)
        })
    }
}

impl Reading {
    fn read(&self) -> Result<ToolResult, ToolError> {
        let real = self.target.resolve()?;
        if real.is_dir() {
            return self.folder(&real);
        }
        let bytes = self.target.load(&real)?.ok_or_else(|| self.target.missing(&self.context))?;
        if let Some(media_type) = image_type(&bytes) {
            return self.image(media_type, &bytes);
        }
        let (stamp, size) = (stamp(&real, &bytes), counted(bytes.len(), "byte"));
        let file = TextFile::decode(bytes).ok_or_else(|| {
            let name = &self.target.name;
            ToolError::new("binary", format!("{name} is binary ({size}); inspect it with bash."))
        })?;
        let lines = file.text().split_terminator('\n');
        let mut result = self.page(lines, "line", |number, line| {
            format!("{number}\t{}", clip(line, MAX_LINE_BYTES))
        })?;
        if file.encoding() == Encoding::Windows1252 {
            result.output.push_str("\n[Not UTF-8; shown as Windows-1252.]");
        }
        Ok(ToolResult { stamp: Some(stamp.into()), ..result })
    }

    fn folder(&self, real: &Path) -> Result<ToolResult, ToolError> {
        let entries = fs::read_dir(real).map_err(|error| self.target.failed("list", &error))?;
        let mut names: Vec<String> = (entries.flatten())
            .filter(|entry| {
                (self.context.readable)(
                    &self.target.path,
                    &self.target.path.join(entry.file_name()),
                )
            })
            .map(|entry| {
                let mark = if entry.path().is_dir() { "/" } else { "" };
                format!("{}{mark}", entry.file_name().display())
            })
            .collect();
        names.sort();
        self.page(names.iter().map(String::as_str), "name", |_, name| name.to_owned())
    }

    /// The range that was asked for, or as much of it as fits, and how to get the rest.
    fn page<'a>(
        &self,
        items: impl Iterator<Item = &'a str> + Clone,
        noun: &str,
        show: impl Fn(usize, &str) -> String,
    ) -> Result<ToolResult, ToolError> {
        let (name, total) = (&self.target.name, items.clone().count());
        if total == 0 {
            return Ok(ToolResult::new(format!("[{name} is empty.]"), "empty"));
        }
        if self.skip >= total {
            let problem = format!("{name} has only {}; use a lower offset.", counted(total, noun));
            return Err(ToolError::new("past the end", problem));
        }
        let (first, mut last) = (self.skip + 1, self.skip);
        let mut output = String::new();
        for item in items.skip(self.skip).take(self.limit) {
            let line = show(last + 1, item);
            if output.len() + line.len() > MAX_BYTES {
                break;
            }
            let _ = writeln!(output, "{line}");
            last += 1;
        }
        output.pop();
        if (first, last) == (1, total) {
            return Ok(ToolResult::new(output, counted(total, noun)));
        }
        let range = format!("{noun}s {first}-{last} of {total}");
        if last < total {
            let _ = write!(output, "\n[Showing {range}. Continue with offset {}.]", last + 1);
        }
        Ok(ToolResult::new(output, range))
    }

    fn image(&self, media_type: &str, bytes: &[u8]) -> Result<ToolResult, ToolError> {
        let (name, size) = (&self.target.name, bytes.len().div_ceil(1024));
        if bytes.len() > MAX_IMAGE_BYTES {
            let limit = MAX_IMAGE_BYTES / 1024;
            let problem = format!(
                "{name} is {size} KiB, over the limit of {limit} KiB; read a smaller copy."
            );
            return Err(ToolError::new("too large", problem));
        }
        let image = Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) };
        let result =
            ToolResult::new(format!("{name} ({media_type})"), format!("image, {size} KiB"));
        Ok(ToolResult { images: vec![image], ..result })
    }
}

/// The formats that models accept, told by content, since providers reject a wrong media type.
pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    let at =
        |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|b| b.starts_with(magic));
    if at(0, b"\x89PNG\r\n\x1a\n") {
        Some("image/png")
    } else if at(0, b"\xff\xd8\xff") {
        Some("image/jpeg")
    } else if (at(0, b"GIF87a") || at(0, b"GIF89a")) && bytes.contains(&0) {
        Some("image/gif")
    } else if at(0, b"RIFF") && at(8, b"WEBP") {
        Some("image/webp")
    } else {
        None
    }
}
