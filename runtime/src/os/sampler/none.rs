//! A platform without a sampler.

use phasetime_report::model::{Code, Obstacle};

pub fn start(_: super::Sink, _signals_setting: Option<bool>) {}

pub fn stop() {}

pub fn enrol_this_thread() {}

pub fn restart_in_child() {}

pub fn period_ns() -> u64 {
    0
}

pub fn unsampled_ns() -> i64 {
    0
}

pub fn obstacles() -> Vec<Obstacle> {
    vec![Obstacle::Platform]
}

#[derive(Default)]
pub struct Symbols(());

impl Symbols {
    pub fn look_for_libraries(&mut self) {}

    pub fn describe(&mut self, _address: usize) -> Code {
        Code::default()
    }

    pub fn is_stripped(&self) -> bool {
        false
    }
}
