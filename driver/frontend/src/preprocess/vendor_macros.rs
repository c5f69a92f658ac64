//! Finds out whether a vendor's compiler, which cannot be asked, would keep other parts of the
//! project's files. Tests are built with some predefined macros that it has otherwise.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::{Preprocessor, PreprocessorInput};
use crate::inputs;
use crate::preprocessed::Preprocessed;

impl Preprocessor<'_> {
    /// Preprocesses the unit again with `Unit::vendor_macro_flags`, and compares the lines.
    pub fn differs_with_vendor_macros(&self) -> bool {
        let flags = &self.unit.vendor_macro_flags;
        if flags.is_empty() {
            return false;
        }
        let names = Vec::from_iter(flags.iter().filter_map(|flag| flag[2..].split('=').next()));
        let is_mentioned = inputs::own_files(self.unit).iter().any(|file| {
            let text = String::from_utf8_lossy(&file.text);
            names.iter().any(|name| text.contains(name))
        });
        if !is_mentioned {
            return false;
        }
        let plain = Self::plain(self.clang, self.unit, self.root);
        let input = PreprocessorInput::Source;
        match (self.run_with(&[], input), plain.run_with(flags, input)) {
            (Ok(here), Ok(there)) => kept_lines(&here) != kept_lines(&there),
            _ => true,
        }
    }
}

/// The lines of code and the definitions that are kept of the project's files.
fn kept_lines(source: &Preprocessed) -> BTreeSet<(&OsString, u32)> {
    let lines = source.lines.iter().chain(&source.definition_lines).filter(|line| !line.is_system);
    let places = lines.map(|line| (&source.files[line.file].path, line.number));
    // Names such as `<built-in>` are no files.
    places.filter(|(path, _)| !path.as_encoded_bytes().ends_with(b">")).collect()
}
