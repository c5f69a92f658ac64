//! Localisation abstraction: a formula is cut down to its most recent terms, and the older ones that
//! those use may have any value. That only adds solutions.

use std::collections::{BTreeSet, HashMap};

use super::{Term, TermArena, TermOp};

impl TermArena {
    /// A formula of about `max_gates` gates that holds whenever `root` does. Terms are numbered as the
    /// code makes them, so it tells of the code just before the place that `root` is about.
    pub fn window(&mut self, root: Term, max_gates: u64) -> Term {
        let (mut pending, mut kept, mut gates_left) =
            (BTreeSet::from([root]), Vec::new(), max_gates);
        let mut copies = HashMap::new();
        while let Some(term) = pending.pop_last() {
            let gates = self.gates(term);
            // These cost nothing, and say what range a value has.
            let is_free = matches!(
                self.op(term),
                TermOp::Constant(_) | TermOp::Variable(_) | TermOp::Extend { .. }
            );
            if is_free || gates <= gates_left.min(max_gates / 2) {
                gates_left = gates_left.saturating_sub(gates);
                pending.extend(self.nodes[term.index()].operands.into_iter().flatten());
                kept.push(term);
            } else {
                copies.insert(term, self.unknown(self.sort(term)));
            }
        }
        for term in kept.into_iter().rev() {
            let node = self.nodes[term.index()];
            let operands = Vec::from_iter(node.operands.iter().flatten().map(|old| copies[old]));
            copies.insert(term, self.make(node.op, node.sort, &operands));
        }
        copies[&root]
    }
}

#[cfg(test)]
mod tests {
    use super::super::Sort;
    use super::*;

    #[test]
    fn a_window_keeps_the_latest_terms_and_frees_the_rest() {
        let mut terms = TermArena::new();
        let [first, second] = [(); 2].map(|()| terms.input(Sort::Bits(32)));
        let product = terms.binary(TermOp::Multiply, first, second);
        let root = terms.less(product, second, true);
        assert_eq!(terms.window(root, u64::MAX), root);
        let window = terms.window(root, 100);
        let (op, [freed, kept, _]) = terms.parts(window);
        assert_eq!((op, kept), (terms.op(root), second));
        assert!(terms.is_opaque(freed));
    }
}
