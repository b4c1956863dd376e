//! The cost of one call, through each interface.

use crate::subject::{cargo, command, interleave, is_prebuilt};
use crate::{heading, is_intel, row, verdict};

const EXACT: f64 = 1.1;
const EXACT_ON_INTEL: f64 = 1.2;

/// The subject, what it is, and its target in multiples of the floor.
const INTERFACES: &[(&str, &str, Option<f64>)] = &[
    ("idle", "`on-demand`, idle", Some(0.05)),
    ("filtered", "Filtered out", Some(0.05)),
    ("exact", "`#[timed]`", Some(EXACT)),
    ("bare", "`#[timed]` with no section, once it is throttled", None),
    ("scope", "`scope!`", Some(EXACT)),
    ("time", "`time!`", Some(EXACT)),
    ("enter", "`enter!`", Some(EXACT)),
    ("unwinding", "A body that may panic", Some(EXACT)),
    ("recursive", "A recursive call", None),
    ("siblings-4", "Among 4 siblings", Some(1.4)),
    ("siblings-64", "Among 64 siblings", Some(1.4)),
    ("siblings-1000", "Among 1,000 siblings", None),
    ("deep", "8 deep, a level", Some(1.4)),
    ("cache", "64 siblings around work that misses the cache", None),
    ("keys-16", "16 integer keys", Some(1.5)),
    ("keys-1024", "1,024 integer keys", Some(1.5)),
    ("keys-random", "1,024 random 64-bit keys", Some(1.5)),
    ("keys-10000", "10,000 integer keys", None),
    ("keys-folded", "1,000,000 keys, most of them folded", Some(2.0)),
    ("keys-text", "16 text keys", Some(1.5)),
    ("keys-shape", "16 shape keys", Some(1.5)),
    ("keys-pair", "16 pairs of a name and an integer", Some(1.5)),
    ("intern", "`intern` of a known text", None),
    ("work", "With `flops`, `bytes` and `items`", Some(1.5)),
    ("switch", "`switch!`, a phase", Some(0.7)),
    ("sampled", "Sampled section", Some(0.15)),
    ("sampled-unwinding", "Sampled section whose body may panic", Some(0.15)),
    ("sampled-work", "Sampled section with `flops`", Some(0.25)),
    ("count", "`count!`", Some(0.08)),
    ("record", "`record!`", None),
    ("stopwatch", "`Stopwatch` and `record!`", None),
    ("step", "`step()`", Some(3.0)),
    ("step-8", "`step()` around the same 8 of 2,048 paths", Some(3.0 + 8.0 * 0.5)),
    ("step-8-changing", "`step()` around another 8 of them each time", Some(3.0 + 8.0 * 0.5)),
    ("as-step", "`as_step()`, ready at its first poll", Some(3.0)),
    ("as-step-3", "`as_step()`, three polls", None),
    ("async", "`async fn`, ready at its first poll", Some(1.6)),
    ("async-ext", "`.timed()`, ready at its first poll", Some(1.6)),
    ("async-3", "`.timed()`, three polls", Some(3.6)),
    ("attach", "`attach()`", None),
    ("allocator", "`CountingAllocator`, an allocation", None),
    ("os-clock", "On the operating system's clock", None),
    ("trace", "While a trace is kept", None),
    ("span", "A `tracing` span, over a layer that does nothing", Some(2.0)),
    ("span-keyed", "The same with a key", None),
    ("span-kept", "An entry of a span that is kept", None),
    ("span-future", "The span of a future of two polls", None),
];

pub fn interfaces() {
    let mut rows = INTERFACES.to_vec();
    let program = |subject: &str| if subject.starts_with("span") { "spans" } else { "calls" };
    let mut commands: Vec<_> =
        rows.iter().map(|&(subject, ..)| command(program(subject), &[subject])).collect();
    if !is_prebuilt() {
        cargo(&["build", "--no-default-features", "--bin", "calls"]);
    }
    rows.push(("debug", "In a debug build", Some(8.0)));
    commands.push(command("../debug/calls", &["exact"]));
    let results = interleave(commands);
    let of =
        |wanted| &results[rows.iter().position(|&(subject, ..)| subject == wanted).expect("a row")];
    let floor = of("exact")["bare_floor"];
    heading(&["Operation", "ns added", "x floor", "Target"]);
    row(&["Floor: two raw counter reads", &format!("{floor:.1}"), "1", ""]);
    for (at, ((subject, name, target), figures)) in rows.iter().zip(&results).enumerate() {
        // A debug build's own floor is not optimised, so it takes that of the process before it.
        let ratio = match *subject {
            "debug" => figures["added"] / results[at - 1]["bare_floor"],
            _ => figures["x_floor"],
        };
        let target = target.map(|it| if it == EXACT && is_intel() { EXACT_ON_INTEL } else { it });
        let target = target.map_or(String::new(), |target| verdict(target, ratio <= target));
        row(&[name.to_string(), format!("{:.1}", figures["added"]), format!("{ratio:.2}"), target]);
        if *subject == "cache" {
            let own_floor = figures["floor"];
            let ratio = own_floor / figures["bare_floor"];
            row(&[
                "Two raw reads around that work",
                &format!("{own_floor:.1}"),
                &format!("{ratio:.2}"),
                "",
            ]);
        }
    }

    heading(&["The report's estimate of its overhead", "Estimated ns", "Measured ns", "Target"]);
    for subject in ["exact", "siblings-64", "keys-16", "work", "switch", "sampled", "async"] {
        let (figures, name) =
            (of(subject), rows.iter().find(|row| row.0 == subject).expect("a row").1);
        // The estimate is a mean, and only a sampled section's mean is far from its median.
        let measured = figures[if subject == "sampled" { "mean_added" } else { "added" }];
        let estimated = figures["estimated_overhead"] / figures["calls"];
        let target = verdict("within 30%", (estimated / measured - 1.0).abs() <= 0.3);
        row(&[name, &format!("{estimated:.1}"), &format!("{measured:.1}"), &target]);
    }
}
