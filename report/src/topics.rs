//! The code for kinds of data, such as steps, which the linker leaves out of a program without them.
//!
//! That code is called only through the tables here, which a profile carries. A profile that a user
//! can get hold of has every table. The one behind the runtime's own reports has only those that
//! were named when their data was recorded.

use std::fmt;

use crate::{
    Profile,
    analysis::{
        Analysis, CategoryRow, Cause, DeviceSummary, HostPhase, KeyCensus, KeyTable, LayerTable,
        StepSummary, Tree,
        compute::{
            self, Facts,
            elapsed::{Allotment, ByState},
            findings::{self, Findings, coverage::Bottleneck},
        },
    },
    json::Json,
    model::Key,
    parts,
    render::{
        csv::{self, Csv},
        html::charts,
        prometheus::{self, Exposition},
    },
    table::Sheet,
};

/// The tables that a profile's analysis and formats may call. Each must be there if the profile has
/// its data.
#[derive(Clone, Copy)]
pub struct Topics {
    /// For steps that ended.
    pub steps: Option<&'static StepCode>,
    /// For paths with keys.
    pub keys: Option<&'static KeyCode>,
    /// For device timelines.
    pub devices: Option<&'static DeviceCode>,
    /// For sections with a category.
    pub categories: Option<&'static CategoryCode>,
}

impl Topics {
    /// Every table.
    pub const ALL: Self = Self {
        steps: Some(&STEPS),
        keys: Some(&KEYS),
        devices: Some(&DEVICES),
        categories: Some(&CATEGORIES),
    };
    /// No table.
    pub const NONE: Self = Self { steps: None, keys: None, devices: None, categories: None };

    /// Whether there is a table for all of a profile's data.
    pub(crate) fn cover(self, profile: &Profile) -> bool {
        (self.steps.is_some() || profile.steps.count == 0)
            && (self.keys.is_some() || profile.paths.iter().all(|path| path.key.is_none()))
            && (self.devices.is_some() || profile.devices.is_empty())
            && (self.categories.is_some()
                || profile.sections.iter().all(|of| of.category.is_none()))
    }
}

/// Topics are no data, so they never make two profiles differ.
impl PartialEq for Topics {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Topics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("..")
    }
}

type Check = fn(&Analysis, &mut Findings);
type Build = for<'a> fn(&'a Analysis, &mut Sheet<'a>);
type Draw = fn(&Analysis, &mut Json);

macro_rules! tables {
    ($($(#[$doc:meta])* $table:ident: $type:ident { $($name:ident: $kind:ty = $code:expr;)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $type {
            $(pub(crate) $name: $kind,)*
        }

        $(#[$doc])*
        pub static $table: $type = $type { $($name: $code,)* };
    )*};
}

tables! {
    /// What only a profile with steps needs.
    STEPS: StepCode {
        summary: for<'a> fn(&Facts<'a>, &Tree, &[Allotment]) -> StepSummary<'a> =
            compute::steps::summary;
        slow_steps: Check = findings::tail::slow_steps;
        heavy_tail: Check = findings::spread::unexplained_steps;
        part: Build = parts::steps::build;
        slowest_part: Build = parts::slowest::with_steps;
        charts: Draw = charts::steps;
        csv_rows: fn(&Analysis, &mut Csv) = csv::steps;
    }

    /// What only a profile with keys needs.
    KEYS: KeyCode {
        census: fn(&Profile) -> KeyCensus = KeyCensus::of;
        tables: fn(&Facts, &KeyCensus) -> (Vec<LayerTable>, Vec<KeyTable>) = compute::keys::tables;
        largest: for<'a> fn(&'a Analysis, &Cause) -> Option<(&'a Key, f64)> =
            findings::cause::largest_key;
        unique_keys: Check = findings::keys::unique_keys;
        hot_keys: Check = findings::spread::hot_keys;
        looks_estimated: Check = findings::trust::looks_estimated;
        part: Build = parts::keys::with_keys;
        operations_part: Build = parts::keys::operations;
        series: fn(&Analysis, &mut Exposition) = prometheus::keys;
    }

    /// What only a profile with devices needs.
    DEVICES: DeviceCode {
        summaries: fn(&Facts) -> Vec<DeviceSummary> = compute::devices::summaries;
        host_phases: fn(&Facts) -> Vec<HostPhase> = compute::devices::host_phases;
        take_waits: fn(&Facts, &Tree, &[bool], bool, &mut [ByState]) =
            compute::causes::pass_to_devices;
        notes: fn(&Analysis, &mut Vec<String>) = compute::summary::device_notes;
        device_bound: Check = findings::devices::device_bound;
        launch_bound: Check = findings::devices::launch_bound;
        device_idle: Check = findings::devices::device_idle;
        part: Build = parts::devices::timelines;
        charts: Draw = charts::device_lanes;
    }

    /// What only a profile with categories needs.
    CATEGORIES: CategoryCode {
        rows: for<'a> fn(&Facts<'a>) -> Vec<CategoryRow<'a>> = compute::flat::categories;
        host_phases: fn(&Facts) -> Vec<HostPhase> = compute::devices::host_phases;
        bottleneck: for<'r, 'a> fn(&'r Analysis<'a>) -> Option<Bottleneck<'r, 'a>> =
            findings::coverage::bottleneck;
        limiting_category: Check = findings::coverage::limiting_category;
    }
}

impl CategoryCode {
    pub(crate) fn get() -> &'static Self {
        &CATEGORIES
    }
}
