//! What each function's search keeps from one round to the next: its corpus and its random stream.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::Input;
use evocov_model::ids::{FunctionId, GoalId, UnitId};
use evocov_model::past::Finder;
use evocov_model::stable_hash;
use rand::SeedableRng;

use crate::explore::{Candidate, RoundMemory};
use crate::input_scope::InputScope;
use crate::mutate::{MutationContext, Mutator};
use crate::random::Random;
use crate::unit::UnitUnderTest;

/// An input that ends cleanly, with the goals of the unit that it takes. Tests are chosen among these.
#[derive(Clone, Debug, Default)]
pub struct CoveringInput {
    pub input: Input,
    pub steps: u32,
    /// It is lower for an input that makes a plainer test.
    pub cost: usize,
    /// They are sorted.
    pub goals: Vec<GoalId>,
    /// Its path depends on memory that nothing has set, so it can make a finding but no test.
    pub uses_unset: bool,
}

impl CoveringInput {
    pub(crate) fn new(unit: UnitId, candidate: Candidate) -> Self {
        let Candidate { input, steps, cost, goals, uses_unset } = candidate;
        let goals = goals.into_iter().map(|number| unit.goal(number)).collect();
        Self { input, steps, cost, goals, uses_unset }
    }

    pub fn takes(&self, goal: GoalId) -> bool {
        self.goals.binary_search(&goal).is_ok()
    }
}

/// How a search first came to take a wanted goal.
#[derive(Clone, Copy)]
pub struct FirstTaken {
    pub finder: Finder,
    /// The executions that the search had spent by then.
    pub spent: u64,
}

/// The search by calls of one function. Only one thread works on it at a time.
pub struct FunctionSearch {
    /// What the inner loop keeps: the random stream and the runs that went wrong.
    pub memory: RoundMemory,
    /// Its rounds are public whatever a phase allows, unless that is to script real functions.
    pub is_public: bool,
    /// It is made for other functions' sake alone, and leaves no record.
    pub is_borrowed: bool,
    /// The inputs that the next internal round starts from, each with the steps that it takes.
    pub seeds: Vec<(Input, u32)>,
    pub public_seeds: Vec<(Input, u32)>,
    /// Sequences of calls from other searches, which build the objects that it takes.
    pub pool: Vec<Input>,
    /// Texts with which internal inputs have taken its goals.
    pub hints: Vec<Vec<u8>>,
    /// The goals near which a fault is suspected that no valid input has met yet.
    pub suspects: BTreeSet<GoalId>,
    pub covering: Vec<CoveringInput>,
    /// The mutants and boundaries that it has searched for, and the inputs that meet them.
    pub mutants: BTreeSet<GoalId>,
    pub killers: Vec<CoveringInput>,
    /// The inputs that gave no passing test, and are not to be tried again.
    pub discarded: Vec<Input>,
    /// The goals of runs that did nothing wrong and yet made no test, so that no finding explains them.
    pub blameless: BTreeSet<GoalId>,
    /// The best closeness of any run, clean or not, to each goal that one has approached.
    pub closeness: BTreeMap<GoalId, u64>,
    /// The input that came nearest to each open goal of the last round, and to those on the way there.
    pub nearest: BTreeMap<GoalId, Input>,
    /// The executions that count against its present budget. Some phases start that again from zero.
    pub spent: u64,
    pub total_spent: u64,
    pub first_taken: BTreeMap<GoalId, FirstTaken>,
    /// The goals of other functions that it searches for as if they were its own.
    pub adopted: BTreeSet<GoalId>,
}

impl FunctionSearch {
    /// The random stream depends on names alone, so that a change elsewhere in the unit leaves it as it is.
    pub(crate) fn new(unit: &UnitUnderTest, function: FunctionId) -> Self {
        let name = [unit.name, "\0", unit.name_of(function)].concat();
        let random = Random::seed_from_u64(stable_hash(unit.settings.seed, name.as_bytes()));
        let mut memory = RoundMemory::new(random);
        memory.faults.are_for_log = unit.settings.is_for_log;
        Self {
            memory,
            is_public: unit.is_entry(function),
            is_borrowed: false,
            seeds: Vec::new(),
            public_seeds: Vec::new(),
            pool: Vec::new(),
            hints: Vec::new(),
            suspects: BTreeSet::new(),
            covering: Vec::new(),
            mutants: BTreeSet::new(),
            killers: Vec::new(),
            discarded: Vec::new(),
            blameless: BTreeSet::new(),
            closeness: BTreeMap::new(),
            nearest: BTreeMap::new(),
            spent: 0,
            total_spent: 0,
            first_taken: BTreeMap::new(),
            adopted: BTreeSet::new(),
        }
    }

    /// The scope of its round in a phase that allows so much. `None` if it takes no part.
    pub fn scope_in(
        &self,
        unit: &UnitUnderTest,
        function: FunctionId,
        allowed: InputScope,
    ) -> Option<InputScope> {
        // Only an internal call may give the object of a private class.
        let only_public =
            unit.settings.public_only || (self.is_borrowed && !unit.is_overridden(function));
        let may_script = allowed == InputScope::Seams && unit.known.has_seams(function.index());
        if allowed.is_public() || only_public || (self.is_public && !may_script) {
            unit.is_entry(function).then_some(allowed.min(InputScope::Exported))
        } else {
            Some(allowed)
        }
    }

    /// From here on its rounds may be internal. They start from what public calls have built.
    pub fn turn_inward(&mut self) {
        self.is_public = false;
        self.spent = 0;
        self.seeds.extend(self.public_seeds.iter().cloned());
    }

    pub fn add_seed(&mut self, input: Input, steps: u32) {
        let seeds = if input.is_public && self.is_public {
            &mut self.public_seeds
        } else {
            &mut self.seeds
        };
        seeds.push((input, steps));
    }

    /// Adds a seed that was not made for a scope. It serves the public search too, if it can.
    pub fn add_given_seed(&mut self, unit: &UnitUnderTest, mut input: Input, steps: u32) {
        let public = if self.is_public { unit.known.as_public(&input) } else { None };
        input.is_public = false;
        self.add_seed(public.unwrap_or(input), steps);
    }

    /// The seeds of a round of this scope.
    pub fn seeds_in(&self, scope: InputScope) -> Vec<(Input, u32)> {
        match (scope.is_public(), self.is_public) {
            (true, _) => self.public_seeds.clone(),
            (false, true) => [&self.seeds[..], &self.public_seeds].concat(),
            (false, false) => self.seeds.clone(),
        }
    }

    pub fn seed_inputs(&self) -> impl Iterator<Item = &Input> {
        self.seeds.iter().chain(&self.public_seeds).map(|(input, _)| input)
    }

    /// Forgets an input that gave no passing test, so that another may take its goals.
    pub fn discard(&mut self, input: Input) {
        self.covering.retain(|covering| covering.input != input);
        self.seeds.retain(|(seed, _)| *seed != input);
        self.public_seeds.retain(|(seed, _)| *seed != input);
        self.discarded.push(input);
    }

    /// A mutator that draws from this search's random stream.
    pub(crate) fn mutator<'m>(
        &'m mut self,
        unit: &'m UnitUnderTest,
        input: &'m mut Input,
        focus: &'m MutationContext,
    ) -> Mutator<'m> {
        Mutator::new(&unit.known, input, &mut self.memory.random, focus)
    }
}

/// What a mutator needs to make calls of `function` within `scope`, outside of a round.
pub fn plain_context<'u>(
    unit: &'u UnitUnderTest,
    function: FunctionId,
    scope: InputScope,
) -> MutationContext<'u> {
    MutationContext::plain(&unit.known, function.index(), scope)
}
