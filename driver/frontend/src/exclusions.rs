//! Finds the comments that tell lcov and gcovr to leave lines out, such as `LCOV_EXCL_LINE`.

use evocov_model::code::Code;
use evocov_model::criteria::Exclusion;

use crate::preprocessed::Preprocessed;
use crate::tokens;

const PREFIXES: [&str; 3] = ["LCOV_EXCL_", "GCOVR_EXCL_", "GCOV_EXCL_"];

/// The last line of a region that has been started and not yet stopped.
const STILL_OPEN: u32 = u32::MAX;

/// The exclusions in those of the unit's files that define functions.
pub fn of_unit(code: &Code, source: &Preprocessed) -> Vec<Exclusion> {
    let mut found = Vec::new();
    for file in &source.files {
        if code.functions.iter().any(|function| function.location.file == file.name) {
            let text = std::fs::read(&file.path).unwrap_or_default();
            found.extend(find(&file.name, &String::from_utf8_lossy(&text)));
        }
    }
    found
}

/// The exclusions in one file. A region that is never stopped excludes nothing.
fn find(file: &str, text: &str) -> Vec<Exclusion> {
    if !text.contains("_EXCL_") {
        return Vec::new();
    }
    let tokens = tokens::split(text.as_bytes());
    let is_in_comment = |rest: &str| {
        let offset = (rest.as_ptr().addr() - text.as_ptr().addr()) as u32;
        let next = tokens.get(tokens.partition_point(|token| token.end() <= offset));
        next.is_none_or(|token| token.offset > offset)
    };
    let mut found = Vec::<Exclusion>::new();
    for (line, number) in text.lines().zip(1..) {
        let mut comments = PREFIXES.iter().filter_map(|prefix| Some(&line[line.find(prefix)?..]));
        let Some(comment) = comments.find(|rest| is_in_comment(rest)) else { continue };
        let (_, rest) = comment.split_once("_EXCL_").unwrap_or_default();
        let marker =
            rest.split(|c: char| !c.is_ascii_uppercase() && c != '_').next().unwrap_or_default();
        let is_for_branches = marker.starts_with("BR_");
        let last = match marker.strip_prefix("BR_").unwrap_or(marker) {
            "LINE" => number,
            "START" => STILL_OPEN,
            "STOP" => {
                for region in &mut found {
                    if *region.lines.end() == STILL_OPEN
                        && region.is_for_branches == is_for_branches
                    {
                        region.lines = *region.lines.start()..=number;
                    }
                }
                continue;
            }
            _ => continue,
        };
        let reason = comment.split("*/").next().unwrap_or_default().trim().to_owned();
        found.push(Exclusion {
            file: file.to_owned(),
            lines: number..=last,
            reason,
            is_for_branches,
        });
    }
    found.retain(|region| *region.lines.end() != STILL_OPEN);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_regions_keep_their_comments() {
        let text = "a; /* LCOV_EXCL_LINE: no RAM */ b;\r\n// GCOVR_EXCL_BR_START\n// LCOV_EXCL_STOP\n// GCOVR_EXCL_BR_STOP\n// LCOV_EXCL_START\nputs(\"LCOV_EXCL_LINE\");";
        let found = find("a.c", text)
            .into_iter()
            .map(|found| (found.lines, found.reason, found.is_for_branches));
        let expected =
            [(1..=1, "LCOV_EXCL_LINE: no RAM", false), (2..=4, "GCOVR_EXCL_BR_START", true)];
        assert_eq!(
            Vec::from_iter(found),
            expected.map(|(lines, reason, flag)| (lines, reason.to_owned(), flag))
        );
    }
}
