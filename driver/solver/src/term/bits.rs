//! Bit vectors. Operands have one width, unless a function says otherwise.

use super::{FALSE, Op, Sort, TRUE, Term, Terms, mask, signed};

/// How far down a term is looked into for what is known of its bits.
const DEEPEST_LOOK: u32 = 6;

/// `None` where C leaves the result undefined.
fn fold(op: Op, a: u128, b: u128, width: u32) -> Option<u128> {
    let (x, y, count) = (signed(a, width), signed(b, width), u32::try_from(b).ok());
    let count = count.filter(|count| *count < width);
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Subtract => a.wrapping_sub(b),
        Op::Multiply => a.wrapping_mul(b),
        Op::Divide { signed: false } => a.checked_div(b)?,
        Op::Divide { signed: true } => x.checked_div(y)? as u128,
        Op::Remainder { signed: false } => a.checked_rem(b)?,
        Op::Remainder { signed: true } => x.checked_rem(y)? as u128,
        Op::BitAnd => a & b,
        Op::BitOr => a | b,
        Op::BitXor => a ^ b,
        Op::ShiftLeft => a << count?,
        Op::ShiftRight { signed: false } => a >> count?,
        Op::ShiftRight { signed: true } => (x >> count?) as u128,
        _ => return None,
    })
}

impl Terms {
    /// The condition and the two constants of a choice between such.
    fn choice_of_constants(&self, term: Term) -> Option<[Term; 3]> {
        let (Op::Choose, parts @ [_, a, b]) = self.parts(term) else { return None };
        self.value(a).and(self.value(b)).map(|_| parts)
    }

    pub fn binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        use Op::*;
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

    /// What rounds toward zero when it is shifted right by a power of two. That is far cheaper than a divider.
    fn toward_zero(&mut self, a: Term, power: u128, is_signed: bool) -> Term {
        let [zero, most] = [0, power - 1].map(|bound| self.constant(bound, self.width(a)));
        let is_negative = if is_signed { self.less(a, zero, true) } else { FALSE };
        let bias = self.choose(is_negative, most, zero);
        self.binary(Op::Add, a, bias)
    }

    /// Works in as few bits as the result can have, since circuits grow with their square.
    fn narrowed(&mut self, op: Op, a: Term, b: Term) -> Term {
        let (width, x, y) = (self.width(a), self.significant_bits(a), self.significant_bits(b));
        let needed = match op {
            Op::Add | Op::Subtract => x.max(y) + 1,
            Op::Multiply => x + y,
            Op::Divide { signed: true } | Op::Remainder { signed: true } => x.max(y) + 1,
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
            (_, (Op::Extend { signed }, [inner, ..])) => self.width(inner) + u32::from(!signed),
            _ => self.width(term),
        }
    }

    /// How many of its lowest bits are known, and those bits.
    pub fn low_bits(&self, term: Term) -> (u32, u128) {
        self.low_bits_within(term, DEEPEST_LOOK)
    }

    fn low_bits_within(&self, term: Term, depth: u32) -> (u32, u128) {
        let of = |term| self.low_bits_within(term, depth - 1);
        let (count, bits) = match self.parts(term) {
            (Op::Constant(bits), _) => (self.width(term), bits),
            _ if depth == 0 => (0, 0),
            (Op::Extend { .. } | Op::Extract(0), [a, ..]) => of(a),
            (Op::Add, [a, b, _]) => {
                let (a, b) = (of(a), of(b));
                (a.0.min(b.0), a.1.wrapping_add(b.1))
            }
            (Op::Multiply, [_, b, _]) => (self.value(b).map_or(0, u128::trailing_zeros), 0),
            (Op::Choose, [_, a, b]) => {
                let (a, b) = (of(a), of(b));
                (a.0.min(b.0).min((a.1 ^ b.1).trailing_zeros()), a.1)
            }
            _ => (0, 0),
        };
        let count = count.min(self.width(term));
        (count, if count == 0 { 0 } else { bits & mask(count) })
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        match (self.value(a), self.value(b), self.parts(a), self.parts(b)) {
            _ if a == b => TRUE,
            (Some(x), Some(y), ..) => [FALSE, TRUE][usize::from(x == y)],
            (Some(_), None, ..) => self.equal(b, a),
            (_, _, (Op::Pointer(object), [_, x, _]), (Op::Pointer(same), [_, y, _]))
                if object == same =>
            {
                self.equal(x, y)
            }
            (_, Some(y), (Op::Extend { signed }, [inner, ..]), _) => {
                let narrow = self.constant(y, self.width(inner));
                let widened = self.resize(narrow, self.width(a), signed);
                if self.value(widened) == Some(y) { self.equal(inner, narrow) } else { FALSE }
            }
            _ => self.relation(Op::Equal, a, b),
        }
    }

    pub fn less(&mut self, a: Term, b: Term, is_signed: bool) -> Term {
        let holds = match is_signed {
            true => self.signed_value(a).zip(self.signed_value(b)).map(|(x, y)| x < y),
            false => self.value(a).zip(self.value(b)).map(|(x, y)| x < y),
        };
        match holds {
            Some(true) => TRUE,
            None if a != b => self.relation(Op::Less { signed: is_signed }, a, b),
            _ => FALSE,
        }
    }

    fn relation(&mut self, op: Op, a: Term, b: Term) -> Term {
        let Some([condition, then, otherwise]) = self.value(b).and(self.choice_of_constants(a))
        else {
            return self.make(op, Sort::Bool, &[a, b]);
        };
        let outcomes = [then, otherwise].map(|branch| match op {
            Op::Less { signed } => self.less(branch, b, signed),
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
            (Op::Extract(lower), [inner, ..]) => self.extract(inner, lower + low, width),
            (Op::Extend { .. }, [inner, ..]) | (Op::Concat, [_, inner, _])
                if low + width <= self.width(inner) =>
            {
                self.extract(inner, low, width)
            }
            (Op::Extend { signed }, [inner, ..]) if low == 0 => self.resize(inner, width, signed),
            (Op::Concat, [high, rest, _]) if low >= self.width(rest) => {
                self.extract(high, low - self.width(rest), width)
            }
            _ => self.make(Op::Extract(low), Sort::Bits(width), &[term]),
        }
    }

    /// Of any two widths.
    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        let (shift, width) = (self.width(low), self.width(high) + self.width(low));
        match (self.value(high), self.value(low), self.parts(high), self.parts(low)) {
            (Some(x), Some(y), ..) => self.constant(x << shift | y, width),
            (Some(0), ..) => self.resize(low, width, false),
            (_, _, (Op::Extract(upper), [whole, ..]), (Op::Extract(lower), [same, ..]))
                if whole == same && upper == lower + shift =>
            {
                self.extract(whole, lower, width)
            }
            _ => self.make(Op::Concat, Sort::Bits(width), &[high, low]),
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
            (_, _, (Op::Extend { signed }, [inner, ..])) if is_signed || !signed => {
                self.resize(inner, width, signed)
            }
            _ => self.make(Op::Extend { signed: is_signed }, Sort::Bits(width), &[term]),
        }
    }
}
