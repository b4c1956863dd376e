//! Findings on what the user waits for, and on what uses the CPU.

use super::*;

pub(super) const HALF: f64 = 0.5;
const FEWEST_OPERATIONS: usize = 3;
pub(super) const LEAST_WEIGHT: f64 = 0.05;
const MOST_NAMES: usize = 3;
/// How many of the longest keys are candidates for the one with the most time of its own.
const MOST_KEYS: usize = 64;

impl Analysis<'_> {
    /// The causes, unless they cover little of the run and another section takes far longer. Their
    /// roots then only start work that they never wait for.
    pub(super) fn material_causes(&self) -> Option<&Causes> {
        let causes = self.causes.as_ref()?;
        let is_outrun = |top: &Hotspot| share(causes.elapsed, top.timing.ranked_time()) < HALF;
        let is_minor =
            self.steps.is_none() && share(causes.elapsed, self.facts.summed_wall) < MATERIAL;
        Some(causes).filter(|_| !(is_minor && self.hotspots.first().is_some_and(is_outrun)))
    }

    #[inline(never)]
    pub(super) fn hotspot(&self, section: Option<usize>) -> Option<&Hotspot> {
        self.hotspots
            .iter()
            .find(|row| Some(row.section) == section && row.measure == Measure::Guard)
    }

    /// The section with over half of the CPU time, if the program uses the CPU much at all.
    fn cpu_hog(&self) -> Option<(&Hotspot, Duration)> {
        let top = self.hotspots.first().filter(|top| top.share > HALF)?;
        // A driver spins while it waits, for results or for room in its queue. That is no work of
        // the program's.
        let waits = match self.profile.sections[top.section].category.as_deref() {
            Some("submit") => self.facts.has_saturated_device(),
            category => category == Some("wait"),
        };
        let top = Some(top).filter(|_| !waits || self.devices.is_empty())?;
        let cpu = top.timing.self_cpu?;
        (share(cpu, self.facts.summed_wall) >= MATERIAL).then_some((top, cpu))
    }

    /// Names a section that works through most of the run, if there is one. A thread that is
    /// blocked at a lock, a channel or a join may be waiting for it.
    #[inline(never)]
    fn add_meanwhile(&self, waiter: Option<usize>, finding: &mut Finding) -> Option<()> {
        let (facts, mut working) = (&self.facts, TimesByPosition::default());
        let has_steps = facts.stepping_threads();
        // What a thread does before or between its steps is not done during them.
        for entry in
            facts.measured(Measure::Guard).filter(|of| of.in_step() || !has_steps[of.thread])
        {
            let absence = entry.absence(facts.split);
            let ns = entry.exclusive_ns - absence.blocked_ns - absence.off_cpu_ns;
            working.add(entry.section, from_ns(ns));
        }
        let (section, time) = working.longest()?;
        (Some(section) != waiter && share(time, facts.summed_wall) > HALF).then(|| {
            let (name, time) = (&facts.names[section], duration(time));
            append!(
                finding.evidence,
                " Meanwhile {name} runs for {time}, and may be what holds it up."
            );
        })
    }

    /// The straggler of a merged profile, if this cause is mostly the other processes' wait for it.
    #[cfg(feature = "read")]
    fn awaited_straggler(&self, cause: &Cause) -> Option<&crate::model::Process> {
        let (profile, section) = (self.profile, cause.section?);
        let is_wait = cause.is_mostly_asleep() || processes::waits(&profile.sections[section]);
        let straggler = profile.straggler().filter(|_| is_wait)?.process;
        let (_, spread) = profile.section_spreads().into_iter().find(|&(at, _)| at == section)?;
        // Time that the straggler spends there too is the section's own cost, and not a wait.
        let is_mostly_for_it = share(spread.min, spread.mean) < HALF;
        (std::ptr::eq(spread.fastest, straggler) && is_mostly_for_it).then_some(straggler)
    }

    /// The `record!` section with the most time directly under a cause.
    fn recorded_under(&self, cause: &Cause) -> Option<(usize, Duration)> {
        let (facts, mut times) = (&self.facts, TimesByPosition::default());
        for entry in facts.measured(Measure::Recorded) {
            let above = entry.path.parent.filter(|_| entry.step != StepRole::Phase);
            if above.map(|above| facts.profile.paths[above].section) == cause.section
                && entry.in_step() == self.steps.is_some()
            {
                times.add(entry.section, entry.exclusive());
            }
        }
        times.longest()
    }
}

impl Causes {
    #[inline(never)]
    pub(super) fn time_in(&self, state: State) -> Duration {
        self.rows.iter().fold(Duration::ZERO, |sum, cause| plus(sum, cause.time_in(state)))
    }
}

impl Cause {
    fn asleep(&self) -> Duration {
        plus(
            plus(self.time_in(State::Blocked), self.time_in(State::OffCpu)),
            self.time_in(State::Waiting),
        )
    }

    fn is_mostly_asleep(&self) -> bool {
        share(self.asleep(), self.time) > HALF
    }
}

impl State {
    /// What time in this state is, as the end of a sentence, and what to look for.
    #[inline(never)]
    pub(super) fn diagnosis(self) -> (&'static str, &'static str) {
        match self {
            Self::Blocked => (
                ", mostly blocked",
                " Its thread sleeps in the kernel: look for a lock, I/O, a sleep or a join.",
            ),
            Self::Waiting => (", mostly waiting", " It is between polls: look at what it awaits."),
            Self::OffCpu => (", mostly off the CPU", " Its thread is blocked, or has no core."),
            Self::Preempted => (", mostly preempted", ""),
            Self::Computing => (", mostly on the CPU", ""),
            Self::Unknown => ("", ""),
        }
    }
}

pub fn dominant(analysis: &Analysis, found: &mut Findings) {
    if behind_throttling(analysis, found).is_none() {
        leading_cause(analysis, found);
    }
    for measure in [Measure::Recorded, Measure::Device] {
        dominant_elsewhere(analysis, measure, found);
    }
}

/// A throttled function with no section around it takes its time out of the profile. If that may be
/// most of the run, this says so, since the largest section that is left would be the wrong cause.
fn behind_throttling(analysis: &Analysis, found: &mut Findings) -> Option<()> {
    let (wall, causes) = (analysis.facts.summed_wall, analysis.causes.as_ref()?);
    let outside = less(wall, causes.elapsed.max(analysis.summary.measured.time));
    let names = summary::throttled_under(analysis, None);
    (analysis.steps.is_none() && share(outside, wall) > HALF && !names.is_empty()).then(|| {
        let (portion, names) = (percent(share(outside, wall)), listed(&names, MOST_NAMES));
        let finding = found.note(None, outside);
        append!(finding.message, "{portion} of the run is in no section, and may be in {names}.");
        append!(
            finding.evidence,
            "Throttled calls count only as their caller's time. Put #[timed] on main, or on that caller."
        );
        finding.leads = true;
    })
}

/// The method or other named key with the most of a cause's time, and its part of that.
pub fn largest_key<'a>(analysis: &'a Analysis, cause: &Cause) -> Option<(&'a Key, f64)> {
    let (facts, mut keys, mut whole) =
        (&analysis.facts, TimesByPosition::default(), Duration::ZERO);
    let is_its = |section, measure| (Some(section), measure) == (cause.section, cause.measure);
    let rows = &analysis.keys.iter().find(|table| is_its(table.section, table.measure))?.rows;
    // A tree with every key would double the memory of a report on very many.
    let mut longest = OrderedMap::<&Key, ()>::default();
    rows.iter().take(MOST_KEYS).for_each(|row| _ = longest.position(&row.key));
    let is_candidate = |&(key, ()): &(&Key, ())| key.family().and(longest.find(&key)).is_some();
    let is_candidate: Vec<_> = facts.keys.iter().map(is_candidate).collect();
    let tree = Tree::new(facts, &Outline::with_keys_summed(facts, &is_candidate));
    for node in tree.nodes.iter().filter(|node| is_its(node.section, node.measure)) {
        let time =
            if cause.measure == Measure::Guard { node.own_elapsed } else { node.timing.total };
        add(&mut whole, time);
        if let Some(key) = facts.key_numbers[node.path].filter(|&key| is_candidate[key]) {
            keys.add(key, time);
        }
    }
    keys.longest().map(|(key, time)| (facts.keys[key].0, share(time, whole)))
}

fn leading_cause(analysis: &Analysis, found: &mut Findings) -> Option<()> {
    let causes = analysis.material_causes()?;
    let cause = causes.rows.first().filter(|cause| cause.share > HALF)?;
    let (mut name, mut part) = (format!("{}{}", cause.name, cause.measure.mark()), 1.0);
    let key = in_topic!(analysis.profile, keys.largest(analysis, cause)).flatten();
    let key = key.filter(|&(_, part)| part > HALF);
    if let Some((key, of_cause)) = key.filter(|&(_, part)| part * cause.share > HALF) {
        (name, part) = (format!("{} [{key}]{}", cause.name, cause.measure.mark()), of_cause);
    }
    let time = rounded(real_ns(cause.time) * part);
    let (how, advice) = match cause.measure {
        Measure::Device => ("", " The host waits for the device."),
        _ => cause.state.diagnosis(),
    };
    let (portion, subject) = (percent(cause.share * part), &causes.subject);
    let is_root = cause.section.is_some() && cause.section == causes.root;
    let finding = found.note(cause.section, time).measured(cause.measure);
    finding.target.key = key.filter(|&(_, of_cause)| of_cause == part).map(|(key, _)| key.clone());
    let message = &mut finding.message;
    match (is_root, cause.is_between_children) {
        _ if cause.section.is_none() => {
            append!(*message, "{portion} of {subject} is in no section")
        }
        (true, false) => append!(*message, "{name} takes {portion} of the time"),
        (true, true) => {
            append!(*message, "{name} spends {portion} of its time outside its children")
        }
        (false, false) => append!(*message, "{name} takes {portion} of {subject}"),
        (false, true) => {
            append!(*message, "{name} takes {portion} of {subject}, not counting its children")
        }
    }
    append!(*message, "{how}.");
    let (taken, whole) = (duration(time), duration(causes.elapsed));
    append!(finding.evidence, "{taken} of {whole}");
    // A root or a step that sleeps by itself is pacing itself, or waiting for work to come.
    let is_paced = is_root || cause.section.is_none();
    finding.warn_if(cause.is_mostly_asleep() && !is_paced).leads = true;
    let wall = analysis.facts.summed_wall;
    if analysis.steps.is_none() && share(causes.elapsed, wall) < HALF {
        append!(finding.evidence, ", in {} of wall time", duration(wall));
    }
    if let Some((key, of_cause)) = key.filter(|&(_, of_cause)| of_cause != part) {
        append!(finding.evidence, "; [{key}] is {} of it", percent(of_cause));
    }
    if let Some(next) = causes.rows.get(1) {
        let (mark, portion) = (next.measure.mark(), percent(next.share));
        append!(finding.evidence, "; next is {}{mark} with {portion}", next.name);
    }
    #[cfg(feature = "read")]
    if let Some(process) = analysis.awaited_straggler(cause) {
        let name = &process.name;
        append!(finding.evidence, ". The other processes wait there for {name}, the straggler.");
        finding.warn_if(false);
        return Some(());
    }
    match analysis.recorded_under(cause).filter(|&(_, time)| share(time, cause.time) > HALF) {
        Some((section, time)) => {
            let (name, time) = (&analysis.facts.names[section], duration(time));
            append!(finding.evidence, ". There, record! gives {name} (ext) {time}.");
        }
        None => {
            append!(finding.evidence, ".{advice}");
            add_context(analysis, causes, finding);
        }
    }
    Some(())
}

/// What else a reader must know before acting on the leading cause.
fn add_context(analysis: &Analysis, causes: &Causes, finding: &mut Finding) {
    let cause = &causes.rows[0];
    if let Some(Hotspot { timing, .. }) =
        analysis.hotspot(cause.section).filter(|row| row.timing.cancelled > 0)
    {
        let (cancelled, calls) = (count(timing.cancelled), counted(timing.calls, "call"));
        append!(finding.evidence, " Of its {calls}, {cancelled} ended by being cancelled.");
    }
    let pending = cause.section.map(|section| &analysis.sections[section].stats);
    if let Some(stats) = pending.filter(|stats| share(stats.pending, cause.time) > HALF) {
        let calls = counted(stats.pending_calls, "call");
        append!(finding.evidence, " Most of that is in {calls} that had not ended.");
    }
    let mut nodes = analysis.tree.nodes.iter().zip(&causes.by_node);
    if let Some((node, _)) =
        nodes.find(|&(of, &ns)| ns > 0.0 && of.hides_waiting() && of.children.is_empty())
    {
        let name = &node.name;
        append!(finding.evidence, " No call of {name} has ended, so its waiting is left out.");
    }
    if analysis.hotspot(cause.section).is_some_and(|row| row.is_self_estimate) {
        append!(finding.evidence, " This is estimated by sampling: see its margin.");
    }
    if matches!(cause.state, State::Blocked | State::OffCpu) {
        analysis.add_meanwhile(cause.section, finding);
    }
    // The wait may be for more work to come only if it is in a loop, and so has many more calls
    // than the root.
    let calls = |section| analysis.hotspot(section).map_or(0, |row| row.timing.calls);
    if finding.severity == Severity::Warning && calls(cause.section) / 2 > calls(causes.root) {
        append!(finding.evidence, "{IDLE_ADVICE}");
    } else if let names @ [_, ..] = &*summary::throttled_under(analysis, cause.section) {
        let names = listed(names, MOST_NAMES);
        append!(finding.evidence, " That includes what it calls and is throttled: {names}.");
    } else if (cause.is_between_children || cause.section.is_none()) && !cause.is_mostly_asleep() {
        append!(finding.evidence, " Add sections there to see what it is.");
    }
}

/// Time that `record!` or a device measured is ranked among its own kind.
fn dominant_elsewhere(analysis: &Analysis, measure: Measure, found: &mut Findings) -> Option<()> {
    let steps = analysis.steps.as_ref().filter(|_| measure != Measure::Device);
    let times = analysis.facts.exclusive_by_section(measure, steps.is_some());
    let ranked = times.ranked();
    let &[(section, time), (next, next_time), ..] = ranked.get(..FEWEST_OPERATIONS)? else {
        return None;
    };
    let (whole, what) = match steps {
        Some(steps) if times.sum <= steps.timing.total => (steps.timing.total, "a step"),
        Some(_) => (times.sum, "the time in steps"),
        None if measure == Measure::Device => (times.sum, "device time"),
        None => (analysis.whole(measure), "the time"),
    };
    let is_news = found.cause().is_none_or(|cause| cause.section != Some(section));
    if is_news && share(time, whole) > HALF {
        let (names, mark) = (&analysis.facts.names, measure.mark());
        let finding = found.note(Some(section), time).measured(measure);
        let (name, portion) = (&names[section], percent(share(time, whole)));
        append!(finding.message, "{name}{mark} takes {portion} of {what}.");
        append!(
            finding.evidence,
            "{} of {}; next is {}{mark} with {}.",
            duration(time),
            duration(whole),
            names[next],
            percent(share(next_time, whole))
        );
    }
    Some(())
}

pub fn waiting(analysis: &Analysis, found: &mut Findings) {
    let Some(causes) = analysis.material_causes().filter(|_| found.cause().is_none()) else {
        return;
    };
    let (mut time, mut names, mut first) = (Duration::ZERO, Vec::new(), None);
    for cause in causes.rows.iter().filter(|cause| cause.is_mostly_asleep()) {
        add(&mut time, cause.asleep());
        if names.is_empty() || cause.share >= LEAST_WEIGHT {
            push_text(&mut names, &format_args!("{} ({})", cause.name, percent(cause.share)));
        }
        first = first.or(cause.section);
    }
    let portion = share(time, causes.elapsed);
    if portion > HALF {
        let finding = found.note(first, time);
        let (portion, subject) = (percent(portion), &causes.subject);
        append!(
            finding.message,
            "{portion} of {subject} is spent blocked or waiting, in {}.",
            listed(&names, MOST_NAMES)
        );
        append!(finding.evidence, "{} of {}.", duration(time), duration(causes.elapsed));
        finding.leads = true;
        let is_blocked = share(causes.time_in(State::Waiting), time) < HALF;
        if !is_blocked || analysis.add_meanwhile(first, finding).is_none() {
            append!(finding.evidence, " Wait less, or for several things at once.");
        }
    }
}

pub fn cpu(analysis: &Analysis, found: &mut Findings) {
    let cause = found.cause().and_then(|cause| cause.section);
    if let Some((hog, cpu)) = analysis.cpu_hog().filter(|(hog, _)| Some(hog.section) != cause) {
        let finding = found.note(Some(hog.section), cpu);
        append!(finding.message, "{} uses {} of the CPU time.", hog.name, percent(hog.share));
        append!(
            finding.evidence,
            "{} of {}.",
            duration(cpu),
            duration(analysis.summary.cpu.unwrap_or(cpu))
        );
    }
}
