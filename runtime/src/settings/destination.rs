//! The value of `PHASETIME_OUT`.

use std::path::{Path, PathBuf};

use phasetime_report::Format;
use phasetime_report::settings::{is_same_word, items, nearest};

use super::rank::Rank;
use crate::os::warn;

#[derive(Clone, Default)]
pub struct Destinations {
    pub prints: bool,
    pub files: Vec<FileTemplate>,
}

/// A file's name, with its placeholders.
#[derive(Clone, PartialEq, Eq)]
pub struct FileTemplate {
    text: String,
    /// The directory that was current when it was read, which the program may leave.
    pub folder: PathBuf,
    pub format: Format,
    pub has_pid: bool,
}

/// A destination that is refused becomes stderr, so that the report is not lost. The complaint names
/// the setting as `source`.
pub fn parse(text: &str, source: &str) -> Destinations {
    let mut destinations = Destinations::default();
    for item in items(text).into_iter().filter(|item| !is_same_word(item, "none")) {
        let file = (!is_same_word(item, "stderr")).then(|| FileTemplate::parse(item));
        match file.and_then(|file| file.map_err(|cause| warn(source, &cause)).ok()) {
            Some(file) if destinations.files.contains(&file) => {}
            Some(file) => destinations.files.push(file),
            None => destinations.prints = true,
        }
    }
    destinations
}

impl FileTemplate {
    fn parse(item: &str) -> Result<Self, String> {
        if !item.bytes().any(|byte| matches!(byte, b'.' | b'/' | b'\\')) {
            let advice = nearest(item, &["stderr", "none"]).unwrap_or_default();
            return Err(format!(
                "{item:?} is no destination; did you mean {advice:?}, or a file such as \"profile.json\"?"
            ));
        }
        let format = Format::from_path(Path::new(item)).map_err(|cause| format!("{cause}"))?;
        Ok(Self {
            text: item.to_owned(),
            folder: std::env::current_dir().unwrap_or_default(),
            format,
            has_pid: fill_placeholders(item, 1, 0)? != fill_placeholders(item, 0, 0)?,
        })
    }

    /// The name for this process, with any suffix before the extension.
    #[inline(never)]
    pub fn name(&self, rank: Option<Rank>, suffix: Option<&str>) -> String {
        let (pid, rank) = (std::process::id().into(), rank.map_or(0, |rank| rank.number));
        let name = fill_placeholders(&self.text, pid, rank).expect("it was parsed");
        let Some(suffix) = suffix else { return name };
        let is_dot = |byte: &u8| *byte == b'.';
        let mut stem = name.len();
        for _ in 0..=self.format.extension().bytes().filter(is_dot).count() {
            stem = name.as_bytes()[..stem].iter().rposition(is_dot).unwrap_or(stem);
        }
        format!("{}.{suffix}{}", &name[..stem], &name[stem..])
    }
}

/// Replaces `{pid}` and `{rank}`, in any case, and refuses other placeholders.
fn fill_placeholders(template: &str, pid: u64, rank: u64) -> Result<String, String> {
    let (mut name, mut rest) = (String::new(), template);
    while let Some(close) = rest.bytes().position(|byte| byte == b'}') {
        let (before, after) = rest.split_at(close + 1);
        rest = after;
        let Some(open) = before.bytes().rposition(|byte| byte == b'{') else {
            name += before;
            continue;
        };
        let given = before[open + 1..close].trim_ascii();
        let known = nearest(given, &["pid", "rank"]).unwrap_or_default();
        if !is_same_word(given, known) {
            return Err(format!(
                "{template:?} has an unknown placeholder; did you mean {{{known}}}?"
            ));
        }
        name = format!("{name}{}{}", &before[..open], if known == "pid" { pid } else { rank });
    }
    Ok(format!("{name}{rest}"))
}
