//! Writes the C++ that converts between a value and its image, which is the plain data that the
//! worker has for it. `thunks.hpp` has the helpers that this text calls.

use evocov_model::cxx::{Accessor, Form, Shape};
use evocov_model::types::Types;

pub struct ImageConverter<'a> {
    pub types: &'a Types,
}

impl ImageConverter<'_> {
    /// The offset in bytes of one field of an image.
    fn offset(&self, shape: &Shape, field: usize) -> u64 {
        self.types.as_record(shape.image).map_or(0, |record| record.fields[field].bit_offset / 8)
    }

    /// An expression for the value whose image is at the address `at`. `depth` keeps the names of
    /// nested items apart.
    pub fn load(&self, shape: &Shape, at: &str, depth: u32) -> String {
        let ty = &shape.spelling;
        let own = format!("__item{depth}");
        let inner = |item: &Shape, at: &str| self.load(item, at, depth + 1);
        let filled = |ty: &str, item: &Shape| {
            let size = self.types[item.image].size;
            let maker = if ty.starts_with("std::initializer_list") { "listed" } else { "filled" };
            format!(
                "evocov::{maker}<{ty}>({at}, {size}, [](char *{own}) {{ return {}; }})",
                inner(item, &own)
            )
        };
        match &shape.form {
            Form::Plain | Form::Unseen | Form::Handle(_) => format!("evocov::load<{ty}>({at})"),
            Form::Reference => format!(
                "*({})evocov_present({at})",
                self.types.spell(shape.image).unwrap_or_default()
            ),
            Form::Text => format!("{ty}(evocov_text({at}))"),
            Form::Sequence { item, is_span: true, .. } if matches!(item.form, Form::Plain) => {
                format!(
                    "{ty}(evocov::load<{} *>({at}), evocov_count({at}, {}))",
                    item.spelling, self.types[item.image].size
                )
            }
            Form::Sequence { item, .. } => filled(ty, item),
            Form::Array(item, len) => {
                let items = (0..*len).map(|index| {
                    inner(item, &format!("{at} + {}", index * self.types[item.image].size))
                });
                format!("{ty}{{{{ {} }}}}", Vec::from_iter(items).join(", "))
            }
            Form::Optional { item, is_boxed } => {
                let pointer = format!("evocov::load<char *>({at})");
                let new = if *is_boxed { format!("new {}", item.spelling) } else { String::new() };
                format!("({pointer} ? {ty}({new}({})) : {ty}())", inner(item, &pointer))
            }
            Form::Tuple(parts) => {
                let parts = parts.iter().enumerate().map(|(field, part)| {
                    inner(part, &format!("{at} + {}", self.offset(shape, field)))
                });
                format!("{ty}({})", Vec::from_iter(parts).join(", "))
            }
            Form::Parts { parts, .. } => {
                let parts = parts.iter().enumerate().map(|(field, part)| {
                    inner(&part.shape, &format!("{at} + {}", self.offset(shape, field)))
                });
                format!("{ty}{{ {} }}", Vec::from_iter(parts).join(", "))
            }
            Form::Variant(alternatives) => {
                let made = alternatives.iter().enumerate().map(|(index, own)| {
                    let value = match own.form {
                        Form::Unseen => String::new(),
                        _ => {
                            let at = format!("{at} + {}", self.offset(shape, index + 1));
                            format!(", {}", inner(own, &at))
                        }
                    };
                    format!("{ty}(std::in_place_index<{index}>{value})")
                });
                chosen(at, made.collect())
            }
            Form::Choice(all) => {
                chosen(at, all.iter().map(|own| format!("static_cast<{ty}>({own})")).collect())
            }
            Form::Slot { .. } | Form::Beside(_) => format!("evocov::Bare<{ty}>()"),
            Form::Duration(count) => format!("{ty}({})", inner(count, at)),
            Form::Callback { result, .. } => {
                format!(
                    "(evocov::load<char *>({at}) ? {ty}({}) : {ty}())",
                    filled(&format!("evocov::Script<{}>", result.spelling), result)
                )
            }
        }
    }

    /// Statements that put the image of a value at an address.
    pub fn store(&self, shape: &Shape, value: &str, at: &str, depth: u32) -> String {
        let own = format!("__item{depth}");
        let place = format!("__place{depth}");
        let inner = |item: &Shape, value: &str, at: &str| self.store(item, value, at, depth + 1);
        let size = |item: &Shape| self.types[item.image].size;
        match &shape.form {
            Form::Plain
                if self
                    .types
                    .pointee(shape.image)
                    .is_some_and(|to| self.types.is_plain_char(to)) =>
            {
                format!("evocov_put_string({at}, {value});")
            }
            Form::Plain => format!("evocov::put<{}>({at}, {value});", shape.spelling),
            Form::Text => format!("evocov_put_text({at}, ({value}).data(), ({value}).size());"),
            Form::Sequence { item, .. } => format!(
                "{{ unsigned long long __left = ({value}).size(); char *{place} = evocov_put_items({at}, &__left, {0}); for (const auto &{own} : {value}) {{ if (__left-- == 0) break; {1} {place} += {0}; }} }}",
                size(item),
                inner(item, &own, &place)
            ),
            Form::Array(item, _) => format!(
                "{{ char *{place} = {at}; for (const auto &{own} : {value}) {{ {} {place} += {}; }} }}",
                inner(item, &own, &place),
                size(item)
            ),
            Form::Optional { item, .. } => format!(
                "if (char *{place} = evocov_put_item({at}, ({value}) ? {} : 0)) {{ {} }}",
                size(item),
                inner(item, &format!("*({value})"), &place)
            ),
            Form::Tuple(parts) => parts
                .iter()
                .enumerate()
                .map(|(field, part)| {
                    inner(
                        part,
                        &format!("std::get<{field}>({value})"),
                        &format!("{at} + {}", self.offset(shape, field)),
                    )
                })
                .collect(),
            Form::Parts { parts, .. } => {
                let store = |(field, part): (usize, &Accessor)| {
                    let at = format!("{at} + {}", self.offset(shape, field));
                    inner(&part.shape, &format!("({value}).{}", part.member), &at)
                };
                parts.iter().enumerate().map(store).collect()
            }
            Form::Variant(alternatives) => {
                let mut text = format!("evocov::put<unsigned long long>({at}, ({value}).index());");
                for (index, own) in alternatives.iter().enumerate() {
                    let at = format!("{at} + {}", self.offset(shape, index + 1));
                    text += &format!(
                        "if (char *{place} = evocov_put_item({at}, ({value}).index() == {index} ? {} : 0)) {{ {} }}",
                        size(own),
                        inner(own, &format!("std::get<{index}>({value})"), &place)
                    );
                }
                text
            }
            Form::Duration(count) => inner(count, &format!("({value}).count()"), at),
            Form::Unseen
            | Form::Choice(_)
            | Form::Beside(_)
            | Form::Reference
            | Form::Slot { .. }
            | Form::Callback { .. }
            | Form::Handle(_) => String::new(),
        }
    }
}

/// The one of these expressions that the byte at an address chooses.
fn chosen(at: &str, mut all: Vec<String>) -> String {
    let (count, last) = (all.len(), all.pop().unwrap_or_default());
    let others = all.iter().enumerate().map(|(index, own)| {
        format!("evocov::load<unsigned char>({at}) % {count} == {index} ? {own} : ")
    });
    format!("({}{last})", String::from_iter(others))
}
