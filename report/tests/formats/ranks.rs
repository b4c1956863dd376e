//! Merging the ranks of a job: their steps, the missing ones, and who holds the others back.

use phasetime_report::{Profile, TextOptions, analysis::Analysis, compare::Merger};

use crate::samples::{Builder, MS, step, with};
use crate::version_1::MERGED;

fn merge(profiles: impl IntoIterator<Item = Profile>) -> Profile {
    let mut merger = Merger::default();
    for (at, profile) in profiles.into_iter().enumerate() {
        merger.add(&format!("file{at}"), profile);
    }
    let sum = merger.finish();
    assert_eq!(Profile::from_json(&sum.to_json()).as_ref(), Ok(&sum));
    sum
}

/// A rank that skips some of its steps. `ms` gives each section's time from a step's number.
fn rank<const N: usize>(
    rank: u64,
    [skip, steps]: [u64; 2],
    labels: [&str; N],
    ms: impl Fn(u64) -> [u64; N],
) -> Profile {
    let window = |numbers: Vec<u64>| {
        let mut run = Builder::default();
        run.0.run.rank = Some(rank);
        for &number in &numbers {
            let ns = ms(number).iter().sum::<u64>() * MS;
            run.0.steps.add(ns, ns, || step(number, ns, ns));
        }
        for (at, label) in labels.iter().enumerate() {
            run.root(label, &Vec::from_iter(numbers.iter().map(|&number| ms(number)[at] * MS)));
        }
        run.0
    };
    let warmup = (skip > 0).then(|| with(window((1..=skip).collect()), |of| of.is_warmup = true));
    with(window((skip + 1..=steps).collect()), |profile| profile.warmup = warmup.map(Box::new))
}

fn summary(profile: &Profile) -> String {
    let options = TextOptions { view: "processes".parse().unwrap(), width: 300, ..<_>::default() };
    profile.to_text(&options)
}

/// Who is blamed, and for what.
fn blamed(ranks: impl IntoIterator<Item = Profile>) -> String {
    let sum = merge(ranks);
    let Some(straggler) = sum.straggler() else { return "nobody".into() };
    let section = straggler.section.map_or("steps", |(at, _)| &sum.sections[at].label);
    format!("{} in {section}", straggler.process.name)
}

/// Each span's first step, count, and least and most milliseconds.
fn spans(profile: &Profile) -> Vec<[u64; 4]> {
    let spans = profile.steps.history.spans.iter();
    spans.map(|span| [span.first, span.count, span.min_ns / MS, span.max_ns / MS]).collect()
}

#[test]
fn steps_line_up_by_their_numbers() {
    let run = |at, steps| rank(at, steps, ["work"], |number| [number]);
    let ranks = [run(0, [2, 4]), run(1, [0, 3]), run(2, [6, 7])];
    let lined_up = [[1, 1, 1, 1], [2, 1, 2, 2], [3, 2, 3, 3], [4, 1, 4, 4], [7, 1, 7, 7]];
    assert_eq!(spans(&merge(ranks.clone())), lined_up);
    let [a, b, c] = ranks.clone();
    assert_eq!(spans(&merge([merge([c, a]), b])), lined_up);

    // Version 1 numbers only the slowest step, and after a `reset()` there is no warm-up to count.
    let old = ranks.map(|rank| {
        with(rank, |rank| {
            rank.steps.history.spans.iter_mut().for_each(|span| span.first = 0);
            rank.warmup.take_if(|warmup| warmup.steps.count == 6);
        })
    });
    assert_eq!(spans(&merge(old)), lined_up);

    let long = spans(&merge([run(0, [0, 2000]), run(1, [100, 2000])]));
    assert_eq!((long.len(), long[24], long[25]), (500, [97, 4, 97, 100], [101, 8, 101, 104]));
}

#[test]
fn ranks_that_skipped_different_warm_ups_are_compared_on_the_same_steps() {
    const LABELS: [&str; 3] = ["compile", "compute", "all_reduce"];
    // In lockstep, with three slow steps at the start.
    let job = |skips: [u64; 3], slow: Option<u64>| {
        let ms = move |at, number| {
            let [compile, cold] = if number <= 3 { [900, 200] } else { [0, 0] };
            let [lost, waited] =
                slow.map_or([0, 0], |slow| if slow == at { [5, 0] } else { [0, 5] });
            [compile, 10 + cold + lost, 1 + waited]
        };
        (0..3).map(move |at| rank(at, [skips[at as usize], 20], LABELS, |number| ms(at, number)))
    };
    for skips in [[0, 5, 5], [0, 0, 10], [3, 1, 2], [4, 4, 4]] {
        assert_eq!(blamed(job(skips, None)), "nobody", "{skips:?}");
        for slow in 0..3 {
            assert_eq!(
                blamed(job(skips, Some(slow))),
                format!("rank {slow} in compute"),
                "{skips:?}"
            );
        }
    }
    let text = summary(&merge(job([0, 5, 5], Some(0))));
    assert!(text.contains("Its compute takes 225 ms, against a mean of 150 ms"), "{text}");
    // A merged file no longer has each rank's steps, and no guess is made from their means.
    let [a, b, c] = Vec::from_iter(job([0, 5, 5], None)).try_into().unwrap();
    assert_eq!(blamed([merge([a, b]), c]), "nobody");

    // What a rank loses in a step that it skipped is not held against it.
    for skips in [[2, 5], [5, 2]] {
        let ms = |at, number| match (at, number) {
            (0, 1) => [0, 510, 1],
            (_, 1) => [0, 10, 501],
            _ => [0, 10, 1],
        };
        let ranks = [0, 1].map(|at| rank(at, [skips[at as usize], 20], LABELS, |of| ms(at, of)));
        assert_eq!(blamed(ranks), "nobody", "{skips:?}");
    }
}

#[test]
fn a_job_that_was_interrupted_still_names_its_straggler() {
    let ranks = [(0, 30, [10, 6]), (1, 29, [15, 1]), (2, 30, [10, 6])]
        .map(|(at, steps, ms)| rank(at, [0, steps], ["compute", "barrier"], |_| ms));
    assert_eq!(blamed(ranks), "rank 1 in compute");
}

#[test]
fn a_rank_that_waits_is_not_blamed_whatever_the_wait_is_called() {
    let job = |ranks: &[[u64; 2]]| {
        blamed((0..).zip(ranks).map(|(at, &ms)| rank(at, [0, 10], ["compute", "swap"], |_| ms)))
    };
    assert_eq!(job(&[[10, 6], [15, 1]]), "rank 1 in compute");
    assert_eq!(job(&[[10, 6], [15, 1], [10, 6], [10, 6]]), "rank 1 in compute");
    assert_eq!(job(&[[1, 30], [21, 10], [1, 30], [1, 30]]), "nobody");
    assert_eq!(job(&[[2, 21], [22, 1], [2, 21], [2, 21]]), "rank 1 in compute");
    // The one rank that differs is the one that waits.
    assert_eq!(job(&[[15, 1], [10, 6], [15, 1], [15, 1]]), "rank 0 in compute");
    // Either could be the one that waits.
    assert_eq!(job(&[[10, 15], [15, 10]]), "nobody");
}

#[test]
fn a_rank_that_is_slow_between_steps_is_blamed_and_not_those_whose_steps_wait_for_it() {
    for wait in ["all_reduce", "swap"] {
        let ranks = [(0, 5, 9), (1, 13, 1)].map(|(at, load, waited)| {
            let mut run = Builder::default();
            run.0.run.rank = Some(at);
            run.root("load", &[load * MS; 10]);
            run.steps(&[(10 + waited) * MS; 10]);
            run.root("compute", &[10 * MS; 10]);
            run.root(wait, &[waited * MS; 10]);
            run.0
        });
        assert_eq!(blamed(ranks), "rank 1 in load", "{wait}");
    }
}

#[test]
fn different_programs_and_a_parent_with_its_children_have_no_straggler() {
    let process = |ms, program: &str, at: Option<u64>, suffix: Option<&str>, began_us| {
        with(rank(0, [0, 10], ["work"], |_| [ms]), |profile| {
            let run = &mut profile.run;
            (run.program, run.rank, run.began_us) = (program.into(), at, Some(began_us));
            run.process = suffix.map(str::to_owned);
        })
    };
    let slow = || process(50, "app", None, None, 1);
    assert_eq!(blamed([slow(), process(10, "app", None, None, 2)]), "file0 in work");
    for other in [
        process(10, "tests", None, None, 2),
        process(10, "app", None, Some("123"), 1),
        process(10, "app", None, None, 1),
    ] {
        let text = summary(&merge([slow(), other]));
        assert!(text.contains("No straggler: these processes did different work."), "{text}");
    }
    let job = |ms| {
        let child = process(90, "loader", Some(0), Some("123"), 1);
        [child, process(10, "app", Some(0), None, 1), process(ms, "app", Some(1), None, 2)]
    };
    assert_eq!([blamed(job(10)), blamed(job(20))], ["nobody", "rank 1 in work"]);
    // With `{pid}` in its name, every file has a suffix.
    let by_pid = |ranks: [_; 2]| {
        blamed([
            process(10, "app", ranks[0], Some("7"), 1),
            process(20, "app", ranks[1], Some("8"), 2),
        ])
    };
    assert_eq!(
        [by_pid([Some(0), Some(1)]), by_pid([None; 2])],
        ["rank 1 in work", "file1 in work"]
    );
}

#[test]
fn missing_ranks_are_named() {
    let missing = |ranks: &[u64], size| {
        let run = |&at| with(rank(at, [0, 1], ["work"], |_| [1]), |of| of.run.ranks = size);
        let text = summary(&merge(ranks.iter().map(run)));
        let line = text.lines().find(|line| line.contains("missing"))?;
        Some(line[line.find("Rank")?..].to_owned())
    };
    assert_eq!([missing(&[1, 0, 2], Some(3)), missing(&[0, 1, 1], None)], [None, None]);
    assert_eq!(
        missing(&[0, 2], None).unwrap(),
        "Rank 1 is missing. These figures cover 2 of at least 3 ranks."
    );
    assert_eq!(
        missing(&[4, 1], Some(8)).unwrap(),
        "Ranks 0, 2 to 3, 5 to 7 are missing. These figures cover 2 of 8 ranks."
    );
    let old = Profile::from_json(&MERGED.replace("\"rank 1\"", "\"rank 2 (b.json)\"")).unwrap();
    assert!(summary(&old).contains("Rank 1 is missing."));
}

#[test]
fn the_wait_for_a_straggler_is_put_down_to_it() {
    let evidence = |own_ms: u64| {
        let times = move |at| if at == 2 { [40, own_ms] } else { [10, 30 + own_ms] };
        let run = |at| rank(at, [0, 10], ["forward", "all_reduce"], move |_| times(at));
        let findings = Analysis::new(&merge((0..4).map(run))).findings;
        assert!(findings[0].message.contains("rank 2"), "{findings:#?}");
        let wait = findings.into_iter().find(|found| found.message.starts_with("all_reduce takes"));
        wait.expect("it takes over half of the time").evidence
    };
    assert!(evidence(1).ends_with("The other processes wait there for rank 2, the straggler."));
    // Here most of it is the exchange itself, which the straggler pays as well.
    assert!(!evidence(100).contains("straggler"));
}
