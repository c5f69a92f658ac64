//! Terms as SMT-LIB.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use super::{Op, Real, Sort, Term, Terms};

/// Declarations and assertions that give a name to each of some truths.
pub struct Script {
    pub text: String,
    pub variables: Vec<Term>,
    pub has_floats: bool,
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => f.write_str("false"),
            1 => f.write_str("true"),
            number => write!(f, "t{number}"),
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Sort::Bool => f.write_str("Bool"),
            Sort::Bits(width) => write!(f, "(_ BitVec {width})"),
            Sort::Float(width) => write!(f, "Float{width}"),
        }
    }
}

fn to_float(width: u32) -> &'static str {
    if width == 32 { "8 24" } else { "11 53" }
}

impl Terms {
    /// About how many gates the circuit of its own operation has.
    fn gates(&self, term: Term) -> u64 {
        let (op, [a, b, _]) = self.parts(term);
        let width = u64::from(self.width(a).max(self.width(term)));
        match op {
            Op::Multiply => {
                width * self.value(b).map_or(width, |value| value.count_ones().into()) * 3
            }
            Op::Divide { .. } | Op::Remainder { .. } => width * width * 6,
            Op::ShiftLeft | Op::ShiftRight { .. } if self.value(b).is_none() => width * 8,
            Op::Real(Real::Divide | Real::Root) => width * width * 40,
            Op::Real(Real::Multiply) => width * width * 12,
            Op::Real(Real::Less | Real::LessEqual | Real::Equal) => width * 6,
            Op::Real(Real::Negate | Real::Absolute) => width,
            Op::Real(_) => width * 150,
            Op::Add | Op::Subtract => width * 3,
            Op::Less { .. } | Op::Equal | Op::Choose | Op::BitAnd | Op::BitOr | Op::BitXor => width,
            _ => 1,
        }
    }

    /// All that `roots` are made of, without looking into what has more gates than `most`.
    pub fn cone(&self, roots: &[Term], most: u64) -> BTreeSet<Term> {
        let (mut found, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if term.0 > 1 && found.insert(term) && self.gates(term) <= most {
                pending.extend(self.nodes[term.0 as usize].operands.into_iter().flatten());
            }
        }
        found
    }

    /// The gates of the script for the same arguments.
    pub fn size(&self, roots: &[Term], most: u64) -> u64 {
        self.cone(roots, most)
            .into_iter()
            .map(|term| self.gates(term))
            .filter(|gates| *gates <= most)
            .sum()
    }

    /// Names the roots `r0`, `r1` and so on. An operation with more gates than `most` may have any result.
    pub fn script(&self, roots: &[Term], most: u64) -> Script {
        let (mut text, mut lets, mut ties) = (String::new(), String::new(), String::new());
        let (mut variables, mut depth, mut has_floats) = (Vec::new(), 0, false);
        for term in self.cone(roots, most) {
            let (sort, (op, [operand, ..])) = (self.sort(term), self.parts(term));
            has_floats |= matches!(sort, Sort::Float(_));
            if matches!(op, Op::Variable(_) | Op::ToBits) || self.gates(term) > most {
                _ = writeln!(text, "(declare-const {term} {sort})");
                variables.extend(matches!(op, Op::Variable(_)).then_some(term));
                // This way round, a NaN may have any of its patterns.
                if op == Op::ToBits {
                    let format = to_float(self.width(term));
                    _ = write!(ties, " (= ((_ to_fp {format}) {term}) {operand})");
                }
            } else {
                _ = writeln!(lets, "(let (({term} {}))", self.definition(term));
                depth += 1;
            }
        }
        for (number, root) in roots.iter().enumerate() {
            _ = writeln!(text, "(declare-const r{number} Bool)");
            _ = write!(ties, " (= r{number} {root})");
        }
        _ = writeln!(text, "(assert {lets}(and true{ties}){})", ")".repeat(depth));
        Script { text, variables, has_floats }
    }

    fn definition(&self, term: Term) -> String {
        let (node, width) = (&self.nodes[term.0 as usize], self.width(term));
        let by_sign = |signed: bool, yes: &str, no: &str| if signed { yes } else { no }.to_owned();
        let head = match node.op {
            Op::Constant(bits) => return format!("(_ bv{bits} {width})"),
            Op::Variable(_) | Op::ToBits => unreachable!("these are declared"),
            Op::Not => "not".into(),
            Op::And => "and".into(),
            Op::Or => "or".into(),
            Op::Choose => "ite".into(),
            Op::Equal => "=".into(),
            Op::Less { signed } => by_sign(signed, "bvslt", "bvult"),
            Op::Add | Op::Pointer(_) => "bvadd".into(),
            Op::Subtract => "bvsub".into(),
            Op::Multiply => "bvmul".into(),
            Op::Divide { signed } => by_sign(signed, "bvsdiv", "bvudiv"),
            Op::Remainder { signed } => by_sign(signed, "bvsrem", "bvurem"),
            Op::BitAnd => "bvand".into(),
            Op::BitOr => "bvor".into(),
            Op::BitXor => "bvxor".into(),
            Op::ShiftLeft => "bvshl".into(),
            Op::ShiftRight { signed } => by_sign(signed, "bvashr", "bvlshr"),
            Op::Extract(low) => format!("(_ extract {} {low})", low + width - 1),
            Op::Concat => "concat".into(),
            Op::Extend { signed } => {
                let added = width - self.width(self.parts(term).1[0]);
                format!("(_ {}_extend {added})", by_sign(signed, "sign", "zero"))
            }
            Op::FromBits => format!("(_ to_fp {})", to_float(width)),
            Op::Real(Real::Add) => "fp.add RNE".into(),
            Op::Real(Real::Subtract) => "fp.sub RNE".into(),
            Op::Real(Real::Multiply) => "fp.mul RNE".into(),
            Op::Real(Real::Divide) => "fp.div RNE".into(),
            Op::Real(Real::Negate) => "fp.neg".into(),
            Op::Real(Real::Absolute) => "fp.abs".into(),
            Op::Real(Real::Root) => "fp.sqrt RNE".into(),
            Op::Real(Real::Less) => "fp.lt".into(),
            Op::Real(Real::LessEqual) => "fp.leq".into(),
            Op::Real(Real::Equal) => "fp.eq".into(),
            Op::Real(Real::Resize | Real::OfInteger { signed: true }) => {
                format!("(_ to_fp {}) RNE", to_float(width))
            }
            Op::Real(Real::OfInteger { .. }) => {
                format!("(_ to_fp_unsigned {}) RNE", to_float(width))
            }
            Op::Real(Real::ToInteger { signed }) => {
                format!("(_ fp.to_{}bv {width}) RTZ", by_sign(signed, "s", "u"))
            }
        };
        let operands = node.operands.iter().flatten().map(|operand| format!(" {operand}"));
        format!("({head}{})", String::from_iter(operands))
    }
}
