//! The report's code for the kinds of data that the program has recorded.
//!
//! Whatever records such data sets its table here first. Nothing else in the runtime names a table,
//! so a program that cannot record the data is linked without that code.

use phasetime_report::topics::{CategoryCode, DeviceCode, KeyCode, StepCode, Topics};

use super::link::Link;

pub static STEPS: Link<StepCode> = Link::none();
pub static KEYS: Link<KeyCode> = Link::none();
pub static DEVICES: Link<DeviceCode> = Link::none();
pub static CATEGORIES: Link<CategoryCode> = Link::none();

/// Call it after reading a profile, so that it covers all that is in it.
pub fn in_use() -> Topics {
    Topics {
        steps: STEPS.get(),
        keys: KEYS.get(),
        devices: DEVICES.get(),
        categories: CATEGORIES.get(),
    }
}
