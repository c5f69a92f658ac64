//! Results for the tests to report on.

use evocov_model::Problem;
use evocov_model::case::{Call, Finding, FindingKind, Scenario, Value};
use evocov_model::code::Location;
use evocov_model::results::*;

pub fn case(verdict: Verdict) -> CaseResult {
    CaseResult {
        name: "test_full".into(),
        function: "ring_push".into(),
        verdict,
        message: "expected 1, was 2".into(),
        detail: "ring_push(0)".into(),
        tags: Vec::new(),
        has_difference: false,
        mismatches: Vec::new(),
        cause: None,
    }
}

pub fn run(toolchain: &str, unit: &str, verdicts: &[Verdict]) -> SuiteRun {
    let cases = verdicts.iter().copied().map(case).collect();
    SuiteRun { toolchain: toolchain.into(), unit: unit.into(), seconds: 0.5, cases }
}

/// Has something of every kind that a summary shows.
pub fn generation() -> Generation {
    let unit = UnitResult {
        problems: Vec::new(),
        remarks: Vec::new(),
        retired: Vec::new(),
        successors: Vec::new(),
        name: "src/ring.c".into(),
        functions: functions(),
        tests: 3,
        public_tests: 2,
        new_tests: 1,
        failures: vec![case(Verdict::Failed)],
        findings: findings(),
        new_findings: 1,
        stubs: "hgfedcba".chars().map(String::from).collect(),
    };
    Generation {
        findings_command: "evocov findings".into(),
        units: vec![unit],
        problems: vec![Problem::new("broken.c", "it does not compile", "fix it")],
        skipped: vec![Problem::new("boot.S", "assembly is not supported", "test it otherwise")],
        effort: Effort {
            executions: 5000,
            search_cpu_seconds: 0.25,
            time_limit_reached: true,
            executions_to_cover: 700,
            found_by: [1, 0, 2, 0, 3],
            expected_thousandths: 2500,
            solver_seconds: 0.5,
            found_by_solver: 4,
        },
        ..Generation::default()
    }
}

fn at(line: u32) -> Location {
    Location { file: "src/ring.c".into(), line }
}

fn functions() -> Vec<FunctionResult> {
    let branch = |line, description: &str, status| BranchResult {
        location: at(line),
        description: description.into(),
        is_covered_publicly: status == BranchStatus::Covered,
        status,
        pair: None,
    };
    let missed = |approach_level, distance| {
        let blocked_at = "n == 77 is true".into();
        BranchStatus::Open(Some(NearestMiss {
            approach_level,
            blocked_at,
            distance,
            not_within: None,
        }))
    };
    let tested = |name: &str, location, branches| FunctionResult {
        name: name.into(),
        location,
        is_tested: true,
        note: None,
        branches,
        ..FunctionResult::default()
    };
    let mutant = |description: &str, is_met| StrengthResult {
        location: at(42),
        description: description.into(),
        is_met,
        is_undecided: false,
    };
    let mutants =
        vec![mutant("mutant: n > 8 with >= for >", true), mutant("mutant: n++ left out", false)];
    let push = vec![
        branch(42, "n > 8 is false", BranchStatus::Covered),
        branch(42, "n > 8 is true", BranchStatus::FindingOnly),
        branch(43, "n == 77 is true", missed(0, 3.0)),
        branch(45, "m is true", missed(1, 1e30)),
    ];
    let spin = vec![branch(61, "busy is false", BranchStatus::Open(None))];
    let note = Some("every input hangs".into());
    vec![
        FunctionResult { mutants, ..tested("ring_push", at(40), push) },
        FunctionResult { is_tested: false, note, ..tested("ring_spin", at(60), spin) },
        tested("ring_size", Location { file: "include/ring.h".into(), line: 9 }, vec![]),
    ]
}

fn findings() -> Vec<Finding> {
    let arguments = vec![("n".into(), Value::Int(9))];
    let call =
        Call { sets: Vec::new(), function: "ring_push".into(), arguments, result: None, repeat: 1 };
    let reproducer = Scenario { calls: vec![call], ..Scenario::default() };
    let real = Finding {
        code: "data[n] = 0;".into(),
        location: Some(at(44)),
        column: Some(5),
        detail: "writes past data".into(),
        evidence: "AddressSanitizer: global-buffer-overflow".into(),
        source: "ring_push(9);\n".into(),
        ..Finding::new(FindingKind::OutOfBounds, reproducer.clone())
    };
    let contrived = Finding {
        code: real.code.clone(),
        objection: Some("it passes null".into()),
        ..Finding::new(FindingKind::NullPointer, reproducer)
    };
    vec![real, contrived]
}
