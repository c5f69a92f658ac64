//! A unit's monitors as the worker reads them. A monitor is a finite automaton over the goals that
//! probes take, and gives the goals of the criteria beyond branches.

use evocov_model::code::Code;
use evocov_model::criteria::Transition;

use crate::protocol::{offset, wire};
use crate::shared::Shared;

#[derive(Default)]
pub struct Monitors {
    /// For each goal, which transitions are made on it. It is empty if there are none at all.
    ranges: Vec<wire::range>,
    transitions: Vec<wire::transition>,
    /// The goal whose transitions are made when a run ends, or 0.
    closing: u32,
}

impl Monitors {
    /// `goal_count` is that of the whole program.
    pub fn new(code: &Code, goal_count: u32) -> Self {
        if code.transitions.is_empty() {
            return Self::default();
        }
        let before = |goal: u32| code.transitions.partition_point(|step| step.on < goal) as u32;
        let range = |goal| wire::range { start: before(goal), end: before(goal + 1) };
        Self {
            ranges: (0..goal_count).map(range).collect(),
            transitions: code.transitions.iter().map(encode).collect(),
            closing: code.closing.unwrap_or(0),
        }
    }

    /// The bytes that they need behind the goals in the shared memory.
    pub fn size(&self) -> usize {
        size_of_val(&self.ranges[..]) + size_of_val(&self.transitions[..])
    }

    pub fn write(&self, shared: &Shared, end_of_goals: usize) {
        let transition_count = self.transitions.len() as u32;
        shared.write(
            offset::MONITORS,
            wire::monitor_table { transition_count, closing: self.closing },
        );
        let mut next = end_of_goals;
        for range in &self.ranges {
            next = shared.write(next, *range);
        }
        for transition in &self.transitions {
            next = shared.write(next, *transition);
        }
    }

    /// Makes the worker see no transitions.
    pub fn mute(shared: &Shared) {
        shared.write(offset::MONITORS, wire::monitor_table { transition_count: 0, closing: 0 });
    }
}

fn encode(transition: &Transition) -> wire::transition {
    let lateness = if transition.is_late { wire::LATE_GOAL } else { 0 };
    wire::transition {
        monitor: transition.monitor,
        from: transition.from.unwrap_or(wire::NONE),
        to: transition.to.unwrap_or(wire::NONE),
        goal: transition.goal.unwrap_or(wire::NONE) | lateness,
    }
}
