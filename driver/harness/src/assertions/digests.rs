//! The loops that feed a digest, which are much the same in every kind of test.

use evocov_model::case::{Aspect, Digest, Expected, Path, Step};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};

use crate::expression::Writer;

pub struct Loop {
    pub counter: String,
    pub first: u64,
    pub last: u64,
}

/// The path with a counter for each index that varies, and their loops, outermost first.
pub fn counted(writer: Writer, first: &Path, digest: &Digest) -> (Path, Vec<Loop>) {
    let (mut steps, mut loops) = (Vec::new(), Vec::<Loop>::new());
    for (first, last) in first.indexes().zip(digest.last.iter().copied()) {
        if first == last {
            steps.push(Step::Index(first));
            continue;
        }
        let wish = ["i", "j", "k"].get(loops.len()).unwrap_or(&"index");
        let counter = evocov_model::free_name(wish, "_", |name| {
            writer.bindings.resolve(&Path::new(name)).is_err()
                && loops.iter().all(|outer| outer.counter != *name)
        });
        steps.push(Step::Counter(counter.clone()));
        loops.push(Loop { counter, first, last });
    }
    (first.with_indexes(steps), loops)
}

/// The C expression that adds one place to the digest.
pub fn addition(writer: Writer, of: &Aspect, ty: TypeId, actual: &str) -> String {
    let types = writer.types();
    match of {
        Aspect::Number if types[ty].kind == Kind::Float => {
            format!("DIGEST_{}({actual})", super::real_kind(types, ty))
        }
        Aspect::Number if types.is_plain_char(ty) => {
            format!("DIGEST_INTEGER((unsigned char){actual})")
        }
        Aspect::Number => format!("DIGEST_INTEGER({actual})"),
        Aspect::Text => format!("DIGEST_STRING({actual})"),
        Aspect::Presence => format!("DIGEST_INTEGER({actual} != NULL)"),
        Aspect::Position(array) => format!("DIGEST_POSITION({actual}, {})", writer.place(array)),
    }
}

/// A C statement that evaluates an expression in all rounds of the loops.
pub fn repeated(loops: &[Loop], expression: String) -> String {
    let within = |inner, Loop { counter, first, last }: &Loop| {
        format!("EACH_INDEX({counter}, {first}, {last}, {inner})")
    };
    loops.iter().rfold(expression, within) + ";"
}

/// The names whose calls a test has digested, which it must say before it makes them.
pub fn digested_stubs(expected: &Expected) -> impl Iterator<Item = &str> {
    expected.stub_digests.iter().filter_map(|digest| digest.split('(').next())
}

/// The C statements that say so.
pub fn digested_calls(expected: &Expected) -> Vec<String> {
    digested_stubs(expected)
        .map(|name| format!("DIGEST_CALLS({});", literal::string(name.as_bytes())))
        .collect()
}
