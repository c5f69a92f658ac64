//! Lowers types. They are interned, so that each is lowered once.

use std::collections::HashMap;

use clang_sys::*;
use evocov_model::case::{is_identifier, is_name};
use evocov_model::types::{self, Enum, EnumId, Field, Kind, Record, RecordId, Signature, TypeId};
use evocov_support::public_members;

use super::Lowerer;
use super::builtins::builtin;
use crate::clang::{ClangType, Cursor};

#[derive(Default)]
pub struct InternedTypes {
    by_identity: HashMap<usize, TypeId>,
    by_key: HashMap<TypeKey, TypeId>,
}

/// What makes two types the same, where libclang has different objects for them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TypeKey {
    Builtin(CXTypeKind),
    /// A typedef, a record or an enum, by the identity of its declaration.
    Declared(usize),
    Pointer(TypeId),
    Qualified {
        base: TypeId,
        is_const: bool,
        is_volatile: bool,
    },
}

impl<'a> Lowerer<'a> {
    pub(super) fn ty(&mut self, ty: ClangType<'a>) -> TypeId {
        if let Some(known) = self.interned.by_identity.get(&ty.identity()) {
            return *known;
        }
        let base = self.unqualified(ty);
        let id = self.qualified(base, ty.is_const(), ty.is_volatile());
        self.interned.by_identity.insert(ty.identity(), id);
        id
    }

    /// libclang shows a parameter's type as it was written, before arrays and functions decay.
    pub(super) fn parameter_type(&mut self, ty: ClangType<'a>) -> TypeId {
        let id = self.ty(ty);
        let written = &self.code.types[id];
        match written.kind {
            Kind::Array { element, .. } => {
                let element = self.qualified(element, written.is_const, written.is_volatile);
                self.pointer_to(element)
            }
            Kind::Function(_) => self.pointer_to(id),
            _ => id,
        }
    }

    fn intern(&mut self, key: TypeKey, make: impl FnOnce(&mut Self) -> TypeId) -> TypeId {
        if let Some(known) = self.interned.by_key.get(&key) {
            return *known;
        }
        let id = make(self);
        *self.interned.by_key.entry(key).or_insert(id)
    }

    fn push(&mut self, ty: types::Type) -> TypeId {
        self.code.types.types.push(ty);
        TypeId(self.code.types.types.len() as u32 - 1)
    }

    pub(super) fn qualified(&mut self, base: TypeId, is_const: bool, is_volatile: bool) -> TypeId {
        if !is_const && !is_volatile {
            return base;
        }
        self.intern(TypeKey::Qualified { base, is_const, is_volatile }, |this| {
            let mut ty = this.code.types[base].clone();
            ty.is_const |= is_const;
            ty.is_volatile |= is_volatile;
            this.push(ty)
        })
    }

    pub(super) fn pointer_to(&mut self, to: TypeId) -> TypeId {
        let size = self.code.types.pointer_size;
        self.intern(TypeKey::Pointer(to), |this| this.code.types.add(Kind::Pointer(to), size, None))
    }

    fn unqualified(&mut self, ty: ClangType<'a>) -> TypeId {
        if let Some(id) = self.language.ty(self, ty) {
            return id;
        }
        match ty.kind() {
            CXType_Elaborated => self.ty(ty.named()),
            CXType_Typedef => self.typedef(ty.declaration()),
            CXType_Record => self.record(ty.declaration()),
            CXType_Enum => self.enumeration(ty.declaration()),
            CXType_Pointer => {
                let to = self.ty(ty.pointee());
                self.pointer_to(to)
            }
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => {
                let element = self.ty(ty.element());
                let len = ty.array_len();
                let size = self.code.types[element].size * len.unwrap_or(0);
                self.code.types.add(Kind::Array { element, len }, size, None)
            }
            CXType_FunctionProto | CXType_FunctionNoProto => {
                let prototyped = ty.kind() == CXType_FunctionProto;
                let signature = Signature {
                    result: self.ty(ty.result()),
                    parameters: ty
                        .parameters()
                        .into_iter()
                        .map(|parameter| self.parameter_type(parameter))
                        .collect(),
                    variadic: prototyped && ty.is_variadic(),
                    prototyped,
                };
                self.code.types.add(Kind::Function(signature), 0, None)
            }
            CXType_Complex => {
                let part = self.ty(ty.element());
                let name = self.code.types.spell(part).map(|name| format!("_Complex {name}"));
                self.code.types.add(Kind::Complex(part), ty.size(), name)
            }
            CXType_Atomic => {
                let value = self.ty(ty.atomic_value());
                let name = self.code.types.spell(value).map(|name| format!("_Atomic({name})"));
                self.code.types.add(self.code.types[value].kind.clone(), ty.size(), name)
            }
            _ if ty.canonical().kind() != ty.kind() => self.ty(ty.canonical()),
            kind => match builtin(kind) {
                Some((name, lowered)) => self.intern(TypeKey::Builtin(kind), |this| {
                    let size = if lowered == Kind::Void { 0 } else { ty.size() };
                    this.code.types.add(lowered, size, Some(name.to_owned()))
                }),
                // libclang crashes if it is asked for the size of `<builtin fn type>`.
                None if kind == CXType_Invalid || ty.spelling().starts_with('<') => {
                    self.code.types.add(Kind::Opaque, 0, None)
                }
                None => self.code.types.add(Kind::Opaque, ty.size(), None),
            },
        }
    }

    fn typedef(&mut self, declaration: Cursor<'a>) -> TypeId {
        self.intern(TypeKey::Declared(declaration.identity()), |this| {
            let mut aliased = this.ty(declaration.aliased_type());
            // On 32-bit x86 a `va_list` is a `char *`. It is made opaque, since only `va_start` may
            // set it.
            if declaration.name() == "__builtin_va_list"
                && this.code.types.pointee(aliased).is_some()
            {
                let records = &mut this.code.types.records;
                records.push(Record { is_va_list: true, ..Record::default() });
                let kind = Kind::Record(RecordId(records.len() as u32 - 1));
                let list = this.code.types.add(kind, 0, None);
                aliased = this.pointer_to(list);
            }
            if !is_visible(declaration) {
                return aliased;
            }
            let mut ty = this.code.types[aliased].clone();
            if ty.plain == aliased || this.code.types.spell(ty.plain).is_none() {
                ty.plain = TypeId(this.code.types.types.len() as u32);
            }
            ty.name = Some(declaration.name());
            ty.aliased = Some(aliased);
            this.push(ty)
        })
    }

    pub(super) fn record(&mut self, declaration: Cursor<'a>) -> TypeId {
        let key = TypeKey::Declared(declaration.identity());
        if let Some(known) = self.interned.by_key.get(&key) {
            return *known;
        }
        let declaration = declaration.definition().unwrap_or(declaration);
        let name = self.tag_name(declaration);
        let record = RecordId(self.code.types.records.len() as u32);
        self.code.types.records.push(Record {
            is_union: declaration.kind() == CXCursor_UnionDecl,
            is_va_list: declaration.name().starts_with("__va_list"),
            is_packed: declaration
                .ty()
                .fields()
                .iter()
                .any(|field| field.ty().alignment() > declaration.ty().alignment()),
            has_defaults: self.language.has_defaults(declaration),
            ..Record::default()
        });
        // The record is interned before its fields are lowered, since they may point back to it.
        let id = self.code.types.add(Kind::Record(record), declaration.ty().size(), name);
        self.interned.by_key.insert(key, id);
        self.record_origins.insert(record, declaration);
        let mut fields = declaration.ty().fields();
        if let Some(public) = self.public_members(declaration) {
            fields.retain(|field| public.contains(&field.name().as_str()));
        }
        let fields = fields.into_iter().map(|field| Field {
            name: Some(field.name()).filter(|name| is_identifier(name)),
            ty: self.ty(field.ty()),
            bit_offset: field.bit_offset(),
            bit_width: field.bit_width(),
        });
        let fields = fields.collect();
        self.code.types.records[record.0 as usize].fields = fields;
        id
    }

    /// `None` unless the record is an opaque type of the C library. C++ spells a tag without its keyword.
    fn public_members(&self, declaration: Cursor<'a>) -> Option<Vec<&'static str>> {
        if !self.is_system(declaration) {
            return None;
        }
        public_members(&declaration.ty().spelling())
            .or_else(|| public_members(&format!("struct {}", declaration.name())))
    }

    fn enumeration(&mut self, declaration: Cursor<'a>) -> TypeId {
        self.intern(TypeKey::Declared(declaration.identity()), |this| {
            let declaration = declaration.definition().unwrap_or(declaration);
            let underlying = this.ty(declaration.enum_type());
            let signed = this.code.types.is_signed(underlying);
            let mut constants = Vec::new();
            for child in declaration.children() {
                if child.kind() == CXCursor_EnumConstantDecl && is_visible(declaration) {
                    let name = this.language.enumerator_name(child);
                    if is_name(&name) {
                        constants.push((name, child.enum_value(signed)));
                    }
                }
            }
            let name = this.tag_name(declaration);
            let types = &mut this.code.types;
            types.enums.push(Enum { signed, constants });
            let kind = Kind::Enum(EnumId(types.enums.len() as u32 - 1));
            let name = name.or_else(|| types[underlying].name.clone());
            types.add(kind, types[underlying].size, name)
        })
    }

    /// The name of a record or an enum, if a test can use it: `struct tag`, or the typedef name of
    /// an anonymous type.
    fn tag_name(&self, declaration: Cursor) -> Option<String> {
        let spelling = self.language.tag_spelling(self, declaration);
        let is_usable = !spelling.contains('(') && !spelling.contains("__va_list");
        (is_usable && is_visible(declaration)).then_some(spelling)
    }
}

/// Whether a test, which stands at file scope, can refer to the declaration.
fn is_visible(declaration: Cursor) -> bool {
    declaration.scopes().all(|scope| {
        ![CXCursor_FunctionDecl, CXCursor_CXXMethod, CXCursor_Constructor].contains(&scope.kind())
    })
}
