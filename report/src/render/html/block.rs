//! The pieces that a page is made of. `assets/blocks.js` has a function for each.

use std::time::Duration;

use serde::Serialize;

use super::{
    rates::Roofline,
    sections::Flame,
    steps::History,
    table::Table,
    timeline::Timeline,
    values::{Text, Value},
};
use crate::analysis::Timing;

/// A headed part of the page, with a link in its menu.
#[derive(Serialize)]
pub(super) struct Part {
    pub id: &'static str,
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(super) enum Block {
    /// One of several views. Only the chosen one is built.
    Choice {
        views: Vec<(Text, Vec<Block>)>,
    },
    /// Side by side, as far as they fit.
    Beside {
        blocks: Vec<Block>,
    },
    Tiles {
        tiles: Vec<Tile>,
    },
    Table(Table),
    CallTree {
        table: Table,
        flames: Vec<Flame>,
    },
    Histogram {
        title: &'static str,
        distribution: Distribution,
    },
    History(History),
    Lanes {
        title: &'static str,
        lanes: Vec<Lane>,
    },
    Roofline(Roofline),
    Timeline(Timeline),
}

impl Block {
    /// The blocks of a lone view, or else a choice among the views. Empty views are left out.
    pub fn choice(views: impl IntoIterator<Item = (impl Into<Text>, Vec<Self>)>) -> Vec<Self> {
        let views = views.into_iter().filter(|(_, blocks)| !blocks.is_empty());
        let mut views: Vec<_> = views.map(|(title, blocks)| (title.into(), blocks)).collect();
        if views.len() > 1 {
            vec![Self::Choice { views }]
        } else {
            views.pop().unwrap_or_default().1
        }
    }

    pub fn beside(blocks: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let blocks: Vec<_> = blocks.into_iter().flatten().collect();
        (!blocks.is_empty()).then_some(Self::Beside { blocks })
    }
}

/// A headline figure.
#[derive(Serialize)]
pub(super) struct Tile {
    title: Text,
    figure: String,
    detail: Text,
}

impl Tile {
    pub fn new(title: impl Into<Text>, figure: String, detail: impl Into<Text>) -> Self {
        Self { title: title.into(), figure, detail: detail.into() }
    }
}

/// A bar of stretches of time. The lanes of a block share a scale.
#[derive(Serialize)]
pub(super) struct Lane {
    pub name: Text,
    pub figure: String,
    pub stretches: Vec<Stretch>,
}

#[derive(Serialize)]
pub(super) struct Stretch {
    name: Text,
    /// `None` for idle or unaccounted time, which is hatched.
    section: Option<usize>,
    time: Value,
}

impl Stretch {
    /// `None` without any time.
    pub fn new(name: impl Into<Text>, section: Option<usize>, time: Duration) -> Option<Self> {
        (!time.is_zero()).then(|| Self { name: name.into(), section, time: time.into() })
    }
}

/// A histogram whose bars are equally wide on a logarithmic axis from `min` to `max`.
#[derive(Serialize)]
pub(super) struct Distribution {
    min: u64,
    max: u64,
    counts: Vec<u64>,
    percentiles: [(&'static str, Value); 3],
}

impl Distribution {
    const MOST_BARS: f64 = 60.0;
    /// Bars narrower than the recorder's buckets would show gaps that the durations do not have.
    const LEAST_RATIO: f64 = 1.04;

    pub fn new(timing: &Timing) -> Option<Self> {
        let histogram = Some(&timing.histogram).filter(|histogram| histogram.max_ns() > 0)?;
        let (min, max) = (histogram.min_ns(), histogram.max_ns());
        let position = |ns: u64| (ns.max(1) as f64 / min.max(1) as f64).ln();
        let bars = (position(max) / Self::LEAST_RATIO.ln()).clamp(1.0, Self::MOST_BARS) as usize;
        let mut counts = vec![0u64; bars];
        for &(ns, count) in histogram.buckets() {
            let bar = ((position(ns) / position(max) * bars as f64) as usize).min(bars - 1);
            counts[bar] = counts[bar].saturating_add(count);
        }
        let percentiles = [("p50", 50.0), ("p95", 95.0), ("p99", 99.0)]
            .map(|(name, percent)| (name, timing.percentile(percent).into()));
        Some(Self { min, max, counts, percentiles })
    }
}
