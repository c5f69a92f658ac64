//! Builders of the stored tests, for `check` and `accept --toolchain`.

use evocov_build::{Purpose, Subject};
use evocov_harness::{Builder, host_toolchain};
use evocov_model::Result;
use evocov_project::Toolchain;

use crate::sources::{Sources, UnitSuites};

/// Gives a builder whose toolchain has been seen to work.
pub fn builder<'a>(
    sources: &'a Sources,
    subject: &'a Subject,
    suites: &UnitSuites,
    toolchain: &Toolchain,
) -> Result<Builder<'a>> {
    let builder =
        Builder::new(subject, toolchain.locate()?, sources.harness_settings(), &purpose(suites))?;
    builder.try_out().map(|()| builder)
}

/// Gives a builder with the compiler that verified the recordings.
pub fn reference<'a>(
    sources: &'a Sources,
    subject: &'a Subject,
    suites: &UnitSuites,
) -> Result<Builder<'a>> {
    Builder::new(subject, host_toolchain(subject)?, sources.harness_settings(), &purpose(suites))
}

fn purpose(suites: &UnitSuites) -> Purpose {
    Purpose::of(suites.iter().flat_map(|(_, suite)| &suite.tests).map(|test| &test.scenario))
}
