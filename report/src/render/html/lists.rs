//! Counters, allocations, threads and processes.

use std::{cmp::Reverse, time::Duration};

use super::{
    block::Block,
    table::{Label, Rows},
    values::Unit,
};
use crate::{
    analysis::{Analysis, CounterRow, Portion, ThreadRow},
    units::counted,
};

/// A row of a table of two levels: a whole, or its part in one section under it.
enum Row<'w, Whole, Amount> {
    Whole(&'w Whole),
    Part { parent: usize, of: &'w Whole, section: Option<usize>, amount: Amount },
}

impl<'w, Whole, Amount> Row<'w, Whole, Amount> {
    fn list<Parts: Iterator<Item = (Option<usize>, Amount)>>(
        wholes: impl Iterator<Item = &'w Whole>,
        parts: impl Fn(&'w Whole) -> Parts,
    ) -> Vec<Self> {
        let mut rows = Vec::new();
        for of in wholes {
            let parent = rows.len();
            rows.push(Self::Whole(of));
            rows.extend(parts(of).map(|(section, amount)| Self::Part {
                parent,
                of,
                section,
                amount,
            }));
        }
        rows
    }

    fn whole(&self) -> Option<&'w Whole> {
        if let Self::Whole(whole) = self { Some(whole) } else { None }
    }

    fn label(&self, analysis: &Analysis, name: impl Fn(&Whole) -> String) -> Label {
        match *self {
            Self::Whole(whole) => Label::new(name(whole)),
            Self::Part { parent, section, .. } => {
                let name = section.map_or("(in no section)", |at| &analysis.sections[at].name);
                Label::new(name).of(section).under(parent)
            }
        }
    }
}

pub(super) fn counters(analysis: &Analysis) -> Vec<Block> {
    let moved = analysis.counters.iter().filter(|counter| counter.value > 0);
    let rows = Row::list(moved, |counter: &CounterRow| counter.sections.iter().copied());
    let table = Rows::new("counter", &rows, |row| row.label(analysis, |of| of.name.clone()))
        .column("value", Unit::Count, |row| match *row {
            Row::Whole(counter) => Some(counter.value),
            Row::Part { amount, .. } => Some(amount),
        })
        .column("unit", Unit::Text, |row| row.whole()?.info.unit.clone())
        .column("a step", Unit::Amount, |row| row.whole()?.per_step)
        .column("a second", Unit::Amount, |row| row.whole()?.per_second)
        .column("description", Unit::Text, |row| {
            Some(row.whole()?.info.description.as_ref()?.lines().next()?.to_owned())
        });
    Vec::from_iter(table.block())
}

pub(super) fn allocations(analysis: &Analysis) -> Vec<Block> {
    let mut rows: Vec<_> =
        analysis.hotspots.iter().filter(|row| row.timing.allocations > 0).collect();
    rows.sort_by_key(|row| Reverse(row.timing.allocated_bytes));
    let table = Rows::new("section", &rows, |row| Label::new(&row.name).of(row.section))
        .column("allocations", Unit::Count, |row| Some(row.timing.allocations))
        .column("a call", Unit::Amount, |row| row.timing.allocations_per_call())
        .column("bytes", Unit::Bytes, |row| Some(row.timing.allocated_bytes));
    Vec::from_iter(table.block())
}

pub(super) fn threads(analysis: &Analysis) -> Vec<Block> {
    if analysis.summary.threads < 2 {
        return Vec::new();
    }
    let active = analysis.threads.iter().filter(|row| row.calls > 0 || !row.time.is_zero());
    let rows: Vec<Row<ThreadRow, Duration>> =
        Row::list(active, |row| row.sections.iter().map(|&(section, time)| (Some(section), time)));
    let name = |row: &ThreadRow| match row.thread.count {
        1 => row.thread.name.clone(),
        threads => format!("{} ({})", row.thread.name, counted(threads, "thread")),
    };
    let table = Rows::new("thread", &rows, |row| row.label(analysis, name))
        .column("calls", Unit::Count, |row| Some(row.whole()?.calls))
        .estimated("busy", |row| match *row {
            Row::Whole(thread) => Some(thread.time),
            Row::Part { amount, .. } => Some(amount),
        }, |row| matches!(*row, Row::Part { section: Some(at), .. } if analysis.sections[at].stats.is_estimate()))
        .bars("share", |row| match *row {
            Row::Whole(thread) => Some(thread.share),
            Row::Part { of, amount, .. } => Some(Portion::new(amount, of.time).share),
        })
        .bars("of wall time", |row| Some(row.whole()?.share_of_wall));
    Vec::from_iter(table.block())
}

/// How the processes of a merged profile differ.
pub(super) fn processes(analysis: &Analysis) -> Vec<Block> {
    let profile = analysis.profile;
    let overall = [("(wall)", profile.wall_spread()), ("(mean step)", profile.step_spread())];
    let overall = overall.into_iter().filter_map(|(name, spread)| Some((name, None, spread?)));
    let sections = profile.section_spreads().into_iter();
    let sections = sections.map(|(at, spread)| (&*analysis.sections[at].name, Some(at), spread));
    let rows: Vec<_> = overall.chain(sections).collect();
    let table = Rows::new("section", &rows, |&(name, section, _)| Label::new(name).of(section))
        .column("processes", Unit::Count, |(.., of)| Some(of.processes))
        .column("min", Unit::Time, |(.., of)| Some(of.min))
        .column("mean", Unit::Time, |(.., of)| Some(of.mean))
        .column("max", Unit::Time, |(.., of)| Some(of.max))
        .column("max/mean", Unit::Times, |(.., of)| Some(of.imbalance()))
        .column("fastest", Unit::Text, |(.., of)| {
            (of.min < of.max).then(|| of.fastest.name.clone())
        })
        .column("slowest", Unit::Text, |(.., of)| {
            (of.min < of.max).then(|| of.slowest.name.clone())
        });
    Vec::from_iter(table.block())
}
