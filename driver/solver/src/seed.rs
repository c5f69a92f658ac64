//! A seed input made symbolic. Each of its numbers becomes a variable when the code first reads it (lazy
//! initialisation). Its objects and pointers stay concrete.

use std::collections::BTreeMap;
use std::ops::Range;

use evocov_executor::{Cell, CellClass, Input, InputObject, ObjectRole, Target};
use evocov_model::constraints::Domain;
use evocov_model::layout::Leaf;

use crate::term::{Sort, Term, TermArena};
use crate::tuning::MIN_SCRIPT_LENGTH;

pub struct Seed<'a> {
    pub target: &'a Target<'a>,
    pub input: Input,
    /// The numbers that have been read, by their first bit. None overlaps another.
    pub numbers: BTreeMap<u64, SymbolicNumber>,
}

/// A number of the input, and the variable that stands for it.
#[derive(Clone, Copy)]
pub struct SymbolicNumber {
    pub cell: Cell,
    pub variable: Term,
}

fn bits_of(cell: Cell) -> Range<u64> {
    let first = 8 * u64::from(cell.address) + u64::from(cell.bit);
    first..first + u64::from(cell.width)
}

impl Seed<'_> {
    fn overlapping(&self, bits: Range<u64>) -> impl Iterator<Item = SymbolicNumber> {
        let near = self.numbers.range(bits.start.saturating_sub(128)..bits.end);
        near.map(|(_, number)| *number).filter(move |number| bits_of(number.cell).end > bits.start)
    }

    fn is_terminator(&self, cell: Cell) -> bool {
        self.input.object_at(cell.address.into()).is_some_and(|object| {
            object.is_variable()
                && self.target.types().is_plain_char(object.ty)
                && object.bytes().end == cell.bytes().end
        })
    }

    /// The values that the user allows a number.
    pub fn domain(&self, cell: Cell) -> Option<&Domain> {
        let (target, constraints) = (self.target, self.target.scope.constraints());
        let at = |offset: u32| {
            move |leaf: Leaf| {
                leaf.offset == u64::from(offset)
                    && leaf.bits.map_or(0, |(first, _)| first) == cell.bit
            }
        };
        let (parts, is_cell) = match self.input.object_at(cell.address.into()) {
            Some(frame @ InputObject { role: ObjectRole::Frame(callable), .. }) => {
                let mut parameters = target.frames[callable as usize].parameters.iter().copied();
                let number = parameters.position(at(cell.address - frame.address()))?;
                return constraints
                    .of_parameters
                    .get(&(callable as usize, number))?
                    .domain
                    .as_ref();
            }
            Some(script @ InputObject { role: ObjectRole::Script, .. }) => {
                let is_own = |stub: &usize| {
                    let channel = Target::channel_address(target.channels[*stub].start);
                    self.input.pointer(target, channel) == u64::from(script.address())
                };
                let (_, constraint) = constraints.of_stubs.iter().find(|(stub, _)| is_own(stub))?;
                return constraint.domain.as_ref();
            }
            Some(object) => {
                let offset =
                    (cell.address - object.address()) % target.types()[object.ty].size as u32;
                (constraints.of_types.get(&object.ty)?, at(offset))
            }
            None => {
                let global = target.global_at(cell.address.into())?;
                (constraints.of_globals.get(global.name)?, at(cell.address - global.bytes.start))
            }
        };
        parts.iter().find(|part| is_cell(part.leaf))?.constraint.domain.as_ref()
    }

    /// The value of some bytes: variables where they hold numbers, and the seed's bits elsewhere.
    pub fn read(&mut self, terms: &mut TermArena, address: u32, size: u32) -> Term {
        let bytes = address..address.saturating_add(size);
        self.make_symbolic(terms, &bytes);

        let concrete = self.input.bytes(self.target, bytes.clone());
        let concrete = concrete.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(*byte));
        let mut value = terms.constant(concrete, 8 * size);
        let read = 8 * u64::from(bytes.start)..8 * u64::from(bytes.end);
        for number in self.overlapping(read.clone()) {
            let own = bits_of(number.cell);
            let (from, to) = (own.start.max(read.start), own.end.min(read.end));
            let part =
                terms.extract(number.variable, (from - own.start) as u32, (to - from) as u32);
            value = terms.insert(value, part, (from - read.start) as u32);
        }
        value
    }

    fn make_symbolic(&mut self, terms: &mut TermArena, bytes: &Range<u32>) {
        let mut cells = Vec::new();
        self.target.cells(&self.input, bytes.clone(), &mut |cell| cells.push(cell));
        // Of the members of a union, the one that is read as a whole is likely to be meant.
        cells.sort_by_key(|cell| cell.bytes() != *bytes);
        if cells.first().is_some_and(|cell| cell.class == CellClass::Pointer) {
            return;
        }
        for cell in cells {
            if cell.is_number()
                && cell.width <= 64
                && !self.input.holds_pointer(cell.address)
                && !self.is_terminator(cell)
                && self.overlapping(bits_of(cell)).next().is_none()
            {
                let variable = terms.input(Sort::Bits(cell.width.into()));
                self.numbers.insert(bits_of(cell).start, SymbolicNumber { cell, variable });
            }
        }
    }

    /// The bytes of a stub's script of results. If the results are numbers, the script is created
    /// or lengthened first, so that successive calls can return different values.
    pub fn script(&mut self, stub: usize) -> Option<Range<u32>> {
        let (target, types) = (self.target, self.target.types());
        let own = &target.scope.stubs[stub];
        let ty = types[own.signature.as_ref()?.result].plain;
        let (channel, size) =
            (Target::channel_address(target.channels[stub].start), types[ty].size as u32);
        let is_number = types.spell_plainly(ty).is_some() && types.spell(ty).is_some();
        let script = match self.input.object_at(self.input.pointer(target, channel)) {
            Some(script) => script,
            None if is_number && !own.is_seam => {
                self.input.add_object(ty, size, ObjectRole::Script)?
            }
            None => return None,
        };
        self.input.set_pointer(target, channel, script.address().into());
        let (end, longer) = (script.bytes().end, script.address() + MIN_SCRIPT_LENGTH * size);
        if !is_number || end >= longer || script.size < size {
            return Some(script.bytes());
        }
        self.input.resize(target, script, MIN_SCRIPT_LENGTH * size);
        for to in (end..longer).step_by(size as usize) {
            self.input.copy(target, end - size..end, to);
        }
        Some(script.address()..longer)
    }
}
