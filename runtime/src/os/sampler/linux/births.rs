//! Gives each new thread its timer before it runs, whether or not it will ever open a section.
//!
//! Looking for threads now and then would miss the short ones of a `thread::scope`. So the program's
//! calls of `pthread_create` are linked to the function here, which passes them on to the next
//! definition. The symbol is weak, so that the program or a sanitizer can define it too.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem;

use libc::{pthread_attr_t, pthread_t};

use super::next::Next;

/// A thread's start routine. `pthread_exit` and cancellation unwind through it.
type Body = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Body, *mut c_void) -> c_int;

crate::os::weak::define!("pthread_create", create);

pub fn link() {
    crate::os::weak::ask_for(libc::pthread_create as *const ());
}

fn next_definition() -> Option<Create> {
    static NEXT: Next = Next::new(c"pthread_create");
    // SAFETY: the pointer is null, or to a function of that name and so of that type.
    unsafe { mem::transmute::<*mut c_void, Option<Create>>(NEXT.find()) }
}

/// # Safety
///
/// As for `pthread_create`.
unsafe extern "C" fn create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    body: Body,
    argument: *mut c_void,
) -> c_int {
    let Some(next) = next_definition() else { return libc::ENOSYS };
    // SAFETY: the caller keeps the contract of `pthread_create`. The block at `start` is large and
    // aligned enough, and either the new thread frees it or, if there is none, this one does.
    unsafe {
        // This avoids the program's allocator, which may count calls or be what is starting this
        // thread.
        let start = libc::malloc(size_of::<(Body, *mut c_void)>());
        if start.is_null() {
            return next(thread, attributes, body, argument);
        }
        start.cast::<(Body, *mut c_void)>().write((body, argument));
        let status = next(thread, attributes, begin, start);
        if status != 0 {
            libc::free(start);
        }
        // `pthread_create` blocks every signal for a moment, so a round that began just then has
        // skipped this thread.
        super::enrol_this_thread();
        status
    }
}

/// # Safety
///
/// `start` is from `create`.
unsafe extern "C-unwind" fn begin(start: *mut c_void) -> *mut c_void {
    // SAFETY: this thread owns the block at `start`, and was started to make the call that it
    // holds. The frame has nothing to drop, so a forced unwind may pass.
    unsafe {
        let (body, argument) = start.cast::<(Body, *mut c_void)>().read();
        libc::free(start);
        super::enrol_this_thread();
        body(argument)
    }
}
