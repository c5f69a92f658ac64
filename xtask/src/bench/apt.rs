//! Debian source packages, from wherever this machine's apt gets its binary ones.
//!
//! Few machines have `deb-src` entries, so apt runs with lists of its own. That needs no root.

use std::path::Path;
use std::process::Command;

use evocov_model::{Problem, Result};

use super::files;
use crate::process;

/// Downloads a package into `downloads`, and unpacks it with Debian's patches as `root`.
pub fn fetch_source(name: &str, version: &str, downloads: &Path, root: &Path) -> Result<()> {
    let temp = files::temporary_folder()?;
    let state = temp.path();
    for folder in ["sources", "lists/partial", "cache/archives/partial"] {
        files::make_folder(&state.join(folder))?;
    }
    copy_sources(&state.join("sources"))?;
    let apt = |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(downloads).arg("-oDir::Etc::SourceList=/dev/null");
        for (key, folder) in
            [("Etc::SourceParts", "sources"), ("State::Lists", "lists"), ("Cache", "cache")]
        {
            command.arg(format!("-oDir::{key}={}", state.join(folder).display()));
        }
        command
    };
    process::output(apt("apt-get").args(["update", "--error-on=any"]))?;
    let listing = process::output(apt("apt-cache").args(["showsrc", "--only-source", name]))?;
    let wanted = if listing.lines().any(|line| line.strip_prefix("Version: ") == Some(version)) {
        format!("{name}={version}")
    } else {
        eprintln!("note: apt does not list {name} {version}, so its newest version is measured");
        name.to_owned()
    };
    process::output(apt("apt-get").args(["source", "--only-source", "--download-only", &wanted]))?;
    let description = files::list(downloads, "dsc")?;
    process::output(Command::new("dpkg-source").arg("--extract").args(description).arg(root))
        .map(drop)
}

/// Takes the two files in which Debian keeps its own entries, and so leaves out third parties.
fn copy_sources(folder: &Path) -> Result<()> {
    let query = ["shell", "list", "Dir::Etc::SourceList/f", "parts", "Dir::Etc::SourceParts/d"];
    let answer = process::output(Command::new("apt-config").args(query))?;
    let words = shlex::split(&answer).unwrap_or_default();
    let value = |key| Path::new(words.iter().find_map(|word| word.strip_prefix(key)).unwrap_or(""));
    let (list, stanzas) = (value("list="), value("parts=").join("debian.sources"));
    if !list.is_file() && !stanzas.is_file() {
        let cause = format!("neither it nor {} exists", list.display());
        return Err(Problem::new(stanzas.display(), cause, "put Debian's archive in one of them"));
    }
    for (from, to) in [(list, "debian.list"), (&stanzas, "debian.sources")] {
        if from.is_file() {
            files::write(&folder.join(to), for_sources(&files::read(from)?))?;
        }
    }
    Ok(())
}

/// Turns entries for binary packages, in either of apt's formats, into ones for source packages.
fn for_sources(entries: &str) -> String {
    let convert = |line: &str| match line.split_once([' ', '\t']) {
        Some(("deb", rest)) => format!("deb-src {rest}\n"),
        Some(("Types:", _)) => "Types: deb-src\n".to_owned(),
        _ => format!("{line}\n"),
    };
    entries.lines().map(convert).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_formats_are_converted() {
        assert_eq!(for_sources("deb file:/a b c\n# deb d"), "deb-src file:/a b c\n# deb d\n");
        assert_eq!(for_sources("Types: deb\nSuites: b\n"), "Types: deb-src\nSuites: b\n");
    }
}
