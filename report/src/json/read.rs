//! Reading a saved profile.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{FORMAT, VERSION, validate};
use crate::Profile;
use crate::model::{
    Count, CounterInfo, Device, FunctionSamples, Merged, Path, Peak, Record, Run, SectionInfo,
    Split, Steps, Thread,
};

/// Why some text is not a usable profile.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JsonError {
    /// There is nothing but white space.
    Empty,
    /// The JSON ends early.
    CutShort,
    /// It is something else, described here.
    Foreign(&'static str),
    /// It has this version, which a later release writes.
    Newer(u64),
    /// The syntax is broken, or a field is missing or of the wrong type.
    Malformed(String),
    /// Its parts contradict each other.
    Inconsistent(String),
}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("the file is empty"),
            Self::CutShort => f.write_str("the file is cut short: its JSON ends early"),
            Self::Foreign(what) => write!(f, "not a phasetime profile: {what}"),
            Self::Newer(version) => write!(
                f,
                "the profile has version {version}, newer than version {VERSION} that this \
                 phasetime reads; upgrade phasetime"
            ),
            Self::Malformed(cause) => write!(f, "malformed profile: {cause}"),
            Self::Inconsistent(cause) => write!(f, "inconsistent profile: {cause}"),
        }
    }
}

impl std::error::Error for JsonError {}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        if error.is_eof() { Self::CutShort } else { Self::Malformed(error.to_string()) }
    }
}

impl Profile {
    /// Reads what [`to_json`](Self::to_json) wrote, however it was reformatted or reordered since.
    ///
    /// # Errors
    ///
    /// If the text is no profile, is newer than this crate, or contradicts itself. A profile that
    /// is returned is safe to analyse and render.
    pub fn from_json(text: &str) -> Result<Self, JsonError> {
        let text = text.trim_start_matches('\u{feff}');
        match text.trim_start().chars().next() {
            None => return Err(JsonError::Empty),
            Some('{') => {}
            Some(_) => {
                return Err(JsonError::Foreign(
                    "it is not a JSON object; save one with PHASETIME_OUT=profile.json",
                ));
            }
        }
        match serde_json::from_str::<Document>(text) {
            Ok(document) => {
                let version = check_header(&document.format, &document.version)?;
                document.into_profile(version)
            }
            // serde_json reports a number that is cut after its sign or point as invalid, and not
            // as an early end.
            Err(_) if text.ends_with(['.', '-', '+', 'e']) => Err(JsonError::CutShort),
            Err(error) => {
                // A foreign or newer file fails on some field, but its header gives the more useful
                // cause.
                let header: Header = serde_json::from_str(text)?;
                if header.trace_events.is_some() {
                    return Err(JsonError::Foreign("it is a trace, which Perfetto opens"));
                }
                check_header(&header.format, &header.version)?;
                Err(error.into())
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    format: Value,
    version: Value,
    #[serde(rename = "traceEvents")]
    trace_events: Option<IgnoredAny>,
}

/// Returns the version.
fn check_header(format: &Value, version: &Value) -> Result<u64, JsonError> {
    if format != FORMAT {
        return Err(JsonError::Foreign(r#"it lacks "format": "phasetime""#));
    }
    match version.as_u64() {
        Some(version @ 1..=VERSION) => Ok(version),
        Some(version) if version > VERSION => Err(JsonError::Newer(version)),
        _ => Err(JsonError::Malformed(format!(
            "`version` must be an integer from 1 to {VERSION}, not {version}"
        ))),
    }
}

/// An entry of a table that others refer to, beside any figures that were derived for it.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Numbered<Item, Derived = ()> {
    /// Its position, so that references survive the sorting of a list.
    id: Option<usize>,
    #[serde(flatten)]
    item: Item,
    #[serde(flatten)]
    derived: Derived,
}

#[derive(Deserialize)]
#[serde(expecting = "a profile")]
struct Document {
    format: Value,
    version: Value,
    title: Option<String>,
    wall_ns: u64,
    #[serde(default)]
    is_warmup: bool,
    #[serde(default)]
    run: Run,
    #[serde(default)]
    metadata: BTreeMap<String, String>,
    #[serde(default)]
    peak: Peak,
    sections: Vec<Numbered<SectionInfo, SectionSums>>,
    counters: Vec<Numbered<CounterInfo, CounterSum>>,
    steps: Steps,
    #[serde(default)]
    threads: Vec<Numbered<Thread>>,
    #[serde(default)]
    devices: Vec<Numbered<Device>>,
    #[serde(default)]
    paths: Vec<Numbered<Path>>,
    #[serde(default)]
    records: Vec<Record>,
    #[serde(default)]
    counts: Vec<Count>,
    #[serde(default)]
    split: Split,
    #[serde(default)]
    backward_steps: u64,
    #[serde(default)]
    throttled: Vec<String>,
    memory_limit: Option<u64>,
    merged: Option<Merged>,
    function_samples: Option<FunctionSamples>,
    warmup: Option<Box<Document>>,
}

/// The figures of a section that are exact sums of its records, so that reading can check them.
#[derive(Deserialize)]
pub(super) struct SectionSums {
    pub calls: u64,
    pub total_ns: u64,
    pub self_ns: u64,
}

#[derive(Deserialize)]
pub(super) struct CounterSum {
    pub value: u64,
}

impl Document {
    /// Version 1 has no split of self time, which reads as unknown, and no span of steps. Its
    /// histograms lack the cancelled calls, and its sections' `self_ns` the open ones.
    fn into_profile(mut self, version: u64) -> Result<Profile, JsonError> {
        if self.warmup.as_ref().is_some_and(|warmup| warmup.warmup.is_some()) {
            return Err(JsonError::Inconsistent("the warm-up has a warm-up of its own".into()));
        }
        for process in self.merged.iter_mut().flat_map(|of| &mut of.processes) {
            // Version 1 has a rank only in the name: `rank 3`, or `rank 3 (FILE)`.
            let named = || process.name.strip_prefix("rank ")?.split(" (").next()?.parse().ok();
            process.rank = if version == 1 { named() } else { process.rank };
        }
        let (sections, section_sums) = in_id_order("sections", self.sections)?;
        let (counters, counter_sums) = in_id_order("counters", self.counters)?;
        let profile = Profile {
            title: self.title,
            wall_ns: self.wall_ns,
            run: self.run,
            metadata: self.metadata,
            peak: self.peak,
            sections,
            counters,
            threads: in_id_order("threads", self.threads)?.0,
            paths: in_id_order("paths", self.paths)?.0,
            records: self.records,
            counts: self.counts,
            steps: self.steps,
            devices: in_id_order("devices", self.devices)?.0,
            split: self.split,
            backward_steps: self.backward_steps,
            throttled: self.throttled,
            memory_limit: self.memory_limit,
            warmup: self
                .warmup
                .map(|warmup| warmup.into_profile(version).map(Box::new))
                .transpose()?,
            is_warmup: self.is_warmup,
            merged: self.merged,
            function_samples: self.function_samples,
            ..Profile::default()
        };
        validate::structure(&profile)
            .and_then(|()| validate::sums(&profile, &section_sums, &counter_sums, version))
            .map_err(JsonError::Inconsistent)?;
        Ok(profile)
    }
}

fn in_id_order<Item, Derived>(
    table: &str,
    rows: Vec<Numbered<Item, Derived>>,
) -> Result<(Vec<Item>, Vec<Derived>), JsonError> {
    let mut rows: Vec<_> =
        rows.into_iter().enumerate().map(|(at, row)| (row.id.unwrap_or(at), row)).collect();
    rows.sort_by_key(|&(id, _)| id);
    match rows.iter().enumerate().find(|&(at, &(id, _))| at != id) {
        Some((at, &(id, _))) if id < at => {
            Err(JsonError::Inconsistent(format!("`{table}` has the id {id} twice")))
        }
        Some((at, _)) => Err(JsonError::Inconsistent(format!("`{table}` lacks the id {at}"))),
        None => Ok(rows.into_iter().map(|(_, row)| (row.item, row.derived)).unzip()),
    }
}
