//! Turns input into calls, through the keymap.
//!
//! Nothing here recurses: mappings, macros and `:normal` all go back through the typeahead, so the
//! editor can hand an effect to its host between any two commands.

use super::command::{Call, Outcome, Stop, error};
use super::grammar::{Held, LINE_MOTION};
use super::typeahead::{Item, Step};
use super::{Argument, Editor, Effect, Input, Mode, digraph};
use crate::keymap::{Code, Key, Layer, MapMode, Match, Resolution, Target};
use crate::text::grapheme;

/// How many turns of the loop may pass before the host gets one.
const PATIENCE: usize = 5_000;

#[derive(Default)]
pub struct Reader {
    pub awaiting: Option<Awaiting>,
    pub times_out: bool,
    /// The next key has already ended an abbreviation, and waits behind the expansion.
    pub abbreviated: bool,
}

/// A command whose argument is being typed.
pub struct Awaiting {
    pub call: Call,
    pub argument: Argument,
    /// What has been typed of a character's number, such as `u00`, or of a digraph.
    pub typed: String,
    pub held: Option<Box<Held>>,
}

impl Awaiting {
    pub fn new(call: Call, argument: Argument) -> Self {
        Self { call, argument, typed: String::new(), held: None }
    }
}

/// What the keys at the front of the typeahead turned out to be.
enum Reading {
    Wait {
        times_out: bool,
    },
    /// A timeout stands at this index, after keys that do not time out.
    StaleTimeout(usize),
    Run {
        target: Target,
        len: usize,
        from_normal: bool,
    },
    Unbound {
        len: usize,
    },
}

impl Editor {
    pub fn feed(&mut self, input: Input) {
        self.typeahead.push_typed(match input {
            Input::Key(key) => Item::Key { key, remap: true },
            Input::Paste(text) => {
                Item::Paste(text.replace("\r\n", "\n").replace('\r', "\n").into())
            }
            Input::Timeout => Item::Timeout,
        });
    }

    /// Acts on input until the host has something to do, or the input is used up.
    pub fn step(&mut self) -> Option<Effect> {
        for _ in 0..PATIENCE {
            if let Some(effect) = self.effects.pop_front() {
                return Some(effect);
            }
            let retrying = self.provided;
            let outcome = match self.delegated.take() {
                Some(delegated) => self.take_back(delegated),
                None if self.job_is_ready() => self.advance_job(),
                None => match self.read() {
                    Some(outcome) => outcome,
                    None if self.typeahead.is_suspended() => self.wind_up_normal(),
                    None => return None,
                },
            };
            self.provided &= !retrying;
            if let Err(stop) = outcome {
                self.stop(stop);
            }
        }
        Some(Effect::Busy)
    }

    /// Takes back the last of the [`unresolved_keys`](Self::unresolved_keys).
    pub fn untype_key(&mut self) {
        if let Some(last) = self.unresolved_keys().len().checked_sub(1) {
            self.typeahead.remove(last);
        }
    }

    /// Acts on the front of the typeahead. `None` if that has to wait for more.
    fn read(&mut self) -> Option<Outcome> {
        self.reader.times_out = false;
        if self.typeahead.is_too_deep() {
            self.typeahead.drop_untyped();
            return Some(error("a mapping or a macro calls itself without end"));
        }
        if let Item::Key { key, remap } = *self.typeahead.peek(0)? {
            return match self.reader.awaiting.take() {
                Some(awaiting) => Some(self.read_argument(awaiting, key, remap)),
                None if key.code() == Code::Cmd => Some(self.read_embedded_command()),
                None => self.read_keys(key, remap),
            };
        }
        if let Some(Item::Repeat { items, times }) = self.typeahead.peek(0) {
            let rest =
                (*times > 1).then(|| Item::Repeat { items: items.clone(), times: times - 1 });
            self.typeahead.replace_front(items.iter().cloned().chain(rest).collect());
            return Some(Ok(()));
        }
        Some(match self.consume(1).pop()? {
            Item::Paste(text) if self.mode() == Mode::Terminal => {
                self.relay(Input::Paste(text.to_string()))
            }
            Item::Paste(text) => self.paste(&text),
            Item::Step(Step::Call(call)) => self.dispatch(call),
            Item::Step(Step::Text(text)) => self.type_text(&text),
            _ => Ok(()),
        })
    }

    fn read_keys(&mut self, first: Key, remap: bool) -> Option<Outcome> {
        let typing = self.mode().map_mode().takes_text();
        let reading = self.resolve();
        let stands_alone = matches!(
            reading,
            Reading::Unbound { .. } | Reading::Run { target: Target::Command { .. }, len: 1, .. }
        );
        if typing
            && remap
            && stands_alone
            && first.fallback().is_none()
            && self.expand_abbreviation(first)
        {
            return Some(Ok(()));
        }
        match reading {
            Reading::Wait { times_out } => {
                self.reader.times_out = times_out && self.options.timeout;
                return None;
            }
            Reading::StaleTimeout(index) => self.typeahead.remove(index),
            Reading::Run { target, len, from_normal } => {
                return Some(self.run_mapping(target, len, from_normal));
            }
            Reading::Unbound { .. } if self.mode() == Mode::Terminal => {
                self.consume(1);
                return Some(self.relay(Input::Key(first)));
            }
            Reading::Unbound { len } => match (first.fallback(), first.text()) {
                (Some(keys), _) if len == 1 => self.read_instead(keys, remap),
                (_, Some(c)) if typing => {
                    self.consume(1);
                    return Some(self.type_text(c.encode_utf8(&mut [0; 4])));
                }
                _ => {
                    self.consume(len);
                    return Some(if typing { Ok(()) } else { Err(Stop::Failed) });
                }
            },
        }
        Some(Ok(()))
    }

    fn relay(&mut self, input: Input) -> Outcome {
        self.effects.push_back(Effect::Relay(input));
        Ok(())
    }

    fn resolve(&self) -> Reading {
        let (mode, scopes, langmap) =
            (self.mode().map_mode(), self.active_scopes(), self.langmap());
        let keys = || self.typeahead.keys(&langmap);
        if keys().next().is_some_and(|(key, remap)| self.doubles_operator(key, remap)) {
            return Reading::Run {
                target: Target::command(LINE_MOTION),
                len: 1,
                from_normal: false,
            };
        }
        let run = |found: Match| Reading::Run {
            target: found.mapping.target.clone(),
            len: found.len,
            from_normal: found.mapping.mode != mode,
        };
        match self.keymap.resolver(mode, &scopes).resolve(keys()) {
            Resolution::Run(found) => run(found),
            Resolution::Unbound { len } => Reading::Unbound { len },
            Resolution::Wait { fallback, times_out } => {
                let len = keys().count();
                match self.typeahead.peek(len) {
                    None if !self.typeahead.is_suspended() => Reading::Wait { times_out },
                    Some(Item::Timeout) if !times_out => Reading::StaleTimeout(len),
                    _ => fallback.map_or(Reading::Unbound { len }, run),
                }
            }
        }
    }

    /// The key that now means "this line": an operator's own last key, as in `dd` and `gUU`.
    pub(super) fn doubling_key(&self) -> Option<Key> {
        self.pending.operator.as_ref()?.key.filter(|key| self.doubles_operator(*key, true))
    }

    /// Doubling is part of the defaults, so it yields to any other mapping of the key.
    fn doubles_operator(&self, key: Key, remap: bool) -> bool {
        let doubled = self.pending.operator.as_ref().is_some_and(|it| it.key == Some(key));
        doubled && self.cmdline.is_none() && {
            let after = self.resolver(MapMode::Operator).after(&[key]);
            !remap || after.layers().all(|layer| layer == Layer::Default)
        }
    }

    fn run_mapping(&mut self, target: Target, len: usize, from_normal: bool) -> Outcome {
        let (keys, remaps): (Vec<_>, Vec<_>) =
            self.typeahead.keys(&self.langmap()).take(len).unzip();
        self.consume(len);
        match target {
            Target::Command { id, unmapped } => {
                self.pending.keys.extend(keys);
                let id = unmapped.filter(|_| remaps.contains(&false)).unwrap_or(id);
                self.dispatch(Call::new(id))
            }
            Target::Keys { keys: rhs, remap } => {
                let rhs = self.keymap.expand(&rhs);
                // As in Vi, `nmap x xl` does not call itself.
                let protected = usize::from(rhs.starts_with(&keys));
                let item = |(at, key)| Item::Key { key, remap: remap && at >= protected };
                if from_normal && !rhs.is_empty() {
                    self.suspend_insert(false);
                }
                self.typeahead.push_front(rhs.into_iter().enumerate().map(item));
                Ok(())
            }
            Target::Group { .. } | Target::Unbind => Ok(()),
        }
    }

    fn read_instead(&mut self, keys: Vec<Key>, remap: bool) {
        self.typeahead
            .replace_front(keys.into_iter().map(|key| Item::Key { key, remap }).collect());
    }

    /// Runs the `<Cmd>...<CR>` at the front, which leaves the mode as it is.
    fn read_embedded_command(&mut self) -> Outcome {
        let keys: Vec<_> = self.typeahead.keys(&|key| key).map(|(key, _)| key).collect();
        let end = keys.iter().position(|key| *key == Key::ENTER);
        self.consume(end.map_or(1, |end| end + 1));
        let Some(end) = end else { return error("a <Cmd> mapping must end with <CR>") };
        self.start_ex(&keys[1..end].iter().filter_map(|key| key.literal()).collect::<String>());
        Ok(())
    }

    fn read_argument(&mut self, mut awaiting: Awaiting, key: Key, remap: bool) -> Outcome {
        let text = match (awaiting.argument, key.fallback()) {
            (Argument::Literal, _) => {
                let (text, used) = read_literal(&mut awaiting.typed, key);
                self.consume(usize::from(used));
                text
            }
            (_, Some(keys)) => {
                self.read_instead(keys, remap);
                None
            }
            (Argument::Digraph, None) => {
                self.consume(1);
                let Some(c) = key.text() else { return self.cancel() };
                let first = awaiting.typed.pop();
                awaiting.typed.push(c);
                first.map(|first| digraph::named(first, c).to_string())
            }
            (argument, None) => {
                let named = self.typeahead.keys(&self.langmap()).next().map_or(key, |(key, _)| key);
                let key = if argument == Argument::Char { key } else { named };
                self.consume(1);
                self.pending.keys.push(key);
                match key.literal().filter(|_| key != Key::ESC) {
                    Some(c) if argument == Argument::Char => Some(self.with_combining_marks(c)),
                    Some(c) => Some(c.to_string()),
                    None => return self.cancel(),
                }
            }
        };
        match text {
            Some(text) => return self.supply(awaiting.call.with_argument(text), awaiting.held),
            None => self.reader.awaiting = Some(awaiting),
        }
        Ok(())
    }

    /// `c`, and the keys already waiting that join it in one grapheme.
    fn with_combining_marks(&mut self, c: char) -> String {
        let mut cluster = c.to_string();
        while let Some(Item::Key { key, .. }) = self.typeahead.peek(0)
            && let Some(longer) = key.text().map(|next| format!("{cluster}{next}"))
            && grapheme::next(&longer, 0) == longer.len()
        {
            cluster = longer;
            self.consume(1);
        }
        cluster
    }

    /// Takes items off the typeahead. What was typed is recorded, and outside Insert mode and the
    /// command line it starts a new undo step, which is why a whole macro is undone at once.
    fn consume(&mut self, len: usize) -> Vec<Item> {
        let items: Vec<_> = (0..len).filter_map(|_| self.typeahead.pop()).collect();
        let typed: Vec<_> =
            items.iter().filter(|(_, typed)| *typed).map(|(item, _)| item).collect();
        if !typed.is_empty() {
            self.repeats.record(&typed);
            if !self.mode().map_mode().takes_text() && self.confirm.is_none() {
                self.buffer.undo.close();
            }
        }
        items.into_iter().map(|(item, _)| item).collect()
    }

    /// `langmap`, which applies wherever keys are commands.
    pub(super) fn langmap(&self) -> impl Fn(Key) -> Key {
        let applies = !self.mode().map_mode().takes_text() && self.mode() != Mode::Terminal;
        move |key| if applies { self.options.langmap.translate(key) } else { key }
    }
}

/// Reads one more key after `<C-v>`. Gives the text once it is known, and whether the key was used:
/// one that cuts a number short is read afresh.
fn read_literal(number: &mut String, key: Key) -> (Option<String>, bool) {
    let c = key.text().unwrap_or_default();
    let itself = || key.literal().map_or_else(|| key.to_string(), String::from);
    let (radix, prefix, most) = match number.chars().next().unwrap_or(c) {
        'x' | 'X' => (16, 1, 2),
        'o' | 'O' => (8, 1, 3),
        'u' => (16, 1, 4),
        'U' => (16, 1, 8),
        '0'..='9' => (10, 0, 3),
        _ => return (Some(itself()), true),
    };
    let accepted = number.is_empty() || c.is_digit(radix);
    number.extend(accepted.then_some(c));
    let value = u32::from_str_radix(&number[prefix..], radix).ok();
    let value = value.map(|value| if most <= 3 { value.min(255) } else { value });
    match value.and_then(char::from_u32).map(String::from) {
        _ if accepted && number.len() < prefix + most => (None, true),
        None if !accepted => (Some(itself()), true),
        text => (Some(text.unwrap_or_default()), accepted),
    }
}
