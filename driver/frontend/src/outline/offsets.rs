//! Finds where in the text each piece of a function's work is written.

use std::cell::OnceCell;
use std::collections::HashMap;

use evocov_analysis::flow::Work;
use evocov_model::code::Function;
use evocov_model::syntax::{Node, Stmt};

use crate::preprocessed::Preprocessed;

pub struct WorkOffsets<'a> {
    function: &'a Function,
    source: &'a Preprocessed,
    /// The offset of each jump, by the address of its statement in the model.
    jumps: OnceCell<HashMap<*const Stmt, u32>>,
}

impl<'a> WorkOffsets<'a> {
    pub fn new(function: &'a Function, source: &'a Preprocessed) -> Self {
        Self { function, source, jumps: OnceCell::new() }
    }

    /// This is `None` for work that has no place of its own.
    pub fn of(&self, work: &Work) -> Option<u32> {
        match work {
            // An operator's own work comes after its operands, which may lie in other blocks.
            Work::Evaluate(expr) if expr.operands().is_empty() => Some(expr.span.start),
            Work::Jump(_, jump) => {
                let jumps = self.jumps.get_or_init(|| self.find_jumps());
                jumps.get(&std::ptr::from_ref(*jump)).copied()
            }
            Work::Evaluate(_) | Work::Initialise(..) => None,
        }
    }

    /// The model keeps no span for `break`, `continue` or a bare `return`. But the text has them in
    /// the order in which the model is walked, so they can be paired if their numbers agree.
    fn find_jumps(&self) -> HashMap<*const Stmt, u32> {
        let body = self.function.body_span;
        let mut written = Vec::new();
        for pair in self.source.tokens(body).windows(2) {
            if matches!(pair[0].text, b"break" | b"continue" | b"return") && pair[1].text == b";" {
                written.push(body.start + pair[0].offset);
            }
        }
        let mut modelled = Vec::new();
        let mut jumps = HashMap::new();
        self.function.body.walk(&mut |node| match node {
            Node::Stmt(jump @ (Stmt::Break | Stmt::Continue | Stmt::Return(None))) => {
                modelled.push(std::ptr::from_ref(jump));
            }
            Node::Stmt(jump @ Stmt::Goto { span, .. }) => {
                jumps.insert(std::ptr::from_ref(jump), span.start);
            }
            _ => {}
        });
        if written.len() == modelled.len() {
            jumps.extend(modelled.into_iter().zip(written));
        }
        jumps
    }
}
