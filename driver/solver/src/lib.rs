//! Turns the model of a function into questions for Z3: which inputs take a goal, and whether any can.

mod grounds;
mod machine;
mod memory;
mod prove;
mod question;
mod seed;
mod solve;
mod term;
mod z3;

pub use grounds::grounds;
pub use prove::{Proof, prove};
pub use solve::{Solution, Solutions, Way, solve};
pub use z3::{MEMORY_CAP_MIB, Solver};
