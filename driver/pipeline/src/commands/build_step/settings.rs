//! What the CMake package tells its steps about a target.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};

use crate::options::{BuildTarget, Common, Subproject};
use crate::sources::Sources;

/// Lines of `key=value`, as evocovAddTests.cmake generates them.
pub struct StepSettings {
    values: BTreeMap<String, String>,
    /// `read` leaves this empty, since it takes the other settings to find it.
    pub subproject: Option<Subproject>,
}

impl StepSettings {
    pub fn read(file: &Path) -> Result<StepSettings> {
        let text =
            std::fs::read_to_string(file).map_err(|error| Problem::io("read", file, &error))?;
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let values = pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        let settings = StepSettings { values, subproject: None };
        if settings.text("version") != env!("CARGO_PKG_VERSION") {
            let remedy = "configure again with -Devocov_DIR=\"$(evocov cmake-dir)\"";
            return Err(Problem::new(
                file.display(),
                "the CMake package is that of another evocov",
                remedy,
            ));
        }
        Ok(settings)
    }

    pub fn text(&self, key: &str) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.text(key)).filter(|text| !text.is_empty()).map(PathBuf::from)
    }

    pub fn paths(&self, key: &str) -> Vec<PathBuf> {
        self.text(key).split(';').filter(|part| !part.is_empty()).map(PathBuf::from).collect()
    }

    /// Something in the target's folder of the build tree.
    pub fn work(&self, name: &str) -> PathBuf {
        Path::new(self.text("work")).join(name)
    }

    /// The suite in the source tree.
    pub fn committed_folder(&self, sources: &Sources) -> PathBuf {
        let own = self.subproject.as_ref().map(|subproject| subproject.suite.clone());
        let named = own.or(self.path("suite")).or(sources.config.suite.clone());
        named.unwrap_or(sources.project.suite.clone())
    }

    fn exported_headers(&self) -> Vec<PathBuf> {
        let own = self.paths("headers");
        if own.is_empty() { own } else { [own, self.paths("linked_headers")].concat() }
    }

    /// The options under which commands work on the build's own suite.
    pub fn common(&self, shares_jobs: bool) -> Common {
        let target = BuildTarget {
            configuration: self.text("configuration").to_owned(),
            objects: self.paths("objects"),
            linked_objects: self.paths("linked_objects"),
            exported_headers: self.exported_headers(),
            cache: Path::new(self.text("database")).join("evocov-cache"),
            subproject: self.subproject.clone(),
            shares_jobs,
        };
        Common {
            database: self.path("database"),
            suite: Some(self.work("suite")),
            config: self.path("config"),
            public_only: self.text("public_only") == "TRUE",
            target: Some(target),
            ..Common::default()
        }
    }
}
