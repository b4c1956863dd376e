//! The head of the page: the run's facts, its headline figures and its findings.

use serde::Serialize;

use super::{block::Tile, values::Text};
use crate::{
    Profile,
    analysis::{Analysis, Severity},
    render::blocks,
    units::{amount, count, counted, duration, percent},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Overview {
    title: Text,
    is_warmup: bool,
    facts: Vec<Text>,
    metadata: Vec<(Text, Text)>,
    tiles: Vec<Tile>,
    findings: Vec<Finding>,
    notes: Vec<Text>,
    sections: Vec<Section>,
}

#[derive(Serialize)]
struct Finding {
    severity: &'static str,
    message: Text,
    evidence: Text,
    rule: &'static str,
    section: Option<usize>,
}

#[derive(Serialize)]
struct Section {
    name: Text,
    description: Option<Text>,
    /// Colours are dealt out in this order, so that the largest sections all differ.
    rank: usize,
}

impl Overview {
    pub fn new(analysis: &Analysis, title: Option<&str>) -> Self {
        let (profile, run) = (analysis.profile, &analysis.profile.run);
        let program = Some(&*run.program).filter(|program| !program.is_empty());
        let named = |value: &str, noun| (!value.is_empty()).then(|| format!("{value} {noun}"));
        let facts = [
            title.and(program).map(str::to_owned),
            run.rank.map(|rank| format!("rank {rank}")),
            named(&run.build, "build"),
            Some(run.cpu.clone()),
            (run.cores > 0).then(|| counted(run.cores, "core")),
            Some(run.platform.clone()),
            named(&run.clock, "clock").filter(|_| !analysis.summary.calls_only),
        ];
        let facts = facts.into_iter().flatten().filter(|fact| !fact.is_empty());
        let findings = analysis.findings.iter().map(|finding| Finding {
            severity: finding.severity.name(),
            message: (&finding.message).into(),
            evidence: (&finding.evidence).into(),
            rule: finding.kind.rule(),
            section: finding.section,
        });
        let nothing = (!profile.has_figures()).then(|| "Nothing was recorded.".into());
        Self {
            title: title.or(program).unwrap_or("Profile").into(),
            is_warmup: profile.is_warmup,
            facts: facts.map(Text::from).collect(),
            metadata: profile
                .metadata
                .iter()
                .map(|(key, text)| (key.into(), text.into()))
                .collect(),
            tiles: tiles(analysis),
            findings: straggler(profile).into_iter().chain(findings).collect(),
            notes: analysis.notes.iter().map(Text::from).chain(nothing).collect(),
            sections: sections(analysis),
        }
    }
}

/// The process of a merged profile that holds the others back, in the words of the other formats.
fn straggler(profile: &Profile) -> Option<Finding> {
    let section = profile.straggler()?.section.map(|(section, _)| section);
    blocks::processes(profile, Some(0)).into_iter().find_map(|block| match block {
        blocks::Block::Statement(message, evidence) => Some(Finding {
            severity: Severity::Warning.name(),
            message: message.into(),
            evidence: evidence.into(),
            rule: "One process is over 5% behind the others.",
            section,
        }),
        _ => None,
    })
}

fn tiles(analysis: &Analysis) -> Vec<Tile> {
    let summary = &analysis.summary;
    let steps = analysis.steps.as_ref();
    if summary.calls_only {
        return Vec::from_iter(
            steps.map(|steps| Tile::new("Steps", count(steps.timing.calls), "")),
        );
    }
    let (measured, overhead) = (summary.measured, summary.overhead);
    let in_sections = match summary.threads {
        0 | 1 => format!("{} in sections", percent(measured.share)),
        threads => {
            format!("{} in sections, {}", duration(measured.time), counted(threads, "thread"))
        }
    };
    let throughput = analysis.rates.iter().find_map(|row| {
        let rate = amount(row.overall_items_per_second?) + "/s";
        Some(Tile::new("Throughput", rate, format!("items of {}{}", row.name, row.measure.mark())))
    });
    let tiles = [
        Some(Tile::new("Wall time", duration(summary.wall), in_sections)),
        steps.map(|steps| {
            let [p50, p99] = [50.0, 99.0].map(|percent| duration(steps.timing.percentile(percent)));
            Tile::new(
                "Median step",
                p50,
                format!("p99 {p99}, {}", counted(steps.timing.calls, "step")),
            )
        }),
        throughput,
        summary.efficiency.map(|(efficiency, grade)| {
            Tile::new("Efficiency", percent(efficiency), format!("of the roofline, grade {grade}"))
        }),
        (!summary.unaccounted.time.is_zero()).then(|| {
            let detail = format!("{}, {}", duration(summary.unaccounted.time), summary.verdict);
            Tile::new("Unaccounted", percent(summary.unaccounted.share), detail)
        }),
        (!overhead.time.is_zero()).then(|| {
            let detail = format!("about {}", duration(overhead.time));
            Tile::new("Profiler overhead", percent(overhead.share), detail)
        }),
    ];
    tiles.into_iter().flatten().collect()
}

fn sections(analysis: &Analysis) -> Vec<Section> {
    let mut ranks = vec![None; analysis.sections.len()];
    for (rank, hotspot) in analysis.hotspots.iter().enumerate() {
        ranks[hotspot.section].get_or_insert(rank);
    }
    let rows = analysis.sections.iter().zip(ranks).enumerate();
    rows.map(|(position, (row, rank))| Section {
        name: (&row.name).into(),
        description: row.info.description.as_deref().map(Text::summary),
        rank: rank.unwrap_or(analysis.hotspots.len() + position),
    })
    .collect()
}
