//! A goal for each way in which an expression can go wrong at run time.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Change, Role, Site};
use evocov_model::criteria::{Criterion, Risk};
use evocov_model::flow::{Stretches, Work};
use evocov_model::rules::Pattern;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp};
use evocov_model::types::{Kind, Types};

use super::Additions;

fn risk(types: &Types, expr: &Expr) -> Option<(Risk, &'static str)> {
    let is_number = |it: &Expr| types.is_integer(it.ty) && types[it.ty].size <= 8;
    let (op, left, right) = match &expr.kind {
        // One of a single element is likely to be a flexible array.
        ExprKind::Index(array, index)
            if matches!(types[array.bare().ty].kind, Kind::Array { len: Some(2..), .. }) =>
        {
            let is_real =
                matches!(array.kind, ExprKind::Cast(_)) && types.pointee(array.ty).is_some();
            let is_open = is_real && is_number(index) && !matches!(index.kind, ExprKind::Int(_));
            return is_open.then_some((Risk::Index, "is outside its array"));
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
            Some((Risk::Division, "divides by zero"))
        }
        BinaryOp::Add if can_overflow => Some((Risk::Sum, "overflows")),
        BinaryOp::Subtract if can_overflow => Some((Risk::Difference, "overflows")),
        BinaryOp::Multiply if can_overflow => Some((Risk::Product, "overflows")),
        _ => None,
    }
}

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
        && expr.operands().into_iter().all(|it| is_plain_place(types, it))
}

impl Additions<'_, '_> {
    pub(super) fn risks(&mut self, stretches: &Stretches, traps: &[Pattern]) -> Result<(), String> {
        super::paths::require_probes(stretches)?;
        let (mut found, mut addressed) = (BTreeMap::<_, (&Expr, Vec<u32>)>::new(), BTreeSet::new());
        for (edge, stretch) in &stretches.after {
            for work in stretches.work(stretch) {
                let Work::Evaluate(expr) = work else { continue };
                if let ExprKind::Unary(UnaryOp::AddressOf, place) = &expr.kind {
                    addressed.insert(place.span);
                }
                if !matches!(expr.kind, ExprKind::Cast(_) | ExprKind::Probed(..)) {
                    found.entry(expr.span).or_insert((expr, Vec::new())).1.push(*edge);
                }
            }
        }
        let is_assertion = |name: &str| {
            (name.starts_with("__assert") || name == "reach_error") || Pattern::any(traps, name)
        };
        for (span, (expr, edges)) in found.into_iter().filter(|it| !addressed.contains(&it.0)) {
            let location = self.source.location(span.start);
            if let Some((risk, words)) = risk(&self.code.types, expr) {
                let description = format!("{} {words}", self.wording.brief(span));
                self.add(
                    Role::Of(Criterion::RuntimeError),
                    Site { description, location, span, change: Change::Risk(risk) },
                    None,
                    edges,
                );
            } else if let ExprKind::Call(callee, _) = &expr.kind
                && matches!(&callee.bare().kind, ExprKind::Function(name) if is_assertion(name))
            {
                let site = self
                    .site(format!("an assertion fails after {}", self.words(edges[0])), location);
                self.add_after(Criterion::RuntimeError, site, edges, &[]);
            }
        }
        Ok(())
    }
}
