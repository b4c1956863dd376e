//! Which rows a table shows, and in what order.

use std::{cmp::Reverse, time::Duration};

use super::{Report, page::Style};
use crate::{
    Order, Part,
    analysis::{DevicePhase, Hotspot, Kernel, KeyRow, Node, PhaseRow, Timing},
    model::Key,
    units,
};

/// A row that a view can order.
pub(super) trait Row {
    fn timing(&self) -> &Timing;
    fn name(&self) -> String;
    fn declared(&self) -> (usize, Option<&Key>);
}

macro_rules! rows_of_sections {
    ($($row:ty),*) => {$(
        impl Row for $row {
            fn timing(&self) -> &Timing {
                &self.timing
            }

            fn name(&self) -> String {
                self.name.to_lowercase()
            }

            fn declared(&self) -> (usize, Option<&Key>) {
                (self.section, None)
            }
        }
    )*};
}
rows_of_sections!(Hotspot, PhaseRow, DevicePhase, Kernel, Node<'_>);

impl Row for KeyRow {
    fn timing(&self) -> &Timing {
        &self.timing
    }

    fn name(&self) -> String {
        self.key.to_string().to_lowercase()
    }

    fn declared(&self) -> (usize, Option<&Key>) {
        (0, Some(&self.key))
    }
}

/// How much a row deserves its place. A future counts with its waiting.
pub(super) fn weight(timing: &Timing) -> (Duration, u64) {
    (timing.so_far().saturating_add(timing.waiting), timing.calls)
}

/// The `limit` heaviest items, in their own order.
pub(super) fn heaviest<T, W: Ord>(
    items: impl IntoIterator<Item = T>,
    limit: usize,
    weight: impl Fn(&T) -> W,
) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().enumerate().collect();
    if items.len() > limit {
        items.sort_by_cached_key(|(_, item)| Reverse(weight(item)));
        items.truncate(limit);
        items.sort_by_key(|&(position, _)| position);
    }
    items.into_iter().map(|(_, item)| item).collect()
}

impl Report<'_> {
    /// The most rows for a table that by itself would show `usual`.
    pub(super) fn limit(&self, usual: usize) -> usize {
        self.view.rows.unwrap_or(usual)
    }

    /// The same, out of `count` rows. It is not worth a line to say that one or two are left out.
    pub(super) fn limit_of(&self, count: usize, usual: usize) -> usize {
        self.limit(if count.saturating_sub(usual) <= 2 { count } else { usual })
    }

    /// Puts items in the view's order, if it has one.
    pub(super) fn sort<'r, T, R: Row + 'r>(&self, items: &mut [T], row: impl Fn(&T) -> &'r R) {
        let figure: fn(&Timing) -> u128 = match self.view.order {
            None => return,
            Some(Order::Name) => return items.sort_by_cached_key(|item| row(item).name()),
            Some(Order::Declared) => return items.sort_by_key(|item| row(item).declared()),
            Some(Order::Total) => |timing| timing.so_far().as_nanos(),
            Some(Order::SelfTime) => |timing| timing.exclusive.as_nanos(),
            Some(Order::Calls) => |timing| timing.calls.into(),
            Some(Order::Mean) => |timing| timing.mean.as_nanos(),
            Some(Order::Max) => |timing| timing.max.as_nanos(),
        };
        items.sort_by_key(|item| Reverse(figure(row(item).timing())));
    }

    /// The first rows in the view's order. Without one, the heaviest, in their own order.
    pub(super) fn choose<'r, R: Row>(
        &self,
        rows: impl IntoIterator<Item = &'r R>,
        usual: usize,
    ) -> Vec<&'r R> {
        let mut rows: Vec<_> = rows.into_iter().collect();
        self.sort(&mut rows, |row| *row);
        let limit = self.limit_of(rows.len(), usual);
        if self.view.order.is_some() {
            rows.truncate(limit);
        }
        heaviest(rows, limit, |row| weight(row.timing()))
    }

    /// Says how many things were left out, if any, and which view shows them.
    pub(super) fn left_out(&mut self, count: usize, noun: &str, part: Part) {
        if count > 0 {
            let things = units::counted(count as u64, &format!("more {noun}"));
            let line = format!("… {things}: PHASETIME_VIEW={},full", part.name());
            self.page.paragraph(&[(&line, Style::Dim)]);
        }
    }
}
