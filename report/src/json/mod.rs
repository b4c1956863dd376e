//! The versioned JSON format.

mod schema;

use serde_json::json;

use crate::Profile;

pub(crate) fn write(profile: &Profile) -> String {
    let document = json!({
        "format": "phasetime",
        "version": 1,
        "wall_ns": profile.wall_ns,
        "sections": profile.sections,
        "counters": profile.counters,
        "steps": profile.steps,
        "threads": profile.threads,
        "paths": profile.paths,
        "records": profile.records,
        "counts": profile.counts,
    });
    format!("{document}\n")
}
