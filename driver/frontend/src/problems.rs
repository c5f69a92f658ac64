//! The problem that each stage of reading reports when clang refuses a unit.

use std::fmt::Display;

use evocov_model::Problem;

pub fn does_not_compile(place: impl Display, cause: &str) -> Problem {
    let remedy = "fix the source, or build the project first if a header is generated; \
                  [target] in evocov.toml takes another compiler's keywords and headers";
    Problem::new(place, format_args!("does not compile with clang: {cause}"), remedy)
}
