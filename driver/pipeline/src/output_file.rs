//! The single files that options such as `--junit` name. Their formats have no place for a record, so an
//! earlier one is known by its contents. A slip on the command line must not cost a source.

use std::io::Write;
use std::path::{Component, Path, PathBuf};

use evocov_model::{Problem, Result};
use evocov_suite::{read_if_present, write_if_changed};

/// How each format starts, after any XML declaration, and what it has further on.
const SIGNATURES: [(&str, &[&str]); 7] = [
    ("<testsuites name=\"evocov\"", &[]),
    ("<coverage ", &["version=\"evocov "]),
    ("{", &["\"runs\"", "\"name\": \"evocov\""]),
    ("{", &["\"format\"", "\"totals\"", "\"functions_tested\""]),
    ("{", &["\"executions\"", "\"search_cpu_seconds\""]),
    ("toolchain,unit,function,test,", &[]),
    ("[\n{", &["\"cat\":\"evocov", "\"ph\":\"B\""]),
];

/// Replaces the file, unless it holds something else than an output of evocov's.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_stream(path) {
        let stream = std::fs::File::options().append(true).open(path);
        let written = stream.and_then(|mut stream| stream.write_all(bytes));
        return written.map_err(|error| Problem::io("write", path, &error));
    }
    require_replaceable(path)?;
    write_if_changed(path, bytes)
}

/// For a command to ask before its work, rather than after.
pub fn require_replaceable(path: &Path) -> Result<()> {
    if is_stream(path) || !path.is_file() {
        return Ok(());
    }
    match read_if_present(path)? {
        Some(bytes) if !is_output(&String::from_utf8_lossy(&bytes)) => Err(Problem::new(
            path.display(),
            "evocov did not write this file, and will not replace it",
            "name another file for the output, or delete this one",
        )),
        _ => Ok(()),
    }
}

/// Also tries whether the file can be written at all, and leaves what it holds alone.
pub fn require_writable(path: &Path) -> Result<()> {
    require_replaceable(path)?;
    let problem = |error| Problem::io("write", path, &error);
    // To open a pipe would wait for its reader, and to close it would tell the reader that all is over.
    if path.exists() && !path.is_file() && !path.is_dir() {
        return Ok(());
    }
    if path.exists() {
        std::fs::File::options().append(true).open(path).map_err(problem)?;
    }
    if is_stream(path) {
        return path.metadata().map(drop).map_err(problem);
    }
    // The new file is written beside the old one, and then takes its name.
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(problem)?;
    let is_folder_name = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let folder = match target.parent() {
        Some(folder) if !is_folder_name => folder,
        _ => return Err(problem(std::io::ErrorKind::IsADirectory.into())),
    };
    std::fs::create_dir_all(folder).map_err(problem)?;
    tempfile::tempfile_in(folder).map(drop).map_err(problem)
}

/// Something that a run writes.
pub struct NamedOutput {
    /// The option or command that asks for it.
    pub option: &'static str,
    pub path: PathBuf,
    /// Other outputs may lie within a folder.
    pub is_folder: bool,
}

/// Refuses outputs of one run of which one would take the place of another, however they are spelled.
pub fn require_distinct(outputs: &[NamedOutput]) -> Result<()> {
    // A folder that stands where a file should go is a fault of that output alone.
    let is_file = |output: &NamedOutput, place: &Path| !output.is_folder && !place.is_dir();
    for (number, later) in outputs.iter().enumerate() {
        for earlier in &outputs[..number] {
            let (first, second) = (destination(&earlier.path), destination(&later.path));
            // A stream, a pipe or a device takes one output after the other.
            let is_special = first.exists() && !first.is_file() && !first.is_dir();
            if is_special || (is_stream(&earlier.path) && is_stream(&later.path)) {
                continue;
            }
            let options = format!("{} and {}", earlier.option, later.option);
            let cause = if first == second && !(earlier.is_folder && later.is_folder) {
                format!("{options} would both write this file")
            } else if (is_file(earlier, &first) && second.starts_with(&first))
                || (is_file(later, &second) && first.starts_with(&second))
            {
                format!("{options} need the same path, as a file and as a folder")
            } else {
                continue;
            };
            let remedy = "give each output a path of its own";
            return Err(Problem::new(later.path.display(), cause, remedy));
        }
    }
    Ok(())
}

/// Where a path leads. Unlike `canonicalize`, this follows links to what the run has yet to write.
fn destination(path: &Path) -> PathBuf {
    /// As in Linux. It ends a circle of links.
    const MOST_LINKS: usize = 40;
    let mut links_left = MOST_LINKS;
    follow(std::env::current_dir().unwrap_or_default(), path, &mut links_left)
}

fn follow(mut place: PathBuf, path: &Path, links_left: &mut usize) -> PathBuf {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = place.pop(),
            _ => place.push(component),
        }
        if *links_left > 0
            && let Ok(target) = place.read_link()
        {
            *links_left -= 1;
            place.pop();
            place = follow(place, &target, links_left);
        }
    }
    place
}

/// The shell may have opened a regular file under such a name.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name))
}

fn is_output(text: &str) -> bool {
    let body = match text.strip_prefix("<?xml") {
        Some(rest) => rest.split_once("?>").map_or(rest, |(_, body)| body).trim_start(),
        None => text.trim_start(),
    };
    let fits = |(start, parts): &(&str, &[&str])| {
        body.starts_with(start) && parts.iter().all(|part| body.contains(part))
    };
    text.trim().is_empty() || SIGNATURES.iter().any(fits) || is_own_tracefile(text)
}

/// lcov's format has no place for a name. Ours counts a file's branches before its lines, which the
/// tracefiles that lcov, gcovr and llvm-cov capture do not.
fn is_own_tracefile(text: &str) -> bool {
    let mut lines = text.lines();
    let is_count = |line: &&str| line.starts_with("BRH:") || line.starts_with("DA:");
    lines.next() == Some("TN:") && lines.find(is_count).is_some_and(|line| line.starts_with("BRH:"))
}
