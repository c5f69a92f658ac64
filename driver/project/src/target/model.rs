//! The data model of a target, and the flags that give this machine's compilers the same.

use evocov_model::deviation::Deviation;

/// The sizes, in bits, and other properties of a machine's basic types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataModel {
    pub byte: u32,
    pub int: u32,
    pub long: u32,
    pub pointer: u32,
    pub double: u32,
    pub long_double: u32,
    pub char_signed: bool,
    pub short_enums: bool,
    /// A `long long` in a struct is at a multiple of 8 bytes.
    pub aligns_wide: bool,
    pub big_endian: bool,
}

pub const ILP32: DataModel = DataModel {
    byte: 8,
    int: 32,
    long: 32,
    pointer: 32,
    double: 64,
    long_double: 64,
    char_signed: true,
    short_enums: false,
    aligns_wide: true,
    big_endian: false,
};
pub const UNSIGNED: DataModel = DataModel { char_signed: false, ..ILP32 };
pub const SMALL: DataModel = DataModel { int: 16, pointer: 16, aligns_wide: false, ..ILP32 };
const LP64: DataModel = DataModel { long: 64, pointer: 64, long_double: 128, ..ILP32 };

/// An ABI that the user can name in the settings.
#[derive(Clone, Copy)]
pub struct NamedAbi {
    /// This is also how the name of its gcc starts.
    pub name: &'static str,
    pub model: DataModel,
    /// The macros by which code recognises its processor.
    pub macros: &'static str,
}

pub const fn abi(name: &'static str, model: DataModel, macros: &'static str) -> NamedAbi {
    NamedAbi { name, model, macros }
}

pub const NAMED: [NamedAbi; 10] = [
    abi("ilp32", ILP32, ""),
    abi("lp64", LP64, ""),
    abi(
        "arm-none-eabi",
        DataModel { short_enums: true, ..UNSIGNED },
        "__arm__ __ARM_EABI__ __ARMEL__",
    ),
    abi("aarch64-none-elf", DataModel { char_signed: false, ..LP64 }, "__aarch64__"),
    abi(
        "riscv32-unknown-elf",
        DataModel { long_double: 128, ..UNSIGNED },
        "__riscv __riscv_xlen=32",
    ),
    abi("powerpc-eabi", DataModel { big_endian: true, ..UNSIGNED }, "__powerpc__ __PPC__"),
    abi("sparc-elf", DataModel { big_endian: true, ..ILP32 }, "__sparc__"),
    abi("tricore-elf", DataModel { aligns_wide: false, ..ILP32 }, "__tricore__"),
    abi("msp430-elf", SMALL, "__MSP430__"),
    abi("avr", DataModel { double: 32, ..SMALL }, "__AVR__"),
];

impl DataModel {
    pub fn is_32_bit(&self) -> bool {
        self.pointer <= 32
    }

    /// Whether `int`, `long` and pointers can be here what they are there.
    pub fn has_matching_integers(&self) -> bool {
        self.int == 32 && self.long == self.pointer
    }

    /// The flags that bring a compiler for x86 as near to this model as it can get.
    pub fn flags(&self) -> Vec<String> {
        let flags = [
            // x87's wider registers are like no other processor's.
            (self.is_32_bit(), "-m32 -msse2 -mfpmath=sse"),
            (self.is_32_bit() && self.aligns_wide, "-malign-double"),
            (self.long_double <= 64, "-mlong-double-64"),
            (!self.char_signed, "-funsigned-char"),
            (self.short_enums, "-fshort-enums"),
        ];
        let needed = flags.iter().filter(|(is_needed, _)| *is_needed);
        needed.flat_map(|(_, words)| words.split(' ')).map(str::to_owned).collect()
    }

    /// How the model differs from the one that its `flags` give.
    pub fn deviations(&self) -> Vec<Deviation> {
        let word = if self.is_32_bit() { 32 } else { 64 };
        let all = [
            (self.byte != 8, Deviation::Unknown),
            (self.int != 32, Deviation::IntWidth),
            (self.long != word, Deviation::LongWidth),
            (self.pointer != word, Deviation::PointerWidth),
            (self.big_endian, Deviation::ByteOrder),
            (self.double != 64, Deviation::FloatingPoint),
            (!self.has_matching_integers() || self.double != 64, Deviation::Layout),
        ];
        all.into_iter().filter_map(|(holds, deviation)| holds.then_some(deviation)).collect()
    }

    /// Describes the differences that no flag can remove.
    pub fn mismatches(&self) -> Vec<String> {
        let word = if self.is_32_bit() { 32 } else { 64 };
        let sizes = [
            ("char", self.byte, 8),
            ("int", self.int, 32),
            ("long", self.long, word),
            ("a pointer", self.pointer, word),
            ("double", self.double, 64),
        ];
        let mut mismatches = Vec::new();
        for (name, there, here) in sizes {
            if there != here {
                mismatches.push(format!("{name} has {there} bits there and {here} here"));
            }
        }
        if self.big_endian {
            mismatches.push("it is big-endian, and this machine is not".to_owned());
        }
        mismatches
    }
}
