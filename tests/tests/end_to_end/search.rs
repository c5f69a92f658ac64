//! The strategies, and the guidance that they share.

use crate::support::{Project, assert_has};

#[test]
fn each_strategy_covers_a_narrow_range_alone_and_is_credited() {
    let code =
        "int band(unsigned char x, double y) { return x < 100 ? 0 : x > 140 ? 1 : y < 0; }\n";
    let project = Project::of(&[("band.c", code)]);
    for name in ["random", "lattice", "genetic", "swarm", "local"] {
        project
            .generate(&["--strategy", name, "--suite", name, "--stats", "stats.json"])
            .exits(0)
            .says("4/4");
        let found = project.json("stats.json")["found_by"].as_object().unwrap().clone();
        assert!(found.iter().all(|(other, count)| (other == name) == (count != 0)), "{found:?}");
    }
    project.generate(&["--strategy", "luck"]).exits(2).says("lattice");
}

#[test]
fn scramblers_flags_and_checksums_are_passed() {
    let code = r#"
        static unsigned stir(unsigned x) { x = (x ^ x >> 11) * 0x9E3779B1u; return x ^ x >> 17; }
        int scrambled(unsigned x) { if (stir(x) == 0x12345678u) return 1; return 0; }

        int flagged(const short cells[6]) {
            int is_ramp = 1;
            for (int i = 0; i < 6; i++)
                if (cells[i] != 1000 + 37 * i) is_ramp = 0;
            if (is_ramp) return 1;
            return 0;
        }

        int guarded(const unsigned char frame[8]) {
            unsigned sum = 7;
            for (int i = 0; i < 6; i++) sum = (sum * 31 + frame[i]) & 0xFFFF;
            if (sum != (unsigned)(frame[6] << 8 | frame[7])) return -1;
            if (frame[1] == 0xA5 && frame[4] == 0x3C) return 1;
            return 0;
        }
    "#;
    let project = Project::of(&[("hard.c", code)]);
    project.evocov(&["generate", "--no-mutants"]).exits(0).says("16/16");
}

#[test]
fn a_sample_file_opens_what_the_search_cannot_and_the_outlook_is_told() {
    let project = Project::empty().with("tests/projects/licence");
    project.replace(
        "licence.c",
        "struct request request, const double *discount)\n{",
        "const char *key)\n{",
    );
    project.replace("licence.c", "#include \"licence.h\"", "");
    project.replace("licence.c", "request.key", "key");
    project.replace("licence.c", "*discount > 0.5 ? 1 : request.seats", "1");
    project.database(&["licence.c"], &[]);
    project.generate(&[]).exits(0).says("3/4").says("chance of covering more");

    project.write("keys/right.txt", "open-sesame-2000");
    project.generate(&["--sample", "keys"]).exits(0).says("4/4").never_says("chance of");
    assert_has(&project.read("evocov-suite/licence.c.toml"), "open-sesame-2000");
    project.generate(&["--sample", "absent"]).exits(2).says("absent");
}
