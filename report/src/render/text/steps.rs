//! Steps: their table, and the line for one.

use super::{
    Report,
    cells::marked,
    page::Style,
    rows::heaviest,
    table::{Cell, Column, Table},
};
use crate::{
    Part,
    analysis::StepSummary,
    model::Step,
    render::terminal::sanitize,
    units::{self, duration, percent},
};

const PHASE_ROWS: usize = 16;

impl Report<'_> {
    pub(super) fn steps(&mut self) {
        let Some(steps) = &self.analysis.steps else { return };
        let timing = &steps.timing;
        let heading = units::counted(timing.calls, "step");
        self.page.blank_line();
        if !self.has_times(timing.total) {
            return self.page.facts(&heading, [], Style::Plain);
        }
        let percentiles = [50, 95, 99]
            .map(|rank| format!("p{rank} {}", duration(timing.percentile(rank.into()))));
        let facts = [format!("mean {}", duration(timing.mean))].into_iter().chain(percentiles);
        let rate = steps.per_second.map(|rate| format!("{}/s", units::amount(rate)));
        self.page.facts(&heading, facts.chain(rate), Style::Plain);

        let rows = self.choose(&steps.phases, PHASE_ROWS);
        let columns = [
            Column::figure("per step"),
            Column::figure("elapsed"),
            Column::figure("share"),
            Column::bar(),
            Column::figure("total").spare(1),
            Column::figure("slowest step").spare(2),
        ];
        let mut table = Table::new("Phases", columns);
        for phase in &rows {
            let is_estimate = phase.timing.is_estimate();
            let cells = [
                self.estimate(phase.per_step, is_estimate),
                (!phase.timing.waiting.is_zero()).then(|| self.time(phase.elapsed_per_step)).into(),
                self.share(phase.share),
                self.bar(phase.share),
                self.estimate(phase.timing.total, is_estimate),
                phase.in_slowest.map(|time| self.time(time)).into(),
            ];
            table.row(marked(&phase.name, phase.measure), cells);
        }
        if !rows.is_empty() {
            table.aside("(other)", self.other_cells(steps));
        }
        table.print_below(self.page);
        self.left_out(steps.phases.len() - rows.len(), "phase", Part::Steps);

        let facts = [
            (!rows.is_empty()).then(|| format!("wall coverage {}", percent(steps.coverage))),
            Some(format!("steps take {} of the run", percent(steps.share_of_wall))),
            steps.slowest.map(|step| {
                format!(
                    "slowest is step {}, {}",
                    units::exact(step.number),
                    duration(step.duration())
                )
            }),
        ];
        self.page.facts("", facts.into_iter().flatten(), Style::Dim);
    }

    fn other_cells(&self, steps: &StepSummary) -> [Cell; 6] {
        [
            self.time(steps.other_per_step),
            Cell::default(),
            self.share(steps.other.share),
            self.bar(steps.other.share),
            self.time(steps.other.time),
            steps.slowest.map(|step| self.time(step.other())).into(),
        ]
    }
}

/// `step 7: 12.0 ms | forward 4.00 ms, backward 7.50 ms, other 500 us | tokens 4,096`
pub(crate) fn step_line(step: &Step) -> String {
    let breakdown = step.breakdown();
    let phases =
        heaviest(&breakdown, PHASE_ROWS, |(_, _, time, waiting)| time.saturating_add(*waiting));
    let left_out = breakdown.len() - phases.len();
    let phases = phases.into_iter().filter(|(_, _, time, waiting)| !time.max(waiting).is_zero());
    let mut phases: Vec<_> = phases
        .map(|(name, measure, time, waiting)| {
            let busy = format!("{} {}", marked(name, *measure), duration(*time));
            if waiting.is_zero() {
                busy
            } else {
                format!("{busy} (+{} waiting)", duration(*waiting))
            }
        })
        .collect();
    if left_out > 0 {
        phases.push(format!("{left_out} more"));
    }
    if !phases.is_empty() && !step.other().is_zero() {
        phases.push(format!("other {}", duration(step.other())));
    }
    let counts = step.named_counts().into_iter();
    let counts: Vec<_> =
        counts.map(|(name, value)| format!("{name} {}", units::exact(value))).collect();

    let mark = if step.is_warmup { " (warm-up)" } else { "" };
    let mut line = format!("step {}{mark}: {}", step.number, duration(step.duration()));
    for list in [phases, counts].iter().filter(|list| !list.is_empty()) {
        line.extend([" | ", &list.join(", ")]);
    }
    sanitize(&line)
}
