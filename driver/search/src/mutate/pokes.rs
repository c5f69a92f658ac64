//! The least step behind the interface: one field of an object that calls have built is set just before the
//! tested call. Such a state is far nearer to one that could occur than a struct filled from nothing.

use evocov_executor::{Cell, ObjectRole, Operands};
use evocov_model::layout::Leaf;
use evocov_model::types::Kind;

use super::Mutator;
use crate::entry::CorpusEntry;
use crate::random::Draw;

impl Mutator<'_> {
    /// The user's constraints are kept only in what an input starts with.
    pub(super) fn may_store_in_objects(&self) -> bool {
        let target = self.edit.target;
        target.scope.constraints().is_empty() && !self.edit.input.tests_by_thunk(target)
    }

    /// Sets a number that the function uses in one of its objects, often to what the goal's condition wants.
    pub(super) fn poke(&mut self, parent: &CorpusEntry, goal: Option<u32>) -> Option<()> {
        let (known, target, types) = (self.edit.known, self.edit.target, self.edit.target.types());
        let (&last, earlier) = self.edit.input.calls.split_last()?;
        if earlier.is_empty() || self.edit.input.is_public || !self.may_store_in_objects() {
            return None;
        }
        let count = target.scope.callables[last.callable as usize].declared_count;
        let argument =
            self.edit.argument(last, self.random.below(count.max(1)).checked_rem(count)?)?;
        let Kind::Record(id) = types[types.pointee(argument.ty)?].kind else { return None };
        let used = &known.reach(last.callable as usize).fields;
        let field = self.random.pick_where(&types.record(id).fields, |field| {
            types.spell_plainly(field.ty).is_some()
                && field.bit_width.is_none()
                && !types[field.ty].is_const
                && field.name.clone().is_some_and(|name| used.contains(&(id, name)))
        })?;
        let (ty, offset, call) = (types[field.ty].plain, (field.bit_offset / 8) as u32, last.slot);
        let link = self.edit.input.links.iter().find(|link| link.to == argument.address);
        let role = match link {
            Some(link) => ObjectRole::Poke { call, holder: link.from, offset },
            None => {
                let object = self.edit.array_starting_at(self.edit.address_in(argument))?;
                let is_whole = matches!(types[object.ty].kind, Kind::Record(own) if own == id);
                ObjectRole::Feed { call, to: is_whole.then(|| object.address() + offset)? }
            }
        };
        let old = self.edit.input.objects.iter().find(|object| object.role == role).copied();
        let store = old.or_else(|| self.edit.input.add_object(ty, types[ty].size as u32, role))?;
        let cell = Cell::new(types, store.address(), Leaf::whole(0, ty))?;
        match self.choose_comparison(parent, goal) {
            Some(wanted) if wanted.operands == Operands::Integer && cell.is_integer() => {
                let operand = if self.random.coin() { wanted.right } else { wanted.left };
                let value = i128::from(operand as i64) + self.nudge();
                self.edit.set_integer(cell, value);
            }
            _ => self.set_fresh(cell),
        }
        Some(())
    }
}
