//! Shows the program the default action wherever our handler stands in for it.
//!
//! Some code sets a handler only if it finds none: `ctrlc::try_set_handler` fails otherwise, and SDL
//! does without. So the program's calls of `sigaction` are linked to the function here. glibc has its
//! own under a second name. The symbol is weak, so that the program, a sanitizer or another copy of
//! this crate can define it too.

use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;

use libc::SIG_DFL;

use super::{Action, ENDINGS, IS_CATCHING, action, is_a_recorders, own_handler};
#[cfg(feature = "functions")]
use crate::os::sampler;
use crate::os::weak;

pub fn hides_handler() -> bool {
    weak::ask_for(libc::sigaction as *const ());
    true
}

unsafe extern "C" {
    #[link_name = "__sigaction"]
    pub fn true_sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int;
}

weak::define!("sigaction", veiled_sigaction);

/// # Safety
///
/// As for `sigaction`: each pointer is null or valid.
unsafe extern "C" fn veiled_sigaction(
    signal: c_int,
    new: *const Action,
    old: *mut Action,
) -> c_int {
    #[cfg(feature = "functions")]
    if signal == sampler::SIGNAL && !new.is_null() {
        sampler::give_way();
    }
    let is_ending = ENDINGS.contains(&signal);
    // SAFETY: the caller promises that `new` is null or valid.
    let is_reset = unsafe { new.as_ref() }.is_some_and(|new| new.sa_sigaction == SIG_DFL);
    let stand_in =
        (is_ending && is_reset && IS_CATCHING.load(SeqCst)).then(|| action(own_handler()));
    // SAFETY: the caller's pointers are null or valid, and `stand_in` is a whole action that
    // outlives the call.
    let status = unsafe { true_sigaction(signal, stand_in.as_ref().map_or(new, |it| it), old) };
    let is_hidden = |old: &&mut Action| {
        #[cfg(feature = "functions")]
        if sampler::is_ours(old) {
            return true;
        }
        is_ending && is_a_recorders(old)
    };
    if status == 0 {
        // SAFETY: `old` is null or valid, and the call has filled it in.
        if let Some(old) = unsafe { old.as_mut() }.filter(is_hidden) {
            *old = action(SIG_DFL);
        }
    }
    status
}
