//! evocov's model of C and C++ code, of test cases and of results. This crate does no I/O.
//!
//! | Part | Modules |
//! | --- | --- |
//! | One unit, as the frontend has read it | [`code`], [`types`], [`syntax`], [`cxx`], [`language`], [`criteria`], [`contract`], [`port`], [`reach`], [`vocabulary`] |
//! | The whole program | [`linkage`] says who defines what, and [`scope`] what a test of one unit can name |
//! | What the user has said | [`rules`], [`specs`], [`grammar`], and [`constraints`] for one unit |
//! | A test | [`case`] holds it as names and values, and [`binding`] ties those to today's code |
//! | What a run has found | [`results`], [`survey`], [`outline`] |

pub mod binding;
pub mod callable;
pub mod case;
pub mod code;
pub mod constraints;
pub mod contract;
pub mod criteria;
pub mod cxx;
pub mod deviation;
pub mod exposure;
pub mod fault_log;
pub mod grammar;
mod hash;
mod identifiers;
pub mod ids;
pub mod language;
pub mod layout;
pub mod lcov;
pub mod linkage;
pub mod literal;
pub mod outline;
mod pattern;
pub mod port;
mod problem;
pub mod query;
pub mod reach;
pub mod results;
pub mod rules;
pub mod scope;
pub mod specs;
mod status;
pub mod suggest;
pub mod survey;
pub mod syntax;
pub mod types;
pub mod unseen;
pub mod vocabulary;

pub use case::{difference, past};
pub use hash::stable_hash;
pub use identifiers::free_name;
pub use problem::{Problem, Result};
pub use specs::protocol;
