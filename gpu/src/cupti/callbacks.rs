//! The functions that CUPTI calls, on the program's threads and on its own.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::LazyLock;
use std::time::Instant;

use super::calls::{self, Role};
use super::inbox::{self, BUFFER_BYTES};
use super::{process, records};

pub type OnCall = extern "system" fn(&Vec<Option<Role>>, u32, u32, &CallData);
pub type OnBufferWanted = extern "system" fn(&mut *mut u8, &mut usize, &mut usize);
pub type OnBufferDone = unsafe extern "system" fn(*mut c_void, u32, *mut u8, usize, usize);

/// A `CUpti_CallbackData`.
#[repr(C)]
pub struct CallData {
    /// Zero when the function is entered, and one when it returns.
    site: u32,
    _name_and_arguments: [*const c_void; 2],
    /// The function's `CUresult`, once it returns.
    result: *const u32,
    _kernel_name_and_context: [*const c_void; 2],
    _context_id: u32,
    _correlation_data: *mut u64,
    correlation: u32,
}

/// Called when a thread enters or leaves one of the driver's functions that have a role.
pub extern "system" fn on_call(roles: &Vec<Option<Role>>, _: u32, function: u32, call: &CallData) {
    let Some(&Some(role)) = roles.get(function as usize) else { return };
    match call.site {
        _ if process::is_forked() => {}
        0 => calls::enter(role, call.correlation),
        // SAFETY: at this site CUPTI points to the result, for as long as the callback runs.
        _ => calls::leave(unsafe { call.result.as_ref() }.copied()),
    }
}

pub extern "system" fn on_buffer_wanted(buffer: &mut *mut u8, bytes: &mut usize, most: &mut usize) {
    let lent = if process::is_forked() { None } else { inbox::lend_buffer() };
    (*buffer, *bytes) = lent.map_or((std::ptr::null_mut(), 0), |start| (start, BUFFER_BYTES));
    // Zero stands for as many records as fit.
    *most = 0;
}

/// # Safety
///
/// Only CUPTI may call it, with a buffer that it has finished with.
pub unsafe extern "system" fn on_buffer_done(
    _context: *mut c_void,
    _stream: u32,
    buffer: *mut u8,
    _bytes: usize,
    filled: usize,
) {
    if !process::is_forked() {
        inbox::take_back(buffer, |library| {
            // SAFETY: the buffer is CUPTI's answer, and is not lent again until its records have
            // been read. `Library::load` has checked that their layout is known.
            unsafe { library.records(buffer, filled).filter_map(|at| records::read(at)).collect() }
        });
    }
}

/// The clock that CUPTI converts the device's times to. Its own is the calendar's, which can jump.
pub extern "system" fn now_ns() -> u64 {
    /// A time of zero stands for none, so even what is read early must stay above that.
    const AT_START_NS: u64 = 1 << 50;
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    AT_START_NS + START.elapsed().as_nanos() as u64
}
