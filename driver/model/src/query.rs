//! Tests to order.

use serde::{Deserialize, Serialize};

/// The runs of a function that pass some points and not others.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    pub function: String,
    /// Those to pass are in order.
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
