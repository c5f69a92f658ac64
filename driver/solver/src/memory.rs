//! The program's memory: objects, and what each holds on the ways that lead to one place.
//!
//! A pointer keeps the object that it was made from. Any other is *foreign*: it stands for an
//! object of its own, which may overlap every object that is not private.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use crate::seed::Seed;
use crate::term::{FALSE, ObjectId, Op, Sort, TRUE, Term, Terms};

/// The widest scalar, in bytes.
const WIDEST: i64 = 16;
/// An access at an unknown offset is followed if it can be at no more places than this.
const MOST_PLACES: u64 = 320;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Nothing can point to it.
    Private,
    /// Nothing can change it.
    Constant,
    Shared,
    Foreign,
}

pub struct Object {
    pub base: Term,
    pub size: Option<u64>,
    pub sharing: Sharing,
    /// What it holds in a state that says nothing of it. `None` if that is unknown.
    initial: Option<Rc<Contents>>,
}

/// What the bytes are that have not been written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Zero,
    /// Those of the seed, from this address on.
    Seed(u32),
    /// Unknown, but the same wherever this number is.
    Unknown(u32),
}

#[derive(Clone)]
struct Contents {
    origin: Origin,
    /// By offset. None overlaps another.
    cells: BTreeMap<i64, Term>,
}

#[derive(Clone)]
pub struct State {
    /// Holds for the inputs that come this way. No two states that are merged share an input.
    pub guard: Term,
    objects: BTreeMap<ObjectId, Rc<Contents>>,
    /// The origins of the shared and of the foreign objects that are not listed.
    epochs: [u32; 2],
}

pub struct Memory<'a> {
    pub terms: Terms,
    pub objects: Vec<Object>,
    pub state: State,
    pub seed: Option<Seed<'a>>,
    unknowns: HashMap<(ObjectId, u32, Term, u32), Term>,
    last_epoch: u32,
    /// What has been done so far, in accesses.
    pub steps: u64,
}

impl State {
    pub fn start() -> Self {
        Self { guard: TRUE, objects: BTreeMap::new(), epochs: [0; 2] }
    }
}

impl<'a> Memory<'a> {
    pub fn new(seed: Option<Seed<'a>>) -> Self {
        let (objects, unknowns, state) = (Vec::new(), HashMap::new(), State::start());
        Self { terms: Terms::new(), objects, state, seed, unknowns, last_epoch: 0, steps: 0 }
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }

    pub fn add(
        &mut self,
        base: Term,
        size: Option<u64>,
        sharing: Sharing,
        origin: Option<Origin>,
    ) -> ObjectId {
        let initial = origin.map(|origin| Rc::new(Contents { origin, cells: BTreeMap::new() }));
        self.objects.push(Object { base, size, sharing, initial });
        ObjectId(self.objects.len() as u32 - 1)
    }

    /// Makes what an object holds now the contents that it starts with on every way.
    pub fn settle(&mut self, id: ObjectId, sharing: Sharing) {
        self.objects[id.0 as usize].initial = self.state.objects.remove(&id);
        self.objects[id.0 as usize].sharing = sharing;
    }

    fn epoch(&mut self) -> u32 {
        self.last_epoch += 1;
        self.last_epoch
    }

    fn contents(&self, state: &State, id: ObjectId) -> Rc<Contents> {
        let object = self.object(id);
        state.objects.get(&id).or(object.initial.as_ref()).cloned().unwrap_or_else(|| {
            let epoch = match object.sharing {
                Sharing::Shared => state.epochs[0],
                Sharing::Foreign => state.epochs[1],
                _ => 0,
            };
            Rc::new(Contents { origin: Origin::Unknown(epoch), cells: BTreeMap::new() })
        })
    }

    /// Starts an object anew; with no origin, as unknown.
    pub fn reset(&mut self, id: ObjectId, origin: Option<Origin>) {
        let origin = origin.unwrap_or_else(|| Origin::Unknown(self.epoch()));
        self.state.objects.insert(id, Rc::new(Contents { origin, cells: BTreeMap::new() }));
    }

    /// For an object whose life has ended.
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
        for (kind, own) in [Sharing::Shared, Sharing::Foreign].iter().zip(&mut self.state.epochs) {
            *own = if kinds.contains(kind) { epoch } else { *own };
        }
        self.last_epoch = epoch;
    }

    /// Forgets what may overlap an object that has been written.
    pub fn forget_aliases(&mut self, id: ObjectId) {
        match self.object(id).sharing {
            Sharing::Shared => self.forget(&[Sharing::Foreign], None),
            Sharing::Foreign => self.forget(&[Sharing::Shared, Sharing::Foreign], Some(id)),
            _ => {}
        }
    }

    fn unknown_at(&mut self, id: ObjectId, epoch: u32, offset: Term, size: u32) -> Term {
        let entry = self.unknowns.entry((id, epoch, offset, size));
        *entry.or_insert_with(|| self.terms.unknown(Sort::Bits(8 * size)))
    }

    fn unwritten(&mut self, id: ObjectId, origin: Origin, offset: i64, size: u32) -> Term {
        match (origin, &mut self.seed) {
            (Origin::Seed(start), Some(seed)) => {
                seed.read(&mut self.terms, start.wrapping_add(offset as u32), size)
            }
            (Origin::Unknown(epoch), _) => {
                let offset = self.terms.constant(offset as u128, 64);
                self.unknown_at(id, epoch, offset, size)
            }
            _ => self.terms.constant(0, 8 * size),
        }
    }

    /// The cells that overlap some bytes, each with its end.
    fn overlapping(&self, contents: &Contents, offset: i64, end: i64) -> Vec<(i64, i64, Term)> {
        let near = contents.cells.range(offset - WIDEST..end);
        let cells =
            near.map(|(at, term)| (*at, at + i64::from(self.terms.width(*term) / 8), *term));
        cells.filter(|cell| cell.1 > offset).collect()
    }

    /// The bytes `from` to `to` of a cell that starts `at`.
    fn slice(&mut self, cell: Term, at: i64, from: i64, to: i64) -> Term {
        let bits = self.terms.as_bits(cell);
        self.terms.extract(bits, 8 * (from - at) as u32, 8 * (to - from) as u32)
    }

    fn read_in(&mut self, id: ObjectId, contents: &Contents, offset: i64, size: u32) -> Term {
        self.steps += 1;
        let end = offset + i64::from(size);
        let (mut parts, mut done) = (Vec::new(), offset);
        for (at, cell_end, cell) in self.overlapping(contents, offset, end) {
            if (at, cell_end) == (offset, end) {
                return cell;
            }
            if done < at {
                parts.push(self.unwritten(id, contents.origin, done, (at - done) as u32));
            }
            done = cell_end.min(end);
            parts.push(self.slice(cell, at, at.max(offset), done));
        }
        if done < end {
            parts.push(self.unwritten(id, contents.origin, done, (end - done) as u32));
        }
        let whole = parts.into_iter().reduce(|low, high| self.terms.concat(high, low));
        whole.expect("a read has a byte")
    }

    fn write_in(&mut self, contents: &mut Contents, offset: i64, value: Term) {
        self.steps += 1;
        let end = offset + i64::from(self.terms.width(value) / 8);
        for (at, cell_end, cell) in self.overlapping(contents, offset, end) {
            contents.cells.remove(&at);
            for (from, to) in
                [(at, offset), (end, cell_end)].into_iter().filter(|rest| rest.0 < rest.1)
            {
                contents.cells.insert(from, self.slice(cell, at, from, to));
            }
        }
        contents.cells.insert(offset, value);
    }

    /// Where an access may be, each place with the condition for it. `None` if those are too many.
    fn places(&mut self, id: ObjectId, offset: Term, size: u32) -> Option<Vec<(Term, i64)>> {
        if let Some(offset) = self.terms.signed_value(offset) {
            return i32::try_from(offset).ok().map(|offset| vec![(TRUE, offset.into())]);
        }
        let (known, first) = self.terms.low_bits(offset);
        let (last, step) = (self.object(id).size?.checked_sub(size.into())?, 1 << known.min(20));
        let all = (first as u64 % step..=last).step_by(step as usize);
        let place = |at: u64| {
            let constant = self.terms.constant(at.into(), self.terms.width(offset));
            (self.terms.equal(offset, constant), at as i64)
        };
        (last / step < MOST_PLACES).then(|| all.map(place).collect())
    }

    /// Bits, or a float if that is what was stored.
    pub fn read(&mut self, id: ObjectId, offset: Term, size: u32) -> Term {
        let contents = self.contents(&self.state, id);
        let mut value = match contents.origin {
            Origin::Unknown(epoch)
                if contents.cells.is_empty() && self.terms.value(offset).is_none() =>
            {
                return self.unknown_at(id, epoch, offset, size);
            }
            _ => None,
        };
        for (is_there, at) in self.places(id, offset, size).unwrap_or_default() {
            let there = self.read_in(id, &contents, at, size);
            // With a seed, a run that goes outside has been ruled out.
            let elsewhere = match value {
                None if is_there == TRUE || self.seed.is_some() => there,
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

    /// Splits off the ways on which `condition` holds.
    pub fn split(&mut self, condition: Term) -> State {
        let (guard, rest) =
            (self.terms.and(self.state.guard, condition), self.terms.not(condition));
        self.assume(rest);
        let objects = match guard {
            FALSE => BTreeMap::new(),
            _ if self.is_dead() => std::mem::take(&mut self.state.objects),
            _ => self.state.objects.clone(),
        };
        State { guard, objects, epochs: self.state.epochs }
    }

    /// Joins other ways to those of the present state.
    pub fn join(&mut self, other: State) {
        let own = std::mem::take(&mut self.state.objects);
        self.state = self.merged(State { objects: own, ..self.state }, other);
    }

    pub fn merged(&mut self, a: State, b: State) -> State {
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
        let epochs =
            [0, 1].map(|at| if a.epochs[at] == b.epochs[at] { a.epochs[at] } else { self.epoch() });
        State { guard: self.terms.or(a.guard, b.guard), objects, epochs }
    }

    fn blend(&mut self, id: ObjectId, is_a: Term, a: &Contents, b: &Contents) -> Contents {
        let origin = if a.origin == b.origin { a.origin } else { Origin::Unknown(self.epoch()) };
        let mut both = Contents { origin, cells: BTreeMap::new() };
        let cells =
            a.cells.iter().chain(&b.cells).map(|(at, term)| (*at, self.terms.width(*term) / 8));
        for (at, size) in BTreeSet::from_iter(cells) {
            let [x, y] = [a, b].map(|contents| self.read_in(id, contents, at, size));
            let value = self.terms.choose(is_a, x, y);
            self.write_in(&mut both, at, value);
        }
        both
    }

    /// The ways in which a term chooses among others, if they are few.
    pub fn choices(&mut self, term: Term) -> Option<Vec<(Term, Term)>> {
        const MOST_CHOICES: usize = 24;
        let (mut pending, mut found) = (vec![(TRUE, term)], Vec::new());
        while let Some((way, term)) = pending.pop() {
            if let (Op::Choose, [condition, a, b]) = self.terms.parts(term) {
                let otherwise = self.terms.not(condition);
                pending.push((self.terms.and(way, otherwise), b));
                pending.push((self.terms.and(way, condition), a));
            } else {
                found.push((way, term));
            }
            if found.len() + pending.len() > MOST_CHOICES {
                return None;
            }
        }
        Some(found)
    }
}
