//! Fixed layouts of memory for a test program.
//!
//! ctest runs it at random addresses, over whatever the stack happens to hold. evocov runs it with
//! that randomness off, so that a result repeats, and in its place varies those things in a fixed series.

use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_build::tool;
use object::elf::{FileHeader64, PF_R, PF_W, PT_LOAD, PT_NOTE, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, U32, U64};

const PAGE: u64 = 4096;
/// The stack moves by less than this. Linux allows an environment of a quarter of the stack.
const STACK_RANGE: usize = 1 << 19;
/// Linux refuses a much longer variable.
const LONGEST_VARIABLE: usize = 1 << 16;
/// Linux aligns a mapping of `NEAR` bytes or more to that size, so only a smaller gap moves low bits.
const NEAR: u64 = 1 << 21;
const FAR: u64 = 1 << 43;

#[derive(Clone, Copy)]
enum Move {
    Nothing,
    Heap(u64),
    Image(u64),
}

/// Three addresses that are a third of a power of two apart differ in each bit below it, wherever
/// the first lies.
#[derive(Clone, Copy)]
pub struct MemoryLayout {
    stack_shift: usize,
    /// Seeds what the stack holds. With 0, it holds zeros.
    noise: u32,
    moves: Move,
}

pub const LAYOUTS: [MemoryLayout; 8] = [
    MemoryLayout { stack_shift: 0, noise: 1, moves: Move::Nothing },
    MemoryLayout { stack_shift: STACK_RANGE / 3, noise: 0, moves: Move::Heap(FAR / 3) },
    MemoryLayout { stack_shift: STACK_RANGE / 3 * 2, noise: 2, moves: Move::Heap(FAR / 3 * 2) },
    MemoryLayout { stack_shift: STACK_RANGE / 7, noise: 3, moves: Move::Image(0) },
    MemoryLayout { stack_shift: STACK_RANGE / 11 * 4, noise: 4, moves: Move::Image(NEAR / 3) },
    MemoryLayout { stack_shift: STACK_RANGE / 13 * 7, noise: 5, moves: Move::Image(NEAR / 3 * 2) },
    MemoryLayout { stack_shift: STACK_RANGE / 17 * 13, noise: 6, moves: Move::Image(FAR / 3) },
    MemoryLayout { stack_shift: STACK_RANGE / 19 * 17, noise: 7, moves: Move::Image(FAR / 3 * 2) },
];

impl MemoryLayout {
    /// Moves the stack, which lies below the environment, and has each test start on one that is filled.
    pub fn arrange_stack(self, command: &mut Command) {
        let size = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.len() + value.len() + "=\0".len() + size_of::<usize>()
        };
        // The user's own variables should make no difference.
        let inherited: usize = std::env::vars_os().map(size).sum();
        let mut left = self.stack_shift + LONGEST_VARIABLE - inherited % LONGEST_VARIABLE;
        for number in 0..=STACK_RANGE / LONGEST_VARIABLE {
            let length = left.min(LONGEST_VARIABLE);
            command.env(format!("EVOCOV_PADDING_{number}"), " ".repeat(length));
            left -= length;
        }
        command.env("EVOCOV_STACK_NOISE", self.noise.to_string());
    }

    /// The words that start a program of this machine with its variables and functions, or else its
    /// heap, at other addresses. `copy` is a file that this may write.
    ///
    /// The copy has one more page, far above the others. The kernel starts the heap after that; but
    /// the dynamic linker, if it is asked to load the program, puts that page where the last would be.
    pub fn moved(self, program: &Path, copy: &Path) -> Option<Vec<PathBuf>> {
        let (Move::Heap(gap) | Move::Image(gap)) = self.moves else { return None };
        let mut bytes = std::fs::read(program).ok()?;
        let linker = add_far_page(&mut bytes, gap / PAGE * PAGE)?;
        // Another process writes the file that is run. One that a thread starts meanwhile would inherit
        // our own descriptor for a moment, and Linux runs no file that is open for writing.
        let draft = copy.with_extension("draft");
        std::fs::write(&draft, bytes).ok()?;
        let installed =
            tool::run(Command::new("install").arg(&draft).arg(copy), "copy a test program");
        let _ = std::fs::remove_file(draft);
        installed.ok()?;
        let moves_image = matches!(self.moves, Move::Image(_));
        Some(if moves_image { vec![linker, copy.to_owned()] } else { vec![copy.to_owned()] })
    }
}

/// Adds a page `gap` bytes above the program. Its header takes the place of a note's, which nothing
/// needs. Gives the program's dynamic linker.
fn add_far_page(bytes: &mut [u8], gap: u64) -> Option<PathBuf> {
    let (endian, data) = (LittleEndian, &*bytes);
    let header = FileHeader64::<LittleEndian>::parse(data).ok()?;
    let segments = header.program_headers(header.endian().ok()?, data).ok()?;
    let linker = segments.iter().find_map(|segment| segment.interpreter(endian, data).ok()?)?;
    let linker = PathBuf::from(std::str::from_utf8(linker).ok()?);
    let last = segments.iter().rposition(|segment| segment.p_type(endian) == PT_LOAD)?;
    let note = segments.iter().rposition(|segment| segment.p_type(endian) == PT_NOTE)?;
    // Loaded segments must stay in the order of their addresses.
    if note < last {
        return None;
    }
    let end = segments[last].p_vaddr(endian) + segments[last].p_memsz(endian);
    let address = U64::new(endian, end.next_multiple_of(PAGE) + gap);
    let page = ProgramHeader64 {
        p_type: U32::new(endian, PT_LOAD),
        p_flags: U32::new(endian, PF_R | PF_W),
        p_offset: U64::new(endian, 0),
        p_vaddr: address,
        p_paddr: address,
        p_filesz: U64::new(endian, 1),
        p_memsz: U64::new(endian, PAGE),
        p_align: U64::new(endian, PAGE),
    };
    let place = header.e_phoff(endian) as usize + note * size_of_val(&page);
    let page = object::bytes_of(&page);
    bytes[place..][..page.len()].copy_from_slice(page);
    Some(linker)
}
