//! Reads JSON's sections, counters and steps, and the lists of its analysis.

use phasetime_report::{Profile, model::Key};
use serde_json::Value;

use super::ledger::{Ledger, exactly, heading, mark, row_name};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `renamed` gives the headings of the keys whose meaning depends on their list.
fn enter(row: &str, fields: &Value, renamed: &[(&str, &str)], ledger: &mut Ledger) {
    for (key, value) in fields.as_object().into_iter().flatten() {
        let renamed = renamed.iter().find(|(known, _)| known == key).map(|&(_, heading)| heading);
        if let (Some(heading), Some(value)) = (renamed.or(heading(key)), value.as_f64()) {
            ledger.enter("JSON", row, heading, exactly(value));
        }
    }
}

fn name(row: &Value, unnamed: &str) -> String {
    format!("{}{}", row["name"].as_str().unwrap_or(unnamed), mark(text(&row["measure"])))
}

pub fn read(profile: &Profile, ledger: &mut Ledger) {
    let document: Value = serde_json::from_str(&profile.to_json()).unwrap();
    let names = super::exports::Names::new(profile);
    for section in list(&document["sections"]) {
        let name = names.section(text(&section["set"]), text(&section["label"]));
        enter(&format!("section {name}"), section, &[], ledger);
        enter(&format!("section {name} (dev)"), &section["device"], &[], ledger);
        // JSON's `external` includes device time, so it equals the `(ext)` row only in a section
        // that has none.
        enter(&format!("elsewhere {name}"), &section["external"], &[], ledger);
        let is_on_device =
            |row: &Value| row["section"] == section["id"] && row["measure"] == "device";
        if !list(&document["analysis"]["hotspots"]).iter().any(is_on_device) {
            enter(&format!("section {name} (ext)"), &section["external"], &[], ledger);
        }
    }
    for counter in list(&document["counters"]) {
        let name = names.counter(text(&counter["set"]), text(&counter["label"]));
        enter(&format!("counter {name}"), counter, &[], ledger);
    }
    enter("step", &document["steps"], &[("count", "calls")], ledger);
    for phase in list(&document["steps"]["phases"]) {
        enter(&format!("phase {}", name(phase, "")), phase, &[], ledger);
    }
    read_analysis(&document["analysis"], document["split"] != "unknown", ledger);
    for (row, thread) in list(&document["analysis"]["threads"]).iter().zip(&profile.threads) {
        let count = if thread.count > 1 { format!(" ({})", thread.count) } else { String::new() };
        enter(&format!("thread {}{count}", name(row, "")), row, &[], ledger);
    }
}

fn read_analysis(analysis: &Value, has_cpu: bool, ledger: &mut Ledger) {
    let ranked_by = |row: &Value| match text(&row["measure"]) {
        "guard" if has_cpu => ("CPU", "CPU %"),
        "guard" => ("self", "self %"),
        _ => ("total", "of all"),
    };
    for row in list(&analysis["hotspots"]) {
        let (time, share) = ranked_by(row);
        let renamed = [("time_ns", time), ("share", share)];
        enter(&format!("section {}", name(row, "")), row, &renamed, ledger);
    }
    for row in list(&analysis["categories"]) {
        let renamed = [("time_ns", "self"), ("share", ranked_by(row).1)];
        enter(&format!("category {}", name(row, "(no category)")), row, &renamed, ledger);
    }
    for row in list(&analysis["causes"]) {
        let renamed = [("time_ns", "own time"), ("share", "own %")];
        enter(&format!("cause {}", name(row, "(other)")), row, &renamed, ledger);
    }
    for (key, kind) in [
        ("rates", "section"),
        ("allocations", "section"),
        ("host_phases", "host"),
        ("processes", "process"),
        ("slowest_steps", "slow"),
    ] {
        for row in list(&analysis[key]) {
            enter(&format!("{kind} {}", name(row, "")), row, &[], ledger);
        }
    }
    for keys in list(&analysis["keys"]) {
        for (table, rows) in [("Key", &keys["rows"]), ("Family", &keys["families"])] {
            for row in list(rows) {
                let key: Key = serde_json::from_value(row["key"].clone()).unwrap();
                let name = row_name(&name(keys, ""), table, &[key.to_string()]).unwrap();
                enter(&name, row, &[("share", "of section")], ledger);
            }
        }
    }
    for device in list(&analysis["devices"]) {
        let group = format!("Device {} ()", name(device, ""));
        for (table, key) in
            [("Phase and kernel", "phases"), ("Kernel families", "families"), ("Shapes", "shapes")]
        {
            let mut kernel = |path: &[&Value]| {
                let names: Vec<_> = path.iter().map(|row| name(row, "")).collect();
                let name = row_name(&group, table, &names).unwrap();
                enter(&name, path[path.len() - 1], &[("share", "of device")], ledger);
            };
            for row in list(&device[key]) {
                kernel(&[row]);
                list(&row["kernels"]).iter().for_each(|under| kernel(&[row, under]));
            }
        }
    }
}
