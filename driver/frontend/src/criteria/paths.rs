//! A goal for each way from a function's start to its end.

use evocov_model::code::Role;
use evocov_model::criteria::{Criterion, LOST, Transition};
use evocov_model::flow::{Next, Stretches};

use super::Additions;

pub fn require_probes(stretches: &Stretches) -> Result<(), String> {
    let is_blind = stretches.after.values().any(|it| it.next == Next::Unknown);
    if is_blind {
        Err("it has a jump that no probe sees, such as a computed goto".to_owned())
    } else {
        Ok(())
    }
}

impl Additions<'_, '_> {
    /// No path takes a branch more than `bound` times.
    pub(super) fn paths(&mut self, stretches: &Stretches, bound: u32) -> Result<(), String> {
        require_probes(stretches)?;
        let monitor = self.next();
        let lose = |on: &u32| Transition {
            on: *on,
            monitor,
            from: None,
            to: Some(LOST),
            goal: None,
            is_late: false,
        };
        self.transitions.extend(stretches.after.keys().map(lose));
        let mut pending = vec![(None, vec![self.entry()])];
        while let Some((parent, edges)) = pending.pop() {
            self.require_room(monitor, "paths")?;
            let (last, location) =
                (edges[edges.len() - 1], self.code.goal_location(edges[edges.len() - 1]).clone());
            let Next::Condition(next) = stretches.after[&last].next else {
                let turns = Vec::from_iter(edges[1..].iter().map(|it| self.words(*it)));
                let words =
                    if turns.is_empty() { "the only one".to_owned() } else { turns.join("; ") };
                self.add_state(
                    monitor,
                    parent,
                    last,
                    Role::Of(Criterion::Path),
                    self.site(format!("path: {words}"), location),
                );
                continue;
            };
            let site = self.site(format!("on a path: {}", self.words(last)), location);
            let state = self.add_state(monitor, parent, last, Role::Step, site);
            let is_allowed =
                |edge: &u32| edges.iter().filter(|it| *it == edge).count() < bound as usize;
            let further = self.code.condition(next).goals().rev().filter(is_allowed);
            pending.extend(further.map(|edge| (Some(state), [&edges[..], &[edge]].concat())));
        }
        Ok(())
    }
}
