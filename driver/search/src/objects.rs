//! Moved to `evocov_analysis::interface`.
