//! Statistics derived from a [`Profile`](crate::Profile). Every renderer reads them from here.

mod identify;
mod query;
mod stats;

pub use identify::{CounterName, SectionName};
pub use query::{Query, Site};
pub use stats::{Stats, Timing, Work};
