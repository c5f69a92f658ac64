//! From an input to a scenario: the same state and calls, by name.

use std::collections::BTreeSet;
use std::ops::Range;

use evocov_analysis::flow::UsedMembers;
use evocov_model::case::{self, Call, Path, Scenario, Script, Step, Value};
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, RecordId, TypeId};

use crate::cell::{Cell, CellClass};
use crate::input::{CallSite, Input, InputObject, Link, ObjectRole};
use crate::protocol::{ENVIRONMENT, slot_address, wire};
use crate::regions::{Region, number_value, pointer_value, reads_as_text};
use crate::target::Target;

/// `reads` are what a run of the input read. `None` if the input holds something that has no name.
pub fn lift(target: &Target, input: &Input, reads: &[Range<u32>]) -> Option<Scenario> {
    lift_as_run(target, input, reads, &[])
}

/// The sorted `goals` of that run tell through which members it read the unions.
pub fn lift_as_run(
    target: &Target,
    input: &Input,
    reads: &[Range<u32>],
    goals: &[u32],
) -> Option<Scenario> {
    let mut lifting = Lifting {
        target,
        input,
        reads,
        used: UsedMembers::of(target.scope.code, goals),
        scenario: Scenario { is_public: input.is_public, ..Scenario::default() },
        regions: Vec::new(),
        names: BTreeSet::new(),
    };
    lifting.calls()?;
    for global in target.globals.iter().filter(|global| global.is_settable) {
        lifting.assign(
            global.bytes.start,
            Leaf::whole(0, global.ty),
            &Path::new(global.name),
            global.bytes.end,
        )?;
    }
    lifting.environment()?;
    // Objects are named as pointers to them are met, so the list grows while it is walked.
    let mut next = 0;
    while let Some(region) = lifting.regions.get(next).cloned() {
        let (Range { start, end }, part) = (region.bytes, Leaf::whole(0, region.ty));
        if region.is_indexed {
            lifting.array(start, part, &region.path, end)
        } else {
            lifting.assign(start, part, &region.path, end)
        }?;
        next += 1;
    }
    Some(lifting.scenario)
}

struct Lifting<'a> {
    target: &'a Target<'a>,
    input: &'a Input,
    reads: &'a [Range<u32>],
    used: UsedMembers,
    scenario: Scenario,
    /// One for each of the scenario's objects.
    regions: Vec<Region>,
    names: BTreeSet<String>,
}

impl Lifting<'_> {
    /// A name made of `stem` that hides nothing of the unit's or the test's.
    fn fresh_name(&mut self, stem: &str) -> String {
        let stem = Some(stem.trim_start_matches('_'))
            .filter(|stem| case::is_identifier(stem))
            .unwrap_or("object");
        let scope = &self.target.scope;
        let is_free = |name: &String| {
            !scope.code.identifiers.contains(name)
                && scope.stub(name).is_none()
                && !["repeat", "step", "steps"].contains(&name.as_str())
        };
        evocov_model::free_name(stem, "_", |name| is_free(name) && self.names.insert(name.clone()))
    }

    fn declare(
        &mut self,
        stem: &str,
        ty: TypeId,
        bytes: Range<u32>,
        is_indexed: bool,
    ) -> Option<String> {
        let (types, name) = (self.target.types(), self.fresh_name(stem));
        let size = bytes.len() as u64;
        let flexible = types.flexible_member(ty).map(|(field, element)| {
            size.saturating_sub(field.bit_offset / 8) / types[element].size
        });
        self.scenario.objects.push(case::Object {
            name: name.clone(),
            ty: types.spell(types[ty].plain)?,
            len: is_indexed.then(|| size / types[ty].size),
            flexible_len: flexible.unwrap_or(0),
            on_heap: flexible.is_some_and(|len| len > 0),
        });
        self.regions.push(Region { path: Path::new(&name), bytes, ty, is_indexed });
        Some(name)
    }

    /// The name of an object of the input, which is declared when it is first met.
    fn object(&mut self, object: InputObject, stem: &str) -> Option<String> {
        if let Some(known) = self.regions.iter().find(|region| region.bytes == object.bytes()) {
            return Some(known.path.root.clone());
        }
        let types = self.target.types();
        let has_end_pointer =
            self.input.pointers().any(|(_, value)| value == u64::from(object.bytes().end));
        let is_array = u64::from(object.size) > types[object.ty].size
            || types.is_plain_char(object.ty)
            || has_end_pointer;
        self.declare(
            stem,
            object.ty,
            object.bytes(),
            is_array && types.flexible_member(object.ty).is_none(),
        )
    }

    fn calls(&mut self) -> Option<()> {
        let last = self.input.calls.last()?;
        let result = self.fresh_name("result");
        for site in &self.input.calls {
            let callable = &self.target.scope.callables[site.callable as usize];
            let has_result = site == last && !self.target.types().is_void(callable.result);
            let (arguments, sets) = (self.arguments(site)?, self.sets(site)?);
            self.scenario.calls.push(Call {
                sets,
                function: callable.declaration.shown_name().to_owned(),
                arguments,
                result: has_result.then(|| result.clone()),
                repeat: site.repeat,
            });
        }
        Some(())
    }

    /// The declared arguments of a call, and the further ones that the run has read.
    fn arguments(&mut self, site: &CallSite) -> Option<Vec<(String, Value)>> {
        let (target, input, reads) = (self.target, self.input, self.reads);
        let callable = &target.scope.callables[site.callable as usize];
        let parts = &target.frames[site.callable as usize].parameters;
        let frame = slot_address(site.slot);
        let address = |number: usize| frame + parts[number].offset as u32;
        let was_read = |number: &usize| reads.iter().any(|read| read.start == address(*number));
        // Each further argument has a row, with a column for each type that it might be taken as.
        let rows = (callable.declared_count..parts.len()).step_by(callable.row_len().max(1));
        let further = rows.map_while(|first| (first..first + callable.row_len()).find(was_read));
        let mut arguments = Vec::new();
        for number in (0..callable.declared_count).chain(further) {
            let (parameter, _) = &callable.parameters[number];
            let value = match input.links.iter().find(|link| link.to == address(number)) {
                Some(link) => self.linked_value(link, &parameter.name)?,
                None => self.value(frame, parts[number], &parameter.name)?,
            };
            arguments.push((parameter.name.clone(), value));
        }
        Some(arguments)
    }

    /// A member is passed as the address of the first element that it points to.
    fn linked_value(&mut self, link: &Link, stem: &str) -> Option<Value> {
        let root = self.source_of(link, stem)?;
        let Some(offset) = link.member else { return Some(Value::Name(root)) };
        let (types, holder) = (self.target.types(), self.input.object_at(link.from.into())?);
        let record = types.record(types.record_behind(self.target.pointer_held_by(holder))?);
        let member = record.fields.iter().find(|own| own.bit_offset == 8 * u64::from(offset))?;
        let steps = vec![Step::Arrow(member.name.clone()?), Step::Index(0)];
        Some(Value::Address(Path { root, steps }))
    }

    /// The name of the object or of the earlier result that a link takes an argument from.
    fn source_of(&mut self, link: &Link, stem: &str) -> Option<String> {
        let (target, input) = (self.target, self.input);
        let object = input.object_at(link.from.into())?;
        if object.is_variable() {
            return self.object(object, stem);
        }
        let earlier = input.calls.iter().position(|call| slot_address(call.slot) == link.from)?;
        if let Some(name) = &self.scenario.calls.get(earlier)?.result {
            return Some(name.clone());
        }
        let given = target.scope.callables[input.calls[earlier].callable as usize].result;
        let class = target.scope.code.cxx.class_of(target.types(), given);
        let name = self.fresh_name(&class.map_or(stem.to_owned(), |class| class.variable()));
        self.scenario.calls[earlier].result = Some(name.clone());
        Some(name)
    }

    /// The variables that are set just before a call, in the order of their addresses.
    fn sets(&mut self, site: &CallSite) -> Option<Vec<(Path, Value)>> {
        let is_due = |object: &&InputObject| {
            object.stored_before().is_some_and(|(call, _)| call == site.slot)
        };
        let mut stores = Vec::from_iter(self.input.objects.iter().filter(is_due).copied());
        stores.sort_by_key(InputObject::stored_before);
        let mut sets = Vec::new();
        for store in stores {
            let path = self.destination(store)?;
            sets.push((path, self.value(store.address(), Leaf::whole(0, store.ty), "")?));
        }
        Some(sets)
    }

    /// The place that a feed or a poke sets.
    fn destination(&mut self, store: InputObject) -> Option<Path> {
        let (target, types) = (self.target, self.target.types());
        let (_, address) = store.stored_before()?;
        let Some(object) = self.input.object_at(address.into()) else {
            return Region::of_global(target.global_at(address.into())?)
                .path_to(target, address, store.ty);
        };
        let ObjectRole::Poke { offset, .. } = store.role else {
            self.object(object, "")?;
            let region = self.regions.iter().find(|region| region.bytes.contains(&address))?;
            return region.path_to(target, address, store.ty);
        };
        let whole = Leaf::whole(0, types.pointee(target.pointer_held_by(object))?);
        let mut steps = types.steps_to(whole, offset.into(), store.ty)?;
        let Step::Field(first) = steps.first()? else { return None };
        steps[0] = Step::Arrow(first.clone());
        Some(Path { root: self.source_of(&Link::new(0, address), "")?, steps })
    }

    fn environment(&mut self) -> Option<()> {
        let (target, input) = (self.target, self.input);
        let failing = input.word(target, ENVIRONMENT);
        self.scenario.failing_allocations = (1..=wire::FAILABLE_ALLOCATIONS)
            .filter(|number| failing >> (number - 1) & 1 == 1)
            .collect();
        for (stub, channels) in target.scope.stubs.iter().zip(&target.channels) {
            let mut script = Script { stub: stub.name.clone(), ..Script::default() };
            for (channel, number) in channels.clone().zip(0..) {
                let Some(items) =
                    input.object_at(input.word(target, Target::channel_address(channel)))
                else {
                    continue;
                };
                let stem =
                    format!("{}_{}", stub.name, if number == 0 { "result" } else { "output" });
                let mut item = |at: u32| match input.object_at(input.pointer(target, at)) {
                    _ if number == 0 => self.value(at, Leaf::whole(0, items.ty), &stem),
                    Some(object) => self.object(object, &stem).map(Value::Name),
                    None => Some(Value::Null),
                };
                let values = items
                    .bytes()
                    .step_by(target.types()[items.ty].size as usize)
                    .map(&mut item)
                    .collect::<Option<_>>()?;
                if number == 0 {
                    script.returns = values
                } else {
                    script.writes.push((number, values))
                }
            }
            let mut is_scripted = !script.returns.is_empty() || !script.writes.is_empty();
            if stub.is_void_seam(target.types()) {
                is_scripted = !std::mem::take(&mut script.returns).is_empty();
            }
            if is_scripted && self.scenario.scripts.iter().all(|script| script.stub != stub.name) {
                self.scenario.scripts.push(script);
            }
        }
        Some(())
    }

    /// Anything but an array. A struct becomes an object that is passed by value.
    fn value(&mut self, base: u32, part: Leaf, stem: &str) -> Option<Value> {
        let (target, types) = (self.target, self.target.types());
        if let Kind::Complex(element) = types[part.ty].kind {
            let parts = (0..2).map(|at| self.value(base, part.element(types, element, at), stem));
            return parts.collect::<Option<_>>().map(Value::List);
        }
        let Some(cell) = Cell::new(types, base, part) else {
            let start = base + part.offset as u32;
            return self
                .declare(stem, part.ty, start..start + types[part.ty].size as u32, false)
                .map(Value::Name);
        };
        let bits = cell.get(target, self.input);
        if cell.class != CellClass::Pointer {
            return Some(number_value(target, cell, bits));
        }
        if let Some(object) =
            self.input.object_at(bits as u64).filter(|object| object.is_variable())
        {
            self.object(object, stem)?;
        }
        pointer_value(target, &self.regions, cell.ty, bits as u64)
    }

    fn bytes(&self, base: u32, part: Leaf, end: u32) -> Range<u32> {
        let bytes = part.bytes(self.target.types());
        base + bytes.start as u32..(u64::from(base) + bytes.end).min(end.into()) as u32
    }

    fn is_changed(&self, cell: Cell) -> bool {
        cell.get(self.target, self.input) != cell.load(|address| self.target.initial(address))
    }

    /// Sets whatever the input changes in `part`, which ends at `end` if not sooner.
    fn assign(&mut self, base: u32, part: Leaf, path: &Path, end: u32) -> Option<()> {
        let (types, bytes) = (self.target.types(), self.bytes(base, part, end));
        if self.input.set_words(bytes.clone()).next().is_none() {
            return Some(());
        }
        match types[part.ty].kind {
            Kind::Array { element, .. } => {
                self.array(base, part.element(types, element, 0), path, bytes.end)
            }
            Kind::Record(id) => {
                let record = types.record(id);
                let chosen = record.is_union.then(|| self.union_member(base, part, id, end));
                for (number, field) in record
                    .fields
                    .iter()
                    .enumerate()
                    .filter(|(number, _)| chosen.is_none_or(|chosen| chosen == *number))
                {
                    match &field.name {
                        Some(name) => self.assign(
                            base,
                            part.member(id, number, field),
                            &path.then(Step::Field(name.clone())),
                            end,
                        )?,
                        None if field.bit_width.is_none() => {
                            self.assign(base, part.member(id, number, field), path, end)?
                        }
                        None => {}
                    }
                }
                Some(())
            }
            ref kind => {
                if matches!(kind, Kind::Complex(_))
                    || Cell::new(types, base, part).is_some_and(|cell| self.is_changed(cell))
                {
                    let value = self.value(base, part, last_name(path))?;
                    self.scenario.assignments.push((path.clone(), value));
                }
                Some(())
            }
        }
    }

    /// The member that accounts for most of what is set, and then the one that the code read.
    fn union_member(&self, base: u32, part: Leaf, id: RecordId, end: u32) -> usize {
        let types = self.target.types();
        let set: Vec<_> = self.input.set_words(self.bytes(base, part, end)).collect();
        let merit = |number: &usize| {
            let mut cells = Vec::new();
            for word in &set {
                let range = u64::from(word.saturating_sub(base))..u64::from(word + 8 - base);
                types.leaves(
                    part.member(id, *number, &types.record(id).fields[*number]),
                    &range,
                    &mut |leaf| cells.extend(Cell::new(types, base, leaf)),
                );
            }
            cells.retain(|cell| self.is_changed(*cell));
            let fits = |cell: &Cell| match cell.class {
                CellClass::Pointer => {
                    self.input.holds_pointer(cell.address) || cell.get(self.target, self.input) == 0
                }
                CellClass::Float => {
                    let bits = cell.get(self.target, self.input);
                    cell.real_bits(cell.real(bits)) == bits
                        && !self.input.holds_pointer(cell.address)
                }
                _ => !self.input.holds_pointer(cell.address),
            };
            let changed = |byte: &u32| {
                (self.input.word(self.target, byte & !7) ^ self.target.initial(byte & !7))
                    >> (byte % 8 * 8)
                    & 0xFF
                    != 0
            };
            let explained: BTreeSet<_> =
                cells.iter().flat_map(|cell| cell.bytes()).filter(changed).collect();
            let read = cells.iter().filter(|cell| self.reads.contains(&cell.bytes())).count();
            let mut fields = cells.iter().filter_map(|cell| cell.field);
            let has_its_type = |cell: &&Cell| {
                let object = self.input.object_at(cell.get(self.target, self.input) as u64);
                types
                    .pointee(cell.ty)
                    .zip(object)
                    .is_some_and(|(to, object)| types.same(to, object.ty))
            };
            (
                cells.iter().all(fits),
                explained.len(),
                self.used.read.contains(&(id, *number as u32)),
                fields.any(|field| self.used.read.contains(&field)),
                cells.iter().filter(has_its_type).count(),
                read,
                std::cmp::Reverse((cells.len(), *number)),
            )
        };
        (0..types.record(id).fields.len()).max_by_key(merit).unwrap_or(0)
    }

    /// The elements from `first` to `end`: as text, as a list, or one by one.
    fn array(&mut self, base: u32, first: Leaf, path: &Path, end: u32) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let (start, stride) = (
            base + first.offset as u32,
            Some(types[first.ty].size as u32).filter(|size| *size > 0)?,
        );
        let touched = |word: u32| {
            word.saturating_sub(start) / stride..((word + 8).min(end) - start).div_ceil(stride)
        };
        let mut indexes: Vec<_> = self.input.set_words(start..end).flat_map(touched).collect();
        indexes.dedup();
        let element = |index: u32| first.element(types, first.ty, index.into());
        if Cell::new(types, base, first).is_some_and(|cell| cell.class != CellClass::Pointer) {
            indexes.retain(|index| {
                Cell::new(types, base, element(*index)).is_some_and(|cell| self.is_changed(cell))
            });
            let (Some(&low), Some(&high)) = (indexes.first(), indexes.last()) else {
                return Some(());
            };
            let text = self.input.bytes(target, start..start + high + 1);
            if types.is_byte(first.ty) && reads_as_text(&text, types.is_plain_char(first.ty)) {
                self.scenario.assignments.push((path.clone(), Value::Text(text)));
                return Some(());
            }
            let low = if low < 4 && start > ENVIRONMENT { 0 } else { low };
            if high > low && indexes.len() as u32 * 4 > high - low {
                let values = (low..=high)
                    .map(|index| self.value(base, element(index), ""))
                    .collect::<Option<_>>()?;
                self.scenario
                    .assignments
                    .push((path.then(Step::Index(low.into())), Value::List(values)));
                return Some(());
            }
        }
        indexes.into_iter().try_for_each(|index| {
            self.assign(base, element(index), &path.then(Step::Index(index.into())), end)
        })
    }
}

fn last_name(path: &Path) -> &str {
    let mut steps = path.steps.iter().rev();
    steps
        .find_map(|step| if let Step::Field(name) = step { Some(name) } else { None })
        .unwrap_or(&path.root)
}
