//! The public API, which has the same names and types in every build.
//!
//! Each function's body is `if_on!(..)`, which is nothing unless the recorder is compiled in.

pub mod allocator;
pub mod context;
#[cfg(feature = "std")]
pub mod control;
pub mod device;
pub mod expansion;
pub mod future;
pub mod guard;
pub mod items;
pub mod launch_site;
pub mod macros;
pub mod site;
pub mod spans;
pub mod step;
pub mod stopwatch;
pub mod unlisted;
