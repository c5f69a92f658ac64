//! `evocov reproduce`, with logs as other machines print them.

use crate::support::Project;

const RECORD: &str = r#"#include <assert.h>
#include <string.h>

static int label(const unsigned char *field, size_t size)
{
    char text[12];
    memcpy(text, field, size);
    return size ? text[0] : 0;
}

static int version(unsigned char number)
{
    assert(number != 0xC8);
    return number;
}

int record_read(const unsigned char *data, size_t length)
{
    if (length < 4 || data[0] != 'R' || data[1] != 0x9C)
        return -1;
    if (data[3] > length - 4)
        return -2;
    return data[2] == 7 ? label(data + 4, data[3]) : version(data[2]);
}

int name_read(const unsigned char *data, size_t length)
{
    return label(data, length);
}
"#;

fn overflow_log(lines_above: u32) -> String {
    format!(
        "==7==ERROR: AddressSanitizer: stack-buffer-overflow on address 0x7f at pc 0x7f bp 0x7f sp 0x7f\r\n\
         WRITE of size 20 at 0x7f thread T0\r\n\
         \x20   #0 0x7f01 in __interceptor_memcpy ../../sanitizer_common_interceptors.inc:827\r\n\
         \x20   #1 0x5502 in label /home/ci/lib/record.c:{}\r\n\
         \x20   #2 0x5503 in record_read /home/ci/lib/record.c:{}\r\n\
         \x20   #3 0x5504 in main /home/ci/app.c:3\r\n",
        7 + lines_above,
        23 + lines_above
    )
}

#[test]
fn a_fault_is_reproduced_through_the_logs_own_frames_and_not_once_it_is_mended() {
    let project = Project::of(&[("record.c", RECORD)]);
    project.write("crash.log", &overflow_log(0));
    project.write("older.log", &overflow_log(40));

    project.evocov(&["reproduce", "older.log"]).exits(0).says("    record_read(data, 17);");
    assert!(!project.has("evocov-suite"));
    project
        .evocov(&["reproduce", "crash.log", "--add"])
        .exits(0)
        .says("record.c:7:5: warning: out-of-bounds in label")
        .says("/* AddressSanitizer: stack-buffer-overflow, WRITE of size 13 */");
    project.evocov(&["findings"]).exits(1).says("record_read(data, 17);");

    project.replace("record.c", "data[3] > length - 4", "data[3] > length - 4 || data[3] > 12");
    project
        .evocov(&["reproduce", "crash.log", "--budget", "20000"])
        .exits(1)
        .says("Not reproduced. Public calls get into label, which is frame 2 of 2")
        .says("The nearest failure has 1 of those frames:")
        .says("name_read(");
}

#[test]
fn a_failed_assertion_is_reproduced_from_its_message_alone() {
    let project = Project::of(&[("record.c", RECORD)]);
    project.write(
        "abort.log",
        "tool: src/record.c:13: version: Assertion `number != 0xC8' failed.\nAborted\n",
    );
    project
        .evocov(&["reproduce", "abort.log", "--add"])
        .exits(0)
        .says("assertion in version")
        .says("record_read(");
    project.generate(&[]).exits(0).says("warning: assertion in version");
}

#[test]
fn a_log_that_leads_nowhere_is_refused() {
    let project = Project::of(&[("record.c", RECORD)]);
    project.write("make.log", "cc -c record.c\nSegmentation fault\n");
    project.write("other.log", &overflow_log(0).replace("record", "picture"));
    project.evocov(&["reproduce", "make.log"]).refuses("make.log", "no report", "sanitizer");
    project.evocov(&["reproduce", "other.log"]).refuses(
        "other.log",
        "label, picture_read",
        "database",
    );
    project.evocov(&["reproduce", "absent.log"]).exits(2).says("absent.log");
}

#[test]
fn a_leak_is_reproduced_from_the_block_that_leads_to_the_other_lost_ones() {
    let source = "#include <stdlib.h>\n\
        static char *new_name(void) { return calloc(4, 1); }\n\
        static char **wrap(char *name) { char **box = malloc(sizeof *box); if (box) *box = name; else free(name); return box; }\n\
        int probe(int key) { return key == 7 && wrap(new_name()) != NULL; }\n";
    let log = "==1==ERROR: LeakSanitizer: detected memory leaks\n\n\
        Direct leak of 8 byte(s) in 1 object(s) allocated from:\n\
        \x20   #0 0x7f01 in __interceptor_malloc asan_malloc_linux.cpp:69\n\
        \x20   #1 0x5502 in wrap /ci/box.c:3\n\
        \x20   #2 0x5503 in probe /ci/box.c:4\n";
    let project = Project::of(&[("box.c", source)]);
    project.write("leak.log", log);

    project
        .evocov(&["reproduce", "leak.log"])
        .exits(0)
        .says("leak in wrap: a block that it allocates");
}

#[test]
fn an_allocator_that_gives_one_block_twice_explains_no_log() {
    let source = "#include <stdlib.h>\n\
        int probe(void *(*allocate)(size_t))\n{\n\
        void *one = allocate(1), *other = allocate(1);\n\
        free(one);\n\
        free(other);\n\
        return 0;\n}\n";
    let log = "==1==ERROR: AddressSanitizer: attempting double-free on 0x61 in thread T0:\n\
        \x20   #0 0x7f01 in __interceptor_free asan_malloc_linux.cpp:52\n\
        \x20   #1 0x5502 in probe /ci/probe.c:6\n";
    let project = Project::of(&[("probe.c", source)]);
    project.write("crash.log", log);

    let run = project.evocov(&["reproduce", "crash.log", "--budget", "20000"]);

    run.exits(1).says("Not reproduced").says("The nearest failure");
}
