//! No test depends on an address, on unset memory or on the processor.
