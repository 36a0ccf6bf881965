//! The rules that the user saved by answering "always". They live here rather than in the project,
//! where a checkout or the agent itself could add to them.

use std::path::Path;

use rusqlite::params;

use super::{Result, Store};

impl Store {
    pub fn saved_rules(&self, project: &Path) -> Result<Vec<String>> {
        let sql = "SELECT rule FROM saved_rules WHERE project = ? ORDER BY rule";
        Ok(self.query(sql, [project.to_string_lossy()], |row| row.get(0))?)
    }

    pub fn save_rule(&self, project: &Path, rule: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO saved_rules (project, rule) VALUES (?, ?)";
        self.execute(sql, params![project.to_string_lossy(), rule])?;
        Ok(())
    }

    /// Whether there was such a rule.
    pub fn remove_rule(&self, project: &Path, rule: &str) -> Result<bool> {
        let sql = "DELETE FROM saved_rules WHERE project = ? AND rule = ?";
        Ok(self.execute(sql, params![project.to_string_lossy(), rule])? > 0)
    }
}
