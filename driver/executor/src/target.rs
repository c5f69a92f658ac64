//! One unit's worker program, and where its variables and functions lie in it.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use evocov_analysis::interface::Services;
use evocov_model::callable::Callable;
use evocov_model::code::Goal;
use evocov_model::ids::{GoalId, UnitId};
use evocov_model::layout::Leaf;
use evocov_model::scope::{Scope, Stub};
use evocov_model::types::{TypeId, Types};

use crate::cell::Cell;
use crate::monitors::Monitors;
use crate::protocol::{ENVIRONMENT, slot_of};

/// Of a larger global, inputs set only this many bytes.
pub(crate) const SETTABLE_BYTES: u32 = 1 << 20;
/// Where the first global of a target without a program lies.
const MADE_UP_GLOBALS: u32 = 0x40_0000;

pub struct Target<'a> {
    pub unit: UnitId,
    pub scope: Scope<'a>,
    /// One for each of the scope's callables, and then one for its `free`.
    pub frames: Vec<Frame>,
    /// Sorted by address.
    pub globals: Vec<PlacedGlobal<'a>>,
    /// The functions that a test may point to: name, type and address.
    pub functions: Vec<(String, TypeId, u32)>,
    /// For each of the scope's stubs.
    pub channels: Vec<Range<u32>>,
    /// The unit's own goals. They come first in its program, and so have the numbers that the model gives them.
    pub goals: Range<u32>,
    pub goal_count: u32,
    /// The bytes of `fake_libc`.
    pub fake_libc: Range<u32>,
    /// Those of them that make stubs call back.
    pub callbacks: Range<u32>,
    /// Its files, by descriptor.
    pub files: Vec<File>,
    /// Its paths, which have contents too.
    pub paths: Vec<File>,
    /// The parts of globals that are left as they start.
    pub fixed: Vec<Range<u32>>,
    /// The first goal of each unit in its program, in the order of their numbers in the worker.
    pub(crate) first_goals: Vec<FirstGoal>,
    /// The entry goals of the functions that constructors and the user's set-up call.
    pub(crate) starting_functions: Vec<u32>,
    pub(crate) call_log: u32,
    pub(crate) program: PathBuf,
    /// For each function, whether its tests align their inputs. It is worked out when first needed.
    pub(crate) aligning: OnceLock<Vec<bool>>,
    pub(crate) services: OnceLock<Services>,
    pub(crate) monitors: Monitors,
    /// The words of globals that start as other than zero, sorted by address.
    pub(crate) image: Vec<InitialWord>,
}

pub(crate) struct FirstGoal {
    pub unit: UnitId,
    pub number: u32,
}

pub(crate) struct InitialWord {
    pub address: u32,
    pub value: u64,
}

/// The object of one call: its result at the start, and then its arguments.
pub struct Frame {
    pub size: u32,
    pub parameters: Vec<Leaf>,
    /// Where the declared arguments end. Further ones matter only if a run reads them.
    pub declared_size: u32,
}

pub struct File {
    /// What a `FILE *` for it holds.
    pub stream: u32,
    /// The address of the pointer to its contents, and the cell of their size.
    pub contents: (u32, Cell),
}

pub struct PlacedGlobal<'a> {
    pub name: &'a str,
    pub ty: TypeId,
    pub bytes: Range<u32>,
    pub is_settable: bool,
    pub is_static: bool,
    /// It is `stdin` or one of its kin. A stored test may set it, but the search has no cause to.
    pub(crate) is_standard_stream: bool,
    /// A public test can come to see it: by its name, or through a function that only reads it.
    pub(crate) is_observable: bool,
}

impl<'a> PlacedGlobal<'a> {
    pub(crate) fn new(scope: &Scope, name: &'a str, ty: TypeId, address: u32) -> Self {
        Self {
            name,
            ty: *scope.writable.get(name).unwrap_or(&ty),
            bytes: address..address.saturating_add(scope.types[ty].size as u32),
            is_settable: !scope.types.is_read_only(ty) || scope.writable.contains_key(name),
            is_static: scope.code.globals[name].is_static,
            is_standard_stream: scope.code.globals[name].is_system
                && scope.types.pointee(ty).is_some_and(|to| scope.is_stream(to)),
            is_observable: scope.code.exposure.globals.contains(name),
        }
    }
}

impl Frame {
    pub(crate) fn of_all(scope: &Scope) -> Vec<Self> {
        let callables = scope.callables.iter().chain([&scope.free]);
        callables.map(|callable| Self::new(&scope.types, callable)).collect()
    }

    pub(crate) fn new(types: &Types, callable: &Callable) -> Self {
        let mut end = types[callable.result].size;
        let (mut parameters, mut declared_size) = (Vec::new(), 0);
        for (number, (_, ty)) in callable.parameters.iter().enumerate() {
            let further = number.checked_sub(callable.declared_count);
            // Rows of further arguments must all be laid out alike.
            let starts_row = further.is_some_and(|index| index.is_multiple_of(callable.row_len()));
            let offset = end.next_multiple_of(if starts_row {
                64
            } else {
                types[*ty].size.next_power_of_two().clamp(8, 64)
            });
            end = offset + types[*ty].size;
            declared_size = if further.is_none() { end as u32 } else { declared_size };
            parameters.push(Leaf::whole(offset, *ty));
        }
        Self { size: end.max(8) as u32, parameters, declared_size }
    }
}

impl<'a> Target<'a> {
    /// A target that has no program and so no workers, for tests that fake the `Executor`. Its
    /// globals start as zero and lie at made-up addresses, and it has no stubs or files to script.
    pub fn without_program(scope: Scope<'a>) -> Self {
        let mut globals = Vec::new();
        let mut address = MADE_UP_GLOBALS;
        for (name, ty) in &scope.globals {
            let global = PlacedGlobal::new(&scope, name, *ty, address);
            address = (global.bytes.end + 1).next_multiple_of(64);
            globals.push(global);
        }
        let goal_count = scope.code.goals.len() as u32;
        Self {
            frames: Frame::of_all(&scope),
            channels: vec![0..0; scope.stubs.len()],
            unit: UnitId::new(0),
            first_goals: vec![FirstGoal { unit: UnitId::new(0), number: 0 }],
            scope,
            globals,
            functions: Vec::new(),
            goals: 0..goal_count,
            goal_count,
            fake_libc: 0..0,
            callbacks: 0..0,
            files: Vec::new(),
            paths: Vec::new(),
            fixed: Vec::new(),
            call_log: 0,
            starting_functions: Vec::new(),
            program: PathBuf::new(),
            aligning: OnceLock::new(),
            services: OnceLock::new(),
            monitors: Monitors::default(),
            image: Vec::new(),
        }
    }

    /// The id of the goal that the worker has under this number, in whichever linked unit it is.
    pub fn goal_id(&self, number: u32) -> GoalId {
        let after = self.first_goals.partition_point(|first| first.number <= number);
        let first = &self.first_goals[after - 1];
        first.unit.goal(number - first.number)
    }

    /// The units in its program, its own first.
    pub fn linked_units(&self) -> impl Iterator<Item = UnitId> {
        self.first_goals.iter().map(|first| first.unit)
    }

    /// The inverse of `goal_id`. `None` for a goal of a unit that is not linked.
    pub fn goal_number(&self, id: GoalId) -> Option<u32> {
        let first = self.first_goals.iter().find(|first| first.unit == id.unit)?;
        Some(first.number + id.number)
    }

    /// The goal that the worker has under this number.
    pub fn goal(&self, number: u32) -> &'a Goal {
        let id = self.goal_id(number);
        &self.scope.units[id.unit].goals[id.index()]
    }

    /// Whether a goal is in a function that runs once, before any test. No mutant is switched on then.
    pub fn runs_at_start(&self, number: u32) -> bool {
        let unit = self.goal_id(number).unit;
        let function = &self.scope.units[unit].functions[self.goal(number).function as usize];
        let entry = self.goal_number(unit.goal(function.goals.start));
        entry.is_some_and(|entry| self.starting_functions.contains(&entry))
    }

    /// The functions with which its tests may end. They are worked out when first needed.
    pub fn services(&self) -> &Services {
        self.services.get_or_init(|| Services::of(&self.scope))
    }

    pub fn types(&self) -> &Types {
        &self.scope.types
    }

    /// The word at an address when no input sets it.
    pub fn initial(&self, address: u32) -> u64 {
        if address >= ENVIRONMENT {
            return 0;
        }
        self.image
            .binary_search_by_key(&address, |word| word.address)
            .map_or(0, |index| self.image[index].value)
    }

    /// The pointer at an address, given the word that it is in.
    #[inline]
    pub fn pointer_in(&self, word: u64, address: u32) -> u64 {
        word >> (address % 8 * 8) & u64::MAX >> (64 - 8 * self.types().pointer_size)
    }

    /// The global that holds an address, or that ends there.
    pub fn global_at(&self, address: u64) -> Option<&PlacedGlobal<'a>> {
        let after = self.globals.partition_point(|global| u64::from(global.bytes.start) <= address);
        self.globals[..after].last().filter(|global| address <= global.bytes.end.into())
    }

    /// Where the pointer to a channel's script is.
    pub fn channel_address(channel: u32) -> u32 {
        ENVIRONMENT + 8 * (1 + channel)
    }

    /// The inverse of `channel_address`, for an address in the environment.
    pub(crate) fn channel_at(address: u32) -> Option<u32> {
        (address.wrapping_sub(ENVIRONMENT) / 8).checked_sub(1)
    }

    /// The stub that a channel is of, and 0 for its result or the number of a parameter.
    pub fn channel_owner(&self, channel: u32) -> Option<(usize, u32)> {
        let stub = self.channels.iter().position(|channels| channels.contains(&channel))?;
        Some((stub, channel - self.channels[stub].start))
    }

    /// The seam, if an address is that of the pointer to one of its scripts.
    pub fn seam_at(&self, address: u32) -> Option<&Stub<'a>> {
        if slot_of(address.into()) != Some(0) {
            return None;
        }
        let (stub, _) = self.channel_owner(Self::channel_at(address)?)?;
        Some(&self.scope.stubs[stub]).filter(|stub| stub.is_seam)
    }

    /// The type of the items in a channel's script, if a test of this unit can script it.
    pub(crate) fn script_type(&self, channel: u32) -> Option<TypeId> {
        let (stub, number) = self.channel_owner(channel)?;
        let (types, signature) = (self.types(), self.scope.stubs[stub].signature.as_ref()?);
        match number.checked_sub(1) {
            // All that matters is whether there is one.
            None if self.scope.stubs[stub].is_void_seam(types) => Some(self.scope.byte),
            None => Some(types[signature.result].plain)
                .filter(|ty| types[*ty].size > 0 && types.spell(*ty).is_some()),
            Some(at) => signature
                .parameters
                .get(at as usize)
                .copied()
                .filter(|ty| self.scope.written_type(*ty).is_some()),
        }
    }

    /// The size of one element of an object; of its flexible array, if it has one.
    pub fn stride(&self, ty: TypeId) -> u32 {
        let types = self.types();
        types[types.flexible_member(ty).map_or(ty, |(_, element)| element)].size as u32
    }
}
