//! Findings on devices that set the pace, or stand idle.

use super::cause::HALF;
use super::*;
use crate::model::Device;

const IDLE_SHARE: f64 = 0.3;
const FEWEST_INTERVALS: u64 = 100;
const SHORT_INTERVAL: Duration = Duration::from_micros(50);
/// A host that waits more often than once in this many intervals never lets a queue of work build up.
const INTERVALS_PER_WAIT: u64 = 4;
const MOST_KERNELS: usize = 3;

/// Names the device as the cause, unless a single kernel takes over half of the time.
pub fn device_bound(analysis: &Analysis, found: &mut Findings) {
    let Some(causes) = analysis.material_causes() else { return };
    let on_devices = causes.rows.iter().filter(|cause| cause.measure == Measure::Device);
    let waited: f64 = on_devices.clone().map(|cause| cause.share).sum();
    let is_bound = waited > HALF || analysis.facts.has_saturated_device();
    let is_one_kernel = on_devices.clone().any(|cause| cause.share > HALF);
    let busiest = analysis.devices.iter().max_by_key(|device| device.busy);
    let Some(device) = busiest.filter(|_| is_bound && !is_one_kernel) else { return };
    let Some(phase) = device.phases.iter().max_by_key(|phase| phase.timing.total) else { return };

    let finding = found.note(Some(phase.section), device.busy);
    finding.measured(Measure::Device).about(Part::Devices, &device.name).leads = true;
    let (name, portion) = (&device.name, percent(phase.share));
    // Work that is launched in no section stands as a phase of its own.
    let is_own_phase = phase.kernels.iter().all(|kernel| kernel.section == phase.section);
    let verb = if is_own_phase { "is" } else { "launches" };
    append!(
        finding.message,
        "{name} sets the pace, and {} {verb} {portion} of its work.",
        phase.name
    );
    append!(
        finding.evidence,
        "It is busy for {} of its span, and the host waits for it for {} of {}. Its costliest work is",
        percent(device.utilization),
        percent(waited),
        causes.subject
    );
    for (position, kernel) in device.families.iter().take(MOST_KERNELS).enumerate() {
        let separator = if position == 0 { "" } else { "," };
        append!(finding.evidence, "{separator} {} ({})", kernel.name, percent(kernel.share));
    }
    finding.evidence.push('.');
}

pub fn launch_bound(analysis: &Analysis, found: &mut Findings) {
    for starved in starved_devices(analysis).iter().filter(|it| it.is_by_launches) {
        // Slow launching explains the host's time in the driver, and matters more than what the device
        // does while it is briefly busy. So this finding goes ahead of a warning about either.
        let mut leads = false;
        for other in &mut found.all {
            let category =
                other.section.and_then(|at| analysis.profile.sections[at].category.as_deref());
            let is_in_driver = matches!(category, Some("submit" | "wait"))
                && share(starved.device.span, other.time) > HALF;
            let is_on_device =
                other.kind == FindingKind::Bottleneck && other.target.measure == Measure::Device;
            other.leads &= !is_in_driver;
            leads |= (is_in_driver || is_on_device) && other.severity == Severity::Warning;
        }
        let finding = starved.warn("is launch-bound", found);
        finding.leads = leads;
        if starved.waits > starved.device.intervals / INTERVALS_PER_WAIT {
            let times = counted(starved.waits, "time");
            append!(
                finding.evidence,
                " The host waits for it {times}: synchronise and copy less often."
            );
        } else {
            append!(finding.evidence, " Fuse or batch small kernels.");
        }
    }
}

pub fn device_idle(analysis: &Analysis, found: &mut Findings) {
    for starved in starved_devices(analysis).iter().filter(|it| !it.is_by_launches) {
        starved.warn("waits for work", found);
    }
}

impl DeviceSummary {
    /// The number of the GPU that a CUDA stream is on.
    fn gpu(&self) -> Option<&[u8]> {
        self.name.as_bytes().strip_prefix(b"cuda:")?.split(|&byte| byte == b' ').next()
    }

    /// Its idle time, less the time that other streams of its GPU were busy. Only the busiest
    /// stream can have any, since a stream for copies is meant to be idle while another computes.
    fn unfilled(&self, all: &[Self]) -> Duration {
        let is_sibling = |other: &&Self| self.gpu().is_some() && self.gpu() == other.gpu();
        let mut unfilled = self.idle;
        for other in all.iter().filter(is_sibling).filter(|other| other.name != self.name) {
            unfilled =
                if other.busy > self.busy { Duration::ZERO } else { less(unfilled, other.busy) };
        }
        unfilled
    }
}

/// A device that is idle for much of its span.
struct Starved<'a> {
    device: &'a DeviceSummary,
    /// The phase with the most idle time.
    worst: &'a DevicePhase,
    /// Whether its intervals are short, and so are the gaps that hold most of its idle time.
    is_by_launches: bool,
    /// How many times the threads that feed it waited.
    waits: u64,
}

#[inline(never)]
fn starved_devices<'a>(analysis: &'a Analysis) -> Vec<Starved<'a>> {
    let (facts, mut starved) = (&analysis.facts, Vec::new());
    for (position, device) in analysis.devices.iter().enumerate() {
        let unfilled = device.unfilled(&analysis.devices);
        let is_much = |idle| share(idle, device.span) > IDLE_SHARE;
        if device.is_drained || device.intervals < FEWEST_INTERVALS || !is_much(unfilled) {
            continue;
        }
        let mut feeds_it = filled(false, facts.profile.threads.len());
        for Entry { record, .. } in &facts.entries {
            feeds_it[record.thread] |= record.source == Source::Device(position);
        }
        let (mut pauses, mut waits) = (TimesByPosition::default(), 0_u64);
        let mut long_gaps = from_ns(facts.profile.devices[position].long_gaps_ns);
        for entry in facts.measured(Measure::Guard).filter(|of| feeds_it[of.record.thread]) {
            let (record, time) = (entry.record, entry.exclusive());
            if facts.is_idle(record.path) {
                pauses.add(record.thread, time);
            } else if facts.is_in_category(record.path, "wait") {
                waits = waits.saturating_add(record.figures.calls);
            } else if facts.is_in_category(record.path, "submit")
                && per(time, record.figures.calls) > from_ns(Device::LONG_GAP_NS)
            {
                // Launching a whole graph can leave a long gap, but that gap is still the launch's fault.
                long_gaps = less(long_gaps, time);
            }
        }
        // A device is meant to rest while the program pauses on purpose, as between frames.
        let paused = pauses.longest().map_or(Duration::ZERO, |(_, time)| time);
        let is_by_launches = per(device.busy, device.intervals) < SHORT_INTERVAL
            && share(long_gaps, device.idle) < HALF;
        let worst = device.phases.iter().max_by_key(|phase| phase.timing.idle);
        if let Some(worst) = worst.filter(|_| is_much(less(unfilled, paused.min(long_gaps)))) {
            starved.push(Starved { device, worst, is_by_launches, waits });
        }
    }
    starved
}

impl Starved<'_> {
    #[inline(never)]
    fn warn<'f>(&self, verdict: &str, found: &'f mut Findings) -> &'f mut Finding {
        let Self { device, worst, .. } = *self;
        let finding = found.note(Some(worst.section), device.idle);
        finding.measured(Measure::Device).about(Part::Devices, &device.name);
        let (name, portion) = (&device.name, percent(device.idle_share));
        append!(finding.message, "{name} {verdict}: it is idle for {portion} of its span.");
        append!(
            finding.evidence,
            "{} have a mean of {}, and their gaps {}; {} has the most idle time, {}.",
            counted(device.intervals, "interval"),
            duration(per(device.busy, device.intervals)),
            duration(per(device.idle, device.intervals)),
            worst.name,
            duration(worst.timing.idle)
        );
        finding.warn_if(true)
    }
}
