//! Symbolic execution of C, with Z3 as its decision procedure.
//!
//! [`solve`] finds inputs that take goals, by concolic execution or by bounded model checking.
//! [`prove`] shows that no input can take a goal. Both run the same interpreter, `machine`, over the
//! model's syntax tree, and put their questions through `question` to the process in `z3`.
//!
//! This crate never runs the code under test. A solution is only a candidate until the caller has
//! run it.

mod grounds;
mod machine;
mod memory;
mod prove;
mod question;
mod seed;
mod solve;
mod tables;
mod term;
mod tuning;
mod z3;

pub use grounds::grounds;
pub use prove::{Proof, prove};
pub use solve::{PathChoice, Solution, Solutions, solve};
pub use tuning::MEMORY_CAP_MIB;
pub use z3::Solver;
