//! The statements of a plan in C.

use evocov_model::case::Path;
use evocov_model::literal;
use evocov_model::types::TypeId;
use evocov_plan::{
    CallArgument, CallOutcome, ColumnSource, ExpectedTrap, InputValue, Plan, PlannedCall,
    ResultRun, ResultVariable, Statement, StepColumn, StepRow, StepTable, StubName, StubRole,
};

use super::objects;
use crate::c::CPrinter;
use crate::c::lists::{self, Wrapping};
use crate::file::{Printed, Refusal, indented};

pub struct StatementPrinter<'a> {
    printer: CPrinter<'a>,
    plan: &'a Plan<'a>,
    step: CounterState,
    repeat: CounterState,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CounterState {
    Unused,
    Used,
    Declared,
}

impl<'a> StatementPrinter<'a> {
    pub fn new(printer: CPrinter<'a>, plan: &'a Plan<'a>) -> Self {
        Self { printer, plan, step: CounterState::Unused, repeat: CounterState::Unused }
    }

    /// The lines are indented. They start with the counters that they are the first to use, because C89
    /// does not let a loop declare its own.
    pub fn paragraph(&mut self, statements: &[Statement]) -> Printed {
        let mut lines = Vec::new();
        for statement in statements {
            lines.extend(self.statement(statement)?);
        }
        let (names, mut counters) = (&self.plan.loop_names, Vec::new());
        for (state, name) in [(&mut self.step, &names.step), (&mut self.repeat, &names.repeat)] {
            if *state == CounterState::Used {
                *state = CounterState::Declared;
                counters.push(name.as_str());
            }
        }
        if !counters.is_empty() {
            lines.insert(0, format!("unsigned long {};", counters.join(", ")));
        }
        Ok(indented(lines))
    }

    fn statement(&mut self, statement: &Statement) -> Printed {
        let (printer, names) = (self.printer, self.printer.names);
        let line = match statement {
            Statement::Declare(declaration) => {
                return Ok(objects::declaration(printer, declaration, self.plan.aligns_objects));
            }
            Statement::Assign(assignment) => return Ok(objects::assignment(printer, assignment)),
            Statement::StubOut(stub) => format!("STUB_OUT({});", names.spell(&stub.name)),
            Statement::StubReturns { stub, ty, results } => {
                return Ok(self.stub_results(stub, *ty, results));
            }
            Statement::StubWrites { stub, parameter, object } => {
                let stub = names.spell(&stub.name);
                match object.as_ref().map(|object| printer.place(&Path::new(object))) {
                    Some(object) => format!("STUB_WRITES({stub}, {parameter}, {object});"),
                    None => format!("STUB_WRITES_NOTHING({stub}, {parameter});"),
                }
            }
            Statement::DigestCalls { stub } => {
                format!("DIGEST_CALLS({});", literal::string(stub.as_bytes()))
            }
            Statement::FailAllocation(number) => format!("FAIL_ALLOCATION({number});"),
            Statement::FailAllocationInCall(number) => {
                format!("FAIL_ALLOCATION_IN_CALL({number});")
            }
            Statement::AllowAllocations => "ALLOW_ALLOCATIONS();".to_owned(),
            Statement::FailAllocationsFromHere(_) => {
                return Err(Refusal::Unprintable("the failing allocations of C++"));
            }
            Statement::AssertNoLeaks => "TEST_ASSERT_NO_LEAKS();".to_owned(),
            Statement::EndWithoutDestructors => return Err(Refusal::Unprintable("destructors")),
            Statement::Prepare { .. } => return Err(Refusal::Unprintable("a value of C++")),
            Statement::Call { call, outcome } => return self.call(call, outcome),
            Statement::Repeat { call, times } => {
                let body = self.call(call, &CallOutcome::Ignored)?;
                return Ok(self.repeated(&times.to_string(), body));
            }
            Statement::Steps(table) => return self.table(table),
        };
        Ok(vec![line])
    }

    fn stub_results(&self, stub: &StubName, ty: TypeId, runs: &[ResultRun]) -> Vec<String> {
        let (mut results, mut done) = (Vec::new(), 0);
        for ResultRun { value, times } in runs {
            let value = self.printer.value(value, ty);
            results.push(match times {
                1 => value,
                _ => format!("FROM_TO({}, {}, {value})", done + 1, done + times),
            });
            done += times;
        }
        let names = self.printer.names;
        let open = match &stub.role {
            StubRole::TaskIterations => {
                return vec![format!("TASK_ITERATIONS({});", runs[0].value)];
            }
            StubRole::VolatileReads(place) => format!("VOLATILE_READS({}, ", names.spell(place)),
            StubRole::Function | StubRole::VolatileWrites => {
                format!("STUB_RETURNS({}, ", names.spell(&stub.name))
            }
        };
        lists::arguments(&open, &results, ");", Wrapping::Packed)
    }

    fn call(&self, call: &PlannedCall, outcome: &CallOutcome) -> Printed {
        let (before, after) = match outcome {
            CallOutcome::Ignored => (String::new(), ""),
            CallOutcome::Kept(result) => (format!("{} = ", self.declare(result)), ""),
            CallOutcome::Traps(ExpectedTrap::Exit { status }) => {
                (format!("TEST_ASSERT_EXITS({status}, "), ")")
            }
            CallOutcome::Traps(ExpectedTrap::Task) => ("RUN_TASK(".to_owned(), ")"),
            CallOutcome::Traps(ExpectedTrap::Function(name)) => {
                (format!("TEST_ASSERT_TRAPS({}, ", literal::string(name.as_bytes())), ")")
            }
            CallOutcome::Traps(ExpectedTrap::Exception { .. }) => {
                return Err(Refusal::Unprintable("an exception"));
            }
        };
        let arguments = call.arguments.iter().map(|argument| self.argument(argument));
        Ok(self.call_between(&before, call, arguments.collect::<Printed>()?, after))
    }

    /// A call that stands within an assertion.
    pub fn expression(&self, call: &PlannedCall) -> Printed<String> {
        let arguments = call.arguments.iter().map(|argument| self.argument(argument));
        let function = self.printer.names.spell(&call.callable.called_name());
        Ok(format!("{function}({})", arguments.collect::<Printed>()?.join(", ")))
    }

    fn declare(&self, result: &ResultVariable) -> String {
        let ty = self.printer.type_of(&Path::new(&result.name));
        self.printer.declare(self.printer.types()[ty].plain, &result.name)
    }

    fn argument(&self, argument: &CallArgument) -> Printed<String> {
        let InputValue::Plain { value, ty } = &argument.value else {
            return Err(Refusal::Unprintable("a value of C++"));
        };
        let text = self.printer.value(value, *ty);
        if !argument.is_exact {
            return Ok(text);
        }
        // A literal has one of these types already.
        Ok(match self.printer.spell(*ty) {
            Some(spelling) if spelling != "int" && spelling != "double" => {
                format!("({spelling}){text}")
            }
            _ => text,
        })
    }

    fn call_between(
        &self,
        before: &str,
        call: &PlannedCall,
        mut arguments: Vec<String>,
        after: &str,
    ) -> Vec<String> {
        // The wrapper of a function that takes only a `va_list` needs a parameter before its `...`.
        if call.callable.va_list.is_some() && call.callable.declared_count == 0 {
            arguments.insert(0, "0".to_owned());
        }
        let open = format!("{before}{}(", self.printer.names.spell(&call.callable.called_name()));
        lists::arguments(&open, &arguments, &format!("){after};"), Wrapping::Packed)
    }

    fn repeated(&mut self, times: &str, body: Vec<String>) -> Vec<String> {
        self.repeat = self.repeat.max(CounterState::Used);
        let repeat = &self.plan.loop_names.repeat;
        [vec![format!("for ({repeat} = 0; {repeat} < {times}; {repeat}++)")], indented(body)]
            .concat()
    }

    /// The table and its loop stand in a block, since a test may have several.
    fn table(&mut self, table: &StepTable) -> Printed {
        self.step = self.step.max(CounterState::Used);
        let (steps, step) = (&self.plan.loop_names.steps, &self.plan.loop_names.step);
        let has_times = table.rows.iter().any(|row| row.times > 1);
        let mut fields = Vec::from_iter(table.columns.iter().map(|column| self.field(column)));
        if has_times {
            fields.push(format!("unsigned long {};", self.printer.names.member("times")));
        }
        let mut block =
            vec![format!("static const struct {{ {} }} {steps}[] = {{", fields.join(" "))];
        for row in &table.rows {
            let cells = table.columns.iter().map(|column| self.cell(row, column.source));
            let mut cells = cells.collect::<Printed>()?;
            if has_times {
                cells.push(row.times.to_string());
            }
            block.push(format!("    {{ {} }},", cells.join(", ")));
        }
        block.push("};".to_owned());
        block.push(format!("for ({step} = 0; {step} < {}; {step}++) {{", table.rows.len()));
        block.extend(indented(self.round(table, has_times)?));
        block.push("}".to_owned());
        let result = table.result.iter().map(|result| format!("{} = 0;", self.declare(result)));
        Ok([result.collect(), vec!["{".to_owned()], indented(block), vec!["}".to_owned()]].concat())
    }

    /// The body of a table's loop.
    fn round(&mut self, table: &StepTable, has_times: bool) -> Printed {
        let (names, first) = (&self.plan.loop_names, &table.rows[0]);
        let current = format!("{}[{}]", names.steps, names.step);
        let input = |source| match table.columns.iter().find(|column| column.source == source) {
            Some(column) => Ok(format!("{current}.{}", column.name)),
            None => self.cell(first, source),
        };
        let mut lines = Vec::new();
        for (index, set) in first.sets.iter().enumerate() {
            let value = input(ColumnSource::Set(index))?;
            lines.push(format!("{} = {value};", self.printer.target(&set.path)));
        }
        let arguments = (0..first.call.arguments.len()).map(ColumnSource::Argument).map(input);
        let before = table.result.as_ref().map(|result| format!("{} = ", result.name));
        let arguments = arguments.collect::<Printed>()?;
        let call = self.call_between(&before.unwrap_or_default(), &first.call, arguments, "");
        lines.extend(if has_times {
            self.repeated(&format!("{current}.times"), call)
        } else {
            call
        });
        Ok(lines)
    }

    fn field(&self, StepColumn { name, ty, .. }: &StepColumn) -> String {
        let types = self.printer.types();
        match types.spell(types[*ty].plain) {
            Some(_) => format!("{};", self.printer.declare(types[*ty].plain, name)),
            None => {
                let name = self.printer.names.member(name);
                format!("{} {name};", types.spell_plainly(*ty).unwrap_or("long"))
            }
        }
    }

    fn cell(&self, row: &StepRow, source: ColumnSource) -> Printed<String> {
        match source {
            ColumnSource::Set(index) => {
                let set = &row.sets[index];
                Ok(self.printer.value(&set.value, self.printer.type_of(&set.path)))
            }
            ColumnSource::Argument(index) => self.argument(&row.call.arguments[index]),
        }
    }
}
