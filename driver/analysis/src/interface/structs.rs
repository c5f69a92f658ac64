//! Which structs of a C interface are *managed*, so that a caller gets them from calls and does not fill
//! them, and how those pass from call to call.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::ids::UnitId;
use evocov_model::scope::Scope;
use evocov_model::types::{RecordId, TypeId, Types};

use super::Production;
use super::handles;
use super::objects::{Maker, ObjectParameter, ObjectUses};
use super::ownership::ParameterUse;
use crate::names;
use crate::program::{Program, ProgramDefinitions, record_names};

/// The depth of a callable that needs an object which nothing makes.
const UNREACHABLE: u32 = u32::MAX;

pub struct StructFlow<'f, 'a> {
    pub scope: &'f Scope<'a>,
    pub definitions: &'f ProgramDefinitions<'a>,
    pub program: &'f Program,
    /// The public callables that are functions of C.
    pub callables: Vec<u32>,
}

/// A maker with the struct that it gives, or with none if it gives a `void *`.
#[derive(Clone, Copy)]
struct TypedMaker {
    maker: Maker,
    record: Option<RecordId>,
}

fn is_untyped(types: &Types, pointer: TypeId) -> bool {
    types.pointee(pointer).is_some_and(|to| types.is_void(to))
}

impl StructFlow<'_, '_> {
    /// Adds the structs' flow to `uses`, and gives the managed ones.
    pub fn add_to(&self, uses: &mut ObjectUses) -> BTreeSet<RecordId> {
        let mut makers = self.makers();
        let mut managed = self.managed(&makers);
        // A struct that only comes from others of its kind has to start somewhere.
        let depths = self.depths(&makers, &managed);
        let is_rooted = |made: &TypedMaker| depths[&made.maker.callable] != UNREACHABLE;
        managed.retain(|id| {
            self.is_opaque(*id)
                || makers.iter().any(|made| made.record == Some(*id) && is_rooted(made))
        });
        let depths = self.depths(&makers, &managed);
        makers.retain(|made| depths[&made.maker.callable] != UNREACHABLE);

        let names = record_names(&self.scope.types);
        for &callable in &self.callables {
            let effects = self.program.effects(callable as usize);
            let own = makers.iter().filter(|made| made.maker.callable == callable);
            let takes_object = self.taken(callable, &makers).any(|id| managed.contains(&id));
            let makes_reference = effects.allocates && self.wraps_its_own_type(callable, &names);
            let call = &mut uses.calls[callable as usize];
            call.makes_reference = makes_reference;
            call.depth = depths[&callable];
            call.ways = own.map(|made| made.maker.way).collect();
            let is_pure = effects.writes.is_clear() && !effects.allocates;
            call.lends = is_pure;
            call.only_makes = !call.ways.is_empty()
                && (is_pure
                    || (!takes_object && effects.writes.is_disjoint(&self.program.variables)));
        }
        let returning = makers.iter().filter(|made| made.maker.way == Production::Returns);
        let handles = Vec::from_iter(
            returning.filter_map(|made| Some((made.maker, self.handle_made(made.maker.callable)?))),
        );
        for &callable in &self.callables {
            self.add_parameters(callable, &makers, &handles, &managed, uses);
        }
        managed
    }

    fn parameters(&self, callable: u32) -> impl Iterator<Item = (usize, TypeId)> {
        self.scope.callables[callable as usize].declared().iter().map(|(_, ty)| *ty).enumerate()
    }

    fn wraps_its_own_type(&self, callable: u32, names: &BTreeMap<RecordId, String>) -> bool {
        let Some(made) = self.struct_behind(self.scope.callables[callable as usize].result) else {
            return false;
        };
        let fields = self.program.fields_of(names.get(&made).map_or("", String::as_str));
        self.parameters(callable).any(|(_, ty)| self.struct_behind(ty) == Some(made))
            && self.program.effects(callable as usize).reads.is_disjoint(&fields)
    }

    fn use_of(&self, callable: u32, parameter: usize) -> Option<ParameterUse<'_, '_>> {
        let body = self.definitions.of_callable(self.scope, callable as usize)?;
        Some(ParameterUse { definitions: self.definitions, body, parameter })
    }

    fn is_opaque(&self, id: RecordId) -> bool {
        !self.scope.code.exposure.records.contains(&id)
    }

    /// The struct behind a pointer, unless it is a stream or an argument list, which tests have their own ways to give.
    fn struct_behind(&self, pointer: TypeId) -> Option<RecordId> {
        let types = &self.scope.types;
        let id = types.record_behind(pointer)?;
        let is_special =
            types.record(id).is_va_list || self.scope.is_stream(types.pointee(pointer)?);
        (!is_special).then_some(id)
    }

    /// The name of the struct behind the untyped handle that a callable returns.
    fn handle_made(&self, callable: u32) -> Option<String> {
        let result = self.scope.callables[callable as usize].result;
        let body = self.definitions.of_callable(self.scope, callable as usize)?;
        let is_untyped = handles::may_be_handle(&self.scope.types, result);
        is_untyped.then(|| handles::struct_returned(self.definitions, body))?
    }

    /// The makers of the untyped handle that a parameter takes. There are none for any other parameter.
    fn handle_makers(&self, callable: u32, at: usize, handles: &[(Maker, String)]) -> Vec<Maker> {
        let (_, ty) = self.scope.callables[callable as usize].declared()[at];
        if handles.is_empty() || !handles::may_be_handle(&self.scope.types, ty) {
            return Vec::new();
        }
        let expected = self.use_of(callable, at).and_then(handles::struct_expected);
        let fitting = handles.iter().filter(|(_, name)| Some(name) == expected.as_ref());
        fitting.map(|(maker, _)| *maker).collect()
    }

    fn makers(&self) -> Vec<TypedMaker> {
        let (types, mut makers) = (&self.scope.types, Vec::new());
        for &callable in &self.callables {
            let mut add =
                |way, record| makers.push(TypedMaker { maker: Maker { callable, way }, record });
            let result = self.scope.callables[callable as usize].result;
            if self.struct_behind(result).is_some()
                || is_untyped(types, result)
                || self.handle_made(callable).is_some()
            {
                add(Production::Returns, self.struct_behind(result));
            }
            for (at, ty) in self.parameters(callable) {
                let Some(to) = types.pointee(ty).filter(|to| !types[*to].is_const) else {
                    continue;
                };
                if let Some(id) = self.struct_behind(to) {
                    add(Production::Stores(at), Some(id));
                } else if let Some(id) = self.struct_behind(ty)
                    && self.scope.code.exposure.can_declare(types, to)
                    && self.use_of(callable, at).is_some_and(ParameterUse::sets_up)
                {
                    add(Production::Initialises(at), Some(id));
                }
            }
        }
        makers
    }

    /// The structs that a callable takes, apart from those that it sets up.
    fn taken(&self, callable: u32, makers: &[TypedMaker]) -> impl Iterator<Item = RecordId> {
        let taken =
            self.parameters(callable).filter(move |(at, _)| !sets_up(makers, callable, *at));
        taken.filter_map(|(_, ty)| self.struct_behind(ty))
    }

    /// A struct is managed if callers cannot see into it, or if a call makes it and it is more than a
    /// value: it holds pointers, or some other call changes it.
    fn managed(&self, makers: &[TypedMaker]) -> BTreeSet<RecordId> {
        let (types, mut managed) = (&self.scope.types, BTreeSet::new());
        let names = record_names(types);
        let mut takers = BTreeMap::<RecordId, Vec<(u32, TypeId)>>::new();
        for &callable in &self.callables {
            for (at, ty) in self.parameters(callable) {
                if let Some((id, to)) = self.struct_behind(ty).zip(types.pointee(ty))
                    && !sets_up(makers, callable, at)
                {
                    takers.entry(id).or_default().push((callable, to));
                }
            }
        }
        for (id, takers) in takers {
            let fields = self.program.fields_of(names.get(&id).map_or("", String::as_str));
            let changes = |(callable, to): &(u32, TypeId)| {
                let effects = self.program.effects(*callable as usize);
                !types[*to].is_const
                    && !effects.writes.is_disjoint(&fields)
                    && !effects.reads.is_disjoint(&fields)
            };
            let (_, ty) = takers[0];
            let is_state = (types.holds_pointer(ty) && self.program.writes_any(&fields))
                || takers.iter().any(changes);
            let is_made = makers.iter().any(|made| made.record == Some(id));
            if self.is_opaque(id) || (is_made && is_state) {
                managed.insert(id);
            }
        }
        managed
    }

    /// For each callable, how many calls deep the managed structs are made that it takes.
    fn depths(&self, makers: &[TypedMaker], managed: &BTreeSet<RecordId>) -> BTreeMap<u32, u32> {
        let mut depths =
            BTreeMap::from_iter(self.callables.iter().map(|callable| (*callable, UNREACHABLE)));
        let mut lacking = managed.clone();
        for depth in 0.. {
            let mut ready = Vec::new();
            for (&callable, known) in &mut depths {
                if *known == UNREACHABLE
                    && !self.taken(callable, makers).any(|id| lacking.contains(&id))
                {
                    *known = depth;
                    ready.push(callable);
                }
            }
            if ready.is_empty() {
                break;
            }
            for made in makers.iter().filter(|made| ready.contains(&made.maker.callable)) {
                lacking.retain(|id| Some(*id) != made.record);
            }
        }
        depths
    }

    fn unit_of(&self, callable: u32) -> Option<UnitId> {
        Some(self.definitions.of_callable(self.scope, callable as usize)?.unit)
    }

    fn add_parameters(
        &self,
        callable: u32,
        makers: &[TypedMaker],
        handles: &[(Maker, String)],
        managed: &BTreeSet<RecordId>,
        uses: &mut ObjectUses,
    ) {
        let (types, effects) = (&self.scope.types, self.program.effects(callable as usize));
        let name = &self.scope.callables[callable as usize].declaration.name;
        let is_pointer = |(_, ty): &(usize, TypeId)| types.pointee(*ty).is_some();
        let first_pointer = self.parameters(callable).find(is_pointer).map(|(at, _)| at);
        // A pointer through which a call gives its status may come before the object.
        let is_status = |ty: TypeId| {
            types.pointee(ty).is_some_and(|to| types.is_integer(to) && !types.is_byte(to))
        };
        let mut pointers = self.parameters(callable).filter(is_pointer);
        let first_object = pointers.find(|(_, ty)| !is_status(*ty)).map(|(at, _)| at);
        for (at, ty) in self.parameters(callable) {
            let (record, of_handle) =
                (self.struct_behind(ty), self.handle_makers(callable, at, handles));
            let is_handle = !of_handle.is_empty();
            if sets_up(makers, callable, at)
                || !(record.is_some() || is_handle || is_untyped(types, ty))
            {
                continue;
            }
            // Any pointer fits a `void *`, so only a call that works on the same state is taken to give one.
            let fits = |made: &&TypedMaker| match record {
                Some(_) => made.record == record,
                None => {
                    let writes = &self.program.effects(made.maker.callable as usize).writes;
                    made.maker.way == Production::Returns
                        && Some(at) == first_pointer
                        && !writes.is_disjoint(&effects.reads)
                }
            };
            let mut fitting = if is_handle {
                of_handle
            } else {
                makers.iter().filter(fits).map(|made| made.maker).collect()
            };
            // A pool takes back only the blocks that it has given out.
            let takes_back = record.is_none() && !fitting.is_empty() && names::is_destructor(name);
            let is_near = |maker: &Maker| self.unit_of(maker.callable) == self.unit_of(callable);
            if takes_back && !is_handle && fitting.iter().any(is_near) {
                fitting.retain(is_near);
            }
            let is_required =
                is_handle || takes_back || record.is_some_and(|id| managed.contains(&id));
            if fitting.is_empty() && !is_required {
                continue;
            }
            let is_first = Some(at) == first_pointer;
            let usage = self.use_of(callable, at);
            let is_alone = self.scope.callables[callable as usize].declared_count == 1;
            let is_ended = Some(at) == first_object
                && ((is_alone && names::may_be_destructor(name))
                    || usage.is_some_and(ParameterUse::frees));
            let parameter = ObjectParameter {
                makers: fitting,
                may_be_null: true,
                is_required,
                is_kept: !is_first && usage.is_some_and(ParameterUse::keeps),
                is_ended,
            };
            let may_change = types.pointee(ty).is_some_and(|to| !types[to].is_const)
                && !effects.writes.is_clear();
            let gives = !uses.calls[callable as usize].ways.is_empty();
            let is_callable = uses.calls[callable as usize].depth != UNREACHABLE;
            uses.add(callable, at, parameter, is_callable && !is_ended && (may_change || gives));
        }
    }
}

fn sets_up(makers: &[TypedMaker], callable: u32, parameter: usize) -> bool {
    let maker = Maker { callable, way: Production::Initialises(parameter) };
    makers.iter().any(|made| made.maker == maker)
}
