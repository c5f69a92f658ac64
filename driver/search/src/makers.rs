//! Former names, until their users have moved to `evocov_analysis::interface`.

pub use evocov_analysis::interface::Production as Way;
