//! The search's schedule.
