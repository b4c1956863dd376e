//! Settings made by the program.

use std::num::NonZeroU64;
use std::time::Duration;

/// Where time comes from.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Clock {
    /// The processor's own clock where the operating system trusts it, and otherwise [`Clock::Os`].
    Auto,
    /// `std::time::Instant`.
    Os,
    /// A function that returns nanoseconds, for tests and for platforms without a clock.
    Custom(fn() -> u64),
}

/// When to report, besides at exit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Every {
    Never,
    Steps(NonZeroU64),
    Time(Duration),
}

impl Every {
    pub(crate) fn steps(steps: u64) -> Self {
        NonZeroU64::new(steps).map_or(Self::Never, Self::Steps)
    }

    pub(crate) fn time(period: Duration) -> Self {
        if period.is_zero() { Self::Never } else { Self::Time(period) }
    }
}

/// Settings for [`configure`](crate::configure). Each has an environment variable, which wins.
///
/// A setting that is text is read in the same way as its variable. A bad one gives a line on stderr,
/// and is ignored.
///
/// ```
/// use phasetime::Config;
///
/// phasetime::configure(Config::new().skip(3).peak("1.5 TFLOP/s, 200 GB/s"));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a `Config` does nothing until it is given to `configure`"]
pub struct Config {
    pub(crate) filter: Option<String>,
    pub(crate) out: Option<String>,
    pub(crate) skip: Option<u64>,
    pub(crate) every: Option<Every>,
    pub(crate) view: Option<String>,
    pub(crate) sync: Option<bool>,
    pub(crate) peak: Option<String>,
    pub(crate) clock: Option<Clock>,
    pub(crate) step_lines: Option<bool>,
    pub(crate) trace: Option<bool>,
    pub(crate) signals: Option<bool>,
    pub(crate) memory: Option<String>,
}

/// Copies a setting's text only in builds that will read it.
#[inline(always)]
fn kept(text: &str) -> Option<String> {
    if_on!(Some(text.to_owned()), None)
}

impl Config {
    /// Changes no setting.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// `PHASETIME`: `on`, `off`, or a list such as `attn.*,-attn.softmax,@deep`. Anything but `off`
    /// starts an `on-demand` build.
    #[inline]
    pub fn filter(self, filter: &str) -> Self {
        Self { filter: kept(filter), ..self }
    }

    /// `PHASETIME_OUT`: where reports go, such as `stderr,profile-{pid}.json` or `none`.
    #[inline]
    pub fn out(self, destinations: &str) -> Self {
        Self { out: kept(destinations), ..self }
    }

    /// `PHASETIME_SKIP`: how many steps, from now, are warm-up.
    #[inline]
    pub fn skip(self, steps: u64) -> Self {
        Self { skip: Some(steps), ..self }
    }

    /// `PHASETIME_EVERY`: also report after this many steps, repeatedly. Zero means never.
    #[inline]
    pub fn every_steps(self, steps: u64) -> Self {
        Self { every: Some(Every::steps(steps)), ..self }
    }

    /// `PHASETIME_EVERY`: also report at this period, from a thread. Zero means never.
    #[inline]
    pub fn every(self, period: Duration) -> Self {
        Self { every: Some(Every::time(period)), ..self }
    }

    /// `PHASETIME_VIEW`: the parts of the text report and their order of rows.
    #[inline]
    pub fn view(self, view: &str) -> Self {
        Self { view: kept(view), ..self }
    }

    /// `PHASETIME_SYNC`: call the hook from [`set_device_sync`](crate::set_device_sync) at the
    /// start and end of every section.
    #[inline]
    pub fn sync(self, on: bool) -> Self {
        Self { sync: Some(on), ..self }
    }

    /// `PHASETIME_PEAK`: the machine's limits, such as `1.5 TFLOP/s, 200 GB/s`.
    #[inline]
    pub fn peak(self, peak: &str) -> Self {
        Self { peak: kept(peak), ..self }
    }

    /// `PHASETIME_MEMORY`: the most memory that recording and reporting may take, such as `1 GB`.
    /// Keys that find no room in it are folded into one row.
    #[inline]
    pub fn memory(self, limit: &str) -> Self {
        Self { memory: kept(limit), ..self }
    }

    /// `PHASETIME_CLOCK`: the source of time. Setting it also does a [`reset`](crate::reset), so
    /// calls that are open count from then.
    #[inline]
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// `PHASETIME_STEP_LINES`: print one line to stderr after each step.
    #[inline]
    pub fn step_lines(self, on: bool) -> Self {
        Self { step_lines: Some(on), ..self }
    }

    /// `PHASETIME_TRACE`: keep single events, so that a profile can be saved as `.trace.json`.
    /// Naming such a file in [`out`](Self::out) does so too.
    #[inline]
    pub fn trace(self, on: bool) -> Self {
        Self { trace: Some(on), ..self }
    }

    /// `PHASETIME_SIGNALS`: report when SIGINT, SIGTERM, SIGHUP or an abort ends the process. By
    /// default that is done on the platforms where the program cannot notice the handler.
    #[inline]
    pub fn signals(self, on: bool) -> Self {
        Self { signals: Some(on), ..self }
    }
}
