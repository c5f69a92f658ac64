//! Joins the calls of two inputs.

use super::Input;
use crate::protocol::{ENVIRONMENT, SLOTS, slot_address};
use crate::target::Target;

impl Input {
    /// Puts all the calls of another input before the one now at `index`, with their objects. A variable
    /// or a script that both inputs set stays as this one has it. `None` if there are too few slots.
    pub fn insert_calls(&mut self, target: &Target, index: usize, other: &Input) -> Option<()> {
        let is_free = |slot: &u32| self.objects.iter().all(|object| object.slot != *slot);
        let (mut free, mut new_slots) = ((1..SLOTS).filter(is_free), [0; SLOTS as usize]);
        for object in &other.objects {
            new_slots[object.slot as usize] = free.next()?;
        }
        let moved = other.relocated(|slot| new_slots[slot as usize]);
        self.calls.splice(index..index, moved.calls);
        self.links.extend(moved.links);
        self.objects.extend(moved.objects);
        self.objects.sort_unstable_by_key(|object| object.slot);
        for word in moved.words {
            // The first word of the environment says which allocations fail.
            let is_shared = word.address < slot_address(1);
            if word.address != ENVIRONMENT && !(is_shared && self.find(word.address).is_ok()) {
                self.store(target, self.find(word.address), word);
            }
        }
        Some(())
    }
}
