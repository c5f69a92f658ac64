//! A function as its reader sees it: blocks of statements, and conditions at their places in the source.
//!
//! Goals are numbered as in the unit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::code::Location;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub last_line: u32,
    /// Control enters at the first.
    pub blocks: Vec<Block>,
    pub marks: Vec<Mark>,
    /// For the entry, and for each branch that control can get to.
    pub continuations: BTreeMap<u32, Continuation>,
}

/// What follows a goal, up to the next condition.
#[derive(Clone, Debug)]
pub struct Continuation {
    /// That condition's goals. `None` if the function ends first.
    pub next: Option<Range<u32>>,
    /// The lines that lie wholly behind a call that may not come back.
    pub late_lines: BTreeSet<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The first few, as the source has them.
    pub statements: Vec<String>,
    pub further_statements: usize,
    /// Sorted, and all in the function's file.
    pub lines: Vec<u32>,
    /// A run that takes one of these goals gets here.
    pub entered_by: Vec<u32>,
    /// The condition that ends it.
    pub mark: Option<usize>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub goal: Option<u32>,
    /// `None` leaves the function.
    pub to: Option<usize>,
}

/// A condition that branches hang on.
#[derive(Clone, Debug)]
pub struct Mark {
    pub text: String,
    pub location: Location,
    /// `None` if a macro holds it.
    pub extent: Option<Range<Position>>,
    pub first_goal: u32,
    /// For each goal: `false` and `true`, or the labels of a switch.
    pub outcomes: Vec<String>,
    pub is_switch: bool,
    /// The two sides of a comparison or of a mask; otherwise itself.
    pub operands: Vec<String>,
    /// The project's functions whose results it tests.
    pub callees: Vec<String>,
}

/// Both count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}
