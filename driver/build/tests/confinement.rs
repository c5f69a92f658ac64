//! Runs a small program with and without confinement, on files and processes made for it.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use evocov_build::sandbox::{ConfinedRole, Streams};

const ROLES: [ConfinedRole; 2] = [ConfinedRole::Worker, ConfinedRole::Tests];

static PROGRAM: LazyLock<&str> = LazyLock::new(|| {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/sandbox-attempt");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/attempt.c");
    assert!(Command::new("cc").args([source, "-o", program]).status().unwrap().success());
    program
});

fn attempt(folder: &Path, action: &str, argument: &str) -> Command {
    let mut command = Command::new(*PROGRAM);
    command.args([action, argument]).current_dir(folder).stdout(Stdio::piped());
    command
}

fn confined(command: Command, role: ConfinedRole) -> Output {
    let (mut pipe, other_end) = std::io::pipe().unwrap();
    let child =
        evocov_build::sandbox::spawn(&command, Streams::into_file(&other_end), role).unwrap();
    drop(other_end);
    while child.status().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let (status, mut stdout) = (child.status().unwrap(), Vec::new());
    child.end();
    // Whatever the program has left behind would hold the pipe open.
    pipe.read_to_end(&mut stdout).unwrap();
    Output { status, stdout, stderr: Vec::new() }
}

#[track_caller]
fn assert_refused(command: Command, role: ConfinedRole) {
    let what = format!("{command:?} as {role:?}");
    let output = confined(command, role);
    match role {
        ConfinedRole::Worker => assert_eq!(output.status.signal(), Some(libc::SIGSYS), "{what}"),
        ConfinedRole::Tests => assert_eq!(output.stdout, b"refused\n", "{what}"),
    }
}

/// The name, mode and contents of all that is in a folder.
fn state(folder: &Path) -> Vec<(String, u32, Option<Vec<u8>>)> {
    let describe = |entry: fs::DirEntry| {
        let mode = entry.metadata().unwrap().permissions().mode();
        (entry.file_name().display().to_string(), mode, fs::read(entry.path()).ok())
    };
    folder.read_dir().unwrap().map(|entry| describe(entry.unwrap())).collect()
}

#[test]
fn files_can_be_read_and_not_changed() {
    for action in ["append", "truncate", "create", "delete", "rename", "chmod", "mkdir"] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join("file"), "keep me").unwrap();
        let before = state(folder);
        for role in ROLES {
            assert_eq!(confined(attempt(folder, "read", "file"), role).stdout, b"done\n");
            assert_refused(attempt(folder, action, "file"), role);
            assert_eq!(state(folder), before, "{action} as {role:?}");
        }
        // The same attempt works when nothing confines it.
        attempt(folder, action, "file").output().unwrap();
        assert_ne!(state(folder), before, "{action}");
    }
}

#[test]
fn a_32_bit_program_runs_and_is_refused_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let (program, work) = (folder.path().join("attempt"), folder.path().join("work"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/attempt.c");
    let mut compiler = Command::new("i686-linux-gnu-gcc");
    assert!(compiler.args(["-static", source, "-o"]).arg(&program).status().unwrap().success());
    fs::create_dir(&work).unwrap();
    fs::write(work.join("file"), "keep me").unwrap();
    let command = |action| {
        let mut command = Command::new(&program);
        command.args([action, "file"]).current_dir(&work).stdout(Stdio::piped());
        command
    };
    let before = state(&work);
    assert_eq!(confined(command("read"), ConfinedRole::Tests).stdout, b"done\n");
    for action in
        ["append", "truncate", "create", "delete", "rename", "chmod", "mkdir", "set-limit"]
    {
        ROLES.into_iter().for_each(|role| assert_refused(command(action), role));
        assert_eq!(state(&work), before, "{action}");
    }
}

#[test]
fn another_process_cannot_be_signalled() {
    let folder = tempfile::tempdir().unwrap();
    // It ends with its input, and so does not outlast a failed test.
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let id = bystander.id().to_string();
    for role in ROLES {
        assert_refused(attempt(folder.path(), "signal", &id), role);
        assert_eq!(bystander.try_wait().unwrap(), None);
    }
    attempt(folder.path(), "signal", &id).output().unwrap();
    assert_eq!(bystander.wait().unwrap().signal(), Some(libc::SIGKILL));
}

#[test]
fn limits_cannot_be_changed() {
    let folder = tempfile::tempdir().unwrap();
    for role in ROLES {
        assert_refused(attempt(folder.path(), "set-limit", ""), role);
    }
    assert_eq!(attempt(folder.path(), "set-limit", "").output().unwrap().stdout, b"done\n");
}

#[test]
fn only_tests_may_fork_and_their_children_end_with_them() {
    let folder = tempfile::tempdir().unwrap();
    let command = || attempt(folder.path(), "leave-a-child", "");
    assert_refused(command(), ConfinedRole::Worker);
    assert_eq!(confined(command(), ConfinedRole::Tests).stdout, b"done\n");
}

#[test]
fn a_program_that_cannot_start_is_named() {
    let (command, output) = (Command::new("/no/such/program"), tempfile::tempfile().unwrap());
    let problem =
        evocov_build::sandbox::spawn(&command, Streams::into_file(&output), ConfinedRole::Tests)
            .unwrap_err();
    assert_eq!(problem.place, "/no/such/program");
}
