//! Prints plans of tests for Unity, GoogleTest and Rust.
