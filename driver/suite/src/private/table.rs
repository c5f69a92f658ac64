//! The suite's table of the private things that its tests rest on, and how it is kept up to date.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::binding::Bindings;
use evocov_model::case::{Test, UnitSuite};

use super::mentions::{self, Mention, Weight};
use super::prints::{self, Fingerprint, short_hash};
use super::things::{ThingKind, Things};
use crate::fields::held_records;

/// A thing as the suite knows it. Fields of several records may have one name.
#[derive(Clone)]
pub(super) struct StoredThing {
    pub sort: ThingKind,
    pub name: String,
    pub print: Fingerprint,
}

/// An entry that cannot be read counts as missing, and the next `generate` writes it anew.
pub(super) fn read(suite: &UnitSuite) -> Vec<StoredThing> {
    let mut all = Vec::new();
    for (key, prints) in &suite.private_things {
        let Some((word, name)) = key.split_once(' ') else { continue };
        let Some((sort, _)) = ThingKind::WORDS.into_iter().find(|(_, own)| *own == word) else {
            continue;
        };
        for print in prints.split(' ').filter_map(Fingerprint::parse) {
            all.push(StoredThing { sort, name: name.to_owned(), print });
        }
    }
    all
}

fn written(all: Vec<StoredThing>) -> Vec<(String, String)> {
    let mut table = BTreeMap::<_, BTreeSet<_>>::new();
    for StoredThing { sort, name, print } in all {
        table.entry(format!("{} {name}", sort.word())).or_default().insert(print.to_string());
    }
    table.into_iter().map(|(key, prints)| (key, Vec::from_iter(prints).join(" "))).collect()
}

/// Makes the table say what the tests that are not retired rest on today.
pub(super) fn update(things: &Things, suite: &mut UnitSuite) {
    let stored = read(suite);
    let (mut wanted, mut table) = (BTreeSet::new(), Vec::new());
    for test in suite.tests.iter().filter(|test| test.retired.is_none()) {
        let missing = add_named(things, test, &mut wanted);
        // A stale test may fit again, as in another configuration.
        if (Bindings { scope: things.scope, scenario: &test.scenario })
            .check(&test.expected)
            .is_err()
        {
            table.extend(stored.iter().filter(|old| missing.contains(&old.name)).cloned());
        }
    }
    let mut natures = Vec::new();
    for thing in &things.all {
        natures.push(short_hash(&things.nature(thing, &mut str::to_owned)));
    }
    add_labels(things, &mut wanted);
    if !wanted.is_empty() {
        table.extend(entries(things, &natures, &wanted, &stored));
    }
    suite.private_things = written(table);
}

/// Adds the things that a test names, and the private state that it leaves as it is by not naming
/// it. Gives the names that mean nothing private today.
fn add_named(things: &Things, test: &Test, wanted: &mut BTreeSet<usize>) -> BTreeSet<String> {
    let (mut named, mut missing) = (Vec::new(), BTreeSet::new());
    mentions::rewrite(things.scope, &mut test.clone(), &mut |Mention { name, record, weight }| {
        let found = match record {
            Some(record) => things
                .with_members(record)
                .into_iter()
                .find_map(|record| things.fields.get(&(record, name.to_owned()))),
            None => things.by_name.get(name),
        };
        match found {
            Some(_) if weight == Weight::Label && test.scenario.is_public => {}
            Some(thing) => named.push(*thing),
            None if weight == Weight::Firm => _ = missing.insert(name.to_owned()),
            None => {}
        }
        found.map(|_| name.to_owned())
    });
    if named.iter().any(|thing| things.all[*thing].sort == ThingKind::Variable) {
        wanted.extend((0..things.all.len()).filter(|at| is_state(things, *at)));
    }
    if !test.scenario.is_public {
        let held = held_records(things.scope, test);
        let fields = things.fields.iter().filter(|((record, _), _)| held.contains(record));
        wanted.extend(fields.map(|(_, thing)| thing));
    }
    wanted.extend(named);
    missing
}

/// Whether it is a variable that the code can change.
pub(super) fn is_state(things: &Things, at: usize) -> bool {
    let thing = &things.all[at];
    thing.sort == ThingKind::Variable
        && thing.ty.is_some_and(|ty| !things.scope.types.is_read_only(ty))
}

/// A thing's nature has the names of records in it, so their renaming must be followed too.
fn add_labels(things: &Things, wanted: &mut BTreeSet<usize>) {
    for thing in wanted.clone() {
        things.nature(&things.all[thing], &mut |label| {
            wanted.extend(things.by_name.get(label));
            String::new()
        });
    }
}

fn entries(
    things: &Things,
    natures: &[u32],
    wanted: &BTreeSet<usize>,
    stored: &[StoredThing],
) -> Vec<StoredThing> {
    let (traits, mut entries) = (prints::traits(things), Vec::new());
    for (nature, group) in prints::by_nature(natures) {
        if !group.iter().any(|at| wanted.contains(at)) {
            continue;
        }
        for &at in &group {
            let (sort, name) = (things.all[at].sort, things.all[at].name.clone());
            let bare = Fingerprint { nature, ..Fingerprint::default() };
            let print = match (sort, wanted.contains(&at)) {
                // Any of these would do as well as the one that a test names.
                (ThingKind::Fake | ThingKind::Constant, false) => continue,
                // A rival is listed so that it is never taken for the new name of another.
                (ThingKind::Fake, true) | (_, false) => bare,
                _ => {
                    let others = group.iter().filter(|other| **other != at);
                    let rivals = Vec::from_iter(others.map(|other| &traits[*other]));
                    let mut own = stored.iter().filter(|old| old.sort == sort && old.name == name);
                    let serving = own.find(|StoredThing { print, .. }| {
                        print.nature == nature && print.still_serves(&traits[at], &rivals)
                    });
                    serving.map_or_else(
                        || traits[at].fingerprint(nature, &rivals),
                        |old| old.print.clone(),
                    )
                }
            };
            entries.push(StoredThing { sort, name, print });
        }
    }
    entries
}
