//! The numbers that tune the search, each with its reason. There is a file for each topic.
//!
//! Changing one changes which tests a seed gives, but never whether they are correct. Judge a change
//! with `cargo xtask bench`.

pub mod archive;
pub mod arrays;
pub mod calls;
pub mod comparisons;
pub mod endings;
pub mod executions;
pub mod faults;
pub mod inputs;
pub mod objectives;
pub mod operators;
pub mod pointers;
pub mod repairs;
pub mod rounds;
pub mod schedule;
pub mod shrinking;
pub mod stages;
pub mod strategies;
pub mod values;
