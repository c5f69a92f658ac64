//! Turns evocov's suites into test sources, then builds and runs them.
