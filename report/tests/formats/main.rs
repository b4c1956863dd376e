//! Every format with a real reader, and merging, comparing and budgets.
#![cfg(feature = "compare")]

mod budgets;
mod diff;
mod json;
mod merge;
mod samples;
mod saving;
mod tables;
mod timelines;
