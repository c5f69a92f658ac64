//! Parses small projects and looks at what their public tests may name and link.

use std::collections::BTreeSet;

use evocov_cache::Cache;
use evocov_model::code::Code;
use evocov_model::exposure::PublicHeader;
use evocov_model::ids::UnitId;
use evocov_model::language::Language;
use evocov_model::linkage::Linkage;
use evocov_model::rules::Rules;
use evocov_model::types::Kind;
use evocov_project::{Clang, Unit};

use crate::Frontend;

/// Gives a unit for each of the files that is no header.
fn read_all(files: &[(&str, &str)]) -> Vec<Code> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let clang = Clang::find().unwrap();
    let frontend = Frontend::new(&clang, folder.path(), &Rules::default(), &Default::default());
    let read = |name: &str| {
        let unit = Unit {
            name: name.into(),
            path: name.into(),
            source: folder.path().join(name),
            directory: folder.path().into(),
            language: if name.ends_with(".c") { Language::C } else { Language::Cxx },
            ..Unit::default()
        };
        frontend.parse(&unit, &Cache::at(None)).unwrap().code
    };
    files.iter().map(|(name, _)| *name).filter(|name| !name.contains(".h")).map(read).collect()
}

fn read(files: &[(&str, &str)]) -> Code {
    read_all(files).remove(0)
}

fn own(names: &BTreeSet<String>) -> Vec<&str> {
    let always = ["malloc", "calloc", "realloc", "free", "fake_libc", "evocov_errno"];
    names.iter().map(String::as_str).filter(|name| !always.contains(name)).collect()
}

fn headers(code: &Code) -> Vec<&str> {
    let names = code.exposure.headers.iter().map(|header| match header {
        PublicHeader::System(name) | PublicHeader::Project(name) => name.as_str(),
    });
    names.collect()
}

fn has_open_fields(code: &Code, spelling: &str) -> bool {
    let ty = code.types.types.iter().find(|ty| ty.name.as_deref() == Some(spelling)).unwrap();
    matches!(ty.kind, Kind::Record(id) if code.exposure.records.contains(&id))
}

#[test]
fn a_private_header_is_passed_through() {
    let code = read(&[
        (
            "ring.c",
            "#include \"ring_private.h\"\n#include <string.h>\nint rings, spare; static int hidden;\n\
             static int helper(void) { return hidden; }\n\
             ring_t *ring_new(struct options *o) { return 0; }\n\
             int ring_grow(ring_t *r) { return helper() + twice(SMALL); }",
        ),
        (
            "ring_private.h",
            "#include <stddef.h>\n#include \"ring.h\"\n#define SECRET 1\n\
             typedef struct ring { size_t n; } ring_t; int ring_grow(ring_t *);",
        ),
        (
            "ring.h",
            "#define MOST 4\nenum { SMALL }; struct ring; struct options { size_t n; };\n\
             extern int rings; struct ring *ring_new(struct options *);\n\
             static inline int twice(int n) { return 2 * n; }",
        ),
    ]);
    let exposure = &code.exposure;
    assert_eq!(headers(&code), ["stddef.h", "ring.h", "string.h"]);
    assert_eq!(own(&exposure.functions), ["ring_new", "twice"]);
    assert_eq!(own(&exposure.globals), ["rings"]);
    assert!(has_open_fields(&code, "struct options") && !has_open_fields(&code, "struct ring"));
    for (name, is_public) in [("MOST", true), ("SMALL", true), ("SECRET", false), ("ring_t", false)]
    {
        assert_eq!(exposure.names.contains(name), is_public, "{name}");
    }
    let result = code.signature(code.declaration("ring_new").unwrap()).result;
    assert_eq!(code.types.spell(result).unwrap(), "struct ring *");
}

#[test]
fn what_no_header_declares_is_declared_by_the_test() {
    let code = read(&[(
        "a.c",
        "#include <stddef.h>\nstruct local { int n; }; int total;\n\
         size_t add(const char *text) { return 0; }\nint peek(struct local *l) { return 0; }\n\
         int main(void) { return 0; }",
    )]);
    assert_eq!(own(&code.exposure.undeclared), ["add", "main"]);
    let texts = Vec::from_iter(code.exposure.declarations.values());
    let main = "int evocov_subject_main(void);";
    assert_eq!(texts, ["size_t add(const char *);", main, "extern int total;"]);
}

#[test]
fn a_header_that_depends_on_the_source_exposes_less() {
    let code = read(&[
        (
            "a.c",
            "typedef int early;\n#define WIDE\n#include \"needy.h\"\n#include \"shape.h\"\n\
             #include \"defining.h\"\n#define X(name) name,\nenum {\n#include \"list.h\"\n};\n\
             int by_value(struct shape s) { return 0; }\nint by_address(struct shape *s) { return 0; }",
        ),
        ("needy.h", "#include <limits.h>\nearly needy(void);"),
        (
            "shape.h",
            "struct shape { int n;\n#ifdef WIDE\nint more;\n#endif\n};\n\
             int by_value(struct shape), by_address(struct shape *);",
        ),
        ("defining.h", "int twice_defined = 1;"),
        ("list.h", "X(FIRST) X(SECOND)"),
    ]);
    assert_eq!(headers(&code), ["limits.h", "shape.h"]);
    assert_eq!(own(&code.exposure.functions), ["by_address"]);
    assert!(!has_open_fields(&code, "struct shape"));
}

#[test]
fn an_inline_function_on_the_unit_s_types_is_borrowed_and_one_behind_a_macro_is_private() {
    let code = read(&[
        (
            "a.c",
            "#include \"a.h\"\n#undef box_clear\nvoid box_clear(struct box *box) { box->n = 0; }\n\
             void box_log(struct box *box, va_list list) {}",
        ),
        (
            "a.h",
            "#include <stdarg.h>\nstruct box { int n; }; void box_log(struct box *, va_list);\n\
             #define box_clear(box) ((box)->n = 0)\n\
             static inline int box_size(const struct box *box) { return box->n; }\n\
             static inline int unrelated(int n) { return n; }",
        ),
    ]);
    assert_eq!(own(&code.exposure.functions), ["box_log", "box_size"]);
    assert_eq!(own(&code.exposure.borrowed), ["box_size"]);
}

#[test]
fn of_cxx_the_public_members_of_the_headers_classes_are_exposed() {
    let code = read(&[
        (
            "a.cpp",
            "#include \"a.hpp\"\nnamespace { int quiet() { return 1; } }\n\
             class Local { int n; public: int get() { return n; } };\n\
             int Lamp::glow(int n) { return dim(); }\nint Lamp::dim() { return quiet(); }\n\
             int detail::help() { return 0; }\nint use(Local &) { return 0; }\n\
             namespace geo { long area(const Lamp &, unsigned) noexcept { return 0; } }",
        ),
        (
            "a.hpp",
            "class Lamp { int level; int dim(); public: int watts; int glow(int); };\n\
             namespace detail { int help(); }",
        ),
    ]);
    let exposed = ["Lamp::Lamp", "Lamp::glow", "Lamp::watts =", "geo::area"];
    assert_eq!(own(&code.exposure.functions), exposed);
    let area = "namespace geo { long area(const Lamp &, unsigned int) noexcept; }";
    assert_eq!(code.exposure.declarations["geo::area"], area);
    assert!(code.exposure.globals.contains("this_Lamp"));
    assert!(!code.exposure.globals.contains("this_Local"));
}

#[test]
fn only_related_units_without_rival_definitions_are_companions() {
    let sources = [
        ("step.c", "void step(struct model *m) {} int helper(void) { return 1; } int main() { }"),
        ("maker.c", "struct model *make(void) { return 0; }"),
        ("shipped.c", "struct tuning shipped = { 1 };"),
        ("observer.c", "int level(const struct model *m) { return 0; }"),
        (
            "caller.c",
            "static int inner(void) { return helper(); } int outer(void) { return inner(); }",
        ),
        ("maths.c", "double twice(double x) { return 2 * x; }"),
        ("client.c", "void show(struct screen *s, struct model *m) {}"),
        ("program.c", "void reset(struct model *m) {} int main() { }"),
    ];
    let interface = "struct tuning { int gain; }; struct model { struct tuning *tuning; };\n\
        struct screen; extern struct tuning shipped; struct model *make(void); int outer(void);\n\
        void step(struct model *), reset(struct model *), show(struct screen *, struct model *);\n\
        int level(const struct model *); double twice(double);";
    let texts = sources.map(|(_, text)| format!("#include \"private.h\"\n{text}"));
    let mut files = vec![("a.h", interface), ("private.h", "#include \"a.h\"\nint helper(void);")];
    files.extend(sources.iter().zip(&texts).map(|((name, _), text)| (*name, text.as_str())));
    let codes = read_all(&files);
    let linkage =
        Linkage::new(&Vec::from_iter(&codes), |_| true, &Rules::default(), &Default::default());
    let linked = |unit: usize| {
        let closure = linkage.closure(UnitId::new(unit));
        Vec::from_iter(closure.into_iter().map(|other| sources[other.index()].0))
    };
    assert_eq!(linked(0), ["maker.c", "shipped.c", "observer.c", "caller.c"]);
    assert_eq!(linked(5), [""; 0]);
}
