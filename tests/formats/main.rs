//! What real programs write, read back by real readers.
#![cfg(feature = "timing")]

mod files;
mod programs;
mod prometheus;
#[path = "../support/mod.rs"]
mod support;
