//! Finds many different inputs for one goal, by a random walk over the numbers of those that take it.

use std::collections::{BTreeSet, HashSet};

use evocov_executor::{BATCH, COVERED, Executor, Flags, Input, Results, Run, Worker, lift};
use evocov_model::case::Scenario;
use evocov_model::ids::GoalId;
use evocov_model::{Result, stable_hash};
use evocov_search::InputScope;
use evocov_search::corpus::plain_context;
use evocov_search::engine::SearchState;
use evocov_search::entry::CorpusEntry;
use evocov_search::mutate::Mutator;
use evocov_search::objectives::Objective;
use evocov_search::random::Random;
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::tuning::schedule::Share;
use evocov_search::unit::UnitUnderTest;
use rand::{RngExt, SeedableRng};

use crate::proposal::Proposal;

/// Beyond these, a new parent replaces another, so that the walk moves on.
const MOST_PARENTS: usize = 64;
/// The share of the budget that may go by without a new input.
const PATIENCE: Share = Share(1, 16);
/// A child may take so many times the steps that its parent may, since its numbers may be far larger.
const STEP_GROWTH: u32 = 4;

/// More tests for those of the `chosen` goals that have some, but fewer than the settings ask for.
pub(crate) fn propose(state: &SearchState, chosen: &BTreeSet<GoalId>) -> Result<Vec<Proposal>> {
    let (unit, mut proposals) = (&state.unit, Vec::<Proposal>::new());
    if unit.settings.tests_per_goal == 1 {
        return Ok(proposals);
    }
    let _span = tracing::info_span!("variants", unit = %unit.name).entered();
    unit.runner.with_worker(|worker| {
        // Later goals tend to lie deeper, and their tests to take the earlier ones too.
        for &goal in chosen.iter().rev() {
            let tests = state.ledger.tests_of(goal);
            let Some(function) = tests.first().and_then(|test| unit.called_by(&test.input)) else {
                continue;
            };
            let mut seeds = Vec::from_iter(tests.iter().map(|test| test.input.clone()));
            let proposed = proposals.iter().filter(|proposal| proposal.takes(goal));
            seeds.extend(proposed.map(|proposal| proposal.source.clone()));
            let mut lacking = (unit.settings.tests_per_goal as usize).saturating_sub(seeds.len());
            if lacking == 0 || !state.searches.contains_key(&function) {
                continue;
            }
            vary(unit, worker, goal, seeds, |worker, input, _| {
                if let Some(proposal) =
                    Proposal::record(unit, worker, function, input.clone(), MOST_STEPS)?
                    && proposal.takes(goal)
                {
                    proposals.push(proposal.named_after(unit, goal));
                    lacking -= 1;
                }
                Ok(lacking == 0)
            })?;
        }
        Ok(())
    })?;
    Ok(proposals)
}

/// Offers inputs that take a goal and differ from `seeds` and from each other, until `take` says
/// that it has had enough.
pub(crate) fn vary(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    goal: GoalId,
    seeds: Vec<Input>,
    mut take: impl FnMut(&mut Worker, &Input, Scenario) -> Result<bool>,
) -> Result<()> {
    let Some(function) = unit.called_by(&seeds[0]) else { return Ok(()) };
    let focus = plain_context(unit, function, scope_like(&seeds[0]));
    let identity = |scenario: &Scenario| stable_hash(0, scenario.to_string().as_bytes());
    let scenarios = seeds.iter().filter_map(|seed| lift(unit.target, seed, &[]));
    let mut seen = HashSet::<u64>::from_iter(scenarios.map(|scenario| identity(&scenario)));
    let mut random =
        Random::seed_from_u64(seen.iter().fold(unit.settings.seed, |seed, hash| seed ^ hash));
    let mut parents: Vec<_> =
        seeds.into_iter().map(|seed| trace(unit, worker, seed)).collect::<Result<_>>()?;
    let (mut runs, mut results, mut idle) = (vec![Run::default(); BATCH], Results::default(), 0);
    while idle < PATIENCE.of(unit.settings.budget) {
        for run in &mut runs {
            let parent = &parents[random.random_range(0..parents.len())];
            run.input.clone_from(&parent.input);
            run.focus = goal.number;
            run.step_limit = parent.step_limit().saturating_mul(STEP_GROWTH);
            let mut mutator = Mutator::new(&unit.known, &mut run.input, &mut random, &focus);
            mutator.vary(parent);
            mutator.edit.conform();
        }
        worker.run(&runs, &mut results)?;
        idle += BATCH as u64;
        let mut newest = None;
        for (run, outcome) in runs.iter().zip(&results.outcomes) {
            if Objective::Coverage.counts(outcome)
                && outcome.focus_closeness == COVERED
                && let Some(scenario) = lift(unit.target, &run.input, &[])
                && seen.insert(identity(&scenario))
            {
                newest = Some(&run.input);
                if take(worker, &run.input, scenario)? {
                    return Ok(());
                }
            }
        }
        if let Some(input) = newest {
            idle = 0;
            if parents.len() == MOST_PARENTS {
                parents.swap_remove(random.random_range(0..MOST_PARENTS));
            }
            parents.push(trace(unit, worker, input.clone())?);
        }
    }
    Ok(())
}

/// A parent needs its trace, which says what its run has read.
fn trace(unit: &UnitUnderTest, worker: &mut Worker, input: Input) -> Result<CorpusEntry> {
    let run = Run { input, flags: Flags::TRACE, focus: 0, step_limit: MOST_STEPS };
    let mut results = Results::default();
    worker.run(std::slice::from_ref(&run), &mut results)?;
    let (outcome, events) = (&results.outcomes[0], results.events(0));
    let scope = scope_like(&run.input);
    Ok(CorpusEntry::new(&unit.known, run.input, outcome, events, scope, |_| false))
}

/// The variants of a public test are public too.
fn scope_like(input: &Input) -> InputScope {
    if input.is_public { InputScope::Exported } else { InputScope::Statics }
}
