//! A comparison as text, Markdown and JSON.

use std::fmt;

use serde_json::json;

use super::{
    Basis, Change, Decision, Diff, Reason, Scope, Side, Verdict, readings::KINDS,
    significance::MOST_RUNS,
};
use crate::{
    TextOptions, View,
    render::{markdown::Markdown, text::Page},
    table::{
        Figure, Medium, Sheet, Table, Tone,
        digest::{self, Printer},
    },
    units::{self, Unit},
};

const SECTION_ROWS: usize = 40;
const PATH_ROWS: usize = 20;
const NAMED_IN_THE_VERDICT: usize = 5;

static PER: Figure = Figure::new("per", "per", Unit::Text);
static OLD: Figure = Figure::new("old", "old", Unit::Time);
static NEW: Figure = Figure::new("new", "new", Unit::Time);
static CHANGE: Figure = Figure::new("change", "change", Unit::Percent);
static NOISE: Figure = Figure::new("noise", "noise", Unit::Margin).spare(1);
static BY_MEDIAN: Figure = Figure::new("median_change", "by p50", Unit::Percent).spare(1);
static CALLS: Figure = Figure::new("calls", "calls", Unit::Count);
static WHY: Figure = Figure::new("why", "why", Unit::Text);
static MOSTLY: Figure = Figure::new("mostly", "mostly", Unit::Text);
static VERDICT: Figure = Figure::new("verdict", "verdict", Unit::Text);

impl Diff {
    /// The main rows and those that changed, or `all` of them, and then the verdict.
    pub fn to_text(&self, options: &TextOptions, all: bool) -> String {
        let mut page = Page::new(options);
        self.print(all, &mut page);
        page.text
    }

    /// The same for a pull-request comment.
    pub fn to_markdown(&self, all: bool) -> String {
        let mut markdown = Markdown::default();
        self.print(all, &mut markdown);
        markdown.0
    }

    /// Every row, for programs.
    pub fn to_json(&self) -> String {
        let side = |side: Option<Side>| {
            side.map(|side| {
                let mut fields =
                    json!({ "time_ns": side.time_ns.round() as u64, "calls": side.calls });
                for (figure, ns) in KINDS.iter().zip(side.kinds_ns) {
                    ns.into_iter().for_each(|ns| fields[figure.key] = json!(ns.round() as u64));
                }
                fields
            })
        };
        let row = |row: &Change| {
            json!({
                "name": row.name,
                "scope": format!("{:?}", row.scope).to_lowercase(),
                "measure": row.measure.name(),
                "per": row.basis.name(),
                "old": side(row.old),
                "new": side(row.new),
                "change": row.change,
                "median_change": row.median_change,
                "is_by_median": row.is_by_median,
                "noise": row.noise,
                "calls_changed": row.calls_changed,
                "mostly": row.mostly(),
                "why": row.reason.as_ref().map(Reason::to_string),
                "verdict": row.verdict.name(),
                "is_regression": row.is_regression,
                "more_runs": row.more_runs,
            })
            .to_string()
        };
        let (decision, more_runs) = match self.decision() {
            Decision::Slower => ("slower", None),
            Decision::NotSlower => ("not_slower", None),
            Decision::Undecided { more_runs } => ("undecided", Some(more_runs)),
        };
        let head = json!({
            "format": "phasetime-diff",
            "version": 1,
            "old_runs": self.runs.0,
            "new_runs": self.runs.1,
            "threshold": self.threshold(),
            "passes": self.passes(),
            "decision": decision,
            "more_runs": more_runs,
            "warnings": self.warnings,
        })
        .to_string();
        let rows: Vec<_> = self.changes.iter().map(row).collect();
        format!("{},\"rows\":[\n{}\n]}}\n", &head[..head.len() - 1], rows.join(",\n"))
    }

    fn print(&self, all: bool, printer: &mut dyn Printer) {
        let mut view = View::default();
        view.rows = all.then_some(usize::MAX);
        let mut sheet = Sheet::new(Medium::Print { view, width: 0 });
        sheet.heading(format_args!("phasetime diff"), Tone::Plain);
        sheet.fact(format_args!("{}", units::counted(self.runs.0 as u64, "old run")));
        sheet.fact(format_args!("{}", units::counted(self.runs.1 as u64, "new run")));
        for warning in &self.warnings {
            sheet.statement(format_args!(""), format_args!("Warning: {warning}"), Tone::Plain);
        }
        for (title, is_path, rows) in [("Section", false, SECTION_ROWS), ("Path", true, PATH_ROWS)]
        {
            let is_shown = |row: &&Change| {
                let stands_out = row.calls_changed || row.verdict < Verdict::Unclear;
                (row.scope == Scope::Path) == is_path
                    && (all || stands_out || !is_path && !row.is_minor())
            };
            let table = sheet.table(&title, "", "row", rows).ranked();
            table.columns(&[
                &PER, &OLD, &NEW, &CHANGE, &NOISE, &BY_MEDIAN, &CALLS, &VERDICT, &WHY, &MOSTLY,
            ]);
            self.changes.iter().filter(is_shown).for_each(|row| add_row(table, row));
        }
        digest::print(&sheet, "--all", printer);
        let (verdict, reason) = self.verdict();
        printer.gap();
        printer.statement(verdict, &reason, Tone::Plain);
    }

    fn verdict(&self) -> (&'static str, String) {
        let limit = format!("{}%", (self.threshold() * 1e8).round() / 1e6);
        let is_gated = self.options.fail_above.is_some();
        let rows =
            |keep: fn(&Change) -> bool| Vec::from_iter(self.changes.iter().filter(|row| keep(row)));
        match self.decision() {
            Decision::Slower => {
                let mut slower = rows(|row| row.is_regression);
                // A parent changes by a smaller ratio than the child that slowed it, so this order
                // puts the cause first.
                slower.sort_by(|a, b| {
                    let rank = |row: &Change| (row.is_minor(), row.scope == Scope::Path);
                    let size = |row: &Change| row.change.unwrap_or(f64::INFINITY);
                    rank(a).cmp(&rank(b)).then(size(b).total_cmp(&size(a)))
                });
                let rest = format!("Slower by more than {limit}: {}.", list(&slower));
                (if is_gated { "Failed." } else { "Slowdown." }, rest)
            }
            Decision::NotSlower => {
                let mut rest = format!("Nothing is slower by more than {limit}, beyond noise.");
                let moved =
                    rows(|row| row.verdict == Verdict::Moved && row.scope == Scope::Section);
                if !moved.is_empty() {
                    rest += &format!(" Time only moved to {}.", list(&moved));
                }
                (if is_gated { "Passed." } else { "No slowdown." }, rest)
            }
            Decision::Undecided { more_runs } => {
                let mut open = rows(|row| row.more_runs.is_some());
                open.sort_by(|a, b| b.change.unwrap_or(0.0).total_cmp(&a.change.unwrap_or(0.0)));
                let is_crowded = open.iter().any(|row| row.reason == Some(Reason::Crowding));
                let forecast = match more_runs {
                    _ if is_crowded => "Runs in turns, on an equally crowded machine,".to_owned(),
                    MOST_RUNS.. => format!("Not even {MOST_RUNS} more runs a side"),
                    1 => "About 1 more run a side".to_owned(),
                    _ => format!("About {more_runs} more runs a side"),
                };
                let rest = format!(
                    "Noise could hide or fake a slowdown of {limit} in {}. {forecast} would do.",
                    list(&open)
                );
                ("Cannot decide.", rest)
            }
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MoreCalls => "more calls",
            Self::FewerCalls => "fewer calls",
            Self::SlowerCalls => "slower calls",
            Self::FasterCalls => "faster calls",
            Self::AddedWork => "added work",
            Self::RemovedWork => "removed work",
            Self::Crowding => "crowding",
            Self::In(name) => return write!(f, "in {name}"),
            Self::From(name) => return write!(f, "from {name}"),
        })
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
            Self::Moved => "moved",
            Self::Background => "background",
            Self::Unclear => "unclear",
            Self::Negligible => "negligible",
            Self::Same => "same",
        }
    }
}

fn name(row: &Change) -> String {
    match row.scope {
        Scope::Run | Scope::Step => format!("({})", row.name),
        _ => format!("{}{}", row.name, row.measure.mark()),
    }
}

fn basis_of_verdict(row: &Change) -> &'static str {
    if row.is_by_median { " (p50)" } else { "" }
}

fn signed(change: Option<f64>) -> String {
    match change {
        None => String::new(),
        Some(change) if change >= 9.0 => units::times(change + 1.0).to_string(),
        Some(change) if change.abs() < 0.0005 => "0.0%".to_owned(),
        Some(change) => format!("{:+.1}%", change * 100.0),
    }
}

fn list(rows: &[&Change]) -> String {
    let named = |row: &&Change| {
        let size = match row.change {
            None => format!("+{}", units::Measured(row.growth_ns(), Unit::Time)),
            change => signed(change),
        };
        match row.reason.as_ref().filter(|_| row.more_runs.is_none()) {
            Some(reason) => format!("{} {size} ({reason})", name(row)),
            None => format!("{} {size}", name(row)),
        }
    };
    units::listed(&Vec::from_iter(rows.iter().map(named)), NAMED_IN_THE_VERDICT)
}

fn add_row(table: &mut Table, row: &Change) {
    table
        .row(&name(row))
        .text(&PER, &row.basis.name())
        .real(&OLD, row.old.map(|side| side.time_ns))
        .real(&NEW, row.new.map(|side| side.time_ns))
        .text(&CHANGE, &signed(row.change))
        .real(&NOISE, row.noise)
        .text(&BY_MEDIAN, &signed(row.median_change))
        .text(&WHY, &row.reason.as_ref().map(Reason::to_string).unwrap_or_default())
        .text(&MOSTLY, &row.mostly().unwrap_or_default())
        .text(&VERDICT, &format_args!("{}{}", row.verdict.name(), basis_of_verdict(row)));
    if let Some((old, new)) = row.old.zip(row.new).filter(|_| row.calls_changed) {
        let calls = |side: Side| match side.calls.fract() {
            0.0 => units::count(side.calls as u64),
            _ => units::amount(side.calls),
        };
        let unit = if row.basis == Basis::Step { "/step" } else { "" };
        table.text(&CALLS, &format_args!("{} → {}{unit}", calls(old), calls(new)));
    }
}
