//! Decides what each symbol of the code under test is linked to, and writes the stubs.
//!
//! The search's worker and the emitted tests are linked by the same plan, so that a test behaves
//! as its recording did.

mod callbacks;
mod conduct;
mod confinement;
mod elf;
mod erase;
mod file_streams;
mod further;
mod library;
mod log;
mod miscalled;
mod objects;
mod prebuilt;
mod signals;
mod stubs;
mod usage;
mod wrappers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evocov_cache::Cache;
use evocov_frontend::Parsed;
use evocov_model::case::Scenario;
use evocov_model::code::{Code, SUBJECT_MAIN};
use evocov_model::ids::UnitId;
use evocov_model::language::LanguageFacts;
use evocov_model::linkage::{FURTHER_OUTPUTS, Linkage, UnitRoles};
use evocov_model::rules::Rules;
use evocov_model::scope::Scope;
use evocov_project::Unit;
use serde::Serialize;

pub use confinement::Confinement;
pub use elf::rename_symbols;
pub use file_streams::make_file_streams;
pub use library::CLibrary;
pub use objects::cached_object;
pub use prebuilt::Prebuilt;
pub use stubs::va_list_wrapper;

/// As a compiler reads them from a file. They keep imports to those in the source, and make
/// threads' variables and the date what they are in the search.
const TEST_FLAGS: &str = "-fno-lto
-U_FORTIFY_SOURCE
-D__NO_INLINE__
-D__thread=
-D_Thread_local=
-Wno-builtin-macro-redefined";

/// All the units that could be read, and how they fit together.
pub struct Subject<'a> {
    pub root: &'a Path,
    pub units: Vec<&'a Unit>,
    /// One for each unit.
    pub parsed: Vec<&'a Parsed>,
    /// The model in each of those.
    pub codes: Vec<&'a Code>,
    pub cache: &'a Cache,
    pub rules: &'a Rules,
    pub linkage: Linkage,
    pub library: CLibrary,
    pub prebuilt: &'a Prebuilt,
    /// The channels of each link-time stub, by name: its result, then one for each parameter.
    channels: BTreeMap<String, std::ops::Range<u32>>,
}

/// Who will run the linked code.
#[derive(Clone, PartialEq, Eq)]
pub enum Purpose {
    Search,
    /// Tests that are not known yet.
    NewTests,
    /// Tests that script these functions. Calls to others need no seam.
    Tests(BTreeSet<String>),
}

impl Purpose {
    pub fn of<'a>(tests: impl Iterator<Item = &'a Scenario>) -> Self {
        Purpose::Tests(
            tests
                .flat_map(|scenario| &scenario.scripts)
                .map(|script| script.stub.clone())
                .collect(),
        )
    }

    fn wants_seam(&self, name: &str) -> bool {
        if let Purpose::Tests(scripted) = self { scripted.contains(name) } else { true }
    }
}

impl<'a> Subject<'a> {
    pub fn new(
        root: &'a Path,
        units: Vec<&'a Unit>,
        parsed: Vec<&'a Parsed>,
        cache: &'a Cache,
        rules: &'a Rules,
        prebuilt: &'a Prebuilt,
    ) -> Self {
        let codes = Vec::from_iter(parsed.iter().map(|parsed| &parsed.code));
        let mut library = CLibrary::new(&units, &codes, rules);
        library.add_models_of(prebuilt.imports.iter().map(String::as_str));
        let is_provided = |symbol: &str| {
            library.provides(symbol)
                || prebuilt.entries.contains(symbol)
                || symbol.starts_with("evocov_")
        };
        let those = |has_role: fn(&Unit) -> bool| {
            UnitId::all(units.len()).filter(|unit| has_role(units[*unit])).collect()
        };
        let roles = UnitRoles {
            stand_ins: those(|unit| unit.is_stand_in),
            excluded: those(|unit| unit.is_excluded),
        };
        let linkage = Linkage::new(&codes, is_provided, rules, &roles);
        let (mut channels, mut next) = (BTreeMap::new(), 0);
        for (user, name) in linkage.stubs.values().chain(linkage.seams.values()) {
            let signature = codes[*user].signature(&codes[*user].declared[name]);
            let further = if signature.variadic { FURTHER_OUTPUTS } else { 0 };
            let count = (1 + signature.parameters.len() + further) as u32;
            next = channels.entry(name.clone()).or_insert(next..next + count).end.max(next);
        }
        channels.extend(
            linkage
                .ports
                .values()
                .zip(next..)
                .map(|((_, name), channel)| (name.clone(), channel..channel + 1)),
        );
        Self { root, units, parsed, codes, cache, rules, linkage, library, prebuilt, channels }
    }

    /// The flags that give our own C the units' sizes and calling convention, with a compiler for x86.
    pub fn model_flags(&self) -> Vec<String> {
        const FLAGS: [&str; 5] =
            ["-m32", "-msse2", "-mfpmath=sse", "-malign-double", "-mlong-double-64"];
        let all = self.units.iter().take(1).flat_map(|unit| &unit.flags);
        all.filter(|flag| FLAGS.contains(&flag.as_str())).cloned().collect()
    }

    /// Text that depends on all the units. Each step of a build needs the same, so it is cached.
    pub fn remembered(&self, name: &impl Serialize, make: impl FnOnce() -> String) -> String {
        let units = Vec::from_iter(self.parsed.iter().map(|parsed| parsed.key));
        // Stored tests may keep a companion that the sources alone would not give.
        let closures = UnitId::all(units.len()).map(|unit| self.linkage.closure(unit));
        let mut entry =
            self.cache.entry(&("text", &units, Vec::from_iter(closures), self.key(), name));
        entry.value().unwrap_or_else(|| {
            let text = make();
            entry.store(&text);
            text
        })
    }

    /// Of what the settings add to the units.
    pub fn key(&self) -> impl Serialize + use<> {
        let special = self.units.iter().filter(|unit| unit.is_stand_in || unit.is_excluded);
        let special = Vec::from_iter(special.map(|unit| (unit.name.clone(), unit.is_stand_in)));
        (self.rules.fingerprint(), special, self.prebuilt.keys.clone())
    }

    /// Whether a fact holds for the language of some unit.
    pub fn any_language(&self, has: impl Fn(&LanguageFacts) -> bool) -> bool {
        self.units.iter().any(|unit| has(unit.language.facts()))
    }

    pub fn scope(&self, unit: UnitId) -> Scope<'a> {
        Scope::new(&self.codes, &self.linkage, self.rules, unit)
    }

    /// The channels of each of the scope's stubs.
    pub fn channels(&self, scope: &Scope) -> Vec<std::ops::Range<u32>> {
        let mut next = self.channels.values().map(|range| range.end).max().unwrap_or(0);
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
    pub fn files(&self, purpose: &Purpose) -> Vec<(&'static str, String)> {
        // A compiler that knows a function may call another in its place, or none.
        let hidden = self.library.modelled().chain(self.linkage.stubs.keys().map(String::as_str));
        let flags = TEST_FLAGS
            .lines()
            .map(String::from)
            .chain(Parsed::FIXED_TIME.map(|flag| format!("'{flag}'")))
            .chain([format!("-Dmain={SUBJECT_MAIN}")])
            .chain(self.rules.tolerating_flags())
            .chain(hidden.map(|name| format!("-fno-builtin-{name}")));
        let scripted = if let Purpose::Tests(names) = purpose { Some(names) } else { None };
        let mut files = vec![
            ("flags.txt", flags.map(|flag| flag + "\n").collect()),
            (
                "stubs.c",
                self.remembered(&("stubs", scripted, *purpose == Purpose::Search), || {
                    stubs::file(self, purpose)
                }),
            ),
        ];
        files.extend(Confinement::new(self, purpose).files());
        files.extend(self.library.files(&self.codes, purpose));
        if self.any_language(|facts| facts.has_mangled_names) {
            files.extend(Confinement::cxx_files());
            let fixed = evocov_support::CXX_ENVIRONMENT.iter();
            files.extend(fixed.map(|(name, text)| (*name, (*text).to_owned())));
        }
        files.extend(
            evocov_support::ENVIRONMENT.iter().map(|(name, text)| (*name, (*text).to_owned())),
        );
        files
    }
}
