//! What the user knows about the code, as `evocov.toml` has it. Each unit makes `Constraints` of it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::grammar::Grammar;
use crate::specs::Specs;
use crate::stable_hash;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub inputs: Vec<Rule>,
    /// Functions that are stubs although the project defines them.
    pub stubbed: Vec<Pattern>,
    /// Functions that are never stubbed or scripted.
    pub real: Vec<Pattern>,
    /// Every function of another unit is a stub.
    pub stubs_other_units: bool,
    /// Functions whose call ends a test, as a failed assertion does.
    pub traps: Vec<Pattern>,
    pub set_up: Option<Pattern>,
    pub tear_down: Option<Pattern>,
    pub tolerated: BTreeSet<Undefined>,
    pub specs: Specs,
    /// Tests of C++ may assign to private fields.
    pub sets_private_state: bool,
}

/// A name or a glob.
#[derive(Clone)]
pub struct Pattern {
    /// `file:line`
    pub place: String,
    glob: GlobMatcher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum InputKind {
    Parameter,
    Global,
    Field,
    Type,
    /// Of a stub.
    Result,
    Volatile,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub kind: InputKind,
    pub pattern: Pattern,
    pub demands: Demands,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demands {
    pub min: Option<Number>,
    pub max: Option<Number>,
    pub values: Option<Vec<Number>>,
    pub is_fixed: bool,
    pub non_null: bool,
    /// A name is that of another parameter or field.
    pub length: Option<Number>,
    pub factory: Option<String>,
    pub max_delay: Option<u32>,
    pub grammar: Option<Arc<Grammar>>,
    /// No test may leave the grammar.
    pub has_no_near_misses: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
    /// An enum constant.
    Name(String),
}

/// The classes of undefined behaviour that a user may tolerate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Undefined {
    SignedShift,
    LongShift,
    SignedOverflow,
    FloatCast,
    Misalignment,
}

impl Undefined {
    /// Each with its name, the sanitizer's check for it, and words that the details of its findings have.
    const FACTS: [(Self, &'static str, &'static str, &'static str); 5] = [
        (Self::SignedShift, "signed-shift", "shift-base", "left shift of a negative value"),
        (Self::LongShift, "long-shift", "shift-exponent", "shift by a negative count"),
        (Self::SignedOverflow, "signed-overflow", "signed-integer-overflow", "signed overflow"),
        (Self::FloatCast, "float-cast", "float-cast-overflow", "does not fit its integer type"),
        (Self::Misalignment, "misalignment", "alignment", "misaligned pointer"),
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::FACTS.into_iter().map(|it| it.0)
    }

    pub fn name(self) -> &'static str {
        Self::FACTS[self as usize].1
    }

    pub fn of_finding(detail: &str) -> Option<Self> {
        Self::FACTS.into_iter().find(|it| detail.contains(it.3)).map(|it| it.0)
    }
}

impl InputKind {
    /// Each with its table in the settings.
    pub const TABLES: [(Self, &'static str); 6] = [
        (Self::Parameter, "parameters"),
        (Self::Global, "globals"),
        (Self::Field, "fields"),
        (Self::Type, "types"),
        (Self::Result, "results"),
        (Self::Volatile, "volatiles"),
    ];
}

impl Rules {
    /// Whether a function of the project is a stub for the callers in its own unit, or in others.
    pub fn is_stubbed(&self, function: &str, is_in_other_unit: bool) -> bool {
        let is_named = Pattern::any(&self.stubbed, function);
        (is_named || (is_in_other_unit && self.stubs_other_units)) && !self.is_real(function)
    }

    pub fn is_real(&self, function: &str) -> bool {
        Pattern::any(&self.real, function)
            || self.inputs.iter().any(|it| it.demands.factory.as_deref() == Some(function))
    }

    /// The set-up and tear-down functions, which every test program is linked with.
    pub fn fixtures(&self) -> impl Iterator<Item = &Pattern> {
        self.set_up.iter().chain(&self.tear_down)
    }

    /// They follow a compiler's `-fsanitize`.
    pub fn tolerating_flags(&self) -> Vec<String> {
        let check = |it: &Undefined| format!("-fno-sanitize={}", Undefined::FACTS[*it as usize].2);
        let wrap =
            self.tolerated.contains(&Undefined::SignedOverflow).then(|| "-fwrapv".to_owned());
        self.tolerated.iter().map(check).chain(wrap).collect()
    }

    /// Of what they say, wherever that stands; 0 if they say nothing.
    pub fn fingerprint(&self) -> u64 {
        if *self == Self::default() { 0 } else { stable_hash(0, format!("{self:?}").as_bytes()) }
    }
}

impl Pattern {
    pub fn new(text: &str, place: String) -> Result<Self, globset::Error> {
        Ok(Self { place, glob: Glob::new(text)?.compile_matcher() })
    }

    pub fn text(&self) -> &str {
        self.glob.glob().glob()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.glob.is_match(name)
    }

    pub fn any(patterns: &[Self], name: &str) -> bool {
        patterns.iter().any(|it| it.matches(name))
    }
}

/// Without its place, on which no fingerprint may depend.
impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}
