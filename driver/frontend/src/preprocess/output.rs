//! Reads the output of `clang -E -dD -dI`: takes out the line markers, the inclusions and the
//! definitions of macros, and keeps what they say beside the text.

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use evocov_model::code::Abi;
use evocov_project::Unit;

use super::relative;
use crate::line_markers::LineMarker;
use crate::preprocessed::{
    Audience, IncludeOperand, IncludedFile, Inclusion, LineOrigin, Preprocessed,
};
use crate::vendor_syntax::INTRINSICS_PRAGMA;

/// The guard of the header that comes first in a unit's appendix.
const APPENDIX_GUARD: &[u8] = b"EVOCOV_CONTRACTS_H";

/// clang ends with this each `#include` that it repeats.
const INCLUSION_MARK: &[u8] = b" /* clang -E -dI */";

/// The files in the folder of `stand_ins` are left out, and a pragma shows where each was included.
pub(super) fn read(
    output: &[u8],
    unit: &Unit,
    root: &Path,
    stand_ins: Option<&Path>,
) -> Preprocessed {
    let mut source = Preprocessed {
        abi: Abi { char_signed: true, ..Abi::default() },
        files: vec![IncludedFile {
            path: unit.source.clone().into(),
            name: unit.path.clone(),
            audience: Audience::Source,
        }],
        own_lines: u32::MAX,
        ..Preprocessed::default()
    };
    let mut file_numbers = HashMap::new();
    let mut origin = LineOrigin::FIRST;
    let mut current = None;
    let mut operand = None;
    let mut last_directive = origin;
    let mut is_in_stand_in = false;
    for line in output.split_inclusive(|byte| *byte == b'\n') {
        if let Some(marker) = LineMarker::parse(line) {
            if stand_ins
                .is_some_and(|folder| marker.name().starts_with(folder.as_os_str().as_bytes()))
            {
                source.lines.push(LineOrigin { start: source.text.len() as u32, ..last_directive });
                source.text.extend(INTRINSICS_PRAGMA.bytes().chain([b'\n']));
                is_in_stand_in = true;
                continue;
            }
            let leaves_stand_in = std::mem::take(&mut is_in_stand_in);
            let file = *file_numbers
                .entry(marker.quoted_name)
                .or_insert_with(|| add_file(&mut source, &marker, unit, root));
            origin =
                LineOrigin { start: 0, file, number: marker.number, is_system: marker.is_system };
            if marker.enters {
                let (parent, operand) = (current.replace(source.inclusions.len()), operand.take());
                let is_system = marker.is_system;
                let inclusion = Inclusion {
                    file,
                    parent,
                    operand,
                    is_system,
                    has_text: false,
                    lines_before: source.lines.len() as u32,
                    is_borrowed: false,
                };
                source.inclusions.push(inclusion);
            } else if marker.returns && !leaves_stand_in {
                current = current.and_then(|at| source.inclusions[at].parent);
            }
            continue;
        }
        if let Some(directive) = line.trim_ascii_end().strip_suffix(INCLUSION_MARK) {
            operand = include_operand(directive);
            last_directive = origin;
        } else if let Some(definition) = line.strip_prefix(b"#define ") {
            add_definition(&mut source, definition, origin);
        } else if let Some(name) = line.strip_prefix(b"#undef ") {
            let name = String::from_utf8_lossy(name.trim_ascii());
            source.macros.remove(&*name);
            source.own_macros.remove(&*name);
        } else if !line.trim_ascii().is_empty() {
            source.lines.push(LineOrigin { start: source.text.len() as u32, ..origin });
            source.text.extend_from_slice(line);
            if let Some(at) = current {
                source.inclusions[at].has_text = true;
            }
        }
        origin.number += 1;
    }
    source.line_macros = line_macros(&source.definitions);
    source
}

fn include_operand(directive: &[u8]) -> Option<IncludeOperand> {
    let (_, operand) = str::from_utf8(directive).ok()?.split_once(' ')?;
    let name = operand.get(1..operand.len().checked_sub(1)?)?.to_owned();
    Some(IncludeOperand { name, is_angled: operand.starts_with('<') })
}

/// Returns the number of the file that a marker names, after adding the file if it is new.
fn add_file(source: &mut Preprocessed, marker: &LineMarker, unit: &Unit, root: &Path) -> usize {
    let name = marker.name();
    let path = marker.path(&unit.directory);
    // The compiler is given absolute paths, so a relative one comes from a `#line`.
    if !name.starts_with(b"/") && path.is_file() {
        source.line_files.insert(String::from_utf8_lossy(&name).into(), relative(&path, root));
    }
    if let Some(known) = source.files.iter().position(|file| Path::new(&file.path) == path) {
        return known;
    }
    let name = evocov_project::name_of(&path, root, &unit.mounts);
    source.files.push(IncludedFile { name, path: path.into(), audience: Audience::default() });
    source.files.len() - 1
}

fn add_definition(source: &mut Preprocessed, definition: &[u8], origin: LineOrigin) {
    source.definitions.push(definition.to_vec());
    if definition.starts_with(APPENDIX_GUARD) {
        source.own_lines = source.lines.len() as u32;
    }
    let definition = String::from_utf8_lossy(definition.trim_ascii_end());
    let (name, value) = definition.split_once([' ', '(']).unwrap_or((&definition, ""));
    source.macros.insert(name.to_owned());
    if origin.is_system {
        source.own_macros.remove(name);
    } else {
        source.own_macros.insert(name.to_owned());
        source.definition_lines.push(origin);
    }
    let bits = || value.parse::<u32>().unwrap_or(0) * 8;
    match name {
        "__SIZEOF_POINTER__" => source.abi.pointer_bits = bits(),
        "__SIZEOF_LONG__" => source.abi.long_bits = bits(),
        "__CHAR_UNSIGNED__" => source.abi.char_signed = false,
        "__BIG_ENDIAN__" => source.abi.big_endian = true,
        "__GNUC_GNU_INLINE__" => source.gnu_inline = true,
        _ => {}
    }
}

/// Finds `__LINE__` and all macros whose expansion leads to it, by iterating to a fixed point.
fn line_macros(definitions: &[Vec<u8>]) -> HashSet<Vec<u8>> {
    let mut found = HashSet::from([b"__LINE__".to_vec()]);
    loop {
        let before = found.len();
        for definition in definitions {
            let mut words = definition.split(|c| !c.is_ascii_alphanumeric() && *c != b'_');
            let name = words.next().unwrap_or_default();
            if words.any(|word| word.len() > 1 && found.contains(word)) {
                found.insert(name.to_vec());
            }
        }
        if found.len() == before {
            return found;
        }
    }
}
