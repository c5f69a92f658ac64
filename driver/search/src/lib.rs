//! evocov's search for inputs, with minimisation and shrinking.
