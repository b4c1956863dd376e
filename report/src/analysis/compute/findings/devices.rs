//! Findings on devices that set the pace, or stand idle.

use super::cause::HALF;
use super::*;

const IDLE_SHARE: f64 = 0.3;
const FEWEST_INTERVALS: u64 = 100;
const SHORT_INTERVAL: Duration = Duration::from_micros(50);
/// No launch takes this long, so in a longer gap the host was doing something else.
const LONG_GAP: Duration = Duration::from_micros(200);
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
    append!(
        finding.message,
        "{name} sets the pace, and {} launches {portion} of its work.",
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
    idle(analysis, true, "is launch-bound", " Fuse or batch small kernels.", found);
}

pub fn device_idle(analysis: &Analysis, found: &mut Findings) {
    idle(analysis, false, "waits for work", "", found);
}

impl DeviceSummary {
    /// Whether its intervals are short, and so are the gaps that hold most of its idle time.
    fn is_starved_by_launches(&self) -> bool {
        let mut in_long_gaps = Duration::ZERO;
        for Kernel { timing, .. } in self.phases.iter().flat_map(|phase| &phase.kernels) {
            if per(timing.idle, timing.calls) > LONG_GAP {
                add(&mut in_long_gaps, timing.idle);
            }
        }
        per(self.busy, self.intervals) < SHORT_INTERVAL && share(in_long_gaps, self.idle) < HALF
    }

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

#[inline(never)]
fn idle(
    analysis: &Analysis,
    is_about_launches: bool,
    verdict: &str,
    advice: &str,
    found: &mut Findings,
) {
    for device in &analysis.devices {
        let unfilled = share(device.unfilled(&analysis.devices), device.span);
        let is_idle =
            !device.is_drained && device.intervals >= FEWEST_INTERVALS && unfilled > IDLE_SHARE;
        let worst = device.phases.iter().max_by_key(|phase| phase.timing.idle);
        if let Some(worst) =
            worst.filter(|_| is_idle && device.is_starved_by_launches() == is_about_launches)
        {
            // A finding on launches explains the host's time in `submit` sections, so theirs no
            // longer leads.
            let sections = &analysis.profile.sections;
            let submits = |at: usize| sections[at].category.as_deref() == Some("submit");
            for cause in found.all.iter_mut().filter(|found| found.section.is_some_and(submits)) {
                cause.leads &= !is_about_launches;
            }
            let finding = found.note(Some(worst.section), device.idle);
            finding.measured(Measure::Device).about(Part::Devices, &device.name);
            let (name, portion) = (&device.name, percent(device.idle_share));
            append!(finding.message, "{name} {verdict}: it is idle for {portion} of its span.");
            append!(
                finding.evidence,
                "{} have a mean of {}, and their gaps {}; {} has the most idle time, {}.{advice}",
                counted(device.intervals, "interval"),
                duration(per(device.busy, device.intervals)),
                duration(per(device.idle, device.intervals)),
                worst.name,
                duration(worst.timing.idle)
            );
            finding.warn_if(true);
        }
    }
}
