//! Symbolic memory with state merging: the objects, and what each holds on the paths that lead to one
//! point of the program.
//!
//! A pointer remembers the object that it was derived from. A pointer of unknown provenance is
//! *foreign*: it stands for an object of its own, which may overlap every object that is not private.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use crate::seed::Seed;
use crate::term::{FALSE, KnownBits, ObjectId, Sort, TRUE, Term, TermArena, TermOp};
use crate::tuning::{MAX_CHOICES, MAX_OFFSETS};

/// The widest scalar, in bytes.
const WIDEST: i64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Nothing can point to it.
    Private,
    /// Nothing can change it.
    Constant,
    /// Foreign pointers and unknown functions may change it.
    Shared,
    /// It may overlap any shared or foreign object.
    Foreign,
}

pub struct MemoryObject {
    pub base: Term,
    pub size: Option<u64>,
    pub sharing: Sharing,
    /// It is a local variable, to which no argument of the function being proved can point.
    pub is_automatic: bool,
    /// What the object holds in a state that does not list it, or `None` if that is unknown.
    initial: Option<Rc<ObjectContents>>,
}

/// What the bytes are that have not been written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Backing {
    Zero,
    /// The seed's bytes, from this address on.
    Seed(u32),
    /// Unknown bytes. Two reads of one place in the same epoch give the same value.
    Unknown(u32),
}

#[derive(Clone)]
struct ObjectContents {
    backing: Backing,
    /// The values that have been written, by offset. None overlaps another.
    cells: BTreeMap<i64, Term>,
}

#[derive(Clone)]
pub struct SymbolicState {
    /// The path condition. Those of two states that are merged exclude each other.
    pub guard: Term,
    objects: BTreeMap<ObjectId, Rc<ObjectContents>>,
    epochs: Epochs,
}

/// The epochs of the objects that a state does not list. Starting a new one forgets them all at once.
#[derive(Clone, Copy, Default)]
struct Epochs {
    shared: u32,
    foreign: u32,
}

/// A written value, and the offsets of its first byte and of the byte after its last.
#[derive(Clone, Copy)]
struct StoredValue {
    start: i64,
    end: i64,
    value: Term,
}

/// The offsets that differ from `first` by a multiple of `step`, which is 0 for a single offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OffsetPattern {
    pub first: i128,
    pub step: u64,
    /// How far beyond `first` they reach, if an array that is part of the object bounds them.
    pub reach: Option<u64>,
}

pub struct SymbolicMemory<'a> {
    pub terms: TermArena,
    pub objects: Vec<MemoryObject>,
    pub state: SymbolicState,
    pub seed: Option<Seed<'a>>,
    /// What the arguments of the function being proved point to.
    pub arguments: Vec<ObjectId>,
    unknowns: HashMap<(ObjectId, u32, Term, u32), Term>,
    /// What checked indexes have shown of offsets into constant objects.
    patterns: HashMap<(ObjectId, Term), Option<OffsetPattern>>,
    last_epoch: u32,
    /// The work done so far, in memory accesses and steps of the interpreter.
    pub steps: u64,
}

impl SymbolicState {
    pub fn start() -> Self {
        Self { guard: TRUE, objects: BTreeMap::new(), epochs: Epochs::default() }
    }
}

impl<'a> SymbolicMemory<'a> {
    pub fn new(seed: Option<Seed<'a>>) -> Self {
        let (objects, unknowns, state) = (Vec::new(), HashMap::new(), SymbolicState::start());
        let (terms, patterns) = (TermArena::new(), HashMap::new());
        Self {
            terms,
            objects,
            state,
            seed,
            arguments: Vec::new(),
            unknowns,
            patterns,
            last_epoch: 0,
            steps: 0,
        }
    }

    pub fn object(&self, id: ObjectId) -> &MemoryObject {
        &self.objects[id.0 as usize]
    }

    pub fn add(
        &mut self,
        base: Term,
        size: Option<u64>,
        sharing: Sharing,
        backing: Option<Backing>,
    ) -> ObjectId {
        let initial =
            backing.map(|backing| Rc::new(ObjectContents { backing, cells: BTreeMap::new() }));
        self.objects.push(MemoryObject { base, size, sharing, is_automatic: false, initial });
        ObjectId(self.objects.len() as u32 - 1)
    }

    /// Makes what an object holds now the contents that it starts with on every path.
    pub fn settle(&mut self, id: ObjectId, sharing: Sharing) {
        self.objects[id.0 as usize].initial = self.state.objects.remove(&id);
        self.objects[id.0 as usize].sharing = sharing;
    }

    fn epoch(&mut self) -> u32 {
        self.last_epoch += 1;
        self.last_epoch
    }

    fn contents(&self, state: &SymbolicState, id: ObjectId) -> Rc<ObjectContents> {
        let object = self.object(id);
        state.objects.get(&id).or(object.initial.as_ref()).cloned().unwrap_or_else(|| {
            let epoch = match object.sharing {
                Sharing::Shared => state.epochs.shared,
                Sharing::Foreign => state.epochs.foreign,
                _ => 0,
            };
            Rc::new(ObjectContents { backing: Backing::Unknown(epoch), cells: BTreeMap::new() })
        })
    }

    /// Discards what an object holds. With no backing, its bytes become unknown.
    pub fn reset(&mut self, id: ObjectId, backing: Option<Backing>) {
        let backing = backing.unwrap_or_else(|| Backing::Unknown(self.epoch()));
        self.state.objects.insert(id, Rc::new(ObjectContents { backing, cells: BTreeMap::new() }));
    }

    /// Drops an object whose life has ended.
    pub fn release(&mut self, id: ObjectId) {
        self.state.objects.remove(&id);
    }

    /// Forgets all that any pointer could have changed.
    pub fn forget_shared(&mut self) {
        self.forget(&[Sharing::Shared, Sharing::Foreign], None);
    }

    fn forget(&mut self, kinds: &[Sharing], spared: Option<ObjectId>) {
        // With a seed, foreign pointers are rare, and a wrong answer costs only a run.
        if self.seed.is_some() {
            return;
        }
        let (objects, epoch) = (&self.objects, self.last_epoch + 1);
        self.state.objects.retain(|id, _| {
            Some(*id) == spared || !kinds.contains(&objects[id.0 as usize].sharing)
        });
        if kinds.contains(&Sharing::Shared) {
            self.state.epochs.shared = epoch;
        }
        if kinds.contains(&Sharing::Foreign) {
            self.state.epochs.foreign = epoch;
        }
        self.last_epoch = epoch;
    }

    /// Forgets what may overlap an object that has been written.
    pub fn forget_aliases(&mut self, id: ObjectId) {
        let object = self.object(id);
        let kinds: &[Sharing] = match object.sharing {
            Sharing::Shared => &[Sharing::Foreign],
            Sharing::Foreign => &[Sharing::Shared, Sharing::Foreign],
            _ => return,
        };
        let mut apart = Vec::new();
        if object.is_automatic {
            apart.clone_from(&self.arguments);
        } else if self.arguments.contains(&id) {
            apart.extend(
                self.state.objects.keys().filter(|other| self.object(**other).is_automatic),
            );
        }
        let kept = Vec::from_iter(apart.into_iter().map(|id| (id, self.contents(&self.state, id))));
        self.forget(kinds, Some(id));
        self.state.objects.extend(kept);
    }

    fn unknown_at(&mut self, id: ObjectId, epoch: u32, offset: Term, size: u32) -> Term {
        let entry = self.unknowns.entry((id, epoch, offset, size));
        *entry.or_insert_with(|| self.terms.unknown(Sort::Bits(8 * size)))
    }

    fn unwritten(&mut self, id: ObjectId, backing: Backing, offset: i64, size: u32) -> Term {
        match (backing, &mut self.seed) {
            (Backing::Seed(start), Some(seed)) => {
                seed.read(&mut self.terms, start.wrapping_add(offset as u32), size)
            }
            (Backing::Unknown(epoch), _) => {
                let offset = self.terms.constant(offset as u128, 64);
                self.unknown_at(id, epoch, offset, size)
            }
            _ => self.terms.constant(0, 8 * size),
        }
    }

    fn overlapping(&self, contents: &ObjectContents, offset: i64, end: i64) -> Vec<StoredValue> {
        let near = contents.cells.range(offset - WIDEST..end).map(|(&start, &value)| StoredValue {
            start,
            end: start + i64::from(self.terms.width(value) / 8),
            value,
        });
        near.filter(|stored| stored.end > offset).collect()
    }

    /// The bytes `from` to `to` of a cell that starts `at`.
    fn slice(&mut self, cell: Term, at: i64, from: i64, to: i64) -> Term {
        let bits = self.terms.as_bits(cell);
        self.terms.extract(bits, 8 * (from - at) as u32, 8 * (to - from) as u32)
    }

    fn read_in(&mut self, id: ObjectId, contents: &ObjectContents, offset: i64, size: u32) -> Term {
        self.steps += 1;
        let end = offset + i64::from(size);
        let (mut parts, mut done) = (Vec::new(), offset);
        for StoredValue { start: at, end: cell_end, value: cell } in
            self.overlapping(contents, offset, end)
        {
            if (at, cell_end) == (offset, end) {
                return cell;
            }
            if done < at {
                parts.push(self.unwritten(id, contents.backing, done, (at - done) as u32));
            }
            done = cell_end.min(end);
            parts.push(self.slice(cell, at, at.max(offset), done));
        }
        if done < end {
            parts.push(self.unwritten(id, contents.backing, done, (end - done) as u32));
        }
        let whole = parts.into_iter().reduce(|low, high| self.terms.concat(high, low));
        whole.expect("a read has a byte")
    }

    fn write_in(&mut self, contents: &mut ObjectContents, offset: i64, value: Term) {
        self.steps += 1;
        let end = offset + i64::from(self.terms.width(value) / 8);
        for StoredValue { start: at, end: cell_end, value: cell } in
            self.overlapping(contents, offset, end)
        {
            contents.cells.remove(&at);
            for (from, to) in [(at, offset), (end, cell_end)] {
                if from < to {
                    contents.cells.insert(from, self.slice(cell, at, from, to));
                }
            }
        }
        contents.cells.insert(offset, value);
    }

    pub fn pattern(&self, id: ObjectId, offset: Term) -> Option<OffsetPattern> {
        match self.terms.signed_value(offset) {
            Some(first) => Some(OffsetPattern { first, step: 0, reach: Some(0) }),
            None => self.patterns.get(&(id, offset)).copied().flatten(),
        }
    }

    /// Two ways to one term may show different patterns, and then only what both show holds.
    pub fn note_pattern(&mut self, id: ObjectId, offset: Term, pattern: Option<OffsetPattern>) {
        let known = self.patterns.entry((id, offset)).or_insert(pattern);
        *known = match (*known, pattern) {
            (old, new) if old == new => old,
            (Some(old), Some(new)) if (old.first, old.step) == (new.first, new.step) => {
                Some(OffsetPattern { reach: None, ..old })
            }
            _ => None,
        };
    }

    /// The concrete offsets that an access may have, each after the condition under which it does.
    /// Returns `None` if they are too many.
    fn places(&mut self, id: ObjectId, offset: Term, size: u32) -> Option<Vec<(Term, i64)>> {
        if let Some(offset) = self.terms.signed_value(offset) {
            return i32::try_from(offset).ok().map(|offset| vec![(TRUE, offset.into())]);
        }
        let KnownBits { count: known, bits: first } = self.terms.low_bits(offset);
        let (mut first, mut step) = (first as u64, 1 << known.min(20));
        let mut last = self.object(id).size?.checked_sub(size.into())?;
        first %= step;
        if let Some(pattern) = self.pattern(id, offset).filter(|pattern| pattern.step > 0) {
            step = pattern.step;
            first = pattern.first.rem_euclid(step.into()) as u64;
            if let (Ok(lowest), Some(reach)) = (u64::try_from(pattern.first), pattern.reach) {
                (first, last) = (lowest, last.min(lowest.saturating_add(reach)));
            }
        }
        let all = (first..=last).step_by(step as usize);
        let place = |at: u64| {
            let constant = self.terms.constant(at.into(), self.terms.width(offset));
            (self.terms.equal(offset, constant), at as i64)
        };
        if last.saturating_sub(first) / step >= MAX_OFFSETS {
            return None;
        }
        Some(all.map(place).collect())
    }

    /// Returns a bit vector, or a float if one was stored there.
    pub fn read(&mut self, id: ObjectId, offset: Term, size: u32) -> Term {
        let contents = self.contents(&self.state, id);
        let mut value = match contents.backing {
            Backing::Unknown(epoch)
                if contents.cells.is_empty() && self.terms.value(offset).is_none() =>
            {
                return self.unknown_at(id, epoch, offset, size);
            }
            _ => None,
        };
        // With a seed, a run that goes outside has been ruled out. So has one whose index is checked.
        let stays_inside = self.seed.is_some() || self.pattern(id, offset).is_some();
        for (is_there, at) in self.places(id, offset, size).unwrap_or_default() {
            let there = self.read_in(id, &contents, at, size);
            let elsewhere = match value {
                None if is_there == TRUE || stays_inside => there,
                None => self.terms.unknown(Sort::Bits(8 * size)),
                Some(value) => value,
            };
            value = Some(self.terms.choose(is_there, there, elsewhere));
        }
        value.unwrap_or_else(|| self.terms.unknown(Sort::Bits(8 * size)))
    }

    /// Writes if `condition` holds.
    pub fn write(&mut self, id: ObjectId, offset: Term, value: Term, condition: Term) {
        let size = self.terms.width(value) / 8;
        if let Some(places) = self.places(id, offset, size) {
            let mut shared = self.contents(&self.state, id);
            self.release(id);
            let contents = Rc::make_mut(&mut shared);
            for (is_there, at) in places {
                let is_written = self.terms.and(condition, is_there);
                let old =
                    if is_written == TRUE { value } else { self.read_in(id, contents, at, size) };
                let new = self.terms.choose(is_written, value, old);
                self.write_in(contents, at, new);
            }
            self.state.objects.insert(id, shared);
        } else {
            self.reset(id, None);
        }
        self.forget_aliases(id);
    }

    pub fn is_dead(&self) -> bool {
        self.state.guard == FALSE
    }

    pub fn assume(&mut self, truth: Term) {
        self.state.guard = self.terms.and(self.state.guard, truth);
    }

    /// Splits off the paths on which `condition` holds.
    pub fn split(&mut self, condition: Term) -> SymbolicState {
        let (guard, rest) =
            (self.terms.and(self.state.guard, condition), self.terms.not(condition));
        self.assume(rest);
        let objects = match guard {
            FALSE => BTreeMap::new(),
            _ if self.is_dead() => std::mem::take(&mut self.state.objects),
            _ => self.state.objects.clone(),
        };
        SymbolicState { guard, objects, epochs: self.state.epochs }
    }

    /// Joins other paths to those of the present state.
    pub fn join(&mut self, other: SymbolicState) {
        let own = std::mem::take(&mut self.state.objects);
        self.state = self.merged(SymbolicState { objects: own, ..self.state }, other);
    }

    pub fn merged(&mut self, a: SymbolicState, b: SymbolicState) -> SymbolicState {
        if a.guard == FALSE || b.guard == FALSE {
            return if a.guard == FALSE { b } else { a };
        }
        let (is_a, mut objects) = (self.terms.tells_apart(a.guard, b.guard), BTreeMap::new());
        for id in BTreeSet::from_iter(a.objects.keys().chain(b.objects.keys()).copied()) {
            let (x, y) = (self.contents(&a, id), self.contents(&b, id));
            let both = if Rc::ptr_eq(&x, &y) { x } else { Rc::new(self.blend(id, is_a, &x, &y)) };
            objects.insert(id, both);
        }
        self.steps += objects.len() as u64 / 16;
        let mut merged_epoch = |a: u32, b: u32| if a == b { a } else { self.epoch() };
        let epochs = Epochs {
            shared: merged_epoch(a.epochs.shared, b.epochs.shared),
            foreign: merged_epoch(a.epochs.foreign, b.epochs.foreign),
        };
        SymbolicState { guard: self.terms.or(a.guard, b.guard), objects, epochs }
    }

    fn blend(
        &mut self,
        id: ObjectId,
        is_a: Term,
        a: &ObjectContents,
        b: &ObjectContents,
    ) -> ObjectContents {
        let backing =
            if a.backing == b.backing { a.backing } else { Backing::Unknown(self.epoch()) };
        let mut both = ObjectContents { backing, cells: BTreeMap::new() };
        let cells =
            a.cells.iter().chain(&b.cells).map(|(at, term)| (*at, self.terms.width(*term) / 8));
        for (at, size) in BTreeSet::from_iter(cells) {
            let [x, y] = [a, b].map(|contents| self.read_in(id, contents, at, size));
            let value = self.terms.choose(is_a, x, y);
            self.write_in(&mut both, at, value);
        }
        both
    }

    /// Flattens nested if-then-else terms into pairs of a condition and a value, if these are few.
    pub fn choices(&mut self, term: Term) -> Option<Vec<(Term, Term)>> {
        let (mut pending, mut found) = (vec![(TRUE, term)], Vec::new());
        while let Some((path, term)) = pending.pop() {
            if let (TermOp::Choose, [condition, a, b]) = self.terms.parts(term) {
                let otherwise = self.terms.not(condition);
                pending.push((self.terms.and(path, otherwise), b));
                pending.push((self.terms.and(path, condition), a));
            } else {
                found.push((path, term));
            }
            if found.len() + pending.len() > MAX_CHOICES {
                return None;
            }
        }
        Some(found)
    }
}
