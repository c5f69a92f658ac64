//! The emitted CMake project, which builds the tests for Unity and GoogleTest without evocov.

use std::collections::BTreeSet;
use std::path::Path;

use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind, UnitSuite, reproducers};
use evocov_model::ids::UnitId;
use evocov_model::language::TestFramework;
use evocov_project::X86_32;
use evocov_suite::Product;
use evocov_templates::{Context, Template, context};

use super::{OWN_FOLDER, TestFolder, has_mark};
use crate::file::FileKind;
use crate::program::TestProgram;

const PROJECT: Product = Product {
    name: "cmake",
    remedy: OWN_FOLDER,
    main_file: "CMakeLists.txt",
    looks_generated: |name, bytes| {
        let is_test = !name.contains('/') && (name.ends_with(".c") || name.ends_with(".cpp"));
        (is_test || name == "CMakeLists.txt" || name.starts_with("seams/")) && has_mark(bytes)
    },
    unmarked: &["support", "flags", "seams/as-emitted"],
};

impl TestFolder<'_> {
    /// Writes the tests and findings of these units and the project that builds them, and removes the
    /// tests of other units. Files that do not change are left alone.
    pub fn emit(&self, suites: &[(UnitId, UnitSuite)]) -> Result<()> {
        let (subject, mut output) = (self.subject, self.output(&PROJECT));
        let (mut linked, mut built, mut programs) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (unit, suite) in suites {
            let public_only = self.settings.config.public_only;
            // Nothing but evocov itself can be sure to stop a raw system call.
            let is_safe = |finding: &&Finding| finding.kind != FindingKind::SystemCall;
            let mut reproducers =
                reproducers(subject.codes[*unit], suite.findings.iter().filter(is_safe));
            reproducers.retain(|test| test.scenario.is_public || !public_only);
            let mut files = Vec::new();
            for (program, tests) in TestProgram::split(*unit, &Vec::from_iter(&suite.tests)) {
                files.push((program, tests, FileKind::Tests));
            }
            if !reproducers.is_empty() {
                let program = TestProgram { unit: *unit, is_public: public_only, is_second: false };
                files.push((program, Vec::from_iter(&reproducers), FileKind::Reproducers));
            }
            for (program, tests, kind) in files {
                let file = self.test_file(program, &tests, kind)?;
                output.add(&file.name, file.text);
                programs.push(self.describe(program, kind));
                linked.extend(self.linked_units(program));
            }
            built.insert(*unit);
        }
        built.extend(&linked);
        let watched = self.add_copies(&built, &mut output)?;
        for unit in &built {
            output.add(format!("flags/{}.txt", self.ids[*unit]), self.response_file(*unit));
        }
        let units = linked.iter().map(|&unit| {
            let source = self.relative(&self.copies(unit).source());
            let language = subject.units[unit].language.facts().cmake_name;
            context! { id => &self.ids[unit], source, language }
        });
        let watched = watched.iter().map(|file| {
            let (witness, original) = (self.relative(&file.witness), self.relative(&file.original));
            context! { witness, original }
        });
        let toolchains = self.settings.toolchains(suites).into_iter();
        let model = subject.model_flags();
        let X86_32 { compile, link } = X86_32::of(&model);
        let lists = Template::TestProject.render(context! {
            root => self.relative(subject.root),
            unity => self.relative(&self.unity),
            support => self.support.clone(),
            units => Vec::from_iter(units),
            toolchains => Vec::from_iter(toolchains.map(|(symbol, name)| context! { symbol, name })),
            watched => Vec::from_iter(watched),
            x86_compile => [&model[..], compile].concat(),
            x86_link => [&model[..], link].concat(),
            programs,
            prebuilt => self.prebuilt_arguments(),
            has_file_streams => subject.library.has_file_streams,
            dialect => self.dialect_flags(&built),
            has_gtest => suites.iter().any(|(unit, _)| self.framework(*unit) == TestFramework::GoogleTest),
            has_mangled_names => subject.any_language(|facts| facts.has_mangled_names),
            gtest => self.settings.gtest.map(|folder| self.relative(folder)),
        });
        output.add("CMakeLists.txt", lists);
        output.write()
    }

    /// What the project needs in order to build a program.
    fn describe(&self, program: TestProgram, kind: FileKind) -> Context {
        let (subject, unit) = (self.subject, program.unit);
        let linked = self.linked_units(program).into_iter();
        context! {
            kind => if kind == FileKind::Reproducers { "findings" } else { "test" },
            id => self.id(program),
            flags => program.is_second.then_some(&self.ids[unit]),
            name => format!("{}{}", subject.units[unit].name, program.label()),
            has_duplicates => subject.linkage.has_duplicates(unit),
            units => Vec::from_iter(linked.map(|other| self.ids[other].clone())),
            uses_gtest => self.framework(unit) == TestFramework::GoogleTest,
        }
    }

    /// The flags of these units that only some compilers take.
    fn dialect_flags(&self, units: &BTreeSet<UnitId>) -> Vec<Context> {
        let mut flags = BTreeSet::new();
        for unit in units.iter().map(|unit| self.subject.units[*unit]) {
            flags.extend(unit.own_flags.dialect.iter().map(|flag| (unit.language, flag)));
        }
        let flags = flags.into_iter().map(|(language, flag)| {
            let facts = language.facts();
            context! { language => facts.cmake_name, x_name => facts.x_name, flag, line => quote(flag) }
        });
        flags.collect()
    }

    /// A unit's flags, one to a line and quoted as compilers read such files. CMake fills in the root.
    fn response_file(&self, number: UnitId) -> String {
        let (unit, parsed) = (self.subject.units[number], self.subject.parsed[number]);
        let mut lines = Vec::new();
        for flag in self.copies(number).flags(|path| self.anchored(path)) {
            lines.push(match flag.find('/').map(|slash| flag.split_at(slash)) {
                Some((option @ ("" | "-I" | "-iquote" | "-isystem"), path)) => {
                    quote(&format!("{option}{}", self.anchored(path.as_ref())))
                }
                _ => quote(&flag),
            });
        }
        lines.extend(
            unit.own_flags.dialect.iter().chain(parsed.macro_flags()).map(|flag| quote(flag)),
        );
        // The tests are compiled in another folder, where gcov would look for these in vain.
        for (name, file) in &self.subject.codes[number].line_files {
            let folder = if file.starts_with('/') { "" } else { "@ROOT@/" };
            lines.push(format!("-fprofile-prefix-map={}={folder}{}", quote(name), quote(file)));
        }
        // A build folder's place must not show in the tests of sources that have nothing from there.
        let is_mounted =
            |file: &Path| unit.mounts.iter().any(|mount| file.starts_with(&mount.folder));
        if parsed.inputs.files().any(is_mounted) {
            for mount in &unit.mounts {
                let from_root = pathdiff::diff_paths(&mount.folder, self.subject.root);
                for folder in [
                    Path::new("@ROOT@").join(from_root.unwrap_or_default()),
                    Path::new("@HERE@").join(self.relative(&mount.folder)),
                ] {
                    lines.push(quote(&mount.prefix_map(&folder)));
                }
            }
        }
        lines.into_iter().map(|line| line + "\n").collect()
    }

    /// A path from this folder or from the project's root, whichever is nearer, with CMake's name for that.
    fn anchored(&self, path: &Path) -> String {
        let anchors =
            [("@HERE@", self.folder.as_path()), ("@ROOT@", self.subject.root)].into_iter();
        let within =
            anchors.filter(|(_, folder)| folder.parent().is_some() && path.starts_with(folder));
        match within.max_by_key(|(_, folder)| folder.as_os_str().len()) {
            Some((name, folder)) => {
                format!("{name}{}", &path.to_string_lossy()[folder.as_os_str().len()..])
            }
            None => path.display().to_string(),
        }
    }
}

/// As compilers read a file of flags.
fn quote(text: &str) -> String {
    let mut quoted = String::new();
    for character in text.chars() {
        if character.is_whitespace() || "\\\"'".contains(character) {
            quoted.push('\\');
        }
        quoted.push(character);
    }
    quoted
}
