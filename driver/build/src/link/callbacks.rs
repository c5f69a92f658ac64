//! How a stub calls a function that the code has given it. The arguments are what the stub was given beside
//! it, such as a context, and the numbers and the text of `fake_libc.callbacks`.

use evocov_analysis::stubs::Callee;
use evocov_model::types::{Kind, Signature, TypeId, Types};
use evocov_templates::{Context, context};

use crate::link::conduct::Declare;
use crate::link::erase::keeps_layout;
use crate::link::signals::{ActionMembers, installed_action};

/// As `struct evocov_callback` and `struct evocov_given` have room for.
const MOST_NUMBERS: usize = 4;
const MOST_POINTERS: usize = 4;
/// As Linux has it on x86, Arm and PowerPC.
const SA_SIGINFO: u32 = 4;

/// One for each parameter that takes a function which the stub can call.
pub fn callbacks(callee: &Callee, declare: &mut Declare) -> Vec<Context> {
    let parameters = callee.signature.parameters.iter().enumerate();
    let of_parameter = |(at, ty): (usize, &TypeId)| match callee.types.signature(*ty) {
        Some(own) => callback(callee, at, own, declare),
        None => handler(callee, at, declare),
    };
    parameters.filter_map(of_parameter).collect()
}

/// Whether a stub could call what it is given as a parameter of this type.
pub fn may_hold_callback(types: &Types, ty: TypeId) -> bool {
    types.signature(ty).is_some() || installed_action(types, ty).is_some()
}

/// The handler in a `struct sigaction`. It is called with the signal that it is installed for, unless
/// it wants a `siginfo_t`, which no test has.
fn handler(callee: &Callee, at: usize, declare: &mut Declare) -> Option<Context> {
    let (types, parameters) = (callee.types, &callee.signature.parameters);
    let ActionMembers { handler, flags } = installed_action(types, parameters[at])?;
    let action = types[types.pointee(parameters[at])?].plain;
    if at != 1 || !types.is_integer(parameters[0]) || !keeps_layout(types, action) {
        return None;
    }
    let action = format!("(({})evocov_2)", declare(types, action, "*"));
    Some(context! {
        number => 2,
        function => format!(
            "evocov_2 != 0 && !({action}->m{flags} & {SA_SIGINFO}) ? {action}->m{handler}.m0 : 0"
        ),
        ty => "void (*)(int)",
        arguments => ["(int)(__INTPTR_TYPE__)evocov_given->pointers[0]"],
        pointers => ["(void *)(__INTPTR_TYPE__)evocov_1"],
    })
}

/// `None` if the function takes something that neither the stub nor a test has.
fn callback(callee: &Callee, at: usize, own: &Signature, declare: &mut Declare) -> Option<Context> {
    let types = callee.types;
    let is_scalar = |ty: TypeId| {
        types.is_integer(ty) || matches!(types[ty].kind, Kind::Float | Kind::Pointer(_))
    };
    if own.variadic || !(types.is_void(own.result) || is_scalar(own.result)) {
        return None;
    }
    let (mut arguments, mut passed, mut numbers, mut follows_text) =
        (Vec::new(), Vec::new(), 0, false);
    for &ty in &own.parameters {
        let (to, was_text) = (types.pointee(ty), std::mem::take(&mut follows_text));
        // A context usually follows its function, and a handle comes first.
        let count = callee.signature.parameters.len();
        let given = (at + 1..count).chain(0..at).find(|other| {
            let other_to = types.pointee(callee.signature.parameters[*other]);
            !passed.contains(other)
                && to.zip(other_to).is_some_and(|(a, b)| types.same(a, b) && !types.is_byte(a))
        });
        let value = match (to, given) {
            (Some(_), Some(given)) if passed.len() < MOST_POINTERS => {
                passed.push(given);
                format!("evocov_given->pointers[{}]", passed.len() - 1)
            }
            (Some(to), _) if types.is_read_only(to) && (types.is_byte(to) || types.is_void(to)) => {
                follows_text = true;
                "evocov_contents_of(evocov_script)".to_owned()
            }
            (None, _) if was_text && matches!(types[ty].kind, Kind::Int { .. }) => {
                "evocov_length_of(evocov_script)".to_owned()
            }
            (None, _) if is_scalar(ty) && numbers < MOST_NUMBERS => {
                numbers += 1;
                format!("evocov_script->numbers[{}]", numbers - 1)
            }
            _ => return None,
        };
        arguments.push(format!("({}){value}", declare(types, ty, "").trim()));
    }
    let list =
        Vec::from_iter(own.parameters.iter().map(|ty| declare(types, *ty, "").trim().to_owned()));
    let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
    Some(context! {
        number => at + 1,
        function => format!("evocov_{}", at + 1),
        ty => declare(types, own.result, &format!("(*)({list})")),
        arguments,
        pointers => Vec::from_iter(passed.into_iter().map(|at| format!("evocov_{}", at + 1))),
    })
}
