//! Working with saved profiles: merging, filtering, comparing and holding them to budgets.

mod budget;
mod diff;
mod filter;
mod judge;
mod merge;
mod readings;
mod render;
mod significance;
mod tables;

pub use budget::{Budget, Outcome};
pub use diff::{Basis, Change, Diff, DiffOptions, Scope, Side, Verdict};
pub use filter::SectionFilter;
pub use merge::Merger;

use crate::{InputError, Profile, model::Source, settings::nearest};

impl InputError {
    fn no_such<'a>(what: &str, word: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(word, choices) {
            Some(choice) => Self(format!("no {what} matches {word:?}; did you mean {choice:?}?")),
            None => Self(format!("no {what} matches {word:?}; the profile has none")),
        }
    }
}

/// For each section, the steps that its device time came from: a device may time one step in N.
fn device_steps(profile: &Profile) -> Vec<u64> {
    let mut steps = vec![0; profile.sections.len()];
    for record in &profile.records {
        if let Source::Device(device) = record.source {
            let known = &mut steps[profile.paths[record.path].section];
            *known = profile.devices[device].steps.max(*known);
        }
    }
    steps.into_iter().map(|steps| if steps > 0 { steps } else { profile.steps.count }).collect()
}

/// Reads `10` or `10%` as a share of one.
///
/// # Errors
///
/// If it is no number, or is negative.
pub fn parse_percent(text: &str) -> Result<f64, InputError> {
    let percent = number(text.trim().trim_end_matches('%'));
    let refusal = || InputError(format!("{text:?} is not a percentage; write one like \"7.5%\""));
    percent.map(|percent| percent / 100.0).ok_or_else(refusal)
}

fn number(text: &str) -> Option<f64> {
    let number: f64 = text.trim().replace('_', "").parse().ok()?;
    (number.is_finite() && number >= 0.0).then_some(number)
}
