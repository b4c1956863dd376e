//! Categories, counters and threads.

use std::fmt::Arguments;

use super::sections::{SHARES, first_line, share_figure};
use crate::{
    Part,
    analysis::{
        Analysis, Split,
        arithmetic::{less, real_ns, share},
    },
    table::{Sheet, Tag, figure::*},
    units::{Measured, Unit, count, duration, text},
};

const CATEGORY_ROWS: usize = 10;
const COUNTER_ROWS: usize = 20;
const THREAD_ROWS: usize = 8;
/// The sections named beside a counter or a thread.
const SECTIONS_NAMED: usize = 3;

static CATEGORY_TIME: Figure = Figure::new("time_ns", "self", Unit::Time);
static LARGEST: Figure =
    Figure::new("largest", "largest section", Unit::Text).look(Look::Name(Part::Tree));
static VALUE: Figure = Figure::new("value", "value", Unit::Exact);
static UNIT: Figure = Figure::new("unit", "", Unit::Text);
static COUNT_PER_STEP: Figure = Figure::new("per_step", "per step", Unit::Amount);
static COUNT_PER_SECOND: Figure = Figure::new("per_second", "per second", Unit::Amount).spare(1);
static DESCRIPTION: Figure = Figure::new("description", "description", Unit::Text);
static THREAD_TIME: Figure =
    Figure::new("time_ns", "time", Unit::Time).estimated(Estimated::IfSampled);
static OF_WALL: Figure = Figure::new("share_of_wall", "of wall", Unit::Percent).look(Look::Bar);
static CPU_OF_WALL: Figure =
    Figure::new("cpu_share_of_wall", "CPU of wall", Unit::Percent).look(Look::Bar);

pub(super) fn categories<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let (is_page, is_json) = (sheet.is_page(), sheet.is_json());
    let table = sheet.table(&"Categories", "categories", "category", CATEGORY_ROWS);
    // In JSON all the kinds of share have the same name, and so need only one column.
    let shares = if is_json { &SHARES[..1] } else { &SHARES };
    table.columns(&[&CATEGORY_TIME, &CPU, WAITING]).columns(shares).columns(&[CALLS]);
    table.columns_if(is_page, &[&LARGEST]);
    for row in &analysis.categories {
        table
            .row(&row.name.unwrap_or("(no category)"))
            .tag(Tag::Unnamed, row.name.is_none())
            .weigh(real_ns(row.time) + real_ns(row.waiting))
            .time(&CATEGORY_TIME, Some(row.time))
            .time(&CPU, row.cpu)
            .time(WAITING, Some(row.waiting))
            .real(
                if is_json { shares[0] } else { share_figure(row.measure, row.cpu) },
                Some(row.share),
            )
            .count(CALLS, row.calls)
            .text(&LARGEST, &analysis.sections[row.largest].name);
        table.last().measure = Some(row.measure);
    }
}

/// The first few of some items, for a remark.
struct Leading {
    text: String,
    room: usize,
}

impl Leading {
    fn new(sheet: &Sheet) -> Self {
        let room = sheet.view().map_or(0, |view| view.rows.unwrap_or(SECTIONS_NAMED));
        Self { text: String::new(), room }
    }

    #[inline(never)]
    fn add(&mut self, position: usize, item: Arguments) {
        match position {
            0 => self.text = text(&item),
            _ if position < self.room => append!(self.text, ", {item}"),
            _ if position == self.room => append!(self.text, ", …"),
            _ => {}
        }
    }
}

/// JSON has a list of every declared counter instead, so this table has no name there.
pub(super) fn counters<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let (is_page, mut remark) = (sheet.is_page(), Leading::new(sheet));
    let table = sheet.table(&"Counters", "", "counter", COUNTER_ROWS);
    table.columns(&[
        &VALUE,
        &UNIT,
        &COUNT_PER_STEP,
        &COUNT_PER_SECOND,
        if is_page { &DESCRIPTION } else { &REMARK },
    ]);
    for row in analysis.counters.iter().filter(|row| row.value > 0) {
        let (parent, unit) = (Some(table.rows.len()), row.info.unit.as_deref().unwrap_or_default());
        let description = first_line(row.info.description.as_deref());
        let name =
            |section: Option<usize>| section.map_or("no section", |at| &analysis.sections[at].name);
        for (position, &(section, value)) in row.sections.iter().enumerate() {
            match (row.sections.len(), section) {
                (1, None) => remark.add(position, format_args!("{description}")),
                (1, _) => remark.add(position, format_args!("in {}", name(section))),
                _ => remark.add(position, format_args!("{} in {}", count(value), name(section))),
            }
        }
        table.row(&row.name).weigh(row.value as f64).count(&VALUE, row.value).text(&UNIT, &unit);
        table.text(&DESCRIPTION, &description).text(&REMARK, &remark.text);
        for (figure, amount) in
            [(&COUNT_PER_STEP, row.per_step), (&COUNT_PER_SECOND, row.per_second)]
        {
            match amount.filter(|_| unit == "bytes" && !is_page) {
                Some(bytes) => table.text(figure, &Measured(bytes, Unit::Bytes)),
                None => table.real(figure, amount),
            };
        }
        for &(section, value) in row.sections.iter().filter(|_| is_page) {
            table.row(&name(section)).of(section).under(parent).count(&VALUE, value);
        }
    }
}

pub(super) fn threads<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let (is_page, is_json, mut remark) = (sheet.is_page(), sheet.is_json(), Leading::new(sheet));
    let used = || analysis.threads.iter().filter(|row| is_json || !row.sections.is_empty());
    if !is_json && used().fold(0, |sum, row| row.thread.count.saturating_add(sum)) < 2 {
        return;
    }
    let table = sheet.table(&"Threads", "threads", "thread", THREAD_ROWS);
    // A thread that only waits is in sections all the time, and must not look the busiest.
    let has_cpu = analysis.summary.cpu.is_some();
    table
        .columns(&[&THREAD_TIME, &CPU])
        .columns(&ABSENCES)
        .columns_if(is_json || !has_cpu, &[&OF_WALL])
        .columns(&[&CPU_OF_WALL, CALLS])
        .columns_if(!is_json, &[if is_page { &OF_PARENT } else { &REMARK }]);
    for row in used() {
        let parent = Some(table.rows.len());
        for (position, &(section, time)) in row.sections.iter().enumerate() {
            if position == 0 || !time.is_zero() {
                remark.add(
                    position,
                    format_args!("{} {}", analysis.sections[section].name, duration(time)),
                );
            }
        }
        match row.thread.count {
            threads @ 2.. if !is_json => {
                table.row(&format_args!("{} ({})", row.thread.name, count(threads)))
            }
            _ => table.row(&row.thread.name),
        };
        table.weigh(real_ns(row.time)).time(&THREAD_TIME, Some(row.time)).time(&CPU, row.cpu);
        table.real(&OF_WALL, Some(row.share_of_wall)).count(CALLS, row.calls);
        if let Some(cpu) = row.cpu {
            let [blocked, preempted, off_cpu] = ABSENCES;
            let is_whole = analysis.profile.split == Split::Whole;
            table.real(&CPU_OF_WALL, Some(row.share_of_wall * share(cpu, row.time)));
            table.time(blocked, is_whole.then_some(row.blocked));
            let rest = less(less(row.time, cpu), row.blocked);
            table.time(if is_whole { preempted } else { off_cpu }, Some(rest));
        }
        if !row.time.is_zero() {
            table.text(&REMARK, &remark.text);
        }
        for &(section, time) in row.sections.iter().filter(|_| is_page) {
            let of = &analysis.sections[section];
            table
                .row(&of.name)
                .of(Some(section))
                .under(parent)
                .tag(Tag::Sampled, of.stats.is_estimate());
            table.time(&THREAD_TIME, Some(time)).real(&OF_PARENT, Some(share(time, row.time)));
        }
    }
}
