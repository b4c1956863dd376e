//! Sees which libraries `dlclose` unloads. A plugin is usually closed before the report is written.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::atomic::Ordering::SeqCst;

use super::images::{self, Mappings};
use super::next::Next;
use super::unloaded::{self, Unloaded};
use crate::os::weak;

type Close = unsafe extern "C" fn(*mut c_void) -> c_int;

weak::define!("dlclose", close);

pub fn link() {
    weak::ask_for(libc::dlclose as *const ());
}

/// # Safety
///
/// As for `dlclose`.
unsafe extern "C" fn close(handle: *mut c_void) -> c_int {
    static NEXT: Next = Next::new(c"dlclose");
    // SAFETY: the pointer is null, or to a function of that name and so of that type.
    let Some(next) = (unsafe { mem::transmute::<*mut c_void, Option<Close>>(NEXT.find()) }) else {
        return -1;
    };
    let before = (super::ROUNDS.load(SeqCst) != 0).then(|| (images::loaded(), Mappings::read()));
    // SAFETY: the caller keeps the contract of `dlclose`.
    let status = unsafe { next(handle) };
    if let Some((before, mappings)) = before {
        let after = images::loaded();
        for image in before.into_iter().filter(|image| !after.contains(image)) {
            unloaded::note(Unloaded { source: mappings.source_of(&image), image });
        }
    }
    status
}
