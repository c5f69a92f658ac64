//! Writes the text of a unit's thunks, as lines that can each be left out.

use evocov_model::cxx::{Cxx, Form, Handle, Holding, How, Member, Whose};
use evocov_model::types::Types;

use super::expressions;
use super::images::ImageConverter;
use super::{ThunkLine, ThunkPart};

pub struct ThunkWriter<'a> {
    cxx: &'a Cxx,
    types: &'a Types,
    images: ImageConverter<'a>,
    lines: Vec<ThunkLine>,
}

/// How a thunk obtains one argument.
struct ThunkArgument {
    /// The statements that come before the call.
    set_up: String,
    expression: String,
}

impl<'a> ThunkWriter<'a> {
    pub(super) fn lines(cxx: &'a Cxx, types: &'a Types) -> Vec<ThunkLine> {
        let mut writer = Self { cxx, types, images: ImageConverter { types }, lines: Vec::new() };
        writer
            .add(ThunkPart::Common, [evocov_support::SCRIPTS, include_str!("thunks.hpp")].concat());
        for (number, class) in cxx.classes.iter().enumerate() {
            // Another unit may have another fake of this name.
            if let Some(definition) = &class.definition {
                writer.add(
                    ThunkPart::Fake { class: number },
                    format!("namespace {{ {definition} }}"),
                );
            }
        }
        writer.add_upcasts();
        writer.add_views();
        for (number, (name, member)) in cxx.members.iter().enumerate() {
            if member.unsupported.is_none() {
                let head = format!(
                    "static void __evocov_thunk_{number}(char *__frame, const unsigned *__at)"
                );
                writer.add(
                    ThunkPart::Member(name.clone()),
                    format!("{head} {{ {} }}", writer.thunk(member)),
                );
            }
        }
        writer.lines
    }

    fn add(&mut self, part: ThunkPart, text: impl Into<String>) {
        self.lines.push(ThunkLine { part, text: text.into() });
    }

    /// Adds the function that converts a pointer to an object into one to any of its bases.
    fn add_upcasts(&mut self) {
        let classes = &self.cxx.classes;
        let head =
            "static void *__evocov_convert(void *__object, unsigned __from, unsigned __to) {";
        self.add(ThunkPart::Common, head);
        for (from, class) in classes.iter().enumerate() {
            for &to in &class.bases {
                let cast = format!(
                    "static_cast<{} *>(({} *)__object)",
                    classes[to].spelling, class.spelling
                );
                self.add(
                    ThunkPart::Cast { from, to },
                    format!("if (__from == {from} && __to == {to}) return {cast};"),
                );
            }
        }
        self.add(ThunkPart::Common, "return __from == __to ? __object : 0; }");
    }

    /// Adds the functions that read an object's accessors, and the variables that they are read
    /// into.
    fn add_views(&mut self) {
        let Self { cxx, types, .. } = *self;
        for (number, class) in cxx.classes.iter().enumerate() {
            let Some(view) = class.view.and_then(|view| types.as_record(view)) else { continue };
            let parameters = "const void *__object, char *__to, unsigned __which";
            self.add(
                ThunkPart::Common,
                format!("static void __evocov_view_{number}({parameters}) {{"),
            );
            let object = format!("(*(const {} *)__object)", class.spelling);
            for (at, (accessor, field)) in class.accessors.iter().zip(&view.fields).enumerate() {
                let value = expressions::member_of(&object, &accessor.member);
                let address = format!("__to + {}", field.bit_offset / 8);
                let store = self.images.store(&accessor.shape, "__value", &address, 0);
                self.add(
                    ThunkPart::Accessor { class: number, accessor: at },
                    format!("if (__which == {at}) {{ const auto &__value = {value}; {store} }}"),
                );
            }
            self.add(ThunkPart::Common, "}");
        }
        for (name, (class, _)) in &cxx.views {
            let size = cxx.classes[*class].view.map_or(8, |view| types[view].size);
            self.add(ThunkPart::Common, format!("alignas(64) static char {name}[{size}];"));
        }
        let mut made = String::new();
        for class in 0..cxx.classes.len() {
            made += &self.view(class, Whose::Made, &format!("evocov_latest({class})"));
        }
        self.add(ThunkPart::Common, format!("static void __evocov_view_made() {{ {made} }}"));
    }

    /// The statement that reads the accessors of `object`, or nothing if there is no such view.
    fn view(&self, class: usize, whose: Whose, object: &str) -> String {
        let found = self.cxx.views.iter().find(|(_, viewed)| **viewed == (class, whose));
        let Some((name, _)) = found else { return String::new() };
        let count = self.cxx.classes[class].accessors.len();
        format!("evocov_view(__evocov_view_{class}, {object}, {name}, sizeof {name}, {count}); ")
    }

    /// The body of a member's thunk: it obtains the arguments, calls, and views the objects.
    fn thunk(&self, member: &Member) -> String {
        let mut text = String::new();
        let mut arguments = Vec::new();
        for at in 0..member.inputs.len() {
            let ThunkArgument { set_up, expression } = self.argument(member, at);
            text += &set_up;
            arguments.push(expression);
        }
        let mut views = String::new();
        if let Some(handle) = member.output.handle() {
            text += &self.call_for_object(member, handle, &arguments);
            views += &self.view(handle.class, Whose::Result, "*(void **)__frame");
        } else {
            text += &self.call_for_value(member, &arguments);
        }
        for whose in [Whose::Receiver, Whose::Argument] {
            if let Some(at) = member.changed(whose)
                && let Some(handle) = member.inputs[at].handle()
            {
                views += &self.view(handle.class, whose, &format!("__p{at}"));
            }
        }
        format!("{text}if (evocov_observes()) {{ {views}__evocov_view_made(); }}")
    }

    fn argument(&self, member: &Member, at: usize) -> ThunkArgument {
        let (name, input) = (format!("__p{at}"), &member.inputs[at]);
        if let Form::Beside(part) = &input.form {
            let expression = format!("static_cast<{}>(__p{}->{part})", input.spelling, at - 1);
            return ThunkArgument { set_up: String::new(), expression };
        }
        let address = format!("__frame + __at[{at}]");
        let Some(Handle { class, holding, is_const }) = input.handle() else {
            let mut value = self.images.load(input, &address, 0);
            if member.kept.contains(&at) || matches!(input.form, Form::Slot { .. }) {
                value = format!("evocov::lasting({value})");
            }
            return ThunkArgument {
                set_up: format!("auto &&{name} = {value}; "),
                expression: match input.form {
                    Form::Reference | Form::Slot { is_addressed: false } => name,
                    Form::Slot { is_addressed: true } => format!("&{name}"),
                    _ => format!("evocov::moved({name})"),
                },
            };
        };
        let ty = format!("{}{}", if is_const { "const " } else { "" }, input.spelling);
        let pointer = format!(
            "{ty} *{name} = ({ty} *)evocov_handle({address}, {class}, {}, __evocov_convert); ",
            holding as u8
        );
        let owner = match holding {
            Holding::Unique => format!("std::unique_ptr<{ty}> {name}_owner({name}); "),
            Holding::Shared => format!(
                "auto {name}_owner = {name} ? std::shared_ptr<{ty}>({name}, []({ty} *) {{}}) : nullptr; "
            ),
            _ => String::new(),
        };
        let expression = match (holding, member.parts.get(&at)) {
            (Holding::Pointer, Some(part)) => format!("({name} ? {name}->{part} : nullptr)"),
            (_, Some(part)) => format!("{name}->{part}"),
            (Holding::Pointer, None) => name,
            (Holding::Reference | Holding::Value, None) => format!("*{name}"),
            (Holding::Moved, None) => format!("evocov::moved(*{name})"),
            (Holding::Unique | Holding::Shared, None) => format!("evocov::moved({name}_owner)"),
        };
        ThunkArgument { set_up: pointer + &owner, expression }
    }

    /// Calls a member whose result, if a test can see it, is stored in the frame as an image.
    fn call_for_value(&self, member: &Member, arguments: &[String]) -> String {
        let call = expressions::checked_call(member, arguments);
        if matches!(member.output.form, Form::Unseen) {
            return format!(
                "evocov_call_starts(); (void)(({call}), evocov::Caller()); evocov_call_ends(); "
            );
        }
        let store = self.images.store(&member.output, "__result", "__frame", 0);
        format!(
            "evocov_call_starts(); const auto &__result = {call}; evocov_call_ends(); (void)(__result, evocov::Caller()); if (evocov_observes()) {{ {store} }} "
        )
    }

    /// Calls a member that returns an object, and registers that with the worker as a handle.
    fn call_for_object(&self, member: &Member, handle: Handle, arguments: &[String]) -> String {
        let Handle { class, holding, .. } = handle;
        let mut call = expressions::checked_call(member, arguments);
        if let Some(slot) = member.output_slot {
            call = format!("((void)({call}), evocov::moved(__p{slot}))");
        }
        let object = match holding {
            Holding::Pointer | Holding::Value => "__result",
            Holding::Reference | Holding::Moved => "__builtin_addressof(__result)",
            Holding::Unique | Holding::Shared => "__result->get()",
        };
        // A result that the caller owns is built in room from the worker, which destroys it later.
        let is_owned = matches!(holding, Holding::Value | Holding::Unique | Holding::Shared);
        let start = if is_owned {
            let (held, list) = match &member.how {
                How::Constructor => (member.output.spelling.clone(), arguments.join(", ")),
                _ => (format!("evocov::Bare<decltype({call})>"), call),
            };
            format!(
                "typedef {held} __Held; void *__room = evocov_room(sizeof(__Held), alignof(__Held)); evocov_call_starts(); __Held *__result = ::new (evocov::Room{{ __room }}) __Held({list}); "
            )
        } else {
            format!("evocov_call_starts(); auto &&__result = {call}; ")
        };
        let end = if is_owned { "__room, evocov::end<__Held>" } else { "0, 0" };
        let check = match &member.wrapper {
            Some(wrapper) if member.constructs() => format!("{wrapper}(*__result); "),
            _ => String::new(),
        };
        let is_fake = self.cxx.classes[class].definition.is_some();
        format!(
            "{start}evocov_call_ends(); evocov_made(__frame, (void *){object}, evocov::is_polymorphic({object}), {is_fake}, {class}, {}, {end}); {check}",
            holding as u8
        )
    }
}
