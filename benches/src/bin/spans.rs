//! What `phasetime-tracing` adds to a span, over a layer that does nothing.

use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use phasetime_benches::{floor, measure_against, plain, repeat, subject, tiny};
use tracing::{Dispatch, Span, dispatcher::with_default, info_span, instrument};
use tracing_subscriber::{layer::Identity, prelude::*, registry};

#[inline(never)]
#[instrument(skip_all)]
fn leaf(x: u64) -> u64 {
    tiny(x)
}

#[inline(never)]
#[instrument(skip_all, fields(key = x % 16))]
fn keyed(x: u64) -> u64 {
    tiny(x)
}

#[instrument(skip_all)]
async fn two_polls(x: u64) -> u64 {
    let mut is_first = true;
    poll_fn(|_| if std::mem::take(&mut is_first) { Poll::Pending } else { Poll::Ready(tiny(x)) })
        .await
}

#[inline(never)]
fn complete(x: u64) -> u64 {
    let (mut future, mut context) = (pin!(two_polls(x)), Context::from_waker(Waker::noop()));
    loop {
        if let Poll::Ready(result) = future.as_mut().poll(&mut context) {
            return result;
        }
    }
}

/// Measures `work` under our layer and under one that does nothing. It is given a span that was
/// made beforehand, which it may ignore.
fn measure(work: impl Fn(&Span, u64) -> u64 + Sync) {
    let subscribers = [
        Dispatch::new(registry().with(Identity::new())),
        Dispatch::new(registry().with(phasetime_tracing::keyed_layer(&["key"]))),
    ];
    let [idle, recording] = subscribers.map(|dispatch| {
        // A model makes its spans together. One that is made alone and entered at once, for so
        // little work, would be taken for a future's.
        let [_, span] = with_default(&dispatch, || [info_span!("unused"), info_span!("kept")]);
        let work = &work;
        // Every batch also runs a loop of `extra`, so that the floor is measured as it is elsewhere.
        move |calls, extra: fn(u64) -> u64| {
            with_default(&dispatch, || repeat(calls, |x| work(&span, x)));
            repeat(calls, black_box(extra));
        }
    });
    measure_against(
        |calls| idle(calls, plain),
        |calls| idle(calls, floor),
        |calls| recording(calls, plain),
    );
}

fn main() {
    match subject().as_str() {
        "span" => measure(|_, x| leaf(x)),
        "span-keyed" => measure(|_, x| keyed(x)),
        "span-kept" => measure(|span, x| span.in_scope(|| plain(x))),
        "span-future" => measure(|_, x| complete(x)),
        other => panic!("there is no subject {other}"),
    }
}
