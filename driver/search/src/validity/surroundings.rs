//! Stubs, fakes and devices are valid as long as they do only what their real counterparts certainly can: give a status,
//! a constant of their enum or bytes from the wire, and come to an end.

use evocov_analysis::names::{self, Direction};
use evocov_executor::{InputObject, Status, Target};
use evocov_model::scope::Stub;
use evocov_model::types::{Kind, Signature};

use super::{FailedRun, Objection, Validity, object_if};
use crate::editor::is_text;
use crate::tuning::faults::{MIN_DEVICE_BYTES, POLLING_CALLS};

impl FailedRun<'_> {
    pub(super) fn judge_surroundings(&self) -> Validity {
        let (target, outcome) = (self.target, self.outcome);
        let is_at_device = |(start, size): &(u64, u64)| {
            outcome.address.wrapping_sub(*start) < (*size).max(MIN_DEVICE_BYTES)
        };
        let has_device =
            outcome.status == Status::Wild && target.scope.code.devices.iter().any(is_at_device);
        object_if(has_device, Objection::DeviceMemory)?;
        // Only the real function's manual says when it calls back, and with what.
        let calls_back = self.input.set_words(target.callbacks.clone()).next().is_some();
        let misbehaves = calls_back
            || (outcome.stub_calls > 0 && (self.may_be_from_default() || self.has_wild_script()));
        let is_endless = matches!(outcome.status, Status::OutOfSteps | Status::StackOverflow);
        let may_be_from_fake = (is_endless || outcome.is_in_division) && self.makes_fake_object();
        object_if(misbehaves || may_be_from_fake, Objection::StubMisbehaves)
    }

    /// A fake of a class gives zero for ever, and overrides only what it must.
    fn makes_fake_object(&self) -> bool {
        let scope = &self.target.scope;
        let members = self
            .calls()
            .iter()
            .filter_map(|call| scope.callables[call.callable as usize].member.as_ref());
        let mut made = members.filter_map(|member| member.output.handle());
        made.any(|object| scope.code.cxx.classes[object.class].definition.is_some())
    }

    /// Whether the fault may come of what a stub does without a script: it gives zero or null, for ever, and may fill nothing.
    fn may_be_from_default(&self) -> bool {
        let types = self.target.types();
        let gives_pointer = |signature: &Signature| {
            let mut outputs = signature.parameters.iter().filter_map(|ty| types.pointee(*ty));
            types.holds_pointer(signature.result)
                || outputs.any(|to| !types.is_read_only(to) && types.holds_pointer(to))
        };
        let takes_output = |signature: &Signature| {
            let mut pointees = signature.parameters.iter().filter_map(|ty| types.pointee(*ty));
            pointees.any(|to| !types.is_read_only(to))
        };
        let may_call = |does: &dyn Fn(&Signature) -> bool| {
            let mut unknown = self.stubs_in_reach().filter(|stub| !self.has_known_contract(stub));
            unknown.any(|stub| stub.signature.as_ref().is_none_or(does))
        };
        match self.outcome.status {
            Status::OutOfSteps | Status::StackOverflow => self.outcome.stub_calls >= POLLING_CALLS,
            Status::Null => may_call(&gives_pointer),
            Status::Returned => !self.outcome.is_leak() && may_call(&takes_output),
            Status::Crashed => true,
            _ => self.outcome.is_in_division,
        }
    }

    /// Those that the calls name in any unit, and the fakes.
    fn stubs_in_reach(&self) -> impl Iterator<Item = &Stub<'_>> {
        self.target.scope.stubs.iter().filter(|stub| {
            let mut reaches =
                self.calls().iter().map(|call| self.known.reach(call.callable as usize));
            let is_named = reaches
                .any(|own| own.imports.contains(&stub.name) || own.ports.contains(&stub.symbol));
            !stub.is_seam && (is_named || stub.signature.is_none() || self.is_passed_fake(stub))
        })
    }

    fn is_passed_fake(&self, stub: &Stub) -> bool {
        let mut functions = self.target.functions.iter();
        let own = functions.find(|(name, ..)| stub.fake.is_some() && *name == stub.name);
        own.is_some_and(|(.., address)| {
            self.input.pointers().any(|(_, value)| value == u64::from(*address))
        })
    }

    /// That of the C library is in its table, and any allocator may fail.
    fn has_known_contract(&self, stub: &Stub) -> bool {
        let declared = self.target.scope.code.declared.get(&stub.name);
        declared.is_some_and(|own| own.is_system) || names::is_allocator(&stub.name)
    }

    fn has_wild_script(&self) -> bool {
        let (target, input) = (self.target, self.input);
        for (number, (stub, channels)) in
            target.scope.stubs.iter().zip(&target.channels).enumerate()
        {
            for channel in channels.clone() {
                let Some(script) =
                    input.object_at(input.word(target, Target::channel_address(channel)))
                else {
                    continue;
                };
                let is_wild = if channel == channels.start {
                    self.hands_out_memory(script)
                        || (!self.may_return_anything(number, stub, script)
                            && self.has_large_number(script))
                } else {
                    let outputs =
                        input.pointers().filter(|(place, _)| script.bytes().contains(place));
                    outputs
                        .filter_map(|(_, value)| input.object_at(value))
                        .any(|own| self.is_wild_output(own))
                };
                if is_wild {
                    return true;
                }
            }
        }
        false
    }

    pub(super) fn has_broken_allocator(&self) -> bool {
        self.target.channels.iter().any(|channels| {
            let results = self.input.word(self.target, Target::channel_address(channels.start));
            self.input.object_at(results).is_some_and(|script| self.hands_out_memory(script))
        })
    }

    /// Its blocks have a fixed size whatever is asked for, and the last is given again and again.
    fn hands_out_memory(&self, script: InputObject) -> bool {
        let types = self.target.types();
        types.pointee(script.ty).is_some_and(|to| types.is_void(to))
            && self.input.pointers().any(|(place, _)| script.bytes().contains(&place))
    }

    fn may_return_anything(&self, number: usize, stub: &Stub, script: InputObject) -> bool {
        let result = &self.target.types()[script.ty];
        let brings_data =
            stub.port.is_some() || names::direction(&stub.name, "") == Some(Direction::Out);
        self.has_known_contract(stub)
            || self.target.scope.constraints().of_stubs.contains_key(&number)
            || matches!(result.kind, Kind::Enum(_))
            || (brings_data && result.size == 1)
    }

    /// Any bytes may arrive, but a text that fills its buffer has lost its terminator.
    fn is_wild_output(&self, output: InputObject) -> bool {
        let is_overread = self.outcome.status == Status::OutOfBounds && !self.outcome.is_in_write;
        if self.target.types().is_byte(output.ty) {
            is_text(self.target, output) && is_overread
        } else {
            self.has_large_number(output)
        }
    }

    /// Whether it holds more than a status would, which is -1, 0 or 1.
    fn has_large_number(&self, object: InputObject) -> bool {
        let mut is_large = false;
        self.target.cells(self.input, object.bytes(), &mut |cell| {
            let bits = cell.get(self.target, self.input);
            is_large |= match cell.is_integer() {
                true => cell.integer(bits).unsigned_abs() > 1,
                false => cell.is_number() && bits != 0,
            };
        });
        is_large
    }
}
