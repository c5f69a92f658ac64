//! The crate's folder: its manifest, its build script's table, and a test program for each unit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_build::{Purpose, Subject, tool};
use evocov_model::case::UnitSuite;
use evocov_model::ids::UnitId;
use evocov_model::{Problem, Result};
use evocov_project::{Mount, is_workspace_member};
use evocov_suite::{Folder, Product, write_if_changed};
use evocov_templates::{Context, Template, context};
use rayon::prelude::*;

use super::{origins, unit};
use crate::file::{FileKind, FileRequest};
use crate::folder::{OWN_FOLDER, TestFolder, has_mark, includable};
use crate::program::TestProgram;
use crate::settings::EmitSettings;

/// Where generated and downloaded sources are copied, so that the crate builds in any checkout.
const COPIES: &str = "evocov-sources";
const GENERATED_COPIES: &str = "evocov-sources/_build";

const GENERATOR_COPIES: &str = "evocov-sources/_generators";
const MANIFEST: &str = "Cargo.toml";

const CRATE: Product = Product {
    name: "rust",
    remedy: OWN_FOLDER,
    main_file: MANIFEST,
    looks_generated: |name, bytes| {
        let is_elsewhere = ["tests/", "seams/"].iter().any(|folder| name.starts_with(folder));
        (is_elsewhere || name.ends_with(".rs") || name.ends_with(".toml")) && has_mark(bytes)
    },
    unmarked: &["support", "seams/as-emitted", COPIES],
};

/// Writes the tests of these units, removes those of others, and gives how many have their bodies in C.
pub fn emit_crate(
    subject: &Subject,
    folder: &Path,
    settings: EmitSettings,
    suites: &[(UnitId, UnitSuite)],
) -> Result<usize> {
    if let Some(unit) = subject.units.iter().find(|unit| unit.is_foreign || unit.is_32_bit()) {
        let cause =
            "it is built for another machine, whose data model Rust tests on this one cannot have";
        return Err(Problem::new(&unit.name, cause, "emit it with --framework unity"));
    }
    let suites = Vec::from_iter(suites.iter().filter(|(_, suite)| !suite.tests.is_empty()));
    let purpose =
        Purpose::of(suites.iter().flat_map(|(_, suite)| &suite.tests).map(|test| &test.scenario));
    let test_folder =
        TestFolder::new(subject, folder, EmitSettings { unity: None, ..settings }, &purpose)?;
    let mut output = test_folder.output(&CRATE);
    let package = package_name(&test_folder.folder);
    let tested = BTreeSet::from_iter(suites.iter().map(|(unit, _)| *unit));
    let linked = BTreeSet::from_iter(tested.iter().flat_map(|unit| subject.linkage.linked(*unit)));

    let (mut texts, mut in_c) = (BTreeMap::new(), 0);
    for (unit, suite) in suites {
        let included = test_folder.copies(*unit).included().into_iter();
        let includes: Vec<_> = included
            .map(|file| includable(from_shim(&place(&test_folder, *unit, &file))))
            .map(|path| Ok(format!("\"{}\"", path?)))
            .collect::<Result<_>>()?;
        let (tests, includes) = (&Vec::from_iter(&suite.tests), &includes);
        // One shim serves both kinds of test, and a public one simply uses nothing private of it.
        let (program, kind) = (TestProgram::with_source(*unit), FileKind::Tests);
        let request = FileRequest { subject, settings, program, tests, kind, includes };
        let files = unit::files(request, &test_folder.ids[*unit], &package.replace('-', "_"));
        let named = [("main.rs", files.tests), ("c.rs", files.names), ("shim.c", files.shim)];
        texts.extend(
            named.map(|(name, text)| (format!("tests/{}/{name}", test_folder.ids[*unit]), text)),
        );
        in_c += files.in_c;
    }
    let (name, text) = evocov_support::FOR_RUST;
    output.add(Path::new("support").join(name), text);
    let copies = copies(&test_folder, &linked);
    let mut watched = generated_copies(&test_folder, &copies);
    for file in test_folder.add_copies(&linked, &mut output)? {
        let (copy, original) =
            (test_folder.relative(&file.witness), test_folder.relative(&file.original));
        watched.push(context! { copy, original });
    }
    texts.insert("units.rs".to_owned(), table_of_units(&test_folder, &tested, &linked, watched));
    texts.insert(MANIFEST.to_owned(), manifest(&test_folder, &package, &mut output));
    for (name, text) in evocov_support::RUST_CRATE {
        texts.insert((*name).to_owned(), (*text).to_owned());
    }

    for (name, text) in formatted(&texts)? {
        output.add(name, text);
    }
    for (copy, file) in &copies {
        output.add(copy, read(file)?);
    }
    output.write().map(|()| in_c)
}

/// What the build script knows of each unit. `watched` are the copies that it compares with their originals.
fn table_of_units(
    test_folder: &TestFolder,
    tested: &BTreeSet<UnitId>,
    linked: &BTreeSet<UnitId>,
    watched: Vec<Context>,
) -> String {
    let (subject, linkage) = (test_folder.subject, &test_folder.subject.linkage);
    let units = linked.iter().map(|&unit| {
        let has_tests = tested.contains(&unit);
        let calls = if has_tests { linkage.closure(unit) } else { Vec::new() };
        context! {
            id => &test_folder.ids[unit],
            source => place(test_folder, unit, &test_folder.copies(unit).source()),
            flags => flags(test_folder, unit),
            dialect => &subject.units[unit].own_flags.dialect,
            has_tests,
            calls => Vec::from_iter(calls.into_iter().map(|other| test_folder.ids[other].clone())),
        }
    });
    let pins = origins::pins(subject, linked).into_iter().map(|pin| {
        context! { lock_file => test_folder.relative(&pin.lock_file), package => pin.package, lines => pin.lines }
    });
    let (for_rust, _) = evocov_support::FOR_RUST;
    Template::RustUnits.render(context! {
        generated => watched,
        pins => Vec::from_iter(pins),
        units => Vec::from_iter(units),
        support => [&test_folder.support[..], &[for_rust]].concat(),
        prebuilt => test_folder.prebuilt_arguments(),
        has_duplicates => tested.iter().any(|unit| linkage.has_duplicates(*unit)),
    })
}

/// The copies that the build script watches. A download never changes, and the way to it differs between machines.
fn generated_copies(test_folder: &TestFolder, copies: &BTreeMap<PathBuf, PathBuf>) -> Vec<Context> {
    let mut watched = Vec::new();
    for (copy, file) in copies {
        if copy.starts_with(GENERATED_COPIES) || copy.starts_with(GENERATOR_COPIES) {
            watched.push(
                context! { copy => copy.to_string_lossy(), original => test_folder.relative(file) },
            );
        }
    }
    watched
}

fn manifest(test_folder: &TestFolder, package: &str, output: &mut Folder) -> String {
    let is_member = is_workspace_member(&test_folder.folder);
    let manifest = Template::RustManifest.render(context! { package, is_member });
    // The user is told to delete its last table, which may leave a comment or an empty line.
    let stored = fs::read_to_string(test_folder.folder.join(MANIFEST)).unwrap_or_default();
    if is_member && statements(&stored).eq(statements(&manifest)) {
        output.spare(MANIFEST);
    }
    manifest
}

/// The lines of a manifest that mean something to cargo.
fn statements(manifest: &str) -> impl Iterator<Item = &str> {
    manifest.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// After the folder, so that a workspace can have several.
fn package_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| !["", "evocov", "tests"].contains(word));
    Vec::from_iter(["evocov"].into_iter().chain(words).chain(["tests"])).join("-")
}

fn copy_of(mounts: &[Mount], file: &Path) -> Option<PathBuf> {
    let copy = |mount: &Mount| {
        Some(Path::new(COPIES).join(&mount.name).join(file.strip_prefix(&mount.folder).ok()?))
    };
    mounts.iter().filter(|mount| mount.is_transient).find_map(copy)
}

/// How the crate reaches a file or folder of a unit: by a copy, a relative path, or as the system's.
fn place(test_folder: &TestFolder, unit: UnitId, path: &Path) -> String {
    let mounts = &test_folder.subject.units[unit].mounts;
    match copy_of(mounts, path) {
        _ if path.starts_with(&test_folder.folder) => test_folder.relative(path),
        Some(copy) => copy.to_string_lossy().trim_end_matches('/').to_owned(),
        None if path.starts_with(test_folder.subject.root)
            || mounts.iter().any(|mount| path.starts_with(&mount.folder)) =>
        {
            test_folder.relative(path)
        }
        None => path.to_string_lossy().into_owned(),
    }
}

fn from_shim(path: &str) -> String {
    Path::new("../..").join(path).to_string_lossy().into_owned()
}

fn flags(test_folder: &TestFolder, unit: UnitId) -> Vec<String> {
    let own = test_folder.copies(unit).flags(|path| place(test_folder, unit, path));
    let own = own.iter().map(|flag| match flag.find('/').map(|at| flag.split_at(at)) {
        Some((option @ ("" | "-I" | "-iquote" | "-isystem" | "-idirafter"), path)) => {
            format!("{option}{}", place(test_folder, unit, Path::new(path)))
        }
        _ => flag.clone(),
    });
    // So that `__FILE__` is what it was in the recording.
    let spellings = |folder: &Path| {
        let path = place(test_folder, unit, folder);
        [format!("tests/{}/{}", test_folder.ids[unit], from_shim(&path)), path]
    };
    let root = spellings(test_folder.subject.root)
        .map(|spelling| format!("-fmacro-prefix-map={spelling}/="));
    let is_used = |mount: &&Mount| {
        test_folder.subject.parsed[unit].inputs.files().any(|file| file.starts_with(&mount.folder))
    };
    let mounts = test_folder.subject.units[unit].mounts.iter().filter(is_used);
    own.chain(test_folder.subject.parsed[unit].macro_flags().iter().cloned())
        .chain(root)
        .chain(mounts.flat_map(|mount| {
            spellings(&mount.folder).map(|spelling| mount.prefix_map(spelling.as_ref()))
        }))
        .collect()
}

/// The files as rustfmt leaves them, by their names.
fn formatted(texts: &BTreeMap<String, String>) -> Result<Vec<(&String, Vec<u8>)>> {
    let scratch = evocov_build::Scratch::new()?;
    for (name, text) in texts {
        write_if_changed(&scratch.path().join(name), text.as_bytes())?;
    }
    let roots = texts.keys().filter(|name| {
        name.ends_with("/main.rs") || ["build.rs", "src/lib.rs"].contains(&name.as_str())
    });
    let parent = tracing::Span::current();
    Vec::from_iter(roots).par_iter().try_for_each(|name| {
        let _span = tracing::info_span!(parent: &parent, "part").entered();
        let formatted = tool::run(
            Command::new("rustfmt").arg("--edition=2024").arg(scratch.path().join(name)),
            "format",
        );
        formatted.map(drop).map_err(|errors| {
            Problem::new(
                name,
                format!("it cannot be formatted\n{}", tool::excerpt(&errors)),
                "run: rustup component add rustfmt",
            )
        })
    })?;
    texts.keys().map(|name| Ok((name, read(&scratch.path().join(name))?))).collect()
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Problem::io("read", path, &error))
}

/// Each copy by its path in the crate, with its original.
fn copies(test_folder: &TestFolder, units: &BTreeSet<UnitId>) -> BTreeMap<PathBuf, PathBuf> {
    let mut copies = BTreeMap::new();
    for &unit in units {
        for file in test_folder.subject.parsed[unit].inputs.files() {
            let copy = copy_of(&test_folder.subject.units[unit].mounts, file);
            copies.extend(copy.map(|copy| (copy, PathBuf::from(file))));
        }
    }
    for file in origins::generators(test_folder.subject, units) {
        let name = file.strip_prefix(test_folder.subject.root).unwrap_or(&file).display();
        copies.insert(format!("{GENERATOR_COPIES}/{name}.txt").into(), file);
    }
    copies
}
