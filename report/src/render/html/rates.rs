//! Rates of work, and the roofline plot.

use std::{cmp::Reverse, time::Duration};

use serde::Serialize;

use super::{
    block::Block,
    table::{Label, Rows, Tag},
    values::{Text, Unit},
};
use crate::{
    analysis::{Analysis, Measure, RateRow, Timing},
    model::Peak,
    units::{amount, duration, percent, quantity},
};

/// The plot has the sections, and apart from them the keys, that took the longest.
const MOST_POINTS: usize = 100;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Roofline {
    peak_flops: Option<f64>,
    peak_bytes: Option<f64>,
    points: Vec<Point>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Point {
    name: Text,
    section: usize,
    is_key: bool,
    intensity: f64,
    flops: f64,
    facts: Vec<(&'static str, String)>,
    #[serde(skip)]
    time: Duration,
}

impl Point {
    /// `None` unless the calls declared both operations and bytes.
    fn new(
        name: impl Fn() -> String,
        section: usize,
        timing: &Timing,
        peak: &Peak,
    ) -> Option<Self> {
        let (rates, time) = (timing.rates(), timing.elapsed());
        let (intensity, flops) = (rates.intensity?, rates.flops_per_second?);
        let mut facts = vec![
            ("time", duration(time)),
            ("compute", quantity(flops, "FLOP/s")),
            ("bandwidth", quantity(rates.bytes_per_second?, "B/s")),
            ("FLOP/byte", amount(intensity)),
        ];
        if let Some(roofline) = timing.roofline(peak) {
            facts.push(("efficiency", percent(roofline.efficiency)));
            facts.extend(roofline.bound.map(|bound| ("bound", bound.to_string())));
        }
        Some(Self { name: name().into(), section, is_key: false, intensity, flops, facts, time })
    }
}

pub(super) fn blocks(analysis: &Analysis) -> Vec<Block> {
    let is_estimate = |row: &RateRow| {
        row.measure == Measure::Guard && analysis.sections[row.section].stats.is_estimate()
    };
    let table = Rows::new("section", &analysis.rates, |row| {
        let label = Label::new(&row.name).of(row.section).measured(row.measure);
        label.tag(Tag::Sampled, is_estimate(row))
    })
    .estimated("time", |row| Some(row.time), is_estimate)
    .column("compute", Unit::FlopRate, |row| row.rates.flops_per_second)
    .column("bandwidth", Unit::ByteRate, |row| row.rates.bytes_per_second)
    .column("items", Unit::Rate, |row| row.rates.items_per_second)
    .column("throughput", Unit::Rate, |row| row.overall_items_per_second)
    .column("FLOP/byte", Unit::Amount, |row| row.rates.intensity)
    .bars("efficiency", |row| Some(row.roofline?.efficiency))
    .column("grade", Unit::Text, |row| Some(row.roofline?.grade.to_string()))
    .column("bound", Unit::Text, |row| Some(row.roofline?.bound?.to_string()));
    plot(analysis).into_iter().chain(table.block()).collect()
}

fn plot(analysis: &Analysis) -> Option<Block> {
    let peak = &analysis.profile.peak;
    let sections = analysis.hotspots.iter().filter_map(|row| {
        Point::new(|| format!("{}{}", row.name, row.measure.mark()), row.section, &row.timing, peak)
    });
    let tables = analysis.key_tables().filter(|table| table.rows.len() > 1);
    let keys = tables.flat_map(|table| {
        table.rows.iter().filter_map(move |row| {
            let name = || format!("{} [{}]{}", table.name, row.key, table.measure.mark());
            Some(Point { is_key: true, ..Point::new(name, table.section, &row.timing, peak)? })
        })
    });
    let longest = |mut points: Vec<Point>| {
        points.sort_by_key(|point| Reverse(point.time));
        points.into_iter().take(MOST_POINTS)
    };
    let points: Vec<_> = longest(keys.collect()).chain(longest(sections.collect())).collect();
    let usable = |peak: Option<f64>| peak.filter(|peak| peak.is_normal() && *peak > 0.0);
    let (peak_flops, peak_bytes) = (usable(peak.flops_per_second), usable(peak.bytes_per_second));
    (!points.is_empty()).then_some(Block::Roofline(Roofline { peak_flops, peak_bytes, points }))
}
