//! Tables by key: layers, shapes and kernels.

use std::time::Duration;

use crate::{
    analysis::{Measure, Timing},
    model::Key,
};

/// Sections with the same integer keys, such as the forward and backward passes of each layer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LayerTable {
    /// At least one. Their rows hold the same keys, ascending.
    pub columns: Vec<KeyTable>,
}

/// One section's calls by key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyTable {
    /// The section's name. Integer keys have a table for each parent, named `forward/layer` if
    /// there are several.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// The parent section that its name has, if it has one.
    pub(crate) outer: Option<usize>,
    /// How the time was measured.
    pub measure: Measure,
    /// Ascending for integer keys, and otherwise longest first. "Other keys" comes last.
    pub rows: Vec<KeyRow>,
    /// The same calls by the name in their keys, longest first. Empty unless a name has several.
    pub families: Vec<KeyRow>,
    /// For integer keys, the sections that ran in them, itself included, longest first: the columns
    /// of a layer-by-operation heat map. Empty if nothing ran under it.
    pub operations: Vec<Operation>,
    /// The sum of the rows' elapsed times so far.
    pub total: Duration,
    /// Their mean, "other keys" aside.
    pub mean: Duration,
    /// The longest less the shortest, over the mean.
    pub spread: f64,
}

/// The calls that share a key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyRow {
    /// The key.
    pub key: Key,
    /// The statistics, counting recursion with the same key once.
    pub timing: Timing,
    /// Its part of the table's total.
    pub share: f64,
    /// Its elapsed time so far over the table's mean. `None` for "other keys" and without time.
    pub ratio_to_mean: Option<f64>,
    /// Exclusive time by position in [`KeyTable::operations`], ascending. Those that did not run
    /// under this key are absent.
    pub operations: Vec<(usize, Duration)>,
}

impl KeyRow {
    /// A key is flagged above this many times the mean.
    pub const HOT: f64 = 1.5;

    /// Its time in the operation at a position in [`KeyTable::operations`], if that ran under it.
    pub fn time_in(&self, operation: usize) -> Option<Duration> {
        let cell = self.operations.binary_search_by_key(&operation, |&(operation, _)| operation);
        cell.ok().map(|cell| self.operations[cell].1)
    }

    /// Whether it is flagged.
    pub fn is_hot(&self) -> bool {
        self.ratio_to_mean.is_some_and(|ratio| ratio > Self::HOT)
    }
}

/// A section that ran under an integer key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operation {
    /// The section's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How the time was measured.
    pub measure: Measure,
    /// Its exclusive time under all the keys.
    pub time: Duration,
}

impl Key {
    /// The name in a key, which kernels of one family share.
    pub fn family(&self) -> Option<&str> {
        match self {
            Self::Text(name) | Self::Named(name, _) => Some(name),
            _ => None,
        }
    }

    /// Whether it is a shape, or a name and a shape.
    pub fn has_shape(&self) -> bool {
        match self {
            Self::Named(_, key) => matches!(**key, Self::Shape(_)),
            key => matches!(key, Self::Shape(_)),
        }
    }
}
