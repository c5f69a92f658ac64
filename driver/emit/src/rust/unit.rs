//! The three files of one unit's tests.

use std::collections::BTreeSet;

use evocov_model::types::Kind;
use evocov_plan::{Heading, Plan, Planner};
use evocov_templates::{Template, context, merge_maps};

use super::expression::RustPrinter;
use super::obstacles::has_misleading_typedef;
use super::shim::Shim;
use super::words::{RustNamespace, local};
use super::{InRust, NeedsC};
use crate::file::{FileRequest, paragraphs};
use crate::unity::{self, UnityParts};

pub struct UnitFiles {
    pub tests: String,
    pub names: String,
    pub shim: String,
    /// How many tests have their bodies in the shim.
    pub in_c: usize,
}

/// `id` is the unit's name as an identifier, and `library` the crate's. The request's includes are the shim's.
pub fn files(request: FileRequest, id: &str, library: &str) -> UnitFiles {
    let subject = request.subject;
    let scope = subject.scope(request.program.unit);
    let planner = Planner::new(&scope);
    // Vector instructions may count on the alignment that C gives its arrays, and Rust does not.
    let linked = subject.linkage.linked(request.program.unit);
    let mut types = linked.flat_map(|unit| &subject.codes[unit].types.types);
    let has_vectors = types.any(|ty| ty.kind == Kind::Opaque && ty.size >= 16);
    let is_misleading = has_misleading_typedef(&scope.types);

    let UnityParts { prelude, definitions } = unity::parts(request);
    let (mut shim, mut names) = (Shim::new(&scope.types), RustNamespace::default());
    let (mut tests, mut in_c, mut bodies_in_c) = (Vec::new(), Vec::new(), Vec::new());
    for (test, definition) in request.tests.iter().zip(definitions) {
        let heading = Heading::new(&scope, test);
        let mut comments = vec![heading.title(request.settings.has_line_numbers())];
        comments.extend(heading.notes);
        let plan = planner.plan(test);
        let printed = match &plan {
            Err(_) => Ok(Vec::new()),
            Ok(_) if is_misleading => {
                Err(NeedsC("a standard integer type that is defined otherwise"))
            }
            Ok(plan) => sections(plan, has_vectors, &mut shim),
        };
        let sections = printed.unwrap_or_else(|NeedsC(what)| {
            comments.push(format!("Its body is in shim.c, because Rust cannot express {what}."));
            let name = shim.test(&test.name);
            bodies_in_c.push(definition);
            in_c.push(context! { name => &name, own => &test.name });
            vec![vec![format!("c::{name}();")]]
        });
        let name = names.claim(&local(&test.name), &test.name);
        tests.push(context! { name, comments, stale => plan.err(), sections });
    }
    let (count, unit) = (in_c.len(), &subject.units[request.program.unit].name);
    let common = context! { unit, id, library, in_c, ..shim.context() };
    let has_stubs = shim.has_stubs();
    UnitFiles {
        tests: Template::RustTests.render(context! { tests, has_stubs, ..common.clone() }),
        names: Template::RustNames.render(common.clone()),
        shim: Template::RustShim.render(context! { bodies_in_c, ..merge_maps([prelude, common]) }),
        in_c: count,
    }
}

/// The paragraphs of a test's body. It adds to `shim` only if all of the test can be written in Rust.
fn sections(plan: &Plan, has_vectors: bool, shim: &mut Shim) -> InRust<Vec<Vec<String>>> {
    let scenario = plan.bindings.scenario;
    let results = scenario.all_calls().filter_map(|call| call.result.as_ref());
    let own =
        BTreeSet::from_iter(scenario.objects.iter().map(|object| &object.name).chain(results));
    if BTreeSet::from_iter(own.iter().map(|name| local(name))).len() < own.len() {
        return Err(NeedsC("the names of its variables"));
    }
    let mut printer = RustPrinter {
        bindings: plan.bindings,
        shim: shim.clone(),
        has_all_on_heap: plan.aligns_objects || has_vectors,
        changed: BTreeSet::new(),
    };
    // The calls are printed first, so that where two names clash a function keeps its own.
    let earlier_calls = printer.statements(&plan.earlier_calls)?;
    let calls = printer.statements(&plan.calls)?;
    let observers = printer.statements(&plan.observers)?;
    let set_up = paragraphs(&plan.set_up).map(|paragraph| printer.statements(paragraph));
    let mut before = set_up.collect::<InRust<Vec<_>>>()?;
    before.extend([earlier_calls, calls, observers]);
    let assertions = printer.assertions(&plan.assertions)?;
    let clean_up = printer.statements(&plan.clean_up)?;

    let finished = |lines: Vec<_>| lines.into_iter().map(|line| printer.finished(line)).collect();
    let mut sections = Vec::from_iter(before.into_iter().map(finished));
    sections.extend([assertions, finished(clean_up)]);
    *shim = printer.shim;
    Ok(sections)
}
