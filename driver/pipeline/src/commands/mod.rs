//! One module for each command, with its options and a function `run`.

pub mod accept;
pub mod build_step;
pub mod capture;
pub mod check;
pub mod doctor;
pub mod emit;
pub mod enumerate;
pub mod explain;
pub mod features;
pub mod findings;
pub mod generate;
pub mod infer;
pub mod init;
pub mod list;
pub mod merge;
pub mod package;
pub mod prune;
pub mod query;
pub mod report;
pub mod reproduce;
