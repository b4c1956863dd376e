//! Reads CUPTI's activity records.
//!
//! Each release may lengthen a record, but those that `is_layout_known` accepts agree on where the
//! fields below are. `scripts/check-cupti-layouts` checks that against their headers.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::ops::Range;

use super::names;

const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
/// The kind of kernel record that lets kernels overlap, as they do without a profiler.
const CONCURRENT_KERNEL: u32 = 10;
const PEER_MEMCPY: u32 = 22;
pub const KINDS: [u32; 4] = [MEMCPY, MEMSET, CONCURRENT_KERNEL, PEER_MEMCPY];

const PAGEABLE_MEMORY: u8 = 1;

/// Whether a `CUPTI_API_VERSION` is that of CUDA 12.0 to 12.9, or 13.0 to 13.5.
pub fn is_layout_known(version: u32) -> bool {
    cfg!(target_pointer_width = "64") && matches!(version, 18..=28 | 130_000..130_600)
}

/// One piece of work that ran on a device.
pub struct Activity {
    pub work: Work,
    pub bytes: u64,
    /// In nanoseconds. `None` if it had not ended, or the device had no room for its times.
    pub ran: Option<Range<u64>>,
    pub stream: StreamId,
    /// The number of the driver's call that launched it.
    pub correlation: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    /// With its mangled name, unless there was no room to keep that.
    Kernel(Option<&'static str>),
    /// With its `CUpti_ActivityMemcpyKind`, and whether one end is in ordinary host memory.
    Copy {
        direction: u8,
        is_pageable: bool,
    },
    Memset,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StreamId {
    pub device: u32,
    pub stream: u32,
}

struct Fields(*const u8);

impl Fields {
    /// # Safety
    ///
    /// The record must have a field of this type at this offset.
    unsafe fn at<T>(&self, offset: usize) -> T {
        // SAFETY: the caller vouches for the field. Records are packed, so it may be unaligned.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }
}

/// # Safety
///
/// `record` must point to a record from a CUPTI whose layout is known, with its name still alive.
pub unsafe fn read(record: *const u8) -> Option<Activity> {
    let fields = Fields(record);
    // SAFETY: every record starts with its kind, and each other offset is that of a field of the kind.
    // A kernel's name is null or a C string.
    unsafe {
        let copy = || {
            let [direction, from, to]: [u8; 3] = fields.at(4);
            Work::Copy { direction, is_pageable: [from, to].contains(&PAGEABLE_MEMORY) }
        };
        let (work, bytes, device_at, correlation_at) = match fields.at(0) {
            CONCURRENT_KERNEL => {
                let name: *const c_char = fields.at(104);
                let name = (!name.is_null()).then(|| CStr::from_ptr(name));
                (Work::Kernel(name.and_then(names::keep)), 0, 40, 92)
            }
            MEMCPY => (copy(), fields.at(8), 32, 44),
            PEER_MEMCPY => (copy(), fields.at(8), 32, 60),
            MEMSET => (Work::Memset, fields.at(8), 32, 44),
            _ => return None,
        };
        let [start, end]: [u64; 2] = fields.at(16);
        let [device, _context, stream]: [u32; 3] = fields.at(device_at);
        Some(Activity {
            work,
            bytes,
            ran: (start != 0 && start <= end).then_some(start..end),
            stream: StreamId { device, stream },
            correlation: fields.at(correlation_at),
        })
    }
}
