//! Declarations and assignments in C.

use evocov_model::case::{Path, Step, Value};
use evocov_model::literal;
use evocov_model::types::Kind;
use evocov_plan::{Assignment, ObjectDeclaration};

use crate::c::lists::{self, Wrapping};
use crate::c::{CPrinter, is_flag_member};

/// A longer array in a struct has its elements after a designator, where they can be wrapped.
const MOST_NESTED_ELEMENTS: usize = 12;

/// An item of an initialiser. Without a designator, it is for the next element.
struct InitialiserItem {
    designator: Vec<Step>,
    value: String,
}

pub fn declaration(
    printer: CPrinter,
    declaration: &ObjectDeclaration,
    is_aligned: bool,
) -> Vec<String> {
    let ObjectDeclaration { object, ty, initial } = declaration;
    let (types, name, ty) = (printer.types(), &object.name, *ty);
    let is_scalar = object.len.is_none()
        && !matches!(types[ty].kind, Kind::Record(_) | Kind::Array { .. } | Kind::Opaque);
    let (mut items, mut wrapping) = (Vec::new(), Wrapping::Packed);
    for assignment in initial {
        for item in initialiser_items(printer, assignment, initial.len() == 1) {
            if item.designator.is_empty() {
                items.push(item.value);
                continue;
            }
            let step = |text, step| printer.appended(text, step, None);
            let designator = item.designator.iter().fold(String::new(), step);
            items.push(format!("{designator} = {}", item.value));
            wrapping = Wrapping::OnePerLine;
        }
    }
    if items.is_empty() {
        items.push(if is_scalar && types.pointee(ty).is_some() { "NULL" } else { "0" }.to_owned());
    }
    if object.on_heap {
        let (maker, size) = match object.len {
            Some(len) => ("HEAP_ARRAY", Some(len)),
            None if object.flexible_len > 0 => {
                ("HEAP_FLEXIBLE", printer.bindings.object_size(object).ok())
            }
            None => ("HEAP_NEW", None),
        };
        let mut arguments = vec![printer.names.spell(&object.ty)];
        arguments.extend(size.map(|size| size.to_string()));
        arguments.extend(items);
        let open = format!("{} = {maker}(", printer.declare(ty, &format!("*{name}")));
        return lists::arguments(&open, &arguments, ");", wrapping);
    }
    let text = match &initial[..] {
        [Assignment { path, value: Value::Text(text) }] if path.steps.is_empty() && !is_scalar => {
            Some(&text[..])
        }
        [] if object.len.is_some() && types.is_plain_char(ty) => Some(&[][..]),
        _ => None,
    };
    let declarator = match object.len {
        Some(len) if text.is_some_and(|text| text.len() as u64 + 1 == len) => format!("{name}[]"),
        Some(len) => format!("{name}[{len}]"),
        None => name.clone(),
    };
    let alignment = if is_aligned { "ALIGNED " } else { "" };
    let head = format!("{alignment}{} = ", printer.declare(ty, &declarator));
    match text {
        Some(text) => vec![format!("{head}{};", literal::string(text))],
        None if is_scalar => vec![format!("{head}{};", items[items.len() - 1])],
        None => lists::braced(&head, &items, ";", wrapping),
    }
}

/// An assignment to part of an object, as items of its initialiser. `is_only` says that it has no other.
fn initialiser_items(
    printer: CPrinter,
    Assignment { path, value }: &Assignment,
    is_only: bool,
) -> Vec<InitialiserItem> {
    let values = elements(printer, path, value);
    let nested = |designator: &[Step]| {
        let value = format!("{{ {} }}", values.join(", "));
        vec![InitialiserItem { designator: designator.to_vec(), value }]
    };
    let mut designator = match (value, path.steps.split_last()) {
        (_, Some((last, []))) if is_flag_member(last) => Vec::new(),
        (_, Some((last, flag))) if is_flag_member(last) => return nested(flag),
        (Value::List(_), Some((Step::Index(0), []))) if is_only => Vec::new(),
        (Value::List(_), Some((Step::Index(0), array @ [_, ..])))
            if (2..=MOST_NESTED_ELEMENTS).contains(&values.len()) =>
        {
            return nested(array);
        }
        _ => path.steps.clone(),
    };
    let item = |value| InitialiserItem { designator: std::mem::take(&mut designator), value };
    values.into_iter().map(item).collect()
}

/// The one value that `path` gets, or one for each element from it on.
fn elements(printer: CPrinter, path: &Path, value: &Value) -> Vec<String> {
    let place = printer.bindings.resolve(path).expect("the test was checked");
    match (value, &printer.types()[place.part.ty].kind) {
        (Value::Text(text), kind) if place.whole.is_some() || !matches!(kind, Kind::Pointer(_)) => {
            vec![literal::string(text)]
        }
        (Value::List(items), kind) if !matches!(kind, Kind::Complex(_)) => {
            items.iter().map(|item| printer.value(item, place.part.ty)).collect()
        }
        _ => vec![printer.value(value, place.part.ty)],
    }
}

pub fn assignment(printer: CPrinter, Assignment { path, value }: &Assignment) -> Vec<String> {
    let (place, items) = (printer.target(path), elements(printer, path, value));
    match (value, &items[..]) {
        (Value::Text(_), [text]) if printer.types().pointee(printer.type_of(path)).is_none() => {
            vec![format!("SET_TEXT({place}, {text});")]
        }
        (_, [only]) => vec![format!("{place} = {only};")],
        _ => lists::arguments(&format!("SET_ELEMENTS({place}, "), &items, ");", Wrapping::Packed),
    }
}
