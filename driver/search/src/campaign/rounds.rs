//! The order of a unit's rounds, and who searches for what in each with how much.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::COVERED;
use evocov_model::Result;
use evocov_model::criteria::Criterion;
use rayon::prelude::*;

use super::Campaign;
use crate::explore::{Harvest, Memory, Round, explore};
use crate::liberty::Liberty;

/// A function gets a further budget for so many open goals of its own, or of the private functions of C++ that it calls.
const OWN_GOALS_PER_BUDGET: u64 = 64;
const PRIVATE_GOALS_PER_BUDGET: u64 = 24;
const MOST_BUDGETS: u64 = 8;
/// How many callers search on for a goal that its own function did not reach.
pub const HELPERS: usize = 2;
/// The goals that twice the budget is expected to add, in thousandths: for each search that leaves
/// some open, and for each goal that such a search found in its last half.
const UNSEEN_THOUSANDTHS: u64 = 50;
const LATE_THOUSANDTHS: u64 = 500;

impl Campaign<'_> {
    /// Short rounds for every function, and then the rest of the budget for what is still open,
    /// each taking more liberties. `done` is told once of each function.
    pub fn search(&mut self, done: &(impl Fn(usize) + Sync)) -> Result<()> {
        let (budget, code) = (self.settings.budget, self.known.target.scope.code);
        self.is_muted = self.settings.criteria.has(Criterion::Branch)
            && !code.transitions.is_empty()
            && code.closing.is_none();
        self.want_pairs();
        let own: BTreeMap<_, _> = self
            .searches
            .keys()
            .map(|function| (*function, self.open_in(*function).collect()))
            .collect();
        let public = |liberty: Liberty| {
            let mut public = own.clone();
            public.retain(|it, _| {
                !code.functions[*it].declaration.is_static && self.known.gains_from(*it, liberty)
            });
            public
        };
        let (made, stateful) = (public(Liberty::Calls), public(Liberty::Statics));
        self.seed_with_samples();
        self.seed_with_sentences();
        self.sweep_structures()?;
        self.round(made, Liberty::Calls, budget.div_ceil(64), &|_| {})?;
        self.round(stateful, Liberty::Api, budget.div_ceil(32), &|_| {})?;
        for level in self.callers_first() {
            self.seed_from_callers(&level)?;
            let goals = level.into_iter().map(|function| (function, own[&function].clone()));
            self.round(goals.collect(), Liberty::Statics, budget.div_ceil(12), &|_| {})?;
        }
        for share in [6, 3].into_iter().filter(|_| code.cxx.is_some()) {
            self.share_objects();
            self.round(
                self.assign_open_goals(HELPERS),
                Liberty::Statics,
                budget.div_ceil(share),
                &|_| {},
            )?;
            if share == 3 {
                self.share_objects();
            }
        }
        self.seed_from_makers();
        self.prove()?;
        self.round(self.assign_open_goals(HELPERS), Liberty::Statics, budget, done)?;
        if std::mem::take(&mut self.is_muted) {
            self.want_pairs();
            self.searches.values_mut().for_each(|search| search.spent = 0);
            self.round(self.assign_open_goals(0), Liberty::Statics, budget.div_ceil(12), &|_| {})?;
            self.prove()?;
            self.round(self.assign_open_goals(HELPERS), Liberty::Statics, budget, &|_| {})?;
        }
        self.solve()?;

        let mut rest = self.assign_open_goals(0);
        rest.retain(|function, goals| {
            !goals.is_empty() && self.known.gains_from(*function, Liberty::Seams)
        });
        self.searches.values_mut().for_each(|search| search.spent = 0);
        rest.keys().for_each(|function| self.seed_in_isolation(*function));
        self.round(rest, Liberty::Seams, budget, &|_| {})?;
        self.finish_long_runs()
    }

    /// Another short round, for goals that were reopened.
    pub fn search_again(&mut self) -> Result<()> {
        self.want_pairs();
        let mut assignments = self.assign_open_goals(HELPERS);
        assignments.retain(|function, _| !self.searches[function].useless.is_empty());
        self.searches.values_mut().for_each(|search| search.spent = 0);
        self.round(assignments, Liberty::Seams, self.settings.budget.div_ceil(16), &|_| {})?;
        self.finish_long_runs()
    }

    /// Each goal that no candidate takes goes to its own function, and to the callers that came
    /// nearest: they may build a state that is hard to invent.
    pub(super) fn assign_open_goals(&self, helpers: usize) -> BTreeMap<usize, Vec<u32>> {
        let code = self.known.target.scope.code;
        let (found, closeness) = (self.found(), self.closeness());
        // The best that can come of a risk is a finding.
        let has_gone_wrong = |goal: u32| {
            code.goals[goal as usize].is_risk() && closeness.get(&goal) == Some(&COVERED)
        };
        let mut assignments: BTreeMap<_, Vec<_>> =
            self.searches.keys().map(|function| (*function, Vec::new())).collect();
        for goal in self
            .wanted
            .iter()
            .filter(|it| !found.contains(it) && !self.is_infeasible(**it) && !has_gone_wrong(**it))
        {
            let owner = code.goals[*goal as usize].function as usize;
            if self.past.contains_key(&owner) {
                continue;
            }
            let callers = self.searches.iter().filter(|(function, _)| **function != owner);
            let mut callers: Vec<_> = callers
                .filter_map(|(function, it)| {
                    // Those that enter a private function are all that can get further in it.
                    let entered = || {
                        it.closeness
                            .get(&self.goals_of(owner).start)
                            .filter(|_| self.is_private(*goal))
                            .map(|_| &0)
                    };
                    Some((
                        !it.closeness.get(goal).or_else(entered)?,
                        !it.closeness.len(),
                        *function,
                    ))
                })
                .collect();
            callers.sort_unstable();
            let main = self.searches.keys().copied().filter(|_| code.is_whole_program());
            let adopters =
                self.searches.iter().filter(|it| it.1.adopted.contains(goal)).map(|it| *it.0);
            for function in BTreeSet::from_iter(
                callers
                    .into_iter()
                    .take(helpers)
                    .map(|it| it.2)
                    .chain(main)
                    .chain(adopters)
                    .chain([owner]),
            ) {
                assignments.entry(function).and_modify(|goals| goals.push(*goal));
            }
        }
        assignments
    }

    /// How many budgets a function may spend on these goals. A small unit's are favoured already.
    fn budgets_for(&self, function: usize, wanted: &[u32]) -> u64 {
        let own = self.goals_of(function);
        let own =
            wanted.iter().filter(|it| own.contains(it) && !self.known.is_small()).count() as u64;
        let private = wanted.iter().filter(|it| self.is_private(**it)).count() as u64;
        (1 + own / OWN_GOALS_PER_BUDGET + private / PRIVATE_GOALS_PER_BUDGET).min(MOST_BUDGETS)
    }

    /// Searches until each function has spent `budget` in all.
    pub(super) fn round(
        &mut self,
        mut assignments: BTreeMap<usize, Vec<u32>>,
        liberty: Liberty,
        budget: u64,
        done: &(impl Fn(usize) + Sync),
    ) -> Result<()> {
        let mut searches = std::mem::take(&mut self.searches);
        let jobs: Vec<_> = searches
            .iter_mut()
            .filter_map(|(function, search)| {
                Some((*function, search, assignments.remove(function)?))
            })
            .collect();
        let (settings, exhaust_budget) = (self.settings, self.settings.exhaust_budget);
        let result =
            jobs.into_par_iter().with_max_len(1).try_for_each(|(function, search, wanted)| {
                let is_first = search.spent == 0 && liberty < Liberty::Seams;
                let (own, whole) = (self.goals_of(function), budget);
                // A caller that only helps has a smaller chance than the goal's own function.
                let is_helper = !wanted.is_empty()
                    && !wanted.iter().any(|it| {
                        own.contains(it) || search.adopted.contains(it) || self.is_private(*it)
                    });
                let budget = if is_helper { budget.min(settings.budget / 4) } else { budget };
                let scale = self.budgets_for(function, &wanted);
                let (budget, doubts) = (budget * scale, self.doubts(function, search));
                if (wanted.len() + doubts.len() > 0 || exhaust_budget || is_first)
                    && search.spent < budget
                {
                    let patience = settings.budget / if liberty == Liberty::Seams { 8 } else { 3 };
                    let (budget, patience) = (budget - search.spent, patience * scale);
                    let round = Round {
                        function,
                        liberty,
                        wanted,
                        kills: false,
                        doubts,
                        seeds: &search.seeds,
                        budget,
                        patience,
                        hunt: match liberty {
                            Liberty::Calls => budget,
                            _ if is_first => budget / 8,
                            _ => 0,
                        },
                        settings,
                    };
                    let harvest = self.explore(&round, &mut search.memory)?;
                    // It only hunts faults: its inputs hide their state on the heap, out of reach.
                    if liberty == Liberty::Calls {
                        return Ok(());
                    }
                    self.count(
                        &round,
                        &harvest,
                        search.spent,
                        whole == settings.budget && !is_helper,
                    );
                    search.spent += harvest.spent;
                    search.history.add(&harvest);
                    search.seeds = harvest.seeds;
                    search.candidates = harvest.candidates;
                    search
                        .candidates
                        .retain(|candidate| !search.useless.contains(&candidate.input));
                    let mut closeness = harvest.closeness;
                    // No seed keeps what a run that ended badly has shown of a contract.
                    for goal in self.known.contract_goals(function) {
                        closeness.entry(goal).and_modify(|it| {
                            *it = search.closeness.get(&goal).map_or(*it, |old| *old.max(it))
                        });
                    }
                    search.closeness.extend(closeness);
                    search.nearest = harvest.nearest;
                }
                done(function);
                Ok(())
            });
        self.searches = searches;
        self.want_pairs();
        result
    }

    /// Adds a round to the figures. `earlier` is what the function had spent before it.
    fn count(&self, round: &Round, harvest: &Harvest, earlier: u64, is_longest: bool) {
        let mut effort = self.effort.lock().expect("no thread panics while counting");
        let found = harvest.discoveries.iter().filter_map(|it| Some((it.spent, it.strategy?)));
        found.clone().for_each(|(_, strategy)| effort.found_by[strategy as usize] += 1);
        effort.executions_to_cover += found.clone().next_back().map_or(0, |(spent, _)| spent);
        if is_longest && harvest.discoveries.len() < round.wanted.len() {
            // Discoveries thin out, so that doubling a search finds somewhat less than its last half did.
            let late =
                found.filter(|(spent, _)| 2 * (earlier + spent) > earlier + harvest.spent).count();
            effort.expected_thousandths += UNSEEN_THOUSANDTHS + LATE_THOUSANDTHS * late as u64;
        }
    }

    pub(super) fn explore(&self, round: &Round, memory: &mut Memory) -> Result<Harvest> {
        let harvest = self.with_worker(|worker| explore(&self.known, round, worker, memory))?;
        let mut effort = self.effort.lock().expect("no thread panics while counting");
        effort.time_limit_reached |= harvest.was_cut_short;
        Ok(harvest)
    }
}
