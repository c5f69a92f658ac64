//! Says of each goal whether it is covered, and if not, why.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use evocov_executor::{COVERED, distance};
use evocov_model::code::{Location, Role};
use evocov_model::criteria::{Criterion, Decision};
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::results::{
    BranchResult, BranchStatus, FunctionResult, NearestMiss, StrengthResult,
};
use evocov_search::engine::SearchState;
use evocov_search::objectives::{contracts, justifications};
use evocov_solver::Proof;

const ALWAYS_FAILS: &str = "every input that was tried crashes, hangs or has undefined behaviour";
const NO_TEST: &str = "its runs make no test: they need more steps, stack or memory than a test gets, \
    call what is not linked (threads of C++, or a function that no unit defines), \
    or depend on an address or on the processor";

/// A wanted goal that has no test and is not infeasible.
pub struct UnmetGoal {
    pub location: Location,
    pub description: String,
}

pub(crate) fn unmet(state: &SearchState) -> Vec<UnmetGoal> {
    let (unit, statuses) = (&state.unit, Statuses::new(state));
    let describe = |goal: GoalId| {
        let mut description = unit.describe(goal).to_owned();
        if matches!(statuses.of(goal), BranchStatus::FindingOnly | BranchStatus::ContrivedOnly) {
            description += " (only by a run that goes wrong)";
        }
        UnmetGoal { location: unit.location(goal).clone(), description }
    };
    state.ledger.unmet().into_iter().map(describe).collect()
}

pub(crate) fn of_functions(state: &SearchState, functions: &[FunctionId]) -> Vec<FunctionResult> {
    let statuses = Statuses::new(state);
    functions.iter().map(|function| statuses.function_result(*function)).collect()
}

/// Reads the status of goals off the ledger and the searches.
pub(crate) struct Statuses<'a> {
    state: &'a SearchState<'a>,
    /// The best of any run.
    closeness: BTreeMap<GoalId, u64>,
}

impl<'a> Statuses<'a> {
    pub fn new(state: &'a SearchState<'a>) -> Self {
        Self { state, closeness: state.closeness() }
    }

    /// A test counts for most, then the user's word, then a run, and only then a record or a proof.
    pub fn of(&self, goal: GoalId) -> BranchStatus {
        let SearchState { ledger, searches, .. } = self.state;
        let proof = ledger.proofs().get(&goal);
        if ledger.is_covered(goal) {
            BranchStatus::Covered
        } else if ledger.is_covered_elsewhere(goal) {
            BranchStatus::Elsewhere
        } else if let Some(reason) = ledger.justification(goal) {
            BranchStatus::Justified(reason.to_owned())
        } else if self.closeness.get(&goal) == Some(&COVERED) {
            if searches.values().any(|search| search.blameless.contains(&goal)) {
                BranchStatus::Open(self.nearest_miss(goal, None))
            } else if self.state.reached_by_findings.contains(&goal) {
                BranchStatus::FindingOnly
            } else {
                BranchStatus::ContrivedOnly
            }
        } else if let Some(status) = self.recalled(goal) {
            status.clone()
        } else if let Some(&Proof::Infeasible { assumes_bounds }) = proof {
            BranchStatus::Infeasible { assumes_bounds }
        } else if let Some(input) = ledger.oversized_input(goal) {
            BranchStatus::NeedsRoom(input.to_owned())
        } else if let Some(Proof::NotWithin(rounds)) = proof {
            BranchStatus::Open(self.nearest_miss(goal, Some(*rounds)))
        } else {
            BranchStatus::Open(self.nearest_miss(goal, None))
        }
    }

    /// What the recalled search of its function says of a goal.
    fn recalled(&self, goal: GoalId) -> Option<&BranchStatus> {
        let unit = &self.state.unit;
        let missed = &self.state.recalled.get(&unit.owner(goal))?.missed;
        missed.iter().find(|(words, _)| words == unit.describe(goal)).map(|(_, status)| status)
    }

    /// Goes back through the goals that control this one, breadth first, to the first whose
    /// condition a run has reached. The number of steps back is the approach level.
    fn nearest_miss(&self, goal: GoalId, not_within: Option<u32>) -> Option<NearestMiss> {
        let unit = &self.state.unit;
        let in_function = unit.goal_range(unit.owner(goal));
        let (mut pending, mut seen) = (VecDeque::from([(goal, 0)]), BTreeSet::from([goal]));
        while let Some((goal, approach_level)) = pending.pop_front() {
            if let Some(closeness) = self.closeness.get(&goal) {
                let distance = if *closeness == COVERED { 0.0 } else { distance(*closeness) };
                let blocked_at = unit.describe(goal).to_owned();
                return Some(NearestMiss { approach_level, blocked_at, distance, not_within });
            }
            for controller in unit.own_goals(unit.goal(goal).controllers.iter().copied()) {
                if in_function.contains(&controller) && seen.insert(controller) {
                    pending.push_back((controller, approach_level + 1));
                }
            }
        }
        None
    }

    fn function_result(&self, id: FunctionId) -> FunctionResult {
        let SearchState { unit, ledger, .. } = self.state;
        let (function, entry) = (unit.function(id), unit.entry(id));
        let is_tested = ledger.is_covered(entry);
        let is_tested_elsewhere = ledger.is_covered_elsewhere(entry);
        let is_justified = ledger.justification(entry).is_some();
        let needs_note = !(is_tested || is_tested_elsewhere || is_justified);
        let criteria = unit.settings.criteria.chosen.iter().copied();
        let others = criteria.filter(|criterion| *criterion != Criterion::Branch);
        FunctionResult {
            mutants: self.strength_results(id, Role::Mutant),
            boundaries: self.strength_results(id, Role::Boundary),
            name: function.name().to_owned(),
            location: function.location.clone(),
            is_tested,
            is_tested_elsewhere,
            is_justified,
            is_empty: function.body.is_empty(),
            note: if needs_note { self.why_untested(id).map(str::to_owned) } else { None },
            branches: self.goal_results(id, Criterion::Branch),
            others: others.map(|criterion| (criterion, self.goal_results(id, criterion))).collect(),
            refusals: function.refusals.clone(),
        }
    }

    fn why_untested(&self, function: FunctionId) -> Option<&str> {
        let SearchState { unit, searches, recalled, .. } = self.state;
        if let Some(reason) = unit.why_uncallable(function) {
            return Some(reason);
        }
        let search = searches.get(&function);
        if search.is_some_and(|search| {
            contracts::unsatisfied_precondition(unit, function, search).is_some()
        }) {
            return Some("no input satisfies its precondition");
        }
        let was_searched =
            recalled.contains_key(&function) || search.is_some_and(|search| search.total_spent > 0);
        match self.of(unit.entry(function)) {
            BranchStatus::FindingOnly | BranchStatus::ContrivedOnly => Some(ALWAYS_FAILS),
            BranchStatus::Open(_) if was_searched => Some(NO_TEST),
            _ => None,
        }
    }

    fn strength_results(&self, function: FunctionId, role: Role) -> Vec<StrengthResult> {
        let SearchState { unit, ledger, .. } = self.state;
        let goals = ledger.mutants().range(unit.goal_range(function)).copied();
        let result = |goal: GoalId| StrengthResult {
            location: unit.location(goal).clone(),
            description: unit.describe(goal).to_owned(),
            is_met: ledger.is_covered(goal),
            is_undecided: ledger.is_undecided(goal),
        };
        goals.filter(|goal| unit.goal(*goal).role == role).map(result).collect()
    }

    fn goal_results(&self, function: FunctionId, criterion: Criterion) -> Vec<BranchResult> {
        let (unit, mut results) = (&self.state.unit, Vec::new());
        if criterion.has_pairs() {
            for decision in &unit.function(function).decisions {
                for at in 0..decision.conditions.len() {
                    results.push(self.independence(function, decision, at, criterion));
                }
            }
            return results;
        }
        for goal in unit.goals_of(function) {
            if criterion.counts(unit.code, goal.number) {
                results.push(BranchResult {
                    location: unit.location(goal).clone(),
                    description: unit.describe(goal).to_owned(),
                    status: self.of(goal),
                    is_covered_publicly: self.state.ledger.is_covered_publicly(goal),
                    pair: None,
                });
            }
        }
        results
    }

    /// Whether a condition's own effect on a decision is shown. A pair is as good as the worse of
    /// its two goals, and a condition as its best pair.
    fn independence(
        &self,
        function: FunctionId,
        decision: &Decision,
        at: usize,
        criterion: Criterion,
    ) -> BranchResult {
        let SearchState { unit, ledger, .. } = self.state;
        let condition = unit.code.condition(decision.conditions[at]);
        let pairs = decision.pairs(at, criterion).map(|numbers| {
            let pair @ [first, second] = numbers.map(|number| unit.id.goal(number));
            (std::cmp::max_by(self.of(first), self.of(second), by_rank), pair)
        });
        let (status, pair) = pairs.min_by(|(one, _), (other, _)| by_rank(one, other)).unzip();
        // A condition whose outcome is justified has no pair for the same reason.
        let reason = justifications::of_independence(unit, function, condition).or_else(|| {
            unit.own_goals(condition.goals()).find_map(|goal| ledger.justification(goal))
        });
        let test = |goal: GoalId| Some(ledger.tests_of(goal).first()?.name.clone());
        let is_public = |number: &u32| ledger.is_covered_publicly(unit.id.goal(*number));
        BranchResult {
            is_covered_publicly: decision
                .pairs(at, criterion)
                .any(|pair| pair.iter().all(is_public)),
            location: condition.location.clone(),
            description: justifications::describe_independence(unit, condition),
            status: match (status, reason) {
                (Some(BranchStatus::Covered), _) => BranchStatus::Covered,
                (_, Some(reason)) => BranchStatus::Justified(reason.to_owned()),
                (status, _) => status.unwrap_or(BranchStatus::Infeasible { assumes_bounds: false }),
            },
            pair: pair.and_then(|[first, second]| Some([test(first)?, test(second)?])),
        }
    }
}

fn by_rank(one: &BranchStatus, other: &BranchStatus) -> Ordering {
    one.rank().partial_cmp(&other.rank()).unwrap_or(Ordering::Equal)
}
