//! End-to-end tests of evocov.
