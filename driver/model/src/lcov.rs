//! What the user's own tests cover, from an lcov file.
//!
//! Compilers number the branches of a line as they please, so a branch counts as covered only if all
//! of its line's are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use crate::code::{Code, Role};
use crate::stable_hash;

#[derive(Clone, Debug, Default)]
pub struct Lcov(BTreeMap<String, BTreeMap<u32, LineCoverage>>);

#[derive(Clone, Debug, Default)]
struct LineCoverage {
    is_run: bool,
    /// Whether each is taken, by its block and number.
    branches: BTreeMap<String, bool>,
}

impl LineCoverage {
    fn has_gap(&self) -> bool {
        !self.is_run || self.branches.values().any(|is_taken| !is_taken)
    }
}

impl Lcov {
    /// Records of one file add up. The error is the number of a line that makes no sense.
    pub fn parse(text: &str) -> Result<Self, usize> {
        let (mut lcov, mut file) = (Self::default(), None);
        for (record, number) in text.trim_start_matches('\u{feff}').lines().zip(1usize..) {
            match record.trim().split_once(':') {
                Some(("SF", path)) => file = Some(path.replace('\\', "/")),
                Some((kind @ ("DA" | "BRDA"), fields)) => {
                    let lines = lcov.0.entry(file.clone().ok_or(number)?).or_default();
                    add(lines, kind == "BRDA", fields).ok_or(number)?;
                }
                _ => {}
            }
        }
        file.map(|_| lcov).ok_or(1)
    }

    /// 0 if it is empty.
    pub fn fingerprint(&self) -> u64 {
        let gaps = |lines: &BTreeMap<u32, LineCoverage>| {
            Vec::from_iter(lines.iter().map(|(at, line)| (*at, line.is_run, line.has_gap())))
        };
        self.0
            .values()
            .fold(0, |hash, lines| stable_hash(hash, format!("{:?}", gaps(lines)).as_bytes()))
    }

    /// Gives each record to the file of the project whose name is the longest end of its path, since
    /// it may come from another checkout. Says whether any has found one.
    pub fn assign<'a>(&mut self, files: impl Iterator<Item = &'a str>) -> bool {
        let (files, mut records) =
            (BTreeSet::from_iter(files), Vec::from_iter(std::mem::take(&mut self.0)));
        records.sort_by_key(|(path, _)| path.len());
        for (path, lines) in records {
            let fitting = files.iter().filter(|file| Path::new(&path).ends_with(file));
            if let Some(file) = fitting.max_by_key(|file| file.len()) {
                self.0.entry((*file).to_owned()).or_insert(lines);
            }
        }
        !self.0.is_empty()
    }

    /// The goals of a unit that need no new test.
    pub fn goals(&self, code: &Code) -> BTreeSet<u32> {
        let mut goals = BTreeSet::new();
        for function in &code.functions {
            let (file, first) = (&function.location.file, function.location.line);
            let Some(lines) = self.0.get(file) else { continue };
            let later = code
                .functions
                .iter()
                .map(|function| &function.location)
                .filter(|location| location.file == *file && location.line > first);
            let own: Range<u32> =
                first..later.map(|location| location.line).min().unwrap_or(u32::MAX);
            let is_run = lines.range(own.clone()).any(|(_, line)| line.is_run);
            let has_gap = lines.range(own).any(|(_, line)| line.has_gap());
            let is_covered = |goal: &u32| {
                let place = code.goal_location(*goal);
                let line = if place.file == *file { lines.get(&place.line) } else { None };
                match code.goals[*goal as usize].role {
                    Role::Entry => true,
                    Role::Branch => {
                        line.is_some_and(|line| !line.branches.is_empty() && !line.has_gap())
                    }
                    _ => line.is_some_and(|line| line.is_run),
                }
            };
            goals.extend(
                function.goals.clone().filter(|goal| is_run && (!has_gap || is_covered(goal))),
            );
        }
        goals
    }
}

fn add(lines: &mut BTreeMap<u32, LineCoverage>, is_branch: bool, fields: &str) -> Option<()> {
    let (number, rest) = fields.split_once(',')?;
    let line = lines.entry(number.parse().ok()?).or_default();
    let (branch, count) =
        if is_branch { rest.rsplit_once(',')? } else { ("", rest.split(',').next()?) };
    let is_taken = count != "-" && count.parse::<f64>().ok()? > 0.0;
    line.is_run |= is_taken;
    if is_branch {
        *line.branches.entry(branch.to_owned()).or_default() |= is_taken;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_records_of_several_tests_add_up() {
        let record = |first, second| {
            format!(
                "SF:/ci/src/a.c\r\nDA:3,1,sum\r\nBRDA:3,0,0,{first}\r\nBRDA:3,0,1,{second}\r\nend_of_record\r\n"
            )
        };
        let has_gap = |text: &str| Lcov::parse(text).unwrap().0["/ci/src/a.c"][&3].has_gap();
        assert!(has_gap(&record("1", "-")));
        assert!(!has_gap(&(record("1", "-") + &record("0", "2"))));
        let mut lcov = Lcov::parse(&record("1", "1")).unwrap();
        assert!(!lcov.clone().assign(["rc/a.c"].into_iter()));
        assert!(lcov.assign(["a.c", "src/a.c"].into_iter()));
        assert!(lcov.0.keys().eq(["src/a.c"]));
        assert_eq!(Lcov::parse("<coverage/>").unwrap_err(), 1);
        assert_eq!(Lcov::parse("SF:a.c\nDA:x,1").unwrap_err(), 2);
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_read_or_refused_at_a_line(
            text in "((SF:|DA:|BRDA:|end_of_record|TN:|)([0-9]{1,22}|[-,eé.]){0,7}\r?\n){1,8}",
        ) {
            let lines = 1..=text.lines().count();
            proptest::prop_assert!(Lcov::parse(&text).err().is_none_or(|line| lines.contains(&line)));
        }
    }
}
