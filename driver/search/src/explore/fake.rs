//! An executor for tests, whose functions under test are Rust closures. It needs no compiler and no process.
//!
//! A closure reads its arguments and makes its comparisons through a [`FakeCall`], which measures branch
//! distances as the probes of instrumented code do. The model of such a function has its parameters and
//! goals but an empty body, so the search knows no literals and gets no help from static analysis.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{
    COVERED, Cell, Event, Executor, Flags, Input, Operands, Outcome, Results, Run, Scan, Status,
    Target, closeness, slot_address,
};
use evocov_model::Result;
use evocov_model::code::{Code, Condition, Declaration, Function, Goal, Outcomes, Parameter, Role};
use evocov_model::ids::UnitId;
use evocov_model::layout::Leaf;
use evocov_model::linkage::Linkage;
use evocov_model::rules::Rules;
use evocov_model::scope::Scope;
use evocov_model::syntax::{ConditionId, Stmt};
use evocov_model::types::{Kind, Signature, TypeId};

#[derive(Clone, Copy)]
pub enum FakeParameter {
    /// An `int` of 32 bits.
    Int,
    /// A pointer to such.
    Array,
}

pub struct FakeFunction {
    pub parameters: &'static [FakeParameter],
    /// An item for each condition: the one within whose true branch it stands, if any.
    pub nesting: &'static [Option<u32>],
    /// It gives `None` if a load has failed.
    pub body: fn(&mut FakeCall) -> Option<()>,
}

/// The goal of an outcome of a condition. Goal 0 is the function's entry.
pub fn goal_of(condition: u32, outcome: bool) -> u32 {
    1 + 2 * condition + u32::from(outcome)
}

impl FakeFunction {
    /// Gives `job` the target of a unit that has only this function.
    pub fn with_target<T>(&self, job: impl FnOnce(&Target) -> T) -> T {
        let (code, rules) = (self.model(), Rules::default());
        let linkage = Linkage::new(&[&code], |_| false, &rules, &Default::default());
        job(&Target::without_program(Scope::new(&[&code], &linkage, &rules, UnitId::new(0))))
    }

    fn model(&self) -> Code {
        let mut code = Code::default();
        code.goals.push(Goal::new(0, None, Role::Entry));
        for (outer, number) in self.nesting.iter().zip(0..) {
            code.conditions.push(Condition {
                text: format!("condition {number}"),
                location: Default::default(),
                first_goal: goal_of(number, false),
                outcomes: Outcomes::Boolean,
            });
            let goal = Goal {
                controllers: vec![outer.map_or(0, |outer| goal_of(outer, true))],
                ..Goal::new(0, Some(ConditionId(number)), Role::Branch)
            };
            code.goals.extend([goal.clone(), goal]);
        }
        let ty = self.add_types(&mut code);
        code.functions.push(Function {
            declaration: self.declaration(ty),
            goals: 0..code.goals.len() as u32,
            body: Stmt::Block(Vec::new()),
            location: Default::default(),
            in_header: false,
            is_spec: false,
            contract: None,
            structures: Vec::new(),
            keeps_state: false,
            body_span: Default::default(),
            code_start: 0,
            is_naked: false,
            statics: BTreeMap::new(),
            has_hidden_code: false,
            bindings: Default::default(),
            decisions: Vec::new(),
            refusals: Vec::new(),
            ports: BTreeSet::new(),
            fingerprint: 0,
            line_numbers: Vec::new(),
            goal_words: Default::default(),
        });
        code
    }

    /// Gives the function's own type.
    fn add_types(&self, code: &mut Code) -> TypeId {
        code.types.pointer_size = 8;
        let int = code.types.add(Kind::Int { signed: true, text: false }, 4, Some("int".into()));
        let pointer = code.types.add(Kind::Pointer(int), 8, None);
        let type_of = |parameter: &FakeParameter| match parameter {
            FakeParameter::Int => int,
            FakeParameter::Array => pointer,
        };
        let parameters = self.parameters.iter().map(type_of).collect();
        let signature = Signature { result: int, parameters, variadic: false, prototyped: true };
        code.types.add(Kind::Function(signature), 0, None)
    }

    fn declaration(&self, ty: TypeId) -> Declaration {
        let parameter = |number| Parameter {
            identifier: format!("p{number}"),
            name: format!("p{number}"),
            array_len: None,
            static_bound: None,
        };
        Declaration {
            name: "fake".into(),
            symbol: "fake".into(),
            ty,
            parameters: (0..self.parameters.len()).map(parameter).collect(),
            is_static: false,
            is_system: false,
            never_returns: false,
            has_odd_convention: false,
            is_weak: false,
            is_alias: false,
        }
    }
}

/// The last call of one run, as the closure sees it. Fake functions keep no state, so no earlier call is made.
pub struct FakeCall<'a> {
    target: &'a Target<'a>,
    input: &'a Input,
    outcome: Outcome,
    /// For each goal that it has reached.
    closeness: BTreeMap<u32, u64>,
    trace: Vec<Event>,
}

impl FakeCall<'_> {
    fn argument_cell(&self, number: usize) -> Cell {
        let frame = slot_address(self.input.calls.last().expect("every input has a call").slot);
        Cell::new(self.target.types(), frame, self.target.frames[0].parameters[number]).unwrap()
    }

    fn value_of(&self, cell: Cell) -> i64 {
        cell.integer(cell.get(self.target, self.input)) as i64
    }

    pub fn argument(&self, number: usize) -> i64 {
        self.value_of(self.argument_cell(number))
    }

    /// An element of an array argument. `None` if the run fails on that, as it would in the worker.
    pub fn load(&mut self, number: usize, index: u32) -> Option<i64> {
        let pointer = self.argument_cell(number);
        let start = self.input.pointer(self.target, pointer.address);
        let Some(array) = self.input.object_at(start) else {
            self.outcome.status = Status::Null;
            return None;
        };
        let address = start as u32 + 4 * index;
        if address + 4 > array.bytes().end {
            self.outcome.status = Status::InputOverflow;
            self.outcome.address = (address + 3).into();
            return None;
        }
        self.trace.push(Event::Read { address, size: 4 });
        Some(self.value_of(Cell::new(self.target.types(), address, Leaf::whole(0, array.ty))?))
    }

    pub fn equal(&mut self, condition: u32, left: i64, right: i64) -> bool {
        self.branch(condition, left == right, left.abs_diff(right).max(1), [left, right])
    }

    pub fn less(&mut self, condition: u32, left: i64, right: i64) -> bool {
        self.branch(condition, left < right, left.abs_diff(right).saturating_add(1), [left, right])
    }

    /// `distance` is that from the other outcome.
    fn branch(&mut self, condition: u32, outcome: bool, distance: u64, operands: [i64; 2]) -> bool {
        let (missed, [left, right]) =
            (goal_of(condition, !outcome), operands.map(|operand| operand as u64));
        self.outcome.steps += 1;
        self.closeness.insert(goal_of(condition, outcome), COVERED);
        let nearest = self.closeness.entry(missed).or_default();
        *nearest = closeness(distance as f64).max(*nearest);
        self.trace.push(Event::Compare { goal: missed, operands: Operands::Integer, left, right });
        outcome
    }

    fn goals_taken(&self) -> Vec<u32> {
        let taken = self.closeness.iter().filter(|(_, closeness)| **closeness == COVERED);
        taken.map(|(goal, _)| *goal).collect()
    }
}

/// A run that the executor has made.
#[derive(Debug, PartialEq)]
pub struct LoggedRun {
    pub input: Input,
    pub focus: u32,
    pub goals: Vec<u32>,
    pub is_scan: bool,
}

pub struct FakeExecutor<'a> {
    function: &'a FakeFunction,
    target: &'a Target<'a>,
    /// For each goal, the best closeness of a run that ended cleanly, and of any run.
    best_clean: Vec<u64>,
    best_of_any: Vec<u64>,
    /// A run is novel if no other has ended in the same way with the same goals.
    paths: BTreeSet<(Status, Vec<u32>)>,
    pub log: Vec<LoggedRun>,
}

impl<'a> FakeExecutor<'a> {
    pub fn new(function: &'a FakeFunction, target: &'a Target<'a>) -> Self {
        let zeros = vec![0; target.goal_count as usize];
        Self {
            function,
            target,
            best_clean: zeros.clone(),
            best_of_any: zeros,
            paths: BTreeSet::new(),
            log: Vec::new(),
        }
    }

    fn execute(&mut self, run: &Run, is_scan: bool) -> (Outcome, Vec<Event>) {
        let mut call = FakeCall {
            target: self.target,
            input: &run.input,
            // Without a detail, a failure would be one that has killed the worker.
            outcome: Outcome { status: Status::Returned, detail: 1, ..Outcome::default() },
            closeness: BTreeMap::from([(0, COVERED)]),
            trace: Vec::new(),
        };
        (self.function.body)(&mut call);
        let (goals, mut events) = (call.goals_taken(), Vec::new());
        if run.flags.contains(Flags::EXPLORE) {
            events = self.improvements(&call);
            if self.paths.insert((call.outcome.status, goals.clone())) {
                events.push(Event::Novel);
            }
        }
        if run.flags.contains(Flags::TRACE) {
            events.append(&mut call.trace);
        }
        if run.flags.contains(Flags::GOALS) {
            events.extend(goals.iter().copied().map(Event::Goal));
        }
        self.log.push(LoggedRun { input: run.input.clone(), focus: run.focus, goals, is_scan });
        let focus_closeness = call.closeness.get(&run.focus).copied().unwrap_or(0);
        (Outcome { focus_closeness, ..call.outcome }, events)
    }

    fn improvements(&mut self, call: &FakeCall) -> Vec<Event> {
        let mut events = Vec::new();
        for (&goal, &closeness) in &call.closeness {
            let of_any = &mut self.best_of_any[goal as usize];
            let mut is_better = closeness > *of_any;
            *of_any = closeness.max(*of_any);
            if call.outcome.status.is_clean() {
                let clean = &mut self.best_clean[goal as usize];
                is_better = closeness > *clean;
                *clean = closeness.max(*clean);
            }
            if is_better {
                events.push(Event::Improved { goal, closeness });
            }
        }
        events
    }
}

impl Executor for FakeExecutor<'_> {
    fn run(&mut self, runs: &[Run], results: &mut Results) -> Result<()> {
        results.clear();
        for run in runs {
            let (outcome, events) = self.execute(run, false);
            results.push(outcome, events);
        }
        Ok(())
    }

    fn scan(
        &mut self,
        target: &Target,
        runs: &mut [Run],
        scans: &[Scan],
        results: &mut Results,
    ) -> Result<()> {
        results.clear();
        for (run, Scan { cell, stride, count }) in runs.iter_mut().zip(scans) {
            for further_runs in 0..*count {
                let bits = cell.get(target, &run.input).wrapping_add_signed((*stride).into());
                cell.set(target, &mut run.input, bits);
                let (outcome, events) = self.execute(run, true);
                if !events.is_empty() || further_runs + 1 == *count {
                    results.push(Outcome { further_runs, ..outcome }, events);
                    break;
                }
            }
        }
        Ok(())
    }

    fn set_best(&mut self, goal: u32, closeness: u64) {
        self.best_clean[goal as usize] = closeness;
    }

    fn forget(&mut self, goal: u32) {
        self.best_clean[goal as usize] = 0;
        self.best_of_any[goal as usize] = 0;
    }

    /// Fake functions have no mutants.
    fn want(&mut self, _: &[u32]) {}

    /// Nor have they flags.
    fn feed(&mut self, _: u32, _: u32) {}
}
