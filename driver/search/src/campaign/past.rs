//! Searches that were made before. The same search again would cost as much, and would start from
//! other seeds and so add tests to functions that nobody has touched.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::case::{PastSearch, Test};
use evocov_model::results::BranchStatus;
use evocov_model::{Result, stable_hash};

use super::Campaign;

/// The mutants and boundaries that tests meet, in words, by function and its fingerprint.
pub type Kills = BTreeMap<(String, String), BTreeSet<String>>;

impl Campaign<'_> {
    fn kills_key(&self, function: usize) -> (String, String) {
        (
            self.known.target.scope.code.functions[function].name().to_owned(),
            self.fingerprint(function, true),
        )
    }

    /// A function's mutants and boundaries, each with its words.
    fn strength_in(&self, function: usize) -> impl Iterator<Item = (u32, String)> {
        let code = self.known.target.scope.code;
        let goals = self.goals_of(function).zip(code.describe_goals(&code.functions[function]));
        goals.filter(|(goal, _)| self.strength.contains(goal))
    }

    pub fn kills(&self) -> Kills {
        let met = |function: &usize| {
            let met = self.strength_in(*function).filter(|(goal, _)| self.covered.contains(goal));
            (self.kills_key(*function), met.map(|(_, words)| words).collect())
        };
        self.searches.keys().chain(self.past.keys()).map(met).collect()
    }

    /// Counts what the stored tests meet. Call it after `skip`: for the functions that are skipped,
    /// where the count decides nothing, it is taken from `earlier`, the kills of the same tests.
    pub fn count_kills(&mut self, tests: &[&Test], earlier: &Kills) -> Result<()> {
        let (mut open, mut met) = (&self.strength - &self.covered, Vec::new());
        for function in self.past.keys() {
            let Some(known) = earlier.get(&self.kills_key(*function)) else { continue };
            for (goal, words) in self.strength_in(*function) {
                open.remove(&goal);
                met.extend(known.contains(&words).then_some(goal));
            }
        }
        let mut tests: Vec<Test> = tests.iter().copied().cloned().collect();
        met.extend(self.meet_all(tests.iter_mut().collect(), open, false)?.into_iter().flatten());
        self.covered.extend(met);
        Ok(())
    }

    /// Of the function alone if its search left nothing open; otherwise of its callees too, since
    /// a change in them may open the way.
    fn fingerprint(&self, function: usize, has_missed: bool) -> String {
        let functions = &self.known.target.scope.code.functions;
        let reached = self.known.reaches[function].functions.iter();
        let mut parts: Vec<_> = reached
            .filter(|it| has_missed || **it == function)
            .map(|it| functions[*it].fingerprint.to_le_bytes())
            .collect();
        parts.sort_unstable();
        parts.push(self.settings.fingerprint().to_le_bytes());
        // With a solver, what was missed without one is worth another try.
        parts.extend((has_missed && self.settings.solver.is_some()).then_some(*b"solved\0\0"));
        parts.extend(
            Some(self.known.target.scope.rules.fingerprint())
                .filter(|it| *it != 0)
                .map(u64::to_le_bytes),
        );
        format!("{:016x}", stable_hash(self.settings.seed, parts.as_flattened()))
    }

    /// Leaves out the functions whose search would have nothing new to go on. Call it once the
    /// stored tests have been replayed.
    pub fn skip(&mut self, searches: &[PastSearch]) {
        let code = self.known.target.scope.code;
        for function in Vec::from_iter(self.searches.keys().copied()) {
            let (own, first) = (&code.functions[function], self.goals_of(function).start);
            let Some(past) = searches.iter().find(|it| it.function == own.name()) else { continue };
            let words = code.describe_goals(own);
            let was_missed =
                |goal: u32| past.missed.iter().any(|it| it.0 == words[(goal - first) as usize]);
            if !self.settings.exhaust_budget
                && !self.searches[&function].has_captures
                && past.budget >= self.settings.budget
                && past.fingerprint == self.fingerprint(function, !past.missed.is_empty())
                && self.open_in(function).all(was_missed)
            {
                self.searches.remove(&function);
                self.past.insert(function, past.clone());
            }
        }
    }

    /// Whether a function is searched, rather than skipped or not callable.
    pub fn searches(&self, function: usize) -> bool {
        self.searches.contains_key(&function)
    }

    /// What to remember of the searches that were made. Nothing, if the clock cut any short.
    pub fn past_searches(&self) -> Vec<PastSearch> {
        let (closeness, wanted, first) = (
            self.closeness(),
            self.wanted_with(&self.covered, |_| true),
            self.known.target.goals.start,
        );
        let remember = |function: &usize| {
            let (account, goals) = (self.account(*function, &closeness), self.goals_of(*function));
            let is_missed =
                |(goal, _): &(u32, &String)| wanted.contains(goal) && !self.covered.contains(goal);
            let status = |goal: u32| {
                if goal == goals.start {
                    BranchStatus::FindingOnly
                } else {
                    account.status(goal - first)
                }
            };
            let missed = Vec::from_iter(
                goals
                    .clone()
                    .zip(&account.words)
                    .filter(is_missed)
                    .map(|(goal, words)| (words.clone(), status(goal))),
            );
            PastSearch {
                function: self.known.target.scope.code.functions[*function].name().to_owned(),
                fingerprint: self.fingerprint(*function, !missed.is_empty()),
                budget: self.settings.budget,
                missed,
            }
        };
        if self.effort().time_limit_reached {
            return Vec::new();
        }
        self.searches.keys().map(remember).collect()
    }
}
