//! The functions that a unit's callables lead to, in whichever unit they are, with summaries of their
//! side effects: a flow-insensitive mod/ref analysis over the call graph.
//!
//! State is a variable, or a field of all objects of one type. Units are matched by names.

use std::collections::{BTreeMap, HashMap, HashSet};

use evocov_model::code::{Code, Function};
use evocov_model::ids::UnitId;
use evocov_model::scope::Scope;
use evocov_model::syntax::{Expr, ExprKind, UnaryOp, Variable};
use evocov_model::types::{Kind, RecordId, Types};
use fixedbitset::FixedBitSet;

/// Finds the body of a function by the name that some unit calls it by.
pub struct ProgramDefinitions<'a> {
    units: Vec<&'a Code>,
    external: HashMap<&'a str, Body>,
    pub own_unit: UnitId,
}

/// A function with a body, by its place in its unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Body {
    pub unit: UnitId,
    pub index: usize,
}

impl<'a> ProgramDefinitions<'a> {
    pub fn of(scope: &Scope<'a>) -> Self {
        let (mut external, mut own_unit) = (HashMap::new(), UnitId::new(0));
        for (unit, code) in UnitId::each(&scope.units) {
            if std::ptr::eq(*code, scope.code) {
                own_unit = unit;
            }
            for (index, function) in code.functions.iter().enumerate() {
                if !function.declaration.is_static {
                    let name = function.declaration.name.as_str();
                    external.entry(name).or_insert(Body { unit, index });
                }
            }
        }
        Self { units: scope.units.clone(), external, own_unit }
    }

    pub fn code(&self, body: Body) -> &'a Code {
        self.units[body.unit]
    }

    pub fn function(&self, body: Body) -> &'a Function {
        &self.code(body).functions[body.index]
    }

    /// A unit's own definition comes before any other.
    pub fn named(&self, user: UnitId, name: &str) -> Option<Body> {
        let mut functions = self.units[user].functions.iter();
        let own = functions.position(|function| function.declaration.name == name);
        own.map(|index| Body { unit: user, index }).or_else(|| self.external.get(name).copied())
    }

    pub fn of_callable(&self, scope: &Scope, callable: usize) -> Option<Body> {
        if callable < scope.code.functions.len() {
            return Some(Body { unit: self.own_unit, index: callable });
        }
        self.external.get(scope.callables[callable].declaration.name.as_str()).copied()
    }

    /// All the bodies that a call may start in. A virtual one has several.
    fn starts_of(&self, scope: &Scope, callable: usize) -> Vec<Body> {
        let member = scope.callables[callable].member.iter();
        let names = member.flat_map(|member| member.function.iter().chain(&member.overriders));
        let named = names.filter_map(|name| self.named(self.own_unit, name));
        self.of_callable(scope, callable).into_iter().chain(named).collect()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum StatePart<'a> {
    /// Only a static variable has a unit.
    Variable {
        unit: Option<UnitId>,
        name: &'a str,
    },
    Field {
        record: String,
        name: &'a str,
    },
    /// The static variables within a function.
    Locals(Body),
}

/// What a function may do, with all that it calls. The sets hold numbers of parts of the state.
#[derive(Clone, Default)]
pub struct Effects {
    pub reads: FixedBitSet,
    pub writes: FixedBitSet,
    /// The functions of the unit itself that it may enter.
    pub enters: FixedBitSet,
    pub allocates: bool,
    pub frees: bool,
    /// It gives `errno` a value other than zero.
    pub sets_errno: bool,
}

impl Effects {
    fn add(&mut self, other: &Effects) {
        self.reads.union_with(&other.reads);
        self.writes.union_with(&other.writes);
        self.enters.union_with(&other.enters);
        self.allocates |= other.allocates;
        self.frees |= other.frees;
        self.sets_errno |= other.sets_errno;
    }
}

pub struct Program {
    /// For each callable. One without a body has none.
    effects: Vec<Effects>,
    /// The numbers of the external variables, and of the fields of each struct, by name.
    externals: HashMap<String, usize>,
    fields: HashMap<String, FixedBitSet>,
    /// The parts that are variables, and not fields.
    pub variables: FixedBitSet,
    /// The parts that some function writes.
    written: FixedBitSet,
}

/// One function's own statements.
struct FunctionSummary {
    effects: Effects,
    callees: Vec<Body>,
}

impl Program {
    pub fn of<'a>(scope: &Scope<'a>, definitions: &ProgramDefinitions<'a>) -> Self {
        let roots = (0..scope.callables.len()).map(|at| definitions.starts_of(scope, at));
        let roots = Vec::from_iter(roots);
        let mut reader =
            BodyReader { definitions, numbers: HashMap::new(), record_names: HashMap::new() };
        let (mut summaries, mut written) = (BTreeMap::new(), FixedBitSet::new());
        let mut pending = Vec::from_iter(roots.iter().flatten().copied());
        while let Some(body) = pending.pop() {
            summaries.entry(body).or_insert_with(|| {
                let summary = reader.summarise(body);
                pending.extend(&summary.callees);
                written.union_with(&summary.effects.writes);
                summary
            });
        }
        let closure = |starts: &Vec<Body>| {
            let (mut all, mut pending) = (Effects::default(), starts.clone());
            let mut seen = HashSet::<Body>::from_iter(starts.clone());
            while let Some(body) = pending.pop() {
                let FunctionSummary { effects, callees } = &summaries[&body];
                all.add(effects);
                pending.extend(callees.iter().filter(|callee| seen.insert(**callee)));
            }
            all
        };
        let (mut variables, mut externals) = (FixedBitSet::new(), HashMap::new());
        let mut fields = HashMap::<String, FixedBitSet>::new();
        for (part, number) in reader.numbers {
            if let StatePart::Variable { unit: None, name } = part {
                externals.insert(name.to_owned(), number);
            }
            match part {
                StatePart::Field { record, .. } => {
                    fields.entry(record).or_default().grow_and_insert(number)
                }
                StatePart::Variable { .. } | StatePart::Locals(_) => {
                    variables.grow_and_insert(number)
                }
            }
        }
        Self { effects: roots.iter().map(closure).collect(), externals, fields, variables, written }
    }

    pub fn effects(&self, callable: usize) -> &Effects {
        &self.effects[callable]
    }

    /// Whether some function changes an external variable, or takes its address.
    pub fn writes_variable(&self, name: &str) -> bool {
        self.externals.get(name).is_some_and(|number| self.written.contains(*number))
    }

    /// The same for one callable, with all that it calls.
    pub fn is_written_by(&self, callable: usize, name: &str) -> bool {
        let writes = &self.effects[callable].writes;
        self.externals.get(name).is_some_and(|number| writes.contains(*number))
    }

    /// The parts that are the fields of a struct with this name.
    pub fn fields_of(&self, record_name: &str) -> FixedBitSet {
        self.fields.get(record_name).cloned().unwrap_or_default()
    }

    pub fn writes_any(&self, parts: &FixedBitSet) -> bool {
        !self.written.is_disjoint(parts)
    }
}

/// For each struct and union, a name that is the same in every unit: its tag, or else its typedef.
pub fn record_names(types: &Types) -> BTreeMap<RecordId, String> {
    let mut names = BTreeMap::new();
    for ty in &types.types {
        if let (Kind::Record(id), Some(name)) = (&ty.kind, &ty.name)
            && (ty.aliased.is_none() || !names.contains_key(id))
        {
            names.insert(*id, name.clone());
        }
    }
    names
}

struct BodyReader<'d, 'a> {
    definitions: &'d ProgramDefinitions<'a>,
    numbers: HashMap<StatePart<'a>, usize>,
    record_names: HashMap<UnitId, BTreeMap<RecordId, String>>,
}

impl<'a> BodyReader<'_, 'a> {
    fn summarise(&mut self, body: Body) -> FunctionSummary {
        let (code, function) = (self.definitions.code(body), self.definitions.function(body));
        let mut summary = FunctionSummary { effects: Effects::default(), callees: Vec::new() };
        if body.unit == self.definitions.own_unit {
            summary.effects.enters.grow_and_insert(body.index);
        }
        if function.keeps_state {
            let locals = self.number(StatePart::Locals(body));
            summary.effects.reads.grow_and_insert(locals);
            summary.effects.writes.grow_and_insert(locals);
        }
        // Parents come before their children, so a place is known to be overwritten when it is met.
        let mut overwritten = HashSet::<*const Expr>::new();
        let mut only_read = HashSet::<*const Expr>::new();
        for expr in function.body.expressions() {
            // An address that becomes a pointer to const changes nothing.
            if code.types.pointee(expr.ty).is_some_and(|to| code.types.is_read_only(to)) {
                only_read.insert(expr.bare());
            }
            if let Some(place) = changed_place(&code.types, expr)
                && !only_read.contains(&std::ptr::from_ref(expr))
            {
                for part in enclosing_places(&code.types, place) {
                    if let Some(number) = self.state_of(body, part) {
                        summary.effects.writes.grow_and_insert(number);
                    }
                    if matches!(expr.kind, ExprKind::Assign(None, ..)) {
                        overwritten.insert(part);
                    }
                }
            }
            if !overwritten.contains(&std::ptr::from_ref(expr))
                && let Some(number) = self.state_of(body, expr)
            {
                summary.effects.reads.grow_and_insert(number);
            }
            summary.effects.sets_errno |= sets_errno(expr);
            self.add_calls(body, expr, &mut summary);
        }
        summary
    }

    fn add_calls(&self, body: Body, expr: &Expr, summary: &mut FunctionSummary) {
        let code = self.definitions.code(body);
        match &expr.kind {
            ExprKind::Function(name) => match self.definitions.named(body.unit, name) {
                Some(callee) => summary.callees.push(callee),
                None => {
                    summary.effects.frees |= name == "free";
                    summary.effects.allocates |=
                        ["malloc", "calloc", "realloc", "strdup"].contains(&name.as_str());
                }
            },
            ExprKind::Call(callee, _) if !matches!(callee.bare().kind, ExprKind::Function(_)) => {
                let types = &code.types;
                let Some(signature) = types.signature(callee.ty) else { return };
                let is_untyped = |ty| types.pointee(ty).is_some_and(|to| types.is_void(to));
                // These are the shapes of an allocator's hooks.
                summary.effects.allocates |= is_untyped(signature.result);
                summary.effects.frees |= types.is_void(signature.result)
                    && signature.parameters.last().is_some_and(|ty| is_untyped(*ty));
                for name in &code.address_taken {
                    let declared = code.declaration(name);
                    let pointee = types.pointee(callee.ty).unwrap_or(callee.ty);
                    if declared.is_some_and(|declared| types.same(declared.ty, pointee)) {
                        summary.callees.extend(self.definitions.named(body.unit, name));
                    }
                }
            }
            _ => {}
        }
    }

    fn state_of(&mut self, body: Body, expr: &'a Expr) -> Option<usize> {
        let code = self.definitions.code(body);
        let part = match &expr.kind {
            ExprKind::Variable(Variable::Global(name)) => {
                let global = code.globals.get(name)?;
                if global.is_system || code.types.is_read_only(global.ty) {
                    return None;
                }
                StatePart::Variable { unit: global.is_static.then_some(body.unit), name }
            }
            ExprKind::Member(_, record, name) => {
                let names = self.record_names.entry(body.unit);
                let names = names.or_insert_with(|| record_names(&code.types));
                StatePart::Field { record: names.get(record).cloned().unwrap_or_default(), name }
            }
            _ => return None,
        };
        Some(self.number(part))
    }

    fn number(&mut self, part: StatePart<'a>) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(part).or_insert(next)
    }
}

/// A C library makes `errno` a macro that follows the result of a function such as `__errno_location`.
fn sets_errno(expr: &Expr) -> bool {
    let ExprKind::Assign(None, place, value) = &expr.kind else { return false };
    let ExprKind::Unary(UnaryOp::Dereference, pointer) = &place.kind else { return false };
    let ExprKind::Call(callee, _) = &pointer.bare().kind else { return false };
    matches!(&callee.bare().kind, ExprKind::Function(name) if name.starts_with("__errno"))
        && !matches!(value.bare().kind, ExprKind::Int(0))
}

/// What an expression assigns to, or lets others change by taking its address.
fn changed_place<'e>(types: &Types, expr: &'e Expr) -> Option<&'e Expr> {
    use UnaryOp::{AddressOf, Decrement, Increment};
    let is_array = |expr: &Expr| matches!(types[expr.ty].kind, Kind::Array { .. });
    match &expr.kind {
        ExprKind::Assign(_, place, _)
        | ExprKind::Unary(Increment { .. } | Decrement { .. }, place) => Some(place),
        ExprKind::Unary(AddressOf, place) => Some(place),
        // The first argument is where `memcpy` and its kin write.
        ExprKind::Call(_, arguments) => {
            let first = arguments.first()?;
            let may_write = types.pointee(first.ty).is_some_and(|to| !types.is_read_only(to));
            (may_write && is_array(first.bare())).then(|| first.bare())
        }
        _ => None,
    }
}

/// A place, and then the structs and arrays that it is a part of.
fn enclosing_places<'e>(types: &Types, place: &'e Expr) -> impl Iterator<Item = &'e Expr> {
    std::iter::successors(Some(place), |part| match &part.kind {
        ExprKind::Member(whole, ..) | ExprKind::Index(whole, _) => {
            Some(whole.bare()).filter(|whole| types.pointee(whole.ty).is_none())
        }
        _ => None,
    })
}
