//! The statements of a plan in C++.

use evocov_model::case::{Path, Step, Value};
use evocov_model::literal;
use evocov_model::types::Kind;
use evocov_plan::{
    Assignment, CallOutcome, ObjectDeclaration, ResultRun, Statement, element_after,
};

use super::GtestPrinter;
use crate::c::lists::{self, Wrapping};
use crate::file::{Printed, Refusal};

impl GtestPrinter<'_> {
    pub fn statements(&self, statements: &[Statement]) -> Printed {
        let mut lines = Vec::new();
        for statement in statements {
            lines.extend(self.statement(statement)?);
        }
        Ok(lines)
    }

    fn statement(&self, statement: &Statement) -> Printed {
        let names = self.c.names;
        let line = match statement {
            Statement::Declare(declaration) => return Ok(self.declaration(declaration)),
            Statement::Assign(Assignment { path, value }) => {
                return Ok(self.assignment(path, value));
            }
            Statement::StubOut(_) => {
                return Err(Refusal::Unprintable("a real function that is kept from running"));
            }
            Statement::StubReturns { stub, ty, results } => {
                let spelling = self.c.spell(*ty).unwrap_or_default();
                let open = format!("STUB_RETURNS({}, {spelling}, ", names.member(&stub.name));
                let results =
                    ResultRun::one_by_one(results).map(|value| self.plain(value, *ty, false));
                return Ok(lists::arguments(
                    &open,
                    &Vec::from_iter(results),
                    ");",
                    Wrapping::Packed,
                ));
            }
            Statement::StubWrites { stub, parameter, object } => {
                let stub = names.member(&stub.name);
                match object.as_ref().map(|object| self.c.place(&Path::new(object))) {
                    Some(object) => format!("STUB_WRITES({stub}, {parameter}, {object});"),
                    None => format!("STUB_WRITES_NOTHING({stub}, {parameter});"),
                }
            }
            Statement::DigestCalls { stub } => {
                format!("DIGEST_CALLS({});", literal::string(stub.as_bytes()))
            }
            Statement::FailAllocation(_) => {
                return Err(Refusal::Unprintable("allocations that are counted over a whole test"));
            }
            Statement::FailAllocationsFromHere(numbers) => {
                let numbers = Vec::from_iter(numbers.iter().map(u32::to_string));
                format!("FAIL_ALLOCATIONS({});", numbers.join(", "))
            }
            Statement::FailAllocationInCall(number) => {
                format!("FAIL_ALLOCATION_IN_CALL({number});")
            }
            // `sections` has put it at the start of the test.
            Statement::AssertNoLeaks => return Ok(Vec::new()),
            Statement::EndWithoutDestructors => "END_WITHOUT_DESTRUCTORS();".to_owned(),
            Statement::AllowAllocations => "ALLOW_ALLOCATIONS();".to_owned(),
            Statement::Prepare { variable, spelling, value } => {
                let (ty, variable) = (names.spell(spelling), names.spell(variable));
                let gap = if ty.ends_with('*') { "" } else { " " };
                format!("{ty}{gap}{variable} = {};", self.input(value, false))
            }
            Statement::Call { call, outcome } => {
                let check = self.check_of_object(call, outcome);
                return Ok([self.call(call, outcome)?].into_iter().chain(check).collect());
            }
            Statement::Repeat { call, times } => {
                let repeat = &self.plan.loop_names.repeat;
                return Ok(vec![
                    format!("for (int {repeat} = 0; {repeat} < {times}; {repeat}++)"),
                    format!("    {}", self.call(call, &CallOutcome::Ignored)?),
                ]);
            }
            Statement::Steps(table) => return self.statements(&table.unrolled()),
        };
        Ok(vec![line])
    }

    /// What its initialiser cannot hold is assigned after it.
    fn declaration(
        &self,
        ObjectDeclaration { object, ty, initial }: &ObjectDeclaration,
    ) -> Vec<String> {
        let (types, name, ty) = (self.c.types(), &object.name, *ty);
        let bound = object.len.map(|len| format!("[{len}]")).unwrap_or_default();
        let alignment = if self.plan.aligns_objects { "alignas(64) " } else { "" };
        let declare =
            |bound: &str| format!("{alignment}{}", self.c.declare(ty, &format!("{name}{bound}")));
        let is_number = types.is_integer(ty) || types[ty].kind == Kind::Float;
        let line = match (&initial[..], object.len) {
            _ if object.on_heap => {
                format!(
                    "auto *{} = NEW_ON_HEAP {}{{}};",
                    self.c.names.spell(name),
                    self.c.declare(ty, &bound)
                )
            }
            _ if !is_number => format!("{}{{}};", declare(&bound)),
            ([Assignment { value, .. }], None) => {
                return vec![format!("{} = {};", declare(""), self.plain(value, ty, false))];
            }
            ([Assignment { value: Value::Text(text), .. }], Some(len)) => {
                let bound = if text.len() as u64 + 1 == len { "[]" } else { &bound };
                return vec![format!("{} = {};", declare(bound), literal::string(text))];
            }
            ([Assignment { path, value: Value::List(items) }], _)
                if path.steps == [Step::Index(0)] =>
            {
                let items = Vec::from_iter(items.iter().map(|item| self.plain(item, ty, false)));
                return lists::braced(
                    &format!("{} = ", declare(&bound)),
                    &items,
                    ";",
                    Wrapping::Packed,
                );
            }
            _ => format!("{} = {{}};", declare(&bound)),
        };
        let rest =
            initial.iter().flat_map(|Assignment { path, value }| self.assignment(path, value));
        [line].into_iter().chain(rest).collect()
    }

    fn assignment(&self, path: &Path, value: &Value) -> Vec<String> {
        let ty = self.c.type_of(path);
        match (value, path.steps.last()) {
            (Value::Text(text), _) if self.c.types().pointee(ty).is_none() => {
                vec![format!("SET_TEXT({}, {});", self.c.target(path), literal::string(text))]
            }
            (Value::List(items), Some(Step::Index(_))) => {
                let items = items.iter().zip(0..);
                items
                    .flat_map(|(item, offset)| self.assignment(&element_after(path, offset), item))
                    .collect()
            }
            _ => vec![format!("{} = {};", self.c.target(path), self.plain(value, ty, false))],
        }
    }
}
