//! The writer's side: each thread's call tree and stack of open calls.
//!
//! A thread is the only writer of its nodes, and nothing here locks once a path is known.

pub mod attach;
pub mod call;
mod ending;
pub mod identity;
pub mod link;
pub mod names;
pub mod node;
pub mod reading;
pub mod sampling;
pub mod stack;
pub mod steps;
pub mod tally;
pub mod task;
pub mod thread;
pub mod trace;
mod tree;
pub mod window;
mod word;

// The model checker compiles `word` and `tally` against its own atomics in place of these.
use std::sync::atomic;
