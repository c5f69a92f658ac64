//! A function as a test calls it.

use crate::case::Call;
use crate::code::{Code, Declaration, Parameter};
use crate::cxx::Member;
use crate::identifiers::is_identifier_char;
use crate::syntax::ExprKind;
use crate::types::{Kind, TypeId, Types};

/// The most arguments that a test passes for `...`, and the most types that they can have.
pub const VARIADIC_ARGUMENTS: usize = 8;
const VARIADIC_TYPES: usize = 16;

pub struct Callable {
    pub declaration: Declaration,
    pub result: TypeId,
    /// The declared parameters but for a `va_list`. Then, if the function takes more, a row for
    /// each further position with a parameter of each type: a call uses at most one of a row.
    pub parameters: Vec<(Parameter, TypeId)>,
    pub declared_count: usize,
    /// Where the declaration has a `va_list`, which a wrapper makes of the further arguments.
    pub va_list: Option<usize>,
    /// The wrapper that asserts its contract.
    pub wrapper: Option<String>,
    /// It is no part of the code under test.
    pub is_spec: bool,
    /// How its thunk calls it, if it has one.
    pub member: Option<Member>,
    /// How many calls deep the objects of classes are made that it needs.
    pub depth: u32,
    /// Why no test can call it.
    pub unsupported: Option<String>,
}

/// The types that the unit takes from argument lists.
pub fn variadic_types(code: &Code) -> Vec<TypeId> {
    let mut found: Vec<TypeId> = Vec::new();
    for expr in code.functions.iter().flat_map(|function| function.body.expressions()) {
        let (types, ty) = (&code.types, code.types[expr.ty].plain);
        if matches!(expr.kind, ExprKind::VaArg(_))
            && types.spell(ty).is_some()
            && found.iter().all(|other| type_tag(types, *other) != type_tag(types, ty))
        {
            found.push(ty);
        }
    }
    found.truncate(VARIADIC_TYPES);
    found
}

/// Tells the worker, in any unit, which type a `va_arg` takes.
pub fn type_tag(types: &Types, ty: TypeId) -> u32 {
    let spelling = types.spell(types[ty].plain).unwrap_or_default();
    spelling
        .bytes()
        .fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// A `va_list` parameter, or a pointer to a `va_list`.
pub fn is_va_list(types: &Types, ty: TypeId) -> bool {
    let to = types.pointee(ty).map(|to| match types[to].kind {
        Kind::Array { element: list, .. } | Kind::Pointer(list) => list,
        _ => to,
    });
    to.and_then(|to| types.as_record(to)).is_some_and(|record| record.is_va_list)
}

/// Whether it takes neither `...` nor a `va_list`.
pub fn has_fixed_parameters(code: &Code, declaration: &Declaration) -> bool {
    let signature = code.signature(declaration);
    !signature.variadic && !signature.parameters.iter().any(|ty| is_va_list(&code.types, *ty))
}

/// Stands for an argument of one type at one position of a `...`, as `va2_char_ptr` does.
fn further_parameter(types: &Types, position: usize, ty: TypeId) -> Parameter {
    let spelling = types.spell(ty).unwrap_or_default().replace('*', " ptr");
    let words: Vec<_> =
        spelling.split(|c| !is_identifier_char(c)).filter(|word| !word.is_empty()).collect();
    Parameter {
        identifier: String::new(),
        name: format!("va{position}_{}", words.join("_")),
        array_len: None,
        static_bound: None,
    }
}

impl Callable {
    /// `taken` are the unit's `variadic_types`.
    pub fn new(code: &Code, declaration: &Declaration, taken: &[TypeId]) -> Self {
        let (types, signature) = (&code.types, code.signature(declaration));
        let mut parameters: Vec<_> = declaration
            .parameters
            .iter()
            .cloned()
            .zip(signature.parameters.iter().copied())
            .collect();
        let va_list = parameters.iter().position(|(_, ty)| is_va_list(types, *ty));
        if let Some(at) = va_list {
            parameters.remove(at);
        }
        let declared_count = parameters.len();
        if signature.variadic || va_list.is_some() {
            for position in 1..=VARIADIC_ARGUMENTS {
                parameters
                    .extend(taken.iter().map(|ty| (further_parameter(types, position, *ty), *ty)));
            }
        }
        let obstacle = |ty: TypeId| match types[ty].kind {
            Kind::Void => None,
            _ if is_va_list(types, ty) => Some("is a second va_list"),
            _ if types[ty].size == 0 => Some("has an incomplete type"),
            _ => types.spell(ty).is_none().then_some("has a type that a test cannot name"),
        };
        let member = code.member(&declaration.name);
        let mut parts = parameters
            .iter()
            .map(|(parameter, ty)| (format!("parameter `{}`", parameter.name), *ty));
        let unsupported = parts
            .find_map(|(part, ty)| Some(format!("{part} {}", obstacle(ty)?)))
            .or_else(|| Some(format!("its result {}", obstacle(signature.result)?)));
        Self {
            declaration: declaration.clone(),
            result: signature.result,
            parameters,
            declared_count,
            va_list,
            wrapper: None,
            is_spec: false,
            depth: 0,
            unsupported: member.and_then(|member| member.unsupported.clone()).or(unsupported),
            member: member.cloned(),
        }
    }

    pub fn declared(&self) -> &[(Parameter, TypeId)] {
        &self.parameters[..self.declared_count]
    }

    /// How many parameters each further position has.
    pub fn row_len(&self) -> usize {
        (self.parameters.len() - self.declared_count) / VARIADIC_ARGUMENTS
    }

    /// For each argument of a call, the number of its parameter. Declared ones go by position.
    pub fn bind(&self, call: &Call) -> Option<Vec<usize>> {
        let further = call.arguments.get(self.declared_count..)?.iter().enumerate().map(
            |(position, (name, _))| {
                let first = self.declared_count + position * self.row_len();
                (first..first + self.row_len()).find(|at| {
                    self.parameters.get(*at).is_some_and(|(parameter, _)| parameter.name == *name)
                })
            },
        );
        (0..self.declared_count).map(Some).chain(further).collect()
    }

    /// The C name to call: the function's own, or its wrapper's.
    pub fn called_name(&self) -> String {
        let name = self.wrapper.as_ref().unwrap_or(&self.declaration.name);
        if self.va_list.is_some() { format!("{name}_with_arguments") } else { name.clone() }
    }
}
