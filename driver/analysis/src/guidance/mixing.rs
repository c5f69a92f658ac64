//! Inverts arithmetic that scrambles a value before it is compared, where no branch distance can
//! guide. This extends input-to-state replacement to hashes, checksums and scaling.
//!
//! The arithmetic is cut wherever all of it passes through one term. Each piece is then a function
//! of one number, and most such pieces are of a kind that a few dozen evaluations invert.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::BinaryOp;

use super::terms::{ArithmeticTerm, TermGraph, TermKind};

/// The arithmetic behind one operand of an equality.
#[derive(Clone)]
pub struct Mixer {
    terms: Arc<[ArithmeticTerm]>,
    /// The terms that the operand is made of, in order. It is the last.
    parts: Vec<usize>,
}

/// An earlier value of the operand: what it was, and what it should have been.
#[derive(Debug, PartialEq)]
pub struct Unmixed {
    /// `Some` if it is this parameter as it was passed.
    pub parameter: Option<u32>,
    pub found: Option<u64>,
    pub wanted: u64,
}

/// By condition, for its left and right operands.
pub fn mixers(code: &Code, function: &Function) -> BTreeMap<u32, [Option<Mixer>; 2]> {
    let graph = TermGraph::of(code, function);
    let terms: Arc<[ArithmeticTerm]> = graph.terms.into();
    graph
        .equalities
        .into_iter()
        .map(|(id, sides)| (id, sides.map(|side| Mixer::new(&terms, side))))
        .collect()
}

impl Mixer {
    fn new(terms: &Arc<[ArithmeticTerm]>, operand: usize) -> Option<Self> {
        use BinaryOp::{BitXor, Divide, Multiply, Remainder, ShiftLeft, ShiftRight};
        let (mut parts, mut pending) = (BTreeSet::new(), vec![operand]);
        while let Some(term) = pending.pop() {
            if parts.insert(term) {
                pending.extend(terms[term].operands());
            }
        }
        let mixes = |part: &usize| {
            matches!(
                terms[*part].op,
                TermKind::Binary(
                    BitXor | Multiply | Divide | Remainder | ShiftLeft | ShiftRight,
                    ..
                )
            )
        };
        if !parts.iter().any(mixes) {
            return None;
        }
        Some(Mixer { terms: terms.clone(), parts: Vec::from_iter(parts) })
    }

    pub fn parameters(&self) -> impl Iterator<Item = u32> {
        self.parts.iter().filter_map(|part| {
            if let TermKind::Unknown(number) = self.terms[*part].op { number } else { None }
        })
    }

    /// Goes back as far as it can. `kept` gives the values of the parameters that are to stay.
    pub fn undo(
        &self,
        found: u64,
        wanted: u64,
        kept: impl Fn(u32) -> Option<u64>,
    ) -> Option<Unmixed> {
        let (terms, last) = (&self.terms[..], *self.parts.last()?);
        let (mut values, mut varies) = (vec![0; last + 1], vec![false; last + 1]);
        for &at in &self.parts {
            (values[at], varies[at]) = match terms[at].op {
                TermKind::Unknown(number) => {
                    number.and_then(&kept).map_or((0, true), |value| (terms[at].wrap(value), false))
                }
                _ => (
                    terms[at].evaluate(terms, |part| values[part]),
                    terms[at].operands().any(|part| varies[part]),
                ),
            };
        }
        let (mut here, mut found, mut wanted) = (last, Some(found), wanted);
        while let Some((source, piece)) = piece_before(terms, &varies, here) {
            let mut function = |input: u64| {
                values[source] = terms[source].wrap(input);
                for &at in &piece {
                    values[at] = terms[at].evaluate(terms, |part| values[part]);
                }
                values[here]
            };
            let mut invert = |value| {
                Some(terms[source].wrap(solve(
                    &mut function,
                    terms[source].bits,
                    terms[here].wrap(value),
                )?))
            };
            let Some(earlier) = invert(wanted) else { break };
            (found, wanted) = (found.and_then(invert), earlier);
            here = source;
        }
        let parameter = if let TermKind::Unknown(number) = terms[here].op { number } else { None };
        (here != last).then_some(Unmixed { parameter, found, wanted })
    }
}

/// The nearest term through which all that varies reaches `end`, and the terms after it, in order.
fn piece_before(
    terms: &[ArithmeticTerm],
    varies: &[bool],
    end: usize,
) -> Option<(usize, Vec<usize>)> {
    let (mut frontier, mut piece) = (BTreeSet::from([end]), Vec::new());
    while piece.is_empty() || frontier.len() > 1 {
        let term =
            frontier.pop_last().filter(|part| !matches!(terms[*part].op, TermKind::Unknown(_)))?;
        frontier.extend(terms[term].operands().filter(|part| varies[*part]));
        piece.push(term);
    }
    piece.reverse();
    Some((frontier.pop_last()?, piece))
}

type Function64<'a> = &'a mut dyn FnMut(u64) -> u64;
type Method = fn(Function64, u8, u64) -> Option<u64>;

/// An input of so many bits for which the function gives `wanted`.
fn solve(function: Function64, bits: u8, wanted: u64) -> Option<u64> {
    let methods: [Method; 4] =
        [|_, _, wanted| Some(wanted), by_elimination, from_the_lowest_bit, by_halving];
    methods.into_iter().find_map(|method| {
        method(function, bits, wanted).filter(|input| function(*input) == wanted)
    })
}

/// Gaussian elimination over GF(2). It suits shifts, rotations and exclusive ors, where each input
/// bit flips its own set of output bits.
fn by_elimination(function: Function64, bits: u8, wanted: u64) -> Option<u64> {
    let base = function(0);
    /// An input, and the bits in which its output differs from that of 0.
    struct Flip {
        output: u64,
        input: u64,
    }
    // Each row's output has a highest bit of its own.
    let mut rows: Vec<Flip> = Vec::new();
    let reduce = |rows: &[Flip], mut flip: Flip| {
        for row in rows {
            if flip.output ^ row.output < flip.output {
                flip = Flip { output: flip.output ^ row.output, input: flip.input ^ row.input };
            }
        }
        flip
    };
    for bit in 0..bits {
        let row = reduce(&rows, Flip { output: function(1 << bit) ^ base, input: 1 << bit });
        if row.output != 0 {
            rows.push(row);
        }
    }
    Some(reduce(&rows, Flip { output: wanted ^ base, input: 0 }).input)
}

/// Hensel lifting. It suits sums and products, whose low bits depend only on those of the input.
fn from_the_lowest_bit(function: Function64, bits: u8, wanted: u64) -> Option<u64> {
    let mut pending = vec![(0, 0)];
    for _ in 0..4 * u32::from(bits) {
        let (input, done) = pending.pop()?;
        let wrong = function(input) ^ wanted;
        if wrong == 0 {
            return Some(input);
        }
        if wrong.trailing_zeros() >= done && done < bits.into() {
            pending.extend([(input | 1 << done, done + 1), (input, done + 1)]);
        }
    }
    None
}

/// Bisection. It suits functions that rise, such as quotients and squares.
fn by_halving(function: Function64, bits: u8, wanted: u64) -> Option<u64> {
    let (mut low, mut high) =
        (0, (0..bits).map(|bit| 1 << bit).find(|input| function(*input) >= wanted)?);
    while low < high {
        let middle = low + (high - low) / 2;
        if function(middle) < wanted { low = middle + 1 } else { high = middle }
    }
    Some(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_step_is_inverted() {
        let steps: [fn(u64) -> u64; 5] = [
            |x| x ^ x >> 7 ^ x << 13,
            |x| x.rotate_left(19) ^ 0x55,
            |x| x.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(77),
            |x| x.wrapping_add(x << 10),
            |x| x / 1_000_003,
        ];
        for mut step in steps {
            let wanted = step(0x0123_4567_89AB_CDEF);
            assert_eq!(solve(&mut step, 64, wanted).map(step), Some(wanted));
        }
        assert_eq!(solve(&mut |x| x << 1, 64, 3), None);
    }
}
