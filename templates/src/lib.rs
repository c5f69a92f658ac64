//! The text that evocov generates, as templates.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior};

pub use minijinja::value::merge_maps;
pub use minijinja::{Value as Context, context};

macro_rules! templates {
    ($($variant:ident = $path:literal,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Template { $($variant,)* }
        /// In the order of `Template`.
        const SOURCES: &[(&str, &str)] = &[$(($path, include_str!(concat!("../", $path))),)*];
    };
}

templates! {
    Stub = "c/stub.c.j2",
    Stubs = "c/stubs.c.j2",
    VaListWrapper = "c/va_list_wrapper.c.j2",
    Wrappers = "c/wrappers.c.j2",
    Contract = "c/contract.c.j2",
    Specs = "c/specs.c.j2",
    Glue = "c/glue.c.j2",
    Interface = "c/interface.j2",
    Fake = "cxx/fake.cpp.j2",
    FakeMethod = "cxx/fake_method.j2",
    FunctionFake = "cxx/function_fake.cpp.j2",
    InstanceUses = "cxx/instance_uses.cpp.j2",
    CxxGlue = "cxx/glue.cpp.j2",
    GtestFile = "cxx/file.cpp.j2",
    GtestTest = "cxx/test.cpp.j2",
    UnityFile = "unity/file.c.j2",
    Prelude = "unity/prelude.c.j2",
    UnityTest = "unity/test.c.j2",
    UnityMain = "unity/main.c.j2",
    Tolerances = "unity/tolerances.h.j2",
    TestProject = "unity/CMakeLists.txt.j2",
    RustManifest = "rust/Cargo.toml.j2",
    RustUnits = "rust/units.rs.j2",
    RustTests = "rust/main.rs.j2",
    RustNames = "rust/c.rs.j2",
    RustShim = "rust/shim.c.j2",
    CompetitionMetadata = "test-comp/metadata.xml.j2",
    CompetitionTest = "test-comp/testcase.xml.j2",
    PackageVersion = "cmake-package/evocovConfigVersion.cmake.j2",
    PackageProgram = "cmake-package/evocovProgram.cmake.j2",
    CtestList = "cmake-package/tests.cmake.j2",
    Cobertura = "report/cobertura.xml.j2",
    Frame = "report/frame.html.j2",
    Parts = "report/parts.html.j2",
    Figures = "report/figures.html.j2",
    Listing = "report/listing.html.j2",
    Overview = "report/overview.html.j2",
    Functions = "report/functions.html.j2",
    Source = "report/source.html.j2",
    Function = "report/function.html.j2",
    Gaps = "report/gaps.html.j2",
    Findings = "report/findings.html.j2",
    Search = "report/search.html.j2",
    Audit = "report/audit.html.j2",
    Choices = "report/choices.css.j2",
}

/// The files of the CMake package that are the same in every installation.
pub const CMAKE_PACKAGE: &[(&str, &str)] = &[
    ("evocovAddTests.cmake", include_str!("../cmake-package/evocovAddTests.cmake")),
    ("evocovConfig.cmake", include_str!("../cmake-package/evocovConfig.cmake")),
    ("evocovProject.cmake", include_str!("../cmake-package/evocovProject.cmake")),
];

/// What `evocov init` writes.
pub const SETTINGS: &str = include_str!("../evocov.toml.txt");

pub const STYLE: &str = include_str!("../report/style.css");

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("cmake", cmake_text);
    environment.add_filter("comment", comment_text);
    environment.add_filter("line", line_text);
    environment.add_filter("rust", |text: &str| format!("{text:?}"));
    for (name, source) in SOURCES {
        environment.add_template(name, source).expect("embedded templates are well formed");
    }
    environment
});

impl Template {
    pub fn render(self, values: Context) -> String {
        let template = ENVIRONMENT.get_template(SOURCES[self as usize].0);
        template
            .and_then(|template| template.render(values))
            .expect("a template is given all of its values")
    }

    pub fn fill(self, values: &impl serde::Serialize) -> String {
        self.render(minijinja::value::Serde(values).into())
    }
}

/// `text` as it must stand between CMake's double quotes.
fn cmake_text(text: &str) -> String {
    let escape = |c: char| matches!(c, '\\' | '"' | '$').then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

/// `text` on one line, and without the marks of direction that Rust refuses in a comment.
fn line_text(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}'),
        " ",
    )
}

/// `text` as it may stand in a C comment, on one line.
fn comment_text(text: &str) -> String {
    line_text(text).replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_comment_or_its_quotes() {
        assert_eq!(comment_text("a */ b /*/ ??/\n"), "a * / b / * / ? ?/ ");
        assert_eq!(cmake_text(r#"-DA="${b}\""#), r#"-DA=\"\${b}\\\""#);
    }
}
