//! Sentences and tables that are laid out as text or as Markdown alike.

use std::time::Duration;

use crate::{Profile, analysis::Spread, units};

/// A piece of a page. Its texts are not escaped yet.
pub(crate) enum Block {
    /// A heading, then short facts.
    Heading(String, Vec<String>),
    /// A sentence that is stressed, then the rest. Either may be empty.
    Statement(String, String),
    /// Headers, then rows. A column of empty cells is left out.
    Table(Vec<Header>, Vec<Vec<String>>),
}

/// The top of a column. The first one also names the table.
#[derive(Clone, Copy)]
pub(crate) enum Header {
    Words(&'static str),
    Figures(&'static str),
    /// Figures that a narrow terminal can do without.
    Details(&'static str),
}

impl Header {
    pub fn name(self) -> &'static str {
        let (Self::Words(name) | Self::Figures(name) | Self::Details(name)) = self;
        name
    }
}

impl Block {
    pub fn plain(text: impl Into<String>) -> Self {
        Self::Statement(String::new(), text.into())
    }

    /// A table of the first `limit` rows, and a line that counts the rest.
    pub fn table(
        headers: &[Header],
        mut rows: impl Iterator<Item = Vec<String>>,
        limit: usize,
        remedy: &str,
    ) -> Vec<Self> {
        let shown: Vec<_> = rows.by_ref().take(limit).collect();
        let rest = Some(rows.count() as u64).filter(|&rest| rest > 0);
        let rest = rest.map(|rest| format!("… {}: {remedy}", units::counted(rest, "more row")));
        let table = (!shown.is_empty()).then(|| Self::Table(headers.to_vec(), shown));
        table.into_iter().chain(rest.map(Self::plain)).collect()
    }
}

/// How the processes of a merged profile differ. Empty for any other profile.
pub(crate) fn processes(profile: &Profile, rows: Option<usize>) -> Vec<Block> {
    use Header::{Details, Figures, Words};
    let Some(wall) = profile.wall_spread() else { return Vec::new() };
    let analysis = crate::analysis::Analysis::new(profile);
    let name = |section: usize| &analysis.sections[section].name;
    let count = units::count(wall.processes);
    let fact = format!("{count} {}", if wall.processes == 1 { "process" } else { "processes" });
    let mut blocks = vec![Block::Heading("Merged".into(), vec![fact])];

    let against = |what: &str, of: Spread| {
        let [its, others] = [of.max, of.others].map(units::duration);
        format!("{what} {its}, against a mean of {others} for the others.")
    };
    blocks.extend(match profile.straggler() {
        Some(straggler) => {
            let what = if profile.steps.count > 0 { "Its steps take" } else { "It ran for" };
            let overall = straggler.overall.map(|spread| against(what, spread));
            let section = (straggler.section)
                .map(|(section, spread)| against(&format!("Its {} takes", name(section)), spread));
            let evidence: Vec<_> = overall.into_iter().chain(section).collect();
            Some(Block::Statement(
                format!("Straggler: {}.", straggler.process.name),
                evidence.join(" "),
            ))
        }
        None => (wall.processes > 1)
            .then(|| Block::plain("No straggler: none is 5% behind the others.")),
    });

    let row = |name: &str, of: Spread| {
        let times = [of.min, of.mean, of.max].map(units::duration);
        let differ = |cell: String| if of.max > of.min { cell } else { String::new() };
        let some = (of.processes < wall.processes).then(|| units::count(of.processes));
        let imbalance = (of.mean > Duration::ZERO).then(|| units::times(of.imbalance()));
        let names = [of.fastest, of.slowest].map(|process| differ(process.name.clone()));
        let details = [imbalance, some].map(Option::unwrap_or_default);
        [name.to_owned()].into_iter().chain(times).chain(details).chain(names).collect()
    };
    let overall =
        [Some(row("(wall)", wall)), profile.step_spread().map(|of| row("(mean step)", of))];
    let sections = profile.section_spreads().into_iter().map(|(at, of)| row(name(at), of));
    let headers = [
        Words("By process"),
        Figures("min"),
        Figures("mean"),
        Figures("max"),
        Details("max/mean"),
        Details("ran in"),
        Details("fastest"),
        Words("slowest"),
    ];
    let all = overall.into_iter().flatten().chain(sections);
    blocks.extend(Block::table(&headers, all, rows.unwrap_or(24), "phasetime show --view full"));
    blocks
}
