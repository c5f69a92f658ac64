//! Turns stored tests into Unity sources, and builds and runs them.

mod arrange;
mod assertions;
mod builder;
mod expression;
mod output;
mod project;
mod source;
mod verify;

pub use builder::Builder;
pub use project::Layout;
pub use verify::{Rejection, Verifier, host_toolchain};
