//! What stands in for the parts of AVR's dialect and library that only its own processor can follow.
//!
//! Its flash is a second address space, which `avr/pgmspace.h` reads with assembly and 16-bit
//! addresses. Here constants lie in ordinary memory, so plain reads replace that header. And
//! `util/delay.h` counts cycles, so its functions become stubs, whose calls show the time.

use std::path::PathBuf;

const DEFINITIONS: [&str; 15] = [
    "__flash=",
    "__memx=",
    "__int24=long",
    "__uint24=unsigned long",
    "_UTIL_DELAY_H_",
    "__PGMSPACE_H_",
    "PROGMEM=",
    "PGM_P=const char *",
    "PGM_VOID_P=const void *",
    "PSTR(text)=(text)",
    "pgm_read_byte(at)=(*(const unsigned char *)(at))",
    // A word is also what holds a pointer there.
    "pgm_read_word(at)=__builtin_choose_expr(__builtin_classify_type(*__builtin_choose_expr(\
     __builtin_classify_type(at) == 5, (at), \"\")) == 5, *(const unsigned long *)(at), \
     *(const unsigned short *)(at))",
    "pgm_read_dword(at)=(*(const unsigned *)(at))",
    "pgm_read_float(at)=(*(const float *)(at))",
    "pgm_read_ptr(at)=(*(void *const *)(at))",
];

const READ_TYPES: [&str; 5] = ["byte", "word", "dword", "float", "ptr"];

/// The functions of the C library that have a twin for flash, whose name ends in `_P`.
const TWINS: &str = "memchr memcmp memcpy strcat strchr strcmp strcpy strcasecmp strlen strncat \
    strncmp strncpy strncasecmp strrchr strstr printf sprintf snprintf puts";

/// Whether one of these folders has that library, or the user's own stand-in for it.
pub(super) fn is_in(folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| folder.join("avr/pgmspace.h").exists())
}

pub(super) fn flags() -> Vec<String> {
    let mut flags = Vec::from(DEFINITIONS.map(|definition| format!("-D{definition}")));
    for ty in READ_TYPES {
        flags.extend(["near", "far"].map(|reach| format!("-Dpgm_read_{ty}_{reach}=pgm_read_{ty}")));
    }
    for name in ["_delay_ms", "_delay_us"] {
        let call = format!("extern void ({name})(double); ({name})(time);");
        flags.push(format!("-D{name}(time)=__extension__({{ {call} }})"));
    }
    flags.extend(TWINS.split_whitespace().map(|name| format!("-D{name}_P=__builtin_{name}")));
    flags
}
