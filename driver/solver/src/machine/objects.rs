//! The objects behind names and addresses, and what they start with.

use evocov_model::criteria::QUERY_MONITOR;
use evocov_model::deviation::Deviation;
use evocov_model::layout::Leaf;
use evocov_model::syntax::{Expr, ExprKind, Variable};
use evocov_model::types::{Kind, TypeId};

use super::Machine;
use super::access::{Lvalue, ObjectOffset};
use crate::memory::{Backing, Sharing, SymbolicState};
use crate::tables;
use crate::term::{ObjectId, Sort, Term, TermOp};

/// Objects that the interpreter creates lie above all of the worker's addresses.
pub const FIRST_ADDRESS: u64 = 0x6000_0000;

/// Identifies an object that outlives calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ObjectName<'a> {
    /// A global variable, by its symbol.
    Global(&'a str),
    /// A static local, by its function's first goal and its number in that function.
    Static {
        function: u32,
        local: u32,
    },
    Function(&'a str),
    /// A string literal, by its offset in the source.
    Text(u32),
    /// An object of the seed, by its address.
    Input(u32),
    Foreign(Term),
    /// How often a stub has been called.
    Calls(usize),
    Query,
}

impl<'a> Machine<'a> {
    pub(super) fn pointer_width(&self) -> u32 {
        8 * self.types.pointer_size as u32
    }

    pub(super) fn address_constant(&mut self, value: u64) -> Term {
        self.memory.terms.constant(value.into(), self.pointer_width())
    }

    pub(super) fn address_of(&mut self, id: ObjectId) -> Term {
        let (base, start) = (self.memory.object(id).base, self.address_constant(0));
        self.memory.terms.pointer(id, base, start)
    }

    /// For a proof, the object's address is unknown, so that the proof holds wherever it lies.
    pub(super) fn new_object(
        &mut self,
        size: Option<u64>,
        sharing: Sharing,
        backing: Option<Backing>,
    ) -> ObjectId {
        let address = self.next_address;
        self.next_address += (size.unwrap_or(0).min(1 << 20) + 64).next_multiple_of(64);
        let base = match self.is_proving() {
            true => self.memory.terms.unknown(Sort::Bits(self.pointer_width())),
            false => self.address_constant(address),
        };
        self.memory.add(base, size, sharing, backing)
    }

    pub(super) fn size_of(&self, ty: TypeId) -> Option<u64> {
        Some(self.types[ty].size)
            .filter(|size| *size > 0 && self.types.flexible_member(ty).is_none())
    }

    pub(super) fn temporary(&mut self, ty: TypeId) -> ObjectId {
        self.new_object(self.size_of(ty), Sharing::Shared, None)
    }

    pub(super) fn named(
        &mut self,
        name: ObjectName<'a>,
        make: impl FnOnce(&mut Self) -> ObjectId,
    ) -> ObjectId {
        if let Some(id) = self.named.get(&name) {
            return *id;
        }
        let id = make(self);
        *self.named.entry(name).or_insert(id)
    }

    pub(super) fn counter(&mut self, name: ObjectName<'a>) -> ObjectId {
        self.named(name, |this| this.new_object(Some(4), Sharing::Private, Some(Backing::Zero)))
    }

    pub(super) fn monitor(&mut self, number: u32) -> ObjectId {
        if number == QUERY_MONITOR {
            return self.counter(ObjectName::Query);
        }
        if let Some(id) = self.frame().monitors.get(&number) {
            return *id;
        }
        let id = self.new_object(Some(4), Sharing::Private, None);
        *self.frame().monitors.entry(number).or_insert(id)
    }

    pub(super) fn variable(&mut self, variable: &'a Variable, ty: TypeId) -> ObjectId {
        let function = match variable {
            Variable::Global(name) => return self.global(name),
            Variable::Field(_) => return self.field(variable, ty),
            _ => self.frame().function,
        };
        if let Variable::Local(local) = variable
            && let Some(value) = function.statics.get(local)
        {
            let name = ObjectName::Static { function: function.goals.start, local: *local };
            return self.named(name, |this| {
                let id = this.new_object(this.size_of(ty), Sharing::Shared, None);
                let is_fixed = this.types.is_read_only(ty);
                if is_fixed || !this.is_proving() {
                    this.start_with(name, id, ty, value.as_ref(), is_fixed);
                }
                id
            });
        }
        self.automatic(variable.clone(), ty)
    }

    pub(super) fn automatic(&mut self, variable: Variable, ty: TypeId) -> ObjectId {
        if let Some(id) = self.frame().variables.get(&variable) {
            return *id;
        }
        let is_aggregate = matches!(self.types[ty].kind, Kind::Array { .. } | Kind::Record(_));
        let is_shared = is_aggregate || self.frame().facts.addressed.contains(&variable);
        let id = self.new_object(
            self.size_of(ty),
            if is_shared { Sharing::Shared } else { Sharing::Private },
            None,
        );
        self.memory.objects[id.0 as usize].is_automatic = true;
        *self.frame().variables.entry(variable).or_insert(id)
    }

    pub(super) fn global(&mut self, name: &'a str) -> ObjectId {
        let (global, seed) = (&self.code.globals[name], self.memory.seed.as_ref());
        let placed =
            seed.and_then(|seed| seed.target.globals.iter().find(|global| global.name == name));
        let is_replaceable = self.is_proving() && self.code.replaceable.contains(name);
        let key = ObjectName::Global(&global.symbol);
        self.named(key, |this| {
            // What another unit defines may be another name of anything.
            let sharing = if global.is_defined && !is_replaceable {
                Sharing::Shared
            } else {
                Sharing::Foreign
            };
            let id = match placed {
                Some(placed) => {
                    let (start, size) = (placed.bytes.start, Some(placed.bytes.len() as u64));
                    let base = this.address_constant(start.into());
                    this.memory.add(
                        base,
                        size,
                        Sharing::Shared,
                        placed.is_settable.then_some(Backing::Seed(start)),
                    )
                }
                None => this.new_object(this.size_of(global.ty), sharing, None),
            };
            if this.is_proving() && tables::is_in_project(this.scope, name) {
                this.never_null.insert(this.memory.object(id).base);
            }
            // An initialiser that can be run is better, since its pointers keep their objects.
            let constant = if is_replaceable { None } else { global.constant.as_ref() };
            let can_be_run = constant.is_some_and(|value| {
                this.match_parts(Leaf::whole(0, global.ty), value, &mut Vec::new()).is_some()
            });
            if !can_be_run && let Some(table) = tables::table(this.scope, name) {
                this.fill_table(id, &table);
            } else if constant.is_some() {
                this.start_with(key, id, global.ty, constant, true);
            }
            id
        })
    }

    /// Gives an object the contents that it has before anything runs.
    fn start_with(
        &mut self,
        name: ObjectName<'a>,
        id: ObjectId,
        ty: TypeId,
        value: Option<&'a Expr>,
        is_fixed: bool,
    ) {
        // The value may hold the object's own address.
        self.named.insert(name, id);
        self.memory.objects[id.0 as usize].sharing = Sharing::Private;
        let state = std::mem::replace(&mut self.memory.state, SymbolicState::start());
        match value {
            Some(value) => self.initialise(id, ty, value),
            None => self.memory.reset(id, Some(Backing::Zero)),
        }
        self.memory.settle(id, if is_fixed { Sharing::Constant } else { Sharing::Shared });
        self.memory.state = state;
    }

    pub(super) fn text(&mut self, text: &'a Expr) -> ObjectId {
        let name = ObjectName::Text(text.span.start);
        self.named(name, |this| {
            let id = this.new_object(this.size_of(text.ty), Sharing::Constant, None);
            this.start_with(name, id, text.ty, Some(text), true);
            id
        })
    }

    pub(super) fn function(&mut self, name: &'a str) -> ObjectId {
        let id = self.named(ObjectName::Function(name), |this| {
            let seed = this.memory.seed.as_ref();
            match seed.and_then(|seed| seed.target.functions.iter().find(|(own, _, _)| own == name))
            {
                Some((_, _, address)) => {
                    let base = this.address_constant((*address).into());
                    this.memory.add(base, None, Sharing::Constant, None)
                }
                // It may be weak, and so null.
                None => this.new_object(None, Sharing::Foreign, None),
            }
        });
        self.functions.insert(id, name);
        id
    }

    /// The object that a pointer points into, and its offset there. The caller has already split a
    /// choice among pointers into its cases.
    pub(super) fn object_of(&mut self, pointer: Term) -> Option<ObjectOffset> {
        if let (TermOp::Pointer(id), [_, offset, _]) = self.memory.terms.parts(pointer) {
            return Some(ObjectOffset { id, offset });
        }
        let Some(seed) = &self.memory.seed else {
            let foreign = |this: &mut Self| this.memory.add(pointer, None, Sharing::Foreign, None);
            let id = self.named(ObjectName::Foreign(pointer), foreign);
            return Some(ObjectOffset { id, offset: self.address_constant(0) });
        };
        let (target, address) = (seed.target, self.memory.terms.value(pointer)? as u64);
        let id = if let Some(object) = seed.input.object_at(address) {
            self.named(ObjectName::Input(object.address()), |this| {
                let (base, backing) = (
                    this.address_constant(object.address().into()),
                    Backing::Seed(object.address()),
                );
                this.memory.add(base, Some(object.size.into()), Sharing::Shared, Some(backing))
            })
        } else if let Some(global) = target.global_at(address) {
            self.global(global.name)
        } else {
            let (name, ..) =
                target.functions.iter().find(|(_, _, own)| u64::from(*own) == address)?;
            self.function(name)
        };
        let base = self.memory.object(id).base;
        Some(ObjectOffset { id, offset: self.memory.terms.binary(TermOp::Subtract, pointer, base) })
    }

    /// Fills a whole object as its initialiser says.
    pub(super) fn initialise(&mut self, id: ObjectId, ty: TypeId, value: &'a Expr) {
        let mut parts = Vec::new();
        let matches = self.match_parts(Leaf::whole(0, ty), value, &mut parts).is_some();
        let items = Vec::from_iter(parts.iter().map(|(_, item)| *item));
        let has_text = items.iter().any(|item| matches!(item.kind, ExprKind::Text(_)));
        if matches
            && self.is_proving()
            && (self.has_conflict(value, &items)
                || (has_text && self.deviates(Deviation::CharacterSet)))
        {
            // The value of a text is its address, which says nothing of its bytes.
            if !matches!(value.kind, ExprKind::Text(_)) {
                self.value(value);
            }
            return self.memory.reset(id, None);
        }
        if !matches {
            // An item that is overridden or in excess is never evaluated.
            self.is_unsound |= matches!(value.kind, ExprKind::List(_)) && !value.is_pure();
            self.value(value);
            return self.memory.reset(id, None);
        }
        let is_filled = matches!(value.kind, ExprKind::List(_) | ExprKind::Text(_));
        self.memory.reset(id, is_filled.then_some(Backing::Zero));
        let whole = self.address_of(id);
        for (part, value) in parts {
            let place = self.part_of(whole, part);
            if let (Kind::Array { element, len }, ExprKind::Text(text)) =
                (&self.types[part.ty].kind, &value.kind)
            {
                for (byte, at) in text.iter().zip(0..len.unwrap_or(0)) {
                    let (place, byte) =
                        (self.part_of(place.address, Leaf::whole(at, *element)), (*byte).into());
                    let byte = self.memory.terms.constant(byte, 8);
                    self.store(Lvalue { is_volatile: false, ..place }, byte);
                }
            } else {
                let value = self.converted(value, part.ty);
                self.store(Lvalue { is_volatile: false, ..place }, value);
            }
        }
    }

    /// Pairs the items of an initialiser with the parts that they fill. `None` if it has designators,
    /// leaves out braces, or fills a union.
    fn match_parts(
        &self,
        part: Leaf,
        value: &'a Expr,
        parts: &mut Vec<(Leaf, &'a Expr)>,
    ) -> Option<()> {
        let types = self.types;
        let is_array = |item: &Expr| matches!(types[item.ty].kind, Kind::Array { .. });
        let members = match (&types[part.ty].kind, &value.kind) {
            (_, ExprKind::Opaque(_)) => return None,
            (Kind::Array { element, .. }, ExprKind::List(items))
                if types.is_integer(*element) && items.iter().any(is_array) =>
            {
                let [text] = &items[..] else { return None };
                return self.match_parts(part, text, parts);
            }
            (Kind::Array { element, len }, ExprKind::List(items)) => Vec::from_iter(
                (0..(*len)?.min(items.len() as u64)).map(|at| part.element(types, *element, at)),
            ),
            (Kind::Record(id), ExprKind::List(_)) if !types.record(*id).is_union => {
                let fields = types.record(*id).fields.iter().enumerate();
                let fields =
                    fields.filter(|(_, field)| field.name.is_some() || field.bit_width.is_none());
                fields.map(|(number, field)| part.member(*id, number, field)).collect()
            }
            (_, ExprKind::List(_)) => return None,
            (kind, _) => {
                let fits = match kind {
                    Kind::Array { element, len } => {
                        len.is_some()
                            && types.is_byte(*element)
                            && matches!(value.kind, ExprKind::Text(_))
                    }
                    Kind::Record(_) => types.same(part.ty, value.ty),
                    _ => true,
                };
                if !fits {
                    return None;
                }
                parts.push((part, value));
                return Some(());
            }
        };
        let items = value.operands();
        if items.len() > members.len() {
            return None;
        }
        for (member, item) in members.into_iter().zip(items) {
            self.match_parts(member, item, parts)?;
        }
        Some(())
    }
}
