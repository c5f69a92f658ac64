//! Finds the project's units, in a compilation database or by running cargo's build scripts.

use std::path::{Path, PathBuf};

use evocov_model::Result;
use evocov_project::{Cargo, Config, LoadedProject, Unit};
use evocov_report::Progress;

use crate::options::{CargoOptions, Common};

/// Reads the database, or asks cargo if the options or the current folder call for that.
pub fn load(common: &Common, config: &Config, progress: &Progress) -> Result<LoadedProject> {
    let _span = tracing::info_span!("find units").entered();
    let mut project = if is_cargo(common) {
        progress.stage("Running build scripts", 1);
        let CargoOptions { manifest_path, packages, .. } = &common.cargo;
        let manifest = manifest_path.as_deref().unwrap_or(Path::new("Cargo.toml"));
        Cargo { manifest, packages, options: feature_options(&common.cargo) }.project()?
    } else {
        let target = common.target.as_ref();
        let configuration = target.map(|target| target.configuration.as_str());
        let subproject = target.and_then(|target| target.subproject.as_ref());
        let folders = subproject.map(|part| (part.root.as_path(), part.binary_folder.as_path()));
        LoadedProject::load_configuration(
            common.database.as_deref(),
            configuration,
            folders,
            config,
        )?
    };
    project.configure(config);
    Ok(project)
}

fn is_cargo(common: &Common) -> bool {
    let exists = |path: &str| Path::new(path).exists();
    let has_database = common.database.is_some()
        || exists("compile_commands.json")
        || exists("build/compile_commands.json");
    common.cargo.manifest_path.is_some()
        || !common.cargo.packages.is_empty()
        || !feature_options(&common.cargo).is_empty()
        || (!has_database && exists("Cargo.toml"))
}

fn feature_options(cargo: &CargoOptions) -> Vec<String> {
    let mut options =
        Vec::from_iter(cargo.features.iter().map(|list| format!("--features={list}")));
    if cargo.all_features {
        options.push("--all-features".to_owned());
    }
    if cargo.no_default_features {
        options.push("--no-default-features".to_owned());
    }
    options
}

/// The folder of the project's own copy of Unity, if it builds one.
pub fn unity_folder(project: &LoadedProject) -> Option<PathBuf> {
    let mut candidates = project.units.iter().filter(|unit| unit.source.ends_with("unity.c"));
    candidates.find_map(|Unit { source, .. }| {
        let folder = source.parent()?;
        let header = std::fs::read(folder.join("unity.h")).ok()?;
        String::from_utf8_lossy(&header).contains("UnityBegin").then(|| folder.to_owned())
    })
}

/// The folder of the project's own copy of GoogleTest, if it builds one.
pub fn gtest_folder(project: &LoadedProject) -> Option<PathBuf> {
    let unit = project.units.iter().find(|unit| unit.source.ends_with("src/gtest-all.cc"))?;
    Some(unit.source.ancestors().nth(2)?.to_owned())
}
