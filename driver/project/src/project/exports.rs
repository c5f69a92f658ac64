//! The headers that a build gives to other projects, where it says so.

use std::path::{Path, PathBuf};

use super::LoadedProject;
use crate::paths::{self, PathNormaliser};
use crate::unit::{ExportedHeaders, Unit, is_header};

/// CMake writes one into the binary folder of each of its source folders.
const INSTALL_SCRIPT: &str = "cmake_install.cmake";

/// The top binary folder has this file.
const CACHE: &str = "CMakeCache.txt";

/// What one script installs, without the scripts that it includes.
#[derive(Debug, Default, PartialEq)]
struct InstallScript {
    /// Headers, and whole folders that have any.
    headers: Vec<PathBuf>,
    has_library: bool,
    included: Vec<PathBuf>,
}

/// A tree may be copied with its build folder, whose scripts then name the old place.
#[derive(Debug, PartialEq)]
struct TreeMove {
    from: PathBuf,
    to: PathBuf,
}

impl TreeMove {
    fn of(build: &Path) -> Option<Self> {
        let cache = std::fs::read(build.join(CACHE)).ok()?;
        let cache = String::from_utf8_lossy(&cache);
        let mut lines = cache.lines();
        let old = lines.find_map(|line| line.strip_prefix("CMAKE_CACHEFILE_DIR:INTERNAL="))?;
        let has_moved = PathNormaliser::default().folder(Path::new(old)) != build;
        has_moved.then(|| Self::between(Path::new(old), build))
    }

    /// What the two paths end in is taken to be within the tree.
    fn between(old: &Path, new: &Path) -> Self {
        let (mut from, mut to) = (old.to_owned(), new.to_owned());
        while from.file_name().is_some() && from.file_name() == to.file_name() {
            from.pop();
            to.pop();
        }
        Self { from, to }
    }

    fn apply(&self, script: &str) -> String {
        let [from, to] = [&self.from, &self.to].map(|top| format!("\"{}", top.join("").display()));
        script.replace(&from, &to)
    }
}

impl LoadedProject {
    /// Takes the headers that CMake's rules install. They hold for the units below a folder that
    /// installs a library or a header, so a library that a program brings along hides none of the
    /// program's own.
    pub(super) fn read_install_rules(&mut self) {
        let Some(build) = self.cmake_folder() else { return };
        let moved = TreeMove::of(&build);
        let relocate =
            |text: &str| moved.as_ref().map_or(text.to_owned(), |moved| moved.apply(text));
        let mut normaliser = PathNormaliser::default();
        let (mut headers, mut folders) = (Vec::new(), Vec::new());
        let mut pending = vec![build.join(INSTALL_SCRIPT)];
        while let Some(path) = pending.pop() {
            if self.install_scripts.contains(&path) {
                continue;
            }
            let Ok(text) = std::fs::read(&path) else { continue };
            let script = InstallScript::parse(&relocate(&String::from_utf8_lossy(&text)));
            if script.has_library || !script.headers.is_empty() {
                folders.push(normaliser.folder(paths::folder_of(&path)));
            }
            // Files outside the project say nothing about its own headers.
            let mut is_below = |path: &PathBuf, top: &Path| normaliser.file(path).starts_with(top);
            let own = script.headers.into_iter();
            headers.extend(own.filter(|path| is_below(path, &self.root) || is_below(path, &build)));
            pending.extend(script.included.into_iter().filter(|path| is_below(path, &build)));
            self.install_scripts.push(path);
        }
        let is_built_there =
            |object: &PathBuf| folders.iter().any(|folder| object.starts_with(folder));
        self.export(&headers, |unit| unit.objects.iter().any(is_built_there));
    }

    /// Takes the headers and folders that a CMake target exports, for those of its units that no
    /// install rule speaks for. Call this after `narrow`.
    pub fn export_from_target(&mut self, headers: &[PathBuf]) {
        self.export(headers, |unit| !unit.is_library && unit.exported_headers.is_none());
    }

    /// The top binary folder. The database itself is often copied or linked out of it.
    fn cmake_folder(&self) -> Option<PathBuf> {
        let mut folders = self.units.first()?.directory.ancestors();
        folders.find(|folder| folder.join(CACHE).is_file()).map(Path::to_owned)
    }

    fn export(&mut self, headers: &[PathBuf], applies_to: impl Fn(&Unit) -> bool) {
        if headers.is_empty() {
            return;
        }
        let separate = self.cmake_folder().filter(|build| !self.root.starts_with(build));
        let mut normaliser = PathNormaliser::default();
        let mut exported = ExportedHeaders::default();
        for header in headers {
            let path =
                if header.is_dir() { normaliser.folder(header) } else { normaliser.file(header) };
            // A build may gather copies of the headers that its sources include.
            if separate.as_ref().is_some_and(|build| path.starts_with(build)) {
                let names = headers_at(&path).into_iter();
                exported.copies.extend(names.filter_map(|copy| Some(copy.file_name()?.to_owned())));
            }
            exported.paths.insert(path.into());
        }
        for unit in self.units.iter_mut().filter(|unit| applies_to(unit)) {
            unit.exported_headers = Some(exported.clone());
        }
    }
}

impl InstallScript {
    fn parse(text: &str) -> Self {
        let mut script = Self::default();
        let mut rest = text;
        while let Some((_, after)) = rest.split_once("file(INSTALL ") {
            let (command, following) = after.split_once(")\n").unwrap_or((after, ""));
            rest = following;
            let Some((options, files)) = command.split_once(" FILES") else { continue };
            script.has_library |= options.contains("_LIBRARY");
            if !options.contains("TYPE FILE") && !options.contains("TYPE DIRECTORY") {
                continue;
            }
            // Any word between the quoted paths starts the options that follow them.
            let pieces = Vec::from_iter(files.split('"'));
            let listed = pieces.chunks_exact(2).take_while(|pair| pair[0].trim().is_empty());
            let paths = listed.map(|pair| PathBuf::from(pair[1]));
            script.headers.extend(paths.filter(|path| !headers_at(path).is_empty()));
        }
        for line in text.lines() {
            let path =
                line.trim().strip_prefix("include(\"").and_then(|rest| rest.strip_suffix("\")"));
            script
                .included
                .extend(path.map(PathBuf::from).filter(|path| path.ends_with(INSTALL_SCRIPT)));
        }
        script
    }
}

/// The header at this path, or those below it if it is a folder. Links to folders are not followed.
fn headers_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(path) else {
        return Vec::from_iter(is_header(path).then(|| path.to_owned()));
    };
    let mut found = Vec::new();
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(headers_at(&entry.path()));
        } else if is_header(&entry.path()) {
            found.push(entry.path());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_follows_its_tree() {
        let moved = TreeMove::between(Path::new("/old/p/build"), Path::new("/new/place/p/build"));
        assert_eq!(
            moved.apply(r#""/old/p/a.h" "/older/a.h""#),
            r#""/new/place/p/a.h" "/older/a.h""#
        );
    }

    #[test]
    fn a_script_gives_its_headers_and_the_scripts_below_it() {
        let text = "if(X)\n  file(INSTALL DESTINATION \"/lib\" TYPE STATIC_LIBRARY FILES \"/no/liba.a\")\n\
            file(INSTALL DESTINATION \"/include\" TYPE FILE FILES\n    \"/no/a (1).h\"\n    \"/no/a.pc\"\n    )\n\
            file(INSTALL DESTINATION \"/doc\" TYPE DIRECTORY FILES \"/no/doc\" FILES_MATCHING REGEX \"x.h\")\n\
              include(\"/no/sub/cmake_install.cmake\")\n  include(\"/no/other.cmake\")\n";
        let expected = InstallScript {
            headers: vec!["/no/a (1).h".into()],
            has_library: true,
            included: vec!["/no/sub/cmake_install.cmake".into()],
        };
        assert_eq!(InstallScript::parse(text), expected);
    }
}
