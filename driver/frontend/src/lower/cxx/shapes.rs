//! The types of C++ in the model, and their *shapes*: how a value of each is passed or observed,
//! and in which image.

use clang_sys::*;
use evocov_model::cxx::{Form, Handle, Holding, Shape};
use evocov_model::types::{Field, Kind, Record, RecordId, TypeId, Types};

use super::Passing;
use super::names::spelling;
use super::records::members;
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;
use crate::lower::builtins::builtin;

/// Whether this is `size_t` or a name such as `uint8_t`, which tests keep for readability.
fn is_sized_integer(name: &str) -> bool {
    let bits =
        name.trim_start_matches('u').strip_prefix("int").and_then(|rest| rest.strip_suffix("_t"));
    name == "size_t" || bits.is_some_and(|bits| bits.parse::<u8>().is_ok())
}

fn unsupported(written: ClangType) -> String {
    format!("has the type `{}`, of which no test can make a value", written.spelling())
}

impl<'a> Lowerer<'a> {
    /// The result is `None` for a type that is lowered as in C.
    pub(super) fn cxx_type(&mut self, ty: ClangType<'a>) -> Option<TypeId> {
        Some(match ty.kind() {
            CXType_Typedef
                if self.is_system(ty.declaration())
                    && is_sized_integer(&ty.declaration().name()) =>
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
                self.cxx.classes[class].record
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

    /// The type with this name, which is made the first time that it is asked for.
    fn image(&mut self, name: &str, make: impl FnOnce(&mut Types) -> TypeId) -> TypeId {
        *self.cxx.images.entry(name.to_owned()).or_insert_with(|| make(&mut self.code.types))
    }

    /// A record of fields with these names and types, each of which starts at a multiple of 8
    /// bytes.
    pub(super) fn image_record(&mut self, name: String, fields: Vec<(String, TypeId)>) -> TypeId {
        self.image(&name.clone(), |types| {
            let mut size = 0;
            let mut record = Record::default();
            for (name, ty) in fields {
                record.fields.push(Field {
                    name: Some(name),
                    ty,
                    bit_offset: 8 * size,
                    bit_width: None,
                });
                size += types[ty].size.next_multiple_of(8);
            }
            let kind = Kind::Record(RecordId(types.records.len() as u32));
            types.records.push(record);
            types.add(kind, size.max(8), Some(name))
        })
    }

    /// The shape of a result that is void, or that no test observes.
    pub(super) fn unseen(&mut self) -> Shape {
        Shape {
            spelling: "void".to_owned(),
            image: self.image("void", |types| types.add(Kind::Void, 0, Some("void".to_owned()))),
            form: Form::Unseen,
        }
    }

    /// The shape of an element that no test observes. It takes up a byte, so that it can be
    /// counted.
    pub(super) fn unseen_item(&mut self) -> Shape {
        Shape { form: Form::Unseen, ..self.number("unsigned char", 1, false) }
    }

    pub(super) fn number(&mut self, name: &str, size: u64, signed: bool) -> Shape {
        let image = self.image(name, |types| {
            types.add(Kind::Int { signed, text: name == "char" }, size, Some(name.to_owned()))
        });
        Shape { spelling: name.to_owned(), image, form: Form::Plain }
    }

    pub(super) fn handle(&mut self, class: usize, holding: Holding, is_const: bool) -> Shape {
        let record = self.qualified(self.cxx.classes[class].record, is_const, false);
        Shape {
            spelling: self.model().classes[class].spelling.clone(),
            image: self.pointer_to(record),
            form: Form::Handle(Handle { class, holding, is_const }),
        }
    }

    /// The shape of `this`.
    pub(super) fn receiver(&mut self, ty: ClangType<'a>, is_const: bool) -> Shape {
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

    /// The shape of a parameter or a result. The error completes a sentence about a parameter.
    pub(super) fn shape(
        &mut self,
        written: ClangType<'a>,
        passing: Passing,
    ) -> Result<Shape, String> {
        let ty = written.canonical();
        if passing == Passing::In
            && let Some(slot) = self.slot(ty)
        {
            return Ok(slot);
        }
        match ty.kind() {
            CXType_Void => Ok(self.unseen()),
            CXType_Record if !self.is_plain(ty) => {
                self.standard(ty, passing).unwrap_or_else(|| {
                    let class = self.class(ty);
                    Ok(self.handle(class, Holding::Value, passing == Passing::In))
                })
            }
            CXType_LValueReference | CXType_RValueReference | CXType_Pointer
                if ty.pointee().kind() == CXType_Record && !self.is_plain(ty.pointee()) =>
            {
                let value = self.shape(ty.pointee(), passing)?;
                self.indirect_object(ty, value, passing).ok_or_else(|| unsupported(written))
            }
            CXType_LValueReference | CXType_RValueReference => {
                self.plain_reference(ty, passing).ok_or_else(|| unsupported(written))
            }
            CXType_MemberPointer if passing == Passing::In => {
                self.member_pointer(ty).ok_or_else(|| unsupported(written))
            }
            _ if self.is_plain(ty)
                || matches!(ty.kind(), CXType_IncompleteArray | CXType_FunctionProto) =>
            {
                let image = self.parameter_type(written);
                let image = self.code.types[image].plain;
                let spelling = self.code.types.spell(image).ok_or_else(|| unsupported(written))?;
                Ok(Shape { spelling, image, form: Form::Plain })
            }
            _ => Err(unsupported(written)),
        }
    }

    /// The shape of `ty`, a pointer or a reference to an object or a standard value. `value` is the
    /// shape of what it leads to.
    fn indirect_object(
        &mut self,
        ty: ClangType<'a>,
        value: Shape,
        passing: Passing,
    ) -> Option<Shape> {
        let to = ty.pointee();
        let is_pointer = ty.kind() == CXType_Pointer;
        let is_rvalue = ty.kind() == CXType_RValueReference;
        // If the test need not see changes through it, a reference is as good as a value.
        let is_only_read = to.is_const() || passing == Passing::Out;
        let holding = if is_pointer {
            Holding::Pointer
        } else if is_rvalue && passing == Passing::In {
            Holding::Moved
        } else {
            Holding::Reference
        };
        match value.handle() {
            Some(object) if object.holding == Holding::Value => {
                Some(self.handle(object.class, holding, to.is_const()))
            }
            Some(smart_pointer) => {
                let is_shared = smart_pointer.holding == Holding::Shared;
                (!is_pointer && (is_rvalue || (is_shared && is_only_read))).then_some(value)
            }
            None if !is_pointer && (is_rvalue || is_only_read) => Some(value),
            None if passing == Passing::In => {
                let class = self.value_class(to, value);
                Some(self.handle(class, holding, to.is_const()))
            }
            None => None,
        }
    }

    /// The shape of `ty`, a reference to plain data: the value itself, or a pointer if the code may
    /// change it or it is a record.
    fn plain_reference(&mut self, ty: ClangType<'a>, passing: Passing) -> Option<Shape> {
        let to = ty.pointee();
        let value = self.shape(to, passing).ok()?;
        let is_array = to.array_len().is_some();
        let is_lvalue = passing == Passing::In && ty.kind() == CXType_LValueReference;
        if !matches!(value.form, Form::Plain) || (is_array && !is_lvalue) {
            return None;
        }
        let target = self.ty(to);
        let is_constant_scalar = to.is_const() && to.kind() != CXType_Record && !is_array;
        if passing == Passing::Out || ty.kind() == CXType_RValueReference || is_constant_scalar {
            return Some(value);
        }
        Some(Shape { image: self.pointer_to(target), form: Form::Reference, ..value })
    }

    /// A choice among the public members that have the type which `ty` points to.
    fn member_pointer(&mut self, ty: ClangType<'a>) -> Option<Shape> {
        let (owner, wanted) = (ty.class(), spelling(ty.pointee()));
        let mut all = members(owner.declaration());
        all.retain(|member| {
            matches!(member.kind(), CXCursor_FieldDecl | CXCursor_CXXMethod)
                && member.is_public()
                && !member.is_static_method()
                && !member.is_deleted()
                && member.bit_width().is_none()
                && spelling(member.ty()) == wanted
        });
        let address = |member: &Cursor| format!("&{}::{}", spelling(owner), member.name());
        let form = Form::Choice(all.iter().map(address).collect());
        (!all.is_empty()).then(|| Shape { spelling: spelling(ty), form, ..self.unseen_item() })
    }

    /// The shape of an element of a standard type.
    pub(super) fn item(&mut self, ty: ClangType<'a>, passing: Passing) -> Result<Shape, String> {
        let shape = match self.shape(ty, passing) {
            Ok(Shape { form: Form::Handle(_), .. }) => self.parts(ty, passing),
            Ok(Shape { form: Form::Reference | Form::Unseen | Form::Slot { .. }, .. }) => None,
            shape => shape.ok(),
        };
        match (shape, passing) {
            (Some(shape), _) => Ok(shape),
            (None, Passing::Out) => Ok(self.unseen_item()),
            (None, Passing::In) => {
                Err(format!("holds a `{}`, which no test can put there", spelling(ty)))
            }
        }
    }

    /// The shape of `ty` if it leads to a pointer or a smart pointer in which the callee can leave an object.
    fn slot(&mut self, ty: ClangType<'a>) -> Option<Shape> {
        let held = ty.pointee();
        let may_hold = matches!(held.kind(), CXType_Pointer | CXType_Record);
        if !matches!(ty.kind(), CXType_Pointer | CXType_LValueReference)
            || held.is_const()
            || !may_hold
        {
            return None;
        }
        if held.kind() == CXType_Record && !held.declaration().name().ends_with("_ptr") {
            return None;
        }
        self.shape(held, Passing::Out).ok()?.handle().filter(|handle| handle.may_be_null())?;
        let form = Form::Slot { is_addressed: ty.kind() == CXType_Pointer };
        Some(Shape { spelling: spelling(held), form, ..self.unseen_item() })
    }
}
