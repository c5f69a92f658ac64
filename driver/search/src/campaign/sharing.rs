//! In C++, the objects that one function's search has built are where the others start from.

use evocov_executor::Input;
use rand::seq::SliceRandom;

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
            // Each with a parameter, and the slot of the last call that gives an object for it.
            let mut fitting = Vec::from_iter(pool.iter().filter_map(|shared| {
                wanted.iter().find_map(|((_, at), producers)| {
                    let call =
                        shared.0.calls.iter().rfind(|it| producers.contains(&it.callable))?;
                    Some((shared, (*at, call.slot)))
                })
            }));
            fitting.shuffle(&mut search.memory.random);
            // A free choice may make a new object, so where there is room each is also tried as it is.
            let free = fitting.iter().map(|(shared, _)| (*shared, None));
            let fixed = fitting.iter().map(|(shared, given)| (*shared, Some(*given)));
            for (shared, given) in free.chain(fixed).take(MOST_SHARED) {
                let (mut input, steps) = shared.clone();
                let end = input.calls.len();
                let mut mutator =
                    Mutator::new(known, &mut input, &mut search.memory.random, &focus);
                if mutator.add_member(end, function, given, 0).is_some() {
                    search.seeds.push((input, steps));
                }
            }
        }
    }
}
