//! Turns what was recorded into assertions, as far as that is the same in every language.

use evocov_model::binding::Bindings;
use evocov_model::case::{Aspect, Digest, Expected, Path, Step, Test, Value};
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, TypeId, Types};

use crate::assertion::{
    Addend, Assertion, Comparison, DigestComparison, DigestLoop, Tolerance, ToolchainCase,
    ValueAssertion,
};
use crate::statement::{Statement, StubName};

pub fn type_of(bindings: Bindings, path: &Path) -> TypeId {
    bindings.resolve(path).expect("the test was checked").part.ty
}

/// The element that lies `count` after the one at which a list starts.
pub fn element_after(first: &Path, count: u64) -> Path {
    let mut path = first.clone();
    if let Some(Step::Index(index)) = path.steps.last_mut() {
        *index += count;
    }
    path
}

/// How a single value of plain data is compared. It is no digest and no list of elements.
pub fn comparison(types: &Types, ty: TypeId, value: &Value, tolerance: Tolerance) -> Comparison {
    match (value, &types[ty].kind) {
        (Value::Int(number), Kind::Bool) => Comparison::Bool(*number != 0),
        (Value::Float(value), _) => Comparison::Real { value: *value, tolerance },
        (Value::LongDouble(digits), _) => {
            Comparison::LongDouble { digits: digits.clone(), tolerance }
        }
        (Value::List(parts), Kind::Complex(part)) => match parts[..] {
            [Value::Float(real), Value::Float(imaginary)] => {
                Comparison::Complex { real, imaginary, part: *part, tolerance }
            }
            _ => unreachable!("the test was checked"),
        },
        (Value::List(_) | Value::Digest(_), _) => unreachable!("it stands for several values"),
        (Value::Text(text), _) => Comparison::Text(text.clone()),
        (Value::Null, _) => Comparison::Null,
        (Value::NotNull, _) => Comparison::NotNull,
        (Value::Address(_), _) | (_, Kind::Pointer(_)) => Comparison::Pointer(value.clone()),
        (Value::Int(_) | Value::Name(_), _) => Comparison::Equal(value.clone()),
    }
}

/// How a digest of plain data that starts at `first` is computed. The path that comes with it has a
/// loop's counter in place of each index that varies.
pub fn digest_comparison(
    bindings: Bindings,
    first: &Path,
    digest: &Digest,
    tolerance: Tolerance,
) -> (Path, DigestComparison) {
    let (mut steps, mut loops) = (Vec::new(), Vec::<DigestLoop>::new());
    for (first, last) in first.indexes().zip(digest.last.iter().copied()) {
        if first == last {
            steps.push(Step::Index(first));
            continue;
        }
        let usual = ["i", "j", "k"].get(loops.len()).unwrap_or(&"index");
        let counter = evocov_model::free_name(usual, "_", |name| {
            bindings.resolve(&Path::new(name)).is_err()
                && loops.iter().all(|outer| outer.counter != *name)
        });
        steps.push(Step::Counter(counter.clone()));
        loops.push(DigestLoop { counter, first, last });
    }
    let (types, ty) = (&bindings.scope.types, type_of(bindings, first));
    let addend = match &digest.of {
        Aspect::Number if types[ty].kind == Kind::Float && types[ty].size == 4 => Addend::Float,
        Aspect::Number if types[ty].kind == Kind::Float => Addend::Double,
        Aspect::Number if types.is_plain_char(ty) => Addend::Character,
        Aspect::Number => Addend::Integer,
        Aspect::Text => Addend::Text,
        Aspect::Presence => Addend::Presence,
        Aspect::Position(array) => Addend::Position(array.clone()),
    };
    let tolerance = if digest.hash.is_of_reals() { tolerance } else { Tolerance::Exact };
    let comparison = DigestComparison { digest: digest.clone(), loops, addend, tolerance };
    (first.with_indexes(steps), comparison)
}

/// The assertions of values, followed by those of what was freed and of the calls to stubs.
pub fn with_effects(
    scope: &Scope,
    values: Vec<ValueAssertion>,
    expected: &Expected,
    freed: &[String],
    counts_all_calls: bool,
) -> Vec<Assertion> {
    let mut assertions = Vec::from_iter(values.into_iter().map(Assertion::Value));
    for object in freed {
        assertions.push(Assertion::Freed { object: object.clone() });
    }
    let mut total = 0;
    for (stub, count) in &expected.stub_counts {
        assertions.push(Assertion::StubCount { stub: StubName::new(scope, stub), count: *count });
        total += u64::from(*count);
    }
    if counts_all_calls {
        assertions.push(Assertion::TotalStubCalls(total));
    }
    // The count says it all if there is one stub and it takes nothing.
    let has_arguments = expected.stub_calls.iter().any(|call| !call.ends_with("()"));
    if has_arguments || expected.stub_counts.len() > 1 {
        for (text, number) in expected.stub_calls.iter().zip(1..) {
            assertions.push(Assertion::StubCall { number, text: text.clone() });
        }
    }
    assertions.extend(expected.stub_digests.iter().cloned().map(Assertion::CallsDigest));
    if assertions.is_empty() && expected.trap.is_none() {
        assertions.push(Assertion::Returns);
    }
    assertions
}

/// A test must ask for the digests of a stub's calls before it makes them.
pub fn digested_calls<'a>(expected: &Expected) -> Vec<Statement<'a>> {
    let stubs = expected.stub_digests.iter().filter_map(|digest| digest.split('(').next());
    stubs.map(|stub| Statement::DigestCalls { stub: stub.to_owned() }).collect()
}

/// The assertions under all toolchains. Those at the start and at the end that are the same under
/// each stand only once.
pub fn per_toolchain(
    test: &Test,
    assertions_of: impl Fn(&Expected) -> Vec<Assertion>,
) -> Vec<Assertion> {
    let mut usual = assertions_of(&test.expected);
    let mut cases = Vec::new();
    for difference in &test.differences {
        let assertions = assertions_of(&difference.applied_to(&test.expected));
        if assertions != usual {
            cases.push(ToolchainCase { toolchain: difference.toolchain.clone(), assertions });
        }
    }
    if cases.is_empty() {
        return usual;
    }
    let mut start = usual.len();
    for case in &cases {
        start = start.min(common_length(case.assertions.iter(), usual.iter()));
    }
    let mut end = usual.len() - start;
    for case in &cases {
        let rest = case.assertions[start..].iter().rev();
        end = end.min(common_length(rest, usual[start..].iter().rev()));
    }
    for ToolchainCase { assertions, .. } in &mut cases {
        *assertions = assertions[start..assertions.len() - end].to_vec();
    }
    let otherwise = usual.drain(start..usual.len() - end).collect();
    usual.insert(start, Assertion::PerToolchain { cases, otherwise });
    usual
}

fn common_length<'a>(
    left: impl Iterator<Item = &'a Assertion>,
    right: impl Iterator<Item = &'a Assertion>,
) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).count()
}
