//! The images of the standard library's types: strings, containers, tuples, smart pointers,
//! durations and callbacks.

use clang_sys::*;
use evocov_model::cxx::{Accessor, Form, Holding, How, Shape, alternative};
use evocov_model::types::Kind;

use super::Passing;
use super::members::NamedShape;
use super::names::spelling;
use crate::clang::ClangType;
use crate::lower::Lowerer;

/// A `std::array` with more elements than this is taken for an object.
const LONGEST_ARRAY: u64 = 64;
const SEQUENCES: [&str; 8] =
    ["vector", "deque", "list", "set", "multiset", "unordered_set", "span", "initializer_list"];

/// The name of the record that is the image of a tuple or an array.
pub(super) fn image_name(spelling: &str, passing: Passing) -> String {
    match passing {
        Passing::In => format!("parts of {spelling}"),
        Passing::Out => format!("results of {spelling}"),
    }
}

impl<'a> Lowerer<'a> {
    /// The shape of a type of the standard library. This is `None` for any type that has no image.
    pub(super) fn standard(
        &mut self,
        ty: ClangType<'a>,
        passing: Passing,
    ) -> Option<Result<Shape, String>> {
        let name = ty.declaration().name();
        let whole = spelling(ty.declaration().ty());
        if !whole.starts_with("std::") {
            return None;
        }
        if whole == "std::filesystem::path" {
            return Some(Ok(self.path(whole, passing)));
        }
        let arguments = ty.template_arguments();
        let first = *arguments.first()?;
        let shape = match name.as_str() {
            _ if whole == "std::string" || whole == "std::string_view" => Ok(self.text(&whole)),
            "basic_string" | "basic_string_view" => {
                let template = if name == "basic_string" { "vector" } else { "span" };
                self.item(first, passing).map(|item| self.sequence(whole, item, passing, template))
            }
            "variant" => self.variant(whole, &arguments, passing),
            "pair" | "tuple" => self.tuple(whole, &arguments, passing),
            "map" | "unordered_map" => {
                let pair = format!("std::pair<{}, {}>", spelling(first), spelling(arguments[1]));
                let item = self.tuple(pair, &arguments[..2], passing);
                item.map(|item| self.sequence(whole, item, passing, &name))
            }
            _ if SEQUENCES.contains(&name.as_str()) => {
                self.item(first, passing).map(|item| self.sequence(whole, item, passing, &name))
            }
            "array" => {
                let len = ty.size() / first.size().max(1);
                if !(1..=LONGEST_ARRAY).contains(&len) {
                    return None;
                }
                self.item(first, passing).map(|item| self.array(whole, item, len, passing))
            }
            "duration" => self.item(first, passing).map(|count| Shape {
                spelling: whole,
                image: count.image,
                form: Form::Duration(Box::new(count)),
            }),
            "unique_ptr" => self.optional(whole, first, Some(Holding::Unique), passing)?,
            "shared_ptr" => self.optional(whole, first, Some(Holding::Shared), passing)?,
            "optional" => self.optional(whole, first, None, passing)?,
            "function" if passing == Passing::In => self.callback(whole, first),
            _ => return self.stream(ty).map(Ok),
        };
        Some(shape.or_else(|reason| self.list(ty).ok_or(reason)))
    }

    /// A path is given as a text, and observed by its `string()`.
    fn path(&mut self, spelling: String, passing: Passing) -> Shape {
        if passing == Passing::In {
            return self.text(&spelling);
        }
        let shape = self.text("std::string");
        let fields = vec![("string".to_owned(), shape.image)];
        let image = self.image_record(image_name(&spelling, passing), fields);
        let parts = vec![Accessor { member: "string()".to_owned(), shape }];
        Shape { spelling, image, form: Form::Parts { parts, is_constructed: false } }
    }

    fn variant(
        &mut self,
        spelling: String,
        types: &[ClangType<'a>],
        passing: Passing,
    ) -> Result<Shape, String> {
        let index = match passing {
            Passing::In => self.number("unsigned char", 1, false),
            Passing::Out => self.number("unsigned long long", 8, false),
        };
        let (mut all, mut fields) = (Vec::new(), vec![("index".to_owned(), index.image)]);
        for (number, ty) in types.iter().enumerate() {
            let is_empty = ty.declaration().name() == "monostate";
            let own = if is_empty { self.unseen_item() } else { self.item(*ty, passing)? };
            let image = if passing == Passing::In { own.image } else { self.pointer_to(own.image) };
            fields.push((alternative(number), image));
            all.push(own);
        }
        let image = self.image_record(image_name(&spelling, passing), fields);
        Ok(Shape { spelling, image, form: Form::Variant(all) })
    }

    pub(super) fn text(&mut self, spelling: &str) -> Shape {
        let letter = self.number("char", 1, self.source.abi.char_signed).image;
        let letter = self.qualified(letter, true, false);
        Shape { spelling: spelling.to_owned(), image: self.pointer_to(letter), form: Form::Text }
    }

    /// A container, whose template has the name `template`. One that is given is a pointer to its
    /// items, whose number the worker knows. One that is observed has a size too.
    pub(super) fn sequence(
        &mut self,
        spelling: String,
        item: Shape,
        passing: Passing,
        template: &str,
    ) -> Shape {
        let items = self.pointer_to(item.image);
        let size = self.number("unsigned long long", 8, false).image;
        let image = match passing {
            Passing::In => items,
            Passing::Out => {
                let fields = vec![("size".to_owned(), size), ("items".to_owned(), items)];
                self.image_record(format!("items of {spelling}"), fields)
            }
        };
        let form = Form::Sequence {
            item: Box::new(item),
            is_span: template == "span",
            is_indexed: matches!(template, "vector" | "deque" | "span"),
        };
        Shape { spelling, image, form }
    }

    fn tuple(
        &mut self,
        spelling: String,
        types: &[ClangType<'a>],
        passing: Passing,
    ) -> Result<Shape, String> {
        let mut parts = Vec::new();
        let mut fields = Vec::new();
        for (at, ty) in types.iter().enumerate() {
            let part = self.item(*ty, passing)?;
            let name = if types.len() == 2 {
                ["first", "second"][at].to_owned()
            } else {
                format!("item_{at}")
            };
            fields.push((name, part.image));
            parts.push(part);
        }
        let image = self.image_record(image_name(&spelling, passing), fields);
        Ok(Shape { spelling, image, form: Form::Tuple(parts) })
    }

    fn array(&mut self, spelling: String, item: Shape, len: u64, passing: Passing) -> Shape {
        let size = self.code.types[item.image].size * len;
        let items =
            self.code.types.add(Kind::Array { element: item.image, len: Some(len) }, size, None);
        let image =
            self.image_record(image_name(&spelling, passing), vec![("items".to_owned(), items)]);
        Shape { spelling, image, form: Form::Array(Box::new(item), len) }
    }

    /// A smart pointer, which has a `holding`, or a `std::optional`. A smart pointer to an object
    /// is a handle, and the others have a pointer that may be null as their image.
    fn optional(
        &mut self,
        spelling: String,
        ty: ClangType<'a>,
        holding: Option<Holding>,
        passing: Passing,
    ) -> Option<Result<Shape, String>> {
        let value = self.shape(ty, passing).ok()?;
        if let Some(holding) = holding
            && let Some(handle) = value.handle()
            && handle.holding == Holding::Value
        {
            return Some(Ok(self.handle(handle.class, holding, ty.is_const())));
        }
        Some(self.item(ty, passing).map(|item| Shape {
            spelling,
            image: self.pointer_to(item.image),
            form: Form::Optional { item: Box::new(item), is_boxed: holding.is_some() },
        }))
    }

    /// A `std::function` with this signature. Its image is the results that it gives in turn.
    fn callback(&mut self, whole: String, signature: ClangType<'a>) -> Result<Shape, String> {
        let parameters =
            Vec::from_iter(signature.parameters().into_iter().map(spelling)).join(", ");
        let result = match signature.result().kind() {
            CXType_Void => self.unseen_item(),
            _ => self.item(signature.result(), Passing::In)?,
        };
        Ok(Shape {
            spelling: whole,
            image: self.pointer_to(result.image),
            form: Form::Callback { result: Box::new(result), parameters },
        })
    }

    /// Makes a class of a standard value that the code may change through a parameter. A test then
    /// constructs it as an object, and observes it after the call.
    pub(super) fn value_class(&mut self, ty: ClangType<'a>, value: Shape) -> usize {
        let class = self.class(ty);
        if !self.model().classes[class].is_the_tests {
            self.model().classes[class].is_the_tests = true;
            let whole =
                self.shape(ty, Passing::Out).map(|shape| Accessor { member: String::new(), shape });
            self.set_accessors(class, Vec::from_iter(whole));
            self.add_constructor(class, How::Value, vec![NamedShape::new("value", value)]);
        }
        class
    }
}
