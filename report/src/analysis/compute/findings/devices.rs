//! Findings on devices that stand idle.

use super::*;

const IDLE_SHARE: f64 = 0.3;
const FEWEST_INTERVALS: u64 = 100;
const SHORT_INTERVAL: Duration = Duration::from_micros(50);

pub fn launch_bound(analysis: &Analysis, found: &mut Findings) {
    idle(analysis, true, "is launch-bound", " Fuse or batch small kernels.", found);
}

pub fn device_idle(analysis: &Analysis, found: &mut Findings) {
    idle(analysis, false, "waits for work", "", found);
}

#[inline(never)]
fn idle(
    analysis: &Analysis,
    has_short_intervals: bool,
    verdict: &str,
    advice: &str,
    found: &mut Findings,
) {
    for device in &analysis.devices {
        let (idle, mean) = (device.idle_share, per(device.busy, device.intervals));
        let is_idle =
            !device.is_drained && device.intervals >= FEWEST_INTERVALS && idle > IDLE_SHARE;
        let worst = device.phases.iter().max_by_key(|phase| phase.timing.idle);
        if let Some(worst) =
            worst.filter(|_| is_idle && (mean < SHORT_INTERVAL) == has_short_intervals)
        {
            let finding = found.note(Some(worst.section), device.idle);
            finding.measured(Measure::Device).about(Part::Devices, &device.name);
            let (name, portion) = (&device.name, percent(idle));
            append!(finding.message, "{name} {verdict}: it is idle for {portion} of its span.");
            append!(
                finding.evidence,
                "{} average {}, and their gaps {}; {} has the most idle time, {}.{advice}",
                counted(device.intervals, "interval"),
                duration(mean),
                duration(per(device.idle, device.intervals)),
                worst.name,
                duration(worst.timing.idle)
            );
            finding.warn_if(true);
        }
    }
}
