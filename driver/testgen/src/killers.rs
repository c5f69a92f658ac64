//! Credits proposed tests with the mutants and boundaries that they meet, and proposes further
//! tests for the rest.

use std::collections::BTreeSet;

use evocov_executor::Worker;
use evocov_model::Result;
use evocov_model::case::Scenario;
use evocov_model::code::Role;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_search::corpus::FunctionSearch;
use evocov_search::engine::{self, SearchState};
use evocov_search::objectives::Objective;
use evocov_search::{entry, schedule};
use rayon::prelude::*;

use crate::mutation::{Judge, Occasion};
use crate::polish::polish;
use crate::proposal::{Duty, Proposal};
use crate::select::{OfferedInput, Pick, select};
use crate::thinning::thin_out;

/// No further proposal has a `refused` scenario.
pub(crate) fn strengthen(
    state: &mut SearchState,
    proposals: &mut Vec<Proposal>,
    refused: &[&Scenario],
) -> Result<()> {
    let _span = tracing::info_span!("strengthen", unit = %state.unit.name).entered();
    polish(&state.unit, proposals, refused)?;
    let mut open = state.ledger.open_mutants();
    credit(&Judge::new(&state.unit), proposals, &mut open, Occasion::Strengthening)?;
    // A change that needs no new test for its branches is most likely a refactoring, which should
    // leave the suite as it is. Another search for the same mutants would add tests by mere luck.
    let changed = BTreeSet::from_iter(proposals.iter().map(|own| state.unit.owner(own.headline)));
    open.retain(|goal| {
        !state.unmet_before.contains(goal) || changed.contains(&state.unit.owner(*goal))
    });
    if open.is_empty() {
        return Ok(());
    }
    state.ledger.want_mutants(open.clone());
    engine::run(state, schedule::MUTANTS, &|_| {})?;

    let (unit, parent) = (&state.unit, tracing::Span::current());
    let judge = Judge::new(unit);
    let write = |(function, search): (&FunctionId, &FunctionSearch)| {
        let own = &open & &search.mutants;
        if own.is_empty() {
            return Ok(Vec::new());
        }
        let _span = unit.function_span(&parent, *function).entered();
        unit.runner
            .with_worker(|worker| write_killers(&judge, worker, *function, search, own, refused))
    };
    let searches = Vec::from_iter(&state.searches).into_par_iter().with_max_len(1);
    let added: Vec<_> = searches.map(write).collect::<Result<_>>()?;
    let mut added = Vec::from_iter(added.into_iter().flatten());
    for goal in added.iter().flat_map(|proposal| &proposal.goals) {
        open.remove(goal);
    }
    // They were made for their own functions, but may kill mutants of callees too.
    credit(&judge, &mut added, &mut open, Occasion::Crediting)?;
    proposals.extend(added);
    thin_out(state, proposals)
}

/// Moves the goals that the proposals meet out of `open` and into them. The mutants that no search
/// could settle are taken out too.
fn credit(
    judge: &Judge,
    proposals: &mut [Proposal],
    open: &mut BTreeSet<GoalId>,
    occasion: Occasion,
) -> Result<()> {
    let tests = proposals.iter_mut().map(|proposal| &mut proposal.test).collect();
    let judgement = judge.judge(tests, open.clone(), occasion)?;
    open.retain(|goal| !judgement.deceptive.contains(goal));
    for (proposal, met) in proposals.iter_mut().zip(judgement.met) {
        for goal in met {
            open.remove(&goal);
            proposal.goals.push(goal);
        }
    }
    Ok(())
}

fn write_killers(
    judge: &Judge,
    worker: &mut Worker,
    function: FunctionId,
    search: &FunctionSearch,
    mut open: BTreeSet<GoalId>,
    refused: &[&Scenario],
) -> Result<Vec<Proposal>> {
    let unit = judge.unit;
    let killers = search.killers.iter();
    let killers = killers.filter(|killer| !search.discarded.contains(&killer.input));
    let offers = Vec::from_iter(killers.map(|covering| OfferedInput { function, covering }));
    let mut proposals = Vec::new();
    for mut pick in select(&offers, &open) {
        // An earlier test may have met more than it was picked for.
        pick.duties.retain(|goal| open.contains(goal));
        if pick.duties.is_empty() {
            continue;
        }
        let Some((mut proposal, met)) = best_test(judge, worker, &pick, &open, refused)? else {
            continue;
        };
        // It is named after one of its duties, and after a boundary rather than a mutant.
        let rank = |goal: &&GoalId| {
            (!pick.duties.contains(goal), unit.goal(**goal).role != Role::Boundary)
        };
        let headline = *met.iter().min_by_key(rank).expect("it meets a goal");
        for goal in met {
            open.remove(&goal);
            proposal.goals.push(goal);
        }
        proposal.source.clone_from(&pick.covering.input);
        proposals.push(proposal.named_after(unit, headline));
    }
    Ok(proposals)
}

/// The test of a pick with the `open` goals that it meets, if there are any. The original input is
/// tried too, since the shrunk one may differ under a mutant only in what no assertion can reach.
fn best_test(
    judge: &Judge,
    worker: &mut Worker,
    pick: &Pick,
    open: &BTreeSet<GoalId>,
    refused: &[&Scenario],
) -> Result<Option<(Proposal, Vec<GoalId>)>> {
    let unit = judge.unit;
    let (original, step_limit) = (&pick.covering.input, entry::step_limit(pick.covering.steps));
    let duty = Duty::to_take(Objective::Mutation, &pick.duties);
    let (mut best, mut most_met) = (None, 0);
    for input in [duty.shrink(unit, worker, original, step_limit)?, original.clone()] {
        let recorded = Proposal::record(unit, worker, pick.function, input, step_limit)?;
        let Some(mut proposal) = recorded else { continue };
        if proposal.uses_unset || refused.contains(&&proposal.test.scenario) {
            continue;
        }
        let met = judge.strengthen(worker, &mut proposal.test, open)?;
        let is_enough = pick.duties.iter().all(|goal| met.contains(goal));
        if met.len() > most_met {
            most_met = met.len();
            best = Some((proposal, met));
        }
        if is_enough {
            break;
        }
    }
    Ok(best)
}
