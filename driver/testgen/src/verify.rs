//! Has proposed tests built and run as they will be emitted, and keeps those that pass.

use evocov_executor::lower;
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind, Scenario, Test};
use evocov_model::code::Code;
use evocov_model::ids::GoalId;
use evocov_search::engine::SearchState;
use evocov_search::ledger::PassingTest;
use evocov_search::unit::UnitUnderTest;

use crate::naming::{self, Draft};
use crate::proposal::Proposal;

/// Builds and runs one unit's tests as they will be emitted, with the project's own compiler.
pub trait Verify {
    /// For each test, in order, why it cannot be kept, or `None` if it passes.
    fn verify(&self, tests: &[&Test]) -> Result<Vec<Option<Refused>>>;

    /// For each test that passes as usual, whether it fails when unset variables hold whatever the stack does.
    fn fails_over_noise(&self, tests: &[&Test]) -> Result<Vec<bool>>;

    /// For each finding, in order, what the build says as its reproducer fails, or `None` if it does not fail so.
    fn reproduce(&self, findings: &[&Finding]) -> Result<Vec<Option<String>>>;
}

/// Why a test cannot be kept.
pub struct Refused {
    /// `None` if the test did not compile or is unsteady, which says nothing of the code under test.
    pub kind: Option<FindingKind>,
    pub detail: String,
}

pub(crate) struct RefusedTest {
    pub test: Test,
    pub why: Refused,
}

/// The fate of all the tests that one run has proposed for a unit.
pub(crate) struct Review<'a> {
    verifier: &'a dyn Verify,
    stored: &'a [Test],
    pub accepted: Vec<Test>,
    pub refused: Vec<RefusedTest>,
}

impl<'a> Review<'a> {
    pub fn new(verifier: &'a dyn Verify, stored: &'a [Test]) -> Self {
        Self { verifier, stored, accepted: Vec::new(), refused: Vec::new() }
    }

    /// The stored tests, and then the accepted ones.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.stored.iter().chain(&self.accepted)
    }

    /// These need not be proposed again.
    pub fn refused_scenarios(&self) -> Vec<&Scenario> {
        self.refused.iter().map(|refused| &refused.test.scenario).collect()
    }

    /// Names and verifies the proposals. One that passes covers its goals. One that fails leaves
    /// them open, and its input is not tried again.
    pub fn submit(&mut self, state: &mut SearchState, mut proposals: Vec<Proposal>) -> Result<()> {
        let drafts = Vec::from_iter(proposals.iter().map(|Proposal { test, headline, .. }| {
            let is_for_goal = test.covers == state.unit.describe(*headline);
            Draft { test, headline: is_for_goal.then_some(*headline) }
        }));
        let finished = naming::finish(&state.unit, &drafts, &Vec::from_iter(self.tests()));
        // A test that is refused is remembered as it was proposed, so that it is known again.
        let mut drafts = Vec::new();
        for (proposal, test) in proposals.iter_mut().zip(finished) {
            drafts.push(std::mem::replace(&mut proposal.test, test));
        }
        let tests = Vec::from_iter(proposals.iter().map(|proposal| &proposal.test));
        let mut verdicts = self.verifier.verify(&tests)?;
        self.retry_as_internal(&mut proposals, &mut verdicts, state.unit.settings.public_only)?;
        self.retry_without_digests(&state.unit, &mut proposals, &mut verdicts)?;
        for ((proposal, mut verdict), draft) in proposals.into_iter().zip(verdicts).zip(drafts) {
            if verdict.is_none() && proposal.uses_unset {
                verdict = Some(Refused {
                    kind: Some(FindingKind::Uninitialised),
                    detail: "a condition reads a variable that was never set".to_owned(),
                });
            }
            match verdict {
                None => {
                    credit(state, &proposal);
                    self.accepted.push(proposal.test);
                }
                Some(why) => {
                    if let Some(search) = state.searches.get_mut(&proposal.function) {
                        search.discard(proposal.source);
                    }
                    self.refused.push(RefusedTest { test: draft, why });
                }
            }
        }
        Ok(())
    }

    /// A driver may write an address to a register, and only the real link tells that this changes a digest. A test
    /// that passes without its digests is kept for its branches, and kills no mutant by them.
    fn retry_without_digests(
        &self,
        unit: &UnitUnderTest,
        proposals: &mut [Proposal],
        verdicts: &mut [Option<Refused>],
    ) -> Result<()> {
        let is_branch =
            |goal: &GoalId| goal.unit != unit.id || !unit.goal(*goal).role.adds_strength();
        let mut retries = Vec::new();
        for (number, Proposal { test, headline, .. }) in proposals.iter().enumerate() {
            if verdicts[number].is_some()
                && !test.expected.stub_digests.is_empty()
                && is_branch(headline)
            {
                let mut test = test.clone();
                test.expected.stub_digests.clear();
                retries.push((number, test));
            }
        }
        let again = self.verifier.verify(&Vec::from_iter(retries.iter().map(|(_, test)| test)))?;
        for ((number, test), _) in
            retries.into_iter().zip(again).filter(|(_, verdict)| verdict.is_none())
        {
            (proposals[number].test, verdicts[number]) = (test, None);
            proposals[number].goals.retain(is_branch);
        }
        Ok(())
    }

    /// A public test may fail for its form alone, as when its headers do not stand by themselves.
    /// If it passes with the source included, it is kept as an internal test and is no finding.
    fn retry_as_internal(
        &self,
        proposals: &mut [Proposal],
        verdicts: &mut [Option<Refused>],
        public_only: bool,
    ) -> Result<()> {
        let mut retries = Vec::new();
        for (number, proposal) in proposals.iter().enumerate() {
            let (scenario, Some(why)) = (&proposal.test.scenario, &mut verdicts[number]) else {
                continue;
            };
            if !scenario.is_public {
                continue;
            }
            why.kind = None;
            // An internal test counts the allocations of its earlier calls too.
            if scenario.failing_allocations.is_empty() || scenario.calls.len() == 1 {
                let mut test = proposal.test.clone();
                test.scenario.is_public = false;
                retries.push((number, test));
            }
        }
        let again = self.verifier.verify(&Vec::from_iter(retries.iter().map(|(_, test)| test)))?;
        for ((number, test), verdict) in retries.into_iter().zip(again) {
            if verdict.is_some() {
                verdicts[number] = verdict;
            } else if !public_only {
                (proposals[number].test, verdicts[number]) = (test, None);
            }
        }
        Ok(())
    }
}

/// Counts a proposal's goals as covered by it.
pub(crate) fn credit(state: &mut SearchState, proposal: &Proposal) {
    let Proposal { test, goals, .. } = proposal;
    if test.scenario.is_public {
        state.ledger.credit_publicly(goals.iter().copied());
    }
    match lower(state.unit.target, &test.scenario) {
        Ok(input) => {
            state.ledger.credit_test(PassingTest { name: test.name.clone(), input }, goals)
        }
        Err(_) => state.ledger.credit(goals.iter().copied()),
    }
}

/// `name`, with a number if another test or an identifier of the unit has taken it.
pub fn unique_name(code: &Code, name: &str, taken: &[String]) -> String {
    evocov_model::free_name(name, "_", |name| {
        !taken.contains(name) && !code.identifiers.contains(&format!("test_{name}"))
    })
}
