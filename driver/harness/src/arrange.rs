//! The first two parts of a test: its objects, globals and stubs, and then its calls.

use evocov_model::case::{Call, Expected, Object, Path, Script, Step, Value};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};

use crate::expression::{Writer, is_flag_member, listed};
use crate::order::{Assignment, Order};

pub fn arrange(writer: Writer) -> Vec<String> {
    let scenario = writer.bindings.scenario;
    let Order { objects, later, .. } = Order::new(writer.bindings);
    let mut lines =
        Vec::from_iter(objects.iter().flat_map(|(object, own)| declaration(writer, object, own)));
    lines.extend(later.into_iter().flat_map(|(path, value)| assign(writer, path, value)));
    lines.extend(scenario.scripts.iter().flat_map(|script| stub(writer, script)));
    lines.extend(
        scenario.failing_allocations.iter().map(|number| format!("FAIL_ALLOCATION({number});")),
    );
    lines
}

fn declaration(writer: Writer, object: &Object, assignments: &[&Assignment]) -> Vec<String> {
    let ty = writer.bindings.object_type(object).expect("the test was checked");
    let (types, name) = (writer.types(), &object.name);
    let declare = |declarator: String| writer.declare(ty, &declarator);
    let mut items: Vec<_> = assignments
        .iter()
        .flat_map(|(path, value)| designated(writer, path, value, assignments.len() == 1))
        .collect();
    let is_scalar = object.len.is_none()
        && !matches!(types[ty].kind, Kind::Record(_) | Kind::Array { .. } | Kind::Opaque);
    if items.is_empty() {
        items.push(if is_scalar && types.pointee(ty).is_some() { "NULL" } else { "0" }.to_owned());
    }
    if object.on_heap {
        let (maker, size) = match object.len {
            Some(len) => ("HEAP_ARRAY", Some(len.to_string())),
            None if object.flexible_len > 0 => {
                ("HEAP_FLEXIBLE", writer.bindings.object_size(object).ok().map(|it| it.to_string()))
            }
            None => ("HEAP_NEW", None),
        };
        let arguments: Vec<_> = [object.ty.clone()].into_iter().chain(size).chain(items).collect();
        return listed(&format!("{} = {maker}(", declare(format!("*{name}"))), &arguments, ");");
    }
    let text = match assignments {
        [(path, Value::Text(text))] if path.steps.is_empty() && !is_scalar => Some(&text[..]),
        [] if object.len.is_some() && types.is_plain_char(ty) => Some(&[][..]),
        _ => None,
    };
    let head = declare(match object.len {
        Some(len) if text.is_some_and(|text| text.len() as u64 + 1 == len) => format!("{name}[]"),
        Some(len) => format!("{name}[{len}]"),
        None => name.clone(),
    });
    let head = if writer.aligns_inputs { format!("ALIGNED {head}") } else { head };
    match text {
        Some(text) => vec![format!("{head} = {};", literal::string(text))],
        None if is_scalar => vec![format!("{head} = {};", items[items.len() - 1])],
        None => listed(&format!("{head} = {{"), &items, "};"),
    }
}

/// An assignment to part of an object, as items of its initialiser.
fn designated(writer: Writer, path: &Path, value: &Value, is_only: bool) -> Vec<String> {
    let designator = |steps: &[Step]| {
        steps
            .iter()
            .map(Step::to_string)
            .chain((!steps.is_empty()).then(|| " = ".to_owned()))
            .collect::<String>()
    };
    let mut items = elements(writer, path, value);
    match (value, path.steps.split_last()) {
        (_, Some((last, []))) if is_flag_member(last) => {}
        (_, Some((last, flag))) if is_flag_member(last) => {
            return vec![format!("{}{{ {} }}", designator(flag), items[0])];
        }
        (Value::List(_), Some((Step::Index(0), []))) if is_only => {}
        (Value::List(_), Some((Step::Index(0), array @ [_, ..])))
            if items.len() > 1 && items.len() <= 12 =>
        {
            return vec![format!("{}{{ {} }}", designator(array), items.join(", "))];
        }
        // After a designator, further items go to the next elements.
        _ => items[0].insert_str(0, &designator(&path.steps)),
    }
    items
}

/// The one value that `path` gets, or one for each element from it on.
fn elements(writer: Writer, path: &Path, value: &Value) -> Vec<String> {
    let place = writer.bindings.resolve(path).expect("the test was checked");
    match (value, &writer.types()[place.part.ty].kind) {
        (Value::Text(text), kind) if place.whole.is_some() || !matches!(kind, Kind::Pointer(_)) => {
            vec![literal::string(text)]
        }
        (Value::List(items), kind) if !matches!(kind, Kind::Complex(_)) => {
            items.iter().map(|item| writer.value(item, place.part.ty)).collect()
        }
        _ => vec![writer.value(value, place.part.ty)],
    }
}

fn assign(writer: Writer, path: &Path, value: &Value) -> Vec<String> {
    let (place, items) = (writer.target(path), elements(writer, path, value));
    match (value, &items[..]) {
        (Value::Text(_), [text]) if writer.types().pointee(writer.type_of(path)).is_none() => {
            vec![format!("SET_TEXT({place}, {text});")]
        }
        (_, [only]) => vec![format!("{place} = {only};")],
        _ => listed(&format!("SET_ELEMENTS({place}, "), &items, ");"),
    }
}

fn stub(writer: Writer, script: &Script) -> Vec<String> {
    let name = &script.stub;
    let signature = writer
        .bindings
        .scope
        .stub(name)
        .and_then(|(_, stub)| stub.signature.as_ref())
        .expect("the test was checked");
    let results: Vec<_> =
        script.returns.iter().map(|value| writer.value(value, signature.result)).collect();
    let mut lines = if results.is_empty() {
        Vec::new()
    } else {
        listed(&format!("STUB_RETURNS({name}, "), &results, ");")
    };
    for (number, values) in &script.writes {
        lines.extend(values.iter().map(|value| match value {
            Value::Name(object) => {
                format!("STUB_WRITES({name}, {number}, {});", writer.place(&Path::new(object)))
            }
            _ => format!("STUB_WRITES_NOTHING({name}, {number});"),
        }));
    }
    lines
}

pub fn act(writer: Writer, expected: &Expected) -> Vec<String> {
    let (calls, types) = (&writer.bindings.scenario.calls, writer.types());
    let mut lines = Vec::new();
    if calls.iter().any(|call| call.repeat > 1) {
        // Not in the loop, which C89 does not allow.
        lines.push("unsigned long repeat;".to_owned());
    }
    for (number, call) in calls.iter().enumerate() {
        let callable = writer.bindings.callable(call).expect("the test was checked");
        let argument = |(at, ((_, value), (_, ty))): (usize, (&(String, Value), &(_, TypeId)))| {
            let text = writer.value(value, *ty);
            // Nothing converts what is passed for `...`.
            let is_variadic = at >= callable.declared_count && !matches!(value, Value::Name(_));
            let cast = types
                .spell(*ty)
                .filter(|spelling| is_variadic && spelling != "int" && spelling != "double");
            cast.map_or(text.clone(), |spelling| format!("({spelling}){text}"))
        };
        let parameters =
            callable.bind(call).into_iter().flatten().map(|at| &callable.parameters[at]);
        let unused =
            (callable.va_list.is_some() && callable.declared_count == 0).then(|| "0".to_owned());
        let arguments: Vec<_> = unused
            .into_iter()
            .chain(call.arguments.iter().zip(parameters).enumerate().map(argument))
            .collect();
        let name = callable.called_name();
        let (before, after) =
            match (expected.trap.as_ref().filter(|_| number + 1 == calls.len()), &call.result) {
                (Some(trap), _) => match trap.status {
                    Some(status) => (format!("TEST_ASSERT_EXITS({status}, "), ")"),
                    None => (
                        format!("TEST_ASSERT_TRAPS({}, ", literal::string(trap.name.as_bytes())),
                        ")",
                    ),
                },
                (None, Some(result)) if is_used(calls, expected, result) => {
                    (format!("{} = ", writer.declare(types[callable.result].plain, result)), "")
                }
                _ => (String::new(), ""),
            };
        let looped = call.repeat - u32::from(!before.is_empty() || call.repeat == 1);
        if looped > 0 {
            lines.push(format!("for (repeat = 0; repeat < {looped}; repeat++)"));
            lines.extend(
                listed(&format!("{name}("), &arguments, ");")
                    .into_iter()
                    .map(|line| format!("    {line}")),
            );
        }
        if looped < call.repeat {
            lines.extend(listed(&format!("{before}{name}("), &arguments, &format!("){after};")));
        }
    }
    lines
}

pub fn is_used(calls: &[Call], expected: &Expected, result: &str) -> bool {
    let mut passed = calls.iter().flat_map(|call| &call.arguments);
    expected.values.iter().any(|(path, value)| {
        path.root == result || matches!(value, Value::Address(it) if it.root == result)
    }) || passed.any(|(_, value)| matches!(value, Value::Name(name) if name == result))
}
