//! A fingerprint of all that a proof depends on besides the function's own text. A stored proof stays
//! valid for as long as this fingerprint is unchanged.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use evocov_model::code::{Code, Function};
use evocov_model::constraints::Constraint;
use evocov_model::scope::Scope;
use evocov_model::stable_hash;
use evocov_model::syntax::{Expr, ExprKind, Node, Stmt, Variable};
use evocov_model::types::{Kind, RecordId, TypeId, Types};

use crate::tables;

/// Raise this whenever the prover turns out to have been unsound, so that stored proofs are made
/// again.
const REVISION: u64 = 1;

/// Hashes the types, constants, initialisers, callees, constraints and build of a function, and of
/// all that it names. Moving lines and editing unrelated code do not change the result.
pub fn grounds(scope: &Scope, function: usize) -> u64 {
    let code = scope.code;
    let mut grounds = Grounds {
        scope,
        text: String::new(),
        types: HashMap::new(),
        named: BTreeSet::new(),
        pending: Vec::new(),
    };
    grounds.note((&code.abi, &code.deviations));
    if scope.sets_rounding() {
        grounds.note("rounding");
    }
    let wrapper = code.functions[function].contract.as_ref().map(|contract| contract.wrapper);
    for number in [function].into_iter().chain(wrapper) {
        grounds.mention(&code.functions[number].declaration.name);
        for at in 0..code.functions[number].declaration.parameters.len() {
            grounds.constraint(scope.constraints().of_parameters.get(&(number, at)));
        }
    }
    while let Some(name) = grounds.pending.pop() {
        grounds.name(name);
    }
    stable_hash(REVISION, grounds.text.as_bytes())
}

struct Grounds<'a> {
    scope: &'a Scope<'a>,
    text: String,
    types: HashMap<TypeId, u64>,
    /// The functions and variables that have been met, and those of them that are still to be noted.
    named: BTreeSet<&'a str>,
    pending: Vec<&'a str>,
}

impl<'a> Grounds<'a> {
    fn note(&mut self, fact: impl std::fmt::Debug) {
        _ = write!(self.text, "{fact:?};");
    }

    fn mention(&mut self, name: &'a str) {
        if self.named.insert(name) {
            self.pending.push(name);
        }
    }

    fn constraint(&mut self, constraint: Option<&Arc<Constraint>>) {
        self.note(
            constraint
                .map(|constraint| (&constraint.domain, constraint.non_null, constraint.is_fixed)),
        );
    }

    fn name(&mut self, name: &'a str) {
        let (scope, code): (_, &'a Code) = (self.scope, self.scope.code);
        self.note((name, code.replaceable.contains(name)));
        if let Some(global) = code.globals.get(name) {
            let ty = self.ty(global.ty);
            self.note((ty, &global.symbol, global.is_defined, global.constant.is_some()));
            if let Some(value) = &global.constant {
                value.walk(&mut |node| self.node(None, node));
            }
            if !global.is_defined {
                self.note(tables::is_in_project(scope, name));
            }
            if let Some(table) = tables::table(scope, name) {
                self.note(table.size);
                for entry in table.entries {
                    self.note((entry.offset, entry.size, &entry.value));
                }
            }
            for part in scope.constraints().of_globals.get(name).into_iter().flatten() {
                self.note(part.leaf.offset);
                self.constraint(Some(&part.constraint));
            }
        }
        let function = code.functions.iter().find(|function| function.declaration.name == name);
        if let Some(declaration) =
            function.map(|function| &function.declaration).or(code.declared.get(name))
        {
            let ty = self.ty(declaration.ty);
            self.note((ty, declaration.never_returns, declaration.is_system, declaration.is_weak));
        }
        if let Some(function) = function {
            self.note((function.fingerprint, function.has_hidden_code));
            for binding in &function.bindings {
                self.note(binding);
            }
            let mut visit = |node| self.node(Some(function), node);
            function.body.walk(&mut visit);
            for value in function.statics.values().flatten() {
                value.walk(&mut visit);
            }
        }
        // Only a stub's results are bounded, and whether it is one depends on the link.
        if let Some((number, stub)) = scope.stub(name).filter(|(_, stub)| !stub.is_seam) {
            self.note(&stub.symbol);
            self.constraint(scope.constraints().of_stubs.get(&number));
        }
    }

    /// Operators are noted too, since a global's initialiser is not part of any function's
    /// fingerprint.
    fn node(&mut self, function: Option<&Function>, node: Node<'a>) {
        let expr = match node {
            Node::Expr(expr) => expr,
            Node::Stmt(Stmt::Case(Some(case))) => return self.note((case.low, case.high)),
            Node::Stmt(Stmt::Declare { ty, .. }) => {
                let ty = self.ty(*ty);
                return self.note(ty);
            }
            Node::Stmt(_) => return,
        };
        let ty = self.ty(expr.ty);
        self.note((ty, expr.operands().len()));
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_)
                if is_unreliable_constant(self.scope.code, function, expr) => {}
            ExprKind::Int(value) => self.note(value),
            ExprKind::Float(value) => self.note(value.to_bits()),
            ExprKind::Text(text) => self.note(text),
            ExprKind::Function(name) | ExprKind::Variable(Variable::Global(name)) => {
                self.note(name);
                self.mention(name);
            }
            ExprKind::Member(_, record, name) => {
                let ty = self.record(*record);
                self.note((ty, name));
            }
            ExprKind::Unary(op, _) => self.note(op),
            ExprKind::Binary(op, ..) => self.note(op),
            _ => {}
        }
    }

    fn record(&mut self, id: RecordId) -> u64 {
        let record = self.scope.types.record(id);
        let fields = record
            .fields
            .iter()
            .map(|field| (&field.name, field.bit_offset, field.bit_width, self.ty(field.ty)));
        let words = format!("{} {:?}", record.is_union, Vec::from_iter(fields));
        stable_hash(0, words.as_bytes())
    }

    /// Hashes a type by its structure. Only the size of a pointer's target counts, because every
    /// use of the target has a type of its own.
    fn ty(&mut self, id: TypeId) -> u64 {
        if let Some(known) = self.types.get(&id) {
            return *known;
        }
        let types = &self.scope.types;
        let ty = &types[id];
        let parts = match &ty.kind {
            Kind::Pointer(to) => format!("pointer {}", types[*to].size),
            Kind::Array { element, len } => format!("array {} {len:?}", self.ty(*element)),
            Kind::Complex(element) => format!("complex {}", self.ty(*element)),
            Kind::Record(record) => format!("record {}", self.record(*record)),
            Kind::Enum(_) => format!("enum {}", types.is_signed(id)),
            Kind::Function(signature) => {
                let all = signature.parameters.iter().chain([&signature.result]);
                format!("function {:?}", Vec::from_iter(all.map(|part| self.ty(*part))))
            }
            plain => format!("{plain:?}"),
        };
        let words = format!(
            "{parts} {} {} {} {}",
            ty.size,
            ty.is_const,
            ty.is_volatile,
            is_atomic(types, id)
        );
        let hash = stable_hash(0, words.as_bytes());
        self.types.insert(id, hash);
        hash
    }
}

pub(crate) fn is_atomic(types: &Types, ty: TypeId) -> bool {
    let mut aliases = std::iter::successors(Some(ty), |alias| types[*alias].aliased);
    aliases.any(|alias| types[alias].name.as_ref().is_some_and(|name| name.starts_with("_Atomic")))
}

/// Whether a constant may have another value in the real build, or once lines have moved.
pub(crate) fn is_unreliable_constant(
    code: &Code,
    function: Option<&Function>,
    constant: &Expr,
) -> bool {
    let mut lines = function.iter().flat_map(|function| &function.line_numbers);
    code.doubtful_constants.contains(&constant.span)
        || lines.any(|line| constant.span.contains(*line))
}
