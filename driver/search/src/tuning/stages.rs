//! The search's stages.
