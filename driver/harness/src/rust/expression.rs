//! Paths and values as Rust expressions, over the types that bindgen makes.

use std::collections::BTreeSet;

use evocov_model::binding::Bindings;
use evocov_model::case::{Object, Path, Step, Value};
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId, Types};

use super::shim::{IN_TEST, Shim, require_passable};
use super::words::{self, identifier, local};
use super::{NeedsC, Said};
use crate::expression::is_flag_member;

/// Writes the expressions of one test, which must have passed `Bindings::check`.
pub struct Writer<'a> {
    pub bindings: Bindings<'a>,
    pub shim: Shim,
    /// Only the heap can align an object without changing its type.
    pub has_all_on_heap: bool,
    /// The variables that must be declared `mut`.
    pub changed: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// What a path leads to.
pub struct Place {
    pub form: Form,
    pub ty: TypeId,
    /// In a packed struct, so that no reference may be taken.
    is_packed: bool,
}

pub enum Form {
    Plain(String),
    /// What this reference refers to.
    Referred(String),
    /// What this raw pointer points to.
    Pointed(String),
    /// An array on the heap, by the pointer to its start.
    Elements(String),
    /// A bit-field: its record, and its name.
    Bits(String, String),
}

impl Place {
    pub fn text(&self) -> String {
        match &self.form {
            Form::Plain(text) => text.clone(),
            Form::Referred(text) | Form::Pointed(text) | Form::Elements(text) => format!("*{text}"),
            Form::Bits(record, name) => format!("{record}.{}()", identifier(name)),
        }
    }

    /// As it stands before a dot or a bracket.
    fn base(&self) -> String {
        match &self.form {
            Form::Referred(text) => text.clone(),
            Form::Pointed(_) => format!("({})", self.text()),
            _ => self.text(),
        }
    }

    /// For where Rust would take a reference.
    pub fn copied(&self) -> String {
        let is_field = self.is_packed && matches!(self.form, Form::Plain(_));
        if is_field { format!("{{ {} }}", self.text()) } else { self.text() }
    }

    /// As it stands before a method.
    pub fn receiver(&self) -> String {
        if self.text().starts_with('*') { format!("({})", self.text()) } else { self.copied() }
    }

    pub fn address(&self, access: Access) -> String {
        match (&self.form, access) {
            (Form::Pointed(pointer) | Form::Elements(pointer), _) => pointer.clone(),
            (_, Access::Read) => format!("&raw const {}", self.text()),
            (_, Access::Write) => format!("&raw mut {}", self.text()),
        }
    }
}

impl<'a> Writer<'a> {
    pub fn types(&self) -> &'a Types {
        &self.bindings.scope.types
    }

    pub fn is_on_heap(&self, object: &Object) -> bool {
        object.on_heap || self.has_all_on_heap || object.flexible_len > 0
    }

    pub fn type_of(&self, path: &Path) -> TypeId {
        self.bindings.resolve(path).expect("the test was checked").part.ty
    }

    pub fn place(&mut self, path: &Path, access: Access) -> Result<Place, NeedsC> {
        let (mut so_far, name) = (Path::new(&path.root), local(&path.root));
        let ty = self.type_of(&so_far);
        let form = match self.bindings.object(&path.root) {
            Some(it) if self.is_on_heap(it) && it.len.is_some() => Form::Elements(name),
            Some(it) if self.is_on_heap(it) => Form::Pointed(name),
            Some(_) => {
                self.changed.extend((access == Access::Write).then(|| path.root.clone()));
                Form::Plain(name)
            }
            None if self.bindings.result(&path.root).is_none() => {
                Form::Referred(self.shim.variable(self.types(), &path.root, ty)?)
            }
            None if access == Access::Write => return Err(NeedsC("a pointer into a result")),
            None => Form::Plain(name),
        };
        let mut place = Place { form, ty, is_packed: false };
        for step in &path.steps {
            let is_whole_array = so_far.steps.is_empty()
                && self.bindings.object(&path.root).is_some_and(|it| it.len.is_some());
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
                    let form = Form::Plain(format!("{}.cast::<{to}>()", place.receiver()));
                    Place { form, ty, is_packed: false }
                }
                Step::Links(_) => return Err(NeedsC("a place far along a list")),
                Step::Field(name) => self.field(place, name)?,
                Step::Arrow(name) => {
                    let ty = self.types().pointee(place.ty).expect("the test was checked");
                    self.field(
                        Place { form: Form::Pointed(place.text()), ty, is_packed: false },
                        name,
                    )?
                }
            };
        }
        Ok(place)
    }

    fn element(
        &self,
        of: Place,
        is_whole_array: bool,
        index: &str,
        ty: TypeId,
        access: Access,
    ) -> Result<Place, NeedsC> {
        let pointer = match (&of.form, &self.types()[of.ty].kind) {
            (Form::Elements(pointer), _) => pointer.clone(),
            (_, kind) if is_whole_array || matches!(kind, Kind::Array { len: Some(1..), .. }) => {
                return Ok(Place {
                    form: Form::Plain(format!("{}[{index}]", of.base())),
                    ty,
                    ..of
                });
            }
            (_, Kind::Pointer(_)) if index == "0" => of.text(),
            (_, Kind::Pointer(_)) => Place { is_packed: false, ..of }.receiver(),
            _ if of.is_packed => return Err(NeedsC("a flexible array in a packed struct")),
            _ if access == Access::Write => format!("{}.as_mut_ptr()", of.base()),
            _ => format!("{}.as_ptr()", of.base()),
        };
        let pointer = if index == "0" { pointer } else { format!("{pointer}.add({index})") };
        Ok(Place { form: Form::Pointed(pointer), ty, is_packed: false })
    }

    fn field(&self, of: Place, name: &str) -> Result<Place, NeedsC> {
        let types = self.types();
        let record = types.as_record(of.ty).expect("the test was checked");
        if record.is_union && record.fields.iter().any(|it| has_flexible_array(types, it.ty)) {
            return Err(NeedsC("a flexible array in a union"));
        }
        let within = |name: String, ty| Place {
            form: Form::Plain(format!("{}.{name}", of.base())),
            ty,
            is_packed: of.is_packed || record.is_packed,
        };
        if let Some(field) = record.fields.iter().find(|it| it.name.as_deref() == Some(name)) {
            return match field.bit_width {
                None => Ok(within(identifier(name), field.ty)),
                Some(_) if of.is_packed => {
                    Err(NeedsC("a bit-field in a member of a packed struct"))
                }
                Some(_) => Ok(Place {
                    form: Form::Bits(of.base(), name.to_owned()),
                    ty: field.ty,
                    is_packed: false,
                }),
            };
        }
        let anonymous =
            record.fields.iter().filter(|it| it.name.is_none() && it.bit_width.is_none());
        let has_it = |ty| types.step(Leaf::whole(0, ty), &Step::Field(name.to_owned())).is_some();
        let (member, number) =
            anonymous.zip(1..).find(|(it, _)| has_it(it.ty)).expect("the test was checked");
        self.field(within(format!("__bindgen_anon_{number}"), member.ty), name)
    }

    /// A raw pointer, which is `*mut` if the access is to write.
    pub fn address(&mut self, path: &Path, access: Access) -> Said {
        let is_past_end = self.bindings.resolve(path).is_ok_and(|it| it.room == Some(0));
        let place = self.place(path, access)?;
        if is_past_end && matches!(place.form, Form::Plain(_)) {
            let array = Path {
                root: path.root.clone(),
                steps: path.steps[..path.steps.len() - 1].to_vec(),
            };
            return Ok(format!("end_of({})", self.place(&array, access)?.address(access)));
        }
        Ok(place.address(access))
    }

    /// `value` as something of type `ty`.
    pub fn value(&mut self, value: &Value, ty: TypeId) -> Said {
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
            Value::Address(path) => match self.address(path, Access::Write)? {
                address if is_function => format!("reinterpret({address})"),
                address if is_same_in_rust(types, to, self.type_of(path)) => address,
                address if address.starts_with(['&', '*']) => format!("({address}).cast()"),
                address => format!("{address}.cast()"),
            },
            Value::Name(name)
                if self.bindings.object(name).is_some() || self.bindings.result(name).is_some() =>
            {
                let given = self.place(&Path::new(name), Access::Read)?;
                let fits = types.pointee(given.ty).is_none_or(|it| {
                    is_same_in_rust(types, it, to) && (types[to].is_const || !types[it].is_const)
                });
                match given.text() {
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

    fn constant(&mut self, name: &str, ty: TypeId) -> String {
        let types = self.types();
        let mut all = (0..types.types.len() as u32).map(TypeId);
        let own = all.find(|it| types.constants(*it).iter().any(|(own, _)| own == name));
        let sized =
            |ty| format!("{}{}", if types.is_signed(ty) { 'i' } else { 'u' }, types[ty].size * 8);
        match own {
            // Any other type of this size might be `usize`.
            Some(own)
                if types[own].kind == types[ty].kind
                    || (types[ty].size < 8 && types[ty].kind != Kind::Bool) =>
            {
                let constant = self.shim.constant(types, name, own);
                if sized(own) == sized(ty) {
                    constant
                } else {
                    format!("{constant} as {}", sized(ty))
                }
            }
            _ => words::integer(
                types,
                self.bindings.constant(name).expect("the test was checked"),
                ty,
            ),
        }
    }
}

/// C's `size_t` and `unsigned long` are one type, and Rust's are two. In doubt, the answer is no.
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
            types.record(id).fields.iter().any(|it| has_flexible_array(types, it.ty))
        }
        _ => false,
    }
}
