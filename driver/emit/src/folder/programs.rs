//! What a program of tests is called, what its file includes, and what it is linked with.

use std::path::PathBuf;

use evocov_model::Result;
use evocov_model::exposure::PublicHeader;
use evocov_model::ids::UnitId;
use evocov_project::name_of;

use super::{TestFolder, includable};
use crate::program::TestProgram;

impl TestFolder<'_> {
    /// A name that is fit for the program's files and targets.
    pub fn id(&self, program: TestProgram) -> &str {
        let ids = if program.is_second { &self.internal_ids } else { &self.ids };
        &ids[program.unit]
    }

    /// The units whose own objects a program is linked with. Of two definitions, the first wins.
    pub fn linked_units(&self, program: TestProgram) -> Vec<UnitId> {
        let linkage = &self.subject.linkage;
        if program.is_public {
            linkage.linked(program.unit).collect()
        } else {
            linkage.closure(program.unit)
        }
    }

    /// What follows each `#include` of the code under test in the program's file.
    pub(super) fn includes(&self, program: TestProgram) -> Result<Vec<String>> {
        let copies = self.copies(program.unit);
        let quoted = |file: &PathBuf| Ok(format!("\"{}\"", includable(self.relative(file))?));
        if !program.is_public {
            return copies.included().iter().map(quoted).collect();
        }
        let spell = |header: &PublicHeader| match header {
            PublicHeader::System(name) => Ok(format!("<{name}>")),
            PublicHeader::Project(name) => {
                quoted(&copies.standing_for(&self.header_path(program.unit, name)))
            }
        };
        let headers = self.subject.codes[program.unit].exposure.headers.iter().map(spell);
        copies.declarations().iter().map(quoted).chain(headers).collect()
    }

    /// The file that a unit has read, and that locations know by this name.
    fn header_path(&self, unit: UnitId, name: &str) -> PathBuf {
        let (root, mounts) = (self.subject.root, &self.subject.units[unit].mounts);
        let mut files = self.subject.parsed[unit].inputs.files();
        let found = files.find(|file| name_of(file, root, mounts) == name);
        found.map_or_else(|| root.join(name), PathBuf::from)
    }
}
