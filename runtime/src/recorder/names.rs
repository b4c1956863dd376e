//! Keys made from run-time text.

use std::collections::HashSet;

use super::thread;
use crate::collector;

const MAX_NAMES: usize = 100_000;
const MAX_BYTES: usize = 16 << 20;
const OTHER: &str = "other names";

#[derive(Default)]
pub struct Names {
    known: HashSet<&'static str>,
    bytes: usize,
}

impl Names {
    fn intern(&mut self, text: &str) -> Option<&'static str> {
        if let Some(name) = self.known.get(text) {
            return Some(name);
        }
        if self.known.len() == MAX_NAMES || self.bytes + text.len() > MAX_BYTES {
            return None;
        }
        let name = String::leak(text.to_owned());
        self.bytes += name.len();
        self.known.insert(name);
        Some(name)
    }
}

/// A recording thread asks the shared table only once for each text.
pub fn intern(text: &str) -> &'static str {
    if super::stack::is_busy() {
        return OTHER;
    }
    let shared = || collector::with(|state| state.names.intern(text));
    let name = thread::peek(|storage| {
        storage
            .names
            .get(text)
            .copied()
            .or_else(|| shared().inspect(|name| _ = storage.names.insert(name)))
    });
    name.unwrap_or_else(shared).unwrap_or(OTHER)
}
