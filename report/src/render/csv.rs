//! CSV as in RFC 4180: one table, whose `kind` column tells steps, sections, paths and counters apart.

use super::{Stack, terminal::sanitize_lines};
use crate::{
    Timing,
    analysis::{Analysis, Measure, SectionRow, SlowStep, StepPath},
    model::{Quantity, SectionInfo},
    table::figure::*,
    units::{Unit, append_whole, text},
};

const NAMES: &str = "kind,set,label,key,path,category,measure";

static VALUE: Figure = Figure::new("value", "value", Unit::Exact);

/// These columns keep their positions, since scripts may rely on them. Every other quantity follows
/// them.
static LEADING: [&Figure; 21] = {
    use Quantity::*;
    [
        CALLS,
        TOTAL,
        SELF_TIME,
        &MEAN,
        &MIN,
        &MAX,
        &P50,
        &P95,
        &P99,
        WAITING,
        Figure::sum(Open),
        Figure::sum(Cancelled),
        Figure::sum(EstimatedCalls),
        Figure::sum(Flops),
        Figure::sum(Bytes),
        Figure::sum(Items),
        Figure::sum(Allocations),
        Figure::sum(AllocatedBytes),
        &VALUE,
        &SHARE,
        &CPU,
    ]
};

pub struct Csv {
    text: String,
    figures: Vec<&'static Figure>,
}

impl Csv {
    #[inline(never)]
    fn timed(
        &mut self,
        [kind, key, path]: [&str; 3],
        of: &SectionInfo,
        measure: Measure,
        timing: &Timing,
        share: Option<f64>,
    ) {
        let category = of.category.as_deref().unwrap_or_default();
        let names = [kind, &of.set, &of.label, key, path, category, measure.name()];
        self.row(names, Some(timing), &[(&SHARE, Value::real(share))]);
    }

    /// A row for one of the slowest steps, and one for each of its paths.
    fn slow_step(&mut self, slow: &SlowStep) {
        let (step, time) = (slow.step, |ns: u64| Value::Whole(ns.into()));
        let (number, label) = (text(&step.number), step.label.as_deref().unwrap_or_default());
        let process = slow.process.unwrap_or_default();
        let busy_ns = step.duration_ns.saturating_sub(step.waiting_ns);
        let given = [(TOTAL, time(busy_ns)), (WAITING, time(step.waiting_ns))];
        self.row(["slow_step", process, label, &number, "", "", ""], None, &given);
        let mut stacks = Vec::<String>::new();
        for StepPath { phase, name, parent, share, .. } in &slow.paths {
            let stack =
                parent.map_or_else(|| name.clone(), |at| format!("{} / {name}", stacks[at]));
            let given = [
                (CALLS, Value::Whole(phase.calls.into())),
                (TOTAL, time(phase.total_ns)),
                (WAITING, time(phase.waiting_ns)),
                (&SHARE, Value::Real(*share)),
            ];
            let names = ["slow_path", process, label, &number, &stack, "", phase.measure().name()];
            self.row(names, None, &given);
            stacks.push(stack);
        }
    }

    /// `given` has the figures of the row that `timing` does not hold.
    #[inline(never)]
    fn row(&mut self, names: [&str; 7], timing: Option<&Timing>, given: &[(&Figure, Value)]) {
        for (at, name) in names.iter().enumerate() {
            self.text += if at == 0 { "" } else { "," };
            append_cell(&mut self.text, name);
        }
        for &figure in &self.figures {
            let of_timing = || timing.map_or(Value::Blank, |timing| figure.of(timing));
            let given = given.iter().find(|(known, _)| std::ptr::eq(figure, *known));
            self.text.push(',');
            match given.map_or_else(of_timing, |&(_, value)| value) {
                Value::Whole(whole) => append_whole(&mut self.text, whole),
                Value::Real(real) => append!(self.text, "{real:?}"),
                _ => {}
            }
        }
        self.text += "\r\n";
    }
}

pub(super) fn render(analysis: &Analysis) -> String {
    let mut csv = Csv { text: NAMES.to_owned(), figures: LEADING.to_vec() };
    for sum in &SUMS {
        if !csv.figures.iter().any(|&known| std::ptr::eq(known, sum)) {
            csv.figures.push(sum);
        }
    }
    csv.figures.iter().for_each(|figure| append!(csv.text, ",{}", figure.key));
    csv.text += "\r\n";

    let mut ran = vec![[None; Measure::ALL.len()]; analysis.sections.len()];
    analysis.hotspots.iter().for_each(|row| ran[row.section][row.measure as usize] = Some(row));
    for (SectionRow { info, stats, .. }, rows) in analysis.sections.iter().zip(&ran) {
        if rows.iter().all(Option::is_none) {
            csv.timed(["section", "", ""], info, Measure::Guard, &stats.guard, None);
        }
        for row in rows.iter().flatten() {
            csv.timed(["section", "", ""], info, row.measure, &row.timing, row.inclusive_share);
        }
    }
    let mut stack = Stack { separator: " / ", ..Stack::default() };
    analysis.lend_paths(false, &mut |_, nodes| {
        for node in nodes {
            let path = stack.push(node, &node.name);
            let key = node.key.map(|key| text(key)).unwrap_or_default();
            let info = analysis.sections[node.section].info;
            csv.timed(["path", &key, path], info, node.measure, &node.timing, None);
        }
    });

    in_topic!(analysis.profile, steps.csv_rows(analysis, &mut csv));
    for counter in &analysis.counters {
        let (info, value) = (counter.info, Value::Whole(counter.value.into()));
        csv.row(["counter", &info.set, &info.label, "", "", "", ""], None, &[(&VALUE, value)]);
    }
    csv.text
}

pub fn steps(analysis: &Analysis, csv: &mut Csv) {
    if let Some(steps) = &analysis.steps {
        csv.row(["step", "", "step", "", "", "", ""], Some(&steps.timing), &[]);
        steps.slowest_steps.iter().for_each(|row| csv.slow_step(row));
    }
}

#[inline(never)]
fn append_cell(csv: &mut String, text: &str) {
    // A `;` is quoted too, since it separates cells in some locales.
    let is_special = |byte| matches!(byte, b',' | b';' | b'"' | b'\n');
    let is_quoted = text.bytes().fold(false, |found, byte| found | is_special(byte));
    let quote = if is_quoted { "\"" } else { "" };
    let safe = sanitize_lines(text);
    *csv += quote;
    // A spreadsheet runs a cell that starts like a formula, quoted or not, so it gets an apostrophe.
    if safe.trim_start().starts_with(['=', '+', '-', '@']) && safe.parse::<i64>().is_err() {
        csv.push('\'');
    }
    if is_quoted {
        safe.chars().for_each(|c| if c == '"' { *csv += "\"\"" } else { csv.push(c) });
    } else {
        *csv += &safe;
    }
    *csv += quote;
}
