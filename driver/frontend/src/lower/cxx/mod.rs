//! Lowers a C++ unit: here, which functions and variables it has, and what they are called.

mod bodies;
mod classes;
mod fakes;
mod members;
mod shapes;

use std::collections::{BTreeMap, HashMap, HashSet};

use clang_sys::*;
use evocov_model::case::{is_identifier, is_name};
use evocov_model::code::{Global, SUBJECT_MAIN};
use evocov_model::cxx::Cxx;
use evocov_model::linkage::MANGLED;
use evocov_model::syntax::ExprKind;
use evocov_model::types::TypeId;

use super::Lowering;
use crate::clang::{Cursor, Tree, Type};
pub use classes::has_defaults;

const FUNCTIONS: [CXCursorKind; 6] = [
    CXCursor_FunctionDecl,
    CXCursor_CXXMethod,
    CXCursor_Constructor,
    CXCursor_Destructor,
    CXCursor_ConversionFunction,
    CXCursor_FunctionTemplate,
];
const RECORDS: [CXCursorKind; 3] = [CXCursor_StructDecl, CXCursor_ClassDecl, CXCursor_UnionDecl];
const TEMPLATES: [CXCursorKind; 3] = [
    CXCursor_ClassTemplate,
    CXCursor_ClassTemplatePartialSpecialization,
    CXCursor_FunctionTemplate,
];
/// A test's variable is named after a class, and must be none of these.
const KEYWORDS: &str = "auto case catch class const default delete export friend namespace new operator register return \
    signed static std struct switch template testing this throw try union virtual void";

#[derive(Default)]
pub struct State<'a> {
    sets_private_state: bool,
    /// The project's functions, in the order of their first declarations.
    entities: Vec<Entity<'a>>,
    by_identity: HashMap<usize, usize>,
    variables: HashMap<usize, String>,
    /// The instances of templates whose bodies have been looked through, and those that are yet to be.
    seen: HashSet<usize>,
    unseen: Vec<Cursor<'a>>,
    /// By the identity of a record's declaration.
    is_plain: HashMap<usize, bool>,
    /// For each class: its opaque record, and its type if the project has it.
    records: Vec<(TypeId, Option<Type<'a>>)>,
    images: HashMap<String, TypeId>,
    /// Of the function being lowered, with the lambdas that it has had.
    current: (String, u32),
}

struct Entity<'a> {
    cursor: Cursor<'a>,
    name: String,
    is_overloaded: bool,
    /// For a template, or a member of one: those that the project makes.
    instances: Option<Vec<Cursor<'a>>>,
    /// The entities that a virtual call to it may run.
    overriders: Vec<usize>,
}

impl State<'_> {
    pub fn new(sets_private_state: bool) -> Self {
        Self { sets_private_state, ..Self::default() }
    }
}

fn scopes(cursor: Cursor) -> impl Iterator<Item = Cursor> {
    std::iter::successors(cursor.parent(), |it| it.parent())
}

/// As a test would write it.
pub fn spelling(ty: Type) -> String {
    #[rustfmt::skip]
    const SHORTER: [(&str, &str); 15] = [
        (", 18446744073709551615>", ">"),
        ("(anonymous namespace)::", ""), ("__cxx11::", ""),
        ("<char, std::char_traits<char>, std::allocator<char>>", "<char>"), ("<char, std::char_traits<char>>", "<char>"),
        ("basic_string<char>", "string"), ("basic_string_view<char>", "string_view"),
        ("basic_ostream<char>", "ostream"), ("basic_istream<char>", "istream"),
        ("duration<long, std::ratio<1, 1000000000>>", "nanoseconds"), ("duration<long, std::ratio<1, 1000000>>", "microseconds"),
        ("duration<long, std::ratio<1, 1000>>", "milliseconds"), ("duration<long>", "seconds"),
        ("duration<long, std::ratio<60, 1>>", "minutes"), ("duration<long, std::ratio<3600, 1>>", "hours"),
    ];
    let whole = ty.canonical().spelling().replace("> >", ">>").replace("> >", ">>");
    SHORTER.iter().fold(whole, |text, (long, short)| text.replace(long, short))
}

/// A constructor of a template has the template's parameters in its name.
fn short_name(cursor: Cursor) -> String {
    let name = cursor.name();
    if name.starts_with("operator") {
        name
    } else {
        name.split('<').next().unwrap_or_default().to_owned()
    }
}

pub fn qualified_name(cursor: Cursor) -> String {
    let mut names = vec![short_name(cursor)];
    for scope in scopes(cursor) {
        match scope.kind() {
            kind if RECORDS.contains(&kind)
                && scope.pattern().is_some()
                && !scopes(scope).any(|it| TEMPLATES.contains(&it.kind())) =>
            {
                names.push(spelling(scope.ty()));
                break;
            }
            CXCursor_EnumDecl if !scope.is_scoped() => {}
            CXCursor_TranslationUnit | CXCursor_LinkageSpec | CXCursor_UnexposedDecl => {}
            _ => names.extend(Some(scope.name()).filter(|it| is_identifier(it))),
        }
    }
    names.reverse();
    names.join("::")
}

impl<'a> Lowering<'a> {
    pub(super) fn is_cxx(&self) -> bool {
        self.code.cxx.is_some()
    }

    fn model(&mut self) -> &mut Cxx {
        self.code.cxx.get_or_insert_default()
    }

    pub(super) fn cxx_unit(&mut self, tree: &'a Tree) {
        let mut variables = Vec::new();
        tree.declarations().into_iter().for_each(|cursor| self.collect(cursor, &mut variables));
        self.code.identifiers.extend(KEYWORDS.split_whitespace().map(str::to_owned));
        self.name_entities();
        variables.into_iter().for_each(|cursor| self.variable(cursor));
        let numbers = 0..self.cxx.entities.len();
        for number in numbers.clone() {
            let cursor = self.cxx.entities[number].cursor;
            cursor
                .definition()
                .filter(|_| self.cxx.entities[number].instances.is_none())
                .into_iter()
                .for_each(|it| self.cxx_mentions(it));
        }
        while let Some(instance) = self.cxx.unseen.pop() {
            self.cxx_mentions(instance.definition().unwrap_or(instance));
        }
        numbers.for_each(|number| self.entity(number));
        self.complete_classes();
    }

    fn collect(&mut self, cursor: Cursor<'a>, variables: &mut Vec<Cursor<'a>>) {
        let (kind, is_system) = (cursor.kind(), self.is_system(cursor));
        let is_linkage = [CXCursor_LinkageSpec, CXCursor_UnexposedDecl].contains(&kind);
        if !is_linkage
            && !scopes(cursor)
                .any(|it| RECORDS.contains(&it.kind()) || TEMPLATES.contains(&it.kind()))
        {
            if scopes(cursor)
                .any(|scope| scope.kind() == CXCursor_Namespace && is_identifier(&scope.name()))
            {
                self.code.identifiers.insert(cursor.name());
            } else {
                self.note_name(cursor);
            }
        }
        if FUNCTIONS.contains(&kind) && !is_system {
            if let std::collections::hash_map::Entry::Vacant(place) =
                self.cxx.by_identity.entry(cursor.identity())
            {
                place.insert(self.cxx.entities.len());
                // A friend belongs to its namespace, and may yet depend on the template that it stands in.
                let is_dependent = || {
                    cursor.ty().canonical().spelling().contains("type-parameter-")
                        || cursor.parameters().iter().any(|it| {
                            let ty = it.ty().canonical();
                            [ty, ty.pointee()].iter().any(|it| it.kind() == CXType_Unexposed)
                        })
                };
                let is_template = [cursor]
                    .into_iter()
                    .chain(scopes(cursor))
                    .any(|it| TEMPLATES.contains(&it.kind()))
                    || is_dependent();
                let (name, instances) = (qualified_name(cursor), is_template.then(Vec::new));
                self.cxx.entities.push(Entity {
                    cursor,
                    name,
                    is_overloaded: is_template,
                    instances,
                    overriders: Vec::new(),
                });
            }
        } else if kind == CXCursor_VarDecl && is_system {
            self.declarations.entry(cursor.name()).or_default().push(cursor);
        } else if kind == CXCursor_VarDecl {
            variables.push(cursor);
        } else if is_linkage
            || (kind == CXCursor_EnumDecl && !cursor.is_scoped() && !is_system)
            || (!is_system
                && !FUNCTIONS.contains(&kind)
                && (RECORDS.contains(&kind)
                    || TEMPLATES.contains(&kind)
                    || [CXCursor_Namespace, CXCursor_FriendDecl].contains(&kind)))
        {
            cursor.children().into_iter().for_each(|child| self.collect(child, variables));
        }
    }

    /// An overloaded function has its parameters in its name.
    fn name_entities(&mut self) {
        let mut counts = BTreeMap::<String, u32>::new();
        self.cxx.entities.iter().for_each(|it| *counts.entry(it.name.clone()).or_default() += 1);
        let mut taken = HashSet::new();
        for number in 0..self.cxx.entities.len() {
            let Entity { cursor, name, is_overloaded, .. } = &mut self.cxx.entities[number];
            if counts[name] > 1 {
                let parameters = cursor
                    .children()
                    .into_iter()
                    .filter(|it| it.kind() == CXCursor_ParmDecl)
                    .map(|it| it.ty().spelling());
                *name += &format!(
                    "({}){}",
                    Vec::from_iter(parameters).join(", "),
                    if cursor.is_const_method() { " const" } else { "" }
                );
                *is_overloaded = true;
            }
            let wish = name.clone();
            *name = evocov_model::free_name(&wish, " #", |it| taken.insert(it.clone()));
            let mut bases = cursor.overridden();
            while let Some(base) = bases.pop() {
                bases.extend(base.overridden());
                self.cxx
                    .by_identity
                    .get(&base.identity())
                    .copied()
                    .into_iter()
                    .for_each(|it| self.cxx.entities[it].overriders.push(number));
            }
        }
    }

    /// One that is plain, and that a test can name, is an input.
    fn variable(&mut self, cursor: Cursor<'a>) {
        let name = qualified_name(cursor);
        cursor.initialiser().into_iter().for_each(|it| self.cxx_mentions(it));
        if scopes(cursor).any(|it| TEMPLATES.contains(&it.kind())) || !is_name(&name) {
            return;
        }
        let (ty, is_member) =
            (self.ty(cursor.ty()), cursor.parent().is_some_and(|it| RECORDS.contains(&it.kind())));
        let is_defined = cursor.definition().is_some();
        let is_visible = self.is_plain(cursor.ty())
            && !is_member
            && !self.code.types.is_read_only(ty)
            && !self.is_marked(cursor, &["thread_local"]);
        self.cxx.variables.insert(cursor.identity(), name.clone());
        let (symbol, is_static) = (
            cursor.symbol(),
            cursor.linkage() != CXLinkage_External
                || self.is_marked(cursor, &["inline", "constexpr"]),
        );
        self.code.globals.insert(
            name,
            Global {
                symbol,
                ty,
                constant: None,
                is_static,
                is_system: false,
                is_defined,
                has_initialiser: true,
                is_visible,
            },
        );
    }

    /// Takes note of what some code uses.
    pub(super) fn cxx_mentions(&mut self, cursor: Cursor<'a>) {
        let mut stack = vec![cursor];
        while let Some(cursor) = stack.pop() {
            if [CXCursor_DeclRefExpr, CXCursor_MemberRefExpr, CXCursor_CallExpr]
                .contains(&cursor.kind())
            {
                cursor.referenced().and_then(|it| self.refer(it));
            }
            stack.extend(cursor.children());
        }
    }

    /// For a function, or a variable that is no local: takes note of its use, and gives what stands for it.
    fn refer(&mut self, target: Cursor<'a>) -> Option<ExprKind> {
        if target.kind() == CXCursor_VarDecl {
            let name = match self.cxx.variables.get(&target.identity()) {
                Some(name) => name.clone(),
                None if self.is_system(target)
                    && self.declarations.contains_key(&target.name())
                    && target.linkage() == CXLinkage_External
                    && !target.symbol().starts_with(MANGLED) =>
                {
                    self.uses(target);
                    target.name()
                }
                None => return None,
            };
            self.code.used.extend(
                self.code
                    .globals
                    .get(&name)
                    .is_some_and(|it| it.is_visible && is_identifier(&name))
                    .then(|| name.clone()),
            );
            return Some(ExprKind::Variable(evocov_model::syntax::Variable::Global(name)));
        }
        FUNCTIONS.contains(&target.kind()).then_some(())?;
        let mut patterns = std::iter::successors(Some(target), |it| it.pattern()).take(8);
        let Some(number) =
            patterns.find_map(|it| self.cxx.by_identity.get(&it.identity()).copied())
        else {
            let is_c = target.kind() == CXCursor_FunctionDecl
                && target.pattern().is_none()
                && target.definition().is_none()
                && self.is_system(target);
            if is_c
                && (target.name().starts_with("__builtin_")
                    || !target.symbol().starts_with(MANGLED))
                && self.code.used.insert(target.name())
            {
                let declaration = self.declaration(target, target);
                self.code.declared.insert(target.name(), declaration);
            }
            // It may make an object of the project, as `make_unique` does.
            let mentions_project = |it: &Cursor| {
                it.ty().canonical().result().template_arguments().first().is_some_and(|it| {
                    it.declaration().pattern().is_some_and(|it| !self.is_system(it))
                })
            };
            if target.pattern().is_some()
                && mentions_project(&target)
                && self.cxx.seen.insert(target.identity())
            {
                self.cxx.unseen.push(target);
            }
            return Some(ExprKind::Function(target.name()));
        };
        let entity = &mut self.cxx.entities[number];
        if let Some(instances) =
            entity.instances.as_mut().filter(|_| entity.cursor.identity() != target.identity())
            && self.cxx.seen.insert(target.identity())
        {
            instances.push(target);
            self.cxx.unseen.push(target);
        }
        let (name, cursor) = (entity.name.clone(), entity.cursor);
        // Only what C could call can be a stub.
        let is_simple = |ty: Type<'a>| {
            ty.canonical().kind() != CXType_Record
                && (ty.canonical().kind() == CXType_Void || self.is_plain(ty))
        };
        if is_identifier(&name)
            && name != SUBJECT_MAIN
            && cursor.kind() == CXCursor_FunctionDecl
            && cursor.definition().is_none()
            && cursor
                .parameters()
                .iter()
                .map(|it| it.ty())
                .chain([cursor.ty().result()])
                .all(is_simple)
        {
            self.code.used.insert(name.clone());
        }
        Some(ExprKind::Function(name))
    }
}
