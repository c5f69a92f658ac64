//! The tables of `evocov.toml` that specify: `[side_files]`, `[contracts]`, `[structures]` and `[protocols]`.

use evocov_model::case::is_identifier;
use evocov_model::specs::{SideFile, Specs, Structure, Terms, Whereabouts, Words};
use evocov_model::{Problem, Result, stable_hash};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Source, protocols};

const DEFAULT_NODES: u32 = 4;
pub const MOST_NODES: u32 = 64;

type Value<'a> = Spanned<DeValue<'a>>;

impl Source<'_> {
    pub(super) fn specs(&self, document: &DeTable) -> Result<Specs> {
        let mut specs = Specs::default();
        for table in ["side_files", "contracts", "structures", "protocols"] {
            let entries = document.get(table).map(|it| self.table(it)).transpose()?;
            for (key, value) in entries.into_iter().flatten() {
                let pattern = || self.pattern(key.get_ref(), key.span().start);
                match table {
                    "side_files" => {
                        for words in self.list(value)? {
                            let (path, bytes) = self.named_file(&words)?;
                            // Line endings differ between checkouts.
                            let fingerprint =
                                stable_hash(0, bytes.iter().filter(|it| **it != b'\r'));
                            specs.side_files.push(SideFile {
                                units: pattern()?,
                                path: Whereabouts(path),
                                fingerprint,
                            });
                        }
                    }
                    "contracts" => {
                        let own = self.keyed(value, &["requires", "ensures", "reference"])?;
                        let clauses =
                            |name| own.get(name).map_or(Ok(Vec::new()), |it| self.list(it));
                        specs.terms.push(Terms {
                            function: pattern()?,
                            requires: clauses("requires")?,
                            ensures: clauses("ensures")?,
                            reference: own
                                .get("reference")
                                .map(|it| self.function_name(it))
                                .transpose()?,
                        });
                    }
                    "structures" => specs.structures.push(self.structure(
                        key.get_ref(),
                        key.span().start,
                        value,
                    )?),
                    _ => specs.protocols.push(protocols::parse(self.words(value)?)?),
                }
            }
        }
        Ok(specs)
    }

    fn structure(&self, name: &str, offset: usize, value: &Value) -> Result<Structure> {
        let own = self.keyed(value, &["valid", "nodes", "except"])?;
        let predicate = own.get("valid").ok_or_else(|| {
            Problem::new(
                self.place(offset),
                format!("`{name}` has no predicate"),
                "add one, as in: valid = \"tree_is_valid\"",
            )
        })?;
        let nodes = |value: &Value| {
            let number = value
                .get_ref()
                .as_integer()
                .and_then(|it| u32::from_str_radix(it.as_str(), it.radix()).ok());
            number.filter(|it| *it <= MOST_NODES).ok_or_else(|| {
                Problem::new(
                    self.place(value.span().start),
                    format!("`nodes` must be from 0 to {MOST_NODES}"),
                    "correct or remove it",
                )
            })
        };
        let exceptions = own.get("except").map_or(Ok(Vec::new()), |it| self.list(it))?;
        Ok(Structure {
            ty: self.pattern(name.trim_start_matches("struct "), offset)?,
            predicate: self.function_name(predicate)?,
            nodes: own.get("nodes").map_or(Ok(DEFAULT_NODES), nodes)?,
            exceptions: exceptions
                .iter()
                .map(|it| self.pattern(&it.text, offset))
                .collect::<Result<_>>()?,
        })
    }

    /// A table that has no other keys than these.
    fn keyed<'t, 'i>(&self, value: &'t Value<'i>, valid: &[&str]) -> Result<&'t DeTable<'i>> {
        let table = self.table(value)?;
        match table.keys().find(|it| !valid.contains(&&**it.get_ref())) {
            Some(key) => Err(self.unknown("key", key.get_ref(), key.span().start, valid)),
            None => Ok(table),
        }
    }

    pub(super) fn words(&self, value: &Value) -> Result<Words> {
        let start = value.span().start;
        let text = value.get_ref().as_str().ok_or_else(|| {
            Problem::new(
                self.place(start),
                "this must be a string",
                "put it in quotes, and any name before it that has a dot too",
            )
        })?;
        Ok(Words {
            text: text.to_owned(),
            place: Whereabouts((self.file.display().to_string(), self.line(start))),
        })
    }

    /// One string, or an array of them.
    fn list(&self, value: &Value) -> Result<Vec<Words>> {
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |it| it);
        items.iter().map(|it| self.words(it)).collect()
    }

    fn function_name(&self, value: &Value) -> Result<Words> {
        let words = self.words(value)?;
        if !is_identifier(&words.text) {
            return Err(Problem::new(
                words.place(),
                format!("`{}` is no function's name", words.text),
                "give the name alone",
            ));
        }
        Ok(words)
    }

    /// Its path and its contents.
    pub(super) fn named_file(&self, name: &Words) -> Result<(std::path::PathBuf, Vec<u8>)> {
        let path = crate::paths::folder_of(self.file).join(&name.text).canonicalize();
        path.and_then(|path| Ok((path.clone(), std::fs::read(path)?))).map_err(|error| {
            Problem::new(
                name.place(),
                format!("cannot read {}: {error}", name.text),
                "give a path from this file's folder",
            )
        })
    }
}
