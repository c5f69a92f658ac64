//! Reads the start of a unit's file of public tests, which is its headers without its source.
//!
//! A header may need what the source defines before it. Only reading it alone can show that, and
//! what it then declares.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use evocov_cache::Key;

use crate::headers::{self, HeaderChoice};
use crate::lower::{Inventory, PublicFile};
use crate::preprocessed::Preprocessed;

/// After so many headers have been refused, the file ends before the next that would be.
const MOST_REFUSALS: usize = 8;

/// What lists of headers declare, or `None` where they do not compile. Units often share a list.
#[derive(Default)]
pub struct KnownInventories {
    known: Mutex<HashMap<String, Option<Arc<Inventory>>>>,
}

impl KnownInventories {
    pub fn get_or_read(
        &self,
        key: Key,
        read: impl FnOnce() -> Option<Inventory>,
    ) -> Option<Arc<Inventory>> {
        let known = || self.known.lock().expect("no thread panics while it looks");
        if let Some(inventory) = known().get(&key.to_string()) {
            return inventory.clone();
        }
        let inventory = read().map(Arc::new);
        known().insert(key.to_string(), inventory.clone());
        inventory
    }
}

/// Chooses the headers. `read` gives what a text declares, unless a test could not start with it.
pub fn choose(source: &Preprocessed, read: impl Fn(&str) -> Option<Arc<Inventory>>) -> PublicFile {
    let read_all = |choices: &[HeaderChoice]| {
        read(&String::from_iter(choices.iter().map(|choice| choice.directive.as_str())))
    };
    let mut refused = Vec::new();
    loop {
        let mut choices = headers::choices(source, &refused);
        let mut inventory = read_all(&choices);
        if inventory.is_none() && !choices.is_empty() {
            let numbers = Vec::from_iter(0..choices.len() - 1);
            let culprit = numbers.partition_point(|at| read_all(&choices[..=*at]).is_some());
            tracing::debug!("a public test cannot include {:?}", choices[culprit].header);
            if refused.len() < MOST_REFUSALS {
                refused.push(choices[culprit].inclusion);
                continue;
            }
            choices.truncate(culprit);
            inventory = read_all(&choices);
        }
        let headers = choices.into_iter().map(|choice| choice.header).collect();
        return PublicFile { headers, inventory: inventory.unwrap_or_default() };
    }
}
