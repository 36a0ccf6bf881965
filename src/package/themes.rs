//! Copies a package's themes to the config folder that names it.
//!
//! A copy's first line says whose it is and what it held. Only a copy that still holds that is ever
//! replaced, so no other theme is lost, nor anything that the user changed.

use std::path::Path;

use anyhow::{Context, ensure};

use super::{Resolved, digest, editor_of};
use crate::config::{ConfigEditor, Diagnostic, Paths, Source};
use crate::theme;

#[derive(Debug, Default)]
pub struct Themes {
    /// The names of those that were written.
    pub installed: Vec<String>,
    pub problems: Vec<Diagnostic>,
}

impl Resolved {
    pub fn install_themes(&self, paths: &Paths) -> Themes {
        let mut themes = Themes::default();
        if self.themes.is_empty() {
            return themes;
        }
        let mut warn =
            |error| themes.problems.push(self.spec.error(format!("{error:#}")).into_warning());
        match editor_of(&self.spec, paths) {
            Ok(mut editor) => {
                for file in &self.themes {
                    match self.install_theme(file, &mut editor, paths) {
                        Ok(name) => themes.installed.extend(name),
                        Err(error) => warn(error),
                    }
                }
            }
            Err(error) => warn(error),
        }
        themes
    }

    /// Its name, unless it is there already.
    fn install_theme(
        &self,
        file: &Path,
        editor: &mut ConfigEditor,
        paths: &Paths,
    ) -> anyhow::Result<Option<String>> {
        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = file_name.strip_suffix(".toml").filter(|name| theme::is_name(name));
        let name = name.with_context(|| format!("the theme {file_name} is not named NAME.toml"))?;
        let text = self.read(file)?.with_context(|| format!("the theme {file_name} is gone"))?;
        Source::parse(&file_name, &text)?;

        let place = format!("themes/{file_name}");
        let copy = self.heading(&text) + &text;
        let here = editor.read(&place)?;
        if here.as_ref() == Some(&copy) {
            return Ok(None);
        }
        let users = crate::config::read_text(&paths.config.join(&place))?;
        let is_free = here.iter().chain(&users).all(|it| self.is_own_copy(it));
        ensure!(
            is_free && !theme::is_built_in(name),
            "its theme `{name}` was not installed, since another theme has that name"
        );
        editor.write(&place, &copy)?;
        Ok(Some(name.to_owned()))
    }

    fn heading(&self, theme: &str) -> String {
        let (package, digest) = (self.label(), digest(theme));
        format!("# From the package {package}, which updates it unless you change it ({digest}).\n")
    }

    fn is_own_copy(&self, text: &str) -> bool {
        text.split_once('\n').is_some_and(|(_, theme)| text.starts_with(&self.heading(theme)))
    }
}
