//! Changes to the sequence of calls. The last is always to the function being searched.

use evocov_executor::{Cell, Class, Link, Object, Role, slot_address};

use super::Mutator;
use crate::liberty::Liberty;
use crate::makers::{Maker, Way};

const MOST_CALLS: usize = 12;
pub(super) const MOST_REPEATS: u32 = 70_000;

impl Mutator<'_> {
    /// Fills an empty input with one call, whose pointers all point to something.
    pub fn start(&mut self, is_plain: bool) {
        if let Some(frame) = self.edit.input.add_call(self.edit.target, 0, self.focus.function) {
            for cell in self.arguments(frame) {
                if cell.class == Class::Pointer || !is_plain {
                    self.set_fresh(cell);
                }
            }
        }
        self.edit.keep_conventions();
    }

    pub(super) fn arguments(&self, frame: Object) -> Vec<Cell> {
        let (Role::Frame(callable), mut cells) = (frame.role, Vec::new()) else {
            return Vec::new();
        };
        let size = self.edit.target.frames[callable as usize].declared_size.min(1024);
        self.edit.target.cells(
            self.edit.input,
            frame.address()..frame.address() + size,
            &mut |cell| cells.push(cell),
        );
        cells
    }

    pub(super) fn change_calls(&mut self) -> Option<()> {
        let count = self.edit.input.calls.len();
        let index = self.below(count);
        match self.below(8) {
            0 if index + 1 < count => {
                self.edit.input.remove_call(index);
                self.edit.input.collect_garbage();
                Some(())
            }
            1..3 => {
                let old = self.edit.input.calls[index].repeat;
                let literal =
                    self.pick(&self.focus.literals.integers).and_then(|it| u32::try_from(*it).ok());
                let new = match (self.below(4), literal) {
                    (0, Some(literal)) if self.focus.needs_calls => {
                        literal.saturating_add_signed(self.near_zero() as i32)
                    }
                    (1, _) if self.focus.needs_calls => old * 2,
                    _ => old.saturating_add_signed(
                        self.near_zero() as i32 * (1 + self.skewed(3) as i32),
                    ),
                };
                (new != old && (1..=MOST_REPEATS).contains(&new))
                    .then(|| self.edit.input.calls[index].repeat = new)
            }
            _ if count >= MOST_CALLS => None,
            3..5 => {
                let late = count - 1 - self.below(2).min(count - 1);
                let index = if self.one_in(3) { index } else { late };
                self.copy_call(index)
            }
            _ => {
                let callable = *self.pick(&self.focus.preparers)?;
                // Nothing can use an object before it is made.
                let first = usize::from(self.focus.liberty == Liberty::Calls).min(count - 1);
                let index = if self.one_in(2) { count - 1 } else { index.max(first) };
                self.insert_call(index, callable)
            }
        }
    }

    /// Has an earlier call make the object for an argument of the last.
    pub(super) fn construct(&mut self, argument: Cell) -> Option<()> {
        let count = self.edit.input.calls.len();
        let is_last = evocov_executor::slot_of(argument.address.into())
            == Some(self.edit.input.calls.last()?.slot);
        let (callable, parameter) = self
            .edit
            .known
            .parameter(self.edit.input, argument)
            .filter(|_| is_last && count < MOST_CALLS)?;
        let (known, target) = (self.edit.known, self.edit.target);
        let mut makers = known.makers_for(callable, parameter);
        if self.focus.liberty == Liberty::Calls {
            makers.retain(|it| it.is_root);
        }
        let maker = *self.pick(&makers)?;
        let frame = self.edit.input.add_call(target, 0, maker.callable)?;
        self.arguments(frame).into_iter().for_each(|cell| self.set_fresh(cell));
        self.edit.set_pointer(argument, 0);
        let (Way::Stores(at) | Way::Initialises(at)) = maker.way else {
            self.edit.input.links.push(Link { to: argument.address, from: frame.address() });
            return Some(());
        };
        let parameter = target.frames[maker.callable as usize].parameters[at];
        let ty = target.scope.object_type(target.types().pointee(parameter.ty)?)?;
        let object = self.edit.new_object(ty, 1, Role::Data)?.address();
        self.edit
            .set_pointer(Cell::new(target.types(), frame.address(), parameter)?, object.into());
        match maker.way {
            Way::Stores(_) => {
                self.edit.input.links.push(Link { to: argument.address, from: object })
            }
            _ => self.edit.set_pointer(argument, object.into()),
        }
        self.edit.input.collect_garbage();
        Some(())
    }

    /// Adds a last call, which is passed in a parameter what the last so far has made.
    pub fn take_over(&mut self, parameter: usize, maker: Maker) -> Option<()> {
        let (target, count) = (self.edit.target, self.edit.input.calls.len());
        let cell = |frame: u32, callable: u32, at: usize| {
            Cell::new(target.types(), frame, target.frames[callable as usize].parameters[at])
        };
        let earlier =
            slot_address(self.edit.input.calls.last().filter(|_| count < MOST_CALLS)?.slot);
        let frame = self.edit.input.add_call(target, count, self.focus.function)?;
        let argument = cell(frame.address(), self.focus.function, parameter)?;
        self.arguments(frame)
            .into_iter()
            .filter(|it| *it != argument)
            .for_each(|it| self.set_fresh(it));
        let from = match maker.way {
            Way::Returns => earlier,
            Way::Stores(at) | Way::Initialises(at) => {
                Some(self.edit.bits(cell(earlier, maker.callable, at)?) as u32)
                    .filter(|it| *it != 0)?
            }
        };
        match maker.way {
            Way::Initialises(_) => self.edit.set_pointer(argument, from.into()),
            _ => self.edit.input.links.push(Link { to: argument.address, from }),
        }
        self.edit.keep_conventions();
        Some(())
    }

    /// The copy comes after the original, with one argument changed.
    pub(super) fn copy_call(&mut self, index: usize) -> Option<()> {
        (self.edit.input.calls.len() < MOST_CALLS).then_some(())?;
        let (target, original) = (self.edit.target, self.edit.input.calls[index]);
        let (from, frame) = (
            slot_address(original.slot),
            self.edit.input.add_call(target, index + 1, original.callable)?,
        );
        self.edit.input.copy(target, from..from + frame.size, frame.address());
        let links = self
            .edit
            .input
            .links
            .iter()
            .filter(|link| (from..from + frame.size).contains(&link.to));
        let links: Vec<_> =
            links.map(|link| Link { to: link.to - from + frame.address(), ..*link }).collect();
        self.edit.input.links.extend(links);
        self.copy_feeds(original.slot, frame.slot);
        let mut arguments = self.arguments(frame);
        for (feed, ..) in self.edit.input.feeds().filter(|it| it.1 == frame.slot) {
            target.cells(self.edit.input, feed.bytes(), &mut |cell| arguments.push(cell));
        }
        if let Some(cell) = self.pick_where(&arguments, |cell| cell.class != Class::Pointer) {
            if cell.is_integer() && self.one_in(2) {
                self.edit.set_integer(*cell, self.edit.integer(*cell).wrapping_add(1));
            } else {
                self.set_fresh(*cell);
            }
        }
        Some(())
    }

    /// The new call takes the objects that the last one does, and hands it what it returns.
    fn insert_call(&mut self, index: usize, callable: u32) -> Option<()> {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let last =
            self.edit.input.object_at(slot_address(self.edit.input.calls.last()?.slot).into())?;
        let mut shared = self.arguments(last);
        shared.retain(|cell| {
            types.pointee(cell.ty).is_some_and(|to| types.as_record(to).is_some())
                && cell.field.is_none()
        });
        let frame = self.edit.input.add_call(target, index, callable)?;
        for cell in self.arguments(frame) {
            let Some(same) = self
                .pick_where(&shared, |other| types.same(other.ty, cell.ty))
                .filter(|_| cell.field.is_none() && !self.one_in(6))
            else {
                self.set_fresh(cell);
                continue;
            };
            self.edit.set_pointer(cell, self.edit.bits(*same) as u64);
            let input = &mut *self.edit.input;
            let is_earlier = |link: &&Link| {
                index > 0
                    && input.calls[index..].iter().all(|it| slot_address(it.slot) != link.from)
            };
            let link =
                input.links.iter().filter(is_earlier).find(|link| link.to == same.address).copied();
            input.links.extend(link.map(|link| Link { to: cell.address, ..link }));
        }
        let result = target.scope.callables[callable as usize].result;
        if let Some(taker) = self.pick_where(&shared, |cell| types.same(cell.ty, result)) {
            self.edit.set_pointer(*taker, 0);
            self.edit.input.links.push(Link { to: taker.address, from: frame.address() });
        }
        Some(())
    }
}
