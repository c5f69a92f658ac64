//! What `generate` prints when it is done.

use std::collections::BTreeSet;

use evocov_model::criteria::Criterion;
use evocov_model::results::{BranchStatus, FunctionResult, Generation};
use evocov_model::rules::Undefined;

use crate::coverage::{Totals, Weakness, weaknesses};
use crate::criteria::{GoalTally, account};
use crate::detail::Detail;
use crate::text::{count, paragraphs};
use crate::{check, coverage, findings, merge, unseen};

/// Of stubs and of headers, unless all are asked for.
const NAMES_SHOWN: usize = 6;

/// Ends with a newline. `generation.problems` are left to the caller, who has stderr.
pub fn generation_summary(generation: &Generation, detail: Detail) -> String {
    let functions = merge::functions(generation);
    let accounts =
        generation.criteria.chosen.iter().map(|criterion| account(&functions, *criterion, detail));
    let before = [
        coverage::table(&functions),
        [tests(generation)]
            .into_iter()
            .chain(public_coverage(generation, &functions))
            .chain(strength(&functions))
            .chain(interface(generation, detail))
            .chain(stubs(generation, detail))
            .chain(rust_stubs(generation))
            .chain(elsewhere(&functions))
            .collect(),
        generation.target_notes.clone(),
        generation.units.iter().flat_map(|unit| unit.remarks.clone()).collect(),
        tolerance(generation, &functions),
        findings::paragraph(generation, detail),
        notes(&functions),
        retirements(generation),
        failures(generation),
        skipped(generation),
        unseen::account(generation, &functions, detail),
        time_limit(generation),
    ];
    let after = [
        solver(generation, &functions),
        outlook(generation, &functions),
        survivors(&functions, detail),
    ];
    paragraphs(before.into_iter().chain(accounts).chain(after))
}

fn tests(generation: &Generation) -> String {
    let all = generation.units.iter().map(|unit| unit.tests).sum();
    let new: usize = generation.units.iter().map(|unit| unit.new_tests).sum();
    let public: usize = generation.units.iter().map(|unit| unit.public_tests).sum();
    let kinds = if all == 0 {
        String::new()
    } else {
        format!(": {public} public, {} internal", all - public)
    };
    format!("{} ({new} new){kinds}", count(all, "test", "tests"))
}

/// What would be left if all internal tests retired, for branches and each other chosen criterion.
fn public_coverage(generation: &Generation, functions: &[FunctionResult]) -> Option<String> {
    let criteria = generation.criteria.chosen.iter().copied().chain([Criterion::Branch]);
    let mut parts = Vec::new();
    for criterion in BTreeSet::from_iter(criteria) {
        let GoalTally { goals, covered_publicly, .. } = GoalTally::of(functions, criterion);
        if goals > 0 {
            let percent = coverage::percent(covered_publicly, goals);
            parts.push(format!("{percent}: {covered_publicly}/{goals} {}", criterion.things()));
        }
    }
    (!parts.is_empty()).then(|| format!("Public coverage {}", parts.join("; ")))
}

fn strength(functions: &[FunctionResult]) -> Option<String> {
    let Totals { mutants, killed, boundaries, touched, .. } = Totals::of(functions);
    if mutants == 0 {
        return None;
    }
    let score = coverage::percent(killed, mutants);
    Some(format!(
        "Mutation score {score}: {killed}/{mutants} mutants killed; {touched}/{boundaries} boundaries tested"
    ))
}

fn survivors(functions: &[FunctionResult], detail: Detail) -> Vec<String> {
    let Totals { mutants, killed, undecided, boundaries, touched, .. } = Totals::of(functions);
    if killed == mutants && touched == boundaries {
        return Vec::new();
    }
    let mut mutants = count(mutants - killed - undecided, "mutant survives", "mutants survive");
    if undecided > 0 {
        mutants += &format!(", {}", count(undecided, "is undecided", "are undecided"));
    }
    let boundaries = count(boundaries - touched, "boundary is", "boundaries are");
    let mut lines = vec![format!("{mutants}, {boundaries} untested{}", detail.heading_end())];
    if detail == Detail::Listed {
        for function in functions {
            for Weakness { label, location, words, .. } in weaknesses(function) {
                lines.push(format!("{location}: {label} in {}: {words}", function.name));
            }
        }
    }
    lines
}

fn interface(generation: &Generation, detail: Detail) -> Option<String> {
    let names = Vec::from_iter(generation.interface.iter().map(String::as_str));
    Some(format!("Interface: {}", first_names(&names, detail)?))
}

fn stubs(generation: &Generation, detail: Detail) -> Option<String> {
    let names = generation.units.iter().flat_map(|unit| &unit.stubs).map(String::as_str);
    let names = Vec::from_iter(BTreeSet::from_iter(names));
    Some(format!("{}: {}", count(names.len(), "stub", "stubs"), first_names(&names, detail)?))
}

fn first_names(names: &[&str], detail: Detail) -> Option<String> {
    let shown = if detail == Detail::Listed { names.len() } else { names.len().min(NAMES_SHOWN) };
    let rest = match names.len() - shown {
        0 => String::new(),
        hidden => format!(" and {hidden} more"),
    };
    (shown > 0).then(|| format!("{}{rest}", names[..shown].join(", ")))
}

fn rust_stubs(generation: &Generation) -> Option<String> {
    let stubs = BTreeSet::from_iter(generation.units.iter().flat_map(|unit| &unit.stubs));
    let names = Vec::from_iter(
        generation.rust_functions.iter().filter(|name| stubs.contains(name)).cloned(),
    );
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "Calls from C into Rust go to stubs, so no Rust code is run: {}",
        names.join(", ")
    ))
}

fn elsewhere(functions: &[FunctionResult]) -> Option<String> {
    let GoalTally { elsewhere, .. } = GoalTally::of(functions, Criterion::Branch);
    if elsewhere == 0 {
        return None;
    }
    let branches = count(elsewhere, "more branch", "more branches");
    Some(format!("The lcov file shows {branches} to be covered by other tests"))
}

/// What is tolerated, and what stands behind the findings of each class that is not.
fn tolerance(generation: &Generation, functions: &[FunctionResult]) -> Vec<String> {
    let names = Vec::from_iter(generation.tolerated.iter().map(|kind| kind.name()));
    let mut lines = Vec::new();
    if !names.is_empty() {
        lines.push(format!("Tolerated undefined behaviour: {}", names.join(", ")));
    }
    let findings = merge::findings(generation);
    for class in Undefined::all() {
        let own = findings
            .iter()
            .filter(|(_, finding)| Undefined::of_finding(&finding.detail) == Some(class));
        let places = BTreeSet::from_iter(own.map(|(_, finding)| &finding.function));
        let branches = functions
            .iter()
            .filter(|function| places.contains(&function.name))
            .flat_map(|function| &function.branches);
        let locked = branches
            .filter(|branch| {
                matches!(
                    branch.status,
                    BranchStatus::FindingOnly | BranchStatus::ContrivedOnly | BranchStatus::Open(_)
                )
            })
            .count();
        let (name, branches) = (class.name(), count(locked, "branch", "branches"));
        if locked > 0 {
            lines.push(format!("tolerate = [\"{name}\"] in [tests] could unlock up to {branches}"));
        }
    }
    lines
}

fn notes(functions: &[FunctionResult]) -> Vec<String> {
    let note = |function: &FunctionResult| {
        Some(format!("{}: note: {}: {}", function.location, function.name, function.note.as_ref()?))
    };
    functions.iter().filter_map(note).collect()
}

fn retirements(generation: &Generation) -> Vec<String> {
    let mut lines = Vec::new();
    for unit in generation.units.iter().filter(|unit| !unit.retired.is_empty()) {
        let number = count(unit.retired.len(), "test is", "tests are");
        lines.push(format!(
            "{}: {number} retired; `evocov check` says why, and `evocov accept` removes them",
            unit.name
        ));
        if !unit.successors.is_empty() {
            lines.push("  Review the tests that were added in their place:".to_owned());
            lines.extend(unit.successors.iter().map(|name| format!("    {name}")));
        }
    }
    lines
}

fn failures(generation: &Generation) -> Vec<String> {
    let mut lines = Vec::new();
    let number = generation.units.iter().map(|unit| unit.failures.len()).sum();
    if number > 0 {
        lines.push(format!("{}:", count(number, "stored test fails", "stored tests fail")));
    }
    for unit in &generation.units {
        lines.extend(unit.failures.iter().flat_map(|case| check::failure(&unit.name, case)));
    }
    lines
}

fn skipped(generation: &Generation) -> Vec<String> {
    generation
        .skipped
        .iter()
        .map(|problem| format!("{}: skipped: {}", problem.place, problem.cause))
        .collect()
}

fn time_limit(generation: &Generation) -> Vec<String> {
    let line = "The time limit cut the search short, so another run may give other tests.";
    if generation.effort.time_limit_reached { vec![line.to_owned()] } else { Vec::new() }
}

fn has_open(generation: &Generation, functions: &[FunctionResult]) -> bool {
    generation.criteria.chosen.iter().any(|criterion| GoalTally::of(functions, *criterion).open > 0)
}

fn solver(generation: &Generation, functions: &[FunctionResult]) -> Vec<String> {
    let line =
        "Z3 is not installed, so nothing open was solved for or proved infeasible (Debian: z3).";
    if generation.lacks_solver && has_open(generation, functions) {
        vec![line.to_owned()]
    } else {
        Vec::new()
    }
}

fn outlook(generation: &Generation, functions: &[FunctionResult]) -> Vec<String> {
    let effort = generation.effort;
    if effort.expected_thousandths == 0 || !has_open(generation, functions) {
        return Vec::new();
    }
    let chance = (effort.chance_of_more() * 100.0).round().clamp(1.0, 99.0);
    let chosen = generation.criteria.chosen.iter();
    let open: u64 = chosen.map(|criterion| GoalTally::of(functions, *criterion).open as u64).sum();
    // Several searches may each expect to take the same goal. Most of what is left then stays open.
    let number = match ((effort.expected_thousandths + 500) / 1000).min(open.div_ceil(2)) {
        0 | 1 => String::new(),
        number => format!(", about {number} goals"),
    };
    vec![format!("Twice the --budget has an estimated {chance}% chance of covering more{number}.")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples;

    #[test]
    fn the_summary_accounts_for_everything() {
        assert_eq!(
            generation_summary(&samples::generation(), Detail::Counted { lister: "--verbose" }),
            "\
File             Functions   Branches   Coverage
------------------------------------------------
include/ring.h         1/1        0/0          -
src/ring.c             1/2        1/5      20.0%
------------------------------------------------
Total                  2/3        1/5      20.0%

3 tests (1 new): 2 public, 1 internal
Public coverage 20.0%: 1/5 branches
Mutation score 50.0%: 1/2 mutants killed; 0/0 boundaries tested
8 stubs: a, b, c, d, e, f and 2 more

1 finding:
src/ring.c:44:5: warning: out-of-bounds in ring_push: writes past data
    ring_push(9);
    /* AddressSanitizer: global-buffer-overflow */
To run it under the sanitizers: evocov findings
1 finding needs an invented state or an invalid argument (--verbose lists all)

src/ring.c:60: note: ring_spin: every input hangs

1 stored test fails:
src/ring.c: test_full (ring_push) failed: expected 1, was 2
    ring_push(0)

boot.S: skipped: assembly is not supported

The time limit cut the search short, so another run may give other tests.

3 branches open, 1 reached only by a finding (--verbose lists all)

Twice the --budget has an estimated 92% chance of covering more, about 2 goals.

1 mutant survives, 0 boundaries are untested (--verbose lists all)
"
        );
    }

    #[test]
    fn verbose_lists_what_was_only_counted() {
        let summary = generation_summary(&samples::generation(), Detail::Listed);
        for part in [
            "8 stubs: a, b, c, d, e, f, g, h\n",
            "untested:\nsrc/ring.c:42: survives in ring_push: n++ left out\n",
            "an invalid argument:\nsrc/ring.c: note: null-pointer in ring_push\n    ring_push(9)\n    /* Contrived: it passes null. */\n",
            "\
3 branches open, 1 reached only by a finding:
src/ring.c:42: finding-only in ring_push: n > 8 is true
src/ring.c:43: open in ring_push: n == 77 is true
    nearest miss: distance 3 at `n == 77 is true`
src/ring.c:45: open in ring_push: m is true
    nearest miss: distance 1e30 at `n == 77 is true`, 1 condition earlier
src/ring.c:61: open in ring_spin: busy is false
    not searched
",
        ] {
            assert!(summary.contains(part), "{part}\nis not in\n{summary}");
        }
    }

    #[test]
    fn an_empty_run_has_a_total_and_no_more() {
        let summary = generation_summary(&Generation::default(), Detail::Listed);
        assert!(summary.ends_with("0/0        0/0          -\n\n0 tests (0 new)\n"), "{summary}");
    }
}
