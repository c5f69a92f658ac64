//! Searches that were made before. The same search again would cost as much, and would start from
//! other seeds and so add tests to functions that nobody has touched.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::case::Test;
use evocov_model::code::Role;
use evocov_model::criteria::Criteria;
use evocov_model::past::{Basis, Finder, PastSearch};
use evocov_model::results::BranchStatus;
use evocov_model::{Result, stable_hash};
use evocov_solver::Proof;
use rayon::prelude::*;

use super::Campaign;

/// The mutants and boundaries that tests meet, in words, by function and its fingerprint.
pub type Kills = BTreeMap<(String, String), BTreeSet<String>>;

fn rests_on_proof(status: &BranchStatus) -> bool {
    match status {
        BranchStatus::Open(Some(miss)) => miss.not_within.is_some(),
        _ => matches!(status, BranchStatus::Infeasible { .. }),
    }
}

impl Campaign<'_> {
    fn kills_key(&self, function: usize) -> (String, String) {
        let name = self.known.target.scope.code.functions[function].name().to_owned();
        // How the tests were found has no bearing on what they kill.
        (name, self.fingerprint_on(Basis { seed: 0, options: 0 }, function, true, false))
    }

    /// A function's mutants and boundaries, each with its words.
    fn strength_in(&self, function: usize) -> impl Iterator<Item = (u32, String)> {
        let code = self.known.target.scope.code;
        let goals = self
            .goals_of(function)
            .zip(code.describe_goals(&code.functions[function]).iter().cloned());
        goals.filter(|(goal, _)| self.strength.contains(goal))
    }

    pub fn kills(&self) -> Kills {
        let met = |function: &usize| {
            let met = self.strength_in(*function).filter(|(goal, _)| self.covered.contains(goal));
            (self.kills_key(*function), met.map(|(_, words)| words).collect())
        };
        // Of a function whose mutants were left out, nothing is known.
        let is_counted =
            |function: &&usize| self.strength.range(self.goals_of(**function)).next().is_some();
        self.searches.keys().chain(self.past.keys()).filter(is_counted).map(met).collect()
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

    fn basis(&self) -> Basis {
        Basis { seed: self.settings.seed, options: self.settings.fingerprint() }
    }

    fn fingerprint(&self, function: usize, has_missed: bool) -> String {
        self.fingerprint_on(self.basis(), function, has_missed, self.settings.solver.is_some())
    }

    /// Of the function alone if its search left nothing open; otherwise of its callees too, since
    /// a change in them may open the way.
    fn fingerprint_on(
        &self,
        basis: Basis,
        function: usize,
        has_missed: bool,
        has_solver: bool,
    ) -> String {
        let functions = &self.known.target.scope.code.functions;
        let reached = self.known.reaches[function].functions.iter();
        let mut parts: Vec<_> = reached
            .filter(|it| {
                has_missed || **it == function || self.is_private(self.goals_of(**it).start)
            })
            .map(|it| functions[*it].fingerprint.to_le_bytes())
            .collect();
        parts.sort_unstable();
        parts.push(basis.options.to_le_bytes());
        // With a solver, what was missed without one is worth another try.
        parts.extend((has_missed && has_solver).then_some(*b"solved\0\0"));
        parts.extend(
            Some(self.known.target.scope.rules.fingerprint())
                .filter(|it| *it != 0)
                .map(u64::to_le_bytes),
        );
        format!("{:016x}", stable_hash(basis.seed, parts.as_flattened()))
    }

    fn grounds(&self, function: usize) -> String {
        format!("{:016x}", evocov_solver::grounds(&self.known.target.scope, function))
    }

    /// Whether what it says of the goals that it missed rests on today's types, constants and build.
    /// Where the suite does not tell, only a proof is worth another search.
    fn has_same_grounds(&self, function: usize, past: &PastSearch) -> bool {
        match &past.grounds {
            Some(grounds) => *grounds == self.grounds(function),
            None => !past.missed.iter().any(|(_, status)| rests_on_proof(status)),
        }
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
                && self.has_same_grounds(function, past)
            {
                self.searches.remove(&function);
                self.past.insert(function, past.clone());
            }
        }
    }

    /// In place of a search: takes over all that were of today's code, whatever their settings.
    /// A proof that has lost its grounds counts only if it can be made again.
    pub fn recall(&mut self, searches: &[PastSearch]) -> Result<()> {
        let code = self.known.target.scope.code;
        for function in Vec::from_iter(self.searches.keys().copied()) {
            let is_current = |past: &&PastSearch| {
                let (basis, has_missed) =
                    (past.basis.unwrap_or(self.basis()), !past.missed.is_empty());
                let fits = |solver| {
                    self.fingerprint_on(basis, function, has_missed, solver) == past.fingerprint
                };
                past.function == code.functions[function].name() && (fits(true) || fits(false))
            };
            let Some(mut past) = searches.iter().find(is_current).cloned() else { continue };
            if !self.has_same_grounds(function, &past) {
                self.renew_proofs(function, &mut past)?;
            }
            self.searches.remove(&function);
            self.past.insert(function, past);
        }
        Ok(())
    }

    fn renew_proofs(&self, function: usize, past: &mut PastSearch) -> Result<()> {
        let code = self.known.target.scope.code;
        let words = code.describe_goals(&code.functions[function]);
        let numbers = BTreeMap::from_iter(words.iter().zip(self.goals_of(function)));
        let proved = past.missed.iter().filter(|(_, status)| rests_on_proof(status));
        let goals =
            BTreeSet::from_iter(proved.filter_map(|(words, _)| numbers.get(words).copied()));
        if goals.is_empty() {
            return Ok(());
        }
        let proofs = self.prove_again(function, &goals)?;
        for (words, status) in &mut past.missed {
            let proof = numbers.get(words).and_then(|goal| proofs.get(goal));
            match (status, proof) {
                (status, Some(&Proof::Infeasible { assumes_bounds })) => {
                    *status = BranchStatus::Infeasible { assumes_bounds }
                }
                (status @ BranchStatus::Infeasible { .. }, _) => *status = BranchStatus::Open(None),
                (BranchStatus::Open(Some(miss)), Some(Proof::NotWithin(rounds))) => {
                    miss.not_within = Some(*rounds)
                }
                (BranchStatus::Open(Some(miss)), None) => miss.not_within = None,
                _ => {}
            }
        }
        Ok(())
    }

    /// By function, the branches that its search found and that have tests. A branch that several
    /// found goes to its own function, or else to the first.
    fn discoveries(&self) -> BTreeMap<usize, BTreeMap<Finder, Vec<u64>>> {
        let code = self.known.target.scope.code;
        let mut credited = BTreeMap::new();
        for (function, search) in &self.searches {
            for (goal, found) in
                search.history.found.iter().filter(|it| self.covered.contains(it.0))
            {
                let own = &code.goals[*goal as usize];
                if own.role == Role::Branch
                    && (own.function as usize == *function || !credited.contains_key(goal))
                {
                    credited.insert(*goal, (*function, *found));
                }
            }
        }
        let mut all = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (function, (finder, spent)) in credited.into_values() {
            all.entry(function).or_default().entry(finder).or_default().push(spent);
        }
        all.values_mut().flat_map(BTreeMap::values_mut).for_each(|it| it.sort_unstable());
        all
    }

    /// Whether a function is searched, rather than skipped or not callable.
    pub fn searches(&self, function: usize) -> bool {
        self.searches.contains_key(&function)
    }

    /// What to remember of the searches that were made. Nothing, if the clock cut any short.
    pub fn past_searches(&self) -> Result<Vec<PastSearch>> {
        if self.effort().time_limit_reached {
            return Ok(Vec::new());
        }
        let (discoveries, criteria) = (self.discoveries(), &self.settings.criteria);
        let criteria =
            criteria.chosen.iter().filter(|_| criteria.chosen != Criteria::default().chosen);
        let (closeness, wanted) = (self.closeness(), self.wanted_with(&self.covered, |_| true));
        let remember = |function: &usize| {
            let (account, goals) = (self.account(*function, &closeness), self.goals_of(*function));
            let is_missed =
                |(goal, _): &(u32, &String)| wanted.contains(goal) && !self.covered.contains(goal);
            let missed = Vec::from_iter(
                goals
                    .clone()
                    .zip(&account.words)
                    .filter(is_missed)
                    .map(|(goal, words)| (words.clone(), account.status(goal))),
            );
            Ok(PastSearch {
                function: self.known.target.scope.code.functions[*function].name().to_owned(),
                fingerprint: self.fingerprint(*function, !missed.is_empty()),
                grounds: (!missed.is_empty()).then(|| self.grounds(*function)),
                budget: self.settings.budget,
                basis: Some(self.basis()),
                criteria: criteria.clone().copied().collect(),
                spent: self.searches[function].history.spent,
                found: discoveries.get(function).cloned().unwrap_or_default(),
                nearest: self.nearest_inputs(*function, &account.words, &missed)?,
                missed,
            })
        };
        let searched = self.searches.keys().filter(|it| self.unsatisfied(**it).is_none());
        Vec::from_iter(searched).into_par_iter().with_max_len(1).map(remember).collect()
    }
}
