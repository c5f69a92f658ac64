//! The code that a constant condition keeps control from.

use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, Walker};

use super::{Flow, Work};
use evocov_model::code::Code;
use evocov_model::syntax::Span;

/// The way that a constant condition does not take.
pub(super) struct Untaken {
    pub constant: Span,
    pub from: NodeIndex,
    pub to: NodeIndex,
    /// Where the way that it does take leads.
    pub taken: NodeIndex,
}

pub struct DeadCode<'a> {
    pub constant: Span,
    pub work: Vec<Work<'a>>,
}

/// What follows a jump, an endless loop or `assert(0)` is left out: nothing was meant to get there.
pub fn dead_code(code: &Code, function: usize) -> Vec<DeadCode<'_>> {
    let mut flow = Flow::of(code, function, true);
    let mut work = flow.work.take().unwrap_or_default();
    let reached_from = |node| Dfs::new(&flow.graph, node).iter(&flow.graph);
    let live = BTreeSet::from_iter(reached_from(flow.entry));
    let mut found = Vec::new();
    for way in &flow.untaken {
        if !live.contains(&way.from) || live.contains(&way.to) || flow.traps.contains(&way.taken) {
            continue;
        }
        let dead = BTreeSet::from_iter(reached_from(way.to).filter(|node| !live.contains(node)));
        let own = dead.iter().filter_map(|node| work.remove(node)).flatten().collect();
        found.push(DeadCode { constant: way.constant, work: own });
    }
    found
}
