//! The status line.

use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use super::Ui;
use super::canvas::{Canvas, Label, flow, wrap};
use crate::keymap::Key;
use crate::protocol::{DEFAULT_AGENT, Level, PermissionMode, SessionId, Status, Timestamp};
use crate::text::{Look, Token, figures};
use crate::vim::{Editor, Mode, Shape};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SPINNER_STEP_MS: i64 = 100;
/// From this share of the window on, the context figure is a warning.
const CROWDED_PERCENT: u64 = 80;

/// One item of the status line. When they do not all fit, the least important go first.
struct Segment {
    side: Side,
    importance: u8,
    label: Label,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

impl Ui {
    /// Waiting is not work: nothing moves then but a countdown.
    pub(super) fn spinner_deadline(&self) -> Option<Instant> {
        let now = Timestamp::now();
        let left = match self.status()?.0 {
            Status::Waiting => return None,
            // From an hour up, the countdown shows no seconds.
            Status::Limited { until } => match until.0.saturating_sub(now.0).saturating_add(999) {
                left @ 3_600_000.. => 1 + left % 60_000,
                left => 1 + left.rem_euclid(1000),
            },
            _ => SPINNER_STEP_MS - now.0.rem_euclid(SPINNER_STEP_MS),
        };
        Some(Instant::now() + Duration::from_millis(left.unsigned_abs()))
    }

    /// What an empty prompt says.
    pub(super) fn placeholder(&self) -> &'static str {
        match self.status() {
            _ if self.thread.parent().is_some() => "A subagent takes no messages",
            None => "Ask, or describe a change",
            Some((Status::Limited { .. }, _)) => "Type to send something else now",
            Some(_) => "Type to queue a message",
        }
    }

    pub(super) fn draw_status(&self, canvas: &mut Canvas, row: Rect) {
        canvas.tint(row, Token::StatusLine);
        let row = canvas.label(row, &mode_badge(&self.editor).then(" ", Look::default()));
        let mut segments = self.segments();
        segments.retain(|segment| !segment.label.is_empty());
        loop {
            let side = |side| {
                let labels =
                    segments.iter().filter(|it| it.side == side).map(|it| it.label.clone());
                Label::join(labels, " · ")
            };
            let (left, right) = (side(Side::Left), side(Side::Right).then(" ", Look::default()));
            let least = (0..segments.len()).min_by_key(|&at| segments[at].importance);
            match least.filter(|_| segments.len() > 2) {
                Some(least) if left.width() + 2 + right.width() > row.width.into() => {
                    segments.remove(least);
                }
                _ => {
                    let row = canvas.label_right(row, &right);
                    canvas.label(row, &left);
                    return;
                }
            }
        }
    }

    /// Why the turn's next request is put off, and for how long.
    pub(super) fn delay_rows(&self, width: u16) -> Vec<Label> {
        match self.status() {
            Some((Status::Retrying { attempt, until, reason }, _)) => {
                let text = format!("Retry {attempt} in {}: {reason}", countdown(*until));
                wrap(&text, Token::Warning, width).take(2).collect()
            }
            Some((Status::Limited { until }, _)) => {
                let text = format!("Goes on in {}{}", countdown(*until), clock(*until));
                flow(
                    [Label::new(text, Token::Warning), self.hint("app.interrupt", "cancel")],
                    width,
                )
            }
            _ => Vec::new(),
        }
    }

    /// What runs beside the turn, on one row: with the keys for it, if they fit.
    pub(super) fn beside_row(&self, width: u16) -> Option<Label> {
        let both = [self.subagent_label(), self.job_label()].into_iter().flatten();
        let (bare, hinted): (Vec<_>, Vec<_>) =
            both.map(|(label, hint)| (label.clone(), label.with_hint(hint, u16::MAX))).unzip();
        let hinted = Label::join(hinted, " · ");
        let row = if hinted.width() <= width.into() { hinted } else { Label::join(bare, " · ") };
        Some(row).filter(|row| !row.is_empty())
    }

    /// How many of the sessions that have no tab are in some state, if any are.
    pub(super) fn unopened(&self, counts: fn(&Status) -> bool, state: &str) -> String {
        self.count_sessions(|id, status| self.tab_of(Some(id)).is_none() && counts(status), state)
    }

    fn count_sessions(&self, counts: impl Fn(&SessionId, &Status) -> bool, state: &str) -> String {
        match self.activity.iter().filter(|(session, status)| counts(session, status)).count() {
            0 => String::new(),
            count => format!("{count} other {state}"),
        }
    }

    fn segments(&self) -> Vec<Segment> {
        let left = |importance, label| Segment { side: Side::Left, importance, label };
        let right = |importance, label| Segment { side: Side::Right, importance, label };
        let muted = |text: Option<String>| Label::new(text.unwrap_or_default(), Token::Muted);
        let model = match &self.models.chosen {
            Some(model) => Label::plain(&model.name),
            None if self.models.searching || self.opening > 0 => Label::default(),
            None => Label::new("no model", Token::Warning),
        };
        let agent = match self.agent() {
            DEFAULT_AGENT => left(1, Label::new(DEFAULT_AGENT, Token::Muted)),
            agent => left(8, Label::new(agent, Token::Accent)),
        };
        let account = self.account().filter(|name| *name != "default");
        let permission = match self.effective_mode() {
            PermissionMode::FullAccess => Token::Warning,
            _ => Token::Muted,
        };
        let waits_unseen = |id: &SessionId, status: &Status| {
            // What a subagent asks, its parent asks too.
            let parent = self.thread.parent().filter(|_| self.thread.is_asking());
            ![self.thread.id(), parent].contains(&Some(id)) && *status == Status::Waiting
        };
        let recording = self.editor.recording().map(|register| format!("recording @{register}"));
        let broken = self.problems.iter().any(|problem| problem.level == Level::Error);
        let queued = Some(self.thread.queue.len()).filter(|count| *count > 0);
        let cost = self.thread.info.as_ref().and_then(|info| info.cost);
        vec![
            agent,
            left(6, model),
            left(2, muted(account.cloned())),
            left(1, muted(self.models.effort.map(|effort| effort.to_string()))),
            left(8, Label::new(self.effective_mode().as_str(), permission)),
            left(4, Label::new(if broken { ":checkhealth" } else { "" }, Token::Error)),
            right(8, Label::new(self.count_sessions(waits_unseen, "waiting"), Token::Approval)),
            right(7, Label::new(Key::notation(&self.editor.pending_keys()), Token::KeyHint)),
            right(5, muted(self.editor.search_count().map(str::to_owned))),
            right(5, Label::new(recording.unwrap_or_default(), Token::Warning)),
            right(9, self.activity_label()),
            right(0, muted(queued.map(|count| format!("{count} queued")))),
            right(3, self.context_label()),
            right(2, muted(cost.map(figures::dollars))),
        ]
    }

    fn activity_label(&self) -> Label {
        let now = Timestamp::now();
        match self.status() {
            None => Label::default(),
            Some((Status::Waiting, _)) => Label::new("waiting", Token::Approval),
            Some((Status::Limited { .. }, _)) => Label::new("limited", Token::Warning),
            Some((status, since)) => {
                let doing = if *status == Status::Compacting { " compacting" } else { "" };
                let frame = (now.0 / SPINNER_STEP_MS).unsigned_abs() as usize % SPINNER.len();
                let elapsed = figures::duration(now.since(*since));
                Label::new(SPINNER[frame], Token::Accent)
                    .then(format!("{doing} {elapsed}"), Token::Muted)
            }
        }
    }

    fn context_label(&self) -> Label {
        let used = self.thread.info.as_ref().map_or(0, |info| info.context_tokens);
        match self.models.info.as_ref().and_then(|info| info.context_window) {
            None if used == 0 => Label::default(),
            None => Label::new(format!("{} tokens", figures::count(used)), Token::Muted),
            Some(window) => {
                let crowded = used >= window / 100 * CROWDED_PERCENT;
                let text = format!("{}/{}", figures::count(used), figures::count(window));
                Label::new(text, if crowded { Token::Warning } else { Token::Muted })
            }
        }
    }
}

/// Rounded up, so that it never shows nothing left too early.
fn countdown(until: Timestamp) -> String {
    figures::duration(until.since(Timestamp::now()) + Duration::from_millis(999))
}

/// `, at 14:05`, with the weekday if it is far off.
fn clock(at: Timestamp) -> String {
    let is_near = at.since(Timestamp::now()) < Duration::from_hours(12);
    let format = if is_near { ", at %H:%M" } else { ", on %a %H:%M" };
    let local =
        jiff::Timestamp::from_millisecond(at.0).map(|at| at.to_zoned_datetime(TimeZone::system()));
    local.map(|at| at.strftime(format).to_string()).unwrap_or_default()
}

fn mode_badge(editor: &Editor) -> Label {
    let (name, token) = match editor.mode() {
        Mode::Normal | Mode::Operator => ("NORMAL", Token::ModeNormal),
        Mode::Insert => ("INSERT", Token::ModeInsert),
        Mode::Replace => ("REPLACE", Token::ModeReplace),
        Mode::Visual(Shape::Char) => ("VISUAL", Token::ModeVisual),
        Mode::Visual(Shape::Line) => ("V-LINE", Token::ModeVisual),
        Mode::Visual(Shape::Block) => ("V-BLOCK", Token::ModeVisual),
        Mode::Cmdline => ("COMMAND", Token::ModeCommand),
    };
    let Some(resumed) = editor.suspended_mode() else {
        return Label::new(format!(" {name} "), token);
    };
    let resumed = if resumed == Mode::Replace { "(replace)" } else { "(insert)" };
    match editor.mode() {
        Mode::Visual(_) => Label::new(format!(" {resumed} {name} "), token),
        _ => Label::new(format!(" {resumed} "), token),
    }
}
