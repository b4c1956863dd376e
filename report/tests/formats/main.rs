//! Every format with a real reader, and merging, comparing and budgets.
#![cfg(feature = "compare")]

mod agreement;
mod budgets;
mod diff;
mod diff_doubt;
mod diff_drift;
mod diff_gross;
mod diff_noise;
mod diff_padding;
mod diff_verdicts;
mod json;
mod merge;
mod mutants;
mod ranks;
mod samples;
mod saving;
mod slowest;
mod tables;
mod timelines;
mod version_1;
