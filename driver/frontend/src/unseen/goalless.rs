//! Finds the parts of a function that clang has seen and that still have no goals.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Function};
use evocov_model::flow::{DeadCode, Work, dead_code};
use evocov_model::syntax::{Expr, ExprKind, Node, Span, Stmt};
use evocov_model::unseen::{Extent, Unseen};

use crate::outline::jump_offsets;
use crate::preprocess::Preprocessed;
use crate::tokens;
use crate::wording::Wording;

pub fn find(code: &Code, source: &Preprocessed, wording: &Wording, number: usize) -> Vec<Unseen> {
    let function = &code.functions[number];
    let (mut found, mut jumps_by_value) = (Vec::new(), false);
    let mut add = |span: Span, description: &str, goals: usize| {
        found.push(Unseen::new(source.location(span.start), description, Extent::Goals(goals)));
    };
    function.body.walk(&mut |node| match node {
        Node::Stmt(Stmt::Goto { label: None, span }) if !jumps_by_value => {
            jumps_by_value = true;
            add(*span, "the targets of a computed goto", 1);
        }
        Node::Stmt(Stmt::Switch { value, body }) => {
            let labels = body.cases().0.len();
            if labels > 0 && !matches!(value.kind, ExprKind::Probed(..) | ExprKind::Int(_)) {
                add(value.span, "the cases of a switch that cannot be probed", labels + 1);
            }
        }
        Node::Expr(Expr { kind: ExprKind::Opaque(operands), span, .. }) if operands.is_empty() => {
            let tokens = tokens::split(source.slice(span.start, span.end));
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

/// `None` if all of it lies in the macro that has the constant too, as in a log that is switched off.
fn dead_lines(
    dead: &DeadCode,
    function: &Function,
    source: &Preprocessed,
    wording: &Wording,
) -> Option<Unseen> {
    let origin = |offset: u32| (source.location(offset), wording.column_of(offset));
    let mut jumps = None;
    let mut lines = BTreeSet::new();
    for work in &dead.work {
        let offset = match work {
            Work::Evaluate(expr) if expr.operands().is_empty() => Some(expr.span.start),
            Work::Jump(_, jump) => {
                let jumps = jumps.get_or_insert_with(|| jump_offsets(function, source));
                jumps.get(&std::ptr::from_ref(*jump)).copied()
            }
            _ => None,
        };
        let Some(offset) = offset else { continue };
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
