//! Seams: the edits without which code for a device could not run in a test.
//!
//! They go around volatile accesses, assembly, endless loops and the calls that the user names.
//! Each register becomes a *port*, which a test scripts as it does a stub. The search and the
//! emitted tests get the same seams, and none adds a branch. `evocov_seams.h` declares what they
//! call.

mod calls;
mod macros;
mod memory;
mod ports;
mod rewrite;
mod targets;
mod volatile;
mod walks;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, PointerParameter, SUBJECT_MAIN};
use evocov_model::port::{HALT, ITERATIONS, Port};
use evocov_model::rules::{InputKind, Rules};
use evocov_model::syntax::{Expr, ExprKind, Loop, Node, Stmt, UnaryOp};
use evocov_model::types::{Kind, RecordId};
use serde::{Deserialize, Serialize};

use crate::completion::{breaks, can_complete, is_always_true};
use crate::edits::Edits;
use crate::foreign::{Foreign, PLACEHOLDER};
use crate::preprocessed::Preprocessed;
use macros::MacroNames;
use volatile::VolatileAccess;
use walks::PointerWalks;

#[derive(Default, Serialize, Deserialize)]
pub struct Seams {
    pub edits: Edits,
    /// The declarations of the unit's own ports and stubs, one to a line.
    pub declarations: String,
}

struct SeamPlacer<'a> {
    code: &'a mut Code,
    source: &'a Preprocessed,
    foreign: &'a Foreign,
    rules: &'a Rules,
    edits: Edits,
    declarations: BTreeSet<String>,
    /// The ports of the function being visited.
    ports: BTreeSet<String>,
    /// Its locals that point to one fixed address all their life.
    device_locals: BTreeSet<u32>,
    function_name: String,
    walks: PointerWalks,
    /// For each of its parameters that may hold a device's address, the variable that says if it does.
    watched: BTreeMap<u32, String>,
    device_parameters: &'a BTreeSet<PointerParameter>,
    macros: OnceCell<MacroNames<'a>>,
    record_names: OnceCell<BTreeMap<RecordId, Vec<String>>>,
}

impl Seams {
    /// `untested` are bodies that run although they are none of the unit's functions. Callers may
    /// pass a device's address to the `device_parameters`.
    pub fn place(
        code: &mut Code,
        untested: &mut [Stmt],
        source: &Preprocessed,
        foreign: &Foreign,
        rules: &Rules,
        device_parameters: &BTreeSet<PointerParameter>,
    ) -> Self {
        let mut placer = SeamPlacer {
            code,
            source,
            foreign,
            rules,
            edits: Edits::default(),
            declarations: BTreeSet::new(),
            ports: BTreeSet::new(),
            device_locals: BTreeSet::new(),
            function_name: String::new(),
            walks: PointerWalks::default(),
            watched: BTreeMap::new(),
            device_parameters,
            macros: OnceCell::new(),
            record_names: OnceCell::new(),
        };
        for body in untested {
            placer.statement(body);
        }
        let own_functions = placer.code.functions.iter().take_while(|function| !function.is_spec);
        for number in 0..own_functions.count() {
            let mut body = std::mem::replace(&mut placer.code.functions[number].body, Stmt::Opaque);
            placer.ports.clear();
            placer.find_device_locals(&body);
            placer.walks = PointerWalks::of(placer.code, &placer.code.functions[number], &body);
            placer.watch_parameters(number);
            placer.statement(&mut body);
            placer.end_main(number, &body);
            let function = &mut placer.code.functions[number];
            function.body = body;
            function.ports = placer.ports.clone();
        }
        placer.code.used.remove(PLACEHOLDER);
        placer.code.declared.remove(PLACEHOLDER);
        Self { edits: placer.edits, declarations: String::from_iter(placer.declarations) }
    }
}

impl SeamPlacer<'_> {
    /// Registers a port, and returns the name of the pointer to its stub in C.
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
        for value in values {
            self.value(value);
        }
        for inner in statements {
            self.statement(inner);
        }
    }

    /// Visits an expression whose value is taken.
    fn value(&mut self, expr: &mut Expr) {
        use UnaryOp::{AddressOf, Decrement, Increment};
        self.call(expr);
        self.pass_addresses(expr);
        let span = expr.span;
        match &mut expr.kind {
            ExprKind::Block(block) => self.statement(block),
            ExprKind::Unary(AddressOf, place) => self.within(place),
            ExprKind::Assign(op, place, value) => {
                self.access(
                    place,
                    VolatileAccess::Write {
                        span,
                        value: Some(value),
                        reads_first: op.is_some(),
                        step: 0,
                    },
                );
                self.within(place);
                self.value(value);
            }
            ExprKind::Unary(op @ (Increment { .. } | Decrement { .. }), place) => {
                // A postfix operator's value is the old one.
                let step = match op {
                    Increment { prefix: false } => 1,
                    Decrement { prefix: false } => -1,
                    _ => 0,
                };
                self.access(
                    place,
                    VolatileAccess::Write { span, value: None, reads_first: true, step },
                );
                self.within(place);
            }
            ExprKind::Cast(inner) if self.code.types.is_integer(inner.ty) => {
                self.computed_address(expr);
                self.within(expr);
            }
            _ => {
                self.access(expr, VolatileAccess::Read);
                self.within(expr);
            }
        }
    }

    /// Visits what is evaluated on the way to a place or a value, without accessing the place
    /// itself.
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
            _ => {
                for operand in expr.operands_mut() {
                    self.value(operand);
                }
            }
        }
    }

    /// `main` returns 0 at its closing brace, which it would no longer do under the name that tests
    /// give it.
    fn end_main(&mut self, function: usize, body: &Stmt) {
        let function = &self.code.functions[function];
        let result = self.code.signature(&function.declaration).result;
        let brace = function.body_span.end - 1;
        if function.declaration.name == SUBJECT_MAIN
            && self.code.types.is_integer(result)
            && can_complete(self.code, body)
            && self.foreign.can_rewrite(self.source, brace)
        {
            self.edits.insert(brace, "return 0; ");
        }
    }

    /// An endless loop with nothing in it is a trap. Any other is a task, which a test lets go
    /// round a few times.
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
                    aliases: vec![(InputKind::Result, ITERATIONS.to_owned())],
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
    let mut returns = false;
    let mut labels = BTreeSet::new();
    let mut targets = Vec::new();
    body.walk(&mut |node| match node {
        Node::Stmt(Stmt::Return(_)) => returns = true,
        Node::Stmt(Stmt::Label(name)) => _ = labels.insert(name),
        Node::Stmt(Stmt::Goto { label, .. }) => targets.push(label),
        _ => {}
    });
    returns
        || breaks(body)
        || targets.iter().any(|target| target.as_ref().is_none_or(|label| !labels.contains(label)))
}
