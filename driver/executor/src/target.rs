//! One unit's worker program, and where its variables and functions lie in it.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use evocov_model::Result;
use evocov_model::callable::Callable;
use evocov_model::case::Step;
use evocov_model::code::FAKE_LIBC;
use evocov_model::layout::Leaf;
use evocov_model::scope::{Scope, Stub};
use evocov_model::types::{Kind, TypeId, Types};

use crate::cell::{Cell, Class};
use crate::input::{Input, Object, Role};
use crate::monitors::Monitors;
use crate::protocol::{ENVIRONMENT, PAGE, slot_of};
use crate::worker::Worker;

/// Of a larger global, inputs set only this many bytes.
const SETTABLE_BYTES: u64 = 1 << 20;
/// Where the first global of a target without a program lies.
const MADE_UP_GLOBALS: u32 = 0x40_0000;

pub struct Target<'a> {
    pub scope: Scope<'a>,
    /// One for each of the scope's callables.
    pub frames: Vec<Frame>,
    /// Sorted by address.
    pub globals: Vec<Global<'a>>,
    /// The functions that a test may point to: name, type and address.
    pub functions: Vec<(String, TypeId, u32)>,
    /// For each of the scope's stubs.
    pub channels: Vec<Range<u32>>,
    /// The unit's own goals. They come first in its program, and so have the numbers that the model gives them.
    pub goals: Range<u32>,
    pub goal_count: u32,
    /// The bytes of `fake_libc`.
    pub fake_libc: Range<u32>,
    /// Its files, by descriptor.
    pub files: Vec<File>,
    /// The parts of globals that are left as they start.
    pub fixed: Vec<Range<u32>>,
    pub(crate) call_log: u32,
    pub(crate) program: PathBuf,
    /// For each function, whether its tests align their inputs. It is worked out when first needed.
    pub(crate) aligning: OnceLock<Vec<bool>>,
    monitors: Monitors,
    /// The words of globals that start as other than zero, sorted by address.
    image: Vec<(u32, u64)>,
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

pub struct Global<'a> {
    pub name: &'a str,
    pub ty: TypeId,
    pub bytes: Range<u32>,
    pub is_settable: bool,
    pub is_static: bool,
}

impl<'a> Global<'a> {
    fn new(scope: &Scope, name: &'a str, ty: TypeId, address: u32) -> Self {
        Self {
            name,
            ty: *scope.writable.get(name).unwrap_or(&ty),
            bytes: address..address.saturating_add(scope.types[ty].size as u32),
            is_settable: !scope.types.is_read_only(ty) || scope.writable.contains_key(name),
            is_static: scope.code.globals[name].is_static,
        }
    }
}

impl Frame {
    pub(crate) fn new(types: &Types, callable: &Callable) -> Self {
        let mut end = types[callable.result].size;
        let (mut parameters, mut declared_size) = (Vec::new(), 0);
        for (number, (_, ty)) in callable.parameters.iter().enumerate() {
            let further = number.checked_sub(callable.declared_count);
            // Rows of further arguments must all be laid out alike.
            let starts_row = further.is_some_and(|it| it.is_multiple_of(callable.row_len()));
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
    pub(crate) fn new(
        scope: Scope<'a>,
        channels: Vec<Range<u32>>,
        goal_count: u32,
        program: PathBuf,
    ) -> Result<Self> {
        let mut worker = Worker::new(&program, goal_count, &Monitors::default())?;
        let (types, addressable) = (&scope.types, scope.addressable());
        let addresses = worker.describe(scope.globals.len() + addressable.len())?;
        let mut addresses = addresses.into_iter().map(|address| address as u32);
        let call_log = addresses.next().unwrap_or(0);
        let global = |((name, ty), address): ((&&'a str, &TypeId), u32)| {
            Global::new(&scope, name, *ty, address)
        };
        let mut globals: Vec<_> = scope.globals.iter().zip(&mut addresses).map(global).collect();
        globals.sort_by_key(|global| global.bytes.start);
        let functions = addressable
            .into_iter()
            .zip(addresses)
            .map(|((name, ty), at)| (name.to_owned(), ty, at))
            .collect();

        let mut image = Vec::new();
        let mut next_page = 0;
        for global in globals.iter().filter(|global| global.is_settable) {
            let first = (global.bytes.start / PAGE).max(next_page);
            next_page = global
                .bytes
                .end
                .min(global.bytes.start + SETTABLE_BYTES as u32)
                .div_ceil(PAGE)
                .max(first);
            if first < next_page {
                let words =
                    (first * PAGE..).step_by(8).zip(worker.peek(first * PAGE, next_page - first)?);
                image.extend(words.filter(|(_, word)| *word != 0));
            }
        }
        let libc = globals
            .iter()
            .find(|global| global.name == FAKE_LIBC)
            .expect("every unit is read with it");
        let file = |descriptor| {
            let part = |part, name: &str| types.step(part, &Step::Field(name.to_owned()));
            let file = types
                .step(part(Leaf::whole(0, libc.ty), "files")?, &Step::Index(descriptor))
                .filter(|it| it.offset < libc.bytes.len() as u64)?;
            let cell = |name| Cell::new(types, libc.bytes.start, part(file, name)?);
            Some(File {
                stream: libc.bytes.start + file.offset as u32,
                contents: (cell("contents")?.address, cell("size")?),
            })
        };
        let (fake_libc, files) = (libc.bytes.clone(), (0..).map_while(file).collect());
        let jump_buffer = scope.type_named("struct __jmp_buf_tag");
        let fixed_in = |global: &Global| {
            // Only `setjmp` can fill one with anything that is safe to jump to.
            if let Kind::Array { element, .. } = types[global.ty].kind
                && jump_buffer.is_some_and(|it| types.same(it, element))
            {
                return vec![global.bytes.clone()];
            }
            let parts = scope.constraints().of_globals.get(global.name).into_iter().flatten();
            let address =
                |offset: u64| global.bytes.start + offset.min(global.bytes.len() as u64) as u32;
            let bytes = parts.filter(|it| it.constraint.is_fixed).map(|it| it.leaf.bytes(types));
            Vec::from_iter(bytes.map(|it| address(it.start)..address(it.end)))
        };
        let fixed = match scope.code.is_whole_program() {
            true => globals.iter().map(|it| it.bytes.clone()).collect(),
            false => globals.iter().flat_map(fixed_in).collect(),
        };
        let frames = scope.callables.iter().map(|callable| Frame::new(types, callable)).collect();
        Ok(Self {
            aligning: OnceLock::new(),
            monitors: Monitors::new(scope.code, goal_count),
            goals: 0..scope.code.goals.len() as u32,
            scope,
            frames,
            globals,
            functions,
            channels,
            goal_count,
            fake_libc,
            files,
            fixed,
            call_log,
            program,
            image,
        })
    }

    /// A target that has no program and so no workers, for tests that fake the `Executor`. Its
    /// globals start as zero and lie at made-up addresses, and it has no stubs or files to script.
    pub fn without_program(scope: Scope<'a>) -> Self {
        let mut globals = Vec::new();
        let mut address = MADE_UP_GLOBALS;
        for (name, ty) in &scope.globals {
            let global = Global::new(&scope, name, *ty, address);
            address = (global.bytes.end + 1).next_multiple_of(64);
            globals.push(global);
        }
        let goal_count = scope.code.goals.len() as u32;
        Self {
            frames: scope
                .callables
                .iter()
                .map(|callable| Frame::new(&scope.types, callable))
                .collect(),
            channels: vec![0..0; scope.stubs.len()],
            scope,
            globals,
            functions: Vec::new(),
            goals: 0..goal_count,
            goal_count,
            fake_libc: 0..0,
            files: Vec::new(),
            fixed: Vec::new(),
            call_log: 0,
            program: PathBuf::new(),
            aligning: OnceLock::new(),
            monitors: Monitors::default(),
            image: Vec::new(),
        }
    }

    /// A worker with nothing recorded. Its process starts with its first run.
    pub fn worker(&self) -> Result<Worker> {
        let mut worker = Worker::new(&self.program, self.goal_count, &self.monitors)?;
        worker.show(self.globals.iter().map(|global| global.bytes.clone()));
        Ok(worker)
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
            .binary_search_by_key(&address, |word| word.0)
            .map_or(0, |index| self.image[index].1)
    }

    /// The pointer at an address, given the word that it is in.
    #[inline]
    pub fn pointer_in(&self, word: u64, address: u32) -> u64 {
        word >> (address % 8 * 8) & u64::MAX >> (64 - 8 * self.types().pointer_size)
    }

    /// The global that holds an address, or that ends there.
    pub fn global_at(&self, address: u64) -> Option<&Global<'a>> {
        let after = self.globals.partition_point(|global| u64::from(global.bytes.start) <= address);
        self.globals[..after].last().filter(|global| address <= global.bytes.end.into())
    }

    /// Where the pointer to a channel's script is.
    pub fn channel_address(channel: u32) -> u32 {
        ENVIRONMENT + 8 * (1 + channel)
    }

    /// The stub that a channel is of, and 0 for its result or the number of a parameter.
    pub fn channel_owner(&self, channel: u32) -> Option<(usize, u32)> {
        let stub = self.channels.iter().position(|channels| channels.contains(&channel))?;
        Some((stub, channel - self.channels[stub].start))
    }

    /// The seam, if an address is that of the pointer to one of its scripts.
    pub fn seam_at(&self, address: u32) -> Option<&Stub<'a>> {
        let channel = (address.wrapping_sub(ENVIRONMENT) / 8)
            .checked_sub(1)
            .filter(|_| slot_of(address.into()) == Some(0));
        Some(&self.scope.stubs[self.channel_owner(channel?)?.0]).filter(|it| it.is_seam)
    }

    /// The type of the items in a channel's script, if a test of this unit can script it.
    fn script_type(&self, channel: u32) -> Option<TypeId> {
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

    /// Visits the scalars that overlap `bytes` and that an input may set.
    pub fn cells(&self, input: &Input, bytes: Range<u32>, visit: &mut impl FnMut(Cell)) {
        let types = self.types();
        let mut walk = |base: u32, end: u32, part: Leaf| {
            let range = u64::from(bytes.start.saturating_sub(base))
                ..u64::from(bytes.end.min(end).saturating_sub(base));
            // A test can initialise a constant member of its own object, but not assign a global's.
            let is_settable = |leaf: &Leaf| base > ENVIRONMENT || !types[leaf.ty].is_const;
            types.leaves(part, &range, &mut |leaf| {
                let cell = Cell::new(types, base, leaf)
                    .filter(|cell| cell.bytes().end <= end && is_settable(&leaf))
                    .filter(|cell| !self.fixed.iter().any(|it| it.contains(&cell.address)));
                cell.into_iter().for_each(&mut *visit);
            });
        };
        match input.object_at(bytes.start.into()) {
            Some(object @ Object { role: Role::Frame(callable), .. }) => {
                let parameters = &self.frames[callable as usize].parameters;
                parameters
                    .iter()
                    .for_each(|part| walk(object.address(), object.bytes().end, *part));
            }
            Some(object) if types.flexible_member(object.ty).is_some() => {
                walk(object.address(), object.bytes().end, Leaf::whole(0, object.ty));
            }
            Some(object) => {
                let (stride, within) = (self.stride(object.ty), object.bytes());
                let first = bytes.start.saturating_sub(within.start) / stride;
                for index in
                    first..bytes.end.min(within.end).saturating_sub(within.start).div_ceil(stride)
                {
                    walk(within.start, within.end, Leaf::whole((index * stride).into(), object.ty));
                }
            }
            None if slot_of(bytes.start.into()) == Some(0) => {
                let channel = (bytes.start.wrapping_sub(ENVIRONMENT) / 8).checked_sub(1);
                if let Some(ty) = channel.and_then(|channel| self.script_type(channel)) {
                    visit(Cell {
                        address: bytes.start & !7,
                        ty,
                        class: Class::Channel,
                        bit: 0,
                        width: 64,
                        field: None,
                    });
                }
            }
            None => {
                if let Some(Global { bytes, ty, .. }) =
                    self.global_at(bytes.start.into()).filter(|it| it.is_settable)
                {
                    walk(
                        bytes.start,
                        bytes.end.min(bytes.start + SETTABLE_BYTES as u32),
                        Leaf::whole(0, *ty),
                    );
                }
            }
        }
    }
}
