//! Runs batches of inputs in evocov's confined worker.
