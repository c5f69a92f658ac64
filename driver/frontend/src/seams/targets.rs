//! Tells from an expression what an access goes to: a variable, a device's address, or either.

use std::collections::BTreeSet;

use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Stmt, UnaryOp, Variable};
use evocov_model::types::Kind;

use super::SeamPlacer;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AccessTarget {
    /// A global variable.
    Variable,
    /// An address that was made of a number. No memory of this machine may be taken for it.
    Number(DeviceAddress),
    /// Either of those, which only a run can tell apart.
    Pointer,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DeviceAddress {
    Constant,
    /// A constant with a variable index.
    Indexed,
    Computed,
}

impl AccessTarget {
    pub(super) const CONSTANT: Self = Self::Number(DeviceAddress::Constant);

    /// Its value as an `enum origin` of `evocov_seams.c`.
    pub(super) fn number(self) -> u8 {
        match self {
            Self::Variable => 0,
            Self::Number(_) => 1,
            Self::Pointer => 2,
        }
    }
}

impl SeamPlacer<'_> {
    /// Notes the locals of a function that point to one fixed address all their life.
    pub(super) fn find_device_locals(&mut self, body: &Stmt) {
        use UnaryOp::{AddressOf, Decrement, Increment};
        let mut locals = BTreeSet::new();
        self.device_locals.clear();
        body.walk(&mut |node| match node {
            Node::Stmt(Stmt::Declare { local, ty, value: Some(value) })
                if self.code.types.pointee(*ty).is_some()
                    && self.pointer_target(value) == Some(AccessTarget::CONSTANT) =>
            {
                locals.insert(*local);
            }
            Node::Expr(Expr {
                kind:
                    ExprKind::Assign(_, place, _)
                    | ExprKind::Unary(AddressOf | Increment { .. } | Decrement { .. }, place),
                ..
            }) => {
                if let ExprKind::Variable(Variable::Local(local)) = &place.bare().kind {
                    locals.remove(local);
                }
            }
            _ => {}
        });
        self.device_locals = locals;
    }

    /// What an access to `place` goes to. This is `None` for a local variable, and for what is not
    /// an object.
    pub(super) fn target(&self, place: &Expr) -> Option<AccessTarget> {
        match &place.kind {
            ExprKind::Variable(Variable::Global(_)) => Some(AccessTarget::Variable),
            ExprKind::Member(base, ..) if self.code.types.pointee(base.ty).is_none() => {
                self.target(base)
            }
            ExprKind::Index(pointer, index) => match self.pointer_target(pointer)? {
                AccessTarget::CONSTANT if !matches!(index.kind, ExprKind::Int(_)) => {
                    Some(AccessTarget::Number(DeviceAddress::Indexed))
                }
                other => Some(other),
            },
            ExprKind::Member(pointer, ..) | ExprKind::Unary(UnaryOp::Dereference, pointer) => {
                self.pointer_target(pointer)
            }
            _ => None,
        }
    }

    /// What an access through `pointer` goes to.
    pub(super) fn pointer_target(&self, pointer: &Expr) -> Option<AccessTarget> {
        let types = &self.code.types;
        let bare = pointer.bare();
        match &bare.kind {
            ExprKind::Int(0) => None,
            ExprKind::Variable(Variable::Local(local)) if self.device_locals.contains(local) => {
                Some(AccessTarget::CONSTANT)
            }
            ExprKind::Int(_) => Some(AccessTarget::CONSTANT),
            _ if matches!(types[bare.ty].kind, Kind::Array { .. })
                && self.target(bare) != Some(AccessTarget::Pointer) =>
            {
                self.target(bare)
            }
            ExprKind::Unary(UnaryOp::AddressOf, place) => self.target(place),
            _ if types.is_integer(bare.ty) && !self.holds_address(bare) => {
                Some(AccessTarget::Number(DeviceAddress::Computed))
            }
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, base, offset)
                if types.pointee(base.ty).is_some() =>
            {
                self.target(&Expr { kind: ExprKind::Index(base.clone(), offset.clone()), ..*bare })
            }
            _ => Some(AccessTarget::Pointer),
        }
    }

    /// Whether a number has been computed from a pointer.
    fn holds_address(&self, number: &Expr) -> bool {
        let types = &self.code.types;
        match &number.kind {
            ExprKind::Cast(inner) => types.pointee(inner.ty).is_some() || self.holds_address(inner),
            ExprKind::Binary(_, left, right) => {
                self.holds_address(left) || self.holds_address(right)
            }
            _ => false,
        }
    }
}
