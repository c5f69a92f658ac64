//! Constructors and simplification rules for bit vectors. Operands have the same width, unless a
//! function says otherwise.

use super::{FALSE, Sort, TRUE, Term, TermArena, TermOp, mask, signed};
use crate::tuning::KNOWN_BITS_DEPTH;

/// The `count` lowest bits of a term are known to be `bits`.
#[derive(Clone, Copy, Default)]
pub struct KnownBits {
    pub count: u32,
    pub bits: u128,
}

/// Computes an operation on constants. Returns `None` where C leaves the result undefined.
fn fold(op: TermOp, a: u128, b: u128, width: u32) -> Option<u128> {
    let (x, y, count) = (signed(a, width), signed(b, width), u32::try_from(b).ok());
    let count = count.filter(|count| *count < width);
    Some(match op {
        TermOp::Add => a.wrapping_add(b),
        TermOp::Subtract => a.wrapping_sub(b),
        TermOp::Multiply => a.wrapping_mul(b),
        TermOp::Divide { signed: false } => a.checked_div(b)?,
        TermOp::Divide { signed: true } => x.checked_div(y)? as u128,
        TermOp::Remainder { signed: false } => a.checked_rem(b)?,
        TermOp::Remainder { signed: true } => x.checked_rem(y)? as u128,
        TermOp::BitAnd => a & b,
        TermOp::BitOr => a | b,
        TermOp::BitXor => a ^ b,
        TermOp::ShiftLeft => a << count?,
        TermOp::ShiftRight { signed: false } => a >> count?,
        TermOp::ShiftRight { signed: true } => (x >> count?) as u128,
        _ => return None,
    })
}

impl TermArena {
    /// The three operands of an if-then-else whose branches are both constants.
    fn choice_of_constants(&self, term: Term) -> Option<[Term; 3]> {
        let (TermOp::Choose, parts @ [_, a, b]) = self.parts(term) else { return None };
        self.value(a).and(self.value(b)).map(|_| parts)
    }

    pub fn binary(&mut self, op: TermOp, a: Term, b: Term) -> Term {
        use TermOp::*;
        let width = self.width(a);
        let commutes = matches!(op, Add | Multiply | BitAnd | BitOr | BitXor);
        match (self.value(a), self.value(b), op) {
            (Some(x), Some(y), _) => match fold(op, x, y, width) {
                Some(bits) => self.constant(bits, width),
                None => self.make(op, Sort::Bits(width), &[a, b]),
            },
            (Some(_), None, _) if commutes => self.binary(op, b, a),
            (_, Some(0), Add | Subtract | BitOr | BitXor | ShiftLeft | ShiftRight { .. })
            | (_, Some(1), Multiply | Divide { .. }) => a,
            (_, Some(0), Multiply | BitAnd) => b,
            (_, Some(y), Divide { signed } | Remainder { signed })
                if y.is_power_of_two() && y >> (width - 1) == 0 =>
            {
                let rounded = self.toward_zero(a, y, signed);
                if let Remainder { .. } = op {
                    let high = self.constant(!(y - 1), width);
                    let multiple = self.binary(BitAnd, rounded, high);
                    return self.binary(Subtract, a, multiple);
                }
                let count = self.constant(y.trailing_zeros().into(), width);
                self.binary(ShiftRight { signed }, rounded, count)
            }
            (_, Some(y), Subtract) => {
                let negated = self.constant(y.wrapping_neg(), width);
                self.binary(Add, a, negated)
            }
            (_, Some(y), _) => match (op, self.parts(a), self.choice_of_constants(a)) {
                (_, _, Some([condition, then, otherwise])) => {
                    let [then, otherwise] =
                        [then, otherwise].map(|branch| self.binary(op, branch, b));
                    self.choose(condition, then, otherwise)
                }
                (Add, (Add, [rest, last, _]), _) if self.value(last).is_some() => {
                    let sum = self.binary(Add, last, b);
                    self.binary(Add, rest, sum)
                }
                (BitAnd, ..) if y == mask(width) => a,
                _ => self.narrowed(op, a, b),
            },
            _ if a == b && matches!(op, Subtract | BitXor) => self.constant(0, width),
            _ => self.narrowed(op, a, b),
        }
    }

    /// Adds the bias with which a right shift divides by `power` and rounds toward zero. That is
    /// far cheaper than a divider circuit.
    fn toward_zero(&mut self, a: Term, power: u128, is_signed: bool) -> Term {
        let [zero, most] = [0, power - 1].map(|bound| self.constant(bound, self.width(a)));
        let is_negative = if is_signed { self.less(a, zero, true) } else { FALSE };
        let bias = self.choose(is_negative, most, zero);
        self.binary(TermOp::Add, a, bias)
    }

    /// Works in as few bits as the result can have, since circuits grow with their square.
    fn narrowed(&mut self, op: TermOp, a: Term, b: Term) -> Term {
        let (width, x, y) = (self.width(a), self.significant_bits(a), self.significant_bits(b));
        let needed = match op {
            TermOp::Add | TermOp::Subtract => x.max(y) + 1,
            TermOp::Multiply => x + y,
            TermOp::Divide { signed: true } | TermOp::Remainder { signed: true } => x.max(y) + 1,
            _ => width,
        };
        if needed >= width {
            return self.make(op, Sort::Bits(width), &[a, b]);
        }
        let operands = [a, b].map(|operand| self.extract(operand, 0, needed));
        let narrow = self.make(op, Sort::Bits(needed), &operands);
        self.resize(narrow, width, true)
    }

    /// In how many bits it fits as a signed number.
    pub fn significant_bits(&self, term: Term) -> u32 {
        match (self.signed_value(term), self.parts(term)) {
            (Some(value), _) => 129 - (value ^ (value >> 127)).leading_zeros(),
            (_, (TermOp::Extend { signed }, [inner, ..])) => self.width(inner) + u32::from(!signed),
            _ => self.width(term),
        }
    }

    /// A known-bits analysis, which tells the alignment of a symbolic offset.
    pub fn low_bits(&self, term: Term) -> KnownBits {
        self.low_bits_within(term, KNOWN_BITS_DEPTH)
    }

    fn low_bits_within(&self, term: Term, depth: u32) -> KnownBits {
        let of = |term| self.low_bits_within(term, depth - 1);
        let known = match self.parts(term) {
            (TermOp::Constant(bits), _) => KnownBits { count: self.width(term), bits },
            _ if depth == 0 => KnownBits::default(),
            (TermOp::Extend { .. } | TermOp::Extract(0), [a, ..]) => of(a),
            (TermOp::Add, [a, b, _]) => {
                let (a, b) = (of(a), of(b));
                KnownBits { count: a.count.min(b.count), bits: a.bits.wrapping_add(b.bits) }
            }
            (TermOp::Multiply, [_, b, _]) => {
                KnownBits { count: self.value(b).map_or(0, u128::trailing_zeros), bits: 0 }
            }
            (TermOp::Choose, [_, a, b]) => {
                let (a, b) = (of(a), of(b));
                let agreeing = (a.bits ^ b.bits).trailing_zeros();
                KnownBits { count: a.count.min(b.count).min(agreeing), bits: a.bits }
            }
            _ => KnownBits::default(),
        };
        let count = known.count.min(self.width(term));
        KnownBits { count, bits: if count == 0 { 0 } else { known.bits & mask(count) } }
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        match (self.value(a), self.value(b), self.parts(a), self.parts(b)) {
            _ if a == b => TRUE,
            (Some(x), Some(y), ..) => [FALSE, TRUE][usize::from(x == y)],
            (Some(_), None, ..) => self.equal(b, a),
            (_, _, (TermOp::Pointer(object), [_, x, _]), (TermOp::Pointer(same), [_, y, _]))
                if object == same =>
            {
                self.equal(x, y)
            }
            (_, Some(y), (TermOp::Extend { signed }, [inner, ..]), _) => {
                let narrow = self.constant(y, self.width(inner));
                let widened = self.resize(narrow, self.width(a), signed);
                if self.value(widened) == Some(y) { self.equal(inner, narrow) } else { FALSE }
            }
            _ => self.relation(TermOp::Equal, a, b),
        }
    }

    pub fn less(&mut self, a: Term, b: Term, is_signed: bool) -> Term {
        let holds = match is_signed {
            true => self.signed_value(a).zip(self.signed_value(b)).map(|(x, y)| x < y),
            false => self.value(a).zip(self.value(b)).map(|(x, y)| x < y),
        };
        match holds {
            Some(true) => TRUE,
            None if a != b => self.relation(TermOp::Less { signed: is_signed }, a, b),
            _ => FALSE,
        }
    }

    fn relation(&mut self, op: TermOp, a: Term, b: Term) -> Term {
        let Some([condition, then, otherwise]) = self.value(b).and(self.choice_of_constants(a))
        else {
            return self.make(op, Sort::Bool, &[a, b]);
        };
        let outcomes = [then, otherwise].map(|branch| match op {
            TermOp::Less { signed } => self.less(branch, b, signed),
            _ => self.equal(branch, b),
        });
        match outcomes {
            [TRUE, FALSE] => condition,
            [FALSE, TRUE] => self.not(condition),
            [either, _] => either,
        }
    }

    pub fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        if width == self.width(term) {
            return term;
        }
        if let Some(bits) = self.value(term) {
            return self.constant(bits >> low, width);
        }
        if let Some([condition, a, b]) = self.choice_of_constants(term) {
            let [a, b] = [a, b].map(|operand| self.extract(operand, low, width));
            return self.choose(condition, a, b);
        }
        match self.parts(term) {
            (TermOp::Extract(lower), [inner, ..]) => self.extract(inner, lower + low, width),
            (TermOp::Extend { .. }, [inner, ..]) | (TermOp::Concat, [_, inner, _])
                if low + width <= self.width(inner) =>
            {
                self.extract(inner, low, width)
            }
            (TermOp::Extend { signed }, [inner, ..]) if low == 0 => {
                self.resize(inner, width, signed)
            }
            (TermOp::Concat, [high, rest, _]) if low >= self.width(rest) => {
                self.extract(high, low - self.width(rest), width)
            }
            _ => self.make(TermOp::Extract(low), Sort::Bits(width), &[term]),
        }
    }

    /// Joins two bit vectors, whose widths may differ.
    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        let (shift, width) = (self.width(low), self.width(high) + self.width(low));
        match (self.value(high), self.value(low), self.parts(high), self.parts(low)) {
            (Some(x), Some(y), ..) => self.constant(x << shift | y, width),
            (Some(0), ..) => self.resize(low, width, false),
            (_, _, (TermOp::Extract(upper), [whole, ..]), (TermOp::Extract(lower), [same, ..]))
                if whole == same && upper == lower + shift =>
            {
                self.extract(whole, lower, width)
            }
            _ => self.make(TermOp::Concat, Sort::Bits(width), &[high, low]),
        }
    }

    /// `whole` with `part` in it from bit `low` on.
    pub fn insert(&mut self, whole: Term, part: Term, low: u32) -> Term {
        let (end, width, mut result) = (low + self.width(part), self.width(whole), part);
        if low > 0 {
            let below = self.extract(whole, 0, low);
            result = self.concat(result, below);
        }
        if end < width {
            let above = self.extract(whole, end, width - end);
            result = self.concat(above, result);
        }
        result
    }

    /// Truncates or extends.
    pub fn resize(&mut self, term: Term, width: u32, is_signed: bool) -> Term {
        if width <= self.width(term) {
            return self.extract(term, 0, width);
        }
        let bits = if is_signed {
            self.signed_value(term).map(|value| value as u128)
        } else {
            self.value(term)
        };
        match (bits, self.choice_of_constants(term), self.parts(term)) {
            (Some(bits), ..) => self.constant(bits, width),
            (_, Some([condition, a, b]), _) => {
                let [a, b] = [a, b].map(|operand| self.resize(operand, width, is_signed));
                self.choose(condition, a, b)
            }
            (_, _, (TermOp::Extend { signed }, [inner, ..])) if is_signed || !signed => {
                self.resize(inner, width, signed)
            }
            _ => self.make(TermOp::Extend { signed: is_signed }, Sort::Bits(width), &[term]),
        }
    }
}
