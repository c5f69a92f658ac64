//! Makes a project of the C in a cargo workspace, by running its build scripts and recording what
//! they compile.

mod exports;
mod recorder;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::{Message, Metadata, MetadataCommand, Package, PackageId};
use evocov_model::{Problem, Result, suggest};

use crate::database::CompileCommand;
use crate::paths::{self, PathNormaliser};
use crate::process;
use crate::project::{LoadedProject, SUITE};
use crate::root::{GENERATED, Mount};
use exports::exported_functions;
use recorder::Recorder;

pub use workspace::is_workspace_member;

const CHECK_REMEDY: &str = "make sure that `cargo check` works there";

/// Says which packages of which workspace are to be tested.
pub struct Cargo<'a> {
    pub manifest: &'a Path,
    /// If this is empty, they are the workspace's own packages, or its dependencies if those
    /// compile no C.
    pub packages: &'a [String],
    /// Further arguments for cargo, such as `--features=x`.
    pub options: Vec<String>,
}

/// A package whose build script has compiled something.
struct BuiltPackage<'a> {
    package: &'a Package,
    out_dir: PathBuf,
    entries: Vec<Result<CompileCommand>>,
}

impl Cargo<'_> {
    /// Runs the build scripts in a target folder of our own, where cargo repeats only what is due.
    pub fn project(&self) -> Result<LoadedProject> {
        let manifest = self.locate()?;
        let metadata = self.metadata(&manifest)?;
        let named = self.packages.iter().map(|name| find_package(&metadata, name));
        let named = named.collect::<Result<Vec<_>>>()?;
        let is_workspace_root = manifest.parent() == Some(metadata.workspace_root.as_std_path());
        let members = match metadata.root_package() {
            Some(package) if !is_workspace_root => vec![package],
            _ => metadata.workspace_packages(),
        };
        let wanted = if named.is_empty() { &members } else { &named };
        let target = PathNormaliser::default()
            .folder(metadata.target_directory.join("evocov").as_std_path());
        let mut built = self.build(&manifest, &metadata, wanted, &target)?;

        let tested = tested_packages(&named, wanted, &built)?;
        // C can call the C of those direct dependencies that say what they link.
        let nodes = metadata.resolve.iter().flat_map(|graph| &graph.nodes);
        let nodes = nodes.filter(|node| tested.contains(&node.id));
        let dependencies = BTreeSet::from_iter(nodes.flat_map(|node| &node.dependencies));
        built.retain(|id, BuiltPackage { package, .. }| {
            tested.contains(id) || (dependencies.contains(id) && package.links.is_some())
        });

        let workspace = PathNormaliser::default().folder(metadata.workspace_root.as_std_path());
        let mounts = mounts(&metadata, &workspace, &built);
        let mut entries = Vec::new();
        let mut tested_sources = BTreeSet::new();
        for (id, package) in &mut built {
            if tested.contains(id) {
                tested_sources
                    .extend(package.entries.iter().flatten().map(|entry| entry.source.clone()));
            }
            entries.append(&mut package.entries);
        }
        let root = common_root(&workspace, &tested_sources, &mounts);
        let mut project = LoadedProject::new(&manifest, entries, root.into(), &target, &mounts)?;
        for unit in &mut project.units {
            unit.is_library = !tested_sources.contains(&unit.source);
        }
        project.suite = workspace.join(SUITE);
        let with_rust = members.iter().copied().chain(built.values().map(|built| built.package));
        project.rust_functions = with_rust.flat_map(exported_functions).collect();
        Ok(project)
    }

    fn locate(&self) -> Result<PathBuf> {
        let path = paths::current_folder()?.join(self.manifest);
        let path = if path.is_dir() { path.join("Cargo.toml") } else { path };
        path.metadata().map_err(|error| Problem::io("read", &path, &error))?;
        Ok(PathNormaliser::default().file(&path))
    }

    fn metadata(&self, manifest: &Path) -> Result<Metadata> {
        let mut command = MetadataCommand::new();
        // Cargo looks for its settings from the current folder upward.
        command.manifest_path(manifest).current_dir(paths::folder_of(manifest));
        let host = [
            "--filter-platform".to_owned(),
            format!("{}-unknown-linux-gnu", std::env::consts::ARCH),
        ];
        command.other_options([&host, &self.options[..]].concat());
        let _running = process::span(&command.cargo_command(), "list packages").entered();
        command.exec().map_err(|error| Problem::new(manifest.display(), error, CHECK_REMEDY))
    }

    /// Runs `cargo check` with the recorder in place, and returns the packages that compiled
    /// anything.
    fn build<'a>(
        &self,
        manifest: &Path,
        metadata: &'a Metadata,
        wanted: &[&Package],
        target: &Path,
    ) -> Result<BTreeMap<&'a PackageId, BuiltPackage<'a>>> {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([
            "check",
            "--quiet",
            "--keep-going",
            "--message-format=json-render-diagnostics",
        ]);
        cargo.arg("--manifest-path").arg(manifest).args(&self.options);
        // A dependency has the features that the workspace gives it.
        if wanted.iter().all(|package| metadata.workspace_members.contains(&package.id)) {
            cargo.args(wanted.iter().flat_map(|package| ["--package", &package.id.repr]));
        } else {
            cargo.arg("--workspace");
        }
        cargo.env("CARGO_TARGET_DIR", target).env("CARGO_BUILD_BUILD_DIR", target);
        let recorder = Recorder::prepare(target, &mut cargo)?;
        cargo.current_dir(paths::folder_of(manifest)).stdin(Stdio::null());
        let output = process::output(&mut cargo, "run build scripts")
            .map_err(|error| Problem::io("run", Path::new("cargo"), &error))?;
        if !output.status.success() {
            let cause =
                format!("cargo cannot build it\n{}", String::from_utf8_lossy(&output.stderr));
            return Err(Problem::new(manifest.display(), cause, CHECK_REMEDY));
        }
        let mut scripts = Vec::new();
        for message in Message::parse_stream(&output.stdout[..]).flatten() {
            if let Message::BuildScriptExecuted(script) = message {
                scripts.push((
                    PathNormaliser::default().folder(script.out_dir.as_std_path()),
                    script.package_id,
                ));
            }
        }
        // A package that build scripts use too is built twice, in either order.
        scripts.sort();
        let mut built = BTreeMap::new();
        for (out_dir, id) in scripts {
            let Some(package) = metadata.packages.iter().find(|package| package.id == id) else {
                continue;
            };
            let folder = paths::folder_of(package.manifest_path.as_std_path());
            let entries = recorder.entries(folder, &out_dir)?;
            if !entries.is_empty() {
                built.insert(&package.id, BuiltPackage { package, out_dir, entries });
            }
        }
        Ok(built)
    }
}

/// Chooses the packages whose C gets tests. Each one that the user has `named` must have some.
fn tested_packages<'a>(
    named: &[&Package],
    wanted: &[&'a Package],
    built: &BTreeMap<&'a PackageId, BuiltPackage<'a>>,
) -> Result<BTreeSet<&'a PackageId>> {
    if let Some(package) = named.iter().find(|package| !built.contains_key(&package.id)) {
        return Err(compiles_no_c(package, built));
    }
    if built.is_empty() {
        return Err(compiles_no_c(wanted[0], built));
    }
    let ids = wanted.iter().map(|package| &package.id);
    let tested = BTreeSet::from_iter(ids.filter(|id| built.contains_key(id)));
    // A workspace without C of its own stands for its dependencies.
    Ok(if tested.is_empty() { built.keys().copied().collect() } else { tested })
}

/// The nearest folder, from `workspace` upward, that holds all the sources that no mount holds.
fn common_root<'a>(workspace: &'a Path, sources: &BTreeSet<PathBuf>, mounts: &[Mount]) -> &'a Path {
    let is_mounted = |source: &Path| mounts.iter().any(|mount| source.starts_with(&mount.folder));
    let holds_all = |folder: &&Path| {
        sources.iter().all(|source| is_mounted(source) || source.starts_with(folder))
    };
    workspace.ancestors().find(holds_all).unwrap_or(workspace)
}

/// `name` may end in `@VERSION`.
fn find_package<'a>(metadata: &'a Metadata, name: &str) -> Result<&'a Package> {
    let versioned = |package: &Package| format!("{}@{}", package.name, package.version);
    let found = metadata
        .packages
        .iter()
        .filter(|package| *package.name == name || versioned(package) == name);
    match Vec::from_iter(found)[..] {
        [package] => Ok(package),
        [] => {
            let nearest = suggest::nearest(
                name,
                metadata.packages.iter().map(|package| package.name.as_str()),
            );
            let cause = format!("the workspace neither has nor depends on a package `{name}`");
            Err(Problem::new(
                "--package",
                cause,
                format!("the nearest is `{}`", nearest.unwrap_or_default()),
            ))
        }
        ref several => {
            let names = Vec::from_iter(several.iter().map(|package| versioned(package))).join(", ");
            Err(Problem::new(
                "--package",
                format!("`{name}` has several versions"),
                format!("name one of {names}"),
            ))
        }
    }
}

fn compiles_no_c(package: &Package, built: &BTreeMap<&PackageId, BuiltPackage>) -> Problem {
    let others = Vec::from_iter(built.values().map(|other| other.package.name.as_str())).join(", ");
    let remedy = match others.as_str() {
        "" => {
            "turn on the feature that builds the C, often `static` or `vendored`, with --features; \
            a compiler that build.rs runs by its full path, without the `cc` crate, is not seen"
                .to_owned()
        }
        _ => format!("turn on the feature that builds the C, or give --package one of: {others}"),
    };
    Problem::new(
        &package.manifest_path,
        format!("no build script of `{}` compiled any C", package.name),
        remedy,
    )
}

/// Generated files, and packages from elsewhere, are named after their package.
fn mounts(
    metadata: &Metadata,
    workspace: &Path,
    built: &BTreeMap<&PackageId, BuiltPackage>,
) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for BuiltPackage { package, out_dir, .. } in built.values() {
        mounts.push(Mount {
            folder: out_dir.clone(),
            name: format!("{GENERATED}/{}", package.name),
            is_transient: true,
        });
        let folder =
            PathNormaliser::default().folder(paths::folder_of(package.manifest_path.as_std_path()));
        let is_outside =
            !metadata.workspace_members.contains(&package.id) && !folder.starts_with(workspace);
        if package.source.is_some() || (is_outside && !workspace.starts_with(&folder)) {
            let is_transient = package.source.is_some() && is_outside;
            mounts.push(Mount { folder, name: package.name.to_string(), is_transient });
        }
    }
    mounts
}
