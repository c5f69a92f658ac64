//! evocov's stored test suites.
