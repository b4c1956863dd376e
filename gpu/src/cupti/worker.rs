//! The thread that joins records with the calls that launched them, and hands them to the recorder.
//!
//! Only this thread flushes CUPTI. A reader waits for it, but not for ever, so that a lock which a
//! signal has left held in the driver cannot keep the report from being written.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use phasetime::__private::without_signals;
use phasetime::Launch;

use super::inbox::{self, Arrivals, Delivery};
use super::library::Subscription;
use super::names::Sections;
use super::origins::{Call, Origin, Origins};
use super::streams::Streams;
use super::{Error, calls};
use crate::PATIENCE;

const PERIOD: Duration = Duration::from_millis(50);
/// How long a thread waits for the worker to collect what has arrived.
const LONGEST_ROUND: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// Record the work that has run.
    Collect,
    /// Do that for the last time, and count work that has yet to run as lost.
    Finish,
    /// Wait for that work first, and leave CUPTI afterwards.
    Exit,
}

/// A request, and a sender that is dropped when it has been served.
type Asked = (Request, Sender<()>);

pub struct Worker(Sender<Asked>);

impl Worker {
    pub fn spawn(subscription: Subscription) -> Result<Self, Error> {
        let (sender, requests) = mpsc::channel();
        let thread = thread::Builder::new().name("phasetime-cupti".to_owned());
        let spawned = without_signals(|| thread.spawn(|| serve(subscription, requests)));
        spawned.map(|_| Self(sender)).map_err(|cause| Error::NoThread(cause.kind()))
    }

    /// Returns at once if the worker has finished.
    pub fn ask(&self, request: Request) {
        let (served, wait) = mpsc::channel();
        let _ = self.0.send((request, served));
        let patience = if request == Request::Exit { PATIENCE } else { Duration::ZERO };
        let _ = wait.recv_timeout(patience + LONGEST_ROUND);
    }
}

fn serve(subscription: Subscription, requests: Receiver<Asked>) {
    let mut joiner = Joiner::default();
    let (last, _served) = loop {
        match requests.recv_timeout(PERIOD) {
            Ok((Request::Collect, _served)) => joiner.collect(&subscription, false),
            Err(RecvTimeoutError::Timeout) => joiner.collect(&subscription, false),
            Ok(last) => break last,
            Err(RecvTimeoutError::Disconnected) => return,
        }
    };
    if last == Request::Exit && !calls::has_crashed() {
        // Other threads may go on launching, so only the buffers that are out by now are waited for.
        let (loans, start) = (inbox::loans().so_far, Instant::now());
        while inbox::loans().has_any_of_the_first(loans) && start.elapsed() < PATIENCE {
            joiner.collect(&subscription, false);
            thread::sleep(Duration::from_millis(1));
        }
    }
    joiner.collect(&subscription, true);
    match last {
        Request::Exit => drop(subscription),
        // Leaving would wait for any thread that the signal has stopped in a callback.
        _ => std::mem::forget(subscription),
    }
}

#[derive(Default)]
struct Joiner {
    /// Empty between rounds, and kept for its storage.
    calls: Vec<Call>,
    origins: Origins,
    sections: Sections,
    streams: Streams,
}

impl Joiner {
    fn collect(&mut self, subscription: &Subscription, is_last: bool) {
        if inbox::loans().oldest.is_some() {
            subscription.flush(is_last);
        }
        let Arrivals { deliveries, lost, settled_ns, loans } = inbox::take(&mut self.calls);
        self.calls.drain(..).for_each(|call| self.origins.add(call));
        for Delivery { activities, breaks } in deliveries {
            for activity in activities {
                let launch = self.origins.claim(&activity).map(|origin| match origin {
                    Origin::Site(site) => {
                        site.launch(self.sections.of(activity.work), activity.bytes)
                    }
                    Origin::Wrapped(launch) => launch,
                    Origin::Unrecorded => Launch::idle(),
                });
                self.streams.add(activity.stream, launch, activity.ran, breaks);
            }
        }
        self.origins.forget_the_oldest(loans);
        self.streams.record_until(if is_last { u64::MAX } else { settled_ns });
        self.streams.lose(lost + subscription.take_dropped());
    }
}
