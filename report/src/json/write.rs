//! Writing a profile: a field a line, and a line for each entry of a table.

use std::iter;

use serde::Serialize;
use serde_json::{Value, json};

use super::{FORMAT, Row, VERSION, analysis, compact};
use crate::{Profile, analysis::Analysis};

pub(crate) fn write(profile: &Profile) -> String {
    let mut document = Document(String::new());
    document.profile(profile);
    document.0 + "\n"
}

struct Document(String);

impl Document {
    fn profile(&mut self, profile: &Profile) {
        // Naming every field makes a new one in the model a compile error here.
        let Profile {
            title,
            wall_ns,
            run,
            metadata,
            peak,
            sections,
            counters,
            threads,
            paths,
            records,
            counts,
            steps,
            devices,
            backward_steps,
            warmup,
            is_warmup,
            merged,
            trace: _,
        } = profile;
        let analysis = Analysis::new(profile);
        self.0 += &format!("{{\n\"format\": \"{FORMAT}\"");
        self.field("version", &VERSION);
        self.field("title", title);
        self.field("wall_ns", wall_ns);
        self.field("is_warmup", is_warmup);
        self.field("run", run);
        self.field("metadata", metadata);
        self.field("peak", peak);
        self.table("sections", rows(sections, analysis.sections.iter().map(analysis::section)));
        let counted = analysis.counters.iter().map(|row| {
            json!({ "value": row.value, "per_step": row.per_step, "per_second": row.per_second })
        });
        self.table("counters", rows(counters, counted));
        self.field("steps", &Steps { stored: steps, derived: analysis::steps(&analysis) });
        self.field("analysis", &analysis::report(&analysis));
        self.table("threads", rows(threads, iter::repeat(())));
        self.table("devices", rows(devices, iter::repeat(())));
        self.table("paths", rows(paths, iter::repeat(())));
        self.table("records", records);
        self.table("counts", counts);
        self.field("backward_steps", backward_steps);
        if let Some(merged) = merged {
            self.field("merged", merged);
        }
        if let Some(warmup) = warmup {
            self.name("warmup");
            self.profile(warmup);
        }
        self.0 += "\n}";
    }

    fn name(&mut self, name: &str) {
        self.0 += &format!(",\n\"{name}\": ");
    }

    fn field(&mut self, name: &str, value: &impl Serialize) {
        self.name(name);
        self.0 += &compact(value);
    }

    fn table(&mut self, name: &str, entries: impl IntoIterator<Item: Serialize>) {
        self.name(name);
        self.0.push('[');
        for (at, entry) in entries.into_iter().enumerate() {
            self.0 += if at == 0 { "\n  " } else { ",\n  " };
            self.0 += &compact(&entry);
        }
        self.0.push(']');
    }
}

#[derive(Serialize)]
struct Steps<'a> {
    #[serde(flatten)]
    derived: Value,
    #[serde(flatten)]
    stored: &'a crate::model::Steps,
}

fn rows<Item, Derived>(
    items: &[Item],
    derived: impl Iterator<Item = Derived>,
) -> impl Iterator<Item = Row<&Item, Derived>> {
    let rows = items.iter().zip(derived).enumerate();
    rows.map(|(id, (item, derived))| Row { id: Some(id), item, derived })
}
