//! The adaptor for streams.

use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};

use futures_core::{FusedStream, Stream};
use pin_project_lite::pin_project;

use super::EachItem;
use crate::IntoKey;
#[cfg(feature = "on-demand")]
use crate::api::future::polling::TimedFuture;

/// The stream as a timed future. Polling that again after it was ready starts another call.
type Polled<S, K> = type_if_on!(TimedFuture<NextItem<S, K>, EachItem<K>>, NextItem<S, K>);

pin_project! {
    /// A stream whose every item is a call, from [`timed_items`](crate::TimedExt::timed_items).
    ///
    /// A call lasts from the first poll for an item until that is ready, and is split into busy and
    /// waiting time as a future's is. With profiling off this is as large as `S`, and only passes
    /// calls on.
    #[must_use = "streams do nothing unless they are polled"]
    pub struct TimedStream<S, K = ()> {
        #[pin]
        next: Polled<S, K>,
    }
}

impl<S, K: IntoKey> TimedStream<S, K> {
    #[inline(always)]
    pub(super) fn new(stream: S, each: EachItem<K>) -> Self {
        let next = NextItem { stream, each };
        Self { next: if_on!(TimedFuture::new(next, each), next) }
    }

    #[inline(always)]
    fn inner(&self) -> &NextItem<S, K> {
        if_on!(self.next.inner(), &self.next)
    }
}

impl<S: Stream, K: IntoKey> Stream for TimedStream<S, K> {
    type Item = S::Item;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.project().next.poll(cx)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.inner().stream.size_hint()
    }
}

impl<S: FusedStream, K: IntoKey> FusedStream for TimedStream<S, K> {
    #[inline(always)]
    fn is_terminated(&self) -> bool {
        self.inner().stream.is_terminated()
    }
}

impl<S: Clone, K: IntoKey> Clone for TimedStream<S, K> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self::new(self.inner().stream.clone(), self.inner().each)
    }
}

impl<S: fmt::Debug, K: IntoKey> fmt::Debug for TimedStream<S, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner().stream.fmt(f)
    }
}

pin_project! {
    /// A future that is ready once for each item of the stream.
    struct NextItem<S, K> {
        #[pin]
        stream: S,
        each: EachItem<K>,
    }
}

impl<S: Stream, K> Future for NextItem<S, K> {
    type Output = Option<S::Item>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.project().stream.poll_next(cx)
    }
}
