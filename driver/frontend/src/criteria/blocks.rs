//! A goal for each basic block that does anything.

use evocov_model::criteria::Criterion;
use evocov_model::flow::{Stretches, Work};

use super::Additions;
use crate::wording::shortened;

impl Additions<'_, '_> {
    pub(super) fn blocks(&mut self, stretches: &Stretches) -> Result<(), String> {
        super::paths::require_probes(stretches)?;
        let mut edges = vec![Vec::new(); stretches.blocks.len()];
        let mut late = edges.clone();
        for (edge, stretch) in &stretches.after {
            let mut may_have_stopped = false;
            for block in &stretch.blocks {
                edges[*block].push(*edge);
                late[*block].extend(may_have_stopped.then_some(*edge));
                may_have_stopped |= stretches.blocks[*block].iter().any(|work| self.may_stop(work));
            }
        }
        let start = |work: &Work| match work {
            Work::Evaluate(expr) if expr.operands().is_empty() => Some(expr.span.start),
            _ => None,
        };
        let mut blocks = Vec::from_iter(
            stretches
                .blocks
                .iter()
                .zip(edges.into_iter().zip(late))
                .map(|(work, (edges, late))| (work.iter().find_map(start), work, edges, late)),
        );
        blocks.sort_by_key(|(start, _, edges, _)| (start.is_none(), *start, edges[0]));
        for (start, work, edges, late) in blocks {
            let (words, location) = match (start, work.last()) {
                (Some(start), _) => {
                    (shortened(self.wording.line(start)), self.source.location(start))
                }
                (_, Some(Work::Jump(keyword, _))) => (
                    format!("{keyword} after {}", self.words(edges[0])),
                    self.code.goal_location(edges[0]).clone(),
                ),
                _ => continue,
            };
            self.add_after(
                Criterion::Block,
                self.site(format!("block: {words}"), location),
                edges,
                &late,
            );
        }
        Ok(())
    }
}
