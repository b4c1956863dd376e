//! The thread that reports by time, and when a signal ends the process.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::output;
use crate::os::background::{self, Background};
use crate::os::signals;
use crate::os::warn;
use crate::store::stack;

/// The time between periodic reports, or zero if there are none.
static PERIOD_NS: AtomicU64 = AtomicU64::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static IS_DONE: AtomicBool = AtomicBool::new(false);

/// There is no thread until there is a period or a signal to wait for.
#[derive(Default)]
pub struct Reporter(Option<Background>);

impl Reporter {
    pub fn follow(&mut self, period: Option<Duration>, catches: bool) {
        let period_ns = period.map_or(0, |period| period.as_nanos().min(u64::MAX.into()) as u64);
        PERIOD_NS.store(period_ns, SeqCst);
        if self.0.is_none() && (period.is_some() || catches) {
            let started = Background::start(|| stack::unrecorded(serve));
            self.0 = started.map_err(|cause| warn("cannot start a thread", &cause)).ok();
        }
        signals::catch(catches && self.0.is_some());
        background::wake();
    }

    /// Forgets the parent's thread, which does not exist in a forked child.
    pub fn restart_in_child(&mut self) {
        self.0 = None;
        signals::forget_pending();
        background::watch_first_thread();
    }

    /// Call it once the last report is written. If a signal has come, the process ends here.
    pub fn stop(self) {
        signals::catch(false);
        IS_EXITING.store(true, SeqCst);
        background::wake();
        self.0.into_iter().for_each(Background::join);
    }
}

/// Has the reporter thread write the last report, for a caller that can take no lock, not even the
/// allocator's.
pub fn finish_for_caller() {
    IS_EXITING.store(true, SeqCst);
    background::wake();
    background::wait_for(&IS_DONE, signals::GRACE);
}

fn serve() {
    let (mut last, mut period) = (Instant::now(), Duration::ZERO);
    while !signals::is_fatal_pending() && !IS_EXITING.load(SeqCst) {
        let wanted = Duration::from_nanos(PERIOD_NS.load(SeqCst));
        if wanted != period {
            (last, period) = (Instant::now(), wanted);
        }
        let rest =
            if period.is_zero() { Some(Duration::MAX) } else { period.checked_sub(last.elapsed()) };
        match rest {
            _ if background::should_retire() => return,
            _ if signals::take_survived() => output::report_progress(),
            Some(rest) => std::thread::park_timeout(rest),
            None => {
                output::report_progress();
                last = Instant::now();
            }
        }
    }
    signals::listen_for_more();
    output::report_last();
    signals::pass_on();
    IS_DONE.store(true, SeqCst);
}
