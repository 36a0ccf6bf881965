//! Makes a session fit to leave the machine.

use serde_json::Value;

use crate::protocol::{Failure, FailureCode, Secret, Snapshot};

/// Blanks every known key, wherever it got in: pasted, read from a file or printed by a command.
pub(super) fn redact(snapshot: Snapshot, keys: &[Secret]) -> Result<Snapshot, Failure> {
    serde_json::to_value(snapshot)
        .and_then(|mut value| {
            blank(&mut value, keys);
            serde_json::from_value(value)
        })
        .map_err(|error| Failure::new(FailureCode::Storage, error))
}

fn blank(value: &mut Value, keys: &[Secret]) {
    match value {
        Value::String(text) => *text = Secret::blank(keys, text),
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, keys)),
        Value::Object(fields) => fields.values_mut().for_each(|field| blank(field, keys)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
