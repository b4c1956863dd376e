//! Lists the traits of each type in the manual. A type's private fields differ with the feature,
//! which could change the traits that the compiler gives it, such as `Send`.

use std::fmt::{Debug, Display};
use std::future::ready;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use futures_core::{FusedStream, Stream};
use phasetime::*;

use crate::Phase;

/// Whether a value's type has a trait: an inherent method is chosen only where its bound holds.
macro_rules! has {
    ($value:expr, $bound:ident) => {{
        struct Probe<T>(PhantomData<T>);
        #[allow(dead_code)]
        trait Lacks {
            fn has(&self) -> bool {
                false
            }
        }
        impl<T> Lacks for Probe<T> {}
        #[allow(dead_code)]
        impl<T: $bound> Probe<T> {
            fn has(&self) -> bool {
                true
            }
        }
        fn probe<T>(_: &impl FnOnce() -> T) -> Probe<T> {
            Probe(PhantomData)
        }
        probe(&|| $value).has()
    }};
}

macro_rules! print_traits {
    ($($name:literal = $value:expr;)*) => {$(
        print_traits!(
            $name, $value, Send Sync Unpin UnwindSafe RefUnwindSafe Copy Clone Default Debug Display
            Future Iterator DoubleEndedIterator ExactSizeIterator FusedIterator Stream FusedStream
        );
    )*};
    ($name:literal, $value:expr, $($bound:ident)*) => {$(
        println!("{}: {}{}", $name, if has!($value, $bound) { "" } else { "!" }, stringify!($bound));
    )*};
}

fn any<T>() -> T {
    unreachable!("only its type is used")
}

fn bare_future() -> impl Future<Output = u8> {
    ready(1)
}

#[timed(Phase::Check, key = name, items = 1)]
async fn asynchronous(name: &'static str) {
    ready(name).await;
}

#[timed]
fn rows() -> impl Iterator<Item = u8> {
    0..3
}

/// It has many traits, which a wrapper must not pass on in one build alone.
#[derive(Clone, Copy, Debug, Default)]
struct Silent;

impl Future for Silent {
    type Output = u8;

    fn poll(self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<u8> {
        Poll::Pending
    }
}

impl Stream for Silent {
    type Item = u8;

    fn poll_next(self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<Option<u8>> {
        Poll::Pending
    }
}

#[timed(Phase::Check, key = "name")]
fn silence() -> impl Stream<Item = u8> {
    Silent
}

pub fn print_traits() {
    print_traits! {
        "Guard" = enter!(Phase::Check);
        "step()" = step();
        "Context" = context();
        "Attached" = context().attach();
        "Timed" = any::<Silent>().timed(Phase::Check);
        "Timed, bare" = bare_future().timed(Phase::Check);
        "InContext" = any::<Silent>().in_context(context());
        "InContext, bare" = bare_future().in_context(context());
        "TimedIterator" = (0..3).timed_items(Phase::Check);
        "TimedIterator, bare" = rows().timed_items("label");
        "TimedStream" = any::<Silent>().timed_items(Phase::Check);
        "impl Iterator" = rows();
        "impl Stream" = silence();
        "async fn" = asynchronous("name");
        "Launch" = launch!(Phase::Check);
        "Timeline" = Timeline::new("queue", "events", Duration::ZERO);
        "Stopwatch" = Stopwatch::start();
        "CountingAllocator" = any::<CountingAllocator<std::alloc::System>>();
        "Config" = Config::new();
        "Clock" = any::<Clock>();
        "Profile" = snapshot();
        "Query" = any::<&'static Profile>().query();
        "Analysis" = report::analysis::Analysis::new(any::<&'static Profile>());
        "Stats" = any::<Stats>();
        "Step" = any::<Step>();
        "Key" = any::<Key>();
        "View" = any::<View>();
        "Format" = any::<Format>();
        "TextOptions" = any::<TextOptions>();
    }
}
