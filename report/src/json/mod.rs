//! The versioned JSON format.

mod analysis;
mod read;
mod schema;
mod validate;
mod write;

pub use read::JsonError;
use serde::{Deserialize, Serialize};
pub(crate) use write::write;

const FORMAT: &str = "phasetime";
const VERSION: u64 = 1;

/// An entry of a table that others refer to, beside any figures that were derived for it.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object")]
struct Row<Item, Derived = ()> {
    /// Its position, so that references survive the sorting of a list.
    id: Option<usize>,
    #[serde(flatten)]
    item: Item,
    #[serde(flatten)]
    derived: Derived,
}

/// Nothing here can fail to serialise: every map has text for keys.
pub(crate) fn compact(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
