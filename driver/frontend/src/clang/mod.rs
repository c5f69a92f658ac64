//! A safe, minimal view of libclang. This file loads the library and parses a text.
//!
//! The safety argument for every call in this module and its children is the same. A `Cursor` or a
//! `ClangType` borrows the `TranslationUnit` that it came from, so that is alive. And none of the
//! three can leave the thread on which `Library::parse` made the library current.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};

use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Arc, Once, OnceLock};

use clang_sys::*;

/// Calls libclang with values that the module's argument covers.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: see the module's comment.
        unsafe { $function($($argument),*) }
    };
}

mod cursor;

pub use cursor::{ClangType, Constant, Cursor};

/// Preprocessed text no longer says which parts are system headers, and clang accepts some things
/// only in those. So this line comes before the text, and marks all of it as a system header.
pub const AS_SYSTEM_HEADER: &[u8] = b"# 1 \"unit.c\" 3\n";

/// Holding one of these shows that a libclang has been chosen.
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

    /// Parses preprocessed text. The result is `None` if libclang could not even report errors, and
    /// an error if the library cannot be loaded.
    pub fn parse(
        &self,
        text: &[u8],
        language: &str,
        flags: &[String],
    ) -> Result<Option<TranslationUnit>, String> {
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
        let name = c"unit.c".as_ptr();
        let text = [AS_SYSTEM_HEADER, text].concat();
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
        let tree = TranslationUnit { index, unit };
        Ok((!unit.is_null()).then_some(tree))
    }
}

pub struct TranslationUnit {
    index: CXIndex,
    unit: CXTranslationUnit,
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        call!(clang_disposeTranslationUnit(self.unit));
        call!(clang_disposeIndex(self.index));
    }
}

impl TranslationUnit {
    pub fn declarations(&self) -> Vec<Cursor<'_>> {
        Cursor::new(call!(clang_getTranslationUnitCursor(self.unit))).children()
    }

    /// The errors, in the order in which clang found them.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let offset_of = |diagnostic| offset(call!(clang_getDiagnosticLocation(diagnostic)));
        let mut errors = Vec::new();
        for number in 0..call!(clang_getNumDiagnostics(self.unit)) {
            let diagnostic = call!(clang_getDiagnostic(self.unit, number));
            if call!(clang_getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error {
                // The notes belong to the diagnostic, and are disposed of with it.
                let notes = call!(clang_getChildDiagnostics(diagnostic));
                let note_offsets = (0..call!(clang_getNumDiagnosticsInSet(notes)))
                    .map(|note| offset_of(call!(clang_getDiagnosticInSet(notes, note))));
                errors.push(Diagnostic {
                    message: string(call!(clang_getDiagnosticSpelling(diagnostic))),
                    offset: offset_of(diagnostic),
                    note_offsets: note_offsets.collect(),
                });
            }
            call!(clang_disposeDiagnostic(diagnostic));
        }
        errors
    }
}

/// An error that clang has found.
pub struct Diagnostic {
    pub message: String,
    pub offset: u32,
    /// Where its notes point, such as to the code that instantiated a template.
    note_offsets: Vec<u32>,
}

impl Diagnostic {
    /// Its own offset, and then those of its notes.
    pub fn offsets(&self) -> impl DoubleEndedIterator<Item = u32> {
        std::iter::once(self.offset).chain(self.note_offsets.iter().copied())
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

/// The offset of a location in the text that was given to `Library::parse`.
fn offset(location: CXSourceLocation) -> u32 {
    let mut offset = 0;
    call!(clang_getExpansionLocation(location, null_mut(), null_mut(), null_mut(), &mut offset));
    offset.saturating_sub(AS_SYSTEM_HEADER.len() as u32)
}
