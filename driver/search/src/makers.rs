//! Former names, until their users have moved to `evocov_analysis::interface`.

pub use evocov_analysis::interface::{Producer as Maker, Production as Way};
