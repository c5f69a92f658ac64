//! Turns stored tests into Unity or Rust sources, and builds and runs them.

mod act;
mod arrange;
mod assertions;
mod blame;
mod builder;
mod causes;
mod clashes;
mod compiler;
mod copies;
mod expression;
mod gtest;
mod host;
mod observe;
mod order;
mod output;
mod platform;
mod project;
mod running;
mod rust;
mod settings;
mod source;
mod uses;
mod verify;

pub use builder::Builder;
pub use causes::{Failure, Peer, causes};
pub use host::host_toolchain;
pub use observe::mismatches;
pub use output::build_errors;
pub use project::Layout;
pub use rust::emit_crate;
pub use settings::Settings;
pub use verify::{Rejection, Verifier};
