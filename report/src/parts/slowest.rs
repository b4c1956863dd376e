//! The slowest steps: a row for each, and the paths inside them.

use crate::{
    Part,
    analysis::{
        Analysis, Culprit, SlowStep, State, States,
        arithmetic::{from_ns, plus, real_ns, share},
    },
    table::{Sheet, Table, Tag, figure::*},
    units::{Unit, exact},
};

/// Text lists this many steps, and any more that are slow or have a label.
const FEWEST_ROWS: usize = 3;
const PATH_ROWS: usize = 16;

static NUMBER: Figure = Figure::new("number", "", Unit::Exact);
static LABEL: Figure = Figure::new("label", "", Unit::Text);
static PROCESS: Figure =
    Figure::new("process", "process", Unit::Text).look(Look::Name(Part::Processes));
static START: Figure = Figure::new("start_ns", "start", Unit::Time).spare(3);
static LENGTH: Figure = Figure::new("duration_ns", "time", Unit::Time);
static OVER_MEDIAN: Figure = Figure::new("over_median", "of median", Unit::Times).spare(2);
static CULPRIT: Figure =
    Figure::new("culprit", "extra time in", Unit::Text).look(Look::Name(Part::Tree));
static PATH_ELAPSED: Figure = Figure::new("elapsed_ns", "elapsed", Unit::Time);
static OF_THE_STEP: Figure =
    Figure::new("share_of_step", "of the step", Unit::Percent).look(Look::Bar);
static VALUE: Figure = Figure::new("value", "value", Unit::Exact);
static STATES: [(State, Figure); 5] = [
    (State::Computing, Figure::new("cpu_ns", "CPU", Unit::Time).unless_zero().spare(1)),
    (State::Blocked, Figure::new("blocked_ns", "blocked", Unit::Time).unless_zero().spare(1)),
    (State::Preempted, Figure::new("preempted_ns", "preempted", Unit::Time).unless_zero().spare(1)),
    (State::OffCpu, Figure::new("off_cpu_ns", "off CPU", Unit::Time).unless_zero().spare(1)),
    (State::Waiting, Figure::new("waiting_ns", "waiting", Unit::Time).unless_zero().spare(1)),
];

pub(super) fn build<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    if in_topic!(analysis.profile, steps.slowest_part(analysis, sheet)).is_none() {
        sheet.table(&"", "slowest_steps", "", 0);
    }
}

pub fn with_steps<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let steps = analysis.steps.as_ref().filter(|steps| !steps.timing.max.is_zero());
    let rows = steps.map_or(&[][..], |steps| &steps.slowest_steps);
    let median = steps.map(|steps| steps.timing.percentile(50.0)).unwrap_or_default();
    let (is_json, view) = (sheet.is_json(), sheet.view());

    let last_of_note = rows.iter().rposition(|of| of.excess.is_some() || of.step.label.is_some());
    let usual_rows = last_of_note.map_or(0, |last| last + 1).max(FEWEST_ROWS);
    let table = sheet.table(&"Slowest steps", "slowest_steps", "step", usual_rows);
    table.ranked().columns_if(is_json, &[&NUMBER, &LABEL]);
    table.columns(&[&PROCESS, &START, &LENGTH, &OVER_MEDIAN]);
    STATES.iter().for_each(|(_, figure)| _ = table.columns(&[figure]));
    table.columns(&[&CULPRIT]);
    for row @ SlowStep { step, .. } in rows {
        match &step.label {
            Some(label) => table
                .row(&format_args!("step {} [{label}]", exact(step.number)))
                .text(&LABEL, label),
            None => table.row(&format_args!("step {}", exact(step.number))),
        };
        table.count(&NUMBER, step.number).time(&LENGTH, Some(step.duration()));
        table.time(&START, (step.start_ns > 0).then(|| from_ns(step.start_ns)));
        table.real(&OVER_MEDIAN, (!median.is_zero()).then(|| share(step.duration(), median)));
        row.process.iter().for_each(|process| _ = table.text(&PROCESS, process));
        if let Some(excess) = row.excess {
            table
                .of(excess.culprit.section())
                .text(&CULPRIT, &analysis.culprit_name(excess.culprit));
        }
        add_states(&row.states, table);
    }

    // JSON already has each step's paths, under `steps`. Text has room for the paths of only one
    // step for each culprit.
    let mut shown = vec![None, Some(Culprit::Preemption)];
    for row in rows.iter().filter(|_| !is_json) {
        let culprit = row.excess.map(|excess| excess.culprit);
        if view.is_none_or(|view| view.rows == Some(usize::MAX)) || !shown.contains(&culprit) {
            shown.push(culprit);
            inside(row, sheet);
        }
    }
}

#[inline(never)]
fn add_states(states: &States, table: &mut Table) {
    STATES.iter().for_each(|(state, figure)| _ = table.time(figure, states.time_in(*state)));
}

/// Every path and counter of one step. The page lets the reader choose among such groups.
fn inside(row: &SlowStep, sheet: &mut Sheet) {
    let name = row.name();
    if sheet.is_page() {
        sheet.group(&name, "");
    }
    let table = sheet.table(&format_args!("Inside {name}"), "", "path", PATH_ROWS);
    table.columns(&[CALLS, &PATH_ELAPSED, &OF_THE_STEP]);
    STATES.iter().for_each(|(_, figure)| _ = table.columns(&[figure]));
    for path in &row.paths {
        let phase = path.phase;
        let elapsed = plus(from_ns(phase.total_ns), from_ns(phase.waiting_ns));
        table.row(&path.name).of(path.section).under(path.parent).weigh(real_ns(elapsed));
        table.count(CALLS, phase.calls).time(&PATH_ELAPSED, Some(elapsed));
        table.real(&OF_THE_STEP, Some(path.share)).tag(Tag::Overflow, phase.overflow);
        table.last().measure = Some(phase.measure());
        add_states(&path.states, table);
    }
    if !row.other.time.is_zero() {
        table.row(&"(other)").tag(Tag::Other, true).time(&PATH_ELAPSED, Some(row.other.time));
        add_states(&row.other_states, table.real(&OF_THE_STEP, Some(row.other.share)));
    }
    let is_split = row.states.time_in(State::Computing).is_some();
    if is_split && row.paths.iter().any(|path| path.parent.is_some()) {
        sheet.aside(format_args!(
            "A path's elapsed time includes its children. Its CPU, blocked and preempted time do not."
        ));
    }
    let table = sheet.table(&format_args!("Counters in {name}"), "", "counter", PATH_ROWS);
    table.columns(&[&VALUE]);
    for (counter, value) in &row.step.named_counts() {
        table.row(counter).weigh(*value as f64).count(&VALUE, *value);
    }
    sheet.end_group();
}
