//! A type as libclang has it.

use std::marker::PhantomData;

use clang_sys::*;

use super::{Cursor, push};
use crate::clang::{TranslationUnit, string};

#[derive(Clone, Copy)]
pub struct ClangType<'tree> {
    raw: CXType,
    tree: PhantomData<&'tree TranslationUnit>,
}

/// Defines methods that map a type to another.
macro_rules! related_types {
    ($($method:ident => $function:ident,)*) => {
        $(pub fn $method(self) -> Self {
            Self::new(call!($function(self.raw)))
        })*
    };
}

impl<'tree> ClangType<'tree> {
    pub(super) fn new(raw: CXType) -> Self {
        Self { raw, tree: PhantomData }
    }

    related_types! {
        canonical => clang_getCanonicalType,
        pointee => clang_getPointeeType,
        element => clang_getElementType,
        named => clang_Type_getNamedType,
        atomic_value => clang_Type_getValueType,
        result => clang_getResultType,
        class => clang_Type_getClassType,
    }

    pub fn kind(self) -> CXTypeKind {
        self.raw.kind
    }

    /// Distinguishes types, qualifiers and typedefs included.
    pub fn identity(self) -> usize {
        self.raw.data[0] as usize
    }

    pub fn spelling(self) -> String {
        string(call!(clang_getTypeSpelling(self.raw)))
    }

    /// The size in bytes, or 0 for an incomplete type.
    pub fn size(self) -> u64 {
        call!(clang_Type_getSizeOf(self.raw)).max(0) as u64
    }

    /// The alignment in bytes, or a negative number for an incomplete type.
    pub fn alignment(self) -> i64 {
        call!(clang_Type_getAlignOf(self.raw))
    }

    pub fn array_len(self) -> Option<u64> {
        call!(clang_getArraySize(self.raw)).try_into().ok()
    }

    pub fn is_const(self) -> bool {
        call!(clang_isConstQualifiedType(self.raw)) != 0
    }

    pub fn is_volatile(self) -> bool {
        call!(clang_isVolatileQualifiedType(self.raw)) != 0
    }

    pub fn has_default_convention(self) -> bool {
        call!(clang_getFunctionTypeCallingConv(self.raw)) == CXCallingConv_C
    }

    pub fn is_variadic(self) -> bool {
        call!(clang_isFunctionTypeVariadic(self.raw)) != 0
    }

    pub fn declaration(self) -> Cursor<'tree> {
        Cursor::new(call!(clang_getTypeDeclaration(self.raw)))
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = call!(clang_getNumArgTypes(self.raw)).max(0) as u32;
        (0..count).map(|number| Self::new(call!(clang_getArgType(self.raw, number)))).collect()
    }

    /// An argument that is a number is given as an invalid type.
    pub fn template_arguments(self) -> Vec<Self> {
        let count = call!(clang_Type_getNumTemplateArguments(self.raw)).max(0) as u32;
        (0..count)
            .map(|number| Self::new(call!(clang_Type_getTemplateArgumentAsType(self.raw, number))))
            .collect()
    }

    pub fn fields(self) -> Vec<Cursor<'tree>> {
        extern "C" fn visit(cursor: CXCursor, list: CXClientData) -> CXVisitorResult {
            push(list, cursor);
            CXVisit_Continue
        }
        let mut list = Vec::<CXCursor>::new();
        call!(clang_Type_visitFields(self.raw, visit, (&raw mut list).cast()));
        list.into_iter().map(Cursor::new).collect()
    }
}
