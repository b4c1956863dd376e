//! Plain values that a program or another of our crates hands in, and one lock. Every layer may name them.

mod amounts;
#[cfg(feature = "std")]
pub mod config;
pub mod cue;
pub mod key;
#[cfg(feature = "std")]
pub mod latch;
pub mod spans;

pub use amounts::Amounts;
