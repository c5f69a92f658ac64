//! Static analysis: what the code says about itself before it runs.
//!
//! This crate reads the model's syntax trees and types. It does no I/O and knows nothing of workers,
//! inputs or addresses. Apart from [`flow`] and [`call_graph`], its results only suggest inputs, which are then run,
//! so a wrong one costs time and never makes a test false.
//!
//! | Module | The question that it answers |
//! | --- | --- |
//! | [`call_graph`] | Which functions of any unit may run when this one is called? |
//! | [`flow`] | Which conditions lead to which? Which code is dead? |
//! | [`program`] | Which state may a call read and write, in any unit? |
//! | [`interface`] | Which functions produce, change and destroy each type? |
//! | [`parameters`] | Which parameters belong together, such as a buffer and its length? |
//! | [`pointees`] | What does a `void *` point to, and what is a struct embedded in? |
//! | [`guidance`] | Which parameters and earlier conditions matter to one goal? |
//! | [`stubs`] | What does a function that nobody defines read, fill and return? |
//! | [`passed`] | In a whole program, what do the callers of a function pass? |
//! | [`names`] | What does an identifier suggest? Every guess from a name stands there. |
//!
//! [`annotate`] completes a unit that the frontend has read, and [`UnitAnalysis`] gathers what the
//! search needs.

pub mod call_graph;
pub mod flow;
pub mod guidance;
pub mod interface;
pub mod names;
pub mod parameters;
pub mod passed;
pub mod pointees;
pub mod program;
pub mod stubs;
mod unit;

use evocov_model::code::Code;

pub use unit::UnitAnalysis;

/// Fills in the parts of a unit that follow from its bodies: the control dependences of its goals,
/// and the lengths of its buffers. All the unit's goals must be placed by then.
pub fn annotate(code: &mut Code) {
    flow::find_control_dependences(code);
    code.length_pairs =
        code.functions.iter().map(|function| parameters::length_pairs(code, function)).collect();
}
