//! The section of each kernel and each kind of copy, with a label that fits a table.

use std::collections::{BTreeSet, HashMap};
use std::ffi::CStr;
use std::fmt;
use std::sync::Mutex;

use cpp_demangle::{DemangleOptions, Symbol};
use phasetime::__private::DeviceSection;

use super::records::Work;
use crate::{Gpu, lock};

/// The bytes that mangled names may take, with an allowance for each one's entries in tables.
const NAME_BYTES: usize = 2 << 20;
const ENTRY_BYTES: usize = 200;
/// A name up to this long is its own label. A table may cut a longer one, which therefore gets a tag.
const LONGEST_UNTAGGED: usize = 32;
const LONGEST_BEFORE_TAG: usize = 40;
/// How many of a label's first letters a table shows, however narrow it is.
const ALWAYS_SHOWN: usize = 8;
const LONGEST_DESCRIPTION: usize = 2_000;
/// A longer name stays mangled. A few hundred bytes of nested templates can stand for gigabytes.
const LONGEST_DEMANGLED: usize = 64 << 10;

/// By `CUpti_ActivityMemcpyKind`. CUDA's arrays are on the device.
const DIRECTIONS: [&str; 11] = [
    "",
    " to device",
    " to host",
    " to device",
    " to host",
    " on device",
    " on device",
    " on device",
    " on device",
    " on host",
    " between devices",
];

/// A lasting copy of a kernel's name, unless it is new and there is no room.
pub fn keep(name: &CStr) -> Option<&'static str> {
    static KEPT: Mutex<(BTreeSet<&str>, usize)> = Mutex::new((BTreeSet::new(), 0));
    let (name, (names, bytes)) = (name.to_string_lossy(), &mut *lock(&KEPT));
    if let Some(known) = names.get(&*name) {
        return Some(known);
    }
    let needed = *bytes + name.len() + ENTRY_BYTES;
    let name =
        &*String::leak((needed <= NAME_BYTES && !name.trim().is_empty()).then(|| name.into())?);
    *bytes = needed;
    names.insert(name);
    Some(name)
}

#[derive(Default)]
pub struct Sections {
    of_work: HashMap<Work, DeviceSection>,
    /// The hash of the whole name that each shown start and tag stand for.
    tagged: HashMap<String, u64>,
}

impl Sections {
    pub fn of(&mut self, work: Work) -> DeviceSection {
        if let Some(&known) = self.of_work.get(&work) {
            return known;
        }
        let section = self.declare(work).unwrap_or_else(|| DeviceSection::of(Gpu::Work));
        self.of_work.insert(work, section);
        section
    }

    fn declare(&mut self, work: Work) -> Option<DeviceSection> {
        let (label, description, category) = match work {
            Work::Kernel(name) => {
                let name = name?;
                let whole = demangled(name, DemangleOptions::new()).unwrap_or(name.to_owned());
                if whole.chars().count() <= LONGEST_UNTAGGED {
                    (whole, String::new(), "")
                } else {
                    let start = clipped(&bare_name(name), LONGEST_BEFORE_TAG);
                    let label = format!("{start} #{}", self.tag(&start, &whole));
                    (label, clipped(&whole, LONGEST_DESCRIPTION), "")
                }
            }
            Work::Copy { direction, is_pageable } => {
                let direction = DIRECTIONS.get(usize::from(direction)).unwrap_or(&"");
                let memory = if is_pageable { " (pageable)" } else { "" };
                (format!("memcpy{direction}{memory}"), String::new(), "transfer")
            }
            Work::Memset => ("memset".to_owned(), String::new(), ""),
        };
        DeviceSection::declare(label.leak(), description.leak(), category)
    }

    /// Three letters or digits, which even the narrowest table shows. They are a hash of the whole
    /// name, and so the same in every run, unless a kernel that starts alike has taken them.
    fn tag(&mut self, start: &str, whole: &str) -> String {
        // This is FNV-1a. The standard library's hashes may change with the compiler.
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = whole.bytes().fold(0xcbf2_9ce4_8422_2325, mix);
        let mut number = (hash >> 32) as u32;
        loop {
            let digit = |place| char::from_digit(number / place % 36, 36);
            let tag: String = [36 * 36, 36, 1].into_iter().filter_map(digit).collect();
            let as_shown = start.chars().take(ALWAYS_SHOWN).chain(tag.chars()).collect();
            if *self.tagged.entry(as_shown).or_insert(hash) == hash {
                return tag;
            }
            number = number.wrapping_add(1);
        }
    }
}

fn demangled(name: &str, options: DemangleOptions) -> Option<String> {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, more: &str) -> fmt::Result {
            self.0.push_str(more);
            if self.0.len() > LONGEST_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
        }
    }
    // Without this prefix, a kernel called `f` would be read as the type `float`.
    let symbol = Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?;
    let mut text = Bounded(String::new());
    symbol.structured_demangle(&mut text, &options.no_return_type()).ok()?;
    Some(text.0)
}

/// A kernel's name without its namespaces and parameters.
fn bare_name(name: &str) -> String {
    match demangled(name, DemangleOptions::new().no_params()) {
        Some(name) => without_namespaces(&name),
        None => function_in(name).unwrap_or(name).to_owned(),
    }
}

/// The function's own name in a mangled one that cannot be read whole, as when it holds one of
/// nvcc's lambdas. It is the last of the words at the start, each of which follows its length.
fn function_in(mangled: &str) -> Option<&str> {
    let (mut rest, mut last) = (mangled.strip_prefix("_Z")?.trim_start_matches(['N', 'L']), None);
    while let Some(digits @ 1..) = rest.find(|c: char| !c.is_ascii_digit()) {
        let (word, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        (last, rest) = (Some(word), after);
    }
    last
}

/// Turns `a::f<b::T<int> >` into `f<T<int>>`.
fn without_namespaces(name: &str) -> String {
    let mut short = String::new();
    let name = name.replace("(anonymous namespace)::", "").replace(" >", ">");
    for part in name.split_inclusive("::") {
        let Some(part) = part.strip_suffix("::") else { return short + part };
        let rest = part.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        short += rest;
        // What a template or a function holds would be unclear without it.
        if rest.len() == part.len() && !rest.is_empty() {
            short += "::";
        }
    }
    short
}

fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}
