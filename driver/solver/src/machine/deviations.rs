//! What a proof takes as unknown because the real build may do it otherwise than the model.

use evocov_model::deviation::Deviation;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind};
use evocov_model::types::{Kind, TypeId};

use super::{Class, Machine};
use crate::grounds::is_doubtful;
use crate::term::{Sort, TRUE, Term};

/// Every `int`, `long` and `size_t` of every target holds the numbers from 0 to this.
pub const SMALLEST_MAXIMUM: u128 = 0x7FFF;

impl Machine<'_> {
    /// A seed's run is of the model, so only a proof heeds any.
    pub(super) fn deviates(&self, deviation: Deviation) -> bool {
        self.is_proving() && self.code.deviations.contains(&deviation)
    }

    pub(super) fn has_other_widths(&self) -> bool {
        [Deviation::IntWidth, Deviation::LongWidth, Deviation::PointerWidth]
            .into_iter()
            .any(|deviation| self.deviates(deviation))
    }

    /// Whether the same bytes mean something else there when they are seen as another type.
    pub(super) fn has_other_bytes(&self) -> bool {
        self.deviates(Deviation::ByteOrder)
            || self.deviates(Deviation::Layout)
            || self.has_other_widths()
    }

    pub(super) fn has_other_values(&self, ty: TypeId) -> bool {
        match self.types[ty].kind {
            Kind::Float => self.deviates(Deviation::FloatingPoint),
            Kind::Int { .. } if self.deviates(Deviation::WideChar) => {
                self.types.names(ty).iter().any(|name| name == "wchar_t")
            }
            _ => false,
        }
    }

    pub(super) fn doubts_constant(&self, constant: &Expr) -> bool {
        self.is_proving()
            && is_doubtful(self.code, self.frames.last().map(|frame| frame.function), constant)
    }

    /// Whether a conversion lets memory be seen as another type, or an address as a number.
    pub(super) fn doubts_cast(&self, from: TypeId, to: TypeId) -> bool {
        let pointee = |ty: TypeId| match self.types[ty].kind {
            Kind::Pointer(to) | Kind::Array { element: to, .. } => Some(to),
            Kind::Function(_) => Some(ty),
            _ => None,
        };
        self.has_other_bytes()
            && match (pointee(from), pointee(to)) {
                (Some(old), Some(new)) => !self.types.same(old, new) && !self.types.is_void(new),
                (Some(_), None) => self.types[to].kind != Kind::Bool,
                (None, _) => false,
            }
    }

    /// Whether the types of this class may have another width or sign there. A term of such a class
    /// is then either the real value, or free to be any.
    pub(super) fn is_wide(&self, class: Class) -> bool {
        matches!(class, Class::Integer { width: 32.., .. }) && self.has_other_widths()
    }

    pub(super) fn is_at_most(&mut self, value: Term, most: u128) -> Term {
        let terms = &mut self.memory.terms;
        let end = terms.constant(most + 1, terms.width(value));
        terms.less(value, end, false)
    }

    /// Whether a wide number is one that every type of 32 bits holds.
    fn is_natural(&mut self, value: Term) -> Term {
        self.is_at_most(value, i32::MAX as u128)
    }

    /// When a conversion between integers gives the same there.
    pub(super) fn converts_alike(&mut self, value: Term, from: Class, to: Class) -> Term {
        let fits_int = matches!(
            from,
            Class::Bool
                | Class::Integer { width: 8, .. }
                | Class::Integer { width: 16, signed: true }
        );
        match (from, to) {
            (_, Class::Integer { signed: true, .. }) if fits_int => TRUE,
            (Class::Bool, _) => TRUE,
            (Class::Integer { width: 8, signed: false }, _) => TRUE,
            (Class::Integer { width: 8, signed: true }, _) if self.is_wide(to) => {
                self.is_at_most(value, 0x7F)
            }
            (Class::Integer { .. }, _) if self.is_wide(to) => {
                self.is_at_most(value, SMALLEST_MAXIMUM)
            }
            (_, Class::Integer { .. } | Class::Float(_) | Class::Pointer) if self.is_wide(from) => {
                self.is_natural(value)
            }
            _ => TRUE,
        }
    }

    /// When an operation on wide integers gives the same there.
    pub(super) fn operates_alike(&mut self, op: BinaryOp, a: Term, b: Term, result: Term) -> Term {
        let mut conditions = match op {
            BinaryOp::BitAnd | BinaryOp::Divide | BinaryOp::Remainder => {
                vec![self.is_natural(a), self.is_natural(b)]
            }
            _ => vec![
                self.is_at_most(a, SMALLEST_MAXIMUM),
                self.is_at_most(result, SMALLEST_MAXIMUM),
            ],
        };
        match op {
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => conditions.push(self.is_at_most(b, 15)),
            BinaryOp::Add
            | BinaryOp::Subtract
            | BinaryOp::Multiply
            | BinaryOp::BitOr
            | BinaryOp::BitXor => {
                conditions.push(self.is_at_most(b, SMALLEST_MAXIMUM));
            }
            _ => {}
        }
        conditions.into_iter().fold(TRUE, |all, condition| self.memory.terms.and(all, condition))
    }

    /// Makes a comparison of wide integers unknown where it may be made with another sign there.
    pub(super) fn compared_alike(
        &mut self,
        holds: Term,
        operands: [&Expr; 2],
        values: [Term; 2],
    ) -> Term {
        let signs = operands.map(|operand| self.sure_signs(operand));
        if !self.is_wide(self.class(operands[0].ty))
            || (0..2).any(|at| signs[0][at] && signs[1][at])
        {
            return holds;
        }
        let [left, right] = values.map(|value| self.is_natural(value));
        let terms = &mut self.memory.terms;
        let (is_alike, other) = (terms.and(left, right), terms.unknown(Sort::Bool));
        terms.choose(is_alike, holds, other)
    }

    /// Whether an operand keeps its value there in a signed comparison, and in an unsigned one.
    fn sure_signs(&self, mut operand: &Expr) -> [bool; 2] {
        while let ExprKind::Cast(inner) = &operand.kind
            && inner.span == operand.span
        {
            operand = inner;
        }
        let is_signed = self.types.is_signed(operand.ty);
        match operand.kind {
            ExprKind::Int(value) if !self.doubts_constant(operand) => {
                [is_signed && value.unsigned_abs() <= SMALLEST_MAXIMUM, value >= 0]
            }
            ExprKind::Variable(_) | ExprKind::Call(..) | ExprKind::Index(..) => {
                let is_plain = matches!(self.types[operand.ty].kind, Kind::Int { .. });
                [is_plain && is_signed, is_plain && !is_signed]
            }
            _ => [false; 2],
        }
    }
}
