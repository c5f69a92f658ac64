//! A former name, until its users have moved to `evocov_analysis::guidance`.

pub use evocov_analysis::guidance::Guidance as Aim;
