//! The guard of an open call.

use core::marker::PhantomData;

use crate::input::Amounts;
#[cfg(feature = "on-demand")]
use crate::{
    recorder::{call, sampling, sampling::SampledCall},
    store::stack::Frame,
};

/// Makes a type `!Send` and `!Sync`, since it belongs to its thread's stack of open calls.
pub type ThreadBound = PhantomData<*const ()>;

/// Keeps a call from `enter!` open, until it is dropped or [`finish`](Self::finish) is called.
///
/// A guard that is dropped before the ones made after it closes only itself, and they stay under it.
/// So go from one section to the next with `switch!`, not by assigning a new guard. With profiling
/// off it is zero-sized and has no `Drop`.
#[must_use = "the section ends when the guard is dropped; bind it, or use `scope!`"]
pub struct Guard {
    #[cfg(feature = "on-demand")]
    call: Held,
    thread: ThreadBound,
}

#[cfg(feature = "on-demand")]
#[derive(Clone, Copy)]
enum Held {
    None,
    Exact(&'static Frame),
    Sampled(SampledCall),
}

impl Guard {
    #[doc(hidden)]
    #[inline(always)]
    pub const fn idle() -> Self {
        Self {
            #[cfg(feature = "on-demand")]
            call: Held::None,
            thread: PhantomData,
        }
    }

    /// Ends the call.
    #[inline(always)]
    pub fn finish(self) {}

    /// Adds to the floating-point operations of this call.
    #[inline(always)]
    pub fn add_flops(&mut self, flops: u64) {
        self.add_work(Amounts { flops, ..Amounts::NONE });
    }

    /// Adds to the bytes that this call moved.
    #[inline(always)]
    pub fn add_bytes(&mut self, bytes: u64) {
        self.add_work(Amounts { bytes, ..Amounts::NONE });
    }

    /// Adds to the items that this call processed.
    #[inline(always)]
    pub fn add_items(&mut self, items: u64) {
        self.add_work(Amounts { items, ..Amounts::NONE });
    }

    #[inline(always)]
    pub(crate) fn add_work(&self, work: Amounts) {
        if_on!(match self.call {
            Held::None => {}
            Held::Exact(frame) => frame.add_work(work),
            Held::Sampled(call) => call.add_work(work),
        })
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn close(&mut self) {
        *self = Self::idle();
    }
}

#[cfg(feature = "on-demand")]
impl Guard {
    #[inline(always)]
    pub(crate) fn exact(frame: Option<&'static Frame>) -> Self {
        // `map_or` would be two calls in a debug build.
        let call = if let Some(frame) = frame { Held::Exact(frame) } else { Held::None };
        Self { call, thread: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn sampled(call: Option<SampledCall>) -> Self {
        Self { call: call.map_or(Held::None, Held::Sampled), thread: PhantomData }
    }

    /// Leaves the guard idle. If `wanted`, an exact call is handed over still open; any other ends.
    #[inline(always)]
    pub(crate) fn release_exact(&mut self, wanted: bool) -> Option<&'static Frame> {
        if let (Held::Exact(frame), true) = (self.call, wanted) {
            self.call = Held::None;
            return Some(frame);
        }
        self.close();
        None
    }
}

#[cfg(feature = "on-demand")]
impl Drop for Guard {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        match self.call {
            Held::None => {}
            Held::Exact(frame) => call::exit::<call::InCaller>(frame),
            Held::Sampled(call) => sampling::exit(call),
        }
    }
}

opaque_debug!(Guard);
