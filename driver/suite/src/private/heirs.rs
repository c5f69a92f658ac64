//! Finds what has become of each private thing that the suite knows. No spelling is compared, except
//! that a name which is still there counts for its thing.

use std::collections::{BTreeMap, BTreeSet};

use super::prints::{self, Traits, short_hash};
use super::table::StoredThing;
use super::things::{ThingKind, Things};

pub(super) struct Heirs<'a> {
    things: &'a Things<'a>,
    pub stored: Vec<StoredThing>,
    /// For each of those, the thing that it is today. `None` if it is gone or has another type.
    pub heirs: Vec<Option<usize>>,
    /// For each of today's things, its nature with records named as the suite knows them.
    pub natures: Vec<u32>,
    pub traits: Vec<Traits>,
}

impl<'a> Heirs<'a> {
    pub fn find(
        things: &'a Things<'a>,
        stored: Vec<StoredThing>,
        is_compiled_out: &dyn Fn(&str) -> bool,
    ) -> Self {
        let (heirs, traits) = (vec![None; stored.len()], prints::traits(things));
        let mut this = Self { things, stored, heirs, natures: Vec::new(), traits };
        // Types come first, since the natures of all else have their names in them.
        for are_types in [true, false] {
            this.name_natures();
            let is_due = |at: &usize| (this.stored[*at].sort == ThingKind::Type) == are_types;
            let due = Vec::from_iter((0..this.stored.len()).filter(is_due));
            this.assign(&due, Self::same_surroundings);
            this.assign(&due, Self::namesake);
            let is_lost = |at: &usize| {
                let name = &this.stored[*at].name;
                this.heirs[*at].is_none()
                    && !is_compiled_out(name.rsplit(' ').next().unwrap_or(name))
            };
            let lost = Vec::from_iter(due.into_iter().filter(is_lost));
            this.assign(&lost, Self::likest);
        }
        this
    }

    fn name_natures(&mut self) {
        let types = self.pairs().filter(|(old, _)| old.sort == ThingKind::Type);
        let former =
            BTreeMap::from_iter(types.map(|(old, at)| (&*self.things.all[at].name, &*old.name)));
        let mut label = |name: &str| former.get(name).copied().unwrap_or(name).to_owned();
        let natures = self.things.all.iter().map(|thing| self.things.nature(thing, &mut label));
        self.natures = natures.map(|nature| short_hash(&nature)).collect();
    }

    /// Each stored thing that has an heir, with that heir.
    pub fn pairs(&self) -> impl Iterator<Item = (&StoredThing, usize)> {
        self.stored.iter().zip(&self.heirs).filter_map(|(old, heir)| Some((old, (*heir)?)))
    }

    /// Gives heirs to those of the `due` that have none. A thing that two of them choose goes to neither,
    /// unless it has the name of both.
    fn assign(
        &mut self,
        due: &[usize],
        choose: fn(&Self, &StoredThing, &[usize]) -> Option<usize>,
    ) {
        let taken = BTreeSet::from_iter(self.heirs.iter().flatten().copied());
        let mut groups = prints::by_nature(&self.natures);
        groups.values_mut().for_each(|group| group.retain(|thing| !taken.contains(thing)));
        let mut claims = BTreeMap::<usize, Vec<usize>>::new();
        for &at in due.iter().filter(|at| self.heirs[**at].is_none()) {
            let old = &self.stored[at];
            if let Some(heir) =
                groups.get(&old.print.nature).and_then(|free| choose(self, old, free))
            {
                claims.entry(heir).or_default().push(at);
            }
        }
        for (heir, claimants) in claims {
            let is_namesake = |at: &usize| self.stored[*at].name == self.things.all[heir].name;
            if claimants.len() == 1 || claimants.iter().all(is_namesake) {
                claimants.into_iter().for_each(|at| self.heirs[at] = Some(heir));
            }
        }
    }

    /// This counts for more than the name, so that two things may swap names.
    fn same_surroundings(&self, old: &StoredThing, free: &[usize]) -> Option<usize> {
        let wanted = old.print.surroundings?;
        only(free.iter().copied().filter(|at| self.traits[*at].colours.last() == Some(&wanted)))
    }

    /// Fields of records that have no names may be several namesakes.
    fn namesake(&self, old: &StoredThing, free: &[usize]) -> Option<usize> {
        let namesakes = free.iter().copied().filter(|at| self.things.all[*at].name == old.name);
        namesakes.max_by_key(|at| old.print.likeness(&self.traits[*at]))
    }

    fn likest(&self, old: &StoredThing, free: &[usize]) -> Option<usize> {
        let likeness = |at: &usize| old.print.likeness(&self.traits[*at]);
        let best = free.iter().filter_map(likeness).max()?;
        only(free.iter().copied().filter(|at| likeness(at) == Some(best)))
    }
}

/// Between twins nothing is guessed.
fn only(mut candidates: impl Iterator<Item = usize>) -> Option<usize> {
    let first = candidates.next()?;
    if candidates.next().is_none() { Some(first) } else { None }
}
