//! Stored tests as a crate that `cargo test` runs, and that builds without evocov.

mod arrange;
mod assertions;
mod expression;
mod folder;
mod obstacles;
mod origins;
mod shim;
mod unit;
mod words;

pub use folder::emit_crate;

/// What a test needs that Rust or bindgen cannot express. Such a test keeps its body in C.
struct NeedsC(&'static str);

type Said = Result<String, NeedsC>;
type Lines = Result<Vec<String>, NeedsC>;
