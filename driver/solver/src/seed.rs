//! An input whose numbers are left open. Its objects and pointers stay as they are.

use std::collections::BTreeMap;
use std::ops::Range;

use evocov_executor::{Cell, Class, Input, Object, Role, Target};
use evocov_model::constraints::Domain;
use evocov_model::layout::Leaf;

use crate::term::{Sort, Term, Terms};

/// A stub's results can differ for so many calls, unless its script is longer already.
const SHORTEST_SCRIPT: u32 = 8;

pub struct Seed<'a> {
    pub target: &'a Target<'a>,
    pub input: Input,
    /// The numbers that have been read, by their first bit. None overlaps another.
    pub numbers: BTreeMap<u64, (Cell, Term)>,
}

fn bits_of(cell: Cell) -> Range<u64> {
    let first = 8 * u64::from(cell.address) + u64::from(cell.bit);
    first..first + u64::from(cell.width)
}

impl Seed<'_> {
    fn overlapping(&self, bits: Range<u64>) -> impl Iterator<Item = (Cell, Term)> {
        let near = self.numbers.range(bits.start.saturating_sub(128)..bits.end);
        near.map(|number| *number.1).filter(move |number| bits_of(number.0).end > bits.start)
    }

    fn is_terminator(&self, cell: Cell) -> bool {
        self.input.object_at(cell.address.into()).is_some_and(|object| {
            object.role == Role::Data
                && self.target.types().is_plain_char(object.ty)
                && object.bytes().end == cell.bytes().end
        })
    }

    /// The values that the user allows a number.
    pub fn domain(&self, cell: Cell) -> Option<&Domain> {
        let (target, constraints) = (self.target, self.target.scope.constraints());
        let at = |offset: u32| {
            move |leaf: Leaf| {
                leaf.offset == u64::from(offset) && leaf.bits.map_or(0, |bits| bits.0) == cell.bit
            }
        };
        let (parts, is_it) = match self.input.object_at(cell.address.into()) {
            Some(frame @ Object { role: Role::Frame(callable), .. }) => {
                let mut parameters = target.frames[callable as usize].parameters.iter().copied();
                let number = parameters.position(at(cell.address - frame.address()))?;
                return constraints
                    .of_parameters
                    .get(&(callable as usize, number))?
                    .domain
                    .as_ref();
            }
            Some(script @ Object { role: Role::Script, .. }) => {
                let is_own = |stub: &usize| {
                    let channel = Target::channel_address(target.channels[*stub].start);
                    self.input.pointer(target, channel) == u64::from(script.address())
                };
                return constraints.of_stubs.iter().find(|stub| is_own(stub.0))?.1.domain.as_ref();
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
        parts.iter().find(|part| is_it(part.leaf))?.constraint.domain.as_ref()
    }

    pub fn read(&mut self, terms: &mut Terms, address: u32, size: u32) -> Term {
        let (target, bytes, mut cells) =
            (self.target, address..address.saturating_add(size), Vec::new());
        target.cells(&self.input, bytes.clone(), &mut |cell| cells.push(cell));
        // Of the members of a union, the one that is read as a whole is likely to be meant.
        cells.sort_by_key(|cell| cell.bytes() != bytes);
        let is_pointer = cells.first().is_some_and(|cell| cell.class == Class::Pointer);
        for cell in
            cells.into_iter().filter(|cell| cell.is_number() && cell.width <= 64 && !is_pointer)
        {
            if !self.input.holds_pointer(cell.address)
                && !self.is_terminator(cell)
                && self.overlapping(bits_of(cell)).next().is_none()
            {
                let number = terms.input(Sort::Bits(cell.width.into()));
                self.numbers.insert(bits_of(cell).start, (cell, number));
            }
        }
        let known = self.input.bytes(target, bytes.clone());
        let known = known.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(*byte));
        let (mut value, read) =
            (terms.constant(known, 8 * size), 8 * u64::from(bytes.start)..8 * u64::from(bytes.end));
        for (cell, number) in self.overlapping(read.clone()) {
            let own = bits_of(cell);
            let (from, to) = (own.start.max(read.start), own.end.min(read.end));
            let part = terms.extract(number, (from - own.start) as u32, (to - from) as u32);
            value = terms.insert(value, part, (from - read.start) as u32);
        }
        value
    }

    /// The bytes of the script of a stub's results. One of numbers is made, or made longer.
    pub fn script(&mut self, stub: usize) -> Option<Range<u32>> {
        let (target, types) = (self.target, self.target.types());
        let own = &target.scope.stubs[stub];
        let ty = types[own.signature.as_ref()?.result].plain;
        let (channel, size) =
            (Target::channel_address(target.channels[stub].start), types[ty].size as u32);
        let is_number = types.spell_plainly(ty).is_some() && types.spell(ty).is_some();
        let script = match self.input.object_at(self.input.pointer(target, channel)) {
            Some(script) => script,
            None if is_number && !own.is_seam => self.input.add_object(ty, size, Role::Script)?,
            None => return None,
        };
        self.input.set_pointer(target, channel, script.address().into());
        let (end, longer) = (script.bytes().end, script.address() + SHORTEST_SCRIPT * size);
        if !is_number || end >= longer || script.size < size {
            return Some(script.bytes());
        }
        self.input.resize(target, script, SHORTEST_SCRIPT * size);
        (end..longer)
            .step_by(size as usize)
            .for_each(|to| self.input.copy(target, end - size..end, to));
        Some(script.address()..longer)
    }
}
