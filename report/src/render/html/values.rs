//! Text and numbers as the page's data holds them.

use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::render::terminal::sanitize;

/// Text in which characters that would hide it or turn it around are written out.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Text(String);

impl<T: AsRef<str>> From<T> for Text {
    fn from(text: T) -> Self {
        Self(sanitize(text.as_ref()))
    }
}

impl Text {
    /// The first paragraph of a doc comment.
    pub fn summary(comment: &str) -> Self {
        let lines = comment.trim().lines().map(str::trim).take_while(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join(" ").into()
    }
}

/// A time is whole nanoseconds.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Value {
    Whole(u64),
    /// Single precision is more than the page shows, and takes half the digits.
    Real(f32),
    Text(Text),
}

impl Value {
    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Whole(0) | Self::Real(0.0))
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Whole(count)
    }
}

impl From<f64> for Value {
    fn from(real: f64) -> Self {
        Self::Real((real as f32).min(f32::MAX))
    }
}

impl From<Duration> for Value {
    fn from(time: Duration) -> Self {
        Self::Whole(time.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

/// How the script writes a value. Each is a function in `assets/units.js`.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Unit {
    Text,
    Time,
    Count,
    Amount,
    Bytes,
    Percent,
    Margin,
    Times,
    FlopRate,
    ByteRate,
    Rate,
}

/// A value for some of a table's rows.
///
/// It is written as an array or, where most rows have none, as an object by row number. The script
/// indexes both alike.
pub(super) struct ByRow<T>(Vec<(usize, T)>);

impl<T> ByRow<T> {
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for ByRow<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<Option<T>> for ByRow<T> {
    fn from_iter<I: IntoIterator<Item = Option<T>>>(values: I) -> Self {
        Self(
            values.into_iter().enumerate().filter_map(|(row, value)| Some((row, value?))).collect(),
        )
    }
}

impl<T: Serialize> Serialize for ByRow<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows = self.0.last().map_or(0, |(row, _)| row + 1);
        if self.0.len() * 2 <= rows {
            return serializer.collect_map(self.0.iter().map(|(row, value)| (row, value)));
        }
        let mut values = self.0.iter().peekable();
        serializer.collect_seq(
            (0..rows).map(|row| values.next_if(|(at, _)| *at == row).map(|(_, value)| value)),
        )
    }
}
