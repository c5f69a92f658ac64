//! What pointers really point to, as far as the code's casts show.
//!
//! [`Pointees`] is a flow-insensitive, inclusion-based propagation (as in Andersen's analysis) of
//! the types that each `void *` is converted to or from. [`Casts`] finds the `container_of` idiom.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, Function};
use evocov_model::scope::Scope;
use evocov_model::syntax::{Expr, ExprKind, Node, Stmt, Variable};
use evocov_model::types::{Kind, RecordId, TypeId, Types};

/// A place in the code that can hold a pointer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointerSite {
    /// A parameter or local of the function with this name.
    Variable(String, Variable),
    Global(String),
    Field(RecordId, String),
    /// The result of the function with this name.
    Result(String),
}

impl PointerSite {
    pub fn parameter(function: &str, number: usize) -> Self {
        Self::Variable(function.to_owned(), Variable::Parameter(number as u32))
    }

    /// The site that an expression in `function` reads. All elements of an array share one.
    fn of(function: &str, expr: &Expr) -> Option<Self> {
        match &expr.bare().kind {
            ExprKind::Variable(Variable::Global(name)) => Some(Self::Global(name.clone())),
            ExprKind::Variable(variable) => {
                Some(Self::Variable(function.to_owned(), variable.clone()))
            }
            ExprKind::Member(_, record, name) => Some(Self::Field(*record, name.clone())),
            ExprKind::Index(array, _) => Self::of(function, array),
            ExprKind::Call(callee, _) => match &callee.bare().kind {
                ExprKind::Function(name) => Some(Self::Result(name.clone())),
                _ => None,
            },
            _ => None,
        }
    }
}

/// For each `void *`, the types that its values are converted to or from.
pub type Pointees = BTreeMap<PointerSite, BTreeSet<TypeId>>;

/// Follows assignments, arguments and results backward, from each conversion to where its value came from.
pub fn pointees(code: &Code) -> Pointees {
    let mut collector =
        PointeeCollector { types: &code.types, found: Pointees::new(), copies: Vec::new() };
    for function in &code.functions {
        function.body.walk(&mut |node| collector.visit(function.name(), node));
    }
    let PointeeCollector { mut found, copies, .. } = collector;
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for PointerCopy { to, from } in &copies {
            let Some(wanted) = found.get(to).cloned() else { continue };
            let known = found.entry(from.clone()).or_default();
            has_grown |= !wanted.is_subset(known);
            known.extend(wanted);
        }
    }
    found
}

/// A `void *` that is copied with no conversion.
struct PointerCopy {
    to: PointerSite,
    from: PointerSite,
}

struct PointeeCollector<'a> {
    types: &'a Types,
    found: Pointees,
    copies: Vec<PointerCopy>,
}

impl PointeeCollector<'_> {
    fn visit(&mut self, function: &str, node: Node) {
        match node {
            Node::Stmt(Stmt::Declare { local, value: Some(value), .. }) => {
                let local = PointerSite::Variable(function.to_owned(), Variable::Local(*local));
                self.copy(function, local, value);
            }
            Node::Stmt(Stmt::Return(Some(value))) => {
                self.copy(function, PointerSite::Result(function.to_owned()), value);
            }
            Node::Expr(Expr { kind: ExprKind::Assign(None, place, value), .. }) => {
                if let Some(to) = PointerSite::of(function, place) {
                    self.copy(function, to, value);
                }
            }
            Node::Expr(Expr { kind: ExprKind::Call(callee, arguments), .. }) => {
                let ExprKind::Function(name) = &callee.bare().kind else { return };
                for (number, argument) in arguments.iter().enumerate() {
                    self.copy(function, PointerSite::parameter(name, number), argument);
                }
            }
            Node::Expr(Expr { kind: ExprKind::Cast(inner), ty, .. })
                if self.is_untyped(inner.bare().ty) =>
            {
                if let Some(from) = PointerSite::of(function, inner) {
                    self.suggest(from, *ty);
                }
            }
            _ => {}
        }
    }

    fn is_untyped(&self, ty: TypeId) -> bool {
        self.types.pointee(ty).is_some_and(|to| self.types.is_void(to))
    }

    fn copy(&mut self, function: &str, to: PointerSite, value: &Expr) {
        if !self.is_untyped(value.ty) {
            return;
        }
        match PointerSite::of(function, value) {
            Some(from) if self.is_untyped(value.bare().ty) => {
                self.copies.push(PointerCopy { to, from });
            }
            _ => self.suggest(to, value.bare().ty),
        }
    }

    /// Only a type that a test can declare is of use.
    fn suggest(&mut self, site: PointerSite, pointer: TypeId) {
        let Some(to) = self.types.pointee(pointer) else { return };
        let to = self.types[to].plain;
        if self.types[to].size > 0 && self.types.spell(to).is_some() {
            self.found.entry(site).or_default().insert(to);
        }
    }
}

/// A struct that the code casts pointers to, seen from one of its members.
#[derive(Clone, Copy)]
pub struct Container {
    pub ty: TypeId,
    /// Where the member starts in it, in bytes.
    pub offset: u32,
}

/// The types that the code casts pointers to.
pub struct Casts {
    by_function: Vec<BTreeSet<TypeId>>,
    /// By the struct that is the member.
    containers: BTreeMap<RecordId, Vec<Container>>,
}

impl Casts {
    pub fn of(scope: &Scope) -> Self {
        let types = &scope.types;
        let by_function: Vec<_> =
            scope.code.functions.iter().map(|function| cast_targets(types, function)).collect();
        let (mut containers, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for &target in by_function.iter().flatten() {
            let Kind::Record(outer) = types[target].kind else { continue };
            let Some(ty) = scope.object_type(target) else { continue };
            if !types.same(ty, target) || !seen.insert(outer) {
                continue;
            }
            for field in &types.record(outer).fields {
                if let Kind::Record(member) = types[field.ty].kind {
                    let offset = (field.bit_offset / 8) as u32;
                    containers.entry(member).or_default().push(Container { ty, offset });
                }
            }
        }
        Self { by_function, containers }
    }

    /// The structs that a struct of this type may be embedded in.
    pub fn containers(&self, types: &Types, member: TypeId) -> &[Container] {
        match types[member].kind {
            Kind::Record(id) => self.containers.get(&id).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }

    /// The structs that a function casts pointers to, seen from each member that is a struct.
    pub fn containers_in(&self, types: &Types, function: usize) -> Vec<Container> {
        let all = self.containers.values().flatten().copied();
        all.filter(|container| self.has(types, function, container.ty)).collect()
    }

    pub fn has(&self, types: &Types, function: usize, target: TypeId) -> bool {
        self.by_function.get(function).into_iter().flatten().any(|ty| types.same(*ty, target))
    }
}

fn cast_targets(types: &Types, function: &Function) -> BTreeSet<TypeId> {
    let mut targets = BTreeSet::new();
    for expr in function.body.expressions() {
        if let ExprKind::Cast(inner) = &expr.kind
            && !types.same(expr.ty, inner.bare().ty)
        {
            targets.extend(types.pointee(expr.ty));
        }
    }
    targets
}
