//! Keys made from run-time text.

use super::thread::SlowPath;
use crate::session::{self, names};
use crate::store::{room, stack};

const OTHER: &str = "other names";

/// A recording thread asks the shared table only once for each text.
#[inline]
pub fn intern(text: &str) -> &'static str {
    if stack::is_busy() {
        return OTHER;
    }
    let shared = || session::with(|session| session.names.intern(text));
    let name = SlowPath::begin().with_storage(|storage, _| {
        let known = storage.names.get(text).copied();
        known.or_else(|| {
            shared().inspect(|name| {
                if room::admits_name(names::ENTRY_BYTES, names::FOR_ANY) {
                    storage.names.insert(name);
                }
            })
        })
    });
    name.unwrap_or_else(shared).unwrap_or(OTHER)
}
