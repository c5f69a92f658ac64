//! Terms over booleans, bit vectors and floats. Equal terms are one, and constants are folded.

mod bits;
mod floats;
mod print;

use std::collections::HashMap;

pub use print::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

pub const FALSE: Term = Term(0);
pub const TRUE: Term = Term(1);

/// Each with its width, which is at most 128.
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
pub enum Op {
    Constant(u128),
    Variable(u32),
    Not,
    And,
    Or,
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
struct Node {
    op: Op,
    sort: Sort,
    operands: [Option<Term>; 3],
}

pub struct Terms {
    nodes: Vec<Node>,
    /// Whether each depends on something that no input decides.
    opaque: Vec<bool>,
    known: HashMap<Node, Term>,
}

pub fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self { nodes: Vec::new(), opaque: Vec::new(), known: HashMap::new() };
        (0..2).for_each(|truth| _ = terms.make(Op::Constant(truth), Sort::Bool, &[]));
        terms
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    fn make(&mut self, op: Op, sort: Sort, operands: &[Term]) -> Term {
        let node = Node { op, sort, operands: [0, 1, 2].map(|at| operands.get(at).copied()) };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.opaque.push(operands.iter().any(|operand| self.opaque[operand.0 as usize]));
            Term(self.nodes.len() as u32 - 1)
        })
    }

    /// Its operation, and its operands with `FALSE` for those that it lacks.
    pub fn parts(&self, term: Term) -> (Op, [Term; 3]) {
        let node = &self.nodes[term.0 as usize];
        (node.op, node.operands.map(|operand| operand.unwrap_or(FALSE)))
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes[term.0 as usize].sort
    }

    pub fn width(&self, term: Term) -> u32 {
        match self.sort(term) {
            Sort::Bool => 1,
            Sort::Bits(width) | Sort::Float(width) => width,
        }
    }

    pub fn is_opaque(&self, term: Term) -> bool {
        self.opaque[term.0 as usize]
    }

    /// The bits of a constant.
    pub fn value(&self, term: Term) -> Option<u128> {
        match self.parts(term) {
            (Op::Constant(bits), _) => Some(bits),
            (Op::Pointer(_), [base, offset, _]) => {
                Some(self.value(base)?.wrapping_add(self.value(offset)?) & mask(self.width(term)))
            }
            _ => None,
        }
    }

    pub fn signed_value(&self, term: Term) -> Option<i128> {
        self.value(term).map(|bits| signed(bits, self.width(term)))
    }

    pub fn constant(&mut self, bits: u128, width: u32) -> Term {
        self.make(Op::Constant(bits & mask(width)), Sort::Bits(width), &[])
    }

    /// A value that an input decides.
    pub fn input(&mut self, sort: Sort) -> Term {
        self.make(Op::Variable(self.nodes.len() as u32), sort, &[])
    }

    /// A value of which nothing is known.
    pub fn unknown(&mut self, sort: Sort) -> Term {
        let term = self.input(sort);
        self.opaque[term.0 as usize] = true;
        term
    }

    pub fn not(&mut self, a: Term) -> Term {
        match self.parts(a) {
            (Op::Constant(truth), _) => Term(1 - truth as u32),
            (Op::Not, [inner, ..]) => inner,
            _ => self.make(Op::Not, Sort::Bool, &[a]),
        }
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        let negates = |a, b| matches!(self.parts(a), (Op::Not, [inner, ..]) if inner == b);
        negates(a, b) || negates(b, a)
    }

    /// The operands keep their order, so that `or` can see what two ways have in common.
    pub fn and(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (TRUE, other) | (other, TRUE) => other,
            _ if a == b => a,
            _ if self.are_opposite(a, b) => FALSE,
            _ => self.make(Op::And, Sort::Bool, &[a, b]),
        }
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        match (self.parts(a), self.parts(b)) {
            _ if a == TRUE || b == TRUE || self.are_opposite(a, b) => TRUE,
            _ if a == FALSE || a == b => b,
            _ if b == FALSE => a,
            ((Op::And, [common, x, _]), (Op::And, [same, y, _]))
                if common == same && self.are_opposite(x, y) =>
            {
                common
            }
            _ => self.make(Op::Or, Sort::Bool, &[a, b]),
        }
    }

    /// Given that just one of `a` and `b` holds, something that holds if that is `a`.
    pub fn tells_apart(&self, a: Term, b: Term) -> Term {
        match (self.parts(a), self.parts(b)) {
            ((Op::And, [common, own, _]), (Op::And, [same, ..])) if common == same => own,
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
            ((Op::Pointer(object), [base, x, _]), (Op::Pointer(same), [_, y, _]))
                if object == same =>
            {
                let offset = self.choose(condition, x, y);
                self.pointer(object, base, offset)
            }
            _ => self.make(Op::Choose, self.sort(a), &[condition, a, b]),
        }
    }

    pub fn pointer(&mut self, object: ObjectId, base: Term, offset: Term) -> Term {
        self.make(Op::Pointer(object), self.sort(base), &[base, offset])
    }

    /// 1 or 0.
    pub fn number_of(&mut self, truth: Term, width: u32) -> Term {
        let [one, zero] = [1, 0].map(|bit| self.constant(bit, width));
        self.choose(truth, one, zero)
    }
}
