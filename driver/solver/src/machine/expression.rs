//! Evaluates expressions, in the order in which clang does. For proofs, `order.rs` allows for other orders.

use evocov_executor::Turn;
use evocov_model::case::Step;
use evocov_model::code::{ConditionId, Role};
use evocov_model::layout::Leaf;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Span, Stmt, UnaryOp, Variable};
use evocov_model::types::{Kind, TypeId};

use super::access::Lvalue;
use super::arithmetic::INT;
use super::{Machine, ValueClass};
use crate::term::{FALSE, Real, Sort, TRUE, Term};

/// The values of an lvalue before and after a compound assignment.
struct OldAndNew {
    old: Term,
    new: Term,
}

impl<'a> Machine<'a> {
    pub(super) fn converted(&mut self, expr: &'a Expr, to: TypeId) -> Term {
        let value = self.value(expr);
        // Only types of one name are sure to be alike on the real target too.
        if self.is_wide(self.class(to)) && self.types[expr.ty].plain == self.types[to].plain {
            return value;
        }
        self.convert(value, self.class(expr.ty), self.class(to))
    }

    pub(super) fn value(&mut self, expr: &'a Expr) -> Term {
        match expr.kind {
            // These go on to `truth` or `place`, which see to the order.
            ExprKind::Binary(BinaryOp::Compare(_), ..) | ExprKind::Index(..)
                if self.unordered.is_none() =>
            {
                self.evaluate(expr)
            }
            _ => self.in_any_order(expr, |machine| machine.evaluate(expr)),
        }
    }

    fn evaluate(&mut self, expr: &'a Expr) -> Term {
        use BinaryOp::{And, Comma, Compare, Or};
        let class = self.class(expr.ty);
        if !self.goes_on() {
            return self.of_bits(0, class);
        }
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) if self.constant_may_differ(expr) => {
                self.unknown(class)
            }
            ExprKind::Int(value) if !matches!(class, ValueClass::Float(_)) => {
                self.of_bits(*value as u128, class)
            }
            ExprKind::Float(value)
                if !value.is_nan()
                    && class == ValueClass::Float(8 * self.types[expr.ty].size as u32) =>
            {
                self.memory.terms.float(*value, 8 * self.types[expr.ty].size as u32)
            }
            ExprKind::Int(_) | ExprKind::Float(_) => self.unknown(class),
            ExprKind::Function(name) => {
                let function = self.function(name);
                self.address_of(function)
            }
            ExprKind::Text(_)
            | ExprKind::Variable(_)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Unary(UnaryOp::Dereference, _) => {
                let place = self.place(expr);
                self.load(place)
            }
            ExprKind::Probed(..)
            | ExprKind::Unary(UnaryOp::Not, _)
            | ExprKind::Binary(And | Or | Compare(_), ..) => {
                let truth = self.truth(expr);
                self.of_truth(truth, class)
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand, class),
            ExprKind::Binary(Comma, first, second) => {
                self.value(first);
                self.converted(second, expr.ty)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, expr),
            ExprKind::Assign(op, place, value) => self.assign(*op, place, value, expr),
            ExprKind::Conditional(condition, then, otherwise) => {
                let holds = self.truth(condition);
                let (a, b) = self.either(
                    holds,
                    |machine| machine.converted(then, expr.ty),
                    |machine| machine.converted(otherwise, expr.ty),
                );
                self.memory.terms.choose(holds, a, b)
            }
            ExprKind::OrElse(first, second) => {
                let ExprKind::Probed(id, operand) = &first.kind else { return self.opaque(expr) };
                let (value, own) = (self.value(operand), self.class(operand.ty));
                let holds = self.is_true(value, own);
                let turn = self.next_turn(*id);
                let holds = self.decide(*id, holds, turn);
                let (a, b) = self.either(
                    holds,
                    |machine| machine.convert(value, own, class),
                    |machine| machine.converted(second, expr.ty),
                );
                self.memory.terms.choose(holds, a, b)
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr.ty),
            ExprKind::Cast(inner) if self.cast_may_differ(inner.ty, expr.ty) => {
                self.value(inner);
                self.unknown(class)
            }
            ExprKind::Cast(inner) => self.converted(inner, expr.ty),
            ExprKind::Block(block) => match &**block {
                Stmt::Block(statements)
                    if matches!(statements.last(), Some(Stmt::Expr(_)))
                        && !self.has_labels(block) =>
                {
                    let [earlier @ .., Stmt::Expr(last)] = &statements[..] else {
                        unreachable!("it was matched")
                    };
                    for statement in earlier {
                        self.statement(statement);
                    }
                    self.converted(last, expr.ty)
                }
                _ => {
                    self.statement(block);
                    self.unknown(class)
                }
            },
            ExprKind::Opaque(parts)
                if matches!(parts[..], [Expr { kind: ExprKind::List(_), .. }])
                    && self.size_of(expr.ty).is_some() =>
            {
                let literal = self.temporary(expr.ty);
                self.initialise(literal, expr.ty, &parts[0]);
                let address = self.address_of(literal);
                self.load(self.place_at(address, expr.ty))
            }
            ExprKind::List(_) | ExprKind::VaArg(_) | ExprKind::Opaque(_) | ExprKind::Passage(_) => {
                self.opaque(expr)
            }
        }
    }

    /// A jump back within a statement expression would be made when its value is no longer wanted.
    fn has_labels(&mut self, block: &Stmt) -> bool {
        let mut has_labels = false;
        block.walk(&mut |node| {
            has_labels |= matches!(node, evocov_model::syntax::Node::Stmt(Stmt::Label(_)))
        });
        self.is_unsound |= has_labels;
        has_labels
    }

    fn opaque(&mut self, expr: &'a Expr) -> Term {
        let operands = expr.operands();
        for operand in &operands {
            self.value(operand);
        }
        // The iterators of a loop over a range may be the project's own.
        let acts = !operands.is_empty() || matches!(expr.kind, ExprKind::Passage(_));
        if acts && !matches!(expr.kind, ExprKind::List(_)) {
            self.memory.forget_shared();
        }
        self.unknown(self.class(expr.ty))
    }

    pub(super) fn place(&mut self, expr: &'a Expr) -> Lvalue {
        let mut ty = expr.ty;
        let address = match &expr.kind {
            ExprKind::Variable(variable) if self.is_reference(variable) => self.referent(variable),
            ExprKind::Call(..) | ExprKind::Opaque(_) if self.has_classes() => {
                self.value(expr);
                self.unknown(ValueClass::Pointer)
            }
            ExprKind::Variable(variable) => {
                if let Variable::Parameter(number) = variable {
                    ty = self.code.signature(&self.frame().function.declaration).parameters
                        [*number as usize];
                }
                let id = self.variable(variable, ty);
                self.address_of(id)
            }
            ExprKind::Text(_) => {
                let id = self.text(expr);
                self.address_of(id)
            }
            ExprKind::Unary(UnaryOp::Dereference, pointer)
                if self.class(pointer.ty) == ValueClass::Pointer =>
            {
                self.value(pointer)
            }
            ExprKind::Index(a, b)
                if [a, b].iter().any(|expr| self.class(expr.ty) == ValueClass::Pointer) =>
            {
                self.in_any_order(expr, |machine| machine.binary(BinaryOp::Add, a, b, expr))
            }
            ExprKind::Member(base, _, name) => return self.member(base, name, expr),
            ExprKind::Cast(inner)
                if self.types.same(inner.ty, ty) && self.class(ty) != ValueClass::Record =>
            {
                return self.place(inner);
            }
            ExprKind::Function(_) => self.value(expr),
            // An aggregate that is no lvalue, such as the result of a call, is a fresh copy.
            _ if matches!(self.types[ty].kind, Kind::Record(_) | Kind::Array { .. }) => {
                self.is_unsound |= matches!(expr.kind, ExprKind::Cast(_));
                self.value(expr)
            }
            _ => {
                self.is_unsound = true;
                self.unknown(ValueClass::Pointer)
            }
        };
        self.place_at(address, ty)
    }

    fn member(&mut self, mut base: &'a Expr, name: &str, expr: &'a Expr) -> Lvalue {
        let find = |this: &Self, base: &Expr, name: &str| {
            let record = match this.types[base.ty].kind {
                Kind::Pointer(to) | Kind::Array { element: to, .. } => to,
                _ => base.ty,
            };
            this.types.step(Leaf::whole(0, record), &Step::Field(name.to_owned()))
        };
        let mut outer = std::iter::successors(Some(expr), |member| match &member.kind {
            ExprKind::Member(base, ..) => Some(&**base),
            _ => None,
        });
        let is_in_union = |member: &Expr| matches!(member.kind, ExprKind::Member(_, record, _) if self.types.record(record).is_union);
        let is_punned = self.has_other_bytes() && outer.any(is_in_union);
        // A field is found through the anonymous members that hold it.
        while let ExprKind::Member(outer, _, anonymous) = &base.kind
            && find(self, outer, anonymous).is_none()
        {
            base = outer;
        }
        let whole = if self.class(base.ty) == ValueClass::Pointer {
            self.value(base)
        } else {
            self.place(base).address
        };
        let whole = if is_punned { self.unknown(ValueClass::Pointer) } else { whole };
        let Some(part) = find(self, base, name) else {
            self.is_unsound = true;
            return self.place_at(whole, expr.ty);
        };
        Lvalue { is_volatile: self.is_volatile(expr.ty), ..self.part_of(whole, part) }
    }

    fn unary(&mut self, op: UnaryOp, operand: &'a Expr, class: ValueClass) -> Term {
        let (is_back, prefix) = match op {
            UnaryOp::AddressOf => {
                let place = self.place(operand);
                // What it points to would be taken for an array.
                self.is_unsound |= !self.types.same(place.ty, operand.ty);
                self.note_address_taken(place.address);
                return place.address;
            }
            UnaryOp::Increment { prefix } => (false, prefix),
            UnaryOp::Decrement { prefix } => (true, prefix),
            _ => {
                let value = self.value(operand);
                let value = self.convert(value, self.class(operand.ty), class);
                let [zero, ones] = [0, u128::MAX].map(|bits| self.of_bits(bits, class));
                return match (op, class) {
                    (UnaryOp::Negate, ValueClass::Float(_)) => {
                        self.memory.terms.real(Real::Negate, &[value])
                    }
                    (UnaryOp::Negate, _) => {
                        self.operate(BinaryOp::Subtract, zero, value, class, Span::default())
                    }
                    _ => self.operate(BinaryOp::BitXor, value, ones, class, Span::default()),
                };
            }
        };
        let (place, one) = (self.place(operand), self.of_bits(1, INT));
        let working = if class == ValueClass::Pointer { INT } else { self.promoted(place) };
        let (one, op) = (
            self.convert(one, INT, working),
            if is_back { BinaryOp::Subtract } else { BinaryOp::Add },
        );
        let OldAndNew { old, new } = self.update(op, place, one, working, Span::default());
        if prefix { new } else { old }
    }

    fn promoted(&self, place: Lvalue) -> ValueClass {
        match self.class(place.ty) {
            ValueClass::Bool | ValueClass::Integer { width: ..32, .. } => INT,
            _ if place.bits.is_some_and(|(_, width)| width < 32) => INT,
            class => class,
        }
    }

    /// Makes a compound assignment. Clang has already converted the operand to the type to work in.
    fn update(
        &mut self,
        op: BinaryOp,
        place: Lvalue,
        operand: Term,
        class: ValueClass,
        span: Span,
    ) -> OldAndNew {
        let (old, own) = (self.load(place), self.class(place.ty));
        let new = if own == ValueClass::Pointer {
            self.advance(old, place.ty, operand, class, op == BinaryOp::Subtract, None)
        } else {
            let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
            let working =
                if is_shift && class != ValueClass::Other { self.promoted(place) } else { class };
            let widened = self.convert(old, own, working);
            let result = self.operate(op, widened, operand, working, span);
            self.convert(result, working, own)
        };
        OldAndNew { old, new: self.store(place, new) }
    }

    fn assign(
        &mut self,
        op: Option<BinaryOp>,
        place: &'a Expr,
        value: &'a Expr,
        whole: &Expr,
    ) -> Term {
        let early = (self.class(place.ty) == ValueClass::Record).then(|| self.place(place));
        let (operand, class) = (self.value(value), self.class(value.ty));
        let place = early.unwrap_or_else(|| self.place(place));
        // A compiler may build a struct in its place, or beside it.
        self.is_unsound |=
            early.is_some() && matches!(value.bare().kind, ExprKind::Opaque(_)) && !value.is_pure();
        let new = match op {
            Some(op) => self.update(op, place, operand, class, whole.span).new,
            None => {
                let converted = self.convert(operand, class, self.class(place.ty));
                self.store(place, converted)
            }
        };
        self.convert(new, self.class(place.ty), self.class(whole.ty))
    }

    /// Evaluates arithmetic on numbers or pointers, which includes the address of `a[i]`.
    fn binary(&mut self, op: BinaryOp, left: &'a Expr, right: &'a Expr, whole: &Expr) -> Term {
        let (a, b, class) = (self.value(left), self.value(right), self.class(whole.ty));
        match (self.class(left.ty), self.class(right.ty)) {
            (ValueClass::Pointer, ValueClass::Pointer) => self.distance(a, b, left.ty, class),
            (ValueClass::Pointer, count) => {
                if let Some(goal) = self.risk_at(whole.span)
                    && let Kind::Array { len: Some(len), .. } = self.types[left.bare().ty].kind
                {
                    let index =
                        self.convert(b, count, ValueClass::Integer { width: 64, signed: false });
                    let last = self.memory.terms.constant((len - 1).into(), 64);
                    let is_outside = self.memory.terms.less(last, index, false);
                    self.reached(goal, is_outside);
                }
                let is_back = op == BinaryOp::Subtract;
                let index = if is_back { None } else { self.checked_index(left, whole) };
                self.advance(a, left.ty, b, count, is_back, index)
            }
            (count, ValueClass::Pointer) => self.advance(b, right.ty, a, count, false, None),
            (own, other) => {
                let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
                let a = self.convert(a, own, class);
                let b = if is_shift { b } else { self.convert(b, other, class) };
                self.operate(op, a, b, class, whole.span)
            }
        }
    }

    pub(super) fn truth(&mut self, expr: &'a Expr) -> Term {
        if !self.goes_on() {
            return FALSE;
        }
        let (probe, expr) = match &expr.kind {
            ExprKind::Probed(id, operand) => (Some(*id), &**operand),
            _ => (None, expr),
        };
        let mut turn = None;
        let holds = match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => {
                let holds = self.truth(inner);
                self.memory.terms.not(holds)
            }
            ExprKind::Binary(BinaryOp::And, left, right) => {
                let first = self.truth(left);
                let (second, ()) = self.either(first, |machine| machine.truth(right), |_| ());
                self.memory.terms.and(first, second)
            }
            ExprKind::Binary(BinaryOp::Or, left, right) => {
                let first = self.truth(left);
                let ((), second) = self.either(first, |_| (), |machine| machine.truth(right));
                self.memory.terms.or(first, second)
            }
            ExprKind::Binary(BinaryOp::Compare(relation), left, right) => {
                let operands =
                    self.in_any_order(expr, |machine| [machine.value(left), machine.value(right)]);
                let class = self.class(left.ty);
                turn = probe.and_then(|id| self.next_turn(id));
                if class == self.class(right.ty) {
                    let [a, b] = [0, 1].map(|at| {
                        self.concretised(operands[at], turn.map(|turn| turn.operands[at]), class)
                    });
                    let holds = self.compare(*relation, a, b, class);
                    self.compared_alike(holds, [left, right], [a, b])
                } else {
                    self.memory.terms.unknown(Sort::Bool)
                }
            }
            _ => {
                let value = self.value(expr);
                self.is_true(value, self.class(expr.ty))
            }
        };
        let Some(id) = probe else { return holds };
        let turn = turn.or_else(|| self.next_turn(id));
        self.decide(id, holds, turn)
    }

    /// Concretisation: a value that could not be modelled keeps the one that it had in the seed's
    /// run.
    fn concretised(&mut self, value: Term, seen: Option<u64>, class: ValueClass) -> Term {
        if !self.memory.terms.is_opaque(value) {
            return value;
        }
        match (seen, class) {
            (Some(bits), ValueClass::Float(width)) => {
                self.memory.terms.float(f64::from_bits(bits), width)
            }
            (Some(bits), ValueClass::Integer { width: ..=64, .. }) => {
                self.of_bits(bits.into(), class)
            }
            _ => value,
        }
    }

    /// The next outcome of a condition on the seed's path, if that is being followed. Where the
    /// seed's run ended, this one ends too.
    pub(super) fn next_turn(&mut self, id: ConditionId) -> Option<Turn> {
        let (first, is_dead) = (self.code.condition(id).first_goal, self.memory.is_dead());
        let outcomes = self.path.as_mut()?.get_mut(&first);
        let turn = if is_dead { None } else { outcomes.and_then(|outcomes| outcomes.pop_front()) };
        self.memory.assume(if turn.is_some() { TRUE } else { FALSE });
        turn
    }

    /// Keeps to the paths on which a condition goes as it did for the seed.
    pub(super) fn keep_to(&mut self, holds: Term) {
        if holds != FALSE && !self.memory.terms.is_opaque(holds) {
            self.memory.assume(holds);
        }
    }

    /// Takes the goals of a condition, and gives its value.
    fn decide(&mut self, id: ConditionId, holds: Term, turn: Option<Turn>) -> Term {
        let first = self.code.condition(id).first_goal;
        let outcomes = [self.memory.terms.not(holds), holds];
        for (goal, outcome) in (first..).zip(outcomes) {
            self.take(goal, outcome);
        }
        let Some(turn) = turn else { return holds };
        // No branch depends on a guide, so its outcome may change without leaving the seed's path.
        if self.code.goals[first as usize].role == Role::Guide {
            return holds;
        }
        let outcome = (turn.goal - first) as usize;
        self.keep_to(outcomes[outcome]);
        [FALSE, TRUE][outcome]
    }
}
