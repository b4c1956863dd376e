//! Device timelines, and the host's part in them.

use super::{
    Report,
    cells::{self, rate_columns},
    page::Style,
    rows::heaviest,
    table::{Cell, Column, Table},
};
use crate::{
    Part,
    analysis::{DeviceSummary, Kernel, Timing},
    units::{duration, percent},
};

const DEVICES: usize = 2;
const PHASE_ROWS: usize = 12;
const KERNELS_IN_A_PHASE: usize = 3;
const KERNEL_ROWS: usize = 8;

fn kernel_table(title: &str) -> Table {
    let columns = [
        Column::figure("calls"),
        Column::figure("total"),
        Column::figure("share"),
        Column::figure("mean").spare(2),
        Column::text(""),
        Column::figure("idle"),
    ];
    Table::new(title, columns.into_iter().chain(rate_columns()))
}

impl Report<'_> {
    pub(super) fn devices(&mut self) {
        let used: Vec<_> =
            self.analysis.devices.iter().filter(|device| device.intervals > 0).collect();
        let detailed = heaviest(0..used.len(), self.limit(DEVICES), |&at| used[at].busy);
        for &at in &detailed {
            self.device(used[at]);
        }
        self.left_out(used.len() - detailed.len(), "device", Part::Devices);
        self.host_phases();
    }

    fn device(&mut self, device: &DeviceSummary) {
        let estimate = if device.untimed_steps > 0 { "~" } else { "" };
        let of_wall = percent(device.share_of_wall);
        let facts = [
            format!("busy {} ({estimate}{of_wall} of wall)", duration(device.busy)),
            format!("idle {} ({} of span)", duration(device.idle), percent(device.idle_share)),
            format!("span {}", duration(device.span)),
        ];
        let per_step = device.busy_per_step.map(|busy| format!("busy {} a step", duration(busy)));
        self.page.blank_line();
        self.page.facts(
            &format!("Device {} ({})", device.name, device.method),
            facts.into_iter().chain(per_step),
            Style::Plain,
        );

        let mut table = kernel_table("Phase and kernel");
        let mut left_out = device.phases.iter().map(|phase| 1 + phase.kernels.len()).sum::<usize>();
        for phase in self.choose(&device.phases, PHASE_ROWS) {
            let kernels = self.choose(&phase.kernels, KERNELS_IN_A_PHASE);
            left_out -= 1 + kernels.len();
            // A phase that was timed as a whole is its own only kernel.
            let whole = phase
                .kernels
                .first()
                .filter(|only| phase.kernels.len() == 1 && only.name == phase.name);
            let is_near = whole.is_some_and(|whole| whole.is_near_timer_cost);
            table.row(&*phase.name, self.interval_cells(&phase.timing, phase.share, is_near, true));
            for kernel in kernels.into_iter().filter(|_| whole.is_none()) {
                table.row(Cell::from(&*kernel.name).after("  "), self.kernel_cells(kernel));
            }
        }
        table.print_below(self.page);
        self.left_out(left_out, "row", Part::Devices);

        let is_whole_phase =
            |family: &Kernel| device.phases.iter().any(|phase| phase.name == family.name);
        if !device.families.iter().all(is_whole_phase) {
            self.kernels("Kernel families", &device.families);
        }
        self.kernels("Shapes", &device.shapes);
        let in_phases = device.phases.iter().flat_map(|phase| &phase.kernels);
        if in_phases
            .chain(&device.families)
            .chain(&device.shapes)
            .any(|kernel| kernel.is_near_timer_cost)
        {
            let line = format!(
                "* reads long: the timer itself adds at least {} to each.",
                duration(device.timer_cost)
            );
            self.page.paragraph(&[(&line, Style::Dim)]);
        }
    }

    fn kernels(&mut self, title: &str, all: &[Kernel]) {
        let mut table = kernel_table(title);
        let rows = self.choose(all, KERNEL_ROWS);
        for kernel in &rows {
            table.row(&*kernel.name, self.kernel_cells(kernel));
        }
        table.print(self.page);
        self.left_out(all.len() - rows.len(), "row", Part::Devices);
    }

    fn kernel_cells(&self, kernel: &Kernel) -> Vec<Cell> {
        self.interval_cells(&kernel.timing, kernel.share, kernel.is_near_timer_cost, false)
    }

    fn interval_cells(
        &self,
        timing: &Timing,
        share: f64,
        is_near_cost: bool,
        with_idle: bool,
    ) -> Vec<Cell> {
        let figures = [
            cells::calls(timing),
            self.time(timing.total),
            self.share(share),
            self.mean(timing),
            Cell::from(is_near_cost.then_some("*")).styled(Style::Alert),
            with_idle.then(|| self.time(timing.idle)).into(),
        ];
        figures.into_iter().chain(cells::rates(timing.rates())).collect()
    }

    fn host_phases(&mut self) {
        let all = &self.analysis.host_phases;
        let rows = heaviest(all, self.limit(PHASE_ROWS), |phase| phase.time);
        let mut table = Table::new("Host by phase", ["time", "wait", "submit"].map(Column::figure));
        for phase in rows.iter().filter(|phase| self.has_times(phase.time)) {
            table.row(
                &*phase.name,
                [
                    self.time(phase.time),
                    self.time_if_any(phase.wait),
                    self.time_if_any(phase.submit),
                ],
            );
        }
        table.print(self.page);
        self.left_out(all.len() - rows.len(), "phase", Part::Devices);
    }
}
