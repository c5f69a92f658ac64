//! Variants of the sequence of calls.

use evocov_analysis::interface::{Production, is_text as is_text_type};
use evocov_executor::{CallSite, Input, Link, slot_address, slot_of};
use evocov_model::types::TypeId;

use super::VariedInput;
use crate::editor::{Editor, is_text, length};
use crate::knowledge::Knowledge;
use crate::tuning::faults::MOST_FURTHER_CALLS;

/// Whether the last call may add to something, and may well be made again.
fn may_grow(known: &Knowledge, seed: &Input) -> bool {
    let (last, public) = (seed.calls[seed.calls.len() - 1], known.public());
    let facts = &public.objects.calls[last.callable as usize];
    let mut objects = public.objects.parameters_of(last.callable);
    let sets_up = facts.ways.iter().any(|way| *way != Production::Returns);
    let adds = !public.program.effects(last.callable as usize).writes.is_clear()
        || seed.tests_by_thunk(known.target);
    adds && !facts.only_makes
        && !sets_up
        && last.repeat == 1
        && objects.all(|(_, own)| !own.is_ended)
}

/// The last call is made again and again, so that whatever it adds to outgrows its room: with each of its numbers
/// and texts counting up, and with all of them.
pub fn grown(known: &Knowledge, seed: &Input) -> Vec<VariedInput> {
    if !may_grow(known, seed) {
        return Vec::new();
    }
    let last = seed.calls[seed.calls.len() - 1];
    let (count, mut variants) =
        (known.target.scope.callables[last.callable as usize].declared_count, Vec::new());
    let counting = (0..count).map(|at| at..at + 1).chain((count > 1).then_some(0..count));
    for parameters in counting {
        let mut input = seed.clone();
        let added = (1..=MOST_FURTHER_CALLS).map_while(|number| {
            let mut longer = input.clone();
            let mut next = Editor::new(known, &mut longer);
            let copy = next.append_copy(last)?;
            let counted =
                parameters.clone().filter_map(|at| next.count_up(copy, at, number)).count();
            (counted > 0).then(|| input = longer)
        });
        let growth = added.count() as u32;
        variants.extend((growth > 0).then_some(VariedInput { input, growth: 4 * growth }));
    }
    variants
}

/// The same with the call as it is. One that allocates its result would only fill the heap.
pub fn repeated(known: &Knowledge, seed: &Input, times: u32) -> Vec<VariedInput> {
    let (last, public) = (seed.calls[seed.calls.len() - 1].callable, known.public());
    let takes_over = public.objects.parameters_of(last).any(|(_, own)| own.is_kept);
    let makes_object = !public.objects.calls[last as usize].ways.is_empty()
        && public.program.effects(last as usize).allocates
        && public.objects.parameters_of(last).next().is_none();
    if !may_grow(known, seed) || takes_over || makes_object {
        return Vec::new();
    }
    let mut input = seed.clone();
    input.calls[seed.calls.len() - 1].repeat = times;
    vec![VariedInput { input, growth: times }]
}

/// A text argument of the last call is one that belongs to an object which that call takes too: a member that
/// callers can see, or what a getter gives.
pub fn with_own_parts(known: &Knowledge, seed: &Input) -> Vec<VariedInput> {
    let (target, types, mut variants) = (known.target, known.target.types(), Vec::new());
    let (index, last) = (seed.calls.len() - 1, seed.calls[seed.calls.len() - 1]);
    let texts = last.declared_arguments(known.target).filter(|(_, ty)| {
        is_text_type(types, *ty) && types.pointee(*ty).is_some_and(|to| types.is_read_only(to))
    });
    for (to, text) in texts {
        let mut without = seed.clone();
        without.set_pointer(target, to, 0);
        without.links.retain(|link| link.to != to);
        without.collect_garbage();
        let fits = |ty: TypeId| {
            types.pointee(ty).zip(types.pointee(text)).is_some_and(|(a, b)| types.same(a, b))
        };
        for (from, ty) in linked_objects(known, seed, last) {
            let record = types
                .record_behind(ty)
                .filter(|id| target.scope.code.exposure.records.contains(id));
            for member in
                record.iter().flat_map(|id| &types.record(*id).fields).filter(|own| fits(own.ty))
            {
                let mut input = without.clone();
                input.links.push(Link { to, from, member: Some((member.bit_offset / 8) as u32) });
                variants.push(VariedInput { input, growth: 2 });
            }
            let is_getter = |callable: &u32| {
                let effects = known.public().program.effects(*callable as usize);
                fits(target.scope.callables[*callable as usize].result) && !effects.allocates
            };
            for getter in known.public().callables().filter(is_getter) {
                let mut input = without.clone();
                if let Some(call) =
                    Editor::new(known, &mut input).insert_call_on(index, getter, from, ty)
                {
                    input.links.push(Link::new(to, slot_address(call.slot)));
                    variants.push(VariedInput { input, growth: 2 });
                }
            }
        }
    }
    variants
}

/// Just before the last call, each function that frees a part of one of its objects is called on that. The
/// object must then still be fit for use.
pub fn after_changes(known: &Knowledge, seed: &Input) -> Vec<VariedInput> {
    let (public, mut variants) = (known.public(), Vec::new());
    let (index, last) = (seed.calls.len() - 1, seed.calls[seed.calls.len() - 1]);
    let frees_part = |callable: &u32| {
        let mut objects = public.objects.parameters_of(*callable);
        public.program.effects(*callable as usize).frees && objects.all(|(_, own)| !own.is_ended)
    };
    for (from, ty) in linked_objects(known, seed, last) {
        for changer in public.callables().filter(frees_part) {
            let mut input = seed.clone();
            let mut editor = Editor::new(known, &mut input);
            let Some(call) = editor.insert_call_on(index, changer, from, ty) else { continue };
            // It is most likely to matter if it is about the same key.
            let key = last
                .declared_arguments(known.target)
                .find(|(_, own)| is_text_type(known.target.types(), *own));
            for (place, own) in call.declared_arguments(known.target) {
                if let Some((source, _)) = key.filter(|(_, ty)| known.target.types().same(*ty, own))
                {
                    input.set_pointer(known.target, place, seed.pointer(known.target, source));
                }
            }
            variants.push(VariedInput { input, growth: 4 });
        }
    }
    variants
}

/// For each struct that a call takes from an earlier one: where the pointer to it is, and the type of that.
fn linked_objects(known: &Knowledge, input: &Input, call: CallSite) -> Vec<(u32, TypeId)> {
    let structs = call
        .declared_arguments(known.target)
        .filter(|(_, ty)| known.target.types().record_behind(*ty).is_some());
    let source = |place: u32| Some(input.links.iter().find(|link| link.to == place)?.from);
    structs.filter_map(|(place, ty)| Some((source(place)?, ty))).collect()
}

impl Editor<'_> {
    /// Adds a call of a function of C whose first parameter takes the object at `from`, and which takes no other.
    fn insert_call_on(
        &mut self,
        index: usize,
        callable: u32,
        from: u32,
        ty: TypeId,
    ) -> Option<CallSite> {
        let (types, own) = (self.target.types(), &self.target.scope.callables[callable as usize]);
        let (_, first) = own.declared().first()?;
        let objects =
            self.known.public().objects.parameters_of(callable).filter(|(_, own)| own.is_required);
        if own.member.is_some()
            || types.record_behind(*first) != types.record_behind(ty)
            || objects.count() != 1
        {
            return None;
        }
        self.input.add_call(self.target, index, callable)?;
        let call = self.input.calls[index];
        self.input.links.push(Link::new(self.argument_address(call, 0), from));
        Some(call)
    }

    /// Adds a last call like this one. Each object that it takes over is made anew first.
    fn append_copy(&mut self, original: CallSite) -> Option<CallSite> {
        let frame = slot_address(original.slot);
        let mut links = self.input.links.clone();
        links.retain(|link| slot_of(link.to.into()) == Some(original.slot));
        for (at, parameter) in self.known.public().objects.parameters_of(original.callable) {
            let place = self.argument_address(original, at);
            if let Some(link) = links.iter_mut().find(|link| parameter.is_kept && link.to == place)
            {
                let maker =
                    *self.input.calls.iter().find(|call| slot_address(call.slot) == link.from)?;
                link.from = slot_address(self.append_copy(maker)?.slot);
            }
        }
        let copy = self.input.add_call(self.target, self.input.calls.len(), original.callable)?;
        self.input.copy(self.target, frame..frame + copy.size, copy.address());
        let moved =
            links.into_iter().map(|link| Link { to: link.to - frame + copy.address(), ..link });
        self.input.links.extend(moved);
        self.input.calls.last().copied()
    }

    /// Makes an argument differ from that of the original call, by `number`. `None` if it is neither a
    /// free integer, nor a text, nor a new object.
    fn count_up(&mut self, call: CallSite, parameter: usize, number: u32) -> Option<()> {
        let cell = self.argument(call, parameter)?;
        if self.is_linked(cell.address) {
            return self
                .known
                .public()
                .objects
                .parameters
                .get(&(call.callable, parameter))?
                .is_kept
                .then_some(());
        }
        if cell.is_integer() {
            return self
                .is_free(cell)
                .then(|| self.set_integer(cell, self.integer(cell) + i128::from(number)));
        }
        let text = self.pointee(cell).filter(|own| is_text(self.target, *own))?;
        let copy = self.copy_object(text)?;
        self.input.set_pointer(self.target, cell.address, copy.address().into());
        self.write_text(copy.address() + length(self.target, copy), number.to_string().as_bytes());
        Some(())
    }
}
