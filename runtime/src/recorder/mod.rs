//! The writer's side: what a thread does when a call starts and ends.
//!
//! A thread is the only writer of its nodes, and nothing here locks once a path is known.

pub mod attach;
mod audit;
mod boundary;
pub mod call;
mod ending;
pub mod launch;
mod overhead;
mod overlap;
mod resets;
pub mod sampling;
pub mod spans;
mod split;
pub mod steps;
pub mod task;
#[cfg(test)]
mod tests;
mod thread;
pub mod throttle;
