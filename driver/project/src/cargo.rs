//! The C of a cargo workspace, as its build scripts compile it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::{Message, Metadata, MetadataCommand, Package, PackageId};
use evocov_model::case::is_identifier_char;
use evocov_model::{Problem, Result};
use walkdir::WalkDir;

use crate::capture::Capture;
use crate::database::Entry;
use crate::paths::{self, Paths};
use crate::project::{Project, SUITE};
use crate::root::{GENERATED, Mount};
use evocov_model::suggest;

/// Which part of which workspace.
pub struct Cargo<'a> {
    pub manifest: &'a Path,
    /// By default the workspace's own packages, or its dependencies if those compile no C.
    pub packages: &'a [String],
    /// Such as `--features=x`.
    pub options: Vec<String>,
}

/// A package whose build script has compiled something.
struct Built<'a> {
    package: &'a Package,
    out_dir: PathBuf,
    entries: Vec<Result<Entry>>,
}

impl Cargo<'_> {
    /// Runs the build scripts in a target folder of our own, where cargo repeats only what is due.
    pub fn project(&self) -> Result<Project> {
        let manifest = self.locate()?;
        let metadata = self.metadata(&manifest)?;
        let named = self.packages.iter().map(|name| find(&metadata, name));
        let named = named.collect::<Result<Vec<_>>>()?;
        let members = match metadata.root_package() {
            Some(it) if manifest.parent() != Some(metadata.workspace_root.as_std_path()) => {
                vec![it]
            }
            _ => metadata.workspace_packages(),
        };
        let wanted = if named.is_empty() { &members } else { &named };
        let target =
            Paths::default().folder(metadata.target_directory.join("evocov").as_std_path());
        let mut built = self.build(&manifest, &metadata, wanted, &target)?;

        let mut tested =
            BTreeSet::from_iter(wanted.iter().map(|it| &it.id).filter(|id| built.contains_key(id)));
        if tested.is_empty() && named.is_empty() {
            tested = built.values().map(|it| &it.package.id).collect();
        }
        if let Some(package) = named
            .iter()
            .find(|it| !tested.contains(&it.id))
            .or(tested.is_empty().then(|| &wanted[0]))
        {
            return Err(compiles_no_c(package, &built));
        }
        // C can call the C of those direct dependencies that say what they link.
        let nodes =
            metadata.resolve.iter().flat_map(|it| &it.nodes).filter(|it| tested.contains(&it.id));
        let linked = BTreeSet::from_iter(nodes.flat_map(|node| &node.dependencies));
        built.retain(|id, it| {
            tested.contains(id) || (linked.contains(id) && it.package.links.is_some())
        });

        let workspace = Paths::default().folder(metadata.workspace_root.as_std_path());
        let mounts = mounts(&metadata, &workspace, &built);
        let mut entries = Vec::new();
        let mut own = BTreeSet::new();
        for it in built.values_mut() {
            let sources = it.entries.iter().flatten().map(|entry| entry.source.clone());
            own.extend(sources.filter(|_| tested.contains(&it.package.id)));
            entries.append(&mut it.entries);
        }
        let unmounted =
            || own.iter().filter(|it| !mounts.iter().any(|mount| it.starts_with(&mount.folder)));
        let root =
            workspace.ancestors().find(|it| unmounted().all(|source| source.starts_with(it)));
        let mut project =
            Project::new(&manifest, entries, root.unwrap_or(&workspace).into(), &target, &mounts)?;
        project.units.iter_mut().for_each(|unit| unit.is_library = !own.contains(&unit.source));
        project.suite = workspace.join(SUITE);
        let with_rust = members.iter().copied().chain(built.values().map(|it| it.package));
        project.rust_functions = with_rust.flat_map(exported_functions).collect();
        Ok(project)
    }

    fn locate(&self) -> Result<PathBuf> {
        let path = paths::current_folder()?.join(self.manifest);
        let path = if path.is_dir() { path.join("Cargo.toml") } else { path };
        path.metadata().map_err(|error| Problem::io("read", &path, &error))?;
        Ok(Paths::default().file(&path))
    }

    fn metadata(&self, manifest: &Path) -> Result<Metadata> {
        let mut command = MetadataCommand::new();
        // Cargo looks for its settings from the current folder upward.
        command.manifest_path(manifest).current_dir(paths::folder_of(manifest));
        let host = [
            "--filter-platform".to_owned(),
            format!("{}-unknown-linux-gnu", std::env::consts::ARCH),
        ];
        command.other_options([&host, &self.options[..]].concat()).exec().map_err(|error| {
            Problem::new(manifest.display(), error, "make sure that `cargo check` works there")
        })
    }

    fn build<'a>(
        &self,
        manifest: &Path,
        metadata: &'a Metadata,
        wanted: &[&Package],
        target: &Path,
    ) -> Result<BTreeMap<&'a PackageId, Built<'a>>> {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([
            "check",
            "--quiet",
            "--keep-going",
            "--message-format=json-render-diagnostics",
        ]);
        cargo.arg("--manifest-path").arg(manifest).args(&self.options);
        // A dependency has the features that the workspace gives it.
        match wanted.iter().all(|it| metadata.workspace_members.contains(&it.id)) {
            true => cargo.args(wanted.iter().flat_map(|it| ["--package", &it.id.repr])),
            false => cargo.arg("--workspace"),
        };
        cargo.env("CARGO_TARGET_DIR", target).env("CARGO_BUILD_BUILD_DIR", target);
        let capture = Capture::prepare(target, &mut cargo)?;
        let output = cargo.current_dir(paths::folder_of(manifest)).stdin(Stdio::null()).output();
        let output = output.map_err(|error| Problem::io("run", Path::new("cargo"), &error))?;
        if !output.status.success() {
            let cause =
                format!("cargo cannot build it\n{}", String::from_utf8_lossy(&output.stderr));
            return Err(Problem::new(
                manifest.display(),
                cause,
                "make sure that `cargo check` works there",
            ));
        }
        let mut scripts = Vec::new();
        for message in Message::parse_stream(&output.stdout[..]).flatten() {
            if let Message::BuildScriptExecuted(script) = message {
                scripts.push((
                    Paths::default().folder(script.out_dir.as_std_path()),
                    script.package_id,
                ));
            }
        }
        // A package that build scripts use too is built twice, in either order.
        scripts.sort();
        let mut built = BTreeMap::new();
        for (out_dir, id) in scripts {
            let Some(package) = metadata.packages.iter().find(|it| it.id == id) else { continue };
            let folder = paths::folder_of(package.manifest_path.as_std_path());
            let entries = capture.entries(folder, &out_dir)?;
            if !entries.is_empty() {
                built.insert(&package.id, Built { package, out_dir, entries });
            }
        }
        Ok(built)
    }
}

/// `name` may end in `@VERSION`.
fn find<'a>(metadata: &'a Metadata, name: &str) -> Result<&'a Package> {
    let versioned = |it: &Package| format!("{}@{}", it.name, it.version);
    let found = metadata.packages.iter().filter(|it| *it.name == name || versioned(it) == name);
    match Vec::from_iter(found)[..] {
        [package] => Ok(package),
        [] => {
            let nearest =
                suggest::nearest(name, metadata.packages.iter().map(|it| it.name.as_str()));
            let cause = format!("the workspace neither has nor depends on a package `{name}`");
            Err(Problem::new(
                "--package",
                cause,
                format!("the nearest is `{}`", nearest.unwrap_or_default()),
            ))
        }
        ref several => {
            let names = Vec::from_iter(several.iter().map(|it| versioned(it))).join(", ");
            Err(Problem::new(
                "--package",
                format!("`{name}` has several versions"),
                format!("name one of {names}"),
            ))
        }
    }
}

fn compiles_no_c(package: &Package, built: &BTreeMap<&PackageId, Built>) -> Problem {
    let others = Vec::from_iter(built.values().map(|it| it.package.name.as_str())).join(", ");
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
    built: &BTreeMap<&PackageId, Built>,
) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for Built { package, out_dir, .. } in built.values() {
        mounts.push(Mount {
            folder: out_dir.clone(),
            name: format!("{GENERATED}/{}", package.name),
            is_transient: true,
        });
        let folder = Paths::default().folder(paths::folder_of(package.manifest_path.as_std_path()));
        let is_outside =
            !metadata.workspace_members.contains(&package.id) && !folder.starts_with(workspace);
        if package.source.is_some() || (is_outside && !workspace.starts_with(&folder)) {
            let is_transient = package.source.is_some() && is_outside;
            mounts.push(Mount { folder, name: package.name.to_string(), is_transient });
        }
    }
    mounts
}

/// A glance at the text suffices, since the names are only used to explain stubs.
fn exported_functions(package: &Package) -> Vec<String> {
    let folders = package
        .targets
        .iter()
        .filter(|it| !it.is_custom_build())
        .filter_map(|it| it.src_path.parent());
    let files = BTreeSet::from_iter(folders).into_iter().flat_map(|folder| {
        WalkDir::new(folder).into_iter().filter_entry(|it| it.file_name() != "target").flatten()
    });
    let sources = files.filter(|it| it.path().extension().is_some_and(|it| it == "rs"));
    sources
        .filter_map(|it| std::fs::read_to_string(it.path()).ok())
        .flat_map(|text| exports_in(&text))
        .collect()
}

fn exports_in(text: &str) -> Vec<String> {
    let name_after = |(attribute, before): (&str, &str)| {
        let rests = text.split(attribute).skip(1).filter_map(|rest| rest.split_once(before));
        Vec::from_iter(
            rests.map(|(_, rest)| rest.chars().take_while(|c| is_identifier_char(*c)).collect()),
        )
    };
    [("no_mangle", "fn "), ("export_name", "\"")].into_iter().flat_map(name_after).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn exports_are_known_by_their_symbols() {
        let text = "fn inner() {}\n#[unsafe(no_mangle)]\npub extern \"C\" fn log_it(a: i32) {}\n\
            #[export_name = \"hal_now\"] extern \"C\" fn now() {}";
        assert_eq!(super::exports_in(text), ["log_it", "hal_now"]);
    }
}
