//! Builds, runs and verifies the tests that `evocov_emit` prints, as the emitted project would.

mod blame;
mod builder;
mod causes;
mod compiler;
mod evidence;
mod host;
mod observe;
mod output;
mod platform;
mod running;
mod uses;
mod verify;

pub use builder::Builder;
pub use causes::{Failure, Peer, causes};
pub use host::host_toolchain;
pub use observe::mismatches;
pub use output::build_errors;
pub use verify::{Rejection, Verifier};
