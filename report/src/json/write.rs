//! Writing a profile: a field a line, and a line for each entry of a table.
//!
//! Beside the stored model go the parts of the report, for programs that want answers. Reading a
//! profile ignores those.

use super::{FORMAT, Json, Shown, VERSION, schema::Fields};
use crate::{
    Profile, Timing,
    analysis::{Analysis, Portion},
    model::{Quantity, Record},
    parts::PARTS,
    table::{Block, Medium, Table, Tag, Value, figure},
};

pub(crate) fn write(profile: &Profile) -> String {
    let mut json = Json::default();
    document(profile, &mut json);
    json.finish()
}

fn document(profile: &Profile, json: &mut Json) {
    // Naming every field makes a new one in the model a compile error here.
    let Profile {
        title,
        wall_ns,
        run,
        metadata,
        peak,
        sections: _,
        counters: _,
        threads,
        paths,
        records,
        counts,
        steps: _,
        devices,
        split,
        backward_steps,
        throttled,
        memory_limit,
        warmup,
        is_warmup,
        merged,
        #[cfg(feature = "functions")]
        function_samples,
        trace: _,
        topics: _,
    } = profile;
    json.object().new_line().field("format", &FORMAT).new_line().field("version", &VERSION);
    json.new_line().field("title", title).new_line().field("wall_ns", wall_ns);
    json.new_line().field("is_warmup", is_warmup).new_line().field("run", run);
    json.new_line().field("metadata", metadata).new_line().field("peak", peak);
    json.new_line().field("split", split).new_line().field("backward_steps", backward_steps);
    json.new_line().field("memory_limit", memory_limit);
    json.new_line().field("throttled", throttled);
    // The analysis is dropped before the records are written, so that it and most of the text are
    // never in memory together.
    Analysis::lend(profile, &mut |analysis| analysed(analysis, json));
    // These are about the bytes of a record with its path, and of a bucket. Growing by doubling would
    // copy a large text, and leave up to half of its room unused.
    let room = |record: &Record| 256 + 12 * record.figures.histogram.buckets().len();
    json.reserve(records.iter().map(room).sum());
    with_ids(json, "threads", threads.len(), &|at, json| threads[at].write_fields(json));
    with_ids(json, "devices", devices.len(), &|at, json| devices[at].write_fields(json));
    with_ids(json, "paths", paths.len(), &|at, json| paths[at].write_fields(json));
    json.new_line().key("records").array();
    records.iter().for_each(|record| _ = json.new_line().item(record));
    json.end().new_line().key("counts").array();
    counts.iter().for_each(|count| _ = json.new_line().item(count));
    json.end();
    #[cfg(feature = "functions")]
    if let Some(samples) = function_samples {
        json.new_line().field("function_samples", samples);
    }
    if let Some(merged) = merged.as_ref().filter(|_| cfg!(feature = "read")) {
        json.new_line().field("merged", merged);
    }
    if let Some(warmup) = warmup {
        document(warmup, json.new_line().key("warmup"));
    }
    json.end();
}

/// The fields that hold derived figures.
fn analysed(analysis: &Analysis, json: &mut Json) {
    let Profile { sections, counters, steps, .. } = analysis.profile;
    with_ids(json, "sections", sections.len(), &|at, json| {
        let stats = &analysis.sections[at].stats;
        sections[at].write_fields(json);
        timing_fields(&stats.guard, json);
        for (name, timing) in [("external", &stats.external), ("device", &stats.device)] {
            if !timing.is_empty() {
                timing_fields(timing, json.key(name).object());
                json.end();
            }
        }
    });
    with_ids(json, "counters", counters.len(), &|at, json| {
        let row = &analysis.counters[at];
        counters[at].write_fields(json);
        json.field("value", &row.value)
            .field("per_step", &row.per_step)
            .field("per_second", &row.per_second);
    });

    json.new_line().key("analysis").object();
    summary(analysis, json);
    let mut of_steps = Vec::new();
    for listing in PARTS {
        let blocks = listing.sheet(analysis, Medium::Json).blocks;
        match blocks.first() {
            Some(Block::Group(facts)) if facts.key == "steps" => of_steps = blocks,
            _ => lists(&blocks, json),
        }
    }
    json.end().new_line().key("steps").object();
    steps.write_fields(json);
    if let [Block::Group(facts), tables @ ..] = &of_steps[..] {
        figures(facts, 0, json);
        lists(tables, json);
    }
    json.end();
}

/// A table that others refer to. Its entries have ids, so that references survive sorting it.
#[inline(never)]
fn with_ids(json: &mut Json, name: &str, count: usize, fields: &dyn Fn(usize, &mut Json)) {
    json.new_line().key(name).array();
    for id in 0..count {
        fields(id, json.new_line().object().field("id", &id));
        json.end();
    }
    json.end();
}

/// Writes a timing's figures. Quantities that most sections lack are left out while zero. The
/// fields that split self time are either all there or all absent.
#[inline(never)]
fn timing_fields(timing: &Timing, json: &mut Json) {
    use Quantity::*;
    for &quantity in Quantity::ALL {
        let is_basic = matches!(quantity, Calls | Total | SelfTime | Blocked | Preempted | OffCpu);
        if let Some(value) = timing.get(quantity).filter(|&value| is_basic || value > 0) {
            json.field(quantity.key(), &value);
        }
    }
    if let Some(cpu) = &timing.self_cpu {
        json.field(figure::CPU.key, cpu);
    }
    for figure in figure::LATENCIES {
        let value = figure.of(timing);
        json.field(figure.key, if value == Value::Blank { &Value::Whole(0) } else { &value });
    }
    if !timing.margin.is_zero() {
        json.field("margin_ns", &timing.margin);
    }
}

fn summary(analysis: &Analysis, json: &mut Json) {
    let summary = &analysis.summary;
    json.key("findings").array();
    for found in &analysis.findings {
        json.new_line()
            .object()
            .field("kind", &found.kind.name())
            .field("severity", &found.severity.name());
        json.field("section", &found.section).field("message", &found.message);
        json.field("evidence", &found.evidence).end();
    }
    json.end().new_line().field("notes", &analysis.notes);
    json.field("bottleneck", &analysis.bottleneck().and_then(|category| category.name));
    #[cfg(feature = "read")]
    json.field("straggler", &analysis.profile.straggler().map(|of| of.process.name.as_str()));
    #[cfg(not(feature = "read"))]
    json.field("straggler", &());
    json.field("subject", &analysis.causes.as_ref().map(|causes| causes.subject.as_str()));
    let portion = |json: &mut Json, name, Portion { time, share }| {
        json.key(name).object().field("time_ns", &time).field("share", &share);
    };
    portion(json, "measured", summary.measured);
    portion(json.end(), "overhead", summary.overhead);
    portion(json.end(), "unaccounted", summary.unaccounted);
    json.field("verdict", &Shown(&summary.verdict)).end();
    json.field("efficiency", &summary.efficiency.map(|(efficiency, _)| efficiency));
    json.field("grade", &summary.efficiency.as_ref().map(|(_, grade)| Shown(grade)));
}

/// Writes a list for each run of tables and groups with one key. A table gives its rows to the
/// list, and a group one object, which holds its facts and its own lists.
#[inline(never)]
fn lists(mut blocks: &[Block], json: &mut Json) {
    let mut open = "";
    while let Some((block, rest)) = blocks.split_first() {
        blocks = rest;
        let (Block::Table(table) | Block::Group(table)) = block else { continue };
        if table.key.is_empty() {
            continue;
        }
        if table.key != open {
            if !std::mem::replace(&mut open, table.key).is_empty() {
                json.end();
            }
            json.new_line().key(table.key).array();
        }
        if let Block::Table(_) = block {
            rows(table, json);
            continue;
        }
        let end = blocks.iter().position(|block| matches!(block, Block::EndOfGroup));
        let inside;
        (inside, blocks) = blocks.split_at(end.unwrap_or(blocks.len()));
        start_row(table, 0, json);
        lists(inside, json);
        json.end();
    }
    if !open.is_empty() {
        json.end();
    }
}

/// The rows under a row follow it. The one table that has them is a device's, so they are `kernels`.
fn rows(table: &Table, json: &mut Json) {
    for (position, row) in table.rows.iter().enumerate().filter(|(_, row)| !row.has(Tag::Other)) {
        start_row(table, position, json);
        match (row.parent, table.rows.get(position + 1).and_then(|next| next.parent)) {
            (None, Some(_)) => json.key("kernels").array(),
            (Some(_), None) => json.end().end().end(),
            _ => json.end(),
        };
    }
}

#[inline(never)]
fn start_row(table: &Table, position: usize, json: &mut Json) {
    let row = &table.rows[position];
    json.new_line().object();
    if let Some(key) = row.key {
        json.field("key", key);
    } else {
        json.field("name", &Some(table.name(position)).filter(|_| !row.has(Tag::Unnamed)));
        if row.section.is_some() {
            json.field("section", &row.section);
        }
    }
    if let Some(measure) = row.measure {
        json.field("measure", &measure.name());
    }
    figures(table, position, json);
}

#[inline(never)]
fn figures(table: &Table, row: usize, json: &mut Json) {
    for column in &table.columns {
        json.field(column.figure.key, &table.value(row, column.figure, column.slot));
    }
}
