//! The control-flow graph of a function's conditions, and the control dependence that follows from
//! its post-dominator tree (Ferrante, Ottenstein and Warren). The search's approach level counts
//! these dependences.

mod dead;
mod members;
mod stretches;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef, Reversed};

use evocov_model::code::{Code, ConditionId, Role};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Loop, Stmt, UnaryOp};

pub use dead::{DeadCode, dead_code};
pub use members::UsedMembers;
pub use stretches::{Next, Stretch, Stretches, Work};
pub use values::{Holder, HolderKeys, ValueFlow, Wish};

/// Fills in every goal's controllers, and marks as dead the goals that control cannot reach.
pub(crate) fn find_control_dependences(code: &mut Code) {
    for function in 0..code.functions.len() {
        let entry_goal = code.functions[function].goals.start;
        let mut found = Flow::of(code, function, false).controllers();
        for number in code.functions[function].goals.clone().skip(1) {
            let goal = &mut code.goals[number as usize];
            match goal.condition.and_then(|id| found.get_mut(&id)) {
                Some(controllers) if controllers.is_empty() => goal.controllers = vec![entry_goal],
                Some(controllers) => goal.controllers = controllers.clone(),
                None if goal.condition.is_some() => goal.role = Role::Dead,
                None => {}
            }
        }
    }
}

/// Nodes are conditions or plain junctions; an edge out of a condition carries its goal.
struct Flow<'a> {
    code: &'a Code,
    graph: DiGraph<Option<ConditionId>, Option<u32>>,
    entry: NodeIndex,
    exit: NodeIndex,
    /// Where control is. After a jump it is a fresh node that nothing reaches.
    here: NodeIndex,
    labels: BTreeMap<&'a str, NodeIndex>,
    computed_gotos: Vec<NodeIndex>,
    breaks: Vec<NodeIndex>,
    continues: Vec<NodeIndex>,
    switches: Vec<Switch>,
    untaken: Vec<dead::Untaken>,
    /// The junctions whose work ends in a call that never returns.
    traps: Vec<NodeIndex>,
    /// What is done at each junction, if that is wanted. A comparison that is probed only to guide
    /// the search is then no branch.
    work: Option<BTreeMap<NodeIndex, Vec<Work<'a>>>>,
}

struct Switch {
    node: NodeIndex,
    /// The goals of the labels not met yet. A switch on a constant has no goals.
    labels: Range<u32>,
    default: Option<u32>,
    has_default: bool,
}

impl<'a> Flow<'a> {
    fn of(code: &'a Code, function: usize, keeps_work: bool) -> Self {
        let mut graph = DiGraph::new();
        let (entry, exit) = (graph.add_node(None), graph.add_node(None));
        let mut flow = Flow {
            code,
            graph,
            entry,
            exit,
            here: entry,
            labels: BTreeMap::new(),
            computed_gotos: Vec::new(),
            breaks: Vec::new(),
            continues: Vec::new(),
            switches: Vec::new(),
            untaken: Vec::new(),
            traps: Vec::new(),
            work: keeps_work.then(BTreeMap::new),
        };
        flow.statement(&code.functions[function].body);
        flow.jump(exit);
        for from in &flow.computed_gotos {
            for to in flow.labels.values() {
                flow.graph.add_edge(*from, *to, None);
            }
        }
        flow
    }

    fn junction(&mut self) -> NodeIndex {
        self.graph.add_node(None)
    }

    fn fall_into(&mut self, node: NodeIndex) {
        self.graph.add_edge(self.here, node, None);
        self.here = node;
    }

    fn jump(&mut self, node: NodeIndex) {
        self.fall_into(node);
        self.here = self.junction();
    }

    fn label(&mut self, name: &'a str) -> NodeIndex {
        *self.labels.entry(name).or_insert_with(|| self.graph.add_node(None))
    }

    fn note(&mut self, work: Work<'a>) {
        if let Some(all) = &mut self.work {
            all.entry(self.here).or_default().push(work);
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Break => self.note(Work::Jump("break", statement)),
            Stmt::Continue => self.note(Work::Jump("continue", statement)),
            Stmt::Goto { .. } => self.note(Work::Jump("goto", statement)),
            Stmt::Return(None) => self.note(Work::Jump("return", statement)),
            _ => {}
        }
        match statement {
            Stmt::Expr(value) => self.value(value),
            Stmt::Declare { local, value: Some(value), .. } => {
                self.value(value);
                self.note(Work::Initialise(*local, value));
            }
            Stmt::Declare { .. } | Stmt::Opaque => {}
            Stmt::Block(statements) => {
                for inner in statements {
                    self.statement(inner);
                }
            }
            Stmt::If { condition, then, otherwise } => self.either(
                condition,
                |flow| flow.statement(then),
                |flow| {
                    if let Some(otherwise) = otherwise {
                        flow.statement(otherwise);
                    }
                },
            ),
            Stmt::Loop(repeat) => self.repeat(repeat),
            Stmt::Switch { value, body } => self.switch(value, body),
            Stmt::Case(case) => {
                let target = self.junction();
                self.fall_into(target);
                if let Some(switch) = self.switches.last_mut() {
                    switch.has_default |= case.is_none();
                    let goal = if case.is_some() { switch.labels.next() } else { switch.default };
                    self.graph.add_edge(switch.node, target, goal);
                }
            }
            Stmt::Label(name) => {
                let target = self.label(name);
                self.fall_into(target);
            }
            Stmt::Goto { label: Some(name), .. } => {
                let target = self.label(name);
                self.jump(target);
            }
            Stmt::Goto { label: None, .. } => {
                self.computed_gotos.push(self.here);
                self.here = self.junction();
            }
            Stmt::Break => self.jump(self.breaks.last().copied().unwrap_or(self.exit)),
            Stmt::Continue => self.jump(self.continues.last().copied().unwrap_or(self.exit)),
            Stmt::Return(value) => {
                if let Some(value) = value {
                    self.value(value);
                }
                self.jump(self.exit);
            }
        }
    }

    fn repeat(&mut self, repeat: &'a Loop) {
        let [test, body, step, after] = [(); 4].map(|()| self.junction());
        self.jump(if repeat.tests_first { test } else { body });
        self.here = test;
        match &repeat.condition {
            Some(Expr { kind: ExprKind::Int(1..), .. }) | None => self.jump(body),
            Some(condition) => self.branch(condition, body, after),
        }
        self.here = body;
        self.breaks.push(after);
        self.continues.push(step);
        self.statement(&repeat.body);
        self.breaks.pop();
        self.continues.pop();
        self.fall_into(step);
        if let Some(step) = &repeat.step {
            self.value(step);
        }
        self.jump(test);
        self.here = after;
    }

    fn switch(&mut self, value: &'a Expr, body: &'a Stmt) {
        let (condition, operand) = match &value.kind {
            ExprKind::Probed(id, operand) => (Some(*id), &**operand),
            _ => (None, value),
        };
        self.value(operand);
        let (node, after) = (self.graph.add_node(condition), self.junction());
        self.jump(node);
        let mut labels = condition.map_or(0..0, |id| self.code.condition(id).goals());
        let default = labels.next_back();
        self.switches.push(Switch { node, labels, default, has_default: false });
        self.breaks.push(after);
        self.statement(body);
        self.breaks.pop();
        if self.switches.pop().is_some_and(|switch| !switch.has_default) {
            self.graph.add_edge(node, after, default);
        }
        self.fall_into(after);
    }

    fn either(&mut self, on: &'a Expr, then: impl FnOnce(&mut Self), or: impl FnOnce(&mut Self)) {
        let [yes, no, after] = [(); 3].map(|()| self.junction());
        self.branch(on, yes, no);
        self.here = yes;
        then(self);
        self.jump(after);
        self.here = no;
        or(self);
        self.fall_into(after);
    }

    /// Evaluates `condition` and leaves for `yes` or `no`.
    fn branch(&mut self, condition: &'a Expr, yes: NodeIndex, no: NodeIndex) {
        match &condition.kind {
            ExprKind::Int(value) => {
                let (taken, to) = if *value == 0 { (no, yes) } else { (yes, no) };
                self.untaken.push(dead::Untaken {
                    constant: condition.span,
                    from: self.here,
                    to,
                    taken,
                });
                self.jump(taken);
            }
            ExprKind::Unary(UnaryOp::Not, inner) => self.branch(inner, no, yes),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let middle = self.junction();
                match op {
                    BinaryOp::And => self.branch(left, middle, no),
                    _ => self.branch(left, yes, middle),
                }
                self.here = middle;
                self.branch(right, yes, no);
            }
            ExprKind::Probed(id, operand) => {
                self.value(operand);
                let node = self.graph.add_node(Some(*id));
                self.jump(node);
                let first = self.code.condition(*id).first_goal;
                self.graph.add_edge(node, no, Some(first));
                self.graph.add_edge(node, yes, Some(first + 1));
            }
            _ => {
                self.value(condition);
                self.graph.add_edge(self.here, yes, None);
                self.jump(no);
            }
        }
    }

    fn value(&mut self, expr: &'a Expr) {
        let is_guide =
            |id| self.code.goals[self.code.condition(id).first_goal as usize].role == Role::Guide;
        match &expr.kind {
            ExprKind::Probed(id, operand) if self.work.is_some() && is_guide(*id) => {
                self.value(operand)
            }
            ExprKind::Probed(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                self.either(expr, |_| {}, |_| {});
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.either(condition, |flow| flow.value(then), |flow| flow.value(otherwise));
            }
            ExprKind::OrElse(first, second) => {
                self.either(first, |_| {}, |flow| flow.value(second))
            }
            ExprKind::Block(block) => self.statement(block),
            _ => {
                for operand in expr.operands() {
                    self.value(operand);
                }
            }
        }
        self.note(Work::Evaluate(expr));
        if let ExprKind::Call(callee, _) = &expr.kind
            && let ExprKind::Function(name) = &callee.bare().kind
            && self.code.declared.get(name).is_some_and(|callee| callee.never_returns)
        {
            self.traps.push(self.here);
            self.jump(self.exit);
        }
    }

    /// For each reachable condition, the goals that it is control dependent on.
    fn controllers(mut self) -> HashMap<ConditionId, Vec<u32>> {
        let mut reachable = Vec::new();
        let mut forward = Dfs::new(&self.graph, self.entry);
        while let Some(node) = forward.next(&self.graph) {
            reachable.push(node);
        }
        // Post-dominance needs a way out of endless loops.
        let mut backward = Dfs::new(Reversed(&self.graph), self.exit);
        for node in &reachable {
            while backward.next(Reversed(&self.graph)).is_some() {}
            if !backward.discovered.contains(node.index()) {
                self.graph.add_edge(*node, self.exit, None);
                backward.move_to(*node);
            }
        }
        let after = dominators::simple_fast(Reversed(&self.graph), self.exit);
        let mut found: HashMap<_, Vec<u32>> =
            reachable.iter().filter_map(|node| Some((self.graph[*node]?, Vec::new()))).collect();
        for edge in reachable.iter().flat_map(|node| self.graph.edges(*node)) {
            let Some(goal) = *edge.weight() else { continue };
            let stop = after.immediate_dominator(edge.source());
            let chain = after.dominators(edge.target()).into_iter().flatten();
            for node in chain.take_while(|node| Some(*node) != stop) {
                // A loop's condition also depends on later ones, but is first reached without them.
                if let Some(id) = self.graph[node]
                    && node > edge.source()
                {
                    found.entry(id).or_default().push(goal);
                }
            }
        }
        for goals in found.values_mut() {
            goals.sort_unstable();
        }
        found
    }
}
