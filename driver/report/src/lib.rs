//! evocov's terminal and JUnit output, all made from `evocov_model::results`.

mod check;
mod coverage;
mod criteria;
mod diff;
mod gates;
mod generation;
mod inputs;
mod junit;
mod matrix;
mod merge;
mod progress;
mod stats;
mod text;

#[cfg(test)]
mod samples;

pub use check::check_summary;
pub use diff::diff;
pub use gates::failed_gates;
pub use generation::{Detail, generation_summary};
pub use inputs::{input_json, input_line};
pub use junit::junit;
pub use progress::Progress;
pub use stats::stats_json;
