//! Containers that a test fills by calls, because their items are objects which only calls give, and
//! the parameters that take a part of an object of the test's: an array, a range or a function.

use clang_sys::*;
use evocov_analysis::names;
use evocov_model::cxx::{FIRST_ITEM, Form, Holding, How, Shape};

use super::Passing;
use super::members::NamedShape;
use super::names::spelling;
use super::records::is_move_only;
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;

/// For a parameter that is passed `object.part`.
pub(super) struct PassedPart {
    pub object: Shape,
    pub part: &'static str,
    /// The next parameter, if it takes another part of that object.
    pub next: Option<Shape>,
}

impl<'a> Lowerer<'a> {
    /// `name` is that of the function's parameter with the number `at`.
    pub(super) fn passed_part(
        &mut self,
        function: Cursor<'a>,
        at: usize,
        name: &str,
    ) -> Option<PassedPart> {
        let parameters = function.parameters();
        let (ty, next) = (parameters[at].ty().canonical(), parameters.get(at + 1).copied());
        if let Some(object) = self.function_fake(ty, name) {
            return Some(PassedPart { object, part: "call", next: None });
        }
        if ty.kind() == CXType_Record && ty.declaration().name() == "__normal_iterator" {
            let container = *ty.template_arguments().get(1)?;
            let value = self.shape(container, Passing::In).ok()?;
            let class = match value.handle() {
                Some(list) => list.class,
                None => self.value_class(container, value),
            };
            let end = next.filter(|next| spelling(next.ty()) == spelling(ty));
            let next = end.map(|end| self.beside(end, "end()"));
            let object = self.handle(class, Holding::Reference, false);
            return Some(PassedPart { object, part: FIRST_ITEM, next });
        }
        let is_count = |next: &Cursor| {
            (CXType_Char_U..=CXType_LongLong).contains(&next.ty().canonical().kind())
                && names::is_length(&next.name())
        };
        let count = next.filter(is_count)?;
        if ty.kind() != CXType_Pointer || self.is_plain(ty) || !self.indexes(function, at) {
            return None;
        }
        let item = self.list_item(ty.pointee())?;
        let written = spelling(ty.pointee());
        let written = match ty.pointee().kind() {
            CXType_Pointer => written.trim_end_matches("const"),
            _ => written.trim_start_matches("const "),
        };
        let list = format!("std::vector<{written}>");
        let class = match self.model().classes.iter().position(|own| own.spelling == list) {
            Some(known) => known,
            None => self.add_class(&list, name, None),
        };
        self.fill_by_calls(class, "push_back", vec![NamedShape::new("item", item)]);
        let object = self.handle(class, Holding::Reference, false);
        Some(PassedPart { object, part: "data()", next: Some(self.beside(count, "size()")) })
    }

    fn beside(&mut self, parameter: Cursor, part: &str) -> Shape {
        let (spelling, form) = (spelling(parameter.ty()), Form::Beside(part.to_owned()));
        Shape { spelling, form, ..self.unseen_item() }
    }

    /// Whether the function, or one that overrides it, uses a parameter as an array.
    fn indexes(&self, function: Cursor, at: usize) -> bool {
        let entity = self.cxx.entity_numbers.get(&function.identity());
        let overriders = entity.into_iter().flat_map(|own| &self.cxx.entities[*own].overriders);
        let all = overriders.map(|other| self.cxx.entities[*other].cursor).chain([function]);
        all.filter_map(Cursor::definition).any(|definition| {
            let is_parameter = |array: &Cursor| {
                let own = definition.parameters().get(at).map(|own| own.identity());
                array.referenced().map(Cursor::identity) == own
            };
            let mut pending = vec![definition];
            while let Some(cursor) = pending.pop() {
                let children = cursor.children();
                if cursor.kind() == CXCursor_ArraySubscriptExpr
                    && children.first().is_some_and(is_parameter)
                {
                    return true;
                }
                pending.extend(children);
            }
            false
        })
    }

    /// The shape of a standard container whose items no literal can give.
    pub(super) fn list(&mut self, ty: ClangType<'a>) -> Option<Shape> {
        let arguments = ty.template_arguments();
        let (method, parameters): (_, &[&str]) = match ty.declaration().name().as_str() {
            "vector" | "deque" | "list" => ("push_back", &["item"]),
            "set" | "multiset" | "unordered_set" => ("insert", &["item"]),
            "map" | "unordered_map" => ("emplace", &["key", "item"]),
            _ => return None,
        };
        let mut items = Vec::new();
        for (name, argument) in parameters.iter().zip(arguments) {
            items.push(NamedShape::new(name, self.list_item(argument)?));
        }
        let class = self.class(ty);
        self.fill_by_calls(class, method, items);
        Some(self.handle(class, Holding::Value, false))
    }

    fn list_item(&mut self, ty: ClangType<'a>) -> Option<Shape> {
        let item = self.shape(ty, Passing::In).ok()?;
        let is_value = item.handle().is_some_and(|own| own.holding == Holding::Value);
        (!matches!(item.form, Form::Slot { .. }))
            .then(|| self.moved_if(is_value && is_move_only(ty), item))
    }

    fn fill_by_calls(&mut self, class: usize, method: &str, items: Vec<NamedShape>) {
        if !std::mem::replace(&mut self.model().classes[class].is_the_tests, true) {
            self.add_constructor(class, How::Constructor, Vec::new());
            self.add_appender(class, method, items);
        }
    }
}
