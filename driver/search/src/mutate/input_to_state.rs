//! Input-to-state correspondence, as in RedQueen: an operand of a comparison is often a copy of a part
//! of the input, so writing the other operand there takes the branch in one step.
//!
//! Throughout, `found` is the operand that is taken to come from the input, `wanted` is the value that
//! it should have, and `cells_read` counts the parent's cells that had been read by the comparison.

use evocov_executor::{Cell, CellClass, Operands};
use rand::RngExt;

use super::Mutator;
use crate::entry::{CorpusEntry, TracedComparison};
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::comparisons::{self as tuning, IntegerRelation, RealRelation};

/// How a number may be spread over the bytes of an input.
#[derive(Clone, Copy)]
enum Encoding {
    LittleEndian,
    BigEndian,
    Decimal,
    Hexadecimal,
}

impl Encoding {
    /// One pair is tried, in its order.
    const PAIRS: [[Self; 2]; 4] = [
        [Self::LittleEndian, Self::BigEndian],
        [Self::BigEndian, Self::LittleEndian],
        [Self::Decimal, Self::Hexadecimal],
        [Self::Hexadecimal, Self::Decimal],
    ];

    /// `size` is that of the number, in bytes.
    fn encode(self, value: u64, size: usize) -> Vec<u8> {
        match self {
            Self::LittleEndian => value.to_le_bytes()[..size].to_vec(),
            Self::BigEndian => value.to_be_bytes()[8 - size..].to_vec(),
            Self::Decimal => (value as i64).to_string().into_bytes(),
            Self::Hexadecimal => format!("{value:0digits$x}", digits = 2 * size).into_bytes(),
        }
    }
}

impl Mutator<'_> {
    /// One of the comparisons that turned away from a goal.
    pub(super) fn comparison_of(
        &mut self,
        parent: &CorpusEntry,
        goal: u32,
    ) -> Option<TracedComparison> {
        self.random.pick_where(&parent.comparisons, |comparison| comparison.goal == goal).copied()
    }

    /// Mostly one that decides `goal`. Otherwise it is any, and often a late one.
    pub(super) fn choose_comparison(
        &mut self,
        parent: &CorpusEntry,
        goal: Option<u32>,
    ) -> Option<TracedComparison> {
        let deciding = match goal {
            Some(goal) if !self.random.happens(tuning::IGNORE_GOAL) => {
                self.comparison_of(parent, goal)
            }
            _ => None,
        };
        let mut late = None;
        if self.random.coin() {
            let back = self.random.log_uniform(tuning::LATE_COMPARISON_BITS);
            late = parent.comparisons.iter().nth_back(back).copied();
        }
        deciding.or(late).or_else(|| self.random.pick(&parent.comparisons).copied())
    }

    pub fn solve_some_comparison(&mut self, parent: &CorpusEntry, goal: Option<u32>) -> Option<()> {
        let comparison = self.choose_comparison(parent, goal)?;
        self.solve(parent, comparison)
    }

    /// Gives the goal's own condition what it wants.
    pub fn solve_goal(&mut self, parent: &CorpusEntry, goal: u32) -> Option<()> {
        if self.random.coin() && self.invert_arithmetic(parent, Some(goal)).is_some() {
            return Some(());
        }
        let comparison = self.comparison_of(parent, goal)?;
        self.solve(parent, comparison)
    }

    /// Makes the two integers of a comparison equal, by changing the left or the right one in the input.
    pub fn equalise(
        &mut self,
        parent: &CorpusEntry,
        comparison: TracedComparison,
        changes_left: bool,
    ) -> Option<()> {
        let TracedComparison { left, right, cells_before, .. } = comparison;
        let (found, wanted) = if changes_left { (left, right) } else { (right, left) };
        self.solve_integer(parent, cells_before as usize, found, wanted)
    }

    /// For a goal whose left operand several integers hold. Either all get the right operand, or all get
    /// different values, which will tell which of them is the source. RedQueen calls that colourisation.
    pub fn solve_everywhere(&mut self, parent: &CorpusEntry, goal: u32) -> Option<()> {
        self.require(Feature::InputToState)?;
        let comparison = self.comparison_of(parent, goal)?;
        let mut suspects = Vec::new();
        for (cell, value) in
            parent.cells.iter().zip(&parent.values).take(comparison.cells_before as usize)
        {
            if cell.is_integer() && *value == comparison.left {
                suspects.push(*cell);
            }
        }
        let writes_operand = self.random.coin();
        if suspects.len() < 2 {
            return None;
        }
        for cell in suspects {
            let value = if writes_operand && fits_in(comparison.right, cell) {
                comparison.right
            } else {
                self.random.random()
            };
            self.edit.set_integer(cell, value.into());
        }
        Some(())
    }

    fn solve(&mut self, parent: &CorpusEntry, comparison: TracedComparison) -> Option<()> {
        self.require(Feature::InputToState)?;
        let TracedComparison { operands, left, right, .. } = comparison;
        let is_swapped = operands != Operands::Mask && self.random.happens(tuning::SWAP_OPERANDS);
        let (found, wanted) = if is_swapped { (right, left) } else { (left, right) };
        let cells_read = comparison.cells_before as usize;
        match operands {
            Operands::Integer => {
                let nudge = if found == wanted { self.with_any_sign(1) } else { self.nudge() };
                self.solve_integer(parent, cells_read, found, wanted.wrapping_add(nudge as u64))
            }
            Operands::Mask => {
                let (mask, lowest_bit) = (wanted, wanted & wanted.wrapping_neg());
                let bits = if self.random.coin() { mask } else { lowest_bit };
                let flipped = if found & mask == 0 { found | bits } else { found & !mask };
                self.solve_integer(parent, cells_read, found, flipped)
            }
            Operands::Real => {
                self.solve_real(parent, cells_read, f64::from_bits(found), f64::from_bits(wanted))
            }
            Operands::Pointer => self.solve_pointer(parent, cells_read, found, wanted),
        }
    }

    /// A cell that was read in time and that `fits`, given its value in the parent: the latest, or any.
    fn find_source(
        &mut self,
        parent: &CorpusEntry,
        cells_read: usize,
        fits: impl Fn(&Self, Cell, u64) -> bool,
    ) -> Option<Cell> {
        let start = if self.random.coin() { cells_read } else { self.random.below(cells_read + 1) };
        let mut backwards = (0..start).rev().chain((start..cells_read).rev());
        let index =
            backwards.find(|index| fits(self, parent.cells[*index], parent.values[*index]))?;
        Some(parent.cells[index])
    }

    /// The cell to change: the source if one was found, and otherwise a guess. For a stub it is a cell of
    /// its script.
    fn cell_to_solve(
        &mut self,
        parent: &CorpusEntry,
        cells_read: usize,
        source: Option<Cell>,
    ) -> Option<Cell> {
        let cell = source.or_else(|| self.choose_cell(parent, cells_read))?;
        if cell.class == CellClass::Channel {
            return self.scripted_cell(parent, cell);
        }
        self.in_last_call(parent, cell).or(Some(cell))
    }

    pub(super) fn solve_integer(
        &mut self,
        parent: &CorpusEntry,
        cells_read: usize,
        found: u64,
        wanted: u64,
    ) -> Option<()> {
        let holds_found = |_: &Self, cell: Cell, value: u64| {
            if cell.class == CellClass::Channel {
                // A stub that has no script gives zero.
                return found == 0 && value == 0;
            }
            let has_same_bits = (found ^ value) << (64 - cell.width.min(64)) == 0;
            has_same_bits && cell.is_integer() && fits_in(found, cell)
        };
        let mut source = None;
        if !self.random.happens(tuning::IGNORE_EQUAL_INTEGER) {
            source = self.find_source(parent, cells_read, holds_found);
        }
        let may_be_encoded = source.is_none_or(|cell| cell.width == 8 && !fits_in(wanted, cell));
        if may_be_encoded && self.replace_encoded(parent, cells_read, found, wanted).is_some() {
            return Some(());
        }
        if source.is_none()
            && self.random.happens(tuning::TRY_FACTORS)
            && self
                .solve_product(&parent.cells[..cells_read], found as i64, wanted as i64)
                .is_some()
        {
            return Some(());
        }
        let cell = self.cell_to_solve(parent, cells_read, source)?;
        if cell.class == CellClass::Float {
            let gap = wanted.wrapping_sub(found) as i64;
            self.edit.set_real(cell, self.edit.real(cell) + gap as f64);
            return Some(());
        }
        if !cell.is_integer() {
            return None;
        }
        let relations =
            if source.is_some() { &[(IntegerRelation::Sum, 1)] } else { IntegerRelation::WEIGHTS };
        let relation = self.random.weighted(relations);
        let new = self.invert_relation(relation, cell, found, wanted)?;
        let is_character = cell.width == 8 && !self.random.happens(tuning::LONE_BYTE);
        if is_character && self.replace_character(cell, new as u8).is_some() {
            return Some(());
        }
        if let Some(script) = self.edit.array_at(cell.address.into())
            && script.repeats_last_item()
            && self.edit.holds(cell)
            && self.random.happens(tuning::KEEP_OLD_RESULT)
        {
            let index = (cell.address - script.address()) / self.edit.target.stride(script.ty);
            self.edit.splice(script, index, 0, 1);
        }
        self.edit.set_integer(cell, new);
        Some(())
    }

    /// The value that a cell needs, if the operand depends on it in this way.
    fn invert_relation(
        &mut self,
        relation: IntegerRelation,
        cell: Cell,
        found: u64,
        wanted: u64,
    ) -> Option<i128> {
        let old = self.edit.integer(cell);
        let signed = |operand: u64| i128::from(operand as i64);
        let (gap, flips) = (signed(wanted.wrapping_sub(found)), i128::from(found ^ wanted));
        Some(match relation {
            IntegerRelation::Sum => old.wrapping_add(gap),
            IntegerRelation::Difference => old.wrapping_sub(gap),
            IntegerRelation::Xor => old ^ flips,
            IntegerRelation::ShiftedXor => {
                old ^ (flips << self.random.below(cell.width.min(63).into()))
            }
            IntegerRelation::Proportional => {
                old.wrapping_mul(signed(wanted)).checked_div(signed(found))?
            }
            IntegerRelation::Inverse => {
                old.wrapping_mul(signed(found)).checked_div(signed(wanted))?
            }
            IntegerRelation::ScaledSum => {
                old.wrapping_add(gap >> self.random.log_uniform(tuning::SCALE_BITS))
            }
        })
    }

    /// For a number that the code put together from bytes: in either byte order, or from digits.
    fn replace_encoded(
        &mut self,
        parent: &CorpusEntry,
        cells_read: usize,
        found: u64,
        wanted: u64,
    ) -> Option<()> {
        self.require(Feature::EncodedNumbers)?;
        let are_neighbours =
            |pair: &[Cell]| pair[0].address + 1 == pair[1].address && pair[0].ty == pair[1].ty;
        if !parent.cells[..cells_read].windows(2).any(are_neighbours) {
            return None;
        }
        let bits = u64::BITS - (found | wanted).leading_zeros();
        let size = (bits.div_ceil(8).next_power_of_two() as usize).max(2);
        for encoding in self.random.one_of(&Encoding::PAIRS) {
            let old = encoding.encode(found, size);
            let Some(address) = self.find_bytes(parent, cells_read, &old) else { continue };
            let new = encoding.encode(wanted, size);
            if let Some(array) = self.edit.array_at(address.into())
                && new.len() != old.len()
                && self.edit.target.types().is_byte(array.ty)
            {
                let index = address - array.address();
                self.edit.splice(array, index, old.len() as u32, new.len() as u32);
            }
            self.edit.write_text(address, &new);
            return Some(());
        }
        None
    }

    /// The address of a byte that was read and at which the input holds `bytes`, in either case.
    fn find_bytes(&mut self, parent: &CorpusEntry, cells_read: usize, bytes: &[u8]) -> Option<u32> {
        let is_start = |this: &Self, cell: Cell, value: u64| {
            let place = cell.address..cell.address + bytes.len() as u32;
            cell.width == 8
                && (value as u8).eq_ignore_ascii_case(&bytes[0])
                && this.edit.holds(Cell { address: place.end - 1, ..cell })
                && this.edit.input.bytes(this.edit.target, place).eq_ignore_ascii_case(bytes)
        };
        Some(self.find_source(parent, cells_read, is_start)?.address)
    }

    fn solve_real(
        &mut self,
        parent: &CorpusEntry,
        cells_read: usize,
        found: f64,
        wanted: f64,
    ) -> Option<()> {
        let mut margin =
            wanted.abs().max(f64::MIN_POSITIVE) * self.random.one_of(&tuning::REAL_MARGINS);
        if self.random.happens(tuning::UNIT_MARGIN) {
            margin = 1.0;
        }
        let wanted = if self.random.coin() { wanted + margin } else { wanted - margin };
        let holds_found = |this: &Self, cell: Cell, _| {
            cell.class == CellClass::Float && this.edit.real(cell).abs() == found.abs()
        };
        let mut source = None;
        if !self.random.happens(tuning::IGNORE_EQUAL_REAL) {
            source = self.find_source(parent, cells_read, holds_found);
        }
        let cell = self.cell_to_solve(parent, cells_read, source)?;
        let old = match cell.class {
            CellClass::Float => self.edit.real(cell),
            CellClass::Signed | CellClass::Unsigned => self.edit.integer(cell) as f64,
            CellClass::Pointer | CellClass::Channel => return None,
        };
        let new = match self.random.weighted(RealRelation::WEIGHTS) {
            // The operand is the source itself, or its negation.
            _ if source.is_some() && old == found => wanted,
            _ if source.is_some() => -wanted,
            RealRelation::Sum => old + (wanted - found),
            RealRelation::Difference => old - (wanted - found),
            RealRelation::Proportional => old * (wanted / found),
            RealRelation::Square => old * (wanted / found).abs().sqrt(),
            RealRelation::Inverse => old * (found / wanted),
        };
        if cell.is_integer() {
            self.edit.set_integer(cell, new as i128);
        } else {
            self.edit.set_real(cell, new);
        }
        Some(())
    }

    fn solve_pointer(
        &mut self,
        parent: &CorpusEntry,
        cells_read: usize,
        found: u64,
        wanted: u64,
    ) -> Option<()> {
        let gap = (wanted.wrapping_sub(found) as i64).unsigned_abs();
        if found != 0 && wanted != 0 && gap < tuning::SAME_OBJECT_GAP && self.random.coin() {
            let wanted = wanted.wrapping_add(self.nudge() as u64);
            return self.solve_integer(parent, cells_read, found, wanted);
        }
        let holds_found = |_: &Self, cell: Cell, value: u64| value == found && !cell.is_number();
        let Some(cell) = self.find_source(parent, cells_read, holds_found) else {
            // A pointer that is tested for null and is not the input's has probably been allocated.
            return if wanted == 0 { self.fail_allocation(parent) } else { None };
        };
        if cell.class == CellClass::Channel {
            self.change_script(parent, cell)
        } else if found == 0 && wanted == 0 {
            self.point_to_new(cell)
        } else if found != wanted && self.can_point_to(cell, wanted) {
            self.edit.set_pointer(cell, wanted);
            Some(())
        } else {
            self.change_pointer(cell)
        }
    }

    /// The same for `strcmp`, `memcmp` and the like: writes the text that the code looked for.
    pub(super) fn write_expected_text(&mut self, parent: &CorpusEntry) -> Option<()> {
        let back = self.random.log_uniform(tuning::LATE_TEXT_BITS);
        let expected = match parent.expected_texts.iter().nth_back(back) {
            Some(late) if self.random.coin() => late,
            _ => self.random.pick(&parent.expected_texts)?,
        };
        let (types, mut address) = (self.edit.target.types(), expected.address);
        match self.edit.array_holding(address.into()).filter(|array| types.is_byte(array.ty)) {
            Some(array) if self.random.happens(tuning::INSERT_TEXT) => {
                address += self.random.log_uniform(tuning::INSERT_OFFSET_BITS) as u32;
                self.edit.splice(
                    array,
                    address - array.address(),
                    0,
                    expected.text.len() as u32,
                )?;
            }
            Some(_) => {}
            None if parent.cells.iter().any(|cell| cell.address == address) => {}
            // The code compared a copy, so any text may be the original.
            None => {
                let original = self.random.pick_where(&parent.input.objects, |object| {
                    object.is_variable() && object.size > 1
                })?;
                address = original.address();
            }
        }
        self.edit.write_text(address, &expected.text);
        Some(())
    }
}

/// Whether widening the cell, with or without its sign, can give this value.
fn fits_in(value: u64, cell: Cell) -> bool {
    cell.width >= 64 || value >> cell.width == 0 || (value as i64) >> (cell.width - 1) == -1
}
