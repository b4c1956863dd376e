//! The hot functions inside each section.

use std::{cmp::Reverse, time::Duration};

use crate::{
    analysis::{
        Analysis, SectionRow,
        arithmetic::{add, from_ns, real_ns, share},
    },
    model::{Code, FunctionSamples},
    order::{OrderedMap, sort_by_key},
    table::{Figure, Look, Sheet, Table, Tag, Value},
    units::{Unit, counted},
};

const ROWS: usize = 24;
/// The name that stands in place of a section above the samples that fell in none.
pub(crate) const NO_SECTION: &str = "(no section)";

pub(crate) static SAMPLED_CPU: Figure = Figure::new("cpu_ns", "CPU", Unit::Time).spare(1);
static OF_SAMPLES: Figure = Figure::new("share", "of samples", Unit::Percent).look(Look::Bar);
static PLACE: Figure = Figure::new("", "hottest line", Unit::Text).look(Look::Remark);
static SECTION: Figure = Figure::new("section", "section", Unit::Text);
static SECTION_ID: Figure = Figure::new("section_id", "", Unit::Exact);
static FILE: Figure = Figure::new("file", "", Unit::Text);
static LINE: Figure = Figure::new("line", "", Unit::Exact);
static LIBRARY: Figure = Figure::new("library", "", Unit::Text);

pub(super) fn build<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let Some(samples) = &analysis.profile.function_samples else { return };
    let title = format!("Functions, from {}", counted(samples.count(), "sample"));
    if sheet.is_json() {
        for_programs(analysis, sheet.table(&title, "functions", "function", ROWS));
    } else if sheet.is_page() {
        by_path(analysis, samples, sheet.table(&title, "", "function", ROWS));
    } else {
        by_section(analysis, samples, sheet.table(&title, "", "function", ROWS));
    }
}

fn for_programs(analysis: &Analysis, table: &mut Table) {
    table.columns(&[&SECTION, &SECTION_ID, &OF_SAMPLES, &SAMPLED_CPU, &FILE, &LINE, &LIBRARY]);
    for row in &analysis.functions {
        table.row(&row.code.function);
        table.real(&OF_SAMPLES, Some(row.share)).time(&SAMPLED_CPU, Some(row.cpu));
        if let Some(section) = row.section {
            table.text(&SECTION, &analysis.profile.sections[section].label);
            table.count(&SECTION_ID, section as u64);
        }
        table.set_in(
            0,
            &LINE,
            row.code.line.map_or(Value::Blank, |line| Value::Whole(line.into())),
        );
        for (figure, text) in [(&FILE, &row.code.file), (&LIBRARY, &row.code.library)] {
            text.iter().for_each(|text| _ = table.text(figure, text));
        }
    }
}

/// A table of sections with functions under them.
struct Rows<'t, 'a> {
    table: &'t mut Table<'a>,
    sections: &'t [SectionRow<'t>],
    all: Duration,
}

impl<'t, 'a> Rows<'t, 'a> {
    fn new(table: &'t mut Table<'a>, analysis: &'t Analysis, samples: &FunctionSamples) -> Self {
        table.columns(&[&SAMPLED_CPU, &OF_SAMPLES, &PLACE]);
        Self { table, sections: &analysis.sections, all: from_ns(samples.sampled_ns()) }
    }

    fn add(&mut self, name: &str, parent: Option<usize>, cpu: Duration) -> &mut Table<'a> {
        self.table.row(&name).under(parent).weigh(real_ns(cpu));
        self.table.time(&SAMPLED_CPU, Some(cpu)).real(&OF_SAMPLES, Some(share(cpu, self.all)))
    }

    /// Returns the row's position.
    fn section(&mut self, section: Option<usize>, parent: Option<usize>, cpu: Duration) -> usize {
        let name = section.map_or(NO_SECTION, |at| &self.sections[at].name);
        // A section's row is shown only for its functions. With no weight of its own, it weighs as
        // much as the hottest of them.
        self.add(name, parent, cpu).of(section).tag(Tag::Unnamed, section.is_none()).weigh(0.0);
        self.table.rows.len() - 1
    }

    fn function(&mut self, name: &str, code: &Code, parent: usize, cpu: Duration) {
        let section = self.table.rows[parent].section;
        self.add(name, Some(parent), cpu).of(section).text(&PLACE, &code.place());
    }
}

fn by_section(analysis: &Analysis, samples: &FunctionSamples, table: &mut Table) {
    let mut sections = OrderedMap::<_, (Duration, Vec<_>)>::default();
    for row in &analysis.functions {
        let (cpu, functions) = sections.at(row.section);
        add(cpu, row.cpu);
        functions.push(row);
    }
    let mut sections = sections.into_items();
    sort_by_key(&mut sections, |&(_, (cpu, _))| Reverse(cpu));
    let mut rows = Rows::new(table, analysis, samples);
    for (section, (cpu, functions)) in sections {
        let parent = rows.section(section, None, cpu);
        for row in functions {
            rows.function(&row.code.short_name(), row.code, parent, row.cpu);
        }
    }
}

/// The call tree with keys summed, and functions as its leaves. The page draws it as a flame graph.
fn by_path(analysis: &Analysis, samples: &FunctionSamples, table: &mut Table) {
    // By parent and section: the time in a branch and under it.
    let (mut branches, mut branch_of) = (OrderedMap::<_, Duration>::default(), Vec::new());
    for path in &analysis.profile.paths {
        let parent = path.parent.map(|parent| branch_of[parent]);
        branch_of.push(branches.position((parent, Some(path.section))));
    }
    let outside = branches.position((None, None));
    let functions = samples.by_function(&|path| Some(branch_of[path]));
    for function in &functions {
        let mut next = function.group.or(Some(outside));
        while let Some(branch) = next {
            add(branches.value_mut(branch), function.cpu);
            next = branches.items()[branch].0.0;
        }
    }
    let (mut rows, mut row_of) = (Rows::new(table, analysis, samples), Vec::new());
    for &((parent, section), cpu) in branches.items() {
        let parent = parent.and_then(|parent| row_of[parent]);
        row_of.push((!cpu.is_zero()).then(|| rows.section(section, parent, cpu)));
    }
    for function in &functions {
        if let Some(parent) = row_of[function.group.unwrap_or(outside)] {
            rows.function(&function.code.function, function.code, parent, function.cpu);
        }
    }
}
