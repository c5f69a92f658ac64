//! compile_commands.json.

use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::files;

pub const FILE: &str = "compile_commands.json";

#[derive(Deserialize, Serialize)]
pub struct Entry {
    pub directory: PathBuf,
    pub file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    /// CMake's form; `read` splits it into `arguments`.
    #[serde(default, skip_serializing)]
    command: String,
}

/// Sources, in a folder that also holds their own headers and their database.
pub struct Project {
    pub root: PathBuf,
    pub entries: Vec<Entry>,
    _temporary: Option<TempDir>,
}

impl Project {
    pub fn new(root: PathBuf, entries: Vec<Entry>) -> Result<Self> {
        write(&root.join(FILE), &entries)?;
        Ok(Self { root, entries, _temporary: None })
    }

    /// A folder that has its database already.
    pub fn open(root: PathBuf) -> Result<Self> {
        Ok(Self { entries: read(&root.join(FILE))?, root, _temporary: None })
    }

    pub fn of_case(source: &Path) -> Result<Self> {
        Self::of_cases(&[source.to_owned()])
    }

    /// Of copies, so that no database is written in the checkout.
    pub fn of_cases(sources: &[PathBuf]) -> Result<Self> {
        let temp = files::temporary_folder()?;
        let root = files::absolute(temp.path())?;
        let mut entries = Vec::new();
        for source in sources {
            let file = format!("{}.c", files::stem(source));
            std::fs::copy(source, root.join(&file))
                .map_err(|error| Problem::io("copy", source, &error))?;
            let headers = format!("-iquote{}", source.parent().unwrap_or(source).display());
            let arguments = ["cc", &headers, "-c", &file].map(str::to_owned).into();
            let (directory, command) = (root.clone(), String::new());
            entries.push(Entry { directory, file: file.into(), arguments, command });
        }
        Ok(Self { _temporary: Some(temp), ..Self::new(root, entries)? })
    }
}

impl Entry {
    /// The arguments, without the compiler and the output.
    pub fn inputs(&self) -> Vec<&str> {
        let mut words: Vec<_> = self.arguments.iter().skip(1).map(String::as_str).collect();
        if let Some(at) = words.iter().position(|word| *word == "-o") {
            words.drain(at..words.len().min(at + 2));
        }
        words
    }
}

pub fn read(path: &Path) -> Result<Vec<Entry>> {
    parse(&files::read(path)?).map_err(|cause| {
        Problem::new(path.display(), cause, "remove the subject's folder, and run again")
    })
}

fn parse(json: &str) -> std::result::Result<Vec<Entry>, String> {
    let mut entries: Vec<Entry> = serde_json::from_str(json).map_err(|error| error.to_string())?;
    for entry in entries.iter_mut().filter(|entry| entry.arguments.is_empty()) {
        entry.arguments = shlex::split(&entry.command).ok_or("a command has an open quote")?;
    }
    Ok(entries)
}

fn write(path: &Path, entries: &[Entry]) -> Result<()> {
    let json = serde_json::to_string_pretty(entries)
        .map_err(|error| Problem::new(path.display(), error, "use paths that are UTF-8"))?;
    files::write(path, json)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_the_same_inputs() {
        let json = r#"[{"directory": "/d", "file": "a.c", "command": "cc '-DA=1 2' -o a.o a.c"},
            {"directory": "/d", "file": "a.c", "arguments": ["cc", "-DA=1 2", "a.c"]}]"#;
        for entry in parse(json).unwrap() {
            assert_eq!(entry.inputs(), ["-DA=1 2", "a.c"]);
        }
    }
}
