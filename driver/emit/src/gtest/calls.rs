//! The calls of a plan in C++, with the variables that hold what they give.

use evocov_model::cxx::{Form, Holding, How, Member};
use evocov_model::literal;
use evocov_model::port::TASK;
use evocov_plan::{CallOutcome, ExpectedTrap, InputValue, PlannedCall, ResultVariable, Statement};

use super::GtestPrinter;
use crate::c::CExpr;
use crate::file::{Printed, Refusal};

fn joined(arguments: &[CExpr]) -> String {
    Vec::from_iter(arguments.iter().map(CExpr::to_string)).join(", ")
}

impl GtestPrinter<'_> {
    pub fn call(&self, call: &PlannedCall, outcome: &CallOutcome) -> Printed<String> {
        let Some(member) = &call.callable.member else {
            return Err(Refusal::Unprintable("the call of a function that only C declares"));
        };
        let arguments = self.arguments(call);
        // By itself, `Type(name);` would declare a variable.
        let effect = || match member.how {
            How::Constructor => {
                format!("static_cast<void>({})", self.expression(member, &arguments))
            }
            _ => self.expression(member, &arguments),
        };
        Ok(match outcome {
            CallOutcome::Ignored => format!("{};", effect()),
            CallOutcome::Kept(result) => self.result_declaration(member, result, &arguments),
            CallOutcome::Traps(trap) if self.may_have_bare_comma(member, call) => {
                self.expect_trap(trap, &format!("({})", effect()))
            }
            CallOutcome::Traps(trap) => self.expect_trap(trap, &effect()),
        })
    }

    fn wrapper<'m>(&self, member: &'m Member) -> Option<&'m String> {
        if self.asserts_contracts { member.wrapper.as_ref() } else { None }
    }

    /// The statement that asserts the contract of a constructor on its new object.
    pub fn check_of_object(&self, call: &PlannedCall, outcome: &CallOutcome) -> Option<String> {
        let member = call.callable.member.as_ref().filter(|member| member.constructs())?;
        let CallOutcome::Kept(result) = outcome else { return None };
        let sign = if result.holding == Some(Holding::Value) { "" } else { "*" };
        Some(format!("{}({sign}{});", self.wrapper(member)?, self.c.names.spell(&result.name)))
    }

    /// A call that stands within an assertion.
    pub fn call_expression(&self, call: &PlannedCall) -> String {
        let member = call.callable.member.as_ref().expect("the plan of C++ has only members");
        self.expression(member, &self.arguments(call))
    }

    fn arguments(&self, call: &PlannedCall) -> Vec<CExpr> {
        let arguments = call.arguments.iter();
        arguments.map(|argument| self.input(&argument.value, argument.is_exact)).collect()
    }

    fn expression(&self, member: &Member, arguments: &[CExpr]) -> String {
        let names = self.c.names;
        if let Some(wrapper) = self.wrapper(member)
            && !member.constructs()
        {
            return format!("{wrapper}({})", joined(arguments));
        }
        match (&member.how, arguments) {
            (How::Function(name), _) => format!("{}({})", names.spell(name), joined(arguments)),
            (How::Constructor, _) => {
                format!("{}({})", names.spell(&member.output.spelling), joined(arguments))
            }
            (How::New, _) => {
                format!("new {}({})", names.spell(&member.output.spelling), joined(arguments))
            }
            (How::Delete, [object]) => format!("delete {object}"),
            (How::Method(name) | How::Appender(name), [receiver, rest @ ..]) => {
                receiver.member(&format!("{}({})", names.member(name), joined(rest))).to_string()
            }
            (How::Conversion(to), [object]) => {
                format!("static_cast<{}>({object})", names.spell(to))
            }
            (How::Value, [value]) => value.to_string(),
            (How::Setter { field, .. }, [receiver, value]) => {
                format!("{} = {value}", receiver.member(&names.member(field)))
            }
            (How::Operator(sign), [first, rest @ ..]) => match (sign.as_str(), rest) {
                ("()", _) => format!("{}({})", first.operand(), joined(rest)),
                ("[]", [index]) => format!("{}[{index}]", first.operand()),
                ("++" | "--", [_]) => format!("{}{sign}", first.operand()),
                (",", [second]) => format!("({first}, {second})"),
                (_, [second]) => format!("{first} {sign} {second}"),
                _ => format!("{sign}{}", first.operand()),
            },
            _ => unreachable!("the test was checked"),
        }
    }

    fn result_declaration(
        &self,
        member: &Member,
        result: &ResultVariable,
        arguments: &[CExpr],
    ) -> String {
        let name = self.c.names.spell(&result.name);
        let ty = || self.c.names.spell(&member.output.spelling);
        let is_constructor = member.how == How::Constructor;
        // For a constructor, these are its arguments alone.
        let initialiser =
            if is_constructor { joined(arguments) } else { self.expression(member, arguments) };
        let is_by_value = member.output.handle().is_some_and(|own| own.holding == Holding::Value);
        match (result.holding, &member.output.form) {
            (Some(holding @ (Holding::Unique | Holding::Shared)), _) if is_by_value => {
                self.include("memory");
                let pointer = if holding == Holding::Unique { "unique_ptr" } else { "shared_ptr" };
                format!("std::{pointer}<{ty}> {name}(new {ty}({initialiser}));", ty = ty())
            }
            _ if is_constructor && arguments.is_empty() => format!("{} {name}{{}};", ty()),
            _ if is_constructor => format!("{} {name}({initialiser});", ty()),
            (Some(Holding::Pointer), _) => format!("auto *{name} = {initialiser};"),
            (Some(Holding::Reference), _) => format!("auto &{name} = {initialiser};"),
            (Some(_), _) | (_, Form::Plain | Form::Duration(_) | Form::Text) => {
                format!("auto {name} = {initialiser};")
            }
            _ => format!("const auto &{name} = {initialiser};"),
        }
    }

    /// A macro would take a comma in braces or angle brackets for the end of an argument, unless it
    /// stands within parentheses too.
    fn may_have_bare_comma(&self, member: &Member, call: &PlannedCall) -> bool {
        let (name, bare_arguments) = match &member.how {
            How::Constructor | How::New | How::Delete => return false,
            How::Function(name) | How::Conversion(name) => (name.as_str(), &[][..]),
            How::Method(name) | How::Appender(name) => (name.as_str(), &call.arguments[..1]),
            How::Operator(_) | How::Value | How::Setter { .. } => ("", &call.arguments[..]),
        };
        let has_comma = |spelling: Option<&String>| spelling.is_some_and(|own| own.contains(','));
        name.contains(',')
            || bare_arguments.iter().any(|argument| match &argument.value {
                InputValue::Plain { ty, .. } | InputValue::Referent { ty, .. } => {
                    has_comma(self.c.types().spell(*ty).as_ref())
                }
                InputValue::Object(object) => has_comma(object.cast.as_ref()),
                InputValue::Prepared(_) | InputValue::Lent { .. } => false,
                InputValue::Aggregate { .. }
                | InputValue::Library { .. }
                | InputValue::Chosen { .. } => true,
            })
    }

    fn expect_trap(&self, trap: &ExpectedTrap, statement: &str) -> String {
        let (name, status) = match trap {
            ExpectedTrap::Exit { status } => ("exit", *status),
            ExpectedTrap::Task => (TASK, 0),
            ExpectedTrap::Function(name) => (name.as_str(), 0),
            ExpectedTrap::Exception { ty, message } => {
                let spelled = self.c.names.spell(ty);
                let ty = if ty.contains(',') { format!("__typeof__({spelled})") } else { spelled };
                return match message.as_ref().map(|text| literal::string(text.as_bytes())) {
                    Some(message) => format!("EXPECT_THROW_MESSAGE({statement}, {ty}, {message});"),
                    // If nothing is thrown, GoogleTest allocates in order to say so.
                    None if self
                        .plan
                        .calls
                        .iter()
                        .any(|own| matches!(own, Statement::FailAllocationInCall(_))) =>
                    {
                        format!("EXPECT_THROW({{ {statement}; ALLOW_ALLOCATIONS(); }}, {ty});")
                    }
                    None => format!("EXPECT_THROW({statement}, {ty});"),
                };
            }
        };
        format!("EXPECT_TRAP({statement}, {}, {status});", literal::string(name.as_bytes()))
    }
}
