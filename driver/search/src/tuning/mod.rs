//! The numbers that tune the search, each with its reason. There is a file for each topic.
//!
//! Changing one changes which tests a seed gives, but never whether they are correct. Judge a change
//! with `cargo xtask bench`.

pub mod objectives;
pub mod schedule;
pub mod stages;
