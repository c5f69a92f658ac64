//! Holds the user's rules against the code: a rule that matches nothing would be ignored in silence.

use std::collections::BTreeSet;

use evocov_build::Subject;
use evocov_model::code::Code;
use evocov_model::criteria::{Criterion, Justification};
use evocov_model::rules::{InputKind, Pattern, Rules};
use evocov_model::specs::Terms;
use evocov_model::{Problem, Result, suggest};
use evocov_testgen::goal_words;

use super::Sources;
use crate::graph::{self, Label};

/// Unless the subject `has_all` of the project's units, a name may be that of another.
pub fn check<'a>(rules: &Rules, subject: impl Fn() -> Subject<'a>, has_all: bool) -> Result<()> {
    if rules.fingerprint() == 0 {
        return Ok(());
    }
    let subject = subject();
    let problem = || {
        graph::run_one(Label::new("check settings", ""), || {
            inputs(&subject, has_all)
                .and_then(|()| functions(&subject, has_all))
                .and_then(|()| specs(&subject, has_all))
        })
    };
    // Each step of a build comes here, so a good verdict is remembered.
    match subject.remembered(&("rules", has_all), || problem().is_ok().to_string()).as_str() {
        "true" => Ok(()),
        _ => problem(),
    }
}

/// One that no longer fits the code must not linger as if it still vouched for something.
pub fn check_justifications(sources: &Sources, has_all: bool) -> Result<()> {
    let functions = || {
        sources
            .with_testers()
            .flat_map(|(_, it)| it.code.functions.iter().map(|function| (&it.code, function)))
    };
    for Justification { function, goal, .. } in
        sources.config.justifications.iter().filter(|_| has_all)
    {
        require_match(function, "function", functions().map(|it| it.1.name()))?;
        let own = functions().filter(|it| function.matches(it.1.name()));
        let mut words = Vec::from_iter(own.flat_map(|(code, function)| goal_words(code, function)));
        let unseen = sources.with_testers().flat_map(|(_, parsed)| &parsed.unseen);
        words.extend(unseen.map(|unseen| unseen.description.clone()));
        let is_known =
            |goal: &&String| Criterion::of_goal(goal).is_none_or(|it| sources.criteria.has(it));
        if let Some(goal) = goal.as_ref().filter(is_known).filter(|it| !words.contains(it)) {
            let remedy = suggest::remedy(
                goal,
                words.iter().map(String::as_str),
                "remove it, or copy a goal from `evocov list --function`",
            );
            return Err(Problem::new(
                &function.place,
                format!("`{}` has no goal `{goal}`", function.text()),
                remedy,
            ));
        }
    }
    Ok(())
}

fn inputs(subject: &Subject, has_all: bool) -> Result<()> {
    let (mut used, mut names) = (BTreeSet::<usize>::new(), BTreeSet::new());
    for scope in (0..subject.units.len()).map(|unit| subject.scope(unit)) {
        let constraints = scope.constraints();
        constraints.problems.first().cloned().map_or(Ok(()), Err)?;
        used.extend(&constraints.used);
        names.extend(constraints.names.iter().cloned());
    }
    let mut unused = subject
        .rules
        .inputs
        .iter()
        .enumerate()
        .filter(|(number, _)| has_all && !used.contains(number));
    let Some((_, rule)) = unused.next() else { return Ok(()) };
    let names = names.iter().filter(|it| it.0 == rule.kind).map(|it| it.1.as_str());
    let what = match rule.kind {
        InputKind::Parameter => "parameter, as in `function.parameter`,",
        InputKind::Global => "global variable",
        InputKind::Field => "field, as in `struct_name.field`,",
        InputKind::Type => "typedef, struct or enum",
        InputKind::Result => "stub",
        InputKind::Volatile => "volatile variable or register",
    };
    require_match(&rule.pattern, what, names)?;
    let cause =
        format!("what is demanded of `{}` makes no sense for its type", rule.pattern.text());
    let remedy = "bounds are for numbers, `non_null` and `length` for pointers, grammars for those to bytes, and `factory` for parameters";
    Err(Problem::new(&rule.pattern.place, cause, remedy))
}

fn functions(subject: &Subject, has_all: bool) -> Result<()> {
    let rules = subject.rules;
    let defined = || {
        subject
            .codes
            .iter()
            .flat_map(|code| code.functions.iter().map(move |it| (*code, &it.declaration)))
    };
    let names = || defined().map(|(_, it)| it.name.as_str());
    let stubs = || subject.linkage.stubs.values().map(|(_, name)| name.as_str());
    let called = || subject.codes.iter().flat_map(|code| &code.used).map(String::as_str);
    for fixture in rules.fixtures() {
        let fitting = defined()
            .filter(|(code, it)| !it.is_static && code.signature(it).parameters.is_empty());
        let fitting = Vec::from_iter(fitting.map(|(_, it)| it.name.as_str()));
        if !fitting.contains(&fixture.text()) {
            return Err(no_match(
                fixture,
                "function that is not static and has no parameters",
                fitting,
            ));
        }
    }
    if has_all {
        rules.stubbed.iter().try_for_each(|it| {
            require_match(it, "function of the project", names().chain(stubs()))
        })?;
        rules
            .real
            .iter()
            .try_for_each(|it| require_match(it, "function that the project defines", names()))?;
        rules
            .traps
            .iter()
            .try_for_each(|it| require_match(it, "function", names().chain(called())))?;
    }
    Ok(())
}

fn specs(subject: &Subject, has_all: bool) -> Result<()> {
    let (specs, functions) =
        (&subject.rules.specs, || subject.codes.iter().flat_map(|it| &it.functions));
    let require_function = |name: &str, place: String| match functions().any(|it| it.name() == name)
    {
        true => Ok(()),
        false => {
            let remedy = suggest::remedy(
                name,
                functions().map(|it| it.name()),
                "define it in a source or a side file",
            );
            Err(Problem::new(place, format!("nothing defines a function `{name}`"), remedy))
        }
    };
    let is_unsupported = |terms: &&Terms| {
        let mut owners = subject
            .codes
            .iter()
            .filter(|code| code.functions.iter().any(|it| terms.function.matches(it.name())))
            .peekable();
        owners.peek().is_some() && owners.all(|code| !code.facts().has_contracts)
    };
    if let Some(terms) = specs.terms.iter().find(is_unsupported) {
        return Err(Problem::new(
            &terms.function.place,
            "a function of C++ can have no contract",
            "remove it, and bound its inputs in [inputs.parameters]",
        ));
    }
    if !has_all {
        return Ok(());
    }
    if let Some(file) = specs
        .side_files
        .iter()
        .find(|file| !subject.units.iter().any(|it| file.goes_with(&it.path)))
    {
        return Err(no_match(
            &file.units,
            "source",
            subject.units.iter().map(|it| it.path.as_str()).collect(),
        ));
    }
    for terms in &specs.terms {
        require_match(
            &terms.function,
            "function that the project defines",
            functions().filter(|it| !it.is_spec).map(|it| it.name()),
        )?;
    }
    specs
        .structures
        .iter()
        .try_for_each(|it| require_function(&it.predicate.text, it.predicate.place()))?;
    for protocol in &specs.protocols {
        protocol
            .functions
            .iter()
            .try_for_each(|it| require_function(it, protocol.pattern.place()))?;
    }
    // A stub would make a clause hold, or fail, whatever the code does.
    for (code, contract) in subject.codes.iter().flat_map(|code| {
        code.functions.iter().filter_map(move |it| Some((code, it.contract.as_ref()?)))
    }) {
        for name in Code::named_in(&code.functions[contract.wrapper])
            .filter(|name| subject.linkage.stubs.values().any(|it| it.1 == **name))
        {
            let clause = contract.clauses.iter().find(|it| it.text.contains(name.as_str()));
            clause.map_or(Ok(()), |it| require_function(name, it.place.clone()))?;
        }
    }
    Ok(())
}

fn require_match<'a>(
    pattern: &Pattern,
    what: &str,
    names: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let names = Vec::from_iter(names);
    if names.iter().any(|it| pattern.matches(it)) {
        Ok(())
    } else {
        Err(no_match(pattern, what, names))
    }
}

fn no_match(pattern: &Pattern, what: &str, names: Vec<&str>) -> Problem {
    let remedy = suggest::remedy(pattern.text(), names, "the project has none, so remove it");
    Problem::new(&pattern.place, format!("no {what} matches `{}`", pattern.text()), remedy)
}
