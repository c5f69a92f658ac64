//! A flag is a variable or a result that other conditions have set to one of a few constants. Its
//! own distance says nothing, so it borrows theirs.
//!
//! That is done where all of them must go one way. Where any one would do, it is a goal itself.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Relation, Stmt, UnaryOp, Variable};

use super::outcome;

const DEEPEST_CALL: usize = 3;

/// The value that a flag is to have, or not to have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Wish {
    constant: i128,
    is_equal: bool,
}

struct Finder<'a> {
    code: &'a Code,
    found: BTreeSet<u32>,
    /// Variables and results, by the name of their function.
    seen: BTreeSet<(&'a str, Option<&'a Variable>, Wish)>,
    depth: usize,
}

fn truth(is_true: bool) -> Wish {
    Wish { constant: 0, is_equal: !is_true }
}

/// `operand` is that of the condition of `goal`.
pub fn makers<'a>(
    code: &'a Code,
    function: &'a Function,
    operand: &'a Expr,
    goal: u32,
) -> Vec<u32> {
    let Some(outcome) = outcome(code, goal) else { return Vec::new() };
    let mut finder = Finder { code, found: BTreeSet::new(), seen: BTreeSet::new(), depth: 0 };
    match &operand.kind {
        ExprKind::Binary(
            BinaryOp::Compare(relation @ (Relation::Equal | Relation::NotEqual)),
            flag,
            constant,
        ) => {
            if let ExprKind::Int(constant) = constant.kind {
                finder.value(
                    function,
                    flag,
                    Wish { constant, is_equal: (*relation == Relation::Equal) == outcome },
                );
            }
        }
        _ => finder.value(function, operand, truth(outcome)),
    }
    finder.found.into_iter().filter(|it| *it != goal).collect()
}

impl<'a> Finder<'a> {
    fn value(&mut self, function: &'a Function, expr: &'a Expr, wish: Wish) {
        use BinaryOp::{And, BitAnd, BitOr, Or};
        let wants_true = (wish.constant == 0) != wish.is_equal;
        match &expr.kind {
            ExprKind::Cast(inner) => self.value(function, inner, wish),
            ExprKind::Variable(variable @ Variable::Local(_)) => {
                self.sources(function, Some(variable), wish)
            }
            ExprKind::Call(callee, _) if self.depth < DEEPEST_CALL => {
                if let ExprKind::Function(name) = &callee.bare().kind
                    && let Some(callee) = self.code.function(name)
                {
                    self.depth += 1;
                    self.sources(callee, None, wish);
                    self.depth -= 1;
                }
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.given(function, then, Some((condition, true)), wish);
                self.given(function, otherwise, Some((condition, false)), wish);
            }
            _ if !(0..=1).contains(&wish.constant) => {}
            ExprKind::Probed(id, _) => {
                _ = self.found.insert(self.code.condition(*id).first_goal + u32::from(wants_true))
            }
            ExprKind::Unary(UnaryOp::Not, inner) => self.value(function, inner, truth(!wants_true)),
            ExprKind::Binary(op @ (And | BitAnd | Or | BitOr), left, right)
                if matches!(op, And | BitAnd) == wants_true =>
            {
                [left, right].into_iter().for_each(|it| self.value(function, it, wish));
            }
            _ => {}
        }
    }

    /// The flag gets `value` if the condition has this outcome.
    fn given(
        &mut self,
        function: &'a Function,
        value: &'a Expr,
        under: Option<(&'a Expr, bool)>,
        wish: Wish,
    ) {
        match (&value.kind, under) {
            (ExprKind::Int(value), Some((condition, outcome)))
                if (*value == wish.constant) != wish.is_equal =>
            {
                self.value(function, condition, truth(!outcome))
            }
            _ => self.value(function, value, wish),
        }
    }

    /// All that a variable is set to; without one, all that the function returns.
    fn sources(&mut self, function: &'a Function, variable: Option<&'a Variable>, wish: Wish) {
        if self.seen.insert((function.name(), variable, wish)) {
            let mut values = Vec::new();
            settings(&function.body, variable, None, &mut values);
            values.into_iter().for_each(|(value, under)| self.given(function, value, under, wish));
        }
    }
}

/// A value, with the innermost `if` that it is set under and the side of it.
type Setting<'a> = (&'a Expr, Option<(&'a Expr, bool)>);

fn settings<'a>(
    statement: &'a Stmt,
    variable: Option<&Variable>,
    under: Option<(&'a Expr, bool)>,
    found: &mut Vec<Setting<'a>>,
) {
    match statement {
        Stmt::Return(Some(value)) if variable.is_none() => found.push((value, under)),
        Stmt::Declare { local, value: Some(value), .. }
            if variable == Some(&Variable::Local(*local)) =>
        {
            found.push((value, None))
        }
        Stmt::Expr(_) => statement.walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Assign(op, place, value), .. }) = node
                && matches!(&place.bare().kind, ExprKind::Variable(it) if Some(it) == variable)
                && matches!(op, None | Some(BinaryOp::BitAnd | BinaryOp::BitOr))
            {
                found.push((value, under));
            }
        }),
        Stmt::Block(statements) => {
            statements.iter().for_each(|it| settings(it, variable, under, found))
        }
        Stmt::If { condition, then, otherwise } => {
            settings(then, variable, Some((condition, true)), found);
            otherwise.iter().for_each(|it| settings(it, variable, Some((condition, false)), found));
        }
        Stmt::Loop(repeat) => settings(&repeat.body, variable, None, found),
        Stmt::Switch { body, .. } => settings(body, variable, None, found),
        _ => {}
    }
}
