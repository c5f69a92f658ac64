//! What a function does with the object that one of its parameters points to, as its body and those of
//! its callees show: it may set it up, keep it, or free it.

use std::collections::BTreeSet;

use evocov_model::syntax::{Expr, ExprKind, Node, Stmt, Variable};

use super::initialises;
use crate::names;
use crate::program::{Body, ProgramDefinitions};

/// A parameter is followed through so many calls. Wrappers are rarely deeper.
pub(super) const DEEPEST_CALL: usize = 4;

#[derive(Clone, Copy)]
pub struct ParameterUse<'d, 'a> {
    pub definitions: &'d ProgramDefinitions<'a>,
    pub body: Body,
    pub parameter: usize,
}

impl<'a> ParameterUse<'_, 'a> {
    /// It fills the object without needing anything of it, or writes most of it and carries nothing
    /// over, or is named as an initialiser and writes some of it.
    pub fn sets_up(self) -> bool {
        let name = self.definitions.function(self.body).name();
        let is_named = names::is_initialiser(name);
        let does = |this: Self| {
            let (code, function) =
                (this.definitions.code(this.body), this.definitions.function(this.body));
            let (written, field_count) = this.written_fields();
            let is_own = this.body == self.body;
            // To write one field of two is to reset an object, as `text_clear` does, and not to make one.
            let only_resets = written == 1 && field_count > 1;
            (is_named && written > 0)
                || ((is_own || is_named)
                    && !only_resets
                    && initialises(code, function, this.parameter))
                || (is_own && written >= 4 && 2 * written >= field_count && !this.carries_state())
        };
        !names::may_be_destructor(name) && self.anywhere(DEEPEST_CALL, &does)
    }

    /// It stores the pointer, or a copy of the object with the pointers in it, where that outlasts the call.
    pub fn keeps(self) -> bool {
        self.anywhere(DEEPEST_CALL, &|this| {
            this.expressions().into_iter().any(|expr| match &expr.kind {
                ExprKind::Assign(None, place, value) => {
                    let types = &this.definitions.code(this.body).types;
                    this.is_parameter(value)
                        && types.holds_pointer(value.ty)
                        && !matches!(place.kind, ExprKind::Variable(_))
                }
                _ => false,
            })
        })
    }

    /// It passes the pointer to `free`, or to a hook that returns nothing and takes nothing else.
    pub fn frees(self) -> bool {
        self.anywhere(DEEPEST_CALL, &|this| {
            let types = &this.definitions.code(this.body).types;
            this.expressions().into_iter().any(|expr| {
                let ExprKind::Call(callee, arguments) = &expr.kind else { return false };
                let is_free = match &callee.bare().kind {
                    ExprKind::Function(name) => name == "free",
                    _ => types.is_void(expr.ty),
                };
                is_free && matches!(&arguments[..], [only] if this.is_parameter(only) || this.is_typed_copy(only))
            })
        })
    }

    /// Whether it is a local that is declared as the parameter with another type, as that of an untyped handle is.
    fn is_typed_copy(self, expr: &Expr) -> bool {
        let pointer = expr.pointer_to_record(&self.definitions.code(self.body).types);
        let ExprKind::Variable(Variable::Local(number)) = pointer.kind else { return false };
        let mut is_copy = false;
        self.definitions.function(self.body).body.walk(&mut |node| {
            if let Node::Stmt(Stmt::Declare { local, value: Some(value), .. }) = node
                && let ExprKind::Cast(inner) = &value.kind
            {
                is_copy |= *local == number && self.is_parameter(inner);
            }
        });
        is_copy
    }

    /// Whether something holds here, or in a callee that is passed the pointer.
    pub(super) fn anywhere(self, depth: usize, holds: &dyn Fn(Self) -> bool) -> bool {
        if holds(self) {
            return true;
        }
        let mut passed = BTreeSet::new();
        for expr in self.expressions() {
            if let ExprKind::Call(callee, arguments) = &expr.kind
                && let ExprKind::Function(name) = &callee.bare().kind
                && let Some(at) = arguments.iter().position(|value| self.is_parameter(value))
                && let Some(body) = self.definitions.named(self.body.unit, name)
            {
                passed.insert((body, at));
            }
        }
        let holds_there =
            |(body, parameter)| Self { body, parameter, ..self }.anywhere(depth - 1, holds);
        depth > 0 && passed.into_iter().any(holds_there)
    }

    /// How many of the object's fields it assigns, and how many there are.
    fn written_fields(self) -> (usize, usize) {
        let types = &self.definitions.code(self.body).types;
        let (mut written, mut field_count) = (BTreeSet::new(), 0);
        for expr in self.expressions() {
            if let ExprKind::Assign(None, place, _) = &expr.kind
                && let ExprKind::Member(base, record, name) = &place.kind
                && self.is_parameter(base)
            {
                written.insert(name);
                field_count = types.record(*record).fields.len();
            }
        }
        (written.len(), field_count)
    }

    /// Whether it reads a field before it assigns it, as a parser that goes on where it stopped does.
    fn carries_state(self) -> bool {
        let field = |expr: &'a Expr| match &expr.kind {
            ExprKind::Member(base, _, name) if self.is_parameter(base) => Some(name),
            _ => None,
        };
        let (mut read_first, mut assigned) = (BTreeSet::new(), BTreeSet::new());
        for expr in self.expressions() {
            if let ExprKind::Assign(None, place, _) = &expr.kind {
                assigned.extend(field(place));
            } else {
                read_first.extend(field(expr).filter(|name| !assigned.contains(name)));
            }
        }
        !read_first.is_disjoint(&assigned)
    }

    pub(super) fn expressions(self) -> Vec<&'a Expr> {
        self.definitions.function(self.body).body.expressions()
    }

    pub(super) fn is_parameter(self, expr: &Expr) -> bool {
        let parameter = Variable::Parameter(self.parameter as u32);
        let pointer = expr.pointer_to_record(&self.definitions.code(self.body).types);
        matches!(&pointer.kind, ExprKind::Variable(variable) if *variable == parameter)
    }
}
