//! Constant tables: what they hold, and which of their places a variable index can lead to.

use evocov_model::code::TableValue;
use evocov_model::syntax::{Expr, ExprKind, Variable};
use evocov_model::types::Kind;

use super::Machine;
use super::access::ObjectOffset;
use crate::memory::{Backing, OffsetPattern, Sharing, SymbolicState};
use crate::tables::ConstantTable;
use crate::term::{ObjectId, Sort, TRUE, Term, TermOp};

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
                let [address, other] = [(); 2].map(|()| terms.unknown(Sort::Bits(width)));
                let [null, one] = [0, 1].map(|number| terms.constant(number, width));
                let (is_null, odd) =
                    (terms.equal(address, null), terms.binary(TermOp::BitOr, other, one));
                // This is any number but 0. As a choice, it would be split into cases at each use.
                let mend = terms.choose(is_null, odd, null);
                terms.binary(TermOp::BitOr, address, mend)
            }
        }
    }

    /// The size of the elements, if the worker ends each run whose index into `array` is out of
    /// bounds. Only then may a proof assume that none is, or some run would seem to refute it.
    pub(super) fn checked_stride(&self, array: &Expr) -> Option<u64> {
        let bare = array.bare();
        let Kind::Array { element, len } = self.types[bare.ty].kind else { return None };
        let is_checked = match bare.kind {
            ExprKind::Variable(Variable::Global(_)) => true,
            ExprKind::Variable(Variable::Parameter(_)) => false,
            // A struct that ends in an array of one element may be meant to have more.
            _ => len.is_some_and(|len| len > 1),
        };
        let size = self.types[element].size;
        (is_checked && self.stride(array.ty) == Some(size)).then_some(size)
    }

    /// Notes that `to` is `from` moved by `bytes`. A `checked_stride` divides those, and since the
    /// index is within bounds the offset does not wrap around.
    pub(super) fn note_move(
        &mut self,
        from: ObjectOffset,
        to: Term,
        bytes: Term,
        checked_stride: Option<u64>,
    ) {
        if !self.is_proving() || self.memory.object(from.id).sharing != Sharing::Constant {
            return;
        }
        let old = self.memory.pattern(from.id, from.offset);
        let new = match self.memory.terms.signed_value(bytes) {
            Some(bytes) => old.map(|old| old.moved(bytes)),
            None => old.zip(checked_stride).map(|(old, stride)| old.indexed(stride)),
        };
        self.memory.note_pattern(from.id, to, new);
    }
}

impl OffsetPattern {
    fn moved(self, bytes: i128) -> Self {
        Self { first: self.first + bytes, ..self }
    }

    fn indexed(self, mut stride: u64) -> Self {
        // This is Euclid's algorithm for the greatest common divisor.
        let mut step = self.step;
        while stride != 0 {
            (step, stride) = (stride, step % stride);
        }
        Self { step, ..self }
    }
}
