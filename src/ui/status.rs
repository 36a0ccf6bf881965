//! What the session is doing: the status line, which scripts fill, and the rows above the prompt.

use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use super::Ui;
use super::canvas::{Canvas, Label, flow, wrap};
use crate::protocol::{Status, Timestamp};
use crate::text::{Token, figures};

pub(super) const SPINNER_STEP_MS: i64 = 100;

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
            None if self.addressed_side().is_some() => "Follow up in the side panel",
            None => "Ask, or describe a change",
            Some((Status::Limited { .. }, _)) => "Type to send something else now",
            Some(_) => "Type to queue a message",
        }
    }

    /// With no script to fill it, it still says where typing goes.
    pub(super) fn draw_status(&mut self, canvas: &mut Canvas, row: Rect) {
        canvas.tint(row, Token::StatusLine);
        match self.slot("statusline", row.as_size()) {
            Some(element) => self.paint(canvas, &element, row),
            None if self.editor.mode().map_mode().takes_text() => {
                canvas.label(row, &Label::plain(" -- INSERT --"));
            }
            None => {}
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
        let all =
            [self.subagent_label(), self.job_label(), self.side_label()].into_iter().flatten();
        let (bare, hinted): (Vec<_>, Vec<_>) =
            all.map(|(label, hint)| (label.clone(), label.with_hint(hint, u16::MAX))).unzip();
        let hinted = Label::join(hinted, " · ");
        let row = if hinted.width() <= width.into() { hinted } else { Label::join(bare, " · ") };
        Some(row).filter(|row| !row.is_empty())
    }

    /// How many of the sessions that have no tab are in some state, if any are.
    pub(super) fn unopened(&self, counts: fn(&Status) -> bool, state: &str) -> String {
        let unopened = self.activity.iter().filter(|(id, _)| self.tab_of(Some(id)).is_none());
        match unopened.filter(|(_, status)| counts(status)).count() {
            0 => String::new(),
            count => format!("{count} other {state}"),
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
