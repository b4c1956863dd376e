//! Replacing a file in one step.

use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces a file so that a reader sees its old contents or its new ones, never a part.
///
/// Any number of threads and processes may do so at once, and the last one wins. A symbolic link is
/// followed and the file's permissions are kept. A FIFO, a device or a stream such as `/dev/stdout`
/// is written in place; a FIFO waits for its reader, and a reader that leaves early is no error.
///
/// # Errors
///
/// If the file or its folder cannot be written. The old contents then stay.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = follow_links(path)?;
    // Opening these again would start a second offset in a redirected file, and the program's own
    // output would overwrite ours.
    match path.to_str() {
        Some("/dev/stdout" | "/dev/fd/1") => return stream(io::stdout().lock(), contents),
        Some("/dev/stderr" | "/dev/fd/2") => return stream(io::stderr().lock(), contents),
        _ => {}
    }
    match fs::metadata(&path) {
        Ok(old) if !old.is_file() || is_stream(&path) => {
            stream(File::options().append(true).open(&path)?, contents)
        }
        Ok(old) if old.permissions().readonly() => {
            Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"))
        }
        Ok(old) => swap_in(&path, contents, Some(old.permissions())),
        Err(error) if error.kind() == ErrorKind::NotFound => swap_in(&path, contents, None),
        Err(error) => Err(error),
    }
}

/// Whether the path names something that the process already has open.
pub(super) fn is_stream(path: &Path) -> bool {
    let is_descriptor =
        |folder: &Path| folder == Path::new("/dev/fd") || folder == Path::new("/proc/self/fd");
    matches!(path.to_str(), Some("/dev/stdout" | "/dev/stderr" | "/dev/null" | "/dev/tty"))
        || path.parent().is_some_and(is_descriptor)
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        match fs::read_link(&path) {
            Ok(target) if !is_stream(&path) => path.set_file_name(target),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn stream(mut sink: impl Write, contents: &[u8]) -> io::Result<()> {
    match sink.write_all(contents).and_then(|()| sink.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

fn swap_in(path: &Path, contents: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let (draft, mut file) = create_beside(path)?;
    let written = permissions
        .map_or(Ok(()), |permissions| file.set_permissions(permissions))
        .and_then(|()| file.write_all(contents));
    drop(file);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| {
        let _ = fs::remove_file(&draft);
    })
}

/// The name ends in `.tmp` so that no collector of `*.prom` or `*.json` picks it up.
fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    loop {
        let unique = RandomState::new().hash_one(path);
        let draft = path.with_file_name(format!(".phasetime-{unique:016x}.tmp"));
        match File::create_new(&draft) {
            // A forked child draws the same names as its parent.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => return outcome.map(|file| (draft, file)),
        }
    }
}
