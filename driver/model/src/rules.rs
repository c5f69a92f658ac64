//! What the user knows about the code, as `evocov.toml` has it. Each unit makes `Constraints` of it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::grammar::Grammar;
pub use crate::pattern::Pattern;
use crate::specs::{Specs, Words};
use crate::stable_hash;

/// How many ULPs a result of an inexact library function may be off, unless the user says.
pub const DEFAULT_ULPS: u32 = 4;

#[derive(Clone, Default, PartialEq)]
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
    /// How many ULPs a result of an inexact library function may be off. It decides which mutants a
    /// test kills.
    pub libm_ulps: Option<u32>,
    /// The headers of the interface, if the user names them.
    pub interface: Option<Vec<Pattern>>,
    /// The instances of templates that are to be tested, such as `Ring<int, 4>`.
    pub instances: Vec<Words>,
}

/// The fingerprint is made of this text. A newer field shows only when it is set, so that the
/// searches that are stored for other rules stay valid.
impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            inputs,
            stubbed,
            real,
            stubs_other_units,
            traps,
            set_up,
            tear_down,
            tolerated,
            specs,
            sets_private_state,
            libm_ulps,
            interface,
            instances,
        } = self;
        let mut text = f.debug_struct("Rules");
        text.field("inputs", inputs)
            .field("stubbed", stubbed)
            .field("real", real)
            .field("stubs_other_units", stubs_other_units)
            .field("traps", traps)
            .field("set_up", set_up)
            .field("tear_down", tear_down)
            .field("tolerated", tolerated)
            .field("specs", specs)
            .field("sets_private_state", sets_private_state);
        if libm_ulps.is_some() {
            text.field("libm_ulps", libm_ulps);
        }
        if interface.is_some() {
            text.field("interface", interface);
        }
        if !instances.is_empty() {
            text.field("instances", instances);
        }
        text.finish()
    }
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

struct UndefinedFacts {
    /// Its name in the settings.
    name: &'static str,
    /// The sanitizer's check for it.
    check: &'static str,
    /// Words that the details of its findings have.
    detail: &'static str,
}

impl Undefined {
    fn facts(self) -> UndefinedFacts {
        let (name, check, detail) = match self {
            Self::SignedShift => ("signed-shift", "shift-base", "left shift of a negative value"),
            Self::LongShift => ("long-shift", "shift-exponent", "shift by a negative count"),
            Self::SignedOverflow => {
                ("signed-overflow", "signed-integer-overflow", "signed overflow")
            }
            Self::FloatCast => {
                ("float-cast", "float-cast-overflow", "does not fit its integer type")
            }
            Self::Misalignment => ("misalignment", "alignment", "misaligned pointer"),
        };
        UndefinedFacts { name, check, detail }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        [
            Self::SignedShift,
            Self::LongShift,
            Self::SignedOverflow,
            Self::FloatCast,
            Self::Misalignment,
        ]
        .into_iter()
    }

    pub fn name(self) -> &'static str {
        self.facts().name
    }

    pub fn of_finding(detail: &str) -> Option<Self> {
        Self::all().find(|class| detail.contains(class.facts().detail))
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
            || self.inputs.iter().any(|rule| rule.demands.factory.as_deref() == Some(function))
    }

    /// Whether the user has said what a stub returns.
    pub fn constrains_result(&self, stub: &str) -> bool {
        self.inputs.iter().any(|rule| rule.kind == InputKind::Result && rule.pattern.matches(stub))
    }

    /// The set-up and tear-down functions, which every test program is linked with.
    pub fn fixtures(&self) -> impl Iterator<Item = &Pattern> {
        self.set_up.iter().chain(&self.tear_down)
    }

    /// The flags that turn off the checks of what is tolerated. They must follow `-fsanitize`.
    pub fn tolerating_flags(&self) -> Vec<String> {
        let mut flags = Vec::from_iter(
            self.tolerated.iter().map(|class| format!("-fno-sanitize={}", class.facts().check)),
        );
        if self.tolerated.contains(&Undefined::SignedOverflow) {
            flags.push("-fwrapv".to_owned());
        }
        flags
    }

    /// A hash of what the rules say, wherever that stands; 0 if they say nothing. Stored suites hold
    /// it, and it is made of `Debug` text, so to rename a type or field of the rules changes it.
    pub fn fingerprint(&self) -> u64 {
        if *self == Self::default() { 0 } else { stable_hash(0, format!("{self:?}").as_bytes()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_of_a_fingerprint_is_that_of_stored_suites() {
        let rules = Rules { stubs_other_units: true, ..Rules::default() };
        let stored = "Rules { inputs: [], stubbed: [], real: [], stubs_other_units: true, traps: [], \
            set_up: None, tear_down: None, tolerated: {}, specs: Specs { side_files: [], terms: [], \
            structures: [], protocols: [] }, sets_private_state: false }";
        assert_eq!(format!("{rules:?}"), stored);
        assert_ne!(
            Rules { libm_ulps: Some(8), ..rules.clone() }.fingerprint(),
            rules.fingerprint()
        );
    }
}
