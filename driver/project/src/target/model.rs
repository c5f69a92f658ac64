//! The data model of a target, and the flags that give this machine's compilers the same.

use evocov_model::deviation::Deviation;

/// Sizes are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataModel {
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

const ILP32: DataModel = DataModel {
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
const UNSIGNED: DataModel = DataModel { char_signed: false, ..ILP32 };
const SMALL: DataModel = DataModel { int: 16, pointer: 16, aligns_wide: false, ..ILP32 };
const LP64: DataModel = DataModel { long: 64, pointer: 64, long_double: 128, ..ILP32 };

/// Each with its name, which is how its gcc's name starts, and the macros that tell its processor.
pub const NAMED: [(&str, DataModel, &str); 10] = [
    ("ilp32", ILP32, ""),
    ("lp64", LP64, ""),
    (
        "arm-none-eabi",
        DataModel { short_enums: true, ..UNSIGNED },
        "__arm__ __ARM_EABI__ __ARMEL__",
    ),
    ("aarch64-none-elf", DataModel { char_signed: false, ..LP64 }, "__aarch64__"),
    ("riscv32-unknown-elf", DataModel { long_double: 128, ..UNSIGNED }, "__riscv __riscv_xlen=32"),
    ("powerpc-eabi", DataModel { big_endian: true, ..UNSIGNED }, "__powerpc__ __PPC__"),
    ("sparc-elf", DataModel { big_endian: true, ..ILP32 }, "__sparc__"),
    ("tricore-elf", DataModel { aligns_wide: false, ..ILP32 }, "__tricore__"),
    ("msp430-elf", SMALL, "__MSP430__"),
    ("avr", DataModel { double: 32, ..SMALL }, "__AVR__"),
];

impl DataModel {
    pub fn is_32_bit(&self) -> bool {
        self.pointer <= 32
    }

    /// Whether `int`, `long` and pointers can be here what they are there.
    pub fn has_matching_integers(&self) -> bool {
        self.int == 32 && self.long == self.pointer
    }

    pub fn flags(&self) -> Vec<String> {
        let flags = [
            // x87's wider registers are like no other processor's.
            (self.is_32_bit(), "-m32 -msse2 -mfpmath=sse"),
            (self.is_32_bit() && self.aligns_wide, "-malign-double"),
            (self.long_double <= 64, "-mlong-double-64"),
            (!self.char_signed, "-funsigned-char"),
            (self.short_enums, "-fshort-enums"),
        ];
        flags.iter().filter(|it| it.0).flat_map(|it| it.1.split(' ')).map(str::to_owned).collect()
    }

    /// How it differs from what its `flags` give.
    pub fn deviations(&self) -> Vec<Deviation> {
        let word = if self.is_32_bit() { 32 } else { 64 };
        let all = [
            (self.int != 32, Deviation::IntWidth),
            (self.long != word, Deviation::LongWidth),
            (self.pointer != word, Deviation::PointerWidth),
            (self.big_endian, Deviation::ByteOrder),
            (self.double != 64, Deviation::FloatingPoint),
            (!self.has_matching_integers() || self.double != 64, Deviation::Layout),
        ];
        all.into_iter().filter_map(|(holds, deviation)| holds.then_some(deviation)).collect()
    }

    /// What no flag can match, in words.
    pub fn mismatches(&self) -> Vec<String> {
        let word = if self.is_32_bit() { 32 } else { 64 };
        let sizes = [
            ("int", self.int, 32),
            ("long", self.long, word),
            ("a pointer", self.pointer, word),
            ("double", self.double, 64),
        ];
        let sizes = sizes.into_iter().filter(|(_, there, here)| there != here);
        let sizes = sizes
            .map(|(name, there, here)| format!("{name} has {there} bits there and {here} here"));
        sizes
            .chain(self.big_endian.then(|| "it is big-endian, and this machine is not".to_owned()))
            .collect()
    }
}
