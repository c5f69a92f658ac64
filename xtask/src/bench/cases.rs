//! Coverage and cost on the small cases, by evocov's own count.

use std::path::{Path, PathBuf};

use evocov_model::Result;

use super::database::Project;
use super::generate::Run;
use super::table::{Table, number};
use super::{Bench, files};

pub const FOLDER: &str = "tests/cases";

pub fn run(bench: &mut Bench) -> Result<()> {
    let headings = ["case", "goals", "%", "mutants", "tests", "executions", "search CPU s"];
    let mut table = Table::new("Cases", &headings);
    for case in chosen(bench)? {
        let name = files::stem(&case);
        let job = |bench: &mut Bench| Run::new(bench, &Project::of_case(&case)?, &[]);
        let Some(Run { stats, .. }) = bench.attempt(&format!("cases {name}"), job) else {
            table.failed(&name);
            continue;
        };
        table.row(
            &name,
            [
                format!("{}/{}", stats.covered, stats.goals),
                format!("{:.1}", stats.percent()),
                format!("{}/{}", stats.mutants_killed, stats.mutants),
                number(stats.tests),
                number(stats.executions),
                format!("{:.2}", stats.search_cpu_seconds),
            ],
        );
    }
    println!("{table}");
    Ok(())
}

pub fn chosen(bench: &Bench) -> Result<Vec<PathBuf>> {
    find(&bench.workspace.root.join(FOLDER), &bench.options.names)
}

/// The absolute paths of the named files; with no names, of all C files in `folder`.
pub fn find(folder: &Path, names: &[String]) -> Result<Vec<PathBuf>> {
    if names.is_empty() {
        return files::list(&files::absolute(folder)?, "c");
    }
    let path = |name: &String| {
        if name.contains('/') { name.into() } else { folder.join(name).with_extension("c") }
    };
    names.iter().map(|name| files::absolute(&path(name))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_found_by_name_or_all_together() {
        let temp = tempfile::tempdir().unwrap();
        let folder = temp.path().canonicalize().unwrap();
        for name in ["b.c", "a.c", "README.md"] {
            std::fs::write(folder.join(name), "").unwrap();
        }
        let both = [folder.join("a.c"), folder.join("b.c")];
        assert_eq!(find(&folder, &[]).unwrap(), both);
        assert_eq!(find(&folder, &["a".into(), "b.c".into()]).unwrap(), both);
        assert!(find(&folder, &["z".into()]).unwrap_err().place.ends_with("z.c"));
    }
}
