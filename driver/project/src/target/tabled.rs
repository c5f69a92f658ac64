//! Describes the machine of a vendor's compiler from its row in the tables.

use evocov_model::deviation::Deviation;

use super::TargetMachine;
use super::model::{DataModel, NamedAbi};
use super::vendor::{ARM_MACHINES, VendorCompiler};
use crate::flags::listed;

/// This machine's headers need to see a compiler like gcc, and its byte order is little-endian.
const NOT_GNU: &str = "-U__GNUC__ -U__clang__";
const BIG_ENDIAN: &str = "-U__little_endian__ -D__big_endian__ -U__LITTLE_ENDIAN__ -D__BIG_ENDIAN__ \
    -U_LITTLE_ENDIAN -D_BIG_ENDIAN -D__BIG_ENDIAN -D__ARM_BIG_ENDIAN -D__ARMEB__ -D__BYTE_ORDER__=4321";

impl TargetMachine {
    /// `machine` are the flags that choose the processor, in gcc's spelling. An ABI that the
    /// settings have `named` replaces the compiler's usual one.
    pub(super) fn tabled(
        vendor: &VendorCompiler,
        machine: &[String],
        named: Option<NamedAbi>,
    ) -> Self {
        let NamedAbi { name, model, macros } = named.unwrap_or(vendor.abi);
        let order = machine.iter().rfind(|flag| flag.ends_with("-endian"));
        let big_endian = order.map_or(model.big_endian, |flag| flag == "-mbig-endian");
        let mut target =
            Self::named(NamedAbi { name, model: DataModel { big_endian, ..model }, macros });

        let family = vendor.family;
        let own = if named.is_some() { vendor.abi.macros } else { "" };
        let processor = machine.iter().flat_map(|flag| arm_macros(flag).split_whitespace());
        let macros = family.macros.iter().copied().chain(own.split_whitespace()).chain(processor);
        target.flags.extend(macros.map(|definition| format!("-D{definition}")));
        target.flags.extend(family.keywords.split_whitespace().map(|word| format!("-D{word}=")));

        if !family.is_clang {
            // Each has its own rules for the sign of enums and of plain bit-fields.
            target.deviations.extend([Deviation::EnumSign, Deviation::Layout]);
        }
        let compiler = if family.is_clang { "-D__clang__" } else { NOT_GNU };
        let flags = [compiler, if big_endian { BIG_ENDIAN } else { "" }];
        target.vendor_macro_flags =
            flags.into_iter().flat_map(str::split_whitespace).map(String::from).collect();
        target
    }
}

fn arm_macros(flag: &str) -> &'static str {
    let flag = flag.to_lowercase().replace(['-', '_'], "");
    ARM_MACHINES.iter().find(|(flags, _)| listed(flags, &flag)).map_or("", |(_, macros)| macros)
}
