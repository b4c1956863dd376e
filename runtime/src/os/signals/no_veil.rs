//! Stands in for `veil.rs` on platforms where our handler cannot be hidden from the program.

pub use libc::sigaction as true_sigaction;

pub fn hides_handler() -> bool {
    false
}
