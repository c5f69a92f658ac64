//! A reference function as the oracle. It is called first, with copies of what it may write to.

use evocov_model::contract::ClauseKind;
use evocov_model::hints;
use evocov_model::rules::{InputKind, Number, Rules};
use evocov_model::specs::Words;
use evocov_model::types::{Kind, TypeId, Types};
use evocov_model::{Problem, Result, suggest};

use super::wrapper::Draft;

pub fn apply(draft: &mut Draft, reference: &Words, rules: &Rules) -> Result<()> {
    let (code, name, parameters) = (draft.code, &reference.text, draft.parameters());
    let types = &code.types;
    if code.declaration(name).is_none() {
        let known = code
            .functions
            .iter()
            .map(|it| it.name())
            .chain(code.declared.keys().map(String::as_str));
        let remedy = suggest::remedy(name, known, "define it in a side file");
        return Err(Problem::new(
            reference.place(),
            format!("the unit of `{}` has no function `{name}`", draft.function.name()),
            remedy,
        ));
    }
    if name == draft.function.name() {
        return Err(Problem::new(
            reference.place(),
            format!("`{name}` is its own reference"),
            "name another function, or narrow the table's name",
        ));
    }
    let restorations = keep_variables(draft, reference);
    let (mut arguments, mut checks) = (Vec::new(), Vec::new());
    for (at, (own, ty)) in parameters.iter().enumerate() {
        let Some(to) = types
            .pointee(*ty)
            .filter(|to| !types.is_read_only(*to) && types.signature(*to).is_none())
        else {
            arguments.push(own.clone());
            continue;
        };
        let is_bytes = types.is_byte(to) || types.is_void(to);
        let count = count(draft, at, rules).or((!is_bytes).then(|| "1".to_owned()));
        let Some(count) =
            count.filter(|_| types.is_void(to) || (types[to].size > 0 && !has_pointers(types, to)))
        else {
            let remedy = match is_bytes {
                true => "give its `length` in [inputs.parameters]",
                false => "compare in `ensures` instead, with a function of a side file",
            };
            return Err(Problem::new(
                reference.place(),
                format!("`{name}` cannot be given a copy of its own of `{own}`"),
                remedy,
            ));
        };
        let elements = if types.is_void(to) { format!("(char *){own}") } else { own.clone() };
        let copy = draft.keep(
            &format!("{name}_{own}"),
            Some(*ty),
            own,
            &format!("COPY_OF({elements}, {count})"),
            reference,
        );
        checks.push(match count.as_str() {
            "1" if !is_bytes => format!(
                "!{own} || ({})",
                same(types, to, &format!("(*{own})"), &format!("(*{copy})"))
            ),
            _ => format!("SAME_ELEMENTS({elements}, {copy}, {count})"),
        });
        arguments.push(copy);
    }
    let ((result, returned), call) = (draft.result(), format!("{name}({})", arguments.join(", ")));
    if types.is_void(returned) {
        draft.run_before(call + ";", reference);
    } else {
        let expected = draft.keep(&format!("{name}_result"), Some(returned), "", &call, reference);
        checks.insert(0, same(types, returned, result, &expected));
    }
    restorations.into_iter().for_each(|it| draft.run_before(it, reference));
    if checks.is_empty() {
        let cause = format!(
            "`{}` has no result and no parameter to write to, so `{name}` has nothing to agree with",
            draft.function.name()
        );
        return Err(Problem::new(
            reference.place(),
            cause,
            "compare its variables in `ensures` instead",
        ));
    }
    checks.into_iter().for_each(|it| draft.add(ClauseKind::Postcondition, it, reference));
    Ok(())
}

/// Copies the variables that both functions use, and gives the statements that put them back.
fn keep_variables(draft: &mut Draft, reference: &Words) -> Vec<String> {
    let (code, reaches) = (draft.code, hints::reaches(draft.code));
    let used = |name: &str| {
        code.functions.iter().position(|it| it.name() == name).map(|it| &reaches[it].globals)
    };
    let shared = used(&reference.text)
        .zip(used(draft.function.name()))
        .into_iter()
        .flat_map(|it| it.0.intersection(it.1));
    let may_change = |name: &&String| {
        code.globals.get(*name).is_some_and(|it| {
            it.is_visible
                && !it.is_system
                && !code.types.is_read_only(it.ty)
                && code.types[it.ty].size > 0
        })
    };
    let keep = |name: &String| {
        let copy = draft.keep(
            &format!("old_{name}"),
            None,
            &format!("&{name}"),
            &format!("COPY_OF(&{name}, 1)"),
            reference,
        );
        format!("RESTORE({name}, {copy});")
    };
    shared.filter(may_change).map(keep).collect()
}

/// Of the elements that a parameter points to, if the settings, the declaration or the code say.
fn count(draft: &Draft, at: usize, rules: &Rules) -> Option<String> {
    let (function, parameter) = (draft.function, &draft.function.declaration.parameters[at]);
    let name = format!("{}.{}", function.name(), parameter.name);
    let mut own = rules
        .inputs
        .iter()
        .filter(|it| it.kind == InputKind::Parameter && it.pattern.matches(&name));
    let stated = own.find_map(|it| match it.demands.length.as_ref()? {
        Number::Name(name) => Some(name.clone()),
        Number::Int(count) => Some(count.to_string()),
        Number::Float(_) => None,
    });
    let paired = || {
        hints::length_pairs(draft.code, function)
            .into_iter()
            .find(|it| it.0 == at)
            .map(|it| draft.parameters().swap_remove(it.1).0)
    };
    stated.or(parameter.array_len.map(|it| it.to_string())).or_else(paired)
}

fn has_pointers(types: &Types, ty: TypeId) -> bool {
    match &types[ty].kind {
        Kind::Pointer(to) => !types.is_read_only(*to) && types.signature(*to).is_none(),
        Kind::Array { element, .. } => has_pointers(types, *element),
        Kind::Record(id) => types.record(*id).fields.iter().any(|it| has_pointers(types, it.ty)),
        _ => false,
    }
}

/// That two values agree, padding and addresses aside.
fn same(types: &Types, ty: TypeId, own: &str, other: &str) -> String {
    match &types[ty].kind {
        Kind::Float => format!("SAME_REAL({own}, {other})"),
        Kind::Pointer(to) if types.is_plain_char(*to) => format!("SAME_TEXT({own}, {other})"),
        Kind::Pointer(_) => format!("!{own} == !{other}"),
        Kind::Array { len, .. } => format!("SAME_ELEMENTS({own}, {other}, {})", len.unwrap_or(0)),
        Kind::Record(id) => {
            let (record, mut parts) = (types.record(*id), Vec::new());
            for field in record.fields.iter().take(if record.is_union { 1 } else { usize::MAX }) {
                match &field.name {
                    Some(name) => parts.push(same(
                        types,
                        field.ty,
                        &format!("{own}.{name}"),
                        &format!("{other}.{name}"),
                    )),
                    None => parts.extend(
                        field.bit_width.is_none().then(|| same(types, field.ty, own, other)),
                    ),
                }
            }
            if parts.is_empty() { "1".to_owned() } else { parts.join(" && ") }
        }
        _ => format!("{own} == {other}"),
    }
}
