//! Visits every name of the code's that a test has in it, and puts another in its place on request.

use evocov_model::binding::Bindings;
use evocov_model::case::{
    Aspect, Path, Scenario, Step, Test, Value, is_identifier_char, quoted_length, replace_names,
};
use evocov_model::code::FAKE_LIBC;
use evocov_model::port::VOLATILE;
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, RecordId};

pub(super) struct Mention<'a> {
    pub name: &'a str,
    /// For a field: its record, as the code is today.
    pub record: Option<RecordId>,
    pub weight: Weight,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weight {
    /// The test means nothing without the thing.
    Firm,
    /// It only says what the test was kept for.
    Label,
    /// It is some words of a port's name, which may be those of a variable, a type or a field.
    InPort,
}

/// Gives today's name for a name that it knows.
pub(super) type Namer<'a> = dyn FnMut(Mention) -> Option<String> + 'a;

pub(super) fn rewrite(scope: &Scope, test: &mut Test, namer: &mut Namer) {
    let label = Mention { name: &test.function, record: None, weight: Weight::Label };
    test.function = namer(label).unwrap_or(test.function.clone());
    let mut rewriter = Rewriter::new(scope, &mut test.scenario, namer);
    let expected = &mut test.expected;
    if let Some(trap) = &mut expected.trap {
        rewriter.name(&mut trap.name);
    }
    rewriter.entries(&mut expected.values);
    expected.stub_counts.iter_mut().for_each(|(stub, _)| rewriter.stub(stub));
    for line in expected.stub_calls.iter_mut().chain(&mut expected.stub_digests) {
        rewriter.logged_call(line);
    }
    for difference in &mut test.differences {
        rewriter.entries(&mut difference.values);
        difference.absent.iter_mut().for_each(|path| rewriter.path(path));
        difference.stub_counts.iter_mut().flatten().for_each(|(stub, _)| rewriter.stub(stub));
        for line in difference.stub_calls.iter_mut().chain(&mut difference.stub_digests).flatten() {
            rewriter.logged_call(line);
        }
    }
}

pub(super) fn rewrite_inputs(scope: &Scope, scenario: &mut Scenario, namer: &mut Namer) {
    Rewriter::new(scope, scenario, namer);
}

struct Rewriter<'a, 'n> {
    scope: &'a Scope<'a>,
    /// The objects and the calls under today's names, by which paths get their types.
    declared: Scenario,
    namer: &'a mut Namer<'n>,
}

impl<'a, 'n> Rewriter<'a, 'n> {
    /// Rewrites the scenario, and is then ready for what is expected of it.
    fn new(scope: &'a Scope<'a>, scenario: &mut Scenario, namer: &'a mut Namer<'n>) -> Self {
        let mut this = Self { scope, declared: Scenario::default(), namer };
        scenario.objects.iter_mut().for_each(|object| this.spelling(&mut object.ty));
        scenario.all_calls_mut().for_each(|call| this.name(&mut call.function));
        this.declared = scenario.clone();
        this.entries(&mut scenario.assignments);
        for call in scenario.all_calls_mut() {
            this.entries(&mut call.sets);
            call.arguments.iter_mut().for_each(|(_, value)| this.value(value));
        }
        for script in &mut scenario.scripts {
            this.stub(&mut script.stub);
            script.returns.iter_mut().for_each(|value| this.value(value));
        }
        this
    }

    fn bindings(&self) -> Bindings<'_> {
        Bindings { scope: self.scope, scenario: &self.declared }
    }

    fn ask(&mut self, name: &str) -> Option<String> {
        (self.namer)(Mention { name, record: None, weight: Weight::Firm })
    }

    fn name(&mut self, name: &mut String) {
        if let Some(new) = self.ask(name) {
            *name = new;
        }
    }

    /// A name that the test may have given to an object or a result of its own.
    fn variable(&mut self, name: &mut String) {
        if self.bindings().object(name).is_none() && self.bindings().result(name).is_none() {
            self.name(name);
        }
    }

    fn spelling(&mut self, spelling: &mut String) {
        if let Some(new) = self.ask(spelling) {
            return *spelling = new;
        }
        let mut keyword = String::new();
        *spelling = replace_names(spelling, |word| {
            if ["struct", "union", "enum"].contains(&word) {
                keyword = format!("{word} ");
                return word.to_owned();
            }
            let keyword = std::mem::take(&mut keyword);
            let new = self.ask(&format!("{keyword}{word}"));
            new.as_deref().and_then(|new| new.strip_prefix(&keyword)).unwrap_or(word).to_owned()
        });
    }

    fn stub(&mut self, stub: &mut String) {
        let Some(place) = stub.strip_prefix(VOLATILE) else { return self.name(stub) };
        let (words, mut new) = (Vec::from_iter(place.split('_')), Vec::new());
        let mut start = 0;
        while start < words.len() {
            let longest = (start + 1..=words.len()).rev().find_map(|end| {
                let name = &words[start..end].join("_");
                Some((end, (self.namer)(Mention { name, record: None, weight: Weight::InPort })?))
            });
            let (end, name) = longest.unwrap_or((start + 1, words[start].to_owned()));
            new.push(name);
            start = end;
        }
        let new = VOLATILE.to_owned() + &new.join("_");
        if self.scope.stub(&new).is_some() {
            *stub = new;
        }
    }

    fn entries(&mut self, entries: &mut [(Path, Value)]) {
        for (path, value) in entries {
            self.path(path);
            self.value(value);
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::Name(name) if evocov_model::case::is_name(name) => self.variable(name),
            Value::Name(flags) => {
                *flags = replace_names(flags, |name| self.ask(name).unwrap_or(name.to_owned()))
            }
            Value::Address(path) => self.path(path),
            Value::List(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Digest(digest) => {
                if let Aspect::Position(path) = &mut digest.of {
                    self.path(path);
                }
            }
            _ => {}
        }
    }

    fn path(&mut self, path: &mut Path) {
        if path.root == FAKE_LIBC {
            return;
        }
        self.variable(&mut path.root);
        let (types, mut before) = (&self.scope.types, Path::new(&path.root));
        for step in &mut path.steps {
            match step {
                Step::Field(name) | Step::Arrow(name) | Step::Links(name) => {
                    let Ok(place) = self.bindings().resolve(&before) else { return };
                    let ty = types.pointee(place.part.ty).unwrap_or(place.part.ty);
                    let Kind::Record(id) = types[ty].kind else { return };
                    let mention = Mention { name, record: Some(id), weight: Weight::Firm };
                    *name = (self.namer)(mention).unwrap_or(name.clone());
                }
                Step::Cast(spelling) => self.spelling(spelling),
                Step::Index(_) | Step::Counter(_) => {}
            }
            before.steps.push(step.clone());
        }
    }

    /// Such as `hal_write(&state.buffer[2], on_done)`.
    fn logged_call(&mut self, line: &mut String) {
        let Some((stub, mut rest)) = line.split_once('(') else { return };
        let mut new = stub.to_owned();
        self.stub(&mut new);
        new.push('(');
        while let Some(first) = rest.chars().next() {
            let is_in_path = |c| is_identifier_char(c) || ".->[]:".contains(c);
            let length = match first {
                '"' | '\'' => quoted_length(rest),
                _ if is_identifier_char(first) => {
                    rest.find(|c| !is_in_path(c)).unwrap_or(rest.len())
                }
                _ => first.len_utf8(),
            };
            let (piece, after) = rest.split_at(length);
            match Path::parse(piece) {
                Some(mut path) => {
                    self.path(&mut path);
                    new += &path.to_string();
                }
                None => new += piece,
            }
            rest = after;
        }
        *line = new;
    }
}
