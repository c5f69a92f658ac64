//! C's conversions and operators on terms. A result that C leaves undefined is unknown, except that
//! signed overflow wraps, as it does where the user tolerates it.

use evocov_model::constraints::Domain;
use evocov_model::rules::Undefined;
use evocov_model::syntax::{BinaryOp, Relation, Span};
use evocov_model::types::{Kind, TypeId};

use super::deviations::SMALLEST_MAXIMUM;
use super::tables::CheckedIndex;
use super::{Machine, ValueClass};
use crate::term::{FALSE, Real, Sort, TRUE, Term, TermOp, mask};

pub const INT: ValueClass = ValueClass::Integer { width: 32, signed: true };

impl Machine<'_> {
    pub(super) fn class(&self, ty: TypeId) -> ValueClass {
        match (&self.types[ty].kind, 8 * self.types[ty].size as u32) {
            _ if self.has_other_values(ty) => ValueClass::Other,
            (Kind::Bool, 8) => ValueClass::Bool,
            (Kind::Int { .. } | Kind::Enum(_), width @ 8..=128) => {
                ValueClass::Integer { width, signed: self.types.is_signed(ty) }
            }
            (Kind::Float, width @ (32 | 64)) => ValueClass::Float(width),
            (Kind::Pointer(_), width) if width == self.pointer_width() => ValueClass::Pointer,
            (Kind::Array { .. } | Kind::Function(_), _) => ValueClass::Pointer,
            (Kind::Record(_), _) => ValueClass::Record,
            _ => ValueClass::Other,
        }
    }

    fn width_of(&self, class: ValueClass) -> u32 {
        match class {
            ValueClass::Integer { width, .. } | ValueClass::Float(width) => width,
            ValueClass::Pointer | ValueClass::Record => self.pointer_width(),
            ValueClass::Bool | ValueClass::Other => 8,
        }
    }

    pub(super) fn of_bits(&mut self, bits: u128, class: ValueClass) -> Term {
        let bits = self.memory.terms.constant(bits, self.width_of(class));
        if let ValueClass::Float(_) = class { self.memory.terms.as_float(bits) } else { bits }
    }

    pub(super) fn unknown(&mut self, class: ValueClass) -> Term {
        let bits = self.memory.terms.unknown(Sort::Bits(self.width_of(class)));
        match class {
            ValueClass::Float(_) => self.memory.terms.as_float(bits),
            ValueClass::Bool => {
                self.convert(bits, ValueClass::Integer { width: 8, signed: false }, class)
            }
            ValueClass::Pointer => self.traced(bits),
            _ => bits,
        }
    }

    pub(super) fn is_true(&mut self, value: Term, class: ValueClass) -> Term {
        let zero = self.of_bits(0, class);
        self.compare(Relation::NotEqual, value, zero, class)
    }

    pub(super) fn of_truth(&mut self, truth: Term, class: ValueClass) -> Term {
        let number = self.memory.terms.number_of(truth, 8);
        self.convert(number, ValueClass::Bool, class)
    }

    /// Notes undefined behaviour where `is_defined` does not hold, so that an answer has none.
    fn require(&mut self, is_defined: Term, class: Option<Undefined>) {
        if !self.is_proving()
            && !class.is_some_and(|kind| self.scope.rules.tolerated.contains(&kind))
        {
            let is_undefined = self.memory.terms.not(is_defined);
            self.fault(is_undefined);
        }
    }

    /// Gives `value` where `is_defined` holds. Elsewhere a proof takes the result as unknown.
    fn only_if(&mut self, is_defined: Term, value: Term, class: Option<Undefined>) -> Term {
        self.require(is_defined, class);
        if is_defined == TRUE || !self.is_proving() {
            return value;
        }
        let other = self.memory.terms.unknown(self.memory.terms.sort(value));
        self.memory.terms.choose(is_defined, value, other)
    }

    pub(super) fn convert(&mut self, value: Term, from: ValueClass, to: ValueClass) -> Term {
        let converted = self.convert_as_here(value, from, to);
        if !self.has_other_widths()
            || self.memory.terms.value(value) == Some(0)
            || to == ValueClass::Bool
        {
            return converted;
        }
        let is_alike = match (from, to) {
            (ValueClass::Float(_), ValueClass::Integer { .. }) if self.is_wide(to) => {
                self.is_at_most(converted, SMALLEST_MAXIMUM)
            }
            _ => self.converts_alike(value, from, to),
        };
        self.only_if(is_alike, converted, None)
    }

    fn convert_as_here(&mut self, value: Term, from: ValueClass, to: ValueClass) -> Term {
        use ValueClass::*;
        let (width, signed) = (self.width_of(to), matches!(from, Integer { signed: true, .. }));
        let terms = &mut self.memory.terms;
        match (from, to) {
            (Other, _) | (_, Other) => self.unknown(to),
            _ if from == to => value,
            (Record, _) | (_, Record) | (Float(_), Pointer) => self.unknown(to),
            (_, Bool) => {
                let truth = self.is_true(value, from);
                self.memory.terms.number_of(truth, width)
            }
            (Float(_), Float(_)) => terms.converted(Real::Resize, &[value], Sort::Float(width)),
            (_, Float(_)) => {
                terms.converted(Real::OfInteger { signed }, &[value], Sort::Float(width))
            }
            (Float(own), Integer { width, signed }) => {
                let end = 2f64.powi(width as i32 - i32::from(signed));
                let [low, high] =
                    [if signed { -end } else { 0.0 }, end].map(|bound| terms.float(bound, own));
                let (above, below) = (
                    terms.real(Real::LessEqual, &[low, value]),
                    terms.real(Real::Less, &[value, high]),
                );
                let (fits, integer) = (
                    terms.and(above, below),
                    terms.converted(Real::ToInteger { signed }, &[value], Sort::Bits(width)),
                );
                self.only_if(fits, integer, Some(Undefined::FloatCast))
            }
            // Compilers differ on how a pointer is widened.
            (Pointer, _) if width > terms.width(value) => self.unknown(to),
            (_, Pointer) => {
                let address = terms.resize(value, width, signed);
                self.traced(address)
            }
            _ => terms.resize(value, width, signed),
        }
    }

    pub(super) fn compare(
        &mut self,
        relation: Relation,
        a: Term,
        b: Term,
        class: ValueClass,
    ) -> Term {
        use Relation::*;
        let (a, b) = if matches!(relation, Greater | GreaterEqual) { (b, a) } else { (a, b) };
        let (terms, signed) =
            (&mut self.memory.terms, matches!(class, ValueClass::Integer { signed: true, .. }));
        match (relation, class) {
            (_, ValueClass::Record | ValueClass::Other) => terms.unknown(Sort::Bool),
            (NotEqual, _) => {
                let is_equal = self.compare(Equal, a, b, class);
                self.memory.terms.not(is_equal)
            }
            (Equal, ValueClass::Float(_)) => terms.real(Real::Equal, &[a, b]),
            (Less | Greater, ValueClass::Float(_)) => terms.real(Real::Less, &[a, b]),
            (_, ValueClass::Float(_)) => terms.real(Real::LessEqual, &[a, b]),
            (Equal, ValueClass::Pointer) if terms.value(b) == Some(0) => self.is_null(a),
            (Equal, ValueClass::Pointer) if terms.value(a) == Some(0) => self.is_null(b),
            (Equal, _) => terms.equal(a, b),
            (Less | Greater, _) => terms.less(a, b, signed),
            _ => {
                let is_greater = terms.less(b, a, signed);
                terms.not(is_greater)
            }
        }
    }

    /// Whether a number is one that the user allows.
    pub(crate) fn is_within(&mut self, value: Term, class: ValueClass, domain: &Domain) -> Term {
        let ends: Vec<[Term; 2]> = match (domain, class) {
            (Domain::Integers(ranges), ValueClass::Integer { .. } | ValueClass::Bool) => ranges
                .iter()
                .map(|range| {
                    [range.start(), range.end()].map(|bound| self.of_bits(*bound as u128, class))
                })
                .collect(),
            (Domain::Reals(ranges), ValueClass::Float(width)) => ranges
                .iter()
                .map(|range| {
                    [range.start(), range.end()].map(|bound| self.memory.terms.float(*bound, width))
                })
                .collect(),
            _ => return TRUE,
        };
        ends.into_iter().fold(FALSE, |any, [low, high]| {
            let [above, below] = [(low, value), (value, high)]
                .map(|(a, b)| self.compare(Relation::LessEqual, a, b, class));
            let both = self.memory.terms.and(above, below);
            self.memory.terms.or(any, both)
        })
    }

    /// The operands are of `class`, unless the second is the count of a shift. `span` is the expression's.
    pub(super) fn operate(
        &mut self,
        op: BinaryOp,
        a: Term,
        b: Term,
        class: ValueClass,
        span: Span,
    ) -> Term {
        let result = self.operate_as_here(op, a, b, class, span);
        if !self.is_wide(class) {
            return result;
        }
        let is_alike = self.operates_alike(op, a, b, result);
        let differs = self.memory.terms.not(is_alike);
        if let Some(goal) = self.risk_at(span) {
            self.reached(goal, differs);
        }
        self.only_if(is_alike, result, None)
    }

    fn operate_as_here(
        &mut self,
        op: BinaryOp,
        a: Term,
        b: Term,
        class: ValueClass,
        span: Span,
    ) -> Term {
        use BinaryOp::*;
        let (width, signed) = match (class, op) {
            (ValueClass::Integer { width, signed }, _) => (width, signed),
            (ValueClass::Float(_), Add) => return self.memory.terms.real(Real::Add, &[a, b]),
            (ValueClass::Float(_), Subtract) => {
                return self.memory.terms.real(Real::Subtract, &[a, b]);
            }
            (ValueClass::Float(_), Multiply) => {
                return self.memory.terms.real(Real::Multiply, &[a, b]);
            }
            (ValueClass::Float(_), Divide) => return self.memory.terms.real(Real::Divide, &[a, b]),
            _ => return self.unknown(class),
        };
        let op = match op {
            Add => TermOp::Add,
            Subtract => TermOp::Subtract,
            Multiply => TermOp::Multiply,
            Divide => return self.divide(TermOp::Divide { signed }, a, b, signed, span),
            Remainder => return self.divide(TermOp::Remainder { signed }, a, b, signed, span),
            ShiftLeft => return self.shift(TermOp::ShiftLeft, a, b, signed),
            ShiftRight => return self.shift(TermOp::ShiftRight { signed }, a, b, false),
            BitAnd => TermOp::BitAnd,
            BitOr => TermOp::BitOr,
            BitXor => TermOp::BitXor,
            And | Or | Comma | Compare(_) => unreachable!("these are no arithmetic"),
        };
        let (result, risk) = (self.memory.terms.binary(op, a, b), self.risk_at(span));
        let can_overflow = signed
            && width <= 64
            && matches!(op, TermOp::Add | TermOp::Subtract | TermOp::Multiply);
        if can_overflow && (risk.is_some() || !self.is_proving()) {
            let (terms, wide) = (
                &mut self.memory.terms,
                if op == TermOp::Multiply { 2 * width } else { width + 1 },
            );
            let [x, y, wrapped] = [a, b, result].map(|operand| terms.resize(operand, wide, true));
            let exact = terms.binary(op, x, y);
            let fits = if terms.significant_bits(exact) <= width {
                TRUE
            } else {
                terms.equal(exact, wrapped)
            };
            let overflows = terms.not(fits);
            if let Some(goal) = risk {
                self.reached(goal, overflows);
            }
            self.require(fits, Some(Undefined::SignedOverflow));
        }
        result
    }

    fn divide(&mut self, op: TermOp, a: Term, b: Term, signed: bool, span: Span) -> Term {
        let (terms, width) = (&self.memory.terms, self.memory.terms.width(a));
        let can_overflow = signed && terms.significant_bits(a) == width;
        let terms = &mut self.memory.terms;
        let [zero, lowest, minus_one] =
            [0, 1 << (width - 1), mask(width)].map(|bound| terms.constant(bound, width));
        let [by_zero, of_lowest, by_minus_one] =
            [(b, zero), (a, lowest), (b, minus_one)].map(|(x, y)| terms.equal(x, y));
        let overflows = if can_overflow { terms.and(of_lowest, by_minus_one) } else { FALSE };
        let (is_undefined, result) = (terms.or(by_zero, overflows), terms.binary(op, a, b));
        let is_defined = terms.not(is_undefined);
        if let Some(goal) = self.risk_at(span) {
            self.reached(goal, by_zero);
        }
        self.only_if(is_defined, result, None)
    }

    fn shift(&mut self, op: TermOp, a: Term, count: Term, must_keep_sign: bool) -> Term {
        let terms = &mut self.memory.terms;
        let width = terms.width(a);
        let end = terms.constant(width.into(), terms.width(count));
        let (is_defined, count) =
            (terms.less(count, end, false), terms.resize(count, width, false));
        let result = terms.binary(op, a, count);
        if must_keep_sign && !self.is_proving() {
            let terms = &mut self.memory.terms;
            let most = terms.constant(mask(width - 1), width);
            let most = terms.binary(TermOp::ShiftRight { signed: false }, most, count);
            let is_too_large = terms.less(most, a, false);
            let fits = terms.not(is_too_large);
            self.require(fits, Some(Undefined::SignedShift));
        }
        self.only_if(is_defined, result, Some(Undefined::LongShift))
    }

    /// The size in bytes of what a pointer points to, or `None` if only a run can tell.
    pub(super) fn stride(&self, pointer: TypeId) -> Option<u64> {
        match self.types[pointer].kind {
            Kind::Pointer(to) if self.types.is_void(to) => Some(1),
            Kind::Pointer(to) | Kind::Array { element: to, .. } => {
                Some(self.types[to].size).filter(|size| *size > 0)
            }
            _ => None,
        }
    }

    /// `pointer + count`, or minus it.
    pub(super) fn advance(
        &mut self,
        pointer: Term,
        ty: TypeId,
        count: Term,
        class: ValueClass,
        is_back: bool,
        index: Option<CheckedIndex>,
    ) -> Term {
        let Some(stride) = self.stride(ty) else { return self.unknown(ValueClass::Pointer) };
        let count = self.convert(
            count,
            class,
            ValueClass::Integer { width: self.pointer_width(), signed: true },
        );
        let step = self.address_constant(if is_back { stride.wrapping_neg() } else { stride });
        let bytes = self.memory.terms.binary(TermOp::Multiply, count, step);
        self.moved_by_index(pointer, bytes, index)
    }

    pub(super) fn distance(&mut self, a: Term, b: Term, ty: TypeId, class: ValueClass) -> Term {
        let Some(stride) = self.stride(ty) else { return self.unknown(class) };
        let (stride, terms) = (self.address_constant(stride), &mut self.memory.terms);
        let bytes = match (terms.parts(a), terms.parts(b)) {
            ((TermOp::Pointer(one), [_, x, _]), (TermOp::Pointer(other), [_, y, _]))
                if one == other =>
            {
                terms.binary(TermOp::Subtract, x, y)
            }
            _ => terms.binary(TermOp::Subtract, a, b),
        };
        // The compiler takes the division to be exact.
        let (rest, zero) = (
            terms.binary(TermOp::Remainder { signed: true }, bytes, stride),
            terms.constant(0, terms.width(a)),
        );
        let is_exact = if terms.value(stride) == Some(1) { TRUE } else { terms.equal(rest, zero) };
        let count = terms.binary(TermOp::Divide { signed: true }, bytes, stride);
        let count = if self.is_proving() { self.only_if(is_exact, count, None) } else { count };
        self.convert(
            count,
            ValueClass::Integer { width: self.pointer_width(), signed: true },
            class,
        )
    }
}
