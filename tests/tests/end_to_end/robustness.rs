//! What evocov cannot read, probe or link is not blamed on the code.
