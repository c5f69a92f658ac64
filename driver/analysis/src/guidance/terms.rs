//! The integer arithmetic of a function as a graph, with calls inlined and counted loops unrolled.
//!
//! It only suggests inputs, which are then run. So it may be wrong, as where a pointer changes a local.

use std::collections::BTreeMap;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{
    BinaryOp, Expr, ExprKind, Loop, Node, Relation, Stmt, UnaryOp, Variable,
};
use evocov_model::types::TypeId;

/// Past so many terms, nothing more is inlined or unrolled.
const MOST_TERMS: usize = 4096;
/// A loop is unrolled so often at most, which is enough for one round for each bit of a word.
const MOST_ROUNDS: usize = 64;
/// How many calls deep functions are inlined.
const DEEPEST_CALL: usize = 3;

/// Its operands are earlier terms. Its value is held extended to 64 bits.
#[derive(Clone, Copy)]
pub struct ArithmeticTerm {
    pub op: TermKind,
    pub bits: u8,
    pub is_signed: bool,
}

#[derive(Clone, Copy)]
pub enum TermKind {
    Constant(u64),
    /// The parameter with this number, or anything else that is not followed.
    Unknown(Option<u32>),
    Convert(usize),
    Binary(BinaryOp, usize, usize),
    Choice(usize, usize, usize),
}

impl ArithmeticTerm {
    pub fn operands(&self) -> impl Iterator<Item = usize> + use<> {
        let operands = match self.op {
            TermKind::Constant(_) | TermKind::Unknown(_) => [None; 3],
            TermKind::Convert(a) => [Some(a), None, None],
            TermKind::Binary(_, a, b) => [Some(a), Some(b), None],
            TermKind::Choice(a, b, c) => [a, b, c].map(Some),
        };
        operands.into_iter().flatten()
    }

    pub fn wrap(&self, value: u64) -> u64 {
        let unused = 64 - self.bits;
        if self.is_signed {
            ((value << unused) as i64 >> unused) as u64
        } else {
            value << unused >> unused
        }
    }

    pub fn evaluate(&self, terms: &[ArithmeticTerm], value_of: impl Fn(usize) -> u64) -> u64 {
        self.wrap(match self.op {
            TermKind::Constant(value) => value,
            TermKind::Unknown(_) => 0,
            TermKind::Convert(a) => value_of(a),
            TermKind::Choice(condition, a, b) => {
                value_of(if value_of(condition) != 0 { a } else { b })
            }
            TermKind::Binary(op, a, b) => {
                let number = |at: usize| {
                    if terms[at].is_signed {
                        i128::from(value_of(at) as i64)
                    } else {
                        value_of(at).into()
                    }
                };
                compute(op, number(a), number(b)) as u64
            }
        })
    }
}

fn compute(op: BinaryOp, a: i128, b: i128) -> i128 {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide => a.checked_div(b).unwrap_or(0),
        BinaryOp::Remainder => a.checked_rem(b).unwrap_or(0),
        BinaryOp::ShiftLeft => a << (b & 63),
        BinaryOp::ShiftRight => a >> (b & 63),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::And => (a != 0 && b != 0).into(),
        BinaryOp::Or => (a != 0 || b != 0).into(),
        BinaryOp::Comma => b,
        BinaryOp::Compare(Relation::Equal) => (a == b).into(),
        BinaryOp::Compare(Relation::NotEqual) => (a != b).into(),
        BinaryOp::Compare(Relation::Less) => (a < b).into(),
        BinaryOp::Compare(Relation::LessEqual) => (a <= b).into(),
        BinaryOp::Compare(Relation::Greater) => (a > b).into(),
        BinaryOp::Compare(Relation::GreaterEqual) => (a >= b).into(),
    }
}

pub struct TermGraph<'a> {
    code: &'a Code,
    pub terms: Vec<ArithmeticTerm>,
    /// By condition: the two operands of each of the function's own equalities.
    pub equalities: BTreeMap<u32, [usize; 2]>,
    variables: BTreeMap<Variable, usize>,
    /// What the function being read returns, at each `return`.
    results: Vec<usize>,
    depth: usize,
}

impl<'a> TermGraph<'a> {
    pub fn of(code: &'a Code, function: &Function) -> Self {
        let (terms, equalities, variables, results) = Default::default();
        let mut graph = TermGraph { code, terms, equalities, variables, results, depth: 0 };
        for (ty, number) in code.signature(&function.declaration).parameters.iter().zip(0..) {
            let term = graph.add(TermKind::Unknown(Some(number)), *ty);
            graph.variables.insert(Variable::Parameter(number), term);
        }
        graph.statement(&function.body);
        graph
    }

    fn add(&mut self, op: TermKind, ty: TypeId) -> usize {
        let types = &self.code.types;
        let is_integer = types.is_integer(ty) && (1..=8).contains(&types[ty].size);
        let (op, size) =
            if is_integer { (op, types[ty].size) } else { (TermKind::Unknown(None), 8) };
        self.push(ArithmeticTerm { op, bits: size as u8 * 8, is_signed: types.is_signed(ty) })
    }

    fn push(&mut self, mut term: ArithmeticTerm) -> usize {
        if !matches!(term.op, TermKind::Unknown(_))
            && term.operands().all(|operand| self.constant(operand).is_some())
        {
            term.op = TermKind::Constant(
                term.evaluate(&self.terms, |operand| self.constant(operand).unwrap_or(0)),
            );
        }
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn constant(&self, term: usize) -> Option<u64> {
        if let TermKind::Constant(value) = self.terms[term].op { Some(value) } else { None }
    }

    /// Says whether control may go on after it.
    fn statement(&mut self, statement: &Stmt) -> bool {
        match statement {
            Stmt::Expr(value) => _ = self.value(value),
            Stmt::Declare { local, value: Some(value), .. } => {
                let term = self.value(value);
                self.variables.insert(Variable::Local(*local), term);
            }
            Stmt::Block(statements) => {
                // A label may follow a jump, so only the last statement decides.
                let mut goes_on = true;
                for inner in statements {
                    goes_on = self.statement(inner);
                }
                return goes_on;
            }
            Stmt::If { condition, then, otherwise } => {
                return self.branch(condition, then, otherwise.as_deref());
            }
            Stmt::Loop(repeat) => self.repeat(repeat, statement),
            Stmt::Switch { value, body } => {
                self.value(value);
                self.forget(body);
                self.statement(body);
                self.forget(body);
            }
            Stmt::Label(_) => self.variables.clear(),
            Stmt::Return(value) => {
                let result = value.as_ref().map(|value| self.value(value));
                self.results.extend(result);
                return false;
            }
            Stmt::Goto { .. } | Stmt::Break | Stmt::Continue => return false,
            Stmt::Declare { .. } | Stmt::Case(_) | Stmt::Opaque => {}
        }
        true
    }

    fn branch(&mut self, condition: &Expr, then: &Stmt, otherwise: Option<&Stmt>) -> bool {
        let condition = self.value(condition);
        if let Some(value) = self.constant(condition) {
            return if value != 0 { Some(then) } else { otherwise }
                .is_none_or(|branch| self.statement(branch));
        }
        let before = self.variables.clone();
        let first_goes_on = self.statement(then);
        let first = std::mem::replace(&mut self.variables, before);
        let second_goes_on = otherwise.is_none_or(|branch| self.statement(branch));
        if !first_goes_on {
            return second_goes_on;
        }
        for (variable, a) in first {
            let term = match self
                .variables
                .get(&variable)
                .copied()
                .filter(|b| second_goes_on && *b != a)
            {
                Some(b) => self.push(ArithmeticTerm {
                    op: TermKind::Choice(condition, a, b),
                    ..self.terms[a]
                }),
                None => a,
            };
            self.variables.insert(variable, term);
        }
        true
    }

    fn repeat(&mut self, repeat: &Loop, whole: &Stmt) {
        for round in 0..MOST_ROUNDS {
            if let Some(condition) = &repeat.condition
                && (round > 0 || repeat.tests_first)
            {
                let condition = self.value(condition);
                match self.constant(condition) {
                    Some(0) => return,
                    Some(_) => {}
                    None => break,
                }
            }
            if self.terms.len() > MOST_TERMS || !self.statement(&repeat.body) {
                break;
            }
            if let Some(step) = &repeat.step {
                self.value(step);
            }
        }
        self.forget(whole);
        self.statement(&repeat.body);
        self.forget(whole);
    }

    /// Makes unknown all that a statement may assign.
    fn forget(&mut self, statement: &Stmt) {
        use UnaryOp::{AddressOf, Decrement, Increment};
        statement.walk(&mut |node| {
            if let Node::Expr(expr) = node
                && let ExprKind::Assign(_, place, _)
                | ExprKind::Unary(AddressOf | Increment { .. } | Decrement { .. }, place) =
                    &expr.kind
                && let ExprKind::Variable(variable) = &place.kind
            {
                self.variables.remove(variable);
            }
        });
    }

    fn value(&mut self, expr: &Expr) -> usize {
        let constant =
            |this: &mut Self, value: i128| this.add(TermKind::Constant(value as u64), expr.ty);
        let op = match &expr.kind {
            ExprKind::Int(value) => return constant(self, *value),
            ExprKind::Variable(variable) => {
                let term = self
                    .variables
                    .get(variable)
                    .copied()
                    .unwrap_or_else(|| self.add(TermKind::Unknown(None), expr.ty));
                self.variables.insert(variable.clone(), term);
                return term;
            }
            ExprKind::Probed(id, operand) => {
                let term = self.value(operand);
                if let (
                    TermKind::Binary(BinaryOp::Compare(Relation::Equal | Relation::NotEqual), a, b),
                    0,
                ) = (self.terms[term].op, self.depth)
                {
                    self.equalities.entry(id.0).or_insert([a, b]);
                }
                return term;
            }
            ExprKind::Cast(inner) => TermKind::Convert(self.value(inner)),
            ExprKind::Binary(op, left, right) => {
                TermKind::Binary(*op, self.value(left), self.value(right))
            }
            ExprKind::Conditional(condition, a, b) => {
                TermKind::Choice(self.value(condition), self.value(a), self.value(b))
            }
            ExprKind::Unary(UnaryOp::Negate, inner) => {
                TermKind::Binary(BinaryOp::Subtract, constant(self, 0), self.value(inner))
            }
            ExprKind::Unary(UnaryOp::Complement, inner) => {
                TermKind::Binary(BinaryOp::BitXor, constant(self, -1), self.value(inner))
            }
            ExprKind::Unary(UnaryOp::Not, inner) => TermKind::Binary(
                BinaryOp::Compare(Relation::Equal),
                constant(self, 0),
                self.value(inner),
            ),
            ExprKind::Unary(
                op @ (UnaryOp::Increment { prefix } | UnaryOp::Decrement { prefix }),
                place,
            ) => {
                let (old, step) = (
                    self.value(place),
                    constant(self, if matches!(op, UnaryOp::Increment { .. }) { 1 } else { -1 }),
                );
                let new = self.assign(place, TermKind::Binary(BinaryOp::Add, old, step));
                return if *prefix { new } else { old };
            }
            ExprKind::Assign(op, place, value) => {
                let (old, given) = (self.value(place), self.value(value));
                return self.assign(
                    place,
                    op.map_or(TermKind::Convert(given), |op| TermKind::Binary(op, old, given)),
                );
            }
            ExprKind::Call(callee, arguments) => {
                self.call(callee, arguments).map_or(TermKind::Unknown(None), TermKind::Convert)
            }
            _ => {
                for operand in expr.operands() {
                    self.value(operand);
                }
                TermKind::Unknown(None)
            }
        };
        self.add(op, expr.ty)
    }

    fn assign(&mut self, place: &Expr, op: TermKind) -> usize {
        let term = self.add(op, place.ty);
        if let ExprKind::Variable(variable) = &place.kind {
            self.variables.insert(variable.clone(), term);
        }
        term
    }

    /// The result, if the callee is the unit's own and has just one.
    fn call(&mut self, callee: &Expr, arguments: &[Expr]) -> Option<usize> {
        let arguments = Vec::from_iter(arguments.iter().map(|argument| self.value(argument)));
        let ExprKind::Function(name) = &callee.bare().kind else { return None };
        if self.depth >= DEEPEST_CALL || self.terms.len() >= MOST_TERMS {
            return None;
        }
        let callee = self.code.function(name)?;
        let parameters = (0..).map(Variable::Parameter).zip(arguments).collect();
        let outer_variables = std::mem::replace(&mut self.variables, parameters);
        let outer_results = std::mem::take(&mut self.results);
        self.depth += 1;
        self.statement(&callee.body);
        self.depth -= 1;
        self.variables = outer_variables;
        let results = std::mem::replace(&mut self.results, outer_results);
        if let [only] = results[..] { Some(only) } else { None }
    }
}
