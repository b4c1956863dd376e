//! Compiles the Rust snippets of the README and the manual as doctests.

#[cfg(doctest)]
#[doc = include_str!("../docs/annotations.md")]
struct Annotations;

#[cfg(doctest)]
#[doc = include_str!("../docs/report.md")]
struct Report;

#[cfg(doctest)]
#[doc = include_str!("../docs/migrating.md")]
struct Migrating;
