//! A symbolic interpreter of C with state merging, in the manner of a bounded model checker.
//!
//! It runs a function's syntax on terms, along all paths at once. The state is split at each branch
//! and merged where the paths meet; a jump waits at its target. For each goal, it collects the
//! condition under which the goal is reached.
//!
//! With a seed, it under-approximates: it follows some of the real runs, and what it cannot model
//! may give a wrong answer, which costs one run to find out. Without a seed it is proving, and
//! over-approximates: it must follow every run that stays within its objects, and may follow more.
//! Where it cannot promise that, it sets `is_unsound`.

mod access;
mod arithmetic;
mod calls;
mod deviations;
mod expression;
mod facts;
mod objects;
mod order;
mod references;
mod statement;
mod tables;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use evocov_executor::Turn;
use evocov_model::code::{Code, Function};
use evocov_model::criteria::QUERY_MONITOR;
use evocov_model::scope::Scope;
use evocov_model::syntax::{Span, Variable};
use evocov_model::types::Types;

use crate::memory::{SymbolicMemory, SymbolicState};
use crate::seed::Seed;
use crate::term::{FALSE, ObjectId, Sort, TRUE, Term};
use crate::tuning::ExecutionLimits;
use facts::SyntaxFacts;
use objects::ObjectName;

/// What the values of a type are to the machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueClass {
    Bool,
    Integer {
        width: u32,
        signed: bool,
    },
    Float(u32),
    Pointer,
    /// A struct or union, represented by the address of a copy.
    Record,
    /// A value that is never known, such as a `long double` or a vector.
    Other,
}

/// A target at which paths wait for the interpreter. Those that lie within other statements sort
/// first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Jump<'a> {
    Label(&'a str),
    /// A `case`, by the offset of its value in the source, or the `default`.
    Case {
        switch: u32,
        label: Option<u32>,
    },
    Break(u32),
    Continue(u32),
    Return,
}

struct StackFrame<'a> {
    function: &'a Function,
    facts: Rc<SyntaxFacts<'a>>,
    variables: BTreeMap<Variable, ObjectId>,
    monitors: BTreeMap<u32, ObjectId>,
    result: ObjectId,
    waiting: BTreeMap<Jump<'a>, SymbolicState>,
    /// The statements that the machine is in, by numbers of their own.
    breaks: Vec<u32>,
    loops: Vec<u32>,
    switches: Vec<u32>,
}

/// The conditions under which a goal is reached with no fault before it.
#[derive(Clone, Copy)]
pub struct Reachability {
    pub cleanly: Term,
    /// The condition if every buffer were long enough.
    pub with_room: Term,
    /// The condition whatever faults came before, which says nothing of the rest of the function.
    pub anyhow: Term,
}

pub struct Machine<'a> {
    scope: &'a Scope<'a>,
    code: &'a Code,
    types: &'a Types,
    pub memory: SymbolicMemory<'a>,
    limits: ExecutionLimits,
    /// The seed's path: the successive outcomes of each condition, keyed by its first goal.
    path: Option<HashMap<u32, VecDeque<Turn>>>,
    frames: Vec<StackFrame<'a>>,
    facts: HashMap<u32, Rc<SyntaxFacts<'a>>>,
    named: HashMap<ObjectName<'a>, ObjectId>,
    functions: HashMap<ObjectId, &'a str>,
    /// The unknown addresses in constant tables, and those of the project's variables.
    never_null: BTreeSet<Term>,
    next_address: u64,
    last_statement: u32,
    has_monitors: bool,
    /// The number of frames, while operands are being evaluated whose order matters.
    unordered: Option<usize>,
    /// The goals that are asked about, numbered as in the unit.
    pub reaches: BTreeMap<u32, Reachability>,
    /// Holds for the inputs whose runs have had undefined behaviour so far.
    pub faults: Term,
    /// Holds for the inputs whose runs have gone outside an object so far.
    pub overruns: Term,
    /// Holds on the paths that stand for the rounds of a loop after those that were unwound.
    pub beyond: Term,
    /// The user's constraints.
    pub bounds: Term,
    /// Some loop or recursion was not followed to its end.
    pub was_cut: bool,
    /// The model has left out something that the code may do, so no proof can rest on it.
    pub is_unsound: bool,
}

impl<'a> Machine<'a> {
    pub fn new(
        scope: &'a Scope<'a>,
        seed: Option<Seed<'a>>,
        goals: &BTreeSet<u32>,
        limits: ExecutionLimits,
    ) -> Self {
        let (code, mut memory) = (scope.code, SymbolicMemory::new(seed));
        let (path, frames, facts, named, functions) = Default::default();
        Self {
            scope,
            code,
            types: &scope.types,
            beyond: memory.terms.input(Sort::Bool),
            memory,
            limits,
            path,
            frames,
            facts,
            named,
            functions,
            never_null: BTreeSet::new(),
            next_address: objects::FIRST_ADDRESS,
            last_statement: 0,
            unordered: None,
            has_monitors: goals.iter().any(|goal| code.goals[*goal as usize].edge.is_some()),
            reaches: goals
                .iter()
                .map(|goal| {
                    (*goal, Reachability { cleanly: FALSE, with_room: FALSE, anyhow: FALSE })
                })
                .collect(),
            faults: FALSE,
            overruns: FALSE,
            bounds: TRUE,
            was_cut: false,
            is_unsound: false,
        }
    }

    /// Restricts execution to the path on which the conditions have these outcomes.
    pub fn follow(&mut self, turns: &[Turn]) {
        let path = self.path.insert(HashMap::new());
        for turn in turns {
            if let Some(condition) =
                self.code.goals.get(turn.goal as usize).and_then(|goal| goal.condition)
            {
                path.entry(self.code.condition(condition).first_goal).or_default().push_back(*turn);
            }
        }
    }

    fn is_proving(&self) -> bool {
        self.memory.seed.is_none()
    }

    fn frame(&mut self) -> &mut StackFrame<'a> {
        self.frames.last_mut().expect("code runs in a function")
    }

    pub fn is_exhausted(&self) -> bool {
        self.memory.steps + self.memory.terms.len() as u64 > self.limits.steps
    }

    /// Counts a step, and says whether there is anything to run.
    fn goes_on(&mut self) -> bool {
        self.memory.steps += 1;
        if self.is_exhausted() {
            self.is_unsound = true;
            self.memory.assume(FALSE);
        }
        !self.memory.is_dead()
    }

    /// Runs each part on its own paths, and joins them.
    fn either<A, B>(
        &mut self,
        condition: Term,
        then: impl FnOnce(&mut Self) -> A,
        otherwise: impl FnOnce(&mut Self) -> B,
    ) -> (A, B) {
        let taken = self.memory.split(condition);
        let rest = std::mem::replace(&mut self.memory.state, taken);
        let first = then(self);
        let taken = std::mem::replace(&mut self.memory.state, rest);
        let second = otherwise(self);
        let rest = std::mem::replace(&mut self.memory.state, taken);
        self.memory.join(rest);
        (first, second)
    }

    /// Sends the paths on which `condition` holds ahead.
    fn jump(&mut self, to: Jump<'a>, condition: Term) {
        let mut state = self.memory.split(condition);
        if state.guard != FALSE {
            if let Some(earlier) = self.frame().waiting.remove(&to) {
                state = self.memory.merged(earlier, state);
            }
            self.frame().waiting.insert(to, state);
        }
    }

    fn arrive(&mut self, at: Jump<'a>) {
        if let Some(state) = self.frame().waiting.remove(&at) {
            self.memory.join(state);
        }
    }

    /// Whether some paths wait at a label or a case.
    fn is_awaited(&mut self) -> bool {
        matches!(
            self.frame().waiting.first_key_value(),
            Some((Jump::Label(_) | Jump::Case { .. }, _))
        )
    }

    fn fault(&mut self, condition: Term) {
        let here = self.memory.terms.and(self.memory.state.guard, condition);
        self.faults = self.memory.terms.or(self.faults, here);
    }

    /// A proof calls only its own function in every state, so it can say nothing of a callee's
    /// goals.
    fn counts_goals(&self) -> bool {
        !self.memory.is_dead() && (!self.is_proving() || self.frames.len() == 1)
    }

    fn reached(&mut self, goal: u32, condition: Term) {
        let (terms, guard) = (&mut self.memory.terms, self.memory.state.guard);
        if let Some(reach) = self.reaches.get_mut(&goal) {
            let [is_sound, is_inside] =
                [self.faults, self.overruns].map(|condition| terms.not(condition));
            let here = terms.and(guard, condition);
            let with_room = terms.and(here, is_sound);
            let cleanly = terms.and(with_room, is_inside);
            *reach = Reachability {
                cleanly: terms.or(reach.cleanly, cleanly),
                with_room: terms.or(reach.with_room, with_room),
                anyhow: terms.or(reach.anyhow, here),
            };
        }
    }

    /// Takes a goal where `condition` holds, and moves the monitors that watch it.
    pub fn take(&mut self, goal: u32, condition: Term) {
        if condition == FALSE || !self.counts_goals() {
            return;
        }
        // A query's last goal only stands for the end of the run, until its monitor takes it.
        if Some(goal) != self.code.closing {
            self.reached(goal, condition);
        }
        let transitions = if self.has_monitors { self.code.transitions_on(goal) } else { &[] };
        for own in transitions.chunk_by(|a, b| a.monitor == b.monitor) {
            if own[0].monitor == QUERY_MONITOR && self.is_proving() {
                continue;
            }
            let (monitor, start) = (self.monitor(own[0].monitor), self.address_constant(0));
            let old = self.memory.read(monitor, start, 4);
            let mut new = old;
            for transition in own {
                let terms = &mut self.memory.terms;
                let from = transition.from.map(|state| terms.constant(state.into(), 32));
                let matches = from.map_or(TRUE, |from| terms.equal(old, from));
                let fires = terms.and(condition, matches);
                let to = transition.to.map_or(new, |state| terms.constant(state.into(), 32));
                new = terms.choose(fires, to, new);
                if let Some(goal) = transition.goal {
                    self.reached(goal, fires);
                }
            }
            self.memory.write(monitor, start, new, TRUE);
        }
    }

    /// The goal that steers toward a run-time error of the expression here, if it is asked about.
    fn risk_at(&self, span: Span) -> Option<u32> {
        let goal = *self.frames.last()?.facts.risks.get(&span)?;
        (self.counts_goals() && self.reaches.contains_key(&goal)).then_some(goal)
    }
}
