//! Chooses a function's mutants, which are the small faults that its tests should detect, and the
//! boundaries that they should touch.
//!
//! The mutation operators are the usual ones: replacing a relational, arithmetic or logical
//! operator, fixing the outcome of a condition, changing a constant or a string, and deleting a statement. Only what the
//! source spells out is changed, and not a part of what a macro brings in. A macro that stands for
//! a whole constant or statement is spelled out by its name.

mod literals;

use evocov_analysis::names;
use evocov_model::code::{Change, Code, ConditionId, Goal, Outcomes, Role, Site};
use evocov_model::literal;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Relation, Span, Stmt, UnaryOp};
use evocov_model::types::Kind;

use crate::lower::is_lambda;
use crate::preprocessed::Preprocessed;
use crate::semantics;
use crate::wording::Wording;

/// An operator's mutant is a second copy of its expression, so a longer one gets none.
const LONGEST_COPY: u32 = 1000;

/// These constants say where they stand, so another value is no fault that a programmer could make.
const POSITIONS: [&str; 2] = ["__LINE__", "__COUNTER__"];

/// Each operator, with the one that its mutant has in its place.
#[rustfmt::skip]
const SWAPS: [(&str, &str); 22] = [
    ("+", "-"), ("-", "+"), ("*", "/"), ("/", "*"), ("%", "/"), ("<<", ">>"), (">>", "<<"),
    ("&", "|"), ("|", "&"), ("^", "|"), ("&&", "||"), ("||", "&&"),
    ("+=", "-="), ("-=", "+="), ("*=", "/="), ("/=", "*="), ("%=", "/="), ("<<=", ">>="), (">>=", "<<="),
    ("&=", "|="), ("|=", "&="), ("^=", "|="),
];

pub fn place(
    code: &mut Code,
    source: &Preprocessed,
    wording: &Wording,
    function: usize,
    body: &Stmt,
) {
    let mut placer =
        MutantPlacer { code, source, wording, function, spared: Vec::new(), mask: None };
    body.walk(&mut |node| placer.visit(node));
}

struct MutantPlacer<'a, 'text> {
    code: &'a mut Code,
    source: &'a Preprocessed,
    wording: &'a Wording<'text>,
    function: usize,
    /// The spans in which constants must stay constant, and a statement may have a value.
    spared: Vec<Span>,
    /// The last `a & b` whose operator a probe has replaced, so that no mutant can.
    mask: Option<Span>,
}

impl MutantPlacer<'_, '_> {
    fn add(
        &mut self,
        role: Role,
        of: Option<ConditionId>,
        span: Span,
        change: Change,
        description: String,
    ) {
        let site = Site { description, location: self.source.location(span.start), span, change };
        self.code
            .goals
            .push(Goal { site: Some(Box::new(site)), ..Goal::new(self.function, of, role) });
    }

    fn is_spared(&self, span: Span) -> bool {
        self.spared.iter().any(|spared| spared.contains(span))
    }

    /// The span and the text of the operator between two operands, if the source's own line has it.
    fn operator(&self, left: &Expr, right: &Expr) -> Option<(Span, String)> {
        let span = Span { start: left.span.end, end: right.span.start };
        let between = self.source.text_of(span);
        let text = String::from_utf8_lossy(between.trim_ascii()).into_owned();
        let offset = span.end - between.trim_ascii_start().len() as u32;
        let line = self.wording.line(offset).replace("->", " ");
        line.contains(&text).then_some((span, text))
    }

    fn visit(&mut self, node: Node) {
        match node {
            Node::Stmt(Stmt::Expr(effect)) => self.deletion(effect),
            Node::Stmt(Stmt::Declare { ty, value: Some(value), .. }) => {
                // clang takes such a variable for a constant, as in a case label.
                if !self.code.types.is_read_only(*ty) {
                    self.constant(value, || "the initial value".to_owned());
                }
            }
            Node::Stmt(Stmt::Return(Some(value))) => self.constant(value, || "return".to_owned()),
            Node::Stmt(_) => {}
            Node::Expr(expr) => self.expression(expr),
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Probed(id, operand) => return self.condition(*id, operand),
            ExprKind::Block(_) => return self.spared.push(expr.span),
            ExprKind::Call(callee, _) if self.is_special(callee) => {
                return self.spared.push(expr.span);
            }
            ExprKind::Binary(BinaryOp::Compare(_) | BinaryOp::Comma, ..) => return,
            ExprKind::Binary(_, left, right) | ExprKind::Assign(_, left, right) => {
                self.swap(expr, left, right)
            }
            ExprKind::Call(callee, arguments) => self.literals(callee, arguments),
            ExprKind::Index(..) | ExprKind::Conditional(..) => {}
            _ => return,
        }
        if matches!(expr.kind, ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)) {
            return;
        }
        // The first operand of `?:` is a condition, which has mutants of its own.
        let skipped = usize::from(matches!(expr.kind, ExprKind::Conditional(..)));
        for operand in expr.operands().into_iter().skip(skipped) {
            if matches!(operand.kind, ExprKind::Int(_)) {
                let context = self.wording.brief(expr.span);
                self.constant(operand, || context);
            }
        }
    }

    /// Whether the callee is a built-in function, or one that never returns.
    fn is_special(&self, callee: &Expr) -> bool {
        matches!(&callee.bare().kind, ExprKind::Function(name)
            if names::is_reserved(name) || self.code.declaration(name).is_some_and(|function| function.never_returns))
    }

    /// Adds the mutants and boundaries that a condition's probe takes care of. Their goals are in
    /// the order that `probes.h` describes.
    fn condition(&mut self, id: ConditionId, operand: &Expr) {
        let span = operand.span;
        let types = &self.code.types;
        if matches!(self.code.condition(id).outcomes, Outcomes::Switch(_))
            || matches!(operand.kind, ExprKind::Passage(_))
        {
            return;
        }
        if matches!(operand.kind, ExprKind::Binary(BinaryOp::BitAnd, ..)) {
            self.mask = Some(span);
        }
        let ExprKind::Binary(BinaryOp::Compare(relation), left, right) = &operand.kind else {
            if self.wording.is_written(span) {
                self.stuck_condition(id, span);
            }
            return;
        };
        let is_integer = types.is_integer(left.ty);
        if self.operator(left, right).is_none() || (is_integer && types[left.ty].size > 8) {
            return;
        }
        let swap = match relation {
            Relation::Equal | Relation::NotEqual => return self.stuck_condition(id, span),
            Relation::Less => "with <= for <",
            Relation::LessEqual => "with < for <=",
            Relation::Greater => "with >= for >",
            Relation::GreaterEqual => "with > for >=",
        };
        let text = self.wording.brief(span);
        let mut add = |role, words| {
            self.add(role, Some(id), span, Change::InProbe, format!("{text} {words}"))
        };
        add(Role::Mutant, swap);
        add(Role::Boundary, "on its boundary");
        if is_integer {
            add(Role::Mutant, "off by one");
            add(Role::Boundary, "next to its boundary");
        }
    }

    /// Adds the mutants that give one outcome whatever the operands. Each is a check that was forgotten, and
    /// is harder to kill than a negation, which either outcome shows.
    fn stuck_condition(&mut self, id: ConditionId, span: Span) {
        for outcome in [false, true] {
            let description = format!("{} always {outcome}", self.wording.brief(span));
            self.add(Role::Mutant, Some(id), span, Change::InProbe, description);
        }
    }

    /// Adds the mutant that has another operator.
    fn swap(&mut self, expr: &Expr, left: &Expr, right: &Expr) {
        let Some((place, old)) = self.operator(left, right) else { return };
        let Some((_, new)) = SWAPS.iter().find(|(from, _)| *from == old) else { return };
        // Only a logical operator is sure to have a replacement that takes a pointer.
        let is_address = matches!(self.code.types[right.ty].kind, Kind::Pointer(_));
        let fits_operands = !is_address || ["&&", "||"].contains(new);
        // In a template, the operands may be objects that lack the other operator.
        let is_built_in =
            !semantics::of(self.code.language).has_overloading || self.code.types[expr.ty].size > 0;
        if can_be_copied(expr) && fits_operands && is_built_in && self.mask != Some(expr.span) {
            let description = format!("{} with {new} for {old}", self.wording.brief(expr.span));
            self.add(
                Role::Mutant,
                None,
                expr.span,
                Change::Operator(place, (*new).to_owned()),
                description,
            );
        }
    }

    /// Adds the mutant that flips the lowest bit of a constant.
    fn constant(&mut self, expr: &Expr, context: impl FnOnce() -> String) {
        let ExprKind::Int(value) = expr.kind else { return };
        // A number of another type may choose another overload.
        let ty = &self.code.types[expr.ty];
        if semantics::of(self.code.language).has_overloading
            && !matches!((&ty.kind, ty.size), (Kind::Bool, _) | (Kind::Int { .. }, 4 | 8))
        {
            return;
        }
        if self.is_spared(expr.span) || !self.wording.is_written(expr.span) {
            return;
        }
        let text = self.wording.expression(expr.span);
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        if !words.any(|word| POSITIONS.contains(&word)) {
            let description =
                format!("{} with {} for {}", context(), value ^ 1, self.wording.brief(expr.span));
            self.add(Role::Mutant, None, expr.span, Change::Constant, description);
        }
    }

    /// Adds the mutants of the string literals that a function of the C library is given.
    fn literals(&mut self, callee: &Expr, arguments: &[Expr]) {
        let ExprKind::Function(function) = &callee.bare().kind else { return };
        for (index, argument) in arguments.iter().map(Expr::bare).enumerate() {
            let (ExprKind::Text(text), span) = (&argument.kind, argument.span) else { continue };
            let changes = literals::changes(function.trim_start_matches("std::"), index, text);
            if changes.is_empty() || self.is_spared(span) || !self.wording.is_written(span) {
                continue;
            }
            for mut new in changes {
                let old = self.wording.brief(span);
                let description = format!("{function} with {} for {old}", literal::string(&new));
                // A function that is also given a length may read as many bytes as before.
                new.resize(new.len().max(text.len()), 0);
                self.add(
                    Role::Mutant,
                    None,
                    span,
                    Change::Literal(literal::string(&new)),
                    description,
                );
            }
        }
    }

    /// Adds the mutant that leaves out a statement which has an effect.
    fn deletion(&mut self, effect: &Expr) {
        let acts = match &effect.kind {
            ExprKind::Call(callee, _) => !self.is_special(callee),
            ExprKind::Unary(op, _) => {
                matches!(op, UnaryOp::Increment { .. } | UnaryOp::Decrement { .. })
            }
            kind => matches!(kind, ExprKind::Assign(..)),
        };
        if acts && !self.is_spared(effect.span) && self.wording.is_written(effect.span) {
            let description = format!("{} left out", self.wording.brief(effect.span));
            self.add(Role::Mutant, None, effect.span, Change::Deletion, description);
        }
    }
}

/// Whether the expression may stand in the text a second time.
fn can_be_copied(expr: &Expr) -> bool {
    fn is_repeatable(part: &Expr) -> bool {
        match &part.kind {
            ExprKind::Block(_) | ExprKind::VaArg(_) => false,
            ExprKind::Function(name) => !is_lambda(name),
            _ => part.operands().into_iter().all(is_repeatable),
        }
    }
    expr.span.end - expr.span.start <= LONGEST_COPY && is_repeatable(expr)
}
