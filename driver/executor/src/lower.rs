//! From a scenario to the input that does the same in a worker.

use std::collections::BTreeMap;

use evocov_model::binding::{Bindings, Misfit};
use evocov_model::case::{Call, Expected, Path, Scenario, Script, Step, Value};
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

use crate::cell::Cell;
use crate::input::{Input, Link, ObjectRole};
use crate::protocol::{ENVIRONMENT, slot_address, wire};
use crate::regions::Region;
use crate::target::Target;

/// The input that ends in the scenario's tested call, as those of a search do.
pub fn lower(target: &Target, scenario: &Scenario) -> Result<Input, Misfit> {
    if scenario.observers.is_empty() && scenario.clean_up.is_empty() {
        return lower_whole(target, scenario);
    }
    let mut shorter = Scenario { observers: Vec::new(), clean_up: Vec::new(), ..scenario.clone() };
    shorter.drop_unused_objects();
    lower_whole(target, &shorter)
}

/// The input that also makes the scenario's observers and its clean-up. It can be run, but not changed.
pub fn lower_whole(target: &Target, scenario: &Scenario) -> Result<Input, Misfit> {
    Ok(place(target, scenario, 0)?.0)
}

/// Also gives where each of the scenario's objects is. `skipped` slots are left empty, which
/// moves every object.
pub(crate) fn place(
    target: &Target,
    scenario: &Scenario,
    skipped: usize,
) -> Result<(Input, Vec<Region>), Misfit> {
    Bindings { scope: &target.scope, scenario }.check(&Expected::default())?;
    place_checked(target, scenario, skipped).ok_or_else(|| "it is too large for the search".into())
}

/// The same for a scenario that is known to fit the code. `None` for lack of room.
pub(crate) fn place_checked(
    target: &Target,
    scenario: &Scenario,
    skipped: usize,
) -> Option<(Input, Vec<Region>)> {
    let bindings = Bindings { scope: &target.scope, scenario };
    let (input, regions, literals) = Default::default();
    let mut lowering = Lowering { target, bindings, input, regions, literals };
    lowering.all(skipped)?;
    Some((lowering.input, lowering.regions))
}

struct Lowering<'a> {
    target: &'a Target<'a>,
    bindings: Bindings<'a>,
    input: Input,
    regions: Vec<Region>,
    /// The addresses of the string literals that nothing may write to. Compilers give equal ones one.
    literals: BTreeMap<Vec<u8>, u32>,
}

/// The scenario has been checked, so these fail only for lack of room.
impl Lowering<'_> {
    fn all(&mut self, skipped: usize) -> Option<()> {
        let (target, scenario) = (self.target, self.bindings.scenario);
        self.input.is_public = scenario.is_public;
        for _ in 0..skipped {
            self.input.add_object(target.scope.byte, 1, ObjectRole::Data)?;
        }
        for object in &scenario.objects {
            let (ty, size) =
                (self.bindings.object_type(object).ok()?, self.bindings.object_size(object).ok()?);
            let bytes = self.input.add_object(ty, size as u32, ObjectRole::Data)?.bytes();
            self.regions.push(Region {
                path: Path::new(&object.name),
                bytes,
                ty,
                is_indexed: object.len.is_some(),
            });
        }
        for (path, value) in &scenario.assignments {
            let place = self.bindings.resolve(path).ok()?;
            match value {
                Value::Text(text)
                    if place.whole.is_some() || target.types().pointee(place.part.ty).is_none() =>
                {
                    self.input.set_bytes(target, self.address(path)?, text);
                }
                _ => self.store(self.root(path)?, place.part, value)?,
            }
        }
        scenario.scripts.iter().try_for_each(|script| self.script(script))?;
        for number in scenario
            .failing_allocations
            .iter()
            .filter(|number| (1..=wire::FAILABLE_ALLOCATIONS).contains(*number))
        {
            self.input.set_bits(target, ENVIRONMENT, 1 << (number - 1), u64::MAX);
        }
        scenario.all_calls().try_for_each(|call| self.call(call))?;
        let input = &mut self.input;
        input.clean_up = input.calls.split_off(input.calls.len() - scenario.clean_up.len());
        input.observers = input.calls.split_off(scenario.calls.len());
        Some(())
    }

    fn call(&mut self, call: &Call) -> Option<()> {
        let (target, index) = (self.target, self.input.calls.len());
        let callable = self.bindings.callable(call).ok()?;
        // The frame of `free` comes after those of the callables.
        let own = target.scope.callable(&call.function).map(|(number, _)| number);
        let number = own.unwrap_or(target.scope.callables.len());
        let frame = self.input.add_call(target, index, number as u32)?.address();
        self.input.calls[index].repeat = call.repeat;
        if own.is_none() {
            self.input.calls[index].callable = wire::CALLER_FREE;
        }
        for (path, value) in &call.sets {
            let (place, call) = (self.bindings.resolve(path).ok()?, self.input.calls[index].slot);
            let ty = target.types()[place.part.ty].plain;
            let role = if place.is_indirect {
                let holder = match self.bindings.result(&path.root) {
                    Some(earlier) => slot_address(self.input.calls[..index].get(earlier)?.slot),
                    None => self.root(path)?,
                };
                ObjectRole::Poke { call, holder, offset: place.part.offset as u32 }
            } else {
                ObjectRole::Feed { call, to: self.address(path)? }
            };
            let feed = self.input.add_object(ty, target.types()[ty].size as u32, role)?;
            self.store(feed.address(), Leaf::whole(0, ty), value)?;
        }
        let parts =
            callable.bind(call)?.into_iter().map(|at| &target.frames[number].parameters[at]);
        for ((_, value), part) in call.arguments.iter().zip(parts) {
            match self.link(frame + part.offset as u32, value, part.ty) {
                Some(link) => self.input.links.push(link),
                None => self.store(frame, *part, value)?,
            }
        }
        Some(())
    }

    /// Where an argument is taken from as its call is made, if earlier calls decide it.
    fn link(&self, to: u32, value: &Value, ty: TypeId) -> Option<Link> {
        match value {
            Value::Name(name) => {
                if self.bindings.result(name).is_none() {
                    self.bindings.object(name).and(self.target.types().pointee(ty))?;
                }
                Some(Link::new(to, self.root(&Path::new(name))?))
            }
            Value::Address(path @ Path { root, steps }) => {
                let [arrow @ Step::Arrow(_), Step::Index(0)] = &steps[..] else { return None };
                let member = self.bindings.resolve(&Path::new(root).then(arrow.clone())).ok()?;
                self.target.types().pointee(member.part.ty)?;
                Some(Link { to, from: self.root(path)?, member: Some(member.part.offset as u32) })
            }
            _ => None,
        }
    }

    fn root(&self, path: &Path) -> Option<u32> {
        let object = self
            .regions
            .iter()
            .find(|region| region.path.root == path.root)
            .map(|region| region.bytes.start);
        let result =
            || Some(slot_address(self.input.calls.get(self.bindings.result(&path.root)?)?.slot));
        object.or_else(result).or_else(|| {
            Some(self.target.globals.iter().find(|global| global.name == path.root)?.bytes.start)
        })
    }

    fn address(&self, path: &Path) -> Option<u32> {
        let place = self.bindings.resolve(path).ok().filter(|place| !place.is_indirect)?;
        self.root(path)?.checked_add(place.part.offset.try_into().ok()?)
    }

    fn store(&mut self, base: u32, part: Leaf, value: &Value) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let address = base + part.offset as u32;
        if let Value::List(items) = value {
            let element =
                if let Kind::Complex(element) = types[part.ty].kind { element } else { part.ty };
            return items.iter().zip(0..).try_for_each(|(item, at)| {
                self.store(base, part.element(types, element, at), item)
            });
        }
        let Some(cell) = Cell::new(types, base, part) else {
            let Value::Name(object) = value else { return None };
            let from = self.root(&Path::new(object))?;
            self.input.copy(target, from..from + types[part.ty].size as u32, address);
            return Some(());
        };
        let bits = match value {
            Value::Int(value) if cell.is_integer() => Some(*value as u128),
            Value::Float(value) => Some(cell.real_bits(*value)),
            Value::Name(name) if cell.is_integer() => Some(self.bindings.constant(name)? as u128),
            _ => None,
        };
        if let Some(bits) = bits {
            cell.set(target, &mut self.input, bits);
            return Some(());
        }
        let pointer = match value {
            Value::Name(name) => {
                let (.., address) =
                    target.functions.iter().find(|(function, ..)| function == name)?;
                *address
            }
            Value::Int(device) => *device as u32,
            Value::Address(path) => self.address(path)?,
            Value::Text(text) => self.literal(text, types.pointee(part.ty)?)?,
            _ => 0,
        };
        self.input.set_pointer(target, address, pointer.into());
        Some(())
    }

    /// The address of a text for a pointer to `pointee`.
    fn literal(&mut self, text: &[u8], pointee: TypeId) -> Option<u32> {
        let is_shared = self.target.types()[pointee].is_const;
        if is_shared && let Some(start) = self.literals.get(text) {
            return Some(*start);
        }
        let element = self.target.scope.object_type(pointee)?;
        let start =
            self.input.add_object(element, text.len() as u32 + 1, ObjectRole::Data)?.address();
        self.input.set_bytes(self.target, start, text);
        if is_shared {
            self.literals.insert(text.to_vec(), start);
        }
        Some(start)
    }

    fn script(&mut self, script: &Script) -> Option<()> {
        let (index, stub) = self.target.scope.stub(&script.stub)?;
        let (signature, first) = (stub.signature.as_ref()?, self.target.channels[index].start);
        let (types, byte) = (self.target.types(), self.target.scope.byte);
        let result = if stub.is_void_seam(types) { byte } else { types[signature.result].plain };
        if stub.is_stubbed_out(script, types) {
            let zero =
                self.input.add_object(result, types[result].size as u32, ObjectRole::Script)?;
            self.input.set_pointer(
                self.target,
                Target::channel_address(first),
                zero.address().into(),
            );
        } else {
            self.channel(first, result, &script.returns)?;
        }
        for (number, objects) in &script.writes {
            let pointer = |value: &Value| match value {
                Value::Name(object) => Value::Address(Path::new(object)),
                other => other.clone(),
            };
            let pointers: Vec<_> = objects.iter().map(pointer).collect();
            self.channel(first + number, signature.parameters[*number as usize - 1], &pointers)?;
        }
        Some(())
    }

    fn channel(&mut self, channel: u32, ty: TypeId, items: &[Value]) -> Option<()> {
        if items.is_empty() {
            return Some(());
        }
        let size = self.target.types()[ty].size;
        let total = Some(size * items.len() as u64)
            .filter(|total| *total <= evocov_model::binding::LARGEST_OBJECT)?;
        let start = self.input.add_object(ty, total as u32, ObjectRole::Script)?.address();
        self.input.set_pointer(self.target, Target::channel_address(channel), start.into());
        items
            .iter()
            .zip(0..)
            .try_for_each(|(item, at)| self.store(start, Leaf::whole(at * size, ty), item))
    }
}
