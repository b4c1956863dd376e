//! phasetime says where a program's time went, and costs nothing when it is off.
//!
//! A *section* is a piece of code that is timed under a name. Declare your sections in an enum, and
//! mark the functions and expressions that run them:
//!
//! ```
//! use phasetime::{profile_sections, time, timed};
//!
//! #[profile_sections]
//! enum Phase {
//!     Parse,
//!     Sum,
//! }
//!
//! #[timed(Phase::Parse)]
//! fn parse(text: &str) -> Vec<u64> {
//!     text.split(' ').filter_map(|word| word.parse().ok()).collect()
//! }
//!
//! let numbers = parse("3 4 5");
//! let sum: u64 = time!(Phase::Sum, items = 3, numbers.iter().sum());
//! assert_eq!(sum, 12);
//! ```
//!
//! Then run `cargo run --release --features phasetime/timing`. There is no set-up call, and the
//! report goes to stderr when the program ends.
//!
//! # Where to go next
//!
//! | To | Use |
//! |---|---|
//! | Time a function, an expression or the rest of a block | [`macro@timed`], [`time!`], [`scope!`] |
//! | Time a future or an iterator | [`TimedExt`] |
//! | Mark a frame, a request or a training step | [`step()`] |
//! | Show another thread's work under the section that asked for it | [`context()`] |
//! | Count events | [`count!`] |
//!
//! # Features
//!
//! | Feature | Result |
//! |---|---|
//! | none | The machine code is the same as without the annotations, and profiles are empty. |
//! | `on-demand` | Profiling is compiled in, but records nothing until `PHASETIME` or `set_enabled` starts it. |
//! | `timing` | The program records from its start. |
//! | `functions` | It also takes function samples, which name the hot functions inside each section. |
//! | `std` (default) | Without it the crate is `no_std`, and has only the annotations. |
#![cfg_attr(not(feature = "std"), no_std)]
// With the recorder compiled out, the API ignores what it is given.
#![cfg_attr(not(feature = "on-demand"), allow(unused_variables, unused_mut, dead_code))]

/// The switch under the API: `$on` with the recorder compiled in, else `$off` or nothing.
#[cfg(feature = "on-demand")]
macro_rules! if_on {
    ($on:expr $(, $off:expr)? $(,)?) => {
        $on
    };
}
#[cfg(not(feature = "on-demand"))]
macro_rules! if_on {
    ($on:expr $(, $off:expr)? $(,)?) => {{
        $($off)?
    }};
}

/// The same switch, for a type.
#[cfg(feature = "on-demand")]
macro_rules! type_if_on {
    ($on:ty, $off:ty) => {
        $on
    };
}
#[cfg(not(feature = "on-demand"))]
macro_rules! type_if_on {
    ($on:ty, $off:ty) => {
        $off
    };
}

/// A `Debug` that is the same in every build.
macro_rules! opaque_debug {
    ($($name:ident),*) => {$(
        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

// The layers, from the top. Each names only those after it, which `tests/layers.rs` checks.
mod api;

#[cfg(feature = "on-demand")]
mod recorder;

#[cfg(feature = "on-demand")]
mod session;

#[cfg(feature = "on-demand")]
mod settings;

#[cfg(feature = "on-demand")]
mod collector;

#[cfg(feature = "on-demand")]
mod clock;

#[cfg(feature = "on-demand")]
mod store;

#[cfg(feature = "on-demand")]
mod os;

mod input;

pub use api::allocator::CountingAllocator;
pub use api::context::{Attached, Context, context};
pub use api::device::{Launch, Timeline};
pub use api::future::{AsStep, InContext, Timed, TimedExt};
pub use api::guard::Guard;
pub use api::items::{TimedIterator, TimedStream};
pub use api::macros::*;
pub use api::site::intern;
pub use api::step::{StepGuard, is_enabled, label_step, step, steps_ended};
pub use api::stopwatch::Stopwatch;
pub use input::key::IntoKey;
pub use phasetime_report::{AsSection, Counter, Section};
#[cfg(feature = "std")]
pub use {
    api::control::{
        at_exit, configure, metadata, on_step, prometheus, reset, set_device_sync, set_enabled,
        since_reset, snapshot, take, take_thread,
    },
    input::config::{Clock, Config},
    phasetime_report as report,
    phasetime_report::model::{Key, Step},
    phasetime_report::{Format, Profile, Stats, TextOptions, View},
};

/// Whether this build has the recorder compiled in, by `on-demand` or `timing`.
#[doc(hidden)]
pub const COMPILED_IN: bool = cfg!(feature = "on-demand");

/// What generated code names. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use phasetime_macros as macros;
    pub use phasetime_report::Declaration;
    #[cfg(feature = "on-demand")]
    pub use {
        crate::api::items::returned::{Boxes, Holding, LazyCall, Shape, call_once},
        crate::api::unlisted::{FunctionSection, LabelSection},
        crate::collector::catalogue::Registered,
        inventory,
        phasetime_report::FunctionFacts,
    };

    pub use crate::api::expansion::{Returns, call, close_after, label_index};
    pub use crate::api::future::{Deferred, Started};
    pub use crate::api::items::{Iterators, Streams};
    pub use crate::api::launch_site::{
        DeviceSection, LaunchSite, listen_for_cues, sections_synchronise, without_signals,
    };
    pub use crate::api::site::{CounterSite, SectionSite, counter, enter, site};
    pub use crate::api::spans::{OpenStay, SpanSection, Stays};
    pub use crate::input::Amounts;
    pub use crate::input::cue::DeviceCue;
    #[cfg(feature = "std")]
    pub use crate::input::latch::{Latch, Latched};
    pub use crate::input::spans::{StayTicks, TheirCalls};
    pub use crate::{
        __function as function, __label as label, __register_counters as register_counters,
        __register_sections as register_sections,
    };
}
