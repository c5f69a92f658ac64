//! Brings the calls of an input into an order that the protocols allow.

use evocov_executor::{Cell, Link, Role, slot_address, slot_of};
use evocov_model::protocol::Protocol;
use evocov_model::types::TypeId;

use crate::editor::Editor;

/// An integer parameter whose name ends in one of these takes what an earlier call has returned.
const HANDLES: [&str; 4] = ["fd", "handle", "id", "descriptor"];

impl Editor<'_> {
    pub(crate) fn conform_protocols(&mut self) {
        let scope = &self.target.scope;
        for (number, callables) in &scope.constraints().protocols {
            let has_grown = self.follow_protocol(&scope.rules.specs.protocols[*number], callables);
            self.input.collect_garbage();
            self.pass_handles(callables, has_grown);
        }
    }

    /// Says whether it added calls.
    fn follow_protocol(&mut self, protocol: &Protocol, callables: &[Option<u32>]) -> bool {
        let function_of = |callable: u32| callables.iter().position(|it| *it == Some(callable));
        let (mut state, mut index, mut has_grown) = (0, 0, false);
        while let Some(call) = self.input.calls.get(index).copied() {
            let Some(function) = function_of(call.callable) else {
                index += 1;
                continue;
            };
            if let Some(next) = protocol.after(state, function, call.repeat) {
                (state, index) = (next, index + 1);
                continue;
            }
            let earlier =
                self.input.calls[..index].iter().rposition(|it| function_of(it.callable).is_some());
            match (
                protocol.way_to(state, function, |it| callables[it].is_some()).as_deref(),
                earlier,
            ) {
                (Some([]), _) => self.input.calls[index].repeat = 1,
                (Some([first, ..]), _)
                    if callables[*first]
                        .and_then(|it| self.input.add_call(self.target, index, it))
                        .is_some() =>
                {
                    has_grown = true
                }
                _ if index + 1 < self.input.calls.len() => self.input.remove_call(index),
                // The last call is what the input is about.
                (None, Some(earlier)) => {
                    self.input.remove_call(earlier);
                    (state, index) = (0, 0);
                }
                _ => break,
            }
        }
        has_grown
    }

    /// The address at which a call stores its pointer. A null argument gets somewhere to store it.
    fn out_parameter(&mut self, cell: Cell, stored: TypeId) -> Option<u32> {
        if self.bits(cell) == 0 {
            let object = self.new_object(self.target.scope.object_type(stored)?, 1, Role::Data)?;
            self.set_pointer(cell, object.address().into());
        }
        self.input.object_at(self.bits(cell) as u64).map(|it| it.address())
    }

    /// Has the calls work on one object: the first that one of them returns, stores or is given. A null pointer stays, unless `is_forced`.
    fn pass_handles(&mut self, callables: &[Option<u32>], is_forced: bool) {
        let (target, types) = (self.target, self.target.types());
        let (mut results, mut objects) = (Vec::new(), Vec::<Cell>::new());
        for call in
            self.input.calls.clone().into_iter().filter(|it| callables.contains(&Some(it.callable)))
        {
            let (callable, frame) =
                (&target.scope.callables[call.callable as usize], slot_address(call.slot));
            for ((parameter, ty), part) in
                callable.declared().iter().zip(&target.frames[call.callable as usize].parameters)
            {
                let record = types.pointee(*ty).filter(|to| types.as_record(*to).is_some());
                let stored = types.pointee(*ty).filter(|it| {
                    types.pointee(*it).is_some_and(|it| types.as_record(it).is_some())
                });
                if let Some((stored, cell)) = stored.zip(Cell::new(types, frame, *part)) {
                    results.extend(self.out_parameter(cell, stored).map(|it| (stored, it)));
                    continue;
                }
                let is_handle = types.is_integer(*ty)
                    && HANDLES.iter().any(|it| parameter.name.rsplit('_').next() == Some(it));
                let Some(cell) =
                    Cell::new(types, frame, *part).filter(|_| record.is_some() || is_handle)
                else {
                    continue;
                };
                let is_linked = self.input.links.iter().any(|it| it.to == cell.address);
                let may_change = !is_linked && (is_forced || is_handle || self.bits(cell) != 0);
                let first = objects.iter().find(|it| types.same(it.ty, *ty)).copied();
                match (results.iter().rfind(|(result, _)| types.same(*result, *ty)), first) {
                    (Some((_, from)), _) if may_change => {
                        self.input.clear(target, cell.bytes());
                        self.input.links.push(Link { to: cell.address, from: *from });
                    }
                    (None, Some(first)) if may_change && !is_handle => {
                        self.set_pointer(cell, self.bits(first) as u64)
                    }
                    (None, None) if !is_linked => {
                        let lacking = record
                            .filter(|_| is_forced && self.bits(cell) == 0)
                            .and_then(|it| target.scope.object_type(it));
                        let new = lacking.and_then(|it| self.new_object(it, 1, Role::Data));
                        new.into_iter().for_each(|it| self.set_pointer(cell, it.address().into()));
                        objects.push(cell);
                    }
                    _ => {}
                }
            }
            // What a call returns that takes a handle is a status, rather than another handle.
            if types.pointee(callable.result).is_some()
                || self.input.links.iter().all(|it| slot_of(it.to.into()) != Some(call.slot))
            {
                results.push((callable.result, frame));
            }
        }
        self.input.collect_garbage();
    }
}
