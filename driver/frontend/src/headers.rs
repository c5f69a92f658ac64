//! Which of the files that a unit includes belong to the project's interface.

use std::path::Path;

use evocov_analysis::names;
use evocov_model::exposure::PublicHeader;

use crate::preprocessed::{Inclusion, Preprocessed};

/// A file with any other extension is a piece of a source, or a table for macros to expand.
const EXTENSIONS: [&str; 6] = ["h", "hh", "hpp", "hxx", "h++", "H"];

/// What a file is to a caller of the project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The unit's source, or a piece that is no header.
    Source,
    Private,
    Interface,
}

/// The audience of each of `Preprocessed::files`, if that is the project's.
pub fn audiences(source: &Preprocessed) -> Vec<Audience> {
    let others = source.files[1..].iter().map(|file| audience(&file.name));
    [Audience::Source].into_iter().chain(others).collect()
}

fn audience(name: &str) -> Audience {
    let path = Path::new(name);
    // The folders above the project say nothing about it.
    let judged = if path.is_absolute() { name.rsplit('/').next().unwrap_or(name) } else { name };
    if names::is_private(judged) {
        Audience::Private
    } else if path.extension().is_some_and(|own| !EXTENSIONS.iter().any(|known| own == *known)) {
        Audience::Source
    } else {
        Audience::Interface
    }
}

/// A header that a file of public tests may include.
pub struct HeaderChoice {
    pub header: PublicHeader,
    /// The directive that includes it from any folder.
    pub directive: String,
    /// Its number among `Preprocessed::inclusions`.
    pub inclusion: usize,
}

/// The headers of the system and of the interface that the unit includes, directly or through
/// private ones, in order. The inclusions that are `refused` count as private.
pub fn choices(source: &Preprocessed, refused: &[usize]) -> Vec<HeaderChoice> {
    let audiences = audiences(source);
    // A unit that has an appendix is itself included.
    let own = source.inclusions.iter().position(|inclusion| inclusion.file == 0);
    let mut entered = vec![own];
    let mut found = Vec::<HeaderChoice>::new();
    for (number, inclusion) in source.inclusions.iter().enumerate() {
        let Some(operand) = &inclusion.operand else { continue };
        if !entered.contains(&inclusion.parent) {
            continue;
        }
        let file = &source.files[inclusion.file];
        let is_library =
            inclusion.is_system || (operand.is_angled && Path::new(&file.name).is_absolute());
        let is_interface =
            audiences[inclusion.file] == Audience::Interface && !is_table(source, inclusion);
        let (header, directive) = match file.path.to_str() {
            _ if is_library && refused.contains(&number) => continue,
            _ if is_library => {
                (PublicHeader::System(operand.name.clone()), format!("<{}>", operand.name))
            }
            Some(path) if is_interface && !refused.contains(&number) => {
                (PublicHeader::Project(file.name.clone()), format!("\"{path}\""))
            }
            _ => {
                entered.push(Some(number));
                continue;
            }
        };
        if found.iter().all(|known| known.header != header) {
            let directive = format!("#include {directive}\n");
            found.push(HeaderChoice { header, directive, inclusion: number });
        }
    }
    found
}

/// A header that gives new text each time that it is included is a table of X-macros.
fn is_table(source: &Preprocessed, inclusion: &Inclusion) -> bool {
    let with_text = |other: &&Inclusion| other.file == inclusion.file && other.has_text;
    source.inclusions.iter().filter(with_text).count() > 1
}
