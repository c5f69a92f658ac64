//! What generated tests stand on: C support files, and the lists of imports that they may keep.

mod library;

pub use library::{
    ArgumentBits, LibraryRow, ModelFile, PointerAccess, PointerRule, Provision, StubContract,
    library_row, library_rows, public_members, stub_contract,
};

/// A file's name and its text.
pub type File = (&'static str, &'static str);

macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name)))),*]
    };
}

/// The modelled environment, which the search's worker and emitted tests share.
pub const ENVIRONMENT: &[File] = files!("c": "confine.sh", "evocov_callbacks.h", "evocov_conduct.c", "evocov_contracts.h", "evocov_environment.h", "evocov_fake_libc.h", "evocov_mix.h", "evocov_models.h", "evocov_seams.c", "evocov_seams.h", "evocov_stubs.c");
/// The models of the C library. A project gets those that `imports/libc.txt` names for its imports.
pub const MODELS: &[File] = files!("c": "evocov_addresses.c", "evocov_argp.c", "evocov_argp.h", "evocov_argp_help.c", "evocov_buffers.c", "evocov_calendar.c", "evocov_changes.c", "evocov_containers.c", "evocov_cookies.c", "evocov_descriptors.c", "evocov_encodings.c", "evocov_files.h", "evocov_folders.c", "evocov_fortified.c", "evocov_fts.c", "evocov_fts.h", "evocov_fts64.c", "evocov_libc.c", "evocov_locales.c", "evocov_mappings.c", "evocov_messages.c", "evocov_money.c", "evocov_newlib.c", "evocov_obstacks.c", "evocov_options.c", "evocov_options.h", "evocov_process.c", "evocov_random.c", "evocov_records.c", "evocov_regex.c", "evocov_regex.h", "evocov_regex_gnu.c", "evocov_rounding.c", "evocov_scanning.c", "evocov_scanning.h", "evocov_series.c", "evocov_status.c", "evocov_streams.c", "evocov_strings.c", "evocov_surroundings.c", "evocov_threads.c", "evocov_transfers.c", "evocov_tree.c", "evocov_vectors.c", "evocov_waiting.c", "evocov_walks.c", "evocov_wide.c", "evocov_words.c");
/// The declaration of `fake_libc`, which is read with every unit so that tests can set it.
pub const FAKE_LIBC: &str = include_str!("../c/evocov_fake_libc.h");
/// What is read before side files and the wrappers of contracts.
pub const CONTRACTS: &str = include_str!("../c/evocov_contracts.h");
/// The declarations that start each copy of a file with seams.
pub const SEAMS: &str = include_str!("../c/evocov_seams.h");
/// What only emitted tests use.
pub const TESTING: &[File] = files!("c": "evocov.h", "evocov_cortex_m.c", "evocov_cortex_m.ld", "evocov_digests.c", "evocov_digests.h", "evocov_floats.c", "evocov_heap.c", "evocov_resets.c", "evocov_runner.c", "evocov_test.c", "evocov_testing.h", "evocov_unoptimised.h");
/// What only evocov's own builds use, to learn about a toolchain and what tests give under it.
pub const PROBING: &[File] = files!("c": "evocov_observe.c", "evocov_observe.h", "evocov_timing.c", "evocov_timing.h", "evocov_trial.c");
/// The part of Unity's interface that tests use, for projects that have no Unity.
pub const UNITY: &[File] = files!("c/unity": "unity.c", "unity.h");
/// What tests of C++ use besides `TESTING`, with the part of GoogleTest's interface that evocov's own builds have.
pub const GTEST: &[File] = files!("cxx": "evocov_gtest.cpp", "evocov_gtest.h", "evocov_gtest_report.h", "evocov_script.h", "own/gtest/gtest.h");
/// What C++ adds to `ENVIRONMENT`.
pub const CXX_ENVIRONMENT: &[File] = files!("cxx": "evocov_console.h", "file_streams.sh");
/// The class that gives fakes and callbacks their results.
pub const SCRIPTS: &str = include_str!("../cxx/evocov_script.h");
/// What tests in Rust use besides `TESTING` and `UNITY`.
pub const FOR_RUST: File = files!("c": "evocov_for_rust.c")[0];
/// The parts of a crate of tests that are the same in each, by their paths in it.
pub const RUST_CRATE: &[File] = files!("rust": "build.rs", "rustfmt.toml", "src/digests.rs", "src/isolation.rs", "src/lib.rs", "src/stubs.rs", "src/values.rs");

/// The lists of symbols besides the table of the C library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Imports {
    /// Not names but regular expressions, for what compilers add to an object.
    Runtime,
    /// The pure functions whose results depend on the library, without `f` and `l`.
    Inexact,
    /// Regular expressions for what C++ code may use of its runtime and its standard library.
    Cxx,
    /// What `evocov_waiting.c` has for the inline code of that library, and what C gets stubs for.
    Waiting,
    /// A function of each file of models that the parts of that library which work on files need.
    FileStreams,
}

impl Imports {
    pub fn words<'a>(self) -> impl Iterator<Item = &'a str> {
        let list = match self {
            Imports::Runtime => include_str!("../imports/runtime.txt"),
            Imports::Cxx => include_str!("../imports/cxx.txt"),
            Imports::Waiting => {
                "nanosleep sched_yield pthread_cond_timedwait pthread_cond_clockwait"
            }
            Imports::FileStreams => "chdir closedir fchmod lstat readlink realpath wmemcpy writev",
            Imports::Inexact => include_str!("../imports/inexact.txt"),
        };
        list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
    }
}
