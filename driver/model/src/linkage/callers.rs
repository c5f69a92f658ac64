//! The call graph read backwards: through which public functions a unit's private ones are reached.
//!
//! It errs toward too many. A variable with an initialiser may hold any function whose address its
//! unit takes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::code::{Code, Declaration};
use crate::ids::{FunctionId, UnitId};
use crate::syntax::{ExprKind, Variable};
use crate::types::{Kind, TypeId, Types};

/// A function or a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Referent<'a> {
    Symbol(&'a str),
    /// Only this unit has it, under this name.
    Local(UnitId, &'a str),
}

struct Referrer<'a> {
    referent: Referent<'a>,
    /// This is set if it is a function that its unit exposes.
    public: Option<FunctionId>,
}

pub struct CallerGraph<'a> {
    units: &'a [&'a Code],
    referrers: BTreeMap<Referent<'a>, Vec<Referrer<'a>>>,
}

impl<'a> CallerGraph<'a> {
    pub fn new(units: &'a [&'a Code]) -> Self {
        let mut graph = Self { units, referrers: BTreeMap::new() };
        // Where no unit has anything to be reached, nobody asks.
        if units.iter().any(|code| private_exports(code).next().is_some()) {
            for (unit, code) in UnitId::each(units) {
                graph.add_unit(unit, code);
            }
        }
        graph
    }

    fn add_unit(&mut self, unit: UnitId, code: &'a Code) {
        let own = code.functions.iter().map(|function| &function.declaration);
        let functions = own.chain(code.declared.values());
        let functions = BTreeMap::from_iter(
            functions.map(|function| (function.name.as_str(), function_referent(unit, function))),
        );
        let variable = |name: &str| {
            let (name, global) = code.globals.get_key_value(name)?;
            let local = Referent::Local(unit, name);
            Some(if global.is_static { local } else { Referent::Symbol(&global.symbol) })
        };
        for (number, function) in code.functions.iter().enumerate() {
            let referent = function_referent(unit, &function.declaration);
            let is_public = code.exposure.functions.contains(function.name());
            let public = is_public.then_some(unit.function(number));
            let named =
                function.body.expressions().into_iter().filter_map(|expr| match &expr.kind {
                    ExprKind::Function(name) => functions.get(name.as_str()).copied(),
                    ExprKind::Variable(Variable::Global(name)) => variable(name),
                    _ => None,
                });
            for target in BTreeSet::from_iter(named) {
                self.referrers.entry(target).or_default().push(Referrer { referent, public });
            }
        }
        for (name, global) in &code.globals {
            if global.has_initialiser
                && may_hold_function(&code.types, global.ty)
                && let Some(referent) = variable(name)
            {
                let held =
                    code.address_taken.iter().filter_map(|name| functions.get(name.as_str()));
                for target in held {
                    let referrer = Referrer { referent, public: None };
                    self.referrers.entry(*target).or_default().push(referrer);
                }
            }
        }
    }

    /// The public functions of other units that lead to what this one exports and does not expose,
    /// with no public function in between. The nearest come first.
    pub fn public_callers(&self, unit: UnitId) -> Vec<FunctionId> {
        let mut found = self.nearest_public(unit, private_exports(self.units[unit]));
        found.retain(|caller| caller.unit != unit);
        found
    }

    /// The same, for those exports alone that no function leads to which the unit sees declared.
    pub fn unseen_callers(&self, unit: UnitId) -> Vec<FunctionId> {
        let code = self.units[unit];
        let is_seen = |caller: &FunctionId| {
            let name = self.units[caller.unit].functions[caller.index()].name();
            code.exposure.functions.contains(name)
        };
        let unreached = private_exports(code)
            .filter(|symbol| !self.nearest_public(unit, [*symbol]).iter().any(is_seen));
        self.nearest_public(unit, unreached)
    }

    /// A breadth-first search, which ends at each function that a test of `unit` could link.
    fn nearest_public(
        &self,
        unit: UnitId,
        symbols: impl IntoIterator<Item = &'a str>,
    ) -> Vec<FunctionId> {
        let mut pending = VecDeque::from_iter(symbols.into_iter().map(Referent::Symbol));
        let mut seen = BTreeSet::from_iter(pending.iter().copied());
        let mut found = Vec::new();
        while let Some(target) = pending.pop_front() {
            for Referrer { referent, public } in self.referrers.get(&target).into_iter().flatten() {
                let has_symbol = matches!(referent, Referent::Symbol(_));
                match public {
                    _ if !seen.insert(*referent) => {}
                    Some(function) if has_symbol || function.unit == unit => found.push(*function),
                    _ => pending.push_back(*referent),
                }
            }
        }
        found
    }
}

fn function_referent(unit: UnitId, function: &Declaration) -> Referent<'_> {
    if function.is_static || function.symbol.is_empty() {
        Referent::Local(unit, &function.name)
    } else {
        Referent::Symbol(&function.symbol)
    }
}

/// The symbols of the functions, and of the tables of functions, that only other units may use.
fn private_exports(code: &Code) -> impl Iterator<Item = &str> {
    let exposure = &code.exposure;
    let functions = code.functions.iter().filter(|function| !function.is_spec);
    let functions = functions.map(|function| &function.declaration).filter(|function| {
        !function.is_static
            && !function.symbol.is_empty()
            && !exposure.functions.contains(function.shown_name())
    });
    let tables = code.globals.iter().filter(|(name, global)| {
        global.is_defined
            && !global.is_static
            && !code.address_taken.is_empty()
            && !exposure.globals.contains(*name)
            && may_hold_function(&code.types, global.ty)
    });
    let symbols = functions.map(|function| function.symbol.as_str());
    symbols.chain(tables.map(|(_, global)| global.symbol.as_str()))
}

fn may_hold_function(types: &Types, ty: TypeId) -> bool {
    match types[ty].kind {
        Kind::Pointer(to) => !types.is_byte(to),
        Kind::Array { element, .. } => may_hold_function(types, element),
        Kind::Record(id) => {
            types.record(id).fields.iter().any(|field| may_hold_function(types, field.ty))
        }
        _ => false,
    }
}
