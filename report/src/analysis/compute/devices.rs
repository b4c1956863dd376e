//! Sums by device, phase and kernel.

use super::*;
use crate::model::Device;

/// A figure is near the timer's cost when that is more than this part of it. The cost is that of an
/// empty interval, and small work reads longer by over twice as much, since it stops overlapping.
const NEAR_TIMER_COST: f64 = 0.1;

/// A device that is busy for more than this part of its span leaves the host little to gain.
const SATURATED: f64 = 0.9;

impl Facts<'_> {
    /// Whether some device is busy nearly throughout the steps or the run. Only CUPTI and
    /// timestamps can tell, since other methods count a wait for the host inside an interval as
    /// busy.
    #[inline(never)]
    pub(super) fn has_saturated_device(&self) -> bool {
        let steps = &self.profile.steps;
        let elapsed_ns = if steps.count > 0 { steps.span_ns } else { self.profile.wall_ns };
        self.profile.devices.iter().any(|device| {
            let (busy, idle) = (device.busy_ns as f64, device.idle_ns as f64);
            (device.sees_all_work() || device.method.ends_with("timestamps"))
                && busy > SATURATED * (busy + idle)
                && device.busy_ns > elapsed_ns / 2
        })
    }
}

/// Each path's phase, as a section.
struct Phases(Vec<usize>);

impl Phases {
    #[inline(never)]
    fn new(facts: &Facts) -> Self {
        let paths = &facts.profile.paths;
        let mut under_step = filled(false, paths.len());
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

/// What tells kernels of one section apart: nothing, the name in their keys, or whole keys.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variant<'a> {
    Any,
    Family(&'a str),
    /// A position in `Facts::keys`.
    Key(usize),
}

impl Variant<'_> {
    /// Integer keys, such as layers, do not tell kernels apart.
    fn whole_key(facts: &Facts, entry: &Entry) -> Self {
        let number = facts.key_numbers[entry.record.path];
        number.filter(|_| !matches!(entry.path.key, Some(Key::Int(_)))).map_or(Self::Any, Self::Key)
    }
}

pub fn summaries(facts: &Facts) -> Vec<DeviceSummary> {
    let (devices, mut summaries) = (&facts.profile.devices, Vec::new());
    if devices.is_empty() {
        return summaries;
    }
    let phases = Phases::new(facts);
    let mut members = facts.grouped(&|entry| match entry.record.source {
        Source::Device(device) => Some(device),
        _ => None,
    });
    let runs = runs(&mut members);
    let mut runs = runs.iter().copied().peekable();
    for (position, device) in devices.iter().enumerate() {
        let members = runs.next_if(|run| run[0].0 == position).unwrap_or_default();
        let mut whole = Duration::ZERO;
        facts.among(members).for_each(|entry| add(&mut whole, entry.exclusive()));
        summaries.push(OneDevice { facts, device, whole }.summary(members, &phases));
    }
    summaries
}

/// What the rows of one device are made from.
#[derive(Clone, Copy)]
struct OneDevice<'f, 'a> {
    facts: &'f Facts<'a>,
    device: &'f Device,
    /// The sum of all its intervals.
    whole: Duration,
}

impl<'a> OneDevice<'_, 'a> {
    /// A kernel for each section and variant among `members`, longest first. An entry without a
    /// variant is left out.
    #[inline(never)]
    fn kernels(
        &self,
        members: &[Numbered],
        variant: fn(&Facts, &Entry<'a>) -> Option<Variant<'a>>,
    ) -> Vec<Kernel> {
        let Self { facts, device, whole } = *self;
        let (mut identities, mut by_kernel) = (OrderedMap::<_, ()>::default(), Vec::new());
        for &(_, at) in members {
            let entry = &facts.entries[at];
            if let Some(variant) = variant(facts, entry) {
                by_kernel.push((identities.position((entry.path.section, variant)), at));
            }
        }
        let mut kernels = Vec::with_capacity(identities.items().len());
        for (members, &((section, variant), ())) in
            runs(&mut by_kernel).iter().zip(identities.items())
        {
            let timing = facts.timing(members, &|_| Some(false));
            let (name, mean_ns) = (&facts.names[section], real_ns(per(timing.total, timing.calls)));
            kernels.push(Kernel {
                name: match variant {
                    Variant::Any => name.clone(),
                    Variant::Family(family) => format!("{name} [{family}]"),
                    Variant::Key(key) => format!("{name} [{}]", facts.keys[key].0),
                },
                section,
                share: share(timing.total, whole),
                is_near_timer_cost: device.timer_cost_ns as f64 / mean_ns.max(1.0)
                    > NEAR_TIMER_COST,
                timing,
            });
        }
        sort_by_key(&mut kernels, |kernel| Reverse(kernel.timing.total));
        kernels
    }

    fn summary(&self, members: &[Numbered], phases: &Phases) -> DeviceSummary {
        let (Self { facts, device, whole }, ns) = (*self, from_ns);
        let (mut by_phase, mut stepped) = (Vec::new(), Duration::ZERO);
        for &(_, at) in members {
            let entry = &facts.entries[at];
            by_phase.push((phases.around(entry), at));
            if entry.in_step() {
                add(&mut stepped, entry.exclusive());
            }
        }
        let mut phases = Vec::new();
        for &members in &runs(&mut by_phase) {
            let (section, mut timing) = (members[0].0, facts.timing(members, &|_| Some(false)));
            // Only copies say how many bytes they move, which gives no rate for a whole phase.
            if device.sees_all_work() {
                timing.work.bytes = 0;
            }
            let kernels = self.kernels(members, |facts, of| Some(Variant::whole_key(facts, of)));
            let (name, share) = (facts.names[section].clone(), share(timing.total, whole));
            phases.push(DevicePhase { name, section, timing, share, kernels });
        }
        let (busy, idle) = (ns(device.busy_ns), ns(device.idle_ns));
        let span = plus(busy, idle);
        let in_steps = rounded(real_ns(busy) * share(stepped, whole));
        let steps = device.timed_steps(facts.profile.steps.count);
        let busy_per_step = (device.steps > 0).then(|| per(in_steps, steps));
        let of_wall = share(busy, facts.wall);
        let untimed =
            share(busy_per_step.unwrap_or_default(), facts.wall) * device.untimed_steps as f64;
        DeviceSummary {
            name: device.name.clone(),
            method: device.method.clone(),
            is_drained: device.method.starts_with("drain"),
            timer_cost: ns(device.timer_cost_ns),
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
            share_of_wall: (of_wall + untimed).min(of_wall.max(1.0)),
            phases,
            families: self.kernels(members, |_, entry| {
                Some(
                    entry
                        .path
                        .key
                        .as_ref()
                        .and_then(Key::family)
                        .map_or(Variant::Any, Variant::Family),
                )
            }),
            shapes: self.kernels(members, |facts, entry| {
                let has_shape = entry.path.key.as_ref().is_some_and(Key::has_shape);
                has_shape.then(|| Variant::whole_key(facts, entry))
            }),
        }
    }
}

pub fn host_phases(facts: &Facts) -> Vec<HostPhase> {
    let is_in = |entry: &Entry, category| facts.is_in_category(entry.path_position, category);
    let serves_device = |entry: &Entry| is_in(entry, "wait") || is_in(entry, "submit");
    if facts.profile.devices.is_empty() && !facts.measured(Measure::Guard).any(serves_device) {
        return Vec::new();
    }
    let (phases, mut times) = (Phases::new(facts), filled(None, facts.names.len()));
    for entry in facts.measured(Measure::Guard) {
        let phase =
            if serves_device(entry) { phases.around(entry) } else { phases.0[entry.record.path] };
        let [time, wait, submit] = times[phase].get_or_insert([Duration::ZERO; 3]);
        add(time, entry.exclusive());
        if serves_device(entry) {
            add(if is_in(entry, "wait") { wait } else { submit }, entry.exclusive());
        }
    }
    let mut rows = Vec::new();
    for (section, times) in times.iter().enumerate() {
        if let &Some([time, wait, submit]) = times {
            rows.push(HostPhase {
                name: facts.names[section].clone(),
                section,
                time,
                wait,
                submit,
            });
        }
    }
    rows
}
