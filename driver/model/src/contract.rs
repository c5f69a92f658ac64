//! A function's contract, as one unit has it: a wrapper that tests call in the function's place.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::types::{Kind, TypeId, Types};

/// Tells the worker which part of a wrapper it is in. It has no effect on the code.
pub const PHASE: &str = "evocov_phase";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contract {
    /// The wrapper's number among the unit's functions.
    pub wrapper: usize,
    /// The wrapper as tests have it.
    pub text: String,
    /// In the order in which they are evaluated.
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clause {
    pub kind: ClauseKind,
    pub text: String,
    /// `file:line`
    pub place: String,
    /// Its line in the preprocessed text.
    pub line: u32,
    /// The goals of its conditions.
    pub goals: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClauseKind {
    Precondition,
    Postcondition,
    Guess,
}

/// A parameter that takes a structure which the user has a predicate for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StructureParameter {
    pub parameter: usize,
    /// Its number among the structures in the settings.
    pub structure: usize,
    /// It points to a pointer to the structure.
    pub is_indirect: bool,
}

impl Clause {
    /// The goals that a run may break it by. A guess ends in a comparison.
    pub fn violations(&self) -> Range<u32> {
        match self.kind {
            ClauseKind::Precondition => 0..0,
            ClauseKind::Postcondition => self.goals.clone(),
            ClauseKind::Guess => self.goals.end.saturating_sub(2)..self.goals.end.saturating_sub(1),
        }
    }
}

impl Contract {
    pub fn clauses(&self, kind: ClauseKind) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(move |clause| clause.kind == kind)
    }

    pub fn has_precondition(&self) -> bool {
        self.clauses(ClauseKind::Precondition).next().is_some()
    }
}

/// Whether a struct has a pointer to its own type, so that it is its own kind of node.
pub fn is_node(types: &Types, ty: TypeId) -> bool {
    let leads_back = |mut field: TypeId| {
        while let Kind::Array { element, .. } = types[field].kind {
            field = element;
        }
        types.pointee(field).is_some_and(|to| types.same(to, ty))
    };
    types.as_record(ty).is_some_and(|record| record.fields.iter().any(|field| leads_back(field.ty)))
}
