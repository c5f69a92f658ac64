//! What `evocov query` asks for: runs that pass some lines of the source and avoid others.

use serde::{Deserialize, Serialize};

/// The runs of a function that pass some points and not others.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    pub function: String,
    /// The points that a run must pass stand in the order in which it must.
    pub points: Vec<Point>,
}

/// Just before the first statement of a line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Point {
    /// The end of a path. `None` is the file of the route's function.
    pub file: Option<String>,
    pub line: u32,
    /// In C. The point counts only when it holds.
    pub condition: Option<String>,
    pub is_avoided: bool,
    /// Where the query has it, for messages.
    pub place: String,
}
