//! Turns the inputs that a search finds into tests, findings and results.
//!
//! It has one entry for each use of a unit's search: [`generate`], [`survey`], [`query`] and
//! [`refute`]. Each takes a new `SearchState` by value and runs all its steps in order, so that no
//! caller can get that order wrong. It builds no test as emitted: a [`Verify`] does that for it.

mod again;
mod approach;
mod cover;
mod evidence;
mod findings;
mod finish;
mod generate;
mod killers;
mod kills;
mod mutation;
mod naming;
mod past;
mod polish;
mod proposal;
pub mod prune;
mod query;
mod refute;
mod replay;
mod reproduce;
mod results;
mod select;
mod sentences;
mod shrink;
mod slopes;
mod survey;
mod thinning;
mod variants;
mod verify;
mod worst_cases;
mod write_up;

pub use again::record_again;
pub use evocov_search::objectives::justifications::goal_words;
pub use findings::judge;
pub use generate::{GenerateRequest, Generated, generate};
pub use kills::Kills;
pub use mutation::across_units;
pub use query::{GoalInputs, query};
pub use refute::{Refutation, refute};
pub use reproduce::{Furthest, Quarry, QuarryFrame, Reproduction, reproduce};
pub use results::UnmetGoal;
pub use survey::{StoredTest, SurveyRequest, Surveyed, survey};
pub use verify::{Refused, Verify, unique_name};
