//! Nothing of the user's is lost.

mod builds;
mod outputs;
mod stored_tests;

use crate::support::Project;

const PRICE: &str =
    "int price(int litres)\n{\n    if (litres > 100)\n        return 2;\n    return 3;\n}\n";
const DEPOSIT: &str = "int deposit(int crates) { if (crates > 4) return 9; return 0; }\n";
const SUITE: &str = "evocov-suite/price.c.toml";

/// A project with stored tests of `price`.
fn priced() -> Project {
    let project = Project::of(&[("price.c", PRICE)]);
    project.generate(&[]).exits(0);
    project
}

fn append(project: &Project, name: &str, text: &str) {
    project.write(name, &(project.read(name) + text));
}
