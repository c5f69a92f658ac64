//! The first part of a test: its objects, globals and stubs.

use evocov_model::case::{Object, Path, Script, Step, Value};
use evocov_model::literal;
use evocov_model::port::{ITERATIONS, VOLATILE};
use evocov_model::types::Kind;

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

pub fn assign(writer: Writer, path: &Path, value: &Value) -> Vec<String> {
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
    let (_, stub) = writer.bindings.scope.stub(name).expect("the test was checked");
    let result = stub.signature.as_ref().expect("the test was checked").result;
    let (mut results, mut done) = (Vec::new(), 0);
    for (value, times) in script.runs() {
        let value = writer.value(value, result);
        results.push(if times == 1 {
            value
        } else {
            format!("FROM_TO({}, {}, {value})", done + 1, done + times)
        });
        done += times;
    }
    let mut lines =
        match (name.strip_prefix(VOLATILE).filter(|_| stub.port.is_some()), &script.returns[..]) {
            _ if stub.is_stubbed_out(script, &writer.bindings.scope.types) => {
                vec![format!("STUB_OUT({name});")]
            }
            (_, []) => Vec::new(),
            (_, [count, ..]) if name == ITERATIONS => vec![format!("TASK_ITERATIONS({count});")],
            (Some(place), _) => listed(&format!("VOLATILE_READS({place}, "), &results, ");"),
            _ => listed(&format!("STUB_RETURNS({name}, "), &results, ");"),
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
