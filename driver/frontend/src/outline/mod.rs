//! Makes a function's outline for the reports: its control-flow graph and its conditions, in the
//! source's own words and places.

mod offsets;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use evocov_analysis::flow::{Next, Stretch, Stretches, Work};
use evocov_analysis::names;
use evocov_model::code::{Code, ConditionId, Function, Outcomes, Role};
use evocov_model::outline::{Block, Continuation, Edge, Mark, Outline};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Span, Stmt, Variable};

use crate::preprocessed::Preprocessed;
use crate::stopping::ReturningFunctions;
use crate::wording::{Originals, Wording, shortened};

pub use offsets::WorkOffsets;

/// A block shows this many of its statements, and counts the others.
const SHOWN_STATEMENTS: usize = 3;

struct Outliner<'a, 'text> {
    code: &'a Code,
    function: &'a Function,
    source: &'a Preprocessed,
    wording: &'a Wording<'text>,
    /// The spans of the expressions that are whole statements, each with the keyword that comes
    /// before it.
    statements: BTreeMap<Span, &'static str>,
    offsets: WorkOffsets<'a>,
    /// The offsets of labels, each by that of the first work that follows it.
    labels: HashMap<u32, u32>,
    /// For each variable, the functions whose results it is given.
    fed_by: BTreeMap<Variable, BTreeSet<&'a str>>,
}

pub fn all(code: &Code, source: &Preprocessed, functions: &[usize]) -> Vec<Outline> {
    let returning = ReturningFunctions::of(code);
    let originals = Originals::new(source);
    let wording = Wording::new(source, &originals);
    functions.iter().map(|number| outline(code, source, &wording, &returning, *number)).collect()
}

fn outline(
    code: &Code,
    source: &Preprocessed,
    wording: &Wording,
    returning: &ReturningFunctions,
    number: usize,
) -> Outline {
    let function = &code.functions[number];
    let stretches = Stretches::of(code, number);
    let mut outliner = Outliner {
        code,
        function,
        source,
        wording,
        statements: BTreeMap::new(),
        offsets: WorkOffsets::new(function, source),
        labels: HashMap::new(),
        fed_by: BTreeMap::new(),
    };
    function.body.walk(&mut |node| outliner.visit(node));
    outliner.find_labels(&stretches);

    let mut marks = Vec::new();
    let mut mark_numbers = HashMap::new();
    for expr in function.body.expressions() {
        if let ExprKind::Probed(id, operand) = &expr.kind
            && code.goals[code.condition(*id).first_goal as usize].role == Role::Branch
        {
            mark_numbers.insert(*id, marks.len());
            marks.push(outliner.mark(*id, operand));
        }
    }
    let mut blocks = Vec::from_iter(stretches.blocks.iter().map(|work| outliner.block(work)));
    link_blocks(&mut blocks, code, &stretches, &mark_numbers);
    if let Some(entry) = blocks.first_mut()
        && !entry.lines.contains(&function.location.line)
    {
        entry.lines.insert(0, function.location.line);
    }
    let continuations = stretches.after.iter();
    let continuations = continuations
        .map(|(goal, stretch)| (*goal, outliner.continuation(&stretches, stretch, returning)));
    Outline {
        last_line: source.last_line(function),
        blocks: without_idle(blocks),
        marks,
        continuations: continuations.collect(),
    }
}

/// Gives each block the goals that lead to it, its edges, and the condition that it ends in.
fn link_blocks(
    blocks: &mut [Block],
    code: &Code,
    stretches: &Stretches,
    mark_numbers: &HashMap<ConditionId, usize>,
) {
    let edge_of = |goal| {
        let to = stretches.after.get(&goal)?.blocks.first().copied();
        Some(Edge { goal: Some(goal), to })
    };
    for (goal, stretch) in &stretches.after {
        for (at, block) in stretch.blocks.iter().enumerate() {
            let block = &mut blocks[*block];
            block.entered_by.push(*goal);
            let following = stretch.blocks.get(at + 1).copied().or(stretch.repeats);
            block.edges = match (following, stretch.next) {
                (Some(_), _) | (None, Next::End) => vec![Edge { goal: None, to: following }],
                (None, Next::Unknown) => Vec::new(),
                (None, Next::Condition(id)) => {
                    block.mark = mark_numbers.get(&id).copied();
                    code.condition(id).goals().filter_map(edge_of).collect()
                }
            };
        }
    }
}

impl<'a> Outliner<'a, '_> {
    fn visit(&mut self, node: Node<'a>) {
        match node {
            Node::Stmt(Stmt::Expr(expr)) => _ = self.statements.insert(expr.span, ""),
            Node::Stmt(Stmt::Return(Some(expr))) => {
                _ = self.statements.insert(expr.span, "return ")
            }
            Node::Stmt(Stmt::Loop(repeat)) => {
                self.statements.extend(repeat.step.iter().map(|step| (step.span, "")))
            }
            Node::Stmt(Stmt::Declare { local, value: Some(value), .. }) => {
                let callees = self.callees(value);
                self.fed_by.entry(Variable::Local(*local)).or_default().extend(callees);
            }
            Node::Expr(Expr { kind: ExprKind::Assign(_, place, value), .. }) => {
                let callees = self.callees(value);
                if let Some(variable) = variable(place) {
                    self.fed_by.entry(variable.clone()).or_default().extend(callees);
                }
            }
            _ => {}
        }
    }

    /// The project's functions that an expression calls.
    fn callees(&self, expr: &'a Expr) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::new();
        expr.walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Call(callee, _), .. }) = node
                && let ExprKind::Function(name) = &callee.bare().kind
                && self.code.declaration(name).is_some_and(|callee| !callee.is_system)
                && !names::is_reserved(name)
            {
                names.insert(name.as_str());
            }
        });
        names
    }

    fn mark(&self, id: ConditionId, operand: &'a Expr) -> Mark {
        let condition = self.code.condition(id);
        let mut callees = self.callees(operand);
        operand.walk(&mut |node| {
            if let Node::Expr(expr) = node
                && let Some(functions) =
                    variable(expr).and_then(|variable| self.fed_by.get(variable))
            {
                callees.extend(functions);
            }
        });
        let is_switch = matches!(condition.outcomes, Outcomes::Switch(_));
        let outcomes = match &condition.outcomes {
            Outcomes::Boolean => vec!["false".to_owned(), "true".to_owned()],
            Outcomes::Switch(labels) => labels
                .iter()
                .map(|label| label.text.clone())
                .chain(["default".to_owned()])
                .collect(),
        };
        let operands = match &operand.kind {
            ExprKind::Binary(BinaryOp::Compare(_) | BinaryOp::BitAnd, left, right)
                if !is_switch =>
            {
                let words = |side: &Expr| self.wording.brief(side.span).replace("(void*)0", "NULL");
                vec![words(left), words(right)]
            }
            _ => vec![shortened(condition.text.clone())],
        };
        Mark {
            text: condition.text.clone(),
            location: condition.location.clone(),
            extent: self.wording.extent(operand.span),
            first_goal: condition.first_goal,
            outcomes,
            is_switch,
            operands,
            callees: callees.into_iter().map(str::to_owned).collect(),
        }
    }

    /// Describes what follows a goal: the next condition, and the lines that are reached only if a
    /// call before them returns.
    fn continuation(
        &self,
        stretches: &Stretches,
        stretch: &Stretch,
        returning: &ReturningFunctions,
    ) -> Continuation {
        let mut early = BTreeSet::from([self.function.location.line]);
        let mut late = BTreeSet::new();
        let mut may_have_stopped = false;
        for work in stretches.work(stretch) {
            let lines = if may_have_stopped { &mut late } else { &mut early };
            lines.extend(self.lines(&work));
            may_have_stopped |= matches!(work, Work::Evaluate(expr) if returning.may_stop(expr));
        }
        let next = match stretch.next {
            Next::Condition(id) => Some(self.code.condition(id).goals()),
            Next::End | Next::Unknown => None,
        };
        Continuation { next, late_lines: &late - &early }
    }

    /// As for gcov, the first of several labels in a row is a line of the code that they lead to.
    fn find_labels(&mut self, stretches: &Stretches) {
        let offsets = stretches.blocks.iter().flatten().filter_map(|work| self.offsets.of(work));
        let offsets = BTreeSet::from_iter(offsets);
        let start = self.function.body_span.start;
        let tokens = self.source.tokens(self.function.body_span);
        for (at, three) in tokens.windows(3).enumerate() {
            let [before, word, after] = [three[0].text, three[1].text, three[2].text];
            let is_scope = tokens.get(at + 3).is_some_and(|token| token.text == b":");
            let is_named = matches!(before, b";" | b"{" | b"}")
                && three[1].is_identifier()
                && after == b":"
                && !is_scope;
            let label = start + three[1].offset;
            if (word == b"case" || is_named)
                && let Some(&next) = offsets.range(label..).next()
                && !self.source.slice(label, next).contains(&b'}')
            {
                self.labels.entry(next).or_insert(label);
            }
        }
    }

    /// The line of a piece of work and that of its label, if they are in the function's file.
    fn lines(&self, work: &Work) -> impl Iterator<Item = u32> {
        let own = self.offsets.of(work);
        let offsets = own.into_iter().chain(own.and_then(|own| self.labels.get(&own).copied()));
        let locations = offsets.map(|offset| self.source.location(offset));
        locations
            .filter(|location| location.file == self.function.location.file)
            .map(|location| location.line)
    }

    fn block(&self, work: &[Work]) -> Block {
        let mut block = Block::default();
        let mut seen = HashSet::new();
        for work in work {
            let is_statement = match work {
                Work::Evaluate(expr) => {
                    self.statements.contains_key(&expr.span)
                        && seen.insert((expr.span.start, expr.span.end))
                }
                Work::Initialise(..) | Work::Jump(..) => true,
            };
            block.lines.extend(self.lines(work));
            if is_statement && block.statements.len() < SHOWN_STATEMENTS {
                block.statements.push(self.words(work));
                block.statements.dedup();
            } else {
                block.further_statements += usize::from(is_statement);
            }
        }
        block.lines.sort_unstable();
        block.lines.dedup();
        block
    }

    fn words(&self, work: &Work) -> String {
        match work {
            Work::Evaluate(expr) => {
                [self.statements[&expr.span], &self.wording.brief(expr.span)].concat()
            }
            Work::Initialise(_, value) => {
                let line = self.wording.line(value.span.start);
                let first = line.split(';').next().unwrap_or_default();
                shortened(first.trim_start_matches("for (").to_owned())
            }
            Work::Jump(_, Stmt::Goto { label: Some(label), .. }) => format!("goto {label}"),
            Work::Jump(keyword, _) => (*keyword).to_owned(),
        }
    }
}

fn variable(expr: &Expr) -> Option<&Variable> {
    if let ExprKind::Variable(variable) = &expr.bare().kind { Some(variable) } else { None }
}

/// Leaves out the blocks that do nothing but lead to another, apart from the entry.
fn without_idle(blocks: Vec<Block>) -> Vec<Block> {
    let is_idle = |at: usize| {
        let Block { statements, lines, mark, edges, .. } = &blocks[at];
        at > 0 && statements.is_empty() && lines.is_empty() && mark.is_none() && edges.len() == 1
    };
    let kept = Vec::from_iter((0..blocks.len()).filter(|at| !is_idle(*at)));
    let resolve = |to: Option<usize>| {
        let chain = std::iter::successors(to, |at| blocks[*at].edges.first()?.to);
        kept.binary_search(&chain.take(blocks.len()).find(|at| !is_idle(*at))?).ok()
    };
    let relinked = |at: &usize| {
        let edges = blocks[*at].edges.iter().map(|edge| Edge { to: resolve(edge.to), ..*edge });
        Block { edges: edges.collect(), ..blocks[*at].clone() }
    };
    kept.iter().map(relinked).collect()
}
