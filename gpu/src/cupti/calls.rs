//! What happens on a thread of the program when it calls the driver.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetime::__private::{LaunchSite, sections_synchronise};
use phasetime::Guard;

use super::inbox;
use super::origins::{Call, Origin};
use crate::{Gpu, wrapping};

/// What a function of the driver does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It queues exactly one kernel.
    Kernel,
    /// It queues any amount of work, and returns.
    Queue,
    /// It copies, and if ordinary host memory is involved, first waits for the work before that.
    Copy,
    /// It only waits for the device.
    Wait,
}

impl Role {
    /// Functions are known by their names, so that the variants which each release adds are too.
    pub fn of_function(name: &str) -> Option<Self> {
        // The suffix is a version, or says which default stream is meant.
        Some(match name.split('_').next()?.strip_prefix("cu")? {
            "LaunchKernel" | "LaunchKernelEx" | "LaunchCooperativeKernel" => Self::Kernel,
            // Freeing memory waits for the work that may still use it.
            "CtxSynchronize" | "StreamSynchronize" | "EventSynchronize" | "MemFree" => Self::Wait,
            "LaunchHostFunc" => return None,
            "GraphLaunch" | "MemcpyDtoDAsync" | "MemcpyPeerAsync" => Self::Queue,
            name if name.starts_with("Launch") || name.starts_with("Memset") => Self::Queue,
            name if name.starts_with("Memcpy") => Self::Copy,
            _ => return None,
        })
    }
}

static HAS_CRASHED: AtomicBool = AtomicBool::new(false);

thread_local! {
    // These have no destructors, so they still work when another thread-local's destructor calls the driver.
    /// How many of the driver's functions this thread is in.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The section that times the outermost one.
    static HOST_TIME: Cell<Option<ManuallyDrop<Guard>>> = const { Cell::new(None) };
    /// Where the outermost one was called, which is outside that section.
    static SITE: Cell<Option<LaunchSite>> = const { Cell::new(None) };
    /// The number of this thread's latest call that may queue work.
    static LATEST: Cell<Option<u32>> = const { Cell::new(None) };
}

pub fn enter(role: Role, correlation: u32) {
    let is_outermost = DEPTH.replace(DEPTH.get() + 1) == 0;
    if is_outermost {
        SITE.set(LaunchSite::here());
    }
    if role != Role::Wait {
        let origin = match wrapping::take_wrapper() {
            Some(launch) => Origin::Wrapped(launch),
            None => SITE.get().map_or(Origin::Unrecorded, Origin::Site),
        };
        if !matches!(origin, Origin::Unrecorded) {
            static FIRST_LAUNCH: Once = Once::new();
            FIRST_LAUNCH.call_once(super::finish_at_exit);
        }
        let continues = LATEST.replace(Some(correlation)) == Some(correlation);
        let kernels = (role == Role::Kernel).then_some(1);
        inbox::add_call(Call { correlation, continues, origin, kernels });
    }
    // The hook that a section would run calls the driver, which a callback of CUPTI must not do.
    if is_outermost && !sections_synchronise() {
        let section = if matches!(role, Role::Copy | Role::Wait) { Gpu::Wait } else { Gpu::Submit };
        HOST_TIME.set(Some(ManuallyDrop::new(phasetime::enter!(section))));
    }
}

pub fn leave(result: Option<u32>) {
    // CUDA's manual says of these errors that the context can do no further work.
    if matches!(result, Some(214 | 700 | 702 | 710 | 714..=719)) {
        HAS_CRASHED.store(true, Relaxed);
    }
    // A call that was under way when CUPTI started was never entered.
    if DEPTH.replace(DEPTH.get().saturating_sub(1)) == 1 {
        let _ended = HOST_TIME.take().map(ManuallyDrop::into_inner);
    }
}

/// Whether a kernel has crashed, so that it and the work behind it will never end.
pub fn has_crashed() -> bool {
    HAS_CRASHED.load(Relaxed)
}
