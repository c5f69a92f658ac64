//! Prints terms as SMT-LIB, and estimates the size of the circuit that Z3 will make of them.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use super::{Real, Sort, Term, TermArena, TermOp};

/// Declarations and assertions that give a name to each of some formulas.
pub struct SmtScript {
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

impl TermArena {
    /// About how many gates the circuit of its own operation has.
    pub(super) fn gates(&self, term: Term) -> u64 {
        let (op, [a, b, _]) = self.parts(term);
        let width = u64::from(self.width(a).max(self.width(term)));
        match op {
            TermOp::Multiply => {
                width * self.value(b).map_or(width, |value| value.count_ones().into()) * 3
            }
            TermOp::Divide { .. } | TermOp::Remainder { .. } => width * width * 6,
            TermOp::ShiftLeft | TermOp::ShiftRight { .. } if self.value(b).is_none() => width * 8,
            TermOp::Real(Real::Divide | Real::Root) => width * width * 40,
            TermOp::Real(Real::Multiply) => width * width * 12,
            TermOp::Real(Real::Less | Real::LessEqual | Real::Equal) => width * 6,
            TermOp::Real(Real::Negate | Real::Absolute) => width,
            TermOp::Real(_) => width * 150,
            TermOp::Add | TermOp::Subtract => width * 3,
            TermOp::Less { .. }
            | TermOp::Equal
            | TermOp::Choose
            | TermOp::BitAnd
            | TermOp::BitOr
            | TermOp::BitXor => width,
            _ => 1,
        }
    }

    /// The cone of influence: all terms that `roots` are made of. An operation with more than
    /// `max_gates` gates is abstracted, so its operands are left out.
    pub fn cone(&self, roots: &[Term], max_gates: u64) -> BTreeSet<Term> {
        let (mut found, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if term.0 > 1 && found.insert(term) && self.gates(term) <= max_gates {
                pending.extend(self.nodes[term.index()].operands.into_iter().flatten());
            }
        }
        found
    }

    /// The gates of the script for the same arguments.
    pub fn size(&self, roots: &[Term], max_gates: u64) -> u64 {
        self.cone(roots, max_gates)
            .into_iter()
            .map(|term| self.gates(term))
            .filter(|gates| *gates <= max_gates)
            .sum()
    }

    /// Names the roots `r0`, `r1` and so on. An operation with more gates than `max_gates` may have any result.
    pub fn script(&self, roots: &[Term], max_gates: u64) -> SmtScript {
        let (mut text, mut lets, mut ties) = (String::new(), String::new(), String::new());
        let (mut variables, mut depth, mut has_floats) = (Vec::new(), 0, false);
        for term in self.cone(roots, max_gates) {
            let (sort, (op, [operand, ..])) = (self.sort(term), self.parts(term));
            has_floats |= matches!(sort, Sort::Float(_));
            if matches!(op, TermOp::Variable(_) | TermOp::ToBits) || self.gates(term) > max_gates {
                _ = writeln!(text, "(declare-const {term} {sort})");
                if let TermOp::Variable(_) = op {
                    variables.push(term);
                }
                // This way round, a NaN may have any of its patterns.
                if op == TermOp::ToBits {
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
        SmtScript { text, variables, has_floats }
    }

    fn definition(&self, term: Term) -> String {
        let (node, width) = (&self.nodes[term.index()], self.width(term));
        let by_sign = |signed: bool, yes: &str, no: &str| if signed { yes } else { no }.to_owned();
        let head = match node.op {
            TermOp::Constant(bits) => return format!("(_ bv{bits} {width})"),
            TermOp::Variable(_) | TermOp::ToBits => unreachable!("these are declared"),
            TermOp::Not => "not".into(),
            TermOp::And => "and".into(),
            TermOp::Or => "or".into(),
            TermOp::Choose => "ite".into(),
            TermOp::Equal => "=".into(),
            TermOp::Less { signed } => by_sign(signed, "bvslt", "bvult"),
            TermOp::Add | TermOp::Pointer(_) => "bvadd".into(),
            TermOp::Subtract => "bvsub".into(),
            TermOp::Multiply => "bvmul".into(),
            TermOp::Divide { signed } => by_sign(signed, "bvsdiv", "bvudiv"),
            TermOp::Remainder { signed } => by_sign(signed, "bvsrem", "bvurem"),
            TermOp::BitAnd => "bvand".into(),
            TermOp::BitOr => "bvor".into(),
            TermOp::BitXor => "bvxor".into(),
            TermOp::ShiftLeft => "bvshl".into(),
            TermOp::ShiftRight { signed } => by_sign(signed, "bvashr", "bvlshr"),
            TermOp::Extract(low) => format!("(_ extract {} {low})", low + width - 1),
            TermOp::Concat => "concat".into(),
            TermOp::Extend { signed } => {
                let (_, [inner, ..]) = self.parts(term);
                let added = width - self.width(inner);
                format!("(_ {}_extend {added})", by_sign(signed, "sign", "zero"))
            }
            TermOp::FromBits => format!("(_ to_fp {})", to_float(width)),
            TermOp::Real(Real::Add) => "fp.add RNE".into(),
            TermOp::Real(Real::Subtract) => "fp.sub RNE".into(),
            TermOp::Real(Real::Multiply) => "fp.mul RNE".into(),
            TermOp::Real(Real::Divide) => "fp.div RNE".into(),
            TermOp::Real(Real::Negate) => "fp.neg".into(),
            TermOp::Real(Real::Absolute) => "fp.abs".into(),
            TermOp::Real(Real::Root) => "fp.sqrt RNE".into(),
            TermOp::Real(Real::Less) => "fp.lt".into(),
            TermOp::Real(Real::LessEqual) => "fp.leq".into(),
            TermOp::Real(Real::Equal) => "fp.eq".into(),
            TermOp::Real(Real::Resize | Real::OfInteger { signed: true }) => {
                format!("(_ to_fp {}) RNE", to_float(width))
            }
            TermOp::Real(Real::OfInteger { .. }) => {
                format!("(_ to_fp_unsigned {}) RNE", to_float(width))
            }
            TermOp::Real(Real::ToInteger { signed }) => {
                format!("(_ fp.to_{}bv {width}) RTZ", by_sign(signed, "s", "u"))
            }
        };
        let operands = node.operands.iter().flatten().map(|operand| format!(" {operand}"));
        format!("({head}{})", String::from_iter(operands))
    }
}
