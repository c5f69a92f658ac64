//! The steps of reading one unit, in order.
//!
//! 1. The unit is preprocessed, parsed and lowered. This is repeated if contracts or a query add
//!    text to it, since that text is written from the first model.
//! 2. Thunks and seams make the code callable in a test.
//! 3. Conditions, mutants and criteria get their goals.
//! 4. What has no goals is listed as unseen.

use std::path::Path;

use evocov_cache::Key;
use evocov_model::code::Code;
use evocov_model::cxx::Member;
use evocov_model::deviation::Deviation;
use evocov_model::{Problem, Result};
use evocov_project::Unit;

use super::{Frontend, UnitAdditions, public_file};
use crate::clang::{Diagnostic, TranslationUnit};
use crate::contracts::Appendix;
use crate::criteria::route;
use crate::foreign::Foreign;
use crate::headers::HeaderRule;
use crate::inputs::Inputs;
use crate::lower::{self, Inventory, Lowered, LoweringOptions};
use crate::parsed::Parsed;
use crate::preprocess::Preprocessor;
use crate::preprocessed::Preprocessed;
use crate::problems::does_not_compile;
use crate::query::{self, Insertion};
use crate::seams::Seams;
use crate::unread::{self, UnreadBody};
use crate::{exclusions, flags, limits, probes, proof_limits, thunks, unseen};

pub(super) struct UnitReader<'a> {
    frontend: &'a Frontend,
    unit: &'a Unit,
    preprocessor: &'a Preprocessor<'a>,
    additions: &'a UnitAdditions,
    inputs: Inputs,
    appendix: Appendix,
    /// The instances of templates that the unit is to have. Of each list, the first that compiles is taken.
    instances: Vec<Vec<String>>,
    /// A test passes a `std::vector` for an array of objects, and the unit lacks that header.
    needs_vector: bool,
}

/// The result of one pass from the source to the model.
struct LoweredText {
    lowered: Lowered,
    source: Preprocessed,
    foreign: Foreign,
    unread: Vec<UnreadBody>,
}

impl<'a> UnitReader<'a> {
    pub(super) fn new(
        frontend: &'a Frontend,
        unit: &'a Unit,
        preprocessor: &'a Preprocessor<'a>,
        additions: &'a UnitAdditions,
    ) -> Result<Self> {
        let appendix = Appendix::new(unit, &frontend.rules)?;
        Ok(Self {
            frontend,
            unit,
            preprocessor,
            additions,
            inputs: frontend.inputs(unit),
            appendix,
            needs_vector: false,
            instances: frontend.rules.instances.iter().map(|own| vec![own.text.clone()]).collect(),
        })
    }

    pub(super) fn read(mut self, command: Key) -> Result<Parsed> {
        let Frontend { root, hashes, .. } = self.frontend;
        let LoweredText { mut lowered, source, foreign, unread } = self.lower_with_additions()?;
        for file in &source.files {
            self.inputs.add(Path::new(&file.path), hashes);
        }

        self.appendix.wrap_members(&mut lowered.code);
        let errors_in = |text: &[u8]| Ok(self.parse(&unread::emptied(text, &unread))?.errors());
        let thunks = thunks::write(&mut lowered.code, &source, errors_in)?;
        let seams = self.place_seams(&mut lowered, &source, &foreign);
        let Lowered { mut code, unread_functions, .. } = lowered;

        proof_limits::note(&mut code, &source, self.unit);
        self.place_goals(&mut code, &source);
        let side_files = [&self.additions.headers[..], &self.appendix.side_files].concat();
        std::mem::take(&mut self.appendix).attach(&mut code, &source);
        self.withhold_from_public_tests(&mut code);
        code.exposure.is_shipped =
            self.frontend.rules.interface.is_some() || self.unit.is_shipped();

        let survey = unseen::find(self.unit, root, &code, &source, self.preprocessor.is_plain());
        for file in &survey.real_files {
            self.inputs.add(file, hashes);
        }
        code.deviations.extend(survey.deviation);
        if self.preprocessor.differs_with_vendor_macros() {
            code.deviations.insert(Deviation::Unknown);
        }
        Ok(Parsed {
            code,
            flags: flags::for_preprocessed(self.unit),
            key: Key::of(&(command, &self.inputs)),
            inputs: self.inputs,
            rewritten: seams.rewrite(&source, &foreign),
            side_files,
            thunks,
            unseen: [survey.unseen, unread_functions].concat(),
            source,
            seams,
            unread,
        })
    }

    /// Lowers the unit together with the wrappers of its contracts and the points of a query.
    fn lower_with_additions(&mut self) -> Result<LoweredText> {
        let Frontend { clang, rules, aims, .. } = self.frontend;
        let mut text = self.lower(&[])?;
        let code = &text.lowered.code;
        self.needs_vector = !code.macros.contains("_GLIBCXX_VECTOR")
            && code.cxx.classes.iter().any(|class| class.spelling.starts_with("std::vector<"));
        if self.needs_vector || !text.lowered.guessed_instances.is_empty() {
            self.instances.append(&mut text.lowered.guessed_instances);
            text = self.lower(&[])?;
        }
        let guesses = self.frontend.guesses(self.unit);
        self.appendix.add_wrappers(&text.lowered.code, rules, &guesses)?;
        if self.appendix.has_wrappers() {
            text = self.lower(&[])?;
        }
        if let Some(route) = &aims.route {
            let insertions = query::insertions(route, &text.lowered, &text.source, &clang.program)?;
            if !insertions.is_empty() {
                text = self.lower(&insertions)?;
            }
        }
        Ok(text)
    }

    fn lower(&self, insertions: &[Insertion]) -> Result<LoweredText> {
        let unit = self.unit;
        let mut source = self.preprocess()?;
        for Insertion { line, column, text, .. } in insertions {
            source.insert(*line, *column, text);
        }
        let foreign =
            Foreign::set_aside(&mut source, &self.inputs, unit, &self.frontend.clang.program);

        let mut tree = self.parse(&source.text)?;
        let mut unread = Vec::new();
        if let Some(error) = tree.errors().first() {
            // An error in what a query inserts is the user's to correct, so no body is left out.
            let recovered = match insertions {
                [] => unread::leave_out_errors(unit, &source, &tree, |text| self.parse(text)),
                _ => None,
            };
            (tree, unread) = recovered.ok_or_else(|| self.explain(error, &source, insertions))?;
        }

        let mut instances = Vec::new();
        if unit.language.facts().has_thunks && unread.is_empty() {
            let parse = |further: &str| self.parse(&[&source.text, further.as_bytes()].concat());
            if let Some(found) = lower::instantiate(&tree, &source, &self.instances, parse)? {
                (tree, instances) = (found.tree, found.instances);
            }
        }

        let public_file = public_file::choose(&source, |text| {
            let key = Key::of(&(self.preprocessor.key_alone(text), &unit.exported_headers));
            self.frontend.inventories.get_or_read(key, || self.inventory(text))
        });
        let _span = tracing::info_span!("lower", unit = %unit.name).entered();
        let options = LoweringOptions {
            language: unit.language,
            sets_private_state: self.frontend.rules.sets_private_state,
            inlines: &self.additions.inlines,
            unread: &unread,
            instances: &instances,
            public_file: &public_file,
        };
        let lowered = lower::unit(&tree, &source, options)?;
        if lowered.code.functions.is_empty()
            && let Some(body) = unread.first()
        {
            return Err(does_not_compile(source.location(body.error_offset), &body.error));
        }
        Ok(LoweredText { lowered, source, foreign, unread })
    }

    /// What a text of `#include` lines declares, if a file of tests can start with it.
    fn inventory(&self, text: &str) -> Option<Inventory> {
        let unit = self.unit;
        let _span = tracing::info_span!("read the interface", unit = %unit.name).entered();
        let mut source = self.preprocessor.run_alone(text).ok()?;
        self.header_rule().apply(&mut source);
        Foreign::set_aside(&mut source, &self.inputs, unit, &self.frontend.clang.program);
        let tree = self.parse(&source.text).ok().filter(|tree| tree.errors().is_empty())?;
        Some(Inventory::of(&tree, &source, unit.language)).filter(|found| !found.defines_symbols)
    }

    fn header_rule(&self) -> HeaderRule<'a> {
        let named = self.frontend.rules.interface.as_deref();
        HeaderRule { named, exported: self.unit.exported_headers.as_ref() }
    }

    fn preprocess(&self) -> Result<Preprocessed> {
        let borrowed = &self.additions.headers;
        let includes = borrowed.iter().map(|path| format!("#include \"{}\"\n", path.display()));
        let mut appendix = String::from_iter(includes.chain(self.appendix.text()));
        appendix.extend(self.needs_vector.then_some("#include <vector>\n"));
        let run = |text: &str| self.preprocessor.run(Some(text).filter(|text| !text.is_empty()));
        let mut source = run(&appendix)?;
        // A thunk passes a string stream where the code takes a stream.
        if self.unit.language.facts().has_thunks && source.mentions(b"stream") {
            appendix += "#include <sstream>\n";
            source = run(&appendix)?;
        }
        source.note_borrowed(borrowed);
        self.header_rule().apply(&mut source);
        limits::check(&self.unit.path, &source)?;
        Ok(source)
    }

    fn parse(&self, text: &[u8]) -> Result<TranslationUnit> {
        let Frontend { library, clang, .. } = self.frontend;
        let unit = self.unit;
        let _span = tracing::info_span!("parse", unit = %unit.name).entered();
        match library.parse(text, unit.language_flag(), &flags::for_preprocessed(unit)) {
            Ok(Some(tree)) => Ok(tree),
            Ok(None) => Err(does_not_compile(&unit.path, "libclang gave up")),
            Err(error) => {
                let remedy = format!("install libclang (Debian: libclang-{}-dev)", clang.major);
                Err(Problem::new(clang.library.display(), error, remedy))
            }
        }
    }

    /// Blames an error on a condition of the query, on a specification, or on the source itself.
    fn explain(
        &self,
        error: &Diagnostic,
        source: &Preprocessed,
        insertions: &[Insertion],
    ) -> Problem {
        let Diagnostic { message, offset, .. } = error;
        for Insertion { line, point, .. } in insertions {
            if *line <= source.line_of(*offset) && point.condition.is_some() {
                let remedy = "give a C condition on what is in scope at that line";
                return Problem::new(&point.place, message, remedy);
            }
        }
        if source.is_spec(*offset) {
            return Problem::new(
                source.location(*offset),
                format!("this specification does not compile with {}: {message}", self.unit.name),
                "correct it; it can use what is declared at the end of that unit",
            );
        }
        does_not_compile(source.location(*offset), message)
    }

    /// Also turns the `inlines` into external definitions, and notes which others could become so.
    fn place_seams(
        &self,
        lowered: &mut Lowered,
        source: &Preprocessed,
        foreign: &Foreign,
    ) -> Seams {
        let Lowered { code, untested, inline_keywords, .. } = lowered;
        let mut seams = if code.language.facts().has_seams {
            let passed = &self.additions.device_parameters;
            Seams::place(code, untested, source, foreign, &self.frontend.rules, passed)
        } else {
            Seams::default()
        };
        for (name, keyword) in inline_keywords {
            if self.additions.inlines.contains(name) {
                seams.edits.replace(*keyword, "");
            } else if foreign.can_rewrite(source, keyword.start) {
                code.inline_only.insert(name.clone());
            }
        }
        seams
    }

    /// A contract is asserted by a wrapper that follows the source. And a function that the user has
    /// made a stub is that stub for any caller outside its unit.
    fn withhold_from_public_tests(&self, code: &mut Code) {
        for function in &code.functions {
            if function.contract.is_some() || self.frontend.rules.is_stubbed(function.name(), false)
            {
                code.exposure.functions.remove(function.name());
                let is_twin = |member: &Member| member.function.as_deref() == Some(function.name());
                code.exposure
                    .functions
                    .retain(|name| !code.cxx.members.get(name).is_some_and(is_twin));
                code.exposure.undeclared.remove(function.name());
                code.exposure.declarations.remove(function.name());
            }
        }
    }

    fn place_goals(&self, code: &mut Code, source: &Preprocessed) {
        let _span = tracing::info_span!("place goals", unit = %self.unit.name).entered();
        let Frontend { aims, rules, .. } = self.frontend;
        probes::place(code, source, aims, &rules.traps);
        evocov_analysis::annotate(code);
        if let Some(route) = &aims.route {
            route::connect(code, source, route);
        }
        code.transitions.sort_by_key(|transition| (transition.on, transition.monitor));
        code.exclusions = exclusions::of_unit(code, source);
    }
}
