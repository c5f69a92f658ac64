//! Gives one test today's private names, and says if something private that it rests on is gone.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use evocov_model::case::{Call, Scenario, Test, replace_names};
use evocov_model::reach::{self, Reach};
use evocov_model::types::RecordId;

use super::heirs::Heirs;
use super::mentions::{self, Mention, Weight};
use super::table::{StoredThing, is_state};
use super::things::{ThingKind, Things};

pub(super) struct Follower<'a> {
    things: &'a Things<'a>,
    heirs: Heirs<'a>,
    /// The places in `Heirs::stored` of each name.
    places: BTreeMap<String, Vec<usize>>,
    /// Those of today's things that the suite knows.
    known: BTreeSet<usize>,
    is_compiled_out: &'a dyn Fn(&str) -> bool,
    reaches: OnceCell<Vec<Reach>>,
}

/// What a name in a test stands for today.
enum Today<'a> {
    /// The suite does not know it as private.
    Unknown,
    Called(&'a str),
    Lost(ThingKind),
}

impl<'a> Follower<'a> {
    pub fn new(
        things: &'a Things<'a>,
        stored: Vec<StoredThing>,
        is_compiled_out: &'a dyn Fn(&str) -> bool,
    ) -> Self {
        let heirs = Heirs::find(things, stored, is_compiled_out);
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (at, old) in heirs.stored.iter().enumerate() {
            places.entry(old.name.clone()).or_default().push(at);
        }
        let known = heirs.pairs().map(|(_, heir)| heir).collect();
        Self { things, heirs, places, known, is_compiled_out, reaches: OnceCell::new() }
    }

    /// Renames what is in a test, and gives the reason to retire it if there is one.
    pub fn follow(&self, test: &mut Test) -> Option<String> {
        let (scope, old) = (self.things.scope, test.clone());
        let (mut lost, mut in_ports, fakes) = (Vec::new(), Vec::new(), self.fakes_for(test));
        mentions::rewrite(scope, test, &mut |mention| match self.today(&mention) {
            _ if fakes.contains_key(mention.name) => Some(fakes[mention.name].to_owned()),
            Today::Called(name) => Some(name.to_owned()),
            Today::Lost(sort) => {
                match mention.weight {
                    Weight::Firm => lost.push((sort, mention.name.to_owned())),
                    Weight::InPort => in_ports.push((sort, mention.name.to_owned())),
                    Weight::Label => {}
                }
                None
            }
            Today::Unknown => None,
        });
        if test.function != old.function || test.called() != old.called() {
            self.keep_labels(&old, test);
        }
        if self.lost_stubs(test).next().is_some() {
            lost.extend(in_ports);
        }
        let calls = test.scenario.all_calls_mut();
        let misfits = Vec::from_iter(calls.filter_map(|call| self.fit_arguments(call)));
        if lost
            .iter()
            .any(|(_, name)| (self.is_compiled_out)(name.rsplit(' ').next().unwrap_or(name)))
        {
            return None;
        }
        let loss = lost.first().map(|(sort, name)| match self.things.by_name.get(name) {
            Some(_) if *sort != ThingKind::Field => {
                format!("the {} `{name}` has another type", sort.word())
            }
            _ => format!("the {} `{name}` is gone, or has changed", sort.word()),
        });
        loss.or(misfits.into_iter().next())
            .or_else(|| self.unscriptable(test))
            .or_else(|| self.new_state(&test.scenario))
    }

    /// For inputs that are only run again, and are dropped if they no longer fit.
    pub fn follow_inputs(&self, scenario: &mut Scenario) {
        mentions::rewrite_inputs(self.things.scope, scenario, &mut |mention| {
            if let Today::Called(name) = self.today(&mention) {
                Some(name.to_owned())
            } else {
                None
            }
        });
    }

    /// Today's name of a function or a type, or of a field of this record.
    pub fn new_name(&self, name: &str, record: Option<RecordId>) -> String {
        match self.today(&Mention { name, record, weight: Weight::Label }) {
            Today::Called(new) => new.to_owned(),
            _ => name.to_owned(),
        }
    }

    fn today(&self, Mention { name, record, weight }: &Mention) -> Today<'_> {
        let (things, exposure) = (self.things, &self.things.scope.code.exposure);
        let places = self.places.get(*name).into_iter().flatten().copied();
        let is_field = |at: &usize| self.heirs.stored[*at].sort == ThingKind::Field;
        let places =
            places.filter(|at| *weight == Weight::InPort || is_field(at) == record.is_some());
        let Some(first) = places.clone().next() else { return Today::Unknown };
        // A test means whatever value the name has.
        let same_name = things.by_name.get(*name).map(|at| &things.all[*at]);
        if let Some(constant) = same_name.filter(|thing| thing.sort == ThingKind::Constant)
            && self.heirs.stored[first].sort == ThingKind::Constant
        {
            return Today::Called(&constant.name);
        }
        let records = record.map(|record| things.with_members(record));
        let is_here = |heir: &usize| match (&records, things.all[*heir].record) {
            (Some(records), Some(own)) => records.contains(&own),
            _ => true,
        };
        let is_public = match record {
            Some(record) => !things.records.contains_key(record),
            None => [&exposure.functions, &exposure.globals, &exposure.names]
                .iter()
                .any(|names| names.contains(*name)),
        };
        match places.filter_map(|at| self.heirs.heirs[at]).find(is_here) {
            Some(heir) => Today::Called(&things.all[heir].name),
            None if is_public => Today::Unknown,
            None => Today::Lost(self.heirs.stored[first].sort),
        }
    }

    /// A fake does only what the test says, so any other of its type can stand for one that is gone.
    /// The one that is named after the same thing reads best.
    fn fakes_for(&self, test: &Test) -> BTreeMap<String, &str> {
        let mut lost = self.heirs.stored.iter().zip(&self.heirs.heirs);
        let mut chosen = BTreeMap::new();
        if !lost.any(|(old, heir)| old.sort == ThingKind::Fake && heir.is_none()) {
            return chosen;
        }
        let mut named = BTreeSet::new();
        mentions::rewrite(self.things.scope, &mut test.clone(), &mut |mention| {
            named.insert(mention.name.to_owned());
            None
        });
        let mut taken = named.clone();
        for (old, heir) in self.heirs.stored.iter().zip(&self.heirs.heirs) {
            if old.sort != ThingKind::Fake || heir.is_some() || !named.contains(&old.name) {
                continue;
            }
            let site = old.name.strip_prefix("fake_").unwrap_or_default();
            let heirs = self.heirs.pairs().filter(|(stored, _)| stored.name == site);
            let best =
                Vec::from_iter(heirs.map(|(_, at)| format!("fake_{}", self.things.all[at].name)));
            let free = self.things.all.iter().enumerate().filter(|(at, thing)| {
                self.heirs.natures[*at] == old.print.nature && !taken.contains(&thing.name)
            });
            let rank = |at: usize, name: &String| (!best.contains(name), self.known.contains(&at));
            if let Some((_, fake)) = free.min_by_key(|(at, thing)| rank(*at, &thing.name)) {
                taken.insert(fake.name.clone());
                chosen.insert(old.name.clone(), fake.name.as_str());
            }
        }
        chosen
    }

    /// The test keeps its name, and must not be taken for one that the user has named.
    fn keep_labels(&self, old: &Test, test: &mut Test) {
        let names = [old.function.as_str(), old.called()];
        if test.named_after.is_empty() {
            let origin = names.into_iter().find(|name| old.name.starts_with(name));
            test.named_after = origin.unwrap_or_default().to_owned();
        }
        if replace_names(&old.covers, |name| self.new_name(name, None))
            == format!("{} is called", test.function)
        {
            test.covers = format!("{} is called", test.function);
        }
    }

    /// Gives the arguments of a private function the names of its parameters, or says why they do not fit.
    fn fit_arguments(&self, call: &mut Call) -> Option<String> {
        let at = *self.things.by_name.get(&call.function)?;
        let (_, callable) = self.things.scope.callable(&call.function)?;
        let names =
            Vec::from_iter(callable.declared().iter().map(|(parameter, _)| &parameter.name));
        let mut given = call.arguments.iter().map(|(name, _)| name).zip(&names);
        let has_moved = given.any(|(name, own)| name != *own && names.contains(&name));
        let is_same_code = self
            .heirs
            .pairs()
            .any(|(old, heir)| heir == at && old.print.marks_of(&self.heirs.traits[at]) > 0);
        if callable.bind(call).is_none() || (has_moved && !is_same_code) {
            return Some(format!("the function `{}` has other parameters", call.function));
        }
        if self.known.contains(&at) {
            call.arguments.iter_mut().zip(names).for_each(|((name, _), own)| name.clone_from(own));
        }
        None
    }

    fn lost_stubs<'t>(&self, test: &'t Test) -> impl Iterator<Item = &'t String> {
        let scripted = test.scenario.scripts.iter().map(|script| &script.stub);
        let counted = test.expected.stub_counts.iter().map(|(stub, _)| stub);
        scripted.chain(counted).filter(|stub| self.things.scope.stub(stub).is_none())
    }

    /// Which of the project's own functions a unit calls is a private matter too.
    fn unscriptable(&self, test: &Test) -> Option<String> {
        let scope = self.things.scope;
        let is_real = |name: &&String| scope.units.iter().any(|code| code.function(name).is_some());
        let name = self.lost_stubs(test).find(is_real)?;
        let is_for_good = !(self.is_compiled_out)(name);
        is_for_good
            .then(|| format!("`{name}`, which it stands in for, is no longer called from here"))
    }

    /// A test that sets private variables leaves a new one at its first value, which may contradict them.
    fn new_state(&self, scenario: &Scenario) -> Option<String> {
        let (things, scope) = (self.things, self.things.scope);
        let sets = scenario.calls.iter().flat_map(|call| &call.sets);
        let mut set = scenario.assignments.iter().chain(sets).map(|(path, _)| &path.root);
        let is_own = |name: &String| scenario.objects.iter().any(|object| object.name == *name);
        let is_known =
            |name: &String| things.by_name.get(name).is_some_and(|at| self.known.contains(at));
        if !set.any(|name| is_known(name) && !is_own(name)) {
            return None;
        }
        let new =
            (0..things.all.len()).filter(|at| is_state(things, *at) && !self.known.contains(at));
        let mut new = new.map(|at| &things.all[at].name);
        let name = new.find(|name| {
            let reaches = self.reaches.get_or_init(|| reach::reaches(scope.code));
            let called = scenario.calls.iter().filter_map(|call| scope.callable(&call.function));
            called.filter_map(|(at, _)| reaches.get(at)).any(|reach| reach.globals.contains(*name))
        })?;
        Some(format!("it was recorded before the variable `{name}` was added"))
    }
}
