//! Globs that take files or functions in, or leave them out.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};

/// If there is no glob to include, everything that is not excluded is taken.
pub struct Filter {
    included: Vec<GlobMatcher>,
    excluded: Vec<GlobMatcher>,
}

impl Filter {
    pub fn new(included: &[Glob], excluded: &[Glob]) -> Filter {
        let compile = |globs: &[Glob]| globs.iter().map(Glob::compile_matcher).collect();
        Filter { included: compile(included), excluded: compile(excluded) }
    }

    pub fn takes_name(&self, name: &str) -> bool {
        self.takes(|glob| glob.is_match(name))
    }

    /// A glob may match the path, a folder on the way, or the file's name alone.
    pub fn takes_file(&self, path: &str) -> bool {
        let path = Path::new(path);
        let mut spellings = Vec::from_iter(path.file_name().map(PathBuf::from));
        for part in path.ancestors().filter(|part| !part.as_os_str().is_empty()) {
            spellings.extend([part.to_owned(), part.join(""), Path::new(".").join(part)]);
        }
        self.takes(|glob| spellings.iter().any(|spelling| glob.is_match(spelling)))
    }

    fn takes(&self, matches: impl Fn(&GlobMatcher) -> bool) -> bool {
        (self.included.is_empty() || self.included.iter().any(&matches))
            && !self.excluded.iter().any(matches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_matched_by_path_folder_or_name() {
        let takes = |included: &str, excluded: &str| {
            let [included, excluded] = [included, excluded].map(|glob| [Glob::new(glob).unwrap()]);
            Filter::new(&included, &excluded).takes_file("src/net/ip.c")
        };
        for glob in ["src/net/ip.c", "src/**", "src/net", "src/", "./src", "ip.c", "*.c", "**/net"]
        {
            assert!(takes(glob, "other") && !takes("*", glob), "{glob}");
        }
        for glob in ["net", "p.c", "src/n"] {
            assert!(!takes(glob, "other") && takes("*", glob), "{glob}");
        }
    }
}
