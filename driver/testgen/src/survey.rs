//! Finds out what a unit's stored tests cover and why the rest is open, with no search.

use evocov_executor::Programs;
use evocov_model::Result;
use evocov_model::case::{Finding, UnitSuite};
use evocov_model::results::FunctionResult;
use evocov_model::survey::{FunctionEvidence, TestEvidence};
use evocov_search::engine::SearchState;

use crate::evidence::Replays;
use crate::kills::{self, Kills};
use crate::{findings, past, replay, results};

pub use crate::evidence::StoredTest;

pub struct SurveyRequest<'a> {
    pub stored: &'a UnitSuite,
    /// All of its tests.
    pub tests: &'a [StoredTest<'a>],
    /// What an earlier run has found these same tests to kill.
    pub earlier_kills: &'a Kills,
    pub programs: &'a Programs<'a>,
}

pub struct Surveyed {
    /// One for each function of the aims.
    pub results: Vec<FunctionResult>,
    /// One for each function of the aims.
    pub functions: Vec<FunctionEvidence>,
    pub tests: Vec<TestEvidence>,
    /// The stored ones that still happen.
    pub findings: Vec<Finding>,
    pub kills: Kills,
}

pub fn survey(mut state: SearchState, request: &SurveyRequest) -> Result<Surveyed> {
    let passing = request.tests.iter().filter(|stored| stored.passes);
    let passing = Vec::from_iter(passing.map(|stored| stored.test));
    replay::credit_tests(&mut state, &passing)?;
    past::recall_current(&mut state, &request.stored.searches)?;
    kills::count(&mut state, &passing, request.earlier_kills)?;

    let (unit, functions) = (&state.unit, &state.aims.functions);
    let _span = tracing::info_span!("evidence", unit = %unit.name).entered();
    let replays = Replays::new(&state, request.tests)?;
    Ok(Surveyed {
        results: results::of_functions(&state, functions),
        functions: replays.of_functions(functions)?,
        tests: replays.into_tests(),
        findings: findings::still_happening(unit, request.programs, &request.stored.findings)?,
        kills: kills::of_tests(&state),
    })
}
