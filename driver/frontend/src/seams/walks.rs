//! Finds the pointers that walk over memory from a fixed address or from a parameter.
//!
//! This is a flow-insensitive analysis of one function. A variable has a *base* if its address is
//! never taken, and all that it is given is null or is that base moved by arithmetic.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Stmt, UnaryOp, Variable};
use evocov_model::types::Kind;

/// Outside this range, a number that is made a pointer is a marker such as `(void *)-1`.
const ADDRESSES: Range<i128> = 0x100..0xFFFF_FF00;
/// A smaller number in a sum of integers may as well be an offset from an address of this machine.
const ADDRESSES_IN_SUMS: Range<i128> = 0x100_0000..0xFFFF_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WalkBase {
    Fixed,
    /// What a parameter held when the function was entered.
    Parameter(u32),
}

#[derive(Default)]
pub(super) struct PointerWalks {
    bases: BTreeMap<Variable, WalkBase>,
}

impl PointerWalks {
    pub(super) fn of(code: &Code, function: &Function, body: &Stmt) -> Self {
        let mut lost = BTreeSet::from_iter(function.statics.keys().copied().map(Variable::Local));
        let mut given = Vec::new();
        let variable = |place: &Expr| match &place.bare().kind {
            ExprKind::Variable(Variable::Global(_)) => None,
            ExprKind::Variable(variable) => Some(variable.clone()),
            _ => None,
        };
        body.walk(&mut |node| match node {
            Node::Stmt(Stmt::Declare { local, value: Some(value), .. }) => {
                given.push((Variable::Local(*local), value));
            }
            Node::Stmt(_) => {}
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Assign(None, place, value) => {
                    given.extend(variable(place).map(|variable| (variable, &**value)));
                }
                ExprKind::Assign(Some(BinaryOp::Add | BinaryOp::Subtract), ..) => {}
                ExprKind::Assign(_, place, _) | ExprKind::Unary(UnaryOp::AddressOf, place) => {
                    lost.extend(variable(place));
                }
                _ => {}
            },
        });
        given.retain(|(_, value)| {
            code.types.pointee(value.ty).is_none() || !matches!(value.bare().kind, ExprKind::Int(0))
        });

        let mut this = Self::default();
        for (ty, number) in code.signature(&function.declaration).parameters.iter().zip(0..) {
            if code.types.pointee(*ty).is_some() {
                this.bases.insert(Variable::Parameter(number), WalkBase::Parameter(number));
            } else {
                lost.insert(Variable::Parameter(number));
            }
        }
        this.spread(code, &given);
        this.bases.retain(|variable, _| !lost.contains(variable));
        this.refute(code, &given);
        this
    }

    /// Gives each variable the first base that reaches it.
    fn spread(&mut self, code: &Code, given: &[(Variable, &Expr)]) {
        loop {
            let before = self.bases.len();
            for (variable, value) in given {
                if let Some(base) = self.base(code, value) {
                    self.bases.entry(variable.clone()).or_insert(base);
                }
            }
            if self.bases.len() == before {
                return;
            }
        }
    }

    /// Drops each variable that may be given anything else.
    fn refute(&mut self, code: &Code, given: &[(Variable, &Expr)]) {
        loop {
            let before = self.bases.len();
            for (variable, value) in given {
                if self.base(code, value) != self.bases.get(variable).copied() {
                    self.bases.remove(variable);
                }
            }
            if self.bases.len() == before {
                return;
            }
        }
    }

    /// The base of the pointer through which `place` is reached.
    pub(super) fn base_of_place(&self, code: &Code, place: &Expr) -> Option<WalkBase> {
        match &place.kind {
            ExprKind::Member(whole, ..) if code.types.as_record(whole.ty).is_some() => {
                self.base_of_place(code, whole)
            }
            ExprKind::Index(number, _) if code.types.is_integer(number.ty) => None,
            ExprKind::Member(pointer, ..)
            | ExprKind::Index(pointer, _)
            | ExprKind::Unary(UnaryOp::Dereference, pointer) => self.base(code, pointer),
            _ => None,
        }
    }

    /// The base of a pointer, or of a number that may become one.
    pub(super) fn base(&self, code: &Code, value: &Expr) -> Option<WalkBase> {
        use UnaryOp::{AddressOf, Decrement, Increment};
        let types = &code.types;
        let is_number = types.is_integer(value.ty);
        if is_number && types[value.ty].size < 4 {
            return None;
        }
        match &value.kind {
            ExprKind::Int(number) => ADDRESSES_IN_SUMS.contains(number).then_some(WalkBase::Fixed),
            ExprKind::Cast(inner) | ExprKind::Probed(_, inner) => match inner.kind {
                ExprKind::Int(address) if types.pointee(value.ty).is_some() => {
                    ADDRESSES.contains(&address).then_some(WalkBase::Fixed)
                }
                _ => self.base(code, inner),
            },
            ExprKind::Variable(Variable::Global(name)) => self.base(
                code,
                code.globals.get(name)?.constant.as_ref().filter(|own| {
                    matches!(own.bare().kind, ExprKind::Int(_)) && !types[value.ty].is_volatile
                })?,
            ),
            ExprKind::Variable(variable) => self.bases.get(variable).copied(),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
                self.base_of_sum(code, *op, left, right)
            }
            ExprKind::Unary(AddressOf, place) => self.base_of_place(code, place),
            ExprKind::Unary(Increment { .. } | Decrement { .. }, moved)
            | ExprKind::Assign(Some(BinaryOp::Add | BinaryOp::Subtract), moved, _)
            | ExprKind::Assign(None, _, moved)
            | ExprKind::Binary(BinaryOp::Comma, _, moved) => self.base(code, moved),
            ExprKind::Conditional(_, then, otherwise) => {
                let base = self.base(code, then);
                if base == self.base(code, otherwise) { base } else { None }
            }
            _ if matches!(types[value.ty].kind, Kind::Array { .. }) => {
                self.base_of_place(code, value)
            }
            _ => None,
        }
    }

    fn base_of_sum(
        &self,
        code: &Code,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
    ) -> Option<WalkBase> {
        let is_pointer = |operand: &Expr| !code.types.is_integer(operand.ty);
        match (is_pointer(left), is_pointer(right)) {
            (true, true) => None,
            (true, false) => self.base(code, left),
            (false, true) => self.base(code, right),
            (false, false) => match (self.base(code, left), self.base(code, right)) {
                (Some(base), None) if !is_pointer(right.bare()) => Some(base),
                (None, Some(base)) if op == BinaryOp::Add && !is_pointer(left.bare()) => Some(base),
                _ => None,
            },
        }
    }
}
