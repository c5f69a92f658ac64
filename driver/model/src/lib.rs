//! evocov's model of C code, test cases and results. This crate does no I/O.

mod problem;

pub use problem::{Problem, Result};
