//! Profiles with known contents.

use fastrand::Rng;
use phasetime_report::{Profile, compare::Merger, model::*};

pub const MS: u64 = 1_000_000;

/// Text that means something in one format or another.
pub const AWKWARD: [&str; 14] = [
    "</script><b>x</b>",
    "say \"hi\" \\ there",
    "a|b \\| c",
    "a;b,c",
    "two\nlines\r\nhere",
    "\x1b[31mred",
    "=SUM(A1:A9)",
    "@everyone #12",
    "`tick` *star* _under_ ~~gone~~",
    "[link](page) ![i](p) &amp;",
    "# stage 2",
    "- item $x$ :smile:",
    "www.example.com",
    "注意 ü",
];

/// Text that every format prints as it is, so that rows can be matched by name.
pub const PLAIN: [&str; 14] = [
    "load", "Parse", "wait", "submit", "copy", "gemm", "bytes", "sort", "query", "audit", "io",
    "draw", "mix", "norm",
];

type Words = [&'static str; 14];

/// The seeds of a test. `PHASETIME_TEST_SEEDS` asks for a longer run than the usual one.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("PHASETIME_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

pub fn merged(profiles: [Profile; 2]) -> Profile {
    let mut merger = Merger::default();
    profiles.into_iter().for_each(|profile| merger.add("file", profile));
    merger.finish()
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

/// Builds a consistent profile, call by call.
pub struct Builder(pub Profile);

impl Default for Builder {
    fn default() -> Self {
        let run = with(Run::default(), |run| {
            (run.program, run.cpu, run.cores) = ("app".into(), "Test CPU".into(), 2);
            (run.platform, run.clock) = ("x86_64-linux".into(), "custom".into());
            run.build = "release".into();
        });
        let threads = vec![Thread { name: "main".into(), count: 1 }];
        Self(with(Profile::default(), |new| {
            (new.wall_ns, new.run, new.threads) = (1000 * MS, run, threads)
        }))
    }
}

fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

impl Builder {
    pub fn declare(&mut self, label: &str) -> usize {
        let info = SectionInfo { set: "app::Phase".into(), label: label.into(), ..<_>::default() };
        position_or_push(&mut self.0.sections, info)
    }

    /// Adds calls under `parent`, whose own calls must be there and cover them. Returns their path.
    pub fn calls(
        &mut self,
        parent: Option<usize>,
        label: &str,
        key: Option<Key>,
        ns: &[u64],
    ) -> usize {
        let section = self.declare(label);
        let path =
            position_or_push(&mut self.0.paths, Path { parent, section, key, overflow: false });
        let total_ns = ns.iter().sum();
        let mut figures =
            Figures { calls: ns.len() as u64, total_ns, self_ns: total_ns, ..<_>::default() };
        ns.iter().for_each(|&ns| figures.histogram.add(ns));
        if let Some(above) = self.0.records.iter_mut().find(|record| Some(record.path) == parent) {
            above.figures.self_ns -= total_ns;
        }
        let step = match (self.0.steps.count, parent) {
            (0, _) => StepRole::Outside,
            (_, None) => StepRole::Phase,
            (_, Some(_)) => StepRole::Inside,
        };
        self.0.records.push(Record { path, step, figures, ..<_>::default() });
        path
    }

    pub fn root(&mut self, label: &str, ns: &[u64]) -> usize {
        self.calls(None, label, None, ns)
    }

    /// Adds time that was measured elsewhere.
    pub fn external(&mut self, label: &str, ns: &[u64]) {
        self.root(label, ns);
        let record = self.0.records.last_mut().unwrap();
        (record.source, record.figures.self_ns) = (Source::External, 0);
    }

    /// Adds an interval for each of the steps that a device timed.
    pub fn kernel(&mut self, label: &str, ns: &[u64]) {
        self.external(label, ns);
        self.0.records.last_mut().unwrap().source = Source::Device(self.0.devices.len());
        self.0.devices.push(Device { steps: ns.len() as u64, ..Device::default() });
    }

    /// Adds steps. Calls added after this are inside them.
    pub fn steps(&mut self, ns: &[u64]) {
        for &duration_ns in ns {
            let number = self.0.steps.count + 1;
            self.0.steps.add(duration_ns, duration_ns, || step(number, duration_ns, duration_ns));
        }
    }

    pub fn count(&mut self, label: &str, value: u64) {
        let info = CounterInfo { set: "app::Event".into(), label: label.into(), ..<_>::default() };
        let counter = position_or_push(&mut self.0.counters, info);
        let in_step = self.0.steps.count > 0;
        self.0.counts.push(Count { counter, path: None, thread: 0, in_step, value });
    }
}

/// A load of 50 ms, then ten steps of 10 ms: forward 6 ms with two layers, and backward 4 ms.
pub fn trainer() -> Profile {
    let mut run = Builder::default();
    run.root("load", &[50 * MS]);
    run.steps(&[10 * MS; 10]);
    let forward = run.root("forward", &[6 * MS; 10]);
    run.calls(Some(forward), "layer", Some(0.into()), &[2 * MS; 10]);
    run.calls(Some(forward), "layer", Some(1.into()), &[3 * MS; 10]);
    run.root("backward", &[4 * MS; 10]);
    run.external("upload", &[MS; 10]);
    run.declare("unused");
    run.count("tokens", 640);
    run.0
}

/// Every awkward text as a label, a key, a counter, a thread and metadata.
pub fn awkward() -> Profile {
    let mut run = Builder::default();
    for text in AWKWARD {
        let parent = run.root(text, &[3 * MS]);
        run.calls(Some(parent), "keyed", Some(text.into()), &[MS]);
        run.count(text, 7);
        run.0.metadata.insert(text.into(), text.into());
    }
    run.0.title = Some(AWKWARD.concat());
    run.0.threads[0].name = AWKWARD.concat();
    run.0.run.program = AWKWARD.concat();
    run.0
}

fn maybe<T>(rng: &mut Rng, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    rng.bool().then(|| make(rng))
}

/// Any magnitude up to `2^bits`, and often zero.
fn amount(rng: &mut Rng, bits: u32) -> u64 {
    maybe(rng, |rng| rng.u64(..) >> rng.u32(64 - bits..64)).unwrap_or(0)
}

fn key(rng: &mut Rng, words: &Words) -> Key {
    let text = |rng: &mut Rng| words[rng.usize(..words.len())].to_owned();
    match rng.u8(..12) {
        0 => rng.i64(..).into(),
        1 => rng.u64(..).into(),
        2 => [rng.i64(..), 2, -3].into(),
        3 => Key::Text(text(rng)),
        4 => Key::Text("7".into()),
        5 => Key::Named(text(rng), Box::new([u64::MAX, 0].into())),
        6 => Key::Other,
        _ => rng.u8(..3).into(),
    }
}

fn figures(rng: &mut Rng, bits: u32, split: Split) -> Figures {
    let mut histogram = Histogram::default();
    (0..rng.u8(..6)).for_each(|_| histogram.add(amount(rng, bits)));
    let (total_ns, cancelled) = (amount(rng, bits), rng.u64(..3));
    let self_ns = rng.u64(..=total_ns);
    let absent_ns = rng.u64(..=self_ns);
    let blocked_ns = rng.u64(..=absent_ns);
    let only = |wanted: Split, ns: u64| if split == wanted { ns } else { 0 };
    Figures {
        calls: histogram.count() + cancelled,
        total_ns,
        self_ns,
        self_blocked_ns: only(Split::Whole, blocked_ns),
        self_preempted_ns: only(Split::Whole, absent_ns - blocked_ns),
        self_off_cpu_ns: only(Split::CpuOnly, absent_ns),
        waiting_ns: amount(rng, bits),
        cancelled,
        open_calls: rng.u64(..2),
        open_ns: amount(rng, bits),
        pending_calls: rng.u64(..2),
        pending_ns: amount(rng, bits),
        flops: wide_amount(rng, bits),
        bytes: wide_amount(rng, bits),
        items: amount(rng, bits),
        allocations: amount(rng, bits),
        allocated_bytes: amount(rng, bits),
        idle_ns: amount(rng, bits),
        estimated_calls: rng.u64(..=histogram.count()),
        variance: rng.f64() * amount(rng, bits) as f64,
        doubt_ns: amount(rng, bits),
        overhead_ns: amount(rng, bits),
        histogram,
    }
}

/// A valid profile in which every field may be set, with amounts up to `2^bits`.
pub fn random(rng: &mut Rng, bits: u32) -> Profile {
    let mut profile = random_window(rng, bits, &AWKWARD);
    profile.warmup = maybe(rng, |rng| {
        with(random_window(rng, bits, &AWKWARD), |warmup| warmup.is_warmup = true).into()
    });
    profile
}

/// The same without a warm-up, and with every name taken from `words`.
pub fn random_window(rng: &mut Rng, bits: u32, words: &Words) -> Profile {
    let text = |rng: &mut Rng| words[rng.usize(..words.len())].to_owned();
    let key = |rng: &mut Rng| key(rng, words);
    let mut profile = Builder::default().0;
    profile.split = [Split::Unknown, Split::CpuOnly, Split::Whole][rng.usize(..3)];
    if rng.u8(..16) == 0 {
        profile.run.clock = "none".into();
    }
    profile.title = maybe(rng, text);
    profile.wall_ns = amount(rng, bits);
    profile.backward_steps = amount(rng, bits);
    profile.run.rank = maybe(rng, |rng| rng.u64(..));
    profile.metadata.insert(text(rng), text(rng));
    profile.peak.flops_per_second = maybe(rng, |rng| 1.0 + rng.f64() * 1e15);
    profile.peak.bytes_per_second = maybe(rng, |rng| 1.0 + rng.f64() * 1e12);
    profile.threads.push(Thread { name: text(rng), count: rng.u64(1..9) });
    let first = rng.usize(..4);
    for (at, label) in words[first..first + 5].iter().enumerate() {
        let (set, label) = (format!("app::Set{}", at / 3), label.to_string());
        let [description, category, gate, unit] = [(); 4].map(|()| maybe(rng, text));
        let counter =
            CounterInfo { set: set.clone(), label: label.clone(), description: gate.clone(), unit };
        profile.counters.push(counter);
        profile.sections.push(SectionInfo { set, label, description, category, gate });
    }
    let [timer_cost_ns, intervals, busy_ns, idle_ns, lost] = [(); 5].map(|()| amount(rng, bits));
    let (name, method) = (text(rng), text(rng));
    profile.devices.push(Device {
        name,
        method,
        timer_cost_ns,
        intervals,
        busy_ns,
        idle_ns,
        long_gaps_ns: idle_ns / 2,
        lost,
        frontier_ns: None,
        steps: amount(rng, 20),
        untimed_steps: amount(rng, 20),
    });
    for _ in 0..rng.u8(..20) {
        let parent = rng.choice(0..profile.paths.len()).filter(|_| rng.u8(..4) > 0);
        let overflow = parent.is_none() && rng.u8(..5) == 0;
        let path = Path { parent, section: rng.usize(..5), key: maybe(rng, key), overflow };
        let (path, thread) = (position_or_push(&mut profile.paths, path), rng.usize(..2));
        profile.records.push(Record {
            path,
            thread,
            source: [Source::Guard, Source::Guard, Source::External, Source::Device(0)]
                [rng.usize(..4)],
            nesting: [Nesting::Outermost, Nesting::InSameSection, Nesting::InSameKey]
                [rng.usize(..3)],
            step: [StepRole::Outside, StepRole::Phase, StepRole::Inside][rng.usize(..3)],
            figures: figures(rng, bits, profile.split),
        });
        let (counter, path, in_step) = (rng.usize(..5), maybe(rng, |_| path), rng.bool());
        profile.counts.push(Count { counter, path, thread, in_step, value: amount(rng, bits) });
    }
    for number in 0..amount(rng, 11) {
        let duration_ns = amount(rng, bits);
        let covered_ns = rng.u64(..=duration_ns);
        let SectionInfo { set, label, .. } = profile.sections[0].clone();
        profile.steps.add(duration_ns, covered_ns, || {
            let mut phase = StepPhase::new(&set, &label, 0);
            (phase.key, phase.external) = (maybe(rng, key), rng.bool());
            (phase.calls, phase.total_ns, phase.waiting_ns) = (2, covered_ns, 7);
            (phase.attached, phase.overflow) = (rng.bool(), rng.bool());
            phase.self_ns = rng.u64(..=covered_ns);
            for part in [
                &mut phase.self_blocked_ns,
                &mut phase.self_preempted_ns,
                &mut phase.self_off_cpu_ns,
            ] {
                *part = rng.u64(..=covered_ns / 3);
            }
            with(step(number, duration_ns, covered_ns), |step| {
                step.is_warmup = rng.bool();
                (step.label, step.start_ns) = (maybe(rng, text), amount(rng, bits));
                for part in
                    [&mut step.waiting_ns, &mut step.other_blocked_ns, &mut step.other_preempted_ns]
                {
                    *part = rng.u64(..=(duration_ns - covered_ns) / 3);
                }
                step.counts.push(StepCount::new(&set, &label, 3));
                step.phases.push(phase);
            })
        });
    }
    let Steps { total_ns, covered_ns, .. } = profile.steps;
    profile.steps.span_ns = rng.u64(..=total_ns);
    profile.memory_limit = maybe(rng, |rng| amount(rng, bits));
    if profile.split == Split::Whole {
        profile.steps.other_blocked_ns = rng.u64(..=(total_ns - covered_ns) / 2);
        profile.steps.other_preempted_ns = rng.u64(..=(total_ns - covered_ns) / 2);
    }
    profile
}

/// An amount that may pass 64 bits. It has few enough significant digits to survive a tool that
/// rewrites it as a float.
fn wide_amount(rng: &mut Rng, bits: u32) -> u128 {
    let amount = u128::from(amount(rng, bits));
    if bits > 60 && rng.bool() { amount >> 16 << 48 } else { amount }
}

/// The JSON that a page's script draws from.
pub fn data_of_page(page: &str) -> &str {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    rest.split_once("</script>").unwrap().0
}
