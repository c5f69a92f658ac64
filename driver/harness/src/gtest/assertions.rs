//! The assertions of a test of C++. What was recorded of an image is asserted of the value that it stands for.

use evocov_model::case::{Aspect, Digest, Expected, Hash, Path, Step, Value};
use evocov_model::code::FAKE_LIBC;
use evocov_model::cxx::{Form, Holding, Shape, Whose, member_of};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};

use super::Author;
use crate::assertions::{digests, needs_call_log};
use crate::expression::appended;

/// Of a longer list, a digest stands for the rest.
const MOST_ELEMENTS: usize = 16;
/// What stands for a zero in the recording of a string.
const ZERO: &[u8] = "\u{2400}".as_bytes();

fn field(steps: &[Step]) -> Option<(&str, &[Step])> {
    if let [Step::Field(name), rest @ ..] = steps { Some((name, rest)) } else { None }
}

fn indexed(value: &str, index: &Step) -> String {
    if value.starts_with('*') { format!("({value}){index}") } else { format!("{value}{index}") }
}

fn followed(start: String, steps: &[Step]) -> String {
    let previous = [None].into_iter().chain(steps.iter().map(Some));
    steps.iter().zip(previous).fold(start, |text, (step, previous)| appended(text, step, previous))
}

impl Author<'_> {
    pub fn assertions(&mut self, expected: &Expected) -> Vec<String> {
        let mut lines = Vec::new();
        for (path, value) in expected.values.iter().filter(|_| {
            expected.trap.as_ref().is_none_or(|it| it.name.starts_with(evocov_model::cxx::THROWN))
        }) {
            let single = match (value, path.steps.split_last()) {
                (Value::List(items), Some((Step::Index(first), array))) => {
                    let array = Path { root: path.root.clone(), steps: array.to_vec() };
                    let (shown, rest) = items.split_at(items.len().min(MOST_ELEMENTS));
                    let place = |at: usize| array.then(Step::Index(first + at as u64));
                    let mut single = Vec::from_iter((0..).map(place).zip(shown.iter().cloned()));
                    let start = place(shown.len());
                    single.extend(self.digest_of(&start, rest).map(|digest| (start, digest)));
                    single
                }
                _ => vec![(path.clone(), value.clone())],
            };
            for (path, value) in single {
                let Value::Digest(digest) = &value else {
                    lines.extend(self.assertion(&path, &value));
                    continue;
                };
                let (each, loops) = digests::counted(self.writer, &path, digest);
                if let Some(addition) = self.assertion(&each, &value) {
                    lines.push(digests::repeated(&loops, addition));
                    lines.push(format!("EXPECT_DIGEST(\"{}\");", digest.hash));
                }
            }
        }
        lines.extend(
            expected
                .stub_counts
                .iter()
                .map(|(stub, count)| format!("EXPECT_EQ(STUB_CALLS({stub}), {count}u);")),
        );
        let calls = expected.stub_calls.iter().zip(1..).filter(|_| needs_call_log(expected));
        lines.extend(calls.map(|(call, number)| {
            format!("EXPECT_STUB_CALL({number}, {});", literal::string(call.as_bytes()))
        }));
        for digest in &expected.stub_digests {
            lines.push(format!("EXPECT_CALLS_DIGEST({});", literal::string(digest.as_bytes())));
        }
        if lines.is_empty() && expected.trap.is_none() {
            lines.push(
                "SUCCEED(); // It returns, and leaves nothing that can be asserted.".to_owned(),
            );
        }
        lines
    }

    /// Of the elements from `first` on. `None` unless there are some, and all are integers.
    fn digest_of(&self, first: &Path, items: &[Value]) -> Option<Value> {
        let mut last = Vec::from_iter(first.indexes());
        *last.last_mut()? += items.len().checked_sub(1)? as u64;
        let is_char = self.writer.types().is_plain_char(self.writer.type_of(first));
        let mut hash = Hash::default();
        for item in items {
            let Value::Int(number) = item else { return None };
            hash.add_integer(if is_char { number & 0xFF } else { *number } as i64);
        }
        Some(Value::Digest(Box::new(Digest { of: Aspect::Number, last, hash })))
    }

    /// For a digest, it gives the expression that adds the place to it.
    fn assertion(&mut self, path: &Path, value: &Value) -> Option<String> {
        let (bindings, ty) = (self.writer.bindings, self.writer.type_of(path));
        let last = bindings.scenario.calls.len() - 1;
        if let Some(call) = bindings.result(&path.root) {
            // An object that an earlier call gave has been used since.
            (call == last || self.member(call).output.handle().is_none()).then_some(())?;
            return self.of_shape(
                &self.member(call).output,
                self.results.get(&call)?.0.clone(),
                &path.steps,
                value,
                ty,
            );
        }
        let Some((class, whose)) = self.cxx.views.get(&path.root) else {
            let is_variable =
                bindings.object(&path.root).is_none() || self.declared.contains(&path.root);
            return is_variable.then(|| self.of_plain(self.writer.place(path), value, ty))?;
        };
        let is_made = |call: &usize| {
            self.member(*call)
                .output
                .handle()
                .is_some_and(|it| it.class == *class && it.holding == Holding::Value)
        };
        let call = match whose {
            Whose::Result => last,
            Whose::Made => (0..=last).rfind(is_made)?,
            _ => self.giver(last, self.member(last).changed(*whose)?)?,
        };
        let (name, rest) = field(&path.steps)?;
        let accessor = self.cxx.classes[*class]
            .accessors
            .iter()
            .find(|it| it.member.is_empty() || it.member.trim_end_matches("()") == name)?;
        self.of_shape(
            &accessor.shape,
            member_of(&self.object(call)?, &accessor.member),
            rest,
            value,
            ty,
        )
    }

    /// `ty` is that of the part of the image that the steps lead to.
    fn of_shape(
        &mut self,
        shape: &Shape,
        actual: String,
        steps: &[Step],
        value: &Value,
        ty: TypeId,
    ) -> Option<String> {
        match (&shape.form, steps) {
            (Form::Plain, [Step::Field(name), rest @ ..]) => {
                let start = member_of(&actual, name);
                self.of_plain(followed(start, rest), value, ty)
            }
            (Form::Plain, _) => {
                let start = if actual.starts_with('*') && !steps.is_empty() {
                    format!("({actual})")
                } else {
                    actual
                };
                self.of_plain(followed(start, steps), value, ty)
            }
            (Form::Text, []) => match value {
                Value::Text(text) if text.windows(ZERO.len()).any(|bytes| bytes == ZERO) => {
                    Some(format!("EXPECT_EQ(evocov::visible({actual}), {value});"))
                }
                Value::Text(_) => Some(format!("EXPECT_EQ({actual}, {value});")),
                Value::Digest(digest) if digest.of == Aspect::Text => {
                    Some(format!("DIGEST_STRING(evocov::visible({actual}).c_str())"))
                }
                _ => None,
            },
            (Form::Sequence { .. }, [Step::Field(name)]) if matches!(value, Value::Digest(_)) => {
                (name == "size")
                    .then(|| format!("DIGEST_INTEGER({})", member_of(&actual, "size()")))
            }
            (Form::Handle(_) | Form::Optional { .. }, []) if matches!(value, Value::Digest(_)) => {
                let may_be_null = shape.handle().is_none_or(|handle| handle.may_be_null());
                may_be_null.then(|| format!("DIGEST_INTEGER(static_cast<bool>({actual}))"))
            }
            (Form::Handle(handle), []) => handle.may_be_null().then(|| {
                format!(
                    "{}({actual}, nullptr);",
                    if *value == Value::Null { "EXPECT_EQ" } else { "ASSERT_NE" }
                )
            }),
            (Form::Sequence { .. }, [Step::Field(name)])
                if name == "size" && *value == Value::Int(0) =>
            {
                Some(format!("EXPECT_TRUE({});", member_of(&actual, "empty()")))
            }
            (Form::Sequence { .. }, [Step::Field(name)]) => (name == "size")
                .then(|| format!("ASSERT_EQ({}, {value}u);", member_of(&actual, "size()"))),
            (Form::Sequence { item, is_indexed: false, .. }, [_, index, rest @ ..]) => {
                // The order of an unordered container is the library's own affair.
                (!shape.spelling.contains("unordered_")).then_some(())?;
                let first = member_of(&actual, "begin()");
                self.of_shape(
                    item,
                    match index {
                        Step::Index(0) => format!("*{first}"),
                        Step::Index(index) => format!("*std::next({first}, {index})"),
                        Step::Counter(counter) => format!("*std::next({first}, {counter})"),
                        _ => return None,
                    },
                    rest,
                    value,
                    ty,
                )
            }
            (
                Form::Sequence { item, .. } | Form::Array(item, _),
                [_, index @ (Step::Index(_) | Step::Counter(_)), rest @ ..],
            ) => self.of_shape(item, indexed(&actual, index), rest, value, ty),
            (Form::Optional { .. }, []) => Some(format!(
                "{}({actual});",
                if *value == Value::Null { "EXPECT_FALSE" } else { "ASSERT_TRUE" }
            )),
            (Form::Optional { item, .. }, [Step::Index(0), rest @ ..]) => {
                self.of_shape(item, format!("*{actual}"), rest, value, ty)
            }
            (Form::Tuple(parts), [Step::Field(name), rest @ ..]) => {
                let at = self
                    .writer
                    .types()
                    .as_record(shape.image)?
                    .fields
                    .iter()
                    .position(|it| it.name.as_ref() == Some(name))?;
                let part = if shape.spelling.starts_with("std::pair") {
                    member_of(&actual, name)
                } else {
                    format!("std::get<{at}>({actual})")
                };
                self.of_shape(&parts[at], part, rest, value, ty)
            }
            (Form::Duration(count), _) => {
                self.of_shape(count, member_of(&actual, "count()"), steps, value, ty)
            }
            _ => None,
        }
    }

    fn is_variable(&self, root: &String) -> bool {
        let bindings = self.writer.bindings;
        let is_global = bindings.object(root).is_none()
            && bindings.result(root).is_none()
            && !self.cxx.views.contains_key(root);
        root == FAKE_LIBC || is_global || self.declared.contains(root)
    }

    fn of_plain(&mut self, actual: String, value: &Value, ty: TypeId) -> Option<String> {
        let types = self.writer.types();
        Some(match (value, &types[ty].kind) {
            (Value::Int(number), Kind::Bool) => {
                format!("EXPECT_{}({actual});", if *number == 0 { "FALSE" } else { "TRUE" })
            }
            (Value::Digest(digest), _) => {
                // Only a variable of the test has a name under which its elements can be counted.
                if let Aspect::Position(array) = &digest.of
                    && !self.is_variable(&array.root)
                {
                    return None;
                }
                digests::addition(self.writer, &digest.of, ty, &actual)
            }
            (Value::LongDouble(_), _) => format!("EXPECT_LONG_DOUBLE_EQ({actual}, {value});"),
            (Value::Float(number), _) if number.is_nan() => format!("EXPECT_NAN({actual});"),
            (Value::Float(_), _) => format!(
                "EXPECT_{}_EQ({actual}, {});",
                crate::assertions::real_kind(types, ty),
                self.writer.value(value, ty)
            ),
            (Value::Text(_), kind) => {
                let element = if let Kind::Pointer(to) | Kind::Array { element: to, .. } = kind {
                    *to
                } else {
                    ty
                };
                let actual = if types.is_plain_char(element) {
                    actual
                } else {
                    format!("reinterpret_cast<const char *>({actual})")
                };
                format!("EXPECT_STREQ({actual}, {value});")
            }
            (Value::NotNull, _) => format!("ASSERT_NE({actual}, nullptr);"),
            (Value::Address(path), _) => self
                .is_variable(&path.root)
                .then(|| format!("EXPECT_EQ({actual}, {});", self.plain(Some(value), ty, false)))?,
            (Value::List(_), _) => return None,
            _ => format!("EXPECT_EQ({actual}, {});", self.plain(Some(value), ty, false)),
        })
    }
}
