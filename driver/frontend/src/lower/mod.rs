//! Lowers libclang's syntax tree to the model, which owns its data and knows nothing of libclang.
//!
//! This is a worklist algorithm: lowering a body finds the functions and variables that it uses,
//! and those are lowered in turn. So the model has only the few declarations of the system's
//! headers that matter.
#![allow(non_upper_case_globals)] // libclang's constants, used as patterns

mod borrowed;
mod builtins;
mod c;
mod cxx;
mod exposure;
mod expression;
mod functions;
mod globals;
mod hidden;
mod inventory;
mod language;
mod specifiers;
mod statement;
mod tables;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use clang_sys::*;
use evocov_model::Result;
use evocov_model::code::{Code, ERRNO, FAKE_LIBC, NameKind};
use evocov_model::language::Language;
use evocov_model::syntax::{Expr, Span, Stmt, Variable, VariableBinding};
use evocov_model::types::{RecordId, Types};
use evocov_model::unseen::Unseen;

use crate::clang::{Cursor, TranslationUnit};
use crate::limits;
use crate::preprocessed::Preprocessed;
use crate::unread::UnreadBody;
use language::LanguageLowering;

pub use cxx::{instantiate, is_lambda};
pub use exposure::PublicFile;
pub use inventory::Inventory;

#[derive(Clone, Copy)]
pub struct LoweringOptions<'a> {
    pub language: Language,
    /// Tests may set private fields.
    pub sets_private_state: bool,
    /// The inline definitions that count as external ones.
    pub inlines: &'a BTreeSet<String>,
    /// The bodies that were emptied before the text was parsed.
    pub unread: &'a [UnreadBody],
    pub public_file: &'a PublicFile,
    /// The instances of templates that the text after the source makes.
    pub instances: &'a [String],
}

pub struct Lowered {
    pub code: Code,
    /// The bodies of the functions from system headers that the unit's object file has.
    pub untested: Vec<Stmt>,
    pub starts: Vec<StatementStart>,
    /// The span of the word `inline`, for each function that is used and has only an inline
    /// definition.
    pub inline_keywords: BTreeMap<String, Span>,
    /// The functions with unread bodies that the unit's object file has.
    pub unread_functions: Vec<Unseen>,
    /// For each of its templates that nothing instantiates, the instances that are worth a try.
    pub guessed_instances: Vec<Vec<String>>,
}

/// Where a statement starts that is neither a block nor a label. A query may put a point there.
#[derive(Clone, Copy)]
pub struct StatementStart {
    pub offset: u32,
    pub is_declaration: bool,
}

/// The state of lowering one unit. The fields that `Lowered` has too are explained there.
struct Lowerer<'a> {
    source: &'a Preprocessed,
    options: LoweringOptions<'a>,
    language: &'static dyn LanguageLowering,
    code: Code,
    interned: types::InternedTypes,
    /// The declaration of each record that the code has, as opposed to those that evocov makes up.
    record_origins: HashMap<RecordId, Cursor<'a>>,
    /// Every file-scope declaration of each function and variable.
    declarations: BTreeMap<String, Vec<Cursor<'a>>>,
    /// The worklist: what is used and has not been lowered yet.
    pending: Vec<Cursor<'a>>,
    body: BodyState,
    /// Where the code first nests past the limit.
    too_deep_at: Option<u32>,
    untested: Vec<Stmt>,
    starts: Vec<StatementStart>,
    inline_keywords: BTreeMap<String, Span>,
    unread_functions: Vec<Unseen>,
    cxx: cxx::CxxState<'a>,
}

/// The state of lowering one function's body.
#[derive(Default)]
struct BodyState {
    /// Its parameters and locals, by the identity of their declarations.
    variables: HashMap<usize, Variable>,
    /// The number that the next local gets.
    locals: u32,
    keeps_state: bool,
    statics: BTreeMap<u32, Option<Expr>>,
    has_hidden_code: bool,
    bindings: BTreeMap<Variable, VariableBinding>,
    /// How deeply the current node is nested.
    depth: u32,
}

pub fn unit(
    tree: &TranslationUnit,
    source: &Preprocessed,
    options: LoweringOptions,
) -> Result<Lowered> {
    let language: &dyn LanguageLowering = match options.language {
        Language::C => &c::CLowering,
        Language::Cxx => &cxx::CxxLowering,
    };
    let mut lowerer = Lowerer {
        source,
        options,
        language,
        code: Code {
            abi: source.abi.clone(),
            types: Types { pointer_size: (source.abi.pointer_bits / 8).into(), ..Types::default() },
            macros: source.macros.clone(),
            own_macros: source.own_macros.clone(),
            line_files: source.line_files.clone(),
            ..Code::new(options.language)
        },
        interned: types::InternedTypes::default(),
        record_origins: HashMap::new(),
        declarations: BTreeMap::new(),
        pending: Vec::new(),
        body: BodyState::default(),
        too_deep_at: None,
        untested: Vec::new(),
        starts: Vec::new(),
        inline_keywords: BTreeMap::new(),
        unread_functions: Vec::new(),
        cxx: cxx::CxxState::default(),
    };
    language.declarations(&mut lowerer, tree);
    // The state of the modelled C library is an input like any other variable.
    lowerer.uses_name(FAKE_LIBC);
    if source.macros.contains("errno") {
        lowerer.uses_name(ERRNO);
    }
    lowerer.lower_pending();
    lowerer.borrow_functions();
    if let Some(offset) = lowerer.too_deep_at {
        return Err(limits::too_deep(source.location(offset)));
    }
    language.finish(&mut lowerer);
    lowerer.expose(tree);
    let guessed_instances = lowerer.guessed_instances();
    let Lowerer { mut code, untested, starts, inline_keywords, unread_functions, .. } = lowerer;
    code.functions.sort_by_key(|function| function.body_span.start);
    Ok(Lowered { code, untested, starts, inline_keywords, unread_functions, guessed_instances })
}

impl<'a> Lowerer<'a> {
    fn lower_pending(&mut self) {
        while let Some(cursor) = self.pending.pop() {
            match cursor.kind() {
                CXCursor_FunctionDecl => self.function(cursor),
                _ => self.global(cursor),
            }
        }
    }

    fn is_system(&self, cursor: Cursor) -> bool {
        // The instance of a template may be made by text that follows the source.
        let is_further = cursor.offset() as usize >= self.source.text.len();
        let own = if is_further { cursor.pattern().unwrap_or(cursor) } else { cursor };
        self.source.line(own.offset()).is_system
    }

    /// Records a name at file scope, which a test must not hide, and whether it is the project's
    /// own.
    fn note_name(&mut self, cursor: Cursor) {
        let name = cursor.name();
        let is_new = self.code.identifiers.insert(name.clone());
        if self.is_system(cursor) {
            self.code.own_names.remove(&name);
        } else if is_new {
            let kind = match cursor.kind() {
                CXCursor_FunctionDecl | CXCursor_FunctionTemplate => NameKind::Function,
                CXCursor_Namespace => NameKind::Namespace,
                _ => NameKind::Other,
            };
            self.code.own_names.insert(name, kind);
        }
    }

    /// Records that the object file refers to a function or a file-scope variable.
    fn uses(&mut self, cursor: Cursor<'a>) {
        if self.code.used.insert(cursor.name()) {
            self.pending.push(cursor);
        }
    }

    fn uses_name(&mut self, name: &str) {
        if let Some(cursor) = self.declarations.get(name).map(|all| all[0]) {
            self.uses(cursor);
        }
    }

    /// Records the uses within code that is not lowered.
    fn note_uses(&mut self, cursor: Cursor<'a>) {
        self.language.note_uses(self, cursor);
    }
}

fn is_file_scope(declaration: Cursor) -> bool {
    match declaration.kind() {
        CXCursor_FunctionDecl => true,
        CXCursor_VarDecl => declaration.linkage() != CXLinkage_NoLinkage,
        _ => false,
    }
}
