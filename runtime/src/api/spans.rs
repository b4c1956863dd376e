//! What `phasetime-tracing` records through: calls that have no guard or future around them.
//!
//! A stay lasts from a span's entry to its exit. Its time is recorded at once, like that of a poll
//! which returned `Pending`. How the stays count as calls is decided later, perhaps on another
//! thread.

use core::time::Duration;

use crate::input::spans::{StayTicks, TheirCalls};
use crate::{Guard, IntoKey};
#[cfg(feature = "on-demand")]
use {
    crate::api::future::polling::Start,
    crate::api::site,
    crate::api::unlisted::LabelSection,
    crate::clock,
    crate::input::Amounts,
    crate::recorder::{spans, task, task::Suspended},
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
            earlier: None,
            thread: core::marker::PhantomData,
        }
    }
}

/// A stay in progress. If it is dropped, its time is recorded but no call is counted.
pub struct OpenStay {
    #[cfg(feature = "on-demand")]
    poll: Option<OpenPoll>,
    earlier: Option<type_if_on!(Suspended, ())>,
    thread: super::guard::ThreadBound,
}

impl OpenStay {
    /// Ends the stay, and returns it joined to those that it resumed. Returns `None` if nothing was
    /// recorded.
    #[inline]
    pub fn end(mut self) -> Option<Stays> {
        self.end_poll();
        self.earlier.take().map(Stays)
    }

    #[inline]
    fn end_poll(&mut self) {
        if_on!(if let Some(poll) = self.poll.take() {
            task::end_poll(poll, &mut self.earlier, false);
        })
    }
}

impl Drop for OpenStay {
    #[inline]
    fn drop(&mut self) {
        self.end_poll();
    }
}

/// Stays that have ended. Reports show them as a future that waits for its next poll.
pub struct Stays(type_if_on!(Suspended, ()));

impl Stays {
    /// Starts another stay, on the path of the first.
    #[inline]
    pub fn resume(self) -> OpenStay {
        OpenStay {
            #[cfg(feature = "on-demand")]
            poll: task::resume(&self.0),
            earlier: if_on!(Some(self.0), None),
            thread: core::marker::PhantomData,
        }
    }

    /// Whether a step that began in the latest stay is still open. Only `resume` or `finish` may
    /// then follow.
    #[inline]
    pub fn must_resume(&self) -> bool {
        if_on!(spans::holds_step(&self.0), false)
    }

    /// Keeps reports from showing them as waiting.
    #[inline]
    pub fn stop_waiting(&mut self) {
        if_on!(spans::stop_waiting(&mut self.0))
    }

    /// Joins these stays to some that ended before them.
    #[inline]
    #[must_use]
    pub fn after(mut self, earlier: Option<Self>) -> Self {
        if let Some(earlier) = earlier {
            if_on!(spans::extend_back(&mut self.0, earlier.0));
        }
        self
    }

    /// Whether `after` would leave the calls of both on their own path.
    #[inline]
    pub fn shares_path(&self, other: &Self) -> bool {
        if_on!(spans::share_path(&self.0, &other.0), false)
    }

    /// When the stays took place.
    #[inline]
    pub fn ticks(&self) -> StayTicks {
        if_on!(spans::ticks(&self.0), StayTicks::default())
    }

    /// Makes profiles show one more call on the stays' path, until `withdraw` takes it back.
    #[inline]
    pub fn count_tentatively(&self) {
        if_on!(spans::tentative_calls(&self.0).into_iter().for_each(|calls| calls.add_one()))
    }

    /// Takes back `calls` tentative calls. Returns how many of them a reader had made final.
    #[inline]
    pub fn withdraw(&self, calls: u64) -> u64 {
        if_on!(spans::tentative_calls(&self.0).map_or(0, |all| calls - all.take(calls)), 0)
    }

    /// Counts calls that ended with the latest stay.
    #[inline]
    pub fn count(&self, calls: TheirCalls) {
        if_on!(spans::count(&self.0, calls))
    }

    /// Like `count`, for stays that will not be resumed.
    #[inline]
    pub fn finish(self, calls: TheirCalls) {
        if_on!(spans::finish(self.0, calls))
    }
}

impl StayTicks {
    /// The time inside the stays.
    #[inline]
    pub fn busy_time(self) -> Duration {
        if_on!(Duration::from_nanos(clock::to_ns(self.busy, clock::ns_per_tick())), Duration::ZERO)
    }
}
