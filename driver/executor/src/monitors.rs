//! A unit's monitors as the worker reads them.

use evocov_model::code::Code;

use crate::protocol::pack;

/// As in `monitors.c`.
const LATE_GOAL: u32 = 1 << 31;

#[derive(Default)]
pub struct Monitors {
    /// The number of transitions, and the closing goal.
    pub header: u64,
    /// What follows the goals in the shared memory.
    pub words: Vec<u64>,
}

impl Monitors {
    /// `goal_count` is that of the whole program.
    pub fn new(code: &Code, goal_count: u32) -> Self {
        if code.transitions.is_empty() {
            return Self::default();
        }
        let before = |goal: u32| code.transitions.partition_point(|it| it.on < goal) as u32;
        let ranges = (0..goal_count).map(|goal| pack(before(goal), before(goal + 1)));
        let transitions = code.transitions.iter().flat_map(|it| {
            let [from, to, goal] = [it.from, it.to, it.goal].map(|it| it.unwrap_or(u32::MAX));
            let goal = if it.is_late { goal | LATE_GOAL } else { goal };
            [pack(it.monitor, from), pack(to, goal)]
        });
        let header = pack(code.transitions.len() as u32, code.closing.unwrap_or(0));
        Self { header, words: ranges.chain(transitions).collect() }
    }
}
