//! The three files of one unit's tests.

use std::collections::BTreeSet;

use evocov_model::case::Test;
use evocov_model::hints;
use evocov_model::types::Kind;
use evocov_templates::{Template, context};

use super::NeedsC;
use super::arrange::{act, arrange};
use super::assertions::{assertions, digested_calls};
use super::expression::Writer;
use super::obstacles::has_misleading_typedef;
use super::shim::Shim;
use super::words::{Names, local};
use crate::project::Layout;
use crate::source::{self, Contents, Parts};

pub struct Files {
    pub tests: String,
    pub names: String,
    pub shim: String,
    /// How many tests have their bodies in the shim.
    pub in_c: usize,
}

/// `library` is the crate's name, and `includes` the ways from the shim to the unit's source and side files.
pub fn files(
    layout: &Layout,
    unit: usize,
    tests: &[&Test],
    library: &str,
    includes: &[String],
) -> Files {
    let (subject, settings) = (layout.subject, layout.settings);
    let scope = subject.scope(unit);
    let reaches = hints::reaches(scope.code);
    // Vector instructions may count on the alignment that C gives its arrays, and Rust does not.
    let linked = subject.linkage.linked(unit);
    let mut types = linked.flat_map(|it| &subject.codes[it].types.types);
    let has_vectors = types.any(|it| it.kind == Kind::Opaque && it.size >= 16);
    let Parts { hidden, contracts, helpers, declarations, definitions } =
        source::parts(subject, unit, tests, Contents::Tests, settings);
    let (mut shim, mut written, mut in_c, mut bodies) =
        (Shim::new(&scope.types), Vec::new(), Vec::new(), Vec::new());
    let (mut names, is_misleading) = (Names::default(), has_misleading_typedef(&scope.types));
    for (test, definition) in tests.iter().zip(definitions) {
        let mut comments = vec![source::comment(scope.code, test, settings.has_line_numbers())];
        comments.extend(source::notes(&scope, test));
        let stale = source::check(&scope, test).err();
        let mut facts = source::writer(subject, unit, &scope, &reaches, test);
        facts.aligns_inputs |= has_vectors;
        let in_rust = || {
            if is_misleading {
                return Err(NeedsC("a standard integer type that is defined otherwise"));
            }
            sections(facts, test, &mut shim)
        };
        let sections = match stale.is_none().then(in_rust) {
            None => Vec::new(),
            Some(Ok(sections)) => sections,
            Some(Err(NeedsC(what))) => {
                comments
                    .push(format!("Its body is in shim.c, because Rust cannot express {what}."));
                let name = shim.test(&test.name);
                bodies.push(definition);
                in_c.push(context! { name => &name, own => &test.name });
                vec![vec![format!("c::{name}();")]]
            }
        };
        let name = names.claim(&local(&test.name), &test.name);
        written.push(context! { name, comments, stale, sections });
    }
    let (count, id) = (in_c.len(), &layout.ids[unit]);
    let common =
        context! { unit => &subject.units[unit].name, id, library, in_c, ..shim.context() };
    Files {
        tests: Template::RustTests.render(context! { tests => written, has_stubs => shim.has_stubs(), ..common.clone() }),
        names: Template::RustNames.render(common.clone()),
        shim: Template::RustShim.render(context! {
            includes => includes.to_vec(), observes => false, is_timed => false, contracts, hidden, helpers, declarations, definitions => bodies, ..common
        }),
        in_c: count,
    }
}

/// Adds to `shim` only if all of the test can be written in Rust.
fn sections(
    facts: crate::expression::Writer,
    test: &Test,
    shim: &mut Shim,
) -> Result<Vec<Vec<String>>, NeedsC> {
    let results = test.scenario.calls.iter().filter_map(|it| it.result.as_ref());
    let own = BTreeSet::from_iter(test.scenario.objects.iter().map(|it| &it.name).chain(results));
    if BTreeSet::from_iter(own.iter().map(|it| local(it))).len() < own.len() {
        return Err(NeedsC("the names of its variables"));
    }
    let mut writer = Writer {
        bindings: facts.bindings,
        shim: shim.clone(),
        has_all_on_heap: facts.aligns_inputs,
        changed: Default::default(),
    };
    let act = act(&mut writer, &test.expected)?;
    let sections = vec![
        arrange(&mut writer)?,
        digested_calls(&test.expected),
        act,
        assertions(&mut writer, facts, &test.expected)?,
    ];
    *shim = writer.shim;
    Ok(sections)
}
