//! A `no_std` library with annotations.
#![no_std]

use phasetime::{count, profile_counters, profile_sections, record, time, timed};

#[profile_sections]
pub enum Phase {
    Load,
    #[section(sampled)]
    Square,
    NeverEntered,
}

#[profile_counters]
pub enum Event {
    Squared,
}

#[timed(Phase::Load, key = count, items = count.into())]
pub fn sum_of_squares(count: u32) -> u32 {
    let watch = phasetime::Stopwatch::start();
    count!(Event::Squared, count.into());
    record!(Phase::Load, watch.elapsed());
    (0..count).map(|n| time!(Phase::Square, n.wrapping_mul(n))).fold(0, u32::wrapping_add)
}

#[timed(Phase::Load)]
pub async fn later(count: u32) -> u32 {
    sum_of_squares(count)
}
