//! Finding and reading files.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result, bail, ensure};
use phasetime_report::{Format, Profile};

/// The limit leaves ample room, as a profile of 50,000 paths takes some tens of megabytes.
const MAX_BYTES: u64 = 1 << 30;
const TOO_LARGE: &str = "the file is too large: the limit is 1 GiB";

/// Whether the path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call a file.
pub fn name(path: &Path) -> String {
    if is_dash(path) { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn profile(path: &Path) -> Result<Profile> {
    Profile::from_json(&text(path)?).with_context(|| name(path))
}

/// Reads UTF-8, or the UTF-16 that a PowerShell redirect writes.
pub fn text(path: &Path) -> Result<String> {
    let bytes = match String::from_utf8(bytes(path).with_context(|| name(path))?) {
        // Only text with a byte-order mark needs the decoder, and the copy that it makes.
        Ok(text) if !text.starts_with('\u{feff}') => return Ok(text),
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_damaged, "{}: the file is not UTF-8 or UTF-16 text, or is cut short", name(path));
    Ok(text.into_owned())
}

fn bytes(path: &Path) -> Result<Vec<u8>> {
    static STDIN_IS_READ: AtomicBool = AtomicBool::new(false);
    let mut bytes = Vec::new();
    if is_dash(path) {
        ensure!(!STDIN_IS_READ.swap(true, Ordering::Relaxed), "`-` can be given only once");
        io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        ensure!(length <= MAX_BYTES, TOO_LARGE);
        bytes.reserve(length as usize);
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() as u64 <= MAX_BYTES, TOO_LARGE);
    Ok(bytes)
}

/// Replaces folders and globs with the profiles in them, in order of name.
pub fn expand(arguments: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for argument in arguments {
        let found = matches(argument).with_context(|| name(argument))?;
        files.extend(found);
    }
    Ok(files)
}

fn matches(argument: &Path) -> Result<Vec<PathBuf>> {
    let pattern = argument.to_str().filter(|text| text.contains(['*', '?', '[']));
    let mut files: Vec<_> = if argument.is_dir() {
        profiles_in(argument)?
    } else if let Some(pattern) = pattern.filter(|_| !argument.exists()) {
        glob::glob(pattern)?.collect::<Result<_, _>>()?
    } else {
        return Ok(vec![argument.to_owned()]);
    };
    if files.is_empty() {
        bail!("no .json profile is there");
    }
    files.sort();
    Ok(files)
}

/// The `.json` profiles in a folder, in no order.
pub fn profiles_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path()));
    let mut files = entries.collect::<io::Result<Vec<_>>>()?;
    let is_hidden = |file: &Path| {
        file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    files.retain(|file| Format::from_path(file) == Ok(Format::Json) && !is_hidden(file));
    Ok(files)
}
