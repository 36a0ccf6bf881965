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
    /// That also says since when a turn has been running which began before this interface did.
    pub fn adopt(&mut self, Snapshot { info, status, page, .. }: &Snapshot) {
        if info.parent.is_some() {
            self.subagents.insert(info.id.clone());
        }
        if info.parent.is_some() || info.is_side() {
            self.set(info.id.clone(), status.clone());
        }
        let first = page.messages.iter().find(|it| Some(it.turn) == info.open_turn);
        let began = info.parent.as_ref().map(|_| info.created).or(first.map(|it| it.created));
        if let Some(((_, since), began)) = self.busy.get_mut(&info.id).zip(began) {
            *since = began;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Message, MessageId, Role, TurnId};

    #[test]
    fn a_turn_that_is_found_running_is_timed_from_its_start() {
        let mut snapshot = Snapshot::default();
        snapshot.info.open_turn = Some(TurnId(2));
        snapshot.page.messages.extend([(1, 1), (2, 2), (3, 2)].map(|(id, turn)| Message {
            id: MessageId(id),
            turn: TurnId(turn),
            created: Timestamp(1000 * id),
            role: Role::User,
            parts: Vec::new(),
        }));
        let (mut activity, session) = (Activity::default(), &snapshot.info.id);
        activity.adopt(&snapshot);
        assert_eq!(activity.of(session), None);
        activity.set(session.clone(), Status::Waiting);
        activity.adopt(&snapshot);
        assert_eq!(activity.of(session), Some(&(Status::Waiting, Timestamp(2000))));
    }
}
