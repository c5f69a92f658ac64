//! What the public search learns of an interface, and the states that it reaches by calls alone.

use crate::support::{Project, assert_has};

/// Generates public tests alone, which must take `goals`, and gives the emitted file of `unit`.
fn public_tests(files: &[(&str, &str)], unit: &str, goals: &str) -> String {
    let project = Project::of(files);
    let source = format!("{unit}.c");
    project
        .evocov(&["generate", "--public-only", "--no-mutants", "--budget", "50000", &source])
        .exits(0)
        .says(goals);
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    assert!(!project.has(&format!("emitted/test_{unit}_internal.c")));
    project.read(&format!("emitted/test_{unit}.c"))
}

#[test]
fn a_parser_of_another_unit_builds_the_objects_of_a_test() {
    let header = "\
struct version;
struct version *version_parse(const char *text);
void version_free(struct version *version);
int version_is_stable(const struct version *version);
";
    let private = "struct version { int major; int is_beta; };\n";
    let parser = r#"#include <stdlib.h>
#include <string.h>
#include "version.h"
#include "version_private.h"
struct version *version_parse(const char *text)
{
    struct version *version = text && text[0] == 'v' ? malloc(sizeof *version) : NULL;
    if (version) {
        version->major = text[1];
        version->is_beta = strcmp(text + 1, "-beta") == 0;
    }
    return version;
}
void version_free(struct version *version) { free(version); }
"#;
    let user = r#"#include "version.h"
#include "version_private.h"
int version_is_stable(const struct version *version) { return version->is_beta ? 0 : 1; }
"#;
    let files = [
        ("version.h", header),
        ("version_private.h", private),
        ("parse.c", parser),
        ("stable.c", user),
    ];
    let tests = public_tests(&files, "stable", "2/2");
    assert_has(&tests, "version_parse(\"v-beta\")");
    assert_has(&tests, "version_free(");
    assert!(!tests.contains("->is_beta =") && !tests.contains(".is_beta ="), "{tests}");
}

#[test]
fn a_decoder_is_given_what_its_encoder_wrote() {
    let header = "\
#include <stddef.h>
size_t frame_encode(unsigned char kind, unsigned char *frame, size_t size);
int frame_decode(const unsigned char *frame, size_t size);
";
    let source = r#"#include "frame.h"
static unsigned char mix(unsigned char state, size_t at) { return (unsigned char)(state * 167 + at * 29 + 13); }
size_t frame_encode(unsigned char kind, unsigned char *frame, size_t size)
{
    if (size < 8)
        return 0;
    frame[0] = kind;
    for (size_t at = 1; at < 8; at++)
        frame[at] = mix(frame[at - 1], at);
    return 8;
}
int frame_decode(const unsigned char *frame, size_t size)
{
    unsigned wrong = 0;
    if (size < 8)
        return -1;
    for (size_t at = 1; at < 8; at++)
        wrong = wrong * 257 + (frame[at] ^ mix(frame[at - 1], at)) % 251;
    return wrong * 2654435761u == 0 ? 1000 : -2;
}
"#;
    let tests = public_tests(&[("frame.h", header), ("frame.c", source)], "frame", "10/10");
    assert_has(&tests, "(1000, result)");
}

#[test]
fn a_step_function_is_driven_through_its_inputs_with_the_shipped_calibration() {
    let header = "\
struct inputs { int button; };
struct outputs { int lamp; };
struct calibration { int presses; };
extern struct inputs lamp_in;
extern struct outputs lamp_out;
extern struct calibration lamp_calibration;
void lamp_initialize(void);
void lamp_step(void);
";
    let source = r#"#include "lamp.h"
struct inputs lamp_in;
struct outputs lamp_out;
struct calibration lamp_calibration = { 3 };
static int before, presses;
void lamp_initialize(void) { before = presses = 0; }
void lamp_step(void)
{
    if (lamp_in.button > before)
        presses++;
    before = lamp_in.button;
    if (presses > lamp_calibration.presses)
        lamp_out.lamp = 77;
}
"#;
    let tests = public_tests(&[("lamp.h", header), ("lamp.c", source)], "lamp", "4/4");
    assert_has(&tests, "(77, lamp_out.lamp)");
    assert!(!tests.contains("lamp_calibration.presses ="), "{tests}");
}
