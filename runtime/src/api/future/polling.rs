//! The futures that wrap a user's future.

use std::future::Future;
use std::pin::Pin;
use std::task::{self, Poll};

use pin_project_lite::pin_project;

use crate::Context;
use crate::recorder::call;
use crate::recorder::task::{self as recorded, Suspended};
use crate::store::poll::OpenPoll;
use crate::store::stack::Frame;

/// Opens a future's section. Only the first call gives a frame.
pub trait Start {
    fn start(&mut self) -> Option<&'static Frame>;
}

pin_project! {
    /// A future that is timed as one call.
    #[must_use = "futures do nothing unless they are awaited or polled"]
    pub struct TimedFuture<F, S> {
        // Fields are dropped in this order, which puts a cancelled future's destructors inside its
        // call. A `Drop` for the whole would make borrows in `F` last longer than with profiling off.
        before: BeforeDrop,
        #[pin]
        future: F,
        after: AfterDrop,
        start: S,
    }
}

/// Holds the call between polls. If the future is dropped then, this opens a last poll for its
/// destructors.
struct BeforeDrop(Option<Suspended>);

impl Drop for BeforeDrop {
    #[inline]
    fn drop(&mut self) {
        if let Some(call) = &self.0 {
            recorded::begin_cancelling(call);
        }
    }
}

/// Ends the call that `BeforeDrop` opened.
struct AfterDrop {
    is_suspended: bool,
}

impl Drop for AfterDrop {
    #[inline]
    fn drop(&mut self) {
        if self.is_suspended {
            recorded::end_cancelling();
        }
    }
}

impl<F, S> TimedFuture<F, S> {
    #[inline(always)]
    pub fn new(future: F, start: S) -> Self {
        Self { before: BeforeDrop(None), future, after: AfterDrop { is_suspended: false }, start }
    }

    #[inline(always)]
    pub(crate) fn inner(&self) -> &F {
        &self.future
    }
}

/// Ends a poll when dropped, so that a panic ends the call as it would a function's.
struct Polling<'a> {
    poll: Option<OpenPoll>,
    state: &'a mut Option<Suspended>,
    after: &'a mut AfterDrop,
    completes: bool,
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        match self.poll {
            // Most futures are ready at their first poll, and are then plain calls.
            Some(poll) if self.completes && self.state.is_none() => {
                call::exit::<call::InCaller>(poll.frame)
            }
            Some(poll) => recorded::end_poll::<call::InCaller>(poll, self.state, self.completes),
            None => *self.state = None,
        }
        self.after.is_suspended = self.state.is_some();
    }
}

impl<F: Future, S: Start> Future for TimedFuture<F, S> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let state = &mut this.before.0;
        let poll = match state {
            None => this.start.start().map(|frame| OpenPoll { frame, attached: None }),
            Some(call) => recorded::resume::<call::InCaller>(call),
        };
        let mut polling = Polling { poll, state, after: this.after, completes: true };
        let result = this.future.poll(cx);
        polling.completes = result.is_ready();
        result
    }
}

pin_project! {
    /// A future whose polls run under a context.
    #[must_use = "futures do nothing unless they are awaited or polled"]
    pub struct Attaching<F> {
        #[pin]
        future: F,
        context: Context,
    }
}

impl<F> Attaching<F> {
    #[inline(always)]
    pub fn new(future: F, context: Context) -> Self {
        Self { future, context }
    }

    #[inline(always)]
    pub fn map<G>(self, wrap: impl FnOnce(F) -> G) -> Attaching<G> {
        Attaching::new(wrap(self.future), self.context)
    }
}

impl<F: Future> Future for Attaching<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _attached = this.context.attach();
        this.future.poll(cx)
    }
}
