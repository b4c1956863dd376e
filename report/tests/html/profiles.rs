//! Profiles that several of the page's tests look at.

use phasetime_report::{
    Profile,
    compare::Merger,
    model::{Lane, Split, Trace, TraceEvent},
};

use crate::{
    build::{Builder, MS, US},
    samples,
};

pub fn event(lane: Lane, path: Option<usize>, start_ms: u64, ms: u64) -> TraceEvent {
    TraceEvent { task: None, lane, path, start_ns: start_ms * MS, duration_ns: ms * MS }
}

/// Requests that wait for a query, four of which time out.
pub fn service() -> Profile {
    let mut run = Builder::new(200 * MS);
    run.profile.split = Split::Whole;
    run.futures("request", 200, 110 * US, 50 * MS);
    run.futures("request/query", 200, 10 * US, 49_900 * US).cancelled = 4;
    run.calls("request/render", &[(200, 100 * US)]);
    run.finish()
}

/// A main thread that sleeps in `frame` while three workers render its rows.
pub fn pipeline() -> Profile {
    let mut run = Builder::new(731 * MS);
    run.profile.split = Split::Whole;
    run.call("frame", 731 * MS).self_blocked_ns = 730 * MS;
    for _ in 0..3 {
        run.on("worker").calls("frame/row", &[(100, 7_260 * US)]).self_preempted_ns = 26 * MS;
    }
    run.finish()
}

/// The trainer, after two steps of warm-up.
pub fn warmed_up() -> Profile {
    let mut warmup = Builder::new(500 * MS);
    warmup.steps(2, 200 * MS, &[("compile", 200 * MS)]);
    warmup.profile.is_warmup = true;
    let mut profile = samples::trainer();
    profile.warmup = Some(Box::new(warmup.finish()));
    renumber(&mut profile, 2);
    profile
}

fn renumber(profile: &mut Profile, skipped: u64) {
    profile.steps.kept_mut().for_each(|step| step.number += skipped);
    profile.steps.history.spans.iter_mut().for_each(|span| span.first += skipped);
}

/// Ranks that each ran steps 6 to 30. Rank 1 is the straggler, and its step 17 the slowest of all.
pub fn ranks(count: u64) -> Profile {
    let mut merger = Merger::default();
    for rank in 0..count {
        let usual = if rank == 1 { 19 * MS } else { 10 * MS };
        let mut run = Builder::new(30 * usual);
        for (steps, ns) in [(11, usual), (1, usual * 2), (13, usual)] {
            run.steps(steps, ns, &[("forward", ns)]);
        }
        run.profile.run.rank = Some(rank);
        renumber(&mut run.profile, 5);
        merger.add(&format!("{rank}.json"), run.finish());
    }
    merger.finish()
}

/// Thirty steps of 10 ms from 100 ms on, but for step 17, which takes 50. The trace has the last `traced`.
pub fn frames(traced: usize) -> Profile {
    let (mut run, mut events, mut starts, mut now) =
        (Builder::new(500 * MS), Vec::new(), Vec::new(), 100);
    for number in 1..=30 {
        let draw = if number == 17 { 46 } else { 6 };
        run.steps(1, (4 + draw) * MS, &[("physics", 4 * MS), ("draw", draw * MS)]);
        let (main, [physics, drawing]) =
            (Lane::Thread(0), ["physics", "draw"].map(|of| Some(run.path(of))));
        events.extend([event(main, physics, now, 4), event(main, drawing, now + 4, draw)]);
        events.push(event(main, None, now, 4 + draw));
        starts.push(now * MS);
        now += 4 + draw;
    }
    let mut profile = run.finish();
    profile.steps.kept_mut().for_each(|step| step.start_ns = starts[step.number as usize - 1]);
    let overwritten = events.drain(..3 * (30 - traced)).count() as u64;
    profile.trace = (traced > 0).then_some(Trace { events, overwritten });
    profile
}

/// The name of a CUDA kernel, which differs from its kin only here and there in its middle.
pub fn kernel_name(tile: u32, stages: u32) -> String {
    format!(
        "cutlass::Kernel2<cutlass::gemm::kernel::GemmUniversal<cutlass::gemm::threadblock::MmaMultistage<\
         GemmShape<{tile},128,32>,cutlass::half_t,cutlass::layout::RowMajor,Stages<{stages}>,\
         cutlass::epilogue::thread::LinearCombination<float,4,float,float>>>>"
    )
}

/// Four streams that run kernels with long names. The last one is mostly idle.
pub fn streams() -> Profile {
    let mut run = Builder::new(100 * MS);
    run.steps(10, 10 * MS, &[("forward", 3 * MS), ("backward", 7 * MS)]);
    for stream in 0..4 {
        run.device(&format!("stream {stream}"), "cupti", 0);
        let gap_ns = if stream == 3 { 60 * US } else { US };
        for (tile, stages) in [(64, 3), (64, 4), (128, 3), (128, 4)] {
            let kernel = format!("kernel[{}]", kernel_name(tile, stages));
            run.launch(&format!("forward/{kernel}"), 50, US, 10 * US);
            run.launch(&format!("backward/{kernel}"), 50, gap_ns, u64::from(10 * stages) * US);
        }
    }
    run.finish()
}

/// A flat program with so many sections, of which the first is the longest.
pub fn sections(count: u64) -> Profile {
    let mut run = Builder::new(count * count * MS);
    for at in 0..count {
        run.calls(&format!("part_{at:03}"), &[(3, (count - at) * MS)]);
    }
    run.finish()
}
