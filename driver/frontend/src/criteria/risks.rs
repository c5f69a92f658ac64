//! A goal for each way in which an expression can go wrong at run time: an index out of bounds, a
//! division by zero, a signed overflow, or a failed assertion.

use std::collections::{BTreeMap, BTreeSet};

use evocov_analysis::flow::{Stretches, Work};
use evocov_analysis::names;
use evocov_model::code::{Change, Role, Site};
use evocov_model::criteria::{Criterion, Risk};
use evocov_model::rules::Pattern;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp};
use evocov_model::types::{Kind, Types};

use super::{Additions, watched};

/// An expression, with the edges after which it is evaluated.
struct ReachedExpr<'a> {
    expr: &'a Expr,
    edges: Vec<u32>,
}

/// How the expression's own operator can fail, if it can and a probe can watch it.
fn risk(types: &Types, expr: &Expr) -> Option<Risk> {
    let is_number = |operand: &Expr| types.is_integer(operand.ty) && types[operand.ty].size <= 8;
    let (op, left, right) = match &expr.kind {
        // An array of a single element is likely to be a flexible one.
        ExprKind::Index(array, index)
            if matches!(types[array.bare().ty].kind, Kind::Array { len: Some(2..), .. }) =>
        {
            let has_decayed =
                matches!(array.kind, ExprKind::Cast(_)) && types.pointee(array.ty).is_some();
            let may_fail =
                has_decayed && is_number(index) && !matches!(index.kind, ExprKind::Int(_));
            return may_fail.then_some(Risk::Index);
        }
        ExprKind::Binary(op, left, right) | ExprKind::Assign(Some(op), left, right) => {
            (op, left, right)
        }
        _ => return None,
    };
    // A probe reads the target of an assignment a second time.
    let is_plain = matches!(expr.kind, ExprKind::Binary(..)) || is_plain_place(types, left);
    let can_overflow = is_plain && types.is_signed(right.ty);
    match op {
        _ if !is_number(left) || !is_number(right) => None,
        BinaryOp::Divide | BinaryOp::Remainder if !matches!(right.kind, ExprKind::Int(_)) => {
            Some(Risk::Division)
        }
        BinaryOp::Add if can_overflow => Some(Risk::Sum),
        BinaryOp::Subtract if can_overflow => Some(Risk::Difference),
        BinaryOp::Multiply if can_overflow => Some(Risk::Product),
        _ => None,
    }
}

fn failure(risk: Risk) -> &'static str {
    match risk {
        Risk::Index => "is outside its array",
        Risk::Division => "divides by zero",
        Risk::Sum | Risk::Difference | Risk::Product => "overflows",
    }
}

/// Whether evaluating the expression a second time has no effect.
fn is_plain_place(types: &Types, expr: &Expr) -> bool {
    use ExprKind::{Cast, Index, Int, Member, Unary};
    let is_plain = matches!(
        expr.kind,
        ExprKind::Variable(_)
            | Int(_)
            | Cast(_)
            | Member(..)
            | Index(..)
            | Unary(UnaryOp::Dereference, _)
    );
    is_plain
        && !types[expr.ty].is_volatile
        && expr.operands().into_iter().all(|operand| is_plain_place(types, operand))
}

impl Additions<'_, '_> {
    pub(super) fn risks(&mut self, stretches: &Stretches, traps: &[Pattern]) -> Result<(), String> {
        let mut reached = BTreeMap::new();
        let mut addressed = BTreeSet::new();
        for (edge, stretch) in &stretches.after {
            for work in stretches.work(stretch) {
                let Work::Evaluate(expr) = work else { continue };
                if let ExprKind::Unary(UnaryOp::AddressOf, place) = &expr.kind {
                    addressed.insert(place.span);
                }
                if !matches!(expr.kind, ExprKind::Cast(_) | ExprKind::Probed(..)) {
                    let unseen = ReachedExpr { expr, edges: Vec::new() };
                    reached.entry(expr.span).or_insert(unseen).edges.push(*edge);
                }
            }
        }
        // `&array[length]` is valid, although its index is outside the array.
        reached.retain(|span, _| !addressed.contains(span));
        for (span, ReachedExpr { expr, edges }) in reached {
            let location = self.source.location(span.start);
            if let Some(risk) = risk(&self.code.types, expr) {
                let description = format!("{} {}", self.wording.brief(span), failure(risk));
                let site = Site { description, location, span, change: Change::Risk(risk) };
                self.add(Role::Of(Criterion::RuntimeError), site, None, edges);
            } else if let ExprKind::Call(callee, _) = &expr.kind
                && let ExprKind::Function(name) = &callee.bare().kind
                && (names::is_assertion_handler(name) || Pattern::any(traps, name))
            {
                let site =
                    watched(format!("an assertion fails after {}", self.words(edges[0])), location);
                self.add_after(Criterion::RuntimeError, site, edges, &[]);
            }
        }
        Ok(())
    }
}
