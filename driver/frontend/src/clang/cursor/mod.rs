//! A cursor, which is libclang's word for a node of the syntax tree.

mod types;

use std::marker::PhantomData;
use std::ptr::null_mut;

use clang_sys::*;
use evocov_model::syntax::Span;

use super::{TranslationUnit, offset, string};

pub use types::ClangType;

#[derive(Clone, Copy)]
pub struct Cursor<'tree> {
    raw: CXCursor,
    tree: PhantomData<&'tree TranslationUnit>,
}

pub enum Constant {
    Int(i128),
    Float(f64),
}

/// Appends to the `Vec<CXCursor>` that `list` points to.
fn push(list: CXClientData, cursor: CXCursor) {
    // SAFETY: both visitors are given a pointer to a vector that outlives the visit.
    unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(cursor);
}

/// Defines methods that ask something of a cursor.
macro_rules! questions {
    ($($method:ident => $function:ident,)*) => {
        $(pub fn $method(self) -> bool {
            call!($function(self.raw)) != 0
        })*
    };
}

impl<'tree> Cursor<'tree> {
    pub(super) fn new(raw: CXCursor) -> Self {
        Self { raw, tree: PhantomData }
    }

    fn unless_null(raw: CXCursor) -> Option<Self> {
        (call!(clang_isInvalid(raw.kind)) == 0).then(|| Self::new(raw))
    }

    questions! {
        is_const_method => clang_CXXMethod_isConst,
        is_static_method => clang_CXXMethod_isStatic,
        is_defaulted => clang_CXXMethod_isDefaulted,
        is_virtual => clang_CXXMethod_isVirtual,
        is_pure_virtual => clang_CXXMethod_isPureVirtual,
        is_abstract => clang_CXXRecord_isAbstract,
        is_default_constructor => clang_CXXConstructor_isDefaultConstructor,
        is_copy_constructor => clang_CXXConstructor_isCopyConstructor,
        is_move_constructor => clang_CXXConstructor_isMoveConstructor,
        is_inline_namespace => clang_Cursor_isInlineNamespace,
        is_scoped => clang_EnumDecl_isScoped,
    }

    /// A declaration that is not a member of a class counts as public.
    pub fn is_public(self) -> bool {
        ![CX_CXXProtected, CX_CXXPrivate].contains(&call!(clang_getCXXAccessSpecifier(self.raw)))
    }

    pub fn is_private(self) -> bool {
        call!(clang_getCXXAccessSpecifier(self.raw)) == CX_CXXPrivate
    }

    pub fn is_deleted(self) -> bool {
        call!(clang_getCursorAvailability(self.raw)) == CXAvailability_NotAvailable
    }

    /// The template, or the member of one, of which this is an instance.
    pub fn pattern(self) -> Option<Self> {
        Self::unless_null(call!(clang_getSpecializedCursorTemplate(self.raw)))
    }

    pub fn overridden(self) -> Vec<Self> {
        let (mut start, mut count) = (null_mut(), 0);
        call!(clang_getOverriddenCursors(self.raw, &mut start, &mut count));
        // SAFETY: libclang has put so many cursors there, which last until they are disposed of.
        let all =
            Vec::from_iter((0..count as usize).map(|at| Self::new(unsafe { *start.add(at) })));
        if !start.is_null() {
            call!(clang_disposeOverriddenCursors(start));
        }
        all
    }

    /// The declarations that a name may stand for, or else the cursor itself.
    pub fn overloads(self) -> Vec<Self> {
        match call!(clang_getNumOverloadedDecls(self.raw)) {
            0 => vec![self],
            count => (0..count)
                .map(|at| Self::new(call!(clang_getOverloadedDecl(self.raw, at))))
                .collect(),
        }
    }

    pub fn kind(self) -> CXCursorKind {
        self.raw.kind
    }

    /// A number that is the same for all declarations of one entity.
    pub fn identity(self) -> usize {
        call!(clang_getCanonicalCursor(self.raw)).data[0] as usize
    }

    pub fn name(self) -> String {
        string(call!(clang_getCursorSpelling(self.raw)))
    }

    pub fn symbol(self) -> String {
        string(call!(clang_Cursor_getMangling(self.raw)))
    }

    pub fn ty(self) -> ClangType<'tree> {
        ClangType::new(call!(clang_getCursorType(self.raw)))
    }

    pub fn span(self) -> Span {
        let range = call!(clang_getCursorExtent(self.raw));
        let start = offset(call!(clang_getRangeStart(range)));
        Span { start, end: offset(call!(clang_getRangeEnd(range))).max(start) }
    }

    /// Where a declaration has its name.
    pub fn offset(self) -> u32 {
        offset(call!(clang_getCursorLocation(self.raw)))
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn visit(
            cursor: CXCursor,
            _: CXCursor,
            list: CXClientData,
        ) -> CXChildVisitResult {
            push(list, cursor);
            CXChildVisit_Continue
        }
        let mut list = Vec::<CXCursor>::new();
        call!(clang_visitChildren(self.raw, visit, (&raw mut list).cast()));
        list.into_iter().map(Self::new).collect()
    }

    pub fn is_expression(self) -> bool {
        call!(clang_isExpression(self.raw.kind)) != 0
    }

    pub fn is_statement(self) -> bool {
        call!(clang_isStatement(self.raw.kind)) != 0
    }

    pub fn referenced(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorReferenced(self.raw)))
    }

    pub fn definition(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorDefinition(self.raw)))
    }

    pub fn parent(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorSemanticParent(self.raw)))
    }

    /// The scopes that it belongs to, from the innermost outward.
    pub fn scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |scope| scope.parent())
    }

    /// The declaration that this one is written in, which for a friend is not its `parent`.
    pub fn lexical_parent(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorLexicalParent(self.raw)))
    }

    pub fn initialiser(self) -> Option<Self> {
        Self::unless_null(call!(clang_Cursor_getVarDeclInitializer(self.raw)))
    }

    pub fn is_definition(self) -> bool {
        call!(clang_isCursorDefinition(self.raw)) != 0
    }

    pub fn is_inline(self) -> bool {
        call!(clang_Cursor_isFunctionInlined(self.raw)) != 0
    }

    pub fn linkage(self) -> CXLinkageKind {
        call!(clang_getCursorLinkage(self.raw))
    }

    pub fn storage(self) -> CX_StorageClass {
        call!(clang_Cursor_getStorageClass(self.raw))
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = call!(clang_Cursor_getNumArguments(self.raw)).max(0) as u32;
        (0..count)
            .map(|number| Self::new(call!(clang_Cursor_getArgument(self.raw, number))))
            .collect()
    }

    pub fn bit_offset(self) -> u64 {
        call!(clang_Cursor_getOffsetOfField(self.raw)).max(0) as u64
    }

    pub fn bit_width(self) -> Option<u32> {
        call!(clang_getFieldDeclBitWidth(self.raw)).try_into().ok()
    }

    pub fn aliased_type(self) -> ClangType<'tree> {
        ClangType::new(call!(clang_getTypedefDeclUnderlyingType(self.raw)))
    }

    pub fn enum_type(self) -> ClangType<'tree> {
        ClangType::new(call!(clang_getEnumDeclIntegerType(self.raw)))
    }

    pub fn enum_value(self, signed: bool) -> i128 {
        if signed {
            call!(clang_getEnumConstantDeclValue(self.raw)).into()
        } else {
            call!(clang_getEnumConstantDeclUnsignedValue(self.raw)).into()
        }
    }

    /// The value that clang can fold the expression to, ignoring any side effects.
    pub fn evaluate(self) -> Option<Constant> {
        let result = call!(clang_Cursor_Evaluate(self.raw));
        if result.is_null() {
            return None;
        }
        let kind = call!(clang_EvalResult_getKind(result));
        let constant = if kind == CXEval_Float {
            Some(Constant::Float(call!(clang_EvalResult_getAsDouble(result))))
        } else if kind != CXEval_Int {
            None
        } else if call!(clang_EvalResult_isUnsignedInt(result)) != 0 {
            Some(Constant::Int(call!(clang_EvalResult_getAsUnsigned(result)).into()))
        } else {
            Some(Constant::Int(call!(clang_EvalResult_getAsLongLong(result)).into()))
        };
        call!(clang_EvalResult_dispose(result));
        constant
    }
}
