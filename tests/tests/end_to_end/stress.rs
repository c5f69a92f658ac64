//! Random programs, processes that are killed, and code past the limits.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::{Project, Run};

/// The checksum is recorded with probes, and the test is kept only if gcc's build without them agrees.
/// `CSMITH_PROGRAMS` asks for more.
#[test]
fn probes_change_no_checksum_of_csmith() {
    let count = std::env::var("CSMITH_PROGRAMS").map_or(3, |count| count.parse().unwrap());
    let mut agreed = 0;
    for seed in 1..=count {
        let project = Project::empty();
        // Csmith takes misaligned pointers into packed structs, which are true findings.
        project
            .run(
                "csmith",
                &[
                    "--seed",
                    &seed.to_string(),
                    "--no-argc",
                    "--no-packed-struct",
                    "--output",
                    "random.c",
                ],
            )
            .exits(0);
        project.replace("random.c", "int main (void)", "static int program(void)");
        project.write(
            "random.c",
            &(project.read("random.c")
                + "unsigned checksum(void) { program(); return crc32_context; }\n"),
        );
        project.database(&["random.c"], &["-I/usr/include/csmith"]);
        let arguments = [
            "generate",
            "--function",
            "checksum",
            "--budget",
            "5000000",
            "--no-solver",
            "--no-mutants",
            "--verbose",
        ];
        let output = project.evocov_command().args(arguments).output().unwrap();
        let said = format!(
            "seed {seed}: {}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        assert!(output.status.success() || said.contains("no test could be made"), "{said}");
        // Not all of Csmith's programs end, and none expects its variables to be set or its volatiles to be scripted.
        let findings = project.stored("random.c", "finding");
        assert!(
            findings.iter().all(|finding| finding["kind"] == "hang"
                || finding["contrived"] == true
                || finding["stubs"].is_object()),
            "{said}"
        );
        assert!(findings.iter().all(|finding| finding["kind"] != "unportable"), "{said}");
        // A test is stored only once it has passed on gcc's build, which has no probes.
        let tests = project.stored("random.c", "test");
        agreed +=
            u32::from(tests.iter().any(|test| test["expect"]["values"]["result"].is_number()));
    }
    println!("{agreed} of {count} end, with the same checksum");
    assert!(4 * agreed >= 3 * count);
}

/// Of all its threads.
fn children(process: u32) -> Vec<String> {
    let threads =
        std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    lists.flat_map(|list| Vec::from_iter(list.split_whitespace().map(str::to_owned))).collect()
}

fn runs_from(folder: &Path) -> bool {
    let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes.any(|process| {
        std::fs::read_link(process.path().join("exe"))
            .is_ok_and(|program| program.starts_with(folder))
    })
}

#[test]
fn whatever_is_killed_no_test_is_lost_and_nothing_is_left() {
    let project = Project::empty().with("tests/cases");
    project.database(&["date.c", "nonlinear.c"], &[]);
    let temporary = project.root.join("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let generate = |seed: u64, budget: &str| {
        let mut command = project.evocov_command();
        command.env("TMPDIR", &temporary).args([
            "generate",
            "--seed",
            &seed.to_string(),
            "--budget",
            budget,
        ]);
        command
    };
    Run::of(&mut generate(1, "300")).exits(0);
    let stored = || ["date.c", "nonlinear.c"].map(|unit| project.stored(unit, "test")).concat();
    let (before, mut victims) = (stored(), 0);
    for (round, delay) in (0..6).zip([40, 300, 500, 900, 1300, 1900]) {
        let mut evocov = generate(2 + round, "2000000")
            .arg("--exhaust-budget")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // Its children are workers, solvers and compilers.
        for _ in 0..4 {
            std::thread::sleep(Duration::from_millis(delay / 4));
            if round % 2 != 1 {
                continue;
            }
            for child in children(evocov.id()) {
                victims += u32::from(
                    Command::new("kill").args(["-KILL", &child]).output().unwrap().status.success(),
                );
            }
        }
        evocov.kill().unwrap();
        evocov.wait().unwrap();
        let now = stored();
        assert!(before.iter().all(|test| now.contains(test)), "round {round}");
    }
    assert!(victims > 0);
    let has_ended = |_| {
        std::thread::sleep(Duration::from_millis(100));
        !runs_from(&temporary)
    };
    assert!((0..100).any(has_ended));
    Run::of(&mut generate(9, "5000")).exits(0);
    project.evocov(&["check"]).exits(0);
    assert_eq!(
        Vec::from_iter(std::fs::read_dir(&temporary).unwrap().map(|entry| entry.unwrap().path())),
        [] as [&Path; 0]
    );
}

#[test]
fn code_that_nests_too_deeply_is_refused() {
    let source = format!("unsigned sum(unsigned a) {{ return a{}; }}\n", " + a".repeat(5100));
    Project::of(&[("a.c", &source)]).generate(&[]).refuses(
        "a.c:1",
        "nests more than 5000",
        "split",
    );
}
