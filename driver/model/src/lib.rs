//! evocov's model of C code, test cases and results. This crate does no I/O.

pub mod binding;
pub mod callable;
pub mod case;
pub mod code;
pub mod constraints;
pub mod contract;
pub mod criteria;
pub mod cxx;
pub mod difference;
pub mod flow;
pub mod grammar;
mod guards;
mod hash;
pub mod hints;
pub mod layout;
pub mod lcov;
pub mod linkage;
pub mod literal;
mod names;
pub mod outline;
pub mod past;
pub mod port;
mod problem;
pub mod protocol;
pub mod query;
pub mod results;
pub mod rules;
pub mod scope;
pub mod specs;
pub mod suggest;
pub mod survey;
pub mod syntax;
pub mod types;

pub use hash::stable_hash;
pub use names::free_name;
pub use problem::{Problem, Result};
