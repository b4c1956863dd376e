//! Profiles of typical programs.

use phasetime_report::{
    Profile,
    model::{Code, SampleSums, SampledPath, Source, Split},
};

use crate::build::{Builder, MS, US};

/// A hundred steps of a model with four layers, of which layer 2 is slow.
pub fn trainer() -> Profile {
    let mut run = Builder::new(2_200 * MS);
    run.call("load", 150 * MS).allocated_bytes = 4_000_000;
    run.profile.records[0].figures.allocations = 12;
    let phases = [("embed", MS), ("forward", 6 * MS), ("backward", 11 * MS), ("optimise", MS)];
    run.steps(99, 20 * MS, &phases);
    run.profile.records[1].figures.items = 51_200;
    run.steps(
        1,
        45 * MS,
        &phases.map(|(label, ns)| (label, if label == "optimise" { 26 * MS } else { ns })),
    );
    for (pass, scale) in [("forward", 1), ("backward", 2)] {
        for layer in 0..4 {
            let gemm_ns = scale * if layer == 2 { 2_100 * US } else { 700 * US };
            let path = format!("{pass}/layer[{layer}]");
            run.calls(&path, &[(100, gemm_ns + scale * 250 * US)]);
            let shape = if layer == 2 { "64x512x256" } else { "64x256x256" };
            let gemm = run.calls(&format!("{path}/gemm[{shape}]"), &[(100, gemm_ns)]);
            (gemm.flops, gemm.bytes) =
                ((scale * 2_000_000_000).into(), (scale * 40_000_000).into());
            run.calls(&format!("{path}/norm"), &[(100, scale * 200 * US)]).bytes =
                (scale * 100_000_000).into();
        }
    }
    run.count("cache_miss", Some("forward"), 300);
    run.count("cache_miss", Some("backward"), 1_200);
    run.category("gemm", &["gemm"]);
    run.category("elementwise", &["norm", "optimise"]);
    let mut profile = run.finish();
    profile.sections[1].description = Some("Looks up the tokens.".into());
    profile.peak = "100 GFLOP/s, 20 GB/s".parse().unwrap();
    profile.metadata.insert("model".into(), "tiny".into());
    let run = &mut profile.run;
    [run.program, run.cpu, run.clock, run.build] =
        ["train", "A processor", "tsc", "release"].map(Into::into);
    profile
}

/// Ten steps that launch small kernels, with a wait and a submit.
pub fn gpu_trainer() -> Profile {
    let mut run = Builder::new(100 * MS);
    run.steps(10, 10 * MS, &[("forward", 3 * MS), ("backward", 7 * MS)]);
    run.calls("forward/submit", &[(10, 500 * US)]);
    run.calls("backward/readback", &[(10, 4 * MS)]);
    run.category("submit", &["submit"]);
    run.category("wait", &["readback"]);
    run.device("queue", "timestamps", 2 * US);
    run.launch("forward/kernel[gemm 64x64x64]", 100, 10 * US, 100 * US).flops = 20_000_000_000;
    run.launch("forward/kernel[add]", 1000, 30 * US, 5 * US).bytes = 1_000_000_000;
    run.launch("backward/kernel[gemm 64x64x64]", 100, 10 * US, 100 * US).flops = 20_000_000_000;
    run.launch("backward/kernel[gemm 64x128x64]", 100, 10 * US, 250 * US).flops = 40_000_000_000;
    run.profile.devices[0].lost = 3;
    run.finish()
}

/// A report from inside `main`, with futures, workers, sampling and external time.
pub fn server() -> Profile {
    let mut run = Builder::new(1_000 * MS);
    run.open("main", 1_000 * MS);
    run.futures("main/fetch", 5, 20 * US, 100 * MS);
    run.calls("main/render", &[(4, 100 * MS)]);
    let dot = run.calls("main/render/dot", &[(2_000_000, 50)]);
    (dot.estimated_calls, dot.variance) = (1_900_000, 1e12);
    for (worker, ns) in [("worker 1", 380 * MS), ("worker 2", 90 * MS), ("worker 3", 70 * MS)] {
        run.on(worker).call("main/render/tile", ns);
    }
    run.source = Source::External;
    run.on("main").calls("main/database", &[(5, 30 * MS)]);
    run.finish()
}

/// A sample's path (empty outside sections), its function, its line (zero if unknown) and its
/// milliseconds.
pub type Sampled<'a> = (&'a str, &'a str, u64, u64);

/// Finishes a profile with some function samples, taken every 4 ms.
pub fn sampled(mut builder: Builder, samples: &[Sampled]) -> Profile {
    let mut sums = SampleSums::default();
    sums.add_facts(4 * MS, 0, &[]);
    for &(path, function, line, ms) in samples {
        let line = (line > 0).then_some(line);
        let file = line.map(|_| "app/src/lib.rs".to_owned());
        let path = (!path.is_empty()).then(|| builder.path(path));
        let code = Code { function: function.to_owned(), file, line, ..Code::default() };
        sums.add(code, [SampledPath { path, cpu_ns: ms * MS }]);
    }
    builder.profile.function_samples = Some(sums.finish());
    builder.finish()
}

/// A program whose functions were sampled.
pub fn compiler() -> Profile {
    let mut builder = Builder::new(1000 * MS);
    builder.profile.split = Split::Whole;
    builder.call("main", 1000 * MS);
    builder.call("main/parse", 400 * MS).self_blocked_ns = 90 * MS;
    builder.call("main/check[1]", 400 * MS);
    builder.call("main/check[2]", 200 * MS);
    let samples = [
        ("main/parse", "app::hash", 7, 300),
        ("main/check[1]", "app::unify", 11, 200),
        ("main/check[1]", "app::unify", 12, 200),
        ("main/check[1]", "app::hash", 7, 100),
        ("main/check[2]", "app::unify", 12, 100),
        ("", "app::log", 0, 100),
    ];
    sampled(builder, &samples)
}
