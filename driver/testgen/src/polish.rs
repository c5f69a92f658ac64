//! Makes the proposals for a unit's goals worth reading, before mutants are tried with them.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::Result;
use evocov_model::case::{Expected, Scenario};
use evocov_search::entry;
use evocov_search::unit::UnitUnderTest;
use rayon::prelude::*;

use crate::finish::nonzero;
use crate::proposal::Proposal;

/// No proposal gets a `refused` scenario.
pub(crate) fn polish(
    unit: &UnitUnderTest,
    proposals: &mut Vec<Proposal>,
    refused: &[&Scenario],
) -> Result<()> {
    drop_blind(proposals);
    avoid_zeros(unit, proposals, refused)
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
                    && new.test.scenario.is_public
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
