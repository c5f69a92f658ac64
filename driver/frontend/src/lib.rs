//! Reads C through libclang into evocov's model, and splices in probes.
