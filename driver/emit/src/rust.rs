//! Prints the tests of units of C as a crate that `cargo test` runs, and that builds without evocov.

mod assertions;
mod expression;
mod folder;
mod obstacles;
mod origins;
mod shim;
mod statements;
mod unit;
mod words;

pub use folder::emit_crate;

/// What a test needs that Rust or bindgen cannot express. Such a test says so, and has its whole
/// body in C, as Unity's printer gives it.
struct NeedsC(&'static str);

type InRust<T = String> = Result<T, NeedsC>;
