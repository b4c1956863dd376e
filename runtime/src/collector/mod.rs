//! The reader's side: one process-wide state, behind one lock that no routine call takes.
//!
//! A harvest reads what each thread wrote since the last one and adds it to two ledgers: the
//! current window, and everything since the last reset.

mod convert;
pub mod devices;
mod figures;
mod ledger;
mod overhead;
mod run;
mod stepping;
pub mod threads;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use phasetime_report::Profile;

pub use stepping::steps_ended;

use crate::recorder::names::Names;
use crate::recorder::thread::Storage;
use crate::recorder::{stack, window};
use crate::settings::Settings;
use crate::switches::Switches;
use crate::{clock, output, process};
use devices::Lane;
use ledger::Ledger;
use stepping::Stepping;
use threads::{OpenCall, ThreadId, Threads};

#[derive(Default)]
pub struct State {
    pub settings: Settings,
    pub switches: Switches,
    pub threads: Threads,
    pub names: Names,
    pub metadata: BTreeMap<String, String>,
    pub stepping: Stepping,
    pub timer: output::Timer,
    pub exit_hooks: Vec<Box<dyn FnOnce() + Send>>,
    /// Whether this process is a fork of the one that started the recorder.
    pub is_forked: bool,
    lanes: Vec<Lane>,
    window: Ledger,
    since_reset: Ledger,
    warmup: Option<Warmup>,
}

struct Warmup {
    ledger: Ledger,
    end_ns: u64,
    /// The calls that it ended inside, which count from then on in the figures after it.
    open: Vec<OpenCall>,
    /// Whether `take` has yet to hand it out.
    is_in_window: bool,
}

/// What a reader asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Read {
    Snapshot,
    Take,
    SinceReset,
}

static STATE: Mutex<Option<State>> = Mutex::new(None);

static JUST_FORKED: AtomicBool = AtomicBool::new(false);

pub fn lock() -> MutexGuard<'static, Option<State>> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` unrecorded, with the state, which the first call sets up.
pub fn with<R>(work: impl FnOnce(&mut State) -> R) -> R {
    stack::unrecorded(|| {
        let mut state = lock();
        let state = state.get_or_insert_with(State::start);
        if JUST_FORKED.load(Relaxed) {
            JUST_FORKED.store(false, Relaxed);
            state.timer.follow(state.settings.period());
        }
        work(state)
    })
}

/// Gives a forked child its own periodic reports, since the parent's thread did not come along.
pub fn wake_if_forked() {
    if JUST_FORKED.load(Relaxed) {
        with(|_| ());
    }
}

pub fn read(what: Read) -> Profile {
    let costs = overhead::costs();
    with(|state| {
        state.harvest();
        let now_ns = clock::wall_ns();
        let is_whole = what == Read::SinceReset;
        let ledger = if is_whole { &state.since_reset } else { &state.window };
        let mut profile =
            convert::profile(state, ledger, now_ns, &state.threads.open_calls(), costs);
        profile.is_warmup = state.stepping.is_warming_up();
        if let Some(warmup) = state.warmup.as_ref().filter(|warmup| is_whole || warmup.is_in_window)
        {
            let figures =
                convert::profile(state, &warmup.ledger, warmup.end_ns, &warmup.open, costs);
            profile.warmup = Some(Box::new(Profile { is_warmup: true, trace: None, ..figures }));
        }
        if what == Read::Take {
            window::advance();
            state.window = Ledger::starting(now_ns);
            state.warmup.iter_mut().for_each(|warmup| warmup.is_in_window = false);
        }
        profile
    })
}

impl State {
    #[cold]
    fn start() -> Self {
        let mut state = Self { settings: Settings::from_environment(), ..Self::default() };
        state.apply_settings(None);
        // If it records at all, it has done so since the program was loaded.
        state.start_wall_clock(0);
        process::install_handlers();
        state
    }

    fn ledgers(&mut self) -> [&mut Ledger; 2] {
        [&mut self.window, &mut self.since_reset]
    }

    pub fn harvest(&mut self) {
        self.threads.harvest_all(&mut [&mut self.window, &mut self.since_reset]);
    }

    /// Starts both ledgers anew, and returns the longer one.
    fn restart(&mut self) -> Ledger {
        window::reset(clock::now());
        let now_ns = clock::wall_ns();
        self.window = Ledger::starting(now_ns);
        std::mem::replace(&mut self.since_reset, Ledger::starting(now_ns))
    }

    pub fn start_wall_clock(&mut self, start_ns: u64) {
        self.ledgers().into_iter().for_each(|ledger| ledger.start_ns = start_ns);
    }

    pub fn reset(&mut self) {
        self.threads.harvest_all(&mut []);
        self.threads.forget_exited();
        self.warmup = None;
        self.restart();
    }

    fn end_warmup(&mut self) {
        self.harvest();
        let open = self.threads.open_calls();
        let ledger = self.restart();
        let end_ns = self.window.start_ns;
        self.warmup = Some(Warmup { ledger, end_ns, open, is_in_window: true });
    }

    /// Keeps an exiting thread's figures and frees its storage for another. Returns the name under
    /// which anything more that it records goes.
    pub fn retire(&mut self, id: ThreadId, storage: &'static mut Storage) -> ThreadId {
        let mut ledgers = vec![&mut self.window, &mut self.since_reset];
        let kept_as = self.threads.retire(id, storage, &mut ledgers);
        if kept_as != id {
            ledgers.extend(self.warmup.as_mut().map(|warmup| &mut warmup.ledger));
            ledgers.into_iter().for_each(|ledger| ledger.fold_thread(id));
        }
        kept_as
    }

    /// Drops all that the parent recorded. The allocator may still be locked by a thread that no
    /// longer exists, so this neither allocates nor frees.
    #[cfg_attr(not(unix), expect(dead_code))]
    pub fn restart_in_child(&mut self) {
        self.is_forked = true;
        JUST_FORKED.store(true, Relaxed);
        self.threads.keep_only(crate::recorder::thread::id());
        std::mem::forget((
            std::mem::take(&mut self.window),
            std::mem::take(&mut self.since_reset),
            self.warmup.take(),
            std::mem::take(&mut self.timer),
            std::mem::take(&mut self.exit_hooks),
        ));
        self.restart();
    }
}
