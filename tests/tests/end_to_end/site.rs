//! The HTML report, as a reader uses it.

use std::collections::BTreeSet;

use crate::browser::{Browser, serve};
use crate::reports::gate;
use crate::support::{Project, assert_has};

/// A test of the user's own, with a tag and a hundred inputs.
fn add_large_test(project: &Project) {
    let cells = (0..100).map(|index| {
        format!("set.\"table.cell[{}][{}]\" = {}\n", index / 10, index % 10, 1000 + index)
    });
    let test = format!(
        "\n[[test]]\nname = \"fill_all\"\ntags = [\"REQ-<7>\"]\nobjects.table = {{ type = \"struct table\" }}\n{}\
         calls = [{{ function = \"fill\", arguments = {{ table = \"&table\" }} }}]\n",
        String::from_iter(cells)
    );
    project.write("evocov-suite/gate.c.toml", &(project.read("evocov-suite/gate.c.toml") + &test));
    project.generate_strong(&[]).exits(0);
}

#[test]
fn a_reader_finds_everything_under_the_policy_of_jenkins() {
    let project = gate();
    add_large_test(&project);
    project.evocov(&["check", "--cc", "gcc", "--cc", "gcc -fshort-enums"]).exits(1);
    project.evocov(&["report", "--html", "site"]).exits(0).says("Wrote site/index.html");
    let (mut browser, site) = (Browser::start(), serve(project.root.join("site")));
    overview(&mut browser, &site);
    source_and_tests(&mut browser, &site);
    gaps(&mut browser, &site);
    other_pages(&mut browser, &site);

    for name in project.files("site").keys().filter(|page| page.ends_with(".html")) {
        browser.open(&format!("{site}/{name}"));
        let foreign =
            "document.querySelectorAll('script, style, [style], [src], [href*=\"//\"]').length";
        assert_eq!(browser.evaluate(foreign), 0, "{name}");
        assert_eq!(browser.evaluate("document.body.scrollWidth <= innerWidth"), true, "{name}");
    }
    assert_eq!(browser.complaints, [""; 0]);
    every_link_leads_somewhere(&project);

    browser.open(&format!("file://{}/site/index.html", project.root.display()));
    assert_eq!(browser.styles("body", "background-color"), ["rgb(246, 247, 249)"]);
    browser.prefer_dark();
    assert_eq!(browser.styles("body", "background-color"), ["rgb(17, 21, 28)"]);
}

fn overview(browser: &mut Browser, site: &str) {
    browser.open(&format!("{site}/index.html"));
    assert_eq!(browser.texts(".figure")[0], "Branches 82.8% 29 of 35");
    assert_eq!(
        browser.texts("#criteria tbody tr"),
        [
            "branch 35 82.8% 31.4% 29 1 1 1 3 87.8%",
            "MC/DC, unique cause 8 75.0% 37.5% 6 2 0 0 0 100.0%"
        ]
    );
    assert_eq!(browser.texts("#spread .title"), ["0", "0", "1", "2", "0", "1", "0", "4"]);
    assert_has(&browser.text("#matrix thead"), "Test replay gcc gcc -fshort-enums");
    assert_has(
        &browser.text("#matrix tbody"),
        "test_self_test_returns_0_when_hypot_is_at_least_1 ok ok FAIL",
    );
    assert_has(&browser.text(".finding"), "share(0, 13)");

    browser.click("nav a", "Functions");
    assert_eq!(browser.texts(".entries td.name > a")[..2], ["fill", "greeting"]);
    browser.click("th a", "Coverage");
    assert_eq!(browser.texts(".entries td.name > a")[0], "heat_alarm");
    browser.click("th a", "Branches");
    assert_eq!(browser.texts(".entries td.name > a")[0], "motor_speed");
}

fn source_and_tests(browser: &mut Browser, site: &str) {
    browser.open(&format!("{site}/index.html"));
    browser.click(".entries a", "gate.c");
    assert_has(&browser.text("#L1"), "<b>Not bold</b> & not an entity: &amp;");
    assert_has(&browser.text("#L69"), r#""</code><script>alert(1)</script>""#);
    let signs = browser.styles(":is(#L20, #L34, #L44, #L45) td:nth-child(3)::before", "content");
    assert_eq!(signs, ["\"✓\"", "\"∅\"", "\"◐\"", "\"✗\""]);
    assert_eq!(
        browser.text("#L19 td > code"),
        "if ((badge == 7TF && pin == 1234TF) || is_overrideTF)"
    );
    assert_eq!(
        browser.texts(":is(#L28, #L30) .note"),
        ["cases OPENINGOPENdefault", "macro wanted > 100TF"]
    );

    browser.click("#L19 .side[title^='pin == 1234 is true']", "T");
    assert_has(&browser.text(".panel.goal"), "Taken by 1 test");
    assert_eq!(browser.texts(".vectors tbody tr").len(), 5);
    assert_has(&browser.text(".pairs"), "B pin == 1234 covered unique cause: rows 5 and 3");
    assert_eq!(browser.texts(".flow .node").len(), 5);
    browser.click(".panel.goal a", "test_may_open");
    assert_eq!(
        browser.texts(".test .values tr"),
        ["badge 7", "pin 1234", "is_override 0", "result 1"]
    );
    assert_eq!(
        browser.texts(".test .path li"),
        ["may_open is called", "badge == 7 is true", "pin == 1234 is true"]
    );
    assert_eq!(browser.styles(":is(#L20, #L21) td > code", "opacity"), ["1", "0.3"]);
    assert_eq!(
        browser.styles("#L19 td > code .side", "opacity"),
        ["1", "0.3", "1", "0.3", "0.3", "0.3"]
    );

    browser.open(&format!("{site}/functions.html"));
    browser.click(".entries a", "third_weight");
    browser.click(".choices a", "job->next->next != NULL is false");
    assert_eq!(browser.texts(".objects .edge text"), ["job", "next"]);
    assert_eq!(browser.texts(".objects .node").len(), 3);

    browser.open(&format!("{site}/audit.html"));
    assert_has(&browser.text("#tags"), "REQ-<7> test_fill_all");
    browser.click("#tags a", "test_fill_all");
    assert_has(&browser.text(".test summary"), "table 100 in");
    assert_eq!(browser.texts(".test .values tr"), ["table &table"]);
    browser.evaluate("document.querySelectorAll(':target details').forEach(it => it.open = true)");
    assert_has(&browser.text(".test .values"), "table.cell[9][9] 1099");
    assert_eq!(
        browser.evaluate(
            "(it => it.scrollWidth <= it.clientWidth)(document.querySelector(':target'))"
        ),
        true
    );
}

fn gaps(browser: &mut Browser, site: &str) {
    browser.open(&format!("{site}/gaps.html"));
    assert_eq!(
        browser.texts("h2"),
        ["Open", "Only by a finding", "Proved infeasible", "Justified"]
    );
    assert_has(&browser.text("#justified"), "A <b>hypotenuse</b> is never shorter");
    assert_has(&browser.text("#open"), "celsius % 2 is true behind (int)hypot");
    browser.click("#open a", "(int)hypot");
    let panel = browser.text(".panel.goal");
    for words in [
        "heat_alarm(120, 0)",
        "= 150",
        "= 160",
        "a bound in the settings forbids it",
        "[[justify]]",
    ] {
        assert_has(&panel, words);
    }
    assert_eq!(browser.texts(".panel .chart text.title"), ["celsius", "limit"]);
    assert!(browser.texts(".panel .chart circle.barred").len() > 10);
    assert_eq!(browser.styles(".flow .node.missed rect", "stroke-dasharray"), ["5px, 3px"; 3]);
}

fn other_pages(browser: &mut Browser, site: &str) {
    browser.open(&format!("{site}/findings.html"));
    browser.click("#real a", "gate.c:62:24");
    assert_has(&browser.text(":target"), "finding undefined-behaviour: division by zero");

    browser.click("nav a", "The search");
    let found = browser
        .texts("#finders td:nth-child(2)")
        .iter()
        .map(|text| text.parse::<u32>().unwrap())
        .sum::<u32>();
    assert_eq!(found, 29);
    assert!(browser.texts("#progress path.layer").len() > 2);

    browser.click("nav a", "Audit");
    assert_has(
        &browser.text("#basis"),
        "Seed 1 Budget 5000 Tolerated undefined behaviour signed-shift",
    );
    assert_has(&browser.text("#settings"), "\"heat_alarm.limit\" = { max = 50 }");
    assert_has(&browser.text("#tools"), "clang version");
}

fn every_link_leads_somewhere(project: &Project) {
    let (mut pages, mut seen) = (project.files("site"), BTreeSet::new());
    for text in pages.values_mut() {
        *text = text.replace("&#x2f;", "/");
    }
    for (name, text) in &pages {
        for href in text.split(" href=\"").skip(1).filter_map(|part| part.split('"').next()) {
            let (page, fragment) = href.split_once('#').unwrap_or((href, ""));
            assert!(
                page.is_empty() || page.starts_with("../") == name.contains('/'),
                "{href} in {name}"
            );
            let page = if page.is_empty() { name } else { page.trim_start_matches("../") };
            let is_there = |page: &String| {
                fragment.is_empty() || page.contains(&format!(" id=\"{fragment}\""))
            };
            assert!(
                !seen.insert((page, fragment)) || pages.get(page).is_some_and(is_there),
                "{href} in {name}"
            );
        }
    }
    assert!(seen.len() > 100);
}
