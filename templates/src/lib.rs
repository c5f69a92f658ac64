//! The templates of all text that evocov generates.
