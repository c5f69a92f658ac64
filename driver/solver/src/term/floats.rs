//! IEEE floats of 32 and 64 bits.

use super::{FALSE, Real, Sort, TRUE, Term, TermArena, TermOp};

impl TermArena {
    pub fn as_bits(&mut self, term: Term) -> Term {
        match (self.sort(term), self.parts(term)) {
            (_, (TermOp::FromBits, [bits, ..])) => bits,
            (Sort::Float(width), _) => self.make(TermOp::ToBits, Sort::Bits(width), &[term]),
            _ => term,
        }
    }

    pub fn as_float(&mut self, term: Term) -> Term {
        match (self.sort(term), self.parts(term)) {
            (_, (TermOp::ToBits, [float, ..])) => float,
            (Sort::Bits(width), _) => self.make(TermOp::FromBits, Sort::Float(width), &[term]),
            _ => term,
        }
    }

    pub fn float(&mut self, value: f64, width: u32) -> Term {
        let bits = if width == 32 { (value as f32).to_bits().into() } else { value.to_bits() };
        let bits = self.constant(bits.into(), width);
        self.as_float(bits)
    }

    fn float_value(&self, term: Term) -> Option<f64> {
        let (TermOp::FromBits, [bits, ..]) = self.parts(term) else { return None };
        let (value, is_single) = (self.value(bits)?, self.width(term) == 32);
        Some(if is_single {
            f32::from_bits(value as u32).into()
        } else {
            f64::from_bits(value as u64)
        })
    }

    /// Arithmetic or a comparison, on floats of one width.
    pub fn real(&mut self, op: Real, operands: &[Term]) -> Term {
        let is_test = matches!(op, Real::Less | Real::LessEqual | Real::Equal);
        self.converted(op, operands, if is_test { Sort::Bool } else { self.sort(operands[0]) })
    }

    /// Doubles are so much wider than floats that rounding twice gives what rounding once would.
    pub fn converted(&mut self, op: Real, operands: &[Term], sort: Sort) -> Term {
        let [a, b] = [operands[0], operands[operands.len() - 1]];
        let folded = match (op, self.float_value(a).zip(self.float_value(b)), sort) {
            (Real::Less, Some((x, y)), _) => return [FALSE, TRUE][usize::from(x < y)],
            (Real::LessEqual, Some((x, y)), _) => return [FALSE, TRUE][usize::from(x <= y)],
            (Real::Equal, Some((x, y)), _) => return [FALSE, TRUE][usize::from(x == y)],
            (Real::ToInteger { .. }, Some((x, _)), Sort::Bits(width)) => {
                return self.constant(x as i128 as u128, width);
            }
            (Real::Add, Some((x, y)), _) => Some(x + y),
            (Real::Subtract, Some((x, y)), _) => Some(x - y),
            (Real::Multiply, Some((x, y)), _) => Some(x * y),
            (Real::Divide, Some((x, y)), _) => Some(x / y),
            (Real::Negate, Some((x, _)), _) => Some(-x),
            (Real::Absolute, Some((x, _)), _) => Some(x.abs()),
            (Real::Root, Some((x, _)), _) => Some(x.sqrt()),
            (Real::Resize, Some((x, _)), _) => Some(x),
            (Real::OfInteger { signed }, ..) => {
                let value = if signed {
                    self.signed_value(a)
                } else {
                    self.value(a).map(|value| value as i128)
                };
                value
                    .filter(|value| value.abs() < 1 << f64::MANTISSA_DIGITS)
                    .map(|value| value as f64)
            }
            _ => None,
        };
        // The bits of a NaN that arithmetic makes are the processor's choice.
        match (folded.filter(|value| !value.is_nan()), sort) {
            (Some(value), Sort::Float(width)) => self.float(value, width),
            _ => self.make(TermOp::Real(op), sort, operands),
        }
    }
}
