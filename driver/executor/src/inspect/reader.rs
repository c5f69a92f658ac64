//! Reads the places that a test names, in the memory that the worker's last run has left.

use std::collections::BTreeMap;
use std::ops::Range;

use evocov_model::binding::Bindings;
use evocov_model::case::{Aspect, Digest, Hash, Path, Scenario, Step, Value};
use evocov_model::layout::Leaf;
use evocov_model::types::Kind;

use crate::cell::{Cell, CellClass};
use crate::input::Input;
use crate::memory::Memory;
use crate::observe::{FILL, observed_number, plain_number};
use crate::protocol::{Event, MEMORY_END, slot_address, wire};
use crate::regions::{Region, number_value, pointer_value};
use crate::target::Target;
use crate::worker::Worker;

pub struct PathReader<'a> {
    target: &'a Target<'a>,
    bindings: Bindings<'a>,
    input: &'a Input,
    regions: &'a [Region],
    pub memory: Memory<'a>,
    /// The end of each stretch of memory that a test may read, by its start. `None` allows all.
    readable: Option<BTreeMap<u32, u32>>,
    /// A read has gone outside those stretches, where an emitted test may find anything.
    pub has_strayed: bool,
}

impl<'a> PathReader<'a> {
    pub fn new(
        target: &'a Target<'a>,
        worker: &'a mut Worker,
        scenario: &'a Scenario,
        input: &'a Input,
        regions: &'a [Region],
    ) -> Self {
        let (bindings, memory) = (Bindings { scope: &target.scope, scenario }, Memory::new(worker));
        Self { target, bindings, input, regions, memory, readable: None, has_strayed: false }
    }

    /// From now on, it notices reads of anything but static memory and the objects that are still live.
    pub fn confine_to_live_memory(&mut self, events: &[Event]) {
        let mut readable = BTreeMap::from([(wire::NULL_PAGE, wire::OBJECTS_BASE)]);
        for object in &self.input.objects {
            readable.insert(object.address(), object.bytes().end);
        }
        for event in events {
            match *event {
                Event::Block { address, size } => {
                    readable.insert(address, address.saturating_add(size));
                }
                Event::Freed { slot } if slot < wire::SLOTS => {
                    readable.remove(&slot_address(slot));
                }
                _ => {}
            }
        }
        self.readable = Some(readable);
    }

    /// How far memory may be read from an address on. It is that address if not at all.
    fn readable_end(&self, address: u32) -> u32 {
        let Some(readable) = &self.readable else { return u32::MAX };
        readable.range(..=address).next_back().map_or(address, |(_, end)| address.max(*end))
    }

    fn note_read(&mut self, bytes: Range<u32>) {
        self.has_strayed |= self.readable_end(bytes.start) < bytes.end;
    }

    /// An address, and the part at an offset from it. `None` behind a null or wild pointer.
    fn find(&mut self, path: &Path) -> Option<(u32, Leaf)> {
        let types = self.target.types();
        let (mut base, mut so_far) = (self.root_address(&path.root)?, Path::new(&path.root));
        for step in &path.steps {
            let from = self.bindings.resolve(&so_far).ok()?;
            let index = if let Step::Index(index) = step { *index } else { 0 };
            let offset = from.part.offset as u32;
            if let Some(Step::Links(_)) = so_far.steps.last() {
                // The first link has been taken, and a place is the last link itself.
                for _ in 1..index {
                    base = self.follow(base + offset)?;
                }
                base = base.wrapping_sub((index * types.pointer_size) as u32);
            } else if let Some(to) = types.pointee(from.part.ty)
                && from.whole.is_none()
                && !matches!(step, Step::Cast(_))
            {
                let start = u64::from(self.follow(base.wrapping_add(offset))?);
                base = (start + index.min(1 << 28) * types[to].size).try_into().ok()?;
            }
            so_far.steps.push(step.clone());
        }
        Some((base, self.bindings.resolve(path).ok()?.part))
    }

    /// That of an object of the test, of a result or of a global.
    fn root_address(&self, root: &str) -> Option<u32> {
        if let Some(region) = self.regions.iter().find(|region| region.path.root == root) {
            return Some(region.bytes.start);
        }
        if let Some(call) = self.bindings.result(root) {
            return Some(slot_address(self.input.all_calls().nth(call)?.slot));
        }
        Some(self.target.globals.iter().find(|global| global.name == root)?.bytes.start)
    }

    pub fn address(&mut self, path: &Path) -> Option<u32> {
        let (base, part) = self.find(path)?;
        Some(base.wrapping_add(part.offset as u32))
    }

    /// The value of the pointer at an address.
    pub fn pointer(&mut self, address: u32) -> u64 {
        self.note_read(address..address.saturating_add(self.target.types().pointer_size as u32));
        self.memory.pointer(self.target, address)
    }

    /// The pointer that a call has given, if a value is the name of its result.
    pub fn result_named(&mut self, value: &Value) -> Option<u64> {
        let Value::Name(name) = value else { return None };
        self.bindings.result(name)?;
        Some(self.pointer(self.root_address(name)?))
    }

    /// What the pointer at an address holds, unless it is null or wild.
    fn follow(&mut self, address: u32) -> Option<u32> {
        let value = self.pointer(address);
        if (wire::NULL_PAGE.into()..MEMORY_END.into()).contains(&value) {
            return Some(value as u32);
        }
        // A test crashes on a null or an unset pointer. It may be lucky with any other.
        let unset = self.target.pointer_in(u64::from_ne_bytes([FILL; 8]), 0);
        self.has_strayed |= value >= wire::NULL_PAGE.into() && value != unset;
        None
    }

    /// The value at a path, as text, as a list or as a digest if `like` is one.
    pub fn read(&mut self, path: &Path, like: &Value) -> Option<Value> {
        let (types, (base, part)) = (self.target.types(), self.find(path)?);
        match like {
            Value::Digest(digest) => self.digest(path, digest),
            Value::Text(_) => {
                let Some(room) = self.room_of_text(base, part)? else { return Some(Value::Null) };
                let end = room.end.min(self.readable_end(room.start));
                let text = self.memory.text(room.start..end);
                self.has_strayed |= text.is_none();
                text.map(Value::Text)
            }
            Value::List(items) => {
                let element = match types[part.ty].kind {
                    Kind::Complex(element) => element,
                    _ => part.ty,
                };
                let item = |at| self.scalar(base, part.element(types, element, at), &items[0]);
                (0..items.len() as u64).map(item).collect::<Option<_>>().map(Value::List)
            }
            _ => self.scalar(base, part, like),
        }
    }

    /// The string at a path with its terminator, as far as a comparison with `expected` reads it:
    /// up to the first byte that differs. `None` for a null or wild pointer.
    pub fn compared_text(&mut self, path: &Path, expected: &[u8]) -> Option<Vec<u8>> {
        let (base, part) = self.find(path)?;
        let start = self.room_of_text(base, part)??.start;
        let mut text = Vec::new();
        for (address, wanted) in (start..).zip(expected.iter().chain(&[0])) {
            text.push(self.memory.byte(address));
            if text.last() != Some(wanted) {
                break;
            }
        }
        self.note_read(start..start + text.len() as u32);
        Some(text)
    }

    /// The bytes within which the string of an array or a pointer must end. The inner `None` is for
    /// a null pointer, and the outer one for a wild one.
    fn room_of_text(&mut self, base: u32, part: Leaf) -> Option<Option<Range<u32>>> {
        let (ty, mut start) = (&self.target.types()[part.ty], base + part.offset as u32);
        if matches!(ty.kind, Kind::Pointer(_)) {
            if self.pointer(start) == 0 {
                return Some(None);
            }
            start = self.follow(start)?;
        } else if ty.size >= 2 {
            return Some(Some(start..start + ty.size as u32));
        }
        let object = self.regions.iter().find(|region| region.bytes.contains(&start));
        Some(Some(start..object.map_or(u32::MAX, |region| region.bytes.end)))
    }

    /// A `long double` is read as a double if `like` is one. `None` for a number that is unset.
    fn scalar(&mut self, base: u32, part: Leaf, like: &Value) -> Option<Value> {
        let cell = Cell::new(self.target.types(), base, part)?;
        let bits = self.load(cell);
        if cell.class == CellClass::Pointer {
            if self.result_named(like) == Some(bits as u64) {
                return Some(like.clone());
            }
            let named = pointer_value(self.target, self.regions, cell.ty, bits as u64);
            return Some(named.unwrap_or(Value::NotNull));
        }
        if cell.width > 8 && cell.bytes().all(|at| self.memory.byte(at) == FILL) {
            return None;
        }
        Some(match like {
            Value::Float(_) => number_value(self.target, cell, bits),
            _ => observed_number(self.target, cell, bits),
        })
    }

    fn load(&mut self, cell: Cell) -> u128 {
        self.note_read(cell.bytes());
        cell.load(|at| self.memory.word(at))
    }

    /// A digest of the same places as `like`.
    fn digest(&mut self, first: &Path, like: &Digest) -> Option<Value> {
        let starts = Vec::from_iter(first.indexes());
        let (mut indexes, mut hash) = (starts.clone(), Hash::default());
        // Numbers that follow each other are found without going along the path again.
        let is_row =
            like.of == Aspect::Number && matches!(first.steps.last(), Some(Step::Index(_)));
        let outer = indexes.len() - usize::from(is_row);
        let row_len = if is_row { like.last[outer] - starts[outer] + 1 } else { 1 };
        loop {
            let path = first.with_indexes(indexes.iter().map(|index| Step::Index(*index)));
            self.add_to_hash(&path, &like.of, row_len, &mut hash)?;
            let Some(level) = (0..outer).rfind(|level| indexes[*level] < like.last[*level]) else {
                return Some(Value::Digest(Box::new(Digest { hash, ..like.clone() })));
            };
            indexes[level] += 1;
            indexes[level + 1..].copy_from_slice(&starts[level + 1..]);
        }
    }

    /// Adds an aspect of one place, or `row_len` numbers from that place on.
    fn add_to_hash(
        &mut self,
        path: &Path,
        aspect: &Aspect,
        row_len: u64,
        hash: &mut Hash,
    ) -> Option<()> {
        let (types, (base, part)) = (self.target.types(), self.find(path)?);
        let size = types[part.ty].size;
        match aspect {
            Aspect::Number => {
                for index in 0..row_len {
                    let cell = Cell::new(types, base, part.element(types, part.ty, index))?;
                    let value = number_value(self.target, cell, self.load(cell));
                    aspect.add(&plain_number(self.bindings, part.ty, &value), size, hash)?;
                }
            }
            Aspect::Text => aspect.add(&self.read(path, &Value::Text(Vec::new()))?, size, hash)?,
            Aspect::Presence => aspect.add(&self.scalar(base, part, &Value::Null)?, size, hash)?,
            Aspect::Position(array) => {
                let (start, element) = self.find(&array.then(Step::Index(0)))?;
                let pointer = self.pointer(base + part.offset as u32);
                let distance = pointer.wrapping_sub(u64::from(start) + element.offset);
                let index = distance.checked_div(types[element.ty].size)? as i64;
                hash.add_integer(if pointer == 0 { -1 } else { index });
            }
        }
        Some(())
    }
}
