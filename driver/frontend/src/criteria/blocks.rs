//! A goal for each basic block that does anything.

use evocov_model::criteria::Criterion;
use evocov_model::flow::{Stretches, Work};

use super::Additions;
use crate::wording::shortened;

impl Additions<'_, '_> {
    pub(super) fn blocks(&mut self, stretches: &Stretches) -> Result<(), String> {
        super::paths::require_probes(stretches)?;
        let mut edges = vec![Vec::new(); stretches.blocks.len()];
        for (edge, stretch) in &stretches.after {
            stretch.blocks.iter().for_each(|block| edges[*block].push(*edge));
        }
        let start = |work: &Work| match work {
            Work::Evaluate(expr) if expr.operands().is_empty() => Some(expr.span.start),
            _ => None,
        };
        let mut blocks = Vec::from_iter(
            stretches
                .blocks
                .iter()
                .zip(edges)
                .map(|(work, edges)| (work.iter().find_map(start), work, edges)),
        );
        blocks.sort_by_key(|(start, _, edges)| (start.is_none(), *start, edges[0]));
        for (start, work, edges) in blocks {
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
            self.add_after(Criterion::Block, self.site(format!("block: {words}"), location), edges);
        }
        Ok(())
    }
}
