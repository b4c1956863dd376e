//! CUPTI's functions, found at run time. Their signatures are the same in CUDA 12 and 13.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::ptr;

use super::callbacks::{self, OnBufferDone, OnBufferWanted, OnCall};
use super::calls::Role;
use super::{Error, inbox, records};

/// A `CUptiResult`.
type Status = u32;
const SUCCESS: Status = 0;
const MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED: Status = 39;

const DRIVER_API: u32 = 1;
const FLUSH_FORCED: u32 = 1;
/// The driver's functions are numbered from 1. CUDA 13.5 has under 1,000.
const MOST_FUNCTIONS: u32 = 2_048;

macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ty),*);)*) => {
        /// A copy of CUPTI. It is never unloaded, since the driver keeps pointers into it.
        pub struct Library {
            path: PathBuf,
            $($field: unsafe extern "system" fn($($argument),*) -> Status,)*
        }

        impl Library {
            fn open(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: the file is CUPTI by its name or by the user's word, and loading that
                // asks nothing of the caller.
                let file = Box::leak(Box::new(unsafe { libloading::Library::new(path) }?));
                Ok(Self {
                    path: path.to_owned(),
                    // SAFETY: the type is that in CUPTI's header, and the file stays loaded.
                    $($field: *unsafe { file.get(stringify!($symbol).as_bytes()) }?,)*
                })
            }
        }
    };
}

functions! {
    version = cuptiGetVersion(&mut u32);
    status_name = cuptiGetResultString(Status, &mut *const c_char);
    function_name = cuptiGetCallbackName(u32, u32, &mut *const c_char);
    subscribe = cuptiSubscribe(&mut *mut c_void, OnCall, *const Vec<Option<Role>>);
    unsubscribe = cuptiUnsubscribe(*mut c_void);
    enable_callback = cuptiEnableCallback(u32, *mut c_void, u32, u32);
    set_clock = cuptiActivityRegisterTimestampCallback(extern "system" fn() -> u64);
    set_buffers = cuptiActivityRegisterCallbacks(OnBufferWanted, OnBufferDone);
    enable = cuptiActivityEnable(u32);
    disable = cuptiActivityDisable(u32);
    flush = cuptiActivityFlushAll(u32);
    next_record = cuptiActivityGetNextRecord(*mut u8, usize, &mut *mut u8);
    dropped = cuptiActivityGetNumDroppedRecords(*mut c_void, u32, &mut usize);
}

impl Library {
    /// Loads a copy of CUPTI, if its records can be read.
    pub fn load(path: &Path) -> Result<&'static Self, Error> {
        let library = Self::open(path).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Error::NotFound { tried: vec![cause.to_string()] }
        })?;
        let mut version = 0;
        // SAFETY: the call writes one integer.
        library.check(unsafe { (library.version)(&mut version) })?;
        if !records::is_layout_known(version) {
            return Err(Error::UnknownVersion { path: library.path, version });
        }
        Ok(Box::leak(Box::new(library)))
    }

    fn check(&self, status: Status) -> Result<(), Error> {
        match status {
            SUCCESS => Ok(()),
            MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED => Err(Error::InUse),
            _ => {
                // SAFETY: the call takes any number, and writes one pointer.
                let name = constant_text(|name| unsafe { (self.status_name)(status, name) });
                let error = name.map_or_else(|| format!("error {status}"), str::to_owned);
                Err(Error::Refused { path: self.path.clone(), error })
            }
        }
    }

    /// The role of each function of the driver, by its number.
    fn roles(&self) -> Vec<Option<Role>> {
        // SAFETY: the call writes one pointer, and gives an error for a number that is not in use.
        let name = |id| constant_text(|name| unsafe { (self.function_name)(DRIVER_API, id, name) });
        (0..MOST_FUNCTIONS).map(|id| name(id).and_then(Role::of_function)).collect()
    }

    /// The records in a buffer.
    ///
    /// # Safety
    ///
    /// CUPTI must have handed back `buffer` with this many bytes filled, and it must outlive the
    /// iterator.
    pub unsafe fn records(&self, buffer: *mut u8, filled: usize) -> impl Iterator<Item = *mut u8> {
        let mut record = ptr::null_mut();
        std::iter::from_fn(move || {
            // SAFETY: the caller vouches for the buffer, and `record` is null or the last answer.
            let found =
                filled > 0 && unsafe { (self.next_record)(buffer, filled, &mut record) } == SUCCESS;
            found.then_some(record)
        })
    }
}

/// One of the names that CUPTI keeps for as long as it is loaded.
fn constant_text(get: impl FnOnce(&mut *const c_char) -> Status) -> Option<&'static str> {
    let mut text = ptr::null();
    let is_given = get(&mut text) == SUCCESS && !text.is_null();
    // SAFETY: on success it is a constant C string in the library, which is never unloaded.
    is_given.then(|| unsafe { CStr::from_ptr(text) })?.to_str().ok()
}

/// The process's one claim on CUPTI. Dropping it lets another tool have it.
pub struct Subscription {
    library: &'static Library,
    handle: *mut c_void,
}

// SAFETY: CUPTI lets any thread use the handle.
unsafe impl Send for Subscription {}

impl Subscription {
    /// Has CUPTI call back for each launch and wait, and keep a record of all work on a device.
    pub fn new(library: &'static Library) -> Result<Self, Error> {
        let (roles, mut handle) = (&*Box::leak(Box::new(library.roles())), ptr::null_mut());
        // SAFETY: the call writes one handle. The callback expects these roles, which are never freed.
        library.check(unsafe { (library.subscribe)(&mut handle, callbacks::on_call, roles) })?;
        let subscription = Self { library, handle };
        inbox::open(library);
        // SAFETY: the callbacks have the types that CUPTI expects, the handle is its own, and the
        // rest are plain numbers.
        unsafe {
            library.check((library.set_clock)(callbacks::now_ns))?;
            let (wanted, done) = (callbacks::on_buffer_wanted, callbacks::on_buffer_done);
            library.check((library.set_buffers)(wanted, done))?;
            for (id, _) in (0..).zip(roles).filter(|(_, role)| role.is_some()) {
                library.check((library.enable_callback)(1, handle, DRIVER_API, id))?;
            }
            for kind in records::KINDS {
                library.check((library.enable)(kind))?;
            }
        }
        Ok(subscription)
    }

    /// Has CUPTI hand back the buffers whose work has all run, or if it is forced, all buffers.
    pub fn flush(&self, is_forced: bool) {
        // SAFETY: the call takes a plain number.
        unsafe { (self.library.flush)(if is_forced { FLUSH_FORCED } else { 0 }) };
    }

    /// How many records have found no buffer since this was last called.
    pub fn take_dropped(&self) -> u64 {
        let mut count = 0;
        // SAFETY: the call writes one integer. No context and no stream stand for the whole process.
        unsafe { (self.library.dropped)(ptr::null_mut(), 0, &mut count) };
        count as u64
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // SAFETY: the kinds are plain numbers, and nothing uses the handle after this.
        unsafe {
            for kind in records::KINDS {
                (self.library.disable)(kind);
            }
            (self.library.unsubscribe)(self.handle);
        }
    }
}
