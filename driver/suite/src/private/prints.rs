//! Fingerprints by which a private thing is known under any name.
//!
//! Things that are used alike are told apart by their neighbours, by colour refinement (Weisfeiler and
//! Leman). A fingerprint holds only what no *rival*, a thing of the same sort and type, has too.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use evocov_model::stable_hash;
use evocov_model::types::Kind;

use super::sites::{self, NamingSite};
use super::things::{ThingKind, Things};

/// A thing's colour takes in all that is up to so many sites away.
const ROUNDS: usize = 4;
/// So many uses are stored. More would lengthen the lines, and with fewer one edit would lose most.
const SAMPLED_USES: usize = 4;
/// The hexadecimal digits of each hash. It is only ever compared with those of a few rivals.
const DIGITS: usize = 6;

/// What the suite stores of a private thing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Fingerprint {
    /// Of its sort and type.
    pub nature: u32,
    /// Of all the code around it. Any edit nearby changes it.
    pub surroundings: Option<u32>,
    /// Each of these alone identifies it: its body, or all the sites that name it.
    pub marks: Vec<u32>,
    /// Some of the sites that name it; or, if only a table does, some of those in its body.
    pub uses: Vec<u32>,
}

/// All that a stored fingerprint may have taken from a thing as it is today.
#[derive(Default)]
pub(super) struct Traits {
    /// One for each round.
    pub colours: Vec<u32>,
    /// Hashes of its contents, with the names of other things as they are.
    pub contents: Vec<u32>,
    pub uses: BTreeSet<u32>,
    /// The sites in its body.
    pub parts: BTreeSet<u32>,
}

pub(super) fn short_hash(text: &str) -> u32 {
    shortened(stable_hash(0, text.as_bytes()))
}

fn shortened(hash: u64) -> u32 {
    ((hash ^ hash >> 24 ^ hash >> 48) & ((1 << (4 * DIGITS)) - 1)) as u32
}

fn combined(seed: u64, parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(seed, |hash, part| stable_hash(hash, &part.to_le_bytes()))
}

/// One for each thing.
pub(super) fn traits(things: &Things) -> Vec<Traits> {
    let sites = sites::all(things);
    let of_thing = |at| Traits { contents: contents(things, at), ..Traits::default() };
    let mut traits = Vec::from_iter((0..things.all.len()).map(of_thing));
    for NamingSite { frame, owner, named, is_telling } in &sites {
        if let Some(owner) = owner
            && *is_telling
        {
            traits[*owner].parts.insert(shortened(*frame));
        }
        for (thing, place) in named.iter().zip(0..).filter(|(thing, _)| Some(**thing) != *owner) {
            traits[*thing].uses.insert(shortened(combined(*frame, [place])));
        }
    }
    let nameless = things.all.iter().map(|thing| things.nature(thing, &mut |_| String::new()));
    let mut colours = Vec::from_iter(nameless.map(|nature| stable_hash(0, nature.as_bytes())));
    for _ in 0..ROUNDS {
        let mut views = vec![Vec::new(); colours.len()];
        for NamingSite { frame, owner, named, .. } in &sites {
            let site = combined(*frame, owner.iter().chain(named).map(|thing| colours[*thing]));
            for (thing, place) in owner.iter().chain(named).zip(0..) {
                views[*thing].push(combined(site, [place]));
            }
        }
        for ((colour, mut view), traits) in colours.iter_mut().zip(views).zip(&mut traits) {
            view.sort_unstable();
            *colour = combined(*colour, view);
            traits.colours.push(shortened(*colour));
        }
    }
    traits
}

fn contents(things: &Things, at: usize) -> Vec<u32> {
    let (thing, types) = (&things.all[at], &things.scope.types);
    let of_enum = |constants: &[(String, i128)]| {
        let others = constants.iter().map(|(name, _)| name).filter(|name| **name != thing.name);
        let values = constants.iter().map(|(_, value)| value);
        [format!("{:?}", Vec::from_iter(values)), format!("{:?}", Vec::from_iter(others))]
    };
    let texts = match (thing.sort, thing.ty.map(|ty| &types[ty].kind)) {
        (ThingKind::Function, _) => {
            let function = things.scope.code.function(&thing.name);
            Vec::from_iter(function.map(|function| function.fingerprint.to_string()))
        }
        (ThingKind::Type, Some(Kind::Record(id))) => {
            let names = types.record(*id).fields.iter().map(|field| &field.name);
            vec![format!("{:?}", Vec::from_iter(names))]
        }
        (ThingKind::Constant, _) => {
            let mut enums = types.enums.iter().map(|enumeration| &enumeration.constants);
            let own = enums.find(|constants| constants.iter().any(|(name, _)| *name == thing.name));
            own.map_or(Vec::new(), |constants| of_enum(constants).into())
        }
        _ => Vec::new(),
    };
    texts.iter().map(|text| short_hash(text)).collect()
}

impl Traits {
    pub fn has_mark(&self, mark: u32) -> bool {
        self.colours.contains(&mark) || self.contents.contains(&mark)
    }

    fn has_site(&self, site: u32) -> bool {
        self.uses.contains(&site) || self.parts.contains(&site)
    }

    pub fn fingerprint(&self, nature: u32, rivals: &[&Traits]) -> Fingerprint {
        let is_own_mark = |mark: &u32| rivals.iter().all(|rival| !rival.has_mark(*mark));
        let is_own_use = |site: &u32| rivals.iter().all(|rival| !rival.has_site(*site));
        let sites = if self.uses.is_empty() { &self.parts } else { &self.uses };
        let nearest_colour = self.colours.iter().copied().find(is_own_mark);
        let contents = self.contents.iter().copied().filter(is_own_mark);
        Fingerprint {
            nature,
            surroundings: self.colours.last().copied().filter(is_own_mark),
            marks: nearest_colour.into_iter().chain(contents).collect(),
            uses: sites.iter().copied().filter(is_own_use).take(SAMPLED_USES).collect(),
        }
    }
}

impl Fingerprint {
    /// How much speaks for a thing being the one that this was taken from. `None` if too little does.
    pub fn likeness(&self, traits: &Traits) -> Option<usize> {
        let (marks, uses) = (self.marks_of(traits), self.uses_of(traits));
        let has_half_the_uses = uses > 0 && 2 * uses >= self.uses.len();
        (marks > 0 || has_half_the_uses).then_some(SAMPLED_USES * marks + uses)
    }

    pub fn marks_of(&self, traits: &Traits) -> usize {
        self.marks.iter().filter(|mark| traits.has_mark(**mark)).count()
    }

    fn uses_of(&self, traits: &Traits) -> usize {
        self.uses.iter().filter(|site| traits.has_site(**site)).count()
    }

    /// Whether it would still find a thing if everything were renamed. Until then it is not replaced,
    /// so that few edits change the suite.
    pub fn still_serves(&self, traits: &Traits, rivals: &[&Traits]) -> bool {
        let has_colour = self.marks.iter().any(|mark| traits.colours.contains(mark));
        (has_colour || 2 * self.uses_of(traits) > self.uses.len())
            && rivals.iter().all(|rival| self.likeness(rival).is_none())
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let hashes = |part: &str| {
            let hash = |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
            part.as_bytes().chunks(DIGITS).map(hash).collect::<Option<Vec<_>>>()
        };
        let mut parts = text.split('.').map(hashes).collect::<Option<Vec<_>>>()?.into_iter();
        Some(Self {
            nature: *parts.next()?.first()?,
            surroundings: parts.next().and_then(|hashes| hashes.first().copied()),
            marks: parts.next().unwrap_or_default(),
            uses: parts.next().unwrap_or_default(),
        })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&[self.nature], self.surroundings.as_slice(), &self.marks, &self.uses];
        let digits =
            |part: &[u32]| String::from_iter(part.iter().map(|hash| format!("{hash:0DIGITS$x}")));
        f.write_str(parts.map(digits).join(".").trim_end_matches('.'))
    }
}

/// The things of each nature, which are each other's rivals.
pub(super) fn by_nature(natures: &[u32]) -> BTreeMap<u32, Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (thing, nature) in natures.iter().enumerate() {
        groups.entry(*nature).or_default().push(thing);
    }
    groups
}
