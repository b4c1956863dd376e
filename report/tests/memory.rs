//! The heap that a report takes beyond its profile, which counts against the process's bound.
//!
//! `PATHS=25000 cargo test --release -p phasetime-report --test memory -- --nocapture` prints it.
#![cfg(feature = "render")]
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use phasetime_report::{
    Format, Profile,
    analysis::{Analysis, Split},
    model::{Figures, Histogram, Key, Path, Record, SectionInfo, Step, StepRole, Thread},
};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

fn grow(bytes: usize) {
    PEAK.fetch_max(IN_USE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        grow(layout.size());
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        grow(size);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// What `work` returns, and the most heap that it took at once.
fn peak_of<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = IN_USE.load(Relaxed);
    PEAK.store(before, Relaxed);
    (work(), PEAK.load(Relaxed) - before)
}

/// The most heap that a report may take for each record. One copy of a histogram of 100 buckets
/// would pass it.
const MOST_BYTES: usize = 1550;
const SECTIONS: usize = 40;

/// The parent, section, key and thread of a record, by its number.
type Shape = fn(usize) -> (Option<usize>, usize, Option<Key>, usize);

const SHAPES: [(&str, Shape); 6] = [
    ("numbers as keys", |n| (None, 0, Some(n.into()), n % 8)),
    ("text as keys", |n| (None, 0, Some(Key::Text(format!("request-{n:08}"))), n % 8)),
    ("a child under each", |n| match n % 2 {
        0 => (None, 0, Some(n.into()), 0),
        _ => (Some(n - 1), 1, None, 0),
    }),
    ("keys of 40 sections", |n| (None, n % SECTIONS, Some(n.into()), 0)),
    ("a tree without keys", |n| ((n / SECTIONS).checked_sub(1), n % SECTIONS, None, 0)),
    ("each key on 2 threads", |n| (None, 0, Some((n / 2).into()), n % 2)),
];

fn profile(shape: Shape, records: usize, buckets: u64) -> Profile {
    let mut profile = Profile::default();
    (profile.wall_ns, profile.split) = (1 << 40, Split::Whole);
    for n in 0..SECTIONS {
        let (set, label) = ("app::Phase".into(), format!("section_{n}"));
        profile.sections.push(SectionInfo { set, label, ..SectionInfo::default() });
    }
    profile.threads = (0..8).map(|n| Thread { name: format!("worker {n}"), count: 1 }).collect();
    profile.steps.add(1 << 40, 1 << 39, Step::default);
    // The recorder has 32 buckets an octave.
    let durations = Vec::from_iter((0..buckets).map(|n| (1e5 * (n as f64 / 32.0).exp2()) as u64));
    let (total_ns, max_ns) = (durations.iter().sum(), durations[durations.len() - 1]);
    for (parent, section, key, thread) in (0..records).map(shape) {
        let path = Path { parent, section, key, overflow: false };
        if profile.paths.last() != Some(&path) {
            profile.paths.push(path);
        }
        let histogram =
            Histogram::from_parts(durations.iter().map(|&ns| (ns, 1)), durations[0], max_ns);
        let figures = Figures {
            calls: buckets,
            total_ns,
            self_ns: total_ns,
            histogram,
            ..Default::default()
        };
        let step = if parent.is_some() { StepRole::Inside } else { StepRole::Phase };
        let path = profile.paths.len() - 1;
        profile.records.push(Record { path, thread, step, figures, ..Record::default() });
    }
    profile
}

#[test]
fn a_report_takes_little_beyond_its_profile_and_copies_no_histogram() {
    use Format::*;
    // The quick run is enough. With an eighth of 25,000 records, every list that doubles is just as
    // full, and 100 buckets never take less than one.
    let (records, sizes) = match std::env::var("PATHS") {
        Ok(paths) => (paths.parse().unwrap(), &[1, 100][..]),
        Err(_) => (3125, &[100][..]),
    };
    for (name, shape) in SHAPES {
        for &buckets in sizes {
            let (profile, size) = peak_of(|| profile(shape, records, buckets));
            let analysis = peak_of(|| drop(Analysis::new(&profile))).1 / records;
            print!(
                "{name:22}{buckets:3} buckets: Profile {:4}, Analysis {analysis:4}",
                size / records
            );
            for format in [Text, Json, Html, Csv, Folded, Prometheus] {
                let (text, peak) = peak_of(|| profile.render(format).unwrap());
                print!(", {format:?} {} ({} of text)", peak / records, text.len() / records);
                // A string doubles as it grows, and what it has not yet filled is not resident.
                let most = (MOST_BYTES * records).max(2 * text.len());
                assert!(peak <= most, "{name} as {format:?}: {peak} bytes");
            }
            println!();
        }
    }
}
