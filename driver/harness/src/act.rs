//! The second part of a test: its calls. A series of steps becomes a loop over a table.

use std::collections::BTreeSet;

use evocov_model::case::{Call, Expected, Path, Step, Trap, Value};
use evocov_model::literal;
use evocov_model::port::TASK;
use evocov_model::types::TypeId;

use crate::arrange::assign;
use crate::expression::{Writer, listed};

/// Fewer calls read better one by one, unless they are repeated or have variables set between them.
const FEWEST_PLAIN_ROWS: usize = 4;

/// An input that differs between the rows of a table.
struct Column {
    name: String,
    ty: TypeId,
    values: Vec<String>,
}

/// The name of a test's own variable, which must not hide one of the unit's.
fn own(writer: Writer, name: &str) -> String {
    let code = writer.bindings.scope.code;
    let is_taken = code.identifiers.contains(name) || code.macros.contains(name);
    format!("{name}{}", if is_taken { "_" } else { "" })
}

pub fn act(writer: Writer, expected: &Expected) -> Vec<String> {
    let calls = &writer.bindings.scenario.calls;
    let ending = |number: usize| ending(writer, expected, number);
    let (mut lines, mut next) = (Vec::new(), 0);
    while let Some(call) = calls.get(next) {
        let alike = calls[next..].iter().take_while(|it| is_alike(writer, call, it)).count();
        let plain = (next..next + alike).take_while(|at| ending(*at).is_none()).count();
        // The last row may give a number that is asserted.
        let result = calls.get(next + plain).filter(|_| plain < alike && expected.trap.is_none());
        let result = result.and_then(|it| it.result.as_deref());
        let result = result
            .filter(|it| writer.types().spell_plainly(writer.type_of(&Path::new(*it))).is_some());
        let rows = &calls[next..][..plain + usize::from(result.is_some())];
        let differs =
            rows.iter().any(|it| (&it.arguments, &it.sets) != (&call.arguments, &call.sets));
        if differs
            && (rows.len() >= FEWEST_PLAIN_ROWS
                || rows.iter().any(|it| it.repeat > 1 || !it.sets.is_empty()))
        {
            lines.extend(
                result
                    .and_then(|_| ending(next + plain))
                    .map(|(declaration, _)| declaration + "0;"),
            );
            lines.extend(table(writer, rows, result));
            next += rows.len();
        } else {
            lines.extend(single(writer, call, ending(next)));
            next += 1;
        }
    }
    // Not in the loops, which C89 does not allow.
    let is_counter = |name: &String| {
        lines.iter().any(|line| line.trim_start().starts_with(&format!("for ({name} = ")))
    };
    let counters =
        Vec::from_iter(["step", "repeat"].map(|it| own(writer, it)).into_iter().filter(is_counter));
    let declaration =
        (!counters.is_empty()).then(|| format!("unsigned long {};", counters.join(", ")));
    declaration.into_iter().chain(lines).collect()
}

/// What stands before and after the last round of a call whose result or trap matters.
fn ending(writer: Writer, expected: &Expected, number: usize) -> Option<(String, &'static str)> {
    let calls = &writer.bindings.scenario.calls;
    match (expected.trap.as_ref().filter(|_| number + 1 == calls.len()), &calls[number].result) {
        (Some(Trap { status: Some(status), .. }), _) => {
            Some((format!("TEST_ASSERT_EXITS({status}, "), ")"))
        }
        (Some(trap), _) if trap.name == TASK => Some(("RUN_TASK(".to_owned(), ")")),
        (Some(trap), _) => {
            Some((format!("TEST_ASSERT_TRAPS({}, ", literal::string(trap.name.as_bytes())), ")"))
        }
        (None, Some(result)) if is_used(calls, expected, result) => {
            let ty = writer.types()[writer.type_of(&Path::new(result))].plain;
            Some((format!("{} = ", writer.declare(ty, result)), ""))
        }
        _ => None,
    }
}

/// Each with its type.
fn arguments(writer: Writer, call: &Call) -> Vec<(String, TypeId)> {
    let (callable, types) =
        (writer.bindings.callable(call).expect("the test was checked"), writer.types());
    let argument = |(at, ((_, value), parameter)): (usize, (&(String, Value), usize))| {
        let ty = callable.parameters[parameter].1;
        let text = writer.value(value, ty);
        // Nothing converts what is passed for `...`.
        let is_variadic = at >= callable.declared_count && !matches!(value, Value::Name(_));
        let cast = types.spell(ty).filter(|it| is_variadic && it != "int" && it != "double");
        (cast.map_or(text.clone(), |spelling| format!("({spelling}){text}")), ty)
    };
    call.arguments
        .iter()
        .zip(callable.bind(call).into_iter().flatten())
        .enumerate()
        .map(argument)
        .collect()
}

/// The call with these arguments between two texts.
fn statement(
    writer: Writer,
    call: &Call,
    arguments: &[String],
    before: &str,
    after: &str,
) -> Vec<String> {
    let callable = writer.bindings.callable(call).expect("the test was checked");
    let unused =
        (callable.va_list.is_some() && callable.declared_count == 0).then(|| "0".to_owned());
    let arguments = Vec::from_iter(unused.into_iter().chain(arguments.iter().cloned()));
    listed(&format!("{before}{}(", callable.called_name()), &arguments, &format!("){after};"))
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("    {line}"))
}

fn repeated(writer: Writer, times: &str, lines: Vec<String>) -> Vec<String> {
    let repeat = own(writer, "repeat");
    [format!("for ({repeat} = 0; {repeat} < {times}; {repeat}++)")]
        .into_iter()
        .chain(indented(lines))
        .collect()
}

fn single(writer: Writer, call: &Call, ending: Option<(String, &str)>) -> Vec<String> {
    let arguments = Vec::from_iter(arguments(writer, call).into_iter().map(|it| it.0));
    let mut lines =
        Vec::from_iter(call.sets.iter().flat_map(|(path, value)| assign(writer, path, value)));
    let plain = statement(writer, call, &arguments, "", "");
    match call.repeat - u32::from(ending.is_some()) {
        0 => {}
        1 => lines.extend(plain),
        times => lines.extend(repeated(writer, &times.to_string(), plain)),
    }
    lines.extend(
        ending
            .into_iter()
            .flat_map(|(before, after)| statement(writer, call, &arguments, &before, after)),
    );
    lines
}

/// Whether two calls differ in nothing but numbers.
fn is_alike(writer: Writer, first: &Call, other: &Call) -> bool {
    let is_number = |value: &Value| match value {
        Value::Name(name) => writer.bindings.constant(name).is_some(),
        _ => matches!(value, Value::Int(_) | Value::Float(_)),
    };
    let is_like = |(a, b): (&(String, Value), &(String, Value))| {
        a.0 == b.0 && (a.1 == b.1 || (is_number(&a.1) && is_number(&b.1)))
    };
    first.function == other.function
        && first.sets.iter().map(|it| &it.0).eq(other.sets.iter().map(|it| &it.0))
        && first.arguments.len() == other.arguments.len()
        && first.arguments.iter().zip(&other.arguments).all(is_like)
}

fn table(writer: Writer, rows: &[Call], result: Option<&str>) -> Vec<String> {
    let (types, first) = (writer.types(), &rows[0]);
    let (mut columns, mut names) = (Vec::new(), BTreeSet::from(["times".to_owned()]));
    let [steps, step] = ["steps", "step"].map(|it| own(writer, it));
    // Gives the expression for an input in the current row.
    let mut column = |wish: &str, ty: TypeId, values: Vec<String>| {
        if values.iter().all(|it| *it == values[0]) {
            return values[0].clone();
        }
        let name = evocov_model::free_name(wish, "_", |it| names.insert(it.clone()));
        columns.push(Column { name: name.clone(), ty, values });
        format!("{steps}[{step}].{name}")
    };
    let mut body = Vec::new();
    for (at, (path, _)) in first.sets.iter().enumerate() {
        let mut fields = path
            .steps
            .iter()
            .filter_map(|it| if let Step::Field(name) = it { Some(name) } else { None });
        let ty = writer.type_of(path);
        let values = rows.iter().map(|it| writer.value(&it.sets[at].1, ty)).collect();
        body.push(format!(
            "{} = {};",
            writer.target(path),
            column(fields.next_back().unwrap_or(&path.root), ty, values)
        ));
    }
    let given = Vec::from_iter(rows.iter().map(|it| arguments(writer, it)));
    let passed = first.arguments.iter().enumerate();
    let passed = passed.map(|(at, (name, _))| {
        column(name, given[0][at].1, given.iter().map(|it| it[at].0.clone()).collect())
    });
    let before = result.map(|it| format!("{it} = ")).unwrap_or_default();
    let call = statement(writer, first, &Vec::from_iter(passed), &before, "");

    let declare = |it: &Column| match types.spell(types[it.ty].plain) {
        Some(_) => format!("{};", writer.declare(types[it.ty].plain, &it.name)),
        None => format!("{} {};", types.spell_plainly(it.ty).unwrap_or("long"), it.name),
    };
    let has_times = rows.iter().any(|it| it.repeat > 1);
    let fields =
        columns.iter().map(declare).chain(has_times.then(|| "unsigned long times;".to_owned()));
    body.extend(if has_times {
        repeated(writer, &format!("{steps}[{step}].times"), call)
    } else {
        call
    });
    let row = |(at, call): (usize, &Call)| {
        let values = columns
            .iter()
            .map(|it| it.values[at].clone())
            .chain(has_times.then(|| call.repeat.to_string()));
        format!("{{ {} }},", Vec::from_iter(values).join(", "))
    };
    let lines = [
        vec![format!(
            "static const struct {{ {} }} {steps}[] = {{",
            Vec::from_iter(fields).join(" ")
        )],
        indented(rows.iter().enumerate().map(row).collect()).collect(),
        vec!["};".to_owned(), format!("for ({step} = 0; {step} < {}; {step}++) {{", rows.len())],
        indented(body).chain(["}".to_owned()]).collect(),
    ];
    // In a block, since a test may have several.
    ["{".to_owned()].into_iter().chain(indented(lines.concat())).chain(["}".to_owned()]).collect()
}

pub fn is_used(calls: &[Call], expected: &Expected, result: &str) -> bool {
    let mut passed = calls.iter().flat_map(|call| &call.arguments);
    expected.values.iter().any(|(path, value)| {
        path.root == result || matches!(value, Value::Address(it) if it.root == result)
    }) || passed.any(|(_, value)| matches!(value, Value::Name(name) if name == result))
}
