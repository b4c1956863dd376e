//! The state of the whole process, behind a lock that no routine call takes and nobody holds for long.
//!
//! The first use of that state starts the session: it reads the environment, chooses the clock and
//! arranges for the report at exit.

mod files;
pub mod labels;
pub mod lifecycle;
mod lock;
pub mod names;
pub mod output;
pub mod reading;
mod reporter;
mod stepping;
mod switches;

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use phasetime_report::model::Step;
use phasetime_report::settings::Filter;

pub use stepping::{FollowUp, end_step, steps_ended, try_batch_step};
pub use switches::{is_recording, meet, resolve};

use crate::clock::Ticker;
use crate::collector::Collector;
use crate::collector::costs::Costs;
use crate::input::config::Config;
use crate::settings::{Renewed, Settings};
use crate::store::open_step::StepSlot;
use crate::store::{room, stack, trace};
use crate::{clock, os};
use files::Files;
use names::Names;
use reporter::Reporter;

type StepCallback = Arc<dyn Fn(&Step) + Send + Sync>;

pub struct Session {
    pub settings: Settings,
    pub collector: Collector,
    pub names: Names,
    pub step_callback: Option<StepCallback>,
    /// The slots of ended steps that their threads have no use for.
    pub spare_steps: Vec<&'static StepSlot>,
    pub exit_hooks: Vec<Box<dyn FnOnce() + Send>>,
    /// Measures what recording costs, by running the recorder. That is a layer above this one, so it
    /// leaves the function here when a thread first records. Until then there is no cost to report.
    pub measure_costs: Option<fn() -> Costs>,
    costs: Option<Costs>,
    /// What is recorded now. `None` while nothing is.
    active_filter: Option<Filter>,
    /// Whether recording has ever been on.
    has_recorded: bool,
    /// Whether the files and the reporter have yet to follow the settings.
    is_output_stale: bool,
    files: Files,
    /// `None` once the process is exiting.
    reporter: Option<Reporter>,
}

type Locked = lock::Held<Option<&'static mut Session>>;

fn lock() -> Locked {
    static SESSION: Mutex<Option<&'static mut Session>> = Mutex::new(None);
    lock::hold(&SESSION)
}

/// Runs `work` unrecorded, with the session, which the first call starts.
#[inline]
pub fn with<R>(work: impl FnOnce(&mut Session) -> R) -> R {
    let mut work = Some(work);
    let mut result = None;
    with_shared(&mut |session| result = work.take().map(|work| work(session)));
    result.expect("the work has run")
}

/// The part of `with` whose machine code all callers share.
#[inline(never)]
fn with_shared(work: &mut dyn FnMut(&mut Session)) {
    stack::unrecorded(|| {
        let mut session = lock();
        let session = session.value.get_or_insert_with(Session::start);
        work(session);
        // This comes after the work, so that a first `configure` takes effect before any file or
        // thread is made for the default settings.
        if lifecycle::take_just_forked() | std::mem::take(&mut session.is_output_stale) {
            session.prepare_output();
        }
    });
}

/// The clock, for a caller that may be the first user of the session.
#[inline]
pub fn ticker() -> &'static Ticker {
    clock::chosen().unwrap_or_else(start_clock)
}

#[cold]
fn start_clock() -> &'static Ticker {
    if !stack::is_busy() {
        with(|_| ());
    }
    clock::ticker()
}

#[inline]
pub fn configure(config: Config) {
    let (has_new_clock, traces) = with(|session| {
        let renewed = session.settings.update(config);
        session.apply_settings(&renewed, "Config::filter");
        (renewed.clock, session.settings.traces())
    });
    if has_new_clock {
        // Ticks of two clocks cannot be added.
        reading::reset();
    }
    if traces != trace::is_on() {
        reading::with(&mut |reader| {
            // Turning the trace on or off starts a new window, which discards the nodes' minima and
            // maxima. So those are harvested first.
            reader.harvest();
            trace::set(traces);
        });
    }
}

impl Session {
    #[cold]
    #[inline(never)]
    fn start() -> &'static mut Self {
        // Without `ManuallyDrop`, a failed allocation would need the long code that drops a session.
        let session = &mut **Box::leak(Box::new(ManuallyDrop::new(Self {
            settings: Settings::from_environment(),
            collector: Collector::new(),
            names: Names::default(),
            step_callback: None,
            spare_steps: Vec::new(),
            exit_hooks: Vec::new(),
            measure_costs: None,
            costs: None,
            active_filter: None,
            has_recorded: false,
            is_output_stale: false,
            files: Files::default(),
            reporter: Some(Reporter::default()),
        })));
        if session.settings.is_split_off {
            clock::absence::turn_split_off();
        }
        session.apply_settings(&Renewed { filter: true, skip: true, clock: true }, "PHASETIME");
        // If recording is on from the start, wall time counts from when the program was loaded.
        session.collector.start_wall_clock(0);
        if session.settings.traces() {
            trace::set(true);
        }
        lifecycle::install_handlers();
        session
    }

    /// Puts the settings into effect. Complaints about a new filter name it as `filter_source`.
    fn apply_settings(&mut self, renewed: &Renewed, filter_source: &str) {
        self.collector.recall_batches();
        clock::set_sync_hook(self.settings.active_sync_hook());
        if renewed.clock {
            clock::choose(self.settings.clock());
            self.collector.reset();
            self.costs = None;
        }
        if renewed.skip {
            self.collector.steps_to_skip = self.settings.skip();
            room::set_warming_up(self.collector.steps_to_skip > 0);
        }
        if let Some(filter) = self.settings.filter().filter(|_| renewed.filter) {
            let declared = Vec::from_iter(self.collector.catalogue.declarations());
            filter.complaints(&declared, &mut |cause| os::warn(filter_source, &cause));
        }
        room::set_limit(self.settings.memory());
        self.apply_filter();
    }

    /// Makes the files and the reporter follow the settings. A process that has never recorded, or
    /// that reports nowhere, touches no file, thread or signal.
    #[cold]
    fn prepare_output(&mut self) {
        if !self.has_recorded {
            return;
        }
        let (settings, destinations) = (&self.settings, self.settings.destinations());
        self.files.follow(&destinations.files, settings.rank);
        let reports = destinations.prints || !destinations.files.is_empty();
        if let Some(reporter) = &mut self.reporter {
            let period = settings.period().filter(|_| reports);
            reporter.follow(period, reports && settings.catches_signals());
        }
        #[cfg(feature = "functions")]
        crate::collector::functions::follow(self.active_filter.is_some(), settings.signals());
    }
}
