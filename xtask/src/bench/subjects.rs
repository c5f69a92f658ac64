//! The recipes of xtask/corpus.toml, and the projects that they make.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use evocov_model::{Problem, Result};
use globset::GlobBuilder;
use serde::Deserialize;

use super::database::{self, Entry, Project};
use super::{apt, files};
use crate::process;

/// Where subjects are built, below the target folder.
pub const FOLDER: &str = "bench-corpus";
const RECIPES: &str = "xtask/corpus.toml";

#[derive(Deserialize)]
struct Recipes {
    subject: Vec<Subject>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub name: String,
    version: String,
    pub needs: Vec<String>,
    files: Vec<String>,
    build: String,
}

/// The named subjects; with no names, all.
pub fn find(names: &[String]) -> Result<Vec<Subject>> {
    let Recipes { subject: all } = toml::from_str(include_str!("../../corpus.toml"))
        .map_err(|error| Problem::new(RECIPES, error, "correct it"))?;
    if names.is_empty() {
        return Ok(all);
    }
    let known = Vec::from_iter(all.iter().map(|subject| subject.name.as_str())).join(", ");
    let named = |name: &String| {
        all.iter().find(|subject| subject.name == *name).cloned().ok_or_else(|| {
            Problem::new(name, "the corpus has no such subject", format!("name one of: {known}"))
        })
    };
    names.iter().map(named).collect()
}

/// The version that was fetched, which may be newer than the recipe's.
pub fn version(project: &Project) -> Result<String> {
    process::output(Command::new("dpkg-parsechangelog").current_dir(&project.root).arg("-SVersion"))
}

impl Subject {
    /// Fetches and builds the subject in `corpus`, unless the same recipe has done so there.
    pub fn prepare(&self, corpus: &Path) -> Result<Project> {
        files::make_folder(corpus)?;
        let home = files::absolute(corpus)?.join(&self.name);
        let (root, stamp) = (home.join("source"), home.join("recipe"));
        // The commands hold absolute paths, so a folder that has moved is stale too.
        let recipe = format!("{}\n{}\n{}", home.display(), self.version, self.build);
        if files::read(&stamp).ok().as_ref() != Some(&recipe) {
            if home.exists() {
                std::fs::remove_dir_all(&home)
                    .map_err(|error| Problem::io("remove", &home, &error))?;
            }
            files::make_folder(&home)?;
            apt::fetch_source(&self.name, &self.version, &home, &root)?;
            self.build(&root)?;
            files::write(&stamp, recipe)?;
        }
        let entries = self.own(database::read(&root.join("b").join(database::FILE))?, &root)?;
        Project::new(root, entries)
    }

    fn build(&self, root: &Path) -> Result<()> {
        files::make_folder(&root.join("b"))?;
        files::write(&root.join("b/recipe.sh"), &self.build)?;
        let mut command = Command::new("sh");
        command.current_dir(root).args(["-e", "b/recipe.sh"]);
        // Everyone gets the same commands, whatever their environment holds.
        for name in
            ["CFLAGS", "CPPFLAGS", "LDFLAGS", "MAKEFLAGS", "CMAKE_BUILD_TYPE", "CMAKE_GENERATOR"]
        {
            command.env_remove(name);
        }
        command.envs([("CC", "gcc"), ("LC_ALL", "C"), ("CMAKE_EXPORT_COMPILE_COMMANDS", "ON")]);
        // A build that asks git for its version must not find evocov's checkout.
        command.env("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(root));
        process::output(&mut command).map(drop)
    }

    /// The first command for each of the files that the recipe names.
    fn own(&self, mut entries: Vec<Entry>, root: &Path) -> Result<Vec<Entry>> {
        let mut chosen = BTreeMap::new();
        for pattern in &self.files {
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            let glob =
                glob.map_err(|error| Problem::new(RECIPES, error, "correct it"))?.compile_matcher();
            let path = |entry: &Entry| entry.directory.join(&entry.file);
            let is_named = |entry: &mut Entry| {
                path(entry).strip_prefix(root).is_ok_and(|relative| glob.is_match(relative))
            };
            let before = chosen.len();
            for entry in entries.extract_if(.., is_named) {
                chosen.entry(path(&entry)).or_insert(entry);
            }
            if chosen.len() == before {
                let cause = format!("the build of {} compiles nothing like {pattern}", self.name);
                return Err(Problem::new(RECIPES, cause, "correct its `files` or its `build`"));
            }
        }
        Ok(chosen.into_values().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_subject_is_answered_with_the_known_ones() {
        assert!(find(&["zlib".into()]).unwrap_err().remedy.contains("bzip2"));
    }

    #[test]
    fn each_named_file_is_kept_once() {
        let entries = |files: &[&str]| {
            let entry = |file| serde_json::json!({ "directory": "/r", "file": file });
            serde_json::from_value(files.iter().map(entry).collect()).unwrap()
        };
        let subject = Subject { files: vec!["*.c".into()], ..find(&[]).unwrap().remove(0) };
        let own = subject.own(entries(&["/r/a.c", "/r/a.c", "/r/tests/b.c"]), Path::new("/r"));
        assert_eq!(
            Vec::from_iter(own.unwrap().into_iter().map(|entry| entry.file)),
            [Path::new("/r/a.c")]
        );
        assert!(subject.own(entries(&["/r/tests/b.c"]), Path::new("/r")).is_err());
    }
}
