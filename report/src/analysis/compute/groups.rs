//! Answers queries.

use super::{Measure, Query, Site, Stats, stats::StatsSum};
use crate::{
    model::{Profile, Record},
    order::OrderedMap,
};

impl Profile {
    pub(in crate::analysis) fn stats_of_sections(&self, is_chosen: &[bool]) -> Stats {
        let mut sum = StatsSum::default();
        for entry in self.entries().iter().filter(|entry| is_chosen[entry.path.section]) {
            sum.add(entry, entry.repeats_section(), self.split);
        }
        sum.finish(self.split)
    }
}

impl<'a> Query<'a> {
    /// The statistics of groups that are numbered from zero.
    pub(crate) fn stats_of_groups(
        &self,
        group: &mut dyn FnMut(Site<'a>) -> Option<usize>,
    ) -> Vec<Stats> {
        let (profile, mut stats) = (self.profile, Vec::new());
        let (entries, mut members) = (profile.entries(), Vec::new());
        let mut guarded = OrderedMap::<(usize, usize), usize>::default();
        for entry in &entries {
            let &Record { path, thread, .. } = entry.record;
            let kept = self.keeps(Some(path), thread, entry.in_step());
            let Some(position) = kept.then(|| group(Site { profile, path, thread })).flatten()
            else {
                continue;
            };
            members.push((entry, position));
            if entry.measure == Measure::Guard {
                *guarded.at((path, thread)) = position;
            }
        }
        let mut sums = Vec::new();
        for &(entry, position) in &members {
            // A call is covered if a path above it is in the same group on the same thread. For a
            // path of its own section, the recorded nesting decides, since attached work is no
            // recursion.
            let covers = |above: usize| {
                guarded.get(&(above, entry.record.thread)) == Some(&position)
                    && (entry.repeats_section()
                        || profile.paths[above].section != entry.path.section)
            };
            let is_covered = entry.measure == Measure::Guard
                && (entry.repeats_path || profile.ancestors(entry.record.path).any(covers));
            while sums.len() <= position {
                sums.push(StatsSum::default());
            }
            sums[position].add(entry, is_covered, profile.split);
        }
        sums.iter_mut().for_each(|sum| stats.push(sum.finish(profile.split)));
        stats
    }
}
