//! `list`, `doctor`, and the options that choose what `generate` does.

use crate::support::Project;

const PUMP: &str = "\
int pressure;
int valve_open(int number);

static int pump_is_safe(void) { return pressure < 90 ? 1 : 0; }
int pump_start(const char *name, int valve) { return pump_is_safe() ? valve_open(valve) : *name; }
int drain(int litres) { return litres == 5 ? 1 : 2; }
";
const FAN: &str = "int fan_speed(int heat) { return heat > 60 ? 2 : 1; }\n";

fn plant() -> Project {
    Project::of(&[("fan.c", FAN), ("pump.c", PUMP)])
}

#[test]
fn list_shows_inputs_and_for_chosen_functions_their_goals() {
    let project = plant();
    project
        .evocov(&["list"])
        .exits(0)
        .says("fan.c:1: fan_speed (2 branches)")
        .says("pump.c:4: pump_is_safe (2 branches, static)")
        .says("  parameter const char *name: null or an object (its type)\n")
        .says("  global pressure: -2147483648 to 2147483647 (its type)\n  stub valve_open: returns")
        .never_says("is true");
    project.evocov(&["list", "pump.c"]).exits(0).says("drain").never_says("fan_speed");
    let chosen = project.evocov(&["list", "--function", "dr*"]).exits(0);
    chosen.says("pump.c:6: litres == 5 is true").never_says("pump_start");
    assert!(!project.has("evocov-suite"));
}

#[test]
fn doctor_checks_the_machine_the_database_and_the_toolchains() {
    let project = plant();
    let healthy = project.evocov(&["doctor", "-p", "."]).exits(0);
    healthy.says("ok       libclang").says("seccomp").says("2 C units").never_says("missing");

    project.write("evocov.toml", "[[toolchain]]\nname = 'board'\ncc = 'no-such-cc'\n");
    project.evocov(&["doctor"]).exits(2).says("missing  board").says("no-such-cc");
}

#[test]
fn function_chooses_what_is_searched_and_stats_count_it() {
    let project = plant();
    project.generate(&["--function", "pump_*", "--exhaust-budget", "--stats", "s.json"]).exits(0);

    // The static function is covered through its caller.
    assert_eq!(project.tested_functions("pump.c"), ["pump_start"]);
    assert!(!project.has("evocov-suite/fan.c.toml"));
    let (stats, tests) = (project.json("s.json"), project.stored("pump.c", "test").len());
    for (key, expected) in [
        ("functions", 2),
        ("functions_tested", 2),
        ("goals", 4),
        ("covered", 4),
        ("tests", tests),
        ("new_tests", tests),
    ] {
        assert_eq!(stats[key], expected, "{key} in {stats}");
    }
    // About two budgets: a long run is charged as several, and shrinking is not charged.
    assert!((9_000..12_000).contains(&stats["executions"].as_u64().unwrap()), "{stats}");
    assert!(stats["search_cpu_seconds"].as_f64().unwrap() > 0.0, "{stats}");
    assert_eq!(stats["time_limit_reached"], false);
}
