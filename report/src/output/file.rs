//! Replacing a file in one step.

use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::is_stream;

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
    // These are not opened again. In a redirected file that would start a second offset, and the
    // program's own output would overwrite ours.
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;

        // Writing to a copy of the descriptor avoids the lock of `std`, which any thread may hold
        // at exit.
        let copy = match path.to_str() {
            Some("/dev/stdout" | "/dev/fd/1") => Some(io::stdout().as_fd().try_clone_to_owned()),
            Some("/dev/stderr" | "/dev/fd/2") => Some(io::stderr().as_fd().try_clone_to_owned()),
            _ => None,
        };
        if let Some(copy) = copy {
            return stream(copy?.into(), contents);
        }
    }
    match Existing::at(&path)? {
        Existing::Stream => stream(File::options().append(true).open(&path)?, contents),
        Existing::File(permissions) => swap_in(&path, contents, Some(permissions)),
        Existing::Nothing => swap_in(&path, contents, None),
    }
}

/// Makes a file's folder, and checks that [`replace_file`] could write there. Returns the file that
/// it would replace, or `None` for one that is written in place.
///
/// # Errors
///
/// If the file or its folder cannot be written.
pub fn prepare_file(path: &Path) -> io::Result<Option<PathBuf>> {
    let path = follow_links(path)?;
    if let Existing::Stream = Existing::at(&path)? {
        return Ok(None);
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::remove_file(create_beside(&path)?.0)?;
    Ok(Some(path))
}

enum Existing {
    Nothing,
    File(Permissions),
    Stream,
}

impl Existing {
    fn at(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            _ if is_stream(path) => Ok(Self::Stream),
            Ok(old) if old.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(old) if !old.is_file() => Ok(Self::Stream),
            Ok(old) if old.permissions().readonly() => {
                Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"))
            }
            Ok(old) => Ok(Self::File(old.permissions())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::Nothing),
            Err(error) => Err(error),
        }
    }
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

fn stream(mut sink: File, contents: &[u8]) -> io::Result<()> {
    match sink.write_all(contents) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

fn swap_in(path: &Path, contents: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let (draft, mut file) = create_beside(path)?;
    let written = permissions
        .map_or(Ok(()), |permissions| file.set_permissions(permissions))
        .and_then(|()| file.write_all(contents));
    // The date is set explicitly because recorders compare it with their own clock. The file
    // system's clock is coarser, or belongs to a server.
    let _ = file.set_modified(SystemTime::now());
    drop(file);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| {
        let _ = fs::remove_file(&draft);
    })
}

/// Creates a draft in the same folder. Its name ends in `.tmp`, so that no collector of `*.prom` or
/// `*.json` picks it up.
fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    loop {
        let unique = RandomState::new().hash_one(());
        let draft = path.with_file_name(format!(".phasetime-{unique:016x}.tmp"));
        match File::create_new(&draft) {
            // A forked child draws the same names as its parent.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => return outcome.map(|file| (draft, file)),
        }
    }
}
