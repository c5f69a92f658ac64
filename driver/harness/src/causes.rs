//! Why tests fail under one toolchain and pass under the one that recorded them.
//!
//! The best evidence is a flag that makes the test pass. Next come the values themselves, then how
//! the test fares under the other toolchains, and last what the code uses.

use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Test, Value};
use evocov_model::code::Abi;
use evocov_model::ids::UnitId;
use evocov_model::results::{Cause, Verdict};
use evocov_plan::reach::CallGraph;

use crate::builder::Builder;
use crate::observe::changed_values;
use crate::platform::Platform;
use crate::uses::{self, Use, Uses};

const WIDTH: &str = "width of long and pointers";
const BYTE_ORDER: &str = "byte order";
const EVALUATION: &str = "order of evaluation";

pub struct Failure<'a> {
    pub test: &'a Test,
    /// What it gives, if it runs to its end.
    pub actual: Option<&'a Expected>,
    pub peers: Vec<Peer<'a>>,
}

/// How the same test fared under another toolchain.
pub struct Peer<'a> {
    pub name: &'a str,
    pub abi: &'a Abi,
    pub gives_the_recording: bool,
}

/// Flags that take away one cause.
struct Experiment {
    cause: &'static str,
    flags: &'static str,
}

/// One for each failure. `recorded` is the data model of the suite.
pub fn causes(
    builder: &Builder,
    unit: UnitId,
    recorded: &Abi,
    failures: &[Failure],
) -> Result<Vec<Cause>> {
    let platform = builder.platform(unit).unwrap_or_default();
    let abi = platform.abi().unwrap_or_else(|| recorded.clone());
    // The question is what brings back the recording, whatever has been accepted since.
    let tests =
        failures.iter().map(|failure| Test { differences: Vec::new(), ..failure.test.clone() });
    let tests = Vec::from_iter(tests);
    let scope = builder.subject().scope(unit);
    let call_graph = CallGraph::new(&scope);
    let uses = Vec::from_iter(tests.iter().map(|test| uses::of(&call_graph, test)));
    let has_floats = uses.iter().any(|found| found.contains_key(&Use::Floats));
    let shown =
        by_experiment(builder, unit, &tests, &experiments(&platform, &abi, recorded, has_floats))?;
    let explain = |((failure, uses), shown): ((&Failure, &Uses), Option<Cause>)| {
        let bindings = Bindings { scope: &scope, scenario: &failure.test.scenario };
        let clues = Clues { failure, uses, bindings, platform: &platform, abi: &abi, recorded };
        shown.or_else(|| clues.by_values()).unwrap_or_else(|| clues.by_code())
    };
    Ok(failures.iter().zip(&uses).zip(shown).map(explain).collect())
}

/// The more specific ones come first.
fn experiments(
    platform: &Platform,
    abi: &Abi,
    recorded: &Abi,
    has_floats: bool,
) -> Vec<Experiment> {
    let sign = if recorded.char_signed { "-fsigned-char" } else { "-funsigned-char" };
    let is_x87 = platform.is_x86() && platform.number("__FLT_EVAL_METHOD__") != Some(0);
    let can_fuse = !platform.is_x86() || platform.has("__FMA__") || platform.has("__FMA4__");
    let is_optimised = platform.has("__OPTIMIZE__");
    let all = [
        (abi.char_signed != recorded.char_signed, "sign of char", sign),
        (has_floats && can_fuse, "floating-point contraction", "-ffp-contract=off"),
        (has_floats && is_x87, "excess precision", "-msse2 -mfpmath=sse"),
        (platform.has("__FAST_MATH__"), "fast floating-point math", "-fno-fast-math"),
        (is_optimised, "optimisation that assumes strict aliasing", "-fno-strict-aliasing"),
        (is_optimised, "optimisation", "-O0"),
    ];
    let possible = all.into_iter().filter(|(is_possible, ..)| *is_possible);
    possible.map(|(_, cause, flags)| Experiment { cause, flags }).collect()
}

fn by_experiment(
    builder: &Builder,
    unit: UnitId,
    tests: &[Test],
    experiments: &[Experiment],
) -> Result<Vec<Option<Cause>>> {
    let flags = |tried: &[&Experiment]| {
        Vec::from_iter(tried.iter().map(|experiment| experiment.flags)).join(" ")
    };
    let passing = |numbers: &[usize], tried: &[&Experiment]| -> Result<Vec<usize>> {
        let chosen = Vec::from_iter(numbers.iter().map(|at| &tests[*at]));
        let results = builder.run_with(unit, &chosen, &flags(tried))?;
        let passed =
            numbers.iter().zip(results).filter(|(_, result)| result.verdict == Verdict::Passed);
        Ok(passed.map(|(at, _)| *at).collect())
    };
    let cause = |tried: &[&Experiment]| Cause {
        name: Vec::from_iter(tried.iter().map(|experiment| experiment.cause)).join(" or "),
        evidence: format!("it passes with {}", flags(tried)),
    };
    let (mut causes, all) = (vec![None; tests.len()], Vec::from_iter(experiments));
    if all.is_empty() {
        return Ok(causes);
    }
    // All at once first: one build then clears the tests that no flag helps.
    let mut open = passing(&Vec::from_iter(0..tests.len()), &all)?;
    if all.len() > 1 {
        for one in all.chunks(1) {
            for number in passing(&open, one)? {
                causes[number] = Some(cause(one));
            }
            open.retain(|number| causes[*number].is_none());
        }
    }
    for number in open {
        causes[number] = Some(cause(&all));
    }
    Ok(causes)
}

struct Clues<'a> {
    failure: &'a Failure<'a>,
    uses: &'a Uses,
    bindings: Bindings<'a>,
    platform: &'a Platform,
    abi: &'a Abi,
    recorded: &'a Abi,
}

fn cause(name: &str, evidence: String) -> Cause {
    Cause { name: name.to_owned(), evidence }
}

fn widths(abi: &Abi) -> (u32, u32) {
    (abi.long_bits, abi.pointer_bits)
}

impl Clues<'_> {
    fn by_values(&self) -> Option<Cause> {
        if let Some((name, value)) = self.too_wide() {
            let bits = self.abi.long_bits;
            return Some(cause(WIDTH, format!("{name} = {value} does not fit in {bits} bits")));
        }
        let (recorded, actual) = (&self.failure.test.expected, self.failure.actual?);
        let changed = changed_values(recorded, actual);
        let all = |holds: &dyn Fn(&Value, &Value) -> bool| {
            !changed.is_empty() && changed.iter().all(|value| holds(value.old, value.new))
        };
        if self.abi.big_endian != self.recorded.big_endian && all(&is_swapped) {
            return Some(cause(
                BYTE_ORDER,
                format!("the bytes of {} are reversed", changed[0].path),
            ));
        }
        let sorted = |calls: &[String]| {
            let mut calls = calls.to_vec();
            calls.sort();
            calls
        };
        if recorded.stub_calls != actual.stub_calls
            && sorted(&recorded.stub_calls) == sorted(&actual.stub_calls)
            && self.uses.contains_key(&Use::Unsequenced)
        {
            return Some(cause(EVALUATION, "the same calls are made in another order".to_owned()));
        }
        if changed.is_empty()
            && let Some(stub) = self.stub_with_other_size(actual)
        {
            let bits = self.abi.pointer_bits;
            let evidence = format!(
                "only a size that is passed to {stub} differs, and pointers have {bits} bits here"
            );
            return Some(cause(WIDTH, evidence));
        }
        if all(&differs_in_sign_of_nan) {
            return Some(cause(
                "sign of NaN",
                "the texts differ only in `-nan` and `nan`".to_owned(),
            ));
        }
        let (what, name) = if all(&is_near) {
            let has_other_long_double = self.platform.number("__LDBL_MANT_DIG__") != Some(64);
            if has_other_long_double && self.uses.contains_key(&Use::LongDouble) {
                (Use::LongDouble, "precision of long double")
            } else {
                (Use::Libm, "libm")
            }
        } else if all(&has_same_sign) && self.candidates(true).is_empty() {
            (Use::Comparison, "the C library's comparisons, which fix only the sign")
        } else {
            return None;
        };
        Some(cause(name, self.uses.get(&what)?.clone()))
    }

    /// A stub that gets another `size_t` or `long`, if the calls differ in nothing else.
    fn stub_with_other_size<'a>(&self, actual: &'a Expected) -> Option<&'a str> {
        let (recorded, scope) = (&self.failure.test.expected, self.bindings.scope);
        if widths(self.abi) == widths(self.recorded) || recorded.stub_counts != actual.stub_counts {
            return None;
        }
        let calls = recorded.stub_calls.iter().zip(&actual.stub_calls);
        let stubs = calls.filter(|(old, new)| old != new).map(|(old, new)| {
            let (stub, new) = new.split_once('(')?;
            let old = old.strip_prefix(stub)?.strip_prefix('(')?;
            let (_, called) = scope.stub(stub)?;
            let parameters = &called.signature.as_ref()?.parameters;
            let mut arguments = old.split(", ").zip(new.split(", ")).enumerate();
            let is_size = |at: usize| {
                parameters.get(at).is_some_and(|parameter| uses::is_long(&scope.types, *parameter))
            };
            arguments.all(|(at, (old, new))| old == new || is_size(at)).then_some(stub)
        });
        stubs.collect::<Option<Vec<_>>>()?.first().copied()
    }

    /// An input or a recorded output that the toolchain's `long` cannot hold.
    fn too_wide(&self) -> Option<(String, i128)> {
        let (bindings, test, bits) = (self.bindings, self.failure.test, self.abi.long_bits);
        let types = &bindings.scope.types;
        let placed = test.scenario.assignments.iter().chain(&test.expected.values);
        let placed = placed.filter_map(|(path, value)| {
            Some((path.to_string(), bindings.resolve(path).ok()?.part.ty, value))
        });
        let passed = test.scenario.calls.iter().filter_map(|call| {
            let callable = bindings.callable(call).ok()?;
            let types = callable.bind(call)?.into_iter().map(|index| &callable.parameters[index]);
            Some(
                call.arguments
                    .iter()
                    .zip(types)
                    .map(|((name, value), (_, ty))| (name.clone(), *ty, value)),
            )
        });
        let scripted = test.scenario.scripts.iter().filter_map(|script| {
            let (_, stub) = bindings.scope.stub(&script.stub)?;
            let result = stub.signature.as_ref()?.result;
            Some(
                script
                    .returns
                    .iter()
                    .map(move |value| (format!("{}()", script.stub), result, value)),
            )
        });
        let mut all = passed.flatten().chain(scripted.flatten()).chain(placed);
        all.find_map(|(name, ty, value)| {
            if !uses::is_long(types, ty) {
                return None;
            }
            let limit = 1i128 << bits.min(64);
            let range = if types.is_signed(ty) { -limit / 2..limit / 2 } else { 0..limit };
            let items =
                if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
            items.iter().find_map(|item| match item {
                Value::Int(number) if !range.contains(number) => Some((name.clone(), *number)),
                _ => None,
            })
        })
    }

    /// The differences of the data model that no other toolchain's result rules out.
    fn candidates(&self, must_show_in_code: bool) -> Vec<Cause> {
        let (abi, recorded) = (self.abi, self.recorded);
        let peer = |passes: bool, is_like: &dyn Fn(&Abi) -> bool| {
            self.failure
                .peers
                .iter()
                .find(|peer| peer.gives_the_recording == passes && is_like(peer.abi))
        };
        let mut found = Vec::new();
        let mut suspect = |name, what, is_possible: bool, fact: String| {
            let evidence = match self.uses.get(&what) {
                Some(place) => Some(format!("{place}, and {fact}")),
                None => (!must_show_in_code).then_some(fact),
            };
            if is_possible && let Some(evidence) = evidence {
                found.push(cause(name, evidence));
            }
        };
        let fails_with_the_same_model = peer(false, &|other| other == recorded).is_some();
        let narrow_too = peer(false, &|other| {
            widths(other) == widths(abi) && other.big_endian != abi.big_endian
        });
        suspect(
            BYTE_ORDER,
            Use::Bytes,
            abi.big_endian != recorded.big_endian
                && !fails_with_the_same_model
                && narrow_too.is_none()
                && peer(true, &|other| other.big_endian == abi.big_endian).is_none(),
            format!("the target is {}-endian", if abi.big_endian { "big" } else { "little" }),
        );
        let also =
            narrow_too.map(|peer| format!("; {} differs too", peer.name)).unwrap_or_default();
        suspect(
            WIDTH,
            Use::Long,
            widths(abi) != widths(recorded)
                && !fails_with_the_same_model
                && peer(true, &|other| widths(other) == widths(abi)).is_none(),
            format!("long has {} bits here, not {}{also}", abi.long_bits, recorded.long_bits),
        );
        found
    }

    fn passes_several_objects(&self) -> bool {
        let scenario = &self.failure.test.scenario;
        let passed = scenario.calls.iter().flat_map(|call| &call.arguments);
        scenario.objects.len() + passed.filter(|(_, value)| matches!(value, Value::Text(_))).count()
            > 1
    }

    fn by_code(&self) -> Cause {
        let mut found = self.candidates(true);
        let order = self.uses.get(&Use::Unsequenced);
        found.extend(order.map(|place| cause(EVALUATION, place.clone())));
        if found.is_empty() && self.passes_several_objects() {
            let place = self.uses.get(&Use::Addresses);
            let evidence =
                place.map(|place| format!("{place}, and the test passes it separate objects"));
            found.extend(evidence.map(|words| cause("where objects lie in memory", words)));
        }
        // Constants are folded before the code is read, so a `sizeof` may not show in it.
        if found.is_empty() {
            found = self.candidates(false);
        }
        if found.is_empty() {
            let evidence =
                "look for an #if on the compiler or target, or a flag that changes the code";
            return cause("unknown", evidence.to_owned());
        }
        let (names, evidence): (Vec<_>, Vec<_>) =
            found.into_iter().map(|cause| (cause.name, cause.evidence)).unzip();
        cause(&names.join(" or "), evidence.join("; "))
    }
}

fn is_swapped(old: &Value, new: &Value) -> bool {
    let (Value::Int(old), Value::Int(new)) = (old, new) else { return false };
    let is_at = |bits: u32| {
        let fits = |number: &i128| (-(1 << (bits - 1))..1 << bits).contains(number);
        fits(old)
            && fits(new)
            && (*old as u64).swap_bytes() >> (64 - bits) == *new as u64 & u64::MAX >> (64 - bits)
    };
    [16, 32, 64].into_iter().any(is_at)
}

/// As rounding errors leave two results, even where they have added up.
fn is_near(old: &Value, new: &Value) -> bool {
    matches!((old, new), (Value::Float(old), Value::Float(new)) if (old - new).abs() <= 1e-3 * old.abs().max(1e-6))
}

fn has_same_sign(old: &Value, new: &Value) -> bool {
    matches!((old, new), (Value::Int(old), Value::Int(new)) if old.signum() == new.signum())
}

fn differs_in_sign_of_nan(old: &Value, new: &Value) -> bool {
    let unsigned = |text: &[u8]| String::from_utf8_lossy(text).replace("-nan", "nan");
    matches!((old, new), (Value::Text(old), Value::Text(new)) if unsigned(old) == unsigned(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reversed_bytes_are_recognised_at_each_width() {
        let swapped = |old, new| is_swapped(&Value::Int(old), &Value::Int(new));
        assert!(swapped(1, 0x100) && swapped(1, 0x100_0000) && swapped(1, 1 << 56));
        assert!(swapped(0x80, -0x8000));
        assert!(!swapped(1, 2) && !swapped(0x1_0001, 0x100));
    }
}
