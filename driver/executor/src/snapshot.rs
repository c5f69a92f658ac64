//! Turns a call that a process is about to make into an input: its arguments, the variables that
//! the function may use, and what their pointers lead to.
//!
//! C does not say how long an array is, so some more is taken than may be needed. Shrinking drops
//! all that the call does not read.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use evocov_analysis::parameters::length_pairs;
use evocov_model::Result;
use evocov_model::binding::LARGEST_OBJECT;
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

use crate::cell::{Cell, CellClass};
use crate::executor::Run;
use crate::input::{Input, ObjectRole};
use crate::memory::Memory;
use crate::observe::FILL;
use crate::protocol::{Flags, MEMORY_END, slot_of};
use crate::target::Target;
use crate::worker::Worker;

const MOST_BLOCKS: usize = 128;
/// Where the linker puts the start of a worker's program.
const LOWEST_MAPPED: u64 = 1 << 22;
/// No more of a variable is copied.
const MOST_BYTES: u64 = 16 << 10;

/// A process that is stopped at the start of a function.
pub(crate) trait Process {
    /// Of an array of numbers whose length is unknown, so many bytes are taken; of a string, up to 16
    /// times as many.
    const GUESS: u64;
    /// Fewer bytes if the rest cannot be read.
    fn read(&mut self, bytes: Range<u64>) -> Vec<u8>;
    /// The address of a variable or function.
    fn address(&self, name: &str) -> Option<u64>;
    /// What is known of the object that an address is in: the type of its elements, and its end.
    fn object(&self, _address: u64) -> Option<(TypeId, u64)> {
        None
    }
}

/// Memory of the process, which becomes an object of the input or is a variable.
struct Copied {
    bytes: Vec<u8>,
    /// Of its elements.
    ty: TypeId,
    /// Its address in the worker.
    home: Option<u32>,
}

struct Copier<'a, P> {
    target: &'a Target<'a>,
    process: &'a mut P,
    /// By their addresses in the process. None overlaps another.
    blocks: BTreeMap<u64, Copied>,
    pending: VecDeque<PendingPointer>,
}

struct PendingPointer {
    address: u64,
    /// The type that it is declared to point to.
    to: TypeId,
    /// The number of elements, if another argument gives it.
    length: Option<u64>,
}

/// `arguments` are as `__evocov_called` gets them. `None` if they do not fit the function.
pub(crate) fn snapshot<P: Process>(
    target: &Target,
    process: &mut P,
    function: usize,
    arguments: &[u64],
    globals: &BTreeSet<String>,
) -> Option<Input> {
    let callable = &target.scope.callables[function];
    if callable.unsupported.is_some()
        || callable.va_list.is_some()
        || callable.declared_count != arguments.len()
    {
        return None;
    }
    let mut copier = Copier { target, process, blocks: BTreeMap::new(), pending: VecDeque::new() };
    let mut input = Input::default();
    let frame = input.add_call(target, 0, function as u32)?;
    let passed = copier.take_arguments(function, arguments);
    copier.take_globals(globals);
    while copier.blocks.len() < MOST_BLOCKS
        && let Some(pointer) = copier.pending.pop_front()
    {
        copier.take(&pointer);
    }
    for block in copier.blocks.values_mut().filter(|block| block.home.is_none()) {
        let object = input.add_object(block.ty, block.bytes.len() as u32, ObjectRole::Data);
        block.home = object.map(|object| object.address());
    }
    copier.store(&mut input, frame.address(), &passed);
    for block in copier.blocks.values() {
        if let Some(home) = block.home {
            copier.store(&mut input, home, &block.bytes);
        }
    }
    input.collect_garbage();
    Some(input)
}

fn word_at(bytes: &[u8], offset: u64) -> u64 {
    let mut word = [0; 8];
    for (to, byte) in word.iter_mut().zip(bytes.iter().skip(offset as usize)) {
        *to = *byte;
    }
    u64::from_le_bytes(word)
}

impl<P: Process> Copier<'_, P> {
    /// Gives the bytes of the call's frame.
    fn take_arguments(&mut self, function: usize, arguments: &[u64]) -> Vec<u8> {
        let (types, scope) = (self.target.types(), &self.target.scope);
        let (frame, callable) = (&self.target.frames[function], &scope.callables[function]);
        let lengths = length_pairs(scope.code, &scope.code.functions[function]);
        let mut passed = vec![0; frame.size as usize];
        for (number, (part, word)) in frame.parameters.iter().zip(arguments).enumerate() {
            let size = types[part.ty].size;
            let bytes = match Cell::new(types, 0, *part) {
                Some(cell) if cell.class == CellClass::Float => {
                    cell.real_bits(f64::from_bits(*word)).to_le_bytes().to_vec()
                }
                Some(_) => i128::from(*word as i64).to_le_bytes().to_vec(),
                // A struct is passed by the address of a copy.
                None => self.process.read(*word..word.saturating_add(size)),
            };
            for (to, byte) in
                passed[part.offset as usize..].iter_mut().zip(bytes).take(size as usize)
            {
                *to = byte;
            }
            let pair = lengths.iter().find(|pair| pair.pointer == number);
            let (parameter, _) = &callable.parameters[number];
            self.follow(
                *part,
                &passed,
                pair.map(|pair| arguments[pair.length]).or(parameter.array_len),
            );
        }
        passed
    }

    fn take_globals(&mut self, names: &BTreeSet<String>) {
        for global in &self.target.globals {
            if global.is_settable
                && names.contains(global.name)
                && let Some(start) = self.process.address(global.name)
            {
                let bytes =
                    self.process.read(start..start + MOST_BYTES.min(global.bytes.len() as u64));
                self.follow(Leaf::whole(0, global.ty), &bytes, None);
                self.blocks
                    .insert(start, Copied { bytes, ty: global.ty, home: Some(global.bytes.start) });
            }
        }
    }

    /// Queues the pointers in a part of some bytes.
    fn follow(&mut self, part: Leaf, bytes: &[u8], length: Option<u64>) {
        let types = self.target.types();
        types.leaves(part, &(0..bytes.len() as u64), &mut |leaf| {
            let address = self.target.pointer_in(word_at(bytes, leaf.offset), 0);
            if let Some(to) = types.pointee(leaf.ty)
                && address != 0
            {
                self.pending.push_back(PendingPointer { address, to, length });
            }
        });
    }

    /// The block that an address is in, or at the end of.
    fn block_at(&self, address: u64) -> Option<(u64, &Copied)> {
        let (start, block) = self.blocks.range(..=address).next_back()?;
        (address <= start + block.bytes.len() as u64).then_some((*start, block))
    }

    /// Copies what a pointer leads to, unless that is copied already or is no input.
    fn take(&mut self, pointer: &PendingPointer) {
        let (scope, types) = (&self.target.scope, self.target.types());
        let PendingPointer { address: start, to, length } = *pointer;
        let is_inside = |(first, block): (u64, &Copied)| start < first + block.bytes.len() as u64;
        if self.block_at(start).is_some_and(is_inside)
            || scope.is_stream(to)
            || self.constant_at(start).is_some()
        {
            return;
        }
        let known = self.process.object(start);
        let ty = match known {
            Some((ty, _)) if types[to].size == 0 => Some(ty),
            _ => scope.object_type(to),
        };
        let Some(ty) = ty else { return };
        let size = types[ty].size;
        let known_size = match length {
            Some(length) => Some(length.saturating_mul(size).max(size)),
            None => known.map(|(_, end)| end - start),
        };
        let mut bytes = match known_size {
            Some(known_size) => self.read(start, known_size),
            None => self.read_unknown_length(start, ty),
        };
        self.join_overlapping(start, ty, &mut bytes);
        if types.is_plain_char(ty) && bytes.last() != Some(&0) {
            bytes.push(0);
        }
        if types.flexible_member(ty).is_none() {
            bytes.truncate(bytes.len() - bytes.len() % size as usize);
        }
        if (bytes.len() as u64) < size {
            return;
        }
        if self.may_hold_pointers(ty) {
            for index in 0..bytes.len() as u64 / size {
                self.follow(Leaf::whole(index * size, ty), &bytes, None);
            }
        }
        self.blocks.insert(start, Copied { bytes, ty, home: None });
    }

    fn may_hold_pointers(&self, ty: TypeId) -> bool {
        matches!(self.target.types()[ty].kind, Kind::Record(_) | Kind::Pointer(_))
    }

    fn read(&mut self, start: u64, size: u64) -> Vec<u8> {
        self.process.read(start..start.saturating_add(size.min(LARGEST_OBJECT - 1)))
    }

    /// A string ends at its terminator, a list of strings at a null pointer, and a struct is alone.
    fn read_unknown_length(&mut self, start: u64, ty: TypeId) -> Vec<u8> {
        let types = self.target.types();
        let size = types[ty].size;
        if types.pointee(ty).is_some_and(|to| types.is_plain_char(to)) {
            let mut bytes = self.read(start, P::GUESS);
            let count = bytes.chunks(size as usize).position(|pointer| word_at(pointer, 0) == 0);
            bytes.truncate((count.unwrap_or(0) + 1) * size as usize);
            bytes
        } else if types.is_plain_char(ty) {
            let mut bytes = self.read(start, 16 * P::GUESS);
            bytes.truncate(bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len()));
            bytes
        } else if self.may_hold_pointers(ty) && types.flexible_member(ty).is_none() {
            self.read(start, size)
        } else {
            self.read(start, P::GUESS.max(size))
        }
    }

    /// A cursor into an array may have been met before the array's start. Its block becomes part of
    /// these bytes, which otherwise end where the next block starts.
    fn join_overlapping(&mut self, start: u64, ty: TypeId, bytes: &mut Vec<u8>) {
        while let Some((&next, block)) = self.blocks.range(start..start + bytes.len() as u64).next()
        {
            let offset = (next - start) as usize;
            if block.home.is_some()
                || !self.target.types().same(block.ty, ty)
                || self.may_hold_pointers(ty)
            {
                bytes.truncate(offset);
            } else if let Some(block) = self.blocks.remove(&next) {
                bytes.extend(block.bytes.iter().skip(bytes.len() - offset));
            }
        }
    }

    /// The worker's address for one in a constant of the process.
    fn constant_at(&self, address: u64) -> Option<u64> {
        self.target.globals.iter().filter(|global| !global.is_settable).find_map(|global| {
            let offset = address.checked_sub(self.process.address(global.name)?)?;
            (offset < global.bytes.len() as u64).then(|| u64::from(global.bytes.start) + offset)
        })
    }

    fn pointer(&self, address: u64, ty: TypeId) -> Option<u64> {
        if self.target.types().signature(ty).is_some() {
            let mut functions = self.target.functions.iter();
            let (.., own) =
                functions.find(|(name, ..)| self.process.address(name) == Some(address))?;
            return Some((*own).into());
        }
        let copied = self
            .block_at(address)
            .and_then(|(start, block)| Some(u64::from(block.home?) + address - start));
        copied.or_else(|| self.constant_at(address))
    }

    fn store(&self, input: &mut Input, home: u32, bytes: &[u8]) {
        let mut cells = Vec::new();
        self.target.cells(input, home..home + bytes.len() as u32, &mut |cell| cells.push(cell));
        // Where a union has both, a pointer that leads somewhere wins over a number.
        cells.sort_by_key(|cell| !cell.is_number());
        for cell in cells {
            let bits = Cell { address: cell.address - home, ..cell }
                .load(|offset| word_at(bytes, offset.into()));
            if cell.class == CellClass::Pointer {
                let address = self.pointer(bits as u64, cell.ty).or((bits == 0).then_some(0));
                if let Some(address) = address {
                    input.set_pointer(self.target, cell.address, address);
                }
            } else if !bytes
                .iter()
                .skip((cell.address - home) as usize & !3)
                .take(4)
                .all(|byte| *byte == FILL)
            {
                cell.set(self.target, input, bits);
            }
        }
    }
}

struct Paused<'a> {
    target: &'a Target<'a>,
    input: &'a Input,
    memory: Memory<'a>,
}

impl Process for Paused<'_> {
    const GUESS: u64 = 32;

    fn read(&mut self, bytes: Range<u64>) -> Vec<u8> {
        if bytes.start < LOWEST_MAPPED || bytes.end >= MEMORY_END.into() {
            return Vec::new();
        }
        bytes.map(|at| self.memory.byte(at as u32)).collect()
    }

    fn address(&self, name: &str) -> Option<u64> {
        if let Some(global) = self.target.globals.iter().find(|global| global.name == name) {
            return Some(global.bytes.start.into());
        }
        let (.., address) = self.target.functions.iter().find(|(function, ..)| function == name)?;
        Some((*address).into())
    }

    fn object(&self, address: u64) -> Option<(TypeId, u64)> {
        let object = slot_of(address)
            .and(self.input.object_at(address))
            .filter(|object| object.is_variable())?;
        object.bytes().contains(&(address as u32)).then(|| (object.ty, object.bytes().end.into()))
    }
}

/// The first call that an input makes to one of the unit's functions, as an input of its own.
pub fn arguments_of(
    target: &Target,
    worker: &mut Worker,
    input: &Input,
    step_limit: u32,
    function: usize,
    globals: &BTreeSet<String>,
) -> Result<Option<Input>> {
    let focus = target.scope.code.functions[function].goals.start;
    let run = Run { input: input.clone(), flags: Flags::PAUSE, focus, step_limit };
    let look = |arguments: &[u64], worker: &mut Worker| {
        let mut taken = snapshot(
            target,
            &mut Paused { target, input, memory: Memory::new(worker) },
            function,
            arguments,
            globals,
        )?;
        // Files, clocks and the like are not among the function's variables, but it may need them.
        for address in input
            .set_words(target.fake_libc.clone())
            .filter(|address| !input.holds_pointer(*address) && !input.holds_pointer(address + 4))
        {
            taken.set_bits(target, address, u64::MAX, input.word(target, address));
        }
        Some(taken)
    };
    Ok(worker.visit(&run, look)?.flatten())
}
