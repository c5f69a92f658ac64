//! Turns the inputs that a search has found into tests.

pub use evocov_search::{Campaign, Proposal, goal_words, record_again};
