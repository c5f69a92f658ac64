//! Renames the symbols and sections of an ELF object, of any processor.

use std::error::Error;
use std::path::Path;

use object::elf::{FileHeader32, FileHeader64, SHT_SYMTAB, STB_WEAK};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{Endian, Endianness, FileKind};

/// `new_name` is given each symbol, and whether the object only refers to it. It also says whether the symbol is to become weak.
pub fn rename_symbols(
    path: &Path,
    new_name: impl FnMut(&str, bool) -> Option<(String, bool)>,
) -> Result<(), String> {
    rename(path, |_| None, new_name)
}

/// The same, where `new_section` may give a section another name.
pub fn rename(
    path: &Path,
    new_section: impl Fn(&str) -> Option<String>,
    new_name: impl FnMut(&str, bool) -> Option<(String, bool)>,
) -> Result<(), String> {
    let rewrite = || -> Result<(), Box<dyn Error>> {
        let bytes = std::fs::read(path)?;
        let renamed = match FileKind::parse(&*bytes)? {
            FileKind::Elf32 => rewritten::<FileHeader32<Endianness>>(&bytes, new_section, new_name),
            _ => rewritten::<FileHeader64<Endianness>>(&bytes, new_section, new_name),
        };
        Ok(std::fs::write(path, renamed?)?)
    };
    rewrite().map_err(|error| format!("error: cannot rewrite it as an ELF object: {error}"))
}

/// It also makes ordinary constructors of the functions in `.preinit_array`, as `confine.sh` does: the runner's filter
/// on system calls must be the first thing that runs.
fn rewritten<Elf: FileHeader<Endian = Endianness>>(
    bytes: &[u8],
    new_section: impl Fn(&str) -> Option<String>,
    new_name: impl FnMut(&str, bool) -> Option<(String, bool)>,
) -> object::Result<Vec<u8>> {
    with_sections_renamed::<Elf>(&renamed::<Elf>(bytes, new_name)?, |section| match section {
        ".preinit_array" => Some(".init_array.00001".to_owned()),
        _ => new_section(section),
    })
}

fn with_sections_renamed<Elf: FileHeader<Endian = Endianness>>(
    bytes: &[u8],
    new_name: impl Fn(&str) -> Option<String>,
) -> object::Result<Vec<u8>> {
    let header = Elf::parse(bytes)?;
    let (endian, mut result) = (header.endian()?, bytes.to_vec());
    let sections = header.sections(endian, bytes)?;
    let changes = Vec::from_iter(sections.iter().filter_map(|section| {
        let name = String::from_utf8_lossy(sections.section_name(endian, section).ok()?);
        Some((section, new_name(&name)?))
    }));
    if changes.is_empty() {
        return Ok(result);
    }
    let names = sections.section(header.section_strings_index(endian, bytes)?)?;
    result.extend_from_slice(names.data(endian, bytes)?);
    for (section, name) in changes {
        // A section's header starts with the offset of its name.
        let offset = endian.write_u32_bytes((result.len() - bytes.len()) as u32);
        result[offset_in(bytes, section)..][..4].copy_from_slice(&offset);
        result.extend(name.bytes().chain([0]));
    }
    move_to_end(header, endian, offset_in(bytes, names), bytes.len(), &mut result);
    Ok(result)
}

fn offset_in<T>(bytes: &[u8], part: &T) -> usize {
    std::ptr::from_ref(part).addr() - bytes.as_ptr().addr()
}

/// Makes the section whose header is at `section` stand for all of `result` from `start` on.
fn move_to_end<Elf: FileHeader>(
    header: &Elf,
    endian: Endianness,
    section: usize,
    start: usize,
    result: &mut [u8],
) {
    // A section's offset and size follow two 32-bit fields and two words.
    let word = |value: usize| match header.is_type_64() {
        true => endian.write_u64_bytes(value as u64).to_vec(),
        false => endian.write_u32_bytes(value as u32).to_vec(),
    };
    let place = [word(start), word(result.len() - start)].concat();
    result[section + 8 + place.len()..][..place.len()].copy_from_slice(&place);
}

/// The table of names is copied to the end of the file and grows there, so nothing else moves.
fn renamed<Elf: FileHeader<Endian = Endianness>>(
    bytes: &[u8],
    mut new_name: impl FnMut(&str, bool) -> Option<(String, bool)>,
) -> object::Result<Vec<u8>> {
    let header = Elf::parse(bytes)?;
    let (endian, mut result) = (header.endian()?, bytes.to_vec());
    let sections = header.sections(endian, bytes)?;
    let symbols = sections.symbols(endian, bytes, SHT_SYMTAB)?;
    if symbols.is_empty() {
        return Ok(result);
    }
    let names = sections.section(symbols.string_section())?;
    result.extend_from_slice(names.data(endian, bytes)?);
    for symbol in symbols.iter() {
        let name = String::from_utf8_lossy(symbols.symbol_name(endian, symbol)?);
        if !name.is_empty()
            && let Some((name, is_weak)) = new_name(&name, symbol.is_undefined(endian))
        {
            // A symbol starts with the offset of its name.
            let offset = endian.write_u32_bytes((result.len() - bytes.len()) as u32);
            result[offset_in(bytes, symbol)..][..4].copy_from_slice(&offset);
            if is_weak {
                let info = offset_in(bytes, symbol) + if header.is_type_64() { 4 } else { 12 };
                result[info] = STB_WEAK << 4 | symbol.st_type();
            }
            result.extend(name.bytes().chain([0]));
        }
    }
    move_to_end(header, endian, offset_in(bytes, names), bytes.len(), &mut result);
    Ok(result)
}
