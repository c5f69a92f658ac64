//! Recordings and proofs are true, past every limit.
