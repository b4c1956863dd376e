//! Makes each [`tracing`](https://docs.rs/tracing) span a section of the
//! [phasetime](https://docs.rs/phasetime) profiler, in the same tree as `#[timed]`.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(phasetime_tracing::layer()).init();
//! ```
//!
//! Build with `--features phasetime/timing`, and the report appears at exit.
//!
//! The time inside a span's entries is its section's total. The span of a future is one call, which
//! waits between its polls. A span that is kept and entered again and again, as a field of a model
//! is, has a call for each entry.

mod callsites;
mod entries;
mod key;
mod layer;
mod open_spans;
mod rhythm;
mod thread;

pub use layer::SpanLayer;

/// A layer that records each span as a section, named by the span's module and name.
///
/// With profiling off it is `None`, which as a layer does nothing and enables no span.
#[must_use]
pub fn layer() -> Option<SpanLayer> {
    keyed_layer(&[])
}

/// Like [`layer`]. A span's key is the first of `fields` that it has, if that has a value before the
/// span is entered.
///
/// ```
/// # use tracing_subscriber::prelude::*;
/// let layer = phasetime_tracing::keyed_layer(&["route", "layer"]);
/// tracing_subscriber::registry().with(layer).init();
/// ```
#[must_use]
pub fn keyed_layer(fields: &[&'static str]) -> Option<SpanLayer> {
    phasetime::COMPILED_IN.then(|| SpanLayer::new(fields))
}
