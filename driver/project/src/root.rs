//! Finds the top of a project's source tree, from which all stored paths start.

use std::path::{Path, PathBuf};

use crate::paths::PathNormaliser;

/// Chooses the root. Every source is below it or below `build`, the database's folder.
pub(crate) fn find(sources: &[&Path], build: &Path, config_folder: Option<&Path>) -> PathBuf {
    let declared = declared_source_folder(build);
    let outside: Vec<&Path> =
        sources.iter().copied().filter(|source| !source.starts_with(build)).collect();
    // Sources in a separate build folder were generated. In an in-source build, nothing tells
    // generated sources from written ones.
    let separate =
        !outside.is_empty() || declared.as_ref().is_some_and(|folder| !folder.starts_with(build));
    let written = if separate { &outside } else { sources };
    let ancestors = outside.first().into_iter().flat_map(|source| source.ancestors().skip(1));
    let root = [config_folder, declared.as_deref(), Some(build)]
        .into_iter()
        .flatten()
        .chain(ancestors)
        .find(|folder| written.iter().all(|source| source.starts_with(folder)));
    root.unwrap_or(build).to_owned()
}

/// A folder whose place differs between machines, so that its files go by a name of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub folder: PathBuf,
    pub name: String,
    /// Its files are generated or downloaded, so another machine may lack them.
    pub is_transient: bool,
}

/// How the name of a folder of generated files starts.
pub(crate) const GENERATED: &str = "_build";

impl Mount {
    /// The flag that makes `__FILE__` say the name, where the folder is reached as `spelling`.
    pub fn prefix_map(&self, spelling: &Path) -> String {
        format!("-fmacro-prefix-map={}/={}/", spelling.display(), self.name)
    }
}

/// A mount for the build folder, unless the sources that people wrote are in that folder too.
pub(crate) fn build_mount(root: &Path, build: &Path) -> Option<Mount> {
    if root.starts_with(build) {
        return None;
    }
    Some(Mount { folder: build.into(), name: GENERATED.into(), is_transient: true })
}

/// The path of `file` as it is stored and shown. It is absolute only outside all of these folders.
pub fn name_of(file: &Path, root: &Path, mounts: &[Mount]) -> String {
    for mount in mounts {
        if let Ok(rest) = file.strip_prefix(&mount.folder) {
            return Path::new(&mount.name).join(rest).display().to_string();
        }
    }
    file.strip_prefix(root).unwrap_or(file).display().to_string()
}

/// The source folder that CMake or Meson configured `build` from.
fn declared_source_folder(build: &Path) -> Option<PathBuf> {
    let cmake = || {
        let cache = std::fs::read(build.join("CMakeCache.txt")).ok()?;
        let cache = String::from_utf8_lossy(&cache);
        cache
            .lines()
            .find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="))
            .map(PathBuf::from)
    };
    let meson = || {
        let info = std::fs::read(build.join("meson-info/meson-info.json")).ok()?;
        let info: serde_json::Value = serde_json::from_slice(&info).ok()?;
        info["directories"]["source"].as_str().map(PathBuf::from)
    };
    cmake().or_else(meson).map(|folder| PathNormaliser::default().folder(&build.join(folder)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root(sources: &[&str], build: &str, config: Option<&str>) -> PathBuf {
        let sources: Vec<_> = sources.iter().map(Path::new).collect();
        find(&sources, Path::new(build), config.map(Path::new))
    }

    #[test]
    fn the_folder_of_the_settings_wins_if_it_holds_all_written_sources() {
        assert_eq!(root(&["/p/src/a.c", "/out/gen.c"], "/out", Some("/p")), Path::new("/p"));
        assert_eq!(root(&["/p/src/a.c"], "/out", Some("/q")), Path::new("/p/src"));
        assert_eq!(root(&["/p/src/a.c"], "/p", Some("/q")), Path::new("/p"));
    }

    #[test]
    fn generated_sources_do_not_move_the_root() {
        assert_eq!(root(&["/p/a/a.c", "/p/b/b.c", "/out/gen.c"], "/out", None), Path::new("/p"));
        for build in ["/out", "/p/build-debug"].map(Path::new) {
            let mounts = Vec::from_iter(build_mount(Path::new("/p"), build));
            assert_eq!(name_of(&build.join("x/gen.c"), Path::new("/p"), &mounts), "_build/x/gen.c");
        }
    }
}
