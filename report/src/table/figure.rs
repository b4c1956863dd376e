//! A figure: one name, one unit and one way to get its value, in every format and in `check`.
//!
//! These are the figures that several parts show. A part declares the rest beside its table.

use std::time::Duration;

use crate::{
    Part, Timing,
    model::Quantity,
    units::{Unit, nanoseconds},
};

/// What a cell holds. A time is whole nanoseconds, and a share a fraction of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    /// The figure does not apply, or is not known.
    Blank,
    Whole(u128),
    Real(f64),
    Text(&'a str),
    Flag(bool),
}

impl Value<'_> {
    #[inline(never)]
    pub fn time(time: Option<Duration>) -> Self {
        time.map_or(Self::Blank, |time| Self::Whole(nanoseconds(time).into()))
    }

    pub fn real(real: Option<f64>) -> Self {
        real.map_or(Self::Blank, Self::Real)
    }

    #[inline(never)]
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Whole(whole) => Some(whole as f64),
            Self::Real(real) => Some(real),
            _ => None,
        }
    }
}

/// Where a figure's value comes from, unless a row gives it.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Row,
    Sum(Quantity),
    Percentile(f64),
    Timing(fn(&Timing) -> Value<'static>),
}

/// How a column is drawn, beyond its values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Look {
    Plain,
    /// A share, with a bar that is full at 100%.
    Bar,
    /// A share, with a bar that is full for the longest row.
    Ranked,
    /// Shaded on one scale with the table's other such columns.
    Heat,
    /// In text, shown only for the rows that are hot.
    Flag,
    /// Words that take whatever room is left.
    Remark,
    /// The name of something that another part lists. The page makes it a link.
    Name(Part),
}

/// When a value is an estimate, and is marked `~`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Estimated {
    Never,
    IfSampled,
    /// If the row or one of its children is sampled.
    LikeSelfTime,
}

#[derive(Clone, Copy)]
pub(crate) struct Figure {
    /// Its name in JSON and CSV.
    pub key: &'static str,
    /// Its name for people.
    pub title: &'static str,
    pub unit: Unit,
    pub origin: Origin,
    pub look: Look,
    pub estimated: Estimated,
    /// When a table is too wide for a terminal, the column with the highest value here is dropped
    /// first.
    pub spare: u8,
    /// Whether people see nothing in place of a zero.
    pub hides_zero: bool,
}

impl Figure {
    /// A figure whose values the rows give.
    pub const fn new(key: &'static str, title: &'static str, unit: Unit) -> Self {
        let (origin, look, estimated) = (Origin::Row, Look::Plain, Estimated::Never);
        Self { key, title, unit, origin, look, estimated, spare: 0, hides_zero: false }
    }

    pub const fn sum(quantity: Quantity) -> &'static Self {
        &SUMS[quantity as usize]
    }

    pub const fn percentile(key: &'static str, title: &'static str, percent: f64) -> Self {
        Self { origin: Origin::Percentile(percent), ..Self::new(key, title, Unit::Time) }
    }

    pub const fn reading(self, read: fn(&Timing) -> Value<'static>) -> Self {
        Self { origin: Origin::Timing(read), ..self }
    }

    pub const fn look(self, look: Look) -> Self {
        Self { look, ..self }
    }

    pub const fn estimated(self, estimated: Estimated) -> Self {
        Self { estimated, ..self }
    }

    pub const fn spare(self, spare: u8) -> Self {
        Self { spare, ..self }
    }

    pub const fn unless_zero(self) -> Self {
        Self { hides_zero: true, ..self }
    }

    /// Its value for some calls.
    #[inline(never)]
    pub fn of(&self, timing: &Timing) -> Value<'static> {
        match self.origin {
            Origin::Row => Value::Blank,
            Origin::Sum(quantity) => timing.get(quantity).map_or(Value::Blank, Value::Whole),
            Origin::Percentile(percent) => {
                Value::time((!timing.histogram.is_empty()).then(|| timing.percentile(percent)))
            }
            Origin::Timing(read) => read(timing),
        }
    }
}

/// The figure of each quantity.
pub(crate) static SUMS: [Figure; Quantity::ALL.len()] = {
    let mut sums = [Figure::new("", "", Unit::Count); Quantity::ALL.len()];
    let mut at = 0;
    while at < sums.len() {
        let quantity = Quantity::ALL[at];
        sums[at] = Figure::new(quantity.key(), quantity.title(), quantity.unit()).unless_zero();
        sums[at].origin = Origin::Sum(quantity);
        at += 1;
    }
    sums[Quantity::Total as usize].estimated = Estimated::IfSampled;
    sums[Quantity::SelfTime as usize].estimated = Estimated::LikeSelfTime;
    sums[Quantity::SelfTime as usize].spare = 1;
    sums[Quantity::SelfTime as usize].hides_zero = false;
    sums
};

pub(crate) static CALLS: &Figure = Figure::sum(Quantity::Calls);
pub(crate) static TOTAL: &Figure = Figure::sum(Quantity::Total);
pub(crate) static SELF_TIME: &Figure = Figure::sum(Quantity::SelfTime);
pub(crate) static WAITING: &Figure = Figure::sum(Quantity::Waiting);

pub(crate) static CPU: Figure = Figure::new("self_cpu_ns", "CPU", Unit::Time)
    .reading(|timing| Value::time(timing.self_cpu))
    .estimated(Estimated::LikeSelfTime);
/// Elapsed time. It is blank except for futures, since for other calls it equals the total.
pub(crate) static ELAPSED: Figure = Figure::new("elapsed_ns", "elapsed", Unit::Time)
    .reading(|timing| Value::time(timing.waits().then(|| timing.elapsed_so_far())));
pub(crate) static MARGIN: Figure = Figure::new("margin", "margin", Unit::Margin)
    .reading(|timing| Value::real(timing.is_estimate().then(|| timing.relative_margin())))
    .spare(1);

pub(crate) static MEAN: Figure = Figure::new("mean_ns", "mean", Unit::Time)
    .reading(|timing| {
        let is_known = timing.calls > if timing.omits_cancelled() { timing.cancelled } else { 0 };
        Value::time(is_known.then_some(timing.mean))
    })
    .estimated(Estimated::IfSampled)
    .spare(2);
pub(crate) static MIN: Figure = Figure::new("min_ns", "min", Unit::Time)
    .reading(|timing| Value::time((!timing.histogram.is_empty()).then_some(timing.min)))
    .spare(8);
pub(crate) static MAX: Figure = Figure::new("max_ns", "max", Unit::Time)
    .reading(|timing| Value::time((!timing.histogram.is_empty()).then_some(timing.max)))
    .spare(5);
pub(crate) static P50: Figure = Figure::percentile("p50_ns", "p50", 50.0).spare(7);
pub(crate) static P95: Figure = Figure::percentile("p95_ns", "p95", 95.0).spare(4);
pub(crate) static P99: Figure = Figure::percentile("p99_ns", "p99", 99.0).spare(6);

pub(crate) static FLOP_RATE: Figure = Figure::new("flops_per_second", "FLOP/s", Unit::FlopRate)
    .reading(|timing| Value::real(timing.rates().flops_per_second))
    .spare(1);
pub(crate) static BYTE_RATE: Figure = Figure::new("bytes_per_second", "bytes/s", Unit::ByteRate)
    .reading(|timing| Value::real(timing.rates().bytes_per_second))
    .spare(1);
pub(crate) static ITEM_RATE: Figure = Figure::new("items_per_second", "items/s", Unit::Rate)
    .reading(|timing| Value::real(timing.rates().items_per_second))
    .spare(1);

/// The part of step time, or without steps of all roots' time, that a row and those under it take.
pub(crate) static SHARE: Figure = Figure::new("share", "of step", Unit::Percent).look(Look::Bar);
/// A row's part of the elapsed time of the row above it.
pub(crate) static OF_PARENT: Figure = Figure::new("share_of_parent", "of parent", Unit::Percent);
/// The total inside steps, over their number.
pub(crate) static PER_STEP: Figure =
    Figure::new("per_step_ns", "per step", Unit::Time).estimated(Estimated::IfSampled);
pub(crate) static REMARK: Figure = Figure::new("", "", Unit::Text).look(Look::Remark);

/// How many calls there were, and all the time that they took.
pub(crate) static TOTALS: [&Figure; 6] = [
    CALLS,
    Figure::sum(Quantity::Cancelled),
    TOTAL,
    &ELAPSED,
    Figure::sum(Quantity::Open),
    Figure::sum(Quantity::Pending),
];
/// What threads did in self time besides computing.
pub(crate) static ABSENCES: [&Figure; 3] = [
    Figure::sum(Quantity::Blocked),
    Figure::sum(Quantity::Preempted),
    Figure::sum(Quantity::OffCpu),
];
/// The elapsed time of one call.
pub(crate) static LATENCIES: [&Figure; 6] = [&MEAN, &MIN, &MAX, &P50, &P95, &P99];
pub(crate) static RATES: [&Figure; 3] = [&FLOP_RATE, &BYTE_RATE, &ITEM_RATE];
