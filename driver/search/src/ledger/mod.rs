//! The one account of goals: which are asked for, wanted, covered, proved, justified or ignored.
//!
//! It knows goals by their ids alone and never looks at code, so it can hold those of any unit.
//! A test is credited with all that it takes, in its own unit or another.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use evocov_executor::Input;
use evocov_model::ids::GoalId;
use evocov_solver::Proof;

/// A test that passes as emitted, in the form that its unit's worker takes.
pub struct PassingTest {
    pub name: String,
    pub input: Input,
}

/// A condition whose effect on its decision is to be shown, as MC/DC asks.
pub struct Independence {
    /// The goals of the condition's own outcomes.
    pub outcomes: Vec<GoalId>,
    /// Its independence pairs. Covering both goals of any one of them shows the effect.
    pub pairs: Vec<[GoalId; 2]>,
}

#[derive(Default)]
pub struct Ledger {
    /// The goals that should have a test whatever else has one.
    asked: BTreeSet<GoalId>,
    conditions: Vec<Independence>,
    /// What the search aims at now: the asked goals, and those that could still complete a pair.
    wanted: BTreeSet<GoalId>,
    /// The goals that are not wanted until a later phase.
    deferred: BTreeSet<GoalId>,
    /// The goals that a query is not about.
    ignored: BTreeSet<GoalId>,
    /// The mutants that some test should kill, and the boundaries that one should touch.
    mutants: BTreeSet<GoalId>,
    /// Those of them that no test meets, be it stored or only proposed.
    wanted_mutants: BTreeSet<GoalId>,
    /// The mutants of which it is not known whether some test kills them. A kill settles that.
    undecided: BTreeSet<GoalId>,
    /// The goals that passing tests take.
    covered: BTreeSet<GoalId>,
    /// Those of them that public tests take.
    covered_publicly: BTreeSet<GoalId>,
    /// The first passing tests to take each goal.
    tests: BTreeMap<GoalId, Vec<Arc<PassingTest>>>,
    tests_per_goal: usize,
    /// The goals that the user's own tests take.
    covered_elsewhere: BTreeSet<GoalId>,
    /// The user's reasons why goals need no test.
    justifications: BTreeMap<GoalId, String>,
    proofs: BTreeMap<GoalId, Proof>,
    /// For a goal that needs a longer buffer than any run can have: the solver's input, in words.
    oversized_inputs: BTreeMap<GoalId, String>,
}

/// What is asked for.
impl Ledger {
    /// It will remember up to `tests_per_goal` tests of each goal.
    pub fn new(tests_per_goal: usize, covered_elsewhere: BTreeSet<GoalId>) -> Self {
        Self { tests_per_goal, covered_elsewhere, ..Self::default() }
    }

    /// The goal is wanted from the next `update_wanted` on.
    pub fn ask(&mut self, goal: GoalId) {
        self.asked.insert(goal);
    }

    pub fn ask_independence(&mut self, condition: Independence) {
        self.conditions.push(condition);
    }

    pub fn ask_mutant(&mut self, goal: GoalId) {
        self.mutants.insert(goal);
    }

    pub fn justify(&mut self, goal: GoalId, reason: String) {
        self.justifications.insert(goal, reason);
    }

    pub fn ignore(&mut self, goal: GoalId) {
        self.asked.remove(&goal);
        self.ignored.insert(goal);
    }

    /// Sets the goals that wait for a later phase, in place of those that did.
    pub fn defer(&mut self, goals: impl IntoIterator<Item = GoalId>) {
        self.deferred = goals.into_iter().collect();
    }

    pub fn is_deferred(&self, goal: GoalId) -> bool {
        self.deferred.contains(&goal)
    }

    pub fn justification(&self, goal: GoalId) -> Option<&str> {
        self.justifications.get(&goal).map(String::as_str)
    }

    /// The mutants and boundaries that are asked for, met or not.
    pub fn mutants(&self) -> &BTreeSet<GoalId> {
        &self.mutants
    }
}

/// What is wanted.
impl Ledger {
    /// The conditions that the user has neither justified nor left out of a query.
    fn due_conditions(&self) -> impl Iterator<Item = &Independence> {
        let is_excused =
            |goal: &GoalId| self.justifications.contains_key(goal) || self.ignored.contains(goal);
        self.conditions.iter().filter(move |condition| !condition.outcomes.iter().any(is_excused))
    }

    /// The asked goals, and the pairs that `is_usable` accepts of each condition with no pair in `had`.
    fn needed(
        &self,
        had: &BTreeSet<GoalId>,
        is_usable: impl Fn(&[GoalId; 2]) -> bool,
    ) -> BTreeSet<GoalId> {
        let mut needed = self.asked.clone();
        for Independence { pairs, .. } in self.due_conditions() {
            if !pairs.iter().any(|pair| pair.iter().all(|goal| had.contains(goal))) {
                needed.extend(pairs.iter().filter(|pair| is_usable(pair)).flatten());
            }
        }
        needed
    }

    fn is_feasible_pair(&self, pair: &[GoalId; 2]) -> bool {
        !pair.iter().any(|goal| self.is_infeasible(*goal))
    }

    /// Brings the wanted goals up to date. `found` gives those that tests or the search's inputs
    /// take, and is called only if there are pairs to complete.
    pub fn update_wanted(&mut self, found: impl FnOnce(&Self) -> BTreeSet<GoalId>) {
        let found = if self.conditions.is_empty() { BTreeSet::new() } else { found(self) };
        self.wanted = &self.needed(&found, |pair| self.is_feasible_pair(pair)) - &self.deferred;
    }

    /// A goal stays wanted when it is covered.
    pub fn wanted(&self) -> &BTreeSet<GoalId> {
        &self.wanted
    }

    /// Whether a goal is wanted and no passing test takes it.
    pub fn is_open(&self, goal: GoalId) -> bool {
        self.wanted.contains(&goal) && !self.is_covered(goal)
    }

    pub fn open_in(&self, goals: Range<GoalId>) -> impl Iterator<Item = GoalId> {
        self.wanted.range(goals).copied().filter(|goal| !self.is_covered(*goal))
    }

    /// The goals to write tests for: the asked ones, and one pair of `found` goals for each condition.
    /// Conditions with few pairs choose first, and each takes the pair that needs fewest new tests.
    pub fn choose_for_tests(&self, found: &BTreeSet<GoalId>) -> BTreeSet<GoalId> {
        let is_found = |pair: &&[GoalId; 2]| pair.iter().all(|goal| found.contains(goal));
        let found_pairs = |condition: &Independence| {
            Vec::from_iter(condition.pairs.iter().filter(is_found).copied())
        };
        let mut conditions = Vec::from_iter(self.due_conditions().map(found_pairs));
        conditions.sort_by_key(Vec::len);
        let mut chosen = self.asked.clone();
        for pairs in conditions {
            let is_new = |goal: &&GoalId| !self.is_covered(**goal) && !chosen.contains(goal);
            let cheapest = pairs.into_iter().min_by_key(|pair| pair.iter().filter(is_new).count());
            chosen.extend(cheapest.into_iter().flatten());
        }
        chosen
    }

    /// The goals that still lack a test, feasible or not.
    pub fn missed(&self) -> BTreeSet<GoalId> {
        &self.needed(&self.covered, |_| true) - &self.covered
    }

    /// The goals that still lack a test, and that no proof rules out.
    pub fn unmet(&self) -> BTreeSet<GoalId> {
        let mut unmet = self.needed(&self.covered, |pair| self.is_feasible_pair(pair));
        unmet.retain(|goal| !self.is_covered(*goal) && !self.is_infeasible(*goal));
        unmet
    }

    /// The mutants and boundaries that no passing test meets.
    pub fn open_mutants(&self) -> BTreeSet<GoalId> {
        &self.mutants - &self.covered
    }

    /// Says which of the open mutants are worth a search, since no proposed test meets them either.
    pub fn want_mutants(&mut self, goals: BTreeSet<GoalId>) {
        self.wanted_mutants = goals;
    }

    pub fn wanted_mutants(&self) -> &BTreeSet<GoalId> {
        &self.wanted_mutants
    }
}

/// What is covered or proved.
impl Ledger {
    /// Counts the goals that a passing test takes, and remembers it for those that have too few.
    pub fn credit_test(&mut self, test: PassingTest, goals: &[GoalId]) {
        let test = Arc::new(test);
        for goal in goals {
            let tests = self.tests.entry(*goal).or_default();
            if tests.len() < self.tests_per_goal {
                tests.push(test.clone());
            }
        }
        self.credit(goals.iter().copied());
    }

    /// Counts goals as covered without saying by which tests.
    pub fn credit(&mut self, goals: impl IntoIterator<Item = GoalId>) {
        self.covered.extend(goals);
    }

    /// Counts goals as covered by a public test.
    pub fn credit_publicly(&mut self, goals: impl IntoIterator<Item = GoalId>) {
        for goal in goals {
            self.covered.insert(goal);
            self.covered_publicly.insert(goal);
        }
    }

    pub fn add_undecided(&mut self, mutants: impl IntoIterator<Item = GoalId>) {
        self.undecided.extend(mutants);
    }

    /// Whether a mutant is known neither to be killed nor to survive.
    pub fn is_undecided(&self, mutant: GoalId) -> bool {
        self.undecided.contains(&mutant) && !self.is_covered(mutant)
    }

    pub fn covered(&self) -> &BTreeSet<GoalId> {
        &self.covered
    }

    pub fn is_covered(&self, goal: GoalId) -> bool {
        self.covered.contains(&goal)
    }

    pub fn is_covered_publicly(&self, goal: GoalId) -> bool {
        self.covered_publicly.contains(&goal)
    }

    pub fn is_covered_elsewhere(&self, goal: GoalId) -> bool {
        self.covered_elsewhere.contains(&goal)
    }

    /// The first passing tests to take a goal.
    pub fn tests_of(&self, goal: GoalId) -> &[Arc<PassingTest>] {
        self.tests.get(&goal).map_or(&[], Vec::as_slice)
    }

    pub fn add_proof(&mut self, goal: GoalId, proof: Proof) {
        self.proofs.insert(goal, proof);
    }

    pub fn proofs(&self) -> &BTreeMap<GoalId, Proof> {
        &self.proofs
    }

    pub fn is_infeasible(&self, goal: GoalId) -> bool {
        matches!(self.proofs.get(&goal), Some(Proof::Infeasible { .. }))
    }

    pub fn add_oversized_input(&mut self, goal: GoalId, words: String) {
        self.oversized_inputs.insert(goal, words);
    }

    /// An input, in words, that would take the goal if a run could have a buffer so long.
    pub fn oversized_input(&self, goal: GoalId) -> Option<&str> {
        self.oversized_inputs.get(&goal).map(String::as_str)
    }
}
