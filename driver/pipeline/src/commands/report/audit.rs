//! The facts of a run that an assessor asks for. They hold no date, and no path of the project's own folder.

use std::path::Path;
use std::process::Command;

use evocov_build::{Subject, tool};
use evocov_harness::host_toolchain;
use evocov_model::Result;
use evocov_model::survey::Audit;
use evocov_project::{find_z3, name_of};
use evocov_suite::Store;
use sha2::{Digest, Sha256};

use crate::sources::{Job, Sources};

pub fn audit(sources: &Sources, subject: &Subject, jobs: &[Job]) -> Result<Audit> {
    let (store, root) = (Store::open(&sources.suite)?, subject.root);
    let programs = [
        ("clang", Some(sources.clang.program.clone())),
        ("compiler of the replay", Some(host_toolchain(subject)?.compiler)),
        ("z3", find_z3().ok()),
    ];
    let versions = programs.into_iter().filter_map(|(name, program)| {
        let version =
            tool::run(Command::new(program?).arg("--version"), "ask for the version").ok()?;
        Some((name.to_owned(), version.lines().next()?.to_owned()))
    });
    let own = ("evocov".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
    let settings = |file: &Path| {
        let text = std::fs::read_to_string(file).ok()?;
        Some((name_of(file, root, &[]), text.trim_start_matches('\u{feff}').to_owned()))
    };
    let mut audit = Audit {
        tools: versions.chain([own]).collect(),
        settings: sources.config.file.as_deref().and_then(settings),
        toolchains: sources
            .config
            .toolchains
            .iter()
            .map(|toolchain| toolchain.name.clone())
            .collect(),
        ports: subject.linkage.ports.values().map(|(_, name)| name.clone()).collect(),
        callees: subject.linkage.seams.values().map(|(_, name)| name.clone()).collect(),
        ..Audit::default()
    };
    for (unit, parsed) in jobs.iter().map(|job| (subject.units[job.unit], subject.parsed[job.unit]))
    {
        let named =
            parsed.inputs.files().map(|path| (name_of(path, root, &unit.mounts), path.to_owned()));
        let stored = store.path(&unit.name);
        let suite = (format!("suite/{}", name_of(&stored, &sources.suite, &[])), stored);
        // The system's headers keep their absolute names.
        for (name, path) in named
            .filter(|(name, path)| !name.starts_with('/') || *path == unit.source)
            .chain([suite])
        {
            if !audit.hashes.contains_key(&name) {
                audit.hashes.extend(
                    std::fs::read(path)
                        .ok()
                        .map(|bytes| (name, format!("{:x}", Sha256::digest(bytes)))),
                );
            }
        }
        let flags = unit.flags.iter().map(|flag| flag.replace(&*root.to_string_lossy(), "."));
        audit.flags.insert(unit.name.clone(), flags.collect());
        for (path, copy) in &parsed.rewritten {
            let original = std::fs::read(path).unwrap_or_default();
            let is_break = |byte: &u8| *byte == b'\n';
            let lines = original.split(is_break).zip(copy.split(is_break)).zip(1..);
            let changed = lines
                .filter(|((old, new), _)| old.trim_ascii() != new.trim_ascii())
                .map(|(_, number)| number);
            audit.seams.insert(name_of(Path::new(path), root, &unit.mounts), changed.collect());
        }
    }
    Ok(audit)
}
