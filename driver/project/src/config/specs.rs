//! Reads the tables of `evocov.toml` that hold specifications: `[side_files]`, `[contracts]`,
//! `[structures]` and `[protocols]`.

use evocov_model::case::is_identifier;
use evocov_model::specs::{SideFile, Specs, Structure, Terms, Whereabouts, Words};
use evocov_model::{Problem, Result, stable_hash};
use toml::Spanned;
use toml::de::{DeString, DeTable};

use super::protocols;
use super::settings_file::{NamedFile, SettingsFile, TomlValue};

/// How many nodes the generated structures of a type have at most, unless the user says otherwise.
const DEFAULT_NODES: u32 = 4;
pub const MOST_NODES: u32 = 64;

impl SettingsFile<'_> {
    pub(super) fn specs(&self, document: &DeTable) -> Result<Specs> {
        let entries = |name: &str| -> Result<_> {
            let table = document.get(name).map(|table| self.table(table)).transpose()?;
            Ok(table.into_iter().flatten())
        };
        let mut specs = Specs::default();
        for (units, files) in entries("side_files")? {
            for file in self.list(files)? {
                specs.side_files.push(self.side_file(units, &file)?);
            }
        }
        for (function, terms) in entries("contracts")? {
            specs.terms.push(self.terms(function, terms)?);
        }
        for (ty, table) in entries("structures")? {
            specs.structures.push(self.structure(ty.get_ref(), ty.span().start, table)?);
        }
        for (_, pattern) in entries("protocols")? {
            specs.protocols.push(protocols::parse(self.words(pattern)?)?);
        }
        Ok(specs)
    }

    fn side_file(&self, units: &Spanned<DeString>, name: &Words) -> Result<SideFile> {
        let NamedFile { path, bytes } = self.named_file(name)?;
        Ok(SideFile {
            units: self.pattern(units.get_ref(), units.span().start)?,
            path: Whereabouts(path),
            // Line endings differ between checkouts.
            fingerprint: stable_hash(0, bytes.iter().filter(|byte| **byte != b'\r')),
        })
    }

    fn terms(&self, function: &Spanned<DeString>, value: &TomlValue) -> Result<Terms> {
        let table = self.keyed(value, &["requires", "ensures", "reference"])?;
        Ok(Terms {
            function: self.pattern(function.get_ref(), function.span().start)?,
            requires: self.optional_list(table, "requires")?,
            ensures: self.optional_list(table, "ensures")?,
            reference: table.get("reference").map(|name| self.function_name(name)).transpose()?,
        })
    }

    fn structure(&self, name: &str, offset: usize, value: &TomlValue) -> Result<Structure> {
        let table = self.keyed(value, &["valid", "nodes", "except"])?;
        let predicate = table.get("valid").ok_or_else(|| {
            Problem::new(
                self.place(offset),
                format!("`{name}` has no predicate"),
                "add one, as in: valid = \"tree_is_valid\"",
            )
        })?;
        let nodes = |value: &TomlValue| {
            let number = value
                .get_ref()
                .as_integer()
                .and_then(|digits| u32::from_str_radix(digits.as_str(), digits.radix()).ok());
            number.filter(|count| *count <= MOST_NODES).ok_or_else(|| {
                Problem::new(
                    self.place(value.span().start),
                    format!("`nodes` must be from 0 to {MOST_NODES}"),
                    "correct or remove it",
                )
            })
        };
        let exceptions = self.optional_list(table, "except")?;
        Ok(Structure {
            ty: self.pattern(name.trim_start_matches("struct "), offset)?,
            predicate: self.function_name(predicate)?,
            nodes: table.get("nodes").map_or(Ok(DEFAULT_NODES), nodes)?,
            exceptions: exceptions
                .iter()
                .map(|exception| self.pattern(&exception.text, offset))
                .collect::<Result<_>>()?,
        })
    }

    /// Reads a table, all of whose keys must be among the `valid` ones.
    fn keyed<'t, 'i>(&self, value: &'t TomlValue<'i>, valid: &[&str]) -> Result<&'t DeTable<'i>> {
        let table = self.table(value)?;
        match table.keys().find(|key| !valid.contains(&&**key.get_ref())) {
            Some(key) => Err(self.unknown("key", key.get_ref(), key.span().start, valid)),
            None => Ok(table),
        }
    }

    /// Reads one string, or an array of them.
    fn list(&self, value: &TomlValue) -> Result<Vec<Words>> {
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |array| array);
        items.iter().map(|item| self.words(item)).collect()
    }

    fn optional_list(&self, table: &DeTable, key: &str) -> Result<Vec<Words>> {
        table.get(key).map_or(Ok(Vec::new()), |value| self.list(value))
    }

    fn function_name(&self, value: &TomlValue) -> Result<Words> {
        let words = self.words(value)?;
        if !words.text.split("::").all(is_identifier) {
            return Err(Problem::new(
                words.place(),
                format!("`{}` is no function's name", words.text),
                "give the name alone",
            ));
        }
        Ok(words)
    }
}
