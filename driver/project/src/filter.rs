//! Globs that take files or functions in, or leave them out.

use std::path::Path;

use globset::{Glob, GlobMatcher};

/// With no glob to include, all that is not excluded is taken.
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
        let spellings = |it: &Path| [it.to_owned(), it.join(""), Path::new(".").join(it)];
        let folders = Path::new(path).ancestors().filter(|it| !it.as_os_str().is_empty());
        let names = folders.flat_map(spellings).chain(Path::new(path).file_name().map(Into::into));
        let names = Vec::from_iter(names);
        self.takes(|glob| names.iter().any(|name| glob.is_match(name)))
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
            let [included, excluded] = [included, excluded].map(|it| [Glob::new(it).unwrap()]);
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
