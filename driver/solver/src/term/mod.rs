//! Terms over booleans, bit vectors and floats. They are hash-consed, so that equal terms have one id,
//! and each constructor folds constants and simplifies.

mod bits;
mod floats;
mod print;
mod window;

use std::collections::HashMap;

pub use bits::KnownBits;
pub use print::SmtScript;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    fn index(self) -> usize {
        self.0 as usize
    }
}

pub const FALSE: Term = Term(0);
pub const TRUE: Term = Term(1);

/// The type of a term. A width is in bits, and at most 128.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Bits(u32),
    Float(u32),
}

/// An object of the program's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TermOp {
    Constant(u128),
    Variable(u32),
    Not,
    And,
    Or,
    /// If-then-else.
    Choose,
    Equal,
    Less {
        signed: bool,
    },
    Add,
    Subtract,
    Multiply,
    Divide {
        signed: bool,
    },
    Remainder {
        signed: bool,
    },
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    /// From this bit upward.
    Extract(u32),
    /// The high part, then the low.
    Concat,
    Extend {
        signed: bool,
    },
    /// The sum of an object's address and an offset.
    Pointer(ObjectId),
    FromBits,
    ToBits,
    Real(Real),
}

/// What is done with floats. Arithmetic rounds to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Real {
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    Absolute,
    Root,
    Less,
    LessEqual,
    Equal,
    Resize,
    OfInteger {
        signed: bool,
    },
    /// Rounds toward zero.
    ToInteger {
        signed: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TermNode {
    op: TermOp,
    sort: Sort,
    operands: [Option<Term>; 3],
}

pub struct TermArena {
    nodes: Vec<TermNode>,
    /// For each term, whether it depends on a value that no input decides.
    opaque: Vec<bool>,
    known: HashMap<TermNode, Term>,
}

pub fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

impl TermArena {
    pub fn new() -> Self {
        let mut terms = Self { nodes: Vec::new(), opaque: Vec::new(), known: HashMap::new() };
        // These become `FALSE` and `TRUE`.
        for truth in 0..2 {
            terms.make(TermOp::Constant(truth), Sort::Bool, &[]);
        }
        terms
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    fn make(&mut self, op: TermOp, sort: Sort, operands: &[Term]) -> Term {
        let node = TermNode { op, sort, operands: [0, 1, 2].map(|at| operands.get(at).copied()) };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.opaque.push(operands.iter().any(|operand| self.opaque[operand.index()]));
            Term(self.nodes.len() as u32 - 1)
        })
    }

    /// A term's operation and operands. `FALSE` fills the places of the operands that it lacks.
    pub fn parts(&self, term: Term) -> (TermOp, [Term; 3]) {
        let node = &self.nodes[term.index()];
        (node.op, node.operands.map(|operand| operand.unwrap_or(FALSE)))
    }

    pub fn op(&self, term: Term) -> TermOp {
        self.nodes[term.index()].op
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes[term.index()].sort
    }

    pub fn width(&self, term: Term) -> u32 {
        match self.sort(term) {
            Sort::Bool => 1,
            Sort::Bits(width) | Sort::Float(width) => width,
        }
    }

    pub fn is_opaque(&self, term: Term) -> bool {
        self.opaque[term.index()]
    }

    /// The bits of a constant.
    pub fn value(&self, term: Term) -> Option<u128> {
        match self.parts(term) {
            (TermOp::Constant(bits), _) => Some(bits),
            (TermOp::Pointer(_), [base, offset, _]) => {
                Some(self.value(base)?.wrapping_add(self.value(offset)?) & mask(self.width(term)))
            }
            _ => None,
        }
    }

    pub fn signed_value(&self, term: Term) -> Option<i128> {
        self.value(term).map(|bits| signed(bits, self.width(term)))
    }

    pub fn constant(&mut self, bits: u128, width: u32) -> Term {
        self.make(TermOp::Constant(bits & mask(width)), Sort::Bits(width), &[])
    }

    /// A value that an input decides.
    pub fn input(&mut self, sort: Sort) -> Term {
        self.make(TermOp::Variable(self.nodes.len() as u32), sort, &[])
    }

    /// A value of which nothing is known.
    pub fn unknown(&mut self, sort: Sort) -> Term {
        let term = self.input(sort);
        self.opaque[term.index()] = true;
        term
    }

    pub fn not(&mut self, a: Term) -> Term {
        match self.parts(a) {
            (TermOp::Constant(truth), _) => Term(1 - truth as u32),
            (TermOp::Not, [inner, ..]) => inner,
            _ => self.make(TermOp::Not, Sort::Bool, &[a]),
        }
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        let negates = |a, b| matches!(self.parts(a), (TermOp::Not, [inner, ..]) if inner == b);
        negates(a, b) || negates(b, a)
    }

    /// The operands keep their order, so that `or` can see what two paths have in common.
    pub fn and(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (TRUE, other) | (other, TRUE) => other,
            _ if a == b => a,
            _ if self.are_opposite(a, b) => FALSE,
            _ => self.make(TermOp::And, Sort::Bool, &[a, b]),
        }
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        match (self.parts(a), self.parts(b)) {
            _ if a == TRUE || b == TRUE || self.are_opposite(a, b) => TRUE,
            _ if a == FALSE || a == b => b,
            _ if b == FALSE => a,
            ((TermOp::And, [common, x, _]), (TermOp::And, [same, y, _]))
                if common == same && self.are_opposite(x, y) =>
            {
                common
            }
            _ => self.make(TermOp::Or, Sort::Bool, &[a, b]),
        }
    }

    /// Given that exactly one of `a` and `b` holds, a simple term that holds just if that is `a`.
    pub fn tells_apart(&self, a: Term, b: Term) -> Term {
        match (self.parts(a), self.parts(b)) {
            ((TermOp::And, [common, own, _]), (TermOp::And, [same, ..])) if common == same => own,
            _ => a,
        }
    }

    pub fn choose(&mut self, condition: Term, a: Term, b: Term) -> Term {
        if condition == TRUE || a == b {
            return a;
        }
        if condition == FALSE {
            return b;
        }
        if self.sort(a) != self.sort(b) {
            let [a, b] = [a, b].map(|operand| self.as_bits(operand));
            return self.choose(condition, a, b);
        }
        match (self.parts(a), self.parts(b)) {
            ((TermOp::Pointer(object), [base, x, _]), (TermOp::Pointer(same), [_, y, _]))
                if object == same =>
            {
                let offset = self.choose(condition, x, y);
                self.pointer(object, base, offset)
            }
            _ => self.make(TermOp::Choose, self.sort(a), &[condition, a, b]),
        }
    }

    pub fn pointer(&mut self, object: ObjectId, base: Term, offset: Term) -> Term {
        self.make(TermOp::Pointer(object), self.sort(base), &[base, offset])
    }

    /// 1 if the boolean holds, and 0 otherwise.
    pub fn number_of(&mut self, truth: Term, width: u32) -> Term {
        let [one, zero] = [1, 0].map(|bit| self.constant(bit, width));
        self.choose(truth, one, zero)
    }
}
