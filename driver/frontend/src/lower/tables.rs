//! Lays out the initialiser of a constant as the numbers at each offset. That form needs none of the
//! unit's types, so proofs about other units can use it.

use std::collections::BTreeMap;

use clang_sys::*;
use evocov_model::code::{TableBytes, TableValue};
use evocov_model::layout::Leaf;
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};

use super::{Lowerer, is_file_scope};
use crate::clang::{Constant, Cursor};

/// The contents of a constant with more bytes than this are not kept.
const LARGEST_TABLE: u64 = 16 << 10;

impl Lowerer<'_> {
    /// See `Global::table`.
    pub(super) fn table(&self, value: Cursor, ty: TypeId) -> Option<Vec<TableBytes>> {
        let types = &self.code.types;
        if !(1..=LARGEST_TABLE).contains(&types[ty].size) || types.flexible_member(ty).is_some() {
            return None;
        }
        let mut entries = Vec::new();
        self.lay_out(Leaf::whole(0, ty), value, &mut entries)?;
        Some(entries)
    }

    /// The result is `None` if the value leaves out braces, so that it may fill only the start of
    /// the part, and the items after it the rest.
    fn lay_out(&self, part: Leaf, value: Cursor, entries: &mut Vec<TableBytes>) -> Option<()> {
        let types = &self.code.types;
        let ty = &types[part.ty];
        let bytes = part.bytes(types);
        let entry = |offset: u64, size: u64, held: TableValue| TableBytes {
            offset,
            size,
            value: held,
            span: value.span(),
        };
        let unknown = entry(bytes.start, bytes.end - bytes.start, TableValue::Unknown);
        if value.kind() == CXCursor_InitListExpr {
            let known = entries.len();
            if self.lay_out_list(part, value, entries).is_none() {
                entries.truncate(known);
                entries.push(unknown);
            }
        } else if let Kind::Array { element, .. } = ty.kind {
            let text = literal::parse_string(self.source.text_of(value.span()))?;
            if !types.is_byte(element) {
                return None;
            }
            for (byte, offset) in text.into_iter().zip(bytes) {
                entries.push(entry(offset, 1, TableValue::Bits(byte.into())));
            }
        } else if matches!(ty.kind, Kind::Record(_) | Kind::Complex(_) | Kind::Opaque) {
            return None;
        } else if part.bits.is_some() || ty.is_volatile {
            entries.push(unknown);
        } else {
            entries.push(TableBytes { value: self.scalar(value, part.ty), ..unknown });
        }
        Some(())
    }

    fn lay_out_list(&self, whole: Leaf, list: Cursor, entries: &mut Vec<TableBytes>) -> Option<()> {
        // An item that is given twice takes its last value.
        let mut items = BTreeMap::new();
        let mut next = 0;
        for item in list.children() {
            let is_designated = matches!(self.source.text_of(item.span()), [b'[', ..])
                || matches!(self.source.text_of(item.span()), [b'.', next, ..] if !next.is_ascii_digit());
            let mut value = item;
            if is_designated {
                let [designator, own] = item.children()[..] else { return None };
                (next, value) = (self.position(whole.ty, designator)?, own);
            }
            let part;
            (next, part) = self.part_from(whole, next)?;
            // Braces around a string do not make it the first element.
            if self.code.types.is_byte(part.ty)
                && self.source.text_of(value.span()).starts_with(b"\"")
            {
                return None;
            }
            items.insert(next, (part, value));
            next += 1;
        }
        items.into_values().try_for_each(|(part, value)| self.lay_out(part, value, entries))
    }

    /// The number of the element or the field that a designator names.
    fn position(&self, ty: TypeId, designator: Cursor) -> Option<u64> {
        if let Some(record) = self.code.types.as_record(ty) {
            let name = Some(designator.name());
            return record.fields.iter().position(|field| field.name == name).map(|at| at as u64);
        }
        match designator.evaluate()? {
            Constant::Int(index) => index.try_into().ok(),
            Constant::Float(_) => None,
        }
    }

    /// The first part from this number on that an item can fill, and its number.
    fn part_from(&self, whole: Leaf, number: u64) -> Option<(u64, Leaf)> {
        let types = &self.code.types;
        match types[whole.ty].kind {
            Kind::Array { element, len } if number < len? => {
                Some((number, whole.element(types, element, number)))
            }
            Kind::Record(id) if !types.record(id).is_union => {
                let mut fields = types.record(id).fields.iter().enumerate().skip(number as usize);
                let (at, field) =
                    fields.find(|(_, field)| field.name.is_some() || field.bit_width.is_none())?;
                Some((at as u64, whole.member(id, at, field)))
            }
            _ => None,
        }
    }

    /// libclang shows an item as it is written, perhaps without its conversion to `ty`.
    fn scalar(&self, value: Cursor, ty: TypeId) -> TableValue {
        let types = &self.code.types;
        let is_wide = value.ty().canonical().size() > 8;
        let number = match (&types[ty].kind, types[ty].size, value.evaluate()) {
            (Kind::Pointer(_), ..) => return self.address(value),
            _ if is_wide => return TableValue::Unknown,
            (Kind::Bool, _, Some(Constant::Int(number))) => u64::from(number != 0),
            (Kind::Int { .. } | Kind::Enum(_), size @ 1..=8, Some(Constant::Int(number))) => {
                number as u64 & (u64::MAX >> (64 - 8 * size))
            }
            (Kind::Float, 4, Some(Constant::Int(number))) => (number as f32).to_bits().into(),
            (Kind::Float, 8, Some(Constant::Int(number))) => (number as f64).to_bits(),
            (Kind::Float, size @ (4 | 8), Some(Constant::Float(number))) if !number.is_nan() => {
                if size == 4 {
                    (number as f32).to_bits().into()
                } else {
                    number.to_bits()
                }
            }
            _ => return TableValue::Unknown,
        };
        TableValue::Bits(number)
    }

    fn address(&self, mut value: Cursor) -> TableValue {
        loop {
            if value.kind() == CXCursor_StringLiteral {
                return TableValue::Address(None);
            }
            if let Some(Constant::Int(0)) = value.evaluate() {
                return TableValue::Bits(0);
            }
            let is_address_of = value.kind() == CXCursor_UnaryOperator
                && self.source.text_of(value.span()).starts_with(b"&");
            let operands =
                Vec::from_iter(value.children().into_iter().filter(|child| child.is_expression()));
            match (value.kind(), &operands[..]) {
                (
                    CXCursor_ParenExpr | CXCursor_CStyleCastExpr | CXCursor_UnexposedExpr,
                    [inner],
                ) => value = *inner,
                (_, [object]) if is_address_of => return address_of(*object),
                // The name of a pointer stands for its value, which may be null.
                _ if matches!(
                    value.ty().canonical().kind(),
                    CXType_ConstantArray | CXType_IncompleteArray | CXType_FunctionProto
                ) =>
                {
                    return address_of(value);
                }
                _ => return TableValue::Unknown,
            }
        }
    }
}

/// The address of a variable, of a member or an element of one, or of a function.
fn address_of(mut object: Cursor) -> TableValue {
    // An array that is indexed has decayed, by a conversion that libclang does not name.
    while (object.kind() == CXCursor_UnexposedExpr
        || object.ty().canonical().kind() != CXType_Pointer)
        && matches!(
            object.kind(),
            CXCursor_ParenExpr
                | CXCursor_UnexposedExpr
                | CXCursor_MemberRefExpr
                | CXCursor_ArraySubscriptExpr
        )
        && let Some(whole) = object.children().first()
    {
        // What a pointer leads to may be anywhere.
        if whole.kind() == CXCursor_DeclRefExpr && whole.ty().canonical().kind() == CXType_Pointer {
            return TableValue::Unknown;
        }
        object = *whole;
    }
    match object.referenced() {
        Some(target) if object.kind() == CXCursor_DeclRefExpr && is_file_scope(target) => {
            TableValue::Address(Some(target.name()))
        }
        _ => TableValue::Unknown,
    }
}
