//! Reads the JSON of other programs, in which a field may be missing or of another shape.

use serde_json::Value;

/// Nothing, unless it is a list.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Empty, unless it is a string.
pub fn word(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}
