//! Runs the Rust snippets of the README and the manual as doctests. `tests/manual` checks that no
//! page with a snippet is missing here.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/annotations.md")]
struct Annotations;

#[cfg(doctest)]
#[doc = include_str!("../docs/async-and-threads.md")]
struct AsyncAndThreads;

#[cfg(doctest)]
#[doc = include_str!("../docs/findings.md")]
struct Findings;

#[cfg(doctest)]
#[doc = include_str!("../docs/formats.md")]
struct Formats;

#[cfg(doctest)]
#[doc = include_str!("../docs/glossary.md")]
struct Glossary;

#[cfg(doctest)]
#[doc = include_str!("../docs/guides/unknown-program.md")]
struct UnknownProgram;

#[cfg(doctest)]
#[doc = include_str!("../docs/html.md")]
struct Html;

#[cfg(doctest)]
#[doc = include_str!("../docs/migrating.md")]
struct Migrating;

#[cfg(doctest)]
#[doc = include_str!("../docs/queries.md")]
struct Queries;

#[cfg(doctest)]
#[doc = include_str!("../docs/settings.md")]
struct Settings;

#[cfg(doctest)]
#[doc = include_str!("../docs/steps.md")]
struct Steps;

#[cfg(doctest)]
#[doc = include_str!("../docs/tracing.md")]
struct Tracing;

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
struct Tutorial;
