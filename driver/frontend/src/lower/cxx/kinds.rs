//! The kinds of declaration that C++ has.

use clang_sys::*;

use crate::clang::Cursor;

pub const FUNCTIONS: [CXCursorKind; 6] = [
    CXCursor_FunctionDecl,
    CXCursor_CXXMethod,
    CXCursor_Constructor,
    CXCursor_Destructor,
    CXCursor_ConversionFunction,
    CXCursor_FunctionTemplate,
];

pub const RECORDS: [CXCursorKind; 3] =
    [CXCursor_StructDecl, CXCursor_ClassDecl, CXCursor_UnionDecl];

pub const TEMPLATES: [CXCursorKind; 3] = [
    CXCursor_ClassTemplate,
    CXCursor_ClassTemplatePartialSpecialization,
    CXCursor_FunctionTemplate,
];

pub fn is_record(cursor: Cursor) -> bool {
    RECORDS.contains(&cursor.kind())
}

pub fn is_in_template(cursor: Cursor) -> bool {
    cursor.scopes().any(|scope| TEMPLATES.contains(&scope.kind()))
}
