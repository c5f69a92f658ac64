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

use crate::cell::{Cell, Class};
use crate::executor::Run;
use crate::input::{Input, Role};
use crate::memory::Memory;
use crate::observe::FILL;
use crate::protocol::{Flags, MEMORY_END, slot_of};
use crate::target::Target;
use crate::worker::Worker;

const MOST_BLOCKS: usize = 128;
/// Of a variable.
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
struct Block {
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
    blocks: BTreeMap<u64, Block>,
    /// Pointers to follow: the address, the type and the length that goes with it.
    pending: VecDeque<(u64, TypeId, Option<u64>)>,
}

/// `arguments` are as `__evocov_called` gets them. `None` if they do not fit the function.
pub(crate) fn snapshot<P: Process>(
    target: &Target,
    process: &mut P,
    function: usize,
    arguments: &[u64],
    globals: &BTreeSet<String>,
) -> Option<Input> {
    let (callable, types, code) =
        (&target.scope.callables[function], target.types(), target.scope.code);
    if callable.unsupported.is_some()
        || callable.va_list.is_some()
        || callable.declared_count != arguments.len()
    {
        return None;
    }
    let mut copier = Copier { target, process, blocks: BTreeMap::new(), pending: VecDeque::new() };
    let mut input = Input::default();
    let frame = input.add_call(target, 0, function as u32)?;
    let (mut passed, lengths) =
        (vec![0; frame.size as usize], length_pairs(code, &code.functions[function]));
    for (number, (part, word)) in
        target.frames[function].parameters.iter().zip(arguments).enumerate()
    {
        let size = types[part.ty].size;
        let bytes = match Cell::new(types, 0, *part) {
            Some(cell) if cell.class == Class::Float => {
                cell.real_bits(f64::from_bits(*word)).to_le_bytes().to_vec()
            }
            Some(_) => i128::from(*word as i64).to_le_bytes().to_vec(),
            None => copier.process.read(*word..word.saturating_add(size)),
        };
        passed[part.offset as usize..]
            .iter_mut()
            .zip(bytes)
            .take(size as usize)
            .for_each(|(to, byte)| *to = byte);
        let length =
            lengths.iter().find(|pair| pair.pointer == number).map(|pair| arguments[pair.length]);
        copier.follow(*part, &passed, length.or(callable.parameters[number].0.array_len));
    }
    for global in target.globals.iter().filter(|it| it.is_settable && globals.contains(it.name)) {
        if let Some(start) = copier.process.address(global.name) {
            let bytes =
                copier.process.read(start..start + MOST_BYTES.min(global.bytes.len() as u64));
            copier.follow(Leaf::whole(0, global.ty), &bytes, None);
            copier
                .blocks
                .insert(start, Block { bytes, ty: global.ty, home: Some(global.bytes.start) });
        }
    }
    while let Some((address, ty, length)) =
        copier.pending.pop_front().filter(|_| copier.blocks.len() < MOST_BLOCKS)
    {
        copier.take(address, ty, length);
    }
    for block in copier.blocks.values_mut().filter(|it| it.home.is_none()) {
        block.home =
            input.add_object(block.ty, block.bytes.len() as u32, Role::Data).map(|it| it.address());
    }
    copier.store(&mut input, frame.address(), &passed);
    for block in copier.blocks.values() {
        block.home.into_iter().for_each(|home| copier.store(&mut input, home, &block.bytes));
    }
    input.collect_garbage();
    Some(input)
}

fn word_at(bytes: &[u8], offset: u64) -> u64 {
    let mut word = [0; 8];
    word.iter_mut().zip(bytes.iter().skip(offset as usize)).for_each(|(to, byte)| *to = *byte);
    u64::from_le_bytes(word)
}

impl<P: Process> Copier<'_, P> {
    /// Queues the pointers in a part of some bytes.
    fn follow(&mut self, part: Leaf, bytes: &[u8], length: Option<u64>) {
        let types = self.target.types();
        types.leaves(part, &(0..bytes.len() as u64), &mut |leaf| {
            let address = self.target.pointer_in(word_at(bytes, leaf.offset), 0);
            self.pending.extend(
                types.pointee(leaf.ty).filter(|_| address != 0).map(|to| (address, to, length)),
            );
        });
    }

    /// The block that an address is in, or at the end of.
    fn block_at(&self, address: u64) -> Option<(u64, &Block)> {
        let (start, block) = self.blocks.range(..=address).next_back()?;
        (address <= start + block.bytes.len() as u64).then_some((*start, block))
    }

    fn take(&mut self, start: u64, to: TypeId, length: Option<u64>) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let is_inside =
            self.block_at(start).is_some_and(|(first, it)| start < first + it.bytes.len() as u64);
        if is_inside || target.scope.is_stream(to) || self.constant_at(start).is_some() {
            return None;
        }
        let known = self.process.object(start);
        let ty = known
            .filter(|_| types[to].size == 0)
            .map(|it| it.0)
            .or_else(|| target.scope.object_type(to))?;
        let (size, is_number) =
            (types[ty].size, !matches!(types[ty].kind, Kind::Record(_) | Kind::Pointer(_)));
        let is_text = types.is_plain_char(ty);
        let is_word_list = length.is_none()
            && known.is_none()
            && types.pointee(ty).is_some_and(|it| types.is_plain_char(it));
        let wanted = match (length, known) {
            (Some(length), _) => length.saturating_mul(size).max(size),
            (_, Some((_, end))) => end - start,
            _ if is_word_list => P::GUESS,
            _ if is_text => 16 * P::GUESS,
            _ if is_number || types.flexible_member(ty).is_some() => P::GUESS.max(size),
            _ => size,
        };
        let mut bytes =
            self.process.read(start..start.saturating_add(wanted.min(LARGEST_OBJECT - 1)));
        if let Some(end) = bytes
            .iter()
            .position(|it| *it == 0)
            .filter(|_| is_text && length.is_none() && known.is_none())
        {
            bytes.truncate(end);
        }
        if is_word_list {
            let words = bytes.chunks(size as usize).position(|it| word_at(it, 0) == 0).unwrap_or(0);
            bytes.truncate((words + 1) * size as usize);
        }
        // A cursor into an array may have been met before the array's start.
        while let Some((&next, block)) = self.blocks.range(start..start + bytes.len() as u64).next()
        {
            let offset = (next - start) as usize;
            if block.home.is_some() || !types.same(block.ty, ty) || !is_number {
                bytes.truncate(offset);
            } else if let Some(block) = self.blocks.remove(&next) {
                bytes.extend(block.bytes.iter().skip(bytes.len() - offset));
            }
        }
        bytes.extend((is_text && bytes.last() != Some(&0)).then_some(0));
        if types.flexible_member(ty).is_none() {
            bytes.truncate(bytes.len() - bytes.len() % size as usize);
        }
        (bytes.len() as u64 >= size).then_some(())?;
        for index in (0..bytes.len() as u64 / size).filter(|_| !is_number) {
            self.follow(Leaf::whole(index * size, ty), &bytes, None);
        }
        self.blocks.insert(start, Block { bytes, ty, home: None });
        Some(())
    }

    /// The worker's address for one in a constant of the process.
    fn constant_at(&self, address: u64) -> Option<u64> {
        self.target.globals.iter().filter(|it| !it.is_settable).find_map(|global| {
            let offset = address.checked_sub(self.process.address(global.name)?)?;
            (offset < global.bytes.len() as u64).then(|| u64::from(global.bytes.start) + offset)
        })
    }

    fn pointer(&self, address: u64, ty: TypeId) -> Option<u64> {
        if self.target.types().signature(ty).is_some() {
            let mut functions = self.target.functions.iter();
            return functions
                .find(|it| self.process.address(&it.0) == Some(address))
                .map(|it| it.2.into());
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
            if cell.class == Class::Pointer {
                let address = self.pointer(bits as u64, cell.ty).or((bits == 0).then_some(0));
                address.into_iter().for_each(|it| input.set_pointer(self.target, cell.address, it));
            } else if !bytes
                .iter()
                .skip((cell.address - home) as usize & !3)
                .take(4)
                .all(|it| *it == FILL)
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
        let is_mapped = bytes.start >= 1 << 22 && bytes.end < MEMORY_END.into();
        bytes.filter(|_| is_mapped).map(|at| self.memory.byte(at as u32)).collect()
    }

    fn address(&self, name: &str) -> Option<u64> {
        let global = self.target.globals.iter().find(|it| it.name == name).map(|it| it.bytes.start);
        global
            .or_else(|| Some(self.target.functions.iter().find(|it| it.0 == name)?.2))
            .map(u64::from)
    }

    fn object(&self, address: u64) -> Option<(TypeId, u64)> {
        let object =
            slot_of(address).and(self.input.object_at(address)).filter(|it| it.is_variable())?;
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
            .filter(|it| !input.holds_pointer(*it) && !input.holds_pointer(it + 4))
        {
            taken.set_bits(target, address, u64::MAX, input.word(target, address));
        }
        Some(taken)
    };
    Ok(worker.visit(&run, look)?.flatten())
}
