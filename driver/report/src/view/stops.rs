//! Where a test may have stopped between two branches, so that the lines from there on are not its.
//!
//! Probes tell only which branches a test takes. What follows a branch runs for certain up to the
//! first call that may trap, throw or jump away.

use std::collections::{HashMap, HashSet};

use evocov_model::survey::UnitEvidence;

/// Pairs of a test's number in the report and a goal of its unit, after which that test may never have got past
/// such a call.
pub(crate) type Stops = HashSet<(usize, u32)>;

pub(crate) fn find(evidence: &UnitEvidence, first_test: usize) -> Stops {
    let all = evidence.outlines.iter().flat_map(|outline| &outline.continuations);
    let continuations =
        HashMap::<_, _>::from_iter(all.map(|(goal, continuation)| (*goal, continuation)));
    let mut stops = Stops::new();
    for (number, test) in (first_test..).zip(&evidence.tests) {
        let times = HashMap::<u32, u32>::from_iter(test.path.iter().copied());
        // How often the test set out for each condition, by that condition's first goal.
        let mut approaches = HashMap::<u32, u32>::new();
        for (goal, count) in &test.path {
            if let Some(next) =
                continuations.get(goal).and_then(|continuation| continuation.next.as_ref())
            {
                *approaches.entry(next.start).or_default() += count;
            }
        }
        let ends_early = test.test.expected.trap.is_some();
        for (goal, count) in &test.path {
            let Some(continuation) =
                continuations.get(goal).filter(|continuation| !continuation.late_lines.is_empty())
            else {
                continue;
            };
            let lost = match &continuation.next {
                Some(next) => {
                    let arrivals: u32 = next.clone().filter_map(|goal| times.get(&goal)).sum();
                    approaches[&next.start].saturating_sub(arrivals)
                }
                None => u32::from(ends_early),
            };
            if *count <= lost {
                stops.insert((number, *goal));
            }
        }
    }
    stops
}
