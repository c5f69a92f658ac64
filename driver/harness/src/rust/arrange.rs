//! The first two parts of a test: its objects, globals and stubs, and then its calls.

use evocov_model::case::{Expected, Object, Path, Script, Step, Value};
use evocov_model::types::Kind;

use super::expression::{Access, Form, Writer};
use super::shim::IN_TEST;
use super::words::{self, identifier, local};
use super::{Lines, NeedsC, Said};
use crate::act::is_used;
use crate::order::{Assignment, Order, roots_in};

/// The calls are written first, since they too decide which variables are `mut`.
pub fn arrange(writer: &mut Writer) -> Lines {
    let Order { objects, later, .. } = Order::new(writer.bindings);
    let (mut lines, mut declarations) = (Vec::new(), Vec::new());
    for (object, mut own) in objects {
        declarations.push((lines.len(), &object.name));
        lines.push(declaration(writer, object, &mut own)?);
        for (path, value) in own {
            lines.extend(assign(writer, path, value)?);
        }
    }
    for (path, value) in later {
        lines.extend(assign(writer, path, value)?);
    }
    let scenario = writer.bindings.scenario;
    for script in &scenario.scripts {
        lines.extend(stub(writer, script)?);
    }
    lines.extend(scenario.failing_allocations.iter().map(|it| format!("fail_allocation({it});")));
    for (line, name) in declarations {
        lines[line].insert_str(0, if writer.changed.contains(name) { "let mut " } else { "let " });
    }
    Ok(lines)
}

/// What follows `let`. Takes from `own` the assignments that it makes.
fn declaration(writer: &mut Writer, object: &Object, own: &mut Vec<&Assignment>) -> Said {
    let (types, name) = (writer.types(), local(&object.name));
    let ty = writer.bindings.object_type(object).expect("the test was checked");
    let spelling = writer.shim.ty(types, ty, IN_TEST)?;
    if writer.is_on_heap(object) {
        let maker = match object.len {
            Some(len) => format!("heap_array({len})"),
            None if object.flexible_len > 0 => {
                format!(
                    "heap_bytes({})",
                    writer.bindings.object_size(object).expect("the test was checked")
                )
            }
            None => "heap()".to_owned(),
        };
        return Ok(format!("{name}: *mut {spelling} = {maker};"));
    }
    let is_known = |value: &Value| roots_in(value).all(|root| root != object.name);
    if let Some(record) = types.as_record(ty).filter(|it| object.len.is_none() && !it.is_union) {
        let (mut fields, mut rest) = (Vec::new(), Vec::new());
        for assignment @ (path, value) in own.drain(..) {
            let field = match &path.steps[..] {
                [Step::Field(name)] => {
                    record.fields.iter().find(|it| it.name.as_ref() == Some(name))
                }
                _ => None,
            };
            let field = field.filter(|it| {
                it.bit_width.is_none() && !matches!(types[it.ty].kind, Kind::Array { .. })
            });
            match field.and_then(|it| Some((identifier(it.name.as_ref()?), it.ty))) {
                Some((field, ty))
                    if is_known(value) && !crate::expression::is_flag_member(&path.steps[0]) =>
                {
                    let value = writer.value(value, ty)?;
                    fields.push(if value == field { field } else { format!("{field}: {value}") });
                }
                _ => rest.push(assignment),
            }
        }
        *own = rest;
        if !fields.is_empty() {
            return Ok(format!("{name} = {spelling} {{ {}, ..zeroed() }};", fields.join(", ")));
        }
    }
    let is_aggregate = matches!(types[ty].kind, Kind::Record(_) | Kind::Array { .. });
    let initial = match (&own[..], object.len) {
        ([(path, Value::Text(text))], Some(_)) if path.steps.is_empty() => {
            Some(format!("chars({})", words::string('b', text)))
        }
        ([(path, value)], None) if path.steps.is_empty() && !is_aggregate && is_known(value) => {
            Some(writer.value(value, ty)?)
        }
        ([(path, value)], Some(len))
            if path.steps == [Step::Index(0)] && !is_aggregate && is_known(value) =>
        {
            let items = if let Value::List(items) = value {
                &items[..]
            } else {
                std::slice::from_ref(value)
            };
            (items.len() as u64 == len).then(|| list(writer, items, path)).transpose()?
        }
        _ => None,
    };
    if initial.is_some() {
        own.clear();
    }
    let spelling = object.len.map_or(spelling.clone(), |len| format!("[{spelling}; {len}]"));
    Ok(format!("{name}: {spelling} = {};", initial.as_deref().unwrap_or("zeroed()")))
}

/// An array of values that are each for a place like `path`.
pub fn list(writer: &mut Writer, items: &[Value], path: &Path) -> Said {
    let ty = writer.type_of(path);
    let items = items.iter().map(|item| writer.value(item, ty)).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("[{}]", items.join(", ")))
}

fn assign(writer: &mut Writer, path: &Path, value: &Value) -> Lines {
    let place = writer.place(path, Access::Write)?;
    let is_array = writer.bindings.resolve(path).is_ok_and(|it| it.whole.is_some())
        || writer.types().pointee(place.ty).is_none();
    let address = place.address(Access::Write);
    Ok(vec![match (value, &place.form) {
        (Value::Text(text), _) if is_array => {
            format!("set_text({address}, {});", words::string('b', text))
        }
        (Value::List(items), _) => {
            format!("set_elements({address}, {});", list(writer, items, path)?)
        }
        (_, Form::Bits(record, name)) => {
            format!(
                "{record}.{}({});",
                identifier(&format!("set_{name}")),
                writer.value(value, place.ty)?
            )
        }
        _ => format!("{} = {};", place.text(), writer.value(value, place.ty)?),
    }])
}

fn stub(writer: &mut Writer, script: &Script) -> Lines {
    let scope = writer.bindings.scope;
    let signature = scope.stub(&script.stub).and_then(|(_, stub)| stub.signature.as_ref());
    let result = signature.expect("the test was checked").result;
    let (stub, mut lines) = (writer.shim.stub(scope, &script.stub), Vec::new());
    if scope.stub(&script.stub).is_some_and(|(_, it)| it.is_stubbed_out(script, &scope.types)) {
        lines.push(format!("{stub}.stub_out();"));
    }
    if !script.returns.is_empty() {
        writer.shim.ty(&scope.types, result, IN_TEST)?;
        let values = script.returns.iter().map(|value| writer.value(value, result));
        lines.push(format!(
            "{stub}.returns([{}]);",
            values.collect::<Result<Vec<_>, _>>()?.join(", ")
        ));
    }
    for (number, value) in
        script.writes.iter().flat_map(|(number, values)| values.iter().map(move |it| (number, it)))
    {
        lines.push(match value {
            Value::Name(object) => match writer.place(&Path::new(object), Access::Read)? {
                place if matches!(place.form, Form::Elements(_)) => {
                    return Err(NeedsC("a stub that copies an aligned array"));
                }
                place => format!("{stub}.writes({number}, {});", place.address(Access::Read)),
            },
            _ => format!("{stub}.writes_nothing({number});"),
        });
    }
    Ok(lines)
}

pub fn act(writer: &mut Writer, expected: &Expected) -> Lines {
    let (calls, mut lines) = (&writer.bindings.scenario.calls, Vec::new());
    for (number, call) in calls.iter().enumerate() {
        for (path, value) in &call.sets {
            lines.extend(assign(writer, path, value)?);
        }
        let callable = writer.bindings.callable(call).expect("the test was checked");
        let parameters = callable.bind(call).expect("the test was checked");
        let function = writer.shim.function(writer.types(), callable, &parameters)?;
        let arguments = call.arguments.iter().zip(&parameters);
        let arguments =
            arguments.map(|((_, value), at)| writer.value(value, callable.parameters[*at].1));
        let text = format!("{function}({})", arguments.collect::<Result<Vec<_>, _>>()?.join(", "));
        let last =
            match (expected.trap.as_ref().filter(|_| number + 1 == calls.len()), &call.result) {
                (Some(trap), _) => Some(match trap.status {
                    Some(status) => format!("assert_exits({status}, || {text});"),
                    None => format!(
                        "assert_traps({}, || {text});",
                        words::string('c', trap.name.as_bytes())
                    ),
                }),
                (None, Some(result)) if is_used(calls, expected, result) => {
                    Some(format!("let {} = {text};", local(result)))
                }
                _ => None,
            };
        match call.repeat - u32::from(last.is_some()) {
            0 => {}
            1 => lines.push(format!("{text};")),
            count => lines.extend([
                format!("for _ in 0..{count} {{"),
                format!("    {text};"),
                "}".to_owned(),
            ]),
        }
        lines.extend(last);
    }
    Ok(lines)
}
