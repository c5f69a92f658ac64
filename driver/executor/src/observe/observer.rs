//! Walks all that a run has written and that a test can name, and gives each place's value.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use evocov_analysis::flow::UsedMembers;
use evocov_model::binding::Bindings;
use evocov_model::case::{Aspect, Call, Digest, Hash, Path, Scenario, Step, Value};
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

use super::untyped::{self, View};
use super::{FILL, elements, observed_number};
use crate::cell::{Cell, CellClass};
use crate::memory::Memory;
use crate::protocol::{ENVIRONMENT, slot_of};
use crate::regions::{Region, number_value, pointer_value, reads_as_text};
use crate::target::Target;
use crate::worker::Worker;

/// Of a longer run of numbers, the first few are spelled out and a digest stands for the rest.
const MOST_ELEMENTS: usize = 1024;
const SPELLED_OUT: usize = 32;
const LONGEST_TEXT: usize = 2000;
/// From so many links on, a path counts them rather than naming each.
const MOST_NAMED_LINKS: usize = 8;

pub struct Observer<'a> {
    target: &'a Target<'a>,
    scenario: &'a Scenario,
    pub memory: Memory<'a>,
    /// The scenario's live objects, and then the blocks that have been given a path.
    pub regions: Vec<Region>,
    /// For each line of 64 bytes, a bit for each that was written.
    pub written: BTreeMap<u32, u64>,
    /// The end of each live block on the heap, by its start.
    pub blocks: BTreeMap<u32, u32>,
    used: UsedMembers,
    views: OnceCell<Vec<View>>,
    /// What is still to be looked into, nearest first.
    pending: VecDeque<Region>,
    values: Vec<(Path, Value)>,
    /// For a public test: the results that point to objects, by those objects' addresses.
    handles: BTreeMap<u64, String>,
}

impl<'a> Observer<'a> {
    pub fn new(
        target: &'a Target<'a>,
        worker: &'a mut Worker,
        scenario: &'a Scenario,
        regions: Vec<Region>,
        goals: &[u32],
    ) -> Self {
        let (written, blocks, views, pending, values) = Default::default();
        Self {
            target,
            scenario,
            memory: Memory::new(worker),
            regions,
            used: UsedMembers::of(target.scope.code, goals),
            written,
            blocks,
            views,
            pending,
            values,
            handles: BTreeMap::new(),
        }
    }

    /// `results` are the name, address and type of each.
    pub fn values(&mut self, results: Vec<(&str, u32, TypeId)>) -> Vec<(Path, Value)> {
        let (target, types) = (self.target, self.target.types());
        let exposed = &target.scope.code.exposure.globals;
        let globals = target.globals.iter();
        let globals =
            globals.filter(|global| !self.scenario.is_public || exposed.contains(global.name));
        self.pending.extend(self.regions.iter().cloned().chain(globals.map(Region::of_global)));
        for (name, start, ty) in results {
            let end = start + types[ty].size as u32;
            self.written.extend((start..end).step_by(64).map(|line| (line, u64::MAX)));
            let known = self.values.len();
            self.part(start, Leaf::whole(0, ty), &Path::new(name), end);
            if let Some(cell) = Cell::new(types, start, Leaf::whole(0, ty))
                .filter(|cell| self.values.len() == known && self.is_fill(*cell))
            {
                let bits = cell.load(|at| self.memory.word(at));
                let value = if cell.class == CellClass::Pointer {
                    Value::NotNull
                } else {
                    number_value(target, cell, bits)
                };
                self.values.push((Path::new(name), value));
            }
            if self.scenario.is_public
                && !target.scope.tests_by_thunk(self.scenario)
                && self.values.get(known).is_some_and(|(_, value)| *value == Value::NotNull)
            {
                self.handles.insert(self.memory.pointer(target, start), name.to_owned());
            }
        }
        while let Some(Region { path, bytes, ty, is_indexed }) = self.pending.pop_front() {
            if is_indexed && types.flexible_member(ty).is_none() {
                self.array(bytes.start, Leaf::whole(0, ty), &path, bytes.end);
            } else {
                self.part(
                    bytes.start,
                    Leaf::whole(0, ty),
                    &if is_indexed { path.then(Step::Index(0)) } else { path },
                    bytes.end,
                );
            }
        }
        std::mem::take(&mut self.values)
    }

    fn written_bytes(&self, bytes: Range<u32>) -> impl Iterator<Item = u32> {
        let lines = self.written.range(bytes.start & !63..bytes.end.max(bytes.start));
        let all = lines.flat_map(|(line, mask)| {
            (0..64).filter(move |bit| mask >> bit & 1 == 1).map(move |bit| line + bit)
        });
        all.filter(move |byte| bytes.contains(byte))
    }

    fn part(&mut self, base: u32, part: Leaf, path: &Path, end: u32) {
        let types = self.target.types();
        let bytes = part.bytes(types);
        let bytes = base + bytes.start as u32..(u64::from(base) + bytes.end).min(end.into()) as u32;
        if self.written_bytes(bytes.clone()).next().is_none() {
            return;
        }
        match types[part.ty].kind {
            Kind::Array { element, .. } => {
                self.array(base, part.element(types, element, 0), path, bytes.end)
            }
            // What `setjmp` saves is the C library's own affair.
            Kind::Record(_)
                if self
                    .target
                    .scope
                    .type_named("struct __jmp_buf_tag")
                    .is_some_and(|ty| types.same(ty, part.ty)) => {}
            // What lies behind a private field must not be named by way of it.
            Kind::Record(id)
                if self.scenario.is_public
                    && !self.target.scope.code.exposure.records.contains(&id) => {}
            Kind::Record(id) if !types.record(id).is_va_list => {
                let record = types.record(id);
                let members = record
                    .fields
                    .iter()
                    .enumerate()
                    .map(|(number, field)| (field, part.member(id, number, field)));
                let mut members: Vec<_> = members
                    .filter(|(field, _)| field.name.is_some() || field.bit_width.is_none())
                    .collect();
                if record.is_union {
                    let written: Vec<_> = self.written_bytes(bytes).take(256).collect();
                    let likeliest = members.iter().copied().min_by_key(|(_, member)| {
                        let (unexplained, oddness, cells) = self.misfit(base, *member, &written);
                        let is_named =
                            member.field.is_some_and(|field| self.used.written.contains(&field));
                        (unexplained, oddness > 0, !is_named, oddness, cells)
                    });
                    members = likeliest.into_iter().collect();
                }
                for (field, member) in members {
                    self.part(
                        base,
                        member,
                        &field
                            .name
                            .clone()
                            .map_or(path.clone(), |name| path.then(Step::Field(name))),
                        end,
                    );
                }
            }
            Kind::Complex(element) => {
                let parts = [0, 1].map(|at| {
                    let cell = self.set_cell(base, part.element(types, element, at), end)?;
                    Some(number_value(self.target, cell, cell.load(|at| self.memory.word(at))))
                });
                self.values.extend(
                    parts
                        .into_iter()
                        .collect::<Option<_>>()
                        .map(|parts| (path.clone(), Value::List(parts))),
                );
            }
            Kind::Pointer(to) => {
                let cell = Cell::new(types, base, part).filter(|cell| cell.bytes().end <= end);
                if let Some(cell) = cell {
                    self.pointer(cell, to, path);
                }
            }
            _ => {
                let value = self.number(base, part, end);
                self.values.extend(value.map(|value| (path.clone(), value)));
            }
        }
    }

    /// How unlikely it is that these bytes of a union were written through `member`.
    fn misfit(&mut self, base: u32, member: Leaf, written: &[u32]) -> (usize, i32, usize) {
        let (types, mut cells) = (self.target.types(), Vec::new());
        let range = written
            .first()
            .zip(written.last())
            .map_or(0..0, |(first, last)| u64::from(first - base)..u64::from(last - base) + 1);
        types.leaves(member, &range, &mut |leaf| cells.extend(Cell::new(types, base, leaf)));
        cells.retain(|cell| cell.bytes().any(|byte| written.contains(&byte)));
        let unexplained = written
            .iter()
            .filter(|byte| !cells.iter().any(|cell| cell.bytes().contains(byte)))
            .count();
        let in_part =
            cells.iter().filter(|cell| !cell.bytes().all(|byte| written.contains(&byte))).count();
        let oddness =
            cells.iter().map(|cell| match (cell.class, cell.load(|at| self.memory.word(at))) {
                (_, 0) => 0,
                (CellClass::Pointer, bits) => {
                    if (1 << 22..1 << 31).contains(&bits) {
                        -2
                    } else {
                        2
                    }
                }
                (CellClass::Float, bits) => {
                    if (1e-12..1e12).contains(&cell.real(bits).abs()) {
                        -1
                    } else {
                        1
                    }
                }
                _ => 0,
            });
        (unexplained + in_part, oddness.sum(), cells.len())
    }

    /// `None` for one that was only copied from uninitialised memory. A single byte that equals the
    /// fill is too often a value: recordings with other fills tell.
    fn set_cell(&mut self, base: u32, part: Leaf, end: u32) -> Option<Cell> {
        Cell::new(self.target.types(), base, part)
            .filter(|cell| cell.bytes().end <= end && (cell.width == 8 || !self.is_fill(*cell)))
    }

    fn number(&mut self, base: u32, part: Leaf, end: u32) -> Option<Value> {
        let cell = self.set_cell(base, part, end)?;
        Some(observed_number(self.target, cell, cell.load(|at| self.memory.word(at))))
    }

    fn is_fill(&mut self, cell: Cell) -> bool {
        let mut is_all = |fill: u8| cell.bytes().all(|at| self.memory.byte(at) == fill);
        // clang fills uninitialised floats with a NaN of all ones.
        is_all(FILL) || (cell.class == CellClass::Float && is_all(0xFF))
    }

    /// Says nothing of one that dangles, or that points into a stack.
    fn pointer(&mut self, cell: Cell, to: TypeId, path: &Path) {
        let (target, types) = (self.target, self.target.types());
        let address = self.memory.pointer(target, cell.address);
        // An object of C++ has ended by now.
        if address != 0 && types.as_record(to).is_some_and(|record| record.class.is_some()) {
            return self.values.push((path.clone(), Value::NotNull));
        }
        if let Some(name) = self.handles.get(&address) {
            return self.values.push((path.clone(), Value::Name(name.clone())));
        }
        if let Some(value) = pointer_value(target, &self.regions, cell.ty, address)
            && !self.is_private_place(&value)
        {
            return self.values.push((path.clone(), value));
        }
        let Ok(address) = u32::try_from(address) else { return };
        if self
            .regions
            .iter()
            .any(|region| (region.bytes.start..=region.bytes.end).contains(&address))
        {
            return self.values.push((path.clone(), Value::NotNull));
        }
        let block = self
            .blocks
            .range(..=address)
            .next_back()
            .map(|(_, end)| *end)
            .filter(|end| address < *end);
        let is_static =
            (1 << 16..ENVIRONMENT).contains(&address) && slot_of(address.into()).is_none();
        if block.is_none() && !is_static {
            return;
        }
        if !types.is_void(to) {
            return self.follow(address, block, to, path);
        }
        self.values.push((path.clone(), Value::NotNull));
        if let Some(view) = block.and_then(|end| self.likeliest_view(address..end)) {
            let known = self.values.len();
            self.follow(address, block, view.element, &path.then(view.cast));
            if self.values[known].1 == Value::NotNull {
                self.values.remove(known);
            }
        }
    }

    /// Whether a public test is being recorded, and cannot name what a pointer points to. It can still
    /// look at what is there.
    fn is_private_place(&self, pointer: &Value) -> bool {
        let bindings = Bindings { scope: &self.target.scope, scenario: self.scenario };
        self.scenario.is_public
            && matches!(pointer, Value::Address(place) if !bindings.is_public_place(place))
    }

    /// Gives a pointer into the heap or to static memory its value: a text, or not null. `block` is
    /// the end of its block on the heap.
    fn follow(&mut self, address: u32, block: Option<u32>, to: TypeId, path: &Path) {
        let types = self.target.types();
        let end = block.unwrap_or(ENVIRONMENT);
        // The copy of a string of C++ can be asserted only as text.
        let is_string = types.is_plain_char(to) && self.target.scope.tests_by_thunk(self.scenario);
        if types.is_byte(to)
            && let Some(text) = self.memory.text(address..end)
            && (is_string || reads_as_text(&text, types.is_plain_char(to)))
            && (block.is_none()
                || self.written_bytes(address..address + text.len() as u32 + 1).count()
                    > text.len())
        {
            let after = address + text.len() as u32 + 1;
            self.values.push((path.clone(), text_value(path, text)));
            // What follows the terminator may be data too, but to a caller a string ends there.
            let is_string = self.scenario.is_public && types.is_plain_char(to);
            if block.is_some() && !is_string && self.written_bytes(after..end).next().is_some() {
                self.elements(address, Leaf::whole(0, to), path, after..end, true);
            }
            return;
        }
        self.values.push((path.clone(), Value::NotNull));
        if types[to].size > 0 && u64::from(end - address) >= types[to].size {
            let first = address..address + types[to].size as u32;
            let end = match block {
                Some(end) if !self.owns_tail(first.clone(), to, end) => end,
                _ => first.end,
            };
            let region = Region {
                path: counting_links(path),
                bytes: address..end,
                ty: to,
                is_indexed: true,
            };
            self.regions.push(region.clone());
            self.pending.push_back(region);
        }
    }

    /// Whether a struct keeps something of another type in the rest of its block, which is then no array of such structs.
    fn owns_tail(&mut self, first: Range<u32>, ty: TypeId, end: u32) -> bool {
        let types = self.target.types();
        if first.end >= end || types.flexible_member(ty).is_some() {
            return false;
        }
        let mut fields = types.as_record(ty).into_iter().flat_map(|record| &record.fields);
        fields.any(|field| {
            let place = first.start + (field.bit_offset / 8) as u32;
            types.pointee(field.ty).is_some_and(|to| !types.same(to, ty) && !types.is_void(to))
                && self.memory.pointer(self.target, place) == u64::from(first.end)
        })
    }

    /// The type that best explains how a block behind a `void *` was written.
    fn likeliest_view(&mut self, bytes: Range<u32>) -> Option<View> {
        let (scope, size) = (&self.target.scope, bytes.len() as u64);
        let types = &scope.types;
        let mut views = self.views.get_or_init(|| untyped::views(scope, self.scenario)).clone();
        // A caller does not know what a handle points to, and it may be any struct of another unit.
        let is_own = |call: &Call| scope.code.function(&call.function).is_some();
        if self.scenario.is_public
            && (views.iter().any(|view| types.as_record(view.element).is_some())
                || !self.scenario.calls.iter().all(is_own))
        {
            return None;
        }
        views.retain(|view| {
            let own = types[view.element].size;
            size.is_multiple_of(own)
                || (size > own && types.flexible_member(view.element).is_some())
        });
        let mut written = Vec::from_iter(self.written_bytes(bytes.clone()).take(256));
        written.retain(|at| self.memory.byte(*at) != FILL);
        // Bytes would be those of addresses, padding and numbers in a struct that this unit cannot name.
        let holds_pointer = written.iter().any(|at| {
            let value = self.memory.pointer(self.target, at & !(types.pointer_size as u32 - 1));
            u32::try_from(value).is_ok_and(|value| {
                self.blocks.contains_key(&value) || slot_of(value.into()).is_some()
            })
        });
        let has_gaps = written.windows(2).any(|pair| pair[0] + 2 < pair[1]);
        views.retain(|view| !types.is_byte(view.element) || !(holds_pointer || has_gaps));
        views.into_iter().min_by_key(|view| {
            let own = types[view.element].size;
            let first = Vec::from_iter(
                written.iter().copied().filter(|at| u64::from(at - bytes.start) < own),
            );
            let (unexplained, oddness, _) =
                self.misfit(bytes.start, Leaf::whole(0, view.element), &first);
            (
                oddness > 0,
                types.is_byte(view.element),
                own != size,
                unexplained,
                std::cmp::Reverse(own),
            )
        })
    }

    /// The elements from `first` to `end` that were written: as text, as lists, or one by one.
    fn array(&mut self, base: u32, first: Leaf, path: &Path, end: u32) {
        let (types, start) = (self.target.types(), base + first.offset as u32);
        if types.is_byte(first.ty)
            && let Some(text) = self.memory.text(start..end)
            && reads_as_text(&text, types.is_plain_char(first.ty))
            && self.written_bytes(start..start + text.len() as u32 + 1).count() > text.len()
        {
            let after = start + text.len() as u32 + 1;
            self.values.push((path.clone(), text_value(path, text)));
            self.elements(base, first, path, after..end, true);
        } else {
            self.elements(base, first, path, start..end, false);
        }
    }

    /// Of the array that starts with `first`, the written elements within `bytes`. After a text,
    /// zeros only pad it.
    fn elements(
        &mut self,
        base: u32,
        first: Leaf,
        path: &Path,
        bytes: Range<u32>,
        is_after_text: bool,
    ) {
        let (types, end) = (self.target.types(), bytes.end);
        let (start, stride) = (base + first.offset as u32, (types[first.ty].size as u32).max(1));
        let mut runs = self.written_runs(start, stride, bytes);
        if is_after_text {
            for run in &mut runs {
                while run.end > run.start && self.memory.byte(start + run.end - 1) == 0 {
                    run.end -= 1;
                }
                while run.start < run.end && self.memory.byte(start + run.start) == 0 {
                    run.start += 1;
                }
            }
        }
        let element = |index: u32| first.element(types, first.ty, index.into());
        let is_number =
            (types.is_integer(first.ty) || types[first.ty].kind == Kind::Float) && stride <= 8;
        for run in runs {
            let is_long = is_number && run.len() > MOST_ELEMENTS;
            let spelled = run.start..if is_long { run.start + SPELLED_OUT as u32 } else { run.end };
            if matches!(types[first.ty].kind, Kind::Int { .. }) && stride <= 8 {
                self.integers(base, first, path, spelled.clone(), end);
            } else {
                for index in spelled.clone() {
                    self.part(base, element(index), &path.then(Step::Index(index.into())), end);
                }
            }
            self.digests(base, first, path, spelled.end..run.end.min((end - start) / stride));
        }
    }

    /// The indexes of the elements of which any of these bytes was written.
    fn written_runs(&self, start: u32, stride: u32, bytes: Range<u32>) -> Vec<Range<u32>> {
        let mut runs = Vec::<Range<u32>>::new();
        for (line, mask) in self.written.range(bytes.start & !63..bytes.end.max(bytes.start)) {
            let mut left = *mask;
            while left != 0 {
                let (skipped, length) =
                    (left.trailing_zeros(), (left >> left.trailing_zeros()).trailing_ones());
                left &= u64::MAX.checked_shl(skipped + length).unwrap_or(0);
                let (low, high) =
                    ((line + skipped).max(bytes.start), (line + skipped + length).min(bytes.end));
                if low >= high {
                    continue;
                }
                let run = (low - start) / stride..(high - start).div_ceil(stride);
                match runs.last_mut() {
                    Some(last) if last.end >= run.start => last.end = run.end,
                    _ => runs.push(run),
                }
            }
        }
        runs
    }

    fn integers(&mut self, base: u32, first: Leaf, path: &Path, indexes: Range<u32>, end: u32) {
        let types = self.target.types();
        let number = |index: u32| {
            Some((
                index.into(),
                self.number(base, first.element(types, first.ty, index.into()), end)?,
            ))
        };
        let known = Vec::from_iter(indexes.filter_map(number));
        self.values.extend(elements::listed(path, &known));
    }

    /// One digest for each stretch of these numbers that was not copied from uninitialised memory.
    fn digests(&mut self, base: u32, first: Leaf, path: &Path, indexes: Range<u32>) {
        let types = self.target.types();
        let Some(mut cell) = Cell::new(types, base, first) else { return };
        let (start, stride) = (cell.address, types[first.ty].size as u32);
        let bytes = self
            .memory
            .bytes(start + indexes.start * stride..start + indexes.end.max(indexes.start) * stride);
        // Among many bytes, a single one that equals the fill is a value.
        let is_unset = |at: usize| {
            let own = &bytes[at..at + stride as usize];
            own[0] == FILL
                && match stride {
                    1 => bytes.get(at + 1) == Some(&FILL) || (at > 0 && bytes[at - 1] == FILL),
                    _ => own.iter().all(|byte| *byte == FILL),
                }
        };
        if types.is_plain_char(first.ty) {
            cell.class = CellClass::Unsigned;
        }
        let (mut stretch, mut hash) = (indexes.start, Hash::default());
        for index in indexes.start..=indexes.end {
            let at = ((index - indexes.start) * stride) as usize;
            if index < indexes.end && !is_unset(at) {
                let bits = bytes[at..at + stride as usize]
                    .iter()
                    .rfold(0, |bits, byte| bits << 8 | u64::from(*byte));
                match cell.class {
                    CellClass::Float => hash.add_real(cell.real(bits.into()), stride == 4),
                    _ => hash.add_integer(cell.integer(bits.into()) as i64),
                }
                continue;
            }
            if index > stretch {
                let last = path.indexes().chain([u64::from(index) - 1]).collect();
                let digest = Digest { of: Aspect::Number, last, hash };
                self.values.push((
                    path.then(Step::Index(stretch.into())),
                    Value::Digest(Box::new(digest)),
                ));
            }
            (stretch, hash) = (index + 1, Hash::default());
        }
    }
}

/// The text, or a digest of one that is too long to read.
fn text_value(path: &Path, text: Vec<u8>) -> Value {
    if text.len() < LONGEST_TEXT {
        return Value::Text(text);
    }
    let mut hash = Hash::default();
    hash.add_text(Some(&text));
    Value::Digest(Box::new(Digest { of: Aspect::Text, last: path.indexes().collect(), hash }))
}

/// The same pointer, by the number of links if it lies far along a list.
fn counting_links(path: &Path) -> Path {
    let [before @ .., Step::Index(0), Step::Field(link)] = &path.steps[..] else {
        return path.clone();
    };
    let hop = &path.steps[before.len()..];
    let (start, count) = match before {
        [start @ .., Step::Links(own), Step::Index(count)] if own == link => (start, count + 1),
        // The first of equal names may be a member of another struct.
        _ if path.steps.rchunks(2).take_while(|steps| *steps == hop).count() > MOST_NAMED_LINKS => {
            (&path.steps[..path.steps.len() - 2 * MOST_NAMED_LINKS], MOST_NAMED_LINKS as u64)
        }
        _ => return path.clone(),
    };
    let steps = [start, &[Step::Links(link.clone()), Step::Index(count)]].concat();
    Path { root: path.root.clone(), steps }
}
