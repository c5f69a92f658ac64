//! "Did you mean" for names that match nothing.

/// The candidate with the fewest edits from `name`; the first of them on a tie.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates.into_iter().min_by_key(|candidate| strsim::osa_distance(name, candidate))
}

/// Proposes the nearest candidate, or says `otherwise` if there is none.
pub fn remedy<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    nearest(name, candidates)
        .map_or(otherwise.to_owned(), |nearest| format!("did you mean `{nearest}`?"))
}
