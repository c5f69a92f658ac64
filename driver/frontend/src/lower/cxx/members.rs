//! Gives each function of a C++ unit its signature in C.

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::code::{Declaration, Parameter, SUBJECT_MAIN};
use evocov_model::cxx::{Form, Holding, How, Member, Shape, identifier};
use evocov_model::types::{Kind, Signature};

use super::classes::is_move_only;
use super::shapes::Way;
use super::{RECORDS, qualified_name, scopes, short_name, spelling};
use crate::clang::Cursor;
use crate::lower::Lowering;

#[rustfmt::skip]
const SIGNS: [(&str, &str); 19] = [
    ("<=>", "compare"), ("()", "call"), ("[]", "index"), ("==", "equal"), ("!=", "unequal"), ("<<", "insert"), (">>", "extract"), ("++", "increment"),
    ("--", "decrement"), ("<", "less"), (">", "greater"), ("+", "plus"), ("-", "minus"), ("*", "times"), ("/", "divide"),
    ("!", "not"), ("&", "and"), ("|", "or"), ("=", "assign"),
];

/// What a member is made of, or why there can be none.
pub type Parts = Result<(How, Vec<(String, Shape)>, Shape), String>;

/// Such as `Ring_push`, or `geometry_distance` for a function of a namespace.
fn id(cursor: Cursor, unit: &str) -> String {
    let name = match (cursor.kind(), short_name(cursor)) {
        (CXCursor_Constructor, _) => "constructor".to_owned(),
        (CXCursor_Destructor, _) => "destructor".to_owned(),
        (_, name) => {
            SIGNS.iter().fold(name, |name, (sign, word)| name.replace(sign, &format!(" {word} ")))
        }
    };
    let scope = scopes(cursor).map(|it| it.name()).find(|it| is_identifier(it));
    identifier(&format!("{} {name}", scope.as_deref().unwrap_or(unit)))
}

impl<'a> Lowering<'a> {
    pub(super) fn entity(&mut self, number: usize) {
        let entity = &self.cxx.entities[number];
        let (cursor, name, is_overloaded, instances) =
            (entity.cursor, entity.name.clone(), entity.is_overloaded, entity.instances.clone());
        let owner = cursor.parent().map(Cursor::identity);
        let is_made = || {
            self.cxx.entities.iter().any(|it| {
                it.cursor.parent().map(Cursor::identity) == owner
                    && it.instances.as_ref().is_some_and(|it| !it.is_empty())
            })
        };
        // No compiler has code for a template that nothing uses.
        if cursor.is_deleted()
            || self.is_marked(cursor, &["consteval"])
            || (instances.as_ref().is_some_and(Vec::is_empty)
                && !((cursor.kind() == CXCursor_Destructor || cursor.is_virtual()) && is_made()))
        {
            return;
        }
        let stem = self.source.files[0]
            .name
            .rsplit('/')
            .next()
            .and_then(|it| it.split('.').next())
            .unwrap_or_default();
        let id = id(
            cursor,
            &if stem.starts_with(|it: char| it.is_ascii_alphabetic()) {
                stem.to_owned()
            } else {
                format!("unit {stem}")
            },
        );
        let definition = cursor.definition();
        let block = definition.and_then(|it| self.block_of(it));
        let concrete =
            instances.as_ref().map_or(Some(definition.unwrap_or(cursor)), |it| it.first().copied());
        let parts = concrete
            .map_or(Err("no call of it shows which instance to test".to_owned()), |it| {
                self.parts(it)
            });
        let mut declaration = self.add_member(&name, &id, parts, is_overloaded);
        if instances.is_none()
            && definition.is_none_or(|it| !it.is_inline())
            && cursor.linkage() == CXLinkage_External
        {
            (declaration.symbol, declaration.is_static) = (cursor.symbol(), false);
            self.model().members.entry(name.clone()).and_modify(|it| {
                it.is_imported = definition.is_none() && !cursor.is_pure_virtual()
            });
        }
        match definition.zip(block) {
            Some((definition, block)) if !self.note_unread(&declaration, block) => {
                let first = declaration.parameters.first().is_some_and(|it| it.name == "self");
                self.define(declaration, definition, block, first.into())
            }
            _ => {
                declaration.is_alias = definition.is_some();
                self.code.declared.insert(name.clone(), declaration);
            }
        }
        for (instance, number) in instances.into_iter().flatten().zip(1..).skip(1) {
            let (name, parts) = (format!("{name} (instance {number})"), self.parts(instance));
            self.declare_member(&name, &id, parts, true);
        }
    }

    fn parts(&mut self, cursor: Cursor<'a>) -> Parts {
        let (name, owner) =
            (short_name(cursor), cursor.parent().filter(|it| RECORDS.contains(&it.kind())));
        let sign = name
            .strip_prefix("operator")
            .filter(|it| !it.starts_with(evocov_model::case::is_identifier_char) && !it.is_empty());
        let is_method =
            owner.is_some() && cursor.kind() != CXCursor_Constructor && !cursor.is_static_method();
        let how = match (cursor.kind(), sign) {
            (CXCursor_Destructor, _) => {
                return Err("a destructor runs only as an object ends".to_owned());
            }
            _ if ![cursor].into_iter().chain(scopes(cursor)).all(Cursor::is_public) => {
                return Err(
                    "it is not public, so it is reached only through its callers".to_owned()
                );
            }
            _ if cursor.ty().is_variadic() => {
                return Err("it takes a variable number of arguments".to_owned());
            }
            _ if name == SUBJECT_MAIN => return Err("a whole C++ program is not run".to_owned()),
            (CXCursor_Constructor, _) if owner.is_some_and(Cursor::is_abstract) => {
                return Err("its class is abstract".to_owned());
            }
            (CXCursor_Constructor, _) => How::Constructor,
            (CXCursor_ConversionFunction, _) => How::Conversion(spelling(cursor.ty().result())),
            (_, Some(sign)) if !sign.starts_with([' ', '"']) && !sign.starts_with("->") => {
                How::Operator(sign.to_owned())
            }
            _ if is_method => How::Method(name),
            // A friend that its class defines is found only through its arguments.
            _ if owner.is_none()
                && cursor.lexical_parent().is_some_and(|it| RECORDS.contains(&it.kind())) =>
            {
                How::Function(name)
            }
            _ => How::Function(qualified_name(cursor)),
        };
        let mut inputs = Vec::new();
        if let Some(owner) = owner.filter(|_| is_method) {
            let receiver = self.receiver(owner.ty(), cursor.is_const_method());
            let is_rvalue = cursor.ty().spelling().trim_end_matches(" noexcept").ends_with("&&");
            inputs.push(("self".to_owned(), self.moved_if(is_rvalue, receiver)));
        }
        for (parameter, number) in cursor.parameters().into_iter().zip(1..) {
            let name = Some(parameter.name())
                .filter(|it| is_identifier(it) && inputs.iter().all(|known| known.0 != *it))
                .unwrap_or(format!("arg{number}"));
            let shape = self
                .shape(parameter.ty(), Way::In)
                .map_err(|reason| format!("parameter `{name}` {reason}"))?;
            let is_value = shape.handle().is_some_and(|it| it.holding == Holding::Value);
            inputs.push((name, self.moved_if(is_value && is_move_only(parameter.ty()), shape)));
        }
        let result =
            owner.filter(|_| how == How::Constructor).map_or(cursor.ty().result(), Cursor::ty);
        Ok((how, inputs, self.shape(result, Way::Out).unwrap_or_else(|_| self.unseen())))
    }

    fn moved_if(&mut self, is_moved: bool, shape: Shape) -> Shape {
        shape
            .handle()
            .filter(|_| is_moved)
            .map_or(shape, |it| self.handle(it.class, Holding::Moved, false))
    }

    pub(super) fn uncallable(&mut self, name: &str, reason: &str) -> Declaration {
        self.add_member(name, &identifier(name), Err(reason.to_owned()), false)
    }

    /// One that has no body in the unit.
    pub(super) fn declare_member(
        &mut self,
        name: &str,
        id: &str,
        parts: Parts,
        is_overloaded: bool,
    ) {
        let declaration = self.add_member(name, id, parts, is_overloaded);
        self.code.declared.insert(name.to_owned(), declaration);
    }

    fn add_member(
        &mut self,
        name: &str,
        id: &str,
        parts: Parts,
        is_overloaded: bool,
    ) -> Declaration {
        let unsupported = parts.as_ref().err().cloned();
        let (how, inputs, output) =
            parts.unwrap_or_else(|_| (How::Function(String::new()), Vec::new(), self.unseen()));
        let (names, inputs): (Vec<_>, Vec<Shape>) = inputs.into_iter().unzip();
        let signature = Signature {
            result: output.image,
            parameters: inputs.iter().map(|it| it.image).collect(),
            variadic: false,
            prototyped: true,
        };
        // A copy or a move could be taken for another constructor.
        let is_overloaded = is_overloaded
            || (how == How::Constructor
                && inputs.len() == 1
                && !matches!(inputs[0].form, Form::Plain));
        let member = Member {
            how,
            id: id.to_owned(),
            inputs,
            output,
            is_overloaded,
            is_imported: false,
            unsupported,
        };
        self.model().members.insert(name.to_owned(), member);
        Declaration {
            name: name.to_owned(),
            symbol: String::new(),
            ty: self.code.types.add(Kind::Function(signature), 0, None),
            parameters: names
                .into_iter()
                .map(|name| Parameter {
                    identifier: name.clone(),
                    name,
                    array_len: None,
                    static_bound: None,
                })
                .collect(),
            is_static: false,
            is_system: false,
            never_returns: false,
            has_odd_convention: false,
            is_weak: false,
            is_alias: false,
        }
    }

    /// A constructor that no declaration has.
    pub(super) fn add_constructor(&mut self, class: usize, how: How, inputs: Vec<(String, Shape)>) {
        let (output, id) =
            (self.handle(class, Holding::Value, false), self.model().classes[class].id.clone());
        self.declare_member(
            &format!("{}::{id}", output.spelling),
            &id,
            Ok((how, inputs, output)),
            false,
        );
    }

    pub(super) fn add_setter(&mut self, class: usize, field: &str, shape: Shape, is_private: bool) {
        let (receiver, output) = (self.handle(class, Holding::Reference, false), self.unseen());
        let (name, how) = (
            format!("{}::{field} =", receiver.spelling),
            How::Setter { field: field.to_owned(), is_private },
        );
        self.declare_member(
            &name,
            field,
            Ok((how, vec![("self".to_owned(), receiver), ("value".to_owned(), shape)], output)),
            false,
        );
    }
}
