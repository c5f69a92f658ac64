//! What the code says about its own inputs: the types behind `void *`, the lengths of buffers,
//! and the literals worth trying.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::{Code, Function};
use crate::cxx::Form;
use crate::syntax::{BinaryOp, Expr, ExprKind, Node, Stmt, UnaryOp, Variable};
use crate::types::{Kind, RecordId, TypeId};

/// A place that can hold a pointer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    /// A parameter or local of the function with this name.
    Variable(String, Variable),
    Global(String),
    Field(RecordId, String),
    Result(String),
}

/// For each `void *` site, the types that its values are converted to or from, following
/// assignments, arguments and results.
pub fn pointees(code: &Code) -> Pointees {
    let mut flows = Flows { code, found: BTreeMap::new(), copies: Vec::new() };
    for function in &code.functions {
        function.body.walk(&mut |node| flows.visit(function.name(), node));
    }
    let Flows { mut found, copies, .. } = flows;
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for (to, from) in &copies {
            let Some(wanted) = found.get(to).cloned() else { continue };
            let known = found.entry(from.clone()).or_default();
            grew |= !wanted.is_subset(known);
            known.extend(wanted);
        }
    }
    found
}

pub type Pointees = BTreeMap<Site, BTreeSet<TypeId>>;

struct Flows<'a> {
    code: &'a Code,
    found: Pointees,
    /// (destination, source)
    copies: Vec<(Site, Site)>,
}

impl Flows<'_> {
    fn visit(&mut self, function: &str, node: Node) {
        let local = |variable| Site::Variable(function.to_owned(), variable);
        match node {
            Node::Stmt(Stmt::Declare { local: number, value: Some(value), .. }) => {
                self.copy(function, local(Variable::Local(*number)), value);
            }
            Node::Stmt(Stmt::Return(Some(value))) => {
                self.copy(function, Site::Result(function.to_owned()), value);
            }
            Node::Expr(Expr { kind: ExprKind::Assign(None, place, value), .. }) => {
                site(function, place).into_iter().for_each(|to| self.copy(function, to, value));
            }
            Node::Expr(Expr { kind: ExprKind::Call(callee, arguments), .. }) => {
                let ExprKind::Function(name) = &callee.bare().kind else { return };
                for (argument, number) in arguments.iter().zip(0..) {
                    self.copy(
                        function,
                        Site::Variable(name.clone(), Variable::Parameter(number)),
                        argument,
                    );
                }
            }
            Node::Expr(Expr { kind: ExprKind::Cast(inner), ty, .. })
                if self.is_untyped(inner.bare().ty) =>
            {
                site(function, inner).into_iter().for_each(|from| self.suggest(from, *ty));
            }
            _ => {}
        }
    }

    fn is_untyped(&self, ty: TypeId) -> bool {
        self.code.types.pointee(ty).is_some_and(|to| self.code.types.is_void(to))
    }

    fn copy(&mut self, function: &str, to: Site, value: &Expr) {
        if !self.is_untyped(value.ty) {
            return;
        }
        match site(function, value).filter(|_| self.is_untyped(value.bare().ty)) {
            Some(from) => self.copies.push((to, from)),
            None => self.suggest(to, value.bare().ty),
        }
    }

    fn suggest(&mut self, site: Site, pointer: TypeId) {
        let types = &self.code.types;
        let to = types.pointee(pointer).map(|to| types[to].plain);
        if let Some(to) = to.filter(|to| types[*to].size > 0 && types.spell(*to).is_some()) {
            self.found.entry(site).or_default().insert(to);
        }
    }
}

fn site(function: &str, expr: &Expr) -> Option<Site> {
    match &expr.bare().kind {
        ExprKind::Variable(Variable::Global(name)) => Some(Site::Global(name.clone())),
        ExprKind::Variable(variable) => Some(Site::Variable(function.to_owned(), variable.clone())),
        ExprKind::Member(_, record, name) => Some(Site::Field(*record, name.clone())),
        ExprKind::Index(array, _) => site(function, array),
        ExprKind::Call(callee, _) => match &callee.bare().kind {
            ExprKind::Function(name) => Some(Site::Result(name.clone())),
            _ => None,
        },
        _ => None,
    }
}

/// Pairs of parameters (pointer, length), by number. A length is an integer that bounds an index
/// into the pointer, or that stands next to it and is named like a length.
pub fn length_pairs(code: &Code, function: &Function) -> Vec<(usize, usize)> {
    let variable = |expr: &Expr| match &expr.bare().kind {
        ExprKind::Variable(variable) => Some(variable.clone()),
        _ => None,
    };
    let (mut indexes, mut bounds, mut walked) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for expr in function.body.expressions() {
        match &expr.kind {
            ExprKind::Index(array, index) | ExprKind::Binary(BinaryOp::Add, array, index) => {
                indexes.extend(variable(array).zip(variable(index)));
                walked.extend(variable(array));
            }
            ExprKind::Unary(UnaryOp::Increment { .. }, array) => walked.extend(variable(array)),
            ExprKind::Binary(BinaryOp::Compare(_), index, bound) => {
                bounds.extend(variable(index).zip(variable(bound)));
            }
            _ => {}
        }
    }
    let (types, parameters) = (&code.types, &code.signature(&function.declaration).parameters);
    let parameter = |number: usize| Variable::Parameter(number as u32);
    let is_count = |number: &usize| {
        parameters.get(*number).is_some_and(|ty| matches!(types[*ty].kind, Kind::Int { .. }))
    };
    let length_of = |pointer: usize| {
        let to = types.pointee(parameters[pointer]).filter(|to| types.signature(*to).is_none())?;
        if code
            .member(&function.declaration.name)
            .is_some_and(|it| !matches!(it.inputs[pointer].form, Form::Plain))
        {
            return None;
        }
        let is_array = types.as_record(to).is_none() || walked.contains(&parameter(pointer));
        let bounding = (0..parameters.len()).filter(is_count).find(|length| {
            let mut own = indexes.iter().filter(|(array, _)| *array == parameter(pointer));
            own.any(|(_, index)| bounds.contains(&(index.clone(), parameter(*length))))
        });
        let name = |number: usize| function.declaration.parameters[number].name.as_str();
        let after =
            Some(pointer + 1).filter(is_count).filter(|it| is_array && names_a_length(name(*it)));
        bounding.or(after)
    };
    (0..parameters.len()).filter_map(|pointer| Some((pointer, length_of(pointer)?))).collect()
}

pub fn names_a_length(name: &str) -> bool {
    let name = name.to_lowercase();
    let parts = ["len", "size", "count", "cap", "num", "bytes"];
    name == "n"
        || name == "sz"
        || (name != "number" && parts.iter().any(|part| name.contains(part)))
}

/// Whether a function sets up the struct that a parameter points to: it overwrites all of it, or
/// at least half of its fields, before it reads any.
pub fn initialises(code: &Code, function: &Function, parameter: usize) -> bool {
    let is_it = |expr: &Expr| matches!(expr.bare().kind, ExprKind::Variable(Variable::Parameter(it)) if it as usize == parameter);
    let (mut written, mut fields) = (BTreeSet::new(), usize::MAX);
    for expr in function.body.expressions() {
        match &expr.kind {
            ExprKind::Assign(None, place, _) => match &place.kind {
                ExprKind::Unary(UnaryOp::Dereference, whole) if is_it(whole) => return true,
                ExprKind::Member(base, record, name) if is_it(base) => {
                    written.insert(name);
                    fields = code.types.record(*record).fields.len();
                }
                _ => {}
            },
            ExprKind::Call(callee, arguments)
                if arguments.first().is_some_and(is_it)
                    && matches!(&callee.bare().kind, ExprKind::Function(name) if name.ends_with("memset")) =>
            {
                return true;
            }
            ExprKind::Member(base, _, name) if is_it(base) && !written.contains(name) => {
                // An array's name is no read of it.
                if !matches!(code.types[expr.ty].kind, Kind::Array { .. } | Kind::Record(_)) {
                    return false;
                }
                written.insert(name);
            }
            _ => {}
        }
    }
    written.len() * 2 >= fields
}

/// Literals that a function and its callees in the unit contain.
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
    /// By symbol.
    pub ports: BTreeSet<String>,
    /// Functions of other units, libraries and stubs.
    pub imports: BTreeSet<String>,
    pub fields: BTreeSet<(RecordId, String)>,
    pub literals: Literals,
    /// It takes the low bits of an address, so where an input lies may matter.
    pub tests_alignment: bool,
}

fn assigned_global(expr: &Expr) -> Option<String> {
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
    if let ExprKind::Variable(Variable::Global(name)) = &place.kind {
        Some(name.clone())
    } else {
        None
    }
}

/// The reach of each of the unit's functions.
pub fn reaches(code: &Code) -> Vec<Reach> {
    let numbers: BTreeMap<_, _> =
        code.functions.iter().map(|it| &it.declaration.name).zip(0..).collect();
    let leaves = |function: &Function| {
        function
            .body
            .expressions()
            .into_iter()
            .filter(|it| it.operands().is_empty())
            .map(|it| it.kind.clone())
            .collect()
    };
    let leaves: Vec<Vec<ExprKind>> = code.functions.iter().map(leaves).collect();
    let is_pointer =
        |ty: TypeId| matches!(code.types[ty].kind, Kind::Pointer(_) | Kind::Array { .. });
    // Hash functions often read an address through a union, and not by a cast.
    let is_address = |expr: &Expr| match &expr.kind {
        _ if is_pointer(expr.ty) => true,
        ExprKind::Member(_, record, _) if code.types[expr.ty].size == code.types.pointer_size => {
            let record = code.types.record(*record);
            record.is_union
                && record.fields.iter().any(|field| code.types.pointee(field.ty).is_some())
        }
        _ => false,
    };
    let tests_alignment = |expr: &Expr| {
        matches!(&expr.kind, ExprKind::Binary(BinaryOp::BitAnd | BinaryOp::Remainder, left, _)
            if is_address(left.bare()))
    };
    let aligning: Vec<_> = code
        .functions
        .iter()
        .map(|it| it.body.expressions().into_iter().any(tests_alignment))
        .collect();
    let fields = |function: &Function| {
        let field = |expr: &Expr| match &expr.kind {
            ExprKind::Member(_, record, name) => Some((*record, name.clone())),
            _ => None,
        };
        function.body.expressions().into_iter().filter_map(field).collect()
    };
    let fields: Vec<BTreeSet<_>> = code.functions.iter().map(fields).collect();
    let divisor = |expr: &Expr| match &expr.kind {
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, right)
        | ExprKind::Assign(Some(BinaryOp::Divide | BinaryOp::Remainder), _, right) => {
            if let ExprKind::Int(value @ 2..) = right.kind {
                Some(value)
            } else {
                None
            }
        }
        _ => None,
    };
    let divisors = code
        .functions
        .iter()
        .map(|it| it.body.expressions().into_iter().filter_map(divisor).collect());
    let divisors: Vec<Vec<_>> = divisors.collect();
    let assigned =
        |it: &Function| it.body.expressions().into_iter().filter_map(assigned_global).collect();
    let assigned: Vec<BTreeSet<_>> = code.functions.iter().map(assigned).collect();
    let reach = |start: usize| {
        let mut reach = Reach { functions: BTreeSet::from([start]), ..Reach::default() };
        let (mut integers, mut floats, mut strings) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut pending = vec![start];
        while let Some(function) = pending.pop() {
            reach.tests_alignment |= aligning[function];
            reach.assigned.extend(assigned[function].iter().cloned());
            reach.ports.extend(code.functions[function].ports.iter().cloned());
            reach.fields.extend(fields[function].iter().cloned());
            for leaf in &leaves[function] {
                match leaf {
                    ExprKind::Int(value) => integers.extend([*value]),
                    ExprKind::Float(value) => floats.extend([value.to_bits()]),
                    ExprKind::Text(text) if !text.is_empty() => strings.extend([text]),
                    ExprKind::Variable(Variable::Global(name)) => {
                        reach.globals.extend([name.clone()])
                    }
                    ExprKind::Function(name) => match numbers.get(name) {
                        Some(callee) => {
                            pending.extend(reach.functions.insert(*callee).then_some(*callee))
                        }
                        None => reach.imports.extend([name.clone()]),
                    },
                    _ => {}
                }
            }
        }
        reach.literals = Literals {
            integers: integers.into_iter().collect(),
            divisors: Vec::from_iter(BTreeSet::from_iter(
                reach.functions.iter().flat_map(|it| divisors[*it].iter().copied()),
            )),
            floats: floats.into_iter().map(f64::from_bits).collect(),
            strings: strings.into_iter().cloned().collect(),
        };
        reach
    };
    (0..code.functions.len()).map(reach).collect()
}
