//! The expressions of C++ by which a thunk calls a member or reads one.

use evocov_model::cxx::{How, Member};

/// The expression that calls a member through its wrapper, if it has one that takes its place.
pub(super) fn checked_call(member: &Member, arguments: &[String]) -> String {
    match &member.wrapper {
        Some(wrapper) if !member.constructs() => format!("{wrapper}({})", arguments.join(", ")),
        _ => call(member, arguments),
    }
}

/// The expression that calls a member. An argument that starts with `*` is what a pointer points to.
pub fn call(member: &Member, arguments: &[String]) -> String {
    let of = |name: &str| member_of(&arguments[0], name);
    let operand = |at: usize| {
        if arguments[at].starts_with(['*', '-', '&']) {
            format!("({})", arguments[at])
        } else {
            arguments[at].clone()
        }
    };
    match (&member.how, arguments) {
        (How::Function(name), _) => format!("{name}({})", arguments.join(", ")),
        (How::Method(name) | How::Appender(name), _) => {
            of(&format!("{name}({})", arguments[1..].join(", ")))
        }
        (How::Conversion(to), _) => format!("static_cast<{to}>({})", arguments[0]),
        (How::Constructor, _) => format!("{}({})", member.output.spelling, arguments.join(", ")),
        (How::New, _) => format!("new {}({})", member.output.spelling, arguments.join(", ")),
        (How::Delete, _) => format!("delete {}", arguments[0]),
        (How::Value, _) => arguments[0].clone(),
        (How::Setter { field, .. }, _) => format!("{} = {}", of(field), arguments[1]),
        (How::Operator(sign), [_, rest @ ..]) if sign == "()" => {
            format!("{}({})", operand(0), rest.join(", "))
        }
        (How::Operator(sign), [_, index]) if sign == "[]" => format!("{}[{index}]", operand(0)),
        (How::Operator(sign), [_, _]) if sign == "++" || sign == "--" => {
            format!("{}{sign}", operand(0))
        }
        (How::Operator(sign), [left, right]) => format!("({left} {sign} {right})"),
        (How::Operator(sign), _) => format!("{sign}{}", operand(0)),
    }
}

/// An empty `member` stands for the object itself.
pub(super) fn member_of(object: &str, member: &str) -> String {
    match object.strip_prefix('*') {
        _ if member.is_empty() => object.to_owned(),
        Some(pointer) if !pointer.starts_with('*') => format!("{pointer}->{member}"),
        Some(_) => format!("({object}).{member}"),
        None => format!("{object}.{member}"),
    }
}
