//! The HTML report, driven in headless Chromium and Firefox with real keys, clicks and touches.
//!
//! The pages, and some pictures and prints of them, stay in `target/tmp/html/` for a look by eye.
#![cfg(all(feature = "compare", unix))]

mod browser;
#[path = "../analysis/build.rs"]
#[allow(dead_code, reason = "these tests use a part of it")]
mod build;
mod content;
mod figures;
mod input;
mod interaction;
mod links;
mod page;
mod profiles;
mod rows;
#[path = "../analysis/samples.rs"]
mod samples;
mod screens;
mod state;
