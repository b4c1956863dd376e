//! Device timelines, their kernels, and the host's part in them.

use std::cmp::Reverse;

use super::overview::left_out;
use crate::{
    Part,
    analysis::{Analysis, DeviceSummary, Kernel, arithmetic::real_ns},
    model::Quantity,
    order::{positions, sort_by_key, sort_numbers},
    table::{Sheet, Table, Tag, figure::*},
    units::{Unit, duration},
};

const DEVICES: usize = 2;
const PHASE_AND_KERNEL_ROWS: usize = 24;
const KERNEL_ROWS: usize = 8;
const HOST_ROWS: usize = 12;

static BUSY: Figure = Figure::new("busy_ns", "busy", Unit::Time);
static OF_WALL: Figure =
    Figure::new("share_of_wall", "of wall", Unit::Percent).estimated(Estimated::IfSampled);
static IDLE: &Figure = Figure::sum(Quantity::Idle);
static SPAN: Figure = Figure::new("span_ns", "span", Unit::Time);
static IN_USE: Figure = Figure::new("utilization", "of span in use", Unit::Percent);
static BUSY_PER_STEP: Figure = Figure::new("busy_per_step_ns", "per step", Unit::Time);
static INTERVALS: Figure = Figure::new("intervals", "intervals", Unit::Count);
static LOST: Figure = Figure::new("lost", "lost", Unit::Count).unless_zero();
static OF_DEVICE: Figure = Figure::new("share", "of device", Unit::Percent);
static HOST_TIME: Figure = Figure::new("time_ns", "time", Unit::Time);
static WAIT: Figure = Figure::new("wait_ns", "wait", Unit::Time).unless_zero();
static SUBMIT: Figure = Figure::new("submit_ns", "submit", Unit::Time).unless_zero();

pub(super) fn build<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    sheet.table(&"", "devices", "", 0);
    in_topic!(analysis.profile, devices.part(analysis, sheet));

    let has_times = !sheet.calls_only || sheet.is_json();
    let table = sheet.table(&"Host by phase", "host_phases", "phase", HOST_ROWS);
    table.columns(&[&HOST_TIME, &WAIT, &SUBMIT]);
    for phase in analysis.host_phases.iter().filter(|_| has_times) {
        table.row(&phase.name).of(Some(phase.section)).weigh(real_ns(phase.time));
        table
            .time(&HOST_TIME, Some(phase.time))
            .time(&WAIT, Some(phase.wait))
            .time(&SUBMIT, Some(phase.submit));
    }
}

pub fn timelines<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let (devices, is_json) = (&analysis.devices, sheet.is_json());
    let mut shown = positions(devices.len());
    shown.retain(|&at| is_json || devices[at].intervals > 0 || devices[at].lost > 0);
    let count = shown.len();
    sort_by_key(&mut shown, |&at| Reverse(devices[at].busy));
    shown.truncate(sheet.view().map_or(count, |view| view.rows.unwrap_or(DEVICES)));
    sort_numbers(&mut shown);
    shown.iter().for_each(|&at| one_device(&devices[at], sheet));
    left_out(count - shown.len(), "device", Part::Devices, sheet);
}

#[inline(never)]
fn one_device<'a>(device: &'a DeviceSummary, sheet: &mut Sheet<'a>) {
    let (is_print, is_json) = (sheet.is_print(), sheet.is_json());
    sheet
        .group(&format_args!("Device {} ({})", device.name, device.method), "devices")
        .columns(&[&BUSY, &OF_WALL, &BUSY_PER_STEP, IDLE, &SPAN, &IN_USE])
        .columns_if(!is_print, &[&INTERVALS, &LOST])
        .row(&device.name)
        .tag(Tag::Sampled, device.untimed_steps > 0)
        .time(&BUSY, Some(device.busy))
        .real(&OF_WALL, Some(device.share_of_wall))
        .time(&BUSY_PER_STEP, device.busy_per_step)
        .time(IDLE, Some(device.idle))
        .time(&SPAN, Some(device.span))
        .real(&IN_USE, Some(device.utilization))
        .count(&INTERVALS, device.intervals)
        .count(&LOST, device.lost);

    let table = kernel_table("Phase and kernel", "phases", PHASE_AND_KERNEL_ROWS, sheet);
    let mut reads_long = false;
    for phase in &device.phases {
        let parent = Some(table.rows.len());
        table
            .row(&phase.name)
            .of(Some(phase.section))
            .timed(&phase.timing)
            .real(&OF_DEVICE, Some(phase.share));
        match &phase.kernels[..] {
            // A phase that was timed as a whole is its own only kernel.
            [only] if only.name == phase.name && !is_json => {
                _ = table.tag(Tag::Short, only.is_near_timer_cost)
            }
            kernels => add_kernels(table, kernels, parent),
        }
        reads_long |= phase.kernels.iter().any(|kernel| kernel.is_near_timer_cost);
    }
    let is_whole_phase =
        |family: &Kernel| device.phases.iter().any(|phase| phase.name == family.name);
    if is_json || !device.families.iter().all(is_whole_phase) {
        add_kernels(
            kernel_table("Kernel families", "families", KERNEL_ROWS, sheet),
            &device.families,
            None,
        );
    }
    add_kernels(kernel_table("Shapes", "shapes", KERNEL_ROWS, sheet), &device.shapes, None);
    if reads_long || device.shapes.iter().any(|kernel| kernel.is_near_timer_cost) {
        let mark = if is_print { "*" } else { "What is marked short" };
        sheet.aside(format_args!(
            "{mark} reads long: the timer itself adds at least {} to each.",
            duration(device.timer_cost)
        ));
    }
    sheet.end_group();
}

#[inline(never)]
fn kernel_table<'s, 'a>(
    title: &str,
    key: &'static str,
    rows: usize,
    sheet: &'s mut Sheet<'a>,
) -> &'s mut Table<'a> {
    let latencies = if sheet.is_page() { &LATENCIES[..] } else { &LATENCIES[..1] };
    let table = sheet.table(&title, key, "kernel", rows);
    table.columns(&[CALLS, TOTAL, &OF_DEVICE]).columns(latencies).columns(&[IDLE]).columns(&RATES)
}

#[inline(never)]
fn add_kernels<'a>(table: &mut Table<'a>, kernels: &'a [Kernel], parent: Option<usize>) {
    for kernel in kernels {
        table.row(&kernel.name).of(Some(kernel.section)).timed(&kernel.timing).under(parent);
        table.tag(Tag::Short, kernel.is_near_timer_cost).real(&OF_DEVICE, Some(kernel.share));
    }
}
