//! Times the iterator, stream or boxed future that a `#[timed]` function returns.
//!
//! The attribute sees only names, which may be aliases or other people's traits. So the choice is
//! left to method lookup. If the type is one that can be timed, lookup finds an inherent method of
//! `Shape`. Otherwise it goes on through `Deref` to the method of `Eager`, which leaves the value
//! as it is.

use std::marker::PhantomData;
use std::ops::Deref;

use futures_core::Stream;

use super::{EachItem, Items, Iterators, Streams, TimedIterator, TimedStream};
use crate::api::expansion::Returns;
use crate::api::future::Started;
use crate::api::site::SectionSite;
use crate::input::Amounts;
use crate::{Guard, IntoKey};

/// A section with its options evaluated. Whether it times the body, a future or items depends on
/// the type that the function returns.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct LazyCall<K>(pub(crate) Option<(SectionSite, K, Amounts)>);

impl<K: IntoKey> LazyCall<K> {
    #[inline(always)]
    pub const fn idle() -> Self {
        Self(None)
    }

    #[inline(always)]
    pub fn enter(self) -> Guard {
        self.0.map_or(Guard::idle(), |(site, key, work)| site.enter(key, work))
    }

    #[inline(always)]
    pub fn start(self) -> Started {
        self.0.map_or(Started::idle(), |(site, key, work)| site.start(key, work))
    }

    #[inline(always)]
    pub(super) fn each_item(self) -> EachItem<K> {
        EachItem { call: self.0.map(|(site, key, _)| (site, key)) }
    }
}

/// The kind of trait objects in boxes, which keep their type when they are timed.
pub enum Boxes {}

/// The kind of an `Option` or a `Result` that holds another kind.
pub struct Holding<Kind>(PhantomData<Kind>);

/// A value that does its work after the function has returned.
pub trait Lazy<Kind> {
    /// Whether the value is a future. It is then timed as the function's call, and the body is not.
    const IS_FUTURE: bool = false;
    type Timed<K: IntoKey>;

    /// Wraps the value. A future is timed as `call`, and each item of an iterator or stream as
    /// `items`.
    fn time<J: IntoKey, K: IntoKey>(self, call: LazyCall<J>, items: LazyCall<K>) -> Self::Timed<K>;
}

impl<I: Iterator> Lazy<Iterators> for I {
    type Timed<K: IntoKey> = TimedIterator<I, K>;

    #[inline(always)]
    fn time<J: IntoKey, K: IntoKey>(self, _: LazyCall<J>, items: LazyCall<K>) -> Self::Timed<K> {
        self.time_each(items.each_item())
    }
}

impl<S: Stream> Lazy<Streams> for S {
    type Timed<K: IntoKey> = TimedStream<S, K>;

    #[inline(always)]
    fn time<J: IntoKey, K: IntoKey>(self, _: LazyCall<J>, items: LazyCall<K>) -> Self::Timed<K> {
        self.time_each(items.each_item())
    }
}

/// Times what an `Option` or a `Result` holds. The function's body has already counted as the call,
/// so a future inside is left alone.
macro_rules! holder {
    ($holder:ident $(, $error:ident)?) => {
        impl<T: Lazy<Kind>, Kind $(, $error)?> Lazy<Holding<Kind>> for $holder<T $(, $error)?> {
            type Timed<K: IntoKey> = $holder<T::Timed<K> $(, $error)?>;

            #[inline(always)]
            fn time<J: IntoKey, K: IntoKey>(self, _: LazyCall<J>, items: LazyCall<K>) -> Self::Timed<K> {
                self.map(|held| held.time(LazyCall::<()>::idle(), items))
            }
        }

        impl<T $(, $error)?> Returns<$holder<T $(, $error)?>> {
            /// The same holder, around a type that is left to inference.
            #[inline(always)]
            pub fn emptied<U>(&self) -> Returns<$holder<U $(, $error)?>> {
                Returns::NEW
            }
        }
    };
}
holder!(Option);
holder!(Result, E);

impl<T> Deref for Returns<T> {
    type Target = Eager;

    #[inline(always)]
    fn deref(&self) -> &Eager {
        &Eager
    }
}

/// The type `T`, to be treated as a value of this kind if it is one.
#[doc(hidden)]
pub struct Shape<T, Kind>(PhantomData<fn(T, Kind)>);

impl<T, Kind> Shape<T, Kind> {
    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub fn of_output(_: &Returns<T>) -> Self {
        Self(PhantomData)
    }
}

impl<T: Lazy<Kind>, Kind> Shape<T, Kind> {
    #[inline(always)]
    pub fn enter_body<K: IntoKey>(&self, call: LazyCall<K>) -> Guard {
        if T::IS_FUTURE { Guard::idle() } else { call.enter() }
    }

    #[inline(always)]
    pub fn time_output<J: IntoKey, K: IntoKey>(
        &self,
        value: T,
        call: LazyCall<J>,
        items: LazyCall<K>,
    ) -> T::Timed<K> {
        value.time(call, items)
    }
}

impl<T, Kind> Deref for Shape<T, Kind> {
    type Target = Eager;

    #[inline(always)]
    fn deref(&self) -> &Eager {
        &Eager
    }
}

/// Any other type, whose function is timed as a plain one.
pub struct Eager;

impl Eager {
    #[inline(always)]
    pub fn emptied<U>(&self) -> Returns<U> {
        Returns::NEW
    }

    #[inline(always)]
    pub fn enter_body<K: IntoKey>(&self, call: LazyCall<K>) -> Guard {
        call.enter()
    }

    #[inline(always)]
    pub fn time_output<T, J, K>(&self, value: T, _: LazyCall<J>, _: LazyCall<K>) -> T {
        value
    }
}

/// Calls `body`. The `FnOnce` bound lets the closure return a borrow of its captures, as the
/// function could.
#[inline(always)]
pub fn call_once<T>(body: impl FnOnce() -> T) -> T {
    body()
}
