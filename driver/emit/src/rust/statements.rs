//! The statements of a plan in Rust.

use evocov_model::case::{Path, Step, Value};
use evocov_model::port::TASK;
use evocov_model::types::{Kind, Record};
use evocov_plan::{
    Assignment, CallOutcome, ExpectedTrap, InputValue, ObjectDeclaration, PlannedCall, ResultRun,
    Statement, StubName,
};

use super::expression::{Mutability, PlaceForm, RustPrinter};
use super::shim::IN_TEST;
use super::words::{self, identifier, local};
use super::{InRust, NeedsC};
use crate::c::is_flag_member;

/// Whether a variable is `mut` is known only when the whole test has been printed.
pub enum RustLine {
    /// `rest` is what follows `let` or `let mut`.
    Let {
        variable: String,
        rest: String,
    },
    Other(String),
}

fn lines(texts: impl IntoIterator<Item = String>) -> InRust<Vec<RustLine>> {
    Ok(texts.into_iter().map(RustLine::Other).collect())
}

/// Whether a value names an object or points into it.
fn mentions(value: &Value, object: &str) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| mentions(item, object)),
        Value::Address(Path { root: name, .. }) | Value::Name(name) => name == object,
        _ => false,
    }
}

impl RustPrinter<'_> {
    pub fn statements(&mut self, statements: &[Statement]) -> InRust<Vec<RustLine>> {
        let mut lines = Vec::new();
        for statement in statements {
            lines.extend(self.statement(statement)?);
        }
        Ok(lines)
    }

    pub fn finished(&self, line: RustLine) -> String {
        match line {
            RustLine::Let { variable, rest } if self.changed.contains(&variable) => {
                format!("let mut {rest}")
            }
            RustLine::Let { rest, .. } => format!("let {rest}"),
            RustLine::Other(text) => text,
        }
    }

    fn statement(&mut self, statement: &Statement) -> InRust<Vec<RustLine>> {
        lines([match statement {
            Statement::Declare(declaration) => return self.declaration(declaration),
            Statement::Assign(assignment) => self.assignment(assignment)?,
            Statement::StubOut(stub) => format!("{}.stub_out();", self.stub(stub)),
            Statement::StubReturns { stub, ty, results } => {
                let stub = self.stub(stub);
                self.shim.ty(self.types(), *ty, IN_TEST)?;
                let values = ResultRun::one_by_one(results).map(|value| self.value(value, *ty));
                format!("{stub}.returns([{}]);", values.collect::<InRust<Vec<_>>>()?.join(", "))
            }
            Statement::StubWrites { stub, parameter, object: None } => {
                format!("{}.writes_nothing({parameter});", self.stub(stub))
            }
            Statement::StubWrites { stub, parameter, object: Some(object) } => {
                let (stub, place) =
                    (self.stub(stub), self.place(&Path::new(object), Mutability::Const)?);
                if matches!(place.form, PlaceForm::Elements(_)) {
                    return Err(NeedsC("a stub that copies an aligned array"));
                }
                format!("{stub}.writes({parameter}, {});", place.address(Mutability::Const))
            }
            Statement::DigestCalls { stub } => {
                format!("digest_calls({});", words::c_string(stub.as_bytes()))
            }
            Statement::FailAllocation(number) => format!("fail_allocation({number});"),
            Statement::FailAllocationInCall(number) => {
                format!("fail_allocation_in_call({number});")
            }
            Statement::AllowAllocations => "allow_allocations();".to_owned(),
            Statement::FailAllocationsFromHere(_) => {
                return Err(NeedsC("the failing allocations of C++"));
            }
            Statement::AssertNoLeaks => "assert_no_leaks();".to_owned(),
            Statement::EndWithoutDestructors => return Err(NeedsC("destructors")),
            Statement::Prepare { .. } => return Err(NeedsC("a value of C++")),
            Statement::Call { call, outcome } => self.call(call, outcome)?,
            Statement::Repeat { call, times } => {
                let call = self.call(call, &CallOutcome::Ignored)?;
                return lines([
                    format!("for _ in 0..{times} {{"),
                    format!("    {call}"),
                    "}".to_owned(),
                ]);
            }
            Statement::Steps(table) => return self.statements(&table.unrolled()),
        }])
    }

    pub fn stub(&mut self, stub: &StubName) -> String {
        self.shim.stub(self.bindings.scope, &stub.name)
    }

    /// What its initialiser cannot hold is assigned after it.
    fn declaration(&mut self, declaration: &ObjectDeclaration) -> InRust<Vec<RustLine>> {
        let mut unset = Vec::from_iter(&declaration.initial);
        let rest = self.binding(declaration, &mut unset)?;
        let mut lines = vec![RustLine::Let { variable: declaration.object.name.clone(), rest }];
        for assignment in unset {
            lines.push(RustLine::Other(self.assignment(assignment)?));
        }
        Ok(lines)
    }

    /// What follows `let`. It takes the assignments that it makes out of `unset`.
    fn binding(&mut self, declaration: &ObjectDeclaration, unset: &mut Vec<&Assignment>) -> InRust {
        let (types, object, ty) = (self.types(), declaration.object, declaration.ty);
        let (name, spelling) = (local(&object.name), self.shim.ty(types, ty, IN_TEST)?);
        if self.is_on_heap(object) {
            let maker = match object.len {
                Some(len) => format!("heap_array({len})"),
                None if object.flexible_len > 0 => {
                    let size = self.bindings.object_size(object).expect("the test was checked");
                    format!("heap_bytes({size})")
                }
                None => "heap()".to_owned(),
            };
            return Ok(format!("{name}: *mut {spelling} = {maker};"));
        }
        if let Some(record) = types.as_record(ty)
            && object.len.is_none()
            && !record.is_union
        {
            let fields = self.fields(record, &object.name, unset)?;
            if !fields.is_empty() {
                return Ok(format!("{name} = {spelling} {{ {}, ..zeroed() }};", fields.join(", ")));
            }
        }
        let mut initial = None;
        if let [only] = unset[..] {
            initial = self.whole_value(declaration, only)?;
        }
        if initial.is_some() {
            unset.clear();
        }
        let spelling = object.len.map_or(spelling.clone(), |len| format!("[{spelling}; {len}]"));
        Ok(format!("{name}: {spelling} = {};", initial.as_deref().unwrap_or("zeroed()")))
    }

    /// The fields of a struct expression. It takes the assignments that it makes out of `unset`.
    fn fields(
        &mut self,
        record: &Record,
        object: &str,
        unset: &mut Vec<&Assignment>,
    ) -> InRust<Vec<String>> {
        let mut fields = Vec::new();
        for assignment @ Assignment { path, value } in std::mem::take(unset) {
            if let [step @ Step::Field(name)] = &path.steps[..]
                && let Some(field) =
                    record.fields.iter().find(|own| own.name.as_ref() == Some(name))
                && field.bit_width.is_none()
                && !matches!(self.types()[field.ty].kind, Kind::Array { .. })
                && !mentions(value, object)
                && !is_flag_member(step)
            {
                let (name, value) = (identifier(name), self.value(value, field.ty)?);
                fields.push(if value == name { name } else { format!("{name}: {value}") });
            } else {
                unset.push(assignment);
            }
        }
        Ok(fields)
    }

    /// The value of an object, if this one assignment sets all of it.
    fn whole_value(
        &mut self,
        ObjectDeclaration { object, ty, .. }: &ObjectDeclaration,
        Assignment { path, value }: &Assignment,
    ) -> InRust<Option<String>> {
        let is_aggregate = matches!(self.types()[*ty].kind, Kind::Record(_) | Kind::Array { .. });
        let items =
            if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
        Ok(Some(match (value, &path.steps[..], object.len) {
            (Value::Text(text), [], Some(_)) => format!("chars({})", words::string('b', text)),
            _ if is_aggregate || mentions(value, &object.name) => return Ok(None),
            (_, [], None) => self.value(value, *ty)?,
            (_, [Step::Index(0)], Some(len)) if items.len() as u64 == len => {
                self.list(items, *ty)?
            }
            _ => return Ok(None),
        }))
    }

    fn assignment(&mut self, Assignment { path, value }: &Assignment) -> InRust {
        let place = self.place(path, Mutability::Mut)?;
        let is_array = self.bindings.resolve(path).is_ok_and(|place| place.whole.is_some())
            || self.types().pointee(place.ty).is_none();
        let address = place.address(Mutability::Mut);
        Ok(match (value, &place.form) {
            (Value::Text(text), _) if is_array => {
                format!("set_text({address}, {});", words::string('b', text))
            }
            (Value::List(items), _) => {
                format!("set_elements({address}, {});", self.list(items, place.ty)?)
            }
            (_, PlaceForm::Bits { record, name }) => {
                let setter = identifier(&format!("set_{name}"));
                format!("{record}.{setter}({});", self.value(value, place.ty)?)
            }
            _ => format!("{} = {};", place.expr(), self.value(value, place.ty)?),
        })
    }

    fn call(&mut self, call: &PlannedCall, outcome: &CallOutcome) -> InRust {
        let parameters = Vec::from_iter(call.arguments.iter().map(|argument| argument.parameter));
        let function = self.shim.function(self.types(), call.callable, &parameters)?;
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            let InputValue::Plain { value, ty } = &argument.value else {
                return Err(NeedsC("a value of C++"));
            };
            arguments.push(self.value(value, *ty)?);
        }
        let text = format!("{function}({})", arguments.join(", "));
        let traps =
            |name: &str| format!("assert_traps({}, || {text});", words::c_string(name.as_bytes()));
        Ok(match outcome {
            CallOutcome::Ignored => format!("{text};"),
            CallOutcome::Kept(result) => format!("let {} = {text};", local(&result.name)),
            CallOutcome::Traps(ExpectedTrap::Exit { status }) => {
                format!("assert_exits({status}, || {text});")
            }
            CallOutcome::Traps(ExpectedTrap::Task) => traps(TASK),
            CallOutcome::Traps(ExpectedTrap::Function(name)) => traps(name),
            CallOutcome::Traps(ExpectedTrap::Exception { .. }) => {
                return Err(NeedsC("an exception"));
            }
        })
    }
}
