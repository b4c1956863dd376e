//! The text report.

use crate::{
    TextOptions,
    model::{Profile, Step},
};

pub(crate) fn report(profile: &Profile, _: &TextOptions) -> String {
    let line = |label: &String| {
        let stats = profile.section(label);
        let (calls, total, own) = (stats.calls, stats.total, stats.self_time);
        (calls > 0).then(|| format!("{label:?}: {calls} calls, total {total:?}, self {own:?}\n"))
    };
    profile.sections.iter().filter_map(|section| line(&section.label)).collect()
}

pub(crate) fn step_line(step: &Step) -> String {
    format!("step {}: {:?}", step.number, step.duration())
}
