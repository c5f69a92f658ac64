//! The types of C++ in the model, and the images in which their values are passed and observed.

use clang_sys::*;
use evocov_model::cxx::{Accessor, Form, Handle, Holding, How, Shape};
use evocov_model::types::{Field, Kind, Record, RecordId, TypeId};

use super::spelling;
use crate::clang::Type;
use crate::lower::Lowering;
use crate::lower::types::builtin;

const LONGEST_ARRAY: u64 = 64;
const SEQUENCES: [&str; 9] =
    ["vector", "deque", "list", "set", "multiset", "unordered_set", "span", "map", "unordered_map"];

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    In,
    Out,
}

impl<'a> Lowering<'a> {
    /// `None` where C has the same.
    pub(in crate::lower) fn cxx_type(&mut self, ty: Type<'a>) -> Option<TypeId> {
        let is_sized = |name: &str| {
            name == "size_t"
                || name
                    .trim_start_matches('u')
                    .strip_prefix("int")
                    .and_then(|it| it.strip_suffix("_t"))
                    .is_some_and(|it| it.parse::<u8>().is_ok())
        };
        Some(match ty.kind() {
            CXType_Typedef
                if self.is_system(ty.declaration()) && is_sized(&ty.declaration().name()) =>
            {
                return None;
            }
            CXType_Typedef => self.ty(ty.canonical()),
            CXType_LValueReference | CXType_RValueReference => {
                let to = self.ty(ty.pointee());
                self.pointer_to(to)
            }
            CXType_Bool => {
                self.image("bool", |types| types.add(Kind::Bool, 1, Some("bool".to_owned())))
            }
            CXType_Record if !self.is_plain(ty) => {
                let class = self.class(ty);
                self.cxx.records[class].0
            }
            CXType_Record
            | CXType_Enum
            | CXType_Pointer
            | CXType_ConstantArray
            | CXType_IncompleteArray
            | CXType_FunctionProto
            | CXType_Elaborated => return None,
            kind if builtin(kind).is_some() || ty.canonical().kind() != kind => return None,
            _ => self.image("?", |types| types.add(Kind::Opaque, 0, None)),
        })
    }

    fn image(
        &mut self,
        name: &str,
        make: impl FnOnce(&mut evocov_model::types::Types) -> TypeId,
    ) -> TypeId {
        *self.cxx.images.entry(name.to_owned()).or_insert_with(|| make(&mut self.code.types))
    }

    /// Each field starts at a multiple of 8.
    pub(super) fn image_record(&mut self, name: String, fields: Vec<(String, TypeId)>) -> TypeId {
        self.image(&name.clone(), |types| {
            let (mut size, mut record) = (0, Record::default());
            for (name, ty) in fields {
                record.fields.push(Field {
                    name: Some(name),
                    ty,
                    bit_offset: 8 * size,
                    bit_width: None,
                });
                size += types[ty].size.next_multiple_of(8);
            }
            types.records.push(record);
            types.add(
                Kind::Record(RecordId(types.records.len() as u32 - 1)),
                size.max(8),
                Some(name),
            )
        })
    }

    pub(super) fn unseen(&mut self) -> Shape {
        Shape {
            spelling: "void".to_owned(),
            image: self.image("void", |types| types.add(Kind::Void, 0, Some("void".to_owned()))),
            form: Form::Unseen,
        }
    }

    pub(super) fn number(&mut self, name: &str, size: u64, signed: bool) -> Shape {
        let image = self.image(name, |types| {
            types.add(Kind::Int { signed, text: name == "char" }, size, Some(name.to_owned()))
        });
        Shape { spelling: name.to_owned(), image, form: Form::Plain }
    }

    fn text(&mut self, spelling: &str) -> Shape {
        let letter = self.number("char", 1, self.source.abi.char_signed).image;
        let letter = self.qualified(letter, true, false);
        Shape { spelling: spelling.to_owned(), image: self.pointer_to(letter), form: Form::Text }
    }

    pub(super) fn handle(&mut self, class: usize, holding: Holding, is_const: bool) -> Shape {
        let record = self.qualified(self.cxx.records[class].0, is_const, false);
        Shape {
            spelling: self.model().classes[class].spelling.clone(),
            image: self.pointer_to(record),
            form: Form::Handle(Handle { class, holding, is_const }),
        }
    }

    pub(super) fn receiver(&mut self, ty: Type<'a>, is_const: bool) -> Shape {
        if self.is_plain(ty) {
            let record = self.ty(ty);
            let record = self.qualified(record, is_const, false);
            return Shape {
                spelling: spelling(ty),
                image: self.pointer_to(record),
                form: Form::Reference,
            };
        }
        let class = self.class(ty);
        self.handle(class, Holding::Reference, is_const)
    }

    pub(super) fn sequence(
        &mut self,
        spelling: String,
        item: Shape,
        way: Way,
        name: &str,
    ) -> Shape {
        let items = self.pointer_to(item.image);
        let size = self.number("unsigned long long", 8, false).image;
        let image = if way == Way::In {
            items
        } else {
            self.image_record(
                format!("items of {spelling}"),
                vec![("size".to_owned(), size), ("items".to_owned(), items)],
            )
        };
        let (is_span, is_indexed) = (name == "span", ["vector", "deque", "span"].contains(&name));
        Shape {
            spelling,
            image,
            form: Form::Sequence { item: Box::new(item), is_span, is_indexed },
        }
    }

    /// The error completes a sentence about a parameter.
    pub(super) fn shape(&mut self, written: Type<'a>, way: Way) -> Result<Shape, String> {
        let ty = written.canonical();
        let (to, is_rvalue) = (ty.pointee(), ty.kind() == CXType_RValueReference);
        let unsupported =
            || format!("has the type `{}`, of which no test can make a value", written.spelling());
        match ty.kind() {
            CXType_Void => Ok(self.unseen()),
            CXType_Record if !self.is_plain(ty) => self.standard(ty, way).unwrap_or_else(|| {
                let class = self.class(ty);
                Ok(self.handle(class, Holding::Value, way == Way::In))
            }),
            CXType_LValueReference | CXType_RValueReference | CXType_Pointer
                if to.kind() == CXType_Record && !self.is_plain(to) =>
            {
                let (value, is_pointer) = (self.shape(to, way)?, ty.kind() == CXType_Pointer);
                let holding = if is_pointer {
                    Holding::Pointer
                } else if is_rvalue && way == Way::In {
                    Holding::Moved
                } else {
                    Holding::Reference
                };
                match value.handle() {
                    Some(it) if it.holding == Holding::Value => {
                        Ok(self.handle(it.class, holding, to.is_const()))
                    }
                    Some(it)
                        if !is_pointer
                            && (is_rvalue
                                || (it.holding == Holding::Shared
                                    && (to.is_const() || way == Way::Out))) =>
                    {
                        Ok(value)
                    }
                    None if !is_pointer && (way == Way::Out || to.is_const() || is_rvalue) => {
                        Ok(value)
                    }
                    None if way == Way::In => {
                        let class = self.value_class(to, value);
                        Ok(self.handle(class, holding, to.is_const()))
                    }
                    _ => Err(unsupported()),
                }
            }
            CXType_LValueReference | CXType_RValueReference => {
                let is_value =
                    way == Way::Out || is_rvalue || (to.is_const() && to.kind() != CXType_Record);
                let value = self
                    .shape(to, way)
                    .ok()
                    .filter(|it| matches!(it.form, Form::Plain) && to.array_len().is_none())
                    .ok_or_else(unsupported)?;
                let record = self.ty(to);
                Ok(if is_value {
                    value
                } else {
                    Shape { image: self.pointer_to(record), form: Form::Reference, ..value }
                })
            }
            _ if self.is_plain(ty)
                || [CXType_IncompleteArray, CXType_FunctionProto].contains(&ty.kind()) =>
            {
                let image = self.parameter_type(written);
                let image = self.code.types[image].plain;
                Ok(Shape {
                    spelling: self.code.types.spell(image).ok_or_else(unsupported)?,
                    image,
                    form: Form::Plain,
                })
            }
            _ => Err(unsupported()),
        }
    }

    /// An element of a standard type. An object among them is not observed, and cannot be given.
    pub(super) fn item(&mut self, ty: Type<'a>, way: Way) -> Result<Shape, String> {
        match self.shape(ty, way) {
            Ok(shape)
                if !matches!(shape.form, Form::Handle(_) | Form::Reference | Form::Unseen) =>
            {
                Ok(shape)
            }
            _ if way == Way::Out => {
                Ok(Shape { form: Form::Unseen, ..self.number("unsigned char", 1, false) })
            }
            _ => Err(format!("holds a `{}`, which no test can put there", spelling(ty))),
        }
    }

    fn tuple(&mut self, spelling: String, parts: &[Type<'a>], way: Way) -> Result<Shape, String> {
        let parts = parts.iter().map(|it| self.item(*it, way)).collect::<Result<Vec<_>, _>>()?;
        let name = |at: usize| {
            if parts.len() == 2 { ["first", "second"][at].to_owned() } else { format!("item_{at}") }
        };
        let fields = parts.iter().enumerate().map(|(at, it)| (name(at), it.image)).collect();
        let image = self.image_record(
            format!("{} of {spelling}", if way == Way::In { "parts" } else { "results" }),
            fields,
        );
        Ok(Shape { spelling, image, form: Form::Tuple(parts) })
    }

    /// `None` unless it is a type of the standard library that has an image.
    fn standard(&mut self, ty: Type<'a>, way: Way) -> Option<Result<Shape, String>> {
        let (declaration, arguments) = (ty.declaration(), ty.template_arguments());
        let (name, whole) = (declaration.name(), spelling(declaration.ty()));
        let first = arguments.first().copied().filter(|_| whole.starts_with("std::"))?;
        Some(match name.as_str() {
            _ if ["std::string", "std::string_view"].contains(&whole.as_str()) => {
                Ok(self.text(&whole))
            }
            "pair" | "tuple" => self.tuple(whole, &arguments, way),
            "map" | "unordered_map" => {
                let item = self.tuple(
                    format!("std::pair<{}, {}>", spelling(first), spelling(arguments[1])),
                    &arguments[..2],
                    way,
                );
                item.map(|it| self.sequence(whole, it, way, &name))
            }
            _ if SEQUENCES.contains(&name.as_str()) => {
                self.item(first, way).map(|it| self.sequence(whole, it, way, &name))
            }
            "array" => {
                let len = Some(ty.size() / first.size().max(1))
                    .filter(|it| (1..=LONGEST_ARRAY).contains(it))?;
                self.item(first, way).map(|item| {
                    let size = self.code.types[item.image].size * len;
                    let items = self.code.types.add(
                        Kind::Array { element: item.image, len: Some(len) },
                        size,
                        None,
                    );
                    let image = self.image_record(
                        format!("{} of {whole}", if way == Way::In { "parts" } else { "results" }),
                        vec![("items".to_owned(), items)],
                    );
                    Shape { spelling: whole, image, form: Form::Array(Box::new(item), len) }
                })
            }
            "duration" => self.item(first, way).map(|it| Shape {
                spelling: whole,
                image: it.image,
                form: Form::Duration(Box::new(it)),
            }),
            "unique_ptr" | "shared_ptr" | "optional" => {
                let holding = if name == "unique_ptr" { Holding::Unique } else { Holding::Shared };
                match self
                    .shape(first, way)
                    .ok()?
                    .handle()
                    .filter(|it| it.holding == Holding::Value && name != "optional")
                {
                    Some(handle) => Ok(self.handle(handle.class, holding, first.is_const())),
                    None => self.item(first, way).map(|it| Shape {
                        spelling: whole,
                        image: self.pointer_to(it.image),
                        form: Form::Optional { item: Box::new(it), is_boxed: name != "optional" },
                    }),
                }
            }
            "function" if way == Way::In => {
                let parameters =
                    Vec::from_iter(first.parameters().into_iter().map(spelling)).join(", ");
                let result = if first.result().kind() == CXType_Void {
                    Ok(Shape { form: Form::Unseen, ..self.number("unsigned char", 1, false) })
                } else {
                    self.item(first.result(), way)
                };
                result.map(|it| Shape {
                    spelling: whole,
                    image: self.pointer_to(it.image),
                    form: Form::Callback { result: Box::new(it), parameters },
                })
            }
            "basic_ostream" | "basic_istream" => {
                let class = self.class(ty);
                self.string_stream(class, name == "basic_istream");
                Ok(self.handle(class, Holding::Value, false))
            }
            _ => return None,
        })
    }

    /// The class of a standard value that a parameter may change.
    fn value_class(&mut self, ty: Type<'a>, value: Shape) -> usize {
        let class = self.class(ty);
        if !std::mem::replace(&mut self.model().classes[class].is_the_tests, true) {
            let accessors = Vec::from_iter(
                self.shape(ty, Way::Out).map(|shape| Accessor { member: String::new(), shape }),
            );
            self.set_accessors(class, accessors);
            self.add_constructor(class, How::Value, vec![("value".to_owned(), value)]);
        }
        class
    }

    fn string_stream(&mut self, base: usize, is_input: bool) {
        let (spelling, id) = if is_input {
            ("std::istringstream", "input")
        } else {
            ("std::ostringstream", "output")
        };
        if self.model().classes.iter().all(|it| it.spelling != spelling) {
            let (class, text) = (self.add_class(spelling, id, None), self.text("std::string"));
            let own = &mut self.model().classes[class];
            (own.bases, own.is_the_tests) = (vec![base], true);
            self.add_constructor(
                class,
                How::Constructor,
                Vec::from_iter(is_input.then(|| ("text".to_owned(), text.clone()))),
            );
            self.set_accessors(
                class,
                Vec::from_iter(
                    (!is_input).then(|| Accessor { member: "str()".to_owned(), shape: text }),
                ),
            );
        }
    }
}
