//! Runs inputs in a confined worker, and translates between inputs and test cases.
//!
//! The search works on an `Input`, a sparse image of the worker's memory that is cheap to copy
//! and to send. A `Scenario` says the same by name: `lift` makes one, and `lower` goes back.

mod appraise;
mod call_log;
mod capture;
mod cell;
mod executor;
mod glue;
mod input;
mod inspect;
mod lift;
mod load;
mod lower;
mod memory;
mod monitors;
mod observe;
mod padding;
mod programs;
mod protocol;
mod regions;
mod runtime;
mod shared;
mod snapshot;
mod steady;
mod target;
mod worker;

pub use appraise::{Appraisal, appraise};
pub use capture::{Capture, CapturedUnit, Ending};
pub use cell::{Cell, CellClass};
pub use executor::{Executor, Results, Run, Scan};
pub use input::{CallSite, Input, InputObject, Link, ObjectRole};
pub use inspect::{PlannedTest, Trial, read_again};
pub use lift::{lift, lift_as_run};
pub use lower::{lower, lower_whole};
pub use memory::Memory;
pub use observe::{Recording, record as record_twice, record_once};
pub use programs::{Programs, SourcePlace};
pub use protocol::{
    BATCH, COVERED, ENVIRONMENT, Event, Flags, Held, Observation, Operands, Outcome, Pointee,
    Status, Trail, Turn, closeness, distance, slot_address, slot_of,
};
pub use snapshot::arguments_of;
pub use steady::{Steadiness, audit, record, uses_unset};
pub use target::{File, Frame, PlacedGlobal, Target};
pub use worker::Worker;
