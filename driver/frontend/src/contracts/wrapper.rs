//! The text of one wrapper: its preconditions, the old values, the call, and its postconditions.

use std::collections::BTreeMap;

use evocov_model::code::{Code, Function};
use evocov_model::contract::{Clause, ClauseKind};
use evocov_model::specs::Words;
use evocov_model::types::TypeId;
use evocov_model::{Problem, Result, literal};
use evocov_templates::{Template, context};

use crate::tokens::{self, Token};
use crate::wording::join;

/// As the worker's `enum phase` has them.
const CALL: u8 = 0;
const BEFORE: u8 = 1;
const AFTER: u8 = 2;

pub struct Wrapper {
    pub name: String,
    pub for_search: String,
    pub for_tests: String,
    pub clauses: Vec<Clause>,
}

pub struct Draft<'a> {
    pub code: &'a Code,
    pub function: &'a Function,
    /// Each with the words that it comes from.
    clauses: Vec<(ClauseKind, String, Words)>,
    before: Vec<(String, Words)>,
    /// By their initial values.
    olds: BTreeMap<String, String>,
    names: Vec<String>,
}

/// The tokens of what is to stand between a macro's parentheses.
fn expression(words: &Words) -> Result<Vec<Token<'_>>> {
    let all = tokens::split(words.text.as_bytes());
    let depth =
        all.iter().try_fold(0, |depth, it| Some(depth + it.nesting()).filter(|it| *it >= 0));
    let is_stray = |it: &Token| {
        [&b";"[..], b"{", b"}", b"\\", b"#"].contains(&it.text) || it.text.contains(&b'\n')
    };
    if all.is_empty() || depth != Some(0) || all.iter().any(is_stray) {
        let remedy = "close each bracket; statements go in a function of a side file";
        return Err(Problem::new(
            words.place(),
            format!("`{}` is no C expression", words.text.trim()),
            remedy,
        ));
    }
    let sign = |at: usize| all.get(at).map_or(&b""[..], |it| it.text);
    let touches = |at: usize| all.get(at + 1).is_some_and(|it| it.offset == all[at].end());
    let changes = |at: usize| match sign(at) {
        b"=" => {
            sign(at + 1) != b"="
                && ![&b"="[..], b"!", b"<", b">"].contains(&sign(at.wrapping_sub(1)))
        }
        b"+" | b"-" => sign(at + 1) == sign(at) && touches(at),
        _ => false,
    };
    if (0..all.len()).any(changes) {
        return Err(Problem::new(
            words.place(),
            format!("`{}` changes a value", words.text.trim()),
            "a clause only compares; equality is `==`",
        ));
    }
    Ok(all)
}

impl<'a> Draft<'a> {
    pub fn new(code: &'a Code, function: &'a Function) -> Self {
        let names =
            function.declaration.parameters.iter().map(|it| it.identifier.clone()).collect();
        Self {
            code,
            function,
            clauses: Vec::new(),
            before: Vec::new(),
            olds: BTreeMap::new(),
            names,
        }
    }

    /// Each with its type.
    pub fn parameters(&self) -> Vec<(String, TypeId)> {
        let declaration = &self.function.declaration;
        let names = declaration
            .parameters
            .iter()
            .map(|it| if it.identifier.is_empty() { &it.name } else { &it.identifier });
        names.cloned().zip(self.code.signature(declaration).parameters.iter().copied()).collect()
    }

    pub fn result(&self) -> (&'static str, TypeId) {
        let name =
            if self.parameters().iter().any(|it| it.0 == "result") { "returned" } else { "result" };
        (name, self.code.types[self.code.signature(&self.function.declaration).result].plain)
    }

    /// One that hides nothing.
    fn fresh_name(&mut self, wish: &str) -> String {
        let is_free = |name: &String| {
            !self.code.identifiers.contains(name)
                && !self.code.macros.contains(name)
                && !self.names.contains(name)
        };
        let name = evocov_model::free_name(wish, "_", is_free);
        self.names.push(name.clone());
        name
    }

    /// Declares a variable before the call, and gives its name. `like` is an expression of its type, where `ty` has no spelling.
    pub fn keep(
        &mut self,
        wish: &str,
        ty: Option<TypeId>,
        like: &str,
        value: &str,
        origin: &Words,
    ) -> String {
        if let Some(known) = self.olds.get(value) {
            return known.clone();
        }
        let name = self.fresh_name(wish);
        let declaration = ty
            .and_then(|it| self.code.types.declare(it, &name))
            .unwrap_or(format!("__typeof__({like}) {name}"));
        self.run_before(format!("{declaration} = {value};"), origin);
        self.olds.insert(value.to_owned(), name.clone());
        name
    }

    pub fn run_before(&mut self, statement: String, origin: &Words) {
        self.before.push((statement, origin.clone()));
    }

    pub fn add(&mut self, kind: ClauseKind, text: String, origin: &Words) {
        self.clauses.push((kind, text, origin.clone()));
    }

    pub fn require(&mut self, words: &Words) -> Result<()> {
        let all = expression(words)?;
        if all.windows(2).any(|it| it[0].text == b"old" && it[1].text == b"(")
            && self.code.declaration("old").is_none()
        {
            return Err(Problem::new(
                words.place(),
                "`old` means something only in `ensures`",
                "before the call, write the value itself",
            ));
        }
        self.add(ClauseKind::Precondition, join(&all), words);
        Ok(())
    }

    pub fn ensure(&mut self, words: &Words) -> Result<()> {
        self.with_olds(words).map(|it| self.add(ClauseKind::Postcondition, it, words))
    }

    pub fn guess(&mut self, text: &str) -> Result<()> {
        let location = &self.function.location;
        let place = evocov_model::specs::Whereabouts((location.file.clone(), location.line));
        let words = Words { text: text.to_owned(), place };
        self.with_olds(&words).map(|it| self.add(ClauseKind::Guess, it, &words))
    }

    /// Puts a variable in the place of each `old(value)` and `old_copy(array, count)`.
    fn with_olds(&mut self, words: &Words) -> Result<String> {
        let (all, mut text, mut at) = (expression(words)?, String::new(), 0);
        while let Some(token) = all.get(at) {
            text.extend((at > 0 && all[at - 1].end() != token.offset).then_some(' '));
            let is_member = at > 0
                && [&b"."[..], b">", b"->"].contains(&all[at - 1].text)
                && (all[at - 1].text != b">" || text.ends_with("->"));
            let is_old = [&b"old"[..], b"old_copy"].contains(&token.text)
                && !is_member
                && all.get(at + 1).is_some_and(|it| it.text == b"(");
            let Some(end) = is_old.then(|| tokens::after_group(&all, at + 1)).flatten() else {
                text += &String::from_utf8_lossy(token.text);
                at += 1;
                continue;
            };
            let inner = &all[at + 2..end - 1];
            let mut depth = 0;
            let is_comma = |it: &Token| {
                depth += it.nesting();
                depth == 0 && it.text == b","
            };
            let first = &inner[..inner.iter().position(is_comma).unwrap_or(inner.len())];
            let path = first
                .iter()
                .take_while(|it| it.text != b"[" && it.text != b"(")
                .filter(|it| it.is_identifier());
            let wish = format!(
                "old_{}",
                String::from_utf8_lossy(path.last().map_or(b"value", |it| it.text))
            );
            text += &match token.text {
                b"old" => self.keep(&wish, None, &join(inner), &join(inner), words),
                _ => self.keep(
                    &wish,
                    None,
                    &format!("&*({})", join(first)),
                    &format!("COPY_OF({})", join(inner)),
                    words,
                ),
            };
            at = end;
        }
        Ok(text)
    }

    /// `None` if there is nothing to assert, or no test could call the function.
    pub fn finish(mut self) -> Result<Option<Wrapper>> {
        let (code, declaration) = (self.code, &self.function.declaration);
        let Some((.., first)) = self.clauses.first().cloned() else { return Ok(None) };
        if !evocov_model::callable::has_fixed_parameters(code, declaration) {
            let cause = format!(
                "`{}` takes a variable number of arguments, so it can have no contract",
                self.function.name()
            );
            return Err(Problem::new(
                first.place(),
                cause,
                "narrow the name, or use [inputs.parameters]",
            ));
        }
        let (name, parameters, (result, returned)) = (
            self.fresh_name(&format!("checked_{}", self.function.name())),
            self.parameters(),
            self.result(),
        );
        let declared = parameters
            .iter()
            .map(|(name, ty)| code.types.declare(*ty, name))
            .collect::<Option<Vec<_>>>();
        let list = declared.map(|it| if it.is_empty() { "void".to_owned() } else { it.join(", ") });
        let Some(head) = list.and_then(|it| code.types.declare(returned, &format!("{name}({it})")))
        else {
            return Ok(None);
        };

        let place = |origin: &Words| {
            format!("{} {}", origin.place.0.1, literal::string(origin.place.0.0.as_bytes()))
        };
        let line =
            |text: String, origin: &Words| context! { text, place => place(origin), phase => () };
        let (phase, blank) = (
            |phase: u8| context! { text => "", place => "", phase },
            context! { text => "", place => "", phase => () },
        );
        self.clauses.sort_by_key(|it| it.0 != ClauseKind::Precondition);
        let (pre, post) = self
            .clauses
            .split_at(self.clauses.partition_point(|it| it.0 == ClauseKind::Precondition));
        let assertion = |(kind, text, origin): &(ClauseKind, String, Words)| {
            let how = ["TEST_ASSERT_PRECONDITION", "TEST_ASSERT_POSTCONDITION", "EVOCOV_GUESS"]
                [*kind as usize];
            line(format!("{how}({text});"), origin)
        };
        let callee = if code.macros.contains(&declaration.name) {
            format!("({})", declaration.name)
        } else {
            declaration.name.clone()
        };
        let call = format!(
            "{callee}({});",
            Vec::from_iter(parameters.into_iter().map(|it| it.0)).join(", ")
        );
        let kept = code.types.declare(returned, result).filter(|_| !code.types.is_void(returned));
        let mut lines = vec![phase(BEFORE)];
        lines.extend(
            pre.iter()
                .map(assertion)
                .chain(self.before.iter().map(|(text, origin)| line(text.clone(), origin))),
        );
        lines.extend((lines.len() > 1).then(|| blank.clone()));
        lines.extend([
            phase(CALL),
            line(kept.as_ref().map_or(call.clone(), |it| format!("{it} = {call}")), &first),
            phase(AFTER),
        ]);
        lines.extend(
            (!post.is_empty()).then_some(blank).into_iter().chain(post.iter().map(assertion)),
        );
        lines.extend(kept.map(|_| line(format!("return {result};"), &first)));

        let render = |is_for_search| {
            Template::Contract.render(context! { name => self.function.name(), head => &head, lines => lines.clone(), is_for_search })
        };
        let clause = |(kind, text, origin): &(ClauseKind, String, Words)| Clause {
            kind: *kind,
            text: text.clone(),
            place: origin.place(),
            line: 0,
            goals: 0..0,
        };
        Ok(Some(Wrapper {
            name,
            for_search: format!(
                "#line {}\n{}",
                place(&first),
                render(true).split_once('\n').unwrap_or_default().1
            ),
            for_tests: render(false),
            clauses: self.clauses.iter().map(clause).collect(),
        }))
    }
}
