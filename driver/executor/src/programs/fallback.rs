//! Finds the functions that keep an instrumented unit from compiling, so that only they go without.

use evocov_frontend::{Omitted, Parsed};

use crate::glue::REFERENCE;

/// Calls `compile` until it succeeds, omitting more than `least` only where that is needed. It
/// gives the compiler's errors, in which the unit's text is called `file`.
pub fn compile_sparingly(
    parsed: &Parsed,
    file: &str,
    least: &Omitted,
    compile: impl Fn(&Omitted) -> Result<(), String>,
) -> Result<Omitted, String> {
    let (mut omitted, mut trusts_lines) = (least.clone(), true);
    while let Err(errors) = compile(&omitted) {
        let mut has_changed = omit_references(&mut omitted, &errors);
        if trusts_lines {
            for function in blamed_functions(parsed, file, &errors) {
                has_changed |= omitted.spare_more(function);
            }
        }
        if has_changed {
            continue;
        }
        // The lines of the errors have led nowhere, so the functions that they named may be innocent.
        if std::mem::take(&mut trusts_lines) {
            omitted = Omitted { references: omitted.references, ..least.clone() };
        }
        match spare_first_culprit(&mut omitted, parsed.code.functions.len(), &compile) {
            Ok(true) => {}
            Ok(false) => return Err(errors),
            // clang finds some errors only once all others are gone.
            Err(errors) if omit_references(&mut omitted, &errors) => {}
            Err(errors) => return Err(errors),
        }
    }
    Ok(omitted)
}

/// Finds by halving the first of `count` functions that does not compile, and spares it what it
/// takes. Says whether there is one, and fails if the unit does not compile even untouched.
fn spare_first_culprit(
    omitted: &mut Omitted,
    count: usize,
    compile: &impl Fn(&Omitted) -> Result<(), String>,
) -> Result<bool, String> {
    let instrument_before = |end: usize, omitted: &Omitted| {
        let mut trial = omitted.clone();
        (end..count).for_each(|function| trial.spare_all(function));
        compile(&trial)
    };
    instrument_before(0, omitted)?;
    let culprit = Vec::from_iter(0..count)
        .partition_point(|function| instrument_before(function + 1, omitted).is_ok());
    if culprit == count || !omitted.spare_more(culprit) {
        return Ok(false);
    }
    while instrument_before(culprit + 1, omitted).is_err() && omitted.spare_more(culprit) {}
    Ok(true)
}

/// The lines of `file` that have errors.
pub fn error_lines<'a>(file: &'a str, errors: &'a str) -> impl Iterator<Item = u32> {
    let messages = errors.lines().filter(|message| message.contains(" error: "));
    messages.filter_map(move |message| message.strip_prefix(file)?.split(':').nth(1)?.parse().ok())
}

/// Those that have a line with an error to themselves.
fn blamed_functions(parsed: &Parsed, file: &str, errors: &str) -> Vec<usize> {
    let mut blamed = Vec::new();
    for line in error_lines(file, errors) {
        if let [function] = parsed.functions_at(line)[..]
            && !blamed.contains(&function)
        {
            blamed.push(function);
        }
    }
    blamed
}

/// Omits the names that the glue has failed to refer to. Says whether any is new.
fn omit_references(omitted: &mut Omitted, errors: &str) -> bool {
    let known = omitted.references.len();
    for line in errors.lines() {
        if let Some((name, rest)) =
            line.strip_prefix(REFERENCE).and_then(|rest| rest.split_once(':'))
            && let Some((_, message)) = rest.split_once(" error: ")
        {
            omitted.references.entry(name.to_owned()).or_insert(message.to_owned());
        }
    }
    omitted.references.len() > known
}
