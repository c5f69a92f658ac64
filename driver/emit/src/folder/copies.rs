//! The copies that a unit with seams is built from.
//!
//! Each starts with a `#line` that points back, so that gcov and messages speak of the original. The
//! file's name comes from a macro, which lets the build make it absolute.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evocov_model::ids::UnitId;
use evocov_model::{Problem, Result, literal};
use evocov_suite::{Folder, write_if_changed};

use super::TestFolder;

const FOLDER: &str = "seams";
/// How the flags start that name the originals.
const NAME_FLAG: &str = "-DEVOCOV_FILE_";
/// The macro that says that the source's own copy has declared the seams.
const DECLARED: &str = "EVOCOV_SEAMS_DECLARED";
const FOLDER_FLAGS: [&str; 4] = ["-I", "-iquote", "-isystem", "-idirafter"];

pub struct SeamCopies<'a> {
    test_folder: &'a TestFolder<'a>,
    unit: UnitId,
    /// Empty for a unit without seams. If a header has some, all the project's files that the unit
    /// reads are copied, since any of them may include it from its own folder.
    originals: BTreeSet<&'a Path>,
    /// The folder that holds all of those.
    base: PathBuf,
}

fn folder_flag(flag: &str) -> Option<(&str, &Path)> {
    FOLDER_FLAGS
        .into_iter()
        .find_map(|option| Some((option, Path::new(flag.strip_prefix(option)?))))
}

impl<'a> SeamCopies<'a> {
    pub(super) fn new(test_folder: &'a TestFolder<'a>, unit: UnitId) -> Self {
        let (own, parsed) = (test_folder.subject.units[unit], test_folder.subject.parsed[unit]);
        let mut originals =
            BTreeSet::from_iter(parsed.rewritten.iter().map(|(path, _)| Path::new(path)));
        let mut base = own.source.parent().unwrap_or(&own.source).to_owned();
        if originals.iter().any(|original| *original != own.source) {
            let named =
                own.flags.iter().filter_map(|flag| folder_flag(flag)).map(|(_, folder)| folder);
            let named =
                named.filter(|folder| own.library_folders.iter().all(|library| library != folder));
            let folders = Vec::from_iter(named.chain([test_folder.subject.root, &base]));
            originals.extend(
                parsed
                    .inputs
                    .files()
                    .filter(|file| folders.iter().any(|folder| file.starts_with(folder))),
            );
        }
        while !originals.iter().all(|original| original.starts_with(&base)) && base.pop() {}
        Self { test_folder, unit, originals, base }
    }

    fn mirrored(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.test_folder.folder.join(FOLDER).join(&self.test_folder.ids[self.unit]);
        Some(folder.join(path.strip_prefix(&self.base).ok()?).components().collect())
    }

    /// The file to compile in the place of this one.
    pub(super) fn standing_for(&self, file: &Path) -> PathBuf {
        match self.mirrored(file) {
            Some(copy) if self.originals.contains(file) => copy,
            _ => file.to_owned(),
        }
    }

    pub fn source(&self) -> PathBuf {
        self.standing_for(&self.test_folder.subject.units[self.unit].source)
    }

    /// The source, and then its side files.
    pub fn included(&self) -> Vec<PathBuf> {
        let side_files = self.test_folder.subject.parsed[self.unit].side_files.iter();
        [self.source()]
            .into_iter()
            .chain(side_files.map(|side_file| self.standing_for(side_file)))
            .collect()
    }

    /// What a file needs that includes the unit's headers and not its source: the declarations of
    /// the seams, if a header has any.
    pub(super) fn for_headers(&self) -> String {
        let source = &self.test_folder.subject.units[self.unit].source;
        let preamble = self.test_folder.subject.parsed[self.unit].seam_declarations();
        if preamble.is_empty() || self.originals.iter().all(|original| original == source) {
            return String::new();
        }
        format!("#define {DECLARED}\n{preamble}")
    }

    /// The unit's, with all that the copies need. `spell` gives the name for an original.
    pub fn flags(&self, spell: impl Fn(&Path) -> String) -> Vec<String> {
        let own = &self.test_folder.subject.units[self.unit].flags;
        let first = match self.originals.len() {
            0 => return own.clone(),
            1 => vec![format!("-iquote{}", self.base.display())],
            _ => {
                let folders = own.iter().filter_map(|flag| folder_flag(flag));
                folders
                    .filter_map(|(option, folder)| {
                        Some(format!("{option}{}", self.mirrored(folder)?.display()))
                    })
                    .collect()
            }
        };
        let own = own.iter().map(|flag| self.standing_for(flag.as_ref()).display().to_string());
        let names = self.originals.iter().enumerate();
        let names = names.map(|(number, original)| {
            format!("{NAME_FLAG}{number}={}", literal::string(spell(original).as_bytes()))
        });
        first.into_iter().chain(own).chain(names).collect()
    }

    /// For a folder that only evocov uses.
    pub fn write(&self) -> Result<()> {
        self.files()?.iter().try_for_each(|(copy, text)| write_if_changed(copy, text))
    }

    /// The path of each copy, and its text.
    fn files(&self) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let parsed = self.test_folder.subject.parsed[self.unit];
        let file = |(number, original): (usize, &&Path)| {
            let rewritten = parsed.rewritten.iter().find(|(path, _)| path == original.as_os_str());
            let (preamble, text) = match rewritten {
                Some((_, text)) => (parsed.seam_declarations(), text.clone()),
                None => (String::new(), read(original)?),
            };
            // A copy may be included within a function, where declaring them again would clash.
            let preamble = if preamble.is_empty() {
                preamble
            } else if **original == *self.test_folder.subject.units[self.unit].source {
                format!("#ifndef {DECLARED}\n#define {DECLARED}\n{preamble}#endif\n")
            } else {
                format!("#ifndef {DECLARED}\n{preamble}#endif\n")
            };
            let head = format!(
                "/* Generated by evocov. Do not edit. */\n{preamble}#line 1 {}{number}\n",
                &NAME_FLAG[2..]
            );
            let (copy, text) =
                (self.standing_for(original), text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&text));
            Ok((copy, [head.as_bytes(), text].concat()))
        };
        self.originals.iter().enumerate().map(file).collect()
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Problem::io("read", path, &error))
}

/// An original that a build compares with what it held when the tests were emitted, since a stale copy
/// would pass its tests for ever.
pub struct WatchedFile {
    pub original: PathBuf,
    /// The file that has what it held.
    pub witness: PathBuf,
}

/// Adds the copies of these units to `output`.
pub fn emit(
    test_folder: &TestFolder,
    units: &BTreeSet<UnitId>,
    output: &mut Folder,
) -> Result<Vec<WatchedFile>> {
    let (mut witnesses, mut originals) = (BTreeSet::new(), BTreeSet::new());
    for copies in units.iter().map(|unit| SeamCopies::new(test_folder, *unit)) {
        for (copy, text) in copies.files()? {
            output.add(test_folder.relative(&copy), text);
        }
        originals.extend(copies.originals);
    }
    let mut watched = Vec::new();
    for original in originals {
        let name = test_folder.relative(original).replace("../", "").replace('/', "-");
        let mut names = (1u32..).map(|number| {
            test_folder.folder.join(format!("{FOLDER}/as-emitted/{number}/{name}.txt"))
        });
        let witness =
            names.find(|candidate| witnesses.insert(candidate.clone())).unwrap_or_default();
        output.add(test_folder.relative(&witness), read(original)?);
        watched.push(WatchedFile { original: original.to_owned(), witness });
    }
    Ok(watched)
}
