//! The memory that a recording thread writes and the collector reads: call trees with their
//! counters, stacks of open calls, and the ring of trace events.
//!
//! A node has one writer and no lock. Nothing here reads a clock.

pub mod absence;
mod atomic;
pub mod audit;
#[cfg(feature = "functions")]
pub mod function_samples;
pub mod hints;
mod histogram_charge;
pub mod identity;
pub mod label;
pub mod link;
pub mod lull;
pub mod node;
mod node_identity;
pub mod open_step;
pub mod pending;
pub mod poll;
pub mod readout;
pub mod recent;
pub mod room;
mod routine;
pub mod sampler;
mod spares;
pub mod stack;
pub mod stints;
pub mod storage;
pub mod tally;
pub mod topics;
pub mod trace;
pub mod tree;
pub mod window;
pub mod word;
