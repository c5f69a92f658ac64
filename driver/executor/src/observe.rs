//! Records what a scenario does: its result, all that it wrote, and its calls to stubs.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use evocov_model::Result;
use evocov_model::case::{Expected, Path, Scenario, Step, Trap, Value};
use evocov_model::code::FAKE_LIBC;
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

use crate::cell::{Cell, Class};
use crate::input::Input;
use crate::memory::Memory;
use crate::protocol::{ENVIRONMENT, Event, Flags, Status, slot_address, slot_of};
use crate::regions::{Region, number_value, pointer_value, reads_as_text};
use crate::target::Target;
use crate::worker::{Results, Run, Worker};
use crate::{call_log, lower};

/// Beyond these, a test would be more than anyone reads.
const MOST_ASSERTIONS: usize = 128;
const MOST_ELEMENTS: u32 = 1024;
/// As in `evocov_environment.h`.
const LOGGED_CALLS: u32 = 32;
const LOGGED_CALL_SIZE: u32 = 1024;
/// The first moves objects so that an address which is cut to 16 bits changes its sign. The second
/// leaves room for more objects.
const SKIPPED_SLOTS: [usize; 2] = [103, 3];
/// What clang fills uninitialised locals with, and the worker fresh heap memory.
pub(crate) const FILL: u8 = 0xAA;

pub struct Recording {
    pub expected: Expected,
    /// Sorted.
    pub goals: Vec<u32>,
}

/// Runs a scenario twice, with its objects and the heap at other addresses and with other fresh
/// memory, and keeps what both runs agree on. `None` unless both end cleanly and alike.
pub fn record(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
) -> Result<Option<Recording>> {
    let Some(mut first) = observe(target, worker, scenario, step_limit, false)? else {
        return Ok(None);
    };
    let Some(second) = observe(target, worker, scenario, step_limit, true)? else {
        return Ok(None);
    };
    let (mine, other) = (&mut first.expected, &second.expected);
    if (&mine.trap, &mine.freed, &mine.stub_counts)
        != (&other.trap, &other.freed, &other.stub_counts)
    {
        return Ok(None);
    }
    // A result that looks uninitialised stays, for the replay with two fills to decide.
    let is_suspect = |(path, value): &(Path, Value)| {
        path.steps.is_empty() && matches!(value, Value::Int(it) if *it as u8 == FILL)
    };
    mine.values.retain(|value| other.values.contains(value) || is_suspect(value));
    let calls = mine.stub_calls.iter().zip(&other.stub_calls);
    mine.stub_calls = calls.map_while(|(a, b)| call_log::common(a, b)).collect();
    first.goals.retain(|goal| second.goals.binary_search(goal).is_ok());
    Ok(Some(first))
}

fn observe(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
    is_moved: bool,
) -> Result<Option<Recording>> {
    match run(target, worker, scenario, step_limit, is_moved)? {
        Some((run, regions, results)) => {
            look(target, worker, scenario, &run.input, regions, &results)
        }
        None => Ok(None),
    }
}

/// Runs a scenario so that its effects stay in memory. `None` if it does not fit the code.
pub(crate) fn run(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
    is_moved: bool,
) -> Result<Option<(Run, Vec<Region>, Results)>> {
    let skips = if is_moved { &SKIPPED_SLOTS[..] } else { &[0] };
    let placed = skips.iter().find_map(|it| lower::place(target, scenario, *it).ok());
    let Some((input, regions)) = placed else { return Ok(None) };
    let flags = Flags::OBSERVE
        | Flags::GOALS
        | Flags::EVERY_CALL
        | if is_moved { Flags::OTHER_HEAP } else { Flags::default() };
    let (run, mut results) = (Run { input, flags, focus: 0, step_limit }, Results::default());
    worker.run(std::slice::from_ref(&run), &mut results)?;
    Ok(Some((run, regions, results)))
}

/// What the worker's last run, which was observed and gave `results`, has left.
pub(crate) fn look(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    input: &Input,
    regions: Vec<Region>,
    results: &Results,
) -> Result<Option<Recording>> {
    let outcome = &results.outcomes[0];
    if !outcome.status.is_clean() {
        return Ok(None);
    }
    let (memory, written, pending) = (Memory::new(worker), BTreeMap::new(), VecDeque::new());
    let mut observer = Observer {
        target,
        memory,
        regions,
        written,
        blocks: Vec::new(),
        pending,
        values: Vec::new(),
    };
    let mut expected = Expected::default();
    if outcome.status == Status::Trapped {
        let name = observer.memory.string(outcome.detail);
        expected.trap =
            Some(Trap { status: (name == "exit").then_some(outcome.address as i32), name });
    }
    for event in results.events(0) {
        match *event {
            Event::Written { line, mask } => drop(observer.written.insert(line, mask)),
            Event::Block { address, size } => {
                observer.blocks.push(address..address.saturating_add(size))
            }
            Event::Freed { slot } => {
                // Only what has a name can be allocated by the test.
                let Some(at) =
                    observer.regions.iter().position(|it| it.bytes.start == slot_address(slot))
                else {
                    return Ok(None);
                };
                expected.freed.push(observer.regions.remove(at).path.root);
            }
            Event::Stub { channel, calls } => {
                let stub = target.channel_owner(channel).map(|(stub, _)| &target.scope.stubs[stub]);
                expected.stub_counts.extend(stub.map(|stub| (stub.name.clone(), calls)));
            }
            _ => {}
        }
    }
    let logged = u32::from(observer.memory.byte(target.call_log + 4));
    let text = |call| observer.memory.string(target.call_log + 8 + call * LOGGED_CALL_SIZE);
    expected.stub_calls = (0..logged.min(LOGGED_CALLS)).map(text).collect();
    if !expected.has_state() {
        // What was printed before the trap is still of use.
        observer.written.retain(|line, _| {
            target.fake_libc.contains(line) || target.fake_libc.contains(&(line + 63))
        });
        expected.values = observer.values(Vec::new());
        expected.values.retain(|(path, _)| path.root == FAKE_LIBC);
    } else {
        let returned = scenario.calls.len() - usize::from(expected.trap.is_some());
        let results =
            scenario.calls[..returned].iter().zip(&input.calls).filter_map(|(call, site)| {
                Some((
                    call.result.as_deref()?,
                    slot_address(site.slot),
                    target.scope.callables[site.callable as usize].result,
                ))
            });
        expected.values = observer.values(results.collect());
    }
    observer.memory.problem.map_or(Ok(Some(Recording { expected, goals: results.goals(0) })), Err)
}

struct Observer<'a> {
    target: &'a Target<'a>,
    memory: Memory<'a>,
    /// The scenario's live objects, and then the blocks that have been given a path.
    regions: Vec<Region>,
    written: BTreeMap<u32, u64>,
    blocks: Vec<Range<u32>>,
    /// What is still to be looked into, nearest first.
    pending: VecDeque<Region>,
    values: Vec<(Path, Value)>,
}

impl Observer<'_> {
    /// `results` are the name, address and type of each.
    fn values(&mut self, results: Vec<(&str, u32, TypeId)>) -> Vec<(Path, Value)> {
        let (target, types) = (self.target, self.target.types());
        self.pending.extend(
            self.regions.iter().cloned().chain(target.globals.iter().map(Region::of_global)),
        );
        for (name, start, ty) in results.into_iter().rev() {
            let end = start + types[ty].size as u32;
            self.written.extend((start..end).step_by(64).map(|line| (line, u64::MAX)));
            let known = self.values.len();
            self.part(start, Leaf::whole(0, ty), &Path::new(name), end);
            if let Some(cell) = Cell::new(types, start, Leaf::whole(0, ty))
                .filter(|cell| self.values.len() == known && self.is_fill(*cell))
            {
                let bits = cell.load(|at| self.memory.word(at));
                let value = if cell.class == Class::Pointer {
                    Value::NotNull
                } else {
                    number_value(target, cell, bits)
                };
                self.values.push((Path::new(name), value));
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
        self.values.truncate(MOST_ASSERTIONS);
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
        if self.values.len() >= MOST_ASSERTIONS
            || self.written_bytes(bytes.clone()).next().is_none()
        {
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
                    .is_some_and(|it| types.same(it, part.ty)) => {}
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
                    let likeliest = members
                        .iter()
                        .copied()
                        .min_by_key(|(_, it)| self.misfit(base, *it, &written));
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
                let parts =
                    [0, 1].map(|at| self.number(base, part.element(types, element, at), end));
                self.values.extend(
                    parts
                        .into_iter()
                        .collect::<Option<_>>()
                        .map(|parts| (path.clone(), Value::List(parts))),
                );
            }
            Kind::Pointer(to) => {
                let cell = Cell::new(types, base, part).filter(|cell| cell.bytes().end <= end);
                let value = cell.and_then(|cell| self.pointer(cell, to, path));
                self.values.extend(value.map(|value| (path.clone(), value)));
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
                (Class::Pointer, bits) => {
                    if (1 << 22..1 << 31).contains(&bits) {
                        -2
                    } else {
                        2
                    }
                }
                (Class::Float, bits) => {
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

    /// `None` for one that was only copied from uninitialised memory.
    fn number(&mut self, base: u32, part: Leaf, end: u32) -> Option<Value> {
        let cell =
            Cell::new(self.target.types(), base, part).filter(|cell| cell.bytes().end <= end)?;
        (!self.is_fill(cell))
            .then(|| number_value(self.target, cell, cell.load(|at| self.memory.word(at))))
    }

    fn is_fill(&mut self, cell: Cell) -> bool {
        let mut is_all = |fill: u8| cell.bytes().all(|at| self.memory.byte(at) == fill);
        // clang fills uninitialised floats with a NaN of all ones.
        is_all(FILL) || (cell.class == Class::Float && is_all(0xFF))
    }

    /// `None` for one that dangles, or that points into a stack.
    fn pointer(&mut self, cell: Cell, to: TypeId, path: &Path) -> Option<Value> {
        let (target, types) = (self.target, self.target.types());
        let address = self.memory.pointer(target, cell.address);
        // An object of C++ has ended by now.
        if address != 0 && types.as_record(to).is_some_and(|it| it.class.is_some()) {
            return Some(Value::NotNull);
        }
        if let Some(value) = pointer_value(target, &self.regions, cell.ty, address) {
            return Some(value);
        }
        let address = u32::try_from(address).ok()?;
        if self
            .regions
            .iter()
            .any(|region| (region.bytes.start..=region.bytes.end).contains(&address))
        {
            return Some(Value::NotNull);
        }
        let block = self.blocks.iter().find(|block| block.contains(&address)).cloned();
        let is_static =
            (1 << 16..ENVIRONMENT).contains(&address) && slot_of(address.into()).is_none();
        let end = block.as_ref().map(|block| block.end).or(is_static.then_some(ENVIRONMENT))?;
        if types.is_byte(to)
            && let Some(text) = self.memory.text(address..end)
            && reads_as_text(&text, types.is_plain_char(to))
            && (block.is_none()
                || self.written_bytes(address..address + text.len() as u32 + 1).count()
                    > text.len())
        {
            return Some(Value::Text(text));
        }
        if types[to].size > 0 && u64::from(end - address) >= types[to].size {
            let end = if block.is_some() { end } else { address + types[to].size as u32 };
            let region =
                Region { path: path.clone(), bytes: address..end, ty: to, is_indexed: true };
            self.regions.push(region.clone());
            self.pending.push_back(region);
        }
        Some(Value::NotNull)
    }

    /// The elements from `first` to `end` that were written: as text, as lists, or one by one.
    fn array(&mut self, base: u32, first: Leaf, path: &Path, end: u32) {
        let types = self.target.types();
        let (start, stride) = (base + first.offset as u32, (types[first.ty].size as u32).max(1));
        let mut indexes = Vec::new();
        for index in self.written_bytes(start..end).map(|byte| (byte - start) / stride) {
            if indexes.len() == MOST_ELEMENTS as usize {
                break;
            }
            indexes.extend(Some(index).filter(|index| indexes.last() != Some(index)));
        }
        if types.is_byte(first.ty)
            && indexes.first() == Some(&0)
            && let Some(text) = self.memory.text(start..end)
            && reads_as_text(&text, types.is_plain_char(first.ty))
            && indexes.iter().take_while(|index| **index as usize <= text.len()).count()
                >= (text.len() + 1).min(MOST_ELEMENTS as usize)
        {
            indexes.retain(|index| {
                *index as usize > text.len() && self.memory.byte(start + index) != 0
            });
            self.values.push((path.clone(), Value::Text(text)));
        }
        let element = |index: u32| first.element(types, first.ty, index.into());
        if !matches!(types[first.ty].kind, Kind::Int { .. }) || stride > 8 {
            return indexes.into_iter().for_each(|index| {
                self.part(base, element(index), &path.then(Step::Index(index.into())), end)
            });
        }
        let known: Vec<_> = indexes
            .into_iter()
            .filter_map(|index| Some((index, self.number(base, element(index), end)?)))
            .collect();
        for run in known.chunk_by(|a, b| a.0 + 1 == b.0) {
            let value = if let [(_, only)] = run {
                only.clone()
            } else {
                Value::List(run.iter().map(|it| it.1.clone()).collect())
            };
            self.values.push((path.then(Step::Index(run[0].0.into())), value));
        }
    }
}
