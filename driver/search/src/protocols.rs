//! Repairs a sequence of calls so that it follows the user's protocols. A protocol is a finite automaton
//! over functions, such as "open, then read any number of times, then close".

use evocov_analysis::names;
use evocov_executor::{CallSite, Cell, Link, ObjectRole, slot_address, slot_of};
use evocov_model::protocol::Protocol;
use evocov_model::types::TypeId;

use crate::editor::Editor;

/// A value that a call has returned, or stored through a parameter.
struct CallProduct {
    ty: TypeId,
    address: u32,
}

/// What the calls of a protocol so far offer to the next.
#[derive(Default)]
struct ProtocolObjects {
    products: Vec<CallProduct>,
    /// Of each type that no call has produced, the first argument.
    first_arguments: Vec<Cell>,
}

impl Editor<'_> {
    pub(crate) fn conform_protocols(&mut self) {
        let scope = &self.target.scope;
        for (number, callables) in &scope.constraints().protocols {
            let has_grown = self.follow_protocol(&scope.rules.specs.protocols[*number], callables);
            self.input.collect_garbage();
            self.share_one_object(callables, has_grown);
        }
    }

    /// Runs the automaton over the calls. Before a call that is not allowed it inserts the shortest way to
    /// a state that allows it, and if there is none it removes a call. `callables` has an item for each
    /// of the protocol's functions. Says whether it added calls.
    fn follow_protocol(&mut self, protocol: &Protocol, callables: &[Option<u32>]) -> bool {
        let function_of = |call: &CallSite| {
            callables.iter().position(|callable| *callable == Some(call.callable))
        };
        let (mut state, mut index, mut has_grown) = (0, 0, false);
        while let Some(call) = self.input.calls.get(index).copied() {
            let Some(function) = function_of(&call) else {
                index += 1;
                continue;
            };
            if let Some(next) = protocol.after(state, function, call.repeat) {
                state = next;
                index += 1;
                continue;
            }
            let way = protocol.way_to(state, function, |step| callables[step].is_some());
            if way.as_ref().is_some_and(|way| way.is_empty()) {
                // The call is allowed once, but not as often as it is repeated.
                self.input.calls[index].repeat = 1;
            } else if let Some(step) = way.as_ref().and_then(|way| callables[way[0]])
                && self.input.add_call(self.target, index, step).is_some()
            {
                has_grown = true;
            } else if index + 1 < self.input.calls.len() {
                self.input.remove_call(index);
            } else if way.is_none()
                && let Some(earlier) =
                    self.input.calls[..index].iter().rposition(|call| function_of(call).is_some())
            {
                // The last call is what the input is about, so an earlier one has to go.
                self.input.remove_call(earlier);
                (state, index) = (0, 0);
            } else {
                break;
            }
        }
        has_grown
    }

    /// Has the calls work on one object: the first that one of them returns, stores or is given. A null
    /// pointer stays, unless `replaces_null`.
    fn share_one_object(&mut self, callables: &[Option<u32>], replaces_null: bool) {
        let (target, types) = (self.target, self.target.types());
        let is_record_pointer =
            |ty| types.pointee(ty).is_some_and(|to| types.as_record(to).is_some());
        let mut objects = ProtocolObjects::default();
        for call in self.input.calls.clone() {
            if !callables.contains(&Some(call.callable)) {
                continue;
            }
            let callable = &target.scope.callables[call.callable as usize];
            for (number, &(ref parameter, ty)) in callable.declared().iter().enumerate() {
                let Some(cell) = self.argument(call, number) else { continue };
                if let Some(stored) = types.pointee(ty)
                    && is_record_pointer(stored)
                {
                    if let Some(address) = self.out_parameter(cell, stored) {
                        objects.products.push(CallProduct { ty: stored, address });
                    }
                } else if is_record_pointer(ty)
                    || (types.is_integer(ty) && names::is_handle(&parameter.name))
                {
                    self.pass_object(cell, &mut objects, replaces_null);
                }
            }
            // A number that is returned by a call which takes a handle is a status, not another handle.
            let takes_handle =
                self.input.links.iter().any(|link| slot_of(link.to.into()) == Some(call.slot));
            if types.pointee(callable.result).is_some() || !takes_handle {
                objects
                    .products
                    .push(CallProduct { ty: callable.result, address: slot_address(call.slot) });
            }
        }
        self.input.collect_garbage();
    }

    /// The address at which a call stores its pointer. A null argument gets somewhere to store it.
    fn out_parameter(&mut self, cell: Cell, stored: TypeId) -> Option<u32> {
        if self.bits(cell) == 0 {
            let object =
                self.new_object(self.target.scope.object_type(stored)?, 1, ObjectRole::Data)?;
            self.set_pointer(cell, object.address().into());
        }
        Some(self.input.object_at(self.address_in(cell))?.address())
    }

    /// `argument` is a pointer to a struct, or an integer that is a handle.
    fn pass_object(&mut self, argument: Cell, objects: &mut ProtocolObjects, replaces_null: bool) {
        if self.is_linked(argument.address) {
            return;
        }
        let (target, types) = (self.target, self.target.types());
        let is_null = !argument.is_integer() && self.bits(argument) == 0;
        let may_change = replaces_null || !is_null;
        if let Some(product) =
            objects.products.iter().rfind(|product| types.same(product.ty, argument.ty))
        {
            if may_change {
                self.input.clear(target, argument.bytes());
                self.input.links.push(Link::new(argument.address, product.address));
            }
        } else if let Some(first) =
            objects.first_arguments.iter().find(|first| types.same(first.ty, argument.ty))
        {
            if may_change && !argument.is_integer() {
                self.set_pointer(argument, self.address_in(*first));
            }
        } else {
            if is_null
                && replaces_null
                && let Some(ty) =
                    types.pointee(argument.ty).and_then(|to| target.scope.object_type(to))
                && let Some(object) = self.new_object(ty, 1, ObjectRole::Data)
            {
                self.set_pointer(argument, object.address().into());
            }
            objects.first_arguments.push(argument);
        }
    }
}
