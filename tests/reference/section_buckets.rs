//! An LLM's prefill: buckets with dotted labels, in groups that are switched on one by one.

use phasetime::{Config, profile_sections, scope, time};

use crate::{assert_shows, ms, support::recording, view, work_ms};

#[profile_sections]
enum Bucket {
    #[section(label = "mlp.gate", gate = "sections")]
    Gate,
    #[section(label = "layer.full", gate = "sections")]
    Full,
    #[section(label = "layer.linear", gate = "sections")]
    Linear,
    #[section(label = "fa.unused", gate = "sections")]
    Unused,
    #[section(label = "fa.sdpa.kernel", gate = "kernels")]
    Kernel,
    #[section(label = "cache.copy", gate = "copies")]
    Copy,
}

fn prefill() {
    for gate_ms in 1..=20 {
        scope!(Bucket::Full);
        time!(Bucket::Kernel, work_ms(5));
        time!(Bucket::Gate, work_ms(gate_ms));
        work_ms(1);
    }
    scope!(Bucket::Linear);
    time!(Bucket::Copy, work_ms(2));
    time!(Bucket::Gate, work_ms(21));
}

#[test]
fn gated_groups_in_declaration_order() {
    recording(|| {
        prefill();
        assert!(phasetime::take().is_empty(), "every group is off by default");

        phasetime::configure(Config::new().filter("@copies"));
        prefill();
        let profile = phasetime::take();
        assert_eq!(
            [Bucket::Copy, Bucket::Kernel, Bucket::Gate]
                .map(|bucket| profile.section(bucket).calls),
            [1, 0, 0]
        );

        phasetime::configure(Config::new().filter("@sections, @kernels"));
        prefill();
        let profile = phasetime::take().titled("prefill");
        assert!(phasetime::snapshot().is_empty(), "printing took the figures");

        let gate = profile.section(Bucket::Gate);
        assert_eq!((gate.calls, gate.total, gate.mean), (21, ms(231), ms(11)));
        assert_eq!((gate.min, gate.max), (ms(1), ms(21)));
        for (percent, exact) in [(50.0, ms(11)), (95.0, ms(20))] {
            assert!(gate.percentile(percent).abs_diff(exact) <= exact / 50);
        }
        let under = |layer| profile.query().section(Bucket::Gate).under(layer).stats().total;
        assert_eq!([under(Bucket::Full), under(Bucket::Linear)], [ms(210), ms(21)]);
        assert_eq!(profile.section(Bucket::Full).self_time, ms(20));
        assert_shows(&view(&profile, "tree"), "(other) 20.0ms 6.1%");

        let report = view(&profile, "buckets");
        assert!(report.starts_with("phasetime: prefill"));
        assert_shows(
            &report,
            "Bucket calls total of roots mean min max p50 p95 p99 mlp.gate 21 231ms 65.4% 11.0ms 1.00ms 21.0ms",
        );
        let rows = report.lines().skip_while(|line| !line.starts_with("Bucket")).skip(1);
        let labels: Vec<_> = rows
            .take_while(|row| !row.is_empty())
            .filter_map(|row| row.split(' ').next())
            .collect();
        assert_eq!(labels, ["mlp.gate", "layer.full", "layer.linear", "fa.sdpa.kernel"]);
    });
}

#[test]
fn each_worker_prints_and_clears_its_own_buckets() {
    recording(|| {
        phasetime::configure(Config::new().filter("@sections"));
        prefill();
        let worker = || {
            [2, 1].map(|prompts| {
                (0..prompts).for_each(|_| prefill());
                let gate = phasetime::take_thread().section(Bucket::Gate);
                (gate.calls, gate.total)
            })
        };
        let printed = std::thread::spawn(worker).join().unwrap();
        assert_eq!(printed, [(42, ms(462)), (21, ms(231))]);
        assert_shows(&view(&phasetime::take_thread(), "buckets"), "mlp.gate 21 231ms");
        assert!(phasetime::snapshot().is_empty(), "each worker took its figures");
        assert_eq!(phasetime::since_reset().section(Bucket::Gate).calls, 84);
    });
}
