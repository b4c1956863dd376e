//! A stack for the first thread's signal handlers, which lasts as long as the process.
//!
//! The standard library would give that thread one, and unmap it as soon as any thread calls `exit`. If
//! the first thread is still running then, the next signal that asks for that stack crashes it. The
//! standard library leaves a stack that it finds in place alone.
#![allow(unsafe_code)]

use std::{mem, ptr};

/// Room for several nested handlers, on a processor with the largest registers.
const BYTES: usize = 128 << 10;

/// It takes no memory until it is used.
static mut STACK: [u8; BYTES] = [0; BYTES];

/// Call it before `main`. It does nothing in a shared library, which can be loaded on any thread
/// and unloaded again.
pub fn give_to_first_thread() {
    // SAFETY: zero is a valid `stack_t`, and the calls read and write only such a record. No Rust code
    // refers to `STACK`, and a program is loaded once, so only one thread gets it.
    unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        if stack.ss_flags & libc::SS_DISABLE != 0 && !super::is_in_library() {
            (stack.ss_sp, stack.ss_size, stack.ss_flags) = ((&raw mut STACK).cast(), BYTES, 0);
            libc::sigaltstack(&stack, ptr::null_mut());
        }
    }
}
