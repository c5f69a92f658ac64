//! The HTML report. Jenkins serves it with scripts and inline styles blocked, so each order of a
//! table is a page of its own, and what the reader has chosen is the fragment of the address.

mod charts;
mod decisions;
mod drawing;
mod flow;
mod function;
mod listing;
mod lists;
mod objects;
mod overview;
mod search;
mod syntax;

use evocov_model::stable_hash;
use evocov_templates::{STYLE, Template};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::text::visible;
use crate::view::Report;

/// How each page starts, so that it can be told from other people's.
pub const PAGE_START: &str = "<!DOCTYPE html><!-- evocov -->";
pub const STYLE_START: &str = "/* evocov's report.";

/// A file's path within the site, and its text.
type Page = (String, String);

struct HtmlSite<'a> {
    report: &'a Report<'a>,
    /// The pages of the files and of the functions.
    sources: Vec<String>,
    functions: Vec<String>,
    /// For each file, the colours of its lines.
    texts: Vec<Vec<syntax::HighlightedLine>>,
    layouts: drawing::Layouts,
}

/// Its address is from the top of the site, and is empty if there is no page for it.
#[derive(Clone, Serialize)]
struct PageLink {
    text: String,
    href: String,
}

pub fn site(report: &Report) -> Vec<(String, String)> {
    let _span = tracing::info_span!("render site").entered();
    let function = |(at, result): (usize, &evocov_model::results::FunctionResult)| {
        let namesakes = report.results[..at]
            .iter()
            .rev()
            .take_while(|other| other.location.file == result.location.file);
        let namesakes = namesakes.filter(|other| other.name == result.name).count();
        page_name("function", &result.name, &format!("{}:{namesakes}", result.location.file))
    };
    let site = HtmlSite {
        report,
        sources: report
            .files
            .iter()
            .map(|file| {
                page_name("source", file.name.rsplit('/').next().unwrap_or_default(), file.name)
            })
            .collect(),
        functions: report.results.iter().enumerate().map(function).collect(),
        texts: report.files.par_iter().map(|file| syntax::lines(&file.source.text)).collect(),
        layouts: drawing::Layouts::default(),
    };
    let most_tests =
        report.functions.iter().map(|function| function.tests.len()).max().unwrap_or(0);
    let style =
        STYLE.to_owned() + &Template::Choices.fill(&json!({ "most_tests": most_tests.max(1) }));
    let mut pages = vec![
        ("style.css".to_owned(), style),
        site.gaps(),
        site.findings(),
        site.search(),
        site.audit(),
    ];
    pages.extend(site.overviews());
    pages.par_extend((0..report.files.len()).into_par_iter().map(|file| site.source(file)));
    pages.par_extend(
        (0..report.functions.len())
            .into_par_iter()
            .with_max_len(1)
            .map(|function| site.function(function)),
    );
    pages
}

/// A page's path. It needs no escape in an address, stays the same when lines move, and differs
/// from all others even on a file system that ignores case.
fn page_name(folder: &str, name: &str, identity: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let hash = stable_hash(stable_hash(0, name.as_bytes()), identity.as_bytes());
    format!(
        "{folder}/{}-{:08x}.html",
        String::from_iter(name.chars().take(60).map(plain)),
        hash as u32
    )
}

impl HtmlSite<'_> {
    fn page(&self, name: &str, template: Template, title: &str, page: impl Serialize) -> Page {
        #[derive(Serialize)]
        struct PageContext<'a, T> {
            start: &'a str,
            root: &'a str,
            project: &'a str,
            title: &'a str,
            page: T,
        }
        let project = &self.report.survey.root.file_name().unwrap_or_default().to_string_lossy();
        let root = if name.contains('/') { "../" } else { "" };
        (
            name.to_owned(),
            visible(&template.fill(&PageContext { start: PAGE_START, root, project, title, page })),
        )
    }

    fn file_of(&self, function: usize) -> usize {
        self.report.files.partition_point(|file| file.functions.end <= function)
    }

    fn file_link(&self, file: usize) -> PageLink {
        PageLink { text: self.report.files[file].name.to_owned(), href: self.sources[file].clone() }
    }

    fn function_link(&self, function: usize) -> PageLink {
        PageLink {
            text: self.report.results[function].name.clone(),
            href: self.functions[function].clone(),
        }
    }

    fn goal_link(&self, function: usize, goal: usize) -> PageLink {
        let text = self.report.functions[function].goals[goal].result.description.clone();
        PageLink { text, href: format!("{}#g{goal}", self.functions[function]) }
    }

    fn test_link(&self, test: usize) -> PageLink {
        let case = &self.report.tests[test];
        let href =
            |home: usize| Some(format!("{}#t{}", self.functions[home], self.place_of(home, test)?));
        PageLink { text: case.name(), href: case.home.and_then(href).unwrap_or_default() }
    }

    /// A test's number on a function's page.
    fn place_of(&self, function: usize, test: usize) -> Option<usize> {
        self.report.functions[function].tests.binary_search(&test).ok()
    }

    /// The classes by which the style sheet shows the path of whichever of these tests is chosen.
    fn path_classes<'t>(
        &self,
        function: usize,
        tests: impl IntoIterator<Item = &'t usize>,
    ) -> String {
        let own = tests.into_iter().filter_map(|test| self.place_of(function, *test));
        own.map(|place| format!(" t{place}")).collect()
    }
}
