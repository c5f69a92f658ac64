//! Compilation databases, settings and toolchains for evocov.
