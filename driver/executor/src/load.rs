//! Makes a `Target` of a linked worker program, by starting it and asking for its addresses and for
//! the initial values of its globals.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use evocov_build::Scratch;
use evocov_model::case::Step;
use evocov_model::code::{Code, FAKE_LIBC};
use evocov_model::layout::Leaf;
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, Types};
use evocov_model::{Result, reach};

use crate::cell::Cell;
use crate::monitors::Monitors;
use crate::protocol::PAGE;
use crate::target::{File, FirstGoal, Frame, InitialWord, PlacedGlobal, SETTABLE_BYTES, Target};
use crate::worker::{Description, Worker, end_idle_workers};

impl<'a> Target<'a> {
    /// The first of `first_goals` is that of the target's own unit.
    pub(crate) fn load(
        scope: Scope<'a>,
        channels: Vec<Range<u32>>,
        first_goals: Vec<FirstGoal>,
        goal_count: u32,
        program: PathBuf,
    ) -> Result<Self> {
        let monitors = Monitors::new(scope.code, goal_count);
        let mut worker = Worker::new(&program, goal_count, &monitors)?;
        let addressable = scope.addressable();
        let Description { call_log, addresses, starting_functions } =
            worker.describe(scope.globals.len() + addressable.len())?;
        let mut addresses = addresses.into_iter();
        let mut globals = Vec::new();
        let observed = observed_variables(scope.code);
        for ((name, ty), address) in scope.globals.iter().zip(&mut addresses) {
            let mut global = PlacedGlobal::new(&scope, name, *ty, address);
            global.is_observable |= observed.contains(*name);
            globals.push(global);
        }
        globals.sort_by_key(|global| global.bytes.start);
        let functions = addressable.into_iter().zip(addresses);
        let functions =
            functions.map(|((name, ty), address)| (name.to_owned(), ty, address)).collect();
        let libc = globals.iter().find(|global| global.name == FAKE_LIBC);
        let libc = libc.expect("every unit is read with it");
        let types = &scope.types;
        Ok(Self {
            frames: Frame::of_all(&scope),
            goals: 0..scope.code.goals.len() as u32,
            fake_libc: libc.bytes.clone(),
            callbacks: member_bytes(types, libc, "callbacks").unwrap_or_default(),
            files: (0..).map_while(|at| fake_file(types, libc, "files", at)).collect(),
            paths: (0..).map_while(|at| fake_file(types, libc, "paths", at)).collect(),
            fixed: globals.iter().flat_map(|global| fixed_parts(&scope, global)).collect(),
            image: initial_words(&mut worker, &globals)?,
            aligning: OnceLock::new(),
            services: OnceLock::new(),
            unit: first_goals[0].unit,
            first_goals,
            monitors,
            scope,
            globals,
            functions,
            channels,
            goal_count,
            call_log,
            starting_functions,
            program,
        })
    }

    /// A worker that behaves as one which has just started, whether or not it comes from the pool.
    pub fn worker(&self) -> Result<Worker> {
        let mut worker = Worker::new(&self.program, self.goal_count, &self.monitors)?;
        worker.show(&self.globals);
        Ok(worker)
    }
}

/// A worker's program is as large as its whole project, so each goes as soon as it has served.
impl Drop for Target<'_> {
    fn drop(&mut self) {
        end_idle_workers(&self.program);
        if !Scratch::keeps_files() {
            let _ = std::fs::remove_file(&self.program);
        }
    }
}

/// The variables that some function of the interface uses without assigning to any.
fn observed_variables(code: &Code) -> BTreeSet<String> {
    let mut observed = BTreeSet::new();
    for (function, reach) in code.functions.iter().zip(reach::reaches(code)) {
        if reach.assigned.is_empty()
            && code.exposure.functions.contains(function.declaration.shown_name())
        {
            observed.extend(reach.globals);
        }
    }
    observed
}

/// The words that are not zero, in all pages that hold something which an input may set.
fn initial_words(worker: &mut Worker, globals: &[PlacedGlobal]) -> Result<Vec<InitialWord>> {
    let mut words = Vec::new();
    let mut next_page = 0;
    for PlacedGlobal { bytes, .. } in globals.iter().filter(|global| global.is_settable) {
        let first = (bytes.start / PAGE).max(next_page);
        next_page = bytes.end.min(bytes.start + SETTABLE_BYTES).div_ceil(PAGE).max(first);
        if first == next_page {
            continue;
        }
        let values = worker.peek(first * PAGE, next_page - first)?;
        for (address, value) in (first * PAGE..).step_by(8).zip(values) {
            if value != 0 {
                words.push(InitialWord { address, value });
            }
        }
    }
    Ok(words)
}

fn member_bytes(types: &Types, global: &PlacedGlobal, name: &str) -> Option<Range<u32>> {
    let offsets =
        types.step(Leaf::whole(0, global.ty), &Step::Field(name.to_owned()))?.bytes(types);
    Some(global.bytes.start + offsets.start as u32..global.bytes.start + offsets.end as u32)
}

/// An element of one of the arrays of `fake_libc` that have contents, or `None` past the last.
fn fake_file(types: &Types, libc: &PlacedGlobal, array: &str, at: u64) -> Option<File> {
    let field = |whole, name: &str| types.step(whole, &Step::Field(name.to_owned()));
    let all = field(Leaf::whole(0, libc.ty), array)?;
    let file = types.step(all, &Step::Index(at))?;
    if file.offset >= all.offset + types[all.ty].size {
        return None;
    }
    let cell = |name| Cell::new(types, libc.bytes.start, field(file, name)?);
    Some(File {
        stream: libc.bytes.start + file.offset as u32,
        contents: (cell("contents")?.address, cell("size")?),
    })
}

/// The bytes of a global that inputs must leave as they start.
fn fixed_parts(scope: &Scope, global: &PlacedGlobal) -> Vec<Range<u32>> {
    if scope.code.is_whole_program() || is_jump_buffer(scope, global) {
        return vec![global.bytes.clone()];
    }
    let address = |offset: u64| global.bytes.start + offset.min(global.bytes.len() as u64) as u32;
    let mut fixed = Vec::new();
    for part in scope.constraints().of_globals.get(global.name).into_iter().flatten() {
        if part.constraint.is_fixed {
            let offsets = part.leaf.bytes(&scope.types);
            fixed.push(address(offsets.start)..address(offsets.end));
        }
    }
    fixed
}

/// Only `setjmp` can fill one with anything that is safe to jump to.
fn is_jump_buffer(scope: &Scope, global: &PlacedGlobal) -> bool {
    let Kind::Array { element, .. } = scope.types[global.ty].kind else { return false };
    scope.type_named("struct __jmp_buf_tag").is_some_and(|ty| scope.types.same(ty, element))
}
