//! The tables of `evocov.toml` that say what the user knows: `[inputs]`, `[stubs]` and `[tests]`.

use std::path::PathBuf;

use evocov_model::case::is_identifier;
use evocov_model::rules::{Demands, InputKind, Number, Pattern, Rule, Rules, Undefined};
use evocov_model::specs::Specs;
use evocov_model::{Problem, Result, suggest};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Source, grammars};

const LONGEST_BUFFER: i128 = 1 << 16;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a [stubs] table")]
pub(super) struct StoredStubs {
    always: Vec<Spanned<String>>,
    never: Vec<Spanned<String>>,
    other_units: bool,
    pub sources: Vec<Spanned<PathBuf>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a [tests] table")]
pub(super) struct StoredTests {
    #[serde(default)]
    private_state: bool,
    set_up: Option<Spanned<String>>,
    tear_down: Option<Spanned<String>>,
    traps: Vec<Spanned<String>>,
    tolerate: Vec<Spanned<String>>,
}

#[derive(Default)]
pub(super) struct Inputs {
    pub rules: Vec<Rule>,
    pub grammar_files: Vec<PathBuf>,
}

fn keys(kind: InputKind) -> &'static [&'static str] {
    match kind {
        InputKind::Parameter | InputKind::Type => &[
            "min",
            "max",
            "values",
            "non_null",
            "length",
            "factory",
            "grammar",
            "regex",
            "near_misses",
        ],
        InputKind::Global => &[
            "min",
            "max",
            "values",
            "non_null",
            "length",
            "fixed",
            "max_delay",
            "grammar",
            "regex",
            "near_misses",
        ],
        InputKind::Field => &[
            "min",
            "max",
            "values",
            "non_null",
            "length",
            "max_delay",
            "grammar",
            "regex",
            "near_misses",
        ],
        InputKind::Result => &["min", "max", "values", "non_null"],
        InputKind::Volatile => &["min", "max", "values", "max_delay"],
    }
}

impl Source<'_> {
    pub(super) fn rules(
        &self,
        inputs: Vec<Rule>,
        specs: Specs,
        stubs: StoredStubs,
        tests: StoredTests,
    ) -> Result<Rules> {
        let pattern = |it: &Spanned<String>| self.pattern(it.get_ref(), it.span().start);
        let patterns = |all: &[Spanned<String>]| all.iter().map(pattern).collect::<Result<_>>();
        let class = |it: &Spanned<String>| {
            Undefined::all().find(|class| class.name() == it.get_ref()).ok_or_else(|| {
                let names = Vec::from_iter(Undefined::all().map(Undefined::name));
                self.unknown("class", it.get_ref(), it.span().start, &names)
            })
        };
        Ok(Rules {
            sets_private_state: tests.private_state,
            inputs,
            specs,
            stubbed: patterns(&stubs.always)?,
            real: patterns(&stubs.never)?,
            stubs_other_units: stubs.other_units,
            traps: patterns(&tests.traps)?,
            set_up: tests.set_up.as_ref().map(pattern).transpose()?,
            tear_down: tests.tear_down.as_ref().map(pattern).transpose()?,
            tolerated: tests.tolerate.iter().map(class).collect::<Result<_>>()?,
        })
    }

    pub(super) fn inputs(&self, document: &DeTable) -> Result<Inputs> {
        let mut rules = Inputs::default();
        let Some(inputs) = document.get("inputs") else { return Ok(rules) };
        for (kind, name) in InputKind::TABLES {
            let tables = self.table(inputs)?.get(name).map(|it| self.table(it)).transpose()?;
            for (key, value) in tables.into_iter().flatten() {
                self.add_rules(kind, key.get_ref(), key.span().start, value, &mut rules)?;
            }
        }
        Ok(rules)
    }

    pub(super) fn table<'t, 'i>(&self, value: &'t Spanned<DeValue<'i>>) -> Result<&'t DeTable<'i>> {
        value.get_ref().as_table().ok_or_else(|| {
            let remedy =
                "write it as in: [inputs.parameters] \"set_speed.rpm\" = { min = 0, max = 8000 }, or [contracts.set_speed]";
            Problem::new(self.place(value.span().start), "this must be a table", remedy)
        })
    }

    /// TOML makes tables of a name with dots that is not quoted, which means the same here.
    fn add_rules(
        &self,
        kind: InputKind,
        name: &str,
        offset: usize,
        value: &Spanned<DeValue>,
        inputs: &mut Inputs,
    ) -> Result<()> {
        let (inner, own): (Vec<_>, Vec<_>) =
            self.table(value)?.iter().partition(|it| it.1.get_ref().is_table());
        if !own.is_empty() || inner.is_empty() {
            let mut demands = Demands::default();
            for (key, value) in own {
                if !keys(kind).contains(&&**key.get_ref()) {
                    return Err(self.unknown("key", key.get_ref(), key.span().start, keys(kind)));
                }
                match &**key.get_ref() {
                    "grammar" => {
                        let (path, bytes) = self.named_file(&self.words(value)?)?;
                        demands.grammar = Some(grammars::abnf(&path, &bytes)?.into());
                        inputs.grammar_files.push(path);
                    }
                    "regex" => demands.grammar = Some(grammars::regex(&self.words(value)?)?.into()),
                    key => self.demand(key, value, &mut demands)?,
                }
            }
            if ["grammar", "regex"]
                .iter()
                .all(|it| self.table(value).is_ok_and(|own| own.contains_key(*it)))
            {
                return Err(Problem::new(
                    self.place(offset),
                    format!("`{name}` has both a grammar and a regex"),
                    "remove one",
                ));
            }
            self.require_sense(name, offset, &demands)?;
            inputs.rules.push(Rule { kind, pattern: self.pattern(name, offset)?, demands });
        }
        inner.into_iter().try_for_each(|(key, value)| {
            self.add_rules(
                kind,
                &format!("{name}.{}", key.get_ref()),
                key.span().start,
                value,
                inputs,
            )
        })
    }

    fn demand(&self, key: &str, value: &Spanned<DeValue>, demands: &mut Demands) -> Result<()> {
        let wrong = |what: &str| {
            Problem::new(
                self.place(value.span().start),
                format!("`{key}` must be {what}"),
                "correct or remove it",
            )
        };
        let value = value.get_ref();
        let bound = |it| number(it).ok_or_else(|| wrong("a number, or an enum constant in quotes"));
        let flag = || value.as_bool().ok_or_else(|| wrong("true or false"));
        match (key, number(value)) {
            ("min", _) => demands.min = Some(bound(value)?),
            ("max", _) => demands.max = Some(bound(value)?),
            ("values", _) => {
                let items = value.as_array().ok_or_else(|| wrong("an array"))?;
                demands.values =
                    Some(items.iter().map(|it| bound(it.get_ref())).collect::<Result<_>>()?);
            }
            ("fixed", _) => demands.is_fixed = flag()?,
            ("near_misses", _) => demands.has_no_near_misses = !flag()?,
            ("non_null", _) => demands.non_null = flag()?,
            ("length", length @ Some(Number::Name(_) | Number::Int(1..=LONGEST_BUFFER))) => {
                demands.length = length
            }
            ("length", _) => {
                return Err(wrong(&format!("a name in quotes, or from 1 to {LONGEST_BUFFER}")));
            }
            ("factory", Some(Number::Name(name))) => demands.factory = Some(name),
            ("factory", _) => return Err(wrong("a function's name in quotes")),
            (_, Some(Number::Int(reads @ 0..=0xFFFF_FFFF))) => {
                demands.max_delay = Some(reads as u32)
            }
            _ => return Err(wrong("a number of reads")),
        }
        Ok(())
    }

    fn require_sense(&self, name: &str, offset: usize, demands: &Demands) -> Result<()> {
        let real = |it: &Option<Number>| match it {
            Some(Number::Int(value)) => Some(*value as f64),
            Some(Number::Float(value)) => Some(*value),
            _ => None,
        };
        let (cause, remedy) = match (real(&demands.min), real(&demands.max)) {
            (Some(min), Some(max)) if min > max => {
                ("the range is empty: `min` is above `max`", "swap them")
            }
            _ if demands.values.as_ref().is_some_and(Vec::is_empty) => {
                ("the range is empty: `values` has none", "list some")
            }
            _ if *demands == Demands::default() => {
                ("nothing is demanded", "remove the line, or give `min` and `max` or the like")
            }
            _ => return Ok(()),
        };
        Err(Problem::new(self.place(offset), format!("for `{name}`, {cause}"), remedy))
    }

    pub(super) fn pattern(&self, text: &str, offset: usize) -> Result<Pattern> {
        let place = self.place(offset);
        Pattern::new(text, place.clone())
            .map_err(|error| Problem::new(place, error, "give a name or a glob"))
    }

    pub(super) fn unknown(&self, what: &str, name: &str, offset: usize, valid: &[&str]) -> Problem {
        let nearest = suggest::remedy(name, valid.iter().copied(), "");
        let remedy = format!("{nearest} Here it can be: {}", valid.join(", "));
        Problem::new(self.place(offset), format!("unknown {what} `{name}`"), remedy)
    }
}

fn number(value: &DeValue) -> Option<Number> {
    match value {
        DeValue::Integer(it) => i128::from_str_radix(it.as_str(), it.radix()).ok().map(Number::Int),
        DeValue::Float(it) => {
            it.as_str().parse().ok().filter(|it: &f64| !it.is_nan()).map(Number::Float)
        }
        DeValue::Boolean(it) => Some(Number::Int((*it).into())),
        DeValue::String(name) => is_identifier(name).then(|| Number::Name(name.to_string())),
        _ => None,
    }
}
