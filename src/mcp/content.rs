//! What a server sends back, as the text and the images that a model can take.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;

use crate::protocol::Image;
use crate::protocol::loose::items;
use crate::tool::{MAX_IMAGE_BYTES, image_type};

const MAX_IMAGES: usize = 8;

#[derive(Debug, Default, PartialEq)]
pub struct Content {
    pub text: String,
    pub images: Vec<Image>,
}

impl Content {
    pub(super) fn of_call(result: &Value) -> Self {
        let mut content = Self::default();
        items(&result["content"]).iter().for_each(|block| content.add_block(block));
        if content.text.is_empty() && !result["structuredContent"].is_null() {
            content.text = result["structuredContent"].to_string();
        }
        content
    }

    /// It becomes one message of the user's, so words that are put in the model's mouth are marked.
    pub(super) fn of_prompt(result: &Value) -> Self {
        let mut content = Self::default();
        let is_dialogue =
            items(&result["messages"]).iter().any(|message| message["role"] != "user");
        for message in items(&result["messages"]) {
            if let Some(role) = message["role"].as_str().filter(|_| is_dialogue) {
                content.add_text(&format!("[{role}]"));
            }
            content.add_block(&message["content"]);
        }
        content
    }

    pub(super) fn of_resource(result: &Value) -> Self {
        let mut content = Self::default();
        items(&result["contents"]).iter().for_each(|resource| content.add_resource(resource));
        content
    }

    fn add_block(&mut self, block: &Value) {
        let field = |name| block[name].as_str().unwrap_or_default();
        match field("type") {
            "text" => self.add_text(field("text")),
            "resource" => self.add_resource(&block["resource"]),
            "resource_link" => self.add_text(&format!("[{}]({})", field("name"), field("uri"))),
            _ => self.add_bytes(field("data"), field("mimeType")),
        }
    }

    fn add_resource(&mut self, resource: &Value) {
        let field = |name| resource[name].as_str().unwrap_or_default();
        match resource["text"].as_str() {
            Some(text) => self.add_text(text),
            None => self.add_bytes(field("blob"), field("mimeType")),
        }
    }

    /// The bytes decide what they are, since a provider refuses an image of another type than stated.
    fn add_bytes(&mut self, base64: &str, stated: &str) {
        let bytes = BASE64.decode(base64).unwrap_or_default();
        let fits = bytes.len() <= MAX_IMAGE_BYTES && self.images.len() < MAX_IMAGES;
        match (image_type(&bytes).filter(|_| fits), str::from_utf8(&bytes)) {
            (Some(kind), _) => {
                self.images.push(Image { media_type: kind.into(), base64: base64.into() });
            }
            (None, Ok(text)) if !text.is_empty() && !text.contains('\0') => self.add_text(text),
            _ => self.add_text(&format!("[Left out: {} bytes of {stated:?}.]", bytes.len())),
        }
    }

    fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_a_provider_accepts_becomes_an_image() {
        let png = BASE64.encode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
        let blocks = json!({ "content": [
            { "type": "image", "mimeType": "image/jpeg", "data": png },
            { "type": "image", "mimeType": "image/png", "data": "not base64" },
            { "type": "audio", "mimeType": "audio/wav", "data": "AAEC" },
            { "type": "resource", "resource": { "uri": "a:b", "blob": BASE64.encode("words") } },
            { "type": "resource_link", "name": "log", "uri": "a:c" },
        ] });
        let text = "[Left out: 0 bytes of \"image/png\".]\n[Left out: 3 bytes of \"audio/wav\".]\n\
                    words\n[log](a:c)";
        let images = vec![Image { media_type: "image/png".into(), base64: png }];
        assert_eq!(Content::of_call(&blocks), Content { text: text.into(), images });
    }
}
