//! Turns the inputs that a search has found into tests.
