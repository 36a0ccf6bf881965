//! The themes that there are, and which of them is on screen.

use std::collections::BTreeSet;

use super::color::{Colors, Rgb};
use super::{Theme, file};
use crate::config::{Diagnostic, Layers, Source, ThemeChoice, UserFile};
use crate::text::did_you_mean;

const FOLDER: &str = "themes";

/// Every theme starts from this one.
const DEFAULT: &str = "default";

macro_rules! built_in {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../themes/", $name, ".toml")))),+]
    };
}

pub(super) const BUILT_IN: &[(&str, &str)] =
    built_in!["default", "terminal", "dusk", "moss", "ember", "ink", "dawn", "frost", "paper"];

pub struct Themes {
    layers: Layers,
    colors: Colors,
    /// The terminal's own, once it has said.
    background: Option<Rgb>,
    choice: ThemeChoice,
    /// A theme that is shown in place of the chosen one.
    preview: Option<String>,
    current: Theme,
}

impl Themes {
    /// Never fails: a theme that cannot be read is reported, and the default takes its place.
    pub fn new(
        layers: &Layers,
        choice: Option<ThemeChoice>,
        colors: Colors,
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut themes = Self {
            layers: layers.clone(),
            colors,
            background: None,
            choice: choice.unwrap_or_else(|| ThemeChoice::One(DEFAULT.into())),
            preview: None,
            current: file::read(&[], colors, None, problems),
        };
        themes.reload(problems);
        themes
    }

    pub fn current(&self) -> &Theme {
        &self.current
    }

    /// The name of the theme that is chosen for this terminal.
    pub fn chosen(&self) -> &str {
        match &self.choice {
            ThemeChoice::One(name) => name,
            ThemeChoice::ByBackground { dark, .. } if self.is_dark() => dark,
            ThemeChoice::ByBackground { light, .. } => light,
        }
    }

    /// Whether what is on screen is dark, by the theme or else by the terminal.
    pub fn shows_dark(&self) -> bool {
        self.current.is_dark().unwrap_or_else(|| self.is_dark())
    }

    /// The built-in themes, then the user's and the project's.
    pub fn names(&self) -> Vec<String> {
        let built_in = || BUILT_IN.iter().map(|(name, _)| (*name).to_owned());
        let own = self.own_names().into_iter().filter(|own| built_in().all(|it| it != *own));
        built_in().chain(own).collect()
    }

    /// What is wrong in any of the user's and the project's files.
    pub fn check(&self) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        for name in self.own_names() {
            let fatal = self.load(&name, &mut problems).err();
            problems.extend(fatal);
        }
        problems
    }

    /// Reads a theme's files as they are now. What is wrong in one that is of use all the same
    /// goes to `problems`.
    pub fn load(&self, name: &str, problems: &mut Vec<Diagnostic>) -> Result<Theme, Diagnostic> {
        let mut files = Vec::new();
        let mut seen = Vec::new();
        let mut next = Some((name.to_owned(), Diagnostic::error("theme", None, "")));
        while let Some((name, wanted_at)) = next.take() {
            let fault = |message| Diagnostic { message, ..wanted_at.clone() };
            if seen.contains(&name) {
                return Err(fault(format!("`{name}` inherits from itself")));
            }
            let own = self.files(&name, problems)?;
            if own.is_empty() {
                let advice = match did_you_mean(&name, self.names()) {
                    none if none.is_empty() => {
                        format!("; the themes are {}", self.names().join(", "))
                    }
                    nearest => nearest,
                };
                return Err(fault(format!("there is no theme `{name}`{advice}")));
            }
            if name != DEFAULT {
                next = Some(parent(&own)?.unwrap_or((DEFAULT.into(), wanted_at)));
            }
            files.splice(..0, own);
            seen.push(name);
        }
        let sources = files.iter().map(|file| Source::parse(&file.name, &file.text));
        let sources = sources.collect::<Result<Vec<_>, _>>()?;
        Ok(file::read(&sources, self.colors, self.background, problems))
    }

    /// Takes a theme for this terminal, and returns what the `theme` setting then is. Of
    /// a dark and a light choice, the other stays.
    pub fn choose(
        &mut self,
        name: &str,
        problems: &mut Vec<Diagnostic>,
    ) -> Result<ThemeChoice, Diagnostic> {
        self.current = self.load(name, problems)?;
        self.preview = None;
        let is_dark = self.is_dark();
        *match &mut self.choice {
            ThemeChoice::One(name) => name,
            ThemeChoice::ByBackground { dark, .. } if is_dark => dark,
            ThemeChoice::ByBackground { light, .. } => light,
        } = name.to_owned();
        Ok(self.choice.clone())
    }

    /// Shows a theme without choosing it, or else the chosen one again.
    pub fn preview(&mut self, name: Option<String>) {
        self.preview = name;
        self.reload(&mut Vec::new());
    }

    pub fn set_background(&mut self, background: Rgb, problems: &mut Vec<Diagnostic>) {
        if self.background.replace(background) != Some(background) {
            self.reload(problems);
        }
    }

    fn own_names(&self) -> BTreeSet<String> {
        let files = self.layers.names_in(FOLDER);
        let names = files.iter().filter_map(|file| file.strip_suffix(".toml"));
        names.filter(|name| is_name(name)).map(str::to_owned).collect()
    }

    /// Until the terminal says, this goes by `COLORFGBG`, which a few set to palette indexes.
    fn is_dark(&self) -> bool {
        let hinted = || {
            let hint = std::env::var("COLORFGBG").unwrap_or_default();
            !matches!(hint.rsplit(';').next(), Some("7" | "15"))
        };
        self.background.map_or_else(hinted, Rgb::is_dark)
    }

    fn reload(&mut self, problems: &mut Vec<Diagnostic>) {
        let wanted = self.preview.as_deref().unwrap_or(self.chosen());
        let mut load = |name| self.load(name, problems).map_err(|fatal| problems.push(fatal));
        if let Ok(theme) = load(wanted).or_else(|()| load(DEFAULT)) {
            self.current = theme;
        }
    }

    /// The files of this name that can be parsed, lowest first. If all that there are are broken,
    /// the error is what is wrong with the last.
    fn files(
        &self,
        name: &str,
        problems: &mut Vec<Diagnostic>,
    ) -> Result<Vec<UserFile>, Diagnostic> {
        if !is_name(name) {
            return Ok(Vec::new());
        }
        let path = format!("{FOLDER}/{name}.toml");
        let built_in = BUILT_IN.iter().filter(|(own, _)| *own == name);
        let mut files: Vec<_> = built_in
            .map(|(_, text)| UserFile { name: path.clone(), text: (*text).into() })
            .collect();
        let mut broken = Vec::new();
        for (_, file) in self.layers.files(&path, &mut broken) {
            match Source::parse(&file.name, &file.text).err() {
                Some(problem) => broken.push(problem),
                None => files.push(file),
            }
        }
        let fatal = broken.pop_if(|_| files.is_empty());
        problems.extend(broken);
        fatal.map_or(Ok(files), Err)
    }
}

/// The theme that the last of `files` to name one inherits from, and where it says so.
fn parent(files: &[UserFile]) -> Result<Option<(String, Diagnostic)>, Diagnostic> {
    for file in files.iter().rev() {
        let source = Source::parse(&file.name, &file.text)?;
        if let Some(entry) = source.entries().iter().find(|entry| entry.key == file::INHERITS) {
            return Ok(Some((entry.get()?, entry.error(""))));
        }
    }
    Ok(None)
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|(own, _)| *own == name)
}

/// A name stays inside the folder, and is not that of an editor's hidden file.
pub fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0'])
}
