//! A three-way merge of what a run has made of a unit's tests with what someone has saved in the file
//! meanwhile.

use evocov_model::case::{Finding, Test, UnitSuite};

use crate::write::test_text;

/// Applies the changes from `before` to `after` to the `edited` file. Where both have changed the same
/// thing, the edit wins.
pub(crate) fn rebase(before: &UnitSuite, after: &UnitSuite, edited: &UnitSuite) -> UnitSuite {
    let mut tests = Vec::new();
    for theirs in &edited.tests {
        match named(&before.tests, &theirs.name) {
            Some(old) => tests.extend(stored_test(old, named(&after.tests, &old.name), theirs)),
            None => tests.push(theirs.clone()),
        }
    }
    let mut place = 0;
    for ours in &after.tests {
        if named(&before.tests, &ours.name).is_none() {
            if tests.iter().any(|test| test_text(test) == test_text(ours)) {
                continue;
            }
            let is_free = |name: &String| {
                named(&tests, name).is_none()
                    && (*name == ours.name || named(&after.tests, name).is_none())
            };
            let name = evocov_model::free_name(&ours.name, "_", is_free);
            tests.insert(place, Test { name, ..ours.clone() });
            place += 1;
        } else if let Some(found) = tests.iter().position(|test| test.name == ours.name) {
            place = found + 1;
        }
    }

    let mut findings = after.findings.clone();
    // Contrived findings are in the side file, and so no part of the edit.
    findings.retain(|ours| {
        ours.is_contrived() || !has(&before.findings, ours) || has(&edited.findings, ours)
    });
    for theirs in &edited.findings {
        if !has(&before.findings, theirs) && !has(&findings, theirs) {
            findings.push(theirs.clone());
        }
    }
    UnitSuite { comments: edited.comments.clone(), tests, findings, ..after.clone() }
}

/// What becomes of a test that was there all along. `ours` is `None` if the run has removed it.
fn stored_test(old: &Test, ours: Option<&Test>, theirs: &Test) -> Option<Test> {
    if test_text(theirs) == test_text(old) {
        return ours.cloned();
    }
    let with_their_words = |test: &Test| Test {
        note: theirs.note.clone(),
        tags: theirs.tags.clone(),
        comments: theirs.comments.clone(),
        ..test.clone()
    };
    match ours {
        Some(ours) if test_text(&with_their_words(old)) == test_text(theirs) => {
            Some(with_their_words(ours))
        }
        _ => Some(theirs.clone()),
    }
}

pub(crate) fn named<'a>(tests: &'a [Test], name: &str) -> Option<&'a Test> {
    tests.iter().find(|test| test.name == name)
}

fn has(findings: &[Finding], wanted: &Finding) -> bool {
    findings.iter().any(|finding| {
        (finding.kind, &finding.function, &finding.code)
            == (wanted.kind, &wanted.function, &wanted.code)
    })
}

#[cfg(test)]
mod tests {
    use evocov_model::case::{Path, Value};

    use super::*;

    fn test(name: &str, result: i128) -> Test {
        let mut test = Test { name: name.to_owned(), ..Test::default() };
        test.expected.values.push((Path::new("result"), Value::Int(result)));
        test
    }

    fn noted(test: Test) -> Test {
        Test { note: "Agreed.".to_owned(), ..test }
    }

    fn rebased(before: &[Test], after: &[Test], edited: &[Test]) -> Vec<Test> {
        let suite = |tests: &[Test]| UnitSuite { tests: tests.to_vec(), ..UnitSuite::default() };
        rebase(&suite(before), &suite(after), &suite(edited)).tests
    }

    #[test]
    fn additions_and_deletions_of_both_sides_hold() {
        let [a, b, ours, theirs] = [test("a", 1), test("b", 2), test("new", 3), test("new", 4)];
        let tests =
            rebased(&[a.clone(), b.clone()], &[a.clone(), ours, b], &[a.clone(), theirs.clone()]);
        assert_eq!(tests, [a, test("new_2", 3), theirs]);
    }

    #[test]
    fn a_new_recording_gets_a_new_note_but_yields_to_an_edited_expectation() {
        let (old, recorded) = ([test("a", 1)], [test("a", 2)]);
        assert_eq!(rebased(&old, &recorded, &[noted(test("a", 1))]), [noted(test("a", 2))]);
        assert_eq!(rebased(&old, &recorded, &[test("a", 3)]), [test("a", 3)]);
    }

    #[test]
    fn a_test_that_was_edited_is_not_removed() {
        let old = [test("a", 1), test("b", 2)];
        let edited = [noted(test("a", 1)), test("b", 2)];
        assert_eq!(rebased(&old, &[], &edited), [noted(test("a", 1))]);
    }
}
