//! Class invariants: the postcondition that a predicate gives each constructor of its class, and each
//! function that may change an object of it or returns one.

use evocov_model::code::Code;
use evocov_model::contract::ClauseKind;
use evocov_model::cxx::{Form, Holding, How, Member, Shape, goes_by, unqualified};
use evocov_model::reach;
use evocov_model::rules::{Pattern, Rules};
use evocov_model::specs::Structure;
use evocov_model::{Problem, Result};

use super::structures::takes_plain_pointer;
use super::wrapper::WrapperDraft;
use crate::thunks;

pub struct Invariant<'a> {
    structure: &'a Structure,
    predicate: &'a Member,
    /// The functions that it calls, itself included, which therefore cannot assert it.
    helpers: Vec<&'a str>,
    /// A test can set fields of the object, so not every object is one that has been checked.
    is_open: bool,
}

/// The invariants whose predicates the unit declares.
pub fn of<'a>(code: &'a Code, rules: &'a Rules) -> Result<Vec<Invariant<'a>>> {
    let mut invariants = Vec::new();
    for structure in &rules.specs.structures {
        let is_subject = |shape: &Shape| {
            structure.ty.matches(&shape.spelling)
                || structure.ty.matches(unqualified(&shape.spelling))
        };
        let mut named = Vec::from_iter(code.cxx.members.iter());
        named.retain(|(name, _)| goes_by(name, &structure.predicate.text));
        let is_predicate =
            |member: &Member| matches!(&member.inputs[..], [only] if is_subject(only));
        let Some((name, predicate)) = named.iter().find(|(_, member)| is_predicate(member)) else {
            let is_its_own = |name: &&String| name.contains(&format!("{}::", structure.ty.text()));
            if let Some(name) = named.iter().map(|(name, _)| *name).find(is_its_own) {
                let cause = format!("`{name}` is no predicate of `{}`", structure.ty.text());
                let remedy =
                    "name a public method without parameters, or a function that takes one object";
                return Err(Problem::new(structure.predicate.place(), cause, remedy));
            }
            continue;
        };
        if takes_plain_pointer(predicate) {
            continue;
        }
        let own = code.functions.iter().position(|function| function.name() == *name);
        let reach = reach::reach_from(code, Vec::from_iter(own));
        let helpers = reach.functions.iter().map(|callee| code.functions[*callee].name()).collect();
        let is_setter = |member: &Member| {
            matches!(member.how, How::Setter { .. }) && is_subject(&member.inputs[0])
        };
        let is_open = matches!(predicate.inputs[0].form, Form::Reference)
            || code.cxx.members.values().any(is_setter);
        invariants.push(Invariant { structure, predicate, helpers, is_open });
    }
    Ok(invariants)
}

/// Adds the clauses of each invariant to a function's wrapper. A template gets none.
pub fn apply(draft: &mut WrapperDraft, invariants: &[Invariant]) {
    let (name, Some(member)) = (draft.function.name(), draft.member()) else { return };
    let (Some(forwarding), None) = (&member.forwarding, &member.unsupported) else { return };
    for invariant in invariants {
        let Invariant { structure, predicate, helpers, is_open } = invariant;
        let is_excepted =
            [name, unqualified(name)].iter().any(|own| Pattern::any(&structure.exceptions, own));
        if is_excepted || helpers.contains(&name) {
            continue;
        }
        let is_subject = |shape: &Shape| shape.spelling == predicate.inputs[0].spelling;
        if member.constructs() {
            if is_subject(&member.output) {
                invariant.assert(
                    draft,
                    ClauseKind::Postcondition,
                    &forwarding.parameters[0].name,
                    false,
                );
            }
            continue;
        }
        for (input, parameter) in member.inputs.iter().zip(&forwarding.parameters) {
            let holding = match input.form {
                Form::Handle(handle) => handle.holding,
                _ => Holding::Reference,
            };
            let is_passed = matches!(input.form, Form::Handle(_) | Form::Reference);
            if !is_passed
                || !is_subject(input)
                || !matches!(holding, Holding::Pointer | Holding::Reference)
            {
                continue;
            }
            let is_pointer = holding == Holding::Pointer;
            if *is_open {
                invariant.assert(draft, ClauseKind::Precondition, &parameter.name, is_pointer);
            }
            if !parameter.declaration.starts_with("const ") {
                invariant.assert(draft, ClauseKind::Postcondition, &parameter.name, is_pointer);
            }
        }
        if forwarding.result == predicate.inputs[0].spelling {
            let result = draft.result().name;
            invariant.assert(draft, ClauseKind::Postcondition, &result, false);
        }
    }
}

impl Invariant<'_> {
    fn assert(&self, draft: &mut WrapperDraft, kind: ClauseKind, variable: &str, is_pointer: bool) {
        let handle = self.predicate.inputs[0].handle();
        let argument = match (handle.is_some_and(|own| own.holding == Holding::Pointer), is_pointer)
        {
            (true, false) => format!("&{variable}"),
            (false, true) => format!("*{variable}"),
            _ => variable.to_owned(),
        };
        let holds = thunks::expressions::call(self.predicate, &[argument]);
        let text = if is_pointer {
            format!("!{variable} || WAS_FREED({variable}) || {holds}")
        } else {
            holds
        };
        draft.add(kind, text, &self.structure.predicate);
    }
}
