use phasetime_report::Profile;

use crate::{Folder, TRAIN, slowed, train};

#[test]
fn ranks_add_up_and_the_straggler_is_named() {
    let folder = Folder::new();
    for rank in 0..4 {
        let mut profile = slowed("matmul", if rank == 2 { 50 } else { 0 });
        profile.run.rank = Some(rank);
        folder.write(&format!("ranks/{rank}.json"), profile.to_json());
    }
    let summary = folder.run("merge ranks -o all.json").success();
    assert!(summary.contains("Straggler: rank 2. Its matmul takes"), "{summary}");
    let sum = Profile::from_json(&folder.read("all.json")).unwrap();
    assert_eq!(sum.section("loss").total, 4 * train().section("loss").total);
    assert_eq!(sum.warmup.unwrap().steps.count, 20);
    for format in ["text", "markdown"] {
        let shown = folder.run(&format!("show all.json -f {format}")).success();
        assert!(shown.contains("Straggler: rank 2."), "{shown}");
    }
    assert_eq!(folder.run("merge ranks -o -").success(), folder.read("all.json"));
}

#[test]
fn the_output_is_never_merged_into_itself_or_half_written() {
    let folder = Folder::new();
    folder.run("merge *.json -o all.json").success();
    let first = folder.read("all.json");
    let again = folder.run("merge *.json -o ./all.json");
    assert_eq!(again.error, "phasetime: left out all.json (already counted)\n");
    assert_eq!((again.code, folder.read("all.json")), (0, first.clone()));
    folder.run("merge train.json all.json -o train.json").is_refused("also an input");
    // The processes in `all.json` are in no other input here, so replacing it would lose them.
    folder.write("other.json", recorded(None, None, 0, 7));
    folder.run("merge all.json other.json -o all.json").is_refused("also an input");
    folder.write("cut.json", "{");
    folder.run("merge train.json cut.json -o all.json").is_refused("cut.json: the file is cut");
    assert_eq!(folder.read("all.json"), first);
}

/// A file as the recorder writes it. `rank` is a rank and the size of its job, and `suffix` marks a
/// child. `began` and `written` are in seconds.
fn recorded(rank: Option<(u64, u64)>, suffix: Option<&str>, began: u64, written: u64) -> String {
    let mut profile = train();
    profile.wall_ns += written;
    let run = &mut profile.run;
    (run.rank, run.ranks) = rank.unzip();
    run.process = suffix.map(str::to_owned);
    (run.began_us, run.written_us) = (Some(began * 1_000_000), Some(written * 1_000_000));
    profile.to_json()
}

impl Folder {
    fn run_job(&self, size: u64, began: u64) {
        for rank in 0..size {
            let profile = recorded(Some((rank, size)), None, began, began + 1);
            self.write(&format!("ranks/{rank}.json"), profile);
        }
    }

    /// The processes in what some arguments of `show` stand for, and what it says it left out.
    #[track_caller]
    fn shown(&self, files: &str) -> (String, String) {
        let outcome = self.run(&format!("show {files} -f json"));
        let note = outcome.error.trim_start_matches("phasetime: left out ").trim_end().to_owned();
        let profile = Profile::from_json(&outcome.success()).unwrap();
        let processes = profile.merged.unwrap_or_default().processes;
        assert_eq!(profile.steps.count, 25 * processes.len().max(1) as u64);
        let names = Vec::from_iter(processes.into_iter().map(|process| process.name)).join(", ");
        (names.replace('\\', "/"), note.replace('\\', "/"))
    }
}

fn pair(processes: &str, left_out: &str) -> (String, String) {
    (processes.to_owned(), left_out.to_owned())
}

#[test]
fn a_merged_file_beside_its_inputs_counts_no_process_twice() {
    let folder = Folder::new();
    folder.run_job(3, 100);
    folder.run("merge ranks -o ranks/all.json").success();
    let all = "rank 0, rank 1, rank 2";
    assert_eq!(folder.shown("ranks"), pair(all, "ranks/all.json (already counted)"));
    assert_eq!(
        folder.shown("ranks/1.json ranks/all.json"),
        pair(all, "ranks/1.json (already counted)")
    );
    assert_eq!(
        folder.shown("ranks/0.json ranks/1.json ./ranks/0.json"),
        pair("rank 0, rank 1", "./ranks/0.json (already counted)")
    );

    folder.run("merge ranks/0.json ranks/1.json -o low.json").success();
    folder.run("merge ranks/1.json ranks/2.json -o high.json").success();
    assert_eq!(folder.shown("low.json ranks/all.json"), pair(all, "low.json (already counted)"));
    folder.run("merge low.json high.json").is_refused("low.json and high.json both hold rank 1");
}

#[test]
fn a_file_of_version_1_is_known_by_its_name_and_figures() {
    let folder = Folder::new();
    folder.write("runs/a.json", TRAIN);
    folder.write("runs/b.json", TRAIN);
    let merged = folder.run("merge ./runs -o -").success();
    // This is the same file as version 1 wrote it, with fewer facts on each process.
    let mut old: serde_json::Value = serde_json::from_str(&merged).unwrap();
    old["version"] = 1.into();
    for process in old["merged"]["processes"].as_array_mut().unwrap() {
        let kept = ["name", "wall_ns", "steps", "step_total_ns"];
        process.as_object_mut().unwrap().retain(|field, _| kept.contains(&&**field));
    }
    folder.write("runs/all.json", old.to_string());
    assert_eq!(
        folder.shown("runs"),
        pair("runs/a.json, runs/b.json", "runs/all.json (already counted)")
    );
}

#[test]
fn merging_again_after_the_job_ran_again_gives_the_new_job_alone() {
    let folder = Folder::new();
    folder.run_job(4, 100);
    folder.run("merge ranks/*.json -o ranks/all.json").success();
    folder.write("first.json", folder.read("ranks/all.json"));
    folder.run_job(2, 102);
    assert_eq!(
        folder.shown("ranks"),
        pair("rank 0, rank 1", "ranks/2.json, ranks/3.json, ranks/all.json (older than the rest)")
    );
    let summary = folder.run("merge ranks/*.json -o ranks/all.json").success();
    assert!(summary.contains("2 processes") && !summary.contains("missing"), "{summary}");
    // Runs that are kept in separate places add up.
    let both = "rank 0, rank 1, rank 2, rank 3, rank 0, rank 1";
    assert_eq!(folder.shown("first.json ranks/all.json"), pair(both, ""));
}

#[test]
fn a_rank_that_the_last_job_did_not_write_is_missing() {
    let folder = Folder::new();
    let job = [("p", 0, 200, 260), ("p.rank1", 1, 195, 198), ("p.rank2", 2, 100, 160)];
    for (name, rank, began, written) in job {
        folder.write(&format!("job/{name}.json"), recorded(Some((rank, 3)), None, began, written));
    }
    assert_eq!(
        folder.shown("job"),
        pair("rank 0, rank 1", "job/p.rank2.json (older than the rest)")
    );
    let warning = "Rank 2 is missing. These figures cover 2 of 3 ranks.";
    assert!(folder.run("merge job -o all.json").success().contains(warning));
    for format in ["text", "markdown", "html"] {
        let shown = folder.run(&format!("show all.json -f {format}")).success();
        assert!(shown.contains("Rank 2 is missing."), "{format}");
    }
    folder.write("alone/p.json", folder.read("job/p.json"));
    assert!(folder.run("show alone").success().contains("Ranks 1 to 2 are missing."));
    assert!(!folder.run("show alone/p.json").success().contains("missing"));
}

#[test]
fn show_takes_a_folder_as_recorders_leave_it() {
    let folder = Folder::new();
    folder.write("out/p.json", recorded(None, None, 100, 105));
    for name in ["p.trace.json", "p.7.trace.json", "p.prom", "p.txt", "p.html", ".phasetime-1.tmp"]
    {
        folder.write(&format!("out/{name}"), "{");
    }
    assert_eq!(folder.run("show out").success(), folder.run("show out/p.json").success());
    assert_eq!(
        folder.shown("out/*.json"),
        pair("", "out/p.7.trace.json, out/p.trace.json (not a profile)")
    );

    folder.write("out/p.7.json", recorded(None, Some("7"), 100, 101));
    folder.write("out/p.7-2.json", recorded(None, Some("7-2"), 100, 109));
    assert_eq!(folder.shown("out"), pair("out/p.7-2.json, out/p.7.json, out/p.json", ""));
    let budget = ["check", "out", "calls of matmul exactly 900"];
    assert!(folder.run_on("", &budget).success().contains("900"));

    folder.write("out/p.json", recorded(None, None, 110, 115));
    folder.write("out/p.9.json", recorded(None, Some("9"), 110, 111));
    assert_eq!(
        folder.shown("out"),
        pair("out/p.9.json, out/p.json", "out/p.7-2.json, out/p.7.json (older than the rest)")
    );
}

#[test]
fn runs_under_names_of_their_own_add_up() {
    let folder = Folder::new();
    for (name, began) in [("p.1", 10), ("p.2", 20), ("p", 30)] {
        folder.write(&format!("runs/{name}.json"), recorded(None, None, began, began + 1));
    }
    assert_eq!(folder.shown("runs"), pair("runs/p.1.json, runs/p.2.json, runs/p.json", ""));
}
