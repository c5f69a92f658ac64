//! Constant tables: what they hold, and which of their places a variable index can lead to.

use evocov_model::code::TableValue;
use evocov_model::syntax::{Expr, ExprKind, Variable};
use evocov_model::types::Kind;

use super::Machine;
use crate::memory::{Backing, OffsetPattern, Sharing, SymbolicState};
use crate::tables::ConstantTable;
use crate::term::{FALSE, ObjectId, Sort, TRUE, Term, TermOp};

#[derive(Clone, Copy)]
pub struct CheckedIndex {
    /// The size of an element.
    stride: u64,
    highest: Option<u64>,
}

impl Machine<'_> {
    /// Gives an object the contents of a table, on every path.
    pub(super) fn fill_table(&mut self, id: ObjectId, table: &ConstantTable) {
        let object = &mut self.memory.objects[id.0 as usize];
        (object.sharing, object.size) = (Sharing::Private, Some(table.size));
        let state = std::mem::replace(&mut self.memory.state, SymbolicState::start());
        // Filling it is the same work for each function, and should not use up the steps of any.
        let (steps, terms) = (self.memory.steps, self.memory.terms.len());
        self.memory.reset(id, Some(Backing::Zero));
        for entry in table.entries {
            for start in (0..entry.size).step_by(8) {
                let width = 8 * (entry.size - start).min(8) as u32;
                let value = self.table_value(&entry.value, width);
                let offset = self.address_constant(entry.offset + start);
                self.memory.write(id, offset, value, TRUE);
            }
        }
        self.memory.steps = steps;
        self.limits.steps += (self.memory.terms.len() - terms) as u64;
        self.memory.settle(id, Sharing::Constant);
        self.memory.state = state;
    }

    fn table_value(&mut self, value: &TableValue, width: u32) -> Term {
        let terms = &mut self.memory.terms;
        match value {
            TableValue::Bits(bits) => terms.constant((*bits).into(), width),
            TableValue::Unknown => terms.unknown(Sort::Bits(width)),
            TableValue::Address(_) => {
                let address = terms.unknown(Sort::Bits(width));
                self.never_null.insert(address);
                address
            }
        }
    }

    /// When a pointer that was read from a table is null. Each row answers for itself, which spares
    /// Z3 the bits of all the addresses. The result is `None` for any other pointer.
    pub(super) fn is_null_in_table(&mut self, pointer: Term) -> Option<Term> {
        let (mut rows, mut rest) = (Vec::new(), pointer);
        while let (TermOp::Choose, [condition, row, others]) = self.memory.terms.parts(rest) {
            rows.push((condition, row));
            rest = others;
        }
        rows.push((TRUE, rest));
        if !rows.iter().any(|(_, row)| self.is_never_null(*row)) {
            return None;
        }
        let (null, mut is_null) = (self.address_constant(0), FALSE);
        for (condition, row) in rows.into_iter().rev() {
            let is_address = self.is_never_null(row);
            let terms = &mut self.memory.terms;
            let own = if is_address { FALSE } else { terms.equal(row, null) };
            is_null = terms.choose(condition, own, is_null);
        }
        Some(is_null)
    }

    fn is_never_null(&self, pointer: Term) -> bool {
        let (TermOp::Pointer(id), [base, offset, _]) = self.memory.terms.parts(pointer) else {
            return self.never_null.contains(&pointer);
        };
        // Within an array of unknown length, an offset that is not negative is taken to be inside.
        let size = self.memory.object(id).size.unwrap_or(i16::MAX as u64);
        self.never_null.contains(&base)
            && self.memory.terms.value(offset).is_some_and(|offset| offset <= size.into())
    }

    /// Describes the index in `whole`, if the worker ends each run in which that is outside `array`.
    /// Only then may a proof assume that it is inside, or some run would seem to refute the proof.
    pub(super) fn checked_index(&self, array: &Expr, whole: &Expr) -> Option<CheckedIndex> {
        let bare = array.bare();
        let Kind::Array { element, len } = self.types[bare.ty].kind else { return None };
        let is_checked = match bare.kind {
            ExprKind::Variable(Variable::Global(_)) => !self.has_classes(),
            ExprKind::Variable(Variable::Parameter(_)) => false,
            // A struct that ends in an array of one element may be meant to have more.
            _ => len.is_some_and(|len| len > 1),
        };
        let stride = self.types[element].size;
        // A sum may point just past the end.
        let is_sum = !matches!(whole.kind, ExprKind::Index(..));
        let highest = len.map(|len| if is_sum { len } else { len.saturating_sub(1) });
        (is_checked && self.stride(array.ty) == Some(stride))
            .then_some(CheckedIndex { stride, highest })
    }

    /// Notes that the offset `to` is `from` moved by `bytes`. Under a checked `index`, the offset does not wrap
    /// around.
    pub(super) fn note_move(
        &mut self,
        id: ObjectId,
        from: Term,
        to: Term,
        bytes: Term,
        index: Option<CheckedIndex>,
    ) {
        if !self.is_proving() || self.memory.object(id).sharing != Sharing::Constant {
            return;
        }
        let old = self.memory.pattern(id, from);
        let new = match self.memory.terms.signed_value(bytes) {
            Some(bytes) => old.map(|old| OffsetPattern { first: old.first + bytes, ..old }),
            None => old.zip(index).map(|(old, index)| indexed(old, index)),
        };
        self.memory.note_pattern(id, to, new);
    }

    /// An element whose address is taken may be the one just past the end.
    pub(super) fn note_address_taken(&mut self, address: Term) {
        if let (TermOp::Pointer(id), [_, offset, _]) = self.memory.terms.parts(address)
            && let Some(pattern) = self.memory.pattern(id, offset)
        {
            self.memory.note_pattern(id, offset, Some(OffsetPattern { reach: None, ..pattern }));
        }
    }
}

fn indexed(old: OffsetPattern, CheckedIndex { stride, highest }: CheckedIndex) -> OffsetPattern {
    // This is Euclid's algorithm for the greatest common divisor.
    let (mut step, mut rest) = (old.step, stride);
    while rest != 0 {
        (step, rest) = (rest, step % rest);
    }
    let reach = old.reach.zip(highest).map(|(reach, highest)| reach + highest * stride);
    OffsetPattern { first: old.first, step, reach }
}
