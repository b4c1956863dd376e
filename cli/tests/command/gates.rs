use std::io::Write;

use serde_json::Value;

use crate::{Folder, TRAIN, slowed, train};

/// Three runs in `old/`, three like them in `same/`, and three with a slow optimiser in `new/`.
fn runs() -> Folder {
    let folder = Folder::new();
    for run in 0..3 {
        for (side, percent) in [("old", 0), ("same", 1), ("new", 20)] {
            folder
                .write(&format!("{side}/{run}.json"), slowed("optimiser", percent + run).to_json());
        }
    }
    folder.write("new/notes.txt", "no profile");
    folder.write("new/run.trace.json", "{}");
    folder
}

#[test]
fn diff_fails_only_past_its_gate_and_names_the_cause() {
    let folder = runs();
    for sides in
        ["old new", "old/*.json new/?.json", "--old old/0.json old/1.json old/2.json --new new"]
    {
        let failed = folder.run(&format!("diff {sides} --fail-above 10"));
        assert_eq!(failed.code, 1, "{failed:?}");
        assert!(failed.out.contains("Failed. Slower by more than 10%: optimiser +"), "{failed:?}");
    }
    let single = folder.run("diff old/0.json new/0.json --fail-above 10").success();
    assert!(single.contains("Cannot decide.") && single.contains("more runs"), "{single}");
    assert!(folder.run("diff old same --fail-above 10%").success().contains("Passed."));
    folder.run("diff old new --fail-above 25").success();
    folder.run("diff old new --fail-above 10 --filter -optimiser").success();
    assert!(folder.run("diff new old --fail-above 10").success().contains("faster"));
    assert!(folder.run("diff old new -f md").success().contains("| optimiser | step |"));

    let document: Value =
        serde_json::from_str(&folder.run("diff old new -f json").success()).unwrap();
    let rows = document["rows"].as_array().unwrap();
    let row = rows.iter().find(|row| row["verdict"] == "slower").unwrap();
    assert_eq!(row["name"], "optimiser");
    assert!((row["change"].as_f64().unwrap() - 20.0 / 101.0).abs() < 1e-4);
}

#[test]
fn diff_adds_up_the_children_and_ranks_of_each_run() {
    // A file's name, its process and rank, and the run that it is from.
    type File = (&'static str, Option<&'static str>, Option<u64>, u64);
    let layouts: [(&[File], usize); 7] = [
        (
            &[
                ("1", None, None, 1),
                ("1.70", Some("70"), None, 1),
                ("1.70-2", Some("70-2"), None, 1),
                ("2", None, None, 2),
            ],
            2,
        ),
        (&[("a", None, Some(0), 1), ("a.rank1", None, Some(1), 1), ("b", None, Some(0), 2)], 2),
        (&[("1-0", None, Some(0), 1), ("1-1", None, Some(1), 1), ("2-0", None, Some(0), 2)], 2),
        (
            &[
                ("p-7", Some("7"), None, 1),
                ("p-8", Some("8"), None, 1),
                ("p-9", Some("9"), None, 2),
            ],
            2,
        ),
        (
            &[
                ("p.7", Some("7"), None, 1),
                ("p.8", Some("8"), None, 2),
                ("p.9", Some("9"), None, 3),
            ],
            3,
        ),
        (&[("r0", None, Some(0), 1), ("r0.rank1", None, Some(1), 1), ("r1", None, Some(1), 2)], 2),
        // One profiled driver started all three runs, so they share a start, and only their names
        // tell them apart.
        (&[("1", None, None, 1), ("1.5", None, None, 1), ("2", None, None, 1)], 3),
    ];
    for (files, runs) in layouts {
        let folder = Folder::new();
        for (&(name, process, rank, began), extra_ns) in files.iter().zip(0..) {
            let mut profile = train();
            (profile.run.process, profile.run.rank) = (process.map(Into::into), rank);
            (profile.run.began_us, profile.wall_ns) = (Some(began), profile.wall_ns + extra_ns);
            folder.write(&format!("side/{name}.json"), profile.to_json());
        }
        let report = folder.run("diff side train.json").success();
        assert!(report.contains(&format!("· {runs} old runs")), "{files:?}\n{report}");
    }
}

#[test]
fn processes_that_ran_one_after_another_make_a_longer_run() {
    let (folder, wall_us) = (Folder::new(), train().wall_ns / 1000);
    for (side, lag_us) in [("together", 1), ("in_turn", 2 * wall_us)] {
        for (name, process, lag_us) in [("p", None, 0), ("p.7", Some("7".into()), lag_us)] {
            let mut profile = train();
            (profile.run.process, profile.run.began_us) = (process, Some(1));
            profile.run.written_us = Some(10 * wall_us + lag_us);
            folder.write(&format!("{side}/{name}.json"), profile.to_json());
        }
    }
    let report = folder.run("diff together in_turn -f json").success();
    let run = report.lines().find(|row| row.contains(r#""scope":"run""#)).expect(&report);
    let run: Value = serde_json::from_str(run.trim_end_matches(',')).unwrap();
    assert!((run["change"].as_f64().unwrap() - 1.0).abs() < 1e-3, "{run}");
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let folder = runs();
    for (line, code) in
        [("show -", 0), ("diff --old - old --new new --fail-above 10", 1), ("merge - -o -", 0)]
    {
        let mut child = folder.command(&line.split(' ').collect::<Vec<_>>()).spawn().unwrap();
        drop((child.stdout.take(), child.stderr.take()));
        child.stdin.take().unwrap().write_all(TRAIN.as_bytes()).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code), "{line}");
    }
}

#[test]
fn check_holds_a_profile_to_budgets() {
    let folder = Folder::new();
    folder.write("budgets.txt", "\u{feff}# limits\r\ncalls per step of matmul = 12\r\n");
    let check =
        |budget: &str| folder.run_on("", &["check", "train.json", budget, "-b", "budgets.txt"]);
    assert_eq!(check("p95 of forward under 4 s").success().matches("ok  ").count(), 2);
    let failed = check("p95 of forward under 4 ns");
    assert!(failed.code == 1 && failed.out.starts_with("FAIL  p95 of forward"), "{failed:?}");
    check("p95 of froward under 4 s").is_refused("\"forward\"");
    check("p95 of forward under 4").is_refused("no unit");
    folder.run("check train.json").is_refused("BUDGET");
}
