//! The table of the C library, `imports/libc.txt`, whose first lines explain its form.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LibraryRow {
    pub name: &'static str,
    pub provision: Provision,
    /// It holds whoever declares the name. Other rows need the headers of this machine's library.
    pub is_portable: bool,
}

/// What the code under test gets for a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provision {
    /// The real function, everywhere.
    Pure,
    /// The real function, which in the search has a wrapper among the worker's sources.
    Checked,
    /// The real function, which in the search has a generated wrapper. Later parameters have the default rule.
    Wrapped(Vec<PointerRule>),
    Modelled(ModelFile),
    Stub(StubContract),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelFile {
    pub name: &'static str,
    /// All other files of models that it needs, but for those that are always linked.
    pub needs: Vec<&'static str>,
    /// Compilers and the headers of other libraries import from it what no source names.
    pub is_always_linked: bool,
}

/// What a real function does with one of its parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PointerRule {
    pub access: PointerAccess,
    /// The parameter that counts its elements, from 1.
    pub count: Option<usize>,
    pub may_be_null: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PointerAccess {
    #[default]
    ByType,
    Unchecked,
    Text,
    Read,
    Write,
}

/// The results that the real function behind a stub can give.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StubContract {
    /// If it is empty, any.
    pub results: Vec<RangeInclusive<i64>>,
    /// The result without a script.
    pub usual: i64,
    pub is_never_null: bool,
    /// The result is at most the length of its buffer.
    pub is_count: bool,
    /// The result is 0 only if one of these is set.
    pub zero_needs: Option<ArgumentBits>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentBits {
    /// It counts from 1.
    pub parameter: usize,
    pub mask: u64,
}

type Rows = BTreeMap<&'static str, LibraryRow>;

static ROWS: LazyLock<Rows> = LazyLock::new(|| {
    parse(include_str!("../imports/libc.txt")).expect("the embedded table is well formed")
});

/// In the order of their names.
pub fn library_rows() -> impl Iterator<Item = &'static LibraryRow> {
    ROWS.values()
}

pub fn library_row(symbol: &str) -> Option<&'static LibraryRow> {
    ROWS.get(symbol)
}

/// The contract of the C library's function of this name, if it is a stub.
pub fn stub_contract(symbol: &str) -> Option<StubContract> {
    match &library_row(symbol)?.provision {
        Provision::Stub(contract) => Some(contract.clone()),
        _ => None,
    }
}

/// For an opaque type of the library, as C spells it: the members that are the caller's.
pub fn public_members(spelling: &str) -> Option<Vec<&'static str>> {
    let rows = include_str!("../imports/opaque.txt").lines().filter(|line| !line.starts_with('#'));
    let (_, members) =
        rows.filter_map(|line| line.split_once(':')).find(|(name, _)| *name == spelling)?;
    Some(members.split_whitespace().collect())
}

fn parse(table: &'static str) -> Result<Rows, String> {
    let mut rows = Rows::new();
    let mut heading = None;
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        if let Some(words) = line.strip_prefix('[') {
            let parsed = words.strip_suffix(']').and_then(parse_heading);
            heading = Some(parsed.ok_or_else(|| format!("bad heading: {line}"))?);
            continue;
        }
        for word in line.split_whitespace() {
            let row = heading.as_ref().and_then(|heading| parse_row(heading, word));
            let row = row.ok_or_else(|| format!("bad row: {word}"))?;
            if rows.insert(row.name, row).is_some() {
                return Err(format!("listed twice: {word}"));
            }
        }
    }
    Ok(rows)
}

/// Gives a row without a name.
fn parse_heading(words: &'static str) -> Option<LibraryRow> {
    let mut words = words.split_whitespace();
    let mut provision = match words.next()? {
        "pure" => Provision::Pure,
        "checked" => Provision::Checked,
        "wrapped" => Provision::Wrapped(Vec::new()),
        "model" => Provision::Modelled(ModelFile {
            name: words.next()?,
            needs: Vec::new(),
            is_always_linked: false,
        }),
        "stub" => Provision::Stub(StubContract::default()),
        _ => return None,
    };
    let mut is_portable = false;
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        match (key, &mut provision) {
            ("portable", _) => is_portable = true,
            ("always", Provision::Modelled(file)) => file.is_always_linked = true,
            ("with", Provision::Modelled(file)) => file.needs.extend(value.split(',')),
            ("results", Provision::Stub(contract)) => {
                contract.results = value.split(',').map(parse_range).collect::<Option<_>>()?;
            }
            ("usual", Provision::Stub(contract)) => contract.usual = value.parse().ok()?,
            ("never-null", Provision::Stub(contract)) => contract.is_never_null = true,
            ("count", Provision::Stub(contract)) => contract.is_count = true,
            ("zero-needs", Provision::Stub(contract)) => {
                let (parameter, mask) = value.split_once('&')?;
                let (parameter, mask) = (parameter.parse().ok()?, mask.parse().ok()?);
                contract.zero_needs = Some(ArgumentBits { parameter, mask });
            }
            _ => return None,
        }
    }
    Some(LibraryRow { name: "", provision, is_portable })
}

fn parse_range(text: &str) -> Option<RangeInclusive<i64>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

fn parse_row(heading: &LibraryRow, word: &'static str) -> Option<LibraryRow> {
    let Some((name, list)) = word.split_once('(') else {
        return Some(LibraryRow { name: word, ..heading.clone() });
    };
    if !matches!(heading.provision, Provision::Wrapped(_)) {
        return None;
    }
    let rules = list.strip_suffix(')')?.split(',').map(parse_rule).collect::<Option<_>>()?;
    Some(LibraryRow { name, provision: Provision::Wrapped(rules), ..*heading })
}

fn parse_rule(text: &str) -> Option<PointerRule> {
    let (letter, number) = text.trim_end_matches('?').split_at_checked(1)?;
    let access = match letter {
        "_" => PointerAccess::ByType,
        "-" => PointerAccess::Unchecked,
        "s" => PointerAccess::Text,
        "r" => PointerAccess::Read,
        "w" => PointerAccess::Write,
        _ => return None,
    };
    let count = if number.is_empty() { None } else { Some(number.parse().ok()?) };
    Some(PointerRule { access, count, may_be_null: text.ends_with('?') })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MODELS;

    #[test]
    fn a_table_gives_typed_rows() {
        let rows = parse("# A note.\n[wrapped portable]\ncopy(w2?,_) size\n").unwrap();
        let written =
            PointerRule { access: PointerAccess::Write, count: Some(2), may_be_null: true };
        assert_eq!(
            rows["copy"].provision,
            Provision::Wrapped(vec![written, PointerRule::default()])
        );
        assert!(rows["size"].is_portable);
        let socket = stub_contract("socket").unwrap();
        assert_eq!((socket.results, socket.usual), (vec![-1..=-1, 8..=9], 8));
        assert_eq!(stub_contract("strlen"), None);
        let no_hang = ArgumentBits { parameter: 3, mask: 1 };
        assert_eq!(stub_contract("waitpid").unwrap().zero_needs, Some(no_hang));
    }

    #[test]
    fn an_opaque_type_has_only_the_members_that_are_listed() {
        assert_eq!(public_members("struct re_pattern_buffer"), Some(vec!["re_nsub"]));
        assert_eq!(public_members("fenv_t"), Some(vec![]));
        assert_eq!(public_members("struct tm"), None);
    }

    #[test]
    fn a_mistake_in_a_table_is_named() {
        assert_eq!(parse("[pure]\nabs abs").unwrap_err(), "listed twice: abs");
        assert_eq!(parse("[pure]\nabs(w)").unwrap_err(), "bad row: abs(w)");
        assert_eq!(parse("[pure count]").unwrap_err(), "bad heading: [pure count]");
    }

    #[test]
    fn each_model_has_its_files_and_each_stub_a_usual_result_that_it_can_give() {
        for row in library_rows() {
            match &row.provision {
                Provision::Modelled(file) => {
                    for name in file.needs.iter().chain([&file.name]) {
                        assert!(MODELS.iter().any(|(model, _)| model == name), "{name}");
                    }
                }
                Provision::Stub(contract) if !contract.results.is_empty() => {
                    let mut results = contract.results.iter();
                    assert!(results.any(|range| range.contains(&contract.usual)), "{}", row.name);
                }
                _ => {}
            }
        }
    }
}
