//! The text of one wrapper: its preconditions, the old values, the call, and its postconditions.

use std::collections::BTreeMap;

use evocov_model::callable::has_fixed_parameters;
use evocov_model::code::{Code, Function};
use evocov_model::contract::{Clause, ClauseKind};
use evocov_model::cxx::{Form, Forwarding, How, Member};
use evocov_model::specs::{Whereabouts, Words};
use evocov_model::types::TypeId;
use evocov_model::{Problem, Result, literal};
use evocov_templates::{Template, context};

use crate::thunks;

/// Which part of a wrapper is running. The numbers are those of the worker's `enum phase`.
#[derive(Clone, Copy)]
enum WrapperPhase {
    Call = 0,
    Before = 1,
    After = 2,
}

pub struct Wrapper {
    pub name: String,
    /// Its definition for the search, which tells the worker each phase and has `#line` directives.
    pub for_search: String,
    pub for_tests: String,
    pub clauses: Vec<Clause>,
}

/// A wrapper to which clauses are still being added.
pub struct WrapperDraft<'a> {
    pub code: &'a Code,
    pub function: &'a Function,
    clauses: Vec<DraftClause>,
    /// The statements between the preconditions and the call.
    before: Vec<WrapperLine>,
    /// The variables that hold saved values, by the expression that initialises them.
    saved: BTreeMap<String, String>,
    /// The names that are in use within the wrapper.
    names: Vec<String>,
}

struct DraftClause {
    kind: ClauseKind,
    text: String,
    /// The setting that it comes from.
    origin: Words,
}

enum WrapperLine {
    Statement { text: String, origin: Words },
    Phase(WrapperPhase),
    Blank,
}

/// A parameter or the result, as clauses name it.
pub struct WrapperVariable {
    pub name: String,
    pub ty: TypeId,
}

/// The type of a variable that holds a saved value.
pub enum SavedType<'a> {
    /// This type, or else that of the expression if this has no spelling.
    Known { ty: TypeId, like: &'a str },
    /// The type of this expression.
    Like(&'a str),
}

impl<'a> WrapperDraft<'a> {
    pub fn new(code: &'a Code, function: &'a Function) -> Self {
        let parameters = function.declaration.parameters.iter();
        Self {
            code,
            function,
            clauses: Vec::new(),
            before: Vec::new(),
            saved: BTreeMap::new(),
            names: parameters.map(|parameter| parameter.identifier.clone()).collect(),
        }
    }

    pub fn parameters(&self) -> Vec<WrapperVariable> {
        let declaration = &self.function.declaration;
        let types = &self.code.signature(declaration).parameters;
        let mut variables = Vec::new();
        for (parameter, ty) in declaration.parameters.iter().zip(types) {
            let name = if parameter.identifier.is_empty() {
                &parameter.name
            } else {
                &parameter.identifier
            };
            variables.push(WrapperVariable { name: name.clone(), ty: *ty });
        }
        variables
    }

    pub fn result(&self) -> WrapperVariable {
        let is_taken = self.parameters().iter().any(|parameter| parameter.name == "result");
        WrapperVariable {
            name: if is_taken { "returned" } else { "result" }.to_owned(),
            ty: self.code.types[self.code.signature(&self.function.declaration).result].plain,
        }
    }

    /// How a test calls the function, if that is through a thunk.
    pub fn member(&self) -> Option<&'a Member> {
        self.code.member(self.function.name())
    }

    /// Whether it is a function of C, or one of C++ that takes and gives only what C could.
    pub fn is_as_in_c(&self) -> bool {
        self.member().is_none_or(|member| {
            matches!(member.how, How::Function(_))
                && member.inputs.iter().all(|input| matches!(input.form, Form::Plain))
                && matches!(member.output.form, Form::Plain | Form::Unseen)
                && self.forwarding().is_some_and(|own| {
                    own.parameters.iter().all(|parameter| !parameter.declaration.contains('&'))
                })
        })
    }

    fn forwarding(&self) -> Option<&'a Forwarding> {
        self.member()?.forwarding.as_ref()
    }

    /// A name like `preferred` that hides nothing.
    fn fresh_name(&mut self, preferred: &str) -> String {
        let is_free = |name: &String| {
            !self.code.identifiers.contains(name)
                && !self.code.macros.contains(name)
                && !self.names.contains(name)
        };
        let name = evocov_model::free_name(preferred, "_", is_free);
        self.names.push(name.clone());
        name
    }

    /// Declares a variable that gets `value` before the call, and returns its name.
    pub fn save(&mut self, preferred: &str, ty: SavedType, value: &str, origin: &Words) -> String {
        if let Some(known) = self.saved.get(value) {
            return known.clone();
        }
        let name = self.fresh_name(preferred);
        let declare_like = |like: &str| format!("__typeof__({like}) {name}");
        let declaration = match ty {
            SavedType::Known { ty, like } => {
                self.code.types.declare(ty, &name).unwrap_or_else(|| declare_like(like))
            }
            SavedType::Like(like) => declare_like(like),
        };
        self.run_before(format!("{declaration} = {value};"), origin);
        self.saved.insert(value.to_owned(), name.clone());
        name
    }

    pub fn run_before(&mut self, text: String, origin: &Words) {
        self.before.push(WrapperLine::Statement { text, origin: origin.clone() });
    }

    pub fn add(&mut self, kind: ClauseKind, text: String, origin: &Words) {
        self.clauses.push(DraftClause { kind, text, origin: origin.clone() });
    }

    /// The result is `None` if there is nothing to assert, or if no test could call the function.
    pub fn finish(mut self) -> Result<Option<Wrapper>> {
        let Some(first) = self.clauses.first() else { return Ok(None) };
        // Lines that come from no clause are placed at the first.
        let origin = first.origin.clone();
        let wrapped = self.function.name();
        if !has_fixed_parameters(self.code, &self.function.declaration) {
            let cause = format!(
                "`{wrapped}` takes a variable number of arguments, so it can have no contract"
            );
            return Err(Problem::new(
                origin.place(),
                cause,
                "narrow the name, or use [inputs.parameters]",
            ));
        }
        if let Some(member) = self.member() {
            if member.unsupported.is_some() {
                return Ok(None);
            }
            self.require_wrappable(member, &origin)?;
        }
        let name = self.fresh_name(&self.preferred_name());
        let Some(head) = self.head(&name) else { return Ok(None) };
        self.clauses.sort_by_key(|clause| clause.kind != ClauseKind::Precondition);

        let lines = Vec::from_iter(self.body(&origin).into_iter().map(|line| match line {
            WrapperLine::Statement { text, origin } => {
                context! { text, place => line_operands(&origin), phase => () }
            }
            WrapperLine::Phase(phase) => context! { text => "", place => "", phase => phase as u8 },
            WrapperLine::Blank => context! { text => "", place => "", phase => () },
        }));
        let makes_call = !self.member().is_some_and(Member::constructs);
        let render = |is_for_search| {
            Template::Contract.render(
                context! { name => wrapped, makes_call, head => &head, lines => lines.clone(), is_for_search },
            )
        };
        // The first line is a comment, which gives way to a directive.
        let for_search = render(true);
        let (_, definition) = for_search.split_once('\n').unwrap_or_default();
        let clauses = self.clauses.into_iter().map(|DraftClause { kind, text, origin }| Clause {
            kind,
            text,
            place: origin.place(),
            line: 0,
            goals: 0..0,
        });
        Ok(Some(Wrapper {
            name,
            for_search: format!("#line {}\n{definition}", line_operands(&origin)),
            for_tests: render(false),
            clauses: clauses.collect(),
        }))
    }

    fn require_wrappable(&self, member: &Member, origin: &Words) -> Result<()> {
        let has_precondition = self.clauses.iter().any(|own| own.kind == ClauseKind::Precondition);
        let (cause, remedy) = if member.forwarding.is_none() {
            ("is a template or takes `...`, so it can have no contract", "narrow the name")
        } else if member.constructs() && has_precondition {
            ("is a constructor, so it can have no precondition", "use [inputs.parameters]")
        } else {
            return Ok(());
        };
        Err(Problem::new(origin.place(), format!("`{}` {cause}", self.function.name()), remedy))
    }

    /// Overloads have one id, and are told apart by their order.
    fn preferred_name(&self) -> String {
        let name = self.function.name();
        let Some(member) = self.member() else { return format!("checked_{name}") };
        let earlier = self.code.functions.iter().take_while(|other| other.name() != name);
        let alike = earlier.filter_map(|other| self.code.member(other.name()));
        match alike.filter(|other| other.id == member.id).count() {
            0 => format!("checked_{}", member.id),
            count => format!("checked_{}_{}", member.id, count + 1),
        }
    }

    /// The declaration of a variable or a function with the type of the result. `None` if that has no spelling.
    fn declare_result(&self, declarator: &str) -> Option<String> {
        match self.forwarding() {
            Some(Forwarding { result, .. }) if result.ends_with(')') => {
                Some(format!("__typeof__({result}) {declarator}"))
            }
            Some(Forwarding { result, .. }) => Some(format!("{result} {declarator}")),
            None => self.code.types.declare(self.result().ty, declarator),
        }
    }

    /// The wrapper's result type, name and parameters, or `None` if one of the types has no
    /// spelling.
    fn head(&self, name: &str) -> Option<String> {
        let types = &self.code.types;
        let declared: Vec<String> = match self.forwarding() {
            Some(own) => own.parameters.iter().map(|own| own.declaration.clone()).collect(),
            None => {
                let parameters = self.parameters().into_iter();
                parameters.map(|own| types.declare(own.ty, &own.name)).collect::<Option<_>>()?
            }
        };
        let list = if declared.is_empty() { "void".to_owned() } else { declared.join(", ") };
        self.declare_result(&format!("{name}({list})"))
    }

    /// The clauses must have been sorted, with the preconditions first.
    fn body(&mut self, origin: &Words) -> Vec<WrapperLine> {
        let statement = |text| WrapperLine::Statement { text, origin: origin.clone() };
        let count = self.clauses.partition_point(|clause| clause.kind == ClauseKind::Precondition);
        let (preconditions, postconditions) = self.clauses.split_at(count);
        let mut lines = vec![WrapperLine::Phase(WrapperPhase::Before)];
        lines.extend(preconditions.iter().map(DraftClause::assertion));
        lines.append(&mut self.before);
        if lines.len() > 1 {
            lines.push(WrapperLine::Blank);
        }

        let result = self.result();
        let is_void = match self.forwarding() {
            Some(own) => own.result == "void",
            None => self.code.types.is_void(result.ty),
        };
        let variable = if is_void { None } else { self.declare_result(&result.name) };
        let makes_call = !self.member().is_some_and(Member::constructs);
        if makes_call {
            lines.push(WrapperLine::Phase(WrapperPhase::Call));
            lines.push(statement(match &variable {
                Some(variable) => format!("{variable} = {};", self.call()),
                None => format!("{};", self.call()),
            }));
        }

        lines.push(WrapperLine::Phase(WrapperPhase::After));
        if makes_call && !postconditions.is_empty() {
            lines.push(WrapperLine::Blank);
        }
        lines.extend(postconditions.iter().map(DraftClause::assertion));
        if variable.is_some() {
            lines.push(statement(format!("return {};", result.name)));
        }
        lines
    }

    fn call(&self) -> String {
        if let (Some(member), Some(own)) = (self.member(), self.forwarding()) {
            let arguments = own.parameters.iter().map(|parameter| parameter.argument.clone());
            return thunks::expressions::call(member, &Vec::from_iter(arguments));
        }
        let name = &self.function.declaration.name;
        let arguments =
            Vec::from_iter(self.parameters().into_iter().map(|parameter| parameter.name));
        // Parentheses keep a macro of the same name from being expanded.
        let callee =
            if self.code.macros.contains(name) { format!("({name})") } else { name.clone() };
        format!("{callee}({})", arguments.join(", "))
    }
}

impl DraftClause {
    fn assertion(&self) -> WrapperLine {
        let assert = match self.kind {
            ClauseKind::Precondition => "TEST_ASSERT_PRECONDITION",
            ClauseKind::Postcondition => "TEST_ASSERT_POSTCONDITION",
            ClauseKind::Guess => "EVOCOV_GUESS",
        };
        WrapperLine::Statement {
            text: format!("{assert}({});", self.text),
            origin: self.origin.clone(),
        }
    }
}

/// The operands of a `#line` directive that points at a setting.
fn line_operands(origin: &Words) -> String {
    let Whereabouts((file, line)) = &origin.place;
    format!("{line} {}", literal::string(file.as_bytes()))
}
