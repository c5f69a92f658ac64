//! What the frontend must allow for in each language, where its shared code reads or rewrites a unit.

use evocov_model::language::Language;

pub struct Semantics {
    /// Names are qualified, and a variable may be inline or the instance of a template.
    pub has_classes: bool,
    /// The type of an expression may choose another function, operator or conversion, so inserted
    /// code must keep each type exactly.
    pub has_overloading: bool,
    /// Any call may leave its caller by an exception, which the syntax tree does not show.
    pub has_exceptions: bool,
    /// An index into a global table is checked by a call, which a constant expression could not make.
    pub checks_table_indexes: bool,
}

pub const fn of(language: Language) -> Semantics {
    match language {
        Language::C => Semantics {
            has_classes: false,
            has_overloading: false,
            has_exceptions: false,
            checks_table_indexes: true,
        },
        Language::Cxx => Semantics {
            has_classes: true,
            has_overloading: true,
            has_exceptions: true,
            checks_table_indexes: false,
        },
    }
}
