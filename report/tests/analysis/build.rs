//! Builds profiles from paths written as `forward/layer[3]/gemm[64x64]`.

use std::{collections::HashMap, time::Duration};

use phasetime_report::{
    Profile, TextOptions,
    model::{
        Count, CounterInfo, Device, Figures, Histogram, Key, Nesting, Path, Record, SectionInfo,
        Source, Step, StepPhase, StepRole, Thread,
    },
};

pub const US: u64 = 1_000;
pub const MS: u64 = 1_000_000;

pub fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= expected.abs() * 1e-9, "{value} is not {expected}");
}

pub fn text(profile: &Profile, view: &str, width: usize) -> String {
    profile.to_text(&TextOptions { view: view.parse().unwrap(), width, color: false })
}

/// The words of the first line that starts with `start`, tree lines aside.
#[track_caller]
pub fn line(text: &str, start: &str) -> String {
    let mut lines = text.lines().map(|line| line.trim_start_matches([' ', '│', '├', '└']));
    let line = lines.find(|line| line.starts_with(start));
    let line = line.unwrap_or_else(|| panic!("no line starts with {start:?} in\n{text}"));
    let is_bar = |word: &str| word.chars().all(|c| ('█'..='▏').contains(&c));
    line.split_whitespace().filter(|word| !is_bar(word)).collect::<Vec<_>>().join(" ")
}

/// Returns `value` after `change`, for the types that a struct literal cannot make.
pub fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

pub fn step(number: u64, duration_ns: u64, covered_ns: u64) -> Step {
    with(Step::default(), |step| {
        (step.number, step.duration_ns, step.covered_ns) = (number, duration_ns, covered_ns);
    })
}

/// Builds a profile. Its other fields say how the calls that are added next are recorded.
#[derive(Default)]
pub struct Builder {
    pub profile: Profile,
    pub source: Source,
    pub nesting: Nesting,
    pub in_steps: bool,
    thread: usize,
    paths: HashMap<Path, usize>,
}

impl Builder {
    pub fn new(wall_ns: u64) -> Self {
        let mut builder = Self::default();
        builder.profile.wall_ns = wall_ns;
        builder.on("main");
        builder
    }

    pub fn on(&mut self, name: &str) -> &mut Self {
        let thread = Thread { name: name.to_owned(), count: 1 };
        self.thread =
            position_or_push(&mut self.profile.threads, |known| known.name == name, thread);
        self
    }

    pub fn section(&mut self, label: &str) -> usize {
        let (set, label) = label.rsplit_once("::").unwrap_or(("app::Phase", label));
        let section = SectionInfo { set: set.into(), label: label.into(), ..Default::default() };
        position_or_push(
            &mut self.profile.sections,
            |known| known.set == set && known.label == label,
            section,
        )
    }

    pub fn category(&mut self, category: &str, labels: &[&str]) {
        for label in labels {
            let section = self.section(label);
            self.profile.sections[section].category = Some(category.to_owned());
        }
    }

    /// A leading `!` names a section's overflow row.
    pub fn path(&mut self, text: &str) -> usize {
        let mut parent = None;
        for part in text.trim_start_matches('!').split('/') {
            let (label, key) = part.split_once('[').unwrap_or((part, ""));
            let key = key.strip_suffix(']').map(parse_key);
            let path =
                Path { parent, section: self.section(label), key, overflow: text.starts_with('!') };
            let paths = &mut self.profile.paths;
            parent = Some(*self.paths.entry(path.clone()).or_insert_with(|| {
                paths.push(path);
                paths.len() - 1
            }));
        }
        parent.unwrap()
    }

    /// Records (calls, nanoseconds each) pairs.
    pub fn calls(&mut self, path: &str, calls: &[(u64, u64)]) -> &mut Figures {
        let mut figures = Figures::default();
        for &(count, ns) in calls {
            figures.calls += count;
            figures.total_ns += count * ns;
            figures.histogram.merge(&Histogram::from_parts([(ns, count)], ns, ns));
        }
        let step = match (self.in_steps, path.contains('/')) {
            (false, _) => StepRole::Outside,
            (true, false) => StepRole::Phase,
            (true, true) => StepRole::Inside,
        };
        let (path, thread) = (self.path(path), self.thread);
        let record =
            Record { path, thread, source: self.source, nesting: self.nesting, step, figures };
        self.profile.records.push(record);
        &mut self.profile.records.last_mut().unwrap().figures
    }

    pub fn call(&mut self, path: &str, ns: u64) -> &mut Figures {
        self.calls(path, &[(1, ns)])
    }

    pub fn open(&mut self, path: &str, ns: u64) {
        let figures = self.calls(path, &[]);
        (figures.open_calls, figures.open_ns) = (1, ns);
    }

    /// Futures that are each busy for `busy_ns` out of `elapsed_ns`.
    pub fn futures(
        &mut self,
        path: &str,
        calls: u64,
        busy_ns: u64,
        elapsed_ns: u64,
    ) -> &mut Figures {
        let figures = self.calls(path, &[(calls, elapsed_ns)]);
        (figures.total_ns, figures.waiting_ns) = (calls * busy_ns, calls * (elapsed_ns - busy_ns));
        figures
    }

    pub fn count(&mut self, label: &str, path: Option<&str>, value: u64) {
        let info =
            CounterInfo { set: "app::Event".into(), label: label.into(), ..Default::default() };
        let counter =
            position_or_push(&mut self.profile.counters, |known| known.label == label, info);
        let path = path.map(|path| self.path(path));
        self.profile.counts.push(Count {
            counter,
            path,
            thread: self.thread,
            in_step: self.in_steps,
            value,
        });
    }

    /// Adds `count` equal steps, each with these phases.
    pub fn steps(&mut self, count: u64, duration_ns: u64, phases: &[(&str, u64)]) {
        let covered_ns = phases.iter().map(|&(_, ns)| ns).sum();
        let described: Vec<_> =
            phases.iter().map(|&(label, ns)| step_phase(label, 0, ns)).collect();
        for _ in 0..count {
            let (number, phases) = (self.profile.steps.count + 1, described.clone());
            let step = with(step(number, duration_ns, covered_ns), |step| step.phases = phases);
            self.profile.steps.add(duration_ns, covered_ns, || step);
        }
        self.in_steps = true;
        for &(label, ns) in phases {
            self.calls(label, &[(count, ns)]);
        }
    }

    /// Adds a device, which measures later calls.
    pub fn device(&mut self, name: &str, method: &str, timer_cost_ns: u64) {
        self.source = Source::Device(self.profile.devices.len());
        let device = Device {
            name: name.into(),
            method: method.into(),
            timer_cost_ns,
            ..Default::default()
        };
        self.profile.devices.push(device);
    }

    /// Adds intervals to the latest device, each after a gap.
    pub fn launch(&mut self, path: &str, count: u64, gap_ns: u64, ns: u64) -> &mut Figures {
        let device = self.profile.devices.last_mut().unwrap();
        let mut idle_ns = 0;
        for _ in 0..count {
            let start_ns = device.frontier_ns.unwrap_or(0) + gap_ns;
            idle_ns += device.add(start_ns, start_ns + ns);
        }
        let figures = self.calls(path, &[(count, ns)]);
        figures.idle_ns = idle_ns;
        figures
    }

    /// Gives each guard record the self time that its children on the same thread leave.
    pub fn finish(self) -> Profile {
        let mut profile = self.profile;
        let mut in_children = HashMap::new();
        for record in profile.records.iter().filter(|record| record.source == Source::Guard) {
            let parent = profile.paths[record.path].parent;
            *in_children.entry((parent, record.thread)).or_insert(0) += record.figures.total_ns;
        }
        for record in profile.records.iter_mut().filter(|record| record.source == Source::Guard) {
            let left_ns = in_children.entry((Some(record.path), record.thread)).or_insert(0);
            let taken_ns = record.figures.total_ns.min(*left_ns);
            *left_ns -= taken_ns;
            record.figures.self_ns = record.figures.total_ns - taken_ns;
        }
        profile
    }
}

pub fn step_phase(label: &str, depth: usize, total_ns: u64) -> StepPhase {
    with(StepPhase::new("app::Phase", label, depth), |phase| {
        (phase.calls, phase.total_ns) = (1, total_ns)
    })
}

fn position_or_push<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, item: T) -> usize {
    items.iter().position(is_it).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

fn parse_key(text: &str) -> Key {
    let sides: Result<Vec<i128>, _> = text.split('x').map(str::parse).collect();
    match (sides, text.split_once(' ')) {
        _ if text == "*" => Key::Other,
        (Ok(sides), _) if sides.len() == 1 => Key::Int(sides[0]),
        (Ok(sides), _) => Key::Shape(sides),
        (_, Some((name, key))) => (name, parse_key(key)).into(),
        _ => text.into(),
    }
}
