//! Reads the tables of `evocov.toml` that say what the user knows of the code: `[inputs]`,
//! `[stubs]` and `[tests]`.

use std::path::PathBuf;

use evocov_model::case::is_identifier;
use evocov_model::rules::{Demands, InputKind, Number, Rule, Rules, Undefined};
use evocov_model::specs::Specs;
use evocov_model::{Problem, Result};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::grammars;
use super::settings_file::{NamedFile, SettingsFile, TomlValue};

const LONGEST_BUFFER: i128 = 1 << 16;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an [interface] table")]
pub(super) struct StoredInterface {
    headers: Option<Vec<Spanned<String>>>,
    instances: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a [stubs] table")]
pub(super) struct StoredStubs {
    always: Vec<Spanned<String>>,
    never: Vec<Spanned<String>>,
    other_units: bool,
    pub sources: Vec<Spanned<PathBuf>>,
    pub libraries: Vec<Spanned<PathBuf>>,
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
pub(super) struct InputRules {
    pub rules: Vec<Rule>,
    pub grammar_files: Vec<PathBuf>,
}

/// The keys that a rule for this kind of input may have.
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

impl SettingsFile<'_> {
    pub(super) fn rules(
        &self,
        inputs: Vec<Rule>,
        specs: Specs,
        stubs: StoredStubs,
        tests: StoredTests,
        interface: StoredInterface,
        libm_ulps: Option<u32>,
    ) -> Result<Rules> {
        let pattern = |text: &Spanned<String>| self.pattern(text.get_ref(), text.span().start);
        let patterns = |all: &[Spanned<String>]| all.iter().map(pattern).collect::<Result<_>>();
        let class = |text: &Spanned<String>| {
            Undefined::all().find(|class| class.name() == text.get_ref()).ok_or_else(|| {
                let names = Vec::from_iter(Undefined::all().map(Undefined::name));
                self.unknown("class", text.get_ref(), text.span().start, &names)
            })
        };
        let instance = |text: &Spanned<String>| {
            let words = self.words_at(text.get_ref().trim(), text.span().start);
            if !words.text.ends_with('>') || words.text.contains([';', '{', '#', '\n']) {
                let cause = format!("`{}` is no instance of a template", words.text);
                return Err(Problem::new(words.place(), cause, "write it as in \"Ring<int, 4>\""));
            }
            Ok(words)
        };
        Ok(Rules {
            sets_private_state: tests.private_state,
            libm_ulps,
            interface: interface.headers.as_deref().map(patterns).transpose()?,
            instances: interface.instances.iter().map(instance).collect::<Result<_>>()?,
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

    pub(super) fn inputs(&self, document: &DeTable) -> Result<InputRules> {
        let mut rules = InputRules::default();
        let Some(inputs) = document.get("inputs") else { return Ok(rules) };
        for (kind, name) in InputKind::TABLES {
            let tables =
                self.table(inputs)?.get(name).map(|table| self.table(table)).transpose()?;
            for (key, value) in tables.into_iter().flatten() {
                self.add_rules(kind, key.get_ref(), key.span().start, value, &mut rules)?;
            }
        }
        Ok(rules)
    }

    /// Adds the rules in the table for `name`. TOML reads an unquoted name with dots as nested
    /// tables, so their keys are joined again to give the same rule as the quoted name.
    fn add_rules(
        &self,
        kind: InputKind,
        name: &str,
        offset: usize,
        value: &TomlValue,
        inputs: &mut InputRules,
    ) -> Result<()> {
        let table = self.table(value)?;
        let (nested, own): (Vec<_>, Vec<_>) =
            table.iter().partition(|(_, value)| value.get_ref().is_table());
        if !own.is_empty() || nested.is_empty() {
            let mut demands = Demands::default();
            for (key, value) in own {
                match &**key.get_ref() {
                    other if !keys(kind).contains(&other) => {
                        return Err(self.unknown("key", other, key.span().start, keys(kind)));
                    }
                    "grammar" => {
                        let NamedFile { path, bytes } = self.named_file(&self.words(value)?)?;
                        demands.grammar = Some(grammars::abnf(&path, &bytes)?.into());
                        inputs.grammar_files.push(path);
                    }
                    "regex" => demands.grammar = Some(grammars::regex(&self.words(value)?)?.into()),
                    key => self.demand(key, value, &mut demands)?,
                }
            }
            if table.contains_key("grammar") && table.contains_key("regex") {
                let cause = format!("`{name}` has both a grammar and a regex");
                return Err(Problem::new(self.place(offset), cause, "remove one"));
            }
            self.require_sense(name, offset, &demands)?;
            inputs.rules.push(Rule { kind, pattern: self.pattern(name, offset)?, demands });
        }
        for (key, value) in nested {
            let name = format!("{name}.{}", key.get_ref());
            self.add_rules(kind, &name, key.span().start, value, inputs)?;
        }
        Ok(())
    }

    /// Reads one key of a rule into `demands`.
    fn demand(&self, key: &str, value: &TomlValue, demands: &mut Demands) -> Result<()> {
        let wrong = |what: &str| {
            Problem::new(
                self.place(value.span().start),
                format!("`{key}` must be {what}"),
                "correct or remove it",
            )
        };
        let value = value.get_ref();
        let bound =
            |item| number(item).ok_or_else(|| wrong("a number, or an enum constant in quotes"));
        let flag = || value.as_bool().ok_or_else(|| wrong("true or false"));
        match (key, number(value)) {
            ("min", _) => demands.min = Some(bound(value)?),
            ("max", _) => demands.max = Some(bound(value)?),
            ("values", _) => {
                let items = value.as_array().ok_or_else(|| wrong("an array"))?;
                demands.values =
                    Some(items.iter().map(|item| bound(item.get_ref())).collect::<Result<_>>()?);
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
            // Only `max_delay` is left.
            (_, Some(Number::Int(reads @ 0..=0xFFFF_FFFF))) => {
                demands.max_delay = Some(reads as u32)
            }
            _ => return Err(wrong("a number of reads")),
        }
        Ok(())
    }

    /// Refuses demands that no value meets, or that demand nothing.
    fn require_sense(&self, name: &str, offset: usize, demands: &Demands) -> Result<()> {
        let real = |bound: &Option<Number>| match bound {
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
}

fn number(value: &DeValue) -> Option<Number> {
    match value {
        DeValue::Integer(literal) => {
            i128::from_str_radix(literal.as_str(), literal.radix()).ok().map(Number::Int)
        }
        DeValue::Float(literal) => {
            literal.as_str().parse().ok().filter(|real: &f64| !real.is_nan()).map(Number::Float)
        }
        DeValue::Boolean(literal) => Some(Number::Int((*literal).into())),
        DeValue::String(name) => is_identifier(name).then(|| Number::Name(name.to_string())),
        _ => None,
    }
}
