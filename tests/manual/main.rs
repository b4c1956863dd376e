//! Keeps the manual true: its links lead somewhere, its snippets are real code, and its excerpts
//! are what the examples print.

mod excerpts;
mod gpu;
mod page;
mod pages;
#[path = "../support/mod.rs"]
mod support;
