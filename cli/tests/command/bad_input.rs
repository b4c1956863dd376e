use std::{fs::File, sync::mpsc, thread, time::Duration};

use crate::{Folder, TRAIN};

#[test]
fn every_command_names_the_file_and_the_cause() {
    let folder = Folder::new();
    let edited = |from: &str, to: &str| TRAIN.replacen(from, to, 1).into_bytes();
    for (contents, cause) in [
        (Vec::new(), "empty"),
        (TRAIN.as_bytes()[..TRAIN.len() / 2].to_vec(), "cut short"),
        (br#"{"name": "other"}"#.to_vec(), "not a phasetime profile"),
        (vec![0x1f, 0x8b, 0x08, 0xff], "not UTF-8"),
        (edited("\"version\": 1", "\"version\": 3"), "version 3"),
        (edited("\"calls\":25", "\"calls\":26"), "inconsistent"),
    ] {
        folder.write("bad.json", contents);
        for arguments in [
            &["show", "bad.json"][..],
            &["diff", "train.json", "bad.json"],
            &["check", "bad.json", "max of step < 1s"],
            &["merge", "train.json", "bad.json"],
        ] {
            let outcome = folder.run_on("", arguments);
            outcome.is_refused("phasetime: bad.json: ");
            outcome.is_refused(cause);
            assert_eq!(outcome.error.lines().count(), 1);
        }
    }
}

#[cfg(unix)]
#[test]
fn an_oversized_file_is_refused_unread() {
    let folder = Folder::new();
    File::create(folder.0.path().join("huge.json")).unwrap().set_len(2 << 30).unwrap();
    folder.run("show huge.json").is_refused("huge.json: the file is too large");
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let folder = Folder::new();
    folder.write("empty/notes.txt", "");
    for (line, cause) in [
        ("show absent.json", "absent.json: "),
        ("show train.json -o out.jsno", "`.json`"),
        ("show train.json -o absent/out.md", "cannot write absent/out.md"),
        ("show train.json -o train.json", "also an input"),
        ("show train.json -f trace", "PHASETIME_OUT"),
        ("show train.json --filter matmull", "\"matmul\""),
        ("show train.json --view tre", "\"tree\""),
        ("show - --watch", "needs a file"),
        ("diff train.json empty", "empty: no .json profile"),
        ("diff train.json train.json train.json", "--old"),
        ("diff train.json train.json --fail-above -5", "not a percentage"),
        ("diff train.json train.json --fail-above NaN", "not a percentage"),
    ] {
        folder.run(line).is_refused(cause);
    }
    folder.run_on(TRAIN, &["diff", "-", "-"]).is_refused("only once");
}

#[test]
fn a_bad_old_side_is_refused_without_waiting_for_the_new_one() {
    let folder = Folder::new();
    let mut child = folder.command(&["diff", "absent.json", "-"]).spawn().unwrap();
    let _still_open = child.stdin.take();
    let (exited, exit) = mpsc::channel();
    thread::spawn(move || exited.send(child.wait().unwrap().code()));
    assert_eq!(exit.recv_timeout(Duration::from_secs(60)), Ok(Some(2)));
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[test]
fn a_diff_needs_no_second_thread() {
    let folder = Folder::new();
    let mut command = folder.command(&["diff", "train.json", "train.json"]);
    // No thread can have a stack of this size.
    let output = command.env("RUST_MIN_STACK", (1u64 << 60).to_string()).output().unwrap();
    assert_eq!(output.stdout, folder.run("diff train.json train.json").success().as_bytes());
}
