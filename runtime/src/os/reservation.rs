//! Reserves a file's name against other living recorders, and leaves nothing on disk.
//!
//! The file itself is replaced by each report, so the lock is on one byte of its folder, chosen by the
//! name. Such a lock belongs to the descriptor, so two recorders in one process see each other's.
#![allow(unsafe_code)]

use std::path::Path;

pub enum Reserved {
    #[allow(dead_code, reason = "it is only dropped, and some platforms make none")]
    ByUs(Reservation),
    ByAnother,
    /// The platform or the file system has no such locks.
    Unknown,
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
pub enum Reservation {}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
pub fn reserve(_: &Path) -> Reserved {
    Reserved::Unknown
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub use linux::{Reservation, reserve};

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux {
    use std::fs::File;
    use std::mem::ManuallyDrop;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    use super::{Path, Reserved};

    pub struct Reservation {
        folder: ManuallyDrop<File>,
        inode: Option<(u64, u64)>,
    }

    fn inode(file: &File) -> Option<(u64, u64)> {
        file.metadata().ok().map(|facts| (facts.dev(), facts.ino()))
    }

    impl Drop for Reservation {
        fn drop(&mut self) {
            // A daemon closes every descriptor, so by now the number may belong to one of the
            // program's own files, which must stay open.
            if inode(&self.folder) == self.inode {
                // SAFETY: the field is not used again.
                unsafe { ManuallyDrop::drop(&mut self.folder) };
            }
        }
    }

    pub fn reserve(file: &Path) -> Reserved {
        try_reserve(file).unwrap_or(Reserved::Unknown)
    }

    fn try_reserve(file: &Path) -> Option<Reserved> {
        let folder = File::open(file.parent()?).ok()?;
        let mix = |hash: i64, &byte: &u8| hash.wrapping_mul(1_000_003) ^ i64::from(byte);
        let byte = file.file_name()?.as_encoded_bytes().iter().fold(0, mix) & (i64::MAX >> 1);
        let call = |command, kind: i32| {
            // SAFETY: the struct holds only integers.
            let mut lock: libc::flock = unsafe { std::mem::zeroed() };
            (lock.l_type, lock.l_start, lock.l_len) = (kind as i16, byte, 1);
            // SAFETY: the descriptor is open, and these commands take one `flock`.
            let status = unsafe { libc::fcntl(folder.as_raw_fd(), command, &mut lock) };
            // A lock of more than one byte is some other program's, and could cover every name that
            // we might try. It gives no answer.
            (status == 0 && lock.l_len == 1).then_some(i32::from(lock.l_type))
        };
        // A folder can hold only shared locks, which do not conflict. So this asks whether an
        // exclusive lock would meet another's, before and after taking a shared one. If two
        // recorders race, both give way.
        let is_free = || Some(call(libc::F_OFD_GETLK, libc::F_WRLCK)? == libc::F_UNLCK);
        if !(is_free()? && call(libc::F_OFD_SETLK, libc::F_RDLCK).and_then(|_| is_free())?) {
            return Some(Reserved::ByAnother);
        }
        let inode = inode(&folder);
        Some(Reserved::ByUs(Reservation { folder: ManuallyDrop::new(folder), inode }))
    }
}
