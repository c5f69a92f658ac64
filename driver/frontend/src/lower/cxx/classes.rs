//! The classes whose objects a test makes: what it can set in one, and what it can observe.
//!
//! An *accessor* is a public field, or a public const method without parameters. A *view* is a
//! variable into which the worker reads all of an object's accessors after a call.

use std::collections::BTreeSet;

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::code::Global;
use evocov_model::cxx::{
    Accessor, Class, Cxx, Form, How, Shape, USUAL_ACCESSORS, Whose, identifier,
};
use evocov_model::types::{Kind, Record, RecordId};

use super::names::spelling;
use super::records::{bases, members, with_bases};
use super::{ClassOrigin, Passing, is_record};
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;

/// Only so many accessors of a class are observed.
const MOST_ACCESSORS: usize = 2 * USUAL_ACCESSORS;

impl<'a> Lowerer<'a> {
    /// The number of the class that has this type, which is added if it is new.
    pub(super) fn class(&mut self, ty: ClangType<'a>) -> usize {
        let declaration = ty.canonical().declaration();
        let is_same = |ty: ClangType| ty.declaration().identity() == declaration.identity();
        if let Some(known) = self.cxx.classes.iter().position(|class| class.ty.is_some_and(is_same))
        {
            return known;
        }
        let ty = declaration.ty();
        self.add_class(
            &spelling(ty),
            declaration.name().trim_start_matches("basic_"),
            Some(ty.canonical()),
        )
    }

    /// Adds a class that has no members yet. A test names its variables after `name`.
    pub(super) fn add_class(
        &mut self,
        spelling: &str,
        name: &str,
        ty: Option<ClangType<'a>>,
    ) -> usize {
        let number = self.cxx.classes.len();
        let types = &mut self.code.types;
        let kind = Kind::Record(RecordId(types.records.len() as u32));
        types.records.push(Record { class: Some(number), ..Record::default() });
        let record = types.add(kind, 0, Some(spelling.to_owned()));
        self.cxx.classes.push(ClassOrigin { record, ty });
        let id = identifier(name);
        self.model().classes.push(Class {
            spelling: spelling.to_owned(),
            id: if id.starts_with(char::is_alphabetic) { id } else { "object".to_owned() },
            bases: Vec::new(),
            accessors: Vec::new(),
            view: None,
            is_the_tests: false,
            may_trap_at_end: false,
            definition: None,
            imports: Vec::new(),
        });
        number
    }

    /// Gives a class its accessors, and the type of its views, which has a field for each.
    pub(super) fn set_accessors(&mut self, class: usize, accessors: Vec<Accessor>) {
        if !accessors.is_empty() {
            let field = |Accessor { member, shape }: &Accessor| {
                let name = if member.is_empty() { "value" } else { member.trim_end_matches("()") };
                (name.to_owned(), shape.image)
            };
            let name = format!("view of {}", self.model().classes[class].spelling);
            let view = self.image_record(name, accessors.iter().map(field).collect());
            self.model().classes[class].view = Some(view);
        }
        self.model().classes[class].accessors = accessors;
    }

    /// Completes the project's classes that callable members take or return, and their bases. Call
    /// this once all functions are known.
    pub(super) fn complete_classes(&mut self) {
        let callable = self.model().members.values().filter(|member| member.unsupported.is_none());
        let shapes = callable.flat_map(|member| member.inputs.iter().chain([&member.output]));
        let mut pending =
            BTreeSet::from_iter(shapes.filter_map(Shape::handle).map(|handle| handle.class));
        let mut done = BTreeSet::new();
        while let Some(class) = pending.pop_first() {
            let Some(ty) = self.cxx.classes[class].ty else { continue };
            if self.is_system(ty.declaration()) || !done.insert(class) {
                continue;
            }
            let mut base_classes = Vec::new();
            for base in bases(ty) {
                if self.cxx.is_plain.get(&base.declaration().identity()) != Some(&true) {
                    base_classes.push(self.class(base));
                }
            }
            pending.extend(&base_classes);
            self.model().classes[class].bases = base_classes;
            self.complete(class, ty);
        }
        for class in done {
            self.add_fake(class);
        }
        self.add_views();
    }

    fn complete(&mut self, class: usize, ty: ClangType<'a>) {
        // Any object needs these, although no call names them.
        let is_implied =
            |member: Cursor| member.is_virtual() || member.kind() == CXCursor_Destructor;
        self.model().classes[class].imports = self.undefined_members(ty, is_implied);

        let declaration = ty.declaration();
        let has_constructor =
            members(declaration).iter().any(|member| member.kind() == CXCursor_Constructor);
        if !has_constructor
            && !declaration.is_abstract()
            && declaration.definition().is_some()
            && ty.size() > 0
        {
            self.add_constructor(class, How::Constructor, Vec::new());
        }
        for field in ty.fields() {
            let may_set = field.is_public() || self.options.sets_private_state;
            if may_set
                && !field.ty().is_const()
                && let Ok(shape) = self.shape(field.ty(), Passing::In)
                && !matches!(
                    field.ty().canonical().kind(),
                    CXType_ConstantArray | CXType_LValueReference
                )
                && !matches!(shape.form, Form::Slot { .. })
                && is_identifier(&field.name())
            {
                self.add_setter(class, &field.name(), shape, !field.is_public());
            }
        }
        let accessors = self.accessors(ty);
        self.set_accessors(class, accessors);
    }

    /// The accessors of a class and of its bases. One of a derived class hides any of the same
    /// name.
    fn accessors(&mut self, ty: ClangType<'a>) -> Vec<Accessor> {
        let mut accessors = Vec::<Accessor>::new();
        for owner in with_bases(ty) {
            for cursor in [owner.fields(), self.getters(owner)].concat() {
                if let Some(accessor) = self.accessor(cursor)
                    && accessors.iter().all(|known| known.member != accessor.member)
                {
                    accessors.push(accessor);
                }
            }
        }
        // Stored tests name the first accessors that give plain and standard values, so those stay first.
        accessors.sort_by_key(|own| matches!(own.shape.form, Form::Parts { .. }));
        // A value says more than a yes or a no.
        let is_bool = |own: &Accessor| self.code.types[own.shape.image].kind == Kind::Bool;
        if let Some(further) = accessors.get_mut(USUAL_ACCESSORS..) {
            further.sort_by_key(is_bool);
        }
        accessors.truncate(MOST_ACCESSORS);
        accessors
    }

    /// That of a field or a getter, if a test can assert what it gives.
    pub(super) fn accessor(&mut self, cursor: Cursor<'a>) -> Option<Accessor> {
        let (member, result) = match cursor.kind() {
            CXCursor_CXXMethod => (cursor.name() + "()", cursor.ty().result()),
            _ => (cursor.name(), cursor.ty()),
        };
        let shape = self.item(result, Passing::Out).ok()?;
        let is_usable = self.is_observable(&shape)
            && cursor.is_public()
            && is_identifier(&cursor.name())
            && result.canonical().array_len().is_none();
        is_usable.then_some(Accessor { member, shape })
    }

    /// The const methods without parameters that `owner` itself declares.
    fn getters(&self, owner: ClangType<'a>) -> Vec<Cursor<'a>> {
        let is_owner = |parent: Cursor| {
            is_record(parent) && parent.identity() == owner.declaration().identity()
        };
        let entities = self.cxx.entities.iter();
        let functions =
            entities.flat_map(|entity| entity.instances.clone().unwrap_or(vec![entity.cursor]));
        let getters = functions.filter(|function| {
            function.parent().is_some_and(is_owner)
                && function.kind() == CXCursor_CXXMethod
                && function.is_const_method()
                && function.parameters().is_empty()
        });
        getters.collect()
    }

    /// Of pointers, only a `const char *` has a value that a test can expect.
    fn is_observable(&self, shape: &Shape) -> bool {
        let types = &self.code.types;
        match shape.form {
            Form::Unseen => false,
            Form::Plain => types
                .pointee(shape.image)
                .is_none_or(|to| types.is_plain_char(to) && types[to].is_const),
            _ => true,
        }
    }

    /// Adds a variable for each way in which an object of a class is viewed.
    fn add_views(&mut self) {
        for (class, whose) in wanted_views(&self.code.cxx) {
            let cxx = &self.code.cxx;
            let Some(ty) = cxx.classes[class].view else { continue };
            if cxx.views.values().any(|known| *known == (class, whose)) {
                continue;
            }
            let prefix = match whose {
                Whose::Receiver => "this",
                Whose::Result => "returned",
                Whose::Argument => "passed",
                Whose::Made => "made",
            };
            let preferred = format!("{prefix}_{}", cxx.classes[class].id);
            let name = evocov_model::free_name(&preferred, "_", |name| {
                self.code.identifiers.insert(name.clone())
            });
            self.model().views.insert(name.clone(), (class, whose));
            let global = Global {
                is_weak: false,
                symbol: name.clone(),
                ty,
                constant: None,
                table: None,
                section: None,
                is_static: true,
                is_system: true,
                is_defined: true,
                has_initialiser: false,
                is_visible: true,
                may_be_used_unseen: false,
            };
            self.code.globals.insert(name, global);
        }
    }
}

/// Each class with each role in which its objects are viewed, perhaps more than once. An object of
/// a class that the test brings is viewed after every call, and any other if a call may change it.
fn wanted_views(cxx: &Cxx) -> Vec<(usize, Whose)> {
    let is_the_tests = |class: usize| cxx.classes[class].is_the_tests;
    let own = (0..cxx.classes.len()).filter(|class| is_the_tests(*class));
    let mut wanted = Vec::from_iter(own.map(|class| (class, Whose::Made)));
    for member in cxx.members.values().filter(|member| member.unsupported.is_none()) {
        for whose in [Whose::Receiver, Whose::Argument, Whose::Result] {
            let shape = match whose {
                Whose::Result => Some(&member.output),
                _ => member.changed(whose).map(|at| &member.inputs[at]),
            };
            if let Some(handle) = shape.and_then(Shape::handle)
                && !is_the_tests(handle.class)
            {
                wanted.push((handle.class, whose));
            }
        }
    }
    wanted
}
