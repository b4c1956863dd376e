//! What makes it slow: the split of elapsed time among sections, computing or waiting.

use crate::{
    Part,
    analysis::{Analysis, Causes, State, arithmetic::share},
    table::{Figure, Look, Sheet, Tag},
    units::Unit,
};

const ROWS: usize = 8;
/// A smaller part of the whole changes no answer.
const NEGLIGIBLE: f64 = 0.05;

static OWN_TIME: Figure = Figure::new("time_ns", "own time", Unit::Time);
static OWN_SHARE: Figure = Figure::new("share", "own %", Unit::Percent).look(Look::Bar);
static STATES: [(State, Figure); 5] = [
    (State::Computing, Figure::new("cpu_share", "% CPU", Unit::Percent).unless_zero()),
    (State::Blocked, Figure::new("blocked_share", "% blocked", Unit::Percent).unless_zero()),
    (State::Preempted, Figure::new("preempted_share", "% preempted", Unit::Percent).unless_zero()),
    (State::OffCpu, Figure::new("off_cpu_share", "% off CPU", Unit::Percent).unless_zero()),
    (State::Waiting, Figure::new("waiting_share", "% waiting", Unit::Percent).unless_zero()),
];

pub(super) fn build<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let Some(causes) = &analysis.causes else {
        sheet.table(&"", "causes", "section", ROWS);
        return;
    };
    let has_ranking = sheet.view().map_or(sheet.is_page(), |view| view.shows(Part::Hotspots));
    if has_ranking && repeats_ranking(analysis, causes) {
        return;
    }
    // The heading must stay short, so that a terminal does not cut it.
    let without_idle = causes.subject.strip_suffix(" (less idle time)");
    let subject = match causes.root.is_none() && analysis.steps.is_none() {
        true => "the run",
        false => without_idle.unwrap_or(&causes.subject),
    };
    let is_json = sheet.is_json();
    let table = sheet.table(&format_args!("What makes {subject} slow"), "causes", "section", ROWS);
    table.ranked().columns(&[&OWN_TIME, &OWN_SHARE]);
    for (state, figure) in &STATES {
        let matters =
            causes.rows.iter().any(|row| share(row.time_in(*state), causes.elapsed) >= 0.001);
        table.columns_if(matters || is_json, &[figure]);
    }
    for row in &causes.rows {
        table.row(&row.name).of(row.section).tag(Tag::Unnamed, row.section.is_none());
        table.time(&OWN_TIME, Some(row.time)).real(&OWN_SHARE, Some(row.share));
        table.last().measure = Some(row.measure);
        for (state, figure) in &STATES {
            let is_known = state.is_known(analysis.profile.split, row.measure);
            table.real(figure, is_known.then(|| share(row.time_in(*state), causes.elapsed)));
        }
    }
    if without_idle.is_some() {
        sheet.aside(format_args!("Time in the category idle is left out of these shares."));
    }
}

/// Whether each section has the same share here as in the ranking by CPU time, so that this table
/// would only repeat that one.
fn repeats_ranking(analysis: &Analysis, causes: &Causes) -> bool {
    causes.rows.iter().take_while(|row| row.share > NEGLIGIBLE).all(|row| {
        let ranked = analysis
            .hotspots
            .iter()
            .find(|of| (Some(of.section), of.measure) == (row.section, row.measure));
        let working = row.time_in(State::Computing).max(row.time_in(State::Unknown));
        ranked.is_some_and(|of| (of.share - row.share).abs() < NEGLIGIBLE)
            && row.share - share(working, causes.elapsed) < NEGLIGIBLE
    })
}
