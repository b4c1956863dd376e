//! Device lanes, their kernels, and what the host did meanwhile.

use super::{
    block::{Block, Lane, Stretch, Tile},
    table::{Label, Rows, Tag},
    values::Unit,
};
use crate::{
    analysis::{Analysis, DevicePhase, DeviceSummary, Kernel, Timing},
    units::{count, counted, duration, percent},
};

/// A phase, or one of its kernels under it.
struct Row<'d> {
    name: &'d str,
    section: usize,
    parent: Option<usize>,
    timing: &'d Timing,
    share: f64,
    is_short: bool,
}

impl<'d> Row<'d> {
    fn kernel(kernel: &'d Kernel, parent: Option<usize>) -> Self {
        let Kernel { name, section, timing, share, is_near_timer_cost } = kernel;
        Self {
            name,
            section: *section,
            parent,
            timing,
            share: *share,
            is_short: *is_near_timer_cost,
        }
    }

    fn phase(DevicePhase { name, section, timing, share, .. }: &'d DevicePhase) -> Self {
        Self { name, section: *section, parent: None, timing, share: *share, is_short: false }
    }
}

pub(super) fn blocks(analysis: &Analysis) -> Vec<Block> {
    let used = || analysis.devices.iter().filter(|device| device.intervals > 0 || device.lost > 0);
    let lanes: Vec<_> = used().map(lane).collect();
    let lanes =
        (!lanes.is_empty()).then_some(Block::Lanes { title: "Busy and idle, by phase", lanes });
    let details = Block::choice(used().map(|device| (&device.name, details(device))));
    let host =
        Rows::new("phase", &analysis.host_phases, |row| Label::new(&row.name).of(row.section))
            .titled("On the host", "")
            .column("time", Unit::Time, |row| Some(row.time))
            .column("wait", Unit::Time, |row| Some(row.wait))
            .column("submit", Unit::Time, |row| Some(row.submit));
    lanes.into_iter().chain(details).chain(host.block()).collect()
}

fn lane(device: &DeviceSummary) -> Lane {
    let stretches = device.phases.iter().flat_map(|phase| {
        let idle = Stretch::new(format!("idle before {}", phase.name), None, phase.timing.idle);
        idle.into_iter().chain(Stretch::new(&phase.name, Some(phase.section), phase.timing.total))
    });
    Lane {
        name: (&device.name).into(),
        figure: format!("{} busy", percent(device.utilization)),
        stretches: stretches.collect(),
    }
}

fn details(device: &DeviceSummary) -> Vec<Block> {
    let cost = match device.timer_cost.is_zero() {
        true => device.method.clone(),
        false => format!("{}, adding at least {} each", device.method, duration(device.timer_cost)),
    };
    let estimate = if device.untimed_steps > 0 { "~" } else { "" };
    let mut tiles = vec![
        Tile::new(
            "Busy",
            duration(device.busy),
            format!("{estimate}{} of wall time", percent(device.share_of_wall)),
        ),
        Tile::new("Idle", duration(device.idle), format!("in a span of {}", duration(device.span))),
        Tile::new("Intervals", count(device.intervals), cost),
    ];
    let timed = || format!("in {}", counted(device.steps, "timed step"));
    tiles
        .extend(device.busy_per_step.map(|busy| Tile::new("Busy a step", duration(busy), timed())));
    tiles.extend((device.lost > 0).then(|| Tile::new("Lost", count(device.lost), "not measured")));

    let mut by_phase = Vec::new();
    for phase in &device.phases {
        let parent = Some(by_phase.len());
        by_phase.push(Row::phase(phase));
        by_phase.extend(phase.kernels.iter().map(|kernel| Row::kernel(kernel, parent)));
    }
    let [families, shapes] = [&device.families, &device.shapes]
        .map(|kernels| kernels.iter().map(|kernel| Row::kernel(kernel, None)).collect());
    let views = [("By phase", by_phase), ("By family", families), ("By shape", shapes)];
    let tables = Block::choice(views.map(|(title, rows)| (title, Vec::from_iter(kernels(&rows)))));
    [Block::Tiles { tiles }].into_iter().chain(tables).collect()
}

fn kernels(rows: &[Row]) -> Option<Block> {
    Rows::new("kernel", rows, |row| {
        Label::new(row.name).of(row.section).under(row.parent).tag(Tag::Short, row.is_short)
    })
    .totals(|row| row.timing)
    .bars("share", |row| Some(row.share))
    .column("idle before", Unit::Time, |row| Some(row.timing.idle))
    .latencies(|row| row.timing)
    .rates(|row| row.timing)
    .block()
}
