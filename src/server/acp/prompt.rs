//! An editor's prompt, as the parts of an input.

use anyhow::{Context, bail};
use reqwest::Url;
use serde_json::Value;

use crate::protocol::loose::items;
use crate::protocol::{Image, Part, Picture};

/// Editors cut a sentence into blocks around what it mentions, so the text is joined again.
pub fn parts(blocks: &Value) -> anyhow::Result<Vec<Part>> {
    let (mut typed, mut attached) = (String::new(), Vec::new());
    for block in items(blocks) {
        match field(block, "type")? {
            "text" => typed += field(block, "text")?,
            "resource_link" => {
                typed += if typed.ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
                typed += &mention(field(block, "uri")?);
            }
            "image" => attached.push(picture("image".into(), block, "data")?),
            "resource" => {
                let resource = &block["resource"];
                let name = name(field(resource, "uri")?);
                typed += &format!(" [{name}]")[usize::from(typed.ends_with(' '))..];
                attached.push(match resource["text"].as_str() {
                    Some(text) => Part::Attachment { name, text: text.to_owned() },
                    None => picture(name, resource, "blob")?,
                });
            }
            other => bail!("vireo takes no content of the type `{other}`"),
        }
    }
    let typed = Some(typed.trim()).filter(|text| !text.is_empty()).map(Part::text);
    Ok(typed.into_iter().chain(attached).collect())
}

fn field<'v>(block: &'v Value, name: &str) -> anyhow::Result<&'v str> {
    block[name].as_str().with_context(|| format!("a block of the prompt has no `{name}`"))
}

/// The engine looks at the bytes, and refuses what is no image.
fn picture(name: String, block: &Value, data: &str) -> anyhow::Result<Part> {
    let media_type = block["mimeType"].as_str().unwrap_or_default().to_owned();
    let content = Some(Image { media_type, base64: field(block, data)?.to_owned() });
    Ok(Part::Image(Picture { name, file: String::new(), content }))
}

/// A file's path, and its lines as in `#L3:9`.
fn file(uri: &str) -> Option<(String, String)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let lines = url.fragment().and_then(|it| it.strip_prefix('L'));
    let lines = lines.map(|it| format!(":{}", it.replace(':', "-").replace('L', "")));
    Some((url.to_file_path().ok()?.display().to_string(), lines.unwrap_or_default()))
}

fn name(uri: &str) -> String {
    file(uri).map_or_else(|| uri.to_owned(), |(path, lines)| path + &lines)
}

/// As a mention, a file passes the rules that one typed in vireo does.
fn mention(uri: &str) -> String {
    file(uri).map_or_else(|| uri.to_owned(), |(path, lines)| format!("@\"{path}\"{lines}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn blocks_become_one_text_and_its_attachments() {
        let blocks = json!([
            { "type": "text", "text": "Compare" },
            { "type": "resource_link", "name": "a", "uri": "file:///p/a%20b.rs#L3:9" },
            { "type": "text", "text": " with " },
            { "type": "resource", "resource": { "uri": "file:///p/c.rs", "text": "unsaved" } },
            { "type": "resource_link", "name": "d", "uri": "https://example.com/d" },
        ]);
        let typed = "Compare @\"/p/a b.rs\":3-9 with [/p/c.rs] https://example.com/d";
        let attached = Part::Attachment { name: "/p/c.rs".into(), text: "unsaved".into() };
        assert_eq!(parts(&blocks).unwrap(), [Part::text(typed), attached]);
        let refusal = parts(&json!([{ "type": "audio" }])).unwrap_err();
        assert_eq!(refusal.to_string(), "vireo takes no content of the type `audio`");
    }
}
