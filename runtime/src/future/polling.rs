//! The futures that wrap a user's future.
#![allow(unsafe_code)]

use std::future::Future;
use std::pin::Pin;
use std::task::{self, Poll};

use crate::Context;
use crate::recorder::call;
use crate::recorder::stack::Frame;
use crate::recorder::task::{self as recorded, Suspended};

/// Opens a future's section. Only the first call gives a frame.
pub trait Start {
    fn start(&mut self) -> Option<&'static Frame>;
}

/// A pinned future beside some state that is not pinned.
struct Beside<F, S> {
    future: F,
    state: S,
}

impl<F, S> Beside<F, S> {
    #[inline(always)]
    fn split<W>(
        wrapper: Pin<&mut W>,
        field: impl FnOnce(&mut W) -> &mut Self,
    ) -> (Pin<&mut F>, &mut S) {
        // SAFETY: `field` only borrows the wrapper's one field. Neither the wrappers nor `Beside`
        // implement `Drop` or `Unpin` or otherwise reach `future`, so it stays pinned while they are.
        unsafe {
            let Self { future, state } = field(wrapper.get_unchecked_mut());
            (Pin::new_unchecked(future), state)
        }
    }
}

/// A future that is timed as one call.
#[must_use = "futures do nothing unless they are awaited or polled"]
pub struct Timing<F, S>(Beside<F, (S, Unfinished)>);

/// Counts the call as cancelled if it is dropped between polls.
struct Unfinished(Option<Suspended>);

impl Drop for Unfinished {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            recorded::cancel(&mut self.0);
        }
    }
}

impl<F, S> Timing<F, S> {
    #[inline(always)]
    pub fn new(future: F, start: S) -> Self {
        Self(Beside { future, state: (start, Unfinished(None)) })
    }
}

/// Ends a poll when dropped, so that a panic ends the call as it would a function's.
struct Polling<'a> {
    poll: Option<recorded::Poll>,
    state: &'a mut Option<Suspended>,
    completes: bool,
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        match self.poll {
            // Most futures are ready at their first poll, and are then plain calls.
            Some(poll) if self.completes && self.state.is_none() => call::exit(poll.frame),
            Some(poll) => recorded::end_poll(poll, self.state, self.completes),
            None => *self.state = None,
        }
    }
}

impl<F: Future, S: Start> Future for Timing<F, S> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let (future, (start, Unfinished(state))) = Beside::split(self, |wrapper| &mut wrapper.0);
        let poll = match state {
            None => start.start().map(|frame| recorded::Poll { frame, attached: None }),
            Some(call) => recorded::resume(call),
        };
        let mut polling = Polling { poll, state, completes: true };
        let result = future.poll(cx);
        polling.completes = result.is_ready();
        result
    }
}

/// A future whose polls run under a context.
#[must_use = "futures do nothing unless they are awaited or polled"]
pub struct Attaching<F>(Beside<F, Context>);

impl<F> Attaching<F> {
    #[inline(always)]
    pub fn new(future: F, context: Context) -> Self {
        Self(Beside { future, state: context })
    }
}

impl<F: Future> Future for Attaching<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let (future, context) = Beside::split(self, |wrapper| &mut wrapper.0);
        let _attached = context.attach();
        future.poll(cx)
    }
}
