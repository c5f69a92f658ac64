//! The search's objectives.
