//! Differential testing against a reference function, which serves as the oracle. The wrapper calls
//! the reference first, with copies of whatever it may write to, and compares the two
//! afterwards.

use evocov_analysis::parameters::length_pairs;
use evocov_model::contract::ClauseKind;
use evocov_model::reach;
use evocov_model::rules::{InputKind, Number, Rules};
use evocov_model::specs::Words;
use evocov_model::types::{Kind, TypeId, Types};
use evocov_model::{Problem, Result, suggest};

use super::wrapper::{SavedType, WrapperDraft, WrapperVariable};

pub fn apply(draft: &mut WrapperDraft, reference: &Words, rules: &Rules) -> Result<()> {
    if !draft.is_as_in_c() {
        let cause = format!("`{}` takes or gives more than plain data", draft.function.name());
        return Err(Problem::new(reference.place(), cause, "compare its results in `ensures`"));
    }
    check_name(draft, reference)?;
    let types = &draft.code.types;
    let name = &reference.text;
    let restorations = save_globals(draft, reference);
    let mut arguments = Vec::new();
    let mut checks = Vec::new();
    let mut buffers = Vec::new();
    for (at, parameter) in draft.parameters().into_iter().enumerate() {
        match writable_pointee(types, parameter.ty) {
            Some(to) => {
                let count = element_count(draft, at, rules);
                let copy = copy_argument(draft, &parameter, to, count, reference)?;
                arguments.push(copy.name);
                checks.push(copy.check);
                buffers.extend(copy.bytes);
            }
            None => arguments.push(parameter.name),
        }
    }
    let call = format!("{name}({})", arguments.join(", "));
    let result = draft.result();
    if types.is_void(result.ty) {
        draft.run_before(call + ";", reference);
    } else {
        let ty = SavedType::Known { ty: result.ty, like: "" };
        let expected = draft.save(&format!("{name}_result"), ty, &call, reference);
        // A text in a copy ends with that copy, while the original may go on or have no end at all.
        let mut ways_to_agree = Vec::new();
        if types.pointee(result.ty).is_some_and(|to| types.is_plain_char(to)) {
            for CopiedBytes { original, copy, count } in &buffers {
                let own = &result.name;
                ways_to_agree
                    .push(format!("SAME_PLACE({own}, {original}, {expected}, {copy}, {count})"));
            }
        }
        ways_to_agree.push(same(types, result.ty, &result.name, &expected));
        checks.insert(0, ways_to_agree.join(" || "));
    }
    for statement in restorations {
        draft.run_before(statement, reference);
    }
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
    for check in checks {
        draft.add(ClauseKind::Postcondition, check, reference);
    }
    Ok(())
}

/// The reference must be another function of the unit.
fn check_name(draft: &WrapperDraft, reference: &Words) -> Result<()> {
    let code = draft.code;
    let name = &reference.text;
    if code.declaration(name).is_none() {
        let defined = code.functions.iter().map(|function| function.name());
        let known = defined.chain(code.declared.keys().map(String::as_str));
        let cause = format!("the unit of `{}` has no function `{name}`", draft.function.name());
        let remedy = suggest::remedy(name, known, "define it in a side file");
        return Err(Problem::new(reference.place(), cause, remedy));
    }
    if name == draft.function.name() {
        let cause = format!("`{name}` is its own reference");
        return Err(Problem::new(
            reference.place(),
            cause,
            "name another function, or narrow the table's name",
        ));
    }
    Ok(())
}

/// What a pointer of this type leads to, if that is data which may be changed through it.
fn writable_pointee(types: &Types, ty: TypeId) -> Option<TypeId> {
    types.pointee(ty).filter(|to| !types.is_read_only(*to) && types.signature(*to).is_none())
}

/// The reference's own copy of what a parameter points to.
struct CopiedArgument {
    name: String,
    /// The condition that the copy and the original agree after both calls.
    check: String,
    /// For a buffer of bytes, into which a result may point.
    bytes: Option<CopiedBytes>,
}

/// Expressions for a buffer, its copy and their length.
struct CopiedBytes {
    original: String,
    copy: String,
    count: String,
}

/// Copies the `count` elements of type `to` that `parameter` points to.
fn copy_argument(
    draft: &mut WrapperDraft,
    parameter: &WrapperVariable,
    to: TypeId,
    count: Option<String>,
    reference: &Words,
) -> Result<CopiedArgument> {
    let types = &draft.code.types;
    let original = &parameter.name;
    let is_bytes = types.is_byte(to) || types.is_void(to);
    let is_flat = types.is_void(to) || (types[to].size > 0 && !has_pointers(types, to));
    if !is_flat || (is_bytes && count.is_none()) {
        let cause =
            format!("`{}` cannot be given a copy of its own of `{original}`", reference.text);
        let remedy = if is_bytes {
            "give its `length` in [inputs.parameters]"
        } else {
            "compare in `ensures` instead, with a function of a side file"
        };
        return Err(Problem::new(reference.place(), cause, remedy));
    }
    let count = count.as_deref().unwrap_or("1");
    let elements = if types.is_void(to) { format!("(char *){original}") } else { original.clone() };
    let name = draft.save(
        &format!("{}_{original}", reference.text),
        SavedType::Known { ty: parameter.ty, like: original },
        &format!("COPY_OF({elements}, {count})"),
        reference,
    );
    let check = if count == "1" && !is_bytes {
        let agree = same(types, to, &format!("(*{original})"), &format!("(*{name})"));
        format!("!{original} || ({agree})")
    } else {
        format!("SAME_ELEMENTS({elements}, {name}, {count})")
    };
    let bytes = CopiedBytes { original: elements, copy: name.clone(), count: count.to_owned() };
    Ok(CopiedArgument { name, check, bytes: is_bytes.then_some(bytes) })
}

/// Copies the globals that both functions use, and returns the statements that put them back.
fn save_globals(draft: &mut WrapperDraft, reference: &Words) -> Vec<String> {
    let code = draft.code;
    let reaches = reach::reaches(code);
    let globals_of = |name: &str| {
        let number = code.functions.iter().position(|function| function.name() == name)?;
        Some(&reaches[number].globals)
    };
    let (Some(theirs), Some(ours)) =
        (globals_of(&reference.text), globals_of(draft.function.name()))
    else {
        return Vec::new();
    };
    let mut restorations = Vec::new();
    for name in theirs.intersection(ours) {
        let Some(global) = code.globals.get(name) else { continue };
        let may_change = !code.types.is_read_only(global.ty) && code.types[global.ty].size > 0;
        if may_change && global.is_visible && !global.is_system {
            let ty = SavedType::Like(&format!("&{name}"));
            let copy =
                draft.save(&format!("old_{name}"), ty, &format!("COPY_OF(&{name}, 1)"), reference);
            restorations.push(format!("RESTORE({name}, {copy});"));
        }
    }
    restorations
}

/// An expression for the number of elements that a parameter points to, if the settings, the
/// declaration or the code tell it.
fn element_count(draft: &WrapperDraft, at: usize, rules: &Rules) -> Option<String> {
    let parameter = &draft.function.declaration.parameters[at];
    let name = format!("{}.{}", draft.function.name(), parameter.name);
    for rule in &rules.inputs {
        if rule.kind == InputKind::Parameter && rule.pattern.matches(&name) {
            match &rule.demands.length {
                Some(Number::Name(length)) => return Some(length.clone()),
                Some(Number::Int(length)) => return Some(length.to_string()),
                Some(Number::Float(_)) | None => {}
            }
        }
    }
    if let Some(length) = parameter.array_len {
        return Some(length.to_string());
    }
    let pairs = length_pairs(draft.code, draft.function);
    let pair = pairs.iter().find(|pair| pair.pointer == at)?;
    Some(draft.parameters().swap_remove(pair.length).name)
}

/// Whether a copy of a value would still share writable data with the original.
fn has_pointers(types: &Types, ty: TypeId) -> bool {
    match &types[ty].kind {
        Kind::Pointer(_) => writable_pointee(types, ty).is_some(),
        Kind::Array { element, .. } => has_pointers(types, *element),
        Kind::Record(id) => {
            types.record(*id).fields.iter().any(|field| has_pointers(types, field.ty))
        }
        _ => false,
    }
}

/// The condition that two values agree, apart from their padding and their addresses.
fn same(types: &Types, ty: TypeId, own: &str, other: &str) -> String {
    match &types[ty].kind {
        Kind::Float => format!("SAME_REAL({own}, {other})"),
        Kind::Pointer(to) if types.is_plain_char(*to) => format!("SAME_TEXT({own}, {other})"),
        Kind::Pointer(_) => format!("!{own} == !{other}"),
        Kind::Array { len, .. } => format!("SAME_ELEMENTS({own}, {other}, {})", len.unwrap_or(0)),
        Kind::Record(id) => {
            let record = types.record(*id);
            let mut parts = Vec::new();
            for field in record.fields.iter().take(if record.is_union { 1 } else { usize::MAX }) {
                match &field.name {
                    Some(name) => parts.push(same(
                        types,
                        field.ty,
                        &format!("{own}.{name}"),
                        &format!("{other}.{name}"),
                    )),
                    // The members of an anonymous struct or union count as the
                    // record's own.
                    None if field.bit_width.is_none() => {
                        parts.push(same(types, field.ty, own, other))
                    }
                    None => {}
                }
            }
            if parts.is_empty() { "1".to_owned() } else { parts.join(" && ") }
        }
        _ => format!("{own} == {other}"),
    }
}
