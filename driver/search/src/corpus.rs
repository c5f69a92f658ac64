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
    /// The inputs that the next round starts from, each with the steps that it takes.
    pub seeds: Vec<(Input, u32)>,
    pub covering: Vec<CoveringInput>,
    /// The inputs that kill mutants or touch boundaries. `None` until they have been searched for.
    pub killers: Option<Vec<CoveringInput>>,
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
        let name = [unit.name, "\0", unit.function(function).name()].concat();
        let random = Random::seed_from_u64(stable_hash(unit.settings.seed, name.as_bytes()));
        Self {
            memory: RoundMemory::new(random),
            seeds: Vec::new(),
            covering: Vec::new(),
            killers: None,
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

    pub fn add_seed(&mut self, input: Input, steps: u32) {
        self.seeds.push((input, steps));
    }

    pub fn seed_inputs(&self) -> impl Iterator<Item = &Input> {
        self.seeds.iter().map(|(input, _)| input)
    }

    /// Forgets an input that gave no passing test, so that another may take its goals.
    pub fn discard(&mut self, input: Input) {
        self.covering.retain(|covering| covering.input != input);
        self.seeds.retain(|(seed, _)| *seed != input);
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
