//! The finding on the hottest function.

use super::*;

#[cfg(not(feature = "functions"))]
pub fn hot_function(_: &Analysis, _: &mut Findings) {}

#[cfg(feature = "functions")]
pub fn hot_function(analysis: &Analysis, found: &mut Findings) {
    use crate::model::Obstacle;

    /// With fewer samples, the hottest function is a matter of chance.
    const FEWEST_SAMPLES: u64 = 20;

    let Some(samples) = &analysis.profile.function_samples else { return };
    let (all, taken) = (from_ns(samples.sampled_ns()), samples.count());
    let ranked = samples.by_function(&|_| None);
    let Some(hot) = ranked.first() else { return };
    let is_nameless = hot.code.library.is_none() && samples.obstacles.contains(&Obstacle::Stripped);
    // What was not sampled could hold a hotter function.
    let is_outweighed = samples.unsampled_ns > samples.sampled_ns();
    let wall = less(analysis.facts.summed_wall, analysis.summary.preempted);
    if taken < FEWEST_SAMPLES || is_nameless || is_outweighed || share(all, wall) < MATERIAL {
        return;
    }
    let mut rows = analysis.functions.iter();
    let Some(home) = rows.find(|row| row.code.function == hot.code.function) else { return };
    let (name, portion) = (hot.code.short_name(), share(hot.cpu, all));
    let finding = found.note(home.section, hot.cpu).about(Part::Functions, &hot.code.function);
    append!(
        finding.message,
        "The hottest function is {name}, with {} of the CPU time.",
        percent(portion)
    );

    let evidence = &mut finding.evidence;
    append!(
        *evidence,
        "{} of {}, from {}",
        duration(hot.cpu),
        duration(all),
        counted(taken, "sample")
    );
    let part = percent(share(home.cpu, hot.cpu));
    match home.section.map(|section| &analysis.sections[section].name) {
        Some(section) if home.cpu == hot.cpu => append!(*evidence, ", in {section}"),
        Some(section) => append!(*evidence, "; {part} of that is in {section}"),
        None if home.cpu == hot.cpu => append!(*evidence, ", in no section"),
        None => append!(*evidence, "; {part} of that is in no section"),
    }
    if hot.code.file.is_some() {
        append!(*evidence, "; its hottest line is {}", hot.code.place());
    }
    if let Some(next) = ranked.get(1) {
        append!(
            *evidence,
            "; next is {} with {}",
            next.code.short_name(),
            percent(share(next.cpu, all))
        );
    }
    append!(*evidence, ".");
    if hot.code.file.is_none() && hot.code.library.is_none() {
        append!(
            *evidence,
            " That includes what is inlined into it. For those functions, and for lines, set \
             debug = \"limited\" in the Cargo profile."
        );
    }

    // This finding leads if the sections can only say that the root, or no section, takes the time.
    let sections_tell = analysis.material_causes().is_some_and(|causes| {
        let leader = causes.rows.first().filter(|cause| cause.share > cause::HALF);
        leader.is_none_or(|cause| cause.section.is_some() && cause.section != causes.root)
    });
    finding.leads = !sections_tell && share(all, wall) > cause::HALF;
}
