//! Makes a child from a parent. Only what the parent's run read is changed.

mod arrays;
mod calls;
mod guided;
mod numbers;
mod pointers;
mod repair;

use evocov_executor::{Cell, Class, ENVIRONMENT};
use evocov_model::hints::Literals;
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::editor::Editor;
use crate::entry::Entry;
use crate::liberty::Liberty;

/// Named, so that a seed means the same in every release of `rand`.
pub type Random = Xoshiro256PlusPlus;

/// What is known about the function being searched.
pub struct Focus<'a> {
    pub function: u32,
    pub literals: &'a Literals,
    pub preparers: Vec<u32>,
    /// Some state can only be reached by calls.
    pub needs_calls: bool,
    pub liberty: Liberty,
}

pub struct Mutator<'a> {
    pub edit: Editor<'a>,
    pub random: &'a mut Random,
    pub focus: &'a Focus<'a>,
}

impl Mutator<'_> {
    /// Changes the input, a copy of the parent's. `goal` is the one that the parent is nearest to,
    /// and `mate` another entry to take parts from.
    pub fn mutate(&mut self, parent: &Entry, goal: Option<u32>, mate: &Entry) {
        let mut changes = match self.below(16) {
            0..10 => 1,
            10..13 => 2,
            13..15 => 3,
            _ => 4 + self.below(8),
        };
        let objects = self.edit.input.objects.len();
        // Some changes do not apply to some inputs.
        for _ in 0..changes + 6 {
            changes -= usize::from(self.change(parent, goal, mate).is_some());
            if changes == 0 {
                break;
            }
        }
        self.edit.mend_command_lines();
        if self.edit.input.objects.len() > objects {
            self.edit.input.collect_garbage();
        }
    }

    fn change(&mut self, parent: &Entry, goal: Option<u32>, mate: &Entry) -> Option<()> {
        match self.below(64) {
            0..20 => self.answer_comparison(parent, goal),
            20..24 => self.grant_wish(parent),
            24..33 => self.change_array(parent, mate),
            33..35 => self.fail_allocation(parent),
            35 => self.cross(parent, mate),
            36 => self.change_calls(),
            37..46 if self.focus.needs_calls => self.change_calls(),
            _ => {
                let seen = self
                    .comparison(parent, goal)
                    .filter(|_| goal.is_some())
                    .map(|it| it.cells_before as usize);
                let cell = self.recent_cell(parent, seen.unwrap_or(parent.cells.len()))?;
                self.change_cell(parent, cell)
            }
        }
    }

    fn change_cell(&mut self, parent: &Entry, cell: Cell) -> Option<()> {
        match cell.class {
            Class::Signed | Class::Unsigned => self.change_integer(parent, cell),
            Class::Float => self.change_real(parent, cell),
            Class::Pointer => self.change_pointer(cell),
            Class::Channel => self.change_script(parent, cell),
        }
    }

    fn fail_allocation(&mut self, parent: &Entry) -> Option<()> {
        let count = Some(parent.allocations.min(64)).filter(|count| *count > 0)?;
        let (bit, target) = (1u64 << self.below(count as usize), self.edit.target);
        let old = self.edit.input.word(target, ENVIRONMENT);
        let new = if self.one_in(4) { old ^ bit } else { bit & !old };
        self.edit.input.set_bits(target, ENVIRONMENT, u64::MAX, new);
        Some(())
    }

    /// Takes the mate's values for a run of the numbers that both read.
    fn cross(&mut self, parent: &Entry, mate: &Entry) -> Option<()> {
        let start = self.below(mate.cells.len().max(1));
        let run = mate.cells.iter().skip(start).take(1 + self.below(8));
        let mut crossed = None;
        for cell in run.filter(|cell| parent.cells.contains(cell)) {
            let bits = cell.get(self.edit.target, &mate.input);
            match cell.class {
                Class::Float => self.edit.set_real(*cell, cell.real(bits)),
                Class::Signed | Class::Unsigned => self.edit.set_integer(*cell, cell.integer(bits)),
                _ => continue,
            }
            crossed = Some(());
        }
        crossed
    }

    /// One of the first `count` cells: often one of the last of them, or an argument.
    fn recent_cell(&mut self, parent: &Entry, count: usize) -> Option<Cell> {
        let index = match self.below(8) {
            0..3 => count.checked_sub(1 + self.skewed(4).min(count.saturating_sub(1)))?,
            3 if parent.argument_count > 0 => self.below(parent.argument_count),
            _ => self.below(count.max(1)),
        };
        parent.cells.get(index).copied()
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound as u32) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// Below `2^bits`, with every magnitude as likely as any other.
    fn skewed(&mut self, bits: usize) -> usize {
        let magnitude = self.below(bits + 1);
        self.below(1 << magnitude)
    }

    fn pick<'b, T>(&mut self, items: &'b [T]) -> Option<&'b T> {
        items.get(self.below(items.len().max(1)))
    }

    /// One of the items for which `fits` holds, looking on from a random one.
    fn pick_where<'b, T>(
        &mut self,
        items: &'b [T],
        mut fits: impl FnMut(&T) -> bool,
    ) -> Option<&'b T> {
        let (before, after) = items.split_at(self.below(items.len().max(1)));
        after.iter().chain(before).find(|item| fits(item))
    }
}
