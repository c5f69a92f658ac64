//! Irrelevant input variable removal: a flow-insensitive taint analysis finds the parameters that
//! cannot flow into each condition, so that the search need not vary them.

use std::collections::BTreeMap;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{Expr, ExprKind, Stmt, UnaryOp, Variable};

/// Each set of parameters has a bit for each. Those from the 64th on always count as relevant.
#[derive(Default)]
struct Taints {
    variables: BTreeMap<Variable, u64>,
    /// What may have gone into anything but a plain local.
    memory: u64,
    conditions: BTreeMap<u32, u64>,
    /// What decides the jumps in the function, and so how often anything is done.
    jumps: u64,
    has_grown: bool,
}

/// For each condition, a bit for each parameter that cannot change its value.
pub fn irrelevant_parameters(code: &Code, function: &Function) -> BTreeMap<u32, u64> {
    let mut taints = Taints { has_grown: true, ..Taints::default() };
    for (ty, number) in code.signature(&function.declaration).parameters.iter().zip(0..64) {
        taints.variables.insert(Variable::Parameter(number), 1 << number);
        taints.memory |= u64::from(code.types.pointee(*ty).is_some()) << number;
    }
    while std::mem::take(&mut taints.has_grown) {
        let before = (taints.memory, taints.jumps);
        taints.statement(&function.body, 0, None);
        taints.has_grown |= before != (taints.memory, taints.jumps);
    }
    taints.conditions.into_iter().map(|(id, sources)| (id, !sources)).collect()
}

impl Taints {
    /// `control` has the parameters that decide whether the statement runs. `in_loop` has those that
    /// decide it within the innermost loop.
    fn statement(&mut self, statement: &Stmt, control: u64, in_loop: Option<u64>) {
        match statement {
            Stmt::Expr(value) | Stmt::Return(Some(value)) => _ = self.value(value, control),
            Stmt::Declare { local, value: Some(value), .. } => {
                let sources = self.value(value, control);
                self.store(Variable::Local(*local), sources);
            }
            Stmt::Block(statements) => {
                for inner in statements {
                    self.statement(inner, control, in_loop);
                }
            }
            Stmt::If { condition, then, otherwise } => {
                let own = self.value(condition, control);
                for branch in [&**then].into_iter().chain(otherwise.as_deref()) {
                    self.statement(branch, control | own, in_loop.map(|outer| outer | own));
                }
            }
            Stmt::Switch { value, body } => {
                let own = self.value(value, control);
                self.statement(body, control | own, in_loop.map(|outer| outer | own));
            }
            Stmt::Loop(repeat) => {
                let own = repeat.condition.as_ref().map_or(0, |test| self.value(test, control));
                let control = control | own | self.jumps;
                for repeated in repeat.condition.iter().chain(&repeat.step) {
                    self.value(repeated, control);
                }
                self.statement(&repeat.body, control, Some(0));
            }
            Stmt::Break | Stmt::Continue => self.jumps |= in_loop.unwrap_or(0),
            Stmt::Goto { .. } | Stmt::Opaque => {
                // A jump may skip or repeat any assignment, and assembly may change anything.
                let all = if matches!(statement, Stmt::Opaque) { u64::MAX } else { control };
                for variable in Vec::from_iter(self.variables.keys().cloned()) {
                    self.store(variable, all);
                }
                self.memory |= all;
            }
            _ => {}
        }
    }

    fn store(&mut self, variable: Variable, sources: u64) {
        let known = self.variables.entry(variable).or_default();
        self.has_grown |= sources & !*known != 0;
        *known |= sources;
    }

    fn write(&mut self, place: &Expr, sources: u64) {
        match &place.bare().kind {
            ExprKind::Variable(variable @ (Variable::Local(_) | Variable::Parameter(_))) => {
                self.store(variable.clone(), sources)
            }
            _ => self.memory |= sources,
        }
    }

    /// The parameters that may flow into an expression.
    fn value(&mut self, expr: &Expr, control: u64) -> u64 {
        use UnaryOp::{AddressOf, Decrement, Dereference, Increment};
        // An earlier operand may decide whether a later one is evaluated.
        let sources = expr
            .operands()
            .into_iter()
            .fold(0, |all, operand| all | self.value(operand, control | all));
        match &expr.kind {
            ExprKind::Variable(Variable::Global(_) | Variable::Field(_)) => return self.memory,
            ExprKind::Variable(variable) => {
                return self.variables.get(variable).copied().unwrap_or(0);
            }
            ExprKind::Probed(id, _) => _ = self.conditions.insert(id.0, sources),
            ExprKind::Assign(_, place, _)
            | ExprKind::Unary(Increment { .. } | Decrement { .. }, place) => {
                self.write(place, sources | control)
            }
            ExprKind::Unary(AddressOf, place) => {
                self.memory |= sources;
                self.write(place, self.memory);
            }
            ExprKind::Call(..) | ExprKind::List(_) | ExprKind::Opaque(_) => {
                self.memory |= sources | control;
                return self.memory;
            }
            ExprKind::Block(block) => {
                self.statement(block, control, None);
                return u64::MAX;
            }
            ExprKind::Unary(Dereference, _)
            | ExprKind::Index(..)
            | ExprKind::Member(..)
            | ExprKind::VaArg(_) => {
                return sources | self.memory;
            }
            _ => {}
        }
        sources
    }
}
