//! The search's population: the nearest input to each goal, and inputs that did something new.

use std::collections::BTreeSet;
use std::rc::Rc;

use evocov_executor::COVERED;
use rand::RngExt;

use crate::entry::Entry;
use crate::mutate::Random;

const LARGEST_POOL: usize = 2048;
/// For each goal.
const MOST_ARRIVALS: usize = 128;
const MANY_ARRIVALS: usize = 16;
/// In litters.
const STUCK_AFTER: u32 = 512;
/// In steps. A few parents that take longer could use up a whole budget.
pub const LONG_RUN: u32 = 2048;
/// What a run costs besides its steps.
const RUN_OVERHEAD: i64 = 64;
/// How many parents are drawn in the hope of one that is affordable.
const MOST_DRAWS: usize = 8;

#[derive(Clone, Default)]
pub struct Standing {
    /// The nearest run that ended cleanly, and its closeness.
    pub clean: Option<(Rc<Entry>, u64)>,
    /// A run that came nearer still and then failed.
    pub dirty: Option<(Rc<Entry>, u64)>,
    /// Runs that got to its condition in a new way. Where all miss it by the same
    /// distance, the nearest is only the first, and one of these may be a step further.
    arrivals: Vec<Rc<Entry>>,
    /// Children made for this goal since it last came nearer.
    tries: u32,
    /// The closeness before the last restart.
    record: u64,
}

impl Standing {
    pub fn clean_closeness(&self) -> u64 {
        self.clean.as_ref().map_or(0, |it| it.1)
    }

    /// Of any run ever.
    pub fn best(&self) -> u64 {
        self.closeness().max(self.record)
    }

    fn closeness(&self) -> u64 {
        self.clean_closeness().max(self.dirty.as_ref().map_or(0, |it| it.1))
    }
}

pub struct Archive {
    /// For each goal of the program.
    pub standings: Vec<Standing>,
    /// Whether a goal is wanted, or lies on the way to one that is.
    is_primary: Vec<bool>,
    /// Those of a contract, which need no clean run.
    of_contract: BTreeSet<u32>,
    /// The goals that were approached and are not covered. A goal becomes a target only once the
    /// conditions that control it have been passed, so these have approach level 0.
    primary: Vec<u32>,
    secondary: Vec<u32>,
    /// The primary goals that runs have missed by different distances.
    responsive: BTreeSet<u32>,
    pub pool: Vec<Rc<Entry>>,
    /// By how many steps the litters of long runs are ahead of their share.
    debt: i64,
}

impl Archive {
    pub fn new(is_primary: Vec<bool>, of_contract: BTreeSet<u32>) -> Self {
        let standings = vec![Standing::default(); is_primary.len()];
        let (primary, secondary, responsive, pool) = Default::default();
        Self { standings, is_primary, of_contract, primary, secondary, responsive, pool, debt: 0 }
    }

    pub fn is_covered(&self, goal: u32) -> bool {
        self.standings[goal as usize].clean_closeness() == COVERED
    }

    pub fn is_settled(&self, goal: u32) -> bool {
        self.is_covered(goal)
            || (self.standings[goal as usize].best() == COVERED && self.of_contract.contains(&goal))
    }

    pub fn is_open(&self, goal: u32) -> bool {
        self.is_primary[goal as usize] && !self.is_covered(goal)
    }

    pub fn note_closeness(&mut self, goal: u32, closeness: u64) {
        let Some(standing) = self.standings.get(goal as usize) else { return };
        let differs = closeness != 0 && ![0, COVERED, closeness].contains(&standing.closeness());
        if differs && self.is_primary[goal as usize] {
            self.responsive.insert(goal);
        }
    }

    /// Whether the inputs have an effect on any open goal that matters.
    pub fn has_responsive_goal(&self) -> bool {
        self.responsive.iter().any(|goal| !self.is_settled(*goal))
    }

    /// Whether runs get to an open goal that matters in many ways, so that much is left to combine.
    pub fn has_varied_goal(&self) -> bool {
        self.primary.iter().any(|it| self.standings[*it as usize].arrivals.len() >= MANY_ARRIVALS)
    }

    /// Whether this is progress toward what is wanted.
    pub fn offer(&mut self, goal: u32, entry: &Rc<Entry>, closeness: u64) -> bool {
        let (standing, is_primary) =
            (&mut self.standings[goal as usize], self.is_primary[goal as usize]);
        let frontier = if is_primary { &mut self.primary } else { &mut self.secondary };
        let (before, is_clean) =
            (standing.closeness(), entry.status.is_clean() && !entry.uses_unset);
        if closeness < if is_clean { standing.clean_closeness() } else { before }
            || standing.clean_closeness() == COVERED
        {
            return false;
        }
        if before == 0 {
            frontier.push(goal);
        }
        *if is_clean { &mut standing.clean } else { &mut standing.dirty } =
            Some((entry.clone(), closeness));
        if is_clean && closeness >= before {
            standing.dirty = None;
        }
        if is_clean && closeness == COVERED {
            frontier.retain(|open| *open != goal);
            return true;
        }
        if closeness == COVERED && self.of_contract.contains(&goal) {
            frontier.retain(|open| *open != goal);
        }
        if closeness > before {
            standing.tries /= 2;
        }
        is_primary && closeness > before.max(standing.record)
    }

    /// Forgets how near the search came to goals that have long made no progress, and gives them.
    /// The nearest input may be a dead end that no other could displace.
    pub fn restart_stuck_goals(&mut self) -> Vec<u32> {
        let is_stuck = |goal: &mut u32| self.standings[*goal as usize].tries > STUCK_AFTER;
        let stuck: Vec<_> = self.primary.extract_if(.., is_stuck).collect();
        for goal in &stuck {
            let standing = &mut self.standings[*goal as usize];
            let (record, arrivals) = (standing.best(), std::mem::take(&mut standing.arrivals));
            *standing = Standing { record, arrivals, ..Standing::default() };
        }
        stuck
    }

    pub fn keep(&mut self, entry: Rc<Entry>, random: &mut Random) {
        add(&mut self.pool, LARGEST_POOL, entry, random);
    }

    pub fn note_arrival(&mut self, goal: u32, entry: &Rc<Entry>, random: &mut Random) {
        add(&mut self.standings[goal as usize].arrivals, MOST_ARRIVALS, entry.clone(), random);
    }

    /// Short ones are much preferred, since most that are new only repeat a loop more often.
    pub fn arrival(&self, goal: u32, random: &mut Random) -> Option<Rc<Entry>> {
        let arrivals = &self.standings[goal as usize].arrivals;
        let is_due = !arrivals.is_empty() && random.random_ratio(3, 4);
        is_due.then(|| least_used(arrivals, 1, random))?
    }

    pub fn any(&self, random: &mut Random) -> Option<&Rc<Entry>> {
        any(&self.pool, random)
    }

    /// A parent, and the goal that it was chosen for. Goals and entries that have had few
    /// children are preferred, so that one that cannot be reached does not starve the rest.
    pub fn parent(&mut self, random: &mut Random) -> Option<(Rc<Entry>, Option<u32>)> {
        let mut drawn = self.draw(random)?;
        for _ in 1..MOST_DRAWS {
            if drawn.0.is_long() && self.debt > 0 {
                let other = self.draw(random).filter(|it| it.0.steps < drawn.0.steps);
                drawn = other.unwrap_or(drawn);
            }
        }
        if let Some(goal) = drawn.1 {
            let tries = &mut self.standings[goal as usize].tries;
            *tries = tries.saturating_add(1 + drawn.0.steps / 256);
        }
        // Long runs get about half of all steps. No credit builds up, or the first would get far more.
        let steps = i64::from(drawn.0.steps.min(drawn.0.step_limit()));
        self.debt =
            (self.debt + if drawn.0.is_long() { 2 * steps } else { -steps - RUN_OVERHEAD }).max(0);
        Some(drawn)
    }

    fn draw(&self, random: &mut Random) -> Option<(Rc<Entry>, Option<u32>)> {
        let frontier = match random.random_range(0..16u32) {
            0..7 if !self.primary.is_empty() => &self.primary,
            7..10 if !self.secondary.is_empty() => &self.secondary,
            _ => return Some((least_used(&self.pool, 256, random)?, None)),
        };
        let rivals =
            [(); 2].map(|()| frontier[random.random_range(0..frontier.len() as u32) as usize]);
        let goal = rivals.into_iter().min_by_key(|goal| self.standings[*goal as usize].tries)?;
        let standing = &self.standings[goal as usize];
        let choices = if random.random() {
            [&standing.dirty, &standing.clean]
        } else {
            [&standing.clean, &standing.dirty]
        };
        let entry = choices.into_iter().flatten().next()?.0.clone();
        Some((entry, Some(goal)))
    }
}

/// Where there is no room, any other entry makes way.
fn add(entries: &mut Vec<Rc<Entry>>, room: usize, entry: Rc<Entry>, random: &mut Random) {
    if entries.len() == room {
        entries.swap_remove(random.random_range(0..room as u32) as usize);
    }
    entries.push(entry);
}

fn any<'e>(entries: &'e [Rc<Entry>], random: &mut Random) -> Option<&'e Rc<Entry>> {
    entries.get(random.random_range(0..entries.len().max(1) as u32) as usize)
}

/// Of a few, the one whose children have cost least, if each run costs `overhead` steps more than it takes.
fn least_used(entries: &[Rc<Entry>], overhead: u32, random: &mut Random) -> Option<Rc<Entry>> {
    let spent = |entry: &&Rc<Entry>| {
        u64::from(entry.picks.get() + 1)
            * u64::from(entry.steps + overhead)
            * if entry.status.is_clean() { 1 } else { 4 }
    };
    let entry = [(); 3].map(|()| any(entries, random)).into_iter().flatten().min_by_key(spent)?;
    entry.picks.set(entry.picks.get() + 1);
    Some(entry.clone())
}
