//! Answers queries.

use super::*;
use crate::model::Record;

impl Profile {
    pub(in crate::analysis) fn stats_of_sections(&self, is_chosen: &[bool]) -> Stats {
        let (entries, mut members) = (self.entries(), Vec::new());
        for (at, entry) in entries.iter().enumerate() {
            members.extend(is_chosen[entry.section].then_some((0, at)));
        }
        stats::stats(&entries, &members, self.split, &|entry| entry.repeats_section())
    }
}

impl<'a> Query<'a> {
    /// The statistics of groups, which `group` numbers from zero without a gap.
    pub(crate) fn stats_of_groups(
        &self,
        group: &mut dyn FnMut(Site<'a>) -> Option<usize>,
    ) -> Vec<Stats> {
        let profile = self.profile;
        let (entries, mut members) = (profile.entries(), Vec::new());
        // The group of each path and thread that guards measured.
        let mut guarded = OrderedMap::<(usize, usize), usize>::default();
        for (at, entry) in entries.iter().enumerate() {
            let &Record { path, thread, .. } = entry.record;
            let kept = self.keeps(Some(path), thread, entry.in_step());
            let Some(number) = kept.then(|| group(Site { profile, path, thread })).flatten() else {
                continue;
            };
            members.push((number, at));
            if entry.measure == Measure::Guard {
                *guarded.at((path, thread)) = number;
            }
        }
        let stats_of = |members: &[Numbered]| {
            stats::stats(&entries, members, profile.split, &|entry| {
                // A call is covered if a path above it is in the same group on the same thread. For
                // a path of its own section, the recorded nesting decides, since attached work is
                // no recursion.
                let covers = |above: usize| {
                    guarded.get(&(above, entry.thread)) == Some(&members[0].0)
                        && (entry.repeats_section()
                            || profile.paths[above].section != entry.section)
                };
                entry.measure == Measure::Guard
                    && (entry.repeats_path || profile.ancestors(entry.path_position).any(covers))
            })
        };
        runs(&mut members).into_iter().map(stats_of).collect()
    }
}
