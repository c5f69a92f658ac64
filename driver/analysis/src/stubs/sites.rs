//! The calls of a program, by what they call.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{Expr, ExprKind, UnaryOp};
use evocov_model::types::Signature;

#[derive(Clone, Copy)]
pub struct CallInCode<'a> {
    pub code: &'a Code,
    pub caller: &'a Function,
    pub call: &'a Expr,
    pub signature: &'a Signature,
    pub arguments: &'a [Expr],
    /// The function, or else the member or variable that points to it.
    pub callee: &'a str,
}

#[derive(Default)]
pub struct CallSites<'a> {
    named: BTreeMap<&'a str, Vec<CallInCode<'a>>>,
    indirect: Vec<CallInCode<'a>>,
    defined: BTreeSet<&'a str>,
}

impl<'a> CallInCode<'a> {
    pub(crate) fn of(code: &'a Code, caller: &'a Function, call: &'a Expr) -> Option<Self> {
        let ExprKind::Call(callee, arguments) = &call.kind else { return None };
        let name = match &designator(callee).kind {
            ExprKind::Function(name) | ExprKind::Member(_, _, name) => name.as_str(),
            _ => "",
        };
        let signature = code.types.signature(callee.ty)?;
        Some(Self { code, caller, call, signature, arguments, callee: name })
    }

    fn is_direct(&self) -> bool {
        matches!(&self.call.kind, ExprKind::Call(callee, _)
            if matches!(designator(callee).kind, ExprKind::Function(_)))
    }
}

/// What is called, beneath any `*` and `&`.
fn designator(callee: &Expr) -> &Expr {
    match &callee.bare().kind {
        ExprKind::Unary(UnaryOp::Dereference | UnaryOp::AddressOf, inner) => designator(inner),
        _ => callee.bare(),
    }
}

impl<'a> CallSites<'a> {
    pub fn of(codes: &[&'a Code]) -> Self {
        let mut found = Self::default();
        for code in codes {
            for caller in &code.functions {
                found.defined.insert(&caller.declaration.name);
                let all = caller.body.expressions().into_iter();
                for site in all.filter_map(|expr| CallInCode::of(code, caller, expr)) {
                    if site.is_direct() {
                        found.named.entry(site.callee).or_default().push(site);
                    } else {
                        found.indirect.push(site);
                    }
                }
            }
        }
        found
    }

    pub fn named(&self, function: &str) -> &[CallInCode<'a>] {
        self.named.get(function).map_or(&[], Vec::as_slice)
    }

    /// Whether a call goes to a function that no unit defines.
    pub(crate) fn leaves_program(&self, site: &CallInCode) -> bool {
        site.is_direct() && !self.defined.contains(site.callee)
    }

    /// The calls through pointers to a function with these parameters. All must be of one unit. A `read` and a
    /// `write` often have one type, so those through the member `holder` count alone if there are any.
    pub fn through_pointers(&self, wanted: &Signature, holder: &str) -> Vec<CallInCode<'a>> {
        let fits = |site: &CallInCode| {
            let mut pairs = site.signature.parameters.iter().zip(&wanted.parameters);
            site.signature.parameters.len() == wanted.parameters.len()
                && pairs.all(|(a, b)| site.code.types.same(*a, *b))
        };
        let mut sites = Vec::from_iter(self.indirect.iter().copied().filter(fits));
        if sites.iter().any(|site| site.callee == holder) {
            sites.retain(|site| site.callee == holder);
        }
        sites
    }

    pub(super) fn callers_of(
        &self,
        site: &CallInCode<'a>,
    ) -> impl Iterator<Item = &CallInCode<'a>> {
        let (code, is_static) = (site.code, site.caller.declaration.is_static);
        let all = self.named(&site.caller.declaration.name).iter();
        all.filter(move |other| !is_static || std::ptr::eq(other.code, code))
    }
}
