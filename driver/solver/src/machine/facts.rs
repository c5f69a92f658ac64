//! Syntactic analyses for the interpreter: which variables escape, which jumps go backward, and what a
//! loop may modify.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{Expr, ExprKind, Loop, Node, Span, Stmt, UnaryOp, Variable};

/// The functions that can return twice.
const RESUMABLE: [&str; 4] = ["setjmp", "savectx", "vfork", "getcontext"];

pub struct SyntaxFacts<'a> {
    /// The variables whose addresses are taken.
    pub addressed: BTreeSet<&'a Variable>,
    /// The labels that may be jumped to from further down.
    pub backward: BTreeSet<&'a str>,
    /// The goals that steer toward run-time errors, by their expressions.
    pub risks: BTreeMap<Span, u32>,
    /// The syntax tree shows all that the function does.
    pub is_transparent: bool,
}

/// What a loop may change.
#[derive(Default)]
pub struct LoopEffects<'a> {
    pub variables: BTreeSet<&'a Variable>,
    /// The loop may change anything that a pointer can lead to.
    pub memory: bool,
    /// The locals that the loop declares.
    pub declared: Vec<u32>,
}

fn variable(place: &Expr) -> Option<&Variable> {
    if let ExprKind::Variable(variable) = &place.bare().kind { Some(variable) } else { None }
}

impl<'a> SyntaxFacts<'a> {
    pub fn of(code: &Code, function: &'a Function) -> Self {
        let risk = |number: u32| {
            let goal = &code.goals[number as usize];
            if goal.is_risk() { Some((goal.site.as_ref()?.span, number)) } else { None }
        };
        let mut facts = Self {
            addressed: function.bindings.keys().collect(),
            backward: BTreeSet::new(),
            risks: function.goals.clone().filter_map(risk).collect(),
            is_transparent: !function.has_hidden_code,
        };
        let mut labels = BTreeSet::new();
        function.body.walk(&mut |node| match node {
            // Two labels have one name if they are local to the expansions of a macro.
            Node::Stmt(Stmt::Label(name)) => facts.is_transparent &= labels.insert(name.as_str()),
            Node::Stmt(Stmt::Goto { label: Some(name), .. }) => {
                facts.backward.extend(labels.get(name.as_str()))
            }
            Node::Stmt(Stmt::Goto { label: None, .. }) => facts.is_transparent = false,
            Node::Expr(Expr { kind: ExprKind::Unary(UnaryOp::AddressOf, place), .. }) => {
                facts.addressed.extend(variable(place));
            }
            Node::Expr(Expr { kind: ExprKind::Function(name), .. }) => {
                facts.is_transparent &= !RESUMABLE.iter().any(|suffix| name.ends_with(suffix));
            }
            _ => {}
        });
        facts
    }
}

impl<'a> LoopEffects<'a> {
    pub fn of(repeat: &'a Loop) -> Self {
        use UnaryOp::{Decrement, Increment};
        let mut changes = Self::default();
        let mut visit = |node| match node {
            Node::Stmt(Stmt::Declare { local, .. }) => changes.declared.push(*local),
            Node::Stmt(_) => {}
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Assign(_, place, _)
                | ExprKind::Unary(Increment { .. } | Decrement { .. }, place) => {
                    changes.memory |= variable(place).is_none();
                    changes.variables.extend(variable(place));
                }
                ExprKind::Call(..)
                | ExprKind::VaArg(_)
                | ExprKind::Opaque(_)
                | ExprKind::Passage(_) => changes.memory = true,
                _ => {}
            },
        };
        for expr in repeat.condition.iter().chain(&repeat.step) {
            expr.walk(&mut visit);
        }
        repeat.body.walk(&mut visit);
        changes
    }
}
