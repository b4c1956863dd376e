//! The attributes and macros, with the feature off and on.

#[path = "../support/mod.rs"]
mod support;

mod enums;
mod expressions;
mod futures;
mod programs;
#[cfg(feature = "on-demand")]
mod recorded_calls;
#[cfg(feature = "on-demand")]
mod recorded_functions;
mod ui;
