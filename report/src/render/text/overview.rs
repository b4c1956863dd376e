//! The heading, the findings and the closing notes.

use super::{Report, page::Style};
use crate::{
    Part,
    analysis::{Measure, Severity},
    render::terminal::width,
    units::{counted, duration, percent},
};

const FINDINGS: usize = 8;
const METADATA: usize = 16;
const NAMED_IN_A_NOTE: usize = 8;

impl Report<'_> {
    pub(super) fn heading(&mut self, title: Option<&str>, is_warmup: bool) {
        let (profile, summary) = (self.analysis.profile, &self.analysis.summary);
        let run = &profile.run;
        let name = title.or(Some(&*run.program).filter(|program| !program.is_empty()));
        let mut heading = name.map_or("phasetime".to_owned(), |name| format!("phasetime: {name}"));
        if is_warmup {
            heading += " (warm-up)";
        }
        let measured = summary.measured;
        let in_sections = match summary.threads {
            0 | 1 if measured.share <= 1.0 => format!("{} in sections", percent(measured.share)),
            0 | 1 => format!("{} in sections", duration(measured.time)),
            threads => {
                format!("{} in sections on {}", duration(measured.time), counted(threads, "thread"))
            }
        };
        let overhead = summary.overhead;
        let figures = [
            Some(match summary.calls_only {
                true => "calls only".to_owned(),
                false => format!("{} wall", duration(summary.wall)),
            }),
            (!measured.time.is_zero()).then_some(in_sections),
            (!overhead.time.is_zero()).then(|| {
                format!("overhead {} ({})", duration(overhead.time), percent(overhead.share))
            }),
        ];
        self.page.blank_line();
        self.page.facts(&heading, figures.into_iter().flatten(), Style::Plain);

        let machine = [
            run.rank.map(|rank| format!("rank {rank}")),
            (!run.build.is_empty()).then(|| format!("{} build", run.build)),
            Some(run.cpu.clone()),
            (run.cores > 0).then(|| counted(run.cores, "core")),
            (!run.clock.is_empty() && !summary.calls_only).then(|| format!("{} clock", run.clock)),
        ];
        self.page.facts("", machine.into_iter().flatten(), Style::Dim);
        let limit = self.limit(METADATA).max(METADATA);
        let metadata =
            profile.metadata.iter().take(limit).map(|(name, value)| format!("{name}: {value}"));
        self.page.facts("", metadata, Style::Dim);
        self.left_out(profile.metadata.len().saturating_sub(limit), "value", Part::Findings);
    }

    pub(super) fn findings(&mut self) {
        let (findings, limit) = (&self.analysis.findings, self.limit(FINDINGS));
        if !findings.is_empty() {
            self.page.blank_line();
        }
        for finding in findings.iter().take(limit) {
            let bullet = match finding.severity {
                Severity::Warning => ("!", Style::Alert),
                Severity::Note => ("•", Style::Plain),
            };
            let (message, evidence) =
                ((&*finding.message, Style::Heading), (&*finding.evidence, Style::Plain));
            if width(&format!("{} {} {}", bullet.0, message.0, evidence.0)) <= self.page.width {
                self.page.paragraph(&[bullet, message, evidence]);
            } else {
                self.page.paragraph(&[bullet, message]);
                self.page.continuation(&[evidence]);
            }
        }
        self.left_out(findings.len().saturating_sub(limit), "finding", Part::Findings);
    }

    /// What the marks mean, and what qualifies the figures.
    pub(super) fn notes(&mut self) {
        let hotspots = &self.analysis.hotspots;
        let limit = self.limit(NAMED_IN_A_NOTE);
        let list = |items: Vec<String>| {
            let more = if items.len() > limit {
                format!(" and {} more", items.len() - limit)
            } else {
                String::new()
            };
            (!items.is_empty()).then(|| items[..items.len().min(limit)].join(", ") + &more)
        };
        let sampled = hotspots.iter().filter(|row| row.timing.is_estimate());
        let sampled =
            sampled.map(|row| format!("{} ±{}", row.name, percent(row.timing.relative_margin())));
        let cancelled = hotspots.iter().filter(|row| row.timing.cancelled > 0);
        let cancelled = cancelled
            .map(|row| format!("{} of {}", counted(row.timing.cancelled, "call"), row.name));
        let has = |measure| hotspots.iter().any(|row| row.measure == measure);
        let legend = [
            list(sampled.collect()).map(|list| format!("~ is estimated by sampling. Margins at 95%: {list}.")),
            has(Measure::Recorded).then(|| "(ext) is time given to record!. It adds to no other figure.".into()),
            has(Measure::Device).then(|| "(dev) is time on a device. It adds to no other figure.".into()),
            hotspots.iter().any(|row| !row.timing.waiting.is_zero()).then(|| {
                "Futures are busy inside polls. Their mean, min, max and percentiles are of elapsed time.".into()
            }),
            list(cancelled.collect()).map(|list| format!("Cancelled, and in no percentile: {list}.")),
            hotspots.iter().any(|row| row.timing.open_calls > 0).then(|| {
                "Open is the time so far of calls that had not ended. Self time and shares include it.".into()
            }),
        ];
        let notes: Vec<&String> = legend.iter().flatten().chain(&self.analysis.notes).collect();
        if !notes.is_empty() {
            self.page.blank_line();
        }
        for note in notes {
            self.page.paragraph(&[(note, Style::Dim)]);
        }
    }
}
