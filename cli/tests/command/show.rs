use std::io::{BufRead, BufReader};

use phasetime_report::Format;

use crate::{Folder, TRAIN, train};

#[test]
fn every_format_is_what_the_program_would_have_written() {
    let folder = Folder::new();
    for format in Format::ALL {
        let Ok(expected) = train().render(format) else { continue };
        let name = format!("out.{}", format.extension());
        assert_eq!(
            folder.run(&format!("show train.json -f {}", format.name())).success(),
            expected
        );
        assert_eq!(folder.run(&format!("show train.json -o {name}")).success(), "");
        assert_eq!(folder.read(&name), expected);
    }
    assert_eq!(folder.run_on(TRAIN, &["show", "-"]).success(), train().to_string());
}

#[test]
fn options_choose_what_is_shown() {
    let folder = Folder::new();
    let show = |options: &str| folder.run(&format!("show train.json {options}")).success();
    let filtered = show("--filter -matmul,-layer --view tree");
    assert!(filtered.contains("transpose") && !filtered.contains("matmul"), "{filtered}");
    assert!(show("--warmup").contains("5 steps"));
    assert!(show("--width 60").lines().all(|line| line.chars().count() <= 60));
    assert!(show("--color always").contains('\x1b'));
    assert!(!show("-f json").contains("\"grade\":\"F\""));
    assert!(show("-f json --peak 100TFLOP/s").contains("\"grade\":\"F\""));
}

#[test]
fn a_powershell_redirect_reads_the_same() {
    let folder = Folder::new();
    let text = format!("\u{feff}{}", TRAIN.replace('\n', "\r\n"));
    for bytes in [
        text.clone().into_bytes(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        folder.write("saved.json", bytes);
        assert_eq!(folder.run("show saved.json -f json").success(), train().to_json());
    }
}

#[test]
fn watch_waits_follows_and_ends_with_its_reader() {
    let folder = Folder::new();
    let mut child = folder.command(&["show", "live.json", "--watch"]).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(notes.next().unwrap().contains("waiting for live.json"));
    folder.write("live.json", &TRAIN[..100]);
    assert!(notes.next().unwrap().contains("cut short"));
    for title in ["first", "and second"] {
        folder.write("live.json", train().titled(title).to_json());
        assert!(lines.any(|line| line.contains(title)));
    }
    drop(lines);
    folder.write("live.json", TRAIN);
    assert!(child.wait().unwrap().success());
}
