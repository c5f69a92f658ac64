//! A safe, minimal view of libclang.
//!
//! The safety argument for every call here is the same: a `Cursor` or `Type` borrows the `Tree`
//! that it came from, so its translation unit is alive; and none of the three can leave the
//! thread on which `Library::parse` made the library current.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Arc, Once, OnceLock};

use clang_sys::*;
use evocov_model::syntax::Span;

/// Calls libclang with values that the module's argument covers.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: see the module's comment.
        unsafe { $function($($argument),*) }
    };
}

/// Preprocessed text no longer says which parts are system headers, and clang accepts some things
/// only in those. So this line comes before the text, and makes one of all of it.
pub const AS_SYSTEM_HEADER: &[u8] = b"# 1 \"unit.c\" 3\n";

pub struct Library(());

impl Library {
    /// A process has one libclang: the first one chosen. It is loaded when there is text to parse.
    pub fn choose(path: &Path) -> Self {
        static CHOICE: Once = Once::new();
        // SAFETY: this runs once, and `Frontend::new` requires that no other thread runs yet.
        CHOICE.call_once(|| unsafe {
            std::env::set_var("LIBCLANG_PATH", path);
            // It would otherwise parse on a thread of its own, whose stack deep nesting overflows.
            std::env::set_var("LIBCLANG_NOTHREADS", "1");
        });
        Self(())
    }

    /// Parses preprocessed text. `None` if libclang could not even report errors.
    pub fn parse(
        &self,
        text: &[u8],
        language: &str,
        flags: &[String],
    ) -> Result<Option<Tree>, String> {
        static LOADED: OnceLock<Result<Arc<SharedLibrary>, String>> = OnceLock::new();
        set_library(Some(LOADED.get_or_init(|| load_manually().map(Arc::new)).clone()?));
        let fixed = [
            language,
            "-ferror-limit=0",
            "-undef",
            "-nostdinc",
            "-Wno-everything",
            "-fbracket-depth=1024",
        ];
        let words = fixed.into_iter().chain(flags.iter().map(String::as_str));
        let words: Vec<CString> = words.filter_map(|word| CString::new(word).ok()).collect();
        let arguments: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        let (name, text) = (c"unit.c".as_ptr(), [AS_SYSTEM_HEADER, text].concat());
        let mut file = CXUnsavedFile {
            Filename: name,
            Contents: text.as_ptr().cast(),
            Length: text.len() as _,
        };
        let index = call!(clang_createIndex(0, 0));
        let count = arguments.len() as i32;
        // libclang copies the text and the arguments before it returns.
        let unit = call!(clang_parseTranslationUnit(
            index,
            name,
            arguments.as_ptr(),
            count,
            &mut file,
            1,
            0
        ));
        let tree = Tree { index, unit };
        Ok((!unit.is_null()).then_some(tree))
    }
}

pub struct Tree {
    index: CXIndex,
    unit: CXTranslationUnit,
}

impl Drop for Tree {
    fn drop(&mut self) {
        call!(clang_disposeTranslationUnit(self.unit));
        call!(clang_disposeIndex(self.index));
    }
}

impl Tree {
    pub fn declarations(&self) -> Vec<Cursor<'_>> {
        Cursor::new(call!(clang_getTranslationUnitCursor(self.unit))).children()
    }

    /// Each error's message, with its offset and those of its notes.
    pub fn errors(&self) -> Vec<(String, Vec<u32>)> {
        let error = |number| {
            let diagnostic = call!(clang_getDiagnostic(self.unit, number));
            let is_error = call!(clang_getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error;
            // The notes belong to the diagnostic, and go with it.
            let notes = call!(clang_getChildDiagnostics(diagnostic));
            let notes = (0..call!(clang_getNumDiagnosticsInSet(notes)))
                .map(|it| call!(clang_getDiagnosticInSet(notes, it)));
            let offsets = [diagnostic]
                .into_iter()
                .chain(notes)
                .map(|it| offset(call!(clang_getDiagnosticLocation(it))))
                .collect();
            let message = string(call!(clang_getDiagnosticSpelling(diagnostic)));
            call!(clang_disposeDiagnostic(diagnostic));
            is_error.then_some((message, offsets))
        };
        (0..call!(clang_getNumDiagnostics(self.unit))).filter_map(error).collect()
    }

    /// The offset and message of the first error.
    pub fn first_error(&self) -> Option<(u32, String)> {
        self.errors().into_iter().next().map(|(message, offsets)| (offsets[0], message))
    }
}

fn string(raw: CXString) -> String {
    let pointer = call!(clang_getCString(raw));
    let text = if pointer.is_null() {
        String::new()
    } else {
        // SAFETY: libclang's strings are terminated, and live until they are disposed of.
        unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
    };
    call!(clang_disposeString(raw));
    text
}

fn offset(location: CXSourceLocation) -> u32 {
    let mut offset = 0;
    call!(clang_getExpansionLocation(location, null_mut(), null_mut(), null_mut(), &mut offset));
    offset.saturating_sub(AS_SYSTEM_HEADER.len() as u32)
}

/// Appends to the `Vec<CXCursor>` that `list` points to.
fn push(list: CXClientData, cursor: CXCursor) {
    // SAFETY: both visitors are given a pointer to a vector that outlives the visit.
    unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(cursor);
}

#[derive(Clone, Copy)]
pub struct Cursor<'tree>(CXCursor, PhantomData<&'tree Tree>);

pub enum Constant {
    Int(i128),
    Float(f64),
}

/// Defines methods that ask something of a cursor.
macro_rules! questions {
    ($($method:ident => $function:ident,)*) => {
        $(pub fn $method(self) -> bool {
            call!($function(self.0)) != 0
        })*
    };
}

impl<'tree> Cursor<'tree> {
    fn new(raw: CXCursor) -> Self {
        Self(raw, PhantomData)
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
        is_scoped => clang_EnumDecl_isScoped,
    }

    /// What is no member counts as public.
    pub fn is_public(self) -> bool {
        ![CX_CXXProtected, CX_CXXPrivate].contains(&call!(clang_getCXXAccessSpecifier(self.0)))
    }

    pub fn is_deleted(self) -> bool {
        call!(clang_getCursorAvailability(self.0)) == CXAvailability_NotAvailable
    }

    /// What an instance of a template, or a member of one, was made from.
    pub fn pattern(self) -> Option<Self> {
        Self::unless_null(call!(clang_getSpecializedCursorTemplate(self.0)))
    }

    pub fn overridden(self) -> Vec<Self> {
        let (mut start, mut count) = (null_mut(), 0);
        call!(clang_getOverriddenCursors(self.0, &mut start, &mut count));
        // SAFETY: libclang has put so many cursors there, which last until they are disposed of.
        let all =
            Vec::from_iter((0..count as usize).map(|at| Self::new(unsafe { *start.add(at) })));
        if !start.is_null() {
            call!(clang_disposeOverriddenCursors(start));
        }
        all
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    /// The same for all declarations of one entity.
    pub fn identity(self) -> usize {
        call!(clang_getCanonicalCursor(self.0)).data[0] as usize
    }

    pub fn name(self) -> String {
        string(call!(clang_getCursorSpelling(self.0)))
    }

    pub fn symbol(self) -> String {
        string(call!(clang_Cursor_getMangling(self.0)))
    }

    pub fn ty(self) -> Type<'tree> {
        Type::new(call!(clang_getCursorType(self.0)))
    }

    pub fn span(self) -> Span {
        let range = call!(clang_getCursorExtent(self.0));
        let start = offset(call!(clang_getRangeStart(range)));
        Span { start, end: offset(call!(clang_getRangeEnd(range))).max(start) }
    }

    /// Where a declaration has its name.
    pub fn offset(self) -> u32 {
        offset(call!(clang_getCursorLocation(self.0)))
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
        call!(clang_visitChildren(self.0, visit, (&raw mut list).cast()));
        list.into_iter().map(Self::new).collect()
    }

    pub fn is_expression(self) -> bool {
        call!(clang_isExpression(self.0.kind)) != 0
    }

    pub fn is_statement(self) -> bool {
        call!(clang_isStatement(self.0.kind)) != 0
    }

    pub fn referenced(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorReferenced(self.0)))
    }

    pub fn definition(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorDefinition(self.0)))
    }

    pub fn parent(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorSemanticParent(self.0)))
    }

    /// What it is written in.
    pub fn lexical_parent(self) -> Option<Self> {
        Self::unless_null(call!(clang_getCursorLexicalParent(self.0)))
    }

    pub fn initialiser(self) -> Option<Self> {
        Self::unless_null(call!(clang_Cursor_getVarDeclInitializer(self.0)))
    }

    pub fn is_definition(self) -> bool {
        call!(clang_isCursorDefinition(self.0)) != 0
    }

    pub fn is_inline(self) -> bool {
        call!(clang_Cursor_isFunctionInlined(self.0)) != 0
    }

    pub fn linkage(self) -> CXLinkageKind {
        call!(clang_getCursorLinkage(self.0))
    }

    pub fn storage(self) -> CX_StorageClass {
        call!(clang_Cursor_getStorageClass(self.0))
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = call!(clang_Cursor_getNumArguments(self.0)).max(0) as u32;
        (0..count)
            .map(|number| Self::new(call!(clang_Cursor_getArgument(self.0, number))))
            .collect()
    }

    pub fn bit_offset(self) -> u64 {
        call!(clang_Cursor_getOffsetOfField(self.0)).max(0) as u64
    }

    pub fn bit_width(self) -> Option<u32> {
        call!(clang_getFieldDeclBitWidth(self.0)).try_into().ok()
    }

    pub fn aliased_type(self) -> Type<'tree> {
        Type::new(call!(clang_getTypedefDeclUnderlyingType(self.0)))
    }

    pub fn enum_type(self) -> Type<'tree> {
        Type::new(call!(clang_getEnumDeclIntegerType(self.0)))
    }

    pub fn enum_value(self, signed: bool) -> i128 {
        if signed {
            call!(clang_getEnumConstantDeclValue(self.0)).into()
        } else {
            call!(clang_getEnumConstantDeclUnsignedValue(self.0)).into()
        }
    }

    /// The value that clang can fold the expression to, ignoring any side effects.
    pub fn evaluate(self) -> Option<Constant> {
        let result = call!(clang_Cursor_Evaluate(self.0));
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

#[derive(Clone, Copy)]
pub struct Type<'tree>(CXType, PhantomData<&'tree Tree>);

/// Defines methods that map a type to another.
macro_rules! related_types {
    ($($method:ident => $function:ident,)*) => {
        $(pub fn $method(self) -> Self {
            Self::new(call!($function(self.0)))
        })*
    };
}

impl<'tree> Type<'tree> {
    fn new(raw: CXType) -> Self {
        Self(raw, PhantomData)
    }

    related_types! {
        canonical => clang_getCanonicalType,
        pointee => clang_getPointeeType,
        element => clang_getElementType,
        named => clang_Type_getNamedType,
        atomic_value => clang_Type_getValueType,
        result => clang_getResultType,
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    /// Distinguishes types, qualifiers and typedefs included.
    pub fn identity(self) -> usize {
        self.0.data[0] as usize
    }

    pub fn spelling(self) -> String {
        string(call!(clang_getTypeSpelling(self.0)))
    }

    /// 0 for an incomplete type.
    pub fn size(self) -> u64 {
        call!(clang_Type_getSizeOf(self.0)).max(0) as u64
    }

    /// Negative for an incomplete type.
    pub fn alignment(self) -> i64 {
        call!(clang_Type_getAlignOf(self.0))
    }

    pub fn array_len(self) -> Option<u64> {
        call!(clang_getArraySize(self.0)).try_into().ok()
    }

    pub fn is_const(self) -> bool {
        call!(clang_isConstQualifiedType(self.0)) != 0
    }

    pub fn is_volatile(self) -> bool {
        call!(clang_isVolatileQualifiedType(self.0)) != 0
    }

    pub fn has_default_convention(self) -> bool {
        call!(clang_getFunctionTypeCallingConv(self.0)) == CXCallingConv_C
    }

    pub fn is_variadic(self) -> bool {
        call!(clang_isFunctionTypeVariadic(self.0)) != 0
    }

    pub fn declaration(self) -> Cursor<'tree> {
        Cursor::new(call!(clang_getTypeDeclaration(self.0)))
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = call!(clang_getNumArgTypes(self.0)).max(0) as u32;
        (0..count).map(|number| Self::new(call!(clang_getArgType(self.0, number)))).collect()
    }

    /// One that is a number is an invalid type.
    pub fn template_arguments(self) -> Vec<Self> {
        let count = call!(clang_Type_getNumTemplateArguments(self.0)).max(0) as u32;
        (0..count)
            .map(|number| Self::new(call!(clang_Type_getTemplateArgumentAsType(self.0, number))))
            .collect()
    }

    pub fn fields(self) -> Vec<Cursor<'tree>> {
        extern "C" fn visit(cursor: CXCursor, list: CXClientData) -> CXVisitorResult {
            push(list, cursor);
            CXVisit_Continue
        }
        let mut list = Vec::<CXCursor>::new();
        call!(clang_Type_visitFields(self.0, visit, (&raw mut list).cast()));
        list.into_iter().map(Cursor::new).collect()
    }
}
