//! Evaluates a test's own assertions in the worker: under a mutant, or to bring them up to date.

use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Aspect, Digest, Expected, Hash, Path, Scenario, Step, Test, Value};
use evocov_model::layout::Leaf;
use evocov_model::types::Kind;

use crate::cell::{Cell, Class};
use crate::executor::{Results, Run};
use crate::input::Input;
use crate::memory::Memory;
use crate::observe::{FILL, look, observed_number, plain_number};
use crate::protocol::{Flags, Status, slot_address};
use crate::regions::{Region, number_value, pointer_value};
use crate::target::Target;
use crate::worker::Worker;
use crate::{call_log, lower, observe, steady};

pub enum Trial {
    Fails,
    /// The test passes. With one of these further assertions, which hold for the original, it fails.
    Passes(Vec<(Path, Value)>),
}

/// What a test does under a mutant. What only a sanitizer would notice does not count.
pub fn try_mutant(
    target: &Target,
    worker: &mut Worker,
    test: &Test,
    mutant: u32,
    step_limit: u32,
) -> Result<Trial> {
    let (scenario, expected) = (&test.scenario, &test.expected);
    let Ok((input, regions)) = lower::place(target, scenario, 0) else {
        return Ok(Trial::Passes(Vec::new()));
    };
    let run = Run { input, flags: Flags::OBSERVE | Flags::MUTANT, focus: mutant, step_limit };
    let mut results = Results::default();
    worker.run(std::slice::from_ref(&run), &mut results)?;
    let Some(seen) = look(target, worker, scenario, &run.input, regions.clone(), &results)? else {
        use Status::*;
        let outcome = &results.outcomes[0];
        let is_fatal = match outcome.status {
            Null => !Memory::new(worker).string(outcome.detail).starts_with("arithmetic"),
            status => [InvalidFree, DoubleFree, StackOverflow, OutOfSteps, Crashed, Breach]
                .contains(&status),
        };
        return Ok(if is_fatal { Trial::Fails } else { Trial::Passes(Vec::new()) });
    };
    let mut reader = Reader::new(target, worker, scenario, &run.input, &regions);
    if !has_same_calls(expected, &seen.expected)
        || expected.values.iter().any(|(path, value)| !reader.holds(path, value))
    {
        return Ok(Trial::Fails);
    }
    let bindings = reader.bindings;
    let mut written = seen.expected.values;
    written.retain(|(path, _)| {
        expected.has_state()
            && !expected.freed.contains(&path.root)
            && expected.values.iter().all(|(known, _)| known != path)
            && bindings.resolve(path).is_ok_and(|place| !place.is_indirect)
    });
    let mut witnesses = read_again(target, worker, scenario, &written, step_limit)?;
    witnesses.retain(|witness| !written.contains(witness));
    Ok(Trial::Passes(witnesses))
}

fn has_same_calls(expected: &Expected, seen: &Expected) -> bool {
    let counts = |it: &Expected| std::collections::BTreeSet::from_iter(it.stub_counts.clone());
    expected.trap == seen.trap
        && expected.freed.iter().all(|object| seen.freed.contains(object))
        && counts(expected) == counts(seen)
        && expected.stub_calls.iter().zip(&seen.stub_calls).all(|(a, b)| call_log::matches(a, b))
        && expected.stub_digests.iter().all(|own| {
            let other = call_log::counterpart(own, &seen.stub_digests);
            other.is_none_or(|other| call_log::matches(own, other))
        })
}

/// What the places of these assertions hold after the scenario, where that is stable.
pub fn read_again(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    assertions: &[(Path, Value)],
    step_limit: u32,
) -> Result<Vec<(Path, Value)>> {
    let mut readings = Vec::new();
    for is_moved in [false, true].into_iter().filter(|_| !assertions.is_empty()) {
        let Some((run, regions, results)) =
            observe::run(target, worker, scenario, step_limit, is_moved)?
        else {
            return Ok(Vec::new());
        };
        if !results.outcomes[0].status.is_clean() {
            return Ok(Vec::new());
        }
        let mut reader = Reader::new(target, worker, scenario, &run.input, &regions);
        let read = |(path, like): &(Path, Value)| Some((path.clone(), reader.read(path, like)?));
        readings.push(Vec::from_iter(assertions.iter().filter_map(read)));
    }
    let (second, mut first) =
        (readings.pop().unwrap_or_default(), readings.pop().unwrap_or_default());
    first.retain(|reading| second.contains(reading));
    let confirm = |worker: &mut Worker, input: &Input, regions: &[Region]| {
        let mut reader = Reader::new(target, worker, scenario, input, regions);
        first.retain(|(path, value)| reader.read(path, value).as_ref() == Some(value));
    };
    if assertions.is_empty()
        || !steady::look_at_variations(target, worker, scenario, step_limit, confirm)?
    {
        return Ok(Vec::new());
    }
    Ok(first)
}

/// Reads paths in the memory that the worker's last run left.
struct Reader<'a> {
    target: &'a Target<'a>,
    bindings: Bindings<'a>,
    input: &'a Input,
    regions: &'a [Region],
    memory: Memory<'a>,
}

impl<'a> Reader<'a> {
    fn new(
        target: &'a Target<'a>,
        worker: &'a mut Worker,
        scenario: &'a Scenario,
        input: &'a Input,
        regions: &'a [Region],
    ) -> Self {
        let bindings = Bindings { scope: &target.scope, scenario };
        Self { target, bindings, input, regions, memory: Memory::new(worker) }
    }

    /// An address, and the part at an offset from it. `None` behind a null or wild pointer.
    fn find(&mut self, path: &Path) -> Option<(u32, Leaf)> {
        let (types, root) = (self.target.types(), &path.root);
        let object = self.regions.iter().find(|it| it.path.root == *root).map(|it| it.bytes.start);
        let result = || Some(slot_address(self.input.calls[self.bindings.result(root)?].slot));
        let global = || Some(self.target.globals.iter().find(|it| it.name == root)?.bytes.start);
        let (mut base, mut so_far) = (object.or_else(result).or_else(global)?, Path::new(root));
        for step in &path.steps {
            let from = self.bindings.resolve(&so_far).ok()?;
            let index = if let Step::Index(index) = step { *index } else { 0 };
            let offset = from.part.offset as u32;
            if let Some(Step::Links(_)) = so_far.steps.last() {
                // The first link has been taken, and a place is the last link itself.
                for _ in 1..index {
                    base = self.target_of(base + offset)?;
                }
                base = base.wrapping_sub((index * types.pointer_size) as u32);
            } else if let Some(to) = types.pointee(from.part.ty)
                && from.whole.is_none()
                && !matches!(step, Step::Cast(_))
            {
                let start = u64::from(self.target_of(base.wrapping_add(offset))?);
                base = (start + index.min(1 << 28) * types[to].size).try_into().ok()?;
            }
            so_far.steps.push(step.clone());
        }
        Some((base, self.bindings.resolve(path).ok()?.part))
    }

    /// What the pointer at an address holds, unless it is null or wild.
    fn target_of(&mut self, address: u32) -> Option<u32> {
        let start = self.memory.pointer(self.target, address);
        (1 << 16..1 << 31).contains(&start).then_some(start as u32)
    }

    /// A digest of the same places as `like`.
    fn digest(&mut self, first: &Path, like: &Digest) -> Option<Value> {
        let (types, mut hash) = (self.target.types(), Hash::default());
        let starts = Vec::from_iter(first.indexes());
        let mut indexes = starts.clone();
        // Numbers that follow each other are found without going along the path again.
        let is_row =
            like.of == Aspect::Number && matches!(first.steps.last(), Some(Step::Index(_)));
        let outer = indexes.len() - usize::from(is_row);
        loop {
            let path = first.with_indexes(indexes.iter().map(|index| Step::Index(*index)));
            let (base, part) = self.find(&path)?;
            let size = types[part.ty].size;
            match &like.of {
                Aspect::Number => {
                    for at in 0..=if is_row { like.last[outer] - starts[outer] } else { 0 } {
                        let cell = Cell::new(types, base, part.element(types, part.ty, at))?;
                        let value =
                            number_value(self.target, cell, cell.load(|at| self.memory.word(at)));
                        like.of.add(
                            &plain_number(self.bindings, part.ty, &value),
                            size,
                            &mut hash,
                        )?;
                    }
                }
                Aspect::Text => {
                    like.of.add(&self.read(&path, &Value::Text(Vec::new()))?, size, &mut hash)?
                }
                Aspect::Presence => {
                    like.of.add(&self.scalar(base, part, &Value::Null)?, size, &mut hash)?
                }
                Aspect::Position(array) => {
                    let (start, element) = self.find(&array.then(Step::Index(0)))?;
                    let pointer = self.memory.pointer(self.target, base + part.offset as u32);
                    let distance = pointer.wrapping_sub(u64::from(start) + element.offset);
                    hash.add_integer(if pointer == 0 {
                        -1
                    } else {
                        distance.checked_div(types[element.ty].size)? as i64
                    });
                }
            }
            let Some(level) = (0..outer).rfind(|level| indexes[*level] < like.last[*level]) else {
                return Some(Value::Digest(Box::new(Digest { hash, ..like.clone() })));
            };
            indexes[level] += 1;
            indexes[level + 1..].copy_from_slice(&starts[level + 1..]);
        }
    }

    fn holds(&mut self, path: &Path, value: &Value) -> bool {
        let pointer = |this: &mut Self| {
            let (base, part) = this.find(path)?;
            Some(this.memory.pointer(this.target, base + part.offset as u32))
        };
        match value {
            Value::NotNull => pointer(self).is_some_and(|it| it != 0),
            Value::Address(wanted) => {
                pointer(self) == self.find(wanted).map(|(base, part)| u64::from(base) + part.offset)
            }
            _ => self.read(path, value).is_some_and(|read| read == *value),
        }
    }

    /// The value at a path, as text or as a list if `like` is one.
    fn read(&mut self, path: &Path, like: &Value) -> Option<Value> {
        let (types, (base, part)) = (self.target.types(), self.find(path)?);
        let address = base + part.offset as u32;
        match (like, &types[part.ty].kind) {
            (Value::Digest(digest), _) => self.digest(path, digest),
            (Value::Text(_), kind) => {
                let is_pointer = matches!(kind, Kind::Pointer(_));
                match if is_pointer {
                    self.memory.pointer(self.target, address)
                } else {
                    address.into()
                } {
                    0 => Some(Value::Null),
                    start => {
                        let start = u32::try_from(start).ok()?;
                        let room = self.regions.iter().find(|it| it.bytes.contains(&start));
                        let end = match types[part.ty].size {
                            size @ 2.. if !is_pointer => start + size as u32,
                            _ => room.map_or(u32::MAX, |it| it.bytes.end),
                        };
                        self.memory.text(start..end).map(Value::Text)
                    }
                }
            }
            (Value::List(items), kind) => {
                let element = if let Kind::Complex(element) = kind { *element } else { part.ty };
                let item = |at| self.scalar(base, part.element(types, element, at), &items[0]);
                (0..items.len() as u64).map(item).collect::<Option<_>>().map(Value::List)
            }
            _ => self.scalar(base, part, like),
        }
    }

    /// A `long double` is read as a double if `like` is one.
    fn scalar(&mut self, base: u32, part: Leaf, like: &Value) -> Option<Value> {
        let cell = Cell::new(self.target.types(), base, part)?;
        let bits = cell.load(|at| self.memory.word(at));
        if cell.class == Class::Pointer {
            return pointer_value(self.target, self.regions, cell.ty, bits as u64)
                .or(Some(Value::NotNull));
        }
        let is_fresh = cell.width > 8 && cell.bytes().all(|at| self.memory.byte(at) == FILL);
        let value = if matches!(like, Value::Float(_)) { number_value } else { observed_number };
        (!is_fresh).then(|| value(self.target, cell, bits))
    }
}
