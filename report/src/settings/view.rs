//! `PHASETIME_VIEW`.

use std::str::FromStr;

use super::{InputError, folded};

macro_rules! parts {
    ($($(#[doc = $help:literal])* $part:ident $($name:literal)|+,)*) => {
        /// A part of the report. One without data is left out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Part {
            $($(#[doc = $help])* $part,)*
        }

        /// The names by which a view can ask for each part. The first is its main name, and the
        /// rest are aliases.
        const PARTS: &[(&str, Part)] = &[$($(($name, Part::$part),)+)*];
        const ALL: u32 = $(Part::$part.bit())|*;
    };
}

parts! {
    /// What stands out, in plain words.
    Findings "findings",
    /// What makes it slow: the split of elapsed time among sections, on the CPU or not.
    Causes "causes",
    /// Step times, and each phase's mean per step.
    Steps "steps",
    /// The slowest steps, and where their time went.
    Slowest "slowest" | "slow" | "tail",
    /// The call tree, with siblings that differ only in their keys summed.
    Tree "tree",
    /// The call tree with a row for every key. Not in the default view.
    Paths "paths",
    /// What uses the CPU: sections ranked by CPU time or, where that is unknown, by self time.
    Hotspots "hotspots" | "sections" | "cpu",
    /// The hot functions inside each section, if there are function samples.
    Functions "functions",
    /// Sections in declaration order. Not in the default view.
    Buckets "buckets",
    /// The time of each category.
    Categories "categories",
    /// A table for each kind of key.
    Keys "keys",
    /// Each layer's time by operation. Not in the default view.
    Operations "operations",
    /// Rates of work, and the roofline.
    Rates "rates" | "roofline",
    /// Device timelines and their kernels.
    Devices "devices",
    /// Counters.
    Counters "counters",
    /// Allocations by section.
    Allocations "allocations",
    /// Time by thread.
    Threads "threads",
    /// How the processes of a merged profile differ.
    Processes "processes",
    /// The whole report of the warm-up. Not in the default view.
    Warmup "warmup" | "warm-up",
}

impl Part {
    /// Its name in a view.
    pub fn name(self) -> &'static str {
        PARTS.iter().find(|&&(_, part)| part == self).map_or("all", |(name, _)| name)
    }

    const fn bit(self) -> u32 {
        1 << self as u32
    }
}

const DEFAULT: u32 =
    ALL & !(Part::Paths.bit() | Part::Buckets.bit() | Part::Operations.bit() | Part::Warmup.bit());

/// An order of rows. Those by a figure put the largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// By total time.
    Total,
    /// By self time.
    SelfTime,
    /// By CPU time or, where that is unknown, by self time.
    Cpu,
    /// By elapsed time, which for futures includes their waiting.
    Elapsed,
    /// By calls.
    Calls,
    /// By mean time a call.
    Mean,
    /// By the longest call.
    Max,
    /// By label.
    Name,
    /// As the sections are declared, and keys ascending.
    Declared,
}

const ORDERS: [(&str, Order); 11] = [
    ("cpu", Order::Cpu),
    ("elapsed", Order::Elapsed),
    ("total", Order::Total),
    ("self", Order::SelfTime),
    ("calls", Order::Calls),
    ("mean", Order::Mean),
    ("max", Order::Max),
    ("name", Order::Name),
    ("label", Order::Name),
    ("declared", Order::Declared),
    ("declaration", Order::Declared),
];

/// Which parts of the text or Markdown report to print, with how many rows and in what order.
///
/// It parses from a comma list: parts (`tree,keys`), `default`, `all`, exclusions (`-threads`),
/// `sort=calls`, `rows=50`, and `full` for every row and column.
///
/// ```
/// use phasetime_report::{Order, Part, View};
///
/// let view: View = "Tree, counters, sort=calls".parse()?;
/// assert!(view.shows(Part::Tree) && !view.shows(Part::Findings));
/// assert_eq!(view.order, Some(Order::Calls));
/// # Ok::<(), phasetime_report::InputError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    parts: u32,
    /// The order of rows. `None` leaves each table its own.
    pub order: Option<Order>,
    /// The most rows in a table. `None` leaves each table its own limit.
    pub rows: Option<usize>,
    /// Whether to keep columns that do not fit the width.
    pub every_column: bool,
}

impl Default for View {
    fn default() -> Self {
        Self { parts: DEFAULT, order: None, rows: None, every_column: false }
    }
}

impl View {
    /// Whether the view is `warmup` and no other part, which asks for the warm-up's usual report.
    #[cfg(feature = "render")]
    pub(crate) fn is_warmup_alone(&self) -> bool {
        self.parts == Part::Warmup.bit()
    }

    #[cfg(feature = "render")]
    pub(crate) fn for_warmup(self) -> Self {
        if self.is_warmup_alone() { Self { parts: DEFAULT, ..self } } else { self }
    }

    /// Whether `part` is printed.
    pub fn shows(&self, part: Part) -> bool {
        self.parts & part.bit() != 0
    }
}

impl FromStr for View {
    type Err = InputError;

    #[cfg_attr(not(feature = "render"), inline)]
    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = normalized(text);
        let mut view = Self::default();
        let (mut named, mut added, mut removed) = (0, 0, 0);
        for word in text.split_terminator(' ') {
            match word.split_once('=') {
                Some(("sort" | "order", order)) => view.order = Some(read_order(order)?),
                Some(("rows", rows)) => view.rows = Some(read_rows(rows)?),
                Some((name, _)) => {
                    return Err(InputError::unknown("option", name, &["sort", "rows"]));
                }
                None if word == "full" => {
                    (view.rows, view.every_column) = (view.rows.or(Some(usize::MAX)), true);
                }
                None => match word.split_at_checked(1) {
                    Some(("-", name)) => removed |= read_parts(name)?,
                    Some(("+", name)) => added |= read_parts(name)?,
                    _ => named |= read_parts(word)?,
                },
            }
        }
        view.parts = (if named == 0 { DEFAULT } else { named } | added) & !removed;
        Ok(view)
    }
}

/// The text in lower case, with one space between words and none around the `=` of an option.
#[cfg_attr(not(feature = "render"), inline)]
fn normalized(text: &str) -> String {
    let (mut words, mut owes_space) = (String::new(), false);
    for letter in folded(text) {
        if matches!(letter, ',' | ';') || letter.is_whitespace() {
            owes_space = !words.is_empty() && !words.ends_with('=');
            continue;
        }
        let letter = if letter == ':' { '=' } else { letter };
        if std::mem::take(&mut owes_space) && letter != '=' {
            words.push(' ');
        }
        words.push(letter);
    }
    words
}

#[cfg_attr(not(feature = "render"), inline)]
fn read_parts(word: &str) -> Result<u32, InputError> {
    match (word, PARTS.iter().find(|(name, _)| *name == word)) {
        ("all", _) => Ok(ALL),
        ("default", _) => Ok(DEFAULT),
        (_, Some((_, part))) => Ok(part.bit()),
        _ if read_order(word).is_ok() => {
            Err(InputError(format!("{word:?} is an order of rows; did you mean \"sort={word}\"?")))
        }
        _ => {
            let mut names = vec!["all", "default", "full"];
            PARTS.iter().for_each(|&(name, _)| names.push(name));
            Err(InputError::unknown("part", word, &names))
        }
    }
}

#[cfg_attr(not(feature = "render"), inline)]
fn read_order(word: &str) -> Result<Order, InputError> {
    let known = ORDERS.iter().find(|(name, _)| *name == word).map(|&(_, order)| order);
    known.ok_or_else(|| InputError::unknown("order", word, &ORDERS.map(|(name, _)| name)))
}

#[cfg_attr(not(feature = "render"), inline)]
fn read_rows(word: &str) -> Result<usize, InputError> {
    let rows = if word == "all" { Some(usize::MAX) } else { word.parse().ok() };
    rows.filter(|&rows| rows > 0).ok_or_else(|| {
        InputError(format!("{word:?} is not a number of rows; write \"rows=50\" or \"rows=all\""))
    })
}
