//! The settings in force: environment variables over `Config` over the defaults.

pub mod destination;
pub mod rank;

use std::convert::Infallible;
use std::fmt::Display;
use std::time::Duration;

use phasetime_report::model::Peak;
use phasetime_report::settings::{
    Filter, choose, lowercase, parse_duration, parse_size, parse_switch, whole_number,
};
use phasetime_report::{Format, View};

use crate::clock::SyncHook;
use crate::input::config::{Clock, Config, Every};
use crate::os::{signals, warn};
use crate::store::room;
use destination::Destinations;
use rank::Rank;

/// Parsed settings from one source.
#[derive(Default)]
struct Choices {
    filter: Option<Filter>,
    destinations: Option<Destinations>,
    skip: Option<u64>,
    every: Option<Every>,
    view: Option<View>,
    sync: Option<bool>,
    peak: Option<Peak>,
    clock: Option<Clock>,
    step_lines: Option<bool>,
    trace: Option<bool>,
    signals: Option<bool>,
    memory: Option<usize>,
}

#[derive(Default)]
pub struct Settings {
    environment: Choices,
    program: Choices,
    /// The latest `set_enabled`.
    pub enabled: Option<bool>,
    pub sync_hook: Option<&'static SyncHook>,
    pub rank: Option<Rank>,
    /// Whether `PHASETIME_SPLIT` turns the CPU split off. `Config` has no such setting, because a
    /// thread starts its checks with its first call.
    pub is_split_off: bool,
}

/// The settings that act once, at the moment when they are made. Each field says whether that has
/// just happened.
pub struct Renewed {
    pub filter: bool,
    pub skip: bool,
    pub clock: bool,
}

macro_rules! in_force {
    ($settings:expr, $field:ident) => {
        $settings.environment.$field.as_ref().or($settings.program.$field.as_ref()).cloned()
    };
}

impl Settings {
    pub fn from_environment() -> Self {
        let environment = Choices {
            filter: variable("PHASETIME", |text| Ok::<_, Infallible>(Filter::parse(text))),
            destinations: variable("PHASETIME_OUT", |text| {
                Ok::<_, Infallible>(destination::parse(text, "PHASETIME_OUT"))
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
            signals: variable("PHASETIME_SIGNALS", parse_switch),
            memory: variable("PHASETIME_MEMORY", parse_memory),
        };
        let is_split_off = variable("PHASETIME_SPLIT", parse_switch) == Some(false);
        Self { environment, rank: rank::from_environment(), is_split_off, ..Self::default() }
    }

    /// Takes in the settings that `config` names. One that the environment overrides does not count
    /// as renewed.
    #[inline]
    pub fn update(&mut self, config: Config) -> Renewed {
        let renewed = Renewed {
            filter: config.filter.is_some() && self.environment.filter.is_none(),
            skip: config.skip.is_some() && self.environment.skip.is_none(),
            clock: config.clock.is_some() && self.environment.clock.is_none(),
        };
        let program = &mut self.program;
        let destinations = |text: String| destination::parse(&text, "Config::out");
        let view = config.view.and_then(|text| checked("Config::view", text.parse()));
        let peak = config.peak.and_then(|text| checked("Config::peak", text.parse()));
        let memory = config.memory.and_then(|text| checked("Config::memory", parse_memory(&text)));
        *program = Choices {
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
            signals: config.signals.or(program.signals),
            memory: memory.or(program.memory),
        };
        renewed
    }

    pub fn filter(&self) -> Option<&Filter> {
        self.environment.filter.as_ref().or(self.program.filter.as_ref())
    }

    pub fn skip(&self) -> u64 {
        in_force!(self, skip).unwrap_or(0)
    }

    pub fn clock(&self) -> Clock {
        in_force!(self, clock).unwrap_or(Clock::Auto)
    }

    /// What to record now, if anything.
    pub fn active_filter(&self) -> Option<Filter> {
        let filter = self.filter();
        let starts_on = filter.map_or(cfg!(feature = "timing"), |filter| !filter.is_off());
        let is_forbidden = self.environment.filter.as_ref().is_some_and(Filter::is_off);
        (!is_forbidden && self.enabled.unwrap_or(starts_on))
            .then(|| filter.cloned().unwrap_or_default())
    }

    #[inline(never)]
    pub fn destinations(&self) -> Destinations {
        in_force!(self, destinations).unwrap_or(Destinations { prints: true, files: Vec::new() })
    }

    pub fn signals(&self) -> Option<bool> {
        in_force!(self, signals)
    }

    pub fn catches_signals(&self) -> bool {
        self.signals().unwrap_or_else(signals::is_catching_unseen)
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

    /// The bound on memory, in bytes.
    pub fn memory(&self) -> usize {
        in_force!(self, memory).unwrap_or(room::DEFAULT_LIMIT)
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

    pub fn traces(&self) -> bool {
        in_force!(self, trace) == Some(true)
            || self.destinations().files.iter().any(|file| file.format == Format::Trace)
    }

    pub fn active_sync_hook(&self) -> Option<&'static SyncHook> {
        self.sync_hook.filter(|_| in_force!(self, sync) == Some(true))
    }
}

#[inline(never)]
fn variable<T, E: Display>(name: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
    checked(name, parse(&text_of(name)?))
}

/// Reads a variable, without any quotes around it, which `cmd.exe` and some `.env` files leave in.
/// An empty one counts as unset.
#[inline(never)]
fn text_of(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    let text = checked(name, value.to_str().ok_or("the value is not UTF-8"))?;
    let text =
        text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\u{feff}'));
    (!text.is_empty()).then(|| text.to_owned())
}

fn checked<T, E: Display>(source: &str, value: Result<T, E>) -> Option<T> {
    value.map_err(|cause| warn(source, &cause)).ok()
}

fn parse_count(text: &str) -> Result<u64, String> {
    let mut digits = lowercase(text).into_bytes();
    digits.retain(|&byte| byte != b'_');
    let number = digits.strip_suffix(b"steps").or(digits.strip_suffix(b"step")).unwrap_or(&digits);
    let count = std::str::from_utf8(number.trim_ascii()).ok().and_then(whole_number);
    count.ok_or_else(|| format!("{text:?} is not a whole number of steps, such as 10"))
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

fn parse_memory(text: &str) -> Result<usize, String> {
    match parse_size(text).map_err(|cause| format!("{cause}"))? {
        ..4_000_000 => Err(format!("{text:?} is too little; the least is 4 MB")),
        bytes => Ok(bytes.try_into().unwrap_or(usize::MAX)),
    }
}
