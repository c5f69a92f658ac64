//! Function bodies as typed trees. What is not modelled is `Opaque`, and keeps its operands.

use serde::{Deserialize, Serialize};

use crate::types::{RecordId, TypeId, Types};

/// The place of a condition in its unit's `Code::conditions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ConditionId(pub u32);

/// Byte offsets into the unit's preprocessed text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, inner: Span) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    /// Includes any parentheses around the expression.
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    /// Any integer constant expression, folded.
    Int(i128),
    Float(f64),
    Text(Vec<u8>),
    Variable(Variable),
    Function(String),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `=`, or a compound assignment with its operator.
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// GNU's `a ?: b`, which evaluates `a` once.
    OrElse(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    /// The base is a record, or a pointer to one for `->`.
    Member(Box<Expr>, RecordId, String),
    Index(Box<Expr>, Box<Expr>),
    /// A conversion to the expression's type, written or implicit.
    Cast(Box<Expr>),
    VaArg(Box<Expr>),
    /// GNU's statement expression.
    Block(Box<Stmt>),
    /// An expression whose outcome is probed. It has the value and span of its operand.
    Probed(ConditionId, Box<Expr>),
    /// An initialiser in braces, as it is written.
    List(Vec<Expr>),
    Opaque(Vec<Expr>),
    /// A condition of C++ that has no expression for a probe to go around.
    Passage(Box<Passage>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    pub words: String,
    /// Offsets. It counts as false before the statement at the first, and as true before that at the second.
    pub reached: u32,
    pub taken: u32,
    /// For `if (T name = value)`, which is probed at `taken` instead.
    pub variable: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Variable {
    Parameter(u32),
    /// Numbered within the function, in order of declaration.
    Local(u32),
    Global(String),
    /// In C++, a field of the method's own object if that is no plain struct, with the class that declares it.
    Field(String),
}

/// How a variable of C++ may differ from one of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VariableBinding {
    /// A reference may be bound to it, which is as if its address were taken.
    Escapes,
    /// A parameter whose image points to it.
    Pointer,
    /// A reference to a constant, whose image is the value that it starts with.
    Alias,
    /// The model does not say where it is.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    Not,
    Negate,
    Complement,
    Dereference,
    AddressOf,
    Increment { prefix: bool },
    Decrement { prefix: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Comma,
    Compare(Relation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stmt {
    Expr(Expr),
    /// A local variable, with its initialiser unless that is static.
    Declare {
        local: u32,
        ty: TypeId,
        value: Option<Expr>,
    },
    Block(Vec<Stmt>),
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    Loop(Box<Loop>),
    Switch {
        value: Expr,
        body: Box<Stmt>,
    },
    /// A label of the enclosing switch; `None` for `default`.
    Case(Option<Case>),
    Label(String),
    /// `label` is `None` for a computed goto.
    Goto {
        label: Option<String>,
        span: Span,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    /// Inline assembly and the like.
    Opaque,
}

/// `case low:`, or GNU's `case low ... high:`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub span: Span,
}

/// `while`, `do` and `for`; the first clause of a `for` stands before it in a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loop {
    pub condition: Option<Expr>,
    pub tests_first: bool,
    pub step: Option<Expr>,
    pub body: Stmt,
    /// The condition's place, which is empty for `for (;;)`.
    pub condition_span: Span,
    /// Nothing leaves it, so a seam does.
    pub is_endless: bool,
}

macro_rules! operands {
    ($kind:expr, $borrow:ident) => {{
        use ExprKind::*;
        match $kind {
            Int(_) | Float(_) | Text(_) | Variable(_) | Function(_) | Block(_) | Passage(_) => {
                Vec::new()
            }
            Unary(_, a) | Member(a, ..) | Cast(a) | VaArg(a) | Probed(_, a) => vec![a],
            Binary(_, a, b) | Assign(_, a, b) | OrElse(a, b) | Index(a, b) => vec![a, b],
            Conditional(a, b, c) => vec![a, b, c],
            Call(callee, arguments) => std::iter::once(callee.$borrow()).chain(arguments).collect(),
            List(parts) | Opaque(parts) => parts.into_iter().collect(),
        }
    }};
}

impl Expr {
    /// The expression beneath any conversions and probes.
    pub fn bare(&self) -> &Expr {
        match &self.kind {
            ExprKind::Cast(inner) | ExprKind::Probed(_, inner) => inner.bare(),
            _ => self,
        }
    }

    /// The pointer through which an object or its address is named: `p` for each of `p`, `*p` and `&*p`,
    /// if `p` points to a struct. Macros write all three.
    pub fn pointer_to_record(&self, types: &Types) -> &Expr {
        let bare = self.bare();
        match &bare.kind {
            ExprKind::Unary(UnaryOp::Dereference, pointer)
                if types.as_record(bare.ty).is_some() =>
            {
                pointer.bare()
            }
            ExprKind::Unary(UnaryOp::AddressOf, object) if types.as_record(object.ty).is_some() => {
                match &object.bare().kind {
                    ExprKind::Unary(UnaryOp::Dereference, pointer) => pointer.bare(),
                    _ => bare,
                }
            }
            _ => bare,
        }
    }

    /// Whether it changes nothing, as far as the model shows.
    pub fn is_pure(&self) -> bool {
        use UnaryOp::{Decrement, Increment};
        let acts = match &self.kind {
            ExprKind::Call(callee, _) => {
                !matches!(&callee.bare().kind, ExprKind::Function(name) if name.starts_with("__builtin_"))
            }
            ExprKind::Assign(..) | ExprKind::Block(_) | ExprKind::VaArg(_) => true,
            kind => matches!(kind, ExprKind::Unary(Increment { .. } | Decrement { .. }, _)),
        };
        !acts && self.operands().into_iter().all(Self::is_pure)
    }

    /// The direct operands, in order of appearance. A statement expression has none.
    pub fn operands(&self) -> Vec<&Expr> {
        operands!(&self.kind, as_ref)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        operands!(&mut self.kind, as_mut)
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        visit(Node::Expr(self));
        if let ExprKind::Block(block) = &self.kind {
            block.walk(visit);
        }
        for operand in self.operands() {
            operand.walk(visit);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl Stmt {
    /// Whether it has nothing but braces.
    pub fn is_empty(&self) -> bool {
        matches!(self, Stmt::Block(statements) if statements.iter().all(Stmt::is_empty))
    }

    /// Visits every statement and expression, parents before children.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        visit(Node::Stmt(self));
        match self {
            Stmt::Expr(value)
            | Stmt::Return(Some(value))
            | Stmt::Declare { value: Some(value), .. } => value.walk(visit),
            Stmt::Block(statements) => {
                for inner in statements {
                    inner.walk(visit);
                }
            }
            Stmt::If { condition, then, otherwise } => {
                condition.walk(visit);
                then.walk(visit);
                if let Some(otherwise) = otherwise {
                    otherwise.walk(visit);
                }
            }
            Stmt::Loop(repeat) => {
                for part in repeat.condition.iter().chain(&repeat.step) {
                    part.walk(visit);
                }
                repeat.body.walk(visit);
            }
            Stmt::Switch { value, body } => {
                value.walk(visit);
                body.walk(visit);
            }
            _ => {}
        }
    }

    /// The statements and the expressions that it is directly made of.
    pub fn parts_mut(&mut self) -> (Vec<&mut Stmt>, Vec<&mut Expr>) {
        match self {
            Stmt::Expr(value)
            | Stmt::Return(Some(value))
            | Stmt::Declare { value: Some(value), .. } => (Vec::new(), vec![value]),
            Stmt::Block(statements) => (statements.iter_mut().collect(), Vec::new()),
            Stmt::If { condition, then, otherwise } => (
                [&mut **then].into_iter().chain(otherwise.as_deref_mut()).collect(),
                vec![condition],
            ),
            Stmt::Loop(repeat) => (
                vec![&mut repeat.body],
                repeat.condition.iter_mut().chain(&mut repeat.step).collect(),
            ),
            Stmt::Switch { value, body } => (vec![body], vec![value]),
            _ => Default::default(),
        }
    }

    /// The cases in a switch's body, passing over the switches within it, and whether it has a default.
    pub fn cases(&self) -> (Vec<Case>, bool) {
        let (mut pending, mut cases, mut has_default) = (vec![self], Vec::new(), false);
        while let Some(statement) = pending.pop() {
            match statement {
                Stmt::Case(Some(case)) => cases.push(*case),
                Stmt::Case(None) => has_default = true,
                Stmt::Block(statements) => pending.extend(statements.iter().rev()),
                Stmt::If { then, otherwise, .. } => {
                    pending.extend(otherwise.as_deref().into_iter().chain([&**then]))
                }
                Stmt::Loop(repeat) => pending.push(&repeat.body),
                _ => {}
            }
        }
        (cases, has_default)
    }

    pub fn expressions(&self) -> Vec<&Expr> {
        let mut found = Vec::new();
        self.walk(&mut |node| {
            if let Node::Expr(expr) = node {
                found.push(expr);
            }
        });
        found
    }
}
