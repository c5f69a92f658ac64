//! Which of the cells that a run read are changed. Static analysis reduces the
//! search space here: it rules out irrelevant parameters.

use std::ops::RangeInclusive;

use evocov_executor::{Cell, slot_address};
use evocov_model::layout::Leaf;

use super::Mutator;
use crate::entry::CorpusEntry;
use crate::random::Draw;
use crate::tuning::operators::{self as tuning, CellChoice, MOST_NUMBERS, SideChange};

impl Mutator<'_> {
    /// An argument of the last call, if it is an integer.
    pub(super) fn integer_argument(&self, number: u32) -> Option<Cell> {
        let (target, call) = (self.edit.target, self.edit.input.calls.last()?);
        let part = target.frames[call.callable as usize].parameters.get(number as usize)?;
        Cell::new(target.types(), slot_address(call.slot), *part).filter(|cell| cell.is_integer())
    }

    /// The number of the parameter that a cell is, if the goal is in the function that has it.
    fn parameter_of_goal(&self, cell: Cell) -> Option<u32> {
        if self.guidance?.function != self.focus.function {
            return None;
        }
        let call = self.edit.input.calls.last()?;
        let offset = u64::from(cell.address.checked_sub(slot_address(call.slot))?);
        let mut parts = self.edit.target.frames[call.callable as usize].parameters.iter();
        Some(parts.position(|part| part.offset == offset && part.ty == cell.ty)? as u32)
    }

    /// Whether the goal's condition cannot depend on a cell.
    fn is_irrelevant(&self, cell: Cell) -> bool {
        let irrelevant = self.guidance.map_or(0, |guidance| guidance.irrelevant);
        let is_listed = |number| irrelevant.checked_shr(number).is_some_and(|bits| bits & 1 == 1);
        irrelevant != 0 && cell.is_number() && self.parameter_of_goal(cell).is_some_and(is_listed)
    }

    /// The values that an integer can hold.
    pub fn range(&self, cell: Cell) -> RangeInclusive<i128> {
        let part = Leaf { bits: Some((0, cell.width)), ..Leaf::whole(0, cell.ty) };
        self.edit.target.types().range(part)
    }

    /// One of the first `count` cells that the parent read: often one of the last of them, or an argument.
    pub(super) fn choose_cell(&mut self, parent: &CorpusEntry, count: usize) -> Option<Cell> {
        let mut chosen = None;
        for _ in 0..tuning::CELL_DRAWS {
            let index = match self.random.weighted(CellChoice::WEIGHTS) {
                CellChoice::Recent => {
                    let back = self.random.log_uniform(tuning::RECENT_CELL_BITS);
                    count.checked_sub(1)?.saturating_sub(back)
                }
                CellChoice::Argument if parent.argument_count > 0 => {
                    self.random.below(parent.argument_count)
                }
                CellChoice::Argument | CellChoice::Any => self.random.below(count.max(1)),
            };
            let cell = *parent.cells.get(index)?;
            chosen = Some(cell);
            if !self.is_irrelevant(cell) {
                break;
            }
        }
        chosen
    }

    /// The relevant numbers that a run read, or a stretch of them if they are many.
    pub fn numbers(&mut self, parent: &CorpusEntry) -> Vec<Cell> {
        let start = self.random.below(parent.cells.len().saturating_sub(MOST_NUMBERS) + 1);
        let cells = parent.cells[start..].iter().take(MOST_NUMBERS);
        cells.copied().filter(|cell| cell.is_number() && !self.is_irrelevant(*cell)).collect()
    }

    /// Numbers that were read before a goal's condition. The likelier to decide it tend to come first.
    pub fn deciding_numbers(&mut self, parent: &CorpusEntry, goal: u32) -> Vec<Cell> {
        let comparison = self.comparison_of(parent, goal);
        let cells_read = comparison.map_or(parent.cells.len(), |own| own.cells_before as usize);
        let mut numbers = Vec::new();
        for _ in 0..(tuning::CELL_DRAWS * cells_read).min(MOST_NUMBERS) {
            if let Some(cell) = self.choose_cell(parent, cells_read)
                && cell.is_number()
                && !self.is_irrelevant(cell)
                && !numbers.contains(&cell)
            {
                numbers.push(cell);
            }
        }
        numbers
    }

    /// Random search: gives fresh values to the numbers that the parent read.
    pub fn randomise(&mut self, parent: &CorpusEntry) {
        for cell in self.numbers(parent) {
            self.set_fresh(cell);
        }
        self.make_side_change(parent);
    }

    /// Changes at least one of the numbers that the parent read, and nothing else.
    pub fn vary(&mut self, parent: &CorpusEntry) {
        let cells = self.numbers(parent);
        let rate = self.random.one_of(&tuning::VARIATION_RATES);
        let certain = self.random.below(cells.len().max(1));
        for (index, cell) in cells.into_iter().enumerate() {
            let is_changed = index == certain || self.random.happens(rate);
            let is_fresh = self.random.coin();
            if is_changed && is_fresh {
                self.set_fresh(cell);
            } else if is_changed {
                self.change_cell(parent, cell);
            }
        }
        self.tidy(parent);
    }

    /// For strategies that otherwise set only numbers: sometimes changes the shape of the input too.
    pub fn make_side_change(&mut self, parent: &CorpusEntry) {
        match self.random.weighted(SideChange::WEIGHTS) {
            SideChange::PointerOrScript => {
                if let Some(cell) = self.random.pick_where(&parent.cells, |cell| !cell.is_number())
                {
                    self.change_cell(parent, *cell);
                }
            }
            SideChange::Calls if self.focus.needs_calls => _ = self.change_calls(),
            SideChange::Allocation => _ = self.fail_allocation(parent),
            SideChange::Calls | SideChange::Nothing => {}
        }
        self.tidy(parent);
    }
}
