//! Runs evocov as a user would, on small C projects in temporary folders.
//!
//! A search takes seconds, so each test makes several checks on one project.

mod bad_input;
mod browser;
mod caching;
mod capture;
mod cargo;
mod check;
mod cmake_package;
mod commands;
mod confinement;
mod constraints;
mod coverage;
mod criteria;
mod cxx;
mod databases;
mod findings;
mod firmware;
mod golden;
mod inputs;
mod life_cycle;
mod linking;
mod proofs;
mod quality;
mod queries;
mod random_programs;
mod real_build;
mod recording;
mod regressions;
mod reports;
mod reproducibility;
mod robustness;
mod rust_tests;
mod search;
mod selection;
mod shrinking;
mod site;
mod specifications;
mod steadiness;
mod strength;
mod stress;
mod support;
mod toolchains;
mod tracing;
mod user_work;
mod workers;
