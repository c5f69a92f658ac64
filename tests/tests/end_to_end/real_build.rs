//! The tests are of the program that the project really builds.
