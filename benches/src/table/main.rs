//! Prints every cost beside its target, as Markdown.
//!
//! `cargo run --release -- [PART]...` runs the parts that `PARTS` names, or all. With `--prebuilt`, those
//! before `build` use the programs that lie beside this one. `rounds=N` sets how often each runs.

mod bounds;
mod build;
mod calls;
mod cold;
mod cores;
mod peers;
mod scale;
mod server;
mod split;
mod subject;
mod swept;
mod train;

const PARTS: [(&str, fn()); 11] = [
    ("calls", calls::interfaces),
    ("peers", peers::run),
    ("swept", swept::run),
    ("cores", cores::run),
    ("scale", scale::run),
    ("bounds", bounds::run),
    ("split", split::run),
    ("build", build::run),
    ("cold", cold::run),
    ("train", train::run),
    ("server", server::run),
];

fn main() {
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| word != "--prebuilt" && !word.starts_with("rounds="))
        .collect();
    if let Some(unknown) = named.iter().find(|name| PARTS.iter().all(|(known, _)| known != name)) {
        eprintln!(
            "there is no part {unknown:?}; the parts are {}",
            PARTS.map(|(name, _)| name).join(", ")
        );
        std::process::exit(2);
    }
    if !subject::is_prebuilt() {
        subject::cargo(&["build", "--release", "--bins"]);
    }
    println!("Measured on: {}, {} cores.", processor(), cores::count());
    for (_, run) in
        PARTS.iter().filter(|(name, _)| named.is_empty() || named.iter().any(|named| named == name))
    {
        run();
    }
}

fn processor() -> String {
    phasetime::configure(phasetime::Config::new().out("none"));
    phasetime::snapshot().run.cpu
}

/// Intel's processors hide less work behind a read of the counter, so an exact section has other targets there.
fn is_intel() -> bool {
    processor().contains("Intel")
}

fn heading(columns: &[&str]) {
    println!();
    row(columns);
    println!("{}|", "|---".repeat(columns.len()));
}

fn row(cells: &[impl AsRef<str>]) {
    println!("| {} |", cells.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | "));
}

/// The median of some figures, and the two ends of its 95% interval.
fn median_and_interval(mut figures: Vec<f64>) -> [f64; 3] {
    figures.sort_by(f64::total_cmp);
    // The ranks that bound a median with 95% confidence, whatever the distribution.
    let (middle, reach) = (figures.len() / 2, (figures.len() as f64).sqrt() as usize);
    [middle, middle - reach, middle + reach].map(|rank| figures[rank])
}

/// A target, and whether it was met.
fn verdict(target: impl std::fmt::Display, is_met: bool) -> String {
    format!("{target}: {}", if is_met { "met" } else { "**missed**" })
}
