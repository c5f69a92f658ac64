//! The strategies, and the guidance that they share.

use std::collections::{BTreeMap, BTreeSet};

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

/// The tables of an automaton that accepts each word with its number, from 1 up.
fn automaton(words: &[&[u32]]) -> String {
    let symbols = Vec::from_iter(BTreeSet::from_iter(words.concat()));
    let (mut moves, mut accepts) = (BTreeMap::new(), Vec::new());
    for (word, number) in words.iter().zip(1..) {
        let end = word.iter().fold(1, |state, symbol| {
            let new = moves.len() + 2;
            *moves.entry((state, symbols.binary_search(symbol).unwrap() + 1)).or_insert(new)
        });
        accepts.push(format!("[{end}] = {number}"));
    }
    let classes = Vec::from_iter(
        symbols.iter().zip(1..).map(|(symbol, class)| format!("[{symbol}] = {class}")),
    );
    let moves =
        Vec::from_iter(moves.iter().map(|((from, class), to)| format!("[{from}][{class}] = {to}")));
    format!(
        "static const unsigned char classes[300] = {{ {} }};\n\
         static const unsigned char moves[64][32] = {{ {} }};\n\
         static const unsigned char accepts[64] = {{ {} }};\n",
        classes.join(", "),
        moves.join(", "),
        accepts.join(", "),
    )
}

#[test]
fn the_words_of_a_table_driven_scanner_and_parser_are_spelled_out() {
    let letters = |word: &str| Vec::from_iter(word.bytes().map(u32::from));
    let scanner = automaton(&[&letters("%never-interactive"), &letters("[:xdigit:]")])
        + "int scan(const char *text) {
            int state = 1;
            while (*text) state = moves[state][classes[(unsigned char)*text++]];
            switch (accepts[state]) { case 1: return 10; case 2: return 20; default: return 0; }
        }\n";
    let parser = automaton(&[&[258, 40, 271, 44, 290, 41, 59, 263]])
        + "int next_token(void);
        int parse(void) {
            int state = 1;
            for (unsigned token; (token = next_token()) - 1 < 299;) state = moves[state][classes[token]];
            return accepts[state] ? 1 : 0;
        }\n";
    let project = Project::of(&[("scan.c", &scanner), ("parse.c", &parser)]);
    project.evocov(&["generate", "--no-mutants", "--no-solver"]).exits(0).says("9/9");
    assert_has(&project.read("evocov-suite/scan.c.toml"), "%never-interactive");
    assert_has(
        &project.read("evocov-suite/parse.c.toml"),
        "[258, 40, 271, 44, 290, 41, 59, 263, 0]",
    );
}

#[test]
fn a_handle_comes_from_the_run_that_got_its_maker_past_its_checks() {
    let code = r#"
        #include <stdlib.h>
        struct port { unsigned mix; };
        static unsigned secret(unsigned x) { for (int i = 0; i < 99; i++) x = (x ^ x >> 13) * 0x9E3779B1u + i; return x; }
        void *port_open(int rate, int bits, int stop) {
            struct port *port;
            if (rate != 115200 || bits != 7001 || stop != -9002 || !(port = malloc(sizeof *port))) return 0;
            port->mix = secret(rate);
            return port;
        }
        int port_check(void *handle) {
            const struct port *port = handle;
            return secret(port->mix) == secret(secret(115200)) ? 1 : 0;
        }
    "#;
    let project = Project::of(&[("port.c", code)]);
    project.evocov(&["generate", "--budget", "50000", "--no-mutants", "--no-solver"]).exits(0);
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    assert_has(
        &project.read("emitted/test_port.c"),
        "port_open(115200, 7001, -9002);\n\n    int result = port_check(",
    );
}
