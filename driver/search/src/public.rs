//! Keeps a public input to what a caller of the interface would do. As with the user's constraints,
//! operators may overstep, and each input is repaired on its way to the executor.

use evocov_analysis::interface::{Maker, Production};
use evocov_executor::{
    CallSite, ENVIRONMENT, Input, InputObject, ObjectRole, slot_address, slot_of,
};
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

use crate::editor::Editor;
use crate::knowledge::{AllocatorHook, Knowledge, VariableAccess};

impl Knowledge<'_> {
    /// Whether a caller may declare and fill an object of this type.
    pub fn is_plain_data(&self, ty: TypeId) -> bool {
        self.public_rules().is_plain_data[ty.0 as usize]
    }

    /// Whether this parameter is where a public callable sets up an object that the caller declares.
    pub fn is_set_up_by(&self, callable: usize, parameter: usize) -> bool {
        let way = Production::Initialises(parameter);
        self.public().objects.calls[callable].ways.contains(&way)
    }

    /// The objects of an input that a caller would have from a call, and that the first call which is
    /// passed them does not set up.
    pub fn invented_objects(&self, input: &Input) -> impl Iterator<Item = InputObject> {
        let (target, types) = (self.target, self.target.types());
        let is_set_up = move |object: &InputObject| {
            for call in &input.calls {
                let count = target.scope.callables[call.callable as usize].declared_count;
                let parts = &target.frames[call.callable as usize].parameters[..count];
                for (at, part) in parts.iter().enumerate() {
                    if let Some(to) = types.pointee(part.ty)
                        && input.pointer(target, slot_address(call.slot) + part.offset as u32)
                            == u64::from(object.address())
                    {
                        return self.is_set_up_by(call.callable as usize, at)
                            && types.same(to, object.ty);
                    }
                }
            }
            false
        };
        let declared = input.objects.iter().copied().filter(InputObject::is_variable);
        declared.filter(move |object| !self.is_plain_data(object.ty) && !is_set_up(object))
    }

    /// The same input as a public one, if it does nothing that a caller would not.
    pub fn as_public(&self, input: &Input) -> Option<Input> {
        let mut copy = input.clone();
        copy.is_public = true;
        let mut editor = Editor::new(self, &mut copy);
        (editor.has_public_calls() && !editor.repair_public()).then_some(copy)
    }
}

impl Editor<'_> {
    pub(crate) fn has_public_calls(&self) -> bool {
        self.input.calls.iter().all(|call| self.known.public().is_exposed(call.callable as usize))
    }

    /// Takes out what a public input must not have, apart from calls. Says whether there was any.
    pub(crate) fn repair_public(&mut self) -> bool {
        let (target, rules) = (self.target, self.known.public_rules());
        let is_forbidden = |address: u32| rules.access_at(target, address) > VariableAccess::State;
        let mut cleared = Vec::new();
        for word in self.input.set_words(0..ENVIRONMENT) {
            // Small variables share a word.
            let changed = self.input.word(target, word) ^ target.initial(word);
            let mut bytes = (0..8).filter(|byte| changed >> (8 * byte) & 0xFF != 0);
            if bytes.any(|byte| is_forbidden(word + byte)) {
                cleared.push(word..word + 8);
            }
        }
        let scripts = self.input.set_words(ENVIRONMENT..slot_address(1));
        cleared.extend(scripts.filter(|at| target.seam_at(*at).is_some()).map(|at| at..at + 8));

        let invented = Vec::from_iter(self.known.invented_objects(self.input));
        let pointer_size = target.types().pointer_size as u32;
        for (place, value) in self.input.pointers() {
            let is_wrong = match slot_of(value) {
                Some(slot) => {
                    invented.iter().any(|object| object.slot == slot)
                        || self.poses_as_managed(place, value)
                }
                None => rules.hides(target, value),
            };
            if is_wrong {
                cleared.push(place..place + pointer_size);
            }
        }
        for call in &self.input.calls {
            cleared.extend(self.invented_arguments(*call).map(|place| place..place + pointer_size));
        }
        let is_behind = |store: &&InputObject| match store.role {
            ObjectRole::Feed { to, .. } => match self.data_at(to.into()) {
                Some(object) => !self.known.is_plain_data(object.ty),
                None => is_forbidden(to),
            },
            role => matches!(role, ObjectRole::Poke { .. }),
        };
        let stores =
            Vec::from_iter(self.input.objects.iter().filter(is_behind).map(|store| store.slot));

        let is_changed = !cleared.is_empty() || !stores.is_empty();
        for bytes in cleared {
            self.input.clear(target, bytes);
        }
        for slot in stores {
            self.input.remove_store(slot);
        }
        if is_changed {
            self.input.collect_garbage();
        }
        self.complete_allocators() || is_changed
    }

    /// A caller who hands over one function of an allocator hands over the others too, even if the later
    /// calls do not need them today. Says whether any was missing.
    fn complete_allocators(&mut self) -> bool {
        let rules = self.known.public_rules();
        let mut missing = Vec::new();
        for call in self.input.calls.iter().rev().skip(1) {
            let hooks = &rules.allocator_hooks[call.callable as usize];
            let is_null = |hook: &&AllocatorHook| self.pointer_argument(*call, hook.parameter) == 0;
            if !hooks.iter().all(|hook| is_null(&hook)) {
                let place = |hook: &AllocatorHook| self.argument_address(*call, hook.parameter);
                missing.extend(hooks.iter().filter(is_null).map(|hook| (place(hook), hook.real)));
            }
        }
        for (place, real) in &missing {
            self.input.set_pointer(self.target, *place, u64::from(*real));
        }
        !missing.is_empty()
    }

    /// Whether a variable or a field that should point to a managed struct points to other data, or links
    /// one managed struct to another, which is for the interface to do.
    fn poses_as_managed(&self, place: u32, value: u64) -> bool {
        let (types, managed) = (self.target.types(), &self.known.public().managed);
        let holder = self.input.object_at(place.into());
        if managed.is_empty() || holder.is_some_and(|own| !own.is_variable()) {
            return false;
        }
        let Some(object) = self.data_at(value) else { return false };
        let cells = self.cells_in(place..place + 1);
        cells.iter().filter_map(|cell| types.pointee(cell.ty)).any(|to| {
            matches!(types[to].kind, Kind::Record(id) if managed.contains(&id))
                && (!types.same(to, object.ty)
                    || holder.is_some_and(|own| !self.known.is_plain_data(own.ty)))
        })
    }

    /// The places of the arguments that need an object of the interface, and point to other data.
    fn invented_arguments(&self, call: CallSite) -> impl Iterator<Item = u32> {
        let parameters = self.known.public().objects.parameters_of(call.callable);
        parameters.filter_map(move |(at, parameter)| {
            let address = self.pointer_argument(call, at);
            let types = self.target.types();
            let wanted = types.pointee(self.parameter_type(call, at))?;
            if let Some(global) = self.target.global_at(address) {
                let offset = address - u64::from(global.bytes.start);
                let is_wrong = types.as_record(wanted).is_some()
                    && !types.has_at(Leaf::whole(0, global.ty), offset, wanted);
                return is_wrong.then(|| self.argument_address(call, at));
            }
            let object = self.data_at(address)?;
            let may_declare = types.as_record(wanted).is_some()
                && types.same(wanted, object.ty)
                && address == u64::from(object.address());
            let is_wrong = parameter.is_required && !may_declare;
            is_wrong.then(|| self.argument_address(call, at))
        })
    }

    fn parameter_type(&self, call: CallSite, parameter: usize) -> TypeId {
        self.target.frames[call.callable as usize].parameters[parameter].ty
    }

    pub fn argument_address(&self, call: CallSite, parameter: usize) -> u32 {
        let part = self.target.frames[call.callable as usize].parameters[parameter];
        slot_address(call.slot) + part.offset as u32
    }

    fn pointer_argument(&self, call: CallSite, parameter: usize) -> u64 {
        self.input.pointer(self.target, self.argument_address(call, parameter))
    }

    /// Where a call leaves the object that it makes: the address of the object itself if the call sets it
    /// up, and otherwise that of a pointer to it. It is 0 if the call was given no place for it.
    pub fn place_of_object(&self, call: CallSite, maker: Maker) -> u32 {
        match maker.way {
            Production::Returns => slot_address(call.slot),
            Production::Stores(at) | Production::Initialises(at) => {
                let place = self.pointer_argument(call, at);
                if self.data_at(place).is_some() { place as u32 } else { 0 }
            }
        }
    }

    /// Starts the input with the calls that initialise what its last call works on, where it lacks them.
    /// They are passed the same structs.
    pub fn add_preamble(&mut self) -> Option<()> {
        let last = *self.input.calls.last()?;
        for &initialiser in self.known.preamble(last.callable as usize).iter().rev() {
            if self.input.calls.iter().all(|call| call.callable != initialiser) {
                self.add_initialiser(initialiser, Some(last))?;
            }
        }
        Some(())
    }

    /// Adds a first call, which is passed the structs of `user`, or else a command line with the
    /// program's name alone. `None` if it takes anything else.
    pub fn add_initialiser(&mut self, initialiser: u32, user: Option<CallSite>) -> Option<()> {
        let (callables, types) = (&self.target.scope.callables, self.target.types());
        self.input.add_call(self.target, 0, initialiser)?;
        let call = self.input.calls[0];
        if let Some(line) = self.known.conventions[initialiser as usize].command_line {
            self.set_integer(self.argument(call, line.argc)?, 1);
            self.keep_conventions();
            return Some(());
        }
        for at in 0..callables[initialiser as usize].declared_count {
            let (user, ty) = (user?, self.parameter_type(call, at));
            let mut own = 0..callables[user.callable as usize].declared_count;
            let same = own.find(|own| types.same(self.parameter_type(user, *own), ty))?;
            let (place, value) =
                (self.argument_address(call, at), self.pointer_argument(user, same));
            self.input.set_pointer(self.target, place, value);
        }
        Some(())
    }
}
