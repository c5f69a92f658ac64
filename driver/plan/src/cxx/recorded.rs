//! Finds the real value that a recorded place of an image stands for, and how to compare it.
//!
//! A place that stands for nothing that a test can name is not asserted. Those are an image's own
//! pointers, the elements of an unordered container, whose order is the library's affair, and the
//! objects that earlier calls gave, which have been used since.

use evocov_model::binding::Bindings;
use evocov_model::case::{Aspect, Digest, Expected, Hash, Path, Step, Value};
use evocov_model::code::FAKE_LIBC;
use evocov_model::cxx::{Form, Holding, Shape, Whose, alternative};
use evocov_model::types::{Kind, TypeId};

use super::{TestVariables, member, object_variable, producer};
use crate::assertion::{
    Actual, Addend, Comparison, DigestComparison, Projection, Tolerance, ValueAssertion,
};
use crate::expectations::{self, element_after, type_of};

/// GoogleTest compares elements one by one. Of a longer list, a digest stands for the rest.
const MOST_ELEMENTS: usize = 16;
/// What stands for a zero in the recording of a string.
const ZERO: &[u8] = "\u{2400}".as_bytes();

pub fn value_assertions(
    bindings: Bindings,
    variables: &TestVariables,
    expected: &Expected,
) -> Vec<ValueAssertion> {
    let (finder, mut assertions) = (ValueFinder { bindings, variables }, Vec::new());
    for (path, value) in &expected.values {
        let is_complex = matches!(finder.kind_at(path), Kind::Complex(_));
        match value {
            Value::List(items) if !is_complex => {
                let first_hidden = element_after(path, MOST_ELEMENTS as u64);
                let rest = items.get(MOST_ELEMENTS..).unwrap_or_default();
                let digest = digest_of(bindings, &first_hidden, rest);
                let shown = if digest.is_some() { &items[..MOST_ELEMENTS] } else { items };
                for (item, offset) in shown.iter().zip(0..) {
                    assertions.extend(finder.assertion(&element_after(path, offset), item));
                }
                assertions.extend(digest.and_then(|rest| finder.assertion(&first_hidden, &rest)));
            }
            _ => assertions.extend(finder.assertion(path, value)),
        }
    }
    assertions
}

/// The digest of the elements from `first` on. `None` unless there are some, and all are integers.
fn digest_of(bindings: Bindings, first: &Path, items: &[Value]) -> Option<Value> {
    let mut last = Vec::from_iter(first.indexes());
    *last.last_mut()? += items.len().checked_sub(1)? as u64;
    let is_char = bindings.scope.types.is_plain_char(type_of(bindings, first));
    let mut hash = Hash::default();
    for item in items {
        let Value::Int(number) = item else { return None };
        hash.add_integer(if is_char { number & 0xFF } else { *number } as i64);
    }
    Some(Value::Digest(Box::new(Digest { of: Aspect::Number, last, hash })))
}

struct ValueFinder<'a> {
    bindings: Bindings<'a>,
    variables: &'a TestVariables,
}

/// What kind of real value a place stands for.
enum RealValue {
    Plain,
    String,
    /// A container, for the size in its image.
    Container,
    /// A pointer or a smart pointer to an object of a class.
    ObjectPointer,
    /// An optional, or a smart pointer to a value.
    Optional,
}

impl<'a> ValueFinder<'a> {
    fn kind_at(&self, path: &Path) -> &'a Kind {
        &self.bindings.scope.types[type_of(self.bindings, path)].kind
    }

    fn assertion(&self, path: &Path, value: &Value) -> Option<ValueAssertion> {
        let ty = type_of(self.bindings, path);
        let (mut actual, real, comparison);
        if let Value::Digest(digest) = value {
            let (each, digest) =
                expectations::digest_comparison(self.bindings, path, digest, Tolerance::Libm);
            (actual, real) = self.find(&each)?;
            let addend = self.addend(&real, digest.addend, &mut actual)?;
            comparison = Comparison::Digest(DigestComparison { addend, ..digest });
        } else {
            (actual, real) = self.find(path)?;
            comparison = self.comparison(&real, ty, value)?;
        }
        Some(ValueAssertion { path: path.clone(), ty, actual, comparison })
    }

    /// `plain` is what the image would add.
    fn addend(&self, real: &RealValue, plain: Addend, actual: &mut Actual) -> Option<Addend> {
        match (real, &plain) {
            // Only a variable of the test has a name under which its elements can be counted.
            (RealValue::Plain, Addend::Position(array)) if !self.is_variable(&array.root) => None,
            (RealValue::Plain, _) => Some(plain),
            (RealValue::String, Addend::Text) => Some(Addend::String),
            (RealValue::String, _) => None,
            (RealValue::Container, _) => {
                if let Actual::Projected { projections, .. } = actual {
                    projections.push(Projection::Member("size()".to_owned()));
                }
                Some(Addend::Integer)
            }
            (RealValue::ObjectPointer | RealValue::Optional, _) => Some(Addend::HasValue),
        }
    }

    fn comparison(&self, real: &RealValue, ty: TypeId, value: &Value) -> Option<Comparison> {
        Some(match (real, value) {
            // It points into a value that the test has no name for.
            (RealValue::Plain, Value::Address(place)) if !self.is_variable(&place.root) => {
                Comparison::NotNull
            }
            (RealValue::Plain, _) => {
                // GoogleTest has no comparison of `long double`.
                let is_long = matches!(value, Value::LongDouble(_));
                let tolerance = if is_long { Tolerance::Libm } else { Tolerance::GoogleTest };
                expectations::comparison(&self.bindings.scope.types, ty, value, tolerance)
            }
            (RealValue::String, Value::Text(text)) => {
                let has_zeros = text.windows(ZERO.len()).any(|bytes| bytes == ZERO);
                Comparison::String { text: text.clone(), has_zeros }
            }
            (RealValue::Container, Value::Int(size)) => Comparison::Size(*size as u64),
            (RealValue::String | RealValue::Container, _) => return None,
            (RealValue::ObjectPointer, Value::Null) => Comparison::Null,
            (RealValue::ObjectPointer, _) => Comparison::NotNull,
            (RealValue::Optional, _) => Comparison::HasValue(*value != Value::Null),
        })
    }

    /// Whether the test can take the address of a place with this root.
    fn is_variable(&self, root: &String) -> bool {
        let is_global = self.bindings.object(root).is_none()
            && self.bindings.result(root).is_none()
            && !self.bindings.scope.code.cxx.views.contains_key(root);
        root == FAKE_LIBC || is_global || self.variables.objects.contains(root)
    }

    fn find(&self, path: &Path) -> Option<(Actual, RealValue)> {
        let bindings = self.bindings;
        let (variable, mut projections, shape, steps);
        if let Some(call) = bindings.result(&path.root) {
            shape = &member(bindings, call).output;
            if shape.handle().is_some() && call + 1 < bindings.scenario.calls.len() {
                return None;
            }
            variable = self.variables.results.get(&call)?.name.clone();
            (projections, steps) = (Vec::new(), &path.steps[..]);
        } else if let Some((class, whose)) = bindings.scope.code.cxx.views.get(&path.root) {
            let call = self.viewed_call(*class, *whose)?;
            let object = object_variable(self.variables.results.get(&call)?)?;
            let [Step::Field(name), rest @ ..] = &path.steps[..] else { return None };
            let accessor =
                bindings.scope.code.cxx.classes[*class].accessors.iter().find(|accessor| {
                    accessor.member.is_empty() || accessor.member.trim_end_matches("()") == name
                })?;
            projections = Vec::new();
            if object.is_pointer() {
                projections.push(Projection::Dereference);
            }
            if !accessor.member.is_empty() {
                projections.push(Projection::Member(accessor.member.clone()));
            }
            (variable, shape, steps) = (object.name, &accessor.shape, rest);
        } else if self.is_variable(&path.root) {
            return Some((Actual::Place(path.clone()), RealValue::Plain));
        } else {
            return None;
        }
        let real = self.project(shape, steps, &mut projections)?;
        Some((Actual::Projected { variable, projections }, real))
    }

    /// The call that gave the object of which the worker has made a view.
    fn viewed_call(&self, class: usize, whose: Whose) -> Option<usize> {
        let (bindings, last) = (self.bindings, self.bindings.scenario.calls.len() - 1);
        match whose {
            Whose::Result => Some(last),
            Whose::Made => (0..=last).rfind(|call| {
                let is_fake = bindings.scope.code.cxx.classes[class].definition.is_some();
                member(bindings, *call).output.handle().is_some_and(|made| {
                    made.class == class && (made.holding == Holding::Value || is_fake)
                })
            }),
            Whose::Receiver | Whose::Argument => {
                producer(bindings, last, member(bindings, last).changed(whose)?)
            }
        }
    }

    /// Follows `steps` into the image of `shape`, and adds the same way into the real value.
    fn project(
        &self,
        shape: &Shape,
        steps: &[Step],
        projections: &mut Vec<Projection>,
    ) -> Option<RealValue> {
        let (projection, part, rest) = match (&shape.form, steps) {
            (Form::Plain, _) => {
                projections.push(Projection::Steps(steps.to_vec()));
                return Some(RealValue::Plain);
            }
            (Form::Text, []) => return Some(RealValue::String),
            (Form::Handle(handle), []) if handle.may_be_null() => {
                return Some(RealValue::ObjectPointer);
            }
            (Form::Optional { .. }, []) => return Some(RealValue::Optional),
            (Form::Sequence { .. }, [Step::Field(name)]) if name == "size" => {
                return Some(RealValue::Container);
            }
            (
                Form::Sequence { item, is_indexed: false, .. },
                [_, index @ (Step::Index(_) | Step::Counter(_)), rest @ ..],
            ) => {
                if shape.spelling.contains("unordered_") {
                    return None;
                }
                (Projection::Nth(index.clone()), &**item, rest)
            }
            (
                Form::Sequence { item, .. } | Form::Array(item, _),
                [_, index @ (Step::Index(_) | Step::Counter(_)), rest @ ..],
            ) => (Projection::Steps(vec![index.clone()]), &**item, rest),
            (Form::Optional { item, .. }, [Step::Index(0), rest @ ..]) => {
                (Projection::Dereference, &**item, rest)
            }
            (Form::Tuple(parts), [Step::Field(name), rest @ ..]) => {
                let fields = &self.bindings.scope.types.as_record(shape.image)?.fields;
                let index = fields.iter().position(|field| field.name.as_ref() == Some(name))?;
                if shape.spelling.starts_with("std::pair") {
                    (Projection::Member(name.clone()), &parts[index], rest)
                } else {
                    (Projection::TuplePart(index), &parts[index], rest)
                }
            }
            (Form::Variant(_), [Step::Field(name)]) if name == "index" => {
                projections.push(Projection::Member("index()".to_owned()));
                return Some(RealValue::Plain);
            }
            (Form::Variant(all), [Step::Field(name), Step::Index(0), rest @ ..]) => {
                let index = (0..all.len()).find(|index| alternative(*index) == *name)?;
                (Projection::TuplePart(index), &all[index], rest)
            }
            (Form::Parts { parts, .. }, [Step::Field(name), rest @ ..]) => {
                let part = parts.iter().find(|part| part.member.trim_end_matches("()") == name)?;
                (Projection::Member(part.member.clone()), &part.shape, rest)
            }
            (Form::Duration(count), _) => {
                (Projection::Member("count()".to_owned()), &**count, steps)
            }
            _ => return None,
        };
        projections.push(projection);
        self.project(part, rest, projections)
    }
}
