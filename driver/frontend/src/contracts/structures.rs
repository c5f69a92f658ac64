//! Representation invariants: the contract that a predicate, such as `tree_is_valid`, gives each
//! function that takes or returns its type.

use evocov_analysis::{interface, names};
use evocov_model::callable::has_fixed_parameters;
use evocov_model::code::{Code, Function};
use evocov_model::contract::{ClauseKind, StructureParameter, is_node};
use evocov_model::cxx::{Form, Member};
use evocov_model::reach;
use evocov_model::rules::{Pattern, Rules};
use evocov_model::specs::Structure;
use evocov_model::syntax::{Expr, ExprKind, UnaryOp, Variable};
use evocov_model::types::{Signature, TypeId, Types};
use evocov_model::{Problem, Result};

use super::wrapper::WrapperDraft;

pub struct StructurePredicate<'a> {
    /// Its index among the settings' structures.
    number: usize,
    structure: &'a Structure,
    /// The type of its parameter.
    pointer: TypeId,
    /// The struct that this points to.
    ty: TypeId,
    /// The functions that it calls, itself included, which therefore cannot assert it.
    helpers: Vec<String>,
}

/// The predicates that the unit declares.
pub fn predicates<'a>(code: &Code, rules: &'a Rules) -> Result<Vec<StructurePredicate<'a>>> {
    let mut predicates = Vec::new();
    for (number, structure) in rules.specs.structures.iter().enumerate() {
        let name = &structure.predicate.text;
        let Some(declaration) = code.declaration(name) else { continue };
        if code.member(name).is_some_and(|member| !takes_plain_pointer(member)) {
            continue;
        }
        let signature = code.signature(declaration);
        let Some(ty) = checked_type(&code.types, signature, &structure.ty) else {
            return Err(Problem::new(
                structure.predicate.place(),
                format!("`{name}` is no predicate of `{}`", structure.ty.text()),
                "it must take one pointer to that struct, and return an integer or a bool",
            ));
        };
        // An opaque struct can only be made through its interface.
        if code.types[ty].size == 0 {
            continue;
        }
        let mut helpers = Vec::new();
        if let Some(own) = code.functions.iter().position(|function| function.name() == name) {
            let reach = reach::reaches(code).swap_remove(own);
            helpers.extend(
                reach.functions.iter().map(|callee| code.functions[*callee].name().to_owned()),
            );
        }
        predicates.push(StructurePredicate {
            number,
            structure,
            pointer: signature.parameters[0],
            ty,
            helpers,
        });
    }
    Ok(predicates)
}

/// In C++, any other predicate is an invariant.
pub fn takes_plain_pointer(predicate: &Member) -> bool {
    matches!(&predicate.inputs[..], [only] if matches!(only.form, Form::Plain))
}

/// The struct that a function of this signature checks, if it is a predicate of a type that is
/// `wanted`.
fn checked_type(types: &Types, signature: &Signature, wanted: &Pattern) -> Option<TypeId> {
    let [pointer] = signature.parameters[..] else { return None };
    let ty = types.pointee(pointer)?;
    let aliases = (0..types.types.len() as u32).map(TypeId).filter(|other| types.same(*other, ty));
    let is_wanted = aliases.flat_map(|alias| types.names(alias)).any(|name| wanted.matches(&name));
    (is_wanted && types.as_record(ty).is_some() && types.is_integer(signature.result)).then_some(ty)
}

/// Adds the clauses of each predicate to a function's wrapper, and returns the parameters that
/// take a valid structure.
pub fn apply(
    draft: &mut WrapperDraft,
    predicates: &[StructurePredicate],
) -> Vec<StructureParameter> {
    let mut parameters = Vec::new();
    for predicate in predicates {
        if !Pattern::any(&predicate.structure.exceptions, draft.function.name())
            && has_fixed_parameters(draft.code, &draft.function.declaration)
            && draft.is_as_in_c()
        {
            parameters.extend(predicate.apply(draft));
        }
    }
    parameters
}

impl StructurePredicate<'_> {
    fn apply(&self, draft: &mut WrapperDraft) -> Vec<StructureParameter> {
        let WrapperDraft { code, function, .. } = *draft;
        let types = &code.types;
        let parameters = draft.parameters();
        let result = draft.result();
        let returned = self.pointee(types, result.ty);
        let is_node = is_node(types, self.ty);
        let mut taken = Vec::new();
        // Whether the function may change the structure, once a parameter has passed one.
        let mut may_change = None;
        for (at, parameter) in parameters.iter().enumerate() {
            // A parameter may be a `struct node **`, through which the function sets the root.
            let indirect = types.pointee(parameter.ty).and_then(|inner| self.pointee(types, inner));
            let Some(given) = self.pointee(types, parameter.ty).or(indirect) else { continue };
            let is_indirect = indirect.is_some();
            let is_mutable = !types[given].is_const;
            // A further pointer to a node leads into the first structure, or to a new node.
            if may_change.replace(is_mutable).is_some() && is_node {
                continue;
            }
            let name = &parameter.name;
            let (absent, valid) = if is_indirect {
                (format!("!{name} || !*{name}"), self.call(types, &format!("*{name}"), given))
            } else {
                (format!("!{name}"), self.call(types, name, given))
            };
            if !initialises(code, function, at, is_indirect) {
                taken.push(StructureParameter {
                    parameter: at,
                    structure: self.number,
                    is_indirect,
                });
                self.assert(draft, ClauseKind::Precondition, format!("{absent} || {valid}"));
            }
            let is_destroyed =
                is_mutable && parameters.len() == 1 && names::is_destructor(function.name());
            let has_new_root = is_mutable && !is_indirect && is_node && returned.is_some();
            if !is_destroyed && !has_new_root {
                let may_free = is_mutable && !is_indirect && code.used.contains("free");
                let freed = if may_free { format!(" || WAS_FREED({name})") } else { String::new() };
                self.assert(
                    draft,
                    ClauseKind::Postcondition,
                    format!("{absent}{freed} || {valid}"),
                );
            }
        }
        // A node that a function finds in a structure which it may not change is only a part of it.
        let returns_part = is_node && may_change == Some(false);
        if let Some(returned) = returned
            && !returns_part
        {
            let valid = self.call(types, &result.name, returned);
            self.assert(draft, ClauseKind::Postcondition, format!("!{} || {valid}", result.name));
        }
        taken
    }

    /// The predicate's struct with its qualifiers, if `pointer` points to one.
    fn pointee(&self, types: &Types, pointer: TypeId) -> Option<TypeId> {
        types.pointee(pointer).filter(|to| types.same(*to, self.ty))
    }

    /// A call of the predicate on `object`, which points to a `given`.
    fn call(&self, types: &Types, object: &str, given: TypeId) -> String {
        let name = &self.structure.predicate.text;
        let drops_const = types[given].is_const && !types[self.ty].is_const;
        match types.spell(self.pointer) {
            Some(pointer) if drops_const => format!("{name}(({pointer}){object})"),
            _ => format!("{name}({object})"),
        }
    }

    /// A static function may work on a structure that is halfway through a change. It gets valid
    /// ones as inputs, but has no contract.
    fn assert(&self, draft: &mut WrapperDraft, kind: ClauseKind, text: String) {
        let function = draft.function;
        if !function.declaration.is_static
            && !self.helpers.iter().any(|name| name == function.name())
        {
            draft.add(kind, text, &self.structure.predicate);
        }
    }
}

/// Whether the function makes the structure of a parameter, and so does not rely on what was there.
fn initialises(code: &Code, function: &Function, parameter: usize, is_indirect: bool) -> bool {
    let is_parameter = |expr: &Expr| matches!(expr.bare().kind, ExprKind::Variable(Variable::Parameter(at)) if at as usize == parameter);
    let all = function.body.expressions();
    // Once the parameter has been assigned to, what is written through it is another node.
    if all
        .iter()
        .any(|expr| matches!(&expr.kind, ExprKind::Assign(_, place, _) if is_parameter(place)))
    {
        return false;
    }
    if !is_indirect {
        return interface::initialises(code, function, parameter);
    }
    // The first use of `*parameter` must assign to it a value that does not read it.
    let is_root = |expr: &Expr| matches!(&expr.kind, ExprKind::Unary(UnaryOp::Dereference, pointer) if is_parameter(pointer));
    for expr in &all {
        if let ExprKind::Assign(None, place, value) = &expr.kind
            && is_root(place)
        {
            let within_value = value.span.start..value.span.end;
            return !all
                .iter()
                .any(|read| is_root(read) && within_value.contains(&read.span.start));
        }
        if is_root(expr) {
            return false;
        }
    }
    false
}
