//! Runs the commands of each guide, and compares what they print with the guide's excerpts.
//!
//! A `text` block is output of the last `sh` block above it. Figures differ from run to run, so only
//! words are compared: those of each line in an excerpt must all be in one printed line, in order.
#![cfg(all(feature = "timing", target_os = "linux"))]

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use crate::page::{Page, ROOT};

/// What a finding says of a section that computes, when other programs have the cores. Any such
/// section can then seem to take most of the time.
const CROWDED_OUT: &str = "mostly preempted";

macro_rules! pages {
    ($($test:ident $name:literal)*) => {$(
        #[test]
        fn $test() {
            check(&Page::read($name));
        }
    )*};
}

pages! {
    readme "README.md"
    report "docs/report.md"
    ci "docs/guides/ci.md"
    game "docs/guides/game.md"
    ranks "docs/guides/ranks.md"
    server "docs/guides/server.md"
    training "docs/guides/training.md"
    unknown_program "docs/guides/unknown-program.md"
}

fn check(page: &Page) {
    // The examples would crowd each other, and some are built with different features.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _alone = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = tempfile::tempdir().unwrap();
    fs::copy(Path::new(ROOT).join("README.md"), folder.path().join("README.md")).unwrap();

    let mut checked = 0;
    for blocks in page.blocks.chunk_by(|_, next| next.language != "sh") {
        let excerpts = blocks.iter().filter(|block| block.language == "text");
        let shown = String::from_iter(excerpts.map(|block| &*block.text));
        if !shown.is_empty() {
            compare(&shown, &run(&blocks[0].text, folder.path()));
            checked += 1;
        }
    }
    assert!(checked > 0, "{} shows no output", page.name);
}

/// Runs commands from a page, and gives their stdout and stderr together.
fn run(commands: &str, folder: &Path) -> String {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let commands =
        commands.replace("target/release", "$TARGET/debug").replace("scripts/test", "true");
    let mut shell = Command::new("bash");
    shell.arg("-c").arg([include_str!("prelude.sh"), &commands].concat()).current_dir(folder);
    shell.env("CARGO", env!("CARGO")).env("ROOT", ROOT).env("TARGET", target);
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}

pub fn compare(shown: &str, output: &str) {
    let (shown, printed) = (lines(shown), lines(output));
    for line in &shown {
        let is_printed = printed.iter().any(|it| has_words_of(it, line));
        assert!(is_printed, "nothing like this line:\n{line}\nis in the output:\n{output}");
    }
    if let Some(finding) = findings(&shown).next() {
        let mut earlier = findings(&printed).take_while(|it| !has_words_of(it, finding));
        let is_first = earlier.all(|it| it.contains(CROWDED_OUT));
        assert!(is_first, "this is not the first finding:\n{finding}\nin the output:\n{output}");
    }
}

/// The lines of a report, each joined with the indented ones that continue it. Those that describe
/// the machine or the build are left out.
fn lines(report: &str) -> Vec<String> {
    let is_about_the_program = |line: &&str| {
        !["machine is crowded", "debug build", "release build"].iter().any(|it| line.contains(it))
    };
    report.replace("\n  ", " ").lines().filter(is_about_the_program).map(str::to_owned).collect()
}

fn findings(lines: &[String]) -> impl Iterator<Item = &String> {
    lines.iter().filter(|line| line.starts_with(['!', '•']))
}

fn has_words_of(printed: &str, shown: &str) -> bool {
    let printed = printed.replace(CROWDED_OUT, "mostly on the CPU");
    let mut printed = words(&printed).into_iter();
    words(shown).into_iter().all(|word| printed.any(|it| it == word))
}

/// The words of a line that are the same in every run. That leaves out figures and their units, names
/// that were shortened, paths of files, the column for preempted time, and a finding's runner-up.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::from_iter(line.split_whitespace());
    if let Some(at) = words.windows(4).position(|it| matches!(it, ["next", "is", _, "with"])) {
        words.drain(at..at + 4);
    }
    let is_figure = |word: &str| {
        let word = word.trim_start_matches(|c: char| !c.is_alphanumeric());
        word.starts_with(|c: char| c.is_ascii_digit())
    };
    let is_shortened_or_a_file = |word: &str| word.contains('…') || word.contains(".rs");
    let is_unit = |word: &str| ["ns", "us", "ms", "s"].contains(&word) || word.ends_with("/s");
    let whole = words.into_iter().filter(|word| !is_figure(word) && !is_shortened_or_a_file(word));
    let bare = whole.map(|word| word.trim_matches(|c: char| !c.is_alphabetic()));
    bare.filter(|&word| !word.is_empty() && !is_unit(word) && word != "preempted").collect()
}
