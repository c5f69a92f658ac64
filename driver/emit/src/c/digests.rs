//! The loops that feed a digest, in the macros of `evocov_digests.h`.

use evocov_plan::{Addend, DigestLoop};

use super::CPrinter;

/// The expression that adds one place to the digest.
pub fn addition(printer: CPrinter, addend: &Addend, actual: &str) -> String {
    match addend {
        Addend::Integer => format!("DIGEST_INTEGER({actual})"),
        Addend::Character => format!("DIGEST_INTEGER((unsigned char){actual})"),
        Addend::Float => format!("DIGEST_FLOAT({actual})"),
        Addend::Double => format!("DIGEST_DOUBLE({actual})"),
        Addend::Text => format!("DIGEST_STRING({actual})"),
        Addend::Presence => format!("DIGEST_INTEGER({actual} != NULL)"),
        Addend::Position(array) => format!("DIGEST_POSITION({actual}, {})", printer.place(array)),
        Addend::String => format!("DIGEST_STRING(evocov::visible({actual}).c_str())"),
        Addend::HasValue => format!("DIGEST_INTEGER(static_cast<bool>({actual}))"),
    }
}

/// A statement that evaluates an expression in all rounds of the loops.
pub fn in_loops(printer: CPrinter, loops: &[DigestLoop], mut expression: String) -> String {
    for DigestLoop { counter, first, last } in loops.iter().rev() {
        let counter = printer.names.spell(counter);
        expression = format!("EACH_INDEX({counter}, {first}, {last}, {expression})");
    }
    expression + ";"
}
