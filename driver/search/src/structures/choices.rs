//! The finitisation: the values that each field of a structure may have.

use evocov_executor::{Cell, CellClass, Input, InputObject, ObjectRole};
use evocov_model::constraints::Domain;
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

use super::Bounds;
use crate::editor::{Editor, is_text};
use crate::knowledge::Knowledge;

use crate::tuning::faults::MAX_FIELD_VALUES;

#[derive(Clone, Copy)]
pub enum FieldChoice {
    Number(u128),
    Address(u32),
    /// A new node.
    Node(TypeId),
    /// A new array of numbers or pointers, which does not count as a node.
    Array(TypeId),
}

pub struct Chooser<'a> {
    pub known: &'a Knowledge<'a>,
    pub predicate: usize,
    pub bounds: Bounds,
}

impl Chooser<'_> {
    /// A call with an object that has only first values.
    pub fn start(&self) -> Option<Input> {
        let (target, mut input) = (self.known.target, Input::default());
        let frame = input.add_call(target, 0, self.predicate as u32)?;
        let argument = Cell::new(
            target.types(),
            frame.address(),
            target.frames[self.predicate].parameters[0],
        )?;
        let ty = target.scope.object_type(target.types().pointee(argument.ty)?)?;
        self.apply(&mut input, argument, FieldChoice::Node(ty)).map(|()| input)
    }

    pub fn apply(&self, input: &mut Input, cell: Cell, choice: FieldChoice) -> Option<()> {
        let target = self.known.target;
        let address = match choice {
            FieldChoice::Number(bits) => {
                cell.set(target, input, bits);
                return Some(());
            }
            FieldChoice::Address(address) => address,
            FieldChoice::Node(ty) if target.types().flexible_member(ty).is_none() => {
                self.add(input, ty, 1)?
            }
            FieldChoice::Node(ty) | FieldChoice::Array(ty) => {
                self.add(input, ty, self.bounds.highest.max(1))?
            }
        };
        input.set_pointer(target, cell.address, address.into());
        Some(())
    }

    fn add(&self, input: &mut Input, ty: TypeId, length: u32) -> Option<u32> {
        let (target, mut cells) = (self.known.target, Vec::new());
        let object = Editor::new(self.known, input).new_object(ty, length, ObjectRole::Data)?;
        target.cells(input, object.bytes(), &mut |cell| cells.push(cell));
        cells.retain(|cell| {
            cell.is_number()
                && (self.domain(object, *cell).is_some()
                    || !target.types().constants(cell.ty).is_empty())
        });
        for cell in cells {
            cell.set(target, input, *self.numbers(object, cell).first()?);
        }
        Some(object.address())
    }

    /// All the values of a field but its first, which it has now.
    pub fn others(&self, input: &Input, cell: Cell, nodes: u32) -> Vec<FieldChoice> {
        let Some(object) =
            input.object_at(cell.address.into()).filter(|object| object.is_variable())
        else {
            return Vec::new();
        };
        match cell.class {
            CellClass::Pointer => self.pointers(input, cell, nodes).unwrap_or_default(),
            _ => self.numbers(object, cell).into_iter().skip(1).map(FieldChoice::Number).collect(),
        }
    }

    fn domain(&self, object: InputObject, cell: Cell) -> Option<&Domain> {
        let parts = self.known.target.scope.constraints().of_types.get(&object.ty)?;
        let offset =
            u64::from(cell.address - object.address()) % self.known.target.types()[object.ty].size;
        let own = parts.iter().find(|part| {
            part.leaf.offset == offset && part.leaf.bits.map_or(0, |(first, _)| first) == cell.bit
        });
        own?.constraint.domain.as_ref()
    }

    /// The values of a numeric field, as bits.
    fn numbers(&self, object: InputObject, cell: Cell) -> Vec<u128> {
        let (target, domain) = (self.known.target, self.domain(object, cell));
        let (usual, constants) =
            (0..=i128::from(self.bounds.highest.max(1)), target.types().constants(cell.ty));
        let mut values = match domain {
            _ if cell.class == CellClass::Float => {
                let fitted = usual.map(|value| {
                    domain.map_or(value as f64, |domain| domain.fit_real(value as f64))
                });
                Vec::from_iter(fitted.map(|real| cell.real_bits(real) as i128))
            }
            Some(domain @ Domain::Integers(ranges)) => {
                let all =
                    Vec::from_iter(ranges.iter().cloned().flatten().take(MAX_FIELD_VALUES + 1));
                let lowest = domain.fit_integer(0);
                if all.len() <= MAX_FIELD_VALUES {
                    all
                } else {
                    usual.map(|value| domain.fit_integer(lowest + value)).collect()
                }
            }
            _ if is_text(target, object) && cell.bytes().end == object.bytes().end => vec![0],
            _ if is_text(target, object) => vec![0, b'a'.into(), b'b'.into()],
            _ if !constants.is_empty() => constants.iter().map(|(_, value)| *value).collect(),
            _ => usual.filter(|value| cell.integer(*value as u128) == *value).collect(),
        };
        values.sort_unstable();
        values.dedup();
        values.into_iter().map(|value| value as u128).collect()
    }

    fn pointers(&self, input: &Input, cell: Cell, nodes: u32) -> Option<Vec<FieldChoice>> {
        let (target, types) = (self.known.target, self.known.target.types());
        let to = types.pointee(cell.ty)?;
        if let Some(callees) = self.known.callees(input, cell) {
            return Some(vec![FieldChoice::Address(*callees.first()?)]);
        }
        let ty = target.scope.object_type(to)?;
        if types.as_record(ty).is_none() {
            return Some(vec![FieldChoice::Array(ty)]);
        }
        // A sentinel may be a variable, or a member of the object that is passed.
        let named = self.known.reaches.get(self.predicate).map(|reach| &reach.globals);
        let globals = target
            .globals
            .iter()
            .filter(|global| named.is_some_and(|named| named.contains(global.name)));
        let objects = input
            .objects
            .iter()
            .filter(|object| object.is_variable())
            .map(|object| (object.address(), object.ty));
        let mut choices = Vec::new();
        for (address, whole) in objects.chain(globals.map(|global| (global.bytes.start, global.ty)))
        {
            self.parts_of_type(Leaf::whole(address.into(), whole), ty, &mut choices);
        }
        if nodes < self.bounds.nodes {
            choices.push(FieldChoice::Node(ty));
        }
        Some(choices)
    }

    fn parts_of_type(&self, part: Leaf, wanted: TypeId, choices: &mut Vec<FieldChoice>) {
        let types = self.known.target.types();
        match types[part.ty].kind {
            _ if types.same(part.ty, wanted) => {
                choices.push(FieldChoice::Address(part.offset as u32))
            }
            Kind::Record(id) => {
                for (number, field) in types.record(id).fields.iter().enumerate() {
                    self.parts_of_type(part.member(id, number, field), wanted, choices);
                }
            }
            Kind::Array { element, len: Some(len) } if types.as_record(element).is_some() => {
                for index in 0..len.min(MAX_FIELD_VALUES as u64) {
                    self.parts_of_type(part.element(types, element, index), wanted, choices);
                }
            }
            _ => {}
        }
    }
}
