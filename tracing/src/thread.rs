//! The spans that a thread is in, and the latest thing that it did with any span.

use std::cell::{Cell, RefCell};
use std::thread::LocalKey;
use std::time::Duration;

use phasetime::__private::{OpenStay, SpanSection, Stays};
use phasetime::{Guard, Stopwatch};

/// Two events that one piece of code causes in a row are closer than this, even in a debug build.
const PROMPTLY: Duration = Duration::from_millis(1);

/// Each subscriber counts its own ids, so the address of its layer is part of a span's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SpanName {
    pub layer: usize,
    pub id: u64,
}

/// The latest thing that the thread did with any span.
#[derive(Clone, Copy)]
pub enum Latest {
    Other,
    /// A span was made that is expected to be entered once, as its very next use.
    MadePlain(SpanName, SpanSection),
    LeftPlain(SpanName),
    Made(SpanName, Stopwatch),
    /// Several were made with no entry between, as the constructor of a model makes them.
    MadeSeveral,
    Left(SpanName, Stopwatch),
    ClosedChildOf(SpanName),
}

impl Latest {
    pub fn is_making(self) -> bool {
        matches!(self, Self::Made(..) | Self::MadeSeveral)
    }

    pub fn has_just_made(self, span: SpanName) -> bool {
        matches!(self, Self::Made(made, since) if made == span && since.elapsed() < PROMPTLY)
    }

    /// Whether the span, which is closing, may have been dropped as soon as it was left. A child
    /// keeps its parent open, so a parent that closes with its child gets the benefit of the doubt.
    pub fn may_have_just_left(self, span: SpanName) -> bool {
        match self {
            Self::Left(left, since) => left == span && since.elapsed() < PROMPTLY,
            Self::ClosedChildOf(parent) => parent == span,
            _ => false,
        }
    }
}

/// An open entry of a span that is not plain, so that how it counts is decided later.
pub struct OpenEntry {
    pub stay: OpenStay,
    /// The future's call that it continues.
    pub resumed: Option<Box<Stays>>,
    pub entered_on_creation: bool,
}

/// The spans that the thread is in, outermost first. They may be left in any order.
type Entered<T> = RefCell<Vec<(SpanName, T)>>;

thread_local! {
    static LATEST: Cell<Latest> = const { Cell::new(Latest::Other) };
    // These two are destroyed late in a thread's exit, and spans are then not recorded. Plain calls
    // have a list of their own because a guard is much smaller, and so quicker to move.
    pub static CALLS: Entered<Guard> = const { RefCell::new(Vec::new()) };
    /// `None` is an entry of a span that the thread was in already.
    pub static ENTRIES: Entered<Option<OpenEntry>> = const { RefCell::new(Vec::new()) };
}

#[inline(always)]
pub fn latest() -> Latest {
    LATEST.get()
}

/// This avoids `LocalKey::set`, which the compiler does not inline.
#[inline(always)]
pub fn set_latest(latest: Latest) {
    LATEST.with(|cell| cell.set(latest));
}

pub fn take_latest() -> Latest {
    LATEST.replace(Latest::Other)
}

/// Each caller's closure gets a copy of this code, which writes the entry straight into the list.
#[inline(always)]
pub fn push<T>(list: &'static LocalKey<Entered<T>>, span: SpanName, entry: impl FnOnce() -> T) {
    _ = list.try_with(|list| list.borrow_mut().push((span, entry())));
}

#[inline(always)]
pub fn pop<T>(list: &'static LocalKey<Entered<T>>, span: SpanName) -> Option<T> {
    let pop = |list: &Entered<T>| {
        let mut list = list.borrow_mut();
        let at = list.iter().rposition(|(name, _)| *name == span)?;
        Some(if at + 1 == list.len() { list.pop()?.1 } else { list.remove(at).1 })
    };
    list.try_with(pop).ok()?
}

/// Like `pop`, if the span is the innermost in the list.
#[inline(always)]
pub fn pop_last<T>(list: &'static LocalKey<Entered<T>>, span: SpanName) -> Option<T> {
    let pop = |list: &Entered<T>| {
        let mut list = list.borrow_mut();
        if list.last()?.0 == span { Some(list.pop()?.1) } else { None }
    };
    list.try_with(pop).ok()?
}

pub fn has<T>(list: &'static LocalKey<Entered<T>>, span: SpanName) -> bool {
    list.try_with(|list| list.borrow().iter().rev().any(|(name, _)| *name == span)) == Ok(true)
}
