//! Makes a function's outline, in the source's own words and places.

pub mod stopping;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use evocov_model::code::{Code, ConditionId, Function, Outcomes, Role};
use evocov_model::flow::{Next, Stretch, Stretches, Work};
use evocov_model::outline::{Block, Edge, Mark, Outline, Sequel};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Span, Stmt, Variable};

use crate::preprocess::Preprocessed;
use crate::tokens;
use crate::wording::{Originals, Wording, shortened};
use stopping::Returning;

const SHOWN_STATEMENTS: usize = 3;

struct Outliner<'a, 'text> {
    code: &'a Code,
    function: &'a Function,
    source: &'a Preprocessed,
    wording: &'a Wording<'text>,
    /// What goes before the expressions that are whole statements, by their spans.
    statements: BTreeMap<Span, &'static str>,
    jumps: HashMap<*const Stmt, u32>,
    /// The offsets of labels, each by that of the first work that follows it.
    labels: HashMap<u32, u32>,
    /// The functions whose results a variable is given.
    feeders: BTreeMap<Variable, BTreeSet<&'a str>>,
}

pub fn last_line(function: &Function, source: &Preprocessed) -> u32 {
    let end = source.location(function.body_span.end.saturating_sub(1));
    if end.file == function.location.file { end.line } else { 0 }.max(function.location.line)
}

pub fn all(code: &Code, source: &Preprocessed, functions: &[usize]) -> Vec<Outline> {
    let (originals, returning) = (Originals::new(source), Returning::of(code));
    let wording = Wording::new(source, &originals);
    functions.iter().map(|number| outline(code, source, &wording, &returning, *number)).collect()
}

fn outline(
    code: &Code,
    source: &Preprocessed,
    wording: &Wording,
    returning: &Returning,
    number: usize,
) -> Outline {
    let function = &code.functions[number];
    let ((statements, labels, feeders), jumps) =
        (Default::default(), jump_offsets(function, source));
    let mut outliner =
        Outliner { code, function, source, wording, statements, jumps, labels, feeders };
    function.body.walk(&mut |node| outliner.visit(node));

    let (mut marks, mut numbers) = (Vec::new(), HashMap::new());
    for expr in function.body.expressions() {
        if let ExprKind::Probed(id, operand) = &expr.kind
            && code.goals[code.condition(*id).first_goal as usize].role == Role::Branch
        {
            numbers.insert(*id, marks.len());
            marks.push(outliner.mark(*id, operand));
        }
    }
    let stretches = Stretches::of(code, number);
    outliner.find_labels(&stretches);
    let mut blocks = Vec::from_iter(stretches.blocks.iter().map(|it| outliner.block(it)));
    for (goal, stretch) in &stretches.after {
        for (at, block) in stretch.blocks.iter().enumerate() {
            let block = &mut blocks[*block];
            block.entered_by.push(*goal);
            block.edges =
                match (stretch.blocks.get(at + 1).copied().or(stretch.repeats), stretch.next) {
                    (to @ Some(_), _) | (to, Next::End) => vec![Edge { goal: None, to }],
                    (None, Next::Unknown) => Vec::new(),
                    (None, Next::Condition(id)) => {
                        block.mark = numbers.get(&id).copied();
                        let edge = |goal| {
                            let to = stretches.after.get(&goal)?.blocks.first().copied();
                            Some(Edge { goal: Some(goal), to })
                        };
                        code.condition(id).goals().filter_map(edge).collect()
                    }
                };
        }
    }
    if let Some(entry) = blocks.first_mut().filter(|it| !it.lines.contains(&function.location.line))
    {
        entry.lines.insert(0, function.location.line);
    }
    let sequels = stretches.after.iter();
    let sequels =
        sequels.map(|(goal, stretch)| (*goal, outliner.sequel(&stretches, stretch, returning)));
    let (sequels, blocks) = (sequels.collect(), without_idle(blocks));
    Outline { last_line: last_line(function, source), blocks, marks, sequels }
}

/// The offset of each jump, which the model does not keep. The body's text has them in the order in
/// which the model is walked.
pub fn jump_offsets(function: &Function, source: &Preprocessed) -> HashMap<*const Stmt, u32> {
    let Span { start, end } = function.body_span;
    let tokens = tokens::split(source.slice(start, end));
    let written = tokens.windows(2).filter(|it| {
        matches!((it[0].text, it[1].text), (b"break" | b"continue" | b"return", b";"))
    });
    let (written, mut modelled, mut jumps) = (Vec::from_iter(written), Vec::new(), HashMap::new());
    function.body.walk(&mut |node| match node {
        Node::Stmt(it @ (Stmt::Break | Stmt::Continue | Stmt::Return(None))) => {
            modelled.push(std::ptr::from_ref(it))
        }
        Node::Stmt(it @ Stmt::Goto { span, .. }) => {
            _ = jumps.insert(std::ptr::from_ref(it), span.start)
        }
        _ => {}
    });
    if written.len() == modelled.len() {
        jumps.extend(modelled.into_iter().zip(written.iter().map(|it| start + it[0].offset)));
    }
    jumps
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
                self.feeders.entry(Variable::Local(*local)).or_default().extend(callees);
            }
            Node::Expr(Expr { kind: ExprKind::Assign(_, place, value), .. }) => {
                let callees = self.callees(value);
                variable(place).into_iter().for_each(|it| {
                    self.feeders.entry(it.clone()).or_default().extend(&callees);
                });
            }
            _ => {}
        }
    }

    fn callees(&self, expr: &'a Expr) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::new();
        expr.walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Call(callee, _), .. }) = node
                && let ExprKind::Function(name) = &callee.bare().kind
                && self.code.declaration(name).is_some_and(|it| !it.is_system)
                && !name.starts_with("__")
            {
                names.insert(name.as_str());
            }
        });
        names
    }

    fn mark(&self, id: ConditionId, operand: &'a Expr) -> Mark {
        let (condition, mut callees) = (self.code.condition(id), self.callees(operand));
        operand.walk(&mut |node| {
            if let Node::Expr(expr) = node {
                callees.extend(
                    variable(expr).and_then(|it| self.feeders.get(it)).into_iter().flatten(),
                );
            }
        });
        let (outcomes, is_switch) = match &condition.outcomes {
            Outcomes::Boolean => (vec!["false".to_owned(), "true".to_owned()], false),
            Outcomes::Switch(labels) => (
                labels.iter().map(|it| it.text.clone()).chain(["default".to_owned()]).collect(),
                true,
            ),
        };
        let operands = match &operand.kind {
            ExprKind::Binary(BinaryOp::Compare(_) | BinaryOp::BitAnd, left, right)
                if !is_switch =>
            {
                let words = |it: &Expr| self.wording.brief(it.span).replace("(void*)0", "NULL");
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

    fn sequel(&self, stretches: &Stretches, stretch: &Stretch, returning: &Returning) -> Sequel {
        let (mut early, mut late) =
            (BTreeSet::from([self.function.location.line]), BTreeSet::new());
        let mut may_have_stopped = false;
        for work in stretches.work(stretch) {
            if may_have_stopped { &mut late } else { &mut early }.extend(self.lines(&work));
            may_have_stopped |= matches!(work, Work::Evaluate(expr) if returning.may_stop(expr));
        }
        let next = match stretch.next {
            Next::Condition(id) => Some(self.code.condition(id).goals()),
            Next::End | Next::Unknown => None,
        };
        Sequel { next, late_lines: &late - &early }
    }

    /// As for gcov, the first of several labels in a row is a line of the code that they lead to.
    fn find_labels(&mut self, stretches: &Stretches) {
        let offsets = stretches.blocks.iter().flatten().filter_map(|work| self.offset(work));
        let offsets = BTreeSet::from_iter(offsets);
        let Span { start, end } = self.function.body_span;
        let tokens = tokens::split(self.source.slice(start, end));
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

    /// `None` if it has no place of its own.
    fn offset(&self, work: &Work) -> Option<u32> {
        match work {
            // An operator's own work comes after its operands, which may lie in other blocks.
            Work::Evaluate(expr) if expr.operands().is_empty() => Some(expr.span.start),
            Work::Jump(_, jump) => self.jumps.get(&std::ptr::from_ref(*jump)).copied(),
            Work::Evaluate(_) | Work::Initialise(..) => None,
        }
    }

    /// Its own and that of its label, if they are in the function's file.
    fn lines(&self, work: &Work) -> impl Iterator<Item = u32> {
        let own = self.offset(work);
        let offsets = own.into_iter().chain(own.and_then(|own| self.labels.get(&own).copied()));
        let locations = offsets.map(|offset| self.source.location(offset));
        locations.filter(|it| it.file == self.function.location.file).map(|it| it.line)
    }

    fn block(&self, work: &[Work]) -> Block {
        let (mut block, mut seen) = (Block::default(), HashSet::new());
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

/// Leaves out the blocks that only lead on, but for the first.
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
