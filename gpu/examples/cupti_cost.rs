//! Launches an empty kernel many times, and prints what that took as one line of JSON.
//! `scripts/cupti_against_pytorch.py` runs it with and without CUPTI, and makes a table.
//! With a last argument of `graph`, the launches of a step are captured once, and then replayed.
//!
//! ```sh
//! cargo run --release --example cupti_cost --features cuda,cupti,phasetime/timing -- cupti 1000000
//! ```
#![allow(unsafe_code, reason = "launching a kernel is unsafe")]

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
use cudarc::driver::{CudaContext, LaunchConfig, sys};
use cudarc::nvrtc::Ptx;

const EMPTY: &str =
    ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry empty() { ret; }";
/// So few launches never fill the driver's queue, so each is timed without a wait for the device.
const LAUNCHES_A_STEP: u64 = 500;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let mut arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let is_graph = arguments.pop_if(|last| *last == "graph").is_some();
    let [mode @ ("plain" | "cupti"), launches] = arguments[..] else {
        return Err("usage: cupti_cost plain|cupti LAUNCHES [graph]".into());
    };
    let steps = launches.parse::<u64>()?.div_ceil(LAUNCHES_A_STEP).max(1);
    phasetime::configure(phasetime::Config::new().out("none"));
    if mode == "cupti" {
        phasetime_gpu::cupti::start()?;
    }
    // SAFETY: this only tries to load NVIDIA's driver. Without it, cudarc would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err("this example needs the CUDA driver".into());
    }
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let kernel = context.load_module(Ptx::from_src(EMPTY))?.load_function("empty")?;
    let grid = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the kernel takes no argument, and touches no memory.
    let launch = |_| unsafe { stream.launch_builder(&kernel).launch(grid) }.map(drop);
    let mut graph = None;
    if is_graph {
        stream.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL)?;
        (0..LAUNCHES_A_STEP).try_for_each(launch)?;
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        graph = stream.end_capture(flags)?;
    }
    let run_step = || -> Result<f64, Box<dyn Error>> {
        let (_step, start) = (phasetime::step(), Instant::now());
        phasetime::scope!("launch");
        match &graph {
            Some(graph) => graph.launch()?,
            None => (0..LAUNCHES_A_STEP).try_for_each(launch)?,
        }
        let launch_us = start.elapsed().as_secs_f64() * 1e6 / LAUNCHES_A_STEP as f64;
        stream.synchronize()?;
        Ok(launch_us)
    };

    run_step()?;
    phasetime::reset();
    let (start, mut launch_us, mut resident_kb) = (Instant::now(), Vec::new(), Vec::new());
    for step in 1..=steps {
        launch_us.push(run_step()?);
        if step == steps / 10 || step == steps / 2 || step == steps {
            resident_kb.extend(resident_kilobytes());
        }
    }
    let profile = phasetime::snapshot();
    black_box(profile.to_text(&phasetime::TextOptions::default()));
    let launches = steps * LAUNCHES_A_STEP;
    let whole_us = start.elapsed().as_secs_f64() * 1e6 / launches as f64;

    launch_us.sort_by(f64::total_cmp);
    let figures = serde_json::json!({
        "device": context.name()?,
        "launches": launches,
        "launch_us": launch_us[launch_us.len() / 2],
        "whole_us": whole_us,
        "recorded": profile.devices.iter().map(|device| device.intervals).sum::<u64>(),
        "lost": profile.devices.iter().map(|device| device.lost).sum::<u64>(),
        "resident_kb": resident_kb,
    });
    println!("{figures}");
    Ok(())
}

/// The process's memory, on Linux.
fn resident_kilobytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}
