//! Holds the user's rules against the code: a rule that matches nothing would be ignored in silence.

use std::collections::BTreeSet;

use evocov_build::Subject;
use evocov_model::code::Code;
use evocov_model::criteria::{Criterion, Justification};
use evocov_model::cxx::goes_by;
use evocov_model::ids::UnitId;
use evocov_model::rules::{InputKind, Pattern, Rules};
use evocov_model::{Problem, Result, suggest};
use evocov_testgen::goal_words;

use super::Sources;
use crate::graph::{self, TaskLabel};

/// Unless the subject `has_all` of the project's units, a name may be that of another.
pub fn check<'a>(rules: &Rules, subject: impl Fn() -> Subject<'a>, has_all: bool) -> Result<()> {
    if rules.fingerprint() == 0 {
        return Ok(());
    }
    let subject = subject();
    let problem = || {
        graph::run_one(TaskLabel::new("check settings", ""), || {
            inputs(&subject, has_all)
                .and_then(|()| functions(&subject, has_all))
                .and_then(|()| specs(&subject, has_all))
                .and_then(|()| interface(&subject, has_all))
                .and_then(|()| instances(&subject, has_all))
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
        sources.with_testers().flat_map(|(_, parsed)| {
            parsed.code.functions.iter().map(|function| (&parsed.code, function))
        })
    };
    if !has_all {
        return Ok(());
    }
    for Justification { function, goal, .. } in &sources.config.justifications {
        require_match(function, "function", functions().map(|(_, function)| function.name()))?;
        let own = functions().filter(|(_, candidate)| function.matches(candidate.name()));
        let mut words = Vec::from_iter(own.flat_map(|(code, function)| goal_words(code, function)));
        let unseen = sources.with_testers().flat_map(|(_, parsed)| &parsed.unseen);
        words.extend(unseen.map(|unseen| unseen.description.clone()));
        let is_known = |goal: &&String| {
            Criterion::of_goal(goal).is_none_or(|criterion| sources.criteria.has(criterion))
        };
        if let Some(goal) = goal.as_ref().filter(is_known).filter(|goal| !words.contains(goal)) {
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
    for scope in UnitId::all(subject.units.len()).map(|unit| subject.scope(unit)) {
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
    let names = names.iter().filter(|(kind, _)| *kind == rule.kind).map(|(_, name)| name.as_str());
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
        subject.codes.iter().flat_map(|code| {
            code.functions.iter().map(move |function| (*code, &function.declaration))
        })
    };
    let names = || defined().map(|(_, declaration)| declaration.name.as_str());
    let stubs = || subject.linkage.stubs.values().map(|(_, name)| name.as_str());
    let called = || subject.codes.iter().flat_map(|code| &code.used).map(String::as_str);
    for fixture in rules.fixtures() {
        let fitting = defined().filter(|(code, declaration)| {
            !declaration.is_static && code.signature(declaration).parameters.is_empty()
        });
        let fitting = Vec::from_iter(fitting.map(|(_, declaration)| declaration.name.as_str()));
        if !fitting.contains(&fixture.text()) {
            return Err(no_match(
                fixture,
                "function that is not static and has no parameters",
                fitting,
            ));
        }
    }
    if has_all {
        rules.stubbed.iter().try_for_each(|pattern| {
            require_match(pattern, "function of the project", names().chain(stubs()))
        })?;
        rules.real.iter().try_for_each(|pattern| {
            let of_libraries = subject.prebuilt.entries.iter().map(String::as_str);
            require_match(
                pattern,
                "function that the project or a library defines",
                names().chain(of_libraries),
            )
        })?;
        rules
            .traps
            .iter()
            .try_for_each(|pattern| require_match(pattern, "function", names().chain(called())))?;
    }
    Ok(())
}

fn specs(subject: &Subject, has_all: bool) -> Result<()> {
    let (specs, functions) =
        (&subject.rules.specs, || subject.codes.iter().flat_map(|code| &code.functions));
    let require_function = |name: &str, place: String| match functions()
        .any(|function| goes_by(function.name(), name))
    {
        true => Ok(()),
        false => {
            let remedy = suggest::remedy(
                name,
                functions().map(|function| function.name()),
                "define it in a source or a side file",
            );
            Err(Problem::new(place, format!("nothing defines a function `{name}`"), remedy))
        }
    };
    if !has_all {
        return Ok(());
    }
    if let Some(file) = specs
        .side_files
        .iter()
        .find(|file| !subject.units.iter().any(|unit| file.goes_with(&unit.path)))
    {
        return Err(no_match(
            &file.units,
            "source",
            subject.units.iter().map(|unit| unit.path.as_str()).collect(),
        ));
    }
    for terms in &specs.terms {
        require_match(
            &terms.function,
            "function that the project defines",
            functions().filter(|function| !function.is_spec).map(|function| function.name()),
        )?;
    }
    specs.structures.iter().try_for_each(|structure| {
        require_function(&structure.predicate.text, structure.predicate.place())
    })?;
    for protocol in &specs.protocols {
        protocol
            .functions
            .iter()
            .try_for_each(|function| require_function(function, protocol.pattern.place()))?;
    }
    // A stub would make a clause hold, or fail, whatever the code does.
    for (code, contract) in subject.codes.iter().flat_map(|code| {
        code.functions.iter().filter_map(move |function| Some((code, function.contract.as_ref()?)))
    }) {
        for name in Code::named_in(&code.functions[contract.wrapper])
            .filter(|name| subject.linkage.stubs.values().any(|(_, stub)| stub == *name))
        {
            let clause = contract.clauses.iter().find(|clause| clause.text.contains(name.as_str()));
            clause.map_or(Ok(()), |clause| require_function(name, clause.place.clone()))?;
        }
    }
    Ok(())
}

fn instances(subject: &Subject, has_all: bool) -> Result<()> {
    let is_made =
        |name: &String| subject.codes.iter().any(|code| code.cxx.instances.contains(name));
    match subject.rules.instances.iter().find(|own| has_all && !is_made(&own.text)) {
        Some(own) => Err(Problem::new(
            own.place(),
            format!("no source can make the instance `{}`", own.text),
            "name a template with its namespaces, and give it arguments that one of its sources knows",
        )),
        None => Ok(()),
    }
}

fn interface(subject: &Subject, has_all: bool) -> Result<()> {
    let Some(patterns) = &subject.rules.interface else { return Ok(()) };
    let mut names = BTreeSet::new();
    for (unit, parsed) in subject.units.iter().zip(&subject.parsed) {
        let headers = parsed.inputs.files().filter(|file| *file != unit.source);
        names.extend(headers.map(|file| evocov_project::name_of(file, subject.root, &unit.mounts)));
    }
    names.retain(|name| !name.starts_with('/'));
    match patterns.iter().find(|pattern| !names.iter().any(|name| pattern.matches_file(name))) {
        Some(pattern) if has_all => {
            Err(no_match(pattern, "included header", names.iter().map(String::as_str).collect()))
        }
        _ => Ok(()),
    }
}

fn require_match<'a>(
    pattern: &Pattern,
    what: &str,
    names: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let names = Vec::from_iter(names);
    if names.iter().any(|name| pattern.matches(name)) {
        Ok(())
    } else {
        Err(no_match(pattern, what, names))
    }
}

fn no_match(pattern: &Pattern, what: &str, names: Vec<&str>) -> Problem {
    let remedy = suggest::remedy(pattern.text(), names, "the project has none, so remove it");
    Problem::new(&pattern.place, format!("no {what} matches `{}`", pattern.text()), remedy)
}
