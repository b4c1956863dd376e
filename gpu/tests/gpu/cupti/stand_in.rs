//! Builds and drives `stand_in.c`, and makes up records for it.
#![allow(unsafe_code, reason = "the stand-in is a C library")]

use std::ffi::{CString, c_char};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The library, which is built once for each version of its source.
pub static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    include_str!("stand_in.c").hash(&mut hasher);
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cupti-{:x}", hasher.finish()));
    let path = folder.join("libcupti.so.13");
    if !path.exists() {
        std::fs::create_dir_all(&folder).unwrap();
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/cupti/stand_in.c");
        let built = folder.join(std::process::id().to_string());
        let mut cc = Command::new("cc");
        assert!(
            cc.args(["-shared", "-fPIC", source, "-o"]).arg(&built).status().unwrap().success()
        );
        std::fs::rename(built, &path).unwrap();
    }
    path
});

// SAFETY: the library has no initialiser.
static LIBRARY: LazyLock<libloading::Library> =
    LazyLock::new(|| unsafe { libloading::Library::new(&*PATH) }.unwrap());

macro_rules! call {
    ($name:ident($($value:expr => $type:ty),*) $(-> $result:ty)?) => {
        // SAFETY: each use gives the signature in `stand_in.c`, and pointers that outlive the call.
        unsafe {
            type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
            LIBRARY.get::<Function>(stringify!($name).as_bytes()).unwrap()($($value),*)
        }
    };
}

pub fn is_subscribed() -> bool {
    call!(stand_in_is_subscribed() -> i32) != 0
}

pub fn fail_with(error: u32) {
    call!(stand_in_fail(error => u32));
}

pub fn block_flushes(blocks: bool) {
    call!(stand_in_block(blocks.into() => i32));
}

/// The number that the next call of the driver gets.
pub static CALLS: AtomicU32 = AtomicU32::new(1);

/// Calls a function of the driver, which runs `inside`, and gives the call's number.
pub fn driver_with(function: &str, inside: impl FnOnce()) -> u32 {
    let (name, number) = (CString::new(function).unwrap(), CALLS.fetch_add(1, Relaxed));
    let pass =
        |site| call!(stand_in_call(name.as_ptr() => *const c_char, site => u32, number => u32));
    pass(0);
    inside();
    pass(1);
    number
}

pub fn driver(function: &str) -> u32 {
    driver_with(function, || ())
}

/// A buffer that CUPTI has asked for.
pub struct Buffer(i32);

impl Buffer {
    pub fn open() -> Self {
        Self(call!(stand_in_open() -> i32))
    }

    pub fn is_refused(&self) -> bool {
        self.0 < 0
    }

    pub fn write(self, records: impl IntoIterator<Item = Record>) -> Self {
        for record in records {
            call!(stand_in_write(self.0 => i32, record.bytes.as_ptr() => *const u8));
        }
        self
    }

    pub fn complete(self) {
        call!(stand_in_complete(self.0 => i32));
    }
}

/// Has some work run, in a buffer of its own.
pub fn ran(records: impl IntoIterator<Item = Record>) {
    Buffer::open().write(records).complete();
}

#[repr(C, align(8))]
pub struct Record {
    bytes: [u8; 216],
    device_at: usize,
    call_at: usize,
}

impl Record {
    /// A record from the first bytes of a real one. A kernel's name is a pointer, so it comes apart.
    pub fn from_bytes(start: &[u8], name: &str) -> Self {
        let (device_at, call_at) = match start[0] {
            10 => (40, 92),
            22 => (32, 60),
            _ => (32, 44),
        };
        let record = Self { bytes: [0; 216], device_at, call_at }.with(0, start);
        match start[0] {
            10 => record.with(104, &CString::new(name).unwrap().into_raw().addr().to_ne_bytes()),
            _ => record,
        }
    }

    fn with(mut self, offset: usize, bytes: &[u8]) -> Self {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        self
    }

    pub fn of_call(self, call: u32) -> Self {
        let at = self.call_at;
        self.with(at, &call.to_ne_bytes())
    }

    pub fn on(self, device: u32, stream: u32) -> Self {
        let at = self.device_at;
        self.with(at, &device.to_ne_bytes()).with(at + 8, &stream.to_ne_bytes())
    }

    fn new(start: &[u8], name: &str, call: u32, us: Range<u64>) -> Self {
        let times = [us.start, us.end].map(|us| (us * 1_000).to_ne_bytes());
        Self::from_bytes(start, name).with(16, times.as_flattened()).of_call(call).on(0, 7)
    }
}

/// Work on stream 7 of device 0, with its times in microseconds.
pub fn kernel(name: &str, call: u32, us: Range<u64>) -> Record {
    Record::new(&[10], name, call, us)
}

/// `kinds` are CUPTI's numbers for the direction, and for the memory at each end.
pub fn copy(kinds: [u8; 3], bytes: u64, call: u32, us: Range<u64>) -> Record {
    let kind = if kinds[0] == 10 { 22 } else { 1 };
    Record::new(&[kind], "", call, us).with(4, &kinds).with(8, &bytes.to_ne_bytes())
}

pub fn memset(bytes: u64, call: u32, us: Range<u64>) -> Record {
    Record::new(&[2], "", call, us).with(8, &bytes.to_ne_bytes())
}

/// Launches a kernel, and gives the record that it will have.
pub fn launched(name: &str, us: Range<u64>) -> Record {
    kernel(name, driver("cuLaunchKernel"), us)
}
