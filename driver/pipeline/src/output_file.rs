//! The single files that options such as `--junit` name. Their formats have no place for a record, so an
//! earlier one is known by its contents. A slip on the command line must not cost a source.

use std::io::Write;
use std::path::Path;

use evocov_model::{Problem, Result};
use evocov_suite::{read_if_present, write_if_changed};

/// How each format starts, after any XML declaration, and what it has further on.
const SIGNATURES: [(&str, &[&str]); 6] = [
    ("<testsuites name=\"evocov\"", &[]),
    ("<coverage ", &["version=\"evocov "]),
    ("{", &["\"runs\"", "\"name\": \"evocov\""]),
    ("{", &["\"format\"", "\"totals\"", "\"functions_tested\""]),
    ("{", &["\"executions\"", "\"search_cpu_seconds\""]),
    ("toolchain,unit,function,test,", &[]),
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
