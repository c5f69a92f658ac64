//! `evocov features`: the parts of the search that `generate --without` can switch off.

use evocov_search::Feature;

use crate::console::{CommandStatus, print};

pub fn run() -> CommandStatus {
    for feature in Feature::ALL {
        let (name, kind) = (feature.name(), feature.kind().name());
        print(&format!("{name}\t{kind}\t{}\n", feature.description()));
    }
    CommandStatus::Fine
}
