//! The keys by which a stored record knows a function's goals. The words for a goal change when a
//! variable is renamed, and its place among the goals of its role does not.
//!
//! A key holds for the code that the record's fingerprint is of, and for no other.

use std::collections::BTreeMap;

use evocov_model::code::Role;
use evocov_model::ids::FunctionId;
use evocov_model::past::PastSearch;
use evocov_model::results::BranchStatus;
use evocov_search::unit::UnitUnderTest;

pub(super) fn in_keys(unit: &UnitUnderTest, function: FunctionId, past: PastSearch) -> PastSearch {
    // A branch comes before any other goal with the same words.
    let keys = keys(unit, function).into_iter().rev();
    translated(past, &keys.map(|(key, words)| (words, key)).collect())
}

/// A record of format 1 is in words already.
pub(super) fn in_words(unit: &UnitUnderTest, function: FunctionId, past: PastSearch) -> PastSearch {
    if past.missed.is_empty() {
        return past;
    }
    translated(past, &keys(unit, function).into_iter().collect())
}

/// Each goal's key, such as `branch-3-of-8`, and its words.
fn keys(unit: &UnitUnderTest, function: FunctionId) -> Vec<(String, String)> {
    let mut by_role = BTreeMap::<_, Vec<_>>::new();
    for goal in unit.goals_of(function) {
        let role = unit.goal(goal).role;
        let name = match role {
            Role::Of(criterion) => format!("of-{}", criterion.name()),
            other => format!("{other:?}").to_lowercase(),
        };
        by_role.entry((!role.wants_test(), name)).or_default().push(goal);
    }
    let mut keys = Vec::new();
    for ((_, role), goals) in by_role {
        for (goal, number) in goals.iter().zip(1..) {
            let key = format!("{role}-{number}-of-{}", goals.len());
            keys.push((key, unit.describe(*goal).to_owned()));
        }
    }
    keys
}

fn translated(mut past: PastSearch, dictionary: &BTreeMap<String, String>) -> PastSearch {
    let translate = |goal: &mut String| {
        if let Some(other) = dictionary.get(goal) {
            goal.clone_from(other);
        }
    };
    for (goal, status) in &mut past.missed {
        translate(goal);
        if let BranchStatus::Open(Some(miss)) = status {
            translate(&mut miss.blocked_at);
        }
    }
    past.nearest.iter_mut().for_each(|(goal, _)| translate(goal));
    past
}
