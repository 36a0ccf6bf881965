//! Drafts, history and small choices, which outlive the process.

use std::path::Path;

/// What the interface keeps between runs. It carries on without it if that fails.
pub trait Memory {
    fn draft(&self, owner: &str) -> String;
    fn set_draft(&self, owner: &str, text: &str);
    /// Tries again to store the drafts that could not be, and says whether all are stored now.
    fn flush(&self) -> bool {
        true
    }
    /// Oldest first.
    fn history(&self) -> Vec<String>;
    fn add_history(&self, owner: &str, text: &str);
    /// The owner of this instance's draft of a file, or of a session in a directory that has not
    /// begun. It takes over such drafts from instances that have ended, never from one that runs.
    fn own_draft(&self, path: &Path) -> String;
    /// Gives one owner's draft and prompts to another.
    fn hand_over(&self, from: &str, to: &str);
    fn forget(&self, owner: &str);
    fn get(&self, key: &str) -> Option<String>;
    fn set(&self, key: &str, value: &str);
}

/// For an instance that must neither see nor disturb what the user has typed.
pub struct Forgetful;

impl Memory for Forgetful {
    fn draft(&self, _: &str) -> String {
        String::new()
    }

    fn set_draft(&self, _: &str, _: &str) {}

    fn history(&self) -> Vec<String> {
        Vec::new()
    }

    fn add_history(&self, _: &str, _: &str) {}
    fn own_draft(&self, _: &Path) -> String {
        String::new()
    }
    fn hand_over(&self, _: &str, _: &str) {}
    fn forget(&self, _: &str) {}

    fn get(&self, _: &str) -> Option<String> {
        None
    }

    fn set(&self, _: &str, _: &str) {}
}
