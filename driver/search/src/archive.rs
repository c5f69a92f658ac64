//! The population of a many-objective search, as in DynaMOSA and MIO: for each goal the input with the
//! least branch distance, and a corpus of inputs that did something new.
//!
//! A goal becomes a target only once a run has reached its condition, which takes passing the conditions
//! that control it. So every target has approach level 0, and the fitness is the branch distance alone.
//! It is kept as a *closeness*, of which more is better: 0 is "not reached" and `COVERED` is "taken".

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use evocov_executor::COVERED;

use crate::entry::CorpusEntry;
use crate::features::{Feature, Features};
use crate::random::{Draw, Random};
use crate::tuning::archive::{self as tuning, ParentSource};

/// An entry, and how near it came to a goal.
#[derive(Clone)]
pub struct Attempt {
    pub entry: Rc<CorpusEntry>,
    pub closeness: u64,
}

/// What the archive holds for one goal.
#[derive(Clone, Default)]
pub struct GoalRecord {
    /// The nearest run that could be a test.
    pub clean: Option<Attempt>,
    /// A run that came nearer still, and then failed.
    pub failed: Option<Attempt>,
    /// Runs that got to its condition in a new way. Where all miss it by the same distance, the nearest
    /// is only the first, and one of these may be a step further.
    plateau: Vec<Rc<CorpusEntry>>,
    /// How often it has been selected without coming nearer.
    tries: u32,
    best_before_restart: u64,
}

impl GoalRecord {
    pub fn clean_closeness(&self) -> u64 {
        self.clean.as_ref().map_or(0, |attempt| attempt.closeness)
    }

    /// The closeness of the nearest run ever.
    pub fn best(&self) -> u64 {
        self.closeness().max(self.best_before_restart)
    }

    /// The closeness of the nearest run that is still kept.
    fn closeness(&self) -> u64 {
        self.clean_closeness().max(self.failed.as_ref().map_or(0, |attempt| attempt.closeness))
    }
}

/// An entry to breed from, and the goal that it was selected for.
pub struct Parent {
    pub entry: Rc<CorpusEntry>,
    pub goal: Option<u32>,
}

pub struct Archive {
    features: Features,
    /// For each goal of the program.
    records: Vec<GoalRecord>,
    /// Whether a goal is wanted, or lies on the way to one that is.
    is_primary: Vec<bool>,
    /// The goals of a contract, for which a run that fails is enough.
    of_contract: BTreeSet<u32>,
    /// The primary goals that have been reached and not covered, and the other such goals.
    targets: Vec<u32>,
    secondary_targets: Vec<u32>,
    /// The primary goals that runs have missed by different distances.
    responsive: BTreeSet<u32>,
    pub corpus: Vec<Rc<CorpusEntry>>,
    /// By how many steps slow parents are ahead of their share.
    slow_lead: i64,
}

impl Archive {
    pub fn new(is_primary: Vec<bool>, of_contract: BTreeSet<u32>, features: Features) -> Self {
        Self {
            features,
            records: vec![GoalRecord::default(); is_primary.len()],
            is_primary,
            of_contract,
            targets: Vec::new(),
            secondary_targets: Vec::new(),
            responsive: BTreeSet::new(),
            corpus: Vec::new(),
            slow_lead: 0,
        }
    }

    pub fn record(&self, goal: u32) -> &GoalRecord {
        &self.records[goal as usize]
    }

    pub fn is_covered(&self, goal: u32) -> bool {
        self.record(goal).clean_closeness() == COVERED
    }

    /// Whether nothing more is wanted of a goal.
    pub fn is_settled(&self, goal: u32) -> bool {
        self.is_covered(goal)
            || (self.record(goal).best() == COVERED && self.of_contract.contains(&goal))
    }

    /// Whether a goal is primary and not covered.
    pub fn is_open(&self, goal: u32) -> bool {
        self.is_primary[goal as usize] && !self.is_covered(goal)
    }

    /// Notes how near a run came to the goal that it was made for, whether or not the run is kept.
    pub fn note_closeness(&mut self, goal: u32, closeness: u64) {
        let Some(record) = self.records.get(goal as usize) else { return };
        let differs = closeness != 0 && ![0, COVERED, closeness].contains(&record.closeness());
        if differs && self.is_primary[goal as usize] {
            self.responsive.insert(goal);
        }
    }

    /// Whether inputs have an effect on the distance of any open goal.
    pub fn has_responsive_goal(&self) -> bool {
        self.responsive.iter().any(|goal| !self.is_settled(*goal))
    }

    /// Whether runs get to some target in many ways, so that much is left to combine.
    pub fn has_wide_plateau(&self) -> bool {
        self.targets.iter().any(|goal| self.record(*goal).plateau.len() >= tuning::WIDE_PLATEAU)
    }

    /// Keeps an entry for a goal unless a nearer one is kept. Says whether this is progress: whether it
    /// covers the goal, or comes nearer to a primary goal than any run before.
    pub fn offer(&mut self, goal: u32, entry: &Rc<CorpusEntry>, closeness: u64) -> bool {
        let (record, is_primary) =
            (&mut self.records[goal as usize], self.is_primary[goal as usize]);
        let targets = if is_primary { &mut self.targets } else { &mut self.secondary_targets };
        let (before, is_clean) = (record.closeness(), entry.status.is_clean() && !entry.uses_unset);
        let to_match = if is_clean { record.clean_closeness() } else { before };
        if closeness < to_match || record.clean_closeness() == COVERED {
            return false;
        }
        if before == 0 {
            targets.push(goal);
        }
        let attempt = Some(Attempt { entry: entry.clone(), closeness });
        if is_clean {
            record.clean = attempt;
            if closeness >= before {
                record.failed = None;
            }
        } else {
            record.failed = attempt;
        }
        if closeness == COVERED && (is_clean || self.of_contract.contains(&goal)) {
            targets.retain(|target| *target != goal);
        }
        if closeness == COVERED && is_clean {
            return true;
        }
        if closeness > before {
            record.tries /= tuning::TRIES_FORGIVEN;
        }
        is_primary && closeness > before.max(record.best_before_restart)
    }

    /// Forgets the nearest inputs to the targets that have long made no progress, and gives those goals.
    /// The nearest input may be a local optimum that no other could displace.
    pub fn restart_stuck_goals(&mut self) -> Vec<u32> {
        if !self.features.has(Feature::Restarts) {
            return Vec::new();
        }
        let is_stuck = |goal: &mut u32| self.records[*goal as usize].tries > tuning::RESTART_AFTER;
        let stuck: Vec<_> = self.targets.extract_if(.., is_stuck).collect();
        for goal in &stuck {
            let record = &mut self.records[*goal as usize];
            *record = GoalRecord {
                best_before_restart: record.best(),
                plateau: std::mem::take(&mut record.plateau),
                ..GoalRecord::default()
            };
        }
        stuck
    }

    pub fn add_to_corpus(&mut self, entry: Rc<CorpusEntry>, random: &mut Random) {
        add_or_replace(&mut self.corpus, tuning::LARGEST_CORPUS, entry, random);
    }

    pub fn add_to_plateau(&mut self, goal: u32, entry: Rc<CorpusEntry>, random: &mut Random) {
        let plateau = &mut self.records[goal as usize].plateau;
        add_or_replace(plateau, tuning::LARGEST_PLATEAU, entry, random);
    }

    /// Mostly an entry of the goal's plateau, if it has one.
    pub fn select_from_plateau(&self, goal: u32, random: &mut Random) -> Option<Rc<CorpusEntry>> {
        let plateau = &self.record(goal).plateau;
        if plateau.is_empty() || !random.happens(tuning::BREED_FROM_PLATEAU) {
            return None;
        }
        tournament(plateau, tuning::PLATEAU_OVERHEAD, random)
    }

    /// A clean entry that takes many of these goals, which are those of one function. It has most likely
    /// run that function to its end, so that what the function does comes to be seen.
    pub fn select_relative(
        &self,
        goals: &Range<u32>,
        random: &mut Random,
    ) -> Option<Rc<CorpusEntry>> {
        let takers = goals.clone().filter(|goal| self.is_covered(*goal));
        let takers = Vec::from_iter(takers.filter_map(|goal| self.record(goal).clean.as_ref()));
        let taken = |attempt: &&Attempt| {
            let place = |goal| attempt.entry.goals.partition_point(|other| *other < goal);
            place(goals.end) - place(goals.start)
        };
        let rivals = (0..tuning::RELATIVE_TOURNAMENT).filter_map(|_| random.pick(&takers).copied());
        rivals.max_by_key(taken).map(|attempt| attempt.entry.clone())
    }

    /// `None` while the archive is empty.
    pub fn select_parent(&mut self, random: &mut Random) -> Option<Parent> {
        let mut parent = self.draw_parent(random)?;
        if self.features.has(Feature::SlowParentLimit) {
            parent = self.limit_slow_parents(parent, random);
        }
        if let Some(goal) = parent.goal {
            let tries = &mut self.records[goal as usize].tries;
            *tries = tries.saturating_add(1 + parent.entry.steps / tuning::STEPS_PER_TRY);
        }
        Some(parent)
    }

    /// Looks for a faster parent while slow ones have had more than their share of the steps.
    fn limit_slow_parents(&mut self, mut parent: Parent, random: &mut Random) -> Parent {
        for _ in 1..tuning::MOST_DRAWS {
            if parent.entry.is_slow()
                && self.slow_lead > 0
                && let Some(other) = self.draw_parent(random)
                && other.entry.steps < parent.entry.steps
            {
                parent = other;
            }
        }
        let steps = i64::from(parent.entry.steps.min(parent.entry.step_limit()));
        if parent.entry.is_slow() {
            self.slow_lead += tuning::SLOW_STEP_WEIGHT * steps;
        } else {
            // No credit builds up, or the first slow parent would get far more than its share.
            self.slow_lead = (self.slow_lead - steps - tuning::RUN_OVERHEAD).max(0);
        }
        parent
    }

    fn draw_parent(&self, random: &mut Random) -> Option<Parent> {
        let goals = match random.weighted(ParentSource::WEIGHTS) {
            ParentSource::Target => &self.targets[..],
            ParentSource::SecondaryTarget if self.features.has(Feature::SecondaryTargets) => {
                &self.secondary_targets
            }
            ParentSource::SecondaryTarget | ParentSource::Corpus => &[],
        };
        if goals.is_empty() {
            let entry = tournament(&self.corpus, tuning::CORPUS_OVERHEAD, random)?;
            return Some(Parent { entry, goal: None });
        }
        let rivals = (0..tuning::GOAL_TOURNAMENT).map(|_| random.one_of(goals));
        let goal = rivals.min_by_key(|goal| self.record(*goal).tries)?;
        let (clean, failed) = (self.record(goal).clean.as_ref(), self.record(goal).failed.as_ref());
        let attempt = if random.coin() { clean.or(failed) } else { failed.or(clean) };
        Some(Parent { entry: attempt?.entry.clone(), goal: Some(goal) })
    }
}

/// Where there is no room, a random entry makes way.
fn add_or_replace(
    entries: &mut Vec<Rc<CorpusEntry>>,
    room: usize,
    entry: Rc<CorpusEntry>,
    random: &mut Random,
) {
    if entries.len() == room {
        entries.swap_remove(random.below(room));
    }
    entries.push(entry);
}

/// Tournament selection of the entry whose children have cost least, if each run costs `overhead` steps
/// more than it takes.
fn tournament(
    entries: &[Rc<CorpusEntry>],
    overhead: u32,
    random: &mut Random,
) -> Option<Rc<CorpusEntry>> {
    let spent_on = |entry: &&Rc<CorpusEntry>| {
        let penalty = if entry.status.is_clean() { 1 } else { tuning::FAILED_ENTRY_PENALTY };
        u64::from(entry.times_selected.get() + 1) * u64::from(entry.steps + overhead) * penalty
    };
    let rivals = (0..tuning::ENTRY_TOURNAMENT).filter_map(|_| random.pick(entries));
    let winner = rivals.min_by_key(spent_on)?;
    winner.times_selected.set(winner.times_selected.get() + 1);
    Some(winner.clone())
}
