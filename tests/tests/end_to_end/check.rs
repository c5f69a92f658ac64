//! `evocov check` with several compilers, and its JUnit file.

use roxmltree::{Document, Node};

use crate::support::Project;

const SOURCE: &str = "\
#ifndef LIMIT
#define LIMIT 40
#endif
int clamp(int value) { return value > 1000 ? LIMIT : 1; }
";

#[test]
fn each_compiler_is_a_suite_of_the_junit_file() {
    let project = Project::of(&[("clamp.c", SOURCE)]);
    project.generate(&[]).exits(0);

    let both = ["check", "--cc", "gcc -O2", "--cc", "clang", "--junit", "junit.xml"];
    project.evocov(&both).exits(0).says("gcc -O2: 2 passed").says("clang: 2 passed");
    assert_eq!(junit(&project), ["gcc -O2: clamp.c: pass pass", "clang: clamp.c: pass pass"]);

    // Only clang sees another limit, so this fails only if the compiler and flags named are used.
    let settings = "[[toolchain]]\nname = 'other'\ncc = 'clang -DLIMIT=__clang__'\nrunner = 'env'";
    project.write("evocov.toml", settings);
    project.evocov(&["check", "--junit", "junit.xml"]).exits(1).says("Expected 40 Was 1");
    assert_eq!(junit(&project), ["other: clamp.c: failure pass"]);

    // A run that cannot start must not leave the last one's results in place.
    let missing = ["check", "--cc", "no-such-cc", "--junit", "junit.xml"];
    project.evocov(&missing).refuses("no-such-cc", "PATH", "install");
    assert_eq!(junit(&project), ["evocov: problems: error"]);

    // A runner that runs nothing passes nothing.
    let idle = ["check", "--cc", "gcc", "--runner", "true"];
    project.evocov(&idle).refuses("gcc", "do not run", "runner").never_says("passed");
}

/// Checks that the file has only what Jenkins's schema allows and that its totals add up. Gives
/// each suite's name and its sorted outcomes.
fn junit(project: &Project) -> Vec<String> {
    let text = project.read("junit.xml");
    let document = Document::parse(&text).unwrap();
    assert!(document.root_element().has_tag_name("testsuites"));
    for element in document.descendants().filter(Node::is_element) {
        assert_well_formed(element);
    }

    let describe = |suite: Node| {
        let outcome = |case: Node| {
            case.first_element_child().map_or("pass", |child| child.tag_name().name()).to_owned()
        };
        let mut outcomes = Vec::from_iter(suite.children().filter(Node::is_element).map(outcome));
        outcomes.sort();
        format!("{}: {}", suite.attribute("name").unwrap(), outcomes.join(" "))
    };
    document.root_element().children().filter(Node::is_element).map(describe).collect()
}

fn assert_well_formed(node: Node) {
    let (parent, required, optional) = match node.tag_name().name() {
        "testsuites" => ("", "tests failures errors", "name time"),
        "testsuite" => ("testsuites", "name tests failures errors", "time skipped"),
        "testcase" => ("testsuite", "name classname", "time"),
        "failure" | "error" => ("testcase", "message", "type"),
        other => panic!("unexpected element {other}"),
    };
    assert_eq!(node.parent().unwrap().tag_name().name(), parent, "{node:?}");
    assert!(required.split(' ').all(|name| node.has_attribute(name)), "{node:?}");
    let allowed = Vec::from_iter(required.split(' ').chain(optional.split(' ')));
    assert!(node.attributes().all(|attribute| allowed.contains(&attribute.name())), "{node:?}");

    for (total, tag) in [("tests", "testcase"), ("failures", "failure"), ("errors", "error")] {
        let count =
            node.descendants().filter(|element| element.has_tag_name(tag)).count().to_string();
        assert!(node.attribute(total).is_none_or(|stated| stated == count), "{total} of {node:?}");
    }
}
