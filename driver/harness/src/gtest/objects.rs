//! The plain objects, variables and stubs that a test of C++ starts with.

use evocov_model::case::{Object, Path, Step, Value};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};

use super::Author;
use crate::expression::listed;

impl Author<'_> {
    fn assign(&mut self, path: &Path, value: &Value) -> Vec<String> {
        let (writer, ty) = (self.writer, self.writer.type_of(path));
        match (value, path.steps.split_last()) {
            (Value::Text(text), _) if writer.types().pointee(ty).is_none() => {
                vec![format!("SET_TEXT({}, {});", writer.target(path), literal::string(text))]
            }
            (Value::List(items), Some((Step::Index(first), array))) => {
                let array = Path { root: path.root.clone(), steps: array.to_vec() };
                items
                    .iter()
                    .zip(*first..)
                    .flat_map(|(item, at)| self.assign(&array.then(Step::Index(at)), item))
                    .collect()
            }
            _ => vec![format!("{} = {};", writer.target(path), self.plain(Some(value), ty, false))],
        }
    }

    /// What is set in variables, and what stubs do.
    pub fn state(&mut self) -> Vec<String> {
        let (bindings, mut lines) = (self.writer.bindings, Vec::new());
        for (path, value) in
            bindings.scenario.assignments.iter().filter(|it| bindings.object(&it.0.root).is_none())
        {
            lines.extend(self.assign(path, value));
        }
        for script in &bindings.scenario.scripts {
            let (name, result) = (
                &script.stub,
                bindings
                    .scope
                    .stub(&script.stub)
                    .and_then(|it| Some(it.1.signature.as_ref()?.result))
                    .expect("the test was checked"),
            );
            let results =
                Vec::from_iter(script.returns.iter().map(|it| self.plain(Some(it), result, false)));
            let open = format!(
                "STUB_RETURNS({name}, {}, ",
                self.writer.types().spell(result).unwrap_or_default()
            );
            lines.extend(listed(&open, &results, ");").into_iter().filter(|_| !results.is_empty()));
            for (number, value) in script
                .writes
                .iter()
                .flat_map(|(number, values)| values.iter().map(move |it| (number, it)))
            {
                lines.push(match value {
                    Value::Name(_) => format!(
                        "STUB_WRITES({name}, {number}, {});",
                        self.plain(Some(value), result, false)
                    ),
                    _ => format!("STUB_WRITES_NOTHING({name}, {number});"),
                });
            }
        }
        lines
    }

    /// Of all objects that have been mentioned, and of those that they point to.
    pub fn declarations(&mut self) -> Vec<String> {
        let (bindings, mut declarations, mut assignments) =
            (self.writer.bindings, Vec::new(), Vec::new());
        for number in 0.. {
            let Some(object) = self.declared.get(number).and_then(|it| bindings.object(it)) else {
                break;
            };
            let (types, ty, root) = (
                self.writer.types(),
                bindings.object_type(object).expect("the test was checked"),
                Path::new(&object.name),
            );
            if (types.is_integer(ty) || types[ty].kind == Kind::Float) && !object.on_heap {
                declarations.extend(self.numbers(object, ty));
                continue;
            }
            let (name, bound) =
                (&object.name, object.len.map(|it| format!("[{it}]")).unwrap_or_default());
            declarations.push(match object.on_heap {
                true => format!("auto *{name} = new {}{{}};", self.writer.declare(ty, &bound)),
                false => format!("{}{{}};", self.writer.declare(ty, &format!("{name}{bound}"))),
            });
            let elements = object.len.map_or(vec![root.clone()], |len| {
                (0..len).map(|it| root.then(Step::Index(it))).collect()
            });
            elements.iter().for_each(|it| self.clear_defaults(it, ty, false, &mut assignments));
            for (path, value) in
                bindings.scenario.assignments.iter().filter(|it| it.0.root == *name)
            {
                assignments.extend(self.assign(path, value));
            }
        }
        [declarations, assignments].concat()
    }

    fn numbers(&mut self, object: &Object, ty: TypeId) -> Vec<String> {
        let (root, name) = (Path::new(&object.name), &object.name);
        let Some(len) = object.len else {
            let value = self.values.get(&root).cloned();
            return vec![format!(
                "{} = {};",
                self.writer.declare(ty, name),
                self.plain(value.as_ref(), ty, false)
            )];
        };
        let mut items = Vec::from_iter(
            (0..len).map(|it| self.values.get(&root.then(Step::Index(it))).cloned()),
        );
        while items.pop_if(|it| it.as_ref().is_none_or(|it| *it == Value::Int(0))).is_some() {}
        if self.writer.types().is_plain_char(ty) && (items.len() as u64) < len {
            let text = Vec::from_iter(
                items
                    .iter()
                    .map(|it| if let Some(Value::Int(byte)) = it { *byte as u8 } else { 0 }),
            );
            let bound = if items.len() as u64 + 1 == len { String::new() } else { len.to_string() };
            return vec![format!("char {name}[{bound}] = {};", literal::string(&text))];
        }
        let items = Vec::from_iter(items.iter().map(|it| self.plain(it.as_ref(), ty, false)));
        let open = format!("{} = {{", self.writer.declare(ty, &format!("{name}[{len}]")));
        if items.is_empty() { vec![open + "};"] } else { listed(&open, &items, "};") }
    }

    /// What a scenario leaves out is zero, whatever a constructor or an initialiser has put there.
    fn clear_defaults(&mut self, path: &Path, ty: TypeId, is_set: bool, lines: &mut Vec<String>) {
        let types = self.writer.types();
        match &types[ty].kind {
            Kind::Record(id) => {
                let record = types.record(*id);
                for (name, ty) in
                    record.fields.iter().filter_map(|it| Some((it.name.clone()?, it.ty)))
                {
                    self.clear_defaults(
                        &path.then(Step::Field(name)),
                        ty,
                        is_set || record.has_defaults,
                        lines,
                    );
                }
            }
            Kind::Array { element, len } if is_set || types.as_record(*element).is_some() => {
                (0..len.unwrap_or(0)).for_each(|it| {
                    self.clear_defaults(&path.then(Step::Index(it)), *element, is_set, lines)
                });
            }
            _ if is_set && !self.values.contains_key(path) => lines.push(format!(
                "{} = {};",
                self.writer.target(path),
                self.plain(None, ty, false)
            )),
            _ => {}
        }
    }
}
