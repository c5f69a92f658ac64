//! The results of all units as one. A function in a header, or in a file with build variants,
//! occurs in several units, yet is one piece of source and counts once.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use evocov_model::case::Finding;
use evocov_model::results::{BranchResult, FunctionResult, Generation};

/// In the order of files and lines, each with the best that any unit achieved.
pub(crate) fn functions(generation: &Generation) -> Vec<FunctionResult> {
    let mut merged = BTreeMap::new();
    for function in generation.units.iter().flat_map(|unit| &unit.functions) {
        match merged.entry((&function.location, &function.name)) {
            Entry::Vacant(entry) => drop(entry.insert(function.clone())),
            Entry::Occupied(entry) => absorb(entry.into_mut(), function),
        }
    }
    merged.into_values().collect()
}

/// Each with its file. One for each place and kind, in the order of files and lines, and contrived only if all are.
pub(crate) fn findings(generation: &Generation) -> Vec<(&str, &Finding)> {
    let mut merged = BTreeMap::new();
    for unit in &generation.units {
        for finding in &unit.findings {
            let (file, line) = match &finding.location {
                Some(location) => (&location.file, Some(location.line)),
                None => (&unit.name, None),
            };
            let key = (file, line, finding.kind, &finding.function, &finding.code);
            let kept = merged.entry(key).or_insert(finding);
            if kept.is_contrived() && !finding.is_contrived() {
                *kept = finding;
            }
        }
    }
    merged.into_iter().map(|((file, ..), finding)| (file.as_str(), finding)).collect()
}

fn absorb(kept: &mut FunctionResult, other: &FunctionResult) {
    kept.is_tested_elsewhere |= other.is_tested_elsewhere;
    // The note of a unit that could not test the function is moot if another unit could.
    if other.is_tested != kept.is_tested {
        if other.is_tested {
            (kept.is_tested, kept.note) = (true, other.note.clone());
        }
    } else if kept.note.is_none() {
        kept.note.clone_from(&other.note);
    }
    for (kept, others) in
        [(&mut kept.mutants, &other.mutants), (&mut kept.boundaries, &other.boundaries)]
    {
        for other in others {
            match kept.iter_mut().find(|known| known.description == other.description) {
                Some(same) => same.absorb(other.is_met, other.is_undecided),
                None => kept.push(other.clone()),
            }
        }
    }
    absorb_goals(&mut kept.branches, &other.branches);
    for (criterion, goals) in &other.others {
        absorb_goals(kept.others.entry(*criterion).or_default(), goals);
    }
}

fn absorb_goals(kept: &mut Vec<BranchResult>, others: &[BranchResult]) {
    let known = kept.iter().map(|goal| (goal.location.clone(), goal.description.clone()));
    let known: HashMap<_, _> = known.zip(0usize..).collect();
    for goal in others {
        match known.get(&(goal.location.clone(), goal.description.clone())) {
            Some(&at) => {
                let is_covered_publicly = kept[at].is_covered_publicly || goal.is_covered_publicly;
                if goal.status.rank() < kept[at].status.rank() {
                    kept[at] = goal.clone();
                }
                kept[at].is_covered_publicly = is_covered_publicly;
            }
            None => kept.push(goal.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples;
    use evocov_model::results::BranchStatus;

    #[test]
    fn a_second_variant_adds_only_what_it_did_better() {
        let mut generation = samples::generation();
        let mut variant = generation.units[0].clone();
        variant.functions[0].branches[0].status = BranchStatus::Open(None);
        variant.functions[0].branches[2].status = BranchStatus::Covered;
        variant.functions[0].branches[3].description = "DEBUG_LEVEL > n is true".into();
        variant.functions[0].branches[0].is_covered_publicly = false;
        (variant.functions[1].is_tested, variant.functions[1].note) = (true, None);
        variant.findings[1].objection = None;
        generation.units.push(variant);

        let functions = functions(&generation);
        let names: Vec<_> = functions.iter().map(|function| function.name.as_str()).collect();
        assert_eq!(names, ["ring_size", "ring_push", "ring_spin"]);
        assert_eq!((functions[1].covered(), functions[1].branches.len()), (2, 5));
        assert!(functions[1].branches[0].is_covered_publicly);
        assert_eq!((functions[2].is_tested, &functions[2].note), (true, &None));
        let contrived: Vec<_> =
            findings(&generation).iter().map(|(_, finding)| finding.is_contrived()).collect();
        assert_eq!(contrived, [false, false]);
    }
}
