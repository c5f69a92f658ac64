//! Contracts become wrappers in C. They are read at the end of the unit, after its side files, and
//! are probed as any code is. So the search is led to satisfy what they require and to break what they ensure.

mod reference;
mod structures;
mod wrapper;

use std::path::PathBuf;

use evocov_model::code::Code;
use evocov_model::contract::{Clause, Contract, StructureParameter};
use evocov_model::rules::Rules;
use evocov_model::specs::Guesses;
use evocov_model::syntax::{ExprKind, Stmt};
use evocov_model::{Problem, Result};
use evocov_project::Unit;
use evocov_templates::{Template, context};

use crate::preprocess::Preprocessed;
use wrapper::{Draft, Wrapper};

/// What is read after a unit.
#[derive(Default)]
pub struct Appendix {
    pub side_files: Vec<PathBuf>,
    /// Each with the number of its function.
    wrappers: Vec<(usize, Wrapper)>,
    structures: Vec<(usize, Vec<StructureParameter>)>,
}

impl Appendix {
    /// Without wrappers, which need the unit's types.
    pub fn new(unit: &Unit, rules: &Rules) -> Result<Self> {
        let mut side_files = Vec::new();
        for file in rules.specs.side_files.iter().filter(|it| it.goes_with(&unit.path)) {
            if file.path.0.to_str().is_none_or(|it| it.contains(['"', '\n', '\r'])) {
                return Err(Problem::new(
                    &file.units.place,
                    "no #include can name this path",
                    "rename it without quotes and line breaks, in UTF-8",
                ));
            }
            side_files.extend((!side_files.contains(&file.path.0)).then(|| file.path.0.clone()));
        }
        Ok(Self { side_files, ..Self::default() })
    }

    /// `code` is the unit with its side files. Says whether any function has a contract.
    pub fn add_wrappers(
        &mut self,
        code: &Code,
        rules: &Rules,
        guesses: &[&Guesses],
    ) -> Result<bool> {
        let predicates = structures::predicates(code, rules)?;
        for (number, function) in code.functions.iter().enumerate().filter(|it| !it.1.is_spec) {
            let mut wrapper = Draft::new(code, function);
            let taken = structures::apply(&mut wrapper, &predicates);
            self.structures.extend((!taken.is_empty()).then_some((number, taken)));
            let guesses = guesses.iter().find(|it| it.function == function.name());
            for terms in rules.specs.terms.iter().filter(|it| it.function.matches(function.name()))
            {
                terms.requires.iter().try_for_each(|it| wrapper.require(it))?;
                // One that is broken would keep the guesses from being seen.
                if guesses.is_none() {
                    terms.ensures.iter().try_for_each(|it| wrapper.ensure(it))?;
                    terms
                        .reference
                        .iter()
                        .try_for_each(|it| reference::apply(&mut wrapper, it, rules))?;
                }
            }
            guesses.iter().flat_map(|it| &it.texts).try_for_each(|it| wrapper.guess(it))?;
            self.wrappers.extend(wrapper.finish()?.map(|it| (number, it)));
        }
        Ok(!self.wrappers.is_empty())
    }

    /// Before preprocessing. `None` if there is nothing to add.
    pub fn text(&self) -> Option<String> {
        (!self.side_files.is_empty() || !self.wrappers.is_empty()).then(|| {
            Template::Specs.render(context! {
                header => evocov_support::CONTRACTS,
                side_files => Vec::from_iter(self.side_files.iter().map(|it| it.display().to_string())),
                wrappers => Vec::from_iter(self.wrappers.iter().map(|it| it.1.for_search.clone())),
            })
        })
    }

    /// Gives the functions their contracts, once the conditions have their goals.
    pub fn attach(self, code: &mut Code, source: &Preprocessed) {
        for (function, taken) in self.structures {
            code.functions[function].structures = taken;
        }
        for (function, Wrapper { name, for_tests, clauses, .. }) in self.wrappers {
            let Some(wrapper) = code.functions.iter().position(|it| it.name() == name) else {
                continue;
            };
            let Stmt::Block(statements) = &code.functions[wrapper].body else { continue };
            let conditions = statements.iter().filter_map(|it| {
                if let Stmt::If { condition, .. } = it { Some((it, condition.span)) } else { None }
            });
            let place =
                |((statement, span), clause): ((&Stmt, evocov_model::syntax::Span), Clause)| {
                    let probed =
                        statement.expressions().into_iter().filter_map(|it| match it.kind {
                            ExprKind::Probed(id, _) => Some(code.condition(id).goals()),
                            _ => None,
                        });
                    let goals = probed.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
                    Clause {
                        line: source.line_of(span.start),
                        goals: goals.unwrap_or_default(),
                        ..clause
                    }
                };
            let clauses = conditions.zip(clauses).map(place).collect();
            code.functions[function].contract =
                Some(Contract { wrapper, text: for_tests, clauses });
        }
    }
}
