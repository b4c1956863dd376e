//! Working with saved profiles: merging, filtering, comparing and holding them to budgets.

mod account;
mod books;
mod budget;
mod calls;
mod change;
mod conditions;
mod diff;
mod evidence;
mod filter;
mod judge;
mod lineup;
mod merge;
mod moves;
mod own_times;
mod padding;
mod paths;
mod readings;
mod report;
mod run_name;
mod shares;
mod significance;

pub use budget::{Budget, Outcome};
pub use change::{Change, Reason, Scope, Side, Verdict};
pub use diff::{Basis, Decision, Diff, DiffOptions};
pub use filter::SectionFilter;
pub use merge::{LeftOut, Merger, Origin};
pub use run_name::RunName;

use crate::{InputError, settings::nearest};

impl InputError {
    fn no_such<'a>(what: &str, word: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(word, &Vec::from_iter(choices)) {
            Some(choice) => Self(format!("no {what} matches {word:?}; did you mean {choice:?}?")),
            None => Self(format!("no {what} matches {word:?}; the profile has none")),
        }
    }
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
