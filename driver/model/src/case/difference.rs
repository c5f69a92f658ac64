//! What a test expects under one toolchain, where that is not what was recorded.

use super::{Expected, Path, Value};

/// Holds only what departs from the recording, so that a reviewer sees just that.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    /// Its name in `evocov.toml`.
    pub toolchain: String,
    /// The user's reason for not running the test there.
    pub skip: Option<String>,
    pub values: Vec<(Path, Value)>,
    /// Recorded places that do not exist there, being behind a null pointer.
    pub absent: Vec<Path>,
    pub freed: Option<Vec<String>>,
    pub stub_counts: Option<Vec<(String, u32)>>,
    pub stub_calls: Option<Vec<String>>,
    pub stub_digests: Option<Vec<String>>,
}

/// The macro that is defined when tests are built for a toolchain. The emitted CMake project makes
/// the same name with `string(MAKE_C_IDENTIFIER)`.
pub fn toolchain_macro(toolchain: &str) -> String {
    let plain = |byte: u8| if byte.is_ascii_alphanumeric() { byte as char } else { '_' };
    format!("EVOCOV_ON_{}", String::from_iter(toolchain.bytes().map(plain)))
}

impl Difference {
    pub fn between(toolchain: &str, recorded: &Expected, actual: &Expected) -> Self {
        fn changed<T: Clone + PartialEq>(old: &T, new: &T) -> Option<T> {
            (old != new).then(|| new.clone())
        }
        let values =
            actual.values.iter().filter(|(path, value)| recorded.value(path) != Some(value));
        let paths = recorded.values.iter().map(|(path, _)| path);
        Self {
            toolchain: toolchain.to_owned(),
            skip: None,
            values: values.cloned().collect(),
            absent: paths.filter(|path| actual.value(path).is_none()).cloned().collect(),
            freed: changed(&recorded.freed, &actual.freed),
            stub_counts: changed(&recorded.stub_counts, &actual.stub_counts),
            stub_calls: changed(&recorded.stub_calls, &actual.stub_calls),
            stub_digests: changed(&recorded.stub_digests, &actual.stub_digests),
        }
    }

    /// All that is expected under the toolchain.
    pub fn applied_to(&self, recorded: &Expected) -> Expected {
        let mut values = recorded.values.clone();
        values.retain(|(path, _)| !self.absent.contains(path));
        for (path, value) in &self.values {
            match values.iter_mut().find(|(own, _)| own == path) {
                Some((_, old)) => old.clone_from(value),
                None => values.push((path.clone(), value.clone())),
            }
        }
        Expected {
            trap: recorded.trap.clone(),
            values,
            freed: self.freed.as_ref().unwrap_or(&recorded.freed).clone(),
            stub_counts: self.stub_counts.as_ref().unwrap_or(&recorded.stub_counts).clone(),
            stub_calls: self.stub_calls.as_ref().unwrap_or(&recorded.stub_calls).clone(),
            stub_digests: self.stub_digests.as_ref().unwrap_or(&recorded.stub_digests).clone(),
            frees_all: recorded.frees_all,
        }
    }

    /// Drops the parts whose recording has changed: they were accepted for other behaviour.
    pub fn keep_unchanged(&mut self, old: &Expected, new: &Expected) {
        let holds = |path: &Path| old.trap == new.trap && old.value(path) == new.value(path);
        self.values.retain(|(path, _)| holds(path));
        self.absent.retain(holds);
        self.freed.take_if(|_| old.freed != new.freed);
        self.stub_digests.take_if(|_| old.stub_digests != new.stub_digests);
        if (&old.stub_counts, &old.stub_calls) != (&new.stub_counts, &new.stub_calls) {
            (self.stub_counts, self.stub_calls) = (None, None);
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self { toolchain: self.toolchain.clone(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expecting(values: &[(&str, i128)], calls: &[&str]) -> Expected {
        Expected {
            values: values
                .iter()
                .map(|(name, number)| (Path::new(*name), Value::Int(*number)))
                .collect(),
            stub_calls: calls.iter().map(|call| (*call).to_owned()).collect(),
            ..Expected::default()
        }
    }

    #[test]
    fn a_difference_leads_from_the_recording_to_what_was_seen() {
        let recorded = expecting(&[("a", 1), ("b", 2), ("c", 3)], &["f(8)"]);
        let actual = expecting(&[("a", 1), ("b", 5)], &[]);
        let difference = Difference::between("ppc", &recorded, &actual);
        assert_eq!(difference.values, [(Path::new("b"), Value::Int(5))]);
        assert_eq!(difference.applied_to(&recorded), actual);
        assert!(Difference::between("ppc", &recorded, &recorded).is_empty());
    }

    #[test]
    fn a_new_recording_ends_only_the_parts_that_it_changes() {
        let old = expecting(&[("a", 1), ("b", 2)], &["f(8)"]);
        let actual = expecting(&[("a", 3), ("b", 4)], &["f(4)"]);
        let mut difference = Difference::between("ppc", &old, &actual);
        let new = expecting(&[("a", 1), ("b", 9)], &["f(8)"]);
        difference.keep_unchanged(&old, &new);
        assert_eq!(difference.applied_to(&new), expecting(&[("a", 3), ("b", 9)], &["f(4)"]));
    }
}
