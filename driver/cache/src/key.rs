//! Names for contents.

use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key(pub(crate) [u8; 32]);

impl Key {
    pub fn of(value: &impl Serialize) -> Key {
        Key::of_bytes(&crate::encode(value))
    }

    pub fn of_bytes(bytes: &[u8]) -> Key {
        Key(blake3::hash(bytes).into())
    }

    /// `None` if the file cannot be read.
    pub fn of_file(path: &Path) -> Option<Key> {
        std::fs::read(path).ok().map(|bytes| Key::of_bytes(&bytes))
    }

    /// Programs are too large to read on every run, and are replaced rather than edited.
    pub fn of_program(path: &Path) -> Key {
        let file = path.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        Key::of(&(path.as_os_str(), file))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&blake3::Hash::from(self.0).to_hex())
    }
}
