//! What the user has said about how tests are written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evocov_cache::Key;
use evocov_model::case::UnitSuite;
use evocov_model::difference::toolchain_macro;
use evocov_model::ids::UnitId;
use evocov_project::Config;
use evocov_templates::{Template, context};

/// Libraries keep most functions within 1 or 2 ULPs of the true value, to either side.
const DEFAULT_ULPS: u32 = 4;

#[derive(Clone, Copy)]
pub struct EmitSettings<'a> {
    pub config: &'a Config,
    /// The folder of the Unity to use in place of our own.
    pub unity: Option<&'a Path>,
    /// The folder of the GoogleTest that the project builds.
    pub gtest: Option<&'a Path>,
}

impl EmitSettings<'_> {
    /// The key of all that they change in a test program.
    pub fn key(&self) -> Key {
        let files = self.unity.into_iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let files = BTreeSet::from_iter(files.map(|file| file.path()));
        let unity = Vec::from_iter(files.iter().map(|file| Key::of_file(file)));
        Key::of(&(self.has_line_numbers(), self.tolerances(), unity))
    }

    pub(crate) fn has_line_numbers(&self) -> bool {
        self.config.line_numbers.unwrap_or(true)
    }

    /// The text of `evocov_tolerances.h`.
    pub(crate) fn tolerances(&self) -> String {
        let own = self.config.toolchains.iter().filter_map(|toolchain| {
            Some(context! { symbol => toolchain_macro(&toolchain.name), ulps => toolchain.ulps? })
        });
        Template::Tolerances.render(context! {
            libm => self.config.libm_ulps.unwrap_or(DEFAULT_ULPS),
            other => self.config.toolchain_ulps.unwrap_or(DEFAULT_ULPS),
            toolchains => Vec::from_iter(own),
        })
    }

    /// The names of the toolchains that the settings or these suites know, by their macros.
    pub(crate) fn toolchains(&self, suites: &[(UnitId, UnitSuite)]) -> BTreeMap<String, String> {
        let tests = suites.iter().flat_map(|(_, suite)| &suite.tests);
        let stored =
            tests.flat_map(|test| &test.differences).map(|difference| &difference.toolchain);
        let names = stored.chain(self.config.toolchains.iter().map(|toolchain| &toolchain.name));
        names.map(|name| (toolchain_macro(name), name.clone())).collect()
    }
}
