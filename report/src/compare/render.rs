//! A comparison as text, Markdown and JSON.

use std::time::Duration;

use serde_json::json;

use super::{Basis, Change, Diff, Scope, Side, Verdict};
use crate::{
    TextOptions,
    render::{
        blocks::{
            Block,
            Header::{Details, Figures, Words},
        },
        markdown, measure_name, text,
    },
    units,
};

const SECTION_ROWS: usize = 40;
const PATH_ROWS: usize = 20;
const NAMED_IN_THE_VERDICT: usize = 5;

impl Diff {
    /// The main rows and those that changed, or `all` of them, and then the verdict.
    pub fn to_text(&self, options: &TextOptions, all: bool) -> String {
        text::blocks::lay_out(&self.blocks(all), options)
    }

    /// The same for a pull-request comment.
    pub fn to_markdown(&self, all: bool) -> String {
        markdown::lay_out(&self.blocks(all))
    }

    /// Every row, for programs.
    pub fn to_json(&self) -> String {
        let side = |side: Option<Side>| {
            side.map(|side| json!({ "time_ns": side.time_ns.round() as u64, "calls": side.calls }))
        };
        let row = |row: &Change| {
            json!({
                "name": row.name,
                "scope": format!("{:?}", row.scope).to_lowercase(),
                "measure": measure_name(row.measure),
                "per": row.basis.name(),
                "old": side(row.old),
                "new": side(row.new),
                "change": row.change,
                "median_change": row.median_change,
                "is_by_median": row.is_by_median,
                "noise": row.noise,
                "calls_changed": row.calls_changed,
                "verdict": row.verdict.name(),
            })
            .to_string()
        };
        let head = json!({
            "format": "phasetime-diff",
            "version": 1,
            "old_runs": self.runs.0,
            "new_runs": self.runs.1,
            "threshold": self.threshold(),
            "passes": self.passes(),
            "warnings": self.warnings,
        })
        .to_string();
        let rows: Vec<_> = self.changes.iter().map(row).collect();
        format!("{},\"rows\":[\n{}\n]}}\n", &head[..head.len() - 1], rows.join(",\n"))
    }

    fn blocks(&self, all: bool) -> Vec<Block> {
        let runs = |count: usize, side: &str| units::counted(count as u64, &format!("{side} run"));
        let facts = vec![runs(self.runs.0, "old"), runs(self.runs.1, "new")];
        let mut blocks = vec![Block::Heading("phasetime diff".into(), facts)];
        blocks.extend(
            self.warnings.iter().map(|warning| Block::plain(format!("Warning: {warning}"))),
        );

        for (title, is_path, limit) in [("Section", false, SECTION_ROWS), ("Path", true, PATH_ROWS)]
        {
            let is_shown = |row: &&Change| {
                let stands_out = row.calls_changed || row.verdict < Verdict::Unclear;
                (row.scope == Scope::Path) == is_path
                    && (all || stands_out || !is_path && !row.is_minor())
            };
            let headers = [
                Words(title),
                Words("per"),
                Figures("old"),
                Figures("new"),
                Figures("change"),
                Details("noise"),
                Details("by p50"),
                Figures("calls"),
                Words("verdict"),
            ];
            let rows = self.changes.iter().filter(is_shown).map(cells);
            blocks.extend(Block::table(
                &headers,
                rows,
                if all { usize::MAX } else { limit },
                "--all",
            ));
        }
        blocks.push(self.verdict());
        blocks
    }

    fn verdict(&self) -> Block {
        let limit = format!("{}%", (self.threshold() * 1e8).round() / 1e6);
        let is_gated = self.options.fail_above.is_some();
        let mut slower: Vec<_> = self.regressions().collect();
        if slower.is_empty() {
            let is_doubtful = |row: &&Change| {
                row.verdict == Verdict::Unclear && !row.is_minor() && row.change > Some(0.0)
            };
            let mut rest = format!("Nothing is slower by more than {limit}, beyond noise.");
            let doubtful: Vec<_> = self.changes.iter().filter(is_doubtful).collect();
            if !doubtful.is_empty() {
                rest += &format!(" More runs would settle {}.", list(&doubtful));
            }
            return Block::Statement(
                if is_gated { "Passed." } else { "No slowdown." }.into(),
                rest,
            );
        }
        // A parent moves less than the child that slowed it, so the cause comes first.
        slower.sort_by(|a, b| {
            let rank = |row: &Change| (row.is_minor(), row.scope == Scope::Path);
            rank(a).cmp(&rank(b)).then(deciding_change(b).total_cmp(&deciding_change(a)))
        });
        let rest = format!("Slower by more than {limit}: {}.", list(&slower));
        Block::Statement(if is_gated { "Failed." } else { "Slowdown." }.into(), rest)
    }
}

impl Verdict {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Unclear => "unclear",
            Self::Same => "same",
        }
    }
}

fn name(row: &Change) -> String {
    match row.scope {
        Scope::Step => "(step)".to_owned(),
        _ => format!("{}{}", row.name, row.measure.mark()),
    }
}

fn deciding_change(row: &Change) -> f64 {
    if row.is_by_median { row.median_change } else { row.change }.unwrap_or(0.0)
}

fn basis_of_verdict(row: &Change) -> &'static str {
    if row.is_by_median { " (p50)" } else { "" }
}

fn signed(change: Option<f64>) -> String {
    match change {
        None => String::new(),
        Some(change) if change >= 9.0 => units::times(change + 1.0),
        Some(change) if change.abs() < 0.0005 => "0.0%".to_owned(),
        Some(change) => format!("{:+.1}%", change * 100.0),
    }
}

fn list(rows: &[&Change]) -> String {
    let named = rows.iter().take(NAMED_IN_THE_VERDICT);
    let named: Vec<_> = named
        .map(|row| {
            format!("{} {}{}", name(row), signed(Some(deciding_change(row))), basis_of_verdict(row))
        })
        .collect();
    match rows.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {} more", named.join(", "), units::count(more as u64)),
    }
}

fn cells(row: &Change) -> Vec<String> {
    let time = |side: Side| units::duration(Duration::from_nanos(side.time_ns.round() as u64));
    let calls = |side: Side| match side.calls.fract() {
        0.0 => units::count(side.calls as u64),
        _ => units::amount(side.calls),
    };
    let unit = if row.basis == Basis::Step { "/step" } else { "" };
    let changed = row.old.zip(row.new).filter(|_| row.calls_changed);
    vec![
        name(row),
        row.basis.name().to_owned(),
        row.old.map(time).unwrap_or_default(),
        row.new.map(time).unwrap_or_default(),
        signed(row.change),
        row.noise.map(|noise| format!("±{:.1}%", noise * 100.0)).unwrap_or_default(),
        signed(row.median_change),
        changed
            .map(|(old, new)| format!("{} → {}{unit}", calls(old), calls(new)))
            .unwrap_or_default(),
        format!("{}{}", row.verdict.name(), basis_of_verdict(row)),
    ]
}
