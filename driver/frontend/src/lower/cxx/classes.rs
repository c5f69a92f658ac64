//! Which records are plain data and which are objects, and what a test can set and see of an object.

use std::collections::BTreeSet;

use clang_sys::*;
use evocov_model::code::Global;
use evocov_model::cxx::{Accessor, Class, Form, How, Shape, Whose, identifier};
use evocov_model::types::{Kind, Record, RecordId};

use super::shapes::Way;
use super::{RECORDS, spelling};
use crate::clang::{Cursor, Type};
use crate::lower::Lowering;
use crate::lower::types::builtin;

const MOST_ACCESSORS: usize = 8;

/// libclang shows the members of a template's instance only in the template.
pub fn members(record: Cursor) -> Vec<Cursor> {
    let own = record.definition().unwrap_or(record).children();
    let pattern = record.pattern().filter(|_| {
        own.iter().all(|it| it.kind() != CXCursor_FieldDecl && it.kind() != CXCursor_CXXMethod)
    });
    pattern.map_or(own, |it| it.definition().unwrap_or(it).children())
}

pub fn has_defaults(record: Cursor) -> bool {
    let is_initialised = |field: &Cursor| {
        field.children().iter().any(|it| it.is_expression() && it.span().start > field.offset())
            && field.bit_width().is_none()
    };
    members(record).iter().any(|it| {
        it.kind() == CXCursor_Constructor || (it.kind() == CXCursor_FieldDecl && is_initialised(it))
    })
}

pub fn is_move_only(ty: Type) -> bool {
    let all = members(ty.canonical().declaration());
    match all.iter().find(|it| it.is_copy_constructor()) {
        Some(copy) => copy.is_deleted(),
        None => {
            let is_unique = |it: &Cursor| it.ty().canonical().spelling().contains("unique_ptr<");
            all.iter().any(|it| it.is_move_constructor())
                || ty.canonical().fields().iter().any(is_unique)
        }
    }
}

/// The public ones, the nearest first.
pub fn bases(ty: Type) -> Vec<Type> {
    let own = members(ty.declaration())
        .into_iter()
        .filter(|it| it.kind() == CXCursor_CXXBaseSpecifier && it.is_public());
    let own = own.map(|it| it.ty().canonical()).filter(|it| it.kind() == CXType_Record);
    own.flat_map(|it| [it].into_iter().chain(bases(it))).collect()
}

impl<'a> Lowering<'a> {
    /// Whether C has the like, so that a test may fill it field by field.
    pub(super) fn is_plain(&mut self, ty: Type<'a>) -> bool {
        let ty = ty.canonical();
        match ty.kind() {
            CXType_Enum => true,
            CXType_Pointer => {
                [CXType_Void, CXType_FunctionProto].contains(&ty.pointee().kind())
                    || self.is_plain(ty.pointee())
            }
            CXType_ConstantArray => self.is_plain(ty.element()),
            CXType_Record => {
                let declaration = ty.declaration();
                // It counts as plain while its fields, which may point back to it, are looked at.
                if let Some(known) = self.cxx.is_plain.get(&declaration.identity()) {
                    return *known;
                }
                self.cxx.is_plain.insert(declaration.identity(), true);
                let is_plain = self.is_plain_record(ty);
                self.cxx.is_plain.insert(declaration.identity(), is_plain);
                is_plain
            }
            kind => kind != CXType_Void && builtin(kind).is_some(),
        }
    }

    fn is_plain_record(&mut self, ty: Type<'a>) -> bool {
        if self.is_system(ty.declaration()) {
            return !ty.spelling().contains("::");
        }
        let (all, fields) = (members(ty.declaration()), ty.fields());
        let constructors =
            Vec::from_iter(all.iter().filter(|it| it.kind() == CXCursor_Constructor));
        let is_special = |it: &Cursor| {
            [CXCursor_CXXBaseSpecifier, CXCursor_Destructor].contains(&it.kind())
                || it.is_virtual()
                || it.is_copy_constructor()
        };
        !fields.is_empty()
            && !all.iter().any(is_special)
            && (constructors.is_empty()
                || constructors
                    .iter()
                    .any(|it| it.is_default_constructor() && it.is_public() && !it.is_deleted()))
            && fields
                .into_iter()
                .all(|it| it.is_public() && !it.ty().is_const() && self.is_plain(it.ty()))
    }

    pub(super) fn class(&mut self, ty: Type<'a>) -> usize {
        let declaration = ty.canonical().declaration();
        let known = self.cxx.records.iter().position(|it| {
            it.1.is_some_and(|it| it.declaration().identity() == declaration.identity())
        });
        known.unwrap_or_else(|| {
            self.add_class(
                &spelling(declaration.ty()),
                declaration.name().trim_start_matches("basic_"),
                Some(declaration.ty().canonical()),
            )
        })
    }

    pub(super) fn add_class(&mut self, spelling: &str, name: &str, ty: Option<Type<'a>>) -> usize {
        let (number, types) = (self.cxx.records.len(), &mut self.code.types);
        types.records.push(Record { class: Some(number), ..Record::default() });
        let record = types.add(
            Kind::Record(RecordId(types.records.len() as u32 - 1)),
            0,
            Some(spelling.to_owned()),
        );
        self.cxx.records.push((record, ty));
        let id = Some(identifier(name))
            .filter(|it| it.starts_with(char::is_alphabetic))
            .unwrap_or("object".to_owned());
        self.model().classes.push(Class {
            spelling: spelling.to_owned(),
            id,
            bases: Vec::new(),
            accessors: Vec::new(),
            view: None,
            is_the_tests: false,
            definition: None,
            imports: Vec::new(),
        });
        number
    }

    pub(super) fn set_accessors(&mut self, class: usize, accessors: Vec<Accessor>) {
        let name = |it: &Accessor| {
            if it.member.is_empty() { "value" } else { it.member.trim_end_matches("()") }.to_owned()
        };
        let (fields, spelling) = (
            Vec::from_iter(accessors.iter().map(|it| (name(it), it.shape.image))),
            self.model().classes[class].spelling.clone(),
        );
        let view =
            (!fields.is_empty()).then(|| self.image_record(format!("view of {spelling}"), fields));
        let own = &mut self.model().classes[class];
        (own.accessors, own.view) = (accessors, view);
    }

    /// Call it once all functions are known.
    pub(super) fn complete_classes(&mut self) {
        let callable = self.model().members.values().filter(|it| it.unsupported.is_none());
        let handles =
            callable.flat_map(|it| it.inputs.iter().chain([&it.output])).filter_map(Shape::handle);
        let mut pending = BTreeSet::from_iter(handles.map(|it| it.class));
        let mut done = BTreeSet::new();
        while let Some(class) = pending.pop_first() {
            let Some(ty) = self.cxx.records[class]
                .1
                .filter(|it| !self.is_system(it.declaration()) && done.insert(class))
            else {
                continue;
            };
            let own = Vec::from_iter(bases(ty).into_iter().filter(|it| {
                !self.cxx.is_plain.get(&it.declaration().identity()).is_some_and(|it| *it)
            }));
            let own = Vec::from_iter(own.into_iter().map(|it| self.class(it)));
            pending.extend(&own);
            self.model().classes[class].bases = own;
            self.complete(class, ty);
        }
        done.into_iter().for_each(|class| _ = self.add_fake(class));
        self.add_views();
    }

    /// The symbols of those `wanted` functions of a class and its bases that another unit must define.
    pub(super) fn undefined_members(
        &self,
        ty: Type,
        wanted: impl Fn(Cursor) -> bool,
    ) -> Vec<String> {
        let mut symbols = Vec::new();
        for owner in [ty].into_iter().chain(bases(ty)).map(Type::declaration) {
            if self.is_system(owner) || owner.pattern().is_some() {
                continue;
            }
            for member in members(owner).into_iter().filter(|member| wanted(*member)) {
                if member.definition().is_none()
                    && !member.is_defaulted()
                    && !member.is_pure_virtual()
                    && !member.is_deleted()
                {
                    symbols.push(member.symbol());
                }
            }
        }
        symbols
    }

    fn complete(&mut self, class: usize, ty: Type<'a>) {
        let declaration = ty.declaration();
        let is_implied =
            |member: Cursor| member.is_virtual() || member.kind() == CXCursor_Destructor;
        self.model().classes[class].imports = self.undefined_members(ty, is_implied);
        let has_constructor =
            members(declaration).iter().any(|it| it.kind() == CXCursor_Constructor);
        if !has_constructor
            && !declaration.is_abstract()
            && declaration.definition().is_some()
            && ty.size() > 0
        {
            self.add_constructor(class, How::Constructor, Vec::new());
        }
        let may_set_private = self.cxx.sets_private_state;
        for field in ty
            .fields()
            .into_iter()
            .filter(|it| (it.is_public() || may_set_private) && !it.ty().is_const())
        {
            let is_value = ![CXType_ConstantArray, CXType_LValueReference]
                .contains(&field.ty().canonical().kind());
            if let Some(shape) = self
                .shape(field.ty(), Way::In)
                .ok()
                .filter(|_| is_value && evocov_model::case::is_identifier(&field.name()))
            {
                self.add_setter(class, &field.name(), shape, !field.is_public());
            }
        }
        let mut accessors = Vec::<Accessor>::new();
        for owner in [ty].into_iter().chain(bases(ty)) {
            let fields = owner.fields().into_iter().map(|it| (it, it.name(), it.ty()));
            let instances = self
                .cxx
                .entities
                .iter()
                .flat_map(|it| it.instances.clone().unwrap_or(vec![it.cursor]));
            let methods = instances.filter(|it| {
                let is_own = it.parent().is_some_and(|it| {
                    RECORDS.contains(&it.kind()) && it.identity() == owner.declaration().identity()
                });
                is_own
                    && it.kind() == CXCursor_CXXMethod
                    && it.is_const_method()
                    && it.parameters().is_empty()
            });
            for (cursor, member, result) in Vec::from_iter(
                fields.chain(methods.map(|it| (it, it.name() + "()", it.ty().result()))),
            ) {
                let is_new = cursor.is_public()
                    && evocov_model::case::is_identifier(&cursor.name())
                    && accessors.iter().all(|it| it.member != member)
                    && result.canonical().array_len().is_none();
                let shape = self
                    .item(result, Way::Out)
                    .ok()
                    .filter(|it| is_new && !matches!(it.form, Form::Unseen));
                let types = &self.code.types;
                let is_value = |it: &Shape| {
                    !matches!(it.form, Form::Plain)
                        || types
                            .pointee(it.image)
                            .is_none_or(|to| types.is_plain_char(to) && types[to].is_const)
                };
                accessors.extend(shape.filter(is_value).map(|shape| Accessor { member, shape }));
            }
        }
        accessors.truncate(MOST_ACCESSORS);
        self.set_accessors(class, accessors);
    }

    fn add_views(&mut self) {
        let cxx = self.code.cxx.get_or_insert_default();
        let mut wanted = Vec::from_iter(
            (0..cxx.classes.len())
                .filter(|it| cxx.classes[*it].is_the_tests)
                .map(|it| (it, Whose::Made)),
        );
        for member in cxx.members.values().filter(|it| it.unsupported.is_none()) {
            let changed = [Whose::Receiver, Whose::Argument].into_iter().filter_map(|whose| {
                Some((member.inputs[member.changed(whose)?].handle()?.class, whose))
            });
            let own = changed.chain(member.output.handle().map(|it| (it.class, Whose::Result)));
            wanted.extend(own.filter(|it| !cxx.classes[it.0].is_the_tests));
        }
        for (class, whose) in wanted {
            let Some(ty) = cxx.classes[class]
                .view
                .filter(|_| !cxx.views.values().any(|it| *it == (class, whose)))
            else {
                continue;
            };
            let wish = format!(
                "{}_{}",
                ["this", "returned", "passed", "made"][whose as usize],
                cxx.classes[class].id
            );
            let name =
                evocov_model::free_name(&wish, "_", |it| self.code.identifiers.insert(it.clone()));
            cxx.views.insert(name.clone(), (class, whose));
            let global = Global {
                symbol: name.clone(),
                ty,
                constant: None,
                is_static: true,
                is_system: true,
                is_defined: true,
                has_initialiser: false,
                is_visible: true,
            };
            self.code.globals.insert(name, global);
        }
    }
}
