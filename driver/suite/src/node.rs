//! Parsed TOML with typed accessors, each of which knows the line to blame.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use evocov_model::{Problem, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(crate) const REPAIR: &str = "correct the line, or restore the file from version control";

pub(crate) struct SuiteText<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
}

/// A value, with the key that it, or the array that holds it, stands under.
#[derive(Clone, Copy)]
pub(crate) struct TomlNode<'a> {
    source: &'a SuiteText<'a>,
    pub offset: usize,
    pub key: &'a str,
    pub value: &'a DeValue<'a>,
}

/// A table whose keys are fixed by the format.
pub(crate) struct TomlTable<'a> {
    table: TomlNode<'a>,
    entries: Vec<TomlNode<'a>>,
}

impl<'a> SuiteText<'a> {
    pub fn parse(&self) -> Result<DeValue<'a>> {
        let text = str::from_utf8(self.bytes)
            .map_err(|error| self.problem(error.valid_up_to(), "this is not UTF-8", REPAIR))?;
        let table = DeTable::parse(text).map_err(|error| match conflict_marker(text) {
            Some(offset) => self.problem(
                offset,
                "this is a merge-conflict marker",
                "resolve the conflict, or take either side of the file and run `evocov generate`",
            ),
            None => self.problem(
                error.span().map_or(0, |span| span.start),
                format_args!("this is not valid TOML: {}", error.message()),
                REPAIR,
            ),
        })?;
        Ok(DeValue::Table(table.into_inner()))
    }

    fn problem(&self, offset: usize, cause: impl Display, remedy: &str) -> Problem {
        let line = 1 + self.bytes.iter().take(offset).filter(|byte| **byte == b'\n').count();
        Problem::new(format_args!("{}:{line}", self.path.display()), cause, remedy)
    }
}

fn conflict_marker(text: &str) -> Option<usize> {
    let first = |marker: &str| {
        let mut offsets = text.match_indices(marker).map(|(offset, _)| offset);
        offsets.find(|&offset| offset == 0 || text[..offset].ends_with('\n'))
    };
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].into_iter().filter_map(first).min()
}

impl<'a> TomlNode<'a> {
    pub fn root(source: &'a SuiteText<'a>, value: &'a DeValue<'a>) -> Self {
        Self { source, offset: 0, key: "", value }
    }

    pub fn problem(self, cause: impl Display, remedy: &str) -> Problem {
        self.source.problem(self.offset, cause, remedy)
    }

    pub fn must_be(self, what: impl Display) -> Problem {
        self.problem(format_args!("`{}` must be {what}", self.key.escape_debug()), REPAIR)
    }

    pub fn text(self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.must_be("a string"))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.must_be("true or false"))
    }

    pub fn float(self) -> Result<f64> {
        let number = self.value.as_float().and_then(|float| float.as_str().parse().ok());
        number.ok_or_else(|| self.must_be("a number with a decimal point"))
    }

    pub fn integer<T>(self, range: RangeInclusive<T>) -> Result<T>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let (least, most) = (range.start(), range.end());
        self.value
            .as_integer()
            .and_then(|integer| {
                i128::from_str_radix(integer.as_str(), integer.radix()).ok()?.try_into().ok()
            })
            .filter(|number| range.contains(number))
            .ok_or_else(|| self.must_be(format_args!("an integer from {least} to {most}")))
    }

    /// Reads each element of an array.
    pub fn items<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self.value.as_array().ok_or_else(|| self.must_be("an array"))?;
        let node = |item: &'a Spanned<DeValue<'a>>| Self {
            offset: item.span().start,
            value: item.get_ref(),
            ..self
        };
        items.iter().map(node).map(read).collect()
    }

    /// Reads each entry of a table, in the order of the file.
    pub fn entries<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let table = self.value.as_table().ok_or_else(|| self.must_be("a table"))?;
        let mut entries = Vec::with_capacity(table.len());
        for (key, value) in table {
            let offset = key.span().start;
            entries.push(Self { offset, key: key.get_ref(), value: value.get_ref(), ..self });
        }
        entries.sort_by_key(|entry| entry.offset);
        entries.into_iter().map(read).collect()
    }

    /// A table that may have no keys but the `known`.
    pub fn fields(self, known: &[&str]) -> Result<TomlTable<'a>> {
        let entries = self.entries(|entry| {
            if known.contains(&entry.key) {
                return Ok(entry);
            }
            let remedy = format!("remove it, or use one of: {}", known.join(", "));
            Err(entry.problem(format_args!("unknown key `{}`", entry.key.escape_debug()), &remedy))
        })?;
        Ok(TomlTable { table: self, entries })
    }

    /// One entry of a table, whatever the others are.
    pub fn field(self, key: &str) -> Result<TomlNode<'a>> {
        TomlTable { table: self, entries: self.entries(Ok)? }.required(key)
    }
}

impl<'a> TomlTable<'a> {
    pub fn get(&self, key: &str) -> Option<TomlNode<'a>> {
        self.entries.iter().find(|entry| entry.key == key).copied()
    }

    pub fn required(&self, key: &str) -> Result<TomlNode<'a>> {
        self.get(key).ok_or_else(|| self.table.problem(format_args!("`{key}` is missing"), REPAIR))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(TomlNode<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The elements of an array that is omitted when empty.
    pub fn items<T>(
        &self,
        key: &str,
        read: impl FnMut(TomlNode<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.optional(key, |node| node.items(read))?.unwrap_or_default())
    }

    /// The entries of a table that is omitted when empty.
    pub fn entries<T>(
        &self,
        key: &str,
        read: impl FnMut(TomlNode<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.optional(key, |node| node.entries(read))?.unwrap_or_default())
    }
}
