//! Comparing runs, for `phasetime diff` and `phasetime race`.

use std::slice;

use anyhow::{Result, bail};
use phasetime_report::{
    Profile,
    compare::{Decision, Diff, DiffOptions},
};

use crate::{
    args::{self, Comparison, DiffFormat},
    output, runs,
};

/// Returns whether the gate is passed.
pub fn run(args: &args::Diff) -> Result<bool> {
    let (old, new) = match &args.sides[..] {
        [] => (&args.old[..], &args.new[..]),
        [old, new] => (slice::from_ref(old), slice::from_ref(new)),
        sides => bail!(
            "diff takes two sides, not {}; for several runs a side, give two folders or \
             `--old FILE.. --new FILE..`",
            sides.len()
        ),
    };
    let [old, new] = runs::read_sides(old, new)?;
    let diff = args.comparison.of(&old, &new)?;
    args.comparison.report(&diff)
}

impl Comparison {
    pub fn of(&self, old: &[Profile], new: &[Profile]) -> Result<Diff> {
        let is_narrowed = self.filter.globs.is_some();
        let options = DiffOptions { fail_above: self.fail_above, basis: self.per, is_narrowed };
        if !is_narrowed {
            return Ok(Diff::new(old, new, options)?);
        }
        let runs = self.filter.apply([old, new].concat())?;
        Ok(Diff::new(&runs[..old.len()], &runs[old.len()..], options)?)
    }

    /// Prints a comparison, and returns whether it passes the gate.
    pub fn report(&self, diff: &Diff) -> Result<bool> {
        let _ = output::print(&match self.format {
            DiffFormat::Text => diff.to_text(&self.layout.text_options(true), self.all),
            DiffFormat::Markdown => diff.to_markdown(self.all),
            DiffFormat::Json => diff.to_json(),
        })?;
        // The report often goes to a file, and a status of 0 would then look like a pass. So this
        // goes to stderr.
        if self.fail_above.is_some() && matches!(diff.decision(), Decision::Undecided { .. }) {
            output::note("the gate is undecided: it needs more runs");
        }
        Ok(diff.passes())
    }
}
