//! What the `hello` example takes to build from nothing, beside the same program on hotpath.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use phasetime_benches::median;

use crate::subject::{beside, cargo_in, cargo_with_target, repository};
use crate::{heading, row, verdict};

const ROUNDS: usize = 3;
const HELLO: &str = include_str!("../../../examples/hello.rs");

/// Each annotation of `hello`, and what hotpath has in its place.
const ANNOTATIONS: [(&str, &str); 4] = [
    ("#[timed(Phase::Generate)]", "#[hotpath::measure]"),
    ("#[timed(Phase::Median)]", "#[hotpath::measure]"),
    ("time!(Phase::Sort, numbers.sort())", "hotpath::measure_block!(\"sort\", numbers.sort())"),
    ("fn main()", "#[hotpath::main]\nfn main()"),
];
const NO_ANNOTATIONS: [&str; 4] = ["", "", "numbers.sort()", "fn main()"];
/// A program links the code for steps and for keys only if it uses them.
const WITH_STEP_AND_KEY: &str =
    "{ let _step = phasetime::step(); time!(Phase::Sort, key = numbers.len(), numbers.sort()) }";

/// The functions of `hello`, with other annotations.
fn rewritten(replacements: [&str; 4]) -> String {
    let mut source = HELLO[HELLO.find("#[timed").expect("`hello` is annotated")..].to_owned();
    for ((annotation, _), replacement) in ANNOTATIONS.iter().zip(replacements) {
        assert!(source.contains(annotation), "`hello` no longer has {annotation}");
        source = source.replace(annotation, replacement);
    }
    source
}

struct Hello(PathBuf);

impl Hello {
    fn new(name: &str, dependency: &str, source: &str) -> Self {
        let folder = beside("../generated").join(format!("hello-{name}"));
        let manifest = format!(
            "[package]\nname = \"hello\"\nedition = \"2024\"\n[workspace]\n\
             [profile.release]\nstrip = true\n[dependencies]\n{dependency}\n"
        );
        fs::create_dir_all(folder.join("src")).expect("the target folder is writable");
        fs::write(folder.join("Cargo.toml"), manifest).expect("writable");
        fs::write(folder.join("src/main.rs"), source).expect("writable");
        // Downloading and unpacking are no part of a build.
        cargo_in(&folder, &["fetch"]);
        Self(folder)
    }

    /// The CPU seconds of a release build into an empty folder, and the bytes of the program.
    fn build(&self) -> [f64; 2] {
        let target = self.0.join("target");
        if target.exists() {
            fs::remove_dir_all(&target).expect("the last build can be removed");
        }
        let usage = cargo_with_target(&self.0, &target, &["build", "--release"]);
        let program = fs::metadata(target.join("release/hello")).expect("it was built");
        [usage.cpu_seconds, program.len() as f64]
    }

    fn crates(&self) -> usize {
        let tree = cargo_in(&self.0, &["tree", "--edges", "normal,build", "--prefix", "none"]);
        let names = tree.stdout.lines().skip(1).map(|line| line.trim_end_matches(" (*)"));
        names.collect::<BTreeSet<_>>().len()
    }
}

pub fn run() {
    let runtime = repository().join("runtime");
    let phasetime =
        |features| format!("phasetime = {{ path = {runtime:?}, features = [{features}] }}");
    let programs = [
        Hello::new("bare", "", &rewritten(NO_ANNOTATIONS)),
        Hello::new("off", &phasetime(""), HELLO),
        Hello::new("on", &phasetime("\"timing\""), HELLO),
        Hello::new(
            "hotpath",
            r#"hotpath = { version = "0.30", features = ["hotpath"] }"#,
            &rewritten(ANNOTATIONS.map(|(_, theirs)| theirs)),
        ),
    ];
    let rounds: Vec<_> = (0..ROUNDS).map(|_| programs.each_ref().map(Hello::build)).collect();
    let (annotation, _) = ANNOTATIONS[2];
    let more =
        Hello::new("more", &phasetime("\"timing\""), &HELLO.replace(annotation, WITH_STEP_AND_KEY));
    let more_kb = more.build()[1] / 1e3;
    let medians = |figure: usize| {
        [0, 1, 2, 3].map(|at| median(rounds.iter().map(|round| round[at][figure]).collect()))
    };
    let [_, off, on, hotpath] = medians(0);
    let [bare_kb, _, on_kb, hotpath_kb] = medians(1).map(|bytes| bytes / 1e3);

    heading(&["Cold release build of `hello`", "phasetime", "hotpath, on", "Ratio", "Target"]);
    for (name, ours, theirs, decimals, target) in [
        ("CPU seconds, off", off, hotpath, 1, 0.125),
        ("CPU seconds, `timing`", on, hotpath, 1, 0.5),
        ("Kilobytes added, stripped, `timing`", on_kb - bare_kb, hotpath_kb - bare_kb, 0, 0.5),
        ("The same, with a step and a key", more_kb - bare_kb, hotpath_kb - bare_kb, 0, 0.5),
    ] {
        let ratio = ours / theirs;
        let [ours, theirs] = [ours, theirs].map(|figure| format!("{figure:.decimals$}"));
        row(&[name, &ours, &theirs, &format!("{ratio:.3}"), &verdict(target, ratio <= target)]);
    }
    let [ours, theirs] = [&programs[2], &programs[3]].map(Hello::crates);
    let target = verdict(12, ours <= 12);
    row(&["Crates, `timing`", &ours.to_string(), &theirs.to_string(), "", &target]);
}
