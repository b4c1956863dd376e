//! Iterators and streams whose items are timed.

#[cfg(feature = "on-demand")]
#[allow(unsafe_code)]
mod boxed;
mod iterator;
#[cfg(feature = "on-demand")]
pub mod returned;
mod stream;

#[cfg(not(feature = "on-demand"))]
use core::marker::PhantomData;

use futures_core::Stream;
use phasetime_report::AsSection;

pub use iterator::TimedIterator;
pub use stream::TimedStream;

use crate::{Guard, IntoKey, TimedExt};
#[cfg(feature = "on-demand")]
use crate::{
    api::future::polling::Start,
    api::site::{self, SectionSite},
    input::Amounts,
    store::stack::Frame,
};

// The kinds of value that `TimedExt` extends. A kind is always inferred. It lets the trait have
// three blanket impls, and so keeps its method names off every other type.

#[doc(hidden)]
pub enum Futures {}
#[doc(hidden)]
pub enum Iterators {}
#[doc(hidden)]
pub enum Streams {}

impl<I: Iterator> TimedExt<Iterators> for I {}
impl<S: Stream> TimedExt<Streams> for S {}

/// Any future. As a bound, it also picks the kind `Futures` for a type that is both a future and a
/// stream.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a future",
    note = "for an iterator or a stream, write `.timed_items(section)`"
)]
pub trait Awaited<Kind>: Future {}

#[diagnostic::do_not_recommend]
impl<F: Future> Awaited<Futures> for F {}

/// Any iterator or stream.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither an iterator nor a stream",
    note = "for a future, write `.timed(section)`"
)]
pub trait Items<Kind> {
    /// [`TimedIterator`] or [`TimedStream`].
    type Timed<K: IntoKey>;

    #[doc(hidden)]
    fn time_each<K: IntoKey>(self, each: EachItem<K>) -> Self::Timed<K>;
}

impl<I: Iterator> Items<Iterators> for I {
    type Timed<K: IntoKey> = TimedIterator<I, K>;

    #[inline(always)]
    fn time_each<K: IntoKey>(self, each: EachItem<K>) -> Self::Timed<K> {
        TimedIterator::new(self, each)
    }
}

impl<S: Stream> Items<Streams> for S {
    type Timed<K: IntoKey> = TimedStream<S, K>;

    #[inline(always)]
    fn time_each<K: IntoKey>(self, each: EachItem<K>) -> Self::Timed<K> {
        TimedStream::new(self, each)
    }
}

/// The section and key of the calls that make the items.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct EachItem<K> {
    #[cfg(feature = "on-demand")]
    call: Option<(SectionSite, K)>,
    #[cfg(not(feature = "on-demand"))]
    call: PhantomData<K>,
}

impl EachItem<()> {
    #[inline(always)]
    pub(crate) fn of<S: AsSection>(section: &S) -> Self {
        Self { call: if_on!(S::IS_COMPILED_IN.then(|| (site::site(section), ())), PhantomData) }
    }
}

impl<K: IntoKey> EachItem<K> {
    /// An iterator may outlive the setting under which it was made, so each item asks again.
    #[cfg(feature = "on-demand")]
    #[inline(always)]
    fn recorded(self) -> Option<(SectionSite, K)> {
        let (site, key) = self.call?;
        Some((site.renewed(), key)).filter(|(site, _)| site.is_recorded())
    }

    #[inline(always)]
    fn is_recorded(self) -> bool {
        if_on!(self.recorded().is_some(), false)
    }

    #[inline(always)]
    fn enter(self) -> Guard {
        if_on!(
            match self.recorded() {
                Some((site, key)) => site.enter(key, Amounts::NONE),
                None => Guard::idle(),
            },
            Guard::idle()
        )
    }
}

#[cfg(feature = "on-demand")]
impl<K: IntoKey> Start for EachItem<K> {
    #[inline(always)]
    fn start(&mut self) -> Option<&'static Frame> {
        let (site, key) = self.recorded()?;
        site.start(key, Amounts::NONE).start()
    }
}
