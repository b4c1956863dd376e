//! The HTML report, driven in headless Chromium with real keys and clicks.
//!
//! The pages stay in `target/tmp/html/`, for a look by eye.
#![cfg(all(feature = "render", unix))]

mod browser;
#[path = "../analysis/build.rs"]
#[allow(dead_code, reason = "these tests use a part of it")]
mod build;
mod content;
mod input;
mod interaction;
#[path = "../analysis/samples.rs"]
mod samples;
