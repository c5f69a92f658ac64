//! Lowers a unit of C++ into a model that the later stages can treat as they do C.
//!
//! Each way to call the unit becomes a *member* with a signature in C. An object is a *handle*,
//! which is a pointer that only an earlier call can give. A standard value, such as a string or a
//! vector, is passed and observed as an *image* of plain data.

mod classes;
mod entities;
mod exactness;
mod exposure;
mod expressions;
mod fakes;
mod guesses;
mod instances;
mod kinds;
mod lifetimes;
mod lists;
mod members;
mod names;
mod ownership;
mod parts;
mod records;
mod scripts;
mod shapes;
mod standard;
mod statements;
mod streams;
mod stubs;
mod uses;

use std::collections::{HashMap, HashSet};

use clang_sys::*;
use evocov_model::cxx::Cxx;
use evocov_model::syntax::{Expr, ExprKind, Span, Stmt};
use evocov_model::types::TypeId;

use super::Lowerer;
use super::exposure::Inventories;
use super::language::LanguageLowering;
use crate::clang::{ClangType, Cursor, TranslationUnit};

pub use instances::instantiate;
use kinds::is_record;
pub use kinds::{FUNCTIONS, RECORDS, TEMPLATES, is_in_template};
pub use names::{is_lambda, qualified_name};

/// A test's variable is named after a class, and must be none of these.
const KEYWORDS: &str = "auto case catch class const default delete export friend namespace new operator register return \
    signed static std struct switch template testing this throw try union virtual void";

/// All maps with `usize` keys go by the identity of a declaration.
#[derive(Default)]
pub struct CxxState<'a> {
    /// The project's functions, in the order of their first declarations.
    entities: Vec<FunctionEntity<'a>>,
    entity_numbers: HashMap<usize, usize>,
    /// The declarations of the project's variables.
    variables: Vec<Cursor<'a>>,
    variable_names: HashMap<usize, String>,
    /// The instances of templates that have been found.
    known_instances: HashSet<usize>,
    /// Those of them whose bodies have not been searched for further instances yet.
    pending_instances: Vec<Cursor<'a>>,
    /// The answers of `is_plain` for records.
    is_plain: HashMap<usize, bool>,
    /// These are in the order of the model's classes.
    classes: Vec<ClassOrigin<'a>>,
    /// The types that have been made for images, by their names.
    images: HashMap<String, TypeId>,
    /// The classes whose `parts` are being worked out.
    open_objects: Vec<usize>,
    /// The instances of function templates that tests call by these names, with their template arguments.
    instance_names: HashMap<usize, String>,
    /// The classes of which the unit deletes objects, or hands them to a smart pointer.
    deleted: HashSet<usize>,
    /// The types that its handlers catch.
    caught: Vec<ClangType<'a>>,
    /// The fakes of functions, by the parameter's name and type.
    function_fakes: HashMap<(String, String), usize>,
    enclosing: EnclosingFunction,
}

/// A function or a function template of the project.
struct FunctionEntity<'a> {
    cursor: Cursor<'a>,
    name: String,
    is_overloaded: bool,
    /// For a template, or a member of one, these are the instances that the project makes.
    instances: Option<Vec<Cursor<'a>>>,
    /// The entities that a virtual call to it may run.
    overriders: Vec<usize>,
}

struct ClassOrigin<'a> {
    /// The opaque record that stands for the class in the model.
    record: TypeId,
    /// This is `None` for a class that evocov has added, such as a fake.
    ty: Option<ClangType<'a>>,
}

/// The function whose body is being lowered, after which its lambdas are named.
#[derive(Default)]
struct EnclosingFunction {
    name: String,
    lambdas: u32,
}

/// Whether a test gives a value to the code, or observes one that comes from it.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    In,
    Out,
}

pub(super) struct CxxLowering;

impl LanguageLowering for CxxLowering {
    fn declarations<'a>(&self, lowerer: &mut Lowerer<'a>, tree: &'a TranslationUnit) {
        let mut variables = Vec::new();
        let is_own = |cursor: &Cursor| (cursor.offset() as usize) < lowerer.source.text.len();
        let (own, uses): (Vec<_>, Vec<_>) = tree.declarations().into_iter().partition(is_own);
        for cursor in own {
            lowerer.collect(cursor, &mut variables);
        }
        lowerer.code.identifiers.extend(KEYWORDS.split_whitespace().map(str::to_owned));
        lowerer.name_entities();
        lowerer.find_overriders();
        for cursor in &variables {
            lowerer.variable(*cursor);
        }
        lowerer.cxx.variables = variables;
        lowerer.refer_to_named_members(uses);
        lowerer.code.cxx.instances = lowerer.options.instances.to_vec();
        lowerer.find_instances();
        for number in 0..lowerer.cxx.entities.len() {
            lowerer.entity(number);
        }
        lowerer.complete_classes();
        lowerer.add_new_and_delete();
    }

    fn note_uses<'a>(&self, lowerer: &mut Lowerer<'a>, cursor: Cursor<'a>) {
        lowerer.refer_to_all(cursor);
    }

    fn expose(&self, lowerer: &mut Lowerer, inventories: &Inventories) {
        lowerer.expose_members(inventories);
    }

    fn ty<'a>(&self, lowerer: &mut Lowerer<'a>, ty: ClangType<'a>) -> Option<TypeId> {
        lowerer.cxx_type(ty)
    }

    fn statement<'a>(
        &self,
        lowerer: &mut Lowerer<'a>,
        cursor: Cursor<'a>,
        children: &[Cursor<'a>],
    ) -> Option<Stmt> {
        lowerer.cxx_statement(cursor, children)
    }

    /// For the flow of control, a `throw` is a `return`.
    fn expression_statement(&self, lowerer: &Lowerer, cursor: Cursor, expr: Expr) -> Stmt {
        let effect = Stmt::Expr(expr);
        if lowerer.starts_with(cursor, b"throw") {
            Stmt::Block(vec![effect, Stmt::Return(None)])
        } else {
            effect
        }
    }

    fn expression<'a>(
        &self,
        lowerer: &mut Lowerer<'a>,
        cursor: Cursor<'a>,
        operands: &[Cursor<'a>],
    ) -> Option<ExprKind> {
        lowerer.cxx_expression(cursor, operands)
    }

    /// A test against zero tells the search more than a conversion to `bool` would.
    fn drops_cast(&self, lowerer: &Lowerer, cursor: Cursor, cast: &Expr) -> bool {
        expressions::is_implicit_test(&lowerer.code.types, cast)
            && !self.is_converted_object(cursor)
    }

    fn is_converted_object(&self, mut operand: Cursor) -> bool {
        while operand.kind() == CXCursor_UnexposedExpr
            && let [inner] = operand.children()[..]
        {
            operand = inner;
        }
        operand.kind() == CXCursor_CallExpr
            && operand
                .referenced()
                .is_some_and(|callee| callee.kind() == CXCursor_ConversionFunction)
    }

    fn has_defaults(&self, record: Cursor) -> bool {
        records::has_defaults(record)
    }

    fn tag_spelling(&self, lowerer: &Lowerer, declaration: Cursor) -> String {
        let name = declaration.name();
        // A function of the C library may have the same name as a struct, as `stat` has.
        if lowerer.is_system(declaration)
            && declaration.kind() == CXCursor_StructDecl
            && declaration.ty().spelling() == name
        {
            return format!("struct {name}");
        }
        names::spelling(declaration.ty())
    }

    fn enumerator_name(&self, constant: Cursor) -> String {
        names::qualified_name(constant)
    }
}

impl Lowerer<'_> {
    /// The part of the model that only C++ has.
    fn model(&mut self) -> &mut Cxx {
        &mut self.code.cxx
    }

    /// Whether `word` is the first token of the cursor's text.
    fn starts_with(&self, cursor: Cursor, word: &[u8]) -> bool {
        /// This many bytes hold more than any word that is asked for.
        const ENOUGH: u32 = 16;
        let start = cursor.span().start;
        let end = self.source.line_span(start).end.min(start + ENOUGH);
        self.source.tokens(Span { start, end }).first().is_some_and(|token| token.text == word)
    }

    /// Finds the instances of templates that the unit's ordinary functions lead to.
    fn find_instances(&mut self) {
        for number in 0..self.cxx.entities.len() {
            let entity = &self.cxx.entities[number];
            if entity.instances.is_none()
                && let Some(definition) = entity.cursor.definition()
            {
                self.refer_to_all(definition);
            }
        }
        while let Some(instance) = self.cxx.pending_instances.pop() {
            self.refer_to_all(instance.definition().unwrap_or(instance));
        }
    }
}
