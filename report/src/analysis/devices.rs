//! Device timelines, and what the host did meanwhile.

use std::{cmp::Reverse, time::Duration};

use super::{
    Entry, Facts, Measure, Timing,
    entries::{Groups, add, per, share, sum},
    stats::Sum,
};
use crate::model::{Device, Key, Source, StepRole};

/// A figure is near the timer's cost when that is more than this part of it. The cost is that of an
/// empty interval, and small work reads longer by over twice as much, since it stops overlapping.
const NEAR_TIMER_COST: f64 = 0.1;

/// One queue or stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceSummary {
    /// Its name.
    pub name: String,
    /// How its intervals were measured.
    pub method: String,
    /// Whether that was the fallback without timestamps: a drain at each phase change.
    pub is_drained: bool,
    /// The least that the measuring adds to each interval.
    pub timer_cost: Duration,
    /// Intervals that were measured.
    pub intervals: u64,
    /// Intervals that could not be.
    pub lost: u64,
    /// The union of the intervals.
    pub busy: Duration,
    /// The gaps between them.
    pub idle: Duration,
    /// Busy and idle time together.
    pub span: Duration,
    /// Busy time over the span.
    pub utilization: f64,
    /// Idle time over the span.
    pub idle_share: f64,
    /// The steps that its intervals came from.
    pub steps: u64,
    /// The other steps that launched work, which was left untimed on purpose.
    pub untimed_steps: u64,
    /// The mean busy time of a timed step, if there was one. It leaves out work outside steps.
    pub busy_per_step: Option<Duration>,
    /// Busy time over wall time. Each untimed step counts as a mean timed one, up to the whole.
    pub share_of_wall: f64,
    /// The phases that launched its work, in declaration order.
    pub phases: Vec<DevicePhase>,
    /// Its work by section and the name in the key, longest first.
    pub families: Vec<Kernel>,
    /// Its work whose keys have shapes, by section and key, longest first.
    pub shapes: Vec<Kernel>,
}

/// The work that one phase launched on a device.
///
/// The phase is the section directly under a step. Outside steps it is the top-level section, or
/// the one below that if a single section holds everything.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DevicePhase {
    /// The phase's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// The sum of its intervals as `total`, and the gaps before them as `idle`.
    pub timing: Timing,
    /// Its part of the device's summed intervals.
    pub share: f64,
    /// Its work by section and key, longest first. Integer keys are summed.
    pub kernels: Vec<Kernel>,
}

/// Some intervals of one section on a device. [`Timing::rates`] gives their FLOP/s and bytes/s.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// The section's name, then the key as `[64x64x64]`.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// The statistics.
    pub timing: Timing,
    /// Its part of the device's summed intervals.
    pub share: f64,
    /// Whether the timer's own cost is over a tenth of the mean interval, which then reads long.
    pub is_near_timer_cost: bool,
}

/// The host's time in one phase, as [`DevicePhase`] defines phases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostPhase {
    /// The phase's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// The time that guards measured in it and in no other phase.
    pub time: Duration,
    /// The part of that in the category `wait`.
    pub wait: Duration,
    /// The part of that in the category `submit`.
    pub submit: Duration,
}

/// Each path's phase, as a section.
struct Phases(Vec<usize>);

impl Phases {
    fn new(facts: &Facts) -> Self {
        let paths = &facts.profile.paths;
        let mut under_step = vec![false; paths.len()];
        for entry in facts.measured(Measure::Guard) {
            under_step[entry.record.path] |= entry.record.step == StepRole::Phase;
        }
        let mut roots =
            paths.iter().enumerate().filter(|(_, path)| path.parent.is_none() && !path.overflow);
        let wrapper = roots.next().filter(|_| roots.next().is_none()).map(|(root, _)| root);
        let wrapper = wrapper.filter(|&root| !under_step[root]);
        Self(facts.profile.inherit(|position, path, above| {
            let starts_phase = under_step[position] || path.parent == wrapper;
            above.filter(|_| !starts_phase).unwrap_or(path.section)
        }))
    }

    /// The phase that a kernel, a wait or a submit belongs to.
    fn around(&self, entry: &Entry) -> usize {
        let parent = entry.path.parent.filter(|_| entry.record.step != StepRole::Phase);
        parent.map_or(entry.path.section, |parent| self.0[parent])
    }
}

type Kernels = Groups<(usize, Option<Key>), Sum>;

#[derive(Default)]
struct Draft {
    phases: Groups<usize, (Sum, Kernels)>,
    families: Kernels,
    shapes: Kernels,
    /// The sum of its intervals in steps.
    in_steps: Duration,
}

pub(super) fn summaries(facts: &Facts) -> Vec<DeviceSummary> {
    let devices = &facts.profile.devices;
    if devices.is_empty() {
        return Vec::new();
    }
    let phases = Phases::new(facts);
    let mut drafts: Vec<_> = devices.iter().map(|_| Draft::default()).collect();
    for entry in &facts.entries {
        let Source::Device(device) = entry.record.source else { continue };
        let (draft, section) = (&mut drafts[device], entry.path.section);
        let key = entry.path.key.as_ref().filter(|key| !matches!(key, Key::Int(_)));
        let (phase, kernels) = draft.phases.at(phases.around(entry));
        phase.add(entry, false);
        if entry.in_step() {
            add(&mut draft.in_steps, entry.exclusive());
        }
        kernels.at((section, key.cloned())).add(entry, false);
        draft.families.at((section, key.and_then(Key::family).map(Key::from))).add(entry, false);
        if key.is_some_and(Key::has_shape) {
            draft.shapes.at((section, key.cloned())).add(entry, false);
        }
    }
    devices.iter().zip(drafts).map(|(device, draft)| draft.finish(facts, device)).collect()
}

impl Draft {
    fn finish(self, facts: &Facts, device: &Device) -> DeviceSummary {
        let ns = Duration::from_nanos;
        let (busy, idle, timer_cost) =
            (ns(device.busy_ns), ns(device.idle_ns), ns(device.timer_cost_ns));
        let phases = self.phases.items.into_iter();
        let phases: Vec<_> =
            phases.map(|(section, (sum, kernels))| (section, sum.finish(), kernels)).collect();
        let whole = sum(phases.iter().map(|(_, timing, _)| timing.total));
        let kernel = |((section, key), timing): ((usize, Option<Key>), Timing)| Kernel {
            name: match key {
                Some(key) => format!("{} [{key}]", facts.names[section]),
                None => facts.names[section].clone(),
            },
            section,
            share: share(timing.total, whole),
            is_near_timer_cost: share(timer_cost, per(timing.total, timing.calls).max(ns(1)))
                > NEAR_TIMER_COST,
            timing,
        };
        let ranked = |kernels: Kernels| {
            let mut kernels: Vec<_> = kernels.timings().map(kernel).collect();
            kernels.sort_by_cached_key(|kernel| Reverse(kernel.timing.total));
            kernels
        };
        let phase = |(section, timing, kernels): (usize, Timing, Kernels)| DevicePhase {
            name: facts.names[section].clone(),
            section,
            share: share(timing.total, whole),
            timing,
            kernels: ranked(kernels),
        };
        let mut phases: Vec<_> = phases.into_iter().map(phase).collect();
        phases.sort_by_cached_key(|phase| phase.section);
        let span = sum([busy, idle]);
        let in_steps = busy.mul_f64(share(self.in_steps, whole));
        let busy_per_step = (device.steps > 0).then(|| per(in_steps, device.steps));
        let of_wall = |time| share(time, ns(facts.profile.wall_ns));
        let untimed = of_wall(busy_per_step.unwrap_or_default()) * device.untimed_steps as f64;
        DeviceSummary {
            name: device.name.clone(),
            method: device.method.clone(),
            is_drained: device.method == "drain",
            timer_cost,
            intervals: device.intervals,
            lost: device.lost,
            busy,
            idle,
            span,
            utilization: share(busy, span),
            idle_share: share(idle, span),
            steps: device.steps,
            untimed_steps: device.untimed_steps,
            busy_per_step,
            // Timestamps slow the steps that they time, so the estimate can pass the whole.
            share_of_wall: (of_wall(busy) + untimed).min(of_wall(busy).max(1.0)),
            phases,
            families: ranked(self.families),
            shapes: ranked(self.shapes),
        }
    }
}

pub(super) fn host_phases(facts: &Facts) -> Vec<HostPhase> {
    let is_in = |entry: &Entry, category: &str| {
        facts.categories[entry.record.path].is_some_and(|name| name.eq_ignore_ascii_case(category))
    };
    let serves_device = |entry: &Entry| is_in(entry, "wait") || is_in(entry, "submit");
    if facts.profile.devices.is_empty() && !facts.measured(Measure::Guard).any(serves_device) {
        return Vec::new();
    }
    let phases = Phases::new(facts);
    let mut sums = Groups::<usize, [Duration; 3]>::default();
    for entry in facts.measured(Measure::Guard) {
        let phase =
            if serves_device(entry) { phases.around(entry) } else { phases.0[entry.record.path] };
        let belongs = [true, is_in(entry, "wait"), is_in(entry, "submit")];
        for (sum, _) in sums.at(phase).iter_mut().zip(belongs).filter(|&(_, belongs)| belongs) {
            add(sum, entry.exclusive());
        }
    }
    sums.items.sort_by_key(|&(section, _)| section);
    let row = |(section, [time, wait, submit]): (usize, [Duration; 3])| HostPhase {
        name: facts.names[section].clone(),
        section,
        time,
        wait,
        submit,
    };
    sums.items.into_iter().map(row).collect()
}
