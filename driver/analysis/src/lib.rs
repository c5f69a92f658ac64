//! What the code says about itself before it runs.
