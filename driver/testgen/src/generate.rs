//! The steps from a unit's stored suite to its new tests, findings and results, in their order.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::Programs;
use evocov_model::case::{Finding, Scenario, Test, UnitSuite};
use evocov_model::ids::FunctionId;
use evocov_model::past::PastSearch;
use evocov_model::results::{Effort, FunctionResult};
use evocov_model::{Problem, Result};
use evocov_search::engine::{self, SearchState};
use evocov_search::{schedule, stages};

use crate::kills::{self, Kills};
use crate::verify::{Review, Verify};
use crate::{
    cover, findings, killers, past, refute, replay, results, sentences, variants, worst_cases,
};

/// How often goals get another chance after their tests fail as emitted. A goal whose every input
/// has undefined behaviour would go on for ever.
const RETRIES: usize = 2;

pub struct GenerateRequest<'a> {
    pub stored: &'a UnitSuite,
    /// Those of the stored tests that pass today.
    pub passing: &'a [&'a Test],
    /// What an earlier run has found these same tests to kill.
    pub earlier_kills: &'a Kills,
    /// Calls that a program of the user's has made.
    pub captured: &'a [Scenario],
    /// The functions to give results of. They may be more than those that may get tests.
    pub reported: &'a [FunctionId],
    pub programs: &'a Programs<'a>,
    pub verifier: &'a dyn Verify,
    /// It is told once of each reported function, when its search is as good as done.
    pub on_searched: &'a (dyn Fn(FunctionId) + Sync),
}

pub struct Generated {
    /// Each has passed as emitted, and has a name of its own.
    pub new_tests: Vec<Test>,
    /// The records of the searches that were made.
    pub searches: Vec<PastSearch>,
    /// The stored findings that still happen, in their order.
    pub kept_findings: Vec<Finding>,
    pub new_findings: Vec<Finding>,
    /// Of the stored and the new tests together.
    pub kills: Kills,
    /// One for each reported function.
    pub results: Vec<FunctionResult>,
    pub problems: Vec<Problem>,
    /// Lines for the summary.
    pub remarks: Vec<String>,
    pub effort: Effort,
}

pub fn generate(mut state: SearchState, request: &GenerateRequest) -> Result<Generated> {
    start_from_suite(&mut state, request)?;
    search(&mut state, request)?;
    let review = write_tests(&mut state, request)?;
    credit_new_tests(&mut state, &review.accepted)?;
    stages::check_proofs(&state)?;

    let stored = &request.stored.findings;
    let triage = findings::triage(&state, request.programs, request.verifier, stored, &review)?;
    state.reached_by_findings = triage.reached;
    let searches = past::remember(&state)?;
    let mut results = results::of_functions(&state, request.reported);
    explain_untested(&mut results, &review);
    Ok(Generated {
        new_tests: review.accepted,
        searches,
        kept_findings: triage.kept,
        new_findings: triage.new,
        kills: kills::of_tests(&state),
        results,
        problems: refute::unsatisfied_preconditions(&state),
        effort: state.unit.runner.effort(),
        remarks: state.remarks,
    })
}

/// Counts what the stored tests cover and kill, and leaves out the searches that would find nothing new.
fn start_from_suite(state: &mut SearchState, request: &GenerateRequest) -> Result<()> {
    replay::credit_tests(state, request.passing)?;
    let with_captures = replay::seed_with_captures(state, request.captured);
    past::skip_repeats(state, &request.stored.searches, &with_captures);
    kills::count(state, request.passing, request.earlier_kills)
}

fn search(state: &mut SearchState, request: &GenerateRequest) -> Result<()> {
    let _span = tracing::info_span!("search", unit = %state.unit.name).entered();
    engine::run(state, schedule::SEARCH, request.on_searched)?;
    for function in request.reported {
        if !state.searches.contains_key(function) {
            (request.on_searched)(*function);
        }
    }
    Ok(())
}

/// Proposes tests and has them verified: first for the goals, with further searches for those
/// whose tests fail, and then for what the user has asked for besides.
fn write_tests<'r>(state: &mut SearchState, request: &GenerateRequest<'r>) -> Result<Review<'r>> {
    let mut review = Review::new(request.verifier, &request.stored.tests);
    let mut chosen = BTreeSet::new();
    for attempt in 0..=RETRIES {
        chosen = state.ledger.choose_for_tests(&state.found());
        let refused = review.refused_scenarios();
        let mut proposals = cover::propose(state, &chosen, &refused)?;
        killers::strengthen(state, &mut proposals, &refused)?;
        proposals.sort_by_key(|proposal| (proposal.function, proposal.headline));
        review.submit(state, proposals)?;
        if attempt == RETRIES || !cover::has_reopened_goals(state, &chosen) {
            break;
        }
        engine::run(state, schedule::RETRY, &|_| {})?;
    }
    let variants = variants::propose(state, &chosen)?;
    review.submit(state, variants)?;
    let tests = Vec::from_iter(review.tests());
    let mut others = sentences::propose(state, &tests)?;
    others.extend(worst_cases::propose(state, &tests)?);
    review.submit(state, others)?;
    Ok(review)
}

/// A test was credited only with what was open when it was made, and with its last call alone.
fn credit_new_tests(state: &mut SearchState, tests: &[Test]) -> Result<()> {
    let tests = Vec::from_iter(tests);
    replay::credit_tests(state, &tests)?;
    kills::count(state, &tests, &Kills::default())
}

/// Says of a function with no test why the first that was proposed for it was refused.
fn explain_untested(results: &mut [FunctionResult], review: &Review) {
    let mut reasons = BTreeMap::new();
    for refused in &review.refused {
        reasons.entry(refused.test.called()).or_insert(&refused.why.detail);
    }
    for result in results {
        if !result.is_tested
            && !result.is_tested_elsewhere
            && let Some(reason) = reasons.remove(result.name.as_str())
        {
            result.note = Some(reason.clone());
        }
    }
}
