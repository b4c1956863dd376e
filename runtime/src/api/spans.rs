//! What `phasetime-tracing` records through: calls that have no guard or future around them.
//!
//! A stay lasts from a span's entry to its exit. Its time is recorded at once, like that of a poll
//! which returned `Pending`. How the stays count as calls is decided later, perhaps on another
//! thread.

use core::time::Duration;

use crate::input::spans::{StayTicks, TheirCalls};
use crate::{Guard, IntoKey, Stopwatch};
#[cfg(feature = "on-demand")]
use {
    crate::api::future::polling::Start,
    crate::api::site,
    crate::api::unlisted::LabelSection,
    crate::clock,
    crate::input::Amounts,
    crate::recorder::{call::InCaller, spans, task, task::Suspended},
    crate::store::poll::OpenPoll,
};

/// A section that is declared at run time.
#[derive(Clone, Copy)]
pub struct SpanSection(type_if_on!(&'static phasetime_report::Declaration, ()));

impl SpanSection {
    /// Returns `None` with profiling off, and inside the profiler's own code.
    #[inline]
    pub fn declare(set: &'static str, label: &'static str) -> Option<Self> {
        if_on!(crate::session::labels::declare(set, label).map(Self), None)
    }

    /// Whether the settings have it recorded now.
    #[inline]
    pub fn is_recorded(self) -> bool {
        if_on!(site::site(&LabelSection(self.0)).is_recorded(), false)
    }

    /// Starts a whole call.
    #[inline]
    pub fn enter(self) -> Guard {
        if_on!(site::enter(&LabelSection(self.0)), Guard::idle())
    }

    /// Starts a first stay, under whatever is open on this thread.
    #[inline]
    pub fn begin<K: IntoKey>(self, key: K) -> OpenStay {
        OpenStay {
            #[cfg(feature = "on-demand")]
            poll: (site::site(&LabelSection(self.0)).defer(key, Amounts::NONE).start())
                .map(|frame| OpenPoll { frame, attached: None }),
            thread: core::marker::PhantomData,
        }
    }
}

/// A stay in progress. If it is dropped, its time is recorded but no call is counted.
pub struct OpenStay {
    #[cfg(feature = "on-demand")]
    poll: Option<OpenPoll>,
    thread: super::guard::ThreadBound,
}

impl OpenStay {
    /// Ends the stay and adds it to `stays`, which are those that it resumed, or else empty.
    #[inline]
    pub fn end(&mut self, stays: &mut Stays) {
        if_on!(if let Some(poll) = self.poll.take() {
            task::end_poll::<InCaller>(poll, &mut stays.0, false);
        })
    }
}

impl Drop for OpenStay {
    #[inline]
    fn drop(&mut self) {
        self.end(&mut Stays::default());
    }
}

/// Stays that have ended, if any. Reports show them as a future that waits for its next poll.
///
/// It is large enough that moving it would be much of a span's cost, so it is changed in place.
#[derive(Default)]
pub struct Stays(Option<type_if_on!(Suspended, ())>);

impl Stays {
    /// Whether no stay was recorded.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Starts another stay, on the path of the first.
    #[inline]
    pub fn resume(&self) -> OpenStay {
        OpenStay {
            #[cfg(feature = "on-demand")]
            poll: self.0.as_ref().and_then(task::resume::<InCaller>),
            thread: core::marker::PhantomData,
        }
    }

    /// Whether a step that began in the latest stay is still open. Only `resume` or `finish` may
    /// then follow.
    #[inline]
    pub fn must_resume(&self) -> bool {
        if_on!(self.0.as_ref().is_some_and(spans::holds_step), false)
    }

    /// Keeps reports from showing them as waiting.
    #[inline]
    pub fn stop_waiting(&mut self) {
        if_on!(self.0.iter_mut().for_each(spans::stop_waiting))
    }

    /// Joins stays that ended later to these, and leaves `later` empty.
    #[inline]
    pub fn append(&mut self, later: &mut Self) {
        if let (Some(call), Some(earlier)) = (&mut later.0, &self.0) {
            if_on!(spans::extend_back(call, earlier));
        }
        if !later.is_empty() {
            self.0 = later.0.take();
        }
    }

    /// Whether `append` would leave the calls of both on their own path.
    #[inline]
    pub fn shares_path(&self, other: &Self) -> bool {
        let both = self.0.as_ref().zip(other.0.as_ref());
        if_on!(both.is_some_and(|(one, other)| spans::share_path(one, other)), false)
    }

    /// When the stays took place.
    #[inline]
    pub fn ticks(&self) -> StayTicks {
        if_on!(self.0.as_ref().map(spans::ticks).unwrap_or_default(), StayTicks::default())
    }

    /// A stopwatch that started when the latest stay ended, which saves a read of the clock.
    #[inline]
    pub fn since_end(&self) -> Stopwatch {
        Stopwatch {
            #[cfg(feature = "on-demand")]
            start: clock::Moment::at(clock::ticker(), self.ticks().end),
        }
    }

    /// Makes profiles show one more call on the stays' path, until `withdraw` takes it back.
    #[inline]
    pub fn count_tentatively(&self) {
        if_on!(self.0.iter().filter_map(spans::tentative_calls).for_each(|calls| calls.add_one()))
    }

    /// Takes back `calls` tentative calls. Returns how many of them a reader had made final.
    #[inline]
    pub fn withdraw(&self, calls: u64) -> u64 {
        if_on!(
            self.0
                .as_ref()
                .and_then(spans::tentative_calls)
                .map_or(0, |all| calls - all.take(calls)),
            0
        )
    }

    /// Counts calls that ended with the latest stay.
    #[inline]
    pub fn count(&self, calls: TheirCalls) {
        if_on!(self.0.iter().for_each(|call| spans::count(call, calls)))
    }

    /// Like `count`, for stays that will not be resumed. It leaves them empty.
    #[inline]
    pub fn finish(&mut self, calls: TheirCalls) {
        if_on!(spans::finish(&mut self.0, calls))
    }
}

impl StayTicks {
    /// The time inside the stays.
    #[inline]
    pub fn busy_time(self) -> Duration {
        if_on!(Duration::from_nanos(clock::to_ns(self.busy, clock::ns_per_tick())), Duration::ZERO)
    }
}
