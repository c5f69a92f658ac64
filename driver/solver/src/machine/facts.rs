//! What is known of a function from its text alone.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{Expr, ExprKind, Loop, Node, Span, Stmt, UnaryOp, Variable};

/// The functions that can return twice.
const RESUMABLE: [&str; 4] = ["setjmp", "savectx", "vfork", "getcontext"];

pub struct Facts<'a> {
    /// The variables whose addresses are taken.
    pub addressed: BTreeSet<&'a Variable>,
    /// The labels that may be jumped to from further down.
    pub backward: BTreeSet<&'a str>,
    pub risks: BTreeMap<Span, u32>,
    /// The model has all that it does.
    pub is_transparent: bool,
}

/// What a loop may change.
#[derive(Default)]
pub struct Changes<'a> {
    pub variables: BTreeSet<&'a Variable>,
    /// Anything that a pointer can lead to.
    pub memory: bool,
}

fn variable(place: &Expr) -> Option<&Variable> {
    if let ExprKind::Variable(variable) = &place.bare().kind { Some(variable) } else { None }
}

impl<'a> Facts<'a> {
    pub fn of(code: &Code, function: &'a Function) -> Self {
        let risk = |goal: u32| {
            Some((
                Some(&code.goals[goal as usize]).filter(|goal| goal.is_risk())?.site.as_ref()?.span,
                goal,
            ))
        };
        let mut facts = Self {
            addressed: BTreeSet::new(),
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

impl<'a> Changes<'a> {
    /// Also gives the locals that the loop declares.
    pub fn of(repeat: &'a Loop) -> (Self, Vec<u32>) {
        use UnaryOp::{Decrement, Increment};
        let (mut changes, mut declared) = (Self::default(), Vec::new());
        let mut visit = |node| match node {
            Node::Stmt(Stmt::Declare { local, .. }) => declared.push(*local),
            Node::Stmt(_) => {}
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Assign(_, place, _)
                | ExprKind::Unary(Increment { .. } | Decrement { .. }, place) => {
                    changes.memory |= variable(place).is_none();
                    changes.variables.extend(variable(place));
                }
                ExprKind::Call(..) | ExprKind::VaArg(_) | ExprKind::Opaque(_) => {
                    changes.memory = true
                }
                _ => {}
            },
        };
        repeat
            .condition
            .iter()
            .chain(&repeat.step)
            .for_each(|condition| condition.walk(&mut visit));
        repeat.body.walk(&mut visit);
        (changes, declared)
    }
}
