//! In C++, the objects that one function's search has built are where the others start from.

use evocov_executor::Input;
use rand::RngExt;

use super::Campaign;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Mutator};

/// For each function.
const MOST_SHARED: usize = 384;

impl Campaign<'_> {
    pub(super) fn share_objects(&mut self) {
        let known = &self.known;
        let pool: Vec<(Input, u32)> = self
            .searches
            .values()
            .flat_map(|it| &it.candidates)
            .map(|it| (it.input.clone(), it.steps))
            .collect();
        for (function, goals) in self.assign_open_goals(super::rounds::HELPERS) {
            let Some(search) = self.searches.get_mut(&function).filter(|_| !goals.is_empty())
            else {
                continue;
            };
            let (function, focus) =
                (function as u32, Focus::plain(known, function, Liberty::Statics));
            let wanted =
                Vec::from_iter(known.objects.producers.range((function, 0)..(function + 1, 0)));
            let fitting = Vec::from_iter(pool.iter().filter(|it| {
                it.0.calls.iter().any(|call| wanted.iter().any(|it| it.1.contains(&call.callable)))
            }));
            for _ in 0..MOST_SHARED.min(2 * fitting.len()) {
                let (mut input, steps) = fitting
                    [search.memory.random.random_range(0..fitting.len() as u32) as usize]
                    .clone();
                let end = input.calls.len();
                let mut mutator =
                    Mutator::new(known, &mut input, &mut search.memory.random, &focus);
                if mutator.add_member(end, function, None, 0).is_some() {
                    search.seeds.push((input, steps));
                }
            }
        }
    }
}
