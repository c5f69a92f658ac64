//! The plain objects, the globals and the stubs that a test of C++ starts with.

use evocov_model::case::{Object, Path, Step, Value};
use evocov_model::types::{Kind, TypeId};

use super::images::{InputImages, zero};
use crate::statement::{Assignment, ObjectDeclaration, Statement};

pub fn globals_and_stubs<'a>(images: &mut InputImages<'a>) -> Vec<Statement<'a>> {
    let (bindings, mut statements) = (images.bindings, Vec::new());
    for (path, value) in &bindings.scenario.assignments {
        if bindings.object(&path.root).is_none() {
            images.mention(value);
            statements.push(Statement::Assign(Assignment::new(path, value)));
        }
    }
    for script in &bindings.scenario.scripts {
        let written = script.writes.iter().flat_map(|(_, values)| values);
        for value in script.returns.iter().chain(written) {
            images.mention(value);
        }
        statements.extend(Statement::script(bindings.scope, script));
    }
    statements
}

/// Declares the objects that have been mentioned and those that they point to, and then fills them.
/// Only numbers get initialisers, since C++ has no designators before C++20.
pub fn declarations<'a>(images: &mut InputImages<'a>) -> Vec<Statement<'a>> {
    let (bindings, types) = (images.bindings, &images.bindings.scope.types);
    let (mut declarations, mut assignments) = (Vec::new(), Vec::new());
    // Filling an object may mention further ones.
    while let Some(name) = images.variables.get(declarations.len()) {
        let object = bindings.object(name).expect("only objects are mentioned");
        let ty = bindings.object_type(object).expect("the test was checked");
        let is_number = types.is_integer(ty) || types[ty].kind == Kind::Float;
        let mut initial = Vec::new();
        if is_number && !object.on_heap {
            initial.extend(numbers(images, object, ty));
        } else {
            fill(images, object, ty, &mut assignments);
        }
        declarations.push(Statement::Declare(ObjectDeclaration { object, ty, initial }));
    }
    declarations.extend(assignments.into_iter().map(Statement::Assign));
    declarations
}

/// The whole of a number or of an array of them, without the zeros at its end.
fn numbers(images: &InputImages, object: &Object, ty: TypeId) -> Option<Assignment> {
    let (types, path) = (&images.bindings.scope.types, Path::new(&object.name));
    let Some(len) = object.len else {
        let value = images.value_at(&path).cloned().unwrap_or_else(|| zero(types, ty));
        return Some(Assignment { path, value });
    };
    let element = |index: u64| images.value_at(&path.then(Step::Index(index)));
    let last = (0..len).rfind(|index| element(*index).is_some_and(|set| *set != Value::Int(0)));
    let count = last.map_or(0, |last| last + 1);
    if types.is_plain_char(ty) && count < len {
        let byte =
            |index| if let Some(Value::Int(byte)) = element(index) { *byte as u8 } else { 0 };
        let value = Value::Text((0..count).map(byte).collect());
        return Some(Assignment { path, value });
    }
    let items = (0..=last?).map(|index| element(index).cloned().unwrap_or_else(|| zero(types, ty)));
    Some(Assignment { path: path.then(Step::Index(0)), value: Value::List(items.collect()) })
}

fn fill(images: &mut InputImages, object: &Object, ty: TypeId, assignments: &mut Vec<Assignment>) {
    let root = Path::new(&object.name);
    match object.len {
        Some(len) => {
            for index in 0..len {
                clear_defaults(images, &root.then(Step::Index(index)), ty, false, assignments);
            }
        }
        None => clear_defaults(images, &root, ty, false, assignments),
    }
    for (path, value) in &images.bindings.scenario.assignments {
        if path.root == object.name {
            images.mention(value);
            assignments.push(Assignment::new(path, value));
        }
    }
}

/// What a scenario leaves out is zero, whatever a constructor or a default initialiser has put there.
/// `has_default` says whether a record around this place has either.
fn clear_defaults(
    images: &InputImages,
    path: &Path,
    ty: TypeId,
    has_default: bool,
    assignments: &mut Vec<Assignment>,
) {
    let types = &images.bindings.scope.types;
    match &types[ty].kind {
        Kind::Record(id) => {
            let record = types.record(*id);
            let has_default = has_default || record.has_defaults;
            for field in &record.fields {
                if let Some(name) = &field.name {
                    let part = path.then(Step::Field(name.clone()));
                    clear_defaults(images, &part, field.ty, has_default, assignments);
                }
            }
        }
        Kind::Array { element, len } if has_default || types.as_record(*element).is_some() => {
            for index in 0..len.unwrap_or(0) {
                let part = path.then(Step::Index(index));
                clear_defaults(images, &part, *element, has_default, assignments);
            }
        }
        _ if has_default && images.value_at(path).is_none() => {
            assignments.push(Assignment { path: path.clone(), value: zero(types, ty) });
        }
        _ => {}
    }
}
