//! Plain values that a program hands in, and that every layer may therefore name.

mod amounts;
#[cfg(feature = "std")]
pub mod config;
pub mod cue;
pub mod key;
pub mod spans;

pub use amounts::Amounts;
