//! The flag problem of search-based testing. A flag is a variable or a result that other conditions
//! have set to one of a few constants. Its own branch distance is flat, so it borrows theirs.
//!
//! That is done where all of them must go one way. Where any one would do, it is a goal itself.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Relation, Stmt, UnaryOp, Variable};

/// How many calls deep a flag is followed.
const DEEPEST_CALL: usize = 3;

/// The value that a flag is to have, or not to have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FlagValue {
    constant: i128,
    is_equal: bool,
}

struct SetterFinder<'a> {
    code: &'a Code,
    found: BTreeSet<u32>,
    /// The variables and results that have been followed, each with the name of its function.
    seen: BTreeSet<(&'a str, Option<&'a Variable>, FlagValue)>,
    depth: usize,
}

fn truth(is_true: bool) -> FlagValue {
    FlagValue { constant: 0, is_equal: !is_true }
}

/// The goals that give a flag the value that `goal` needs. `operand` is the expression of the goal's
/// condition, and `outcome` the side of it that the goal stands for.
pub fn setters<'a>(
    code: &'a Code,
    function: &'a Function,
    operand: &'a Expr,
    outcome: bool,
    goal: u32,
) -> Vec<u32> {
    let mut finder = SetterFinder { code, found: BTreeSet::new(), seen: BTreeSet::new(), depth: 0 };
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
                    FlagValue { constant, is_equal: (*relation == Relation::Equal) == outcome },
                );
            }
        }
        _ => finder.value(function, operand, truth(outcome)),
    }
    finder.found.into_iter().filter(|setter| *setter != goal).collect()
}

impl<'a> SetterFinder<'a> {
    /// Collects the goals that make `expr` have the wanted value.
    fn value(&mut self, function: &'a Function, expr: &'a Expr, wanted: FlagValue) {
        use BinaryOp::{And, BitAnd, BitOr, Or};
        let wants_true = (wanted.constant == 0) != wanted.is_equal;
        match &expr.kind {
            ExprKind::Cast(inner) => self.value(function, inner, wanted),
            ExprKind::Variable(variable @ Variable::Local(_)) => {
                self.sources(function, Some(variable), wanted)
            }
            ExprKind::Call(callee, _) if self.depth < DEEPEST_CALL => {
                if let ExprKind::Function(name) = &callee.bare().kind
                    && let Some(callee) = self.code.function(name)
                {
                    self.depth += 1;
                    self.sources(callee, None, wanted);
                    self.depth -= 1;
                }
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.given(function, then, Some((condition, true)), wanted);
                self.given(function, otherwise, Some((condition, false)), wanted);
            }
            _ if !(0..=1).contains(&wanted.constant) => {}
            ExprKind::Probed(id, _) => {
                _ = self.found.insert(self.code.condition(*id).first_goal + u32::from(wants_true))
            }
            ExprKind::Unary(UnaryOp::Not, inner) => self.value(function, inner, truth(!wants_true)),
            ExprKind::Binary(op @ (And | BitAnd | Or | BitOr), left, right)
                if matches!(op, And | BitAnd) == wants_true =>
            {
                self.value(function, left, wanted);
                self.value(function, right, wanted);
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
        wanted: FlagValue,
    ) {
        match (&value.kind, under) {
            (ExprKind::Int(value), Some((condition, outcome)))
                if (*value == wanted.constant) != wanted.is_equal =>
            {
                self.value(function, condition, truth(!outcome))
            }
            _ => self.value(function, value, wanted),
        }
    }

    /// Follows all that a variable is set to or, without a variable, all that the function returns.
    fn sources(
        &mut self,
        function: &'a Function,
        variable: Option<&'a Variable>,
        wanted: FlagValue,
    ) {
        if self.seen.insert((function.name(), variable, wanted)) {
            let mut values = Vec::new();
            settings(&function.body, variable, None, &mut values);
            for (value, under) in values {
                self.given(function, value, under, wanted);
            }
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
                && matches!(&place.bare().kind, ExprKind::Variable(assigned) if Some(assigned) == variable)
                && matches!(op, None | Some(BinaryOp::BitAnd | BinaryOp::BitOr))
            {
                found.push((value, under));
            }
        }),
        Stmt::Block(statements) => {
            for inner in statements { settings(inner, variable, under, found); }
        }
        Stmt::If { condition, then, otherwise } => {
            settings(then, variable, Some((condition, true)), found);
            if let Some(otherwise) = otherwise { settings(otherwise, variable, Some((condition, false)), found); }
        }
        Stmt::Loop(repeat) => settings(&repeat.body, variable, None, found),
        Stmt::Switch { body, .. } => settings(body, variable, None, found),
        _ => {}
    }
}
