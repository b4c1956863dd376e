//! The reply to a request that wgpu answers by calling back, on any thread and at any later time.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// How a request ended.
#[derive(Clone, Copy)]
pub enum Outcome {
    /// It succeeded, and the host heard so at this time.
    Done(Instant),
    Failed,
    /// The callback was dropped without being called, as it is with commands that nobody submits.
    NeverSubmitted,
}

/// The end that the timer keeps and looks at.
pub struct Reply(Arc<OnceLock<Outcome>>);

/// The end that the callback owns.
pub struct Replier(Arc<OnceLock<Outcome>>);

pub fn expect_reply() -> (Replier, Reply) {
    let outcome = Arc::new(OnceLock::new());
    (Replier(Arc::clone(&outcome)), Reply(outcome))
}

impl Reply {
    /// Gives `None` until the request has ended.
    pub fn outcome(&self) -> Option<Outcome> {
        self.0.get().copied()
    }

    pub fn is_done(&self) -> bool {
        matches!(self.outcome(), Some(Outcome::Done(_)))
    }

    /// Whether both requests succeeded, and the host did not hear of the other one first.
    pub fn is_done_before(&self, other: &Self) -> bool {
        let outcomes = self.outcome().zip(other.outcome());
        matches!(outcomes, Some((Outcome::Done(this), Outcome::Done(other))) if this <= other)
    }

    pub fn comes_from(&self, replier: &Replier) -> bool {
        Arc::ptr_eq(&self.0, &replier.0)
    }
}

impl Replier {
    pub fn send(self, has_succeeded: bool) {
        let outcome = if has_succeeded { Outcome::Done(Instant::now()) } else { Outcome::Failed };
        let _ = self.0.set(outcome);
    }
}

impl Drop for Replier {
    fn drop(&mut self) {
        let _ = self.0.set(Outcome::NeverSubmitted);
    }
}
