//! Proposes tests for the open goals that the search's inputs take, public ones before internal ones: first
//! for each function's own goals through calls of it, and then for whatever is left through any call.

use std::collections::BTreeSet;

use evocov_executor::{COVERED, Worker};
use evocov_model::Result;
use evocov_model::case::Scenario;
use evocov_model::code::Role;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_search::corpus::CoveringInput;
use evocov_search::engine::SearchState;
use evocov_search::objectives::Objective;
use evocov_search::{Feature, entry};
use rayon::prelude::*;

use crate::proposal::{Duty, Proposal};
use crate::select::{OfferedInput, Pick, most_telling, select};

/// How many times public inputs are chosen for the goals that are left.
const PUBLIC_CHOICES: usize = 3;

/// Proposes tests for those of the `chosen` goals that lack one, but none with a `refused` scenario.
/// The inputs that make no test are discarded.
pub(crate) fn propose(
    state: &mut SearchState,
    chosen: &BTreeSet<GoalId>,
    refused: &[&Scenario],
) -> Result<Vec<Proposal>> {
    let _span = tracing::info_span!("propose", unit = %state.unit.name).entered();
    let mut cover = Cover {
        state,
        refused,
        open: chosen - state.ledger.covered(),
        proposals: Vec::new(),
        unwritable: Vec::new(),
    };
    for is_public in [true, false] {
        let is_offered = |covering: &CoveringInput| {
            !covering.uses_unset && covering.input.is_public == is_public
        };
        if state.unit.has(Feature::OwnTestsFirst) {
            cover.by_own_calls(is_offered)?;
        }
        // An input that makes no test leaves its goals to another, which is better than an internal one.
        for _ in 0..if is_public { PUBLIC_CHOICES } else { 1 } {
            cover.by_any_call(is_offered)?;
        }
    }
    // An input that uses unset memory comes last, since it can only make a finding.
    cover.by_any_call(|covering| covering.uses_unset)?;

    let Cover { proposals, unwritable, .. } = cover;
    for (function, covering) in unwritable {
        if let Some(search) = state.searches.get_mut(&function) {
            if !covering.uses_unset {
                search.blameless.extend(covering.goals);
            }
            search.discard(covering.input);
        }
    }
    Ok(proposals)
}

/// Whether a chosen goal is open because the input that took it gave no passing test.
pub(crate) fn has_reopened_goals(state: &SearchState, chosen: &BTreeSet<GoalId>) -> bool {
    let disappointed = state.searches.values().filter(|search| !search.discarded.is_empty());
    disappointed.flat_map(|search| &search.closeness).any(|(goal, closeness)| {
        *closeness == COVERED && chosen.contains(goal) && !state.ledger.is_covered(*goal)
    })
}

struct Cover<'a> {
    state: &'a SearchState<'a>,
    refused: &'a [&'a Scenario],
    /// The goals that no test or proposal takes yet.
    open: BTreeSet<GoalId>,
    proposals: Vec<Proposal>,
    /// The inputs that were picked and made no test.
    unwritable: Vec<(FunctionId, CoveringInput)>,
}

impl<'a> Cover<'a> {
    fn offers(&self, function: FunctionId) -> impl Iterator<Item = OfferedInput<'a>> + use<'a> {
        let inputs = self.state.searches[&function].covering.iter();
        inputs.map(move |covering| OfferedInput { function, covering })
    }

    fn by_own_calls(&mut self, is_offered: impl Fn(&CoveringInput) -> bool) -> Result<()> {
        let mut groups = Vec::new();
        for &function in self.state.searches.keys() {
            let offers = self.offers(function).filter(|offer| is_offered(offer.covering));
            let offers = Vec::from_iter(offers);
            let own = self.open.range(self.state.unit.goal_range(function));
            let mut picks = select(&offers, &own.copied().collect());
            if let [only] = &mut picks[..]
                && self.is_of_wrapper(only)
            {
                only.covering = most_telling(&offers).unwrap_or(only.covering);
            }
            groups.push(picks);
        }
        groups.retain(|picks| !picks.is_empty());
        self.write_all(groups)
    }

    /// Whether a pick is the public test of a function without branches. The plainest input would do nothing,
    /// as with an empty container, and so would show little of what the function passes on to others.
    fn is_of_wrapper(&self, pick: &Pick) -> bool {
        let unit = &self.state.unit;
        pick.covering.input.is_public
            && unit.is_own(pick.function)
            && pick.duties == [unit.entry(pick.function)]
            && !unit
                .own_goals(unit.function(pick.function).goals.clone())
                .any(|goal| unit.goal(goal).role == Role::Branch)
    }

    fn by_any_call(&mut self, is_offered: impl Fn(&CoveringInput) -> bool) -> Result<()> {
        let has_failed = |covering: &CoveringInput| {
            self.unwritable.iter().any(|(_, failed)| failed.input == covering.input)
        };
        let offers = self.state.searches.keys().flat_map(|function| self.offers(*function));
        let offers =
            offers.filter(|offer| is_offered(offer.covering) && !has_failed(offer.covering));
        let picks = select(&Vec::from_iter(offers), &self.open);
        self.write_all(picks.into_iter().map(|pick| vec![pick]).collect())
    }

    /// Each group has a worker of its own.
    fn write_all(&mut self, groups: Vec<Vec<Pick>>) -> Result<()> {
        let (unit, parent) = (&self.state.unit, tracing::Span::current());
        let write_group = |picks: &Vec<Pick>| -> Result<Vec<_>> {
            let _span = unit.function_span(&parent, picks[0].function).entered();
            unit.runner
                .with_worker(|worker| picks.iter().map(|pick| self.write(worker, pick)).collect())
        };
        let written: Vec<_> =
            groups.par_iter().with_max_len(1).map(write_group).collect::<Result<_>>()?;
        for (pick, proposal) in groups.iter().flatten().zip(written.into_iter().flatten()) {
            match proposal {
                Some(proposal) => {
                    for goal in &proposal.goals {
                        self.open.remove(goal);
                    }
                    self.proposals.push(proposal);
                }
                None => self.unwritable.push((pick.function, pick.covering.clone())),
            }
        }
        Ok(())
    }

    /// The test of the shrunk input, or failing that of the original.
    fn write(&self, worker: &mut Worker, pick: &Pick) -> Result<Option<Proposal>> {
        let (unit, Pick { function, covering, duties }) = (&self.state.unit, pick);
        let step_limit = entry::step_limit(covering.steps);
        let kept = if self.is_of_wrapper(pick) { &covering.goals } else { duties };
        let duty = Duty::to_take(Objective::Coverage, kept);
        let shrunk = duty.shrink(unit, worker, &covering.input, step_limit)?;
        // The goal that fewest inputs take says most about a test.
        let takers = |goal: &&GoalId| {
            self.offers(*function).filter(|other| other.covering.takes(**goal)).count()
        };
        let mut fallback: Option<Proposal> = None;
        for input in [shrunk, covering.input.clone()] {
            let recorded = Proposal::record(unit, worker, *function, input, step_limit)?;
            let Some(recorded) = recorded else { continue };
            // A goal that depends on an address is lost, and the others need not go with it.
            let done = Vec::from_iter(duties.iter().filter(|goal| recorded.takes(**goal)));
            let Some(&headline) = done.iter().copied().rev().min_by_key(takers) else { continue };
            if self.refused.contains(&&recorded.test.scenario) {
                continue;
            }
            let proposal =
                Proposal { source: covering.input.clone(), ..recorded.named_after(unit, headline) };
            if !proposal.uses_unset && done.len() == duties.len() {
                return Ok(Some(proposal));
            }
            if fallback.as_ref().is_none_or(|first| first.uses_unset && !proposal.uses_unset) {
                fallback = Some(proposal);
            }
        }
        Ok(fallback)
    }
}
