//! Checks and loads what a user attaches. Content decides between text and image, never the name.

use std::fs::{self, File};
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::text::TextFile;
use crate::tool::{MAX_FILE_BYTES, MAX_IMAGE_BYTES, image_type};

/// In one message.
pub const MAX_ATTACHMENTS: usize = 20;
/// About 130,000 tokens.
const MAX_TEXT_BYTES: usize = 512 * 1024;
/// The least that the major providers accept.
const MAX_IMAGE_SIDE: usize = 8000;

#[derive(Debug, Clone, PartialEq)]
pub struct Attachment {
    /// With the range, if it is part of a file.
    pub name: String,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Text(String),
    Image { media_type: &'static str, bytes: Vec<u8> },
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("cannot attach {name}: {cause}")]
pub struct AttachmentError {
    name: String,
    cause: String,
}

impl Attachment {
    /// The file at `path`, or only its `lines`. A range may run past the end.
    pub fn load(
        path: &Path,
        name: &str,
        lines: Option<RangeInclusive<usize>>,
    ) -> Result<Self, AttachmentError> {
        let name = match &lines {
            Some(lines) if lines.start() == lines.end() => format!("{name}:{}", lines.start()),
            Some(lines) => format!("{name}:{}-{}", lines.start(), lines.end()),
            None => name.to_owned(),
        };
        Self::named(name, read(path).and_then(|bytes| content(bytes, lines)))
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, AttachmentError> {
        Self::named(name.to_owned(), content(bytes, None))
    }

    fn named(name: String, content: Result<Content, String>) -> Result<Self, AttachmentError> {
        match content {
            Ok(content) => Ok(Self { name, content }),
            Err(cause) => Err(AttachmentError { name, cause }),
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    // Asked before opening, since opening a pipe would wait for its writer.
    let found = fs::metadata(path).map_err(|error| error.to_string())?;
    if !found.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    if found.len() > MAX_FILE_BYTES {
        return Err(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20));
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| error.to_string())
}

fn content(bytes: Vec<u8>, lines: Option<RangeInclusive<usize>>) -> Result<Content, String> {
    match image_type(&bytes) {
        Some(_) if lines.is_some() => return Err("an image has no lines".to_owned()),
        Some(media_type) => return image(media_type, bytes),
        None => {}
    }
    let file = Some(bytes).filter(|it| !it.starts_with(b"%PDF-")).and_then(TextFile::decode);
    let file = file.ok_or("it is neither text nor a PNG, JPEG, GIF or WebP image")?;
    let text = lines.map_or_else(|| Ok(file.text().to_owned()), |it| excerpt(file.text(), it))?;
    check_size(text.len(), MAX_TEXT_BYTES, "name fewer lines, as in @FILE:1-200")?;
    Ok(Content::Text(text))
}

fn excerpt(text: &str, lines: RangeInclusive<usize>) -> Result<String, String> {
    let all = text.split_inclusive('\n');
    match (lines.into_inner(), all.clone().count()) {
        ((0, _), _) => Err("lines are counted from 1".to_owned()),
        ((first, last), _) if last < first => Err("the range runs backwards".to_owned()),
        ((first, _), total) if total < first => Err(format!("it ends at line {total}")),
        ((first, last), _) => Ok(all.take(last).skip(first - 1).collect()),
    }
}

fn image(media_type: &'static str, bytes: Vec<u8>) -> Result<Content, String> {
    check_size(bytes.len(), MAX_IMAGE_BYTES, "attach a smaller copy")?;
    let size = imagesize::blob_size(&bytes).ok().filter(|it| it.width > 0 && it.height > 0);
    let imagesize::ImageSize { width, height } = size.ok_or("the image is damaged")?;
    if width.max(height) > MAX_IMAGE_SIDE {
        return Err(format!(
            "it is {width}x{height} pixels, over the limit of {MAX_IMAGE_SIDE} a side; \
             attach a smaller copy"
        ));
    }
    Ok(Content::Image { media_type, bytes })
}

fn check_size(bytes: usize, limit: usize, advice: &str) -> Result<(), String> {
    if bytes <= limit {
        return Ok(());
    }
    let (size, limit) = (bytes.div_ceil(1024), limit / 1024);
    Err(format!("it is {size} KiB, over the limit of {limit} KiB; {advice}"))
}
