//! A program is linked only with the report's code for the data that it can record.
#![cfg(feature = "on-demand")]

use phasetime::Format;

use crate::{run, scenario, support};

const ONLY_SECTIONS: &str = env!("CARGO_BIN_EXE_only-sections");

#[test]
fn reports_at_exit_are_those_that_all_the_code_would_write() {
    let formats = Format::ALL.into_iter().filter(|&format| format != Format::Trace);
    let formats: Vec<_> = formats.filter(|&format| format != Format::CpuFolded).collect();
    let name = |format: Format| format!("out.{}", format.extension());
    let names = Vec::from_iter(formats.iter().map(|&format| name(format))).join(",");
    let variables = [("PHASETIME", "on"), ("PHASETIME_OUT", &names), ("PHASETIME_SKIP", "2")];
    let runs = [
        (run(support::program(ONLY_SECTIONS), &variables[..2]), [false, false, false]),
        (scenario("steps", &variables), [true, false, false]),
        (scenario("keys", &variables[..2]), [false, true, false]),
        (scenario("device", &variables[..2]), [false, false, true]),
    ];
    for (run, topics) in runs {
        // A profile that is read from a file has the code of every topic.
        let saved = run.profile("out.json");
        let has_keys = saved.paths.iter().any(|path| path.key.is_some());
        assert_eq!([saved.steps.count > 0, has_keys, !saved.devices.is_empty()], topics);
        for &format in &formats {
            let is_same = run.read(&name(format)) == saved.render(format).unwrap();
            assert!(is_same, "{format:?} differs for {topics:?}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_with_only_sections_holds_no_code_for_other_data() {
    if !support::has_tool("nm") {
        return;
    }
    let holds = |program| {
        let symbols = std::process::Command::new("nm").args(["-C", program]).output().unwrap();
        let symbols = String::from_utf8(symbols.stdout).unwrap();
        ["tail::slow_steps", "keys::tables", "devices::summaries"].map(|of| symbols.contains(of))
    };
    assert_eq!(holds(ONLY_SECTIONS), [false; 3]);
    assert_eq!(holds(env!("CARGO_BIN_EXE_scenarios")), [true; 3]);
}
