//! The GPU guide's excerpt comes from a real GPU, so its program cannot be run here. This replays the
//! times in the excerpt on an injected clock instead, and compares the report's words with it.
#![cfg(all(feature = "timing", target_os = "linux"))]

use std::time::Duration;

use phasetime::{Timeline, launch, profile_sections, scope, time};

use crate::excerpts::compare;
use crate::page::Page;
use crate::support::{advance, now, recording};

#[profile_sections]
enum Frame {
    Simulate,
    Gravity,
    Drag,
    #[section(label = "gpu.submit", category = "submit")]
    Submit,
    #[section(label = "gpu.wait", category = "wait")]
    Wait,
}

#[test]
fn the_guides_times_give_the_guides_report() {
    let blocks = Page::read("docs/gpu.md").blocks;
    let excerpts = blocks.iter().filter(|block| block.language == "text");
    let shown = String::from_iter(excerpts.map(|block| &*block.text));
    assert!(!shown.is_empty());
    recording(|| {
        let mut queue = Timeline::new("NVIDIA H100 80GB HBM3", "timestamps", Duration::ZERO);
        for _ in 0..100 {
            let _step = phasetime::step();
            scope!(Frame::Simulate);
            let (gravity, drag) = (launch!(Frame::Gravity), launch!(Frame::Drag));
            advance(53_000);
            time!(Frame::Submit, advance(24_000));
            let [start, middle, end] = [0, 249_000, 268_000].map(|ns| now() + ns);
            time!(Frame::Wait, advance(354_000));
            queue.record([(gravity, start..middle), (drag, middle..end)]);
        }
        compare(&shown, &phasetime::snapshot().to_string());
    });
}
