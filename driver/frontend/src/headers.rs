//! Which of the files that a unit includes belong to the project's interface.

use std::collections::BTreeMap;
use std::path::Path;

use evocov_analysis::names;
use evocov_model::exposure::PublicHeader;
use evocov_model::rules::Pattern;
use evocov_project::{ExportedHeaders, is_header};

use crate::preprocessed::{Audience, IncludedFile, Inclusion, Preprocessed};

/// What is known of a project's headers beyond their names.
pub struct HeaderRule<'a> {
    /// The user's list, which overrides all else.
    pub named: Option<&'a [Pattern]>,
    pub exported: Option<&'a ExportedHeaders>,
}

impl HeaderRule<'_> {
    /// Gives each file but the unit's source its audience.
    pub fn apply(&self, source: &mut Preprocessed) {
        for file in &mut source.files[1..] {
            file.audience = self.audience(file);
        }
    }

    fn audience(&self, IncludedFile { path, name, .. }: &IncludedFile) -> Audience {
        let path = Path::new(path);
        // The folders above the project say nothing about it.
        let is_outside = name.starts_with('/');
        let judged = if is_outside { name.rsplit('/').next().unwrap_or(name) } else { name };
        let is_piece = !is_header(path) && path.extension().is_some();
        let is_public = match self.named {
            _ if is_piece || is_outside => !names::is_private(judged),
            Some(patterns) => patterns.iter().any(|pattern| pattern.matches_file(name)),
            None => {
                !names::is_private(judged) && self.exported.is_none_or(|headers| headers.has(path))
            }
        };
        match (is_public, is_piece) {
            (false, _) => Audience::Private,
            (true, true) => Audience::Source,
            (true, false) => Audience::Interface,
        }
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
    // A unit that has an appendix is itself included.
    let own = source.inclusions.iter().position(|inclusion| inclusion.file == 0);
    let mut entered = vec![own];
    let mut found = Vec::<HeaderChoice>::new();
    for (number, inclusion) in source.inclusions.iter().enumerate() {
        let Some(operand) = &inclusion.operand else { continue };
        if !entered.contains(&inclusion.parent) && !inclusion.is_borrowed {
            continue;
        }
        let file = &source.files[inclusion.file];
        let is_library = is_library(source, inclusion);
        let is_interface = file.audience == Audience::Interface && !is_table(source, inclusion);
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

/// Each header of the interface that a text of `#include` lines leads to, by its number among the
/// files, with the name of the one in that text which leads to it.
pub fn roots(source: &Preprocessed) -> BTreeMap<usize, &str> {
    let mut roots = BTreeMap::new();
    for inclusion in source.inclusions.iter().filter(|inclusion| !is_library(source, inclusion)) {
        let outward =
            std::iter::successors(Some(inclusion), |inner| Some(&source.inclusions[inner.parent?]));
        // What a flag includes stands in a file of the compiler's own, which has no operand.
        if let Some(root) = outward.last().filter(|root| root.operand.is_some())
            && !is_library(source, root)
            && source.files[inclusion.file].audience == Audience::Interface
        {
            roots.entry(inclusion.file).or_insert(source.files[root.file].name.as_str());
        }
    }
    roots
}

/// Whether it is of a header that is not the project's.
fn is_library(source: &Preprocessed, inclusion: &Inclusion) -> bool {
    let is_angled = inclusion.operand.as_ref().is_some_and(|operand| operand.is_angled);
    inclusion.is_system || (is_angled && source.files[inclusion.file].name.starts_with('/'))
}

/// A header that gives new text each time that it is included is a table of X-macros.
fn is_table(source: &Preprocessed, inclusion: &Inclusion) -> bool {
    let with_text = |other: &&Inclusion| other.file == inclusion.file && other.has_text;
    source.inclusions.iter().filter(with_text).count() > 1
}
