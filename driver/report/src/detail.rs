//! How much a summary says.

/// Whether open branches, surviving mutants and contrived findings are listed or only counted.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail<'a> {
    Listed,
    /// `lister` is what the user can turn to for the lists.
    Counted {
        lister: &'a str,
    },
}

impl Detail<'_> {
    pub(crate) fn heading_end(self) -> String {
        match self {
            Detail::Listed => ":".to_owned(),
            Detail::Counted { lister } => format!(" ({lister} lists all)"),
        }
    }
}
