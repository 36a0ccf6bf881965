//! Answers the requests about bookmarks and full-text search.

use std::path::Path;
use std::rc::Rc;

use tokio::task;

use super::Core;
use crate::protocol::{
    Failure, FindRequest, Found, Message, MessageId, PageAt, Reply, Role, SessionId,
};
use crate::store::Store;

const MAX_RESULTS: usize = 200;
const MAX_NAME_CHARS: usize = 100;
const EXCERPT_CHARS: usize = 160;
/// How much of a line an excerpt keeps before the word that was found.
const LEAD_BYTES: usize = 30;

pub(super) async fn handle(core: Rc<Core>, request: FindRequest) -> Result<Reply, Failure> {
    let store = core.store()?;
    let existed = match request {
        FindRequest::Bookmarks { directory } => {
            return Ok(Reply::Found(store.bookmarks(&directory)?));
        }
        FindRequest::Search { directory, query } => {
            return Ok(Reply::Found(search(store, &directory, &query).await?));
        }
        FindRequest::AddBookmark { session, message, name } => {
            super::sessions::refuse_subagent(store, &session)?;
            let found = read(store, &session, message)?;
            let found = found.filter(|it| matches!(it.role, Role::User | Role::Assistant { .. }));
            let found = found.ok_or_else(|| {
                Failure::invalid("only your messages and the assistant's can be bookmarked")
            })?;
            store.add_bookmark(&session, message, &tidy(&name)?, &summary(&found))?;
            true
        }
        FindRequest::RenameBookmark { session, message, name } => {
            store.rename_bookmark(&session, message, &tidy(&name)?)?
        }
        FindRequest::RemoveBookmark { session, message } => {
            store.remove_bookmark(&session, message)?
        }
    };
    existed.then_some(Reply::Done).ok_or_else(|| Failure::invalid("that message has no bookmark"))
}

async fn search(store: &Store, directory: &Path, query: &str) -> Result<Vec<Found>, Failure> {
    let words: Vec<_> = query.split_whitespace().collect();
    if words.is_empty() {
        return Ok(Vec::new());
    }
    for (session, first) in store.unindexed()? {
        let mut next = Some(first);
        while let Some(from) = next {
            // One session that cannot be read hides none of the others.
            next = store.index(&session, from).unwrap_or_else(|error| {
                tracing::warn!("cannot index session {session}: {error}");
                None
            });
            task::yield_now().await;
        }
    }
    let mut results = store.search(&words, directory, MAX_RESULTS)?;
    for found in &mut results {
        if let Ok(Some(message)) = read(store, &found.session, found.message) {
            found.excerpt = around(&message, words[0]).unwrap_or_else(|| summary(&message));
        }
    }
    Ok(results)
}

fn read(store: &Store, session: &SessionId, id: MessageId) -> Result<Option<Message>, Failure> {
    let mut page = store.page(session, PageAt::From(id), 1)?;
    Ok(page.messages.pop().filter(|message| message.id == id))
}

/// How the message begins: its prose, if it has any.
fn summary(message: &Message) -> String {
    let prose = one_line(&message.text());
    let call = message.calls().next().filter(|_| prose.is_empty());
    call.map_or(prose, |(_, call)| {
        one_line(&format!("{} {}", call.name, call.subject().unwrap_or_default()))
    })
}

fn around(message: &Message, word: &str) -> Option<String> {
    let word =
        regex::RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok()?;
    message.texts().find_map(|text| {
        let at = word.find(text)?.start();
        let line = text[..at].rfind('\n').map_or(0, |end| end + 1);
        let start = text.ceil_char_boundary(at.saturating_sub(LEAD_BYTES)).max(line);
        let rest = text[start..].lines().next()?;
        Some(format!("{}{}", if start > line { "…" } else { "" }, one_line(rest)))
    })
}

pub(super) fn one_line(text: &str) -> String {
    let words = text.split_whitespace().flat_map(|word| [" ", word]).skip(1);
    words.flat_map(str::chars).take(EXCERPT_CHARS).collect()
}

fn tidy(name: &str) -> Result<String, Failure> {
    match one_line(name) {
        name if name.chars().count() <= MAX_NAME_CHARS => Ok(name),
        _ => Err(Failure::invalid(format!(
            "a bookmark's name has at most {MAX_NAME_CHARS} characters"
        ))),
    }
}
