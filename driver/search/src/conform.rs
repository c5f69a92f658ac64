//! Brings an input within the user's constraints and the declared bounds, with the least change and no randomness.
//!
//! Mutations know nothing of constraints; each input passes here on its way to the worker.

use evocov_executor::{
    Cell, Class, Global, Link, Object, Role, Run, Target, slot_address, slot_of,
};
use evocov_model::binding::LARGEST_OBJECT;
use evocov_model::constraints::{Constraint, Domain, Length, Part};
use evocov_model::hints::Reach;
use evocov_model::layout::Leaf;
use evocov_model::types::TypeId;

use crate::editor::{Editor, length};
use crate::knowledge::Knowledge;

/// Beyond these, a pointer that must not be null shares an object, which ends a recursive type.
const MOST_OBJECTS: usize = 48;
/// Factories that need each other would never end.
const MOST_CALLS: usize = 32;
/// So many bytes of a variable show whether it holds pointers.
const LARGEST_TABLE: u64 = 256;

pub fn conform_all(known: &Knowledge, runs: &mut [Run]) {
    if !known.target.scope.constraints().is_empty()
        || known.bounds.iter().any(|own| !own.is_empty())
    {
        runs.iter_mut().for_each(|run| Editor::new(known, &mut run.input).conform());
    }
}

/// Whether a function may use a variable without naming it: through another unit, or through a
/// pointer that a variable starts with.
fn goes_further(known: &Knowledge, reach: &Reach, variable: &Global) -> bool {
    let (target, scope) = (known.target, &known.target.scope);
    let is_linked = |name: &String| scope.callable(name).is_some();
    let starts_with_pointer = |global: &Global| {
        let mut has_pointer = false;
        target.types().leaves(Leaf::whole(0, global.ty), &(0..LARGEST_TABLE), &mut |leaf| {
            has_pointer |= target.types().pointee(leaf.ty).is_some()
        });
        has_pointer && scope.code.globals[global.name].has_initialiser
    };
    (!variable.is_static && reach.imports.iter().any(is_linked))
        || target
            .globals
            .iter()
            .any(|it| reach.globals.contains(it.name) && starts_with_pointer(it))
}

impl Editor<'_> {
    pub fn conform(&mut self) {
        let (target, constraints) = (self.target, self.target.scope.constraints());
        self.keep_bounds();
        if constraints.is_empty() {
            return;
        }
        target.fixed.iter().for_each(|bytes| self.input.clear(target, bytes.clone()));
        self.conform_protocols();
        // From the back, since the calls to factories go in at the front.
        let mut done = 0;
        while let Some(index) = self.input.calls.len().checked_sub(1 + done) {
            self.conform_call(index);
            done += 1;
        }
        self.conform_globals();
        for (stub, constraint) in &constraints.of_stubs {
            self.conform_script(*stub, constraint);
        }
        let mut seen = Vec::new();
        while let Some(object) =
            self.input.objects.iter().copied().find(|it| !seen.contains(&it.slot))
        {
            seen.push(object.slot);
            let is_input = matches!(object.role, Role::Data | Role::Script);
            if let Some(parts) = constraints.of_types.get(&object.ty).filter(|_| is_input) {
                let size = target.types()[object.ty].size as u32;
                let count = if target.types().flexible_member(object.ty).is_some() {
                    1
                } else {
                    object.size / size
                };
                (0..count)
                    .for_each(|index| self.conform_parts(object.address() + index * size, parts));
            }
        }
        if !constraints.grammars.is_empty() {
            self.conform_texts();
        }
    }

    /// Whether conforming may change a number.
    pub fn is_constrained(&self, cell: Cell) -> bool {
        let constraints = self.target.scope.constraints();
        match self.known.parameter(self.input, cell) {
            _ if constraints.is_empty() => false,
            Some(parameter) => constraints.of_parameters.contains_key(&parameter),
            None => true,
        }
    }

    fn conform_call(&mut self, index: usize) {
        let (target, call) = (self.target, self.input.calls[index]);
        let (constraints, callable) = (target.scope.constraints(), call.callable as usize);
        let (frame, parameters) = (slot_address(call.slot), &target.frames[callable].parameters);
        let cell = |at: usize| Cell::new(target.types(), frame, parameters[at]);
        let own = constraints.of_parameters.range((callable, 0)..(callable + 1, 0));
        let mut cells =
            Vec::from_iter(own.filter_map(|((_, at), constraint)| Some((cell(*at)?, constraint))));
        // Lengths come before their buffers.
        cells.sort_by_key(|(cell, _)| cell.class == Class::Pointer);
        for (own, constraint) in cells {
            match (constraint.factory, constraint.length) {
                (Some(factory), _) => _ = self.take_from_factory(own, call.slot, factory as u32),
                (_, Some(Length::Parameter(at))) => self.conform_cell(own, constraint, cell(at)),
                _ => self.conform_cell(own, constraint, None),
            }
        }
        for part in parameters.iter().filter(|it| target.types().as_record(it.ty).is_some()) {
            let parts = constraints.of_types.get(&target.types()[part.ty].plain);
            self.conform_parts(frame + part.offset as u32, parts.map_or(&[], Vec::as_slice));
        }
    }

    fn take_from_factory(&mut self, argument: Cell, call: u32, factory: u32) -> Option<()> {
        let earlier = self.input.calls.iter().take_while(|it| it.slot != call);
        let made = Vec::from_iter(
            earlier.filter(|it| it.callable == factory).map(|it| slot_address(it.slot)),
        );
        self.input.clear(self.target, argument.bytes());
        self.input.links.retain(|link| link.to != argument.address || made.contains(&link.from));
        if self.input.links.iter().all(|link| link.to != argument.address) {
            let from = match made.last() {
                Some(from) => *from,
                None if self.input.calls.len() < MOST_CALLS => {
                    self.input.add_call(self.target, 0, factory)?.address()
                }
                None => return None,
            };
            self.input.links.push(Link { to: argument.address, from });
        }
        self.input.collect_garbage();
        Some(())
    }

    /// A variable is an input if the calls name it or may get to it, or if something is set in it.
    fn conform_globals(&mut self) {
        let (known, target) = (self.known, self.target);
        for global in target.globals.iter().filter(|it| it.is_settable) {
            let Some(parts) = target.scope.constraints().of_globals.get(global.name) else {
                continue;
            };
            let mut reaches =
                self.input.calls.iter().filter_map(|it| known.reaches.get(it.callable as usize));
            if reaches.any(|it| it.globals.contains(global.name) || goes_further(known, it, global))
                || self.input.pointers().any(|it| global.bytes.contains(&(it.1 as u32)))
                || self.input.set_words(global.bytes.clone()).next().is_some()
            {
                self.conform_parts(global.bytes.start, parts);
            }
            for (feed, _, to) in
                Vec::from_iter(self.input.feeds().filter(|it| global.bytes.contains(&it.2)))
            {
                let part = parts.iter().find(|it| global.bytes.start + it.leaf.offset as u32 == to);
                let cell = Cell::new(target.types(), feed.address(), Leaf::whole(0, feed.ty));
                cell.zip(part)
                    .into_iter()
                    .for_each(|(cell, part)| self.conform_cell(cell, &part.constraint, None));
            }
        }
    }

    fn conform_parts(&mut self, base: u32, parts: &[Part]) {
        let types = self.target.types();
        for is_pointer in [false, true] {
            for Part { leaf, constraint, .. } in parts.iter().filter(|it| !it.constraint.is_fixed) {
                let count = match constraint.length {
                    Some(Length::Member(count)) => Cell::new(types, base, count),
                    _ => None,
                };
                let cell = Cell::new(types, base, *leaf)
                    .filter(|it| (it.class == Class::Pointer) == is_pointer);
                cell.into_iter().for_each(|cell| self.conform_cell(cell, constraint, count));
            }
        }
    }

    /// `count` is the cell that gives a buffer's length.
    fn conform_cell(&mut self, cell: Cell, constraint: &Constraint, count: Option<Cell>) {
        match &constraint.domain {
            _ if cell.class == Class::Pointer => _ = self.conform_pointer(cell, constraint, count),
            Some(domain) => self.fit(cell, domain),
            None => {}
        }
    }

    fn fit(&mut self, cell: Cell, domain: &Domain) {
        let old = self.bits(cell);
        if cell.is_integer() && domain.fit_integer(cell.integer(old)) != cell.integer(old) {
            self.set_integer(cell, domain.fit_integer(cell.integer(old)));
        } else if cell.class == Class::Float && domain.fit_real(cell.real(old)) != cell.real(old) {
            self.set_real(cell, domain.fit_real(cell.real(old)));
        }
    }

    fn conform_pointer(
        &mut self,
        cell: Cell,
        constraint: &Constraint,
        count: Option<Cell>,
    ) -> Option<()> {
        let target = self.target;
        // What an earlier call gives has no length or contents that could be vouched for.
        if constraint.length.is_some() || constraint.domain.is_some() {
            self.input.links.retain(|link| link.to != cell.address);
        }
        let is_linked = self.input.links.iter().any(|link| link.to == cell.address);
        let is_at_start = |this: &Self| {
            this.array_at(this.bits(cell) as u64)
                .filter(|it| this.bits(cell) == it.address().into())
        };
        let needs_array = constraint.length.is_some() || constraint.domain.is_some();
        let is_initial = self.bits(cell) == cell.load(|at| target.initial(at));
        match self.bits(cell) {
            0 if constraint.non_null && !is_linked => self.point_to_something(cell)?,
            1.. if needs_array && !is_initial && is_at_start(self).is_none() => {
                self.point_to_something(cell)?
            }
            _ => {}
        }
        let mut buffer = is_at_start(self)?;
        let most = (LARGEST_OBJECT / u64::from(target.stride(buffer.ty)) - 1).min(1 << 16);
        let wanted = match (constraint.length, count) {
            (Some(Length::Constant(wanted)), _) => Some(wanted as u32),
            (_, Some(count)) => {
                let wanted = self.integer(count).clamp(0, most.into());
                count.set(target, self.input, wanted as u128);
                Some(wanted as u32)
            }
            _ => None,
        };
        // Spare room would hide an overrun, but another pointer may need it.
        let is_shared =
            self.input.pointers().filter(|it| slot_of(it.1) == Some(buffer.slot)).count() > 1;
        if let Some(wanted) = wanted.filter(|it| !is_shared || *it > length(target, buffer)) {
            buffer = self.set_length(buffer, wanted)?;
        }
        let domain = constraint.domain.as_ref()?;
        self.elements(buffer).into_iter().for_each(|element| self.fit(element, domain));
        Some(())
    }

    fn elements(&self, array: Object) -> Vec<Cell> {
        let element = |index| {
            Cell::new(
                self.target.types(),
                self.element_address(array, index),
                Leaf::whole(0, array.ty),
            )
        };
        (0..length(self.target, array)).filter_map(element).collect()
    }

    fn point_to_something(&mut self, cell: Cell) -> Option<()> {
        let (known, target) = (self.known, self.target);
        let to = target.types().pointee(cell.ty)?;
        let address = match known.callees(to) {
            Some(callees) => *callees.last()?,
            None if target.scope.is_stream(to) => target.files.last()?.stream,
            None => {
                let hinted =
                    known.pointees(self.input, cell).filter(|_| target.types().is_void(to));
                self.object_of(
                    target
                        .scope
                        .object_type(hinted.and_then(|it| it.first().copied()).unwrap_or(to))?,
                )?
                .address()
            }
        };
        self.input.set_pointer(target, cell.address, address.into());
        Some(())
    }

    fn object_of(&mut self, ty: TypeId) -> Option<Object> {
        let is_crowded = self.input.objects.len() >= MOST_OBJECTS;
        let old = self
            .input
            .objects
            .iter()
            .copied()
            .find(|it| is_crowded && it.role == Role::Data && it.ty == ty);
        old.or_else(|| self.new_object(ty, 1, Role::Data))
    }

    fn conform_script(&mut self, stub: usize, constraint: &Constraint) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let ty = types[target.scope.stubs[stub].signature.as_ref()?.result].plain;
        let channel = Target::channel_address(target.channels[stub].start);
        if constraint.is_fixed {
            self.input.set_pointer(target, channel, 0);
            return None;
        }
        let mut script = match self.array_at(self.input.pointer(target, channel)) {
            Some(script) => script,
            None if constraint.forbids_zero(types.pointee(ty).is_some())
                && !target.scope.stubs[stub].is_seam =>
            {
                self.new_object(ty, 1, Role::Script)?
            }
            None => return None,
        };
        self.input.set_pointer(target, channel, script.address().into());
        self.elements(script)
            .into_iter()
            .for_each(|item| self.conform_cell(item, constraint, None));

        let most = constraint.max_delay? as usize;
        let items = Vec::from_iter(self.elements(script).into_iter().map(|it| self.bits(it)));
        let mut end = items.len();
        for (number, run) in items.chunk_by(|a, b| a == b).rev().enumerate() {
            end -= run.len();
            if number > 0 && run.len() > most {
                script = self.splice(script, end as u32, (run.len() - most) as u32, 0)?;
            }
        }
        Some(())
    }
}
