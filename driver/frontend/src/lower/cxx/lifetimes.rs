//! Which arguments of C++ must outlive their call, because something may go on referring to them.

use clang_sys::*;

use super::is_record;
use super::records::with_bases;
use crate::clang::{ClangType, Cursor};

/// The fields of fields are looked at to this depth.
const DEEPEST_FIELD: u32 = 2;

/// Whether a reference to a constant may end up in the function's result or in its object. Only the types are
/// asked, since the body is often in another unit.
pub fn may_keep(function: Cursor, parameter: ClangType) -> bool {
    let parameter = parameter.canonical();
    if parameter.kind() != CXType_LValueReference || !parameter.pointee().is_const() {
        return false;
    }
    let changes_object = !function.is_const_method() && !function.is_static_method();
    let object = function.parent().filter(|owner| is_record(*owner) && changes_object);
    let mut holders = object.map(Cursor::ty).into_iter().chain([function.ty().result()]);
    holders.any(|holder| may_refer_to(holder, parameter.pointee(), DEEPEST_FIELD))
}

fn may_refer_to(holder: ClangType, value: ClangType, depth: u32) -> bool {
    let (holder, has_parts) = (holder.canonical(), value.kind() == CXType_Record);
    match holder.kind() {
        CXType_Pointer | CXType_LValueReference => {
            let to = holder.pointee();
            let may_be_part = has_parts && to.is_const() && to.kind() != CXType_Record;
            may_be_part || to.spelling() == value.spelling()
        }
        CXType_Record
            if holder
                .declaration()
                .scopes()
                .any(|scope| ["std", "__gnu_cxx"].contains(&scope.name().as_str())) =>
        {
            let name = holder.declaration().name();
            has_parts && ["view", "span", "iterator"].iter().any(|word| name.ends_with(word))
        }
        CXType_Record if depth > 0 => {
            let mut fields = with_bases(holder).flat_map(ClangType::fields);
            fields.any(|field| may_refer_to(field.ty(), value, depth - 1))
        }
        _ => false,
    }
}
