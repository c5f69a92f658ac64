//! Parsers for the values of options. Each error says what to give instead.

use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use evocov_model::code::Location;
use evocov_model::criteria::Criterion;
use evocov_model::results::Measure;
use evocov_pipeline::options::{Feature, Shard, StrategyName};

/// Takes one of the listed names, and gives the value beside it.
fn one_of<T: Clone + Send + Sync + 'static>(
    choices: Vec<(PossibleValue, T)>,
) -> impl TypedValueParser<Value = T> {
    let names = PossibleValuesParser::new(choices.iter().map(|(name, _)| name.clone()));
    names.try_map(move |given| {
        let choice = choices.iter().find(|(name, _)| name.get_name() == given);
        choice.map(|(_, value)| value.clone()).ok_or("there is no such name")
    })
}

pub fn criterion() -> impl TypedValueParser<Value = Criterion> {
    PossibleValuesParser::new(Criterion::names()).try_map(|name| name.parse::<Criterion>())
}

pub fn measure() -> impl TypedValueParser<Value = Measure> {
    one_of(Measure::ALL.into_iter().map(|measure| (measure.name().into(), measure)).collect())
}

pub fn feature() -> impl TypedValueParser<Value = Feature> {
    one_of(Feature::ALL.iter().map(|feature| (feature.name().into(), *feature)).collect())
}

pub fn strategy() -> impl TypedValueParser<Value = StrategyName> {
    let choice = |name, value, help| (PossibleValue::new(name).help(help), value);
    one_of(vec![
        choice(
            "auto",
            StrategyName::Auto,
            "Cheap ones first, then most for those that make progress",
        ),
        choice("random", StrategyName::Random, "New values for all that a run has read"),
        choice("lattice", StrategyName::Lattice, "The edges of intervals across each type's range"),
        choice("genetic", StrategyName::Genetic, "Mutation and splicing toward many goals at once"),
        choice("swarm", StrategyName::Swarm, "A particle swarm for each goal"),
        choice("local", StrategyName::Local, "One number at a time, in growing steps"),
    ])
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a positive number of seconds")
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a number from 0 to 100")
}

pub fn shard(text: &str) -> Result<Shard, &'static str> {
    match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
        Some((Ok(number), Ok(count))) if (1..=count).contains(&number) => {
            Ok(Shard { number, count })
        }
        _ => Err("give K/N with K from 1 to N, such as 2/4"),
    }
}

/// Reads `FILE:LINE`. A column may follow, as in a compiler's message.
pub fn place(text: &str) -> Result<Location, &'static str> {
    let split = |text: &str| {
        let (file, line) = text.trim_end_matches(':').rsplit_once(':')?;
        Some(Location { file: file.to_owned(), line: line.parse().ok()? })
    };
    let last = split(text).ok_or("give FILE:LINE, such as src/ring.c:41")?;
    Ok(split(&last.file).unwrap_or(last))
}
