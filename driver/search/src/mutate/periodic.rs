//! Changes for code that is called again and again: inputs that change between the calls, counters
//! that take many of them, and devices that answer only after a while.

use evocov_executor::{Cell, Class, Operands, Role};
use evocov_model::layout::Leaf;

use super::Mutator;
use super::calls::MOST_REPEATS;
use crate::editor::length;
use crate::entry::{Compare, Entry};

impl Mutator<'_> {
    /// Whether a cell is a number in a variable that the function reads and does not keep its state in.
    fn can_feed(&self, cell: Cell) -> bool {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let assigned = &self.edit.known.reaches[self.focus.function as usize].assigned;
        let is_bit_field = cell.field.is_some_and(|(record, at)| {
            types.record(record).fields[at as usize].bit_width.is_some()
        });
        let global =
            target.global_at(cell.address.into()).filter(|it| it.bytes != target.fake_libc);
        global.is_some_and(|it| {
            !assigned.contains(it.name) && !target.scope.writable.contains_key(it.name)
        }) && types.spell_plainly(cell.ty).is_some()
            && !types[cell.ty].is_volatile
            && !is_bit_field
    }

    /// Adds a call before which such a variable gets another value.
    pub(super) fn feed(&mut self, parent: &Entry) -> Option<()> {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let cells = Vec::from_iter(parent.cells.iter().copied().filter(|it| self.can_feed(*it)));
        let variable = *self
            .pick(&cells)
            .filter(|it| self.edit.input.feeds().all(|feed| feed.2 != it.address))?;
        self.copy_call(self.edit.input.calls.len() - 1)?;
        let (ty, bits, mut last) = (types[variable.ty].plain, self.edit.bits(variable), None);
        for call in
            self.edit.input.calls.clone().iter().filter(|it| it.callable == self.focus.function)
        {
            let role = Role::Feed { call: call.slot, to: variable.address };
            let feed = self.edit.input.add_object(ty, types[ty].size as u32, role)?;
            last = Cell::new(types, feed.address(), Leaf::whole(0, ty));
            last?.set(target, self.edit.input, bits);
        }
        self.change_cell(parent, last?)
    }

    /// Gives the call in one slot the feeds of that in another.
    pub(super) fn copy_feeds(&mut self, from: u32, call: u32) -> Option<()> {
        for (feed, _, to) in Vec::from_iter(self.edit.input.feeds().filter(|it| it.1 == from)) {
            let copy = self.edit.input.add_object(feed.ty, feed.size, Role::Feed { call, to })?;
            self.edit.input.copy(self.edit.target, feed.bytes(), copy.address());
        }
        Some(())
    }

    /// Takes an operand of the goal for a count of calls, and repeats a call until it gets there: the
    /// last, if that has moved it, and otherwise an earlier one.
    pub(super) fn wait(&mut self, parent: &Entry, goal: Option<u32>) -> Option<()> {
        let mut own = parent
            .compares
            .iter()
            .rev()
            .filter(|it| Some(it.goal) == goal && it.operands == Operands::Integer);
        let (last, before) = (own.next()?, own.next().filter(|_| !self.one_in(4)));
        let gap = |it: &Compare| i128::from(it.right.wrapping_sub(it.left) as i64);
        let count = self.edit.input.calls.len();
        let (at, more) = match before {
            Some(before) => (count - 1, gap(last).checked_div(gap(before) - gap(last))?),
            None if count > 1 => {
                let at = self.below(count - 1);
                (
                    at,
                    (gap(last) * i128::from(self.edit.input.calls[at].repeat))
                        .checked_div((last.left as i64).into())?,
                )
            }
            None => return None,
        };
        let more = u32::try_from(more).ok().filter(|it| (1..MOST_REPEATS).contains(it))?
            + self.below(2) as u32;
        let call = Some(&mut self.edit.input.calls[at]).filter(|it| count > 1 || it.repeat > 1)?;
        call.repeat = (call.repeat + more).min(MOST_REPEATS);
        Some(())
    }

    /// Adds a last call with other inputs, to see what follows from the state that the others have built.
    pub fn go_on(&mut self, parent: &Entry) -> Option<()> {
        if self.one_in(2) && self.feed(parent).is_some() {
            return Some(());
        }
        self.copy_call(self.edit.input.calls.len() - 1)
    }

    /// A script's last item comes for ever, which may be what a loop hangs on. A zero after it may end that.
    pub fn end_script(&mut self) -> Option<()> {
        let objects = self.edit.input.objects.clone();
        let script = *self.pick_where(&objects, |it| it.role == Role::Script)?;
        self.edit.resize(script, length(self.edit.target, script) + 1).map(drop)
    }

    /// Has an item of a script last for as many calls as a number in the code says.
    pub(super) fn delay(&mut self, channel: Cell) -> Option<()> {
        let target = self.edit.target;
        let script = self.edit.array_at(self.edit.bits(channel) as u64)?;
        let count = Some(length(target, script)).filter(|it| *it > 1)?;
        self.cell_of(script).filter(|it| it.class != Class::Pointer)?;
        let times =
            *self.pick_where(&self.focus.literals.integers, |it| *it > 2)? + self.near_zero() - 1;
        let index = self.below(count as usize - 1) as u32;
        self.repeat_elements(script, index, 1, times.try_into().ok()?)
    }
}
