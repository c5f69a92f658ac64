//! Makes the proposals for a unit's goals worth reading, before mutants are tried with them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evocov_model::Result;
use evocov_model::case::{Expected, Scenario};
use evocov_model::ids::GoalId;
use evocov_search::entry;
use evocov_search::tuning::endings::TESTS_TO_CROWD;
use evocov_search::unit::UnitUnderTest;
use rayon::prelude::*;

use crate::finish::{crowd, nonzero};
use crate::proposal::Proposal;

/// No proposal gets a `refused` scenario.
pub(crate) fn polish(
    unit: &UnitUnderTest,
    proposals: &mut Vec<Proposal>,
    refused: &[&Scenario],
) -> Result<()> {
    drop_blind(proposals);
    avoid_zeros(unit, proposals, refused)?;
    fill_containers(unit, proposals, refused)
}

/// A public test that can assert nothing, such as one of `list_free(NULL)`, is kept only for goals that no
/// other takes. The clean-up of another often does.
fn drop_blind(proposals: &mut Vec<Proposal>) {
    let is_blind = |own: &Proposal| own.test.expected == Expected::default();
    let mut taken = BTreeSet::new();
    for proposal in proposals.iter() {
        if proposal.test.scenario.is_public && !proposal.uses_unset && !is_blind(proposal) {
            taken.extend(proposal.goals.iter().copied());
        }
    }
    proposals.retain(|own| {
        !own.test.scenario.is_public
            || !is_blind(own)
            || !own.goals.iter().all(|goal| taken.contains(goal))
    });
}

/// Records again each proposal whose assertions say more with other inputs than zero.
fn avoid_zeros(
    unit: &UnitUnderTest,
    proposals: &mut [Proposal],
    refused: &[&Scenario],
) -> Result<()> {
    let parent = tracing::Span::current();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for proposal in
        proposals.iter_mut().filter(|own| !own.uses_unset && nonzero::may_improve(&own.test))
    {
        groups.entry(proposal.function).or_default().push(proposal);
    }
    Vec::from_iter(groups).into_par_iter().with_max_len(1).try_for_each(|(function, proposals)| {
        let _span = unit.function_span(&parent, function).entered();
        unit.runner.with_worker(|worker| {
            for proposal in proposals {
                if let Some((input, steps)) =
                    nonzero::improved(unit.target, worker, &proposal.test)?
                    && let Some(new) =
                        Proposal::record(unit, worker, function, input, entry::step_limit(steps))?
                    && new.test.scenario.is_public == proposal.test.scenario.is_public
                    && !new.uses_unset
                    && proposal.goals.iter().all(|goal| new.takes(*goal))
                    && !refused.contains(&&new.test.scenario)
                {
                    proposal.test.scenario = new.test.scenario;
                    proposal.test.expected = new.test.expected;
                }
            }
            Ok(())
        })
    })
}

/// Records one proposal for each called function again, with more elements in its container. That is the
/// one which takes most goals and can be, since its call is the likeliest to succeed.
fn fill_containers(
    unit: &UnitUnderTest,
    proposals: &mut [Proposal],
    refused: &[&Scenario],
) -> Result<()> {
    let is_sound = |own: &Proposal| own.test.scenario.is_public && !own.uses_unset;
    let (mut takers, mut by_called) =
        (BTreeMap::<GoalId, usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for (at, proposal) in proposals.iter().enumerate().filter(|(_, own)| is_sound(own)) {
        for goal in &proposal.goals {
            *takers.entry(*goal).or_default() += 1;
        }
        if crowd::may_crowd(unit.target, &proposal.test) {
            by_called.entry(proposal.test.called().to_owned()).or_default().push(at);
        }
    }
    unit.runner.with_worker(|worker| {
        for mut places in by_called.into_values() {
            places.sort_by_key(|at| Reverse(proposals[*at].goals.len()));
            for at in places.into_iter().take(TESTS_TO_CROWD) {
                let old = &proposals[at];
                let mut duties = old.goals.clone();
                duties.retain(|goal| takers[goal] == 1 || *goal == old.headline);
                let does_duties = |goals: &[GoalId]| duties.iter().all(|own| goals.contains(own));
                let is_enough = |taken: &[u32]| does_duties(&unit.reported_goals(taken));
                if let Some((input, steps)) =
                    crowd::crowded(unit.target, worker, &old.test, is_enough)?
                    && let Some(new) = Proposal::record(
                        unit,
                        worker,
                        old.function,
                        input,
                        entry::step_limit(steps),
                    )?
                    && is_sound(&new)
                    && does_duties(&new.goals)
                    && !refused.contains(&&new.test.scenario)
                {
                    for goal in &old.goals {
                        takers.entry(*goal).and_modify(|count| *count -= 1);
                    }
                    for goal in &new.goals {
                        *takers.entry(*goal).or_default() += 1;
                    }
                    // Its name still says what it is for.
                    let Proposal { test, goals, .. } = &mut proposals[at];
                    (test.scenario, test.expected) = (new.test.scenario, new.test.expected);
                    *goals = new.goals;
                    break;
                }
            }
        }
        Ok(())
    })
}
