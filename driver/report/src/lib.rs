//! evocov's terminal and JUnit output.
