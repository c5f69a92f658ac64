//! The calls of a test of C++, with the variables that hold what they give.

use evocov_model::case::{Expected, Trap, Value};
use evocov_model::cxx::{Form, Handle, Holding, How, Shape, THROWN, Whose};
use evocov_model::literal;

use super::Author;
use super::values::At;
use crate::assertions::digests::digested_calls;

impl Author<'_> {
    /// The object that a call has given, as an lvalue.
    pub fn object(&self, call: usize) -> Option<String> {
        let (name, holding) = self.results.get(&call)?;
        Some(if matches!(holding, Some(Holding::Value | Holding::Reference)) {
            name.clone()
        } else {
            format!("*{name}")
        })
    }

    /// The call whose result is passed for a parameter.
    pub fn giver(&self, call: usize, at: usize) -> Option<usize> {
        let bindings = self.writer.bindings;
        if let Value::Name(name) = &bindings.scenario.calls[call].arguments[at].1 {
            bindings.result(name)
        } else {
            None
        }
    }

    /// An object that a later call takes a smart pointer to is made in one.
    fn holding(&self, call: usize, own: Handle) -> Holding {
        let calls = &self.writer.bindings.scenario.calls;
        let taken = (call + 1..calls.len())
            .flat_map(|it| (0..calls[it].arguments.len()).map(move |at| (it, at)));
        let mut holdings = taken
            .filter(|(it, at)| self.giver(*it, *at) == Some(call))
            .filter_map(|(it, at)| Some(self.member(it).inputs[at].handle()?.holding));
        holdings
            .find(|it| {
                own.holding == Holding::Value && matches!(it, Holding::Unique | Holding::Shared)
            })
            .unwrap_or(own.holding)
    }

    fn handle(&self, call: usize, at: usize, shape: &Shape, wanted: Handle) -> String {
        let (member, ty) = (
            self.member(call),
            format!("{}{}", if wanted.is_const { "const " } else { "" }, shape.spelling),
        );
        let Some((giver, object)) =
            self.giver(call, at).and_then(|it| Some((it, self.object(it)?)))
        else {
            return if member.is_overloaded && wanted.holding == Holding::Pointer {
                format!("static_cast<{ty} *>(nullptr)")
            } else {
                "nullptr".to_owned()
            };
        };
        let ((name, holding), given) =
            (&self.results[&giver], self.member(giver).output.handle().unwrap_or(wanted));
        let callee = &self.writer.bindings.scenario.calls[call].function;
        // Only a twin that is not const makes it matter whether a receiver is.
        let is_exact = match at == 0 && (member.has_receiver() || callee.ends_with(" const")) {
            true => {
                !given.is_const
                    && callee
                        .strip_suffix(" const")
                        .is_some_and(|it| self.cxx.members.contains_key(it))
            }
            false => member.is_overloaded && given.class != wanted.class,
        };
        let cast = |text: String, sign: char| {
            if is_exact { format!("static_cast<{ty} {sign}>({text})") } else { text }
        };
        match (wanted.holding, holding) {
            (Holding::Pointer, Some(Holding::Pointer)) => cast(name.clone(), '*'),
            (Holding::Pointer, Some(Holding::Unique | Holding::Shared)) => {
                cast(format!("{name}.get()"), '*')
            }
            (Holding::Pointer, _) => cast(format!("&{name}"), '*'),
            (Holding::Reference | Holding::Value, _) => cast(object, '&'),
            (Holding::Moved, _) => format!("std::move({object})"),
            (Holding::Unique, _) => format!("std::move({name})"),
            (Holding::Shared, _) => name.clone(),
        }
    }

    /// Whether anything is asserted of what the last call gives.
    fn is_observed(&self, name: &str, expected: &Expected) -> bool {
        let is_view = |root: &String| {
            self.cxx.views.get(root).is_some_and(|it| matches!(it.1, Whose::Result | Whose::Made))
        };
        expected.trap.is_none()
            && expected.values.iter().any(|(path, _)| path.root == name || is_view(&path.root))
    }

    /// The lines that prepare the last call, and those that make it.
    pub fn calls(&mut self, expected: &Expected) -> (Vec<String>, Vec<String>) {
        let (scenario, mut lines) = (self.writer.bindings.scenario, digested_calls(expected));
        for (number, call) in scenario.calls.iter().enumerate() {
            let (member, is_last) = (self.member(number), number + 1 == scenario.calls.len());
            let may_fail = is_last && !scenario.failing_allocations.is_empty();
            for (path, value) in &call.sets {
                lines.push(format!(
                    "{} = {};",
                    self.writer.target(path),
                    self.plain(Some(value), self.writer.type_of(path), false)
                ));
            }
            let mut arguments = Vec::new();
            for (at, (shape, (name, value))) in
                member.inputs.iter().zip(&call.arguments).enumerate()
            {
                // What is allocated for an argument must not count.
                let is_named = may_fail
                    && !matches!(shape.form, Form::Plain | Form::Reference | Form::Handle(_));
                let is_exact = is_named
                    || member.is_overloaded
                    || matches!(member.how, How::Value | How::Operator(_));
                let text = match shape.handle() {
                    Some(handle) => self.handle(number, at, shape, handle),
                    None => self.value(shape, &At::Given(value.clone()), is_exact),
                };
                lines
                    .extend(is_named.then(|| format!("{} {name}_value = {text};", shape.spelling)));
                arguments.push(if is_named { format!("std::move({name}_value)") } else { text });
            }
            let expression = member.call(&arguments);
            let bare = expression
                .strip_prefix('(')
                .and_then(|it| it.strip_suffix(')'))
                .filter(|_| {
                    matches!(&member.how, How::Operator(_))
                        && member.inputs.len() == 2
                        && !arguments[0].starts_with(['*', '-', '&'])
                })
                .unwrap_or(&expression);
            let effect = if member.how == How::Constructor {
                format!("static_cast<void>({bare})")
            } else {
                bare.to_owned()
            };
            let holding = member.output.handle().map(|it| self.holding(number, it));
            let is_owner =
                matches!(holding, Some(Holding::Value | Holding::Unique | Holding::Shared));
            let name = call
                .result
                .clone()
                .filter(|it| !is_last || is_owner || self.is_observed(it, expected));
            let name = name.or(is_owner.then(|| format!("object_{}", number + 1)));
            let trap = expected.trap.as_ref().filter(|_| is_last);
            let rounds = call.repeat - u32::from(name.is_some() || is_last || call.repeat == 1);
            match rounds {
                0 => {}
                1 => lines.push(format!("{effect};")),
                _ => lines.extend([
                    format!("for (int repeat = 0; repeat < {rounds}; repeat++)"),
                    format!("    {effect};"),
                ]),
            }
            let line = match (trap, &name) {
                (Some(trap), _) => Some(expect_trap(trap, &effect)),
                (_, Some(name)) => Some(self.declaration(number, name, holding, &arguments, bare)),
                _ => (rounds < call.repeat).then(|| format!("{effect};")),
            };
            self.results.extend(name.filter(|_| trap.is_none()).map(|it| (number, (it, holding))));
            if is_last {
                let numbers =
                    Vec::from_iter(scenario.failing_allocations.iter().map(u32::to_string))
                        .join(", ");
                let (start, end) = may_fail
                    .then(|| {
                        (format!("FAIL_ALLOCATIONS({numbers});"), "ALLOW_ALLOCATIONS();".to_owned())
                    })
                    .unzip();
                return (lines, start.into_iter().chain(line).chain(end).collect());
            }
            lines.extend(line);
        }
        (lines, Vec::new())
    }

    fn declaration(
        &self,
        call: usize,
        name: &str,
        holding: Option<Holding>,
        arguments: &[String],
        expression: &str,
    ) -> String {
        let member = self.member(call);
        let (ty, is_made) = (
            &member.output.spelling,
            member.output.handle().is_some_and(|it| it.holding == Holding::Value),
        );
        let list = if member.how == How::Constructor {
            arguments.join(", ")
        } else {
            expression.to_owned()
        };
        match (holding, &member.output.form) {
            (Some(Holding::Unique), _) if is_made => {
                format!("std::unique_ptr<{ty}> {name}(new {ty}({list}));")
            }
            (Some(Holding::Shared), _) if is_made => {
                format!("std::shared_ptr<{ty}> {name}(new {ty}({list}));")
            }
            _ if member.how == How::Constructor && list.is_empty() => format!("{ty} {name}{{}};"),
            _ if member.how == How::Constructor => format!("{ty} {name}({list});"),
            (Some(Holding::Pointer), _) => format!("auto *{name} = {expression};"),
            (Some(Holding::Reference), _) => format!("auto &{name} = {expression};"),
            (Some(_), _) | (_, Form::Plain | Form::Duration(_) | Form::Text) => {
                format!("auto {name} = {expression};")
            }
            _ => format!("const auto &{name} = {expression};"),
        }
    }
}

fn expect_trap(Trap { name, status }: &Trap, statement: &str) -> String {
    // A macro would take a comma in braces or angle brackets for the end of an argument.
    let statement = if statement.contains(['{', '<']) && statement.contains(',') {
        format!("({statement})")
    } else {
        statement.to_owned()
    };
    let Some(thrown) = name.strip_prefix(THROWN) else {
        return format!(
            "EXPECT_TRAP({statement}, {}, {});",
            literal::string(name.as_bytes()),
            status.unwrap_or(0)
        );
    };
    let (ty, message) = thrown.split_once(": ").map_or((thrown, None), |it| (it.0, Some(it.1)));
    let ty = ty
        .replace("(anonymous namespace)::", "")
        .replace("__cxx11::", "")
        .replace("char const*", "char *const");
    let ty = if ty.contains(',') { format!("__typeof__({ty})") } else { ty };
    match message {
        Some(message) => format!(
            "EXPECT_THROW_MESSAGE({statement}, {ty}, {});",
            literal::string(message.as_bytes())
        ),
        None => format!("EXPECT_THROW({statement}, {ty});"),
    }
}
