//! Finds the parts of a function that clang has seen and that still have no goals.

use std::collections::BTreeSet;

use evocov_analysis::flow::{DeadCode, dead_code};
use evocov_model::code::{Code, Function};
use evocov_model::syntax::{Expr, ExprKind, Node, Span, Stmt};
use evocov_model::unseen::{Extent, Unseen};

use crate::outline::WorkOffsets;
use crate::preprocessed::Preprocessed;
use crate::tokens;
use crate::wording::Wording;

pub fn find(code: &Code, source: &Preprocessed, wording: &Wording, number: usize) -> Vec<Unseen> {
    let function = &code.functions[number];
    let mut found = Vec::new();
    let mut has_computed_goto = false;
    let mut add = |span: Span, description: &str, goals: usize| {
        found.push(Unseen::new(source.location(span.start), description, Extent::Goals(goals)));
    };
    function.body.walk(&mut |node| match node {
        Node::Stmt(Stmt::Goto { label: None, span }) if !has_computed_goto => {
            has_computed_goto = true;
            add(*span, "the targets of a computed goto", 1);
        }
        Node::Stmt(Stmt::Switch { value, body }) => {
            let (cases, _) = body.cases();
            let labels = cases.len();
            if labels > 0 && !matches!(value.kind, ExprKind::Probed(..) | ExprKind::Int(_)) {
                add(value.span, "the cases of a switch that cannot be probed", labels + 1);
            }
        }
        Node::Expr(Expr { kind: ExprKind::Opaque(operands), span, .. }) if operands.is_empty() => {
            let tokens = source.tokens(*span);
            let conditions = tokens::branching(&tokens).count();
            let first = tokens.iter().find(|token| token.text != b"(");
            if conditions > 0 && first.is_some_and(|token| token.text == b"_Generic") {
                add(*span, "the conditions in the arms of _Generic", 2 * conditions);
            }
        }
        _ => {}
    });
    found.extend(
        dead_code(code, number)
            .iter()
            .filter_map(|dead| dead_lines(dead, function, source, wording)),
    );
    for unseen in &mut found {
        unseen.function = Some(function.name().to_owned());
    }
    found
}

/// Describes the lines that a constant condition switches off. There are none if all of the dead
/// code lies in the same macro as the constant, as with a log that is disabled.
fn dead_lines(
    dead: &DeadCode,
    function: &Function,
    source: &Preprocessed,
    wording: &Wording,
) -> Option<Unseen> {
    let origin = |offset: u32| (source.location(offset), wording.column_of(offset));
    let offsets = WorkOffsets::new(function, source);
    let mut lines = BTreeSet::new();
    for offset in dead.work.iter().filter_map(|work| offsets.of(work)) {
        let location = source.location(offset);
        if location.file == function.location.file
            && !lines.contains(&location.line)
            && origin(offset) != origin(dead.constant.start)
        {
            lines.insert(location.line);
        }
    }
    let mut location = function.location.clone();
    location.line = *lines.first()?;
    let description =
        format!("code that never runs, as {} is constant", wording.brief(dead.constant));
    Some(Unseen::new(location, description, Extent::DeadLines(Vec::from_iter(lines))))
}
