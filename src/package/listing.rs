//! The `plugins` list of a `config.toml`, changed so that all else in the file stays as written.

use anyhow::bail;
use serde_json::Map;
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Value};

const KEY: &str = "plugins";

pub struct Listing(pub DocumentMut);

impl Listing {
    /// Each entry's spec. One that has none has an empty one.
    pub fn specs(&self) -> Vec<String> {
        let of_value = |value: &Value| {
            let spec = value.as_inline_table().map_or(Some(value), |table| table.get("spec"));
            spec.and_then(Value::as_str).unwrap_or_default().trim().to_owned()
        };
        match self.0.get(KEY) {
            Some(Item::Value(Value::Array(list))) => list.iter().map(of_value).collect(),
            Some(Item::Value(one)) => vec![of_value(one)],
            Some(Item::ArrayOfTables(tables)) => {
                tables.clone().into_array().iter().map(of_value).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn add(
        &mut self,
        spec: &str,
        options: &Map<String, serde_json::Value>,
    ) -> anyhow::Result<()> {
        let mut table = InlineTable::from_iter([("spec", spec)]);
        if !options.is_empty() {
            table.insert("options", inline(options).into());
        }
        if let Some(Item::ArrayOfTables(tables)) = self.0.get_mut(KEY) {
            tables.push(table.into_table());
            return Ok(());
        }
        let list = self.list()?;
        let mut value = if options.is_empty() { Value::from(spec) } else { table.into() };
        // What follows the last item, such as its comment, stays beside that item.
        let after = tail(list);
        let (comment, end) = after.split_at(after.rfind('\n').unwrap_or(0));
        let indent = list
            .iter()
            .filter_map(|it| Some(text(it.decor().prefix()).rsplit_once('\n')?.1))
            .last()
            .or_else(|| Some(comment.rsplit_once('\n')?.1.split_once('#')?.0));
        value.decor_mut().set_prefix(match indent {
            None if !after.contains('\n') => if list.is_empty() { "" } else { " " }.to_owned(),
            indent => format!("{comment}\n{}", indent.unwrap_or("  ")),
        });
        list.set_trailing_comma(list.trailing_comma() || (list.is_empty() && after.contains('\n')));
        list.set_trailing(end);
        list.push_formatted(value);
        Ok(())
    }

    /// Changes an entry's spec, and keeps its options.
    pub fn replace(&mut self, index: usize, spec: &str) -> anyhow::Result<()> {
        let slot = match self.0.get_mut(KEY) {
            Some(Item::ArrayOfTables(tables)) => {
                tables.get_mut(index).and_then(|table| table.get_mut("spec")?.as_value_mut())
            }
            Some(Item::Value(Value::Array(list))) => list.get_mut(index).and_then(spec_of),
            Some(Item::Value(one)) => spec_of(one),
            _ => None,
        };
        let Some(slot) = slot else { bail!("`{KEY}` has no such entry") };
        let decor = slot.decor().clone();
        *slot = spec.into();
        *slot.decor_mut() = decor;
        Ok(())
    }

    /// The comment on the entry's own line goes with it, and every other stays.
    pub fn remove(&mut self, index: usize) -> anyhow::Result<()> {
        if let Some(Item::ArrayOfTables(tables)) = self.0.get_mut(KEY) {
            let above = text(tables.remove(index).decor().prefix()).to_owned();
            if let Some(next) = tables.get_mut(index).map(|it| it.decor_mut()) {
                next.set_prefix(format!("{above}{}", text(next.prefix()).trim_start()));
            } else if above.contains('#') {
                self.0.set_trailing(format!("{above}{}", text(Some(self.0.trailing()))));
            }
            return Ok(());
        }
        let list = self.list()?;
        let end = tail(list);
        list.set_trailing(&end);
        let before = text(list.remove(index).decor().prefix()).to_owned();
        let join = |after: &str| match (before.rsplit_once('\n'), after.split_once('\n')) {
            (Some((above, _)), Some((_, below))) => format!("{above}\n{below}"),
            (None, Some(_)) => after.to_owned(),
            (_, None) => before.clone(),
        };
        match list.get_mut(index).map(Value::decor_mut) {
            Some(next) => next.set_prefix(join(text(next.prefix()))),
            None if before.contains('\n') => list.set_trailing(join(&end)),
            None => {}
        }
        Ok(())
    }

    /// Makes one if there is none, or if there is one bare entry.
    fn list(&mut self) -> anyhow::Result<&mut Array> {
        // Comments that are all there is to the file stay at its top.
        let comments = self.0.is_empty().then(|| text(Some(self.0.trailing())).to_owned());
        if !self.0.contains_key(KEY) {
            let mut list = Array::new();
            list.set_trailing("\n");
            self.0.insert(KEY, Item::Value(list.into()));
        }
        if let Some(mut comments) = comments.filter(|it| !it.is_empty()) {
            self.0.set_trailing("");
            comments.push_str(if comments.ends_with('\n') { "" } else { "\n" });
            self.0.decor_mut().set_prefix(comments);
        }
        let Some(value) = self.0[KEY].as_value_mut() else { bail!("`{KEY}` must be a list") };
        if !value.is_array() {
            let decor = value.decor().clone();
            *value = Array::from_iter([value.clone().decorated("", "")]).into();
            *value.decor_mut() = decor;
        }
        value.as_array_mut().ok_or_else(|| anyhow::anyhow!("`{KEY}` must be a list"))
    }
}

fn spec_of(entry: &mut Value) -> Option<&mut Value> {
    match entry {
        Value::InlineTable(table) => table.get_mut("spec"),
        spec => Some(spec),
    }
}

/// Takes what stands between the last item and the bracket.
fn tail(list: &mut Array) -> String {
    let mut tail = text(Some(list.trailing())).to_owned();
    if !list.trailing_comma()
        && let Some(last) = list.iter_mut().last()
    {
        tail.insert_str(0, text(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    tail
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

fn inline(table: &Map<String, serde_json::Value>) -> InlineTable {
    table.iter().filter_map(|(key, it)| Some((key, value(it)?))).collect()
}

fn value(json: &serde_json::Value) -> Option<Value> {
    use serde_json::Value as Json;
    Some(match json {
        Json::Null => return None,
        Json::Bool(on) => (*on).into(),
        Json::Number(it) => it.as_i64().map(Value::from).or(it.as_f64().map(Value::from))?,
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().filter_map(value).collect(),
        Json::Object(table) => inline(table).into(),
    })
}
