//! Turns the images in a scenario back into the values that they stand for.

use std::collections::BTreeMap;

use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Step, Value};
use evocov_model::cxx::{Accessor, Form, Shape, alternative};
use evocov_model::types::{Kind, TypeId, Types};

use crate::expectations::element_after;
use crate::input::{InputValue, LibraryValue};

/// No container in a test has more elements.
const MOST_ELEMENTS: u64 = 1 << 16;

pub struct InputImages<'a> {
    pub bindings: Bindings<'a>,
    /// Every single value that the scenario sets. Lists and texts are split into their elements.
    values: BTreeMap<Path, Value>,
    /// The objects that some value names or points to, in the order in which they were met. They
    /// must be variables.
    pub variables: Vec<String>,
}

/// Where an image is.
#[derive(Clone)]
pub enum ImageSite {
    Given(Value),
    Place(Path),
}

impl ImageSite {
    /// The place of a part of a record or an array. One that is given has the name of an object.
    fn part(&self, step: Step) -> Self {
        Self::Place(match self {
            Self::Given(value) => Path::new(value.to_string()).then(step),
            Self::Place(path) => path.then(step),
        })
    }
}

/// What a place of this type holds if the scenario does not set it.
pub fn zero(types: &Types, ty: TypeId) -> Value {
    match types[ty].kind {
        Kind::Pointer(_) => Value::Null,
        Kind::Float => Value::Float(0.0),
        _ => Value::Int(0),
    }
}

impl<'a> InputImages<'a> {
    pub fn new(bindings: Bindings<'a>) -> Self {
        let (types, mut values) = (&bindings.scope.types, BTreeMap::new());
        for (path, value) in &bindings.scenario.assignments {
            let place = bindings.resolve(path).expect("the test was checked");
            let ty = place.part.ty;
            match (value, path.steps.last()) {
                (Value::Text(text), _) if place.whole.is_some() || types.pointee(ty).is_none() => {
                    let element =
                        if let Kind::Array { element, .. } = types[ty].kind { element } else { ty };
                    for (&byte, index) in text.iter().zip(0..) {
                        let number = if types.is_signed(element) {
                            (byte as i8).into()
                        } else {
                            byte.into()
                        };
                        values.insert(path.then(Step::Index(index)), Value::Int(number));
                    }
                }
                (Value::List(items), Some(Step::Index(_))) => {
                    for (item, offset) in items.iter().zip(0..) {
                        values.insert(element_after(path, offset), item.clone());
                    }
                }
                _ => _ = values.insert(path.clone(), value.clone()),
            }
        }
        Self { bindings, values, variables: Vec::new() }
    }

    /// What the scenario puts at a single place.
    pub fn value_at(&self, path: &Path) -> Option<&Value> {
        self.values.get(path)
    }

    /// Notes that the test spells this value out, so that the objects in it must be variables.
    pub fn mention(&mut self, value: &Value) {
        match value {
            Value::List(items) => {
                for item in items {
                    self.mention(item);
                }
            }
            Value::Address(Path { root: name, .. }) | Value::Name(name)
                if self.bindings.object(name).is_some() && !self.variables.contains(name) =>
            {
                self.variables.push(name.clone());
            }
            _ => {}
        }
    }

    pub fn input(&mut self, shape: &Shape, site: &ImageSite) -> InputValue {
        let types = &self.bindings.scope.types;
        let value = match &shape.form {
            Form::Plain
                if matches!(site, ImageSite::Place(_))
                    && types.as_record(shape.image).is_some() =>
            {
                return self.aggregate(site, shape.image);
            }
            Form::Plain | Form::Unseen | Form::Handle(_) | Form::Beside(_) => {
                return self.plain(site, shape.image);
            }
            Form::Choice(all) => {
                let expression = all[self.choice(site, all.len())].clone();
                return InputValue::Chosen { expression, spelling: shape.spelling.clone() };
            }
            Form::Variant(all) => {
                let index = self.choice(&site.part(Step::Field("index".to_owned())), all.len());
                let (own, place) = (&all[index], site.part(Step::Field(alternative(index))));
                LibraryValue::Alternative {
                    index,
                    item: (!matches!(own.form, Form::Unseen))
                        .then(|| self.input(own, &place).into()),
                    is_distinct: all.iter().filter(|other| other.spelling == own.spelling).count()
                        == 1,
                }
            }
            Form::Reference => {
                let pointer = self.spelled_out(site, shape.image);
                return InputValue::Referent { pointer, ty: shape.image };
            }
            Form::Text => LibraryValue::Text(self.text(site)),
            Form::Sequence { is_span: true, .. } => match self.elements(site).len() {
                0 => LibraryValue::Empty,
                count => LibraryValue::Span { start: self.plain(site, shape.image).into(), count },
            },
            Form::Sequence { item, .. } => {
                LibraryValue::Sequence(self.inputs(item, &self.elements(site)))
            }
            Form::Array(item, len) => {
                let items = site.part(Step::Field("items".to_owned()));
                let sites = Vec::from_iter((0..*len).map(|index| items.part(Step::Index(index))));
                LibraryValue::Array(self.inputs(item, &sites))
            }
            Form::Optional { item, is_boxed } => {
                let held = self.elements(site).first().map(|held| self.input(item, held).into());
                if *is_boxed {
                    LibraryValue::Boxed { item_spelling: item.spelling.clone(), item: held }
                } else {
                    LibraryValue::Optional(held)
                }
            }
            Form::Tuple(parts) => {
                let fields = types.as_record(shape.image).into_iter().flat_map(|own| &own.fields);
                let names = fields.filter_map(|field| field.name.clone());
                let inputs = parts.iter().zip(names);
                let inputs =
                    inputs.map(|(part, name)| self.input(part, &site.part(Step::Field(name))));
                LibraryValue::Tuple(inputs.collect())
            }
            Form::Parts { parts, is_constructed } => {
                let input = |part: &Accessor| {
                    self.input(&part.shape, &site.part(Step::Field(part.member.clone())))
                };
                let parts = parts.iter().map(input).collect();
                LibraryValue::Parts { parts, is_constructed: *is_constructed }
            }
            Form::Slot { .. } => LibraryValue::Boxed { item_spelling: String::new(), item: None },
            Form::Duration(count) => LibraryValue::Duration(self.input(count, site).into()),
            Form::Callback { result, parameters } => self.callback(result, parameters, site),
        };
        InputValue::Library { spelling: shape.spelling.clone(), value }
    }

    fn inputs(&mut self, shape: &Shape, sites: &[ImageSite]) -> Vec<InputValue> {
        sites.iter().map(|site| self.input(shape, site)).collect()
    }

    /// Which of so many the byte at a site chooses.
    fn choice(&self, site: &ImageSite, count: usize) -> usize {
        if let Some(Value::Int(byte)) = self.get(site) { *byte as usize % count } else { 0 }
    }

    /// Its image points to its successive results.
    fn callback(&mut self, result: &Shape, parameters: &str, site: &ImageSite) -> LibraryValue {
        let parameters = parameters.to_owned();
        match &self.elements(site)[..] {
            [] => LibraryValue::Empty,
            _ if matches!(result.form, Form::Unseen) => {
                LibraryValue::Lambda { parameters, result: None }
            }
            [only] => {
                LibraryValue::Lambda { parameters, result: Some(self.input(result, only).into()) }
            }
            several => LibraryValue::Script {
                result_spelling: result.spelling.clone(),
                results: self.inputs(result, several),
            },
        }
    }

    /// A plain value that is part of an image, with all its parts if it is a record or an array.
    fn aggregate(&mut self, site: &ImageSite, ty: TypeId) -> InputValue {
        let (types, mut parts) = (&self.bindings.scope.types, Vec::new());
        match &types[ty].kind {
            Kind::Record(id) => {
                for field in &types.record(*id).fields {
                    if let Some(name) = &field.name {
                        parts.push(self.aggregate(&site.part(Step::Field(name.clone())), field.ty));
                    }
                }
            }
            Kind::Array { element, len } => {
                for index in 0..len.unwrap_or(0) {
                    parts.push(self.aggregate(&site.part(Step::Index(index)), *element));
                }
            }
            _ => return self.plain(site, ty),
        }
        InputValue::Aggregate { ty, parts }
    }

    fn plain(&mut self, site: &ImageSite, ty: TypeId) -> InputValue {
        InputValue::Plain { value: self.spelled_out(site, ty), ty }
    }

    fn spelled_out(&mut self, site: &ImageSite, ty: TypeId) -> Value {
        let value = self.get(site).cloned();
        let value = value.unwrap_or_else(|| zero(&self.bindings.scope.types, ty));
        self.mention(&value);
        value
    }

    /// `None` stands for zero.
    fn get<'s>(&'s self, site: &'s ImageSite) -> Option<&'s Value> {
        match site {
            ImageSite::Given(value) => Some(value),
            ImageSite::Place(path) => self.values.get(path),
        }
    }

    fn text(&self, site: &ImageSite) -> Vec<u8> {
        let elements = self.elements(site);
        let bytes = elements.iter().map_while(|element| match self.get(element) {
            Some(Value::Int(byte)) if *byte as u8 != 0 => Some(*byte as u8),
            _ => None,
        });
        bytes.collect()
    }

    /// The elements from where the pointer at a site points to the end of its object.
    fn elements(&self, site: &ImageSite) -> Vec<ImageSite> {
        match self.get(site) {
            Some(Value::Text(text)) => {
                let bytes = text.iter().chain(&[0]);
                bytes.map(|byte| ImageSite::Given(Value::Int((*byte).into()))).collect()
            }
            Some(Value::Address(first)) => {
                let room = self.bindings.resolve(first).ok().and_then(|place| place.room);
                let count = match (room, first.steps.last()) {
                    (Some(room), Some(Step::Index(_))) => room.min(MOST_ELEMENTS),
                    _ => 1,
                };
                (0..count).map(|offset| ImageSite::Place(element_after(first, offset))).collect()
            }
            _ => Vec::new(),
        }
    }
}
