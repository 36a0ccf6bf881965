//! Makes a session fit to leave the machine.

use serde_json::Value;

use crate::protocol::{Failure, FailureCode, Secret, Snapshot};

/// Anything shorter is a placeholder, such as the "none" that local servers take, and blanking it
/// would only garble the text.
const MIN_KEY_BYTES: usize = 8;

/// Blanks every known key, wherever it got in: pasted, read from a file or printed by a command.
pub(super) fn redact(snapshot: Snapshot, keys: &[Secret]) -> Result<Snapshot, Failure> {
    let mut keys: Vec<&str> = keys.iter().map(|key| key.0.as_str()).collect();
    keys.retain(|key| key.len() >= MIN_KEY_BYTES);
    keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
    serde_json::to_value(snapshot)
        .and_then(|mut value| {
            blank(&mut value, &keys);
            serde_json::from_value(value)
        })
        .map_err(|error| Failure::new(FailureCode::Storage, error))
}

fn blank(value: &mut Value, keys: &[&str]) {
    match value {
        Value::String(text) => keys.iter().for_each(|key| *text = text.replace(key, "[redacted]")),
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, keys)),
        Value::Object(fields) => fields.values_mut().for_each(|field| blank(field, keys)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
