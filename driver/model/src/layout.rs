//! The scalars that a type is made of, and the ways to them.

use std::ops::{Range, RangeInclusive};

use crate::case::Step;
use crate::types::{Field, Kind, RecordId, TypeId, Types};

/// A scalar within an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub offset: u64,
    pub ty: TypeId,
    /// For a bit-field: the first bit within the byte at `offset`, and the width.
    pub bits: Option<(u8, u8)>,
    /// The innermost field that holds it.
    pub field: Option<(RecordId, u32)>,
}

impl Leaf {
    pub fn whole(offset: u64, ty: TypeId) -> Self {
        Self { offset, ty, bits: None, field: None }
    }

    /// The part of this record that is its field `number`.
    pub fn member(self, record: RecordId, number: usize, field: &Field) -> Self {
        Self {
            offset: self.offset + field.bit_offset / 8,
            ty: field.ty,
            bits: field.bit_width.map(|width| ((field.bit_offset % 8) as u8, width as u8)),
            field: Some((record, number as u32)),
        }
    }

    /// The part of this array that is its element `index`.
    pub fn element(self, types: &Types, element: TypeId, index: u64) -> Self {
        Self { offset: self.offset + index * types[element].size, ty: element, ..self }
    }

    /// The bytes that it touches. A flexible array has no end.
    pub fn bytes(self, types: &Types) -> Range<u64> {
        let size = match (self.bits, &types[self.ty].kind) {
            (Some((first, width)), _) => (u64::from(first) + u64::from(width)).div_ceil(8),
            (_, Kind::Array { len: None | Some(0), .. }) => u64::from(u32::MAX),
            _ if types.flexible_member(self.ty).is_some() => u64::from(u32::MAX),
            _ => types[self.ty].size,
        };
        self.offset..self.offset + size
    }
}

impl Types {
    /// The last field of a struct, if it is an array without a length, and its elements' type.
    pub fn flexible_member(&self, ty: TypeId) -> Option<(&Field, TypeId)> {
        let field = self.as_record(ty)?.fields.last()?;
        match self[field.ty].kind {
            Kind::Array { element, len: None | Some(0) } if self[element].size > 0 => {
                Some((field, element))
            }
            _ => None,
        }
    }

    /// The values of an integer. Those of `unsigned __int128` wrap around into negative ones.
    pub fn range(&self, part: Leaf) -> RangeInclusive<i128> {
        let width = part.bits.map_or(self[part.ty].size as u32 * 8, |(_, width)| width.into());
        match self[part.ty].kind {
            Kind::Bool => 0..=1,
            _ if width == 0 || width >= 128 => i128::MIN..=i128::MAX,
            _ if self.is_signed(part.ty) => -(1 << (width - 1))..=(1 << (width - 1)) - 1,
            _ => 0..=i128::MAX >> (127 - width),
        }
    }

    /// Visits the scalars of `part` that overlap `range`, in every member of a union.
    pub fn leaves(&self, part: Leaf, range: &Range<u64>, visit: &mut impl FnMut(Leaf)) {
        let bytes = part.bytes(self);
        if bytes.start >= range.end || bytes.end <= range.start {
            return;
        }
        match self[part.ty].kind {
            Kind::Array { element, .. } | Kind::Complex(element) if self[element].size > 0 => {
                let size = self[element].size;
                let first = range.start.saturating_sub(part.offset) / size;
                for index in first..(range.end.min(bytes.end) - part.offset).div_ceil(size) {
                    self.leaves(part.element(self, element, index), range, visit);
                }
            }
            Kind::Record(id) if !self.record(id).is_va_list => {
                for (number, field) in self.record(id).fields.iter().enumerate() {
                    if field.name.is_some() || field.bit_width.is_none() {
                        self.leaves(part.member(id, number, field), range, visit);
                    }
                }
            }
            Kind::Bool | Kind::Int { .. } | Kind::Enum(_) | Kind::Float | Kind::Pointer(_) => {
                visit(part)
            }
            _ => {}
        }
    }

    /// The part that one step leads to, looking through anonymous members.
    pub fn step(&self, part: Leaf, step: &Step) -> Option<Leaf> {
        match (&self[part.ty].kind, step) {
            (Kind::Array { element, len }, Step::Index(index)) => {
                let fits =
                    len.is_none_or(|len| *index <= len || len == 0) && *index <= u32::MAX.into();
                fits.then(|| part.element(self, *element, *index))
            }
            (Kind::Record(id), Step::Field(name)) => {
                self.record(*id).fields.iter().enumerate().find_map(|(number, field)| {
                    let member = part.member(*id, number, field);
                    match &field.name {
                        Some(own) => (own == name).then_some(member),
                        None => self.step(member, step),
                    }
                })
            }
            _ => None,
        }
    }

    /// The steps from `part` to what lies at `offset`: the first thing there of type `wanted`, or
    /// failing that the outermost. `None` if nothing starts there.
    pub fn steps_to(&self, part: Leaf, offset: u64, wanted: TypeId) -> Option<Vec<Step>> {
        let search = |accept: &dyn Fn(TypeId) -> bool| self.find(part, offset, accept);
        let mut steps = search(&|ty| self.same(ty, wanted))
            .or_else(|| search(&|ty| !matches!(self[ty].kind, Kind::Array { .. })))?;
        steps.reverse();
        Some(steps)
    }

    /// Whether something of type `wanted` starts at `offset`.
    pub fn has_at(&self, part: Leaf, offset: u64, wanted: TypeId) -> bool {
        self.find(part, offset, &|ty| self.same(ty, wanted)).is_some()
    }

    fn find(&self, part: Leaf, offset: u64, accept: &dyn Fn(TypeId) -> bool) -> Option<Vec<Step>> {
        if part.offset == offset && part.bits.is_none() && accept(part.ty) {
            return Some(Vec::new());
        }
        if !part.bytes(self).contains(&offset) {
            return None;
        }
        let within = |part, step: Option<Step>| {
            let mut steps = self.find(part, offset, accept)?;
            steps.extend(step);
            (!steps.is_empty()).then_some(steps)
        };
        match self[part.ty].kind {
            Kind::Array { element, .. } => {
                let index = (offset - part.offset).checked_div(self[element].size)?;
                within(part.element(self, element, index), Some(Step::Index(index)))
            }
            Kind::Record(id) => {
                self.record(id).fields.iter().enumerate().find_map(|(number, field)| {
                    within(part.member(id, number, field), field.name.clone().map(Step::Field))
                })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Record;

    /// `struct { int id; union { short pair[2]; int whole; }; }`
    fn sample() -> (Types, Leaf, TypeId) {
        let mut types = Types::default();
        let integer = Kind::Int { signed: true, text: false };
        let (int, short) = (types.add(integer.clone(), 4, None), types.add(integer, 2, None));
        let pair = types.add(Kind::Array { element: short, len: Some(2) }, 4, None);
        let field = |name: Option<&str>, ty, bit_offset| Field {
            name: name.map(str::to_owned),
            ty,
            bit_offset,
            bit_width: None,
        };
        let inner = types.add(Kind::Record(RecordId(0)), 4, None);
        let outer = types.add(Kind::Record(RecordId(1)), 8, None);
        let members = vec![field(Some("pair"), pair, 0), field(Some("whole"), int, 0)];
        types.records.push(Record { is_union: true, fields: members, ..Record::default() });
        let fields = vec![field(Some("id"), int, 0), field(None, inner, 32)];
        types.records.push(Record { fields, ..Record::default() });
        (types, Leaf::whole(0, outer), short)
    }

    #[test]
    fn a_range_finds_its_scalars_in_every_union_member() {
        let (types, outer, _) = sample();
        let mut found = Vec::new();
        types.leaves(outer, &(6..8), &mut |leaf| found.push(leaf.bytes(&types)));
        assert_eq!(found, [6..8, 4..8]);
    }

    #[test]
    fn steps_pass_through_anonymous_members() {
        let (types, outer, short) = sample();
        let steps = types.steps_to(outer, 6, short).unwrap();
        assert_eq!(steps, [Step::Field("pair".into()), Step::Index(1)]);
        let end = steps.iter().try_fold(outer, |part, step| types.step(part, step)).unwrap();
        assert_eq!((end.offset, end.ty), (6, short));
    }
}
