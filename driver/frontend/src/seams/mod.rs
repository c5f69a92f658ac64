//! Seams: the edits without which code for a device could not run in a test. The search and the
//! emitted tests get the same ones, and none adds a branch. `evocov_seams.h` declares what they call.

mod calls;
mod foreign;
mod macros;
mod rewrite;
mod volatile;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, SUBJECT_MAIN};
use evocov_model::port::{HALT, ITERATIONS, Port};
use evocov_model::rules::Rules;
use evocov_model::syntax::{Expr, ExprKind, Loop, Node, Stmt, UnaryOp};
use evocov_model::types::{Kind, RecordId};
use serde::{Deserialize, Serialize};

use crate::edits::Edits;
use crate::endings::{breaks, can_complete, is_always_true};
use crate::preprocess::Preprocessed;
use macros::MacroNames;
use volatile::Access;

pub use foreign::{Foreign, PLACEHOLDER};

#[derive(Default, Serialize, Deserialize)]
pub struct Seams {
    pub edits: Edits,
    /// Of the unit's own ports and stubs, one to a line.
    pub declarations: String,
}

struct Placer<'a> {
    code: &'a mut Code,
    source: &'a Preprocessed,
    foreign: &'a Foreign,
    rules: &'a Rules,
    edits: Edits,
    declarations: BTreeSet<String>,
    /// Those of the function being visited.
    ports: BTreeSet<String>,
    device_locals: BTreeSet<u32>,
    macros: OnceCell<MacroNames<'a>>,
    record_names: OnceCell<BTreeMap<RecordId, Vec<String>>>,
}

impl Seams {
    /// `untested` are bodies that run although they are none of the unit's functions.
    pub fn place(
        code: &mut Code,
        untested: Vec<Stmt>,
        source: &Preprocessed,
        foreign: &Foreign,
        rules: &Rules,
    ) -> Self {
        let (edits, declarations, ports, device_locals, macros, record_names) = Default::default();
        let mut placer = Placer {
            code,
            source,
            foreign,
            rules,
            edits,
            declarations,
            ports,
            device_locals,
            macros,
            record_names,
        };
        untested.into_iter().for_each(|mut body| placer.statement(&mut body));
        for function in 0..placer.code.functions.iter().take_while(|it| !it.is_spec).count() {
            let mut body =
                std::mem::replace(&mut placer.code.functions[function].body, Stmt::Opaque);
            placer.ports.clear();
            placer.find_device_locals(&body);
            placer.statement(&mut body);
            placer.end_main(function, &body);
            let function = &mut placer.code.functions[function];
            (function.body, function.ports) = (body, placer.ports.clone());
        }
        placer.code.used.remove(PLACEHOLDER);
        placer.code.declared.remove(PLACEHOLDER);
        Self { edits: placer.edits, declarations: String::from_iter(placer.declarations) }
    }
}

impl Placer<'_> {
    /// Gives the C name of a pointer to its stub.
    fn port(&mut self, name: &str, port: Port) -> String {
        let symbol = format!("evocov_port_{name}");
        self.declarations.insert(format!("extern struct evocov_stub *const {symbol};\n"));
        self.code.ports.entry(symbol.clone()).or_insert(port);
        self.ports.insert(symbol.clone());
        symbol
    }

    fn statement(&mut self, statement: &mut Stmt) {
        if let Stmt::Loop(repeat) = statement {
            self.end_loop(repeat);
        }
        let (statements, values) = statement.parts_mut();
        values.into_iter().for_each(|value| self.value(value));
        statements.into_iter().for_each(|inner| self.statement(inner));
    }

    /// An expression whose value is taken.
    fn value(&mut self, expr: &mut Expr) {
        use UnaryOp::{AddressOf, Decrement, Increment};
        self.call(expr);
        let span = expr.span;
        match &mut expr.kind {
            ExprKind::Block(block) => self.statement(block),
            ExprKind::Unary(AddressOf, place) => self.within(place),
            ExprKind::Assign(op, place, value) => {
                self.access(
                    place,
                    Access::Write { span, value: Some(value), reads_first: op.is_some(), step: 0 },
                );
                self.within(place);
                self.value(value);
            }
            ExprKind::Unary(op @ (Increment { .. } | Decrement { .. }), place) => {
                let step = i32::from(*op == Increment { prefix: false })
                    - i32::from(*op == Decrement { prefix: false });
                self.access(place, Access::Write { span, value: None, reads_first: true, step });
                self.within(place);
            }
            ExprKind::Cast(inner) if self.code.types.is_integer(inner.ty) => {
                self.computed_address(expr);
                self.within(expr);
            }
            _ => {
                self.access(expr, Access::Read);
                self.within(expr);
            }
        }
    }

    /// What is evaluated on the way to a place or a value.
    fn within(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Member(base, ..) if self.code.types.pointee(base.ty).is_none() => {
                match base.kind {
                    ExprKind::Member(..)
                    | ExprKind::Index(..)
                    | ExprKind::Variable(_)
                    | ExprKind::Unary(UnaryOp::Dereference, _) => self.within(base),
                    _ => self.value(base),
                }
            }
            _ => expr.operands_mut().into_iter().for_each(|operand| self.value(operand)),
        }
    }

    /// `main` returns 0 at its closing brace, which it would no longer do under the name that tests give it.
    fn end_main(&mut self, function: usize, body: &Stmt) {
        let function = &self.code.functions[function];
        let (result, brace) =
            (self.code.signature(&function.declaration).result, function.body_span.end - 1);
        if function.declaration.name == SUBJECT_MAIN
            && self.code.types.is_integer(result)
            && can_complete(self.code, body)
            && self.foreign.can_rewrite(self.source, brace)
        {
            self.edits.insert(brace, "return 0; ");
        }
    }

    /// An endless loop with nothing in it is a trap. Any other is a task, which a test lets go round a few times.
    fn end_loop(&mut self, repeat: &mut Loop) {
        let span = repeat.condition_span;
        if !is_always_true(repeat)
            || can_leave(&repeat.body)
            || !self.foreign.can_rewrite(self.source, span.start)
        {
            return;
        }
        let seam = if repeat.step.is_none() && repeat.body.expressions().is_empty() {
            format!("(evocov_trap(\"{HALT}\", 0), 1)")
        } else {
            let count = Kind::Int { signed: false, text: false };
            let ty = Some(self.code.types.add(count, 2, Some("unsigned short".to_owned())));
            let port = self.port(
                "iterations",
                Port {
                    name: ITERATIONS.to_owned(),
                    ty,
                    aliases: vec![(evocov_model::rules::InputKind::Result, ITERATIONS.to_owned())],
                },
            );
            format!("(evocov_iterate({port}, {}), 1)", u8::from(!repeat.tests_first))
        };
        self.edits.replace(span, seam);
        repeat.is_endless = true;
    }
}

/// Whether a loop's body has a statement that may end the loop.
fn can_leave(body: &Stmt) -> bool {
    let (mut returns, mut labels, mut targets) = (false, BTreeSet::new(), Vec::new());
    body.walk(&mut |node| match node {
        Node::Stmt(Stmt::Return(_)) => returns = true,
        Node::Stmt(Stmt::Label(name)) => _ = labels.insert(name),
        Node::Stmt(Stmt::Goto { label, .. }) => targets.push(label),
        _ => {}
    });
    returns
        || breaks(body)
        || targets.iter().any(|it| it.as_ref().is_none_or(|it| !labels.contains(it)))
}
