//! Steps: their phases, and the line that `PHASETIME_STEP_LINES` prints.

use std::{
    cmp::Reverse,
    fmt::{self, Formatter},
};

use crate::{
    analysis::{Analysis, StepSummary, arithmetic::plus},
    model::Step,
    order::{positions, sort_by_key},
    render::terminal::sanitize,
    table::{Sheet, Tag, Tone, figure::*},
    units::{Unit, counted, duration, exact, percent},
};

const PHASE_ROWS: usize = 16;

static STEP_RATE: Figure = Figure::new("per_second", "rate", Unit::Rate);
static COVERAGE: Figure = Figure::new("coverage", "wall coverage", Unit::Percent);
static OTHER_PER_STEP: Figure = Figure::new("other_per_step_ns", "", Unit::Time);
static ELAPSED_PER_STEP: Figure = Figure::new("elapsed_per_step_ns", "elapsed/step", Unit::Time);
static IN_SLOWEST: Figure = Figure::new("in_slowest_ns", "slowest step", Unit::Time).spare(2);

pub fn build<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let Some(steps) = &analysis.steps else { return };
    let (is_print, is_page, is_json) = (sheet.is_print(), sheet.is_page(), sheet.is_json());
    let has_times = !sheet.calls_only || !steps.timing.total.is_zero();
    if is_page && !has_times {
        return;
    }
    sheet
        .group(&counted(steps.timing.calls, "step"), "steps")
        .columns(&[&MEAN, &P50, &P95, &P99, &STEP_RATE])
        .columns_if(!is_print, &[&COVERAGE])
        .columns_if(is_json, &[&MIN, &MAX, &OTHER_PER_STEP])
        .row(&"")
        .timed(&steps.timing)
        .real(&STEP_RATE, steps.per_second)
        .real(&COVERAGE, Some(steps.coverage))
        .time(&OTHER_PER_STEP, Some(steps.other_per_step));
    if has_times || is_json {
        phases(steps, sheet);
    }
    if is_print && has_times {
        sheet.heading(format_args!(""), Tone::Aside);
        if !steps.phases.is_empty() {
            sheet.fact(format_args!("wall coverage {}", percent(steps.coverage)));
        }
        sheet.fact(format_args!("steps take {} of the run", percent(steps.share_of_wall)));
        if let Some(step) = steps.slowest {
            sheet.fact(format_args!(
                "slowest is step {}, {}",
                exact(step.number),
                duration(step.duration())
            ));
        }
    }
    sheet.end_group();
}

fn phases<'a>(steps: &'a StepSummary, sheet: &mut Sheet<'a>) {
    let is_page = sheet.is_page();
    let table = sheet.table(&"Phases", "phases", "phase", PHASE_ROWS);
    table.columns(&[&PER_STEP, &ELAPSED_PER_STEP, &SHARE, TOTAL, &IN_SLOWEST]);
    table.columns_if(is_page, &[CALLS]).columns_if(is_page, &LATENCIES);
    for phase in &steps.phases {
        table
            .calls_of(&phase.name, phase.section, phase.measure, &phase.timing)
            .time(&PER_STEP, Some(phase.per_step))
            .time(
                &ELAPSED_PER_STEP,
                (!phase.timing.waiting.is_zero()).then_some(phase.elapsed_per_step),
            )
            .real(&SHARE, Some(phase.share))
            .time(&IN_SLOWEST, phase.in_slowest);
    }
    if !steps.phases.is_empty() {
        table
            .row(&"(other)")
            .tag(Tag::Other, true)
            .time(&PER_STEP, Some(steps.other_per_step))
            .real(&SHARE, Some(steps.other.share))
            .time(TOTAL, Some(steps.other.time))
            .time(&IN_SLOWEST, steps.slowest_steps.first().map(|row| row.other.time));
    }
}

/// `step 7: 12.0 ms | forward 4.00 ms, backward 7.50 ms, other 500 us | tokens 4,096`
pub(crate) fn write_line(step: &Step, f: &mut Formatter) -> fmt::Result {
    let mark = if step.is_warmup { " (warm-up)" } else { "" };
    write!(f, "step {}", step.number)?;
    if let Some(label) = &step.label {
        write!(f, " [{}]", sanitize(label))?;
    }
    write!(f, "{mark}: {}", duration(step.duration()))?;
    let phases = step.breakdown();
    let mut shown = positions(phases.len());
    sort_by_key(&mut shown, |&at| Reverse(plus(phases[at].2, phases[at].3)));
    shown.truncate(PHASE_ROWS);
    let mut separator = " | ";
    for (at, (name, measure, time, waiting)) in phases.iter().enumerate() {
        if shown.contains(&at) && !time.max(waiting).is_zero() {
            write!(f, "{separator}{}{} {}", sanitize(name), measure.mark(), duration(*time))?;
            if !waiting.is_zero() {
                write!(f, " (+{} waiting)", duration(*waiting))?;
            }
            separator = ", ";
        }
    }
    if phases.len() > PHASE_ROWS {
        write!(f, "{separator}{} more", phases.len() - PHASE_ROWS)?;
    }
    if separator == ", " && !step.unexplained().is_zero() {
        write!(f, ", other {}", duration(step.unexplained()))?;
    }
    for (at, (name, value)) in step.named_counts().iter().enumerate() {
        write!(f, "{}{} {}", if at == 0 { " | " } else { ", " }, sanitize(name), exact(*value))?;
    }
    Ok(())
}
