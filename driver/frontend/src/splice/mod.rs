//! Source-level instrumentation: writes the probes into the preprocessed text, line for line.
//!
//! The probes are declared in the worker's `probes.h`.

mod addresses;
mod conditions;
mod dialect;
mod mutants;
mod omitted;
mod tables;

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::callable::type_tag;
use evocov_model::code::{Change, Code, Function};
use evocov_model::syntax::{Expr, ExprKind, Loop, Node, Span, Stmt, Variable};

use crate::completion::can_complete;
use crate::edits::Edits;
use crate::seams::Seams;
use crate::unread::{STAND_IN, UnreadBody};
use crate::{semantics, tokens};
use dialect::ProbeDialect;

pub use omitted::Omitted;

pub fn instrument(
    code: &Code,
    text: &[u8],
    seams: &Seams,
    unread: &[UnreadBody],
    omitted: &Omitted,
) -> Vec<u8> {
    let mut splicer = Splicer {
        code,
        text,
        dialect: dialect::of(code.language),
        seams: &seams.edits,
        edits: Edits::default(),
        preamble: seams.declarations.replace('\n', " "),
        kept_operand: None,
        sites: BTreeMap::new(),
        line_numbers: &[],
        punning: BTreeSet::new(),
    };
    for (number, function) in code.functions.iter().enumerate() {
        if function.is_naked || omitted.entries.contains(&number) {
            continue;
        }
        let end = if omitted.seams { String::new() } else { splicer.supply_results(function) };
        let entry = splicer.dialect.entry_probe(code, function, &numbered(function.goals.start));
        // The body stays a block of its own, since some declarations and pragmas must come first in
        // theirs.
        splicer.edits.wrap(function.body_span, format!("{{{entry}"), &format!("{end}}}"));
        if !omitted.probes.contains(&number) {
            splicer.probe_body(function, !omitted.mutants.contains(&number));
        }
    }
    for body in unread {
        splicer.edits.replace(body.span, STAND_IN);
    }
    splicer.finish()
}

struct Splicer<'a> {
    code: &'a Code,
    text: &'a [u8],
    dialect: &'static dyn ProbeDialect,
    seams: &'a Edits,
    edits: Edits,
    /// What goes before the text, on its first line: the seams' declarations, and the labels of
    /// each switch.
    preamble: String,
    /// The first operand of the `a ?: b` being visited, whose value must come through its probe.
    kept_operand: Option<Span>,
    /// The goals that are still to be spliced, by the span of their expression.
    sites: BTreeMap<Span, Vec<PendingSite>>,
    /// The line numbers in the function being visited that are to be shifted.
    line_numbers: &'a [Span],
    /// Its variables through which it may read a pointer as a number.
    punning: BTreeSet<Variable>,
}

/// A mutant, a boundary or a possible run-time error.
struct PendingSite {
    goal: u32,
    change: Change,
}

impl<'a> Splicer<'a> {
    /// Gives a value to each `return` that lacks one. Returns the statement that is to follow the
    /// body.
    fn supply_results(&mut self, function: &Function) -> String {
        let Some(value) = self.dialect.missing_result(self.code, function) else {
            return String::new();
        };
        for pair in tokens::split(&self.text[function.body_span.range()]).windows(2) {
            if pair[0].text == b"return" && pair[1].text == b";" {
                self.edits.insert(function.body_span.start + pair[1].offset, value.clone());
            }
        }
        if can_complete(self.code, &function.body) {
            format!("return {value};")
        } else {
            String::new()
        }
    }

    fn probe_body(&mut self, function: &'a Function, with_mutants: bool) {
        for goal in function.goals.clone() {
            let Some(site) = &self.code.goals[goal as usize].site else { continue };
            let is_spliced = match site.change {
                Change::Watched => false,
                Change::Risk(_) => true,
                _ => with_mutants,
            };
            if is_spliced {
                let pending = PendingSite { goal, change: site.change.clone() };
                self.sites.entry(site.span).or_default().push(pending);
            }
        }
        self.line_numbers = if is_protothread(function) { &[] } else { &function.line_numbers };
        self.punning = addresses::punning_variables(&self.code.types, &function.body);
        function.body.walk(&mut |node| match node {
            Node::Expr(expr) => self.expression(expr),
            Node::Stmt(statement) => self.statement(statement),
        });
    }

    fn expression(&mut self, expr: &Expr) {
        // These two share their span with their operand, whose mutants they are not to take.
        if !matches!(expr.kind, ExprKind::Cast(_) | ExprKind::Probed(..)) {
            self.mutate(expr);
        }
        addresses::probe(self.code, expr, &self.punning, &mut self.edits);
        if semantics::of(self.code.language).checks_table_indexes {
            tables::check_index(self.code, expr, &mut self.edits);
        }
        self.dialect.edit_expression(self.code, expr, &mut self.edits);
        match &expr.kind {
            ExprKind::OrElse(first, _) => self.kept_operand = Some(first.span),
            ExprKind::Probed(id, operand) => self.condition(self.code.condition(*id), operand),
            ExprKind::VaArg(list) => {
                // On x86-64 a list is an array, and so stands for its address.
                let address = if self.code.abi.pointer_bits == 32 { "&" } else { "" };
                let before = format!("(*(__builtin_va_list *)__evocov_va_arg({address}(");
                let after = format!("), {}u))", type_tag(&self.code.types, expr.ty));
                self.edits.wrap(list.span, before, &after);
            }
            _ => {}
        }
    }

    /// Every cycle must count steps, or a run could not be ended. One with a probed condition does.
    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Loop(repeat) if !repeat.is_endless => {
                let Loop { condition, condition_span, .. } = &**repeat;
                match condition {
                    None => self.edits.insert(condition_span.start, "(__evocov_step(), 1)"),
                    Some(Expr { kind: ExprKind::Int(value), .. }) if *value != 0 => {
                        self.edits.wrap(*condition_span, "(__evocov_step(), ", ")");
                    }
                    Some(_) => {}
                }
            }
            Stmt::Goto { span, .. } => {
                self.edits.insert(span.start, "if (__evocov_step(), 0) {} else ")
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Vec<u8> {
        let whole = Span { start: 0, end: self.text.len() as u32 };
        self.edits.include(self.seams, whole);
        let mut result = self.preamble.into_bytes();
        result.extend(self.edits.apply(self.text, whole));
        result
    }
}

/// Whether a line number is a case label. A protothread's line numbers are its states, and so
/// must keep matching its labels.
fn is_protothread(function: &Function) -> bool {
    let mut found = false;
    function.body.walk(&mut |node| {
        if let Node::Stmt(Stmt::Case(Some(case))) = node {
            let label = case.span.range();
            found |=
                function.line_numbers.iter().any(|number| label.contains(&number.range().start));
        }
    });
    found
}

/// An expression for a goal's number among those of all units.
fn numbered(goal: u32) -> String {
    format!("__EVOCOV_GOAL({goal})")
}
