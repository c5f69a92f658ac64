//! The C files that evocov's generated tests stand on.
