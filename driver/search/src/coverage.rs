//! Says of each goal whether it is covered, and if not, how near the search came.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use evocov_executor::{COVERED, Target, distance};
use evocov_model::code::Role;
use evocov_model::results::{
    BranchResult, BranchStatus, FunctionResult, NearestMiss, StrengthResult,
};

pub const ALWAYS_FAILS: &str =
    "every input that was tried crashes, hangs or has undefined behaviour";

/// `closeness` is the best of any run, `covered` what passing tests take, and `strength` the mutants
/// and boundaries that were measured.
pub fn function_result(
    target: &Target,
    number: usize,
    covered: &BTreeSet<u32>,
    elsewhere: &BTreeSet<u32>,
    strength: &BTreeSet<u32>,
    closeness: &BTreeMap<u32, u64>,
) -> FunctionResult {
    let (code, first) = (target.scope.code, target.goals.start);
    let function = &code.functions[number];
    let descriptions = code.describe_goals(function);
    let describe = |goal: u32| descriptions[(goal - function.goals.start) as usize].clone();
    // The nearest goal on the way here whose own condition was reached, and turned the other way.
    let nearest_miss = |goal: u32| {
        let (mut pending, mut seen) = (VecDeque::from([(goal, 0)]), BTreeSet::from([goal]));
        while let Some((goal, approach_level)) = pending.pop_front() {
            if let Some(closeness) = closeness.get(&(first + goal)) {
                let distance = if *closeness == COVERED { 0.0 } else { distance(*closeness) };
                return Some(NearestMiss { approach_level, blocked_at: describe(goal), distance });
            }
            let controllers =
                code.goals[goal as usize].controllers.iter().filter(|it| seen.insert(**it));
            pending.extend(controllers.map(|it| (*it, approach_level + 1)));
        }
        None
    };
    let branches =
        function.goals.clone().filter(|goal| code.goals[*goal as usize].role == Role::Branch).map(
            |goal| {
                let status = match closeness.get(&(first + goal)) {
                    _ if covered.contains(&(first + goal)) => BranchStatus::Covered,
                    _ if elsewhere.contains(&goal) => BranchStatus::Elsewhere,
                    Some(&COVERED) => BranchStatus::FindingOnly,
                    _ => BranchStatus::Open(nearest_miss(goal)),
                };
                BranchResult {
                    location: code.goal_location(goal).clone(),
                    description: describe(goal),
                    status,
                }
            },
        );
    let (entry, unsupported) =
        (first + function.goals.start, &target.scope.callables[number].unsupported);
    let is_tested = covered.contains(&entry);
    let is_tested_elsewhere = elsewhere.contains(&function.goals.start);
    let note = match unsupported {
        _ if is_tested || is_tested_elsewhere => None,
        Some(reason) => Some(reason.clone()),
        None => closeness.contains_key(&entry).then(|| ALWAYS_FAILS.to_owned()),
    };
    let strengths = |role: Role| {
        let goals = function.goals.clone();
        let goals = goals
            .filter(|it| code.goals[*it as usize].role == role && strength.contains(&(first + it)));
        let result = |goal: u32| StrengthResult {
            location: code.goal_location(goal).clone(),
            description: describe(goal),
            is_met: covered.contains(&(first + goal)),
        };
        goals.map(result).collect()
    };
    FunctionResult {
        mutants: strengths(Role::Mutant),
        boundaries: strengths(Role::Boundary),
        name: function.name().to_owned(),
        location: function.location.clone(),
        is_tested,
        is_tested_elsewhere,
        note,
        branches: branches.collect(),
    }
}
