//! Paths and values as Rust expressions, over the types that bindgen makes.

use std::collections::BTreeSet;
use std::fmt;

use evocov_model::binding::Bindings;
use evocov_model::case::{Object, Path, Step, Value};
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId, Types};

use evocov_model::vocabulary::{FLAG_JOINT, names_in};

use super::shim::{IN_TEST, Shim, require_passable};
use super::words::{self, identifier, local};
use super::{InRust, NeedsC};
use crate::c::is_flag_member;
use crate::clashes::keeps_macro;

/// Prints one test, which must have a plan.
pub struct RustPrinter<'a> {
    pub bindings: Bindings<'a>,
    pub shim: Shim,
    /// Only the heap can align an object without changing its type.
    pub has_all_on_heap: bool,
    /// The variables that must be declared `mut`.
    pub changed: BTreeSet<String>,
}

/// What is done with a place, as the kind of a raw pointer says it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mutability {
    Const,
    Mut,
}

/// A printed expression that knows whether it starts with `*` or `&`.
#[derive(Clone)]
pub struct RustExpr {
    text: String,
    has_prefix: bool,
}

/// What a path leads to.
pub struct RustPlace {
    pub form: PlaceForm,
    pub ty: TypeId,
    /// In a packed struct, so that no reference may be taken.
    is_packed: bool,
}

pub enum PlaceForm {
    Plain(String),
    /// What this reference refers to.
    Referred(String),
    /// What this raw pointer points to.
    Pointed(RustExpr),
    /// An array on the heap, by the pointer to its start.
    Elements(RustExpr),
    /// A bit-field of a record.
    Bits {
        record: String,
        name: String,
    },
}

impl RustExpr {
    fn postfix(text: String) -> Self {
        Self { text, has_prefix: false }
    }

    fn prefixed(text: String) -> Self {
        Self { text, has_prefix: true }
    }

    /// As it stands before a dot or a bracket.
    fn operand(&self) -> String {
        if self.has_prefix { format!("({})", self.text) } else { self.text.clone() }
    }
}

impl fmt::Display for RustExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl RustPlace {
    pub fn expr(&self) -> RustExpr {
        match &self.form {
            PlaceForm::Plain(text) => RustExpr::postfix(text.clone()),
            PlaceForm::Referred(reference) => RustExpr::prefixed(format!("*{reference}")),
            PlaceForm::Pointed(pointer) | PlaceForm::Elements(pointer) => {
                RustExpr::prefixed(format!("*{pointer}"))
            }
            PlaceForm::Bits { record, name } => {
                RustExpr::postfix(format!("{record}.{}()", identifier(name)))
            }
        }
    }

    /// As it stands before a field or a bracket, where Rust follows a reference by itself.
    fn base(&self) -> String {
        match &self.form {
            PlaceForm::Referred(reference) => reference.clone(),
            _ => self.expr().operand(),
        }
    }

    /// For where Rust would take a reference.
    pub fn copied(&self) -> String {
        match &self.form {
            PlaceForm::Plain(field) if self.is_packed => format!("{{ {field} }}"),
            _ => self.expr().text,
        }
    }

    /// As it stands before a method.
    pub fn receiver(&self) -> String {
        if self.expr().has_prefix { self.expr().operand() } else { self.copied() }
    }

    pub fn address(&self, access: Mutability) -> RustExpr {
        match (&self.form, access) {
            (PlaceForm::Pointed(pointer) | PlaceForm::Elements(pointer), _) => pointer.clone(),
            (_, Mutability::Const) => RustExpr::prefixed(format!("&raw const {}", self.expr())),
            (_, Mutability::Mut) => RustExpr::prefixed(format!("&raw mut {}", self.expr())),
        }
    }
}

impl<'a> RustPrinter<'a> {
    pub fn types(&self) -> &'a Types {
        &self.bindings.scope.types
    }

    pub fn is_on_heap(&self, object: &Object) -> bool {
        object.on_heap || self.has_all_on_heap || object.flexible_len > 0
    }

    pub fn type_of(&self, path: &Path) -> TypeId {
        self.bindings.resolve(path).expect("the test was checked").part.ty
    }

    pub fn place(&mut self, path: &Path, access: Mutability) -> InRust<RustPlace> {
        let (mut so_far, name) = (Path::new(&path.root), local(&path.root));
        let ty = self.type_of(&so_far);
        let form = match self.bindings.object(&path.root) {
            Some(object) if self.is_on_heap(object) && object.len.is_some() => {
                PlaceForm::Elements(RustExpr::postfix(name))
            }
            Some(object) if self.is_on_heap(object) => PlaceForm::Pointed(RustExpr::postfix(name)),
            Some(_) => {
                if access == Mutability::Mut {
                    self.changed.insert(path.root.clone());
                }
                PlaceForm::Plain(name)
            }
            None if self.bindings.result(&path.root).is_none() => {
                PlaceForm::Referred(self.shim.variable(self.types(), &path.root, ty)?)
            }
            None if access == Mutability::Mut => return Err(NeedsC("a pointer into a result")),
            None => PlaceForm::Plain(name),
        };
        let mut place = RustPlace { form, ty, is_packed: false };
        for step in &path.steps {
            let is_whole_array = so_far.steps.is_empty()
                && self.bindings.object(&path.root).is_some_and(|object| object.len.is_some());
            so_far.steps.push(step.clone());
            place = match step {
                _ if is_flag_member(step) => return Err(NeedsC("atomic_flag")),
                Step::Index(index) => {
                    let ty = self.type_of(&so_far);
                    self.element(place, is_whole_array, &index.to_string(), ty, access)?
                }
                Step::Counter(counter) => {
                    self.element(place, is_whole_array, counter, self.type_of(&so_far), access)?
                }
                Step::Cast(_) => {
                    let (types, ty) = (self.types(), self.type_of(&so_far));
                    let to = types.pointee(ty).expect("the test was checked");
                    let to = self.shim.ty(types, to, IN_TEST)?;
                    let form = PlaceForm::Plain(format!("{}.cast::<{to}>()", place.receiver()));
                    RustPlace { form, ty, is_packed: false }
                }
                Step::Links(_) => return Err(NeedsC("a place far along a list")),
                Step::Field(name) => self.field(place, name)?,
                Step::Arrow(name) => {
                    let ty = self.types().pointee(place.ty).expect("the test was checked");
                    self.field(
                        RustPlace { form: PlaceForm::Pointed(place.expr()), ty, is_packed: false },
                        name,
                    )?
                }
            };
        }
        Ok(place)
    }

    fn element(
        &self,
        of: RustPlace,
        is_whole_array: bool,
        index: &str,
        ty: TypeId,
        access: Mutability,
    ) -> InRust<RustPlace> {
        let pointer = match (&of.form, &self.types()[of.ty].kind) {
            (PlaceForm::Elements(pointer), _) => pointer.clone(),
            (_, kind) if is_whole_array || matches!(kind, Kind::Array { len: Some(1..), .. }) => {
                return Ok(RustPlace {
                    form: PlaceForm::Plain(format!("{}[{index}]", of.base())),
                    ty,
                    ..of
                });
            }
            (_, Kind::Pointer(_)) if index == "0" => of.expr(),
            (_, Kind::Pointer(_)) => RustExpr::postfix(of.expr().operand()),
            _ if of.is_packed => return Err(NeedsC("a flexible array in a packed struct")),
            _ if access == Mutability::Mut => {
                RustExpr::postfix(format!("{}.as_mut_ptr()", of.base()))
            }
            _ => RustExpr::postfix(format!("{}.as_ptr()", of.base())),
        };
        let pointer = if index == "0" {
            pointer
        } else {
            RustExpr::postfix(format!("{pointer}.add({index})"))
        };
        Ok(RustPlace { form: PlaceForm::Pointed(pointer), ty, is_packed: false })
    }

    fn field(&self, of: RustPlace, name: &str) -> InRust<RustPlace> {
        let types = self.types();
        let record = types.as_record(of.ty).expect("the test was checked");
        if record.is_union && record.fields.iter().any(|field| has_flexible_array(types, field.ty))
        {
            return Err(NeedsC("a flexible array in a union"));
        }
        let within = |name: String, ty| RustPlace {
            form: PlaceForm::Plain(format!("{}.{name}", of.base())),
            ty,
            is_packed: of.is_packed || record.is_packed,
        };
        if let Some(field) = record.fields.iter().find(|field| field.name.as_deref() == Some(name))
        {
            return match field.bit_width {
                None => Ok(within(identifier(name), field.ty)),
                Some(_) if of.is_packed => {
                    Err(NeedsC("a bit-field in a member of a packed struct"))
                }
                Some(_) => Ok(RustPlace {
                    form: PlaceForm::Bits { record: of.base(), name: name.to_owned() },
                    ty: field.ty,
                    is_packed: false,
                }),
            };
        }
        let anonymous =
            record.fields.iter().filter(|field| field.name.is_none() && field.bit_width.is_none());
        let has_field =
            |ty| types.step(Leaf::whole(0, ty), &Step::Field(name.to_owned())).is_some();
        let (member, number) = anonymous
            .zip(1..)
            .find(|(field, _)| has_field(field.ty))
            .expect("the test was checked");
        self.field(within(format!("__bindgen_anon_{number}"), member.ty), name)
    }

    /// A raw pointer, which is `*mut` if the access is to write.
    pub fn address(&mut self, path: &Path, access: Mutability) -> InRust<RustExpr> {
        let is_past_end = self.bindings.resolve(path).is_ok_and(|place| place.room == Some(0));
        let place = self.place(path, access)?;
        if is_past_end && matches!(place.form, PlaceForm::Plain(_)) {
            let array = Path {
                root: path.root.clone(),
                steps: path.steps[..path.steps.len() - 1].to_vec(),
            };
            let array = self.place(&array, access)?.address(access);
            return Ok(RustExpr::postfix(format!("end_of({array})")));
        }
        Ok(place.address(access))
    }

    /// `value` as something of type `ty`.
    pub fn value(&mut self, value: &Value, ty: TypeId) -> InRust {
        let types = self.types();
        require_passable(types, ty)?;
        let (to, is_function) = (types.pointee(ty).unwrap_or(ty), types.signature(ty).is_some());
        Ok(match value {
            Value::Int(_) if types.pointee(ty).is_some() => {
                return Err(NeedsC("a device's address"));
            }
            Value::Int(value) => words::integer(types, *value, ty),
            Value::Float(value) => words::real(*value, types[ty].size),
            Value::Null | Value::NotNull => {
                if is_function { "None" } else { "null_mut()" }.to_owned()
            }
            Value::Text(text)
                if types.is_plain_char(to) && types[to].is_const && !text.contains(&0) =>
            {
                format!("{}.as_ptr()", words::string('c', text))
            }
            Value::Text(text) => format!("text({})", words::string('b', text)),
            Value::Address(path) => match self.address(path, Mutability::Mut)? {
                address if is_function => format!("reinterpret({address})"),
                address if is_same_in_rust(types, to, self.type_of(path)) => address.text,
                address => format!("{}.cast()", address.operand()),
            },
            Value::Name(name)
                if self.bindings.object(name).is_some() || self.bindings.result(name).is_some() =>
            {
                let given = self.place(&Path::new(name), Mutability::Const)?;
                let fits = types.pointee(given.ty).is_none_or(|pointee| {
                    is_same_in_rust(types, pointee, to)
                        && (types[to].is_const || !types[pointee].is_const)
                });
                match given.expr().text {
                    text if is_function || types.signature(given.ty).is_some() => {
                        format!("reinterpret({text})")
                    }
                    text if fits => text,
                    text => format!("{text} as _"),
                }
            }
            Value::Name(name) if types.is_integer(ty) => self.constant(name, ty),
            Value::Name(name) => format!("{}()", self.shim.address(name)),
            Value::LongDouble(_) => return Err(NeedsC("long double")),
            Value::Digest(_) => unreachable!("a digest is no single value"),
            Value::List(_) => unreachable!("a list is a complex number or is split up"),
        })
    }

    /// An array of values of type `ty`.
    pub fn list(&mut self, items: &[Value], ty: TypeId) -> InRust {
        let items = items.iter().map(|item| self.value(item, ty));
        Ok(format!("[{}]", items.collect::<InRust<Vec<_>>>()?.join(", ")))
    }

    fn constant(&mut self, text: &str, ty: TypeId) -> String {
        let types = self.types();
        let is_own = types.constants(ty).iter().any(|(own, _)| own == text);
        // Any other type of this size might be `usize`.
        if types[ty].kind == Kind::Bool || (types[ty].size >= 8 && !is_own) {
            let value = self.bindings.constant(text).expect("the test was checked");
            return words::integer(types, value, ty);
        }
        self.constants(text, types.is_signed(ty), types[ty].size as u32 * 8)
    }

    /// A text of constants, as an integer of this sign and width.
    pub fn constants(&mut self, text: &str, is_signed: bool, bits: u32) -> String {
        let (types, code) = (self.types(), self.bindings.scope.code);
        let mut terms = Vec::new();
        for (term, name) in text.split(FLAG_JOINT).zip(names_in(text)) {
            let mut all = (0..types.types.len() as u32).map(TypeId);
            let own = match all.find(|ty| types.constants(*ty).iter().any(|(own, _)| own == name)) {
                Some(own) => (types.is_signed(own), types[own].size as u32 * 8),
                None => code
                    .vocabulary
                    .macros
                    .get(name)
                    .map_or((true, 64), |own| (own.is_signed, own.bits)),
            };
            let value = code.constant(name).expect("the test was checked");
            let is_hidden = code.vocabulary.macros.contains_key(name) && !keeps_macro(code, name);
            let in_c = if is_hidden { value.to_string() } else { name.to_owned() };
            let mut spelled = self.shim.constant(name, &in_c, own.0, own.1);
            if own != (is_signed, bits) {
                spelled = format!("{spelled} as {}{bits}", if is_signed { 'i' } else { 'u' });
            }
            terms.push(if term == name { spelled } else { format!("-({spelled})") });
        }
        terms.join(FLAG_JOINT)
    }
}

/// C's `size_t` and `unsigned long` are one type, and Rust's are two. Where that may matter, the answer is no.
fn is_same_in_rust(types: &Types, a: TypeId, b: TypeId) -> bool {
    types.same(a, b)
        && match types[a].kind {
            Kind::Pointer(_) | Kind::Array { .. } => false,
            Kind::Int { .. } => types[a].size < 8 || types[a].name == types[b].name,
            _ => true,
        }
}

fn has_flexible_array(types: &Types, ty: TypeId) -> bool {
    match types[ty].kind {
        Kind::Array { element, len: Some(1..) } => has_flexible_array(types, element),
        Kind::Array { .. } => true,
        Kind::Record(id) => {
            types.record(id).fields.iter().any(|field| has_flexible_array(types, field.ty))
        }
        _ => false,
    }
}
