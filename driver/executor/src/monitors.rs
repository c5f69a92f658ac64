//! A unit's monitors as the worker reads them.

use evocov_model::code::Code;
use evocov_model::criteria::QUERY_MONITOR;

use crate::protocol::pack;

#[derive(Default)]
pub struct Monitors {
    /// The number of transitions, and the closing goal.
    pub header: u64,
    /// What follows the goals in the shared memory.
    pub words: Vec<u64>,
}

impl Monitors {
    /// `first` is the number of the unit's first goal among the `goal_count` of all units.
    pub fn new(code: &Code, first: u32, goal_count: u32) -> Self {
        if code.transitions.is_empty() {
            return Self::default();
        }
        let before = |goal: u32| code.transitions.partition_point(|it| first + it.on < goal) as u32;
        let ranges = (0..goal_count).map(|goal| pack(before(goal), before(goal + 1)));
        let transitions = code.transitions.iter().flat_map(|it| {
            let monitor = if it.monitor == QUERY_MONITOR { it.monitor } else { first + it.monitor };
            let [from, to, goal] =
                [it.from, it.to, it.goal.map(|it| first + it)].map(|it| it.unwrap_or(u32::MAX));
            [pack(monitor, from), pack(to, goal)]
        });
        let header = pack(code.transitions.len() as u32, code.closing.map_or(0, |it| first + it));
        Self { header, words: ranges.chain(transitions).collect() }
    }
}
