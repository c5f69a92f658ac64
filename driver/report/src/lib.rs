//! All that evocov reports, made from `evocov_model::results` and `evocov_model::survey` alone.

mod check;
mod cobertura;
mod coverage;
mod criteria;
mod detail;
mod diff;
mod explanation;
mod findings;
mod gates;
mod generation;
mod inputs;
mod json;
mod junit;
mod lcov;
mod matrix;
mod merge;
mod progress;
mod sarif;
mod site;
mod stats;
mod structures;
mod text;
mod times;
mod unseen;
mod view;

#[cfg(test)]
mod samples;

pub use check::check_summary;
pub use cobertura::cobertura;
pub use detail::Detail;
pub use diff::diff;
pub use explanation::explanation;
pub use findings::finding_text;
pub use gates::failed_gates;
pub use generation::generation_summary;
pub use inputs::{input_json, input_line};
pub use json::json;
pub use junit::junit;
pub use lcov::lcov;
pub use progress::Progress;
pub use sarif::sarif;
pub use site::{PAGE_START, STYLE_START, site};
pub use stats::stats_json;
pub use structures::{structure_dot, structure_line};
pub use times::times_csv;
pub use view::Report;
