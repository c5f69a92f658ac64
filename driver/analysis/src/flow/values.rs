//! Which named constants and functions belong in a parameter, a field, a variable or a result.
//!
//! A flow-insensitive graph has an edge wherever the code copies a value from one holder to another.
//! A name belongs in a holder if the code stores it there, or compares or masks the holder with it, and
//! likewise for the holders that its value comes from or goes to. The nearest use decides.
//!
//! Only labels are names in this sense. A limit or a size is behaviour, so a test keeps its number, and
//! fails when that changes.

mod scan;

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::Code;
use evocov_model::scope::Scope;
use evocov_model::types::RecordId;
use evocov_model::vocabulary::{FLAG_JOINT, names_in};

/// A value that has been copied more often has passed through helpers that serve other values too.
const MOST_COPIES: usize = 4;
/// More flags than these are no easier to read than their number.
const MOST_FLAGS: usize = 5;

/// What holds a value. A pointer or an array stands for the numbers behind it too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Parameter { function: String, index: usize },
    Result { function: String },
    Local { function: String, number: u32 },
    Field { record: String, name: String },
    Global { name: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    /// A term of a text of constants, with its value in the unit that uses it.
    Constant {
        term: String,
        value: i128,
        is_flag: bool,
    },
    /// A number that the code stores without a name.
    Number(i128),
    Function(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct HolderUse {
    content: Content,
    /// It is stored, rather than compared or masked with.
    is_stored: bool,
    /// The function in which that happens.
    function: String,
}

#[derive(Default)]
struct HolderFacts {
    uses: BTreeSet<HolderUse>,
    sources: BTreeSet<Holder>,
    destinations: BTreeSet<Holder>,
    /// It takes part in arithmetic.
    is_quantity: bool,
}

/// The graph of a unit and of those whose functions its tests can call.
#[derive(Default)]
pub struct ValueFlow {
    facts: BTreeMap<Holder, HolderFacts>,
    /// The names that stand for amounts.
    quantities: BTreeSet<String>,
    /// The names that are case labels, and so no amounts whatever else is done with them.
    labels: BTreeSet<String>,
    /// The functions whose addresses are taken where the model does not show it, as in a table.
    in_tables: BTreeSet<String>,
}

/// Names a unit's holders so that those which other units share have the same names there.
pub struct HolderKeys<'a> {
    code: &'a Code,
    /// It sets the unit's static names apart. It is empty for the unit of the scope.
    suffix: String,
    records: BTreeMap<RecordId, Vec<String>>,
}

/// What a test may call a number.
pub struct Wish<'w> {
    /// The unit that the test is built with.
    pub code: &'w Code,
    /// The functions that the test is about, whose names win over others for the same value.
    pub functions: [&'w str; 2],
    pub may_spell: &'w dyn Fn(&str) -> bool,
}

impl<'a> HolderKeys<'a> {
    /// For the unit of the scope.
    pub fn of(code: &'a Code) -> Self {
        Self::new(code, String::new())
    }

    fn new(code: &'a Code, suffix: String) -> Self {
        Self { code, suffix, records: code.types.record_names() }
    }

    fn function(&self, name: &str) -> String {
        let is_static = self.code.declaration(name).is_some_and(|function| function.is_static);
        if is_static { format!("{name}{}", self.suffix) } else { name.to_owned() }
    }

    pub fn parameter(&self, function: &str, index: usize) -> Holder {
        Holder::Parameter { function: self.function(function), index }
    }

    pub fn result(&self, function: &str) -> Holder {
        Holder::Result { function: self.function(function) }
    }

    pub fn global(&self, name: &str) -> Holder {
        let is_static = self.code.globals.get(name).is_some_and(|global| global.is_static);
        Holder::Global { name: format!("{name}{}", if is_static { &self.suffix } else { "" }) }
    }

    /// A record without a name is known by its fields.
    pub fn field(&self, record: RecordId, name: &str) -> Holder {
        let fields = self.code.types.record(record).fields.iter();
        let by_fields =
            || Vec::from_iter(fields.filter_map(|field| field.name.as_deref())).join(" ");
        let own_name = self.records.get(&record).and_then(|names| names.first().cloned());
        Holder::Field { record: own_name.unwrap_or_else(by_fields), name: name.to_owned() }
    }
}

impl ValueFlow {
    pub fn of(scope: &Scope) -> Self {
        let mut flow = Self::default();
        let others = scope.callables[scope.code.functions.len()..].iter();
        let others = BTreeSet::from_iter(others.map(|callable| &callable.declaration.symbol));
        for (number, code) in scope.units.iter().enumerate() {
            let mut declarations = code.functions.iter().map(|function| &function.declaration);
            if std::ptr::eq(*code, scope.code) {
                scan::unit(&mut flow, &HolderKeys::of(code));
            } else if declarations.any(|own| !own.is_static && others.contains(&own.symbol)) {
                scan::unit(&mut flow, &HolderKeys::new(code, format!("@{number}")));
            }
        }
        flow
    }

    /// The text of constants that the code would write for this value in this holder.
    pub fn name(&self, holder: &Holder, value: i128, wish: &Wish) -> Option<String> {
        let (rings, is_quantity) = self.uses_near(holder);
        // Error codes and the ends of a type's range are labels even among amounts.
        if is_quantity && (0..i32::MAX.into()).contains(&value) {
            return None;
        }
        if let Some(term) = self.term_for(&rings, value, wish) {
            return Some(term.to_owned());
        }
        if value <= 0 {
            return None;
        }
        let mut flag_rings = rings.clone();
        for ring in &mut flag_rings {
            ring.retain(|used| matches!(used.content, Content::Constant { is_flag: true, .. }));
        }
        let (mut terms, mut rest) = (Vec::new(), value);
        for bit in (0..64).map(|shift| 1 << shift).filter(|bit| value & bit != 0) {
            if let Some(flag) = self.term_for(&flag_rings, bit, wish) {
                terms.push(flag);
                rest &= !bit;
            }
        }
        if rest != 0 && rest != value {
            terms.insert(0, self.term_for(&rings, rest, wish)?);
        }
        (2..=MOST_FLAGS).contains(&terms.len()).then(|| terms.join(FLAG_JOINT))
    }

    /// Whether the code itself may put this function into this holder.
    pub fn may_hold(&self, holder: &Holder, function: &str) -> bool {
        let (rings, _) = self.uses_near(holder);
        let is_it = |used: &&HolderUse| matches!(&used.content, Content::Function(name) if name == function);
        self.in_tables.contains(function) || rings.iter().flatten().any(is_it)
    }

    /// The one name for a value in the nearest ring that has any, unless the code has a bare number there.
    fn term_for<'f>(
        &self,
        rings: &[Vec<&'f HolderUse>],
        value: i128,
        wish: &Wish,
    ) -> Option<&'f str> {
        for ring in rings {
            let mut fitting = Vec::new();
            for used in ring {
                let term = match &used.content {
                    Content::Number(own) if *own == value => None,
                    Content::Constant { term, value: own, .. } if *own == value => {
                        Some(term.as_str())
                    }
                    _ => continue,
                };
                fitting.push((term, wish.functions.contains(&used.function.as_str())));
            }
            if fitting.iter().any(|(_, is_own)| *is_own) {
                fitting.retain(|(_, is_own)| *is_own);
            }
            if let Some((first, _)) = fitting.first() {
                let term =
                    first.filter(|term| fitting.iter().all(|(own, _)| *own == Some(term)))?;
                let is_usable = |name: &str| {
                    (wish.may_spell)(name)
                        && (self.labels.contains(name) || !self.quantities.contains(name))
                };
                let has_value = wish.code.constant(term) == Some(value);
                return (has_value && names_in(term).all(is_usable)).then_some(term);
            }
        }
        None
    }

    /// The uses of a holder, then of those one copy away, and so on; and whether it may get an amount.
    fn uses_near(&self, holder: &Holder) -> (Vec<Vec<&HolderUse>>, bool) {
        let (mut rings, mut is_quantity) = (vec![Vec::new(); MOST_COPIES + 1], false);
        for is_upstream in [true, false] {
            let (mut seen, mut frontier) = (BTreeSet::from([holder]), vec![holder]);
            for ring in &mut rings {
                let mut next = Vec::new();
                for near in frontier {
                    let Some(facts) = self.facts.get(near) else { continue };
                    // What other callers pass to the same helper says nothing of this value.
                    let is_state = matches!(near, Holder::Field { .. } | Holder::Global { .. });
                    let counts = |used: &&HolderUse| is_upstream || is_state || !used.is_stored;
                    ring.extend(facts.uses.iter().filter(counts));
                    is_quantity |= is_upstream && facts.is_quantity;
                    let further = if is_upstream { &facts.sources } else { &facts.destinations };
                    next.extend(further.iter().filter(|other| seen.insert(other)));
                }
                frontier = next;
            }
        }
        (rings, is_quantity)
    }
}
