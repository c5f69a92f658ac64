//! What running a function may involve: the transitive closure of its unit's call graph, with the
//! variables, fields and literals that those functions mention.
//!
//! This is part of the model, and not of the analysis crate, because it says which variables and
//! stubs a stored test is about.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::{Code, Function};
use crate::syntax::{BinaryOp, Expr, ExprKind, UnaryOp, Variable};
use crate::types::{Kind, RecordId, Types};

/// The literals that a function and its callees in the unit contain. The search seeds values with them.
#[derive(Debug, Default)]
pub struct Literals {
    pub integers: Vec<i128>,
    /// Those of the integers that something is divided by.
    pub divisors: Vec<i128>,
    pub floats: Vec<f64>,
    pub strings: Vec<Vec<u8>>,
}

/// What running a function may involve, as far as its unit shows.
#[derive(Debug, Default)]
pub struct Reach {
    /// The function itself, and those that it may call.
    pub functions: BTreeSet<usize>,
    pub globals: BTreeSet<String>,
    /// Those of the globals that it assigns to by name.
    pub assigned: BTreeSet<String>,
    /// The symbols of the ports that it uses.
    pub ports: BTreeSet<String>,
    /// Functions of other units, libraries and stubs.
    pub imports: BTreeSet<String>,
    pub fields: BTreeSet<(RecordId, String)>,
    pub literals: Literals,
    /// It takes the low bits of an address, so where an input lies may matter.
    pub tests_alignment: bool,
}

impl Literals {
    pub fn add(&mut self, other: Literals) {
        fn merge<T: PartialEq>(own: &mut Vec<T>, mut further: Vec<T>) {
            further.retain(|item| !own.contains(item));
            own.append(&mut further);
        }
        merge(&mut self.integers, other.integers);
        merge(&mut self.divisors, other.divisors);
        merge(&mut self.floats, other.floats);
        merge(&mut self.strings, other.strings);
    }
}

/// The reach of each of the unit's functions.
pub fn reaches(code: &Code) -> Vec<Reach> {
    let mentions = mentions(code);
    (0..code.functions.len()).map(|start| closure(&mentions, vec![start])).collect()
}

/// The reach of some of the unit's functions together.
pub fn reach_from(code: &Code, functions: Vec<usize>) -> Reach {
    closure(&mentions(code), functions)
}

fn mentions(code: &Code) -> Vec<Mentions<'_>> {
    let numbers: BTreeMap<&str, usize> =
        code.functions.iter().map(|function| function.declaration.name.as_str()).zip(0..).collect();
    code.functions.iter().map(|function| Mentions::of(code, function, &numbers)).collect()
}

fn closure(mentions: &[Mentions], mut pending: Vec<usize>) -> Reach {
    let mut all = Mentions { callees: pending.iter().copied().collect(), ..Mentions::default() };
    while let Some(function) = pending.pop() {
        pending.extend(mentions[function].callees.difference(&all.callees));
        all.add(&mentions[function]);
    }
    all.into_reach()
}

/// What some bodies mention, with its text still borrowed from them.
#[derive(Default)]
struct Mentions<'a> {
    callees: BTreeSet<usize>,
    imports: BTreeSet<&'a String>,
    globals: BTreeSet<&'a String>,
    assigned: BTreeSet<&'a String>,
    ports: BTreeSet<&'a String>,
    fields: BTreeSet<(RecordId, &'a String)>,
    integers: BTreeSet<i128>,
    divisors: BTreeSet<i128>,
    float_bits: BTreeSet<u64>,
    strings: BTreeSet<&'a Vec<u8>>,
    tests_alignment: bool,
}

impl<'a> Mentions<'a> {
    /// `numbers` has the unit's functions by name.
    fn of(code: &'a Code, function: &'a Function, numbers: &BTreeMap<&str, usize>) -> Self {
        let mut this = Self { ports: function.ports.iter().collect(), ..Self::default() };
        for expr in function.body.expressions() {
            match &expr.kind {
                ExprKind::Int(value) => _ = this.integers.insert(*value),
                ExprKind::Float(value) => _ = this.float_bits.insert(value.to_bits()),
                ExprKind::Text(text) if !text.is_empty() => _ = this.strings.insert(text),
                ExprKind::Variable(Variable::Global(name)) => _ = this.globals.insert(name),
                ExprKind::Member(_, record, name) => _ = this.fields.insert((*record, name)),
                ExprKind::Function(name) => match numbers.get(name.as_str()) {
                    Some(callee) => _ = this.callees.insert(*callee),
                    None => {
                        this.imports.extend([name].into_iter().chain(code.cxx.stub_names.get(name)))
                    }
                },
                _ => {}
            }
            this.integers.extend(sought_in(expr).iter().map(|letter| i128::from(*letter)));
            this.assigned.extend(assigned_global(expr));
            this.divisors.extend(constant_divisor(expr));
            this.tests_alignment |= tests_alignment(&code.types, expr);
        }
        this
    }

    fn add(&mut self, other: &Self) {
        self.callees.extend(&other.callees);
        self.imports.extend(&other.imports);
        self.globals.extend(&other.globals);
        self.assigned.extend(&other.assigned);
        self.ports.extend(&other.ports);
        self.fields.extend(&other.fields);
        self.integers.extend(&other.integers);
        self.divisors.extend(&other.divisors);
        self.float_bits.extend(&other.float_bits);
        self.strings.extend(&other.strings);
        self.tests_alignment |= other.tests_alignment;
    }

    fn into_reach(self) -> Reach {
        let owned = |names: BTreeSet<&String>| names.into_iter().cloned().collect();
        let mut strings = Vec::from_iter(self.strings.into_iter().cloned());
        if self.imports.iter().any(|name| reads_number(name)) {
            strings.extend(EDGE_NUMBERS.map(Vec::from));
        }
        Reach {
            functions: self.callees,
            globals: owned(self.globals),
            assigned: owned(self.assigned),
            ports: owned(self.ports),
            imports: owned(self.imports),
            fields: self.fields.into_iter().map(|(record, name)| (record, name.clone())).collect(),
            literals: Literals {
                integers: self.integers.into_iter().collect(),
                divisors: self.divisors.into_iter().collect(),
                floats: self.float_bits.into_iter().map(f64::from_bits).collect(),
                strings,
            },
            tests_alignment: self.tests_alignment,
        }
    }
}

/// Texts at the edges of what the C library reads as a number. Its comparisons have no probes, so
/// nothing else leads a search to an overflow, an underflow or another base.
const EDGE_NUMBERS: [&str; 7] =
    ["1e999", "1e-999", "-0", "0x1F", "0.1", "2147483648", "18446744073709551616"];

fn reads_number(function: &str) -> bool {
    let kind = function.trim_start_matches("__isoc23_").strip_prefix("strto");
    kind.is_some_and(|kind| !kind.starts_with('k'))
        || ["atoi", "atol", "atoll", "atof", "stoi", "stol", "stoul", "stod", "operator>>"]
            .contains(&function)
}

/// The global variable that an expression changes, wholly or in part.
fn assigned_global(expr: &Expr) -> Option<&String> {
    use UnaryOp::{Decrement, Increment};
    let (ExprKind::Assign(_, place, _)
    | ExprKind::Unary(Increment { .. } | Decrement { .. }, place)) = &expr.kind
    else {
        return None;
    };
    let mut place = &**place;
    while let ExprKind::Member(whole, ..) | ExprKind::Index(whole, _) = &place.kind {
        place = whole.bare();
    }
    if let ExprKind::Variable(Variable::Global(name)) = &place.kind { Some(name) } else { None }
}

/// The characters of a literal in which a call looks for one, as `strchr("+-", letter)` does.
fn sought_in(expr: &Expr) -> &[u8] {
    let ExprKind::Call(callee, arguments) = &expr.kind else { return &[] };
    match (&callee.bare().kind, arguments.first().map(|first| &first.bare().kind)) {
        (ExprKind::Function(name), Some(ExprKind::Text(set))) if name.ends_with("chr") => set,
        _ => &[],
    }
}

fn constant_divisor(expr: &Expr) -> Option<i128> {
    use BinaryOp::{Divide, Remainder};
    let (ExprKind::Binary(Divide | Remainder, _, divisor)
    | ExprKind::Assign(Some(Divide | Remainder), _, divisor)) = &expr.kind
    else {
        return None;
    };
    if let ExprKind::Int(value @ 2..) = divisor.kind { Some(value) } else { None }
}

/// Whether an expression takes the low bits of an address.
fn tests_alignment(types: &Types, expr: &Expr) -> bool {
    let ExprKind::Binary(BinaryOp::BitAnd | BinaryOp::Remainder, left, _) = &expr.kind else {
        return false;
    };
    let operand = left.bare();
    match &operand.kind {
        _ if matches!(types[operand.ty].kind, Kind::Pointer(_) | Kind::Array { .. }) => true,
        // Hash functions often read an address through a union, and not by a cast.
        ExprKind::Member(_, record, _) if types[operand.ty].size == types.pointer_size => {
            let record = types.record(*record);
            record.is_union && record.fields.iter().any(|field| types.pointee(field.ty).is_some())
        }
        _ => false,
    }
}
