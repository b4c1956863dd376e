//! The future that is one step.

use std::future::Future;
use std::pin::Pin;
use std::task::{self, Poll};

use pin_project_lite::pin_project;

use crate::recorder::steps;
use crate::store::open_step::StepRef;

pin_project! {
    /// A future that is timed as one step.
    #[must_use = "futures do nothing unless they are awaited or polled"]
    pub struct StepFuture<F> {
        // Fields are dropped in this order, which puts a cancelled future's destructors inside its step.
        before: Resumes,
        #[pin]
        future: F,
        after: Ends,
        has_begun: bool,
    }
}

/// Holds the step between polls. If the future is dropped then, this resumes the step for its
/// destructors.
struct Resumes(Option<StepRef>);

impl Drop for Resumes {
    #[inline]
    fn drop(&mut self) {
        self.0.into_iter().for_each(steps::resume);
    }
}

/// Ends the step when dropped, so that a panic or a cancellation ends it too.
struct Ends(Option<StepRef>);

impl Drop for Ends {
    #[inline]
    fn drop(&mut self) {
        self.0.into_iter().for_each(steps::end);
    }
}

impl<F> StepFuture<F> {
    #[inline(always)]
    pub fn new(future: F) -> Self {
        Self { before: Resumes(None), future, after: Ends(None), has_begun: false }
    }
}

impl<F: Future> Future for StepFuture<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let is_first = !std::mem::replace(this.has_begun, true);
        this.after.0 = None;
        let mut running = Ends(match this.before.0.take() {
            None if is_first && crate::is_enabled() => steps::begin_future(),
            paused => paused.inspect(|&step| steps::resume(step)),
        });
        let result = this.future.poll(cx);
        if result.is_pending() {
            this.before.0 = running.0.take().inspect(|&step| steps::pause(step));
            this.after.0 = this.before.0;
        }
        result
    }
}
