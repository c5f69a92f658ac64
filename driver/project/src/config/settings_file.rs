//! The text of an `evocov.toml`, with the ways to read a value from it that say where a mistake is.

use std::path::{Path, PathBuf};

use evocov_model::rules::Pattern;
use evocov_model::specs::{Whereabouts, Words};
use evocov_model::{Problem, Result, suggest};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::paths;

/// A value that knows its place in the file.
pub(super) type TomlValue<'a> = Spanned<DeValue<'a>>;

pub(super) struct SettingsFile<'a> {
    pub file: &'a Path,
    pub text: &'a str,
}

/// A file that the settings name.
pub(super) struct NamedFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl SettingsFile<'_> {
    fn line(&self, offset: usize) -> u32 {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32
    }

    /// The file and the line of a byte offset, as messages give them.
    pub(super) fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.file.display(), self.line(offset))
    }

    pub(super) fn table<'t, 'i>(&self, value: &'t TomlValue<'i>) -> Result<&'t DeTable<'i>> {
        value.get_ref().as_table().ok_or_else(|| {
            let remedy =
                "write it as in: [inputs.parameters] \"set_speed.rpm\" = { min = 0, max = 8000 }, or [contracts.set_speed]";
            Problem::new(self.place(value.span().start), "this must be a table", remedy)
        })
    }

    pub(super) fn pattern(&self, text: &str, offset: usize) -> Result<Pattern> {
        let place = self.place(offset);
        Pattern::new(text, place.clone())
            .map_err(|error| Problem::new(place, error, "give a name or a glob"))
    }

    /// The problem that `name` is none of the `valid` names of a `what`.
    pub(super) fn unknown(&self, what: &str, name: &str, offset: usize, valid: &[&str]) -> Problem {
        let nearest = suggest::remedy(name, valid.iter().copied(), "");
        let remedy = format!("{nearest} Here it can be: {}", valid.join(", "));
        Problem::new(self.place(offset), format!("unknown {what} `{name}`"), remedy)
    }

    /// Reads a string, and keeps its place for later messages.
    pub(super) fn words(&self, value: &TomlValue) -> Result<Words> {
        let start = value.span().start;
        let text = value.get_ref().as_str().ok_or_else(|| {
            Problem::new(
                self.place(start),
                "this must be a string",
                "put it in quotes, and any name before it that has a dot too",
            )
        })?;
        Ok(self.words_at(text, start))
    }

    pub(super) fn words_at(&self, text: &str, offset: usize) -> Words {
        let place = Whereabouts((self.file.display().to_string(), self.line(offset)));
        Words { text: text.to_owned(), place }
    }

    /// Reads the file at a path that starts from the settings' folder.
    pub(super) fn named_file(&self, name: &Words) -> Result<NamedFile> {
        let read = || -> std::io::Result<NamedFile> {
            let path = paths::folder_of(self.file).join(&name.text).canonicalize()?;
            Ok(NamedFile { bytes: std::fs::read(&path)?, path })
        };
        read().map_err(|error| {
            let cause = format!("cannot read {}: {error}", name.text);
            Problem::new(name.place(), cause, "give a path from this file's folder")
        })
    }
}
