//! What stands in place of the assertions in a test that only shows what it gives under a toolchain.
//! It prints each recorded place with the macros of `evocov_observe.h`, and the harness reads that.

use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Path, Value};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};
use evocov_plan::{Tolerance, digest_comparison, element_after};

use crate::c::{CPrinter, digests, numbers};

/// A single recorded value, for which a test prints one line.
pub struct ObservedValue<'a> {
    path: Path,
    /// `__real__ ` or `__imag__ ` for a part of a complex number.
    part: &'static str,
    pub ty: TypeId,
    pub recorded: &'a Value,
}

/// The single values in what was recorded at a path, in the order in which they are printed.
pub fn observed_values<'a>(
    bindings: Bindings,
    path: &Path,
    value: &'a Value,
) -> Vec<ObservedValue<'a>> {
    let ty = bindings.resolve(path).expect("the test was checked").part.ty;
    let mut values = Vec::new();
    match (value, &bindings.scope.types[ty].kind) {
        (Value::List(parts), Kind::Complex(ty)) => {
            for (part, recorded) in ["__real__ ", "__imag__ "].into_iter().zip(parts) {
                values.push(ObservedValue { path: path.clone(), part, ty: *ty, recorded });
            }
        }
        (Value::List(items), _) => {
            for (item, offset) in items.iter().zip(0..) {
                values.extend(observed_values(bindings, &element_after(path, offset), item));
            }
        }
        _ => values.push(ObservedValue { path: path.clone(), part: "", ty, recorded: value }),
    }
    values
}

/// They print the values, whether each object on the heap was freed, the stubs' counts, the digests of
/// their calls, and the call log.
pub fn statements(printer: CPrinter, expected: &Expected, tolerance: Tolerance) -> Vec<String> {
    let (bindings, mut lines) = (printer.bindings, Vec::new());
    for (path, value) in &expected.values {
        for observed in observed_values(bindings, path, value) {
            lines.push(statement(printer, &observed, tolerance));
        }
    }
    for object in bindings.scenario.objects.iter().filter(|object| object.on_heap) {
        lines.push(format!("OBSERVE_INTEGER(evocov_was_freed({}));", object.name));
    }
    for (stub, _) in &expected.stub_counts {
        lines.push(format!("OBSERVE_INTEGER(STUB_CALLS({}));", printer.names.spell(stub)));
    }
    for digest in &expected.stub_digests {
        let digest = literal::string(digest.as_bytes());
        lines.push(format!("OBSERVE_TEXT(evocov_calls_digest({digest}));"));
    }
    lines.push("evocov_observe_calls();".to_owned());
    lines
}

fn statement(printer: CPrinter, observed: &ObservedValue, tolerance: Tolerance) -> String {
    let ObservedValue { path, part, ty, recorded } = observed;
    let (types, actual) = (printer.types(), format!("{part}{}", printer.place(path)));
    let uses_libm = u8::from(tolerance == Tolerance::Libm);
    let call = match (recorded, &types[*ty].kind) {
        (Value::Digest(digest), _) => {
            let (each, compared) = digest_comparison(printer.bindings, path, digest, tolerance);
            let addition = digests::addition(printer, &compared.addend, &printer.place(&each));
            let guarded =
                format!("{} ? {addition} : evocov_observe_gap()", is_reachable(printer, &each));
            let all = digests::in_loops(printer, &compared.loops, guarded);
            return format!("{all} evocov_observe_digest(\"{}\", {uses_libm});", digest.hash);
        }
        (Value::LongDouble(digits), _) => {
            format!("OBSERVE_LONG_DOUBLE({}, {actual}, {uses_libm})", numbers::long_double(digits))
        }
        (Value::Text(_), _) => format!("OBSERVE_TEXT({actual})"),
        (Value::Address(wanted), _) => {
            let (exists, wanted) = (is_reachable(printer, wanted), printer.address(wanted));
            format!("OBSERVE_POINTER(ADDRESS_IF({exists}, {wanted}), {actual})")
        }
        (_, Kind::Pointer(_)) => {
            format!("OBSERVE_POINTER({}, {actual})", printer.value(recorded, *ty))
        }
        (_, Kind::Float) => {
            let (kind, wanted) = (numbers::real_kind(types, *ty), printer.value(recorded, *ty));
            format!("OBSERVE_{kind}({wanted}, {actual}, {uses_libm})")
        }
        _ => format!("OBSERVE_INTEGER({actual})"),
    };
    format!("if ({}) {call}; else evocov_observe_absence();", is_reachable(printer, path))
}

/// The condition that no pointer on the way to a place is null.
fn is_reachable(printer: CPrinter, path: &Path) -> String {
    let mut conditions = Vec::new();
    for length in 0..path.steps.len() {
        let start = Path { root: path.root.clone(), steps: path.steps[..length].to_vec() };
        if let Ok(place) = printer.bindings.resolve(&start)
            && place.whole.is_none()
            && printer.types().pointee(place.part.ty).is_some()
        {
            conditions.push(printer.place(&start));
        }
    }
    conditions.push("1".to_owned());
    conditions.join(" && ")
}
