//! Ids that are valid across the whole program.
//!
//! A unit's model and its worker number functions and goals from zero. An id adds the unit to such
//! a number, so that what one unit's tests take can be counted for another.

use std::fmt;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// A translation unit, by its place among all the units that could be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitId(u32);

/// A function that a unit defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId {
    pub unit: UnitId,
    /// Its place in the unit's `Code::functions`.
    pub number: u32,
}

/// Something that a test can take: a branch, a state of a monitor, a boundary or a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GoalId {
    pub unit: UnitId,
    /// Its place in the unit's `Code::goals`, by which the unit's worker knows it too.
    pub number: u32,
}

impl UnitId {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The ids of a program of so many units, in order.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..count).map(Self::new)
    }

    /// The items of a list that has one for each unit, with their ids.
    pub fn each<T>(items: &[T]) -> impl Iterator<Item = (Self, &T)> {
        Self::all(items.len()).zip(items)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn function(self, index: usize) -> FunctionId {
        FunctionId { unit: self, number: index as u32 }
    }

    pub fn goal(self, number: u32) -> GoalId {
        GoalId { unit: self, number }
    }
}

/// The number goes into the names of a unit's objects and symbols.
impl fmt::Display for UnitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FunctionId {
    pub fn index(self) -> usize {
        self.number as usize
    }
}

impl GoalId {
    pub fn index(self) -> usize {
        self.number as usize
    }
}

/// Lists that have an item for each unit are indexed by its id.
impl<T> Index<UnitId> for Vec<T> {
    type Output = T;

    fn index(&self, unit: UnitId) -> &T {
        &self[unit.index()]
    }
}

impl<T> IndexMut<UnitId> for Vec<T> {
    fn index_mut(&mut self, unit: UnitId) -> &mut T {
        &mut self[unit.index()]
    }
}

impl<T> Index<UnitId> for [T] {
    type Output = T;

    fn index(&self, unit: UnitId) -> &T {
        &self[unit.index()]
    }
}
