//! The one plan of a test: its set-up, calls, assertions and clean-up.
