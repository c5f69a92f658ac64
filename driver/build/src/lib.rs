//! Processes, scratch folders, linking and confinement: all that it takes to build and start
//! a program that holds code under test.

mod link;
pub mod sandbox;
pub mod tool;

pub use evocov_project::{KeptScratch, Scratch};
pub use link::{
    CLibrary, Confinement, Prebuilt, Purpose, Subject, cached_object, make_file_streams,
    rename_symbols, va_list_wrapper,
};
