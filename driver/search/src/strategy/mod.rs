//! A portfolio of search strategies that share one archive. Each batch of runs is divided among them,
//! in shares that follow their recent progress.
//!
//! Random search, the lattice and the genetic algorithm make each group of siblings on its own. Local
//! searches and swarms last for many batches, and get one *turn* of runs in each. Scans and an
//! automaton's words come on top of the shares, when a round asks for them.

mod avm;
mod lattice;
pub mod scan;
mod swarm;
pub mod words;

use std::rc::Rc;

use evocov_executor::{COVERED, Input, Outcome, Run};
use evocov_model::code::Role;
use evocov_model::results::Strategy;

use crate::archive::{Archive, Parent};
use crate::entry::{self, CorpusEntry};
use crate::features::{Feature, Features};
use crate::knowledge::Knowledge;
use crate::mutate::shares::Shares;
use crate::mutate::{MutationContext, Mutator};
use crate::random::{Draw, Random};
use crate::tuning::archive::BREED_FROM_RELATIVE;
use crate::tuning::executions::STEPS_PER_NEW_CALL;
use crate::tuning::operators::{Operator, RESHAPE_ON_PLATEAU};
use crate::tuning::strategies::{self as tuning, SIBLINGS, avm::TURN, swarm::PARTICLES};
use avm::LocalSearch;
use lattice::LatticeCursor;
pub use lattice::LatticeShape;
use swarm::Swarm;

/// The strategies that need no branch distances.
const UNGUIDED: [Strategy; 2] = [Strategy::Random, Strategy::Lattice];

fn feature_of(strategy: Strategy) -> Feature {
    match strategy {
        Strategy::Random => Feature::RandomSearch,
        Strategy::Lattice => Feature::Lattice,
        Strategy::Genetic => Feature::Genetic,
        Strategy::Swarm => Feature::Swarm,
        Strategy::Local => Feature::Avm,
    }
}

/// What is charged for a run, and credited with its progress.
#[derive(Clone, Copy)]
pub struct Attribution {
    pub strategy: Strategy,
    operator: Option<Operator>,
    /// The run is not charged to the strategy's share.
    is_extra: bool,
}

impl Attribution {
    pub fn to(strategy: Strategy) -> Self {
        Self { strategy, operator: None, is_extra: false }
    }

    /// For scans and words, which count as local search.
    pub fn extra() -> Self {
        Self { is_extra: true, ..Self::to(Strategy::Local) }
    }
}

/// What all strategies make their inputs with.
pub struct Breeder<'a> {
    pub known: &'a Knowledge<'a>,
    pub focus: MutationContext<'a>,
    pub random: &'a mut Random,
    pub archive: Archive,
}

impl Breeder<'_> {
    /// `goal` is the one that the input is meant to come nearer to.
    pub fn mutator<'b>(&'b mut self, input: &'b mut Input, goal: Option<u32>) -> Mutator<'b> {
        let guidance = goal.and_then(|goal| self.known.guidance(goal));
        Mutator { guidance, ..Mutator::new(self.known, input, self.random, &self.focus) }
    }

    /// Makes `run` a copy of the parent, and gives a mutator of it.
    fn child<'b>(
        &'b mut self,
        run: &'b mut Run,
        parent: &CorpusEntry,
        goal: Option<u32>,
    ) -> Mutator<'b> {
        run.input.clone_from(&parent.input);
        run.focus = goal.unwrap_or(0);
        run.step_limit = parent.step_limit();
        self.mutator(&mut run.input, goal)
    }

    /// For a mutant, which has no distance once a run has met it, an entry that runs much of its function.
    fn select_relative(&mut self, goal: u32) -> Option<Rc<CorpusEntry>> {
        let code = self.known.target.scope.code;
        let mutant = code.goals.get(goal as usize).filter(|goal| goal.role == Role::Mutant)?;
        if !self.known.features.has(Feature::Relatives) {
            return None;
        }
        self.archive.select_relative(&code.functions[mutant.function as usize].goals, self.random)
    }

    /// Selects a parent, and gives it if it comes with a goal that has a branch distance to go by.
    fn select_gradient(&mut self) -> Option<(Rc<CorpusEntry>, u32)> {
        let Parent { entry, goal } = self.archive.select_parent(self.random)?;
        // A mutant that is infected and not yet killed has the closeness just below, and no distance.
        let goal = goal.filter(|goal| self.archive.record(*goal).best() < COVERED - 1)?;
        Some((entry, goal))
    }
}

/// The trace of an input that a local search has moved to.
pub struct TracedMove {
    pub entry: CorpusEntry,
    /// To the goal of the search.
    pub closeness: u64,
}

pub struct Portfolio {
    features: Features,
    /// The one strategy that the user has asked for.
    only: Option<Strategy>,
    /// This and the next are in the order of `Strategy::ALL`.
    shares: Shares,
    /// The executions that each strategy may still spend before it is over its share.
    credit: [f64; Strategy::ALL.len()],
    /// How many runs have been made as siblings. A round with seeds starts as if past its opening.
    children_made: u64,
    lattice: LatticeCursor,
    local_searches: Vec<LocalSearch>,
    swarms: Vec<Swarm>,
}

impl Portfolio {
    /// With `only` as `None`, the strategy is `auto`.
    pub fn new(
        only: Option<Strategy>,
        lattice: LatticeShape,
        has_seeds: bool,
        features: Features,
    ) -> Self {
        let only = only.filter(|only| features.has(feature_of(*only)));
        let weight = |strategy| match only {
            Some(only) => f64::from(strategy == only),
            None if features.has(feature_of(strategy)) => tuning::auto_weight(strategy),
            None => 0.0,
        };
        Self {
            features,
            only,
            shares: Shares::new(Strategy::ALL.map(weight), features.has(Feature::AdaptiveShares)),
            credit: Default::default(),
            children_made: if has_seeds { tuning::OPENING_RUNS } else { 0 },
            lattice: LatticeCursor::new(lattice),
            local_searches: Vec::new(),
            swarms: Vec::new(),
        }
    }

    /// Fills `runs`, and gives `attribute` the attribution of each in order. The turns of local searches
    /// come first, then those of swarms, and then siblings.
    pub fn propose(
        &mut self,
        breeder: &mut Breeder,
        mut runs: &mut [Run],
        mut attribute: impl FnMut(Attribution),
    ) {
        self.shares.update();
        breeder.focus.operator_shares.update();
        self.start_searches(breeder, runs.len());
        for search in &mut self.local_searches {
            let Some(turn) = runs.split_off_mut(..TURN) else { break };
            search.propose(breeder, turn);
            for _ in turn {
                attribute(Attribution::to(Strategy::Local));
            }
        }
        for swarm in &mut self.swarms {
            let Some(turn) = runs.split_off_mut(..PARTICLES) else { break };
            swarm.propose(breeder, turn);
            for _ in turn {
                attribute(Attribution::to(Strategy::Swarm));
            }
        }
        for siblings in runs.chunks_mut(SIBLINGS) {
            self.breed_siblings(breeder, siblings, &mut attribute);
        }
    }

    /// Fills `runs` with children of one parent, all by one strategy.
    fn breed_siblings(
        &mut self,
        breeder: &mut Breeder,
        runs: &mut [Run],
        attribute: &mut impl FnMut(Attribution),
    ) {
        let strategy = self.strategy_for_siblings();
        let mut parent = breeder.archive.select_parent(breeder.random);
        if parent.is_some() && breeder.random.happens(tuning::START_AFRESH) {
            parent = None;
        }
        let mut is_on_plateau = false;
        if strategy == Strategy::Genetic
            && let Some(Parent { entry, goal: Some(goal) }) = &mut parent
            && let Some(other) = breeder.archive.select_from_plateau(*goal, breeder.random)
        {
            *entry = other;
            is_on_plateau = true;
        }
        let mut mate = breeder.random.pick(&breeder.archive.corpus).cloned();
        if let Some(Parent { entry, goal: Some(goal) }) = &mut parent
            && let Some(mut relative) = breeder.select_relative(*goal)
        {
            if breeder.random.happens(BREED_FROM_RELATIVE) {
                std::mem::swap(entry, &mut relative);
            }
            mate = Some(relative);
        }
        for run in runs {
            let mut attribution = Attribution::to(strategy);
            match (&parent, strategy) {
                (None, _) => {
                    run.input = Input::default();
                    run.focus = 0;
                    breeder.mutator(&mut run.input, None).start(self.children_made == 0);
                    let further_calls = run.input.calls.len().saturating_sub(1) as u32;
                    run.step_limit = entry::step_limit(STEPS_PER_NEW_CALL * further_calls);
                }
                (Some(parent), Strategy::Genetic) => {
                    let mate = mate.as_ref().unwrap_or(&parent.entry);
                    attribution.operator = mutate_child(breeder, run, parent, mate, is_on_plateau);
                }
                (Some(Parent { entry, goal }), Strategy::Lattice) => {
                    self.lattice.place(&mut breeder.child(run, entry, *goal), entry)
                }
                // Local searches and swarms that lack a gradient get new places to start from.
                (
                    Some(Parent { entry, goal }),
                    Strategy::Random | Strategy::Local | Strategy::Swarm,
                ) => breeder.child(run, entry, *goal).randomise(entry),
            }
            self.children_made += 1;
            attribute(attribution);
        }
    }

    /// An unguided strategy during the opening or if one has the credit, and otherwise the genetic one.
    fn strategy_for_siblings(&mut self) -> Strategy {
        if let Some(only) = self.only {
            return only;
        }
        let is_on = |strategy: &Strategy| self.features.has(feature_of(*strategy));
        let mut unguided = UNGUIDED.into_iter().filter(is_on);
        let due = if self.children_made < tuning::OPENING_RUNS {
            unguided.cycle().nth(self.children_made as usize / SIBLINGS)
        } else {
            unguided.find(|strategy| self.credit[*strategy as usize] > SIBLINGS as f64)
        };
        if let Some(strategy) = due {
            // It pays now, or it would take the whole batch on the same credit.
            self.credit[strategy as usize] -= SIBLINGS as f64;
            return strategy;
        }
        let mut by_preference = [Strategy::Genetic].into_iter().chain(UNGUIDED);
        by_preference.find(is_on).unwrap_or(Strategy::Local)
    }

    /// Starts the local searches and swarms that their shares allow, and that fit in a batch of `room` runs.
    fn start_searches(&mut self, breeder: &mut Breeder, room: usize) {
        while self.runs_in_turns() > room {
            if self.swarms.pop().is_none() {
                self.local_searches.pop();
            }
        }
        for _ in 0..tuning::STARTS_PER_BATCH {
            if self.runs_in_turns() + TURN + SIBLINGS > room {
                break;
            }
            let (searches, swarms) = (self.local_searches.len(), self.swarms.len());
            let affords =
                |strategy: Strategy, runs: usize| self.credit[strategy as usize] > runs as f64;
            if searches < tuning::avm::MOST_SEARCHES && affords(Strategy::Local, searches * TURN) {
                if let Some((entry, goal)) = breeder.select_gradient() {
                    self.local_searches.extend(LocalSearch::new(breeder, entry, goal));
                }
            } else if swarms < tuning::swarm::MOST_SWARMS
                && affords(Strategy::Swarm, swarms * PARTICLES)
                && let Some((entry, goal)) = breeder.select_gradient()
            {
                self.swarms.extend(Swarm::new(breeder, entry, goal));
            }
        }
    }

    fn runs_in_turns(&self) -> usize {
        self.local_searches.len() * TURN + self.swarms.len() * PARTICLES
    }

    /// Tells local searches and swarms how the runs did that `propose` made. Gives the inputs that local
    /// searches have moved to, whose traces they then expect through `receive_traces`.
    pub fn observe(
        &mut self,
        breeder: &mut Breeder,
        mut runs: &[Run],
        mut outcomes: &[Outcome],
    ) -> Vec<Run> {
        let mut next_turn = |count: usize| runs.split_off(..count).zip(outcomes.split_off(..count));
        let mut moves = Vec::new();
        self.local_searches.retain_mut(|search| {
            next_turn(TURN)
                .is_some_and(|(runs, outcomes)| search.observe(breeder, runs, outcomes, &mut moves))
        });
        self.swarms.retain_mut(|swarm| {
            next_turn(PARTICLES).is_some_and(|(_, outcomes)| swarm.observe(breeder, outcomes))
        });
        moves
    }

    /// The traces are in the order of the runs that `observe` gave.
    pub fn receive_traces(&mut self, breeder: &mut Breeder, traces: Vec<TracedMove>) {
        let mut traces = traces.into_iter();
        self.local_searches.retain_mut(|search| {
            !search.awaits_trace()
                || traces.next().is_some_and(|trace| search.arrive(breeder, trace))
        });
    }

    /// Charges what a run has cost, in executions.
    pub fn charge(&mut self, breeder: &mut Breeder, attribution: Attribution, cost: u64) {
        let Attribution { strategy, operator, is_extra } = attribution;
        if is_extra {
            return;
        }
        self.shares.spend(strategy as usize, cost);
        if let Some(operator) = operator {
            breeder.focus.operator_shares.spend(operator as usize, cost);
        }
        let prepaid = u64::from(self.only.is_none() && UNGUIDED.contains(&strategy));
        self.credit[strategy as usize] -= (cost - prepaid) as f64;
    }

    /// Gives each strategy its share of what a batch has cost, as credit for the next.
    pub fn grant_credit(&mut self, spent: u64) {
        for (strategy, credit) in self.credit.iter_mut().enumerate() {
            *credit =
                (*credit + spent as f64 * self.shares.share(strategy)).min(tuning::MOST_CREDIT);
        }
        if let Some(only) = self.only {
            self.credit[only as usize] = tuning::MOST_CREDIT;
        }
    }

    pub fn reward(&mut self, breeder: &mut Breeder, attribution: Attribution, gain: f64) {
        self.shares.reward(attribution.strategy as usize, gain);
        if let Some(operator) = attribution.operator {
            breeder.focus.operator_shares.reward(operator as usize, gain);
        }
    }
}

/// The genetic algorithm's step: makes `run` a mutated copy of the parent, and gives the operator to credit.
fn mutate_child(
    breeder: &mut Breeder,
    run: &mut Run,
    parent: &Parent,
    mate: &CorpusEntry,
    is_on_plateau: bool,
) -> Option<Operator> {
    let mut mutator = breeder.child(run, &parent.entry, parent.goal);
    let mut operator = None;
    if is_on_plateau && mutator.random.happens(RESHAPE_ON_PLATEAU) {
        operator = mutator.mutate_array(&parent.entry, mate);
    }
    let operator = operator.or_else(|| mutator.mutate(&parent.entry, parent.goal, mate));
    if operator == Some(Operator::RepeatUntil) {
        run.step_limit = parent.entry.step_limit_for(&run.input);
    } else {
        run.step_limit =
            entry::steps_with_new_calls(run.step_limit, &parent.entry.input, &run.input);
    }
    operator
}
