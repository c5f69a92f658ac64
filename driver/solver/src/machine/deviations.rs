//! What a proof must take as unknown because the real target may differ from the model: in the widths
//! of integers, in byte order, in layout or in floating point. Below, "there" means on that target.

use evocov_model::deviation::Deviation;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind};
use evocov_model::types::{Kind, TypeId};

use super::{Machine, ValueClass};
use crate::grounds::is_unreliable_constant;
use crate::term::{Sort, TRUE, Term};

/// Every `int`, `long` and `size_t` of every target holds the numbers from 0 to this.
pub const SMALLEST_MAXIMUM: u128 = 0x7FFF;

/// The kinds of comparison in which an operand is sure to keep its value there.
struct PreservedIn {
    signed: bool,
    unsigned: bool,
}

impl Machine<'_> {
    /// Only a proof heeds deviations, since a seed is run on this machine, which is what the model
    /// describes.
    pub(super) fn deviates(&self, deviation: Deviation) -> bool {
        let rounds_otherwise =
            || deviation == Deviation::FloatingPoint && self.scope.sets_rounding();
        self.is_proving() && (self.code.deviations.contains(&deviation) || rounds_otherwise())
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
            Kind::Enum(_) => self.deviates(Deviation::EnumSign),
            Kind::Int { .. } if self.deviates(Deviation::WideChar) => {
                self.types.names(ty).iter().any(|name| name == "wchar_t")
            }
            _ => false,
        }
    }

    pub(super) fn constant_may_differ(&self, constant: &Expr) -> bool {
        self.is_proving()
            && is_unreliable_constant(
                self.code,
                self.frames.last().map(|frame| frame.function),
                constant,
            )
    }

    /// Whether a conversion lets memory be seen as another type, or an address as a number.
    pub(super) fn cast_may_differ(&self, from: TypeId, to: TypeId) -> bool {
        let pointee = |ty: TypeId| match self.types[ty].kind {
            Kind::Pointer(to) | Kind::Array { element: to, .. } => Some(to),
            Kind::Function(_) => Some(ty),
            _ => None,
        };
        // The base of a class need not lie at its start.
        let is_class = |ty: TypeId| self.types.as_record(ty).is_some_and(|own| own.class.is_some());
        if let (Some(old), Some(new)) = (pointee(from), pointee(to))
            && (is_class(old) || is_class(new))
            && !self.types.same(old, new)
        {
            return true;
        }
        self.has_other_bytes()
            && match (pointee(from), pointee(to)) {
                (Some(old), Some(new)) => !self.types.same(old, new) && !self.types.is_void(new),
                (Some(_), None) => self.types[to].kind != Kind::Bool,
                (None, _) => false,
            }
    }

    /// Whether the types of this class may have another width or sign there. A term of such a class
    /// is then either the real value, or free to be any.
    pub(super) fn is_wide(&self, class: ValueClass) -> bool {
        matches!(class, ValueClass::Integer { width: 32.., .. }) && self.has_other_widths()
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
    pub(super) fn converts_alike(&mut self, value: Term, from: ValueClass, to: ValueClass) -> Term {
        let fits_int = matches!(
            from,
            ValueClass::Bool
                | ValueClass::Integer { width: 8, .. }
                | ValueClass::Integer { width: 16, signed: true }
        );
        match (from, to) {
            (_, ValueClass::Integer { signed: true, .. }) if fits_int => TRUE,
            (ValueClass::Bool, _) => TRUE,
            (ValueClass::Integer { width: 8, signed: false }, _) => TRUE,
            (ValueClass::Integer { width: 8, signed: true }, _) if self.is_wide(to) => {
                self.is_at_most(value, 0x7F)
            }
            (ValueClass::Integer { .. }, _) if self.is_wide(to) => {
                self.is_at_most(value, SMALLEST_MAXIMUM)
            }
            (_, ValueClass::Integer { .. } | ValueClass::Float(_) | ValueClass::Pointer)
                if self.is_wide(from) =>
            {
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
        let [left, right] = operands.map(|operand| self.preserved_in(operand));
        if !self.is_wide(self.class(operands[0].ty))
            || (left.signed && right.signed)
            || (left.unsigned && right.unsigned)
        {
            return holds;
        }
        let [left, right] = values.map(|value| self.is_natural(value));
        let terms = &mut self.memory.terms;
        let (is_alike, other) = (terms.and(left, right), terms.unknown(Sort::Bool));
        terms.choose(is_alike, holds, other)
    }

    fn preserved_in(&self, mut operand: &Expr) -> PreservedIn {
        while let ExprKind::Cast(inner) = &operand.kind
            && inner.span == operand.span
        {
            operand = inner;
        }
        let is_signed = self.types.is_signed(operand.ty);
        match operand.kind {
            ExprKind::Int(value) if !self.constant_may_differ(operand) => PreservedIn {
                signed: is_signed && value.unsigned_abs() <= SMALLEST_MAXIMUM,
                unsigned: value >= 0,
            },
            ExprKind::Variable(_) | ExprKind::Call(..) | ExprKind::Index(..) => {
                let is_plain = matches!(self.types[operand.ty].kind, Kind::Int { .. });
                PreservedIn { signed: is_plain && is_signed, unsigned: is_plain && !is_signed }
            }
            _ => PreservedIn { signed: false, unsigned: false },
        }
    }
}
