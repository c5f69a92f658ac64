//! The code that has no goals, as the summary lists it.

use std::collections::BTreeSet;

use evocov_model::results::{FunctionResult, Generation};
use evocov_model::unseen::{Extent, Unseen};

use crate::detail::Detail;
use crate::text::count;

/// The summary lists so many even if it is not asked to: each is a hole in all its figures.
const ALWAYS_LISTED: usize = 8;

/// In the order of files and lines, each once, and without what is in units or functions that this
/// run was not about. `functions` are the merged ones.
pub(crate) fn of<'a>(generation: &'a Generation, functions: &[FunctionResult]) -> Vec<&'a Unseen> {
    let names = BTreeSet::from_iter(
        functions.iter().map(|function| (&function.location.file, &function.name)),
    );
    let is_in_run = |unseen: &&Unseen| match (&unseen.function, &unseen.extent) {
        (Some(name), _) => names.contains(&(&unseen.location.file, name)),
        (_, Extent::Unit(name)) => generation.units.iter().any(|unit| unit.name == *name),
        _ => true,
    };
    let mut all = Vec::from_iter(generation.unseen.iter().filter(is_in_run));
    all.sort_by_key(|unseen| (&unseen.location, &unseen.description));
    all.dedup();
    all
}

fn place(unseen: &Unseen) -> String {
    match unseen.location.line {
        0 => unseen.location.file.clone(),
        _ => unseen.location.to_string(),
    }
}

/// The summary's paragraph on unseen code.
pub(crate) fn account(
    generation: &Generation,
    functions: &[FunctionResult],
    detail: Detail,
) -> Vec<String> {
    let mut all = of(generation, functions);
    if detail != Detail::Listed {
        all.retain(|unseen| unseen.justification.is_none());
    }
    if all.is_empty() {
        return Vec::new();
    }
    let is_cut = detail != Detail::Listed && all.len() > ALWAYS_LISTED;
    let end = if is_cut { detail.heading_end() } else { ":".to_owned() };
    let places = count(all.len(), "place has", "places have");
    let mut lines = vec![format!("{places} code that the figures above do not vouch for{end}")];
    all.truncate(if is_cut { ALWAYS_LISTED } else { all.len() });
    for unseen in all {
        let label = if unseen.justification.is_some() { "justified" } else { "unseen" };
        let function =
            unseen.function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        lines.push(format!("{}: {label}{function}: {}", place(unseen), unseen.description));
        lines.extend(unseen.justification.iter().map(|reason| format!("    {reason}")));
    }
    lines
}
