//! Values as C++ expressions.

use std::collections::BTreeMap;

use evocov_model::case::{Path, Step, Value};
use evocov_model::code::FAKE_LIBC;
use evocov_model::cxx::{Form, Shape};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};

use super::Author;
use crate::expression::Writer;

pub fn flattened(writer: Writer) -> BTreeMap<Path, Value> {
    let mut all = BTreeMap::new();
    for (path, value) in &writer.bindings.scenario.assignments {
        let place = writer.bindings.resolve(path).expect("the test was checked");
        match (value, path.steps.split_last()) {
            (Value::Text(text), _)
                if place.whole.is_some() || writer.types().pointee(place.part.ty).is_none() =>
            {
                let element =
                    if let Kind::Array { element, .. } = writer.types()[place.part.ty].kind {
                        element
                    } else {
                        place.part.ty
                    };
                let number = |byte: u8| {
                    if writer.types().is_signed(element) {
                        i128::from(byte as i8)
                    } else {
                        byte.into()
                    }
                };
                all.extend(
                    text.iter()
                        .zip(0..)
                        .map(|(byte, at)| (path.then(Step::Index(at)), Value::Int(number(*byte)))),
                );
            }
            (Value::List(items), Some((Step::Index(first), array))) => {
                let array = Path { root: path.root.clone(), steps: array.to_vec() };
                all.extend(
                    items
                        .iter()
                        .zip(*first..)
                        .map(|(item, at)| (array.then(Step::Index(at)), item.clone())),
                );
            }
            _ => _ = all.insert(path.clone(), value.clone()),
        }
    }
    all
}

/// Where an image is.
#[derive(Clone)]
pub enum At {
    Given(Value),
    Path(Path),
}

impl Author<'_> {
    /// `None` is zero.
    fn get(&self, at: &At) -> Option<Value> {
        match at {
            At::Given(value) => Some(value.clone()),
            At::Path(path) => self.values.get(path).cloned(),
        }
    }

    /// Of a record.
    fn path(at: &At) -> Path {
        match at {
            At::Given(value) => Path::new(value.to_string()),
            At::Path(path) => path.clone(),
        }
    }

    /// From where the pointer at a place points to the end of its object.
    fn elements(&self, at: &At) -> Vec<At> {
        match self.get(at) {
            Some(Value::Text(text)) => {
                text.iter().chain(&[0]).map(|it| At::Given(Value::Int((*it).into()))).collect()
            }
            Some(Value::Address(path)) => match (
                self.writer.bindings.resolve(&path).ok().and_then(|it| it.room),
                path.steps.split_last(),
            ) {
                (Some(room), Some((Step::Index(first), array))) => {
                    let array = Path { root: path.root.clone(), steps: array.to_vec() };
                    (*first..first + room.min(1 << 16))
                        .map(|it| At::Path(array.then(Step::Index(it))))
                        .collect()
                }
                _ => vec![At::Path(path)],
            },
            _ => Vec::new(),
        }
    }

    pub fn mention(&mut self, name: &str) {
        if self.writer.bindings.object(name).is_some() && !self.declared.iter().any(|it| it == name)
        {
            self.declared.push(name.to_owned());
        }
    }

    /// A number or a pointer. If it `is_exact`, it has this very type rather than one that converts to it.
    pub fn plain(&mut self, value: Option<&Value>, ty: TypeId, is_exact: bool) -> String {
        let types = self.writer.types();
        let spelling = types.spell(types[ty].plain).unwrap_or_default();
        let cast = |text: String, is_needed: bool| {
            if is_needed { format!("static_cast<{spelling}>({text})") } else { text }
        };
        let zero = if types.pointee(ty).is_some() {
            Value::Null
        } else if types[ty].kind == Kind::Float {
            Value::Float(0.0)
        } else {
            Value::Int(0)
        };
        match (value.unwrap_or(&zero), &types[ty].kind) {
            (Value::Int(number), Kind::Bool) => (*number != 0).to_string(),
            (Value::Int(number), Kind::Enum(_)) => types
                .constants(ty)
                .iter()
                .find(|it| it.1 == *number)
                .map_or_else(|| cast(number.to_string(), true), |it| it.0.clone()),
            (value @ Value::Int(number), Kind::Int { signed, .. }) => {
                let text = self.writer.value(value, ty);
                let is_literal =
                    text.starts_with('\'') || (types[ty].size == 4 && *number != i32::MIN.into());
                let suffix = if !signed && types[ty].size >= 4 && !text.ends_with(['u', ')']) {
                    "u"
                } else {
                    ""
                };
                cast(text + suffix, is_exact && !is_literal)
            }
            (value @ Value::Float(number), _) => cast(
                self.writer.value(value, ty),
                is_exact && (!number.is_finite() || types[ty].size > 8),
            ),
            (Value::Null | Value::NotNull, _) => cast("nullptr".to_owned(), is_exact),
            (Value::Address(path), _) if path.root == FAKE_LIBC => self.writer.address(path),
            (value @ Value::Address(path), _) => {
                self.mention(&path.root);
                let to = types.pointee(ty).unwrap_or(ty);
                cast(
                    self.writer.value(value, ty),
                    is_exact
                        && (types[to].is_const || types.is_void(to))
                        && !types.is_plain_char(to),
                )
            }
            (value @ Value::Name(name), _) => {
                self.mention(name);
                self.writer.value(value, ty)
            }
            (value, _) => self.writer.value(value, ty),
        }
    }

    /// A plain value that is part of an image, in braces if it is a record or an array.
    fn braced(&mut self, at: &At, ty: TypeId) -> String {
        let (types, path) = (self.writer.types(), Self::path(at));
        let items: Vec<_> = match &types[ty].kind {
            Kind::Record(id) => types
                .record(*id)
                .fields
                .iter()
                .filter_map(|it| Some((Step::Field(it.name.clone()?), it.ty)))
                .collect(),
            Kind::Array { element, len } => {
                (0..len.unwrap_or(0)).map(|it| (Step::Index(it), *element)).collect()
            }
            _ => return self.plain(self.get(at).as_ref(), ty, false),
        };
        let items = Vec::from_iter(
            items.into_iter().map(|(step, ty)| self.braced(&At::Path(path.then(step)), ty)),
        );
        format!(
            "{}{{{}}}",
            types.as_record(ty).and(types.spell(types[ty].plain)).unwrap_or_default(),
            items.join(", ")
        )
    }

    /// If it is not exact, it needs a place that takes this type alone.
    pub fn value(&mut self, shape: &Shape, at: &At, is_exact: bool) -> String {
        let (types, ty) = (self.writer.types(), &shape.spelling);
        let named = if is_exact { ty.as_str() } else { "" };
        let list = |this: &mut Self, item: &Shape, places: Vec<At>| {
            Vec::from_iter(places.iter().map(|it| {
                this.value(item, it, matches!(item.form, Form::Text) && places.len() == 2)
            }))
            .join(", ")
        };
        match &shape.form {
            Form::Plain if matches!(at, At::Path(_)) && types.as_record(shape.image).is_some() => {
                self.braced(at, shape.image)
            }
            Form::Plain | Form::Unseen | Form::Handle(_) => {
                self.plain(self.get(at).as_ref(), shape.image, is_exact)
            }
            Form::Reference => {
                let pointer = self.plain(self.get(at).as_ref(), shape.image, false);
                pointer.strip_prefix('&').map_or_else(|| format!("*{pointer}"), str::to_owned)
            }
            Form::Text => {
                let byte = |at: &At| {
                    if let Some(Value::Int(byte)) = self.get(at) { byte as u8 } else { 0 }
                };
                let text = literal::string(&Vec::from_iter(
                    self.elements(at).iter().map(byte).take_while(|it| *it != 0),
                ));
                if is_exact { format!("{ty}({text})") } else { text }
            }
            Form::Sequence { is_span: true, .. } => match self.elements(at).len() {
                0 => format!("{ty}{{}}"),
                count => format!(
                    "{ty}({}, {count})",
                    self.plain(self.get(at).as_ref(), shape.image, false)
                ),
            },
            Form::Sequence { item, .. } => {
                let places = self.elements(at);
                // Braces around a lone zero could be taken for a null pointer or a count.
                format!(
                    "{}{{{}}}",
                    if places.len() == 1 && !ty.starts_with("evocov") { ty } else { named },
                    list(self, item, places)
                )
            }
            Form::Array(item, len) => {
                let items = Self::path(at).then(Step::Field("items".to_owned()));
                format!(
                    "{ty}{{{{{}}}}}",
                    list(
                        self,
                        item,
                        (0..*len).map(|it| At::Path(items.then(Step::Index(it)))).collect()
                    )
                )
            }
            Form::Optional { item, is_boxed } => match (self.elements(at).first(), is_boxed) {
                (None, _) if is_exact => format!("{ty}{{}}"),
                (None, true) => "nullptr".to_owned(),
                (None, false) => "std::nullopt".to_owned(),
                (Some(inner), true) => {
                    format!("{ty}(new {}({}))", item.spelling, self.value(item, inner, true))
                }
                (Some(inner), false) if is_exact => {
                    format!("{ty}({})", self.value(item, inner, true))
                }
                (Some(inner), false) => {
                    self.value(item, inner, !matches!(item.form, Form::Plain | Form::Text))
                }
            },
            Form::Tuple(parts) => {
                let fields = types
                    .as_record(shape.image)
                    .into_iter()
                    .flat_map(|it| &it.fields)
                    .filter_map(|it| it.name.clone());
                let items = parts.iter().zip(fields).map(|(part, name)| {
                    self.value(
                        part,
                        &At::Path(Self::path(at).then(Step::Field(name))),
                        !matches!(part.form, Form::Plain | Form::Text),
                    )
                });
                format!(
                    "{}{{{}}}",
                    if parts.len() == 2 { named } else { ty },
                    Vec::from_iter(items).join(", ")
                )
            }
            Form::Duration(count) => format!("{ty}({})", self.value(count, at, false)),
            Form::Callback { result, parameters } => match &self.elements(at)[..] {
                [] => format!("{ty}{{}}"),
                _ if matches!(result.form, Form::Unseen) => format!("[]({parameters}) {{}}"),
                [only] => {
                    format!("[]({parameters}) {{ return {}; }}", self.value(result, only, true))
                }
                several => format!(
                    "evocov::Script<{}>{{{}}}",
                    result.spelling,
                    list(self, result, several.to_vec())
                ),
            },
        }
    }
}
