//! Import circles among the files of a crate, found by breadth-first search.
//!
//! A module and the files below it may use each other, so a circle is allowed if one of its files
//! is an ancestor of all the others. Any other circle has an edge from one child of the files'
//! nearest common ancestor to another, and never passes through that ancestor. So the search starts
//! from each such edge, and looks for a way back that stays below the ancestor.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::tidy::Violation;
use crate::tidy::imports::{Imports, imports};
use crate::tidy::source::{self, ModuleFile, Source};

/// Reports the shortest circles, leaving out those that share an edge with one already reported.
pub fn check(sources: &[Source]) -> Vec<Violation> {
    let mut violations = Vec::new();
    for files in source::crates(sources) {
        let imports = imports(&files);
        let mut circles = Vec::new();
        for (user, used_files) in imports.iter().enumerate() {
            for &used in used_files.keys() {
                circles.extend(shortest_circle(&files, &imports, Import { user, used }));
            }
        }
        circles.sort_by_key(Vec::len);
        let mut reported = BTreeSet::new();
        for circle in circles {
            if !circle.iter().any(|import| reported.contains(import)) {
                violations.push(describe(&files, &imports, &circle));
                reported.extend(circle);
            }
        }
    }
    violations
}

/// An edge between two files, by their places in the crate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Import {
    user: usize,
    used: usize,
}

fn shortest_circle(files: &[ModuleFile], imports: &Imports, first: Import) -> Option<Vec<Import>> {
    let module = &files[first.user].module;
    let pairs = module.iter().zip(&files[first.used].module);
    let ancestor = &module[..pairs.take_while(|(left, right)| left == right).count()];
    let is_below =
        |file: usize| files[file].module.starts_with(ancestor) && files[file].module != ancestor;
    if !is_below(first.user) || !is_below(first.used) {
        return None;
    }

    let mut ways = BTreeMap::from([(first.used, vec![first])]);
    let mut pending = VecDeque::from([first.used]);
    while let Some(user) = pending.pop_front() {
        for &used in imports[user].keys() {
            if is_below(used) && !ways.contains_key(&used) {
                ways.insert(used, [&ways[&user][..], &[Import { user, used }]].concat());
                pending.push_back(used);
            }
        }
    }
    ways.remove(&first.user)
}

fn describe(files: &[ModuleFile], imports: &Imports, circle: &[Import]) -> Violation {
    let path = |file: usize| &files[file].source.path;
    let mut message = String::from("import circle:");
    for &Import { user, used } in circle {
        let items = Vec::from_iter(imports[user][&used].iter().cloned()).join(", ");
        message +=
            &format!("\n    {} uses {}: {items}", path(user).display(), path(used).display());
    }
    Violation { files: circle.iter().map(|import| path(import.user).clone()).collect(), message }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circles(files: &[(&str, &str)]) -> Vec<String> {
        check(&source::sample(files)).into_iter().map(|violation| violation.message).collect()
    }

    #[test]
    fn every_way_to_name_a_siblings_item_closes_a_circle() {
        for user in [
            "use crate::b::B;",
            "use super::b::{self as other}; fn f(_: other::B) {}",
            "use crate::b::{self}; fn f(_: Vec<b::B>) {}",
            "use crate::b::*; fn f(_: B) {}",
            "use crate::Renamed;",
            "use super::*; fn f(_: Renamed) {}",
            "fn f() { use crate::b::B; }",
            "fn f() { assert!(crate::b::B::new()); }",
            "mod inner { use super::super::b::B; }",
        ] {
            let found = circles(&[
                ("lib.rs", "mod a; mod b; pub use b::B as Renamed;"),
                ("a.rs", &format!("pub struct A; {user}")),
                ("b.rs", "pub struct B(crate::a::A);"),
            ]);
            assert_eq!(
                found,
                ["import circle:\n    a.rs uses b.rs: B\n    b.rs uses a.rs: A"],
                "{user}"
            );
        }
    }

    #[test]
    fn a_parent_and_its_children_may_use_each_other() {
        let found = circles(&[
            ("lib.rs", "mod p;"),
            ("p/mod.rs", "mod a; mod b; pub struct P(a::A, b::B);"),
            ("p/a.rs", "pub struct A(super::P, super::b::B);"),
            ("p/b.rs", "pub struct B(super::P);"),
        ]);
        assert_eq!(found, [""; 0]);
    }

    #[test]
    fn a_circle_that_leaves_the_parent_counts() {
        let found = circles(&[
            ("lib.rs", "mod p; mod x;"),
            ("p.rs", "mod a; pub struct P(a::A);"),
            ("p/a.rs", "pub struct A(crate::x::X);"),
            ("x.rs", "pub struct X(crate::p::P);"),
        ]);
        let edges = ["p/a.rs uses x.rs: X", "x.rs uses p.rs: P", "p.rs uses p/a.rs: A"];
        assert_eq!(found, [format!("import circle:\n    {}", edges.join("\n    "))]);
    }

    #[test]
    fn unit_tests_may_use_any_file() {
        let found = circles(&[
            ("lib.rs", "mod a; mod b;"),
            ("a.rs", "pub struct A; #[cfg(test)] mod tests { use crate::b::B; }"),
            ("b.rs", "pub struct B(crate::a::A);"),
        ]);
        assert_eq!(found, [""; 0]);
    }
}
