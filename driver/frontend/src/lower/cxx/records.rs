//! Questions about a struct or a class, above all whether it is plain data or an object.

use clang_sys::*;

use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;
use crate::lower::builtins::builtin;
use crate::lower::cxx::is_record;

/// The declarations within a record. libclang shows those of a template's instance only in the
/// template.
pub fn members(record: Cursor) -> Vec<Cursor> {
    let own = record.definition().unwrap_or(record).children();
    let is_shown =
        own.iter().any(|member| matches!(member.kind(), CXCursor_FieldDecl | CXCursor_CXXMethod));
    match record.pattern() {
        Some(template) if !is_shown => template.definition().unwrap_or(template).children(),
        _ => own,
    }
}

/// Whether the record has a constructor, or a field with an initialiser.
pub fn has_defaults(record: Cursor) -> bool {
    members(record).iter().any(|member| match member.kind() {
        CXCursor_Constructor => true,
        CXCursor_FieldDecl if member.bit_width().is_none() => member
            .children()
            .iter()
            .any(|child| child.is_expression() && child.span().start > member.offset()),
        _ => false,
    })
}

pub fn is_reference(ty: ClangType) -> bool {
    matches!(ty.canonical().kind(), CXType_LValueReference | CXType_RValueReference)
}

pub fn has_default_constructor(ty: ClangType) -> bool {
    let members = members(ty.canonical().declaration());
    members.iter().all(|member| member.kind() != CXCursor_Constructor)
        || members.iter().any(|member| {
            member.is_default_constructor() && member.is_public() && !member.is_deleted()
        })
}

pub fn is_move_only(ty: ClangType) -> bool {
    // A standard container declares a copy constructor even where that cannot be used.
    let spelling = ty.canonical().spelling();
    if spelling.starts_with("std::") && spelling.contains("std::unique_ptr<") {
        return true;
    }
    let members = members(ty.canonical().declaration());
    if let Some(copy) = members.iter().find(|member| member.is_copy_constructor()) {
        return copy.is_deleted();
    }
    let is_unique = |field: &Cursor| field.ty().canonical().spelling().contains("unique_ptr<");
    members.iter().any(|member| member.is_move_constructor())
        || ty.canonical().fields().iter().any(is_unique)
}

/// The public bases of a class and theirs, depth first.
pub fn bases(ty: ClangType) -> Vec<ClangType> {
    let mut found = Vec::new();
    for member in members(ty.declaration()) {
        if member.kind() == CXCursor_CXXBaseSpecifier && member.is_public() {
            let base = member.ty().canonical();
            if base.kind() == CXType_Record {
                found.push(base);
                found.extend(bases(base));
            }
        }
    }
    found
}

/// A class, and then its `bases`.
pub fn with_bases(ty: ClangType) -> impl Iterator<Item = ClangType> {
    std::iter::once(ty).chain(bases(ty))
}

impl<'a> Lowerer<'a> {
    /// Whether C has such a type, so that a test may fill it field by field.
    pub(super) fn is_plain(&mut self, ty: ClangType<'a>) -> bool {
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

    fn is_plain_record(&mut self, ty: ClangType<'a>) -> bool {
        // A system's record outside any namespace is one of the C library. So is a union within
        // it, such as the one that holds the handler of a `struct sigaction`.
        let declaration = ty.declaration();
        if self.is_system(declaration) {
            let owner = declaration.parent().filter(|owner| is_record(*owner));
            return match owner {
                Some(owner)
                    if declaration.kind() == CXCursor_UnionDecl && ty.spelling().contains('(') =>
                {
                    self.is_plain(owner.ty())
                }
                _ => !ty.spelling().contains("::"),
            };
        }
        let members = members(ty.declaration());
        let is_special = |member: &Cursor| {
            matches!(member.kind(), CXCursor_CXXBaseSpecifier | CXCursor_Destructor)
                || member.is_virtual()
                || member.is_copy_constructor()
        };
        let fields = ty.fields();
        !fields.is_empty()
            && has_default_constructor(ty)
            && !members.iter().any(is_special)
            && fields.iter().all(|field| {
                field.is_public() && !field.ty().is_const() && self.is_plain(field.ty())
            })
    }

    /// The symbols of those `wanted` functions of a class and its bases that another unit must
    /// define.
    pub(super) fn undefined_members(
        &self,
        ty: ClangType,
        wanted: impl Fn(Cursor) -> bool,
    ) -> Vec<String> {
        let mut symbols = Vec::new();
        for owner in with_bases(ty).map(ClangType::declaration) {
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
}
