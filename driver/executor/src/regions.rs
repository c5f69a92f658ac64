//! Names for the worker's addresses, and values for its bits.

use std::ops::Range;

use evocov_model::case::{Path, Step, Value};
use evocov_model::code::FAKE_LIBC;
use evocov_model::layout::Leaf;
use evocov_model::types::TypeId;

use crate::cell::{Cell, CellClass};
use crate::target::Target;

/// Memory that a test can name.
#[derive(Clone, Debug)]
pub struct Region {
    pub path: Path,
    pub bytes: Range<u32>,
    pub ty: TypeId,
    /// `path` is an array of `ty` or a pointer to some, rather than one itself.
    pub is_indexed: bool,
}

impl Region {
    pub fn of_global(global: &crate::PlacedGlobal) -> Self {
        Self {
            path: Path::new(global.name),
            bytes: global.bytes.clone(),
            ty: global.ty,
            is_indexed: false,
        }
    }

    /// The way to what a pointer to `wanted` with this value points to.
    pub fn path_to(&self, target: &Target, address: u32, wanted: TypeId) -> Option<Path> {
        let (types, mut path) = (target.types(), self.path.clone());
        let mut offset = u64::from(address - self.bytes.start);
        if self.is_indexed {
            let index = if types.flexible_member(self.ty).is_some() {
                0
            } else {
                offset / types[self.ty].size
            };
            path.steps.push(Step::Index(index));
            offset -= index * types[self.ty].size;
            if address == self.bytes.end && offset == 0 {
                return Some(path);
            }
        }
        path.steps.extend(types.steps_to(Leaf::whole(0, self.ty), offset, wanted)?);
        Some(path)
    }
}

/// A pointer's value by name, if it has one. `regions` are tried before globals and functions.
pub fn pointer_value(
    target: &Target,
    regions: &[Region],
    ty: TypeId,
    address: u64,
) -> Option<Value> {
    if address == 0 {
        return Some(Value::Null);
    }
    if target.scope.is_device(address) {
        return Some(Value::Int(address.into()));
    }
    if let Some((name, ..)) = target.functions.iter().find(|(.., own)| u64::from(*own) == address) {
        return Some(Value::Name(name.clone()));
    }
    if let Some(descriptor) = target.files.iter().position(|file| u64::from(file.stream) == address)
    {
        return Some(Value::Address(
            Path::new(FAKE_LIBC)
                .then(Step::Field("files".to_owned()))
                .then(Step::Index(descriptor as u64)),
        ));
    }
    let global = target.global_at(address).map(Region::of_global);
    let address = u32::try_from(address).ok()?;
    let region = regions
        .iter()
        .find(|region| (region.bytes.start..=region.bytes.end).contains(&address))
        .or(global.as_ref())?;
    region.path_to(target, address, target.types().pointee(ty)?).map(Value::Address)
}

pub fn number_value(target: &Target, cell: Cell, bits: u128) -> Value {
    if cell.class == CellClass::Float {
        return Value::Float(cell.real(bits));
    }
    let value = cell.integer(bits);
    let constant = target.types().constants(cell.ty).iter().find(|(_, own)| *own == value);
    constant.map_or(Value::Int(value), |(name, _)| Value::Name(name.clone()))
}

/// Whether a string literal is the most readable way to write these bytes.
pub fn reads_as_text(bytes: &[u8], is_plain_char: bool) -> bool {
    let printable =
        bytes.iter().filter(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r')).count();
    if is_plain_char {
        bytes.len() <= 8 || printable * 2 >= bytes.len()
    } else {
        let set = bytes.iter().filter(|byte| **byte != 0).count();
        printable > 0 && printable * 4 >= set * 3 && set * 2 >= bytes.len()
    }
}
