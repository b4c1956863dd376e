//! The settings in force: environment variables over `Config` over the defaults.

pub mod destination;

use std::time::Duration;

use phasetime_report::View;
use phasetime_report::model::Peak;
use phasetime_report::settings::{Filter, choose, parse_duration, parse_switch};

use crate::clock::{self, SyncHook};
use crate::collector::State;
use crate::config::{Clock, Config, Every};
use crate::output::warn;
use crate::recorder::trace;
use destination::Destination;

/// Set by torchrun, Open MPI, MPICH, PMIx and Slurm. Launchers nest, so the innermost comes first.
const RANK_VARIABLES: [&str; 5] =
    ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"];

/// Parsed settings from one source.
#[derive(Default)]
struct Layer {
    filter: Option<Filter>,
    destinations: Option<Vec<Destination>>,
    skip: Option<u64>,
    every: Option<Every>,
    view: Option<View>,
    sync: Option<bool>,
    peak: Option<Peak>,
    clock: Option<Clock>,
    step_lines: Option<bool>,
    trace: Option<bool>,
}

#[derive(Default)]
pub struct Settings {
    environment: Layer,
    program: Layer,
    /// The latest `set_enabled`.
    pub enabled: Option<bool>,
    pub sync_hook: Option<&'static SyncHook>,
    pub rank: Option<u64>,
}

macro_rules! in_force {
    ($settings:expr, $field:ident) => {
        $settings.environment.$field.as_ref().or($settings.program.$field.as_ref()).cloned()
    };
}

impl Settings {
    pub fn from_environment() -> Self {
        let environment = Layer {
            filter: variable("PHASETIME", |text| Ok::<_, String>(Filter::parse(text))),
            destinations: variable("PHASETIME_OUT", |text| {
                Ok::<_, String>(destination::parse(text, |cause| warn("PHASETIME_OUT", cause)))
            }),
            skip: variable("PHASETIME_SKIP", parse_count),
            every: variable("PHASETIME_EVERY", parse_every),
            view: variable("PHASETIME_VIEW", str::parse),
            sync: variable("PHASETIME_SYNC", parse_switch),
            peak: variable("PHASETIME_PEAK", str::parse),
            clock: variable("PHASETIME_CLOCK", |text| {
                choose(text, &[("os", Clock::Os), ("auto", Clock::Auto)])
            }),
            step_lines: variable("PHASETIME_STEP_LINES", parse_switch),
            trace: variable("PHASETIME_TRACE", parse_switch),
        };
        let rank =
            RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.trim().parse().ok());
        Self { environment, rank, ..Self::default() }
    }

    fn update(&mut self, config: Config) {
        let program = &mut self.program;
        let destinations =
            |text: String| destination::parse(&text, |cause| warn("Config::out", cause));
        let view = config.view.and_then(|text| checked("Config::view", text.parse()));
        let peak = config.peak.and_then(|text| checked("Config::peak", text.parse()));
        *program = Layer {
            filter: config.filter.map(|text| Filter::parse(&text)).or(program.filter.take()),
            destinations: config.out.map(destinations).or(program.destinations.take()),
            skip: config.skip.or(program.skip),
            every: config.every.or(program.every),
            view: view.or(program.view),
            sync: config.sync.or(program.sync),
            peak: peak.or(program.peak),
            clock: config.clock.or(program.clock),
            step_lines: config.step_lines.or(program.step_lines),
            trace: config.trace.or(program.trace),
        };
    }

    /// What to record now, if anything.
    fn active_filter(&self) -> Option<Filter> {
        let filter = in_force!(self, filter);
        let starts_on = filter.as_ref().map_or(cfg!(feature = "timing"), |filter| !filter.is_off());
        let is_forbidden = self.environment.filter.as_ref().is_some_and(Filter::is_off);
        (!is_forbidden && self.enabled.unwrap_or(starts_on)).then(|| filter.unwrap_or_default())
    }

    pub fn destinations(&self) -> Vec<Destination> {
        in_force!(self, destinations).unwrap_or_else(|| vec![Destination::Stderr])
    }

    pub fn every(&self) -> Option<Every> {
        in_force!(self, every)
    }

    pub fn period(&self) -> Option<Duration> {
        if let Some(Every::Time(period)) = self.every() { Some(period) } else { None }
    }

    pub fn view(&self) -> View {
        in_force!(self, view).unwrap_or_default()
    }

    pub fn peak(&self) -> Peak {
        in_force!(self, peak).unwrap_or_default()
    }

    pub fn prints_step_lines(&self) -> bool {
        in_force!(self, step_lines) == Some(true)
    }

    pub fn lacks_sync_hook(&self) -> bool {
        in_force!(self, sync) == Some(true) && self.sync_hook.is_none()
    }

    fn traces(&self) -> bool {
        let is_trace = |destination: &Destination| {
            matches!(destination, Destination::File { format: phasetime_report::Format::Trace, .. })
        };
        in_force!(self, trace) == Some(true) || self.destinations().iter().any(is_trace)
    }

    pub fn select_clock(&self) {
        let hook = self.sync_hook.filter(|_| in_force!(self, sync) == Some(true));
        clock::select(in_force!(self, clock).unwrap_or(Clock::Auto), hook);
    }
}

impl State {
    /// Puts into effect a `Config`, or at start-up the environment.
    pub fn apply_settings(&mut self, config: Option<Config>) {
        let overridden = &self.settings.environment;
        let (sets_filter, sets_skip, sets_clock) =
            config.as_ref().map_or((true, true, true), |config| {
                (
                    config.filter.is_some() && overridden.filter.is_none(),
                    config.skip.is_some() && overridden.skip.is_none(),
                    config.clock.is_some() && overridden.clock.is_none(),
                )
            });
        let source = if config.is_some() { "Config::filter" } else { "PHASETIME" };
        self.settings.update(config.unwrap_or_default());
        self.settings.select_clock();
        if sets_clock {
            // Ticks of two clocks cannot be added.
            self.reset();
        }
        if sets_skip {
            self.stepping.to_skip = in_force!(self.settings, skip).unwrap_or(0);
        }
        if let (true, Some(filter)) = (sets_filter, in_force!(self.settings, filter)) {
            let complaints = filter.complaints(self.switches.catalogue.declarations());
            complaints.into_iter().for_each(|cause| warn(source, cause));
        }
        if self.settings.traces() != trace::is_on() {
            // The change ends the window that the threads' extremes describe.
            self.harvest();
            trace::set(self.settings.traces());
        }
        self.timer.follow(self.settings.period());
        self.apply_filter();
    }

    pub fn apply_filter(&mut self) {
        let active = self.settings.active_filter();
        if active.is_some() && !self.switches.has_recorded {
            // The time that an `on-demand` build spent idle is no part of its first profile.
            self.start_wall_clock(clock::wall_ns());
        }
        self.switches.set(active);
    }
}

/// An empty variable counts as unset. Quotes reach it from `cmd.exe` and from some `.env` files.
fn variable<T, E: ToString>(name: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
    let text = std::env::var_os(name)?.into_string().map_err(|_| "the value is not UTF-8");
    let text = checked(name, text)?;
    let text =
        text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\u{feff}'));
    if text.is_empty() { None } else { checked(name, parse(text)) }
}

fn checked<T, E: ToString>(source: &str, value: Result<T, E>) -> Option<T> {
    value.map_err(|cause| warn(source, cause.to_string())).ok()
}

fn parse_count(text: &str) -> Result<u64, String> {
    let digits = text.to_lowercase().replace('_', "");
    let digits = digits.trim_end_matches("steps").trim_end_matches("step").trim();
    digits.parse().map_err(|_| format!("{text:?} is not a whole number of steps, such as 10"))
}

fn parse_every(text: &str) -> Result<Every, String> {
    match (parse_count(text), parse_switch(text)) {
        (Ok(steps), _) => Ok(Every::steps(steps)),
        (_, Ok(false)) => Ok(Every::Never),
        _ => parse_duration(text).map(Every::time).map_err(|_| {
            format!("{text:?} is neither a number of steps, such as 100, nor a time, such as 5s")
        }),
    }
}
