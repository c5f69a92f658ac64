//! The comments with which lcov and gcovr are told to leave lines out.

use evocov_model::criteria::Exclusion;

use crate::tokens;

const PREFIXES: [&str; 3] = ["LCOV_EXCL_", "GCOVR_EXCL_", "GCOV_EXCL_"];

/// A region that is not ended excludes nothing.
pub fn find(file: &str, text: &str) -> Vec<Exclusion> {
    let mut found = Vec::<Exclusion>::new();
    let code = if text.contains("_EXCL_") { tokens::split(text.as_bytes()) } else { Vec::new() };
    let is_comment = |line: &str, start: usize| {
        let at = (line.as_ptr().addr() - text.as_ptr().addr() + start) as u32;
        code.get(code.partition_point(|it| it.end() <= at)).is_none_or(|it| it.offset > at)
    };
    for (line, number) in text.lines().zip(1..) {
        let Some((start, prefix)) = PREFIXES
            .iter()
            .find_map(|it| Some((line.find(it).filter(|at| is_comment(line, *at))?, it)))
        else {
            continue;
        };
        let marker = line[start + prefix.len()..]
            .split(|it: char| !it.is_ascii_uppercase() && it != '_')
            .next()
            .unwrap_or_default();
        let (kind, is_for_branches) =
            marker.strip_prefix("BR_").map_or((marker, false), |it| (it, true));
        let last = match kind {
            "LINE" => number,
            "START" => u32::MAX,
            "STOP" => {
                let open = found.iter_mut().filter(|it| {
                    *it.lines.end() == u32::MAX && it.is_for_branches == is_for_branches
                });
                open.for_each(|it| it.lines = *it.lines.start()..=number);
                continue;
            }
            _ => continue,
        };
        let reason = line[start..].split("*/").next().unwrap_or_default().trim().to_owned();
        found.push(Exclusion {
            file: file.to_owned(),
            lines: number..=last,
            reason,
            is_for_branches,
        });
    }
    found.retain(|it| *it.lines.end() != u32::MAX);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_regions_keep_their_comments() {
        let text = "a; /* LCOV_EXCL_LINE: no RAM */ b;\r\n// GCOVR_EXCL_BR_START\n// LCOV_EXCL_STOP\n// GCOVR_EXCL_BR_STOP\n// LCOV_EXCL_START\nputs(\"LCOV_EXCL_LINE\");";
        let found =
            find("a.c", text).into_iter().map(|it| (it.lines, it.reason, it.is_for_branches));
        let expected =
            [(1..=1, "LCOV_EXCL_LINE: no RAM", false), (2..=4, "GCOVR_EXCL_BR_START", true)];
        assert_eq!(Vec::from_iter(found), expected.map(|it| (it.0, it.1.to_owned(), it.2)));
    }
}
