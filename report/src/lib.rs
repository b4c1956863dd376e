//! Profiles of the phasetime profiler: their data, analysis and renderers. Nothing here records.
//!
//! Programs use these types through the `phasetime` crate. Depend on this one to read saved
//! profiles.
#![cfg_attr(not(feature = "std"), no_std)]

// Without `render`, the larger functions are `#[inline]`. That leaves compiling them to a program
// that calls them, which one with profiling off seldom does.

/// Adds formatted text to a `String`. `write!` would compile the string's methods in each module.
#[cfg(feature = "render")]
macro_rules! append {
    ($text:expr, $($format:tt)*) => {
        crate::units::append(&mut $text, format_args!($($format)*))
    };
}

/// Calls a function in one of a profile's `topics`, and gives `None` if it lacks that topic. Without
/// a profile and arguments, it makes a function for the list of findings or of parts.
#[cfg(feature = "render")]
macro_rules! in_topic {
    ($topic:ident.$function:ident) => {
        |analysis, out| _ = in_topic!(analysis.profile, $topic.$function(analysis, out))
    };
    ($profile:expr, $topic:ident.$function:ident($($argument:expr),*)) => {
        $profile.topics.$topic.map(|code| (code.$function)($($argument),*))
    };
}

// This module comes first, because the others expand its macro with the list of quantities.
#[cfg(feature = "std")]
#[doc(hidden)]
#[macro_use]
pub mod model;

#[cfg(feature = "std")]
pub mod analysis;
#[cfg(feature = "compare")]
#[doc(hidden)]
pub mod compare;
#[cfg(feature = "std")]
mod display;
mod identity;
#[cfg(feature = "render")]
mod json;
#[cfg(feature = "render")]
#[doc(hidden)]
pub mod order;
#[cfg(feature = "std")]
mod output;
#[cfg(feature = "render")]
mod parts;
#[cfg(feature = "render")]
#[doc(hidden)]
pub mod render;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod settings;
#[cfg(feature = "render")]
mod table;
#[cfg(feature = "render")]
#[doc(hidden)]
pub mod topics;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod units;

#[cfg(feature = "render")]
#[doc(hidden)]
pub use identity::FunctionFacts;
#[doc(hidden)]
pub use identity::OfLabel;
pub use identity::{AsSection, Counter, Declaration, Section};
#[cfg(feature = "read")]
pub use json::JsonError;
#[cfg(feature = "std")]
pub use model::Profile;
#[cfg(feature = "std")]
pub use output::{Format, UnknownFormat};
#[cfg(feature = "render")]
#[doc(hidden)]
pub use output::{prepare_file, replace_file};
#[cfg(feature = "std")]
pub use {
    analysis::{CounterName, Query, SectionName, Site, Stats, Timing, Work},
    display::TextOptions,
    settings::{InputError, Order, Part, View},
};
