//! Makes what a client sent ready to be stored: a slash command is expanded, what it mentions is
//! attached, and images become files. What cannot work is refused here, so the client still has it.

use std::{env, io};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::means::{self, Means, Rulebook};
use super::run::Run;
use super::{backend, retelling, turn, window};
use crate::config::write_private;
use crate::library::{Attachment, Content, MAX_ATTACHMENTS, Mention, mentions};
use crate::permission::{Policy, Verdict};
use crate::protocol::{
    Access, DEFAULT_AGENT, Failure, FailureCode, Input, Part, PermissionMode, Picture, Secret,
    SessionId, TurnSettings,
};
use crate::store::StoreError;
use crate::text::digest;

/// `@session:ID` stands for another session's conversation.
const SESSION_MENTION: &str = "session:";
const SESSION_BYTES: usize = 48 * 1024;

/// Who wrote a mention. What the user names is theirs to send, short of a rule that denies it. The
/// others may pass on anyone's text, and get no more than a `read` call would unasked.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    User,
    Script,
    Command,
}

pub(super) fn admit(run: &Run, mut input: Input) -> Result<(Input, Option<Box<Means>>), Failure> {
    input.settings = with_account(run, input.settings)?;
    let typed = input.text();
    if typed.starts_with('/')
        && let [Part::Text(prose), ..] = &input.parts[..]
    {
        let rulebook = Rulebook::new(&run.core, &run.directory, &run.session, &input.settings);
        if let Some((command, text)) = rulebook.library(&run.core)?.expand(&prose.text)
            && !(command.is_shipped && input.settings.model.backend().is_some())
        {
            let (agent, model) = (command.agent.clone(), command.model.clone());
            if let Some((own, chosen)) = agent.as_ref().zip(input.settings.agent.as_ref())
                && own != chosen
                && chosen != DEFAULT_AGENT
            {
                return Err(Failure::invalid(format!(
                    "/{} runs under the agent `{own}`, and `{chosen}` is chosen",
                    command.name
                )));
            }
            input.parts[0] = Part::Command { typed: prose.text.clone(), text, agent, model };
        }
    }
    let (policy, means) = means::check(run, &turn::settings_of(&input))?;

    let (mut parts, mut attachments) = (Vec::new(), Vec::new());
    let user = if input.settings.unattended { Author::Script } else { Author::User };
    let mut mentioned: Vec<_> = mentions(&typed).into_iter().map(|it| (it, user)).collect();
    for part in input.parts {
        match part {
            Part::Image(picture) => attachments.push(checked(run, picture)?),
            Part::Reasoning(_) | Part::Tool(_) => {
                return Err(Failure::invalid("a message cannot hold reasoning or a tool call"));
            }
            Part::Command { ref text, .. } => {
                let mut more = mentions(text);
                more.retain(|new| mentioned.iter().all(|(known, _)| known != new));
                mentioned.extend(more.into_iter().map(|it| (it, Author::Command)));
                parts.push(part);
            }
            part => parts.push(part),
        }
    }
    let mode = input.settings.permission_mode;
    let named =
        mentioned.iter().map(|(mention, author)| attach(run, &policy, mode, mention, *author));
    for attachment in named.filter_map(Result::transpose).take(MAX_ATTACHMENTS + 1) {
        attachments.push(attachment?);
    }
    if attachments.len() > MAX_ATTACHMENTS {
        return Err(Failure::invalid(format!(
            "a message has at most {MAX_ATTACHMENTS} attachments"
        )));
    }
    for attachment in attachments {
        parts.push(keep(run, attachment)?);
    }
    if parts.is_empty() {
        return Err(Failure::invalid("the message is empty"));
    }
    Ok((Input { parts, ..input }, means))
}

/// A session stays on the account that it last used with this provider, even if that is gone.
pub(super) fn with_account(run: &Run, mut settings: TurnSettings) -> Result<TurnSettings, Failure> {
    if settings.model.backend().is_some() {
        settings.account = Some(backend::account(run, &settings)?);
    } else if settings.account.is_none() {
        let provider = &settings.model.provider;
        let active = || run.core.providers.account(provider).ok().flatten();
        settings.account = run.store.account(&run.session, provider)?.or_else(active);
    }
    Ok(settings)
}

/// An image from a client, or one that was stored for an input that it has taken back.
fn checked(run: &Run, Picture { name, file, content }: Picture) -> Result<Attachment, Failure> {
    let bytes = match content {
        Some(image) => BASE64.decode(image.base64).ok(),
        None if file.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.') => {
            window::read_image(&run.core, &run.session, &file)
        }
        None => None,
    };
    let bytes = bytes
        .ok_or_else(|| Failure::invalid(format!("cannot attach {name}: it has no content")))?;
    Attachment::from_bytes(&name, bytes).map_err(Failure::invalid)
}

fn attach(
    run: &Run,
    policy: &Policy,
    mode: PermissionMode,
    mention: &Mention,
    author: Author,
) -> Result<Option<Attachment>, Failure> {
    if let Some(id) =
        mention.path.strip_prefix(SESSION_MENTION).filter(|_| author != Author::Command)
    {
        // Its own failure would be taken for one of the session that this is sent to.
        let session = SessionId(id.to_owned());
        let directory = run.store.head(&session).map_err(Failure::invalid)?.info.directory;
        if author == Author::Script && directory != run.directory {
            return Err(Failure::invalid(format!(
                "cannot attach session {id}: it is another directory's"
            )));
        }
        return retold(run, &session).map(Some).map_err(Failure::invalid);
    }
    let Some(path) = mention.locate(&run.directory, env::home_dir().as_deref()) else {
        return Ok(None);
    };
    match policy.judge(mode, "read", &Access::Read(path.clone())) {
        Verdict::Allow => {}
        Verdict::Ask { .. } if author == Author::User => {}
        Verdict::Deny { reason } | Verdict::Ask { reason, .. } => {
            return Err(Failure::invalid(format!("cannot attach {}: {reason}", mention.path)));
        }
    }
    let attachment = Attachment::load(&path, &mention.path, mention.lines.clone());
    attachment.map(Some).map_err(Failure::invalid)
}

/// Another session, as its own model would be shown it. It may now go to another provider.
fn retold(run: &Run, session: &SessionId) -> Result<Attachment, StoreError> {
    let (messages, _) = window::load(&run.core, &run.store, session)?;
    let text = retelling::retell(&messages, SESSION_BYTES);
    let name = format!("session {session}: {}", run.store.head(session)?.info.title);
    let [name, text] = [name, text].map(|it| Secret::blank(&run.core.providers.secrets(), &it));
    Ok(Attachment { name, content: Content::Text(text) })
}

/// Text goes in the log, and an image in a file that is named after its content.
fn keep(run: &Run, Attachment { name, content }: Attachment) -> Result<Part, Failure> {
    let (media_type, bytes) = match content {
        Content::Text(text) => return Ok(Part::Attachment { name, text }),
        Content::Image { media_type, bytes } => (media_type, bytes),
    };
    let file = format!("{}.{}", digest(&bytes, 32), media_type.trim_start_matches("image/"));
    write_private(&run.core.attachments(&run.session).join(&file), &bytes).map_err(|error| {
        let is_full = error.kind() == io::ErrorKind::StorageFull;
        let code = if is_full { FailureCode::DiskFull } else { FailureCode::Storage };
        Failure::new(code, format!("cannot store {name}: {error}"))
    })?;
    Ok(Part::Image(Picture { name, file, content: None }))
}
