//! Ports: the places where code meets hardware, for which a test has a script as for a stub.

use serde::{Deserialize, Serialize};

use crate::rules::InputKind;
use crate::types::TypeId;

/// How the stub's name starts that gives the reads of a volatile variable or a register.
pub const VOLATILE: &str = "volatile_";
/// The stub that counts all volatile writes.
pub const WRITES: &str = "all_volatile_writes";
/// The stub that gives how often an endless loop goes round.
pub const ITERATIONS: &str = "task_iterations";

/// The trap that ends a task after its iterations. Unlike any other, it leaves a state to assert.
pub const TASK: &str = "task";
/// The trap that stands for an endless loop with nothing in it.
pub const HALT: &str = "halt";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Port {
    /// Of its stub, unless a port of another type has it first.
    pub name: String,
    /// Of a number or a pointer; `None` if it takes no script.
    pub ty: Option<TypeId>,
    /// The names under which the user's rules may speak of it.
    pub aliases: Vec<(InputKind, String)>,
}
