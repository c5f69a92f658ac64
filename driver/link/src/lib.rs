//! Decides what each symbol of the code under test is linked to, and writes the stubs.
//!
//! The search's worker and the emitted tests are linked by the same plan, so that a test behaves
//! as its recording did.

mod erase;
mod stubs;
pub mod tool;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evocov_model::code::{Code, SUBJECT_MAIN};
use evocov_model::linkage::Linkage;
use evocov_model::scope::Scope;
use evocov_project::Unit;
use evocov_support::Imports;

/// All the units that could be read, and how they fit together.
pub struct Subject<'a> {
    pub root: &'a Path,
    pub units: Vec<&'a Unit>,
    /// One for each unit.
    pub codes: Vec<&'a Code>,
    pub linkage: Linkage,
    /// The channels of each link-time stub, by name: its result, then one for each parameter.
    channels: BTreeMap<String, std::ops::Range<u32>>,
}

/// Who will run the linked code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Search,
    Tests,
}

impl<'a> Subject<'a> {
    pub fn new(root: &'a Path, units: Vec<&'a Unit>, codes: Vec<&'a Code>) -> Self {
        let lists = [Imports::Pure, Imports::Checked, Imports::Modelled];
        let provided: BTreeSet<_> = lists.into_iter().flat_map(Imports::words).collect();
        let linkage = Linkage::new(&codes, |symbol| provided.contains(symbol));
        let (mut channels, mut next) = (BTreeMap::new(), 0);
        for (user, name) in linkage.stubs.values() {
            let count = 1 + codes[*user].declared[name].parameters.len() as u32;
            next = channels.entry(name.clone()).or_insert(next..next + count).end.max(next);
        }
        Self { root, units, codes, linkage, channels }
    }

    pub fn scope(&self, unit: usize) -> Scope<'a> {
        Scope::new(&self.codes, &self.linkage, unit)
    }

    /// The channels of each of the scope's stubs.
    pub fn channels(&self, scope: &Scope) -> Vec<std::ops::Range<u32>> {
        let mut next = self.channels.values().map(|it| it.end).max().unwrap_or(0);
        let channels = scope.stubs.iter().map(|stub| match (&stub.signature, stub.fake) {
            (Some(signature), Some(_)) => {
                let first = next;
                next += 1 + signature.parameters.len() as u32;
                first..next
            }
            _ => self.channels[&stub.name].clone(),
        });
        channels.collect()
    }

    /// The definition of one of the scope's fakes, for the file that includes the unit.
    pub fn fake(&self, scope: &Scope, stub: usize) -> String {
        stubs::fake(scope, &scope.stubs[stub], self.channels(scope)[stub].start)
    }

    /// The files that `confine.sh` and the linker need, by name: the environment, the stubs, and
    /// the lists of what is renamed and what may stay.
    pub fn files(&self, purpose: Purpose) -> Vec<(&'static str, String)> {
        let redirects = self.redirects(purpose);
        let real = Imports::Pure.words().chain(Imports::Checked.words());
        let allowed =
            real.filter(|name| !redirects.contains_key(name)).chain(Imports::Runtime.words());
        // A compiler that knows a function may call another in its place, or none.
        let hidden = Imports::Modelled.words().chain(self.linkage.stubs.keys().map(String::as_str));
        let flags =
            ["-fno-lto", "-U_FORTIFY_SOURCE", "-D__NO_INLINE__", "-fno-common"].map(String::from);
        let flags = flags.into_iter().chain([format!("-Dmain={SUBJECT_MAIN}")]);
        let flags = flags.chain(hidden.map(|name| format!("-fno-builtin-{name}")));
        let mut files = vec![
            ("allowed.txt", allowed.map(|name| format!("{name}\n")).collect()),
            ("flags.txt", flags.map(|flag| flag + "\n").collect()),
            (
                "redirects.txt",
                redirects.iter().map(|(from, to)| format!("{from} {to}{from}\n")).collect(),
            ),
            ("stubs.c", stubs::file(self)),
        ];
        files.extend(
            evocov_support::ENVIRONMENT.iter().map(|(name, text)| (*name, (*text).to_owned())),
        );
        files
    }

    /// The prefix that each symbol gets. The project's own are renamed too, or its `read` or
    /// `malloc` would replace the C library's in our code.
    fn redirects(&self, purpose: Purpose) -> BTreeMap<&str, &'static str> {
        let checked = Imports::Checked.words().filter(|_| purpose == Purpose::Search);
        let missing = self.linkage.stubs.keys().chain(self.linkage.storage.keys());
        let defined = self.linkage.definers.keys().filter(|symbol| *symbol != SUBJECT_MAIN);
        let mut redirects: BTreeMap<_, _> = checked.map(|name| (name, "evocov_checked_")).collect();
        redirects.extend(Imports::Modelled.words().map(|name| (name, "evocov_libc_")));
        redirects.extend(missing.map(|symbol| (symbol.as_str(), "evocov_stub_of_")));
        redirects.extend(defined.map(|symbol| (symbol.as_str(), "evocov_subject_")));
        redirects
    }
}
