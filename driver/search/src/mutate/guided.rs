//! Changes that a comparison asks for: put what the code wanted where it found something else.

use evocov_executor::{Cell, Class, Operands, Role};
use rand::RngExt;

use super::Mutator;
use crate::entry::{Compare, Entry};

impl Mutator<'_> {
    /// Mostly one that decides `goal`; otherwise any, and often a late one.
    pub(super) fn comparison(&mut self, parent: &Entry, goal: Option<u32>) -> Option<Compare> {
        let deciding = goal
            .filter(|_| !self.one_in(4))
            .and_then(|goal| self.pick_where(&parent.compares, |it| it.goal == goal));
        let late =
            if self.one_in(2) { parent.compares.iter().rev().nth(self.skewed(4)) } else { None };
        deciding.or(late).or_else(|| self.pick(&parent.compares)).copied()
    }

    pub fn answer_comparison(&mut self, parent: &Entry, goal: Option<u32>) -> Option<()> {
        self.comparison(parent, goal).and_then(|compare| self.answer(parent, compare))
    }

    /// Gives the goal's own condition what it wants.
    pub fn answer_goal(&mut self, parent: &Entry, goal: u32) -> Option<()> {
        let unmixed = if self.one_in(2) { self.unmix(parent, Some(goal)) } else { None };
        unmixed.or_else(|| {
            self.pick_where(&parent.compares, |it| it.goal == goal)
                .and_then(|it| self.answer(parent, *it))
        })
    }

    /// If many inputs hold what the goal's condition found, gives them all what it wants, or else
    /// different values, which will tell which of them it reads.
    pub fn answer_everywhere(&mut self, parent: &Entry, goal: u32) -> Option<()> {
        let compare = *self.pick_where(&parent.compares, |it| it.goal == goal)?;
        let seen = parent.cells.iter().zip(&parent.values).take(compare.cells_before as usize);
        let is_suspect =
            |(cell, value): &(&Cell, &u64)| cell.is_integer() && **value == compare.left;
        let suspects = Vec::from_iter(seen.filter(is_suspect).map(|it| *it.0));
        let is_answer = self.one_in(2);
        for cell in Some(suspects).filter(|it| it.len() > 1)? {
            let value = if is_answer && fits_in(compare.right, cell) {
                compare.right
            } else {
                self.random.random()
            };
            self.edit.set_integer(cell, value.into());
        }
        Some(())
    }

    fn answer(&mut self, parent: &Entry, compare: Compare) -> Option<()> {
        // Constants mostly stand on the right.
        let is_swapped = compare.operands != Operands::Mask && self.one_in(3);
        let (found, wanted) =
            if is_swapped { (compare.right, compare.left) } else { (compare.left, compare.right) };
        let seen = compare.cells_before as usize;
        match compare.operands {
            Operands::Integer => {
                let nudge = if found == wanted { [1, -1][self.below(2)] } else { self.near_zero() };
                self.answer_integer(parent, seen, found, wanted.wrapping_add(nudge as u64))
            }
            Operands::Mask => {
                let bits = if self.one_in(2) { wanted } else { wanted & wanted.wrapping_neg() };
                self.answer_integer(
                    parent,
                    seen,
                    found,
                    if found & wanted == 0 { found | bits } else { found & !wanted },
                )
            }
            Operands::Real => {
                self.answer_real(parent, seen, f64::from_bits(found), f64::from_bits(wanted))
            }
            Operands::Pointer => self.answer_pointer(parent, seen, found, wanted),
        }
    }

    /// One of the first `seen` cells that `fits`, given the parent's value: the latest, or any.
    fn source(
        &mut self,
        parent: &Entry,
        seen: usize,
        fits: impl Fn(&Self, Cell, u64) -> bool,
    ) -> Option<Cell> {
        let start = if self.one_in(2) { seen } else { self.below(seen + 1) };
        let is_found = |at: &usize| fits(self, parent.cells[*at], parent.values[*at]);
        (0..start)
            .rfind(is_found)
            .or_else(|| (start..seen).rfind(is_found))
            .map(|at| parent.cells[at])
    }

    pub(super) fn answer_integer(
        &mut self,
        parent: &Entry,
        seen: usize,
        found: u64,
        wanted: u64,
    ) -> Option<()> {
        let holds_found = |_: &Self, cell: Cell, value: u64| match cell.class {
            Class::Channel => found == 0 && value == 0,
            _ => {
                (found ^ value) << (64 - cell.width.min(64)) == 0
                    && cell.is_integer()
                    && fits_in(found, cell)
            }
        };
        let direct = if self.one_in(5) { None } else { self.source(parent, seen, holds_found) };
        if direct.is_none_or(|cell| !fits_in(wanted, cell) && cell.width == 8)
            && self.replace_encoded(parent, seen, found, wanted).is_some()
        {
            return Some(());
        }
        if direct.is_none()
            && self.one_in(8)
            && self.answer_product(&parent.cells[..seen], found as i64, wanted as i64).is_some()
        {
            return Some(());
        }
        let cell = direct.or_else(|| self.recent_cell(parent, seen))?;
        let cell =
            if cell.class == Class::Channel { self.scripted_cell(parent, cell)? } else { cell };
        let gap = i128::from(wanted.wrapping_sub(found) as i64);
        if cell.class == Class::Float {
            self.edit.set_real(cell, cell.real(self.edit.bits(cell)) + gap as f64);
            return Some(());
        }
        let old = cell.is_integer().then(|| self.edit.integer(cell))?;
        let scaled = |by: u64, from: u64| {
            old.wrapping_mul((by as i64).into()).checked_div((from as i64).into())
        };
        let new = match self.below(if direct.is_some() { 1 } else { 10 }) {
            0..3 => old.wrapping_add(gap),
            3..5 => old.wrapping_sub(gap),
            5 => old ^ i128::from(found ^ wanted),
            6 => old ^ i128::from(found ^ wanted) << self.below(cell.width.min(63).into()),
            7 => scaled(wanted, found)?,
            8 => scaled(found, wanted)?,
            _ => old.wrapping_add(gap >> self.skewed(4)),
        };
        // A stub gives the new result first and then the old one, as a retry loop needs.
        let script = self.edit.array_at(cell.address.into()).filter(|it| it.role == Role::Script);
        if let Some(script) = script.filter(|_| self.edit.holds(cell) && self.one_in(3)) {
            let index = (cell.address - script.address()) / self.edit.target.stride(script.ty);
            self.edit.splice(script, index, 0, 1);
        }
        self.edit.set_integer(cell, new);
        Some(())
    }

    /// For a number that was put together from bytes: in either byte order, or from digits.
    fn replace_encoded(
        &mut self,
        parent: &Entry,
        seen: usize,
        found: u64,
        wanted: u64,
    ) -> Option<()> {
        parent.cells[..seen]
            .windows(2)
            .find(|pair| pair[0].address + 1 == pair[1].address && pair[0].ty == pair[1].ty)?;
        let width = ((64 - (found | wanted).leading_zeros()).div_ceil(8).next_power_of_two()
            as usize)
            .max(2);
        let encode = |form: usize, value: u64| match form % 4 {
            0 => value.to_le_bytes()[..width].to_vec(),
            1 => value.to_be_bytes()[8 - width..].to_vec(),
            2 => (value as i64).to_string().into_bytes(),
            _ => format!("{value:0digits$x}", digits = 2 * width).into_bytes(),
        };
        let first = self.below(4);
        let (old, new, address) = [first, first ^ 1].into_iter().find_map(|form| {
            let old = encode(form, found);
            let starts_it = |this: &Self, cell: Cell, value: u64| {
                let bytes = cell.address..cell.address + old.len() as u32;
                cell.width == 8
                    && (value as u8).eq_ignore_ascii_case(&old[0])
                    && this.edit.holds(Cell { address: bytes.end - 1, ..cell })
                    && this.edit.input.bytes(this.edit.target, bytes).eq_ignore_ascii_case(&old)
            };
            let address = self.source(parent, seen, starts_it)?.address;
            Some((old, encode(form, wanted), address))
        })?;
        if let Some(object) = self
            .edit
            .array_at(address.into())
            .filter(|it| new.len() != old.len() && self.edit.target.types().is_byte(it.ty))
        {
            self.edit.splice(
                object,
                address - object.address(),
                old.len() as u32,
                new.len() as u32,
            );
        }
        self.edit.write_text(address, &new);
        Some(())
    }

    fn answer_real(&mut self, parent: &Entry, seen: usize, found: f64, wanted: f64) -> Option<()> {
        let margin = wanted.abs().max(f64::MIN_POSITIVE)
            * [0.0, 0.0, f64::EPSILON, f32::EPSILON.into(), 0.01][self.below(5)];
        let margin = if self.one_in(4) { 1.0 } else { margin };
        let wanted = if self.one_in(2) { wanted + margin } else { wanted - margin };
        let holds_found = |this: &Self, cell: Cell, _| {
            cell.class == Class::Float && cell.real(this.edit.bits(cell)).abs() == found.abs()
        };
        let direct = if self.one_in(4) { None } else { self.source(parent, seen, holds_found) };
        let cell = direct.or_else(|| self.recent_cell(parent, seen))?;
        let cell =
            if cell.class == Class::Channel { self.scripted_cell(parent, cell)? } else { cell };
        let old = match cell.class {
            Class::Float => cell.real(self.edit.bits(cell)),
            _ => cell.is_integer().then(|| self.edit.integer(cell) as f64)?,
        };
        let new = match self.below(5) {
            _ if direct.is_some() => {
                if old == found {
                    wanted
                } else {
                    -wanted
                }
            }
            0 => old + (wanted - found),
            1 => old - (wanted - found),
            2 => old * (wanted / found),
            3 => old * (wanted / found).abs().sqrt(),
            _ => old * (found / wanted),
        };
        if cell.is_integer() {
            self.edit.set_integer(cell, new as i128)
        } else {
            self.edit.set_real(cell, new)
        }
        Some(())
    }

    fn answer_pointer(
        &mut self,
        parent: &Entry,
        seen: usize,
        found: u64,
        wanted: u64,
    ) -> Option<()> {
        let gap = wanted.wrapping_sub(found) as i64;
        if found != 0 && wanted != 0 && gap.unsigned_abs() < 1 << 16 && self.one_in(2) {
            // Within one object, so an offset or a length decides.
            let wanted = wanted.wrapping_add(self.near_zero() as u64);
            return self.answer_integer(parent, seen, found, wanted);
        }
        let holds_found = |_: &Self, cell: Cell, value: u64| {
            value == found && matches!(cell.class, Class::Pointer | Class::Channel)
        };
        let Some(cell) = self.source(parent, seen, holds_found) else {
            return if wanted == 0 { self.fail_allocation(parent) } else { None };
        };
        match cell.class {
            Class::Channel => self.change_script(parent, cell),
            _ if found == 0 && wanted == 0 => self.grow(cell),
            _ if found != wanted && self.can_point_to(cell, wanted) => {
                self.edit.set_pointer(cell, wanted);
                Some(())
            }
            _ => self.change_pointer(cell),
        }
    }

    pub(super) fn grant_wish(&mut self, parent: &Entry) -> Option<()> {
        let late = parent.wishes.iter().rev().nth(self.skewed(3));
        let wish = late.filter(|_| self.one_in(2)).or_else(|| self.pick(&parent.wishes))?;
        let object =
            self.edit.array_at(wish.address.into()).filter(|it| it.bytes().contains(&wish.address));
        match object.filter(|it| self.edit.target.types().is_byte(it.ty)) {
            Some(object) if self.one_in(4) => {
                let index = wish.address - object.address() + self.skewed(3) as u32;
                self.edit.splice(object, index, 0, wish.text.len() as u32)?;
                self.edit.write_text(object.address() + index, &wish.text);
            }
            Some(_) => self.edit.write_text(wish.address, &wish.text),
            None if parent.cells.iter().any(|cell| cell.address == wish.address) => {
                self.edit.write_text(wish.address, &wish.text)
            }
            // The code compared a copy, so any text may be the original.
            None => {
                let object = *self
                    .pick_where(&parent.input.objects, |it| it.role == Role::Data && it.size > 1)?;
                self.edit.write_text(object.address(), &wish.text);
            }
        }
        Some(())
    }
}

/// Whether widening the cell, with or without its sign, can give this value.
fn fits_in(value: u64, cell: Cell) -> bool {
    cell.width >= 64 || value >> cell.width == 0 || (value as i64) >> (cell.width - 1) == -1
}
