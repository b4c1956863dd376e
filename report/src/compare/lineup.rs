//! Lining up the wholes, sections and paths of several runs.

use std::collections::HashSet;

use super::{
    Basis, DiffOptions, Scope,
    calls::CallGraph,
    readings::{Gauge, Reading},
    significance::median,
};
use crate::{
    Profile,
    analysis::{Analysis, Extent, Measure, Tree, arithmetic::real_ns},
    model::{Key, Record, StepRole},
    order::OrderedMap,
};

/// The run, the step, a section or a path, across all the runs.
#[derive(Debug)]
pub(super) struct Series {
    pub name: String,
    pub scope: Scope,
    pub measure: Measure,
    pub basis: Basis,
    /// The same number for all the series of one section. A whole has none.
    pub section: Option<usize>,
    /// By run, the old ones first.
    pub readings: Vec<Option<Reading>>,
    /// The series that includes this one: a path's section, or a keyed path without its keys.
    wider: Option<usize>,
}

impl Series {
    /// The median of a figure over the old runs that have the row, and over the new.
    pub fn centres(&self, old_runs: usize, figure: fn(&Reading) -> f64) -> Option<(f64, f64)> {
        let (old, new) = self.readings.split_at(old_runs);
        let centre = |side: &[Option<Reading>]| median(side.iter().flatten().map(figure));
        centre(old).zip(centre(new))
    }

    /// How much greater that median is for the new runs.
    pub fn growth(&self, old_runs: usize, figure: fn(&Reading) -> f64) -> f64 {
        self.centres(old_runs, figure).map_or(0.0, |(old, new)| new - old)
    }
}

/// The time against which added work is judged: that of a step, or else of the run. A filter does
/// not change it.
#[derive(Clone, Copy)]
pub(super) struct Whole {
    pub basis: Basis,
    pub before: f64,
    pub growth: f64,
    /// The time that work took from the idle sections of steps.
    pub from_pause: f64,
}

/// Everything that the runs are compared by.
pub(super) struct Lineup {
    pub series: Vec<Series>,
    pub old_runs: usize,
    pub whole: Option<Whole>,
    /// By run: how long it lasted.
    pub walls: Vec<f64>,
    /// By run: the time of the whole that lies in no section, in the whole's unit.
    pub unannotated: Vec<f64>,
    /// The steps of a run, if the whole is a step.
    steps: Option<f64>,
    pub calls: CallGraph,
}

impl Lineup {
    pub fn new(runs: &[&Profile], old_runs: usize, options: &DiffOptions) -> Self {
        let counts = || runs.iter().map(|run| run.steps.count);
        let usual = if counts().all(|count| count > 0) { Basis::Step } else { Basis::Run };
        let basis = options.basis.unwrap_or(usual);
        // Work outside steps may or may not grow with their number. So its totals are compared only
        // if all runs have equally many steps, and otherwise its calls are.
        let are_as_long = counts().min() == counts().max();
        let outside =
            (options.basis.is_none()).then_some(if are_as_long { Basis::Run } else { Basis::Call });

        // For the same reason, the whole run is compared per step or per run, whichever is kinder
        // to the new side.
        let [old_steps, new_steps] = usual_steps(runs, old_runs);
        let run_basis = if new_steps > old_steps { Basis::Step } else { Basis::Run };

        let mut builder = Builder { runs: runs.len(), ..Builder::default() };
        let mut unannotated = Vec::new();
        for (run, &profile) in runs.iter().enumerate() {
            unannotated.push(match basis {
                Basis::Step => builder.add_by_step(run, profile, outside, run_basis),
                _ => builder.add(run, profile, basis, true).0,
            });
        }
        let places = builder.places.items().iter().map(|(of, _)| (of.0, of.1)).collect();
        let calls = CallGraph::new(places, builder.sections.items().len());
        let mut series = without_repeats(builder.series.into_values());
        mark_work_outside_steps(&mut series);
        let whole = series.iter().find(|series| series.scope.is_whole()).map(|whole| {
            let before = whole.centres(old_runs, |of| of.time).map_or(0.0, |(old, _)| old);
            let growth = |figure| whole.growth(old_runs, figure);
            // Sleep that only went from an idle section to another has not turned into work.
            let from_pause = (-growth(|of| of.paused)).min(-growth(|of| of.asleep)).max(0.0);
            Whole { basis: whole.basis, before, growth: growth(|of| of.time), from_pause }
        });
        if options.is_narrowed {
            series.retain(|series| !series.scope.is_whole());
            unannotated.fill(0.0);
        }
        let steps = median(counts().map(|count| count as f64)).filter(|_| basis == Basis::Step);
        let walls = runs.iter().map(|run| run.wall_ns as f64).collect();
        Self { series, old_runs, whole, walls, unannotated, steps, calls }
    }

    /// The number of runs on both sides together.
    pub fn runs(&self) -> usize {
        self.walls.len()
    }

    /// The factor that brings a time of this basis to the unit of the whole. A time per call has
    /// none.
    pub fn scale(&self, basis: Basis) -> Option<f64> {
        match basis {
            Basis::Step => self.steps.map(|_| 1.0),
            Basis::Run => Some(1.0 / self.steps.unwrap_or(1.0)),
            Basis::Call => None,
        }
    }

    /// Whether a series is the run of a program that is compared by its steps.
    pub fn is_backstop(&self, scope: Scope) -> bool {
        scope == Scope::Run && self.steps.is_some()
    }
}

/// The median number of steps in the old runs, and in the new.
pub(super) fn usual_steps(runs: &[&Profile], old_runs: usize) -> [f64; 2] {
    let steps = |side: &[&Profile]| median(side.iter().map(|run| run.steps.count as f64));
    [&runs[..old_runs], &runs[old_runs..]].map(|side| steps(side).unwrap_or(0.0))
}

/// Drops the rows that never ran, and the paths that only repeat a wider row because they have all
/// its calls.
fn without_repeats(series: Vec<Series>) -> Vec<Series> {
    let calls = |at: usize| series[at].readings.iter().map(|reading| reading.map(|of| of.calls));
    let is_repeat = |at: usize| series[at].wider.is_some_and(|wider| calls(at).eq(calls(wider)));
    let is_news = |at: usize| calls(at).any(|calls| calls.is_some()) && !is_repeat(at);
    let kept: Vec<_> = (0..series.len()).map(is_news).collect();
    series.into_iter().zip(kept).filter_map(|(series, is_kept)| is_kept.then_some(series)).collect()
}

/// A section that runs both in steps and outside them has two rows, which need two names.
fn mark_work_outside_steps(series: &mut [Series]) {
    fn identity(series: &Series) -> (&str, Scope, Measure) {
        (&series.name, series.scope, series.measure)
    }
    let (in_steps, outside): (Vec<_>, Vec<_>) =
        series.iter_mut().partition(|series| series.basis == Basis::Step);
    let in_steps: HashSet<_> = in_steps.iter().map(|series| identity(series)).collect();
    for series in outside {
        if in_steps.contains(&identity(series)) {
            series.name += " (outside steps)";
        }
    }
}

/// What a series follows: a whole, a section, or a place in the tree.
type Subject = (Scope, usize, Measure, Basis);

/// A place in the tree: its parent, section and key, and whether it is an overflow row.
type Place = (Option<usize>, usize, Option<Key>, bool);

#[derive(Default)]
struct Builder {
    runs: usize,
    sections: OrderedMap<(String, String), ()>,
    places: OrderedMap<Place, String>,
    series: OrderedMap<Subject, Series>,
}

impl Builder {
    /// Adds the work inside steps. If `outside` gives a basis for the other work, it adds that and
    /// the whole run too. Returns the time in no section, per step.
    fn add_by_step(
        &mut self,
        run: usize,
        profile: &Profile,
        outside: Option<Basis>,
        run_basis: Basis,
    ) -> f64 {
        let is_outside = |record: &Record| record.step == StepRole::Outside;
        let rest: Vec<_> = profile.records.iter().filter(|of| is_outside(of)).cloned().collect();
        let mut part = profile.clone();
        part.records.retain(|record| !is_outside(record));
        let (mut unannotated, by_steps) = self.add(run, &part, Basis::Step, true);
        if let Some(basis) = outside {
            (part.records, part.steps) = (rest, Default::default());
            let (with_steps, by_rest) = self.add(run, &part, basis, false);
            let units = if run_basis == Basis::Step { profile.steps.count as f64 } else { 1.0 };
            let reading = by_steps.zip(by_rest).map(|(steps, rest)| steps.of_both(rest, units));
            self.read(
                run,
                (Scope::Run, 0, Measure::Guard, run_basis),
                "run",
                (None, None),
                reading,
            );
            if basis == Basis::Run {
                unannotated += (with_steps - real_ns(profile.step_span())).max(0.0);
            }
        }
        unannotated / profile.steps.count as f64
    }

    fn read(
        &mut self,
        run: usize,
        subject: Subject,
        name: &str,
        (section, wider): (Option<usize>, Option<usize>),
        reading: Option<Reading>,
    ) {
        let at = self.series.position_with(subject, |&(scope, _, measure, basis)| {
            let (name, readings) = (name.to_owned(), vec![None; self.runs]);
            Series { name, scope, measure, basis, section, readings, wider }
        });
        self.series.value_mut(at).readings[run] = reading;
    }

    /// Adds the readings of one run. Returns the time of its steps, or else of the run, that lies
    /// in no section, and the reading of the whole run.
    fn add(
        &mut self,
        run: usize,
        profile: &Profile,
        basis: Basis,
        has_whole: bool,
    ) -> (f64, Option<Reading>) {
        let analysis = Analysis::to_extent(profile, Extent::Paths);
        let gauge = Gauge::new(&analysis, basis);
        if has_whole && basis == Basis::Run {
            self.read(
                run,
                (Scope::Run, 0, Measure::Guard, basis),
                "run",
                (None, None),
                gauge.run(),
            );
        }
        let step_basis = if basis == Basis::Run { basis } else { Basis::Step };
        let subject = (Scope::Step, 0, Measure::Guard, step_basis);
        self.read(run, subject, "step", (None, None), gauge.step(step_basis));

        let sections: Vec<_> = (profile.sections.iter())
            .map(|info| self.sections.position((info.set.clone(), info.label.clone())))
            .collect();
        for hotspot in &analysis.hotspots {
            let section = sections[hotspot.section];
            let subject = (Scope::Section, section, hotspot.measure, basis);
            self.read(run, subject, &hotspot.name, (Some(section), None), gauge.section(hotspot));
        }
        for (tree, is_keyed) in [(&analysis.tree, false), (analysis.paths(), true)] {
            let plain = self.places(&analysis, tree, &sections, false);
            let places = if is_keyed {
                self.places(&analysis, tree, &sections, true)
            } else {
                plain.clone()
            };
            let nodes = tree.nodes.iter().zip(gauge.paths(tree));
            for (((node, reading), place), plain) in nodes.zip(places).zip(plain) {
                let section = sections[node.section];
                let wider = match is_keyed {
                    true if place == plain => continue,
                    true => (Scope::Path, plain, node.measure, basis),
                    false => (Scope::Section, section, node.measure, basis),
                };
                let (name, wider) =
                    (self.places.items()[place].1.clone(), self.series.find(&wider));
                let subject = (Scope::Path, place, node.measure, basis);
                self.read(run, subject, &name, (Some(section), wider), reading);
            }
        }
        (gauge.unannotated(), gauge.run())
    }

    /// The place of each node.
    fn places(
        &mut self,
        analysis: &Analysis,
        tree: &Tree,
        sections: &[usize],
        is_keyed: bool,
    ) -> Vec<usize> {
        let mut places = Vec::with_capacity(tree.nodes.len());
        for node in &tree.nodes {
            let parent = node.parent.map(|parent| places[parent]);
            let key = node.key.filter(|_| is_keyed).cloned();
            let place = (parent, sections[node.section], key, node.is_overflow);
            places.push(self.places.find(&place).unwrap_or_else(|| {
                let own = if is_keyed { &node.name } else { &analysis.sections[node.section].name };
                let above = parent.map(|parent| format!("{} / ", self.places.items()[parent].1));
                self.places.position_with(place, |_| above.unwrap_or_default() + own)
            }));
        }
        places
    }
}
