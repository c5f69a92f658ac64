//! Finds the frames of a log among the project's functions. The log may be from another machine, folder and compiler.

use std::ops::RangeInclusive;

use evocov_build::Subject;
use evocov_model::code::Function;
use evocov_model::fault_log::LoggedFrame;
use evocov_model::ids::UnitId;

pub struct ProjectFrame<'a> {
    pub unit: UnitId,
    pub function: &'a Function,
    /// Those of the function today.
    pub lines: RangeInclusive<u32>,
    pub logged_line: Option<u32>,
}

/// Those that are the project's, in order, and each function once.
pub fn in_project<'a>(subject: &'a Subject, logged: &[LoggedFrame]) -> Vec<ProjectFrame<'a>> {
    let mut frames = Vec::<ProjectFrame>::new();
    for frame in logged.iter().filter_map(|frame| find(subject, frame)) {
        if frames.iter().all(|inner| inner.function.name() != frame.function.name()) {
            frames.push(frame);
        }
    }
    frames
}

/// Of several functions with the frame's name, that is taken whose path ends most like the frame's and which has its line.
fn find<'a>(subject: &'a Subject, frame: &LoggedFrame) -> Option<ProjectFrame<'a>> {
    let mut candidates = Vec::new();
    for (unit, code) in UnitId::each(&subject.codes) {
        for (number, function) in code.functions.iter().enumerate().filter(|(_, own)| !own.is_spec)
        {
            let is_named = frame
                .function
                .as_deref()
                .map(|name| plain_name(name) == plain_name(function.name()));
            let likeness =
                frame.file.as_deref().map(|file| common_ending(file, &function.location.file));
            if is_named == Some(false)
                || likeness == Some(0)
                || (is_named.is_none() && likeness.is_none())
            {
                continue;
            }
            let lines = function.location.line..=subject.parsed[unit].last_line(number);
            let has_line = frame.line.is_some_and(|line| lines.contains(&line));
            if has_line || is_named.is_some() {
                let merit = (likeness, has_line, !code.exposure.borrowed.contains(function.name()));
                candidates
                    .push((merit, ProjectFrame { unit, function, lines, logged_line: frame.line }));
            }
        }
    }
    candidates.into_iter().rev().max_by_key(|(merit, _)| *merit).map(|(_, frame)| frame)
}

/// Without its parameters, template arguments and scopes, and without what gcc adds for a clone, as in `parse.part.0`.
fn plain_name(function: &str) -> String {
    let (function, mut depth, mut name) =
        (function.replace("(anonymous namespace)::", ""), 0, String::new());
    for letter in function.chars().take_while(|letter| !"(.[".contains(*letter)) {
        depth += i32::from(letter == '<');
        name.extend((depth == 0).then_some(letter));
        depth -= i32::from(letter == '>' && depth > 0);
    }
    name.trim_end().rsplit([':', ' ']).next().unwrap_or_default().to_owned()
}

/// How many components two paths have in common at their ends.
fn common_ending(one: &str, other: &str) -> usize {
    let pairs = one.rsplit(['/', '\\']).zip(other.rsplit('/'));
    pairs.take_while(|(one, other)| one == other).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_same_whichever_tool_prints_it() {
        let names = [
            "parse",
            "parse.part.0",
            "json::Reader<char>::parse(char const*) const",
            "bool (anonymous namespace)::parse<int>(int)",
        ];
        assert_eq!(names.map(plain_name), ["parse"; 4]);
    }

    #[test]
    fn paths_of_other_machines_are_compared_from_their_ends() {
        let paths = ["/ci/job/src/net/a.c", r"C:\work\net\a.c", "a.c", "src/net/aa.c"];
        assert_eq!(paths.map(|path| common_ending(path, "src/net/a.c")), [3, 2, 1, 0]);
    }
}
