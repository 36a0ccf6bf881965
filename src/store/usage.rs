//! Sums up what was spent, by session, model and local day.

use rusqlite::params;

use super::read::Head;
use super::{Result, Store};
use crate::protocol::{Grouping, ModelId, Spending, StepResult, Usage};

impl Store {
    pub fn spending(&self, by: Grouping) -> Result<Vec<Spending>> {
        let dearest = "sum(usage.cost) DESC, sum(input + cache_read + cache_write + output) DESC";
        let (name, title, order) = match by {
            Grouping::Session => ("coalesce(sessions.id, '')", "title", dearest),
            Grouping::Model => ("model", "NULL", dearest),
            Grouping::Day => ("day", "NULL", "day DESC"),
        };
        let sql = format!(
            "SELECT {name}, {title}, sum(requests), sum(input), sum(cache_read), sum(cache_write),
                 sum(output), sum(usage.cost)
             FROM usage LEFT JOIN sessions ON key = session GROUP BY 1 ORDER BY {order}"
        );
        Ok(self.query(&sql, [], |row| {
            let count = |column| row.get::<_, f64>(column).map(|count| count as u64);
            Ok(Spending {
                key: row.get(0)?,
                title: row.get(1)?,
                requests: count(2)?,
                usage: Usage {
                    input: count(3)?,
                    cache_read: count(4)?,
                    cache_write: count(5)?,
                    output: count(6)?,
                },
                cost: row.get(7)?,
            })
        })?)
    }

    pub(super) fn spend(
        &self,
        head: &Head,
        model: &ModelId,
        StepResult { usage, cost, .. }: &StepResult,
    ) -> rusqlite::Result<()> {
        self.execute(
            "INSERT INTO usage SELECT key, ?, ?, 1, ?, ?, ?, ?, ? FROM sessions WHERE id = ?
             ON CONFLICT DO UPDATE SET
                 requests = requests + 1,
                 input = input + excluded.input,
                 cache_read = cache_read + excluded.cache_read,
                 cache_write = cache_write + excluded.cache_write,
                 output = output + excluded.output,
                 cost = coalesce(cost + excluded.cost, cost, excluded.cost)",
            params![
                model.to_string(),
                jiff::ZonedDateTime::now().date().to_string(),
                usage.input as f64,
                usage.cache_read as f64,
                usage.cache_write as f64,
                usage.output as f64,
                cost,
                head.info.parent.as_ref().unwrap_or(&head.info.id).0,
            ],
        )?;
        Ok(())
    }
}
