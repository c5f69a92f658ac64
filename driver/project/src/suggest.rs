//! "Did you mean" for names that match nothing.

/// The candidate with the fewest edits from `name`; the first of them on a tie.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    candidates.into_iter().min_by_key(|candidate| strsim::osa_distance(name, candidate))
}
