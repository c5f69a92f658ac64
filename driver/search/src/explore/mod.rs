//! One round of the search for one function.

mod harvest;
mod learn;
mod sequels;
mod waiting;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use evocov_executor::{BATCH, Flags, Input, Outcome, Results, Run, Worker};
use evocov_model::Result;
use evocov_model::code::Role;
use evocov_model::results::Strategy;

use crate::Settings;
use crate::archive::{Archive, LONG_RUN};
use crate::conform::conform_all;
use crate::entry::{self, Entry};
use crate::faults::Faults;
use crate::knowledge::Knowledge;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Random};
use crate::strategy::spell::{Speller, Word};
use crate::strategy::{Bench, LITTER, Source, Strategies, scan};
pub use harvest::Harvest;
use waiting::Waiting;

/// So many steps count as one more execution.
pub const STEPS_PER_EXECUTION: u64 = 40;
/// What it counts for to make an entry of a trace.
const TRACE_COST: u64 = 8;
/// With each batch.
const MOST_SCANS: u64 = 24;
const MOST_REPAIRS: u32 = 24;
pub const MOST_STEPS: u32 = 4 << 20;

/// An input that ends cleanly, and the goals of the unit that it takes.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub input: Input,
    pub steps: u32,
    pub cost: usize,
    /// Sorted.
    pub goals: Vec<u32>,
    /// It can make a finding, but no test.
    pub uses_unset: bool,
}

pub struct Round<'a> {
    pub function: usize,
    pub liberty: Liberty,
    /// The goals to cover. Others are taken as they come.
    pub wanted: Vec<u32>,
    /// The wanted goals are mutants and boundaries.
    pub kills: bool,
    /// Goals of the function's contract that are to be taken too, by any run.
    pub doubts: Vec<u32>,
    pub seeds: &'a [(Input, u32)],
    pub budget: u64,
    /// The round ends when it has spent this much without progress.
    pub patience: u64,
    /// How long it goes on looking for faults once all its goals are covered.
    pub hunt: u64,
    pub settings: &'a Settings,
}

/// What each round of a function takes over from the one before.
pub struct Memory {
    pub random: Random,
    pub faults: Faults,
    speller: Speller,
}

impl Memory {
    pub fn new(random: Random) -> Self {
        Self { random, faults: Faults::default(), speller: Speller::default() }
    }
}

/// A wanted goal was covered.
#[derive(Clone, Copy)]
pub struct Discovery {
    pub goal: u32,
    /// By then.
    pub spent: u64,
    /// `None` if a seed took it.
    pub strategy: Option<Strategy>,
}

/// How a run came to be in the batch.
#[derive(Clone, Copy, Default)]
struct Origin {
    repairs: u32,
    /// It repairs a run that did something new.
    is_promising: bool,
    /// `None` for a seed.
    source: Option<Source>,
    word: Option<Word>,
    /// Where the run failed that it repairs.
    place: u32,
    /// It is a run that ran out of steps, with more of them.
    is_extended: bool,
}

struct Explorer<'a> {
    known: &'a Knowledge<'a>,
    bench: Bench<'a>,
    strategies: Strategies,
    speller: &'a mut Speller,
    /// Inputs whose surroundings are worth trying words in.
    starts: VecDeque<Rc<Entry>>,
    flags: Flags,
    round: &'a Round<'a>,
    worker: &'a mut Worker,
    faults: &'a mut Faults,
    /// The channels of seams that may have no script.
    kept_real: Vec<u32>,
    /// The plainest clean entry for each goal of the unit.
    plainest: BTreeMap<u32, (usize, Rc<Entry>)>,
    repaired: VecDeque<(Run, Origin)>,
    steps_per_execution: u64,
    spent: u64,
    waiting: Waiting,
    last_progress: u64,
    /// What scans have spent since then.
    spent_scanning: u64,
    /// The last that was made toward a goal of the unit itself.
    last_own_progress: u64,
    discoveries: Vec<Discovery>,
}

pub fn explore(
    known: &Knowledge,
    round: &Round,
    worker: &mut Worker,
    Memory { random, faults, speller }: &mut Memory,
) -> Result<Harvest> {
    let focus = Focus::new(known, round.function, round.liberty, &round.settings.samples);
    let flags = if focus.needs_calls { Flags::HISTORY } else { Flags::default() };
    let flags = if round.kills { flags | Flags::KILL } else { flags };
    let is_primary = primary_goals(known, round);
    link_flags(known, worker, &is_primary);
    let archive = Archive::new(is_primary, known.contract_goals(round.function));
    let (plainest, repaired) = (BTreeMap::new(), VecDeque::new());
    let mut explorer = Explorer {
        known,
        bench: Bench { known, focus, random, archive },
        strategies: Strategies::new(
            round.settings.strategy,
            round.settings.lattice,
            !round.seeds.is_empty(),
        ),
        speller,
        starts: VecDeque::new(),
        flags,
        round,
        worker,
        kept_real: faults.misused_seams(known.target),
        faults,
        plainest,
        repaired,
        steps_per_execution: steps_per_execution(known, round),
        spent: 0,
        waiting: Waiting::default(),
        last_progress: 0,
        last_own_progress: 0,
        spent_scanning: 0,
        discoveries: Vec::new(),
    };
    let (mut runs, mut origins, mut results) = (Vec::new(), Vec::new(), Results::default());
    for (input, steps) in round.seeds {
        runs.push(Run {
            input: input.clone(),
            flags: flags | Flags::EXPLORE,
            focus: 0,
            step_limit: entry::step_limit(*steps),
        });
    }
    origins.resize(runs.len(), Origin::default());
    let (mut open, mut was_cut_short) = ([&round.wanted[..], &round.doubts].concat(), false);
    // Batches start small, while each generation is still much better than the last.
    let (mut size, mut first_child) = (4 * LITTER, 0);
    loop {
        explorer.worker.want(open.iter().copied().filter(|_| round.kills));
        explorer.conform(&mut runs);
        explorer.worker.run(&runs, &mut results)?;
        let before = explorer.spent;
        explorer.learn(&runs, &origins, &results)?;
        explorer.steer(&runs[first_child..], &results.outcomes[first_child..])?;
        explorer.strategies.pay(explorer.spent - before);
        explorer.scan()?;
        explorer
            .bench
            .archive
            .restart_stuck_goals()
            .into_iter()
            .for_each(|goal| explorer.worker.forget(goal));
        open.retain(|goal| !explorer.bench.archive.is_settled(*goal));
        // A mutant that no input has met is in code that the rounds before could not reach.
        let is_met = |goal: &u32| explorer.bench.archive.standings[*goal as usize].best() > 0;
        let has_hope = open.iter().any(|goal| !round.kills || is_met(goal));
        let patience = if has_hope { explorer.patience() } else { round.hunt };
        let is_mending = has_hope
            && !round.kills
            && explorer
                .repaired
                .iter()
                .any(|it| it.1.is_promising && it.0.step_limit > 16 * LONG_RUN);
        let is_done = explorer.spent > 0 && explorer.idle() >= patience && !is_mending;
        if explorer.spent >= round.budget
            || (is_done && (round.kills || !round.settings.exhaust_budget))
        {
            break;
        }
        // However late it is, every function gets one batch's worth of tries.
        if explorer.spent >= BATCH as u64
            && round.settings.deadline.is_some_and(|deadline| Instant::now() >= deadline)
        {
            was_cut_short = true;
            break;
        }
        size = (size + LITTER).min(BATCH).min((round.budget - explorer.spent) as usize);
        runs.resize_with(size, Run::default);
        origins.clear();
        first_child = explorer.breed(&mut runs, &mut origins);
    }
    Ok(Harvest { was_cut_short, ..explorer.harvest() })
}

/// A large function that has its unit almost to itself, as a generated step function has, needs
/// many long runs and can afford them.
fn steps_per_execution(known: &Knowledge, round: &Round) -> u64 {
    let code = known.target.scope.code;
    let goals = code.functions[round.function].goals.clone();
    let branches = goals.filter(|it| code.goals[*it as usize].role == Role::Branch).count() as u64;
    let is_favoured = known.is_small() && !round.kills;
    STEPS_PER_EXECUTION * if is_favoured { (branches / 48).clamp(1, 3) } else { 1 }
}

/// The wanted goals, all that control them, and the value comparisons of their functions.
fn primary_goals(known: &Knowledge, round: &Round) -> Vec<bool> {
    let (target, code) = (known.target, known.target.scope.code);
    let mut is_primary = vec![false; target.goal_count as usize];
    let mut pending = round.wanted.clone();
    let functions: BTreeSet<_> =
        pending.iter().map(|goal| code.goals[*goal as usize].function).collect();
    let all =
        functions.into_iter().flat_map(|function| code.functions[function as usize].goals.clone());
    pending.extend(all.filter(|goal| code.goals[*goal as usize].role == Role::Guide));
    let of_contract = known.contract_goals(round.function).into_iter().filter(|_| !round.kills);
    pending.extend(of_contract);
    while let Some(goal) = pending.pop() {
        if !std::mem::replace(&mut is_primary[goal as usize], true) {
            pending.extend(&code.goals[goal as usize].controllers);
        }
    }
    is_primary
}

/// Has each flag on the way to a wanted goal take the distances of the conditions that make it.
fn link_flags(known: &Knowledge, worker: &mut Worker, is_primary: &[bool]) {
    let goals = known.target.goals.clone().zip(&known.target.scope.code.goals).rev();
    for (flag, _) in goals.filter(|(goal, it)| is_primary[*goal as usize] && it.edge.is_none()) {
        let makers = known.aim(flag).into_iter().flat_map(|aim| &aim.makers);
        makers.for_each(|maker| worker.feed(*maker, flag));
    }
}

impl Explorer<'_> {
    /// Call it on every input before it is run.
    fn conform(&self, runs: &mut [Run]) {
        let target = self.known.target;
        for input in runs.iter_mut().map(|it| &mut it.input) {
            if self.kept_real.iter().any(|it| input.pointer(target, *it) != 0) {
                self.kept_real.iter().for_each(|it| input.set_pointer(target, *it, 0));
                input.collect_garbage();
            }
        }
        conform_all(self.known, runs);
    }

    /// In executions.
    fn cost_of(&self, run: &Run, outcome: &Outcome) -> u64 {
        let steps = u64::from(outcome.steps) + u64::from(outcome.further_steps);
        1 + u64::from(outcome.further_runs)
            + (steps + run.input.weight() as u64) / self.steps_per_execution
    }

    /// What has been spent since the last progress. Scans are cheap, and count for a quarter.
    fn idle(&self) -> u64 {
        let idle = (self.spent - self.last_progress).saturating_sub(self.spent_scanning / 4 * 3);
        // What is gained in other units may lead somewhere, but there is often no end of it.
        let is_astray = self.last_progress > self.last_own_progress + self.round.patience;
        if is_astray { self.spent - self.last_own_progress } else { idle }
    }

    /// How long it may be idle.
    fn patience(&self) -> u64 {
        let (round, archive) = (self.round, &self.bench.archive);
        if round.kills {
            round.patience
        } else if self.known.is_small() {
            if archive.has_varied_goal() { round.budget } else { round.patience }
        } else {
            // Most branches that cannot be taken are checks on which no input has any effect.
            round.patience / if archive.has_responsive_goal() { 1 } else { 4 }
        }
    }

    fn is_stalled(&self) -> bool {
        !self.round.kills && self.idle() > self.round.patience / 8
    }

    /// Scans and spelling belong to local search, and are no use against mutants.
    fn may_enumerate(&self) -> bool {
        !self.round.kills && self.round.settings.strategy.is_none_or(|it| it == Strategy::Local)
    }

    /// Words are tried where the first runs have left goals open.
    fn spell(&mut self) -> Option<(Run, Origin)> {
        let is_due = self.may_enumerate()
            && self.round.liberty >= Liberty::Statics
            && self.spent > self.round.settings.budget / 32;
        let (run, word) = is_due.then(|| self.speller.propose(self.known, &mut self.starts))??;
        let origin = Origin { source: Some(Source::scan()), word: Some(word), ..Origin::default() };
        Some((Run { flags: self.flags | Flags::EXPLORE | Flags::LOOKUPS, ..run }, origin))
    }

    /// The longer nothing has helped, the more scans go with each batch.
    fn scan(&mut self) -> Result<()> {
        let Round { patience, budget, .. } = *self.round;
        if !self.may_enumerate() {
            return Ok(());
        }
        let due = (3 * MOST_SCANS * self.idle() / patience.max(1)).saturating_sub(MOST_SCANS / 2);
        let affordable = budget.saturating_sub(self.spent) / u64::from(scan::LENGTH);
        let propose = |_| {
            let mut run = Run { flags: self.flags | Flags::EXPLORE, ..Run::default() };
            scan::propose(&mut self.bench, &mut run).map(|scan| (run, scan))
        };
        let (mut runs, scans): (Vec<_>, Vec<_>) =
            (0..due.min(MOST_SCANS).min(affordable)).filter_map(propose).unzip();
        let (mut results, before) = (Results::default(), self.spent);
        self.conform(&mut runs);
        self.worker.scan(self.known.target, &mut runs, &scans, &mut results)?;
        let origin = Origin { source: Some(Source::scan()), ..Origin::default() };
        self.learn(&runs, &vec![origin; runs.len()], &results)?;
        self.spent_scanning += self.spent - before.max(self.last_progress);
        Ok(())
    }

    /// Fills `runs` with repairs, words and then children, and gives the number of the first child.
    fn breed(&mut self, runs: &mut [Run], origins: &mut Vec<Origin>) -> usize {
        let mut given =
            Vec::from_iter(self.repaired.drain(..self.repaired.len().min(runs.len() / 2)));
        given.extend(std::iter::from_fn(|| self.waiting.next(self.spent)).take(runs.len() / 4));
        let room = (runs.len() * 3 / 4).saturating_sub(given.len());
        given.extend(std::iter::from_fn(|| self.spell()).take(room));
        let count = given.len();
        let (repairs, children) = runs.split_at_mut(count);
        for (run, (repaired, origin)) in repairs.iter_mut().zip(given) {
            *run = repaired;
            origins.push(origin);
        }
        // What is old hat elsewhere may be a step forward behind the conditions that guard a goal.
        let flags = self.flags
            | if self.is_stalled() { Flags::EXPLORE | Flags::AT_FOCUS } else { Flags::EXPLORE };
        children.iter_mut().for_each(|run| run.flags = flags);
        let add = |source| origins.push(Origin { source: Some(source), ..Origin::default() });
        self.strategies.propose(&mut self.bench, children, add);
        count
    }

    /// Tells walks and swarms how their runs did, and traces the places that walks move to.
    fn steer(&mut self, runs: &[Run], outcomes: &[Outcome]) -> Result<()> {
        let mut moved = self.strategies.observe(&mut self.bench, runs, outcomes);
        moved.iter_mut().for_each(|run| run.flags = self.flags | Flags::TRACE | Flags::GOALS);
        let (mut traces, mut entries) = (Results::default(), Vec::new());
        self.conform(&mut moved);
        self.worker.run(&moved, &mut traces)?;
        for (at, (run, outcome)) in moved.into_iter().zip(&traces.outcomes).enumerate() {
            let cost = TRACE_COST + self.cost_of(&run, outcome);
            self.spent += cost;
            self.strategies.spend(&mut self.bench, Source::of(Strategy::Local), cost);
            let (target, liberty) = (self.known.target, self.round.liberty);
            let entry =
                Entry::new(target, run.input, outcome, traces.events(at), liberty, |goal| {
                    goal == run.focus
                });
            entries.push((entry, outcome.focus_closeness));
        }
        self.strategies.arrive(&mut self.bench, entries.into_iter());
        Ok(())
    }
}
