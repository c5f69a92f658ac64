//! The functions through which the worker calls C++. Each converts images to values, makes one call, and converts back.
//!
//! Only a compiler can tell whether a test could make a call, so they are compiled once here, and a member whose thunk fails is unsupported.

use std::collections::BTreeSet;

use evocov_model::Result;
use evocov_model::code::Code;
use evocov_model::cxx::{Cxx, Form, Handle, Holding, How, Member, Shape, Whose, member_of};
use evocov_model::types::Types;

use crate::preprocess::Preprocessed;

/// What a line is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Common,
    Fake(usize),
    Cast(usize, usize),
    Accessor(usize, usize),
    Member(String),
}

/// `errors` gives those of a text, each with its offsets.
pub fn write(
    code: &mut Code,
    source: &Preprocessed,
    errors: impl Fn(&[u8]) -> Result<Vec<(String, Vec<u32>)>>,
) -> Result<String> {
    let Some(cxx) = &mut code.cxx else { return Ok(String::new()) };
    let try_out =
        |lines: &[(Part, String)]| errors(&[&source.text, joined(lines).as_bytes()].concat());
    let mut broken = BTreeSet::new();
    // An error in one template may hide the same error from its other users, so this takes several passes.
    loop {
        let lines = Writer { cxx, types: &code.types }.lines(&broken);
        let (text, found) = (joined(&lines), try_out(&lines)?);
        let Some((first, _)) = found.first() else { return Ok(text) };
        let part_at = |offset: &u32| {
            let before = text.get(..(*offset as usize).checked_sub(source.text.len())?)?;
            Some(&lines.get(before.matches('\n').count())?.0)
        };
        let mut culprits = Vec::new();
        for (message, offsets) in &found {
            let part = offsets.iter().filter_map(part_at).rfind(|part| **part != Part::Common);
            culprits.extend(part.map(|part| (message, part)));
        }
        if culprits.is_empty() {
            let compiles = |lines: &[_]| try_out(lines).is_ok_and(|errors| errors.is_empty());
            let part = first_failing(&lines, compiles).ok_or_else(|| {
                let cause = format!("in the calls that evocov adds: {first}");
                crate::preprocess::does_not_compile(&source.files[0].name, &cause)
            })?;
            culprits.push((first, part));
        }
        for (message, part) in culprits {
            if broken.insert(part.clone())
                && let Part::Member(name) = part
                && let Some(member) = cxx.members.get_mut(name)
            {
                member.unsupported = Some(format!("a test cannot call it: {message}"));
            }
        }
    }
}

fn joined(lines: &[(Part, String)]) -> String {
    lines.iter().map(|(_, line)| line.replace('\n', " ") + "\n").collect()
}

/// Finds by halving the first part that does not compile. `None` if the common ones alone do not.
fn first_failing(
    lines: &[(Part, String)],
    compiles: impl Fn(&[(Part, String)]) -> bool,
) -> Option<&Part> {
    let compiles_before = |end: usize| {
        let kept =
            lines.iter().enumerate().filter(|(at, line)| *at < end || line.0 == Part::Common);
        compiles(&Vec::from_iter(kept.map(|(_, line)| line.clone())))
    };
    if !compiles_before(0) {
        return None;
    }
    let suspects = Vec::from_iter((0..lines.len()).filter(|at| lines[*at].0 != Part::Common));
    let first = suspects.partition_point(|at| compiles_before(at + 1));
    Some(&lines[*suspects.get(first)?].0)
}

struct Writer<'a> {
    cxx: &'a Cxx,
    types: &'a Types,
}

impl Writer<'_> {
    fn lines(&self, broken: &BTreeSet<Part>) -> Vec<(Part, String)> {
        let mut lines =
            vec![(Part::Common, evocov_support::SCRIPTS.to_owned() + include_str!("thunks.hpp"))];
        let classes = || self.cxx.classes.iter().enumerate();
        lines.extend(
            classes().filter_map(|(number, it)| Some((Part::Fake(number), it.definition.clone()?))),
        );
        lines.push((
            Part::Common,
            "static void *__evocov_convert(void *__object, unsigned __from, unsigned __to) {"
                .to_owned(),
        ));
        for (from, class) in classes() {
            let cast = |to: &usize| {
                format!(
                    "if (__from == {from} && __to == {to}) return static_cast<{} *>(({} *)__object);",
                    self.cxx.classes[*to].spelling, class.spelling
                )
            };
            lines.extend(class.bases.iter().map(|to| (Part::Cast(from, *to), cast(to))));
        }
        lines.push((Part::Common, "return __from == __to ? __object : 0; }".to_owned()));
        for (number, class, view) in
            classes().filter_map(|(number, it)| Some((number, it, self.types.as_record(it.view?)?)))
        {
            lines.push((Part::Common, format!("static void __evocov_view_{number}(const void *__object, char *__to, unsigned __which) {{")));
            for (at, (accessor, field)) in class.accessors.iter().zip(&view.fields).enumerate() {
                let value = member_of(
                    &format!("(*(const {} *)__object)", class.spelling),
                    &accessor.member,
                );
                let store = self.store(
                    &accessor.shape,
                    "__value",
                    &format!("__to + {}", field.bit_offset / 8),
                    0,
                );
                lines.push((
                    Part::Accessor(number, at),
                    format!("if (__which == {at}) {{ const auto &__value = {value}; {store} }}"),
                ));
            }
            lines.push((Part::Common, "}".to_owned()));
        }
        for (name, (class, _)) in &self.cxx.views {
            let size = self.cxx.classes[*class].view.map_or(8, |it| self.types[it].size);
            lines.push((Part::Common, format!("alignas(64) static char {name}[{size}];")));
        }
        let made = classes()
            .map(|(number, _)| self.view(number, Whose::Made, &format!("evocov_latest({number})")));
        lines.push((
            Part::Common,
            format!("static void __evocov_view_made() {{ {} }}", String::from_iter(made)),
        ));
        for (number, (name, member)) in
            self.cxx.members.iter().enumerate().filter(|it| it.1.1.unsupported.is_none())
        {
            lines.push((Part::Member(name.clone()), format!("static void __evocov_thunk_{number}(char *__frame, const unsigned *__at) {{ {} }}", self.thunk(member))));
        }
        lines.retain(|it| !broken.contains(&it.0));
        lines
    }

    fn view(&self, class: usize, whose: Whose, object: &str) -> String {
        let name = self.cxx.views.iter().find(|it| *it.1 == (class, whose));
        let count = self.cxx.classes[class].accessors.len();
        name.map(|(name, _)| {
            format!(
                "evocov_view(__evocov_view_{class}, {object}, {name}, sizeof {name}, {count}); "
            )
        })
        .unwrap_or_default()
    }

    fn thunk(&self, member: &Member) -> String {
        let (mut text, mut arguments) = (String::new(), Vec::new());
        for (at, input) in member.inputs.iter().enumerate() {
            let (name, ty, address) =
                (format!("__p{at}"), &input.spelling, format!("__frame + __at[{at}]"));
            let Some(Handle { class, holding, is_const }) = input.handle() else {
                text += &format!("auto &&{name} = {}; ", self.load(input, &address, 0));
                arguments.push(if matches!(input.form, Form::Reference) {
                    name
                } else {
                    format!("evocov::moved({name})")
                });
                continue;
            };
            let ty = format!("{}{ty}", if is_const { "const " } else { "" });
            text += &format!(
                "{ty} *{name} = ({ty} *)evocov_handle({address}, {class}, {}, __evocov_convert); ",
                holding as u8
            );
            text += &match holding {
                Holding::Unique => format!("std::unique_ptr<{ty}> {name}_owner({name}); "),
                Holding::Shared => format!(
                    "auto {name}_owner = {name} ? std::shared_ptr<{ty}>({name}, []({ty} *) {{}}) : nullptr; "
                ),
                _ => String::new(),
            };
            arguments.push(match holding {
                Holding::Pointer => name,
                Holding::Reference | Holding::Value => format!("*{name}"),
                Holding::Moved => format!("evocov::moved(*{name})"),
                Holding::Unique | Holding::Shared => format!("evocov::moved({name}_owner)"),
            });
        }
        let (call, output, mut views) = (member.call(&arguments), &member.output, String::new());
        text += &match output.handle() {
            None if matches!(output.form, Form::Unseen) => {
                format!("evocov_call_starts(); (void)({call}); evocov_call_ends(); ")
            }
            None => format!(
                "evocov_call_starts(); const auto &__result = {call}; evocov_call_ends(); if (evocov_observes()) {{ {} }} ",
                self.store(output, "__result", "__frame", 0)
            ),
            Some(Handle { class, holding, .. }) => {
                views += &self.view(class, Whose::Result, "*(void **)__frame");
                let (held, list) = match &member.how {
                    How::Constructor => (output.spelling.clone(), arguments.join(", ")),
                    _ => (format!("evocov::Bare<decltype({call})>"), call.clone()),
                };
                let made = |object: &str, end: &str| {
                    format!(
                        "evocov_call_ends(); evocov_made(__frame, (void *){object}, evocov::is_polymorphic({object}), {}, {class}, {}, {end}); ",
                        self.cxx.classes[class].definition.is_some(),
                        holding as u8
                    )
                };
                let room = format!(
                    "typedef {held} __Held; void *__room = evocov_room(sizeof(__Held), alignof(__Held)); evocov_call_starts(); __Held *__result = ::new (evocov::Room{{ __room }}) __Held({list}); "
                );
                match holding {
                    Holding::Pointer => format!(
                        "evocov_call_starts(); auto &&__result = {call}; {}",
                        made("__result", "0, 0")
                    ),
                    Holding::Reference | Holding::Moved => format!(
                        "evocov_call_starts(); auto &&__result = {call}; {}",
                        made("__builtin_addressof(__result)", "0, 0")
                    ),
                    Holding::Value => room + &made("__result", "__room, evocov::end<__Held>"),
                    Holding::Unique | Holding::Shared => {
                        room + &made("__result->get()", "__room, evocov::end<__Held>")
                    }
                }
            }
        };
        for (whose, at) in [Whose::Receiver, Whose::Argument]
            .into_iter()
            .filter_map(|it| Some((it, member.changed(it)?)))
        {
            views.extend(
                member.inputs[at]
                    .handle()
                    .map(|it| self.view(it.class, whose, &format!("__p{at}"))),
            );
        }
        format!("{text}if (evocov_observes()) {{ {views}__evocov_view_made(); }}")
    }

    fn offset(&self, shape: &Shape, field: usize) -> u64 {
        self.types.as_record(shape.image).map_or(0, |it| it.fields[field].bit_offset / 8)
    }

    /// The value whose image is at an address. `depth` keeps nested names apart.
    fn load(&self, shape: &Shape, at: &str, depth: u32) -> String {
        let (ty, own) = (&shape.spelling, format!("__item{depth}"));
        let inner = |item: &Shape, at: &str| self.load(item, at, depth + 1);
        let filled = |ty: &str, item: &Shape| {
            let size = self.types[item.image].size;
            format!(
                "evocov::filled<{ty}>({at}, {size}, [](char *{own}) {{ return {}; }})",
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
                let (pointer, new) = (
                    format!("evocov::load<char *>({at})"),
                    if *is_boxed { format!("new {}", item.spelling) } else { String::new() },
                );
                format!("({pointer} ? {ty}({new}({})) : {ty}())", inner(item, &pointer))
            }
            Form::Tuple(parts) => {
                let parts = parts
                    .iter()
                    .enumerate()
                    .map(|(field, it)| inner(it, &format!("{at} + {}", self.offset(shape, field))));
                format!("{ty}({})", Vec::from_iter(parts).join(", "))
            }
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
    fn store(&self, shape: &Shape, value: &str, at: &str, depth: u32) -> String {
        let (own, place) = (format!("__item{depth}"), format!("__place{depth}"));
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
                .map(|(field, it)| {
                    inner(
                        it,
                        &format!("std::get<{field}>({value})"),
                        &format!("{at} + {}", self.offset(shape, field)),
                    )
                })
                .collect(),
            Form::Duration(count) => inner(count, &format!("({value}).count()"), at),
            Form::Unseen | Form::Reference | Form::Callback { .. } | Form::Handle(_) => {
                String::new()
            }
        }
    }
}
