//! Block coverage: a goal for each basic block that does anything.

use evocov_analysis::flow::{Stretches, Work};
use evocov_model::criteria::Criterion;

use super::{Additions, watched};
use crate::wording::shortened;

struct ReachedBlock<'a> {
    work: &'a [Work<'a>],
    /// The offset of the first operand that it evaluates.
    start: Option<u32>,
    /// The edges after which it runs.
    edges: Vec<u32>,
    /// Those of the edges after which a call that may not return comes first.
    late_edges: Vec<u32>,
}

impl<'a> ReachedBlock<'a> {
    fn new(work: &'a [Work<'a>]) -> Self {
        let start = work.iter().find_map(|work| match work {
            Work::Evaluate(expr) if expr.operands().is_empty() => Some(expr.span.start),
            _ => None,
        });
        Self { work, start, edges: Vec::new(), late_edges: Vec::new() }
    }
}

impl Additions<'_, '_> {
    pub(super) fn blocks(&mut self, stretches: &Stretches) -> Result<(), String> {
        let mut blocks =
            Vec::from_iter(stretches.blocks.iter().map(|work| ReachedBlock::new(work)));
        for (edge, stretch) in &stretches.after {
            let mut may_have_stopped = false;
            for number in &stretch.blocks {
                let block = &mut blocks[*number];
                block.edges.push(*edge);
                if may_have_stopped {
                    block.late_edges.push(*edge);
                }
                may_have_stopped |= block.work.iter().any(|work| self.may_stop(work));
            }
        }
        blocks.sort_by_key(|block| (block.start.is_none(), block.start, block.edges[0]));
        for ReachedBlock { work, start, edges, late_edges } in blocks {
            let site = if let Some(start) = start {
                let line = shortened(self.wording.line(start));
                watched(format!("block: {line}"), self.source.location(start))
            } else if let Some(Work::Jump(keyword, _)) = work.last() {
                let description = format!("block: {keyword} after {}", self.words(edges[0]));
                watched(description, self.code.goal_location(edges[0]).clone())
            } else {
                continue;
            };
            self.add_after(Criterion::Block, site, edges, &late_edges);
        }
        Ok(())
    }
}
