//! What a unit is read again with, once all the others are known.
//!
//! An inline function of C may have no external definition in any unit. Such a project links only
//! because its compiler inlines every call. Tests are also built without optimisation, where the
//! calls would go to a stub, so each unit that uses one is made to define it.
//!
//! A unit may also lack a header that its callers have: one that defines a type which the unit only
//! declares, or that declares the only public callers of a private function. It borrows that header.
//!
//! And a function needs seams for a parameter to which any unit passes the address of a device.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use evocov_cache::Cache;
use evocov_model::Result;
use evocov_model::code::{Code, PointerParameter};
use evocov_model::ids::UnitId;
use evocov_model::language::Language;
use evocov_model::linkage::{CallerGraph, exports};
use evocov_project::Unit;

use super::{Frontend, device_parameters};
use crate::parsed::Parsed;

/// Each header brings all its declarations into every search of the unit, so only the nearest
/// callers' are taken.
const MOST_HEADERS_OF_CALLERS: usize = 2;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct UnitAdditions {
    /// Those of `Code::inline_only` that the unit is made to define.
    pub(super) inlines: BTreeSet<String>,
    /// The headers that are read after its source.
    pub(super) headers: Vec<PathBuf>,
    /// The parameters of its functions that may hold the address of a device.
    pub(super) device_parameters: BTreeSet<PointerParameter>,
}

impl UnitAdditions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Frontend {
    /// The additions of each of these units, which must have their `named_by_tests`.
    pub fn additions(&self, units: &[&Parsed]) -> Vec<UnitAdditions> {
        let codes = Vec::from_iter(units.iter().map(|parsed| &parsed.code));
        let mut defined = BTreeSet::new();
        if codes.iter().any(|code| !code.inline_only.is_empty()) {
            defined.extend(codes.iter().flat_map(|code| exports(code).into_keys()));
        }
        let graph = CallerGraph::new(&codes);
        let offers = offers(units);
        let passed = device_parameters::find(&codes);
        let additions =
            UnitId::each(&codes).zip(passed).map(|((unit, code), device_parameters)| {
                let mut inlines = code.inline_only.clone();
                inlines.retain(|name| {
                    !defined.contains(&code.declared[name].symbol)
                        && !self.rules.is_stubbed(name, true)
                });
                let callers = graph.unseen_callers(unit).into_iter();
                let callers = callers.map(|id| codes[id.unit].functions[id.index()].name());
                UnitAdditions {
                    inlines,
                    headers: borrowed(code, callers, &offers),
                    device_parameters,
                }
            });
        additions.collect()
    }

    /// Reads a unit again. A header is left out if it does not go with the unit's own text, or with
    /// its other headers alone. The result is `None` if nothing is left to add.
    pub fn parse_adding(
        &self,
        unit: &Unit,
        plain: &Parsed,
        wanted: &UnitAdditions,
        cache: &Cache,
    ) -> Result<Option<Parsed>> {
        let read = |additions: &UnitAdditions| {
            let parsed = self.parse_with(unit, additions, cache).ok()?;
            is_extension(&parsed, plain).then_some(parsed)
        };
        let mut best = if wanted.headers.is_empty() { None } else { read(wanted) };
        if best.is_none() && wanted.headers.len() > 1 {
            let mut taken = UnitAdditions { headers: Vec::new(), ..wanted.clone() };
            for header in &wanted.headers {
                taken.headers.push(header.clone());
                match read(&taken) {
                    Some(parsed) => best = Some(parsed),
                    None => _ = taken.headers.pop(),
                }
            }
        }
        let without_headers = UnitAdditions { headers: Vec::new(), ..wanted.clone() };
        if best.is_some() || without_headers.is_empty() {
            return Ok(best);
        }
        self.parse_with(unit, &without_headers, cache).map(Some)
    }
}

/// Whether a unit has gained a header of the interface, and lost nothing by it. A new overload
/// would give a function another name, so that its stored tests went stale.
fn is_extension(larger: &Parsed, plain: &Parsed) -> bool {
    let (new, old) = (&larger.code, &plain.code);
    new.exposure.interface.len() > old.exposure.interface.len()
        && larger.unread.len() <= plain.unread.len()
        && old.exposure.functions.is_subset(&new.exposure.functions)
        && old.cxx.members.keys().all(|name| new.cxx.members.contains_key(name))
        && old.globals.keys().all(|name| new.globals.contains_key(name))
}

type HeaderOffers<'a> = BTreeMap<(Language, &'a str), &'a Path>;

/// The header by which a caller gets each function, variable and type, as the first unit has it.
fn offers<'a>(units: &[&'a Parsed]) -> HeaderOffers<'a> {
    let mut offers = HeaderOffers::new();
    for parsed in units {
        for (name, header) in &parsed.code.exposure.origins {
            // No `#include` can name any other path.
            let can_be_named =
                |path: &&Path| path.to_str().is_some_and(|path| !path.contains(['"', '\n', '\r']));
            if let Some(path) = parsed.path_of(header).filter(can_be_named) {
                offers.entry((parsed.code.language, name)).or_insert(path);
            }
        }
    }
    offers
}

fn borrowed<'a>(
    code: &'a Code,
    callers: impl Iterator<Item = &'a str>,
    offers: &HeaderOffers<'a>,
) -> Vec<PathBuf> {
    let exposure = &code.exposure;
    let is_unknown = |name: &&str| {
        !exposure.functions.contains(*name)
            && !exposure.globals.contains(*name)
            && !exposure.origins.contains_key(*name)
    };
    let mut headers = Vec::<PathBuf>::new();
    let mut take = |names: &mut dyn Iterator<Item = &'a str>, most: usize| {
        let most = headers.len().saturating_add(most);
        for header in names.filter(is_unknown).filter_map(|name| offers.get(&(code.language, name)))
        {
            if headers.len() < most && headers.iter().all(|known| known != header) {
                headers.push(header.to_path_buf());
            }
        }
    };
    take(&mut exposure.undefined_types.iter().map(String::as_str), usize::MAX);
    take(&mut { callers }, MOST_HEADERS_OF_CALLERS);
    // A stored test keeps its headers, although a refactoring may have changed who calls whom.
    take(&mut exposure.named_by_tests.iter().map(String::as_str), usize::MAX);
    headers
}
