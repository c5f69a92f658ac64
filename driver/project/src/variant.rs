//! Names for the several ways in which one file is built.
//!
//! Suites are stored under these names, so they hold no absolute path and do not depend on the
//! order of the database.

use std::collections::BTreeSet;
use std::path::Path;

use crate::database::CompileCommand;

/// A distinct name for each variant. A variant is all the entries of one file that share flags.
pub(crate) fn names(variants: &[Vec<CompileCommand>], root: &Path, build: &Path) -> Vec<String> {
    let output = |entry: &CompileCommand| {
        let output = entry.output.as_deref()?;
        output.strip_prefix(build).or(output.strip_prefix(root)).ok()?.to_str().map(str::to_owned)
    };
    let by_target = |entry: &CompileCommand| target(&output(entry)?).map(str::to_owned);
    let by_configuration =
        |entry: &CompileCommand| Some(format!("{}-{}", by_target(entry)?, configuration(entry)?));
    let by_output = |entry: &CompileCommand| Some(output(entry)?.trim_end_matches(".o").to_owned());
    // Where only one configuration is left, its units have the names that they would have in a
    // database of their own.
    let configurations = BTreeSet::from_iter(variants.iter().flatten().map(configuration));
    if configurations.len() > 1
        && let Some(names) = distinct(variants, by_configuration)
    {
        return names;
    }
    distinct(variants, by_target)
        .or_else(|| distinct(variants, by_output))
        .unwrap_or_else(|| numbered(variants, root, build))
}

/// The names that `label` gives, if it tells all variants apart.
fn distinct(
    variants: &[Vec<CompileCommand>],
    label: impl Fn(&CompileCommand) -> Option<String>,
) -> Option<Vec<String>> {
    let name = |entries: &Vec<CompileCommand>| {
        entries.iter().filter_map(&label).map(|text| file_name_safe(&text)).min()
    };
    let names: Vec<String> = variants.iter().map(name).collect::<Option<_>>()?;
    let different: BTreeSet<_> = names.iter().filter(|name| !name.is_empty()).collect();
    (different.len() == names.len()).then_some(names)
}

/// CMake keeps a target's objects in `CMakeFiles/TARGET.dir/`, and Meson in `TARGET.p/`.
fn target(output: &str) -> Option<&str> {
    match output.split_once("CMakeFiles/") {
        Some((_, rest)) => rest.split_once(".dir/").map(|(target, _)| target),
        None => output.split_once(".p/").and_then(|(folder, _)| folder.rsplit('/').next()),
    }
}

/// CMake's multi-configuration generators name the configuration in a macro.
pub(crate) fn configuration(entry: &CompileCommand) -> Option<&str> {
    entry.flags.iter().find_map(|flag| flag.strip_prefix("-DCMAKE_INTDIR="))
}

fn file_name_safe(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_.+".contains(c));
    words
        .map(|word| word.trim_matches('.'))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

/// Numbers the variants in the order of their flags, leaving out where the project happens to be.
fn numbered(variants: &[Vec<CompileCommand>], root: &Path, build: &Path) -> Vec<String> {
    let portable = |flag: &String| {
        flag.replace(&*build.to_string_lossy(), "<build>")
            .replace(&*root.to_string_lossy(), "<root>")
    };
    let key = |(index, entries): (usize, &Vec<CompileCommand>)| {
        (entries[0].flags.iter().map(portable).collect(), index)
    };
    let keys: Vec<(Vec<String>, usize)> = variants.iter().enumerate().map(key).collect();
    keys.iter().map(|key| keys.iter().filter(|other| *other <= key).count().to_string()).collect()
}
