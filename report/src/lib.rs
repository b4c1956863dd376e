//! Profiles of the phasetime profiler: their data, analysis and renderers. Nothing here records.
//!
//! Programs use these types through the `phasetime` crate. Depend on this one to read saved
//! profiles.
#![cfg_attr(not(feature = "std"), no_std)]

mod identity;
#[cfg(feature = "render")]
mod json;
#[cfg(feature = "std")]
pub mod model;
#[cfg(feature = "std")]
mod output;

pub use identity::{Counter, Declaration, Section};
#[cfg(feature = "std")]
pub use model::Profile;
#[cfg(feature = "std")]
pub use output::{Format, UnknownFormat, replace_file};
