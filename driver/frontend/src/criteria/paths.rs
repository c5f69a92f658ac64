//! Bounded path coverage: a goal for each way from a function's start to its end.
//!
//! The monitor is the tree of all prefixes of paths, which is built depth first.

use evocov_analysis::flow::{Next, Stretches};
use evocov_model::code::Role;
use evocov_model::criteria::{Criterion, LOST, Transition};

use super::{Additions, transition, watched};

struct PathPrefix {
    /// The monitor's state before the last of the edges.
    parent: Option<u32>,
    /// These start with the function's entry.
    edges: Vec<u32>,
}

impl Additions<'_, '_> {
    /// No path takes a branch more than `bound` times.
    pub(super) fn paths(&mut self, stretches: &Stretches, bound: u32) -> Result<(), String> {
        let monitor = self.next();
        // An edge leaves the tree unless a later transition matches it too.
        for on in stretches.after.keys() {
            self.transitions.push(Transition { to: Some(LOST), ..transition(monitor, *on) });
        }
        let mut pending = vec![PathPrefix { parent: None, edges: vec![self.entry()] }];
        while let Some(PathPrefix { parent, edges }) = pending.pop() {
            self.require_room(monitor, "paths")?;
            let last = edges[edges.len() - 1];
            let location = self.code.goal_location(last).clone();
            let Next::Condition(next) = stretches.after[&last].next else {
                let branches = Vec::from_iter(edges[1..].iter().map(|edge| self.words(*edge)));
                let words = if branches.is_empty() {
                    "the only one".to_owned()
                } else {
                    branches.join("; ")
                };
                let site = watched(format!("path: {words}"), location);
                self.add_state(monitor, parent, last, Role::Of(Criterion::Path), site);
                continue;
            };
            let site = watched(format!("on a path: {}", self.words(last)), location);
            let state = self.add_state(monitor, parent, last, Role::Step, site);
            for edge in self.code.condition(next).goals().rev() {
                if edges.iter().filter(|taken| **taken == edge).count() < bound as usize {
                    pending.push(PathPrefix {
                        parent: Some(state),
                        edges: [&edges[..], &[edge]].concat(),
                    });
                }
            }
        }
        Ok(())
    }
}
