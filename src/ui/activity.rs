//! Which sessions are at work, whether they have a tab or not.

use std::collections::{HashMap, HashSet};

use crate::protocol::{SessionId, Snapshot, Status, Timestamp};

/// The sessions that are not idle, and since when.
#[derive(Default)]
pub(super) struct Activity {
    busy: HashMap<SessionId, (Status, Timestamp)>,
    subagents: HashSet<SessionId>,
}

impl Activity {
    pub fn of(&self, session: &SessionId) -> Option<&(Status, Timestamp)> {
        self.busy.get(session)
    }

    /// Without subagents, for which their parents stand.
    pub fn iter(&self) -> impl Iterator<Item = (&SessionId, &Status)> {
        let all = self.busy.iter().map(|(session, (status, _))| (session, status));
        all.filter(|(session, _)| !self.subagents.contains(session))
    }

    /// A subagent's status is told only to those attached, and so first comes with its snapshot.
    pub fn adopt(&mut self, Snapshot { info, status, .. }: &Snapshot) {
        if info.parent.is_some() {
            self.subagents.insert(info.id.clone());
            self.set(info.id.clone(), status.clone());
            self.busy.entry(info.id.clone()).and_modify(|(_, since)| *since = info.created);
        } else if info.is_side() {
            self.set(info.id.clone(), status.clone());
        }
    }

    pub fn set(&mut self, session: SessionId, status: Status) {
        match (status, self.of(&session)) {
            (Status::Idle, _) => {
                self.busy.remove(&session);
                self.subagents.remove(&session);
            }
            // Hours spent waiting for a limit were not work.
            (status, None | Some((Status::Limited { .. }, _))) => {
                self.busy.insert(session, (status, Timestamp::now()));
            }
            (status, Some(&(_, since))) => {
                self.busy.insert(session, (status, since));
            }
        }
    }
}
