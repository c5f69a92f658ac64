use super::*;

/// The one report of a log: its kinds, and its stack as `function file:line`.
fn read(text: &str) -> (Vec<FindingKind>, Vec<String>) {
    let [report] = &parse(text)[..] else { panic!("{:?}", parse(text)) };
    let frame = |LoggedFrame { function, file, line }: &LoggedFrame| {
        let place = file.iter().map(|file| format!("{file}:{}", line.unwrap_or(0)));
        Vec::from_iter(function.iter().cloned().chain(place)).join(" ")
    };
    (report.kinds.clone(), report.stack.iter().map(frame).collect())
}

const USE_AFTER_FREE: &str = "\
starting up
==71==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020 at pc 0x7f bp 0x7f sp 0x7f
READ of size 2 at 0x6020 thread T0
    #0 0x7f01 in __interceptor_strlen (/usr/lib/libasan.so.8+0x4a731)
    #1 0x5502 in table::find(char const*, int) const /ci/my job/table.cpp:31:9
    #2 0x5503 in main /ci/app.c:4

0x6020 is located 0 bytes inside of 4-byte region [0x6020,0x6024)
freed by thread T0 here:
    #0 0x7f04 in free ../asan_malloc_linux.cpp:52
    #1 0x5505 in table_clear /ci/table.c:12

SUMMARY: AddressSanitizer: heap-use-after-free (/usr/lib/libasan.so.8+0x4a731) in strlen
";

#[test]
fn a_report_of_asan_has_its_kind_its_access_and_its_stacks() {
    let frames = [
        "__interceptor_strlen",
        "table::find(char const*, int) const /ci/my job/table.cpp:31",
        "main /ci/app.c:4",
    ];
    assert_eq!(read(USE_AFTER_FREE), (vec![UseAfterFree], frames.map(String::from).to_vec()));
    let report = parse(USE_AFTER_FREE).remove(0);
    assert_eq!(
        (report.words.as_str(), report.is_write),
        ("AddressSanitizer: heap-use-after-free", Some(false))
    );
    assert_eq!(report.related[1].function.as_deref(), Some("table_clear"));
}

#[test]
fn a_log_from_a_server_reads_as_a_clean_one() {
    let stamped = USE_AFTER_FREE
        .lines()
        .map(|line| format!("[12:00:07] 3: \x1b[1m\x1b[31m{line}\x1b[0m \r\n"));
    assert_eq!(parse(&format!("\u{feff}{}", String::from_iter(stamped))), parse(USE_AFTER_FREE));
}

#[test]
fn a_crash_is_of_a_null_pointer_only_if_the_log_says_so() {
    let start = "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008 (pc 0x55)\n";
    let (hint, frame) =
        ("==1==Hint: address points to the zero page.\n", "    #0 0x55 in f a.c:3\n");
    assert_eq!(read(&format!("{start}{hint}{frame}")).0, [NullPointer]);
    assert_eq!(read(&format!("{start}{frame}")).0, ANY_CRASH);
}

#[test]
fn ubsan_and_assertions_give_one_line() {
    let logs = [
        (
            "../src/a.c:12:5: runtime error: signed integer overflow: 1 + 2147483647",
            UndefinedBehaviour,
        ),
        ("../src/a.c:12:5: runtime error: load of null pointer of type 'int'", NullPointer),
        ("tool: ../src/a.c:12: pop: Assertion `count > 0' failed.", Assertion),
        ("Assertion failed: count > 0 (../src/a.c: pop: 12)", Assertion),
        ("Assertion failed: (count > 0), function pop, file ../src/a.c, line 12.", Assertion),
        ("assertion \"count > 0\" failed: file \"../src/a.c\", line 12, function: pop", Assertion),
        ("tool: ../src/a.c:12: pop: Assertion `!overlap && \"null pointer\"' failed.", Assertion),
    ];
    for (log, kind) in logs {
        let (kinds, frames) = read(log);
        assert_eq!((kinds[0], &frames[..]), (kind, &["../src/a.c:12".to_owned()][..]), "{log}");
    }
}

#[test]
fn valgrind_tells_the_kind_by_what_it_says_of_the_address() {
    let log = |address: &str| {
        format!(
            "==9== Invalid write of size 1\n==9==    at 0x4846: strcpy (in /usr/libexec/vgpreload.so)\n\
             ==9==    by 0x1091: copy (a.c:7)\n==9==  Address {address}\n==9==    at 0x4847: malloc (vg.c:381)\n"
        )
    };
    let frames = vec!["strcpy".to_owned(), "copy a.c:7".to_owned()];
    assert_eq!(
        read(&log("0x4a is 0 bytes after a block of size 4 alloc'd")),
        (vec![OutOfBounds], frames)
    );
    assert_eq!(read(&log("0x4a is 0 bytes inside a block of size 4 free'd")).0, [UseAfterFree]);
    assert_eq!(read(&log("0x0 is not stack'd, malloc'd or (recently) free'd")).0, [NullPointer]);
    assert_eq!(read(&log("0x4141 is not stack'd, malloc'd or (recently) free'd")).0, ANY_CRASH);
}

#[test]
fn gdb_may_break_frames_and_print_locals_among_them() {
    let log = "\
Program received signal SIGSEGV, Segmentation fault.
0x0000555555555139 in head (list=0x0) at list.c:3
3\t    return list->first;
(gdb) bt full
#0  0x0000555555555139 in head (list=0x0) at list.c:3
        spare = 0
#1  0x0000555555555152 in show (name=0x2004 \"a (b) at c:1\", 
    depth=2)
    at ../list.c:9
#2  0x00007ffff7dfd24a in ?? () from /lib/libc.so.6
";
    let frames = ["head list.c:3", "show ../list.c:9", ""].map(String::from).to_vec();
    assert_eq!(read(log), (ANY_CRASH.to_vec(), frames.clone()));
    assert_eq!(read(log.split_once("full\n").unwrap().1).1, frames);
}

#[test]
fn a_backtrace_goes_with_the_assertion_before_it() {
    let log = "\
tool: a.c:12: pop: Assertion `count > 0' failed.
Program received signal SIGABRT, Aborted.
#0  0x7f in __GI___assert_fail (assertion=0x55 \"count > 0\", line=12) at ./assert/assert.c:101
#1  0x55 in pop () at a.c:12
#2  0x55 in run () at a.c:20
";
    let (kinds, frames) = read(log);
    assert_eq!(
        (&kinds[..], &frames[1..]),
        (&[Assertion][..], &["pop a.c:12", "run a.c:20"].map(String::from)[..])
    );
}

#[test]
fn other_text_has_no_report() {
    assert_eq!(parse("make: *** [all] Error 2\n#include <a.h>\nSegmentation fault\n"), []);
}
