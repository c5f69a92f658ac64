//! Constraint handling by repair: brings an input within the user's constraints and the declared bounds,
//! with the least change and no randomness.
//!
//! Mutations know nothing of constraints. Each input passes here on its way to the executor.

use evocov_executor::{
    Cell, CellClass, InputObject, Link, ObjectRole, PlacedGlobal, Run, Target, slot_address,
    slot_of,
};
use evocov_model::binding::LARGEST_OBJECT;
use evocov_model::constraints::{Constraint, Domain, Length, Part};
use evocov_model::layout::Leaf;
use evocov_model::reach::Reach;
use evocov_model::types::TypeId;

use crate::editor::{Editor, length};
use crate::knowledge::Knowledge;
use crate::tuning::inputs as tuning;

pub fn conform_all(known: &Knowledge, runs: &mut [Run]) {
    let has_bounds = || known.conventions.iter().any(|conventions| !conventions.arrays.is_empty());
    let is_constrained = !known.target.scope.constraints().is_empty() || has_bounds();
    for run in runs {
        if is_constrained || run.input.is_public {
            Editor::new(known, &mut run.input).conform();
        }
    }
}

/// Whether a function may use a variable without naming it: through another unit, or through a
/// pointer that a variable starts with.
fn may_use_indirectly(known: &Knowledge, reach: &Reach, variable: &PlacedGlobal) -> bool {
    let (target, scope) = (known.target, &known.target.scope);
    let is_linked = |name: &String| scope.callable(name).is_some();
    let starts_with_pointer = |global: &PlacedGlobal| {
        let mut has_pointer = false;
        target.types().leaves(
            Leaf::whole(0, global.ty),
            &(0..tuning::POINTER_PROBE_BYTES),
            &mut |leaf| has_pointer |= target.types().pointee(leaf.ty).is_some(),
        );
        has_pointer && scope.code.globals[global.name].has_initialiser
    };
    let mut named = target.globals.iter().filter(|global| reach.globals.contains(global.name));
    (!variable.is_static && reach.imports.iter().any(is_linked)) || named.any(starts_with_pointer)
}

impl Editor<'_> {
    /// The user's constraints come first, so an input that cannot keep them as a public one turns internal.
    pub fn conform(&mut self) {
        self.input.is_public = self.input.is_public && self.has_public_calls();
        if self.input.is_public {
            self.repair_public();
        }
        self.keep_array_bounds();
        if !self.target.scope.constraints().is_empty() {
            self.keep_constraints();
            self.input.is_public =
                self.input.is_public && self.known.as_public(self.input).is_some();
        }
    }

    fn keep_constraints(&mut self) {
        let (target, constraints) = (self.target, self.target.scope.constraints());
        for bytes in &target.fixed {
            self.input.clear(target, bytes.clone());
        }
        self.conform_protocols();
        // The calls are counted from the back, since those to factories go in at the front.
        let mut done = 0;
        while let Some(index) = self.input.calls.len().checked_sub(1 + done) {
            self.conform_call(index);
            done += 1;
        }
        self.conform_globals();
        for (stub, constraint) in &constraints.of_stubs {
            self.conform_script(*stub, constraint);
        }
        self.conform_objects();
        if !constraints.grammars.is_empty() {
            self.conform_texts();
        }
    }

    /// Applies the constraints on types, also to the objects that this adds on the way.
    fn conform_objects(&mut self) {
        let (types, constraints) = (self.target.types(), self.target.scope.constraints());
        let mut done = Vec::new();
        while let Some(&object) =
            self.input.objects.iter().find(|object| !done.contains(&object.slot))
        {
            done.push(object.slot);
            if object.is_array()
                && let Some(parts) = constraints.of_types.get(&object.ty)
            {
                let size = types[object.ty].size as u32;
                let count =
                    if types.flexible_member(object.ty).is_some() { 1 } else { object.size / size };
                for index in 0..count {
                    self.conform_parts(object.address() + index * size, parts);
                }
            }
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
        let (target, types, call) = (self.target, self.target.types(), self.input.calls[index]);
        let (constraints, callable) = (target.scope.constraints(), call.callable as usize);
        let mut arguments = Vec::new();
        for (&(_, number), constraint) in
            constraints.of_parameters.range((callable, 0)..(callable + 1, 0))
        {
            arguments.extend(self.argument(call, number).map(|cell| (cell, constraint)));
        }
        // Lengths come before their buffers.
        arguments.sort_by_key(|(cell, _)| cell.class == CellClass::Pointer);
        for (cell, constraint) in arguments {
            if let Some(factory) = constraint.factory {
                self.take_from_factory(cell, call.slot, factory as u32);
            } else if let Some(Length::Parameter(number)) = constraint.length {
                self.conform_cell(cell, constraint, self.argument(call, number));
            } else {
                self.conform_cell(cell, constraint, None);
            }
        }
        // Structs that are passed by value.
        for parameter in &target.frames[callable].parameters {
            if types.as_record(parameter.ty).is_some()
                && let Some(parts) = constraints.of_types.get(&types[parameter.ty].plain)
            {
                self.conform_parts(slot_address(call.slot) + parameter.offset as u32, parts);
            }
        }
    }

    /// Links an argument of the call in `slot` to an earlier call of its factory, which is added if needed.
    fn take_from_factory(&mut self, argument: Cell, slot: u32, factory: u32) -> Option<()> {
        let earlier = self.input.calls.iter().take_while(|call| call.slot != slot);
        let factory_calls = earlier.filter(|call| call.callable == factory);
        let results = Vec::from_iter(factory_calls.map(|call| slot_address(call.slot)));
        self.input.clear(self.target, argument.bytes());
        self.input.links.retain(|link| link.to != argument.address || results.contains(&link.from));
        if !self.is_linked(argument.address) {
            let from = match results.last() {
                Some(result) => *result,
                None if self.input.calls.len() < tuning::MOST_FACTORY_CALLS => {
                    self.input.add_call(self.target, 0, factory)?.address()
                }
                None => return None,
            };
            self.input.links.push(Link::new(argument.address, from));
        }
        self.input.collect_garbage();
        Some(())
    }

    fn conform_globals(&mut self) {
        let target = self.target;
        for global in target.globals.iter().filter(|global| global.is_settable) {
            let Some(parts) = target.scope.constraints().of_globals.get(global.name) else {
                continue;
            };
            if self.is_input(global) {
                self.conform_parts(global.bytes.start, parts);
            }
            for (feed, _, fed) in Vec::from_iter(self.input.feeds()) {
                if global.bytes.contains(&fed)
                    && let Some(part) = parts
                        .iter()
                        .find(|part| global.bytes.start + part.leaf.offset as u32 == fed)
                    && let Some(cell) =
                        Cell::new(target.types(), feed.address(), Leaf::whole(0, feed.ty))
                {
                    self.conform_cell(cell, &part.constraint, None);
                }
            }
        }
    }

    /// A variable is an input if the calls name it or may get to it, or if something is set in it.
    fn is_input(&self, global: &PlacedGlobal) -> bool {
        let known = self.known;
        let mut reaches =
            self.input.calls.iter().filter_map(|call| known.reaches.get(call.callable as usize));
        reaches.any(|reach| {
            reach.globals.contains(global.name) || may_use_indirectly(known, reach, global)
        }) || self.input.pointers().any(|(_, address)| global.bytes.contains(&(address as u32)))
            || self.input.set_words(global.bytes.clone()).next().is_some()
    }

    /// `parts` are those of the object or variable at `base`. Lengths come before their buffers.
    fn conform_parts(&mut self, base: u32, parts: &[Part]) {
        let types = self.target.types();
        for is_turn_of_pointers in [false, true] {
            for Part { leaf, constraint, .. } in parts {
                if !constraint.is_fixed
                    && let Some(cell) = Cell::new(types, base, *leaf)
                    && (cell.class == CellClass::Pointer) == is_turn_of_pointers
                {
                    let count = match constraint.length {
                        Some(Length::Member(count)) => Cell::new(types, base, count),
                        _ => None,
                    };
                    self.conform_cell(cell, constraint, count);
                }
            }
        }
    }

    /// `count` is the cell that gives a buffer's length.
    fn conform_cell(&mut self, cell: Cell, constraint: &Constraint, count: Option<Cell>) {
        if cell.class == CellClass::Pointer {
            self.conform_pointer(cell, constraint, count);
        } else if let Some(domain) = &constraint.domain {
            self.fit(cell, domain);
        }
    }

    /// Moves a number into a domain.
    fn fit(&mut self, cell: Cell, domain: &Domain) {
        if cell.is_integer() {
            let fitted = domain.fit_integer(self.integer(cell));
            if fitted != self.integer(cell) {
                self.set_integer(cell, fitted);
            }
        } else if cell.class == CellClass::Float {
            let fitted = domain.fit_real(self.real(cell));
            if fitted != self.real(cell) {
                self.set_real(cell, fitted);
            }
        }
    }

    fn conform_pointer(
        &mut self,
        cell: Cell,
        constraint: &Constraint,
        count: Option<Cell>,
    ) -> Option<()> {
        let needs_array = constraint.length.is_some() || constraint.domain.is_some();
        if needs_array {
            // What an earlier call gives has no length or contents that could be vouched for.
            self.unlink(cell.address);
        }
        let address = self.address_in(cell);
        let is_unfit = if address == 0 {
            constraint.non_null && !self.is_linked(cell.address)
        } else {
            let is_initial = self.bits(cell) == cell.load(|word| self.target.initial(word));
            needs_array && !is_initial && self.array_starting_at(address).is_none()
        };
        if is_unfit {
            self.point_to_something(cell)?;
        }
        let buffer = self.array_starting_at(self.address_in(cell))?;
        let buffer = self.conform_length(buffer, constraint, count)?;
        let domain = constraint.domain.as_ref()?;
        for element in self.elements(buffer) {
            self.fit(element, domain);
        }
        Some(())
    }

    fn conform_length(
        &mut self,
        buffer: InputObject,
        constraint: &Constraint,
        count: Option<Cell>,
    ) -> Option<InputObject> {
        let target = self.target;
        let wanted = if let Some(Length::Constant(wanted)) = constraint.length {
            wanted as u32
        } else if let Some(count) = count {
            let room = LARGEST_OBJECT / u64::from(target.stride(buffer.ty)) - 1;
            let wanted =
                self.integer(count).clamp(0, room.min(tuning::LONGEST_CONSTRAINED_BUFFER).into());
            count.set(target, self.input, wanted as u128);
            wanted as u32
        } else {
            return Some(buffer);
        };
        // Spare room would hide an overrun, but another pointer may need it.
        let pointers =
            self.input.pointers().filter(|(_, address)| slot_of(*address) == Some(buffer.slot));
        if pointers.count() > 1 && wanted <= length(target, buffer) {
            return Some(buffer);
        }
        self.set_length(buffer, wanted)
    }

    fn elements(&self, array: InputObject) -> Vec<Cell> {
        (0..length(self.target, array)).filter_map(|index| self.element(array, index)).collect()
    }

    /// Gives a pointer the plainest target that its type allows.
    fn point_to_something(&mut self, cell: Cell) -> Option<()> {
        let (known, target) = (self.known, self.target);
        let mut to = target.types().pointee(cell.ty)?;
        let address = if let Some(callees) = known.callees(self.input, cell) {
            *callees.last()?
        } else if target.scope.is_stream(to) {
            target.files.last()?.stream
        } else {
            if target.types().is_void(to)
                && let Some(cast) = known.pointees(self.input, cell).and_then(|casts| casts.first())
            {
                to = *cast;
            }
            self.object_of(target.scope.object_type(to)?)?.address()
        };
        self.input.set_pointer(target, cell.address, address.into());
        Some(())
    }

    /// A new object, or an old one if the input has many.
    fn object_of(&mut self, ty: TypeId) -> Option<InputObject> {
        let objects = &self.input.objects;
        if objects.len() >= tuning::MOST_REQUIRED_OBJECTS
            && let Some(old) = objects.iter().find(|object| object.is_variable() && object.ty == ty)
        {
            return Some(*old);
        }
        self.new_object(ty, 1, ObjectRole::Data)
    }

    /// Applies a constraint on the results of a stub.
    fn conform_script(&mut self, stub: usize, constraint: &Constraint) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let ty = types[target.scope.stubs[stub].signature.as_ref()?.result].plain;
        let channel = Target::channel_address(target.channels[stub].start);
        if constraint.is_fixed {
            self.input.set_pointer(target, channel, 0);
            return None;
        }
        // Without a script a stub gives zero, while a seam runs the real function.
        let needs_script = constraint.forbids_zero(types.pointee(ty).is_some())
            && !target.scope.stubs[stub].is_seam;
        let script = match self.array_at(self.input.pointer(target, channel)) {
            Some(script) => script,
            None if needs_script => self.new_object(ty, 1, ObjectRole::Script)?,
            None => return None,
        };
        self.input.set_pointer(target, channel, script.address().into());
        for item in self.elements(script) {
            self.conform_cell(item, constraint, None);
        }
        self.limit_delays(script, constraint.max_delay? as usize)
    }

    /// Cuts each stretch of equal items down to `most`, except the last, which is given for ever anyway.
    fn limit_delays(&mut self, mut script: InputObject, most: usize) -> Option<()> {
        let items = Vec::from_iter(self.elements(script).into_iter().map(|item| self.bits(item)));
        let mut start = items.len();
        for (from_end, stretch) in items.chunk_by(|one, next| one == next).rev().enumerate() {
            start -= stretch.len();
            if from_end > 0 && stretch.len() > most {
                script = self.splice(script, start as u32, (stretch.len() - most) as u32, 0)?;
            }
        }
        Some(())
    }
}
