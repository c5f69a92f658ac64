//! The shapes of objects within standard values, such as the elements of a vector. No earlier call gives these, so a
//! test spells each out in place, and asserts its public fields.

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::cxx::{Accessor, Form, Shape};

use super::Passing;
use super::lifetimes::may_keep;
use super::names::spelling;
use super::records::{is_move_only, members};
use super::standard::image_name;
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;

/// So many objects may lie within each other. This also ends the shape of a tree.
const DEEPEST_NESTING: usize = 3;

impl<'a> Lowerer<'a> {
    /// `None` unless it is a class of the project's that can be made of plain and standard values, or shows some.
    pub(super) fn parts(&mut self, ty: ClangType<'a>, passing: Passing) -> Option<Shape> {
        let (ty, record) = (ty.canonical(), ty.canonical().declaration());
        if ty.kind() != CXType_Record
            || record.kind() == CXCursor_UnionDecl
            || self.is_system(record)
            || self.cxx.open_objects.contains(&record.identity())
            || self.cxx.open_objects.len() == DEEPEST_NESTING
        {
            return None;
        }
        self.cxx.open_objects.push(record.identity());
        let is_constructed = passing == Passing::In && !is_aggregate(ty);
        let parts = match passing {
            Passing::Out => self.shown_fields(ty),
            Passing::In if is_move_only(ty) || record.is_abstract() => None,
            Passing::In if is_constructed => self.fullest_constructor(record),
            Passing::In => self.given_parts(&ty.fields()),
        };
        self.cxx.open_objects.pop();
        let (parts, spelling) = (parts?, spelling(record.ty()));
        let fields = parts.iter().map(|part| (part.member.clone(), part.shape.image));
        // What is left out of a tree depends on where it is met, and so does the image.
        let names = Vec::from_iter(parts.iter().map(|part| part.shape.image.0.to_string()));
        let name = format!("{} ({})", image_name(&spelling, passing), names.join(" "));
        let image = self.image_record(name, fields.collect());
        Some(Shape { spelling, image, form: Form::Parts { parts, is_constructed } })
    }

    fn shown_fields(&mut self, ty: ClangType<'a>) -> Option<Vec<Accessor>> {
        let fields = ty.fields().into_iter();
        let shown = Vec::from_iter(fields.filter_map(|field| self.accessor(field)));
        Some(shown).filter(|shown| !shown.is_empty())
    }

    /// `None` unless a test can give a value for each of the fields or parameters.
    fn given_parts(&mut self, cursors: &[Cursor<'a>]) -> Option<Vec<Accessor>> {
        let mut parts = Vec::new();
        for (cursor, number) in cursors.iter().zip(1..) {
            let shape = self.item(cursor.ty(), Passing::In).ok()?;
            // Nothing would tie a buffer to its length.
            let is_buffer = cursor.ty().canonical().array_len().is_some()
                || (cursor.ty().canonical().kind() == CXType_Pointer && cursors.len() > 1);
            if is_buffer {
                return None;
            }
            let name = Some(cursor.name()).filter(|name| is_identifier(name));
            parts.push(Accessor { member: name.unwrap_or(format!("arg{number}")), shape });
        }
        Some(parts)
    }

    fn fullest_constructor(&mut self, record: Cursor<'a>) -> Option<Vec<Accessor>> {
        let is_usable = |member: &Cursor| {
            member.kind() == CXCursor_Constructor
                && member.is_public()
                && !member.is_deleted()
                && !member.parameters().iter().any(|own| may_keep(*member, own.ty()))
        };
        let mut constructors = Vec::from_iter(members(record).into_iter().filter(is_usable));
        constructors.sort_by_key(|own| std::cmp::Reverse(own.parameters().len()));
        let is_instance = record.pattern().is_some();
        constructors.retain(|own| !is_instance || own.parameters().is_empty());
        constructors.into_iter().find_map(|own| self.given_parts(&own.parameters()))
    }
}

fn is_aggregate(ty: ClangType) -> bool {
    let is_special = |member: &Cursor| {
        matches!(member.kind(), CXCursor_Constructor | CXCursor_CXXBaseSpecifier)
            || member.is_virtual()
    };
    !members(ty.declaration()).iter().any(is_special)
        && ty.fields().iter().all(|field| field.is_public())
}
