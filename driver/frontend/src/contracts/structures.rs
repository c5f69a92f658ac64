//! The contract that a predicate gives the functions that take its type.

use evocov_model::code::{Code, Function};
use evocov_model::contract::{ClauseKind, StructureParameter, is_node};
use evocov_model::hints::{self, Reach};
use evocov_model::rules::{Pattern, Rules};
use evocov_model::specs::Structure;
use evocov_model::syntax::{Expr, ExprKind, UnaryOp, Variable};
use evocov_model::types::TypeId;
use evocov_model::{Problem, Result};

use super::wrapper::Draft;

/// A function that has one of these in its name, and takes nothing else, may leave the structure in ruins.
const ENDINGS: [&str; 8] =
    ["destroy", "free", "deinit", "release", "close", "fini", "cleanup", "dispose"];

pub struct Predicate<'a> {
    number: usize,
    structure: &'a Structure,
    /// Its parameter's type, and what that points to.
    pointer: TypeId,
    ty: TypeId,
    /// The functions that it is made of, which could not rely on it.
    parts: Vec<String>,
}

/// Those that the unit sees.
pub fn predicates<'a>(code: &Code, rules: &'a Rules) -> Result<Vec<Predicate<'a>>> {
    let (types, mut all) = (&code.types, Vec::new());
    for (number, structure) in rules.specs.structures.iter().enumerate() {
        let name = &structure.predicate.text;
        let Some(signature) = code.declaration(name).map(|it| code.signature(it)) else { continue };
        let pointer = Some(&signature.parameters)
            .filter(|it| it.len() == 1 && types.is_integer(signature.result))
            .map(|it| it[0]);
        let is_named = |ty: &TypeId| {
            let all = (0..types.types.len() as u32).map(TypeId);
            all.filter(|it| types.same(*it, *ty))
                .flat_map(|it| types.names(it))
                .any(|it| structure.ty.matches(&it))
        };
        let ty = pointer
            .and_then(|it| types.pointee(it))
            .filter(|it| types.as_record(*it).is_some() && is_named(it));
        let Some((pointer, ty)) = pointer.zip(ty) else {
            let cause = format!("`{name}` is no predicate of `{}`", structure.ty.text());
            return Err(Problem::new(
                structure.predicate.place(),
                cause,
                "it must take one pointer to that struct, and return an integer or a bool",
            ));
        };
        let own = code.functions.iter().position(|it| it.name() == name);
        let reach = own.map_or(Reach::default(), |it| hints::reaches(code).swap_remove(it));
        let parts =
            reach.functions.iter().map(|it| code.functions[*it].name().to_owned()).collect();
        // An opaque one can only be made by its API.
        all.extend((types[ty].size > 0).then_some(Predicate {
            number,
            structure,
            pointer,
            ty,
            parts,
        }));
    }
    Ok(all)
}

/// Whether the function makes the structure of a parameter, and so does not rely on what was there.
fn sets_up(code: &Code, function: &Function, parameter: usize, is_indirect: bool) -> bool {
    let is_it = |expr: &Expr| matches!(expr.bare().kind, ExprKind::Variable(Variable::Parameter(it)) if it as usize == parameter);
    let is_target =
        |expr: &Expr| matches!(&expr.kind, ExprKind::Unary(UnaryOp::Dereference, it) if is_it(it));
    let all = function.body.expressions();
    // Once the parameter has been assigned to, what is written through it is another node.
    if all.iter().any(|it| matches!(&it.kind, ExprKind::Assign(_, place, _) if is_it(place))) {
        return false;
    }
    if !is_indirect {
        return hints::initialises(code, function, parameter);
    }
    let first_use = all.iter().find_map(|it| match &it.kind {
        ExprKind::Assign(None, place, value) if is_target(place) => Some(!all.iter().any(|it| {
            is_target(it) && (value.span.start..value.span.end).contains(&it.span.start)
        })),
        _ => is_target(it).then_some(false),
    });
    first_use.unwrap_or(false)
}

/// Gives the parameters that take structures. A static function may work on one that is
/// halfway through a change, so it gets them as inputs but has no contract.
pub fn apply(draft: &mut Draft, predicates: &[Predicate]) -> Vec<StructureParameter> {
    let (code, function, mut taken) = (draft.code, draft.function, Vec::new());
    let (types, name, parameters) = (&code.types, function.name(), draft.parameters());
    for Predicate { number, structure, pointer, ty, parts } in predicates {
        if Pattern::any(&structure.exceptions, name)
            || !evocov_model::callable::has_fixed_parameters(code, &function.declaration)
        {
            continue;
        }
        let is_bound = !function.declaration.is_static && !parts.iter().any(|it| it == name);
        let leads_there = |it: TypeId| types.pointee(it).filter(|to| types.same(*to, *ty));
        let valid = |object: &str, given: TypeId| {
            let cast =
                types.spell(*pointer).filter(|_| types[given].is_const && !types[*ty].is_const);
            format!(
                "{}({}{object})",
                structure.predicate.text,
                cast.map(|it| format!("({it})")).unwrap_or_default()
            )
        };
        let (result, returned) = draft.result();
        let made = leads_there(returned);
        let (mut clauses, mut may_have_changed) = (Vec::new(), None);
        for (at, (own, own_ty)) in parameters.iter().enumerate() {
            let inner = types.pointee(*own_ty).and_then(leads_there);
            let Some(given) = leads_there(*own_ty).or(inner) else { continue };
            // A further pointer to a node is to one of the structure's, or to a new one.
            if may_have_changed.replace(!types[given].is_const).is_some() && is_node(types, *ty) {
                continue;
            }
            let (absent, object) = if inner.is_some() {
                (format!("!{own} || !*{own}"), format!("*{own}"))
            } else {
                (format!("!{own}"), own.clone())
            };
            if !sets_up(code, function, at, inner.is_some()) {
                taken.push(StructureParameter {
                    parameter: at,
                    structure: *number,
                    is_indirect: inner.is_some(),
                });
                clauses.push((
                    ClauseKind::Precondition,
                    format!("{absent} || {}", valid(&object, given)),
                ));
            }
            let is_ended = parameters.len() == 1
                && ENDINGS.iter().any(|it| name.to_lowercase().contains(it))
                && !types[given].is_const;
            let has_new_root =
                made.is_some() && inner.is_none() && is_node(types, *ty) && !types[given].is_const;
            if !is_ended && !has_new_root {
                let may_free =
                    inner.is_none() && !types[given].is_const && code.used.contains("free");
                let freed = if may_free { format!(" || WAS_FREED({own})") } else { String::new() };
                clauses.push((
                    ClauseKind::Postcondition,
                    format!("{absent}{freed} || {}", valid(&object, given)),
                ));
            }
        }
        // What a function finds in a structure that it may not change is only a part of it.
        if let Some(made) = made.filter(|_| may_have_changed != Some(false) || !is_node(types, *ty))
        {
            clauses
                .push((ClauseKind::Postcondition, format!("!{result} || {}", valid(result, made))));
        }
        clauses
            .into_iter()
            .filter(|_| is_bound)
            .for_each(|(kind, text)| draft.add(kind, text, &structure.predicate));
    }
    taken
}
