//! The value of `PHASETIME_OUT`.

use std::path::{Path, PathBuf};

use phasetime_report::Format;
use phasetime_report::settings::{items, nearest};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stderr,
    File { template: String, folder: PathBuf, format: Format },
}

/// A destination that is refused becomes stderr, so that the report is not lost.
pub fn parse(text: &str, mut complain: impl FnMut(String)) -> Vec<Destination> {
    let mut destinations = Vec::new();
    for item in items(text).filter(|item| !item.eq_ignore_ascii_case("none")) {
        let destination = parse_one(item).unwrap_or_else(|cause| {
            complain(cause);
            Destination::Stderr
        });
        if !destinations.contains(&destination) {
            destinations.push(destination);
        }
    }
    destinations
}

fn parse_one(item: &str) -> Result<Destination, String> {
    if item.eq_ignore_ascii_case("stderr") {
        return Ok(Destination::Stderr);
    }
    if !item.contains(['.', '/', '\\']) {
        let advice = nearest(item, ["stderr", "none"]).unwrap_or_default();
        return Err(format!(
            "{item:?} is no destination; did you mean {advice:?}, or a file such as \"profile.json\"?"
        ));
    }
    let format = Format::from_path(Path::new(item)).map_err(|cause| cause.to_string())?;
    let template = normalise_placeholders(item)?;
    // The program may change its directory before it reports.
    Ok(Destination::File { template, folder: std::env::current_dir().unwrap_or_default(), format })
}

/// Lowers the case of `{pid}` and `{rank}`, and refuses other placeholders.
fn normalise_placeholders(item: &str) -> Result<String, String> {
    let mut template = item.to_owned();
    for name in item.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        let known = nearest(name, ["pid", "rank"]).unwrap_or_default();
        if !name.trim().eq_ignore_ascii_case(known) {
            return Err(format!("{item:?} has an unknown placeholder; did you mean {{{known}}}?"));
        }
        template = template.replace(&format!("{{{name}}}"), &format!("{{{known}}}"));
    }
    Ok(template)
}

/// The file to write. A forked child gets its process id in the name, if that has none.
pub fn file_name(template: &str, format: Format, rank: Option<u64>, is_forked: bool) -> String {
    let mut name = template.to_owned();
    if is_forked && !name.contains("{pid}") {
        let dots = 1 + format.extension().matches('.').count();
        let stem = name.rmatch_indices('.').nth(dots - 1).map_or(name.len(), |(at, _)| at);
        name.insert_str(stem, ".{pid}");
    }
    if name.contains("{pid}") {
        name = name.replace("{pid}", &std::process::id().to_string());
    }
    name.replace("{rank}", &rank.unwrap_or(0).to_string())
}
