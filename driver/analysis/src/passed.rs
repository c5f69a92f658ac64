//! What the callers in a whole program pass to its functions. That is their contract, since they have no others.
//!
//! Only what is certain counts: constants, and data from outside the program that no condition of the caller looks at.
//! A fault that needs any other argument must be shown from a caller.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use evocov_model::code::{Code, Function};
use evocov_model::layout::Leaf;
use evocov_model::syntax::{Expr, ExprKind, Node, Stmt, UnaryOp, Variable};

use crate::names::{self, Direction};
use crate::stubs::{CallInCode, CallSites};

/// An argument is followed through so many callers that pass it on.
const MOST_LAYERS: usize = 3;

/// What some call certainly passes for one parameter.
#[derive(Debug, Default)]
pub struct Passed {
    pub integers: Vec<RangeInclusive<i128>>,
    /// It comes from outside the program, or points to what does.
    pub is_from_outside: bool,
}

pub struct WholeProgram<'a> {
    sites: CallSites<'a>,
}

/// Whether all the callers of a unit's functions are among `codes`. A library that is built beside one of its
/// tools or examples is told by the build's words, by the place of `main`, or by how little of it is used.
pub fn is_whole_program(codes: &[&Code], code: &Code) -> bool {
    if code.function("main").is_some() {
        return true;
    }
    let mains = codes.iter().filter(|code| !names::uses_test_framework(code));
    let mains = Vec::from_iter(mains.filter_map(|code| code.function("main")));
    let [main] = mains[..] else { return false };
    let exported = code.functions.iter().filter(|own| !own.declaration.is_static && !own.is_spec);
    let (used, unused): (Vec<_>, Vec<_>) =
        exported.partition(|own| codes.iter().any(|user| user.used.contains(own.name())));
    !code.exposure.is_shipped
        && !names::is_example(&main.location.file)
        && used.len() >= unused.len()
}

impl<'a> WholeProgram<'a> {
    pub fn of(codes: &[&'a Code]) -> Self {
        Self { sites: CallSites::of(codes) }
    }

    /// One for each of the function's parameters.
    pub fn passed_to(&self, function: &Function) -> Vec<Passed> {
        let parameters = 0..function.declaration.parameters.len();
        parameters.map(|at| self.passed(function, at, MOST_LAYERS)).collect()
    }

    fn passed(&self, function: &Function, parameter: usize, layers: usize) -> Passed {
        if function.name() == "main" {
            return Passed { integers: vec![1..=i32::MAX.into()], is_from_outside: true };
        }
        let mut all = Passed::default();
        for site in self.sites.named(function.name()) {
            let Some(argument) = site.arguments.get(parameter).map(Expr::bare) else { continue };
            let own = self.value(site, argument, layers);
            all.integers.extend(own.integers);
            all.is_from_outside |= own.is_from_outside;
        }
        all
    }

    fn value(&self, site: &CallInCode, argument: &Expr, layers: usize) -> Passed {
        if let ExprKind::Int(constant) = argument.kind {
            return Passed { integers: vec![constant..=constant], is_from_outside: false };
        }
        let is_from_outside = match holder(argument) {
            None => self.is_received(site, argument),
            Some(variable) if is_tested(site.caller, variable) => false,
            Some(&Variable::Parameter(at)) if layers > 0 => {
                let further = self.passed(site.caller, at as usize, layers - 1);
                if matches!(argument.kind, ExprKind::Variable(_)) {
                    return further;
                }
                further.is_from_outside
            }
            Some(variable) => self.is_filled_from_outside(site, variable),
        };
        let types = &site.code.types;
        let is_any_integer = is_from_outside && types.is_integer(argument.ty);
        let integers = is_any_integer.then(|| types.range(Leaf::whole(0, argument.ty)));
        Passed { integers: Vec::from_iter(integers), is_from_outside }
    }

    /// Whether it is the result of a function outside the program that is named as if it brought data.
    fn is_received(&self, site: &CallInCode, value: &Expr) -> bool {
        CallInCode::of(site.code, site.caller, value.bare()).is_some_and(|call| {
            self.sites.leaves_program(&call)
                && names::direction(call.callee, "") == Some(Direction::Out)
        })
    }

    /// Whether the caller has a function outside the program fill the variable, or starts it with what one gives.
    fn is_filled_from_outside(&self, site: &CallInCode, variable: &Variable) -> bool {
        let (types, mut is_filled) = (&site.code.types, false);
        let fills = |call: CallInCode| {
            let mut pairs = call.arguments.iter().zip(&call.signature.parameters);
            self.sites.leaves_program(&call)
                && !names::computes_only(call.callee)
                && !names::sends(call.callee)
                && pairs.any(|(argument, ty)| {
                    holder(argument) == Some(variable)
                        && types.pointee(*ty).is_some_and(|to| !types.is_read_only(to))
                })
        };
        site.caller.body.walk(&mut |node| {
            is_filled |= match node {
                Node::Expr(expr) => CallInCode::of(site.code, site.caller, expr).is_some_and(fills),
                Node::Stmt(Stmt::Declare { local, value: Some(value), .. }) => {
                    *variable == Variable::Local(*local) && self.is_received(site, value)
                }
                Node::Stmt(_) => false,
            }
        });
        is_filled
    }
}

/// The variable that an expression is, or is a part of, or is reached through.
fn holder(expr: &Expr) -> Option<&Variable> {
    match &expr.bare().kind {
        ExprKind::Variable(variable) => Some(variable),
        ExprKind::Index(whole, _)
        | ExprKind::Member(whole, ..)
        | ExprKind::Unary(UnaryOp::AddressOf | UnaryOp::Dereference, whole) => holder(whole),
        _ => None,
    }
}

/// Whether a condition of the function looks at the variable, other than by passing it to a function.
fn is_tested(function: &Function, variable: &Variable) -> bool {
    let mut tested = BTreeSet::new();
    for expr in function.body.expressions() {
        let ExprKind::Probed(_, condition) = &expr.kind else { continue };
        let mut pending = vec![&**condition];
        while let Some(part) = pending.pop() {
            match &part.kind {
                ExprKind::Variable(own) => _ = tested.insert(own),
                ExprKind::Call(..) => {}
                _ => pending.extend(part.operands()),
            }
        }
    }
    tested.contains(variable)
}
