//! What the user wants goals for.

use evocov_model::criteria::Criteria;
use evocov_model::query::Route;
use evocov_model::specs::Guesses;
use serde::Serialize;

/// These decide which goals a unit gets, besides its branches and mutants.
#[derive(Clone, Default, Serialize)]
pub struct GoalSources {
    pub criteria: Criteria,
    /// The points of a query, which a run is to pass or avoid.
    pub route: Option<Route>,
    /// Candidate postconditions, which are to be put to the test. A unit's cache key has only its
    /// own.
    #[serde(skip)]
    pub guesses: Vec<Guesses>,
}
