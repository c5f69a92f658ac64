//! A function as the straight stretches between its branches, which is how a monitor sees it.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, EdgeRef, Walker};

use super::Flow;
use evocov_model::code::{Code, ConditionId};
use evocov_model::syntax::{Expr, Stmt};

/// One thing that a basic block does.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// An expression, whose operands have come before it.
    Evaluate(&'a Expr),
    /// A local, with its value.
    Initialise(u32, &'a Expr),
    /// A jump, with its keyword.
    Jump(&'static str, &'a Stmt),
}

/// What ends a stretch.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Condition(ConditionId),
    /// A return, a trap, or a loop without end.
    End,
    /// A jump that no probe sees.
    Unknown,
}

/// What follows for certain when a goal is taken.
pub struct Stretch {
    pub blocks: Vec<usize>,
    pub next: Next,
    /// The block that a loop without end goes back to.
    pub repeats: Option<usize>,
}

pub struct Stretches<'a> {
    /// The basic blocks.
    pub blocks: Vec<Vec<Work<'a>>>,
    /// For the entry, and for each branch that control can get to.
    pub after: BTreeMap<u32, Stretch>,
}

impl<'a> Stretches<'a> {
    pub fn of(code: &'a Code, function: usize) -> Self {
        let mut flow = Flow::of(code, function, true);
        let (mut work, graph) = (flow.work.take().unwrap_or_default(), &flow.graph);
        let reachable = BTreeSet::from_iter(Dfs::new(graph, flow.entry).iter(graph));
        let is_join = |node| {
            graph
                .neighbors_directed(node, Incoming)
                .filter(|from| reachable.contains(from))
                .nth(1)
                .is_some()
        };
        let edges = reachable.iter().flat_map(|node| graph.edges(*node));
        let starts = edges.filter_map(|edge| Some(((*edge.weight())?, edge.target())));
        let (mut blocks, mut leaders) =
            (Vec::<Vec<Work>>::new(), BTreeMap::<NodeIndex, usize>::new());
        let mut stretch = |mut node: NodeIndex| {
            let (mut own, mut repeats) = (Vec::new(), None);
            let next = loop {
                if let Some(id) = graph[node] {
                    break Next::Condition(id);
                }
                if own.is_empty() || is_join(node) {
                    let block = *leaders.entry(node).or_insert(blocks.len());
                    if own.contains(&block) {
                        repeats = Some(block);
                        break Next::End;
                    }
                    blocks.resize_with(leaders.len(), Vec::new);
                    own.push(block);
                }
                blocks[own[own.len() - 1]].extend(work.remove(&node).unwrap_or_default());
                match Vec::from_iter(graph.neighbors(node))[..] {
                    [] => break Next::End,
                    [only] => node = only,
                    _ => break Next::Unknown,
                }
            };
            Stretch { blocks: own, next, repeats }
        };
        let starts = [(code.functions[function].goals.start, flow.entry)].into_iter().chain(starts);
        let after = starts.map(|(goal, node)| (goal, stretch(node))).collect();
        Self { blocks, after }
    }

    pub fn work(&self, stretch: &Stretch) -> impl Iterator<Item = Work<'a>> {
        stretch.blocks.iter().flat_map(|block| &self.blocks[*block]).copied()
    }
}
