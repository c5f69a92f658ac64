//! Code that the project builds and that has no goals. It counts as open.

use serde::{Deserialize, Serialize};

use crate::code::Location;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unseen {
    /// The line is 0 for a whole file.
    pub location: Location,
    /// The function that it is in, if evocov knows that function.
    pub function: Option<String>,
    /// What it is, with no line number in it, so that a justification can name it.
    pub description: String,
    pub extent: Extent,
    /// The user's reason why it needs no test.
    pub justification: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Extent {
    /// It would have about so many goals, and at least one.
    Goals(usize),
    /// These lines can never run. They count as one goal.
    DeadLines(Vec<u32>),
    /// The unit of this name may not be the one that the project builds, so none of its goals is met.
    Unit(String),
}

impl Unseen {
    pub fn new(location: Location, description: impl Into<String>, extent: Extent) -> Self {
        let description = description.into();
        Self { location, function: None, description, extent, justification: None }
    }

    /// How many open goals it counts as, besides those that are known.
    pub fn weight(&self) -> usize {
        match self.extent {
            _ if self.justification.is_some() => 0,
            Extent::Goals(count) => count.max(1),
            Extent::DeadLines(_) | Extent::Unit(_) => 1,
        }
    }
}
