//! No recorder replaces another's file from the same run, and a file that fails says so once.

use std::collections::BTreeSet;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::{End, Folder, PROGRAM, run, start};

/// The calls of a section in `out.json`, and in all other files together.
fn calls(folder: &Folder, label: &str) -> (u64, u64) {
    let of = |name: &str| folder.profile(name).section(label).calls;
    (
        of("out.json"),
        folder.files().iter().filter(|name| *name != "out.json").map(|name| of(name)).sum(),
    )
}

#[test]
fn children_leave_the_name_to_their_parent_and_say_so() {
    for (family, out) in [("parent", "out.json"), ("configured-parent", "")] {
        let folder = Folder::new();
        let (end, stderr) =
            run(folder.program(&format!("family {family}")).env("PHASETIME_OUT", out));
        assert_eq!(
            (end, calls(&folder, "main"), calls(&folder, "child")),
            (End::Code(0), (1, 0), (0, 3))
        );
        let line = |name| {
            format!(
                "phasetime: PHASETIME_OUT: \"out.json\" is another recorder's; writing {name:?}"
            )
        };
        let expected: BTreeSet<_> = folder.files()[..3].iter().map(line).collect();
        assert_eq!(stderr.lines().map(str::to_owned).collect::<BTreeSet<_>>(), expected);
    }
}

#[test]
fn a_child_before_or_after_its_parent_loses_nothing() {
    let folder = Folder::new();
    run(&mut folder.program("family parent-that-leaves"));
    assert_eq!((calls(&folder, "main"), calls(&folder, "child")), ((1, 0), (0, 1)));
    let folder = Folder::new();
    run(&mut folder.program("family parent-that-records-late"));
    assert_eq!((calls(&folder, "main"), calls(&folder, "child")), ((0, 1), (1, 0)));
}

#[test]
fn a_child_that_ends_with_its_last_thread_is_not_kept_alive() {
    let folder = Folder::new();
    assert_eq!(run(&mut folder.program("family forks-on-a-thread")), (End::Code(0), String::new()));
    assert_eq!(calls(&folder, "child"), (0, 1));
}

#[test]
fn unrelated_processes_side_by_side_keep_their_profiles() {
    let folder = Folder::new();
    let all: Vec<_> = (0..8).map(|_| start(&mut folder.program("load reads")).ready()).collect();
    all.into_iter().for_each(|running| assert_eq!(running.finish().0, End::Code(0)));
    assert_eq!(calls(&folder, "work"), (1, 7));
}

#[test]
fn a_later_run_replaces_the_file_even_beside_a_daemon() {
    let folder = Folder::new();
    let mut daemon = start(&mut folder.program("family daemon")).ready();
    let input = daemon.0.stdin.take();
    daemon.0.wait().unwrap();
    for program in ["family child", "work", "work"] {
        assert_eq!(run(&mut folder.program(program)), (End::Code(0), String::new()));
    }
    assert_eq!((folder.files().len(), calls(&folder, "work")), (1, (1, 0)));
    drop(input);
    daemon.finish();
    assert_eq!(calls(&folder, "child"), (0, 1));
}

#[test]
fn no_rank_is_lost_whichever_variables_are_set() {
    let jobs = [
        "RANK=0 OMPI_COMM_WORLD_RANK=# OMPI_COMM_WORLD_SIZE=4",
        "RANK=0 WORLD_SIZE=8 SLURM_PROCID=0 PMI_RANK=# PMI_SIZE=4",
        "RANK=3 WORLD_SIZE=4 SLURM_PROCID=# SLURM_STEP_NUM_TASKS=4",
        "RANK=# WORLD_SIZE=4 SLURM_PROCID=0",
        "RANK=# WORLD_SIZE=4 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 TORCHELASTIC_RUN_ID=a",
    ];
    for job in jobs {
        let folder = Folder::new();
        for rank in 0..4 {
            let variables = job.replace('#', &rank.to_string());
            let mut program = folder.program("work");
            program.envs(variables.split(' ').map(|pair| pair.split_once('=').unwrap()));
            run(program.env("PHASETIME_OUT", format!("{{rank}}.json,all.txt,own{rank}.md")));
            let run = folder.profile(&format!("{rank}.json")).run;
            assert_eq!((run.rank, run.ranks), (Some(rank), Some(4)), "{job}");
        }
        let names =
            "all.rank1.txt all.rank2.txt all.rank3.txt all.txt own0.md own1.md own2.md own3.md";
        assert_eq!(folder.files()[4..].join(" "), names, "{job}");
    }
}

#[test]
fn the_series_of_one_programs_processes_differ() {
    let folder = Folder::new();
    run(folder.program("family parent").env("PHASETIME_OUT", "out.prom"));
    let text: String = folder.files().iter().map(|name| folder.read(name)).collect();
    let samples = text.lines().filter(|line| !line.starts_with('#'));
    let series: Vec<_> = samples.map(|line| line.rsplit_once(' ').unwrap().0).collect();
    assert_eq!(
        (folder.files().len(), series.iter().collect::<BTreeSet<_>>().len()),
        (4, series.len())
    );
}

#[test]
fn another_programs_lock_on_the_whole_folder_takes_no_name() {
    let folder = Folder::new();
    let locked = std::fs::File::open(folder.path()).unwrap();
    // SAFETY: the struct holds only integers, and the command reads one.
    let status = unsafe {
        let lock = libc::flock { l_type: libc::F_RDLCK as i16, ..std::mem::zeroed() };
        libc::fcntl(locked.as_raw_fd(), libc::F_OFD_SETLK, &lock)
    };
    assert_eq!((status, run(&mut folder.program("work"))), (0, (End::Code(0), String::new())));
    assert_eq!(folder.files(), ["out.json"]);
}

#[test]
fn a_missing_folder_is_made() {
    let folder = Folder::new();
    let ended = run(folder.program("work").env("PHASETIME_OUT", "a/b/out.json"));
    assert_eq!(ended, (End::Code(0), String::new()));
    assert_eq!(folder.profile("a/b/out.json").section("work").calls, 1);
}

#[track_caller]
fn assert_fails_once(folder: &Folder, (end, stderr): (End, String), cause: &str) {
    let line = format!("phasetime: PHASETIME_OUT: cannot write \"out.json\": {cause}");
    assert!(stderr.starts_with(&line) && stderr.matches("cannot write").count() == 1, "{stderr}");
    assert!(stderr.contains("work") && end == End::Code(0), "{end:?} {stderr}");
    assert_eq!(folder.read("out.json"), "earlier");
}

#[test]
fn a_read_only_folder_is_reported_at_the_start() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("out.json"), "earlier").unwrap();
    // Root may write anywhere, so the program must run as another user. That user may not reach the
    // build folder, so it runs a copy.
    assert_eq!(run(folder.command("cp").args([PROGRAM, "endings"])).0, End::Code(0));
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o555)).unwrap();
    let mut program = folder.command("./endings");
    // SAFETY: it has no preconditions.
    if unsafe { libc::geteuid() } == 0 {
        program.uid(65534);
    }
    let killed = start(program.args(["load", "reads"])).ready().send(libc::SIGKILL).finish();
    assert!(killed.1.contains("cannot write"), "{killed:?}");
    assert_fails_once(&folder, run(&mut program), "Permission denied");
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_earlier_file() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("out.json"), "earlier").unwrap();
    let mut limited = folder.command("sh");
    limited.args(["-c", "ulimit -f 1; exec \"$0\" work", PROGRAM]);
    assert_fails_once(&folder, run(&mut limited), "File too large");
    assert_eq!(folder.files(), ["out.json"]);
}

#[test]
fn a_stderr_that_nobody_reads_leaves_the_exit_status_alone() {
    let folder = Folder::new();
    let mut program = folder.program("load dies-of-a-closed-pipe");
    let mut running = start(program.env("PHASETIME_OUT", "stderr,/dev/stderr,out.json")).ready();
    drop(running.0.stderr.take());
    assert_eq!(running.finish().0, End::Code(0));
    assert_eq!(folder.profile("out.json").section("work").calls, 1);
}

#[test]
fn a_thread_that_holds_stderr_does_not_hold_up_the_report() {
    let folder = Folder::new();
    let (end, stderr) =
        run(folder.program("load holds-stderr").env("PHASETIME_OUT", "/dev/stderr"));
    assert_eq!((end, stderr.matches("phasetime: endings").count()), (End::Code(0), 1));
}
