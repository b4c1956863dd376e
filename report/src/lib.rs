//! Profiles of the phasetime profiler: their data, analysis and renderers. Nothing here records.
//!
//! Programs use these types through the `phasetime` crate. Depend on this one to read saved
//! profiles.
#![cfg_attr(not(feature = "std"), no_std)]

#[cfg(feature = "std")]
pub mod analysis;
#[cfg(feature = "compare")]
pub mod compare;
#[cfg(feature = "std")]
mod display;
mod identity;
#[cfg(feature = "render")]
mod json;
#[cfg(feature = "std")]
pub mod model;
#[cfg(feature = "std")]
mod output;
#[cfg(feature = "render")]
pub mod render;
#[cfg(feature = "std")]
pub mod settings;
#[cfg(feature = "std")]
pub mod units;

pub use identity::{Counter, Declaration, Section};
#[cfg(feature = "render")]
pub use json::JsonError;
#[cfg(feature = "std")]
pub use model::Profile;
#[cfg(feature = "std")]
pub use output::{Format, UnknownFormat, replace_file};
#[cfg(feature = "std")]
pub use {
    analysis::{CounterName, Query, SectionName, Site, Stats, Timing, Work},
    display::TextOptions,
    settings::{InputError, Order, Part, View},
};
