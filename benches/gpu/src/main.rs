//! What timing each of 1,000 small wgpu dispatches a step costs, beside wgpu-profiler.
//!
//! ```sh
//! cargo run --release --manifest-path benches/gpu/Cargo.toml
//! ```
//!
//! Both run on wgpu 30, on one device, and are set against untimed steps. All variants take turns,
//! and each figure is the median over the rounds.

mod workload;

use std::time::{Duration, Instant};

use phasetime::launch;
use phasetime_gpu::Options;
use phasetime_gpu::wgpu_30::QueueTimer;
use wgpu_profiler::{GpuProfiler, GpuProfilerSettings};

use workload::Workload;

const DISPATCHES: u32 = 1_000;
/// A multiple of ten, so that a round at one step in ten holds exactly its share of timed steps.
const STEPS_PER_ROUND: u32 = 10;

#[phasetime::profile_sections]
enum Kernel {
    Add,
}

/// What some steps took.
#[derive(Clone, Copy, Default)]
struct Cost {
    /// The host's time to encode, submit and read results, which is all but its wait for the device.
    host: Duration,
    /// The time from the end of the submission until the device was done.
    device: Duration,
}

/// Times the three parts of a step.
fn measure(submit: impl FnOnce(), wait: impl FnOnce(), read: impl FnOnce()) -> Cost {
    let start = Instant::now();
    submit();
    let submitted = Instant::now();
    wait();
    let device = submitted.elapsed();
    read();
    Cost { host: start.elapsed() - device, device }
}

fn with_phasetime(work: &Workload, one_step_in: u64) -> impl FnMut() -> Cost {
    let options = Options::new().one_step_in(one_step_in);
    let timer = QueueTimer::with_options(&work.device, &work.queue, options);
    move || {
        let _step = phasetime::step();
        let submit = || {
            let mut encoder = timer.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            work.bind(&mut pass);
            for _ in 0..DISPATCHES {
                pass.time(launch!(Kernel::Add), |pass| pass.dispatch_workgroups(1, 1, 1));
            }
            drop(pass);
            timer.submit([encoder.finish()]);
        };
        measure(submit, || work.wait(), || _ = timer.poll(wgpu::PollType::Poll).unwrap())
    }
}

/// Shows the least that timing each dispatch can cost. Neighbours share a timestamp, and the
/// timestamps are read back but not looked at.
fn with_bare_timestamps(work: &Workload) -> impl FnMut() -> Cost {
    use wgpu::BufferUsages as Usage;
    let (ty, count) = (wgpu::QueryType::Timestamp, DISPATCHES + 1);
    let set = work.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count });
    let size = u64::from(count * wgpu::QUERY_SIZE);
    let usages = [Usage::QUERY_RESOLVE | Usage::COPY_SRC, Usage::COPY_DST | Usage::MAP_READ];
    let [resolved, readback] = usages.map(|usage| {
        let buffer = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        work.device.create_buffer(&buffer)
    });
    move || {
        let submit = || {
            let mut encoder = work.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            work.bind(&mut pass);
            pass.write_timestamp(&set, 0);
            for query in 1..count {
                pass.dispatch_workgroups(1, 1, 1);
                pass.write_timestamp(&set, query);
            }
            drop(pass);
            encoder.resolve_query_set(&set, 0..count, &resolved, 0);
            encoder.copy_buffer_to_buffer(&resolved, 0, &readback, 0, None);
            encoder.map_buffer_on_submit(&readback, wgpu::MapMode::Read, .., Result::unwrap);
            work.queue.submit([encoder.finish()]);
        };
        measure(submit, || work.wait(), || readback.unmap())
    }
}

fn with_wgpu_profiler(work: &Workload) -> impl FnMut() -> Cost {
    let settings = GpuProfilerSettings { enable_debug_groups: false, ..Default::default() };
    let profiler = std::cell::RefCell::new(GpuProfiler::new(&work.device, settings).unwrap());
    move || {
        let submit = || {
            let mut profiler = profiler.borrow_mut();
            let mut encoder = work.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            work.bind(&mut pass);
            for _ in 0..DISPATCHES {
                profiler.scope("add", &mut pass).dispatch_workgroups(1, 1, 1);
            }
            drop(pass);
            profiler.resolve_queries(&mut encoder);
            work.queue.submit([encoder.finish()]);
            profiler.end_frame().unwrap();
        };
        let read = || {
            let period = work.queue.get_timestamp_period();
            let results = profiler.borrow_mut().process_finished_frame(period).unwrap();
            assert_eq!(results.iter().flat_map(|result| &result.time).count(), DISPATCHES as usize);
        };
        measure(submit, || work.wait(), read)
    }
}

/// The median over the rounds, in microseconds a dispatch. The first round warms up.
fn median(seconds: impl Iterator<Item = f64>) -> f64 {
    let mut seconds: Vec<_> = seconds.skip(1).collect();
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2] * 1e6 / f64::from(STEPS_PER_ROUND * DISPATCHES)
}

/// Formats a part of the cost, and how much of it the timing adds. That is found round by round,
/// since the machine's speed drifts by more than the difference.
fn cells(costs: &[Cost], untimed: &[Cost], part: fn(&Cost) -> Duration) -> String {
    let seconds = |cost| part(cost).as_secs_f64();
    let added = costs.iter().zip(untimed).map(|(cost, untimed)| seconds(cost) - seconds(untimed));
    format!("{:.2} | {:.2}", median(costs.iter().map(seconds)), median(added))
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(51, |rounds| rounds.parse().expect("a count"));
    phasetime::configure(phasetime::Config::new().out("none"));
    let work = Workload::new();
    // The others are set against the first.
    let mut variants: [(&str, &mut dyn FnMut() -> Cost); 5] = [
        ("untimed", &mut || work.untimed()),
        ("wgpu-profiler 0.28", &mut with_wgpu_profiler(&work)),
        ("bare shared timestamps", &mut with_bare_timestamps(&work)),
        ("phasetime", &mut with_phasetime(&work, 1)),
        ("phasetime, one step in ten", &mut with_phasetime(&work, 10)),
    ];
    let mut costs = vec![Vec::new(); variants.len()];
    for _ in 0..=rounds {
        for ((_, step), costs) in variants.iter_mut().zip(&mut costs) {
            let add = |sum: Cost, cost: Cost| Cost {
                host: sum.host + cost.host,
                device: sum.device + cost.device,
            };
            costs.push((0..STEPS_PER_ROUND).map(|_| step()).fold(Cost::default(), add));
        }
    }

    println!("{}, microseconds a dispatch\n", work.device.adapter_info().name);
    println!("| | Host | Added | Device | Added |\n|---|---|---|---|---|");
    for (rounds, &(name, _)) in costs.iter().zip(&variants) {
        let host = cells(rounds, &costs[0], |cost| cost.host);
        let device = cells(rounds, &costs[0], |cost| cost.device);
        println!("| {name} | {host} | {device} |");
    }

    let launches = u64::from((rounds + 1) * STEPS_PER_ROUND * DISPATCHES);
    let profile = phasetime::snapshot();
    let intervals: Vec<_> = profile.devices.iter().map(|device| device.intervals).collect();
    assert_eq!(intervals, [launches, launches / 10], "some dispatches were not measured");
    let lane = &profile.devices[0];
    let (reads_us, cost_us) =
        (lane.busy_ns as f64 / launches as f64 / 1e3, lane.timer_cost_ns as f64 / 1e3);
    println!(
        "\nA dispatch reads {reads_us:.2} us, and the timer puts its own cost at {cost_us:.2} us."
    );
}
