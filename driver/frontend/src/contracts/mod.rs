//! Design by contract: each function with a contract gets a wrapper that asserts it.
//!
//! The wrappers are read at the end of the unit, after its side files, and are probed as any code
//! is. So branch distances lead the search to satisfy what they require and to break what they
//! ensure.

mod clauses;
mod invariants;
mod reference;
mod structures;
mod wrapper;

use std::ops::Range;
use std::path::PathBuf;

use evocov_model::code::Code;
use evocov_model::contract::{Clause, Contract, StructureParameter};
use evocov_model::rules::Rules;
use evocov_model::specs::{Guesses, Whereabouts};
use evocov_model::syntax::{ExprKind, Stmt};
use evocov_model::{Problem, Result};
use evocov_project::Unit;
use evocov_templates::{Template, context};

use crate::preprocessed::Preprocessed;
use wrapper::{Wrapper, WrapperDraft};

/// What is read after a unit: its side files and its wrappers.
#[derive(Default)]
pub struct Appendix {
    pub side_files: Vec<PathBuf>,
    functions: Vec<SpecifiedFunction>,
}

/// What the specifications give one function.
struct SpecifiedFunction {
    number: usize,
    wrapper: Option<Wrapper>,
    structures: Vec<StructureParameter>,
}

impl Appendix {
    /// An appendix of the side files alone. The wrappers come later, since they need the unit's
    /// types.
    pub fn new(unit: &Unit, rules: &Rules) -> Result<Self> {
        let mut side_files = Vec::new();
        for file in rules.specs.side_files.iter().filter(|file| file.goes_with(&unit.path)) {
            let Whereabouts(path) = &file.path;
            if path.to_str().is_none_or(|path| path.contains(['"', '\n', '\r'])) {
                return Err(Problem::new(
                    &file.units.place,
                    "no #include can name this path",
                    "rename it without quotes and line breaks, in UTF-8",
                ));
            }
            if !side_files.contains(path) {
                side_files.push(path.clone());
            }
        }
        Ok(Self { side_files, functions: Vec::new() })
    }

    /// Writes a wrapper for each function that has a contract. `code` is the unit with its side
    /// files.
    pub fn add_wrappers(&mut self, code: &Code, rules: &Rules, guesses: &[&Guesses]) -> Result<()> {
        let predicates = structures::predicates(code, rules)?;
        let invariants = invariants::of(code, rules)?;
        for (number, function) in code.functions.iter().enumerate() {
            if function.is_spec {
                continue;
            }
            let mut draft = WrapperDraft::new(code, function);
            let structures = structures::apply(&mut draft, &predicates);
            invariants::apply(&mut draft, &invariants);
            let guesses = guesses.iter().find(|guesses| guesses.function == function.name());
            for terms in
                rules.specs.terms.iter().filter(|terms| terms.function.matches(function.name()))
            {
                for clause in &terms.requires {
                    clauses::require(&mut draft, clause)?;
                }
                // A broken postcondition would end the run before the guesses are seen.
                if guesses.is_some() {
                    continue;
                }
                for clause in &terms.ensures {
                    clauses::ensure(&mut draft, clause)?;
                }
                if let Some(reference) = &terms.reference {
                    reference::apply(&mut draft, reference, rules)?;
                }
            }
            for text in guesses.iter().flat_map(|guesses| &guesses.texts) {
                clauses::guess(&mut draft, text)?;
            }
            self.functions.push(SpecifiedFunction { number, wrapper: draft.finish()?, structures });
        }
        Ok(())
    }

    fn wrappers(&self) -> impl Iterator<Item = &Wrapper> {
        self.functions.iter().filter_map(|function| function.wrapper.as_ref())
    }

    pub fn has_wrappers(&self) -> bool {
        self.wrappers().next().is_some()
    }

    /// Its text before preprocessing, or `None` if there is nothing to add.
    pub fn text(&self) -> Option<String> {
        if self.side_files.is_empty() && !self.has_wrappers() {
            return None;
        }
        Some(Template::Specs.render(context! {
            header => evocov_support::CONTRACTS,
            side_files => Vec::from_iter(self.side_files.iter().map(|path| path.display().to_string())),
            wrappers => Vec::from_iter(self.wrappers().map(|wrapper| wrapper.for_search.clone())),
        }))
    }

    /// Has the thunks call the wrappers. Call this before those are written.
    pub fn wrap_members(&self, code: &mut Code) {
        for SpecifiedFunction { number, wrapper, .. } in &self.functions {
            let name = code.functions[*number].name().to_owned();
            let members = code.cxx.members.values_mut();
            for member in members.filter(|member| member.function.as_ref() == Some(&name)) {
                member.wrapper = wrapper.as_ref().map(|wrapper| wrapper.name.clone());
            }
        }
    }

    /// Gives the functions their contracts. Call this once the conditions have their goals.
    pub fn attach(self, code: &mut Code, source: &Preprocessed) {
        for SpecifiedFunction { number, wrapper, structures } in self.functions {
            let contract = wrapper.and_then(|wrapper| contract(wrapper, code, source));
            code.functions[number].contract = contract;
            code.functions[number].structures = structures;
        }
    }
}

/// Finds the lowered wrapper, in whose body each clause has become one `if`.
fn contract(written: Wrapper, code: &Code, source: &Preprocessed) -> Option<Contract> {
    let wrapper = code.functions.iter().position(|function| function.name() == written.name)?;
    let Stmt::Block(statements) = &code.functions[wrapper].body else { return None };
    // In C++ the braces are the only statement of a block that may have initialisers too.
    let statements = match &statements[..] {
        [Stmt::Block(inner)] => inner,
        _ => statements,
    };
    let mut unplaced = written.clauses.into_iter();
    let mut clauses = Vec::new();
    for statement in statements {
        if let Stmt::If { condition, .. } = statement
            && let Some(clause) = unplaced.next()
        {
            let line = source.line_of(condition.span.start);
            clauses.push(Clause { line, goals: goals_within(statement, code), ..clause });
        }
    }
    Some(Contract { wrapper, text: written.for_tests, clauses })
}

/// The goals of all the conditions in a statement.
fn goals_within(statement: &Stmt, code: &Code) -> Range<u32> {
    let ranges = statement.expressions().into_iter().filter_map(|expr| match expr.kind {
        ExprKind::Probed(id, _) => Some(code.condition(id).goals()),
        _ => None,
    });
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
}
