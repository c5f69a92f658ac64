//! Renames the symbols of an ELF object, of any processor.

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
    let rewrite = || -> Result<(), Box<dyn Error>> {
        let bytes = std::fs::read(path)?;
        let renamed = match FileKind::parse(&*bytes)? {
            FileKind::Elf32 => renamed::<FileHeader32<Endianness>>(&bytes, new_name),
            _ => renamed::<FileHeader64<Endianness>>(&bytes, new_name),
        };
        Ok(std::fs::write(path, renamed?)?)
    };
    rewrite().map_err(|error| format!("error: cannot rewrite it as an ELF object: {error}"))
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
    let offset_of = |part: *const u8| part.addr() - bytes.as_ptr().addr();
    let names = sections.section(symbols.string_section())?;
    result.extend_from_slice(names.data(endian, bytes)?);
    for symbol in symbols.iter() {
        let name = String::from_utf8_lossy(symbols.symbol_name(endian, symbol)?);
        if !name.is_empty()
            && let Some((name, is_weak)) = new_name(&name, symbol.is_undefined(endian))
        {
            // A symbol starts with the offset of its name.
            let offset = endian.write_u32_bytes((result.len() - bytes.len()) as u32);
            result[offset_of(std::ptr::from_ref(symbol).cast())..][..4].copy_from_slice(&offset);
            if is_weak {
                let info = offset_of(std::ptr::from_ref(symbol).cast())
                    + if header.is_type_64() { 4 } else { 12 };
                result[info] = STB_WEAK << 4 | symbol.st_type();
            }
            result.extend(name.bytes().chain([0]));
        }
    }
    // A section's offset and size follow two 32-bit fields and two words.
    let word = |value: usize| match header.is_type_64() {
        true => endian.write_u64_bytes(value as u64).to_vec(),
        false => endian.write_u32_bytes(value as u32).to_vec(),
    };
    let place = [word(bytes.len()), word(result.len() - bytes.len())].concat();
    let start = offset_of(std::ptr::from_ref(names).cast()) + 8 + place.len();
    result[start..][..place.len()].copy_from_slice(&place);
    Ok(result)
}
