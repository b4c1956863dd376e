//! A library without `std` that knows phasetime by another name, and re-exports it.
#![no_std]
#![forbid(unsafe_code)]
#![deny(warnings)]

pub use renamed as profiling;

#[renamed::profile_sections(crate = renamed)]
pub enum Engine {
    Step,
}

#[renamed::timed(Engine::Step, crate = renamed)]
pub async fn step(n: u8) -> u8 {
    renamed::time!(Engine::Step, key = n, n + 1)
}

/// Wraps the attribute, as a framework would for its users.
#[macro_export]
macro_rules! system {
    ($item:item) => {
        #[$crate::profiling::timed($crate::Engine::Step, crate = $crate::profiling)]
        $item
    };
}
