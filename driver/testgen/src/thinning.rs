//! Drops the proposals that later ones have made redundant. A test that was added for a mutant often takes
//! the branches of plainer ones too.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::Result;
use evocov_model::ids::GoalId;
use evocov_search::engine::SearchState;

use crate::mutation::{Judge, Occasion};
use crate::proposal::Proposal;

/// What is left takes the same goals, and kills the same mutants.
pub(crate) fn thin_out(state: &SearchState, proposals: &mut Vec<Proposal>) -> Result<()> {
    let (unit, is_spare) = (&state.unit, spare_for_coverage(state, proposals));
    let (mut spare, mut kept) = (Vec::new(), Vec::new());
    for (proposal, is_spare) in proposals.drain(..).zip(is_spare) {
        (if is_spare { &mut spare } else { &mut kept }).push(proposal);
    }
    let is_kill = |goal: &&GoalId| goal.unit == unit.id && unit.goal(**goal).role.adds_strength();
    let mut unmet =
        BTreeSet::from_iter(spare.iter().flat_map(|own| &own.goals).filter(is_kill).copied());
    // An internal test is no substitute, since it may retire.
    let mut deputies = Vec::from_iter(kept.iter_mut().filter(|own| is_sound_and_public(own)));
    let tests = deputies.iter_mut().map(|own| &mut own.test).collect();
    let judgement = Judge::new(unit).judge(tests, unmet.clone(), Occasion::Crediting)?;
    for (deputy, met) in deputies.into_iter().zip(judgement.met) {
        deputy.goals.extend(met.into_iter().filter(|goal| unmet.remove(goal)));
    }
    spare.retain(|own| own.goals.iter().any(|goal| unmet.contains(goal)));
    proposals.extend(kept.into_iter().chain(spare));
    Ok(())
}

fn is_sound_and_public(proposal: &Proposal) -> bool {
    proposal.test.scenario.is_public && !proposal.uses_unset
}

/// For each proposal, whether it can go while public tests take all its goals: a reverse-delete pass. A test of a
/// branch in the very function that it calls stays, since a reader looks for it there.
fn spare_for_coverage(state: &SearchState, proposals: &[Proposal]) -> Vec<bool> {
    let unit = &state.unit;
    let goals_of = |proposal: &Proposal| {
        let own = proposal.goals.iter().copied().filter(|goal| goal.unit == unit.id);
        Vec::from_iter(own.filter(|goal| !unit.goal(*goal).role.adds_strength()))
    };
    let mut takers = BTreeMap::<GoalId, usize>::new();
    for goal in proposals.iter().filter(|own| is_sound_and_public(own)).flat_map(goals_of) {
        *takers.entry(goal).or_default() += 1;
    }
    let mut is_spare = vec![false; proposals.len()];
    for (number, proposal) in proposals.iter().enumerate() {
        let is_own_branch = unit.owner(proposal.headline) == proposal.function
            && !unit.goal(proposal.headline).role.adds_strength();
        if is_own_branch || !is_sound_and_public(proposal) {
            continue;
        }
        let goals = goals_of(proposal);
        if goals.iter().all(|goal| takers[goal] > 1 || state.ledger.is_covered_publicly(*goal)) {
            is_spare[number] = true;
            for goal in goals {
                takers.entry(goal).and_modify(|count| *count -= 1);
            }
        }
    }
    is_spare
}
